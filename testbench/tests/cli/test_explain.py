"""`explain`: its figures, its comparison of two runs, and bad input."""
import json
import shutil

from explain_support import ONE_READER, THREE_SLOTS, ExplainTestCase, to_picoseconds


class Metrics(ExplainTestCase):
    def test_metrics_match_the_summary_and_the_transaction_table(self):
        run = self.run_and_explain("run", "vector_add", "--set=n=262144")
        summary = json.loads((self.directory / "out/summary.json").read_text())
        self.run_npuwave("wave", "out", "-o", "t.csv")
        times = sorted(float(row["total_ns"]) for row in self.read_rows("t.csv") if row["buffer"] == "x")
        read_stats, = (buffer["read"] for buffer in run["buffers"] if buffer["name"] == "x")
        self.assertEqual((read_stats["count"], read_stats["max_ns"]), (len(times), times[-1]))
        for percent in (50, 90, 99):
            self.assertAlmostEqual(read_stats[f"p{percent}_ns"] / times[-(-len(times) * percent // 100) - 1], 1,
                                   delta=0.01)
        for stage, ns in run["traffic"]["read"]["stages_ns"].items():
            self.assertAlmostEqual(ns, summary["read_stages_ns"][stage], delta=0.001)
        for pipe in run["pipes"]:
            self.assertAlmostEqual(pipe["busy"], summary["pipes"]["aiv"][pipe["pipe"]], delta=0.001)

        timeline = run["timeline"]
        self.assertAlmostEqual(sum(timeline["read_gb_per_s"]) * timeline["bucket_ns"], 8 * 262144, delta=1)
        for pipe in timeline["pipes"]:
            self.assertAlmostEqual(sum(pipe["busy_percent"]) / 100 * timeline["bucket_ns"], pipe["busy_ns"], delta=1)
        roofline = run["roofline"]
        self.assertEqual((roofline["bytes"], roofline["compute"][0]["operations"]), (12 * 262144, 262144))
        self.assertAlmostEqual(roofline["compute"][0]["peak_gops"], 64 * 2 * 64 * 1.65, delta=20)  # two ports


class Comparison(ExplainTestCase):
    def test_differences_are_reported(self):
        slow, fast = self.run_kernel(THREE_SLOTS, out="a"), self.run_kernel(THREE_SLOTS, "--set=mended=true", out="b")
        changes = self.run_json("explain", "a", "b")
        self.assertAlmostEqual(changes["speedup"], slow["time_ns"] / fast["time_ns"], delta=1e-4)
        self.assertEqual(changes["settings"], [{"name": "mended", "before": None, "after": "true"}])
        self.assertIn("needless_sync", [advice["kind"] for advice in changes["advice_gone"]])
        for key in ("by_cause", "by_line"):
            total = sum(to_picoseconds(entry["change"]) for entry in changes[key])
            self.assertEqual(total, to_picoseconds(changes["change_ns"]))
        self.assertRegex(self.run_npuwave("explain", "a", "b").stdout, r"^The second run is \d\.\d\d times as fast")
        self.assertRegex(self.run_npuwave("explain", "b", "a").stdout, r"^The second run takes \d\.\d\d times as long")
        self.assertIn("Both runs take", self.run_npuwave("explain", "a", "a").stdout)


class BadInput(ExplainTestCase):
    def test_bad_input_is_rejected_with_its_cause(self):
        self.run_kernel(ONE_READER)
        (self.directory / "empty").mkdir()
        self.assert_rejected(["explain"], "explain needs RUN")
        self.assert_rejected(["explain", "out", "out", "third"], "unexpected argument: 'third'")
        self.assert_rejected(["explain", "out", "empty"], "empty has no trace.nwt")
        self.assert_rejected(["explain", "k.lua"], "k.lua")
        shutil.copytree(self.directory / "out", self.directory / "bad")
        self.write_file("bad/summary.json", "{\n oops")
        self.assert_rejected(["explain", "bad"], "summary.json:2")
        self.write_file("bad/summary.json", '{"time_ns": 1e12}')
        self.assert_rejected(["explain", "bad"], "does not match the trace")
        trace = bytearray((self.directory / "out/trace.nwt").read_bytes())
        trace[-200] ^= 0xff
        (self.directory / "out/trace.nwt").write_bytes(trace)
        self.assert_rejected(["explain", "out"], "corrupt")

    def test_terminal_escapes_in_names_are_sanitized(self):
        self.run_kernel(ONE_READER.replace('gm("x"', r'gm("\27[2J\255%s"'))
        self.assertNotIn("\x1b", self.run_npuwave("explain", "out", errors="replace").stdout)
