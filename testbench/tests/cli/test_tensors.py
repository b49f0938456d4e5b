"""Raw tensors from and to files."""
import math
import os
import random
import struct

from support import CliTestCase

BUFFER = 'local x = gm("x", 1 << 20)\n'


class Tensors(CliTestCase):
    def write_floats(self, name, *values):
        (self.directory / name).write_bytes(struct.pack(f"<{len(values)}f", *values))

    def test_bytes_go_through_a_kernel_unchanged(self):
        data = random.Random(1).randbytes(200_003)
        self.write_file("in/k.lua", f"""
            local x, y = gm("x", 1 << 20), gm("y", 1 << 20)
            fill_from(x + 7, "x.bin")
            save(y, 16, "y.bin")
            launch {{ blocks = 1, subs = 1, aiv = function()
              copy(UB, x + 7, {len(data)}); pipe_barrier(ALL); copy(y + 1, UB, {len(data)})
            end }}
            save(y + 1, {len(data)}, "y.bin")
            report("same", check_against(y + 1, "x.bin", "u8", 0, {{ count = {len(data)} }}))
        """)
        (self.directory / "in/x.bin").write_bytes(data)
        self.assertTrue(self.run_json("run", "in/k.lua", "--out=out", "--set=blocks=1")["results"]["same"])
        self.assertEqual((self.directory / "out/y.bin").read_bytes(), data)
        self.assertCountEqual(os.listdir(self.directory / "out"),
                              ["sources.json", "summary.json", "trace.nwt", "y.bin"])

    def test_a_tolerance_is_absolute_and_relative(self):
        self.write_floats("actual.bin", 0.0625, 1064, math.nan, math.inf, -0.0)
        self.write_floats("expected.bin", 0, 1000, math.nan, math.inf, 0)
        text = BUFFER + 'fill_from(x, "actual.bin")\ncheck_against(x, "expected.bin", "f32", %s, { count = 5 })'
        self.assertEqual(self.run_scenario(text % 0.064)["findings"], [])
        self.assert_finding(self.run_scenario(text % 0.063, status=1), "check", [3],
                            "x differs from expected.bin in 1 of 5 elements",
                            "by up to 64", "element 1, which is 1064 instead of 1000")
        self.assert_finding(self.run_scenario(text % "nil", status=1), "check", [3], "2 of 5")

    def test_no_tolerance_accepts_a_nan_or_an_infinity(self):
        self.write_floats("actual.bin", math.nan, 1, 1)
        self.write_floats("expected.bin", 1, math.inf, math.nan)
        summary = self.run_scenario(BUFFER + 'fill_from(x, "actual.bin"); '
                                    'check_against(x, "expected.bin", "f32", 1e30, { count = 3 })',
                                    status=1)
        self.assert_finding(summary, "check", [2], "3 of 3")

    def test_large_integers_are_compared_exactly(self):
        (self.directory / "w.bin").write_bytes(bytes(80_000) + struct.pack("<q", 2**62 + 1))
        summary = self.run_scenario('local x = gm("x", 80008)\n'
                                    'fill(x + 80000, 1, "i64", 1 << 62); check_against(x, "w.bin", "i64")',
                                    status=1)
        self.assert_finding(summary, "check", [2], "element 10000", "by up to 1.")

    def test_files_outside_the_scenario_directory_require_a_setting(self):
        self.write_file("data/x.bin", "abcd")
        self.write_file("secret.bin", "abcd")
        script = self.write_file("in/k.lua", BUFFER + 'fill_from(x, param("root", "..", "") .. param("rest", "", ""))')
        (self.directory / "in/link.bin").symlink_to("../secret.bin")
        for named in ["root=data/x.bin"], ["root=data", "rest=/x.bin"]:
            self.run_npuwave("run", script, *(f"--set={setting}" for setting in named))
        self.assert_rejected(["run", script, "--set=root=data", "--set=rest=/../secret.bin"], "outside")
        for name in "../secret.bin", "link.bin", self.directory / "secret.bin":
            self.assert_rejected(["run", self.write_file("in/k.lua", BUFFER + f'fill_from(x, "{name}")')], "k.lua:2",
                                 "outside")

    def test_bad_files_and_names(self):
        self.write_file("odd.bin", "abcde")
        self.write_file("empty.bin", "")
        (self.directory / "a.npy").write_bytes(b"\x93NUMPY\1\0")
        os.mkfifo(self.directory / "pipe")
        for call, cause in [('fill_from(x, "absent.bin")', "No such file"), ('fill_from(x, "empty.bin")', "empty"),
                            ('fill_from(x, "pipe")', "plain file"), ('fill_from(x, "a.npy")', "truncated"),
                            ('fill_from(UB, "odd.bin")', "only GM"), ("fill_from(x)", "string expected"),
                            ('check_against(x, "odd.bin", "f32")', "5 bytes"),
                            ('check_against(x, "odd.bin", "u8", -1)', "tolerance"),
                            ('save(x, 4, "../y.bin")', "plain name"), ('save(x, 4, "summary.json")', "itself")]:
            with self.subTest(call):
                self.assert_rejected(["run", self.write_file("k.lua", BUFFER + call)], "k.lua:2", cause)
        self.assert_finding(self.run_scenario('fill_from(gm("x", 4), "odd.bin")', status=1), "out_of_bounds", [1],
                            "it has 4")

    def test_a_run_with_bad_input_preserves_the_existing_file(self):
        self.run_npuwave("run", self.write_file("k.lua", BUFFER + 'save(x, 4, "y.bin")'), "--out=out", "--no-trace")
        self.write_file("out/y.bin", "old")
        self.assert_rejected(["run", self.write_file("k.lua", BUFFER + 'save(x, 4, "y.bin"); error("late")'),
                              "--out=out"], "late")
        self.assertCountEqual(os.listdir(self.directory / "out"), ["sources.json", "summary.json", "y.bin"])
        self.assertEqual((self.directory / "out/y.bin").read_text(), "old")

    def test_an_unwritable_directory(self):
        self.write_file("out", "a file")
        process = self.run_npuwave("run", self.write_file("k.lua", BUFFER + 'save(x, 4, "y.bin")'), "--out=out",
                                   status=4)
        self.assertIn("cannot write out/y.bin", process.stderr)
