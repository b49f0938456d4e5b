"""Ascend C programs: compiling, launching, the host side, and faults in native code."""
import json
import os
import shutil
import subprocess
import unittest
import unittest.mock

from ascendc_support import AscendcTestCase
from support import PROGRAM, ROOT

EXAMPLE = ROOT / "testbench/examples/ascendc"


class Launches(AscendcTestCase):
    source = "programs.asc"

    def test_arguments_reach_a_kernel_and_globals_are_per_core(self):
        summary = self.run_case("arguments")
        self.assert_output(summary, [1 + 2 + 30 + 1 + 4000 + 100] * 3)
        self.assertEqual([(task["name"], task["block_count"]) for task in summary["tasks"]], [("unpack", 3)])

    def test_a_mixed_kernel_runs_on_both_kinds_of_core(self):
        summary = self.run_case("mixed")
        self.assert_output(summary, [1001, 1101, 2002, 2012, 2102, 2112])
        self.assertLessEqual({"aic_mac_time_ns", "aiv_vec_time_ns"}, set(summary["tasks"][0]))

    def test_every_count_of_vector_cores_meets_at_a_barrier(self):
        for count in 1, 2, 5, 33, 64:
            with self.subTest(count):
                self.assert_output(self.run_case("exchange", count), [2 * ((i + 1) % count) for i in range(count)])

    def test_without_auto_sync_a_scalar_load_races_with_its_copy(self):
        summary = self.run_case("exchange", 2, options=["--cce-auto-sync=off"], status=1)
        lines = [[int(site.rsplit(":", 1)[1]) for site in finding["where"]] for finding in summary["findings"]]
        self.assertIn([self.find_line("load"), self.find_line("get")], lines)
        self.assertIn("Put SetFlag<HardEvent::MTE2_S>(id) and WaitFlag<HardEvent::MTE2_S>(id) between them",
                      json.dumps(summary["findings"]))

    def test_flags_in_gm_order_the_cores(self):
        for form, name in enumerate(["WaitPreBlock", "IBWait", "SyncAll"]):
            with self.subTest(name):
                self.assert_output(self.run_case("turns", form), [123123])

    def test_scalar_atomics_bit_counts_and_ctrl(self):
        self.assert_output(self.run_case("scalar_calls"), [0, 5, 5, 9], [61, 8, 63, 61], [2, 1, 0])

    def test_the_platform_describes_the_chip_of_the_run(self):
        self.assert_output(self.run_case("platform", options=["--set", "blocks=3"]), [6])

    def test_printf_formats_on_the_device(self):
        self.assertEqual(self.run_case("print")["output"], f"50% of  1.50 is text, ffffffff {1 << 40} %d\n")

    def test_scalar_code_takes_time(self):
        short, long = (self.run_case("scalar", count)["tasks"][0] for count in (1000, 101000))
        for key in "duration_ns", "aiv_scalar_time_ns":  # a multiply, two adds, a compare and a branch
            self.assertAlmostEqual((long[key] - short[key]) * 1.65 / 100000, 5, delta=0.01)

    def test_events_order_and_time_streams(self):
        summary = self.run_case("streams", 1)
        self.assert_output(summary, [round(summary["tasks"][0]["duration_ns"] + summary["tasks"][0]["start_ns"])])
        findings = self.run_case("streams", 0, status=1)["findings"]
        self.assertIn("aclrtStreamWaitEvent", next(entry["message"] for entry in findings if entry["kind"] == "race"))

    def test_device_memory_is_undefined_until_written(self):
        findings = self.run_case("undefined")["findings"]
        self.assertEqual([finding["kind"] for finding in findings], ["uninitialized_read"])


class Faults(AscendcTestCase):
    source = "programs.asc"

    def test_a_bad_pointer_is_a_finding_at_its_line(self):
        for arguments, cause in [(["index", 12], "buffer#1"), (["index", 36], "buffer#1"), (["index", 58], "wild"),
                                 (["null"], "null"), (["host_pointer"], "host"), (["freed"], "freed")]:
            with self.subTest(arguments):
                summary = self.run_case(*arguments, status=1)
                self.assert_finding(summary, "out_of_bounds", [self.find_line("wild")], cause)

    def test_a_misused_queue_is_a_finding_at_its_line(self):
        for fault, (kind, label) in enumerate([("out_of_bounds", "capacity"), ("deadlock", "exhausted"),
                                               ("illegal", "empty"), ("illegal", "full")]):
            with self.subTest(label):
                summary = self.run_case("queue", fault, status=3 if kind == "deadlock" else 1)
                self.assert_finding(summary, kind, [self.find_line(label)])

    def test_a_crash_or_an_exit_leaves_a_summary(self):
        for case, kind, cause in [("divide", "illegal", "Floating point"), ("recurse", "out_of_bounds", "Segmentation"),
                                  ("crash", "check", "Segmentation"), ("abort", "check", "Aborted"),
                                  ("exit", "check", "status 7")]:
            with self.subTest(case):
                finding, = self.run_case(case, status=1)["findings"]
                self.assertEqual(finding["kind"], kind)
                self.assertIn(cause, finding["message"])
                self.assertTrue((self.directory / "npuwave-out/programs/summary.json").exists())

    def test_an_endless_poll_is_a_livelock(self):
        self.assert_finding(self.run_case("spin", status=3), "livelock", [self.find_line("spin")])

    @unittest.skipIf(b"__asan_init" in PROGRAM.read_bytes(), "ASan's redzones keep stale bytes in the hashed stack")
    def test_a_loop_that_repeats_its_state_is_a_livelock(self):
        findings = self.run_case("endless", 2, status=3)["findings"]
        self.assertEqual([finding["kind"] for finding in findings], ["livelock"])
        self.assertEqual(self.run_case("endless", 1)["findings"], [])

    def test_the_timeout_ends_host_code(self):
        self.run_case("print")  # compiles it
        for case in "loop", "sleep":
            self.assertEqual(self.run_case(case, options=["--timeout=1"], status=3)["status"], "limit")


class Compiling(AscendcTestCase):
    def test_bad_input_names_its_cause(self):
        self.write_file("bad.asc", "__global__ void kernel()\n{\n    NotModelled();\n}\n")
        self.assert_rejected(["run", "bad.asc"], "bad.asc:3", "NotModelled", "does not compile")
        self.assert_rejected(["run", self.write_file("library.asc", "int helper();")], "has no function main")
        self.assert_rejected(["run", "missing.asc"], "cannot read missing.asc")
        self.assert_rejected(["run", "bad.asc", "--chip=mlu370"], "needs an Ascend")
        self.assert_rejected(["run", "vector_add", "-I", "."], "Lua scenario")
        self.assertFalse((self.directory / "npuwave-out").exists())

    def test_constexpr_functions_serve_both_sides_with_any_line_ending(self):
        lines = ['#include "acl/acl.h"', '#include "kernel_operator.h"', "// a comment",
                 "__host__ __aicore__ constexpr int add_one(int n) { return n + 1; }",
                 "__aicore__ constexpr int add_two(int n) { return n + 2; }",
                 "constexpr int three = add_one(add_two(0));",
                 '__global__ __aicore__ void kernel(int n) { AscendC::printf("%d %d", add_one(n), __LINE__); }',
                 "int main() { kernel<<<1, 0, nullptr>>>(three); aclrtSynchronizeDevice(); }", ""]
        for ending in "\r", "\r\n":
            with self.subTest(ending=ending):
                (self.directory / "k.asc").write_bytes(ending.join(lines).encode())
                self.assertIn("4 7", self.run_npuwave("run", "k.asc", "--json", "--no-trace").stderr)

    def test_a_broadcast_of_padded_rows_is_refused(self):
        self.write_file("k.asc", """#include "acl/acl.h"
            #include "kernel_operator.h"
            __global__ __vector__ void kernel() {
                uint32_t shape[] = {2, 3};
                AscendC::BroadcastTiling tiling;
                AscendC::GetBroadcastTilingInfo<float>(2, shape, shape, true, tiling);
            }
            int main() { kernel<<<1, 0, nullptr>>>(); aclrtSynchronizeDevice(); }""")
        summary = json.loads(self.run_npuwave("run", "k.asc", "--json", "--no-trace", status=1).stdout)
        self.assert_finding(summary, "check", [6], "srcInnerPad")

    def test_the_cache_follows_every_input(self):
        self.write_file("my headers/value.h", "#define VALUE 1\n")
        self.write_file("k.asc", '#include <cstdio>\n#include "value.h"\nint main() { printf("%d\\n", VALUE + MORE); }')

        def get_output(*options):
            return self.run_npuwave("run", "k.asc", "--json", "-I", "my headers", *options).stderr.splitlines()[0]

        self.assertEqual([get_output("-D", "MORE=10"), get_output("-DMORE")], ["11", "2"])
        self.write_file("my headers/value.h", "#define VALUE 3\n")
        self.assertEqual(get_output("-D", "MORE=10"), "13")

    def test_a_precompiled_header_follows_its_text_and_the_macros_that_it_tests(self):
        environment = {"XDG_CACHE_HOME": str(self.directory / "cache")}
        self.write_file("main.h", '#include <cassert>\n#include <cstdio>\n'
                                  'int main() { int n = T; assert(++n); printf("%d\\n", n); }\n')

        def get_output_and_header_count(definitions, *options):
            self.write_file("k.asc", definitions + '\n#include "main.h"\n')
            with unittest.mock.patch.dict(os.environ, environment):
                output = self.run_npuwave("run", "k.asc", "--json", *options).stderr
            return int(output.split()[0]), len(list(self.directory.glob("cache/npuwave/*.pch")))

        self.assertEqual(get_output_and_header_count("", "-DT=1"), (2, 2))  # T is also a parameter of templates
        self.assertEqual(get_output_and_header_count("#define T 4\n#ifdef NO\n#define OTHER\n#endif"), (5, 2))
        self.assertEqual(get_output_and_header_count("#define NDEBUG", "-DT=1"), (1, 4))
        self.assertEqual(get_output_and_header_count("#ifdef NO\n#define NDEBUG\n#endif", "-DT=1"), (2, 6))

    def test_a_sweep_varies_a_macro_and_the_tools_show_the_source(self):
        shutil.copy(EXAMPLE / "add.asc", self.directory)
        self.run_npuwave("sweep", "add.asc", "--vary=define.TILE=256,4096", "--trace", "--out=sweep")
        small, large = self.read_rows("sweep/results.csv")
        self.assertGreater(float(small["time_ns"]), 1.5 * float(large["time_ns"]))
        self.assertRegex(self.run_npuwave("explain", "sweep/point1").stdout, r"add\.asc:\d+")
        self.assertIn("DataCopy(x_tile", (self.directory / "sweep/point1/sources.json").read_text())

    def test_a_cmake_project_chooses_its_chip(self):
        for command in (["-S", EXAMPLE, "-B", "out", f"-DASC_DIR={PROGRAM.parent}",
                         "-DCMAKE_ASC_ARCHITECTURES=dav-2201"],
                        ["--build", "out"]):
            subprocess.run(["cmake", *command], cwd=self.directory, check=True, stdout=subprocess.DEVNULL)
        printed = self.run_npuwave("run", "out/add", "--out=run").stdout
        summary = json.loads((self.directory / "run/summary.json").read_text())
        self.assertEqual((summary["settings"]["chip"], summary["findings"]), ("ascend910b", []))
        self.assertRegex(printed, r"Op Name: add +Block Num: 16 .*\n.*aiv_vec_time\(us\)")
        self.assert_rejected(["run", "out/add", "--chip=ascend950pr"], "compiled for dav-2201")
