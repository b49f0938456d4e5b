"""The outputs of release 0.1.0 open in every tool. That release wrote data/release_0.1.0 with:

npuwave run add.lua --set blocks=1 --trace-detail --out run
npuwave sweep add.lua --set blocks=1 --vary n=256,1024 --vary l2.read_latency=10,40 --out sweep
"""
import gzip
import json
import shutil

from explain_support import ExplainTestCase
from support import ROOT
from test_wave import parse_vcd


class StoredOutputs(ExplainTestCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "testbench/tests/cli/data/release_0.1.0", self.directory, dirs_exist_ok=True)
        self.summary = json.loads((self.directory / "run/summary.json").read_text())

    def test_explain_reads_the_run_and_compares_it_with_a_new_one(self):
        run = self.assert_totals_match(self.run_json("explain", "run"))
        self.assertEqual((run["version"], run["time_ns"]), ("0.1.0", self.summary["time_ns"]))
        self.assertEqual({buffer["name"]: buffer["bytes"] for buffer in run["buffers"]}, {"x": 4096, "y": 4096})
        self.assertIn("add.lua:7  vadd on V", self.run_npuwave("explain", "run").stdout)
        new = self.run_json("run", "add.lua", "--set=blocks=1", "--out=new")
        self.assertAlmostEqual(self.run_json("explain", "run", "new")["change_ns"], new["time_ns"] - run["time_ns"], 3)

    def test_wave_exports_every_format(self):
        self.run_npuwave("wave", "run", "-o", "table.csv")
        rows = self.read_rows("table.csv")
        self.assertEqual(len(rows), self.summary["transactions"])
        self.run_npuwave("wave", "run/trace.nwt", "-o", "timeline.json")
        events = json.loads((self.directory / "timeline.json").read_text())["traceEvents"]
        self.assertIn("copy x->UB 4KiB", [event["args"]["detail"] for event in events if event["ph"] == "X"])
        read = next(row for row in rows if row["buffer"] == "x")
        self.run_npuwave("wave", "run", "-o", "wave.vcd.gz", "--follow", f"{read['module']}#{read['id']}")
        waves = parse_vcd(gzip.decompress((self.directory / "wave.vcd.gz").read_bytes()).decode())
        self.assertTrue([name for name, changes in waves.items() if ".dram" in name and len(changes) > 1])

    def test_report_draws_the_run_and_the_sweep(self):
        for name, expected in ("run", ["vadd(UB, UB, UB, n", "Roofline"]), ("sweep", ["l2.read_latency", "kernel_ns"]):
            self.run_npuwave("report", name)
            for text in expected:
                self.assertIn(text, (self.directory / name / "report.html").read_text())
