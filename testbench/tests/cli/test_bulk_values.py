"""fill_random, its tensors, and check_values."""
import numpy as np
from operation_table import DTYPES
from support import CliTestCase
from vector_reference import decode_elements, get_bits

COUNT = 5000  # several batches


class BulkValues(CliTestCase):
    def fill_and_save(self, dtype, low, high, seed=0):
        """Returns the elements in memory, after asserting that the tensor has the same."""
        size = COUNT * get_bits(dtype) // 8
        summary = self.run_json("run", self.write_file("k.lua", f"""
            local x = gm("x", {size})
            math.randomseed({seed})
            local values = fill_random(x, {COUNT}, "{dtype}", {low}, {high})
            report("is_equal", check_values(x, {COUNT}, "{dtype}", function(i) return values[i] end))
            report("dot", values:dot(1, 2, values, 0, 1, 100))
            save(x, {size}, "x.bin")"""), "--set=blocks=1", "--no-trace", "--out=out")
        elements = decode_elements((self.directory / "out/x.bin").read_bytes(), dtype).astype(float)
        self.assertEqual((summary["results"]["is_equal"], summary["findings"]), (True, []))
        self.assertAlmostEqual(summary["results"]["dot"] / (elements[1:200:2] @ elements[:100]), 1)
        return elements

    def test_integer_limits_give_each_integer_equally_often(self):
        for dtype in DTYPES:
            with self.subTest(dtype):
                low, high = (1, 2) if dtype[0] in "ue" else (-1, 1)
                values, counts = np.unique(self.fill_and_save(dtype, low, high), return_counts=True)
                self.assertEqual(values.tolist(), list(range(low, high + 1)))
                np.testing.assert_allclose(counts, COUNT / len(values), rtol=0.1)

    def test_wide_ranges_are_uniform(self):
        for dtype, low, high in ("f32", -1.0, 3.0), ("f16", 0, 2.5), ("i32", -10 ** 6, 10 ** 9), ("i64", 0, 2 ** 62):
            with self.subTest(dtype):
                elements = self.fill_and_save(dtype, low, high)
                self.assertTrue(low <= elements.min() and elements.max() <= high and len(set(elements)) > 1000)
                np.testing.assert_allclose(np.histogram(elements, 4, (low, high))[0], COUNT / 4, rtol=0.1)

    def test_the_seed_decides_the_values(self):
        first, again, other = (self.fill_and_save("i8", -9, 9, seed).tolist() for seed in (1, 1, 2))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_a_mismatch_names_its_first_element(self):
        summary = self.run_scenario(f"""
            local x, y = gm("x", {4 * COUNT}), gm("y", {4 * COUNT})
            local values = fill_random(x, {COUNT}, "f32", 1, 1)
            fill(y, {COUNT}, "f32", values); fill(y + 4 * 3000, 2, "f32", 1.5)
            report("is_close", check_values(y, {COUNT}, "f32", 1, 0.25))
            report("is_equal", check_values(y, {COUNT}, "f32", values))""", status=1)
        self.assertEqual(summary["results"], {"is_close": True, "is_equal": False})
        self.assert_finding(summary, "check", [5], "in 2 of 5000 elements", "element 3000, which is 1.5 instead of 1")

    def test_bad_arguments(self):
        for call, cause in (
            ("fill_random(x, 8, 'i8', 0, 200)", "i8 cannot hold the range from 0 to 200"),
            ("fill_random(x, 8, 'f32', 2, 1)", "low <= high"), ("fill_random(x, 8, 'f32', 0, 1 / 0)", "finite"),
            ("fill_random(x, 8, 'i32', 0, 0.5)", "high"), ("local _ = values[8]", "from 0 to 7"),
            ("values:dot(0, 2, values, 0, 1, 5)", "exceed the tensor's 8"),
            ("check_values(x, 9, 'f32', values)", "has 8 elements of f32"),
            ("check_values(x, 8, 'f32', 0, -1)", "tolerance must be at least 0"),
        ):
            with self.subTest(call):
                name = self.write_file("k.lua", f"x = gm('x', 64); values = fill_random(x, 8, 'f32', 0, 1); {call}")
                self.assert_rejected(["run", name, "--set=blocks=1"], "k.lua:1:", cause)
