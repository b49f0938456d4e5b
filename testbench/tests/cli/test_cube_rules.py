"""The published rates of the cube's calls, and the rules of copies, products and atomics."""
import numpy as np
from numpy.testing import assert_array_equal

from formats import decode, encode
from fractal_support import CHIP_910B, CHIP_950, CHIPS, FractalTestCase
from support import CliTestCase

WINDOWS = ('load_3d(%s, L1, { height = 256, width = %d, stride_x = %d, channels = 16, rows = n * 256, columns = 16 }, '
           '"f16")')
FIXPIPE = 'fixpipe(%s, L0C, 64, 64 * n, "f32", { %s })'
# A call whose size is proportional to n, the bytes that it writes for n = 1, and its rates on the 950 and the 910B.
RATES = [
    ('load_2d(L0A, L1, 64, 64 * n, "f16")', 8192, 256, 256),
    ('load_2d(L0B, L1, 64, 64 * n, "f16")', 8192, 256, 128),
    ('load_2d(L0B, L1, 64, 128 * n, "i8", { transpose = true })', 8192, 256, None),
    ('load_transposed(L0A, L1, 16 * n, "f16")', 8192, 256, 256),
    ('load_transposed(L0B, L1, 8 * n, "i8")', 8192, 128, 128),
    ("load_scales(L0A, L1, 64, 512 * n)", 1024, 32, None),
    ("copy(BT, L1, 512 * n)", 512, 32, 32),
    ("copy(FB, L1, 512 * n)", 512, 32, 32),
    (WINDOWS % ("L0A", 32, 1), 8192, 256, 256),
    (WINDOWS % ("L0B", 32, 1), 8192, 256, 128),
    (WINDOWS % ("L0A", 8, 1), 8192, 128, 128),
    (WINDOWS % ("L0B", 32, 2), 8192, 128, 85),
    (WINDOWS % ("L0A", 48, 3), 8192, 32, 32),
    (WINDOWS % ("L0B", 48, 3), 8192, 32, 28),
    (FIXPIPE % ("L1", 'layout = "nz", cast = "f16"'), 8192, 128, 128),
    (FIXPIPE % ("L1", 'layout = "nz", cast = "i8", scale = 1'), 4096, 64, 64),
    (FIXPIPE % ("UB", ""), 16384, 128, None),
    (FIXPIPE % ("UB", 'split = "rows"'), 16384, 256, None),
    (FIXPIPE % ("L1", "transpose = true"), 16384, 128, None),
    (FIXPIPE % ("L1", 'transpose = true, row_stride = 128, cast = "f16"'), 8192, 32, None),
    (FIXPIPE % ("UB", 'transpose = true, row_stride = 128, cast = "fp8", scale = 1'), 4096, 16, None),
]


class Rates(CliTestCase):
    def measure_extra_cycles(self, chip, calls):
        """Returns, for each of `calls`, its cycles with n = 2 minus those with n = 1."""
        lines = [f"report('{index}', measure(function(n) {call} end))" for index, call in enumerate(calls)]
        results = self.run_scenario(f"""chip "{chip}"
            local function measure(work)
              local times = {{}}
              for step, n in ipairs {{ 1, 1, 2 }} do
                local start = cycles() work(n) pipe_barrier(ALL) times[step] = cycles() - start
              end
              return times[3] - times[2]
            end
            launch {{ blocks = 1, aic = function() {" ".join(lines)} end }}""")["results"]
        return [results[str(index)] for index in range(len(calls))]

    def test_copies(self):
        for column, chip in enumerate(CHIPS):
            cases = [(call, size / rates[column]) for call, size, *rates in RATES if rates[column]]
            for (call, expected), actual in zip(cases, self.measure_extra_cycles(chip, [call for call, _ in cases])):
                self.assertAlmostEqual(actual, expected, delta=2, msg=f"{chip} {call}")

    def test_products(self):
        calls = ['mmad(L0C, L0A, L0B, 64, 64, 64 * n, "f32", { hf32 = true, fractal = true })',
                 'mmad(L0C, L0A, L0B, 64, 64, 8 * n - 7, "f32")',
                 'mmad(L0C, L0A, L0B, 128, 128, 128 * n, "mxfp4", { scaled = true, fractal = true })']
        self.assertEqual(self.measure_extra_cycles(CHIP_950, calls), [128, 16 * 8, 128])
        self.assertEqual(self.measure_extra_cycles(CHIP_910B, calls[:2]), [128, 16 * 2])


class Rules(CliTestCase):
    def assert_kinds(self, program, kinds, *substrings, chip=CHIP_950, core="aic", status=1):
        text = f"""chip "{chip}" local x = gm("x", 1 << 23)
            launch {{ blocks = 1, subs = 1, {core} = function() {program} end }}"""
        findings = [finding for finding in self.run_scenario(text, "blocks=1", status=status)["findings"]
                    if finding["kind"] != "uninitialized_read"]
        self.assertEqual({finding["kind"] for finding in findings}, set(kinds), program)
        for substring in substrings:
            self.assertIn(substring, " ".join(finding["message"] for finding in findings))

    def test_what_a_chip_lacks_is_illegal(self):
        for program, chip, cause in [
            ('mmad(L0C, L0A, L0B, 16, 16, 64, "i4")', CHIP_950, "it takes i8"),
            ('mmad(L0C, L0A, L0B, 16, 16, 64, "f16", { b_dtype = "bf16" })', CHIP_950, "does not take f16"),
            ('mmad(L0C, L0A, L0B, 16, 16, 32, "fp8", { scaled = true })', CHIP_950, "multiple of 64"),
            ('mmad(L0C, L0A, L0B, 16, 16, 16, "f16", { hf32 = true })', CHIP_910B, "it takes f32"),
            ('copy(x, L0C, 64, { atomic = "max", dtype = "u32" })', CHIP_950, "it takes i8, i16, i32"),
            ('copy(x, L0C, 64, { cast = "fp8" })', CHIP_910B, "from f32 it gives"),
            ('fixpipe(x, L0C, 16, 16, "i32", { cast = "f16" })', CHIP_950, "needs a scale"),
            ('fixpipe(x, L0C, 16, 16, "f32", { transpose = true })', CHIP_910B, "no transpose"),
            ('nd_to_nz(L0A, x, 16, 16, "f16")', CHIP_950, "dst in L1 or UB"),
            ('load_2d(L0B, L1, 16, 32, "i8", { transpose = true })', CHIP_950, "whole squares of 32"),
            ("load_scales(L0A, L1, 16, 64)", CHIP_910B, "does not exist"),
            ('set_constant(L0A, 512, "f16", 0)', CHIP_950, "can fill L0A"),
            ('set_atomic("add", "i64")', CHIP_950, "does not take i64"),
            ('atom("add", x, "i32", 1)', CHIP_910B, "atom does not exist"),
            ('red("add", x, "i16", 1)', CHIP_910B, "it takes i32"),
        ]:
            self.assert_kinds(program, ["illegal"], cause, chip=chip)

    def test_fields_overflow_by_chip_and_route(self):
        for program, core, chips in [
            ("copy(L1, x, 32, { bursts = 2, src_stride = 32 + 32 * 65535 })", "aic", []),
            ("copy(L1, x, 32, { bursts = 2, src_stride = 32 + 32 * 65536 })", "aic", [CHIP_910B]),
            ("copy(UB, x, 32, { bursts = 2, src_stride = 1 << 22 })", "aiv", []),
            ("copy(x, UB, 32, { bursts = 4096 })", "aiv", CHIPS),
            ('nd_to_nz(L1, x, 2, 16, "f16", { src_stride = 2 * 65536 })', "aic", CHIPS),
            ('mmad(L0C, L0A, L0B, 16, 16, 4096, "i8")', "aic", CHIPS),
        ]:
            for chip in CHIPS:
                self.assert_kinds(program, ["field_overflow"] * (chip in chips), chip=chip, core=core, status=0)

    def test_partial_fractals_occupy_whole_ones(self):
        self.assert_kinds('mmad(L0C, L0A, L0B, 8, 8, 4000, "f16")', ["out_of_bounds"])
        self.assert_kinds('mmad(L0C + 512, L0A, L0B, 8, 8, 8, "f16")', ["misaligned"], "1024")
        self.assert_kinds('mmad(L0C, L0A + 512, L0B, 16, 16, 64, "fp8", { scaled = true })', ["misaligned"], "1024")

    def test_only_a_barrier_orders_small_accumulations(self):
        program = """mmad(L0C, L0A, L0B, %d, 48, 16, "f16") %s
            mmad(L0C, L0A, L0B, %d, 48, 16, "f16", { accumulate = true })"""
        self.assert_kinds(program % (33, "", 33), ["race"], "pipe_barrier(M)")
        self.assert_kinds(program % (48, "set_flag(MTE1, M, 0) wait_flag(MTE1, M, 0)", 48), ["race"])
        self.assert_kinds(program % (48, "pipe_barrier(M)", 48), [], status=0)
        self.assert_kinds(program % (49, "", 49), [], status=0)  # a partial fractal counts as a whole one

    def test_side_memories_race(self):
        self.assert_kinds('load_scales(L0B, L1, 16, 64) mmad(L0C, L0A, L0B, 16, 16, 64, "fp8", { scaled = true })',
                          ["race"], "L0B_MX")
        self.assert_kinds('copy(BT, L1, 64) mmad(L0C, L0A, L0B, 16, 16, 16, "f16", { bias = BT })', ["race"], "BT")
        self.assert_kinds('copy(FB, L1, 128) fixpipe(x, L0C, 16, 16, "i32", { cast = "f16", parameters = FB })',
                          ["race"], "FB")

    def test_unit_flags_are_set_and_cleared(self):
        mmad = 'mmad(L0C, L0A, L0B, 32, 32, 16, "f16", { fractal = true, unit_flag = "%s" }) '
        store = 'fixpipe(x + %d, L0C, 32, %d, "f32", { unit_flag = "toggle" }) '
        self.assert_kinds(mmad % "toggle" + store % (0, 16), ["flag_leftover"], status=0)
        self.assert_kinds(mmad % "toggle" * 2, ["deadlock"], "no copy with unit_flag clears them", status=3)
        self.assert_kinds(mmad % "keep" + store % (0, 32), ["deadlock"], "no mmad sets", status=3)
        self.assert_kinds(mmad % "toggle" + store % (0, 32) + store % (4096, 32), ["deadlock"], status=3)

    def test_a_blocked_mmad_waits_for_a_later_copy(self):
        results = self.run_scenario("""
            local x, z = gm("x", 1024), gm("z", 2048)
            fill(x, 512, "f16", function(i) return 1 + i // 256 end)
            launch { blocks = 1, aic = function()
              copy(L0A, x, 1024) copy(L0B, x, 512) pipe_barrier(ALL)
              for i = 0, 1 do mmad(L0C, L0A + 512 * i, L0B, 16, 16, 16, "f16", { unit_flag = true }) end
              for i = 0, 1 do copy(z + 1024 * i, L0C, 1024, { unit_flag = true }) end
            end }
            report("first", peek(z + 1020, "f32")) report("second", peek(z + 2044, "f32"))""")["results"]
        self.assertEqual(results, {"first": 16, "second": 32})

    def test_the_atomic_mode_outlives_a_task(self):
        summary = self.run_scenario("""
            local x = gm("x", 32)
            fill(x, 8, "i32", 5)
            launch { blocks = 1, subs = 1, aiv = function() set_atomic("add", "i32") end }
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x, 32) pipe_barrier(ALL) copy(x, UB, 16) set_atomic() copy(x + 16, UB, 16)
            end }
            report("added", peek(x, "i32")) report("stored", peek(x + 16, "i32"))""", "blocks=1")
        self.assert_finding(summary, "mode_leftover", [3])
        self.assertEqual(summary["results"], {"added": 10, "stored": 5})


class Padding(FractalTestCase):
    def test_bursts_fill_their_last_block(self):
        rows = np.arange(1, 901).reshape(3, 300)
        for options, expected in [
            ("", [np.pad(row, (0, 4), constant_values=row[0]) for row in rows]),
            ("pad = -1, pad_before = 3, pad_after = 2", np.pad(rows, [(0, 0), (3, 17)], constant_values=-1)),
            ("pad = 9, compact = true", np.pad(rows.ravel(), (0, 12), constant_values=9)),
        ]:
            size = 2 * np.size(expected)
            data = self.run_program(CHIP_950, f"""on_vector(function()
                  run(copy, UB, source, 600, {{ bursts = 3, dtype = "i16", {options} }}) copy(output, UB, {size})
                end)""", size, source=encode("i16", rows))
            assert_array_equal(decode("i16", data), np.ravel(expected))

    def test_ub_copies_bursts_to_itself(self):
        rows = self.rng.integers(0, 256, (5, 128))
        for chip in CHIPS:
            data = self.run_program(chip, """on_vector(function()
                  run(copy, UB, source, 640) run(copy, UB + 1024, UB, 64, { bursts = 5, src_stride = 128 })
                  copy(output, UB + 1024, 320)
                end)""", 320, source=encode("u8", rows))
            assert_array_equal(decode("u8", data), rows[:, :64].ravel())


class QuantizedMatmul(CliTestCase):
    def test_values_are_checked_on_both_chips(self):
        for chip in CHIPS:
            summary = self.run_json("run", "quantized_matmul", "--chip", chip, "--no-trace", "--set=blocks=1",
                                    "--set=m=129", "--set=n=300", "--set=k=700",
                                    f"--set=relu={str(chip == CHIP_950).lower()}")
            self.assertEqual(summary["findings"], [])
            self.assertGreater(summary["results"]["checked_elements"], 1000)
