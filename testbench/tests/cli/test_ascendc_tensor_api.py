"""Ascend C's tensor API, whose copies follow from the layouts of their operands."""
from ascendc_support import AscendcTestCase


class Products(AscendcTestCase):
    source = "tensor_api.asc"

    def test_a_batch_with_a_bias_in_each_layout(self):
        self.assert_output(self.run_case("products"), [0], [0], [0], [0])

    def test_scales_in_each_layout(self):
        self.assert_output(self.run_case("scales"), [0], [0])
