"""Ascend C's calls that move data and drive the cube. One program is compiled once for each chip."""
import numpy as np

from ascendc_support import DATA, AscendcTestCase

CHIPS = {"950": [], "910B": ["--chip", "ascend910b"]}
BURSTS, PADDED, ATOMIC, SLICES, FRACTALS, COMPACT, DIMENSIONS = range(7)
BIAS, WINDOWS, QUANTIZED, CLEARED_FLAGS, WRONG_MODE, BOUNDARY, BATCH = range(7)


class Copies(AscendcTestCase):
    source = "cube.asc"
    values = np.arange(1, 257)

    def assert_copy(self, form, *pieces, chips=CHIPS):
        expected = np.concatenate([np.ravel(piece) for piece in pieces])
        for chip in chips:
            with self.subTest(chip):
                self.assert_output(self.run_case("copy", form, len(expected), options=CHIPS[chip]), expected)

    def test_bursts_and_gaps_count_blocks(self):
        self.assert_copy(BURSTS, self.values[:8], [0] * 8, self.values[16:24], self.values[32:40], [0] * 8)

    def test_padding_comes_from_the_parameters_or_from_the_register(self):
        self.assert_copy(PADDED, [-1, 1, 2, 3, -1, 0], [-1, 5, 6, 7, -1, 0], [-2, -2, 10, 11, -2, 0])

    def test_the_atomic_mode_applies_until_it_is_disabled(self):
        blocks = self.values.reshape(-1, 8)
        self.assert_copy(ATOMIC, blocks[2] + blocks[0], blocks[0] + blocks[1], blocks[3])

    def test_a_slice_selects_segments_of_rows(self):
        self.assert_copy(SLICES, self.values[:100].reshape(4, 25)[1::2, np.r_[3:11, 13:21]])

    def test_matrices_convert_to_and_from_nz(self):
        rows = np.pad(self.values[:40].reshape(2, 20)[:, :12], ((0, 0), (0, 4)))
        self.assert_copy(FRACTALS, rows.reshape(2, 2, 8).swapaxes(0, 1),
                         self.values[:64].reshape(2, 2, 16).swapaxes(0, 1))

    def test_compact_bursts_are_packed_in_each_iteration_of_loop_mode(self):
        loads = [[*self.values[start + np.r_[0:3, 4:7]], -1, -1] for start in (0, 10, 100, 110)]
        self.assert_copy(COMPACT, loads, [1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0], chips=["950"])

    def test_the_first_dimension_of_nddma_is_the_innermost(self):
        self.assert_copy(DIMENSIONS, [-1, 1, 11, 21], [-1, 2, 12, 22], chips=["950"])


class Products(AscendcTestCase):
    source = "cube.asc"
    a, b, bias_rows = (np.arange(3 * 32 * 32) ** 2 // 3 % 7 % 3 - 1).reshape(3, 32, 32)

    def assert_product(self, form, expected):
        for chip, options in CHIPS.items():
            with self.subTest(chip):
                self.assert_output(self.run_case("multiply", form, options=options), expected.ravel())

    def test_a_half_bias_is_added_before_relu(self):
        self.assert_product(BIAS, np.maximum(self.a @ self.b + self.bias_rows[0], 0))

    def test_a_window_load_pads_its_feature_map(self):
        self.assert_product(WINDOWS, np.vstack([np.full((4, 32), 2), self.a[:28]]) @ self.b)

    def test_each_column_has_its_scale_in_the_fixpipe_buffer(self):
        self.assert_product(QUANTIZED, self.a @ self.b * np.tile([1, 2], 16))

    def test_the_stride_between_matrices_has_the_unit_of_the_chip(self):
        self.assert_product(BATCH, self.a @ self.b)

    def test_cleared_unit_flags_are_not_left_over(self):
        self.assert_product(CLEARED_FLAGS, self.a @ self.b)

    def test_a_mode_that_contradicts_the_types_is_a_finding(self):
        finding, = self.run_case("multiply", WRONG_MODE, status=1)["findings"]
        self.assertIn("quantPre", finding["message"])
        self.assertTrue(finding["where"][0].endswith(f"cube.asc:{self.find_line('fixpipe')}"))

    def test_an_unmodelled_value_is_rejected_by_name_and_line(self):
        process = self.run_npuwave("run", DATA / self.source, "--no-trace", "--", "multiply", BOUNDARY, status=2)
        self.assertIn(f"cube.asc:{self.find_line('boundary')}: SetLoadDataBoundary", process.stderr)
