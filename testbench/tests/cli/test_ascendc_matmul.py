"""The high-level Matmul of Ascend C, and its tiling. One program is compiled once for each chip."""
import dataclasses
import random

import numpy as np

from ascendc_support import AscendcTestCase

CHIPS = {"950": ["--set", "blocks=2"], "910B": ["--chip", "ascend910b", "--set", "blocks=2"]}
HALF, QUANTIZED, MIXED, BATCHES, CHIP_SPECIFIC = range(5)
WHOLE, TILES, PARTIAL_SUMS, ATOMIC, BUFFERED, FROM_UB, MANY_REQUESTS, WITHOUT_TILING = range(8)


@dataclasses.dataclass
class Case:
    """The program's product_case."""
    kernel: int
    mode: int
    m: int
    n: int
    k: int
    transposes_a: int = 0
    transposes_b: int = 0
    has_bias: int = 0
    core_count: int = 1
    base: tuple = (0, 0, 0)
    buffering: tuple = (0, 0, 0, 0, 0, 0)  # stepM, stepN, stepKa, stepKb, depthA1, depthB1
    is_n_first: int = 0


def make_random_case(generator, kernel, modes=(WHOLE,), multiple=1, granule=16, max_cores=2):
    """Tails along every axis, with small base blocks and any legal buffering."""
    m, n, k = (multiple * generator.randint(1, 7 * granule // multiple) for _ in range(3))
    steps = [generator.randint(1, 3) for _ in range(4)]
    depths = [generator.randint(1, 2) * steps[axis] * steps[2 + axis] for axis in range(2)]
    base = (16 * generator.randint(1, 4), 16 * generator.randint(1, 4), granule * generator.randint(1, 2))
    return Case(kernel, generator.choice(modes), m, n, k, *(generator.randint(0, 1) for _ in range(3)),
                generator.randint(1, max_cores), base, (*steps, *depths), generator.randint(0, 1))


def convert_to_nz(matrix, width):
    return matrix.reshape(len(matrix), -1, width).swapaxes(0, 1)


class MatmulTestCase(AscendcTestCase):
    source = "matmul.asc"

    def make_operands(self, case, chip, generator):
        """Returns the contents of each file, and the expected C."""
        count = 6 if case.kernel == BATCHES else 1
        a, b = generator.integers(-3, 4, (count, case.m, case.k)), generator.integers(-3, 4, (case.k, case.n))
        bias = generator.integers(-9, 10, (count, 1, case.n)) * case.has_bias
        stored = {"a": a[0].T if case.transposes_a else a.reshape(-1, case.k), "b": b.T if case.transposes_b else b}
        files = {name: matrix.astype(np.float16) for name, matrix in stored.items()}
        files["bias"] = bias.astype(np.float16 if case.kernel == HALF else np.float32)
        expected = (a @ b + bias).astype(np.float32)
        if case.kernel == QUANTIZED:
            scales = (2.0 ** generator.integers(-3, 1, case.n)).astype(np.float32)
            files = {name: matrix.astype(np.int8) for name, matrix in stored.items()}
            files.update(bias=bias.astype(np.int32), b_scales=scales.view(np.uint32).astype(np.uint64))
            expected = (expected * scales).astype(np.float16)
        elif case.kernel == BATCHES:
            expected = expected.reshape(2, 3, case.m, case.n).swapaxes(1, 2)
        elif case.kernel == CHIP_SPECIFIC and chip == "910B":
            files.update({name: convert_to_nz(matrix.astype(np.float32), 8) for name, matrix in stored.items()})
            expected = convert_to_nz(expected[0], 16)
        elif case.kernel == CHIP_SPECIFIC:
            scaled = []
            for name, matrix, is_k_inner in ("a", a[0], not case.transposes_a), ("b", b.T, case.transposes_b):
                exponents = generator.integers(-1, 2, (len(matrix), -(-case.k // 64), 2))
                files[name] = (files[name].view(np.uint16) >> 8).astype(np.uint8)
                codes = (127 + exponents).astype(np.uint8)
                files[f"{name}_scales"] = codes if is_k_inner else codes.swapaxes(0, 1)
                scaled.append(matrix * 2.0 ** exponents.reshape(len(matrix), -1).repeat(32, 1)[:, :case.k])
            expected = (scaled[0] @ scaled[1].T + bias).astype(np.float32)
        files["c"] = np.full_like(expected, 5)
        by_mode = {ATOMIC: expected + 5, MANY_REQUESTS: 20 * expected + 5, PARTIAL_SUMS: 2 * expected}
        return files, by_mode.get(case.mode, expected)

    def run_cases(self, cases, chip, status=0, options=()):
        np.savetxt(self.directory / "cases.txt", [np.hstack(dataclasses.astuple(case)) for case in cases], "%d")
        return self.run_case(self.directory, options=[*CHIPS[chip], *options], status=status)

    def assert_products(self, cases, chips=CHIPS, options=()):
        """Returns the last summary."""
        for chip in chips:
            generator, results = np.random.default_rng(1), []
            for index, case in enumerate(cases):
                files, expected = self.make_operands(case, chip, generator)
                results.append(expected)
                for name, contents in files.items():
                    contents.tofile(self.directory / f"{index}{name}")
            summary = self.run_cases(cases, chip, options=options)
            self.assertEqual(summary["findings"], [], chip)
            for index, expected in enumerate(results):
                actual = np.fromfile(self.directory / f"{index}c", expected.dtype)
                np.testing.assert_array_equal(actual, expected.ravel(), f"{chip}: {cases[index]}")
        return summary


class Values(MatmulTestCase):
    def assert_random_products(self, kernel, chips=CHIPS, count=16, **options):
        generator = random.Random(kernel)
        self.assert_products([make_random_case(generator, kernel, **options) for _ in range(count)], chips)

    def test_half_products_with_any_tails_transposes_and_buffering(self):
        self.assert_random_products(HALF, modes=(WHOLE, TILES, ATOMIC))

    def test_int8_products_are_scaled_by_column(self):
        self.assert_random_products(QUANTIZED, granule=32)

    def test_float_products_in_nz(self):
        self.assert_random_products(CHIP_SPECIFIC, ["910B"], multiple=16, max_cores=1)

    def test_mx_products_with_a_tail_of_k(self):
        self.assert_random_products(CHIP_SPECIFIC, ["950"], granule=64, max_cores=1, count=10)

    def test_the_tilings_of_the_search(self):
        self.assert_products([Case(HALF, WHOLE, 1, 300, 70, has_bias=1, core_count=2), Case(HALF, WHOLE, 1, 1, 1),
                              Case(HALF, WHOLE, 300, 290, 130, 1, 1, 1, 2),
                              Case(QUANTIZED, WHOLE, 7, 400, 600, 1, 0, 1)])

    def test_vector_cores_take_tiles_from_their_cube_core(self):
        summary = self.assert_products(
            [Case(MIXED, mode, 150, 101, 70, 0, 1, 1, cores, (16, 32, 32), (1, 1, 1, 1, 2, 2))
             for mode, cores in ((TILES, 4), (BUFFERED, 2), (FROM_UB, 2), (BUFFERED, 1))])
        self.assertEqual(summary["tasks"][0]["library_calls"], ["Matmul"])

    def test_a_partial_sum_keeps_the_cube_core_from_the_other_vector_core(self):
        self.assert_products([Case(MIXED, PARTIAL_SUMS, 256, 128, 200, has_bias=1, core_count=2, base=(128, 128, 0))])

    def test_more_asynchronous_requests_than_a_counter_holds(self):
        self.assert_products([Case(MIXED, MANY_REQUESTS, 128, 96, 200, core_count=2, base=(64, 48, 0))])

    def test_batches_from_tscm_broadcast_b(self):
        self.assert_products([Case(BATCHES, WHOLE, 40, 50, 70, 0, transposes, 1, base=(32, 32, 32))
                              for transposes in (0, 1)])


class Timing(MatmulTestCase):
    def measure(self, *bufferings):
        cases = [Case(HALF, WHOLE, 256, 256, 512, base=(128, 128, 64), buffering=buffering) for buffering in bufferings]
        return self.assert_products(cases, ["910B"])["tasks"]

    def test_a_second_buffer_hides_loads_and_a_deep_l1_saves_them(self):
        single, double, whole = self.measure((1, 1, 1, 1, 1, 1), (1, 1, 1, 1, 2, 2), (2, 2, 8, 8, 16, 16))
        self.assertLess(double["aic_time_ns"], 0.85 * single["aic_time_ns"])
        self.assertLess(whole["aic_mte2_time_ns"], 0.7 * double["aic_mte2_time_ns"])


class Tilings(MatmulTestCase):
    def test_cores_share_c_evenly_and_small_products_stay_whole(self):
        cases = [Case(HALF, WHOLE, 8192, 6144, 8192, core_count=24), Case(HALF, WHOLE, 16, 6144, 4096, core_count=24),
                 Case(HALF, WHOLE, 64, 64, 64, core_count=24)]
        self.assertEqual(self.run_cases(cases, "910B")["output"].splitlines()[:3],
                         ["24 1024 2048 128 256 64 8 8", "24 16 256 16 256 64 8 8", "1 64 64 64 64 64 2 2"])

    def test_a_failed_search_says_why(self):
        summary = self.run_cases([Case(HALF, WHOLE, 512, 512, 64, base=(256, 256, 0))], "910B", status=1)
        self.assertIn("no base block that SetFixSplit", summary["output"])

    def test_an_unusable_tiling_is_a_finding_at_the_line_of_init(self):
        (self.directory / "0c").write_bytes(bytes(32))
        for case, text in ((Case(HALF, WITHOUT_TILING, 16, 16, 16), "positive baseM"),
                           (Case(HALF, WHOLE, 256, 256, 64, base=(128, 128, 64), buffering=(1, 1, 1, 1, 20, 20)),
                            "do not fit")):
            self.assert_finding(self.run_cases([case], "910B", status=1), "check", [self.find_line("init")], text)

    def test_an_unsupported_format_is_a_compile_error(self):
        self.write_file("k.asc", '#include "lib/matmul_intf.h"\n'
                                 'AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ZZ, half> operand;\n')
        self.assert_rejected(["run", "k.asc"], "k.asc:2", "CubeFormat ZN, ZZ or NN")

    def test_the_910b_needs_intrinsics_check_for_long_rows(self):
        for name in "abc":
            (self.directory / f"0{name}").write_bytes(bytes(32))
        finding, = self.run_cases([Case(HALF, WHOLE, 2, 2, 65536)], "910B", status=1)["findings"]
        self.assertIn("needs intrinsicsCheck", finding["message"])
