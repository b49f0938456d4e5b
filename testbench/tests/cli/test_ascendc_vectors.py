"""Ascend C's memory-based vector calls."""
from ascendc_support import DATA, AscendcTestCase

ON_910B = ["--chip=ascend910b"]
EXPECTED = {
    "count": [0, 2, 4, -1],
    "bit_mask": [-1, 73 * 1, -1, 75 * 3],
    "strides": [16, -1, 32],
    "counter": [199.5, -1],
    "axpy": [2 + 40, 7 + 490],
    "cast": [4, 4, 8],
    "scale": [0.5, 0.5, 1],
    "add_deq_relu": [0, 0, 0.5],
    "scalar_cast": [3, -3],
    "select": [7, 33, 65],
    "first_bits": [-1, 66],
    "gather_mask": [8, 2],
    "pattern": [32, 125],
    "compare_mask": [0xF0, -1, 4],
    "sum": [sum(range(100))],
    "masked_sum": [0 + 1 + 64 + 65 + 128 + 129],
    "maximum": [132, 132],
    "repeats": [63, 127, 191],
    "blocks": [sum(range(8)), sum(range(120, 128))],
    "pairs": [1, 126 + 127],
    "brcb": [8, 9],
    "copy": [15, 8],
    "counted_copy": [119, 135, 15],
    "gather": [1, 4, 7],
    "channels": [24, 32, 40, 25],
    "transpose": [15 * 16 + 8, 9],
    "sort": [63, 32, 1],
}
EXPECTED_ON_950 = {
    "scalars": [9, 6, 0.5],
    "mirrored": [0xF8],
    "interleave": [3, 67, 4, 68, 5, 69],
    "deinterleave": list(range(64, 70)),
}


class MemoryVectorCalls(AscendcTestCase):
    source = "vectors.asc"

    def test_results_on_both_chips(self):
        for options, expected in ([], EXPECTED | EXPECTED_ON_950), (ON_910B, EXPECTED):
            with self.subTest(options):
                summary = self.run_case("values", options=options)
                rows = [line.split() for line in summary["output"].splitlines()]
                self.assertEqual({name: [float(word) for word in words] for name, *words in rows}, expected)
                self.assertEqual(summary["findings"], [])

    def test_dump_prints_elements_in_their_shape(self):
        self.assertEqual(self.run_case("dump")["output"].splitlines(), [
            "DumpTensor: desc=7, addr=0x20, data_type=float32, position=UB, dump_size=2",
            "[8.000000, 9.000000]",
            "DumpTensor: desc=8, addr=0x0, data_type=float32, position=UB, dump_size=3",
            "[[0.000000,1.000000],",
            "[2.000000,-]]"])

    def test_a_count_form_on_the_910b_or_a_pipe_resets_the_mask_mode(self):
        for call in "Abs", "TPipe":
            self.assertEqual(self.run_case("counter", call, options=ON_910B)["findings"], [])
        finding, = self.run_case("counter", "none", options=ON_910B)["findings"]
        self.assertEqual(finding["kind"], "mode_leftover")
        self.assertIn(f"vectors.asc:{self.find_line('counter')}", finding["where"][0])

    def test_a_loop_over_several_flags_is_a_poll(self):
        self.assertEqual(self.run_case("flags")["findings"], [])

    def test_an_unmodelled_argument_is_rejected_with_its_line(self):
        self.assert_rejected(["run", DATA / self.source, "--no-trace", "--", "words"],
                             f"vectors.asc:{self.find_line('words')}: Transpose of a 16 by 16 matrix")
