"""The module scripts/npuwave.py."""
import contextlib
import os
import sys
from unittest import mock

from support import PROGRAM, ROOT, CliTestCase

sys.path.insert(0, str(ROOT / "scripts"))
import npuwave  # noqa: E402


class Module(CliTestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))
        self.enterContext(mock.patch.dict(os.environ, NPUWAVE=str(PROGRAM)))
        self.write_file("-s.lua", """
            local n, good = param("n", 1, ""), param("good", true, "")
            report("echo", param("text", "", ""))
            report("twice", 2 * n)
            check(good, "as asked")
        """)

    def test_a_run_gives_its_summary_and_keeps_files_only_if_asked(self):
        summary = npuwave.run("-s.lua", {"n": 4, "good": False, "text": "$(a) 'b'"})
        self.assertEqual((summary["status"], summary["results"]), ("failed", {"echo": "$(a) 'b'", "twice": 8}))
        self.assertEqual(os.listdir(), ["-s.lua"])
        npuwave.run("read_latency", {"blocks": 1}, chip="ascend950dt", out=self.directory / "out")
        self.assertEqual(sorted(os.listdir("out")), ["sources.json", "summary.json", "trace.nwt"])

    def test_a_sweep_gives_typed_rows(self):
        rows = npuwave.sweep("-s.lua", {"n": "1:2:1", "good": [True, False]}, {"blocks": 1}, points=[{"text": "a,b"}])
        self.assertEqual([[row[name] for name in ("echo", "n", "good", "status", "twice")] for row in rows],
                         [["a,b", 1, True, "ok", 2], ["a,b", 1, False, "failed", 2],
                          ["a,b", 2, True, "ok", 4], ["a,b", 2, False, "failed", 4]])

    def test_all_rows_have_the_same_keys(self):
        rows = npuwave.sweep("-s.lua", {"good": [True, False]}, {"blocks": 1}, seeds=2, baseline="1", maximize="twice",
                             minimize=["n"], points=[{"name": "1", "n": 1}, {"name": "2", "n": 2}])
        self.assertEqual({tuple(row) for row in rows}, {tuple(rows[0])})
        self.assertEqual([(row["name"], row["n"], row["pareto"], row["twice_stddev"]) for row in rows[:2]],
                         [("1", 1, True, 0), ("1", 1, False, None)])
        self.assertIsNone(rows[0]["message"])
        with self.assertRaisesRegex(npuwave.Error, r"points\[1\] has the keys \['text'\]"):
            npuwave.sweep("-s.lua", points=[{"n": 1}, {"text": "a"}])

    def test_sensitivity_ranks(self):
        rows = npuwave.sensitivity("read_latency", {"blocks": 1, "reads": 1}, only="ring.*", seeds=1)
        self.assertEqual([row["parameter"] for row in rows[:2]], ["baseline", "ring.die_latency"])

    def test_bad_input_raises_with_its_cause(self):
        with self.assertRaisesRegex(npuwave.Error, "did you mean 'n'"):
            npuwave.sweep("-s.lua", {"m": range(2)})
        with self.assertRaisesRegex(npuwave.Error, "comma"):
            npuwave.sweep("-s.lua", {"text": ["a,b"]})
