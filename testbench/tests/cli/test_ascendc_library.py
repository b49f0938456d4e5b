"""The high-level API of Ascend C, other than Matmul: each call against NumPy, on both chips."""
import numpy as np

from ascendc_support import DATA, AscendcTestCase
from library_cases import TENSOR_BYTES, make_cases

FILLER = 0x5A
TOLERANCES = {np.dtype(np.float32): 2e-5, np.dtype(np.float16): 2e-3}


def get_bytes(array):
    return np.frombuffer(np.ma.filled(array, 0).tobytes(), np.uint8)


def make_memory(inputs, tensor_count):
    memory = np.full((tensor_count, TENSOR_BYTES), FILLER, np.uint8)
    for tensor, array in zip(memory, inputs):
        tensor[:array.nbytes] = get_bytes(array)
    return memory


class LibraryTest(AscendcTestCase):
    source = "library.asc"

    def run_cases(self, cases, chip, status=0):
        """Returns the summary. Each case's tensors are then in the file of its name."""
        for name, (inputs, results) in cases.items():
            make_memory(inputs, max(len(inputs), max(results) + 1)).tofile(self.directory / name)
        return self.run_case(self.directory, *cases, options=["--chip", chip, "--set", "blocks=1"], status=status)

    def assert_results(self, name, inputs, results):
        """Also asserts that every other byte is unchanged."""
        memory = np.fromfile(self.directory / name, np.uint8).reshape(-1, TENSOR_BYTES)
        for index, (tensor, original) in enumerate(zip(memory, make_memory(inputs, len(memory)))):
            expected = np.ma.ravel(results.get(index, np.uint8([])))
            is_checked, tolerance = ~np.ma.getmaskarray(expected), TOLERANCES.get(expected.dtype, 0)
            np.testing.assert_allclose(tensor[:expected.nbytes].view(expected.dtype)[is_checked].astype(float),
                                       expected.data[is_checked].astype(float), tolerance, tolerance,
                                       err_msg=f"tensor {index}")
            np.testing.assert_array_equal(tensor[expected.nbytes:], original[expected.nbytes:], f"after tensor {index}")

    def check_chip(self, chip):
        cases = make_cases(is_950=chip != "ascend910b")
        summary = self.run_cases(cases, chip)
        self.assertEqual(summary["findings"], [])
        for name, (inputs, results) in cases.items():
            with self.subTest(name):
                self.assert_results(name, inputs, results)
        calls = {name: task["library_calls"] for name, task in zip(cases, summary["tasks"])}
        self.assertEqual(calls["Sum"], ["Mean", "Sum"])
        self.assertEqual([name for name in cases if name[0].isupper() and name not in calls[name]], [])

    def test_every_call_matches_numpy_on_the_950(self):
        self.check_chip("ascend950pr")

    def test_every_call_matches_numpy_on_the_910b(self):
        self.check_chip("ascend910b")

    def test_printed_profile_names_the_calls(self):
        make_memory([], 3).tofile(self.directory / "Sum")
        process = self.run_npuwave("run", DATA / self.source, "--no-trace", "--set", "blocks=1", "--", self.directory,
                                   "Sum")
        self.assertIn("npuwave's instruction sequences, not the vendor's: Mean, Sum\n", process.stdout)

    def test_misuse_is_a_finding_at_the_line_of_the_call(self):
        for name, kind, text in [("misaligned", "check", "multiple of 32"),
                                 ("no_temporary", "out_of_bounds", "TmpSize")]:
            with self.subTest(name):
                summary = self.run_cases({name: ([], {2: None})}, "ascend910b", status=1)
                self.assert_finding(summary, kind, [self.find_line(name)], text)
