"""A module of the user's own, loaded with --plugin."""
import gzip
import json
import re
import shutil
import subprocess

from support import PROGRAM, ROOT, CliTestCase
from test_wave import parse_vcd

EXAMPLES = ROOT / "testbench/examples"
SOURCE = (EXAMPLES / "throttle.c").read_text()
COMPILER = ["cc", "-shared", "-fPIC", "-w", f"-I{ROOT}", f"-I{PROGRAM.parent}"]
OVERLAY = """
    require "ascend950pr"
    local limit = add("throttle", "top.limit", {}, "core")
    insert("%s", limit.req, limit.passed)"""
RUN = ["run", "throttled.lua", "--plugin=throttle.so"]
SWEEP = ["sweep", "throttled.lua", "--plugin=throttle.so", "--vary=throttle.rate=8:64:x2", "--out=out"]


def build_plugin(directory, name="throttle.so", old="", new=""):
    """Compiles the example plugin with `old` replaced by `new`, and copies its Lua files into `directory`."""
    assert old in SOURCE
    for path in EXAMPLES.glob("throttled*.lua"):
        shutil.copy(path, directory)
    subprocess.run([*COMPILER, "-o", name, "-xc", "-"],
                   input=SOURCE.replace(old, new), text=True, cwd=directory, check=True)
    return name


class Plugin(CliTestCase):
    def setUp(self):
        super().setUp()
        self.build_variant("throttle.so")

    def build_variant(self, *arguments):
        return build_plugin(self.directory, *arguments)

    def test_the_token_bucket_matches_its_closed_form(self):
        first = self.run_json(*RUN, "--set=traffic.count=1")["time_ns"]
        for rate, burst in (32, 2048), (7, 1024), (64, 1 << 14):
            for shuffle in 0, 1:
                run = self.run_json(*RUN, f"--set=throttle.rate={rate}", f"--set=top.limit.burst={burst}",
                                    f"--shuffle={shuffle}")
                self.assertEqual(run["stats"]["throttle.bytes"], 512000)
                self.assertAlmostEqual(run["time_ns"], first + (512000 - burst) / rate, delta=1)
        self.assertEqual(run["settings"]["plugins"], ["throttle.so"])

    def test_plugin_is_listed_described_and_checked(self):
        self.assertRegex(self.run_npuwave("list", "--plugin=throttle.so").stdout, "throttle +A token bucket")
        self.assertRegex(self.run_npuwave("describe", "throttle", "--plugin=throttle.so").stdout, "rate +32B/cy")
        for name, kind in ("throttled.lua", "scenario"), ("throttled_chip.lua", "chip"):
            self.assertIn(f"a {kind}", self.run_npuwave("describe", name, "--plugin=throttle.so").stdout)
        self.assertRegex(self.run_npuwave("netlist", "throttled_chip.lua", "--plugin=throttle.so").stdout,
                         "throttle +1")
        self.assert_rejected([*RUN, "--set=throttle.rat=1"], "did you mean")
        self.assert_rejected(RUN[:2], "throttled_chip.lua:3", "'throttle'")

    def test_plugin_is_traced(self):
        self.run_npuwave(*RUN, "--vcd", "--out=out")
        waves = parse_vcd(gzip.decompress((self.directory / "out/wave.vcd.gz").read_bytes()).decode())
        stalled, = [changes for name, changes in waves.items() if name.endswith("limit.stalled")]
        self.assertEqual([value for _, value in stalled], [0, 1, 0])
        self.assertRegex(self.run_npuwave("describe", "throttle", "--plugin=throttle.so").stdout, "stalled +bit")

    def test_plugin_works_in_a_replay(self):
        chip = self.write_file("channel.lua", """
            local hbm = require "lib.hbm"
            local top = scope("top", clock("dram", hbm.hbm3_clock))
            local source, limit = top:add("replayer", "source", { request_size = 32 }), top:add("throttle", "limit")
            local channel = top:add("dram", "channel", hbm.hbm3())
            connect(source.req[0], limit.req)
            connect(limit.passed, channel.req)
            connect(channel.rsp, source.rsp[0], { depth = 512 })""")
        replay = ["replay", self.write_file("reads", "".join(f"LD {32 * i}\n" for i in range(2000))), "--chip", chip]
        for rate in 1, 2:
            run = self.run_json(*replay, "--plugin=throttle.so", f"--set=throttle.rate={rate}")
            self.assertEqual((run["stats"]["throttle.bytes"], run["settings"]["plugins"]), (64000, ["throttle.so"]))
            self.assertAlmostEqual(run["results"]["total_ck"] * rate / (64000 - 2048), 1, delta=0.03)
        self.assert_rejected(replay, "channel.lua:3", "'throttle'")

    def test_a_comparison_names_the_plugin(self):
        self.run_npuwave(*RUN, "--out=with")
        self.run_npuwave("run", self.write_file("none.lua", ""), "--out=without")
        self.assertIn('plugins: the default -> ["throttle.so"]', self.run_npuwave("explain", "without", "with").stdout)

    def test_plugin_parameters_can_be_swept(self):
        self.run_npuwave(*SWEEP)
        for row in self.read_rows("out/results.csv"):
            self.assertAlmostEqual(float(row["GB_per_s"]) / int(row["throttle.rate"]), 1, delta=0.01)
        legend = json.loads((self.directory / "out/sweep.json").read_text())
        units = {column["name"]: column.get("unit") for column in legend["columns"]}
        self.assertEqual((units["throttle.rate"], units["throttle.bytes"]), ("B/cy", "B"))

    def test_a_changed_plugin_invalidates_earlier_results(self):
        self.run_npuwave(*SWEEP, "--shard=1/2")
        self.build_variant("throttle.so", '"2KiB"', '"4KiB"')
        self.assert_rejected([*SWEEP, "--shard=1/2"], "a plugin has changed")
        self.run_npuwave(*SWEEP, "--shard=2/2")
        self.assert_rejected([*SWEEP, "--merge"], "a plugin has changed")
        self.run_npuwave(*SWEEP, "--restart")
        self.assertIn("4 of 4 points were finished earlier", self.run_npuwave(*SWEEP).stderr)
        self.build_variant("throttle.so")
        self.assert_rejected(SWEEP, "a plugin has changed")

    def test_several_plugins(self):
        other = self.build_variant("other.so", '"throttle"', '"valve"')
        listing = self.run_npuwave("list", "--plugin=throttle.so", "--plugin", other, "--plugin=./throttle.so").stdout
        self.assertEqual(re.findall(r"(\w+) +A token bucket", listing), ["throttle", "valve"])
        self.assert_rejected([*RUN, "--plugin", self.build_variant("twin.so")], "twin.so",
                             "throttle.so already has a class named")

    def test_plugin_symbols_may_duplicate_those_of_the_program(self):
        self.build_variant("throttle.so", "static const struct nw_class throttle_class",
                           "#define throttle_class sram_class\nconst struct nw_class throttle_class")
        self.assertEqual(self.run_json(*RUN)["stats"]["throttle.bytes"], 512000)

    def test_faulty_plugins(self):
        for old, new, cause in [
            ('"throttle"', '"sram"', "npuwave already has a class named 'sram'"),
            ("(&throttle_class)", "(&throttle_class, &throttle_class)", "this plugin already has"),
            ("NW_PLUGIN", '#define NPUWAVE_INTERFACE "0.0.1"\nNW_PLUGIN', "built for npuwave 0.0.1, and this is"),
            ("NW_PLUGIN(&throttle_class);", "", "add NW_PLUGIN"),
            ("mem_pass(", "extern void mem_passage(void); mem_passage(); mem_pass(", "undefined symbol: mem_passage"),
            ('"throttle"', '"a.b"', "letters, digits"),
            (".step = throttle_step,", "", "has no .step"),
            (".size = sizeof(struct throttle),", "", ".size"),
            ('"2KiB"', '"2 furlongs"', "furlongs"),
        ]:
            with self.subTest(cause):
                self.build_variant("throttle.so", old, new)
                self.assert_rejected(RUN, cause)

    def test_a_plugin_without_an_untimed_callback_is_named(self):
        self.build_variant("throttle.so", ".untimed = throttle_untimed,", "")
        scenario = self.write_file("k.lua", 'fill(gm("x", 1 << 16), 1 << 14, "i32", 1)')
        for port in "block0.smmu.req", "home3.ha.req":  # on the path to all lines, and to some
            chip = self.write_file("chip.lua", OVERLAY % port)
            self.assert_rejected(["run", scenario, "--chip", chip, "--plugin=throttle.so", "--set=blocks=1"],
                                 "k.lua:1", "through top.limit", "class throttle", "`untimed`")

    def test_a_plugin_originates_transactions_that_are_traced(self):
        subprocess.run([*COMPILER, "-o", "tester.so", EXAMPLES / "memory_tester.c"], cwd=self.directory, check=True)
        self.run_npuwave("run", EXAMPLES / "memory_test.lua", "--plugin=tester.so", "--out=out", "--shuffle=1")
        self.run_npuwave("wave", "out", "-o", "table.csv")
        self.assertEqual([row["op"] for row in self.read_rows("table.csv")], ["write"] * 64 + ["read"] * 64)

    def test_faulty_files(self):
        (self.directory / "half.so").write_bytes((self.directory / "throttle.so").read_bytes()[:5000])
        for name, cause in [("none.so", "No such file"), (".", "not a regular file"), ("half.so", "truncated"),
                            (EXAMPLES / "throttle.c", "not a shared object")]:
            self.assert_rejected(["list", "--plugin", name], f"cannot load {name}", cause)

    def test_every_base_engine_and_protocol_symbol_is_exported(self):
        def list_defined_symbols(*arguments):
            listing = subprocess.check_output(["nm", "--defined-only", "--extern-only", "-A", *arguments], text=True)
            return [line.split() for line in listing.splitlines()]

        api_symbols = {name for location, _, name in list_defined_symbols(PROGRAM.with_name("libnpuwave.a"))
                       if re.search(":model_(base|engine|protocol)_", location) and "." not in name}
        self.assertGreater(len(api_symbols), 100)
        self.assertEqual(api_symbols - {name for *_, name in list_defined_symbols("--dynamic", PROGRAM)}, set())
