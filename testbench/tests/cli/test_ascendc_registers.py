"""Register-based vector code in Ascend C: AscendC::Reg and its former names."""
from ascendc_support import AscendcTestCase


class Registers(AscendcTestCase):
    source = "registers.asc"

    def run_on_950(self, name, status=0):
        return self.run_case(name, options=("--chip", "ascend950pr"), status=status)

    def assert_result(self, name, expected):
        """Asserts that the case writes `expected`, and leaves the other elements at -1."""
        self.assert_output(self.run_on_950(name), expected + [-1] * (256 - len(expected)))

    def test_update_mask_limits_the_last_iteration(self):
        self.assert_result("masked_tail", [2 * i for i in range(150)])

    def test_casts_round_and_pair_with_packing_accesses(self):
        self.assert_result("casts", [-i // 4 for i in range(64)])

    def test_select_gather_reduce_and_unaligned_accesses(self):
        selected = [2 * i + (i < 5) for i in range(64)]
        self.assert_result("shuffles", [*selected, *range(163, 99, -1), 1 + 3 + 5 + 7 + 9, *range(3, 8)])

    def test_squeezed_elements_are_appended_and_counted(self):
        self.assert_result("squeeze", [*range(0, 64, 3), *range(64, 128, 3)] + [-1] * 211 + [44 * 4])

    def test_a_pair_holds_64_wide_elements(self):
        reductions = [1049, 0, 49, 0, sum(range(1010, 1050)), 0]
        self.assert_result("pairs", reductions + [-1] * 14 + [word for i in range(10, 50) for word in (1000 + i, i)])

    def test_operands_reach_their_operations_in_order(self):
        self.assert_result("operations", [
            0, 2, 4, 6, 9, 11, 13, 15,  # AddC
            0, 0, 1, 2, 3, 4, 5, 6,  # Mull
            9, 9, 9, 9, 3, 4, 5, 6,  # merging
            0, 0, 1, 2, 2, 8, 3, 24,  # Interleave
            0, 0, 0, 1, 1, 4, 2, 12,  # Gather from a register
            *range(7, 64, 8),  # ReduceDataBlock
            *range(8),  # Unsqueeze
            *range(8, 16),  # GatherB
            *range(8),  # one active element loads its whole block
            0x1111, *[0] * 7,  # a mask
        ])

    def test_the_names_of_micro_api(self):
        self.assert_result("former_names", [*range(8), *range(16, 21)] + [-1] * 51 + [20, 12])

    def test_a_missing_barrier_is_a_race_between_its_lines(self):
        self.assert_finding(self.run_on_950("missing_barrier", status=1), "race",
                            [self.find_line("store"), self.find_line("load")])

    def test_a_misaligned_load_is_a_finding_at_its_line(self):
        self.assert_finding(self.run_on_950("misaligned", status=1), "misaligned", [self.find_line("misaligned")])

    def test_scalar_loads_and_stores_within_a_vector_function(self):
        self.assert_result("scalar_load", [7, 8, 56])
