"""Fixtures for Ascend C programs. Each is compiled once for each chip, into a cache in the build directory."""
import json
import os
import unittest

from support import PROGRAM, ROOT, CliTestCase

DATA = ROOT / "testbench/tests/cli/data/ascendc"
os.environ["XDG_CACHE_HOME"] = str(PROGRAM.with_name("cache"))
# A program that a finding ends never frees its memory, and a livelock is found by the real stack.
os.environ["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0:detect_stack_use_after_return=0"


@unittest.skipUnless(PROGRAM.with_name("npuwave-lower").exists(), "npuwave was built without LLVM 22")
class AscendcTestCase(CliTestCase):
    source = None  # a file in DATA
    ignored_findings = ()

    def run_case(self, *arguments, options=(), status=0):
        """Runs `source` with `arguments` for its main. Returns the summary, with the program's output as "output"."""
        process = self.run_npuwave("run", DATA / self.source, "--json", "--no-trace", *options, "--", *arguments,
                                   status=status)
        return {**json.loads(process.stdout), "output": process.stderr}

    def assert_output(self, summary, *rows):
        """Asserts that there is no finding, and that each line of the output has the numbers of one of `rows`."""
        self.assertEqual(summary["findings"], [])
        self.assertEqual([[float(word) for word in line.split()] for line in summary["output"].splitlines()],
                         [list(row) for row in rows])

    def find_line(self, label):
        """Returns the number of the line of `source` that has "[label]" in a comment."""
        lines = (DATA / self.source).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f"// [{label}]" in line)
