"""scripts/calibrate, overlays, and the kernels of the published timings."""
import os
import re
import subprocess
import sys

from PIL import Image

from support import TIMEOUT_SECONDS, PROGRAM, ROOT, CliTestCase

SILICON = ROOT / "testbench/silicon"
CHIP = """
    set("blocks", 1)
    require "ascend950pr"
"""
READS = """
    local reads, x = param("reads", 1, "in a row"), gm("x", 512)
    warm(x, 512)
    launch { blocks = 1, subs = 1, aiv = function()
      for _ = 1, reads do copy(UB, x, 128); pipe_barrier(ALL) end
    end }
"""
HEADER = "chip,scenario,settings,measured_us,held_out\n"


class Calibrate(CliTestCase):
    def setUp(self):
        super().setUp()
        self.write_file("board/small.lua", CHIP)
        self.write_file("board/reads.lua", READS)

    def run_calibrate(self, table, *args, status=0):
        (self.directory / "board/times.csv").write_text(table)
        process = subprocess.run([sys.executable, "-B", "-m", "calibration", "board/times.csv", "-j1", *args],
                                 cwd=self.directory, capture_output=True, text=True, timeout=TIMEOUT_SECONDS,
                                 env={**os.environ, "NPUWAVE": str(PROGRAM), "PYTHONPATH": str(ROOT / "scripts")})
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        return process.stdout + process.stderr

    def measure_us(self, chip, reads, *settings):
        options = (f"--set={setting}" for setting in (f"reads={reads}", *settings))
        return self.run_json("run", "board/reads.lua", "--chip", chip, "--no-trace", *options)["time_ns"] / 1000

    def test_a_fit_recovers_the_true_values_and_ignores_held_out_rows(self):
        true_settings = ("l2.read_latency=60", "launcher.end_latency=2000ns")
        rows = [f"small.lua,reads.lua,reads={n},{self.measure_us('board/small.lua', n, *true_settings)},no\n"
                for n in (1, 100)]
        output = self.run_calibrate(HEADER + "".join(rows) + "small.lua,reads.lua,reads=2,500,yes\n", "--plot=fit.png",
                                    "--fit=l2.read_latency=5:100", "--fit=launcher.end_latency=100ns:4000ns")
        self.assertAlmostEqual(self.measure_us("calibrated.lua", 30) / self.measure_us("board/small.lua", 30,
                                                                                       *true_settings), 1, delta=0.02)
        self.assertRegex(output, r"\| held out \| 1 \| 99\.\d%")
        listing = self.run_npuwave("netlist", "calibrated.lua", "--params").stdout
        self.assertRegex(listing, r"l2\.read_latency .* fitted .*rows 1, 2 of times\.csv")
        with Image.open(self.directory / "fit.png") as plot:
            self.assertGreater(len(plot.getcolors(1 << 16)), 10)

    def test_a_left_out_sample_is_predicted_from_the_others_or_from_the_middle_of_the_range(self):
        self.write_file("unknowns.csv", "chip,unknown\nsmall.lua,l2.read_latency=10:15:160\n")
        header = "chip,scenario,settings,measured_us,sample\n"
        rows = [f"small.lua,reads.lua,reads={n},{self.measure_us('board/small.lua', n)},{n}\n" for n in (100, 200)]

        def get_left_out_error(table):
            output = self.run_calibrate(header + table, "--cross-validate=unknowns.csv")
            return float(re.search(r"^\| 1 \|.*\| \+0\.0% \| (\S+)% \|$", output, re.M)[1])

        alone_error, paired_error = get_left_out_error(rows[0]), get_left_out_error("".join(rows))
        self.assertGreater(alone_error, 5)
        self.assertLess(paired_error, alone_error / 3)

    def test_kinds_pipes_and_pairs_are_reported(self):
        summary = self.run_json("run", "board/reads.lua", "--chip=board/small.lua", "--no-trace")
        mte2_us = summary["tasks"][0]["aiv_mte2_time_ns"] / 1000
        output = self.run_calibrate("chip,scenario,settings,measured_us,kind,mte2_us\n"
                                    f"small.lua,reads.lua,,2,short,{2 * mte2_us}\n"
                                    "small.lua,reads.lua,reads=10,1,short,\nsmall.lua,reads.lua,reads=100,9,long,\n")
        for text in ("| short | 2 |", "| long | 1 |", "| mte2 | 1 | 50.0% | 50.0% | -50.0%, row 1 |",
                     "Of 3 pairs", "66.7% correctly. It misranks rows 1 and 2."):
            self.assertIn(text, output)

    def test_a_value_at_its_bound_is_reported(self):
        output = self.run_calibrate(HEADER + "small.lua,reads.lua,,50,\n", "--fit=l2.read_latency=5:20")
        self.assertIn("l2.read_latency = 20, the end of its range", output)

    def test_spreadsheet_csv_formats_are_accepted(self):
        us = self.measure_us("board/small.lua", 1)
        output = self.run_calibrate(
            f"\ufeffMeasured_us;Scenario;Chip;Note\r\n\r\n{us}; reads.lua ;small.lua;a,b\r\n;\r\n")
        self.assertIn("| all | 1 | 0.0% | 0.0% |", output)

    def test_bad_input_names_its_cause_and_writes_nothing(self):
        row = HEADER + "small.lua,reads.lua,,2,\n"
        for table, args, cause in [
            ("chip,scenario\n", [], "times.csv:1: missing column 'measured_us'"),
            (row + "small.lua,reads.lua,,fast,\n", [], "times.csv:3: measured_us is 'fast'"),
            (row + "ascend910b,reads.lua,,2,\n", ["--fit=l2.read_latency=5:20"], "choose one with --chip"),
            (row, ["--cross-validate=board/times.csv"], "times.csv:2: expected the columns chip and unknown"),
            (row, ["--rows=2"], "within 1-1"),
            (row, ["--fit=l2.read_latency=20:5"], "increasing"),
            (row, ["--fit=l2.read_latncy=5:20"], "read_latency"),
            (row, ["--fit=reads=1:20"], "no param 'reads'"),
            (row, ["--fit=matrix.latency=5:20"], "no prediction depends on matrix.latency"),
            (row, ["--fit=l2.read_latency=5:20", "--fit=l2.banks=1:8"], "2 unknowns"),
            (row, ["--fit=l2.read_latency=5:20", "--overlay=board/small.lua"], "path must differ"),
        ]:
            self.assertIn(cause, self.run_calibrate(table, *args, status=2))
            self.assertFalse((self.directory / "calibrated.lua").exists())


class Published(CliTestCase):
    SMALL_SETTINGS = {
        "read": "rows=64 columns=1024", "shared_read": "rows=64 columns=64", "add": "side=256", "gather": "n=4096",
        "product": "side=2048 share_m=2048 share_n=2048", "fractals": "side=1024", "transpose": "side=256",
        "gelu": "side=1024", "scalar_add": "tiles=2", "sine": "n=1024", "small_product": "n=512",
        "thread_add": "n=4096", "thread_copy": "side=64",
    }

    def run_simulation(self, row, extra=""):
        options = (f"--set={setting}" for setting in f"{row['settings']} {extra}".split())
        summary = self.run_json("run", SILICON / row["scenario"], "--chip", row["chip"], "--no-trace", *options)
        self.assertEqual(summary["findings"], [])
        return summary["time_ns"] / 1000

    def test_each_kernel_runs_with_no_finding_at_a_small_size(self):
        last = {row["scenario"]: row for row in self.read_rows(SILICON / "measurements.csv")}
        for name, extra in self.SMALL_SETTINGS.items():
            self.run_simulation(last[f"{name}.lua"], extra)

    def test_fast_rows_match_the_documented_times(self):
        rows, manual = self.read_rows(SILICON / "measurements.csv"), (ROOT / "docs/accuracy.md").read_text()
        for number in (18, 60, 64, 76, 94, 97, 109, 112, 120, 127):
            row = rows[number - 1]
            quoted = re.search(rf"^\| {number} \| ascend.*?` \| [\d.]+ \| ([\d.]+) ", manual, re.M)
            self.assertAlmostEqual(self.run_simulation(row) / float(quoted[1]), 1, delta=0.02, msg=f"row {number}")

    def test_the_unknowns_have_the_values_of_the_chips(self):
        for chip in "ascend950pr", "ascend910b":
            options = []
            for row in self.read_rows(SILICON / "unknowns.csv"):
                names, _, values = row["unknown"].partition("=")
                options += [f"--set={name}={values.split(':')[1]}" for name in names.split(",") if row["chip"] == chip]
            shipped, overridden = (self.run_npuwave("netlist", chip, "--flat", "--set=blocks=1", *extra).stdout
                                   for extra in ([], options))
            mark = r'(?:fitted|assumed|published|overridden)\(("[^"]*"|[^,)]*)(?:, "(?:[^"\\]|\\.)*")?\)'
            self.assertEqual(*(re.sub(mark, r"\1", text).splitlines() for text in (shipped, overridden)))


class Overlays(CliTestCase):
    def test_overlays_keep_provenance_and_the_command_line_overrides_them(self):
        self.write_file("mine.lua", """
            set("dram_clock", fitted("1.2GHz", "a board"))
            set("blocks", "1")
            require "ascend950pr"
            set("l2.read_latency", fitted(33, "a board"))
            set("l2.banks", 4)
        """)
        flat = self.run_npuwave("netlist", "mine.lua", "--flat", "--set=l2.banks=16").stdout
        for text in ("1.2GHz", 'fitted(33, "a board")', "overridden(16)"):
            self.assertTrue(text in flat, text)
        self.assertFalse("block1." in flat)

    def test_a_set_that_matches_nothing_is_rejected(self):
        for text, cause in [('require "hbm3"\nset("dram.tRQ", 3)', "tRP"), ('\nset("dram.tRP", 3)', "no module"),
                            ('require "ascend910b"\nset("blocks", 3)', "no param 'blocks' is declared after")]:
            (self.directory / "bad.lua").write_text(text)
            self.assert_rejected(["netlist", "bad.lua"], "bad.lua:2", cause)
