"""sweep --slurm, against a real Slurm."""
import os
import re
import signal
import subprocess
import unittest

from cluster import SLURM_PREFIX, Cluster, wait_until
from support import TIMEOUT_SECONDS, PROGRAM, CliTestCase
from test_plugin import SWEEP as PLUGIN_SWEEP, build_plugin

# Point 5 reads gate.lua. While that is a pipe with no writer, the point waits.
SCENARIO = """
    local n = param("n", 1, "hundreds of cycles of work")
    report("echo", param("text", "", "any text"))
    launch { blocks = 1, subs = 1, aiv = function() busy(V, 100 * n) end }
    print("ran " .. n)
    check(n ~= 2, "as asked")
    if n == 5 then require "gate" end
"""
TEXT = "it's \"$(touch hit)\" `x` %a\n;*"
SWEEP = ["sweep", "s.lua", "--set", "blocks=1", "--set", f"text={TEXT}", "--vary", "n=1:9:1"]
OUT = "far %j 'out'"
ON_SLURM = [*SWEEP, "--out", OUT, "--slurm", "--tasks", "3", "--sbatch=--time=10"]


@unittest.skipUnless(SLURM_PREFIX.exists(), "scripts/test provides Slurm")
class Slurm(CliTestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster())

    def setUp(self):
        super().setUp()
        self.addCleanup(self.cluster.cancel_jobs)
        self.write_file("s.lua", SCENARIO)
        self.write_file("gate.lua", "")
        self.run_npuwave(*SWEEP, "--out", "local", status=1)

    def submit_sweep(self, *args, status=1):
        return self.run_npuwave(*ON_SLURM, *args, status=status, env=self.cluster.environment).stderr

    def start_sweep(self, *args):
        sweep = self.enterContext(subprocess.Popen([PROGRAM, *ON_SLURM, *args], cwd=self.directory, text=True,
                                                   env=self.cluster.environment, stdout=subprocess.DEVNULL,
                                                   stderr=subprocess.PIPE))
        self.addCleanup(sweep.kill)
        return sweep, sweep.stderr.readline()

    def assert_matches_local_results(self):
        self.assertEqual((self.directory / OUT / "results.csv").read_bytes(),
                         (self.directory / "local/results.csv").read_bytes())

    def read_statuses(self):
        return [row["status"] for row in self.read_rows(f"{OUT}/results.csv")]

    def test_the_results_are_those_of_a_local_sweep(self):
        self.assertIn("9 points in 3 tasks", self.submit_sweep("-j", "2"))
        self.assert_matches_local_results()
        self.assertEqual(self.read_rows(f"{OUT}/results.csv")[0]["echo"], TEXT)
        self.assertNotIn("Slurm job", self.submit_sweep())

    def test_each_task_loads_the_plugins(self):
        build_plugin(self.directory)
        self.run_npuwave(*PLUGIN_SWEEP, "--out", "local", "--restart")
        self.run_npuwave(*PLUGIN_SWEEP, "--out", OUT, "--slurm", "--tasks", "2", env=self.cluster.environment)
        self.assertEqual(self.read_statuses(), ["ok"] * 4)
        self.assert_matches_local_results()

    def test_after_a_task_is_cancelled_only_its_unfinished_points_are_resubmitted(self):
        gate = self.directory / "gate.lua"
        gate.unlink()
        os.mkfifo(gate)
        sweep, _ = self.start_sweep()
        log = self.directory / OUT / "slurm-3.log"
        wait_until(lambda: log.exists() and "ran 5" in log.read_text())
        self.cluster.run_command("scancel", *(task for task in self.cluster.list_tasks() if task.endswith("_3")))
        self.assertEqual(sweep.wait(TIMEOUT_SECONDS), 4)
        self.assertEqual([n for n, status in enumerate(self.read_statuses(), 1) if status == "missing"], [5, 7])

        gate.unlink()
        gate.touch()
        self.assertIn("2 points in 1 tasks", self.submit_sweep())
        self.assertEqual(re.findall(r"ran (\d)", log.read_text()), ["5", "7"])
        self.assert_matches_local_results()

    def test_only_logs_written_by_npuwave_are_replaced(self):
        self.write_file(f"{OUT}/slurm-4.log", "mine")
        self.submit_sweep()
        self.assertIn("slurm-4.log is in the way", self.submit_sweep("--restart", "--tasks=4", status=2))
        (self.directory / OUT / "slurm-4.log").rename(self.directory / "notes")
        (self.directory / OUT / "slurm-4.log").symlink_to(self.directory / "notes")
        self.assertIn("slurm-4.log is a link", self.submit_sweep("--restart", "--tasks=4", status=2))
        self.assertIn("9 points in 3 tasks", self.submit_sweep("--restart"))
        self.assertEqual((self.directory / "notes").read_text(), "mine")

    def test_after_a_kill_or_a_hangup_the_same_command_waits_for_the_same_tasks(self):
        sweep, _ = self.start_sweep("--sbatch=--hold")
        sweep.kill()
        sweep.wait()
        sweep, _ = self.start_sweep()
        sweep.send_signal(signal.SIGHUP)
        self.assertEqual(sweep.wait(TIMEOUT_SECONDS), 130)
        sweep, first_line = self.start_sweep()
        self.assertIn("waiting for 3 Slurm tasks", first_line)
        self.cluster.run_command("scontrol", "release", ",".join(self.cluster.list_tasks()))
        self.assertNotIn("Slurm job", sweep.stderr.read())
        self.assert_matches_local_results()

    def test_ctrl_c_cancels_the_tasks(self):
        sweep, _ = self.start_sweep("--sbatch=--hold")
        self.assertEqual(len(self.cluster.list_tasks()), 3)
        sweep.send_signal(signal.SIGINT)
        self.assertEqual(sweep.wait(TIMEOUT_SECONDS), 130)
        self.assertEqual(self.cluster.list_tasks(), [])

    def test_rejections_report_their_cause_and_queue_nothing(self):
        self.assertIn("did you mean", self.submit_sweep("--vary", "l2.read_latncy=1", status=2))
        self.assertIn("partition", self.submit_sweep("--sbatch=--partition=absent", status=4))
        self.assertEqual(self.cluster.list_tasks(), [])
        self.assertIn("part of Slurm", self.run_npuwave(*ON_SLURM, status=4, env={"PATH": str(self.directory)}).stderr)
