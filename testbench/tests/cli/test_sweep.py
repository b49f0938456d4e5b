import contextlib
import json
import os
import pty
import signal
import statistics
import subprocess
from pathlib import Path

from support import TIMEOUT_SECONDS, PROGRAM, CliTestCase

SCENARIO = """
    local n = param("n", 1, "hundreds of cycles of work", { min = 0, max = 1000 })
    local mode = param("mode", "fine", "how the run ends")
    param("spare", 0.0, "has no effect")
    launch { blocks = 1, subs = 1, aiv = function()
      print("ran " .. n .. " " .. mode)
      busy(V, 100 * n + 1)
      if mode == "stuck" then wait_flag(MTE2, V, 0) end
      while mode == "endless" do busy(V, 1) end
    end }
    if mode == "hung" then string.find(("a"):rep(200), ("a*"):rep(20) .. "b") end
    if mode == "faulty" then error("no good") end
    check(mode ~= "wrong", "as asked")
    report("twice", 2 * n)
    report("echo", mode)
"""
SWEEP = ["sweep", "s.lua", "--set", "blocks=1", "--out", "out"]


class SweepTestCase(CliTestCase):
    def setUp(self):
        super().setUp()
        self.write_file("s.lua", SCENARIO)

    def run_sweep(self, *args, status=0):
        return self.run_npuwave(*SWEEP, *args, status=status)

    def read_column(self, name):
        return [row[name] for row in self.read_rows("out/results.csv")]

    def read_outputs(self):
        return {path.name: path.read_bytes() for path in (self.directory / "out").iterdir()}


class Points(SweepTestCase):
    def test_a_point_equals_a_single_run_and_the_last_name_changes_fastest(self):
        common = ["read_latency", "--set", "blocks=1", "--set", "reads=4", "--out", "out"]
        self.run_npuwave("sweep", *common, "--vary", "l2.read_latency=10:30:10", "--vary", "ring.hop_latency=1,9")
        self.assertEqual(self.read_column("l2.read_latency"), ["10", "10", "20", "20", "30", "30"])
        self.assertEqual(self.read_column("ring.hop_latency"), ["1", "9"] * 3)
        self.assertEqual(len(set(self.read_column("hit_ns"))), 6)
        last = self.read_rows("out/results.csv")[-1]
        single_run = self.run_json("run", *common, "--set", "l2.read_latency=30", "--set", "ring.hop_latency=9")
        for name, value in {"time_ns": single_run["time_ns"], **single_run["results"], **single_run["stats"]}.items():
            self.assertEqual(float(last[name]), value, name)

    def test_a_netlist_is_loaded_a_few_times_for_each_value_of_its_params(self):
        self.write_file("chip.lua", """
            print("loaded")
            local main = clock("main", "1GHz")
            local source = add("traffic", "source", { count = param("count", 1, "") }, main)
            local memory = add("sram", "memory", {}, main)
            connect(source.req, memory.req)
            connect(memory.rsp, source.rsp)
        """)
        common = [self.write_file("empty.lua", ""), "--chip", "chip.lua", "--out", "out"]
        log = self.run_npuwave("sweep", *common, "--vary", "sram.latency=1:20:1", "--vary", "count=3,5", "-j",
                               "1").stderr
        self.assertLessEqual(log.count("loaded"), 2 * 3)
        self.assertEqual(self.read_column("sram.bytes"), ["1536", "2560"] * 20)
        single_run = self.run_json("run", *common, "--set", "sram.latency=20", "--set", "count=5")
        self.assertEqual(float(self.read_column("time_ns")[-1]), single_run["time_ns"])

    def test_ranges_include_their_end(self):
        for name, values, expected in [
            ("n", "1:8:x2", "1 2 4 8"), ("n", "5:0:-2", "5 3 1"), ("n", "7, 1:2:1", "7 1 2"),
            ("spare", "-0.1:0.2:0.1", "-0.1 0 0.1 0.2"), ("spare", "512KiB:2MiB:x2", "512KiB 1MiB 2MiB"),
            ("l2.read_latency", "10ns:15ns:2.5ns", "10ns 12.5ns 15ns"),
        ]:
            self.run_sweep("--vary", f"{name}={values}", "--restart")
            self.assertEqual(self.read_column(name), expected.split())

    def test_bad_input_is_rejected_before_any_run(self):
        for vary, cause in [
            ("m=1", "did you mean 'n'"), ("n=1,2,1001", "n=1001"), ("l2.read_latency=1,3KiB", "KiB"),
            ("l2.read_latncy=1", "read_latency"), ("n=1,,2", "empty"), ("n=1:5", "lo:hi:step"), ("n=1:5:0", "step"),
            ("l2.read_latency=1:7:1,3KiB", "with l2.read_latency=3KiB"),
            ("l2.size=1MiB:7MiB:1MiB,513,4MiB", "with l2.size=513"),
            ("n=0:8:x2", "above 0"), ("n=1:1e9:1", "exceeds the maximum"), ("n=1ns:5cy:1", "one kind of unit"),
        ]:
            message = self.run_sweep("--vary", vary, status=2).stderr
            self.assertIn(cause, message)
            self.assertNotIn("ran ", message)
        self.assert_rejected([*SWEEP, "--vary", "n=1", "--vary", "n=2"], "twice")
        self.assert_rejected(SWEEP, "--vary")
        self.assertFalse((self.directory / "out").exists())

    def test_spreadsheet_csv_formats_are_accepted_as_points(self):
        for saved in [b'n,mode\n3,"a,b"\n1,c', b"\xef\xbb\xbfn;mode;\r\n\r\n3;a,b;\r\n;;\r\n 1 ;c;\r\n",
                      b'"n"\t"mode"\r3\ta,b\r1\tc\r']:
            (self.directory / "p.csv").write_bytes(saved)
            self.run_sweep("--points", "p.csv", "--vary", "spare=0,1", "--restart")
            self.assertEqual(self.read_column("twice"), ["6", "6", "2", "2"])
            self.assertEqual(self.read_column("echo"), ["a,b", "a,b", "c", "c"])

    def test_an_error_in_a_points_file_names_its_line(self):
        for saved, *causes in [
            (b"n,mode\n1,a\n\n1001,b\n", "p.csv:4", "1001"), (b"n,mode\n1,a\n2\n", "p.csv:3", "'mode' has no value"),
            (b"n,mode\n1,a,b\n", "p.csv:2", "3 values"), (b"n,n\n1,2\n", "p.csv:1", "two columns"),
            (b'n\n"1\n', "p.csv:2", "unterminated quoted field"), ("n\n1\n".encode("utf-16"), "p.csv:1", "UTF-8"),
            (b"n\n", "no points"), (b"n;spare\n1;0,5\n", "p.csv:2", "without commas"),
        ]:
            (self.directory / "p.csv").write_bytes(saved)
            self.assert_rejected([*SWEEP, "--points", "p.csv"], *causes)


class Results(SweepTestCase):
    def test_bad_points_keep_their_rows_whatever_the_job_count(self):
        files = set()
        for jobs in (1, 5):
            self.run_sweep("--vary", "mode=faulty,wrong,stuck,endless,fine", "--vary", "n=2,1", "--max-time", "100us",
                           "-j", jobs, "--restart", status=3)
            files.add(self.read_outputs()["results.csv"])
        self.assertEqual(len(files), 1)
        self.assertEqual(self.read_column("status")[::2], ["bad_input", "failed", "stuck", "limit", "ok"])
        self.assertIn("s.lua:11: no good", self.read_column("message")[0])
        self.assertIn("s.lua:12: check", self.read_column("message")[2])

    def test_points_that_hang_time_out(self):
        self.run_sweep("--vary", "mode=hung,endless", "--timeout", "0.5", status=3)
        self.assertEqual(self.read_column("status"), ["timeout", "timeout"])

    def test_text_cannot_become_a_formula(self):
        self.run_sweep("--vary", 'mode==1+1,@SUM(A1),-x,+y,say "hi",-5')
        expected = ["'=1+1", "'@SUM(A1)", "'-x", "'+y", 'say "hi"', "-5"]
        self.assertEqual((self.read_column("mode"), self.read_column("echo")), (expected, expected))

    def test_a_result_cannot_shadow_another_column(self):
        self.write_file("s.lua", 'local n = param("n", 1, "") report("n", -n) report("status", "mine")')
        row = self.run_json(*SWEEP, "--vary", "n=4")[0]
        self.assertEqual([row[name] for name in ("n", "results.n", "status", "results.status")],
                         ["4", -4, "ok", "mine"])

    def test_the_final_table_names_the_best_point_and_ineffective_parameters(self):
        table = self.run_sweep("--vary", "n=3,1,2", "--vary", "spare=0,1", "--vary", "mode=wrong,fine", status=1).stdout
        self.assertIn("6 of 12 points ok", table)
        self.assertIn("Best: n=1 spare=0 mode=fine,", table)
        self.assertEqual([line for line in table.splitlines() if "nothing" in line], ["spare changed nothing."])

    def test_only_a_traced_point_has_a_directory(self):
        self.run_sweep("--vary", "n=1,2")
        self.assertEqual(set(self.read_outputs()), {"results.csv", "sweep.json", "points.jsonl"})
        self.run_sweep("--vary", "n=1,2", "--trace", "--restart")
        self.assertEqual(json.loads((self.directory / "out/point2/summary.json").read_text())["results"]["twice"], 4)
        self.run_npuwave("wave", "out/point2", "-o", "w.json")

    def test_an_unwritable_directory_is_reported_before_any_run(self):
        self.write_file("out", "a file")
        self.assertNotIn("ran ", self.run_sweep("--vary", "n=1", status=4).stderr)

    def test_progress_shows_on_a_terminal_only(self):
        self.assertNotIn("left", self.run_sweep("--vary", "n=1,2").stderr)
        master_fd, slave_fd = pty.openpty()
        self.run_npuwave(*SWEEP, "--vary", "n=1,2", "--restart", stderr=slave_fd)
        os.close(slave_fd)
        output = b""
        with contextlib.suppress(OSError), open(master_fd, "rb", buffering=0) as file:
            while chunk := file.read(4096):
                output += chunk
        self.assertRegex(output, rb"1 of 2 points, \d+:\d\d left")


class Resuming(SweepTestCase):
    VARY = ["--vary", "mode=a,b,endless,c", "-j", "1"]

    def start_process(self):
        """Starts a sweep and waits for its third point. Returns the sweep's process and the worker's pid."""
        sweep = subprocess.Popen([PROGRAM, *SWEEP, *self.VARY], cwd=self.directory, text=True,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        self.enterContext(sweep)
        self.addCleanup(sweep.kill)
        self.assertIn("ran 1 endless\n", iter(sweep.stderr.readline, ""))
        return sweep, int(Path(f"/proc/{sweep.pid}/task/{sweep.pid}/children").read_text())

    def resume_sweep(self):
        log = self.run_sweep(*self.VARY, "--timeout", "2", status=3).stderr
        self.assertEqual(self.read_column("status"), ["ok", "ok", "timeout", "ok"])
        return [line.split()[-1] for line in log.splitlines() if line.startswith("ran ")]

    def test_after_ctrl_c(self):
        sweep, _ = self.start_process()
        sweep.send_signal(signal.SIGINT)
        self.assertEqual(sweep.wait(TIMEOUT_SECONDS), 130)
        self.assertEqual(self.read_column("status"), ["ok", "ok", "interrupted", "interrupted"])
        self.assertEqual(self.resume_sweep(), ["endless", "c"])

    def test_after_a_kill_that_truncated_a_journal_line(self):
        sweep, _ = self.start_process()
        sweep.kill()
        sweep.stderr.read()  # ends when the worker has died too
        with open(self.directory / "out/points.jsonl", "a") as journal:
            journal.write('{"point":3,"fil')
        self.assertEqual(self.resume_sweep(), ["endless", "c"])

    def test_a_killed_point_keeps_its_row_and_is_tried_again(self):
        sweep, worker = self.start_process()
        self.assertIn("another sweep", self.run_sweep(*self.VARY, status=4).stderr)
        os.kill(worker, signal.SIGKILL)
        self.assertEqual(sweep.wait(TIMEOUT_SECONDS), 4)
        self.assertEqual(self.read_column("status"), ["ok", "ok", "killed", "ok"])
        self.assertEqual(self.resume_sweep(), ["endless"])

    def test_an_edit_stops_a_running_sweep(self):
        sweep, worker = self.start_process()
        self.write_file("s.lua", SCENARIO.replace("2 * n", "3 * n"))
        os.kill(worker, signal.SIGKILL)
        self.assertIn("s.lua has changed", sweep.stderr.read())
        self.assertEqual(self.read_column("twice"), ["2", "2", "", ""])

    def test_resumed_results_are_the_same_bytes(self):
        self.run_sweep("--vary", "n=1:4:1")
        original = self.read_outputs()
        (self.directory / "out/points.jsonl").write_bytes(b"".join(original["points.jsonl"].splitlines(True)[:3]))
        self.assertEqual(self.run_sweep("--vary", "n=1:4:1").stderr.count("ran "), 2)
        self.assertEqual(self.read_outputs()["results.csv"], original["results.csv"])

    def test_results_are_never_mixed(self):
        self.write_file("s.lua", SCENARIO + 'require "late"')
        self.write_file("late.lua", "")
        flat = self.run_npuwave("netlist", "ascend950pr", "--set", "blocks=1", "--flat").stdout
        chip = self.write_file(os.fsdecode(b"caf\xc3\xa9\xff.lua"), flat)
        sweep = ["sweep", "s.lua", "--chip", chip, "--out", "out", "--vary", "n=1,2"]
        self.run_npuwave(*sweep)
        before = self.read_outputs()
        self.assert_rejected([*sweep, "--set", "spare=1"], "--set has changed", "--restart")
        self.assert_rejected([*sweep, "--vary", "spare=1"], "varied has changed")
        self.assert_rejected([*sweep, "--no-check"], "--no-check has changed")
        self.assert_rejected([*sweep, "--max-time", "1ms"], "--max-time has changed")
        for name in ("s.lua", "late.lua", chip):
            text = (self.directory / name).read_text()
            self.write_file(name, text + "\n-- edited")
            self.assertIn(f"{name} has changed", self.run_npuwave(*sweep, status=2, errors="surrogateescape").stderr)
            self.write_file(name, text)
        self.assertNotIn("ran ", self.run_npuwave(*sweep).stderr)
        self.assertEqual(self.read_outputs(), before)


class Shards(SweepTestCase):
    VARY = ["--vary", "n=1:3:1", "--vary", "mode=fine,wrong,faulty"]

    def test_merged_shards_are_the_same_bytes_and_run_each_point_once(self):
        self.run_sweep(*self.VARY, "--out", "whole", status=1)
        ran = [self.run_sweep(*self.VARY, "--shard", f"{number}/3", status=1).stderr.splitlines()
               for number in (3, 1, 2)]
        self.assertEqual(len(set(sum(ran, []))), 9)
        for lines in ran:
            self.assertEqual(sorted(line.split()[-1] for line in lines), ["faulty", "fine", "wrong"])
        self.assertEqual(self.run_sweep(*self.VARY, "--merge", status=1).stderr, "")
        self.assertEqual(self.read_outputs()["results.csv"], (self.directory / "whole/results.csv").read_bytes())

    def test_missing_points_are_marked_and_can_be_resharded(self):
        vary = ["--vary", "n=1:4:1"]
        self.run_sweep(*vary, "--shard", "1/2")
        self.assertIn("2 points are missing", self.run_sweep(*vary, "--merge", status=4).stderr)
        self.assertEqual(self.read_column("status"), ["ok", "missing", "missing", "ok"])
        self.assertEqual(self.run_sweep(*vary, "--shard", "2/3").stderr.count("ran "), 1)
        self.assertEqual(self.run_sweep(*vary).stderr.count("ran "), 1)
        self.assertEqual(self.read_column("twice"), ["2", "4", "6", "8"])

    def test_a_timeout_reaches_the_merge_and_is_tried_again(self):
        vary = ["--vary", "mode=endless", "--timeout", "0.5"]
        for _ in range(2):
            self.assertNotIn("earlier", self.run_sweep(*vary, "--shard", "1/1", status=3).stderr)
            self.run_sweep(*vary, "--merge", status=3)
            self.assertEqual(self.read_column("status"), ["timeout"])

    def test_shards_of_different_sweeps_are_never_mixed(self):
        self.run_sweep("--vary", "n=1,2", "--shard", "1/2")
        self.run_sweep("--vary", "n=1,2", "--shard", "2/2", "--set", "spare=1")
        self.assert_rejected([*SWEEP, "--vary", "n=1,2", "--merge"], "shard-2-of-2.jsonl", "--set has changed")
        self.run_sweep("--vary", "n=1,2", "--restart")
        self.assertEqual(set(self.read_outputs()), {"results.csv", "sweep.json", "points.jsonl"})

    def test_bad_options_are_rejected(self):
        for options, cause in [
            ("--shard 0/2", "range"), ("--shard 3/2", "range"), ("--shard 2", "I/N"), ("--merge", "no file shard"),
            ("--shard 1/2 --restart", "conflicts with"), ("--tasks 2", "needs --slurm"),
            ("--sensitivity", "conflicts with"),
            ("--slurm --sbatch other.sh", "not an option"), ("--only l2.*", "needs --sensitivity"),
        ]:
            self.assert_rejected([*SWEEP, "--vary", "n=1", *options.split()], cause)
        self.assertFalse((self.directory / "out").exists())


class Sensitivity(SweepTestCase):
    COMMON = ["read_latency", "--set", "blocks=1", "--set", "reads=2", "--out", "out"]

    def run_sensitivity(self, only, *args):
        return self.run_json("sweep", *self.COMMON, "--sensitivity", "--only", only, *args)

    def test_no_effect_is_reported(self):
        output = self.run_npuwave("sweep", *self.COMMON, "--sensitivity", "--only", "ffts.latency").stdout
        self.assertIn("No perturbation changed that time; 1 parameter was tried.", output)

    def test_parameters_are_ranked_by_what_single_runs_show(self):
        baseline, *rows = self.run_sensitivity("l2.*", "--set", "l2.read_latency=400", "--seeds", "1")
        self.assertEqual([(row["parameter"], row["from"], row["to"]) for row in rows[:2]],
                         [("l2.read_latency", "400cy", "300cy"), ("l2.read_latency", "400cy", "500cy")])
        lower, nominal, higher = (self.run_json("run", *self.COMMON, "--set", f"l2.read_latency={cycles}")["time_ns"]
                                  for cycles in (300, 400, 500))
        self.assertEqual([row["time_ns"] for row in (rows[0], baseline, rows[1])], [lower, nominal, higher])
        self.assertAlmostEqual(rows[0]["change_percent"], 100 * (lower - nominal) / nominal, 3)
        self.assertAlmostEqual(rows[0]["effect_percent"], 100 * (higher - lower) / nominal, 3)
        effects = [row["effect_percent"] for row in rows]
        self.assertEqual(effects, sorted(effects, reverse=True))
        self.assertIn(("l2.write_buffer", 0), [(row["parameter"], row["effect_percent"]) for row in rows])

    def test_instances_that_differ_are_perturbed_separately_and_within_their_range(self):
        rows = self.run_sensitivity("*.mte?.outstanding", "--set", "*.mte?.outstanding=40", "--set",
                                    "*.mte3.outstanding=1")
        self.assertEqual({(row["parameter"], row["to"]) for row in rows[1:]},
                         {("*.mte1.outstanding", "30"), ("*.mte1.outstanding", "50"), ("*.mte2.outstanding", "30"),
                          ("*.mte2.outstanding", "50"), ("*.mte3.outstanding", "2")})

    def test_the_table_is_the_same_from_shards(self):
        sweep = ["sweep", *self.COMMON, "--sensitivity", "--only", "ring.*"]
        table = self.run_npuwave(*sweep).stdout
        self.assertRegex(table, r"% +ring.die_latency +\d+cy +\d+cy: -[\d.]+% +\d+cy: \+")
        (self.directory / "out/points.jsonl").unlink()
        for shard in ("1/2", "2/2"):
            self.run_npuwave(*sweep, "--shard", shard)
        self.assertEqual(self.run_npuwave(*sweep, "--merge").stdout, table)

    def test_a_run_that_fails_is_not_ranked(self):
        table = self.run_sweep("--sensitivity", "--only", "l2.read_latency", "--set", "mode=wrong", status=1).stdout
        self.assertIn("the baseline has the status 'failed'", table)
        self.assert_rejected([*SWEEP, "--sensitivity", "--only", "l3.*"], "matches 'l3.*'")
        self.assert_rejected([*SWEEP, "--sensitivity", "--set", "m=1"], "did you mean")


class SensitivityNoise(SweepTestCase):
    STREAM = ["sweep", "read_bandwidth", "--set=blocks=2", "--set=cores=4", "--set=tiles=2", "--out=out",
              "--sensitivity"]

    def test_an_effect_is_compared_with_its_variation_between_seeds(self):
        for seed_count, critical_t in (3, 4.3027), (4, 3.1824):
            _, lower, _ = rows = self.run_json(*self.STREAM, "--only=ring.die_latency", f"--seeds={seed_count}",
                                               "--restart")
            times = [[self.run_json("run", *self.STREAM[1:5], "--no-trace", f"--seed={seed}",
                                    f"--set=ring.die_latency={row['to']}")["time_ns"] for row in rows[1:]]
                     for seed in range(seed_count)]
            differences = [100 * (high - low) / rows[0]["time_ns"] for low, high in times]
            self.assertAlmostEqual(lower["effect_percent"], abs(statistics.mean(differences)), 3)
            self.assertAlmostEqual(lower["noise_percent"],
                                   critical_t * statistics.stdev(differences) / seed_count ** 0.5, 2)
            self.assertEqual(lower["significant"], lower["effect_percent"] > lower["noise_percent"])

    def test_by_default_only_effects_beyond_the_noise_are_ranked(self):
        options = [*self.STREAM, "--set=smmu.latency=2000", "--only=[sh][ma]*.latency"]
        table = self.run_npuwave(*options).stdout
        self.assertIn("a mean of 8 seeds", table)
        self.assertEqual({row["parameter"]: row["significant"] for row in self.run_json(*options)},
                         {"baseline": None, "smmu.latency": True, "ha.latency": False})
        self.assertIn("The largest effect within its noise is that of ha.latency", table)

    def test_links_are_perturbed_under_names_that_can_be_set(self):
        options = [*self.STREAM, "--seeds=1", "--set=link.block0.smmu.req.latency=400"]
        rows = self.run_json(*options, "--only=link.*smmu.req.*")
        self.assertEqual([(row["parameter"], row["to"]) for row in rows[1:3]],
                         [("link.block0.smmu.req.latency", "300cy"), ("link.block0.smmu.req.latency", "500cy")])
        self.assertIn("link.smmu.req.depth", [row["parameter"] for row in rows])
        rows = self.run_json(*options, "--only=link.*.l0a.piece_out*.depth", "--restart")
        self.assertEqual({row["status"] for row in rows}, {"ok"})


class Seeds(SweepTestCase):
    STREAM = ["read_bandwidth", "--set=blocks=2", "--set=cores=4", "--set=tiles=2", "--out=out"]

    def test_a_row_has_the_mean_and_the_spread_of_single_runs(self):
        runs = [self.run_json("run", *self.STREAM, "--no-trace", f"--seed={seed}") for seed in range(3)]
        self.assertEqual([run["settings"].get("seed") for run in runs], [None, 1, 2])
        self.assertEqual(self.run_json("run", *self.STREAM, "--no-trace")["stats"], runs[0]["stats"])
        row, = self.run_json("sweep", *self.STREAM, "--seeds=3")
        for name, values in (("time_ns", [run["time_ns"] for run in runs]),
                             ("gb_per_s", [run["results"]["gb_per_s"] for run in runs])):
            self.assertEqual(len(set(values)), 3)
            self.assertAlmostEqual(row[name], statistics.mean(values))
            self.assertAlmostEqual(row[f"{name}_stddev"], statistics.stdev(values))

    def test_the_hash_and_the_refresh_phase_each_change_the_time(self):
        one_home = ["--set=smmu.windows=0 2GiB 0 1 512", "--set=aa.windows=0 2GiB 0 1 512"]
        for options, time_count in ((["--set=dram.refresh=none"], 2), (one_home, 2),
                                    ([*one_home, "--set=dram.refresh=none"], 1)):
            times = {self.run_json("run", *self.STREAM, "--no-trace", *options, f"--seed={seed}")["time_ns"]
                     for seed in (0, 1)}
            self.assertEqual(len(times), time_count, options)

    def test_data_is_right_with_any_seed(self):
        for scenario in ["vector_add", "--set=chip.blocks=2"], ["mlu_reduce"]:
            self.assertEqual(self.run_json("run", *scenario, "--no-trace", "--seed=7")["status"], "ok")

    def test_shards_give_the_same_table_and_other_seeds_are_refused(self):
        sweep = ["sweep", *self.STREAM, "--vary=ring.hop_latency=1,2", "--seeds=3"]
        rows = self.run_json(*sweep)
        self.assert_rejected([*sweep, "--seeds=2"], "--seeds has changed")
        self.assert_rejected([*sweep, "--seed=1"], "--seeds has changed")
        (self.directory / "out/points.jsonl").unlink()
        self.run_npuwave(*sweep, "--shard=1/4")
        self.assertEqual([row["status"] for row in self.run_json(*sweep, "--merge", status=4)], ["missing"] * 2)
        self.assertEqual(self.run_json(*sweep), rows)

    def test_a_point_fails_if_one_of_its_seeds_does(self):
        self.write_file("s.lua", """
            local expected, x = param("expected", 0.0), gm("x", 1 << 16)
            local time = launch { blocks = 1, subs = 1, aiv = function() copy(UB, x, 1 << 16) end }
            report("time", time)
            check(math.abs(time - expected) < 0.01, "another time")
        """)
        time = self.run_json("run", *SWEEP[1:], "--no-trace", status=1)["results"]["time"]
        row, = self.run_json(*SWEEP, f"--vary=expected={time}", "--seeds=2", status=1)
        self.assertRegex(row["message"], "^with --seed 1: .*another time")

    def test_only_the_first_seed_is_traced(self):
        self.run_sweep("--vary=n=1,2", "--seeds=2", "--trace")
        self.assertEqual(sorted(path.name for path in self.directory.glob("out/point*/")), ["point1", "point2"])
        settings = json.loads((self.directory / "out/point2/summary.json").read_text())["settings"]
        self.assertEqual((settings["set"]["n"], settings.get("seed")), ("2", None))


class Objectives(SweepTestCase):
    def write_points(self, text="name,n,spare\nbase,4,1\nquick,1,3\nlean,2,-1.5\nwasteful,3,2\n"):
        return f"--points={self.write_file('p.csv', text)}"

    def test_an_objective_selects_the_best_point(self):
        self.assertIn("Best: n=3, with twice=6.", self.run_sweep("--vary=n=1:3:1", "--maximize=twice").stdout)
        self.assertIn("Best: n=1, with twice=2.", self.run_sweep("--vary=n=1:3:1", "--minimize=twice").stdout)
        self.assertNotIn("pareto", self.read_rows("out/results.csv")[0])

    def test_the_front_has_the_points_that_no_other_dominates(self):
        table = self.run_sweep(self.write_points(), "--minimize=time_ns", "--minimize=spare").stdout
        self.assertEqual(self.read_column("pareto"), ["false", "true", "true", "false"])
        self.assertRegex(table, r"Pareto front:\n  row 2: name=quick, in .* spare=3\n  row 3: name=lean")
        self.run_sweep(self.write_points(), "--minimize=time_ns", "--minimize=spare", "--maximize=twice")
        self.assertEqual(self.read_column("pareto"), ["true"] * 4)

    def test_varied_values_are_compared_with_their_units_and_failed_points_are_excluded(self):
        self.run_sweep("--vary=l2_size=64MiB,1GiB,65536KiB", "--vary=mode=fine,wrong", "--minimize=l2_size",
                       "--minimize=time_ns", status=1)
        self.assertEqual(self.read_column("pareto"), ["true", "false", "false", "false", "true", "false"])

    def test_a_baseline_is_a_row_or_a_name_for_each_varied_value(self):
        sweep = [*SWEEP, self.write_points(), "--vary=launcher.start_latency=100,900"]
        for baseline, indexes in ("3", [2] * 8), ("lean", [4, 5] * 4):
            rows = self.run_json(*sweep, f"--baseline={baseline}")
            for row, index in zip(rows, indexes, strict=True):
                self.assertAlmostEqual(row["speedup"], rows[index]["time_ns"] / row["time_ns"])

    def test_bad_input_is_refused_with_its_cause(self):
        self.assert_rejected([*SWEEP, self.write_points(), "--baseline=quack"], "did you mean 'quick'")
        self.assert_rejected([*SWEEP, self.write_points(), "--baseline=5"], "from 1 to 4")
        self.assert_rejected([*SWEEP, self.write_points("name,n\na,1\na,2\n")], "p.csv:3", "already used on line 2")
        self.assert_rejected([*SWEEP, "--vary=n=1:1000:1", "--seeds=101"], "maximum of 100000 runs")
        self.assertFalse((self.directory / "out").exists())
        self.assert_rejected([*SWEEP, "--vary=n=1", "--maximize=twise"], "did you mean 'twice'")
        self.assert_rejected([*SWEEP, "--vary=n=1", "--maximize=echo"], "does not hold numbers")
        self.assertIn("1 of 1 points were finished earlier", self.run_sweep("--vary=n=1", "--maximize=twice").stderr)


class Columns(SweepTestCase):
    def test_statistics_keep_their_released_order(self):
        self.run_sweep("--vary", "n=1")
        classes = dict.fromkeys(name.split(".")[0] for name in self.read_rows("out/results.csv")[0] if "." in name)
        released = """dram aa biu ring ffts flags launcher matrix mte nddma rob scalar scratchpad simt simt_cache vector
                      smmu cache dcache icache ndcache vf_cache ha l2""".split()
        self.assertEqual(list(classes)[:len(released)], released)
