"""Which reads of an Ascend C program are polls."""
from ascendc_support import AscendcTestCase


class Polls(AscendcTestCase):
    source = "polls.asc"

    def test_each_loop_has_its_verdict(self):
        for case, kinds in [("count", []), ("count_once", []), ("copy", []), ("scan", ["race"]),
                            ("no_dcci", ["stale_read"]), ("load_one", ["race"]), ("load_both", []),
                            ("list", ["race"]), ("atomic_one", ["race"]), ("atomic_both", [])]:
            with self.subTest(case):
                findings = self.run_case(case, status=len(kinds))["findings"]
                self.assertEqual([finding["kind"] for finding in findings], kinds)


class ThreadOrder(AscendcTestCase):
    source = "thread_order.asc"

    def test_each_kernel_has_its_verdict(self):
        for case, kinds in [("group_sync", []), ("no_group_sync", ["race"]), ("one_producer", ["race"]),
                            ("exact_pairs", []), ("inexact_pairs", ["nondeterministic_result"])]:
            with self.subTest(case):
                findings = self.run_case(case, options=["--enable-simt"], status=int("race" in kinds))["findings"]
                self.assertEqual([finding["kind"] for finding in findings], kinds)
