"""The critical path follows the blocking dependencies, and sums to the run time for every exit status."""
import json

from explain_support import STREAM, THREE_SLOTS, ExplainTestCase, get_line_numbers
from support import ROOT


class CriticalPath(ExplainTestCase):
    def sum_times_by_line(self, run):
        times = {}
        for entry in run["critical_path"]["by_line"]:
            if entry["where"]:
                line, = get_line_numbers([entry["where"]])
                times[line] = times.get(line, 0) + entry["ns"]
        return times

    def assert_cycles(self, run, expected):
        times = self.sum_times_by_line(run)
        for line, cycles in expected.items():
            self.assertAlmostEqual(times.get(line, 0) * 1.65, cycles, delta=12, msg=f"line {line} of {times}")

    def test_path_follows_cross_core_flags_and_omits_work_with_slack(self):
        run = self.run_kernel("""
            launch { blocks = 2, aiv = function(c)
              if c.index == 3 then busy(MTE2, 3000) end
              if c.index ~= 3 then busy(MTE2, 1000) end
              set_cross_core(MTE2, 0, 1); wait_flag_dev(V, 1)
              if c.index == 0 then busy(V, 2000) end
              busy(MTE3, 4000)
            end }""")
        self.assert_cycles(run, {2: 3000, 3: 0, 5: 2000, 6: 0})
        waits, = (pipe["waits"] for pipe in run["pipes"] if pipe["pipe"] == "V")
        self.assertEqual((waits[0]["for"], waits[0]["where"]), ("cross_core_1", "k.lua:4"))

    def test_path_follows_waves_and_task_dependencies(self):
        run = self.run_kernel("""
            local waves = submit { blocks = 5, aiv = function()
              busy(V, 3000) end }
            submit { blocks = 1, aic = function()
              busy(M, 5000) end }
            submit { blocks = 1, after = { waves }, aic = function()
              busy(M, 700) end }""", "--set=blocks=2")
        self.assert_cycles(run, {2: 9000, 4: 0, 6: 700})

    def test_path_follows_a_full_queue(self):
        run = self.run_kernel("""
            launch { blocks = 1, subs = 1, aiv = function()
              for _ = 1, 2000 do busy(V, 10) end
              busy(MTE2, 5000)
            end }""")
        self.assertAlmostEqual(self.sum_times_by_line(run)[2] * 1.65, (2000 - 32) * 10, delta=30)
        self.assertEqual(run["pipes"][0]["waits"][0]["for"], "room in the queue of V")

    def test_shipped_scenarios(self):
        for name, *options in (("vector_add", "--set=n=65536"), ("ping_pong",), ("barrier", "--set=cores=4"),
                               ("cpu_sharing",), ("prefetch", "--chip=ascend910b"), ("cache_nddma_shared",),
                               ("mlu_reduce",), ("simt_transpose",)):
            with self.subTest(name):
                run = self.run_and_explain("run", name, *options)
                self.assertEqual(self.get_cause_time(run, "unfinished"), 0)

    def test_a_hang(self):
        run = self.run_and_explain("run", "wrong_early_return", status=3)
        self.assertIn("deadlock", run["answer"])
        self.assertIn("hung after", self.run_npuwave("explain", "out").stdout)

    def test_a_run_that_is_stopped_at_any_time(self):
        for limit in ("1ns", "300ns", "1100ns", "2345ns"):
            self.run_kernel(THREE_SLOTS, "--max-time", limit, status=3)

    def test_a_truncated_trace(self):
        self.run_kernel(STREAM)
        original = (self.directory / "out/trace.nwt").read_bytes()
        (self.directory / "out/trace.nwt").unlink()
        (self.directory / "out/trace.nwt.7.part").write_bytes(original[:len(original) // 2])
        run = self.assert_totals_match(self.run_json("explain", "out"))
        self.assertEqual((run["status"], run["cut_short"]), ("killed", True))
        self.assertEqual((run["advice"], run["limit"]), ([], None))
        self.assertIn("memory access on MTE2", run["answer"])

    def test_replays(self):
        self.write_file("dense.trace", "".join(f"LD {32 * i}\n" for i in range(5000)))
        run = self.run_and_explain("replay", "dense.trace", "--chip=hbm3")
        share = json.loads((self.directory / "out/summary.json").read_text())["results"]["bw_fraction"]
        self.assertEqual(run["limit"]["kind"], "dram")
        self.assertAlmostEqual(run["limit"]["share"], share, delta=0.01)
        self.write_file("sparse.trace", "".join(f"0x{4096 * i:x} READ {1000 * i}\n" for i in range(50)))
        run = self.run_and_explain("replay", "sparse.trace", "--chip=hbm3")
        self.assertEqual(run["critical_path"]["by_cause"][0]["cause"], "input")

    def test_a_version_1_trace_and_an_empty_run(self):
        trace = ROOT / "testbench/tests/cli/data/version1.nwt"
        self.assertTrue(self.assert_totals_match(self.run_json("explain", trace))["pipes"])
        self.assertEqual(self.run_kernel("report('a', 1)")["answer"], "Nothing stands out.")
