"""SIMT source: files under --enable-simt, and __simt_vf__ functions in hybrid kernels."""
import json
import math
import statistics

from ascendc_support import DATA, AscendcTestCase
from support import ROOT

OPTIONS = ["--enable-simt", "--set", "blocks=2"]


class SimtTestCase(AscendcTestCase):
    source = "simt.asc"

    def run_simt(self, *arguments, status=0):
        return self.run_case(*arguments, options=OPTIONS, status=status)


class Values(SimtTestCase):
    def test_grids_and_blocks_have_three_dimensions_and_dynamic_ub_follows_static(self):
        self.assert_output(self.run_simt("shape"),
                           [123 + 1000 * block for block in (0, 1, 10, 11, 100, 101, 110, 111)])

    def test_warp_functions_act_on_the_reconverged_lanes(self):
        ballot = sum(1 << lane for lane in range(0, 20, 3))
        self.assert_output(self.run_simt("warp"), [30, -1, -19, 0xfffff, ballot, 1, 5, 4, 8, 5, 63])

    def test_cooperative_groups(self):
        self.assert_output(self.run_simt("groups"), [106, 104, 1, 0, 5, 108, 0xcc, 1, 111, 12, 105])

    def test_atomics_wrap_compare_unsigned_and_take_pairs_and_a_warp_can_share_a_lock(self):
        self.assert_output(self.run_simt("atomics"), [4, 0, 6, 0, 0x1f, 0x8000, 40, 0, 0, 0, 0, 0xfc00], [64, 128])

    def test_the_maths_library_and_conversions(self):
        normal = statistics.NormalDist()
        bessel = sum(0.375 ** (2 * k + 1) / math.factorial(k) / math.factorial(k + 1) for k in range(9))
        expected = [math.sin(0.75), math.exp(0.75), normal.inv_cdf(0.875) / math.sqrt(2), normal.inv_cdf(0.75), bessel,
                    0.75 ** 2.5, -math.sqrt(0.5), 100, 333 % 8, *math.frexp(100000), 2.5, -7, 65504, 0.75390625, -1,
                    0.75, 448, 100000 ** 2 >> 4, 6]
        for actual, value in zip(self.run_simt("math")["output"].split(), expected, strict=True):
            self.assertAlmostEqual(float(actual), value, delta=abs(value) * 1e-6)

    def test_the_lanes_of_one_access_may_reach_ub_and_gm(self):
        self.assert_output(self.run_simt("spaces"), [0, 11, 20, 31])

    def test_printf_prints_for_each_active_lane(self):
        self.assert_output(self.run_simt("print"), [-1, 1, 7], [-33, 33, 7])

    def test_volatile_and_hinted_accesses_pass_a_message_between_cores(self):
        self.assert_output(self.run_simt("message"), [42])

    def test_local_arrays_with_disjoint_lifetimes_share_the_stack(self):
        self.assert_output(self.run_simt("arrays_in_turn"), [101])

    def test_the_example_transposes(self):
        self.run_npuwave("run", ROOT / "testbench/examples/ascendc/transpose.asc", *OPTIONS, "--no-trace")

    def test_the_file_of_acl_init_sets_the_stack_size(self):
        self.assert_finding(self.run_simt("large_array", status=1), "illegal", [self.find_line("large_array")],
                            "needs 1200 bytes", "simt_stack_size is 1152")
        config = self.write_file("acl.json", '{"StackSize": {"simt_stack_size": 1280}}')
        self.assert_output(self.run_simt("large_array", config), [299 * 299])


class Costs(SimtTestCase):
    def get_statistic(self, case, name):
        summary = self.run_simt(case)
        self.assertEqual(summary["findings"], [])
        return summary["stats"].get(name, 0)

    def test_values_beyond_the_registers_of_the_launch_bound_spill_through_the_dcache(self):
        roomy, spilling = self.run_simt("registers"), self.run_simt("spills")
        for summary in (roomy, spilling):
            self.assert_output(summary, [sum(i * (39 - i) for i in range(40))])
        self.assertEqual(roomy["stats"]["simt_cache.accesses"], 41)
        self.assertGreaterEqual(spilling["stats"]["simt.spill_accesses"], 2 * (40 - 32))
        self.assertEqual(spilling["stats"]["simt_cache.accesses"], 41 + spilling["stats"]["simt.spill_accesses"])

    def test_a_pair_is_one_access_and_a_float4_two(self):
        self.assertEqual(self.get_statistic("packed", "simt_cache.accesses"), 2 * 1 + 2 * 2)

    def test_a_bypassing_load_never_hits(self):
        self.assertEqual([self.get_statistic(case, "simt_cache.hits") for case in ("cached", "bypassed")], [1, 0])

    def test_an_atomic_whose_result_is_unused_is_a_faster_reduction(self):
        summary = self.run_simt("reduction")
        self.assert_output(summary, [512])
        reduction, atomic = (task["duration_ns"] for task in summary["tasks"])
        self.assertLess(1.5 * reduction, atomic)

    def test_explain_names_the_line_of_a_bank_conflict(self):
        self.run_npuwave("run", DATA / self.source, *OPTIONS, "--out", "run", "--", "bank_conflict")
        self.assertIn(f"simt.asc:{self.find_line('bank_conflict')}", self.run_npuwave("explain", "run").stdout)


class Findings(SimtTestCase):
    def test_each_mistake_is_found_at_its_line(self):
        mistakes = [("past_buffer", "out_of_bounds", "threads 21 to 31"),
                    ("past_array", "out_of_bounds", "thread 31 writes element 32"),
                    ("past_stack", "out_of_bounds", "the thread's stack"),
                    ("null_pointer", "out_of_bounds", "a null pointer"),
                    ("misaligned", "misaligned", "8 bytes"),
                    ("race", "race", "a __ubuf__ array"),
                    ("divergent_barrier", "divergent_barrier", "threads 16 to 31"),
                    ("recursion", "illegal", "divergence stack"),
                    ("spin", "livelock", "repeats its state")]
        for number, (label, kind, text) in enumerate(mistakes):
            with self.subTest(label):
                [finding] = self.run_simt(number, status=3 if kind == "livelock" else 1)["findings"]
                self.assertEqual((finding["kind"], int(finding["where"][0].split(":")[-1])),
                                 (kind, self.find_line(label)))
                self.assertIn(text, finding["message"])

    def test_a_failed_assertion_names_its_threads(self):
        self.assert_finding(self.run_simt("assertion", status=1), "check", [self.find_line("assertion")],
                            "threadIdx.x < limit", "threads 60 to 63")

    def test_a_block_may_not_exceed_its_launch_bound(self):
        [finding] = self.run_simt("too_many_threads", status=1)["findings"]
        self.assertRegex(finding["message"], "513 threads.*allows 512")

    def test_what_is_not_modelled_is_refused_by_name_and_line(self):
        self.write_file("refused.asc", """
            #include "kernel_operator.h"
            #include "simt_api/asc_simt.h"
            __aicore__ float total;
            __simt_vf__ void function(float *x) { STATEMENT; }
            __global__ void kernel(float *x) { asc_vf_call<function>(dim3(1), x); *x = SCALAR; }
            int main() {}""")
        for statement, scalar, cause in [("*x *= 0.1", "0", "4: error: double"),
                                         ("AscendC::PipeBarrier<PIPE_V>()", "0", "4: error: PipeBarrier"),
                                         ("total = *x", "0", "4: error: the global variable total"),
                                         ("*x = 1", "laneid()", "5: error: laneid is only for SIMT code")]:
            with self.subTest(statement):
                self.assert_rejected(["run", "refused.asc", f"-DSTATEMENT={statement}", f"-DSCALAR={scalar}"],
                                     f"refused.asc:{cause}")


class Hybrid(AscendcTestCase):
    source = "hybrid.asc"

    def test_scalar_code_passes_ub_and_a_struct_to_its_threads(self):
        self.assert_output(self.run_case("fill"), [1, 6, -97, -92], [16, 2])

    def test_a_copy_must_wait_for_the_threads(self):
        findings = self.run_case("missing_flag", status=1)["findings"]
        [race] = (finding for finding in findings if finding["kind"] == "race")
        self.assertEqual(sorted(int(location.split(":")[-1]) for location in race["where"]),
                         [self.find_line("fill"), self.find_line("copy")])

    def test_threads_are_bounded_by_the_dynamic_ub_of_the_launch(self):
        self.assertIn("static and dynamic memory", json.dumps(self.run_case("small_ub", status=1)["findings"]))
