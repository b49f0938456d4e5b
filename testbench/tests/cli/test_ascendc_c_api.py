"""Ascend C's C API. One program is compiled once for each chip."""
import numpy as np

from ascendc_support import DATA, AscendcTestCase

CHIPS = {"950": [], "910B": ["--chip", "ascend910b"]}
TRANSPOSE, ROUND, NO_LOOP, REPEATS, NO_BARRIER = range(5)


class CApi(AscendcTestCase):
    source = "c_api.asc"

    def assert_result(self, kernel, expected, *arguments, chips=CHIPS):
        for chip in chips:
            with self.subTest(chip):
                summary = self.run_case(kernel, np.size(expected), *arguments, options=CHIPS[chip])
                self.assert_output(summary, np.ravel(expected))

    def test_an_address_register_advances_with_each_enclosing_loop(self):
        self.assert_result("compute", np.arange(384).reshape(2, 3, 64).swapaxes(0, 1), TRANSPOSE, chips=["950"])

    def test_an_address_register_outside_a_loop_is_rejected_by_name_and_line(self):
        process = self.run_npuwave("run", DATA / self.source, "--no-trace", "--", "compute", 1, NO_LOOP, status=2)
        self.assertIn(f"c_api.asc:{self.find_line('no loop')}: asc_update_addr_reg", process.stderr)

    def test_registers_are_converted_compared_and_selected_under_a_mask(self):
        self.assert_result("compute", np.maximum(np.ceil(np.arange(100) / 4), 3), ROUND, chips=["950"])

    def test_a_repeat_form_uses_its_strides_and_the_vector_mask(self):
        expected = np.arange(32) * 10
        expected[np.r_[0:8, 16:24]] -= np.r_[0:8, 32:40]
        expected[24:26] = sum(range(8)), sum(range(64, 72))
        self.assert_result("compute", np.r_[expected, np.arange(8, 16).repeat(8)], REPEATS, chips=["910B"])

    def test_calls_on_pointers_get_no_automatic_barrier(self):
        findings = self.run_case("compute", 32, NO_BARRIER, options=CHIPS["910B"], status=1)["findings"]
        self.assertEqual(len(findings), 1)
        self.assertIn(f"c_api.asc:{self.find_line('dependent')}", " ".join(findings[0]["where"]))

    def test_copies_use_the_pad_value_and_the_atomic_mode(self):
        self.assert_result("pad", 2 * np.array([[-1, 0, 1, 2] + [-1] * 4, [-1, 5, 6, 7] + [-1] * 4]))

    def test_the_cube_multiplies(self):
        a, b = (np.arange(512) % 7).reshape(2, 16, 16)
        self.assert_result("multiply", a @ b.T)


class Permutations(AscendcTestCase):
    source = "c_permutations.asc"
    values = np.arange(256, dtype=np.float32) * 37 % 101

    def assert_result(self, form, expected, stride=1, chip="910B"):
        summary = self.run_case(form, expected.size, stride, options=CHIPS[chip])
        self.assertEqual(summary["findings"], [])
        np.testing.assert_array_equal(np.array(summary["output"].split(), np.float32), expected.ravel())

    def test_a_comparison_selects_through_the_compare_mask(self):
        self.assert_result(0, np.minimum(self.values[:64], self.values[64:128]))
        self.assert_result(1, np.where(np.resize(self.values[:64] >= 50, 72), self.values[:72], self.values[128:200]))

    def test_gather_sort_and_transpose(self):
        self.assert_result(2, self.values[63::-1])
        self.assert_result(3, np.sort(self.values[:64])[::-1], stride=2)
        self.assert_result(4, self.values[:128].view(np.uint16).reshape(16, 16).T.ravel().view(np.float32))

    def test_an_n_dimensional_copy_transposes_and_pads(self):
        self.assert_result(0, np.pad(self.values.reshape(16, 16).T[:3, :6], ((1, 0), (0, 2)), constant_values=-1),
                           chip="950")
