"""Shared fixtures for the end-to-end tests. The program under test is $NPUWAVE."""
import csv
import json
import os
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = Path(os.environ.get("NPUWAVE", ROOT / "build/npuwave")).resolve()
TIMEOUT_SECONDS = 300


class CliTestCase(unittest.TestCase):
    """Each test runs the program in its own empty temporary directory."""

    # Most test programs compute on memory that they never wrote. run_json() removes findings of these kinds.
    ignored_findings = ("uninitialized_read",)

    def setUp(self):
        temporary_directory = tempfile.TemporaryDirectory()
        self.addCleanup(temporary_directory.cleanup)
        self.directory = Path(temporary_directory.name)

    def write_file(self, name, text):
        """Writes `text`, dedented and without leading blank lines, to the file `name`. Returns `name`."""
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return name

    def run_npuwave(self, *args, status=0, **options):
        """Runs npuwave with `args`, asserts that it exits with `status`, and returns the completed process."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.run([PROGRAM, *map(str, args)], cwd=self.directory, text=True, timeout=TIMEOUT_SECONDS,
                                 **options)
        self.assertEqual(process.returncode, status, f"{args}\n{process.stdout}{process.stderr}")
        return process

    def run_json(self, *args, status=0):
        """Runs npuwave with `args` and --json, and returns the parsed output."""
        output = json.loads(self.run_npuwave(*args, "--json", status=status).stdout)
        if args[0] == "run":
            output["findings"] = [entry for entry in output["findings"] if entry["kind"] not in self.ignored_findings]
        return output

    def run_scenario(self, text, *settings, status=0):
        """Runs the scenario `text` and returns its summary. The chip has two blocks unless `settings` overrides it."""
        if not any(setting.startswith("blocks=") for setting in settings):
            settings += ("blocks=2",)
        options = (f"--set={setting}" for setting in settings)
        return self.run_json("run", self.write_file("k.lua", text), "--no-trace", *options, status=status)

    def assert_finding(self, summary, kind, lines, *substrings):
        """Asserts that `summary` has exactly one finding, with `kind`, `lines` and all `substrings`. Returns it."""
        actual = [(finding["kind"], [int(location.split(":")[-1]) for location in finding["where"]])
                  for finding in summary["findings"]]
        self.assertEqual(actual, [(kind, lines)], summary["findings"])
        for substring in substrings:
            self.assertIn(substring, summary["findings"][0]["message"])
        return summary["findings"][0]

    def assert_rejected(self, args, *causes):
        """Asserts that `args` is rejected with status 2, and that stderr contains all `causes`."""
        message = self.run_npuwave(*args, status=2).stderr
        for cause in causes:
            self.assertIn(cause, message)

    def read_rows(self, name):
        """Returns the rows of the CSV file `name` as dictionaries."""
        with open(self.directory / name, newline="") as file:
            return list(csv.DictReader(file))
