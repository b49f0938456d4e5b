"""Many small buffers, and the hints for names that are not defined."""
from support import CliTestCase


class Buffers(CliTestCase):
    def test_small_buffers_do_not_exhaust_memory_with_padding(self):
        text = """
            local previous, last
            for _ = 1, 70000 do previous, last = last, gm("b", 4096) end
            fill(previous, 1024, "i32", 1); fill(last, 1024, "i32", 2)
            report("sum", peek(previous + 4092, "i32") + peek(last, "i32"))"""
        for chip in "ascend950pr", "mlu370":
            summary = self.run_json("run", self.write_file("k.lua", text), "--chip", chip, "--no-trace")
            self.assertEqual(summary["results"]["sum"], 3)


class Hints(CliTestCase):
    def test_only_a_likely_typing_error_gets_a_suggestion(self):
        for call, ending in (("vtanh()", "compose it from others"), ("vsin()", "compose it from others"),
                             ("reg.sin()", "compose it from others"), ("vsum()", "such as vreduce_sum"),
                             ("vhist()", "is not defined"), ("vdad()", "did you mean 'vadd'?")):
            scenario = self.write_file("k.lua", call)
            message = self.run_npuwave("run", scenario, "--set=blocks=1", status=2).stderr
            self.assertTrue(message.rstrip().endswith(ending), message)
