"""The chips' params, link settings, insert(), rejected wiring, and the limits that `explain` names."""
from explain_support import ExplainTestCase
from support import CliTestCase
from test_plugin import build_plugin

STREAM = ["run", "read_bandwidth", "--set=blocks=1", "--set=tiles=16", "--set=mte.outstanding=1024"]
CACHED = [*STREAM, "--set=cached=true"]


def format_options(settings):
    return [f"--set={setting}" for setting in settings.split()]


class Params(CliTestCase):
    def assert_rate(self, command, settings, expected_gb_per_s, tolerance=0.06):
        rate = self.run_json(*command, "--no-trace", *format_options(settings))["results"]["gb_per_s"]
        self.assertAlmostEqual(rate / expected_gb_per_s, 1, delta=tolerance, msg=settings)

    def test_rates_match_closed_forms(self):
        self.assert_rate(CACHED, "bus_width=40 core_clock=1GHz", 40)
        self.assert_rate(CACHED, "fabric_clock=0.25GHz", 128 * 0.25)
        self.assert_rate(CACHED, "link.smmu.req.depth=2 link.*.smmu.req.latency=32", 2 * 512 * 1.65 / 64)
        for dram_type, clock_ghz in ("hbm2e", 1.6), ("hbm3", 1.63), ("hbm4", 2):
            self.assert_rate(STREAM, f"homes=1 channels=2 dram_type={dram_type}", 2 * 16 * clock_ghz, 0.1)

    def test_any_shape_computes_the_right_values(self):
        for settings in ("dies=1 homes=1 channels=1", "dies=2 homes=37 channels=3", "dies=3 homes=5 dram_type=hbm4",
                         "dies=8 homes=64 l2.ways=32", "link.*.depth=1"):
            for chip in "ascend950pr", "ascend910b":
                with self.subTest(f"{chip} {settings}"):
                    self.run_json("run", "vector_add", "--no-trace", f"--chip={chip}", "--set=n=4096",
                                  *format_options(f"chip.blocks=9 {settings}"))

    def test_programs_see_the_sizes(self):
        results = self.run_scenario('report("sizes", ("%d %d %d"):format(hw.blocks, hw.ub_bytes, hw.l1_bytes))',
                                    "blocks=256", "ub_size=384KiB", "l1_size=1MiB")["results"]
        self.assertEqual(results["sizes"], f"256 {384 << 10} {1 << 20}")

    def test_a_link_setting_selects_by_class_path_and_index(self):
        link_counts = {"biu.rsp_out[0]": 3, "block1.smmu.req": 1, "block*.smmu.*": 2, "l2.mem_req": 64}
        for selector, count in link_counts.items():
            flat = self.run_npuwave("netlist", "ascend950pr", "--flat", "--set=blocks=2",
                                    f"--set=link.{selector}.depth=777").stdout
            self.assertEqual(flat.count("overridden(777)"), count, selector)
        self.assert_rejected([*STREAM, "--set=link.smmu.rq.depth=1"], "selects no link", "'link.smmu.req.depth'")
        self.assert_rejected([*STREAM, "--set=link.smmu.req.depth=0"], "depth of block0.smmu.req", "1 to 16384")

    def test_insert_splices_a_plugin_into_a_shipped_chip(self):
        overlay = """
            require "ascend950pr"
            local throttle = add("throttle", "block0.throttle", { rate = 8 }, "core")
            insert(%s)"""
        command = [*CACHED, f"--plugin={build_plugin(self.directory)}", "--chip=./chip.lua"]
        self.write_file("chip.lua", overlay % '"block0.smmu.req", throttle.req, throttle.passed')
        self.assert_rate(command, "", 8 * 1.65)
        for arguments, cause in (('"block0.biu.walk_out", throttle.req, throttle.passed', "protocol mismatch"),
                                 ('"block0.smmu.req", throttle.passed, throttle.req', "is an output"),
                                 ("throttle.passed, throttle.req, throttle.passed", "no link leaves")):
            self.write_file("chip.lua", overlay % arguments)
            self.assert_rejected(command, "chip.lua:3", cause)

    def test_impossible_wiring_is_rejected_before_time_zero(self):
        for chip, setting, cause in (
                ("ascend950pr", "smmu.force_home=false", "with force_home = false, an aa must come before"),
                ("mlu370", "smmu.force_home=false", "with force_home = false, an aa must come before"),
                ("ascend950pr", "smmu.node=0", "node is 0, but no route for responses"),
                ("mlu370", "smmu.node=0", "node is 0, but responses to that node loop"),
                ("ascend910b", "block1.smmu.node=32", "responses to that node go to block0.smmu"),
                ("mlu370", "crossbar.routes=0 4095 0", "responses to that node go to"),
                ("ascend950pr", "smmu.windows=0 128GiB 0 64 512", "no route leads there"),
                ("ascend950pr", "home7.aa.windows=0 128GiB 0 16 512", "the windows of home7.aa"),
                ("mlu370", "smmu.windows=0 128GiB 0 24 512", "every smmu and aa needs the same windows"),
                ("ascend950pr", "ffts.cores_per_block=2", "cores_per_block is 2, but"),
                ("mlu370", "barrier.cores_per_cluster=8", "cores_per_cluster is 8, but"),
                ("ascend950pr", "dram_type=ddr", "'ddr' is not hbm2e, hbm3 or hbm4")):
            with self.subTest(f"{chip} {setting}"):
                self.assert_rejected(["netlist", chip, f"--set={setting}"], cause)


class DeclaredLimits(ExplainTestCase):
    def test_explain_names_the_limit_and_a_size_that_lifts_it(self):
        for command, settings, kind, name in (
                (CACHED, "link.smmu.req.depth=1 link.smmu.req.latency=16", "link_depth", "block0.smmu.req"),
                (CACHED, "link.biu.rsp_out.latency=200", "link_depth", "block0.biu.rsp_out"),
                (CACHED, "biu.outstanding=8", "buffer", "block0.biu.outstanding"),
                (CACHED, "homes=1 ha.ranges=1 ha.service_time=40", "buffer", "home0.ha.ranges"),
                (STREAM, "homes=4 l2.miss_buffer=4", "buffer", "l2.miss_buffer"),
                (STREAM, "homes=1 dram.read_queue=1", "buffer", "read_queue")):
            with self.subTest(settings):
                slow = self.run_and_explain(*command, *format_options(settings))
                advice = slow["advice"][0]
                self.assertEqual(advice["kind"], kind, advice)
                self.assertIn(name, slow["answer"])
                self.assertIn(name, slow["limit"]["name"])
                fast = self.run_json(*command, *format_options(f"{settings} {advice['setting']}"), "--no-trace")
                self.assertAlmostEqual((slow["time_ns"] - fast["time_ns"]) / advice["gain_ns"], 1, delta=1 / 3)

    def test_a_queue_behind_a_saturated_resource_is_not_the_limit(self):
        run = self.run_and_explain(*STREAM, *format_options("homes=1 l2.miss_buffer=128"))
        self.assertEqual((run["limit"]["kind"], run["advice"][0]["kind"]), ("dram", "dram"))
