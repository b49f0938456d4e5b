"""Full disks, closed pipes, signals and shared directories: no command corrupts or misreports a result."""
import json
import os
import resource
import signal
import subprocess
import time

from support import TIMEOUT_SECONDS, PROGRAM, CliTestCase

SCENARIO = """
    local n, saves = param("n", 4), param("saves", false)
    local x = gm("x", 1 << 16)
    launch { blocks = 1, aiv = function(c)
      for _ = 1, n do copy(UB, x, 4096); pipe_barrier(ALL) end
    end }
    if saves then save(x, 64, "x.bin") end
"""
RUN = ["run", "k.lua", "--set=blocks=1", "--out=out"]
SWEEP = ["sweep", "k.lua", "--set=blocks=1", "--vary=n=1,2", "--out=out"]
REPLAY = ["replay", "requests", "--out=out"]
WAVE = ["wave", "out", "-o", "out/mine.vcd"]
REPORT = ["report", "out"]


def limit_file_size(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


class OutputDirectory(CliTestCase):
    def setUp(self):
        super().setUp()
        self.write_file("k.lua", SCENARIO)
        self.write_file("requests", "LD 64\n" * 100)
        self.out = self.directory / "out"

    def read_output_files(self):
        return {str(path.relative_to(self.out)): path.read_bytes() for path in self.out.rglob("*") if path.is_file()}

    def start_process(self, *args, on_hangup=signal.SIG_DFL):
        process = subprocess.Popen([PROGRAM, *args], cwd=self.directory, stdout=subprocess.DEVNULL,
                                   preexec_fn=lambda: signal.signal(signal.SIGHUP, on_hangup))
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def wait_for_temporary_file(self, process):
        while not any(self.out.glob("*.part")):
            self.assertIsNone(process.poll())
            time.sleep(0.002)

    def test_a_full_disk_preserves_existing_files(self):
        self.run_npuwave(*RUN, "--vcd", "--set=saves=true")
        self.run_npuwave(*WAVE)
        self.run_npuwave(*REPORT)
        before = self.read_output_files()
        # Only the last output to be written, the waveform, is too large for the first.
        too_small_for_wave = len(before["wave.vcd.gz"]) * 3 // 4
        self.assertLess(len(before["trace.nwt"]), too_small_for_wave)
        for command, size in ([*RUN, "--vcd"], too_small_for_wave), (RUN, 200), ([*RUN, "--no-trace"], 200), \
                (REPLAY, 200), (WAVE, 200), (REPORT, 200):
            with self.subTest(command):
                stderr = self.run_npuwave(*command, status=4, **limit_file_size(size)).stderr
                self.assertIn(stderr.partition("cannot write out/")[2].partition(":")[0], before, stderr)
                self.assertEqual(self.read_output_files(), before)

    def test_a_sweep_replaces_both_its_files_or_neither(self):
        self.run_npuwave(*SWEEP)
        before = self.read_output_files()
        self.assertLess(len(before["results.csv"]), len(before["sweep.json"]) - 1)
        self.run_npuwave(*SWEEP, "--vary=saves=false", "--restart", status=4,
                         **limit_file_size(len(before["sweep.json"]) - 1))
        self.assertEqual({**self.read_output_files(), "points.jsonl": b""}, {**before, "points.jsonl": b""})

    def test_a_directory_that_cannot_be_created(self):
        self.run_npuwave(*RUN)
        for command in ([*RUN, "--out=k.lua/out"], [*REPLAY, "--out=k.lua/out"], [*SWEEP, "--out=k.lua/out"],
                        ["wave", "out", "-o", "k.lua/a.vcd"], [*REPORT, "-o", "k.lua/a.html"]):
            self.assertIn("cannot write k.lua/", self.run_npuwave(*command, status=4).stderr)

    def test_a_closed_pipe_is_reported_once_the_files_are_written(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for command, name in (RUN, "trace.nwt"), (REPLAY, "summary.json"), (SWEEP, "results.csv"), \
                (REPORT, "report.html"):
            message = self.run_npuwave(*command, status=4, stdout=writer).stderr
            self.assertTrue(message.endswith("npuwave: cannot write to standard output: Broken pipe\n"), message)
            self.assertIn(name, self.read_output_files())

    def assert_clean_shutdown(self, signal_number):
        run = self.start_process(*RUN, "--set=n=1000000000", "--trace-detail")
        self.wait_for_temporary_file(run)
        while next(self.out.glob("*.part")).stat().st_size < 200000:
            time.sleep(0.01)
        run.send_signal(signal_number)
        self.assertEqual(run.wait(TIMEOUT_SECONDS), 130)
        before = self.read_output_files()
        self.assertEqual(json.loads(before["summary.json"])["status"], "interrupted")
        wave = self.start_process(*WAVE)
        self.wait_for_temporary_file(wave)
        wave.send_signal(signal_number)
        self.assertEqual(wave.wait(TIMEOUT_SECONDS), 130)
        self.assertEqual(self.read_output_files(), before)

    def test_a_signal_ends_a_run_with_its_summary_and_an_export_with_nothing(self):
        for signal_number in signal.SIGTERM, signal.SIGHUP:
            with self.subTest(signal_number):
                self.assert_clean_shutdown(signal_number)

    def test_under_nohup_a_hangup_changes_nothing(self):
        for command in [*RUN, "--set=n=20000"], WAVE, [*SWEEP, "--vary=saves=false,true"]:
            process = self.start_process(*command, on_hangup=signal.SIG_IGN)
            while process.poll() is None:
                process.send_signal(signal.SIGHUP)
                time.sleep(0.002)
            self.assertEqual(process.returncode, 0)

    def test_a_run_removes_stale_outputs(self):
        self.run_npuwave(*RUN, "--vcd", "--set=saves=true")
        self.run_npuwave(*REPORT)
        killed = self.start_process(*RUN, "--set=n=1000000000")
        self.wait_for_temporary_file(killed)
        killed.send_signal(signal.SIGKILL)
        killed.wait()
        self.write_file("out/notes.txt", "mine")
        self.run_npuwave(*RUN, "--no-trace")
        self.assertEqual(sorted(self.read_output_files()), ["notes.txt", "sources.json", "summary.json"])

    def test_a_saved_file_stays_for_a_run_that_reads_it(self):
        self.run_npuwave(*RUN, "--set=saves=true")
        self.write_file("k.lua", 'fill_from(gm("x", 64), param("file", ""))')
        self.run_npuwave(*RUN, "--set=file=out/x.bin")
        self.assertIn("x.bin", self.read_output_files())

    def test_a_restart_removes_the_points_of_the_earlier_sweep(self):
        self.run_npuwave(*SWEEP, "--trace")
        self.run_npuwave(*REPORT)
        self.run_npuwave(*SWEEP, "--restart")
        self.assertEqual(sorted(os.listdir(self.out)), ["points.jsonl", "results.csv", "sweep.json"])

    def test_unrecognized_files_are_neither_replaced_nor_removed(self):
        for name, command in ("summary.json", RUN), ("sources.json", REPLAY), ("results.csv", SWEEP), \
                ("sweep.json", SWEEP), ("points.jsonl", SWEEP), ("slurm.sh", [*SWEEP, "--slurm"]), \
                ("slurm-2.log", [*SWEEP, "--slurm"]), ("x.bin", [*RUN, "--set=saves=true"]):
            self.write_file(f"out/{name}", "mine")
            self.assert_rejected(command, f"out/{name} exists and was not generated by npuwave")
            self.assertEqual(self.read_output_files(), {name: b"mine"})
            (self.out / name).unlink()
        names = ["report.html", "wave.vcd.gz", "wave.gtkw"]
        for name in names:
            self.write_file(f"out/{name}", "mine")
        self.run_npuwave(*RUN)
        self.run_npuwave(*RUN)
        self.assert_rejected([*RUN, "--vcd"], "exists and was not generated by npuwave")
        self.assert_rejected(REPORT, "out/report.html exists and was not generated by npuwave")
        self.assertEqual([self.read_output_files()[name] for name in names], [b"mine"] * 3)

    def test_concurrent_runs_leave_the_complete_output_of_one(self):
        runs = [self.start_process(*RUN, f"--set=n={n}", "--vcd") for n in range(1, 5)]
        self.assertEqual([run.wait(TIMEOUT_SECONDS) for run in runs], [0] * 4)
        summary, shared = json.loads(self.read_output_files()["summary.json"]), self.read_output_files()
        self.run_npuwave(*RUN, f"--set=n={summary['settings']['set']['n']}", "--vcd")
        self.assertEqual({**self.read_output_files(), "summary.json": b""}, {**shared, "summary.json": b""})

    def test_a_report_rejects_json_that_violates_the_schema(self):
        self.run_npuwave(*RUN, "--no-trace")
        self.run_npuwave(*SWEEP)
        for name, input_name, change in (("summary.json", "summary.json", {"read_stages_ns": 3}),
                                         ("summary.json", "summary.json", {"findings": [1]}),
                                         ("sources.json", "summary.json", {"k.lua": []}),
                                         ("sweep.json", "results.csv", {"columns": None})):
            original = (self.out / name).read_text()
            (self.out / name).write_text(json.dumps({**json.loads(original), **change}))
            self.assert_rejected(["report", f"out/{input_name}"], name, "this version of npuwave did not write it")
            (self.out / name).write_text(original)
