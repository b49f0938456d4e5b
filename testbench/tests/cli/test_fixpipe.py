"""Fixpipe's layouts and quantisation, against NumPy."""
import numpy as np
from numpy.testing import assert_array_equal

from formats import decode, encode, get_bits, round_values
from fractal_support import CHIP_910B, CHIP_950, CHIPS, FractalTestCase, encode_a, encode_b, make_nz
from operation_table import read_forms


def list_quantized_types(chip, source):
    return [form.result for form in read_forms(chip.removesuffix("pr"), "fixpipe")
            if (form.use, form.source) == ("quantized", source)]


def quantize(values, dtype, scales, offsets):
    scaled = values.astype("f4") * scales.astype("f4")
    if dtype in ("i8", "u8"):
        limits = np.iinfo(dtype[0] + "1")
        return np.clip(np.clip(np.rint(scaled), -256, 255) + offsets, limits.min, limits.max)
    return scaled if dtype == "f32" else round_values(dtype, scaled)


class Fixpipe(FractalTestCase):
    def run_fixpipe(self, chip, source, shape, calls, output_bytes, after="", unit_flag="false", **inputs):
        """Returns a random product of `shape` in the type `source`, and the output after `calls`."""
        (m, n), dtype = shape, "i8" if source == "i32" else "f16"
        a, b = self.make_matrix(dtype, m, 16), self.make_matrix(dtype, 16, n)
        a_bytes, b_bytes = encode_a(chip, dtype, a), encode_b(dtype, b)
        return a @ b, self.run_program(chip, f"""
            on_cube(function()
              copy(L0A, a, {len(a_bytes)}) run(copy, L0B, b, {len(b_bytes)})
              mmad(L0C, L0A, L0B, {m}, {n}, 16, "{dtype}", {{ fractal = true, unit_flag = {unit_flag} }})
              if not {unit_flag} then pipe_barrier(ALL) end
              {calls}
            end) {after}""", output_bytes, a=a_bytes, b=b_bytes, **inputs)

    def test_each_column_has_its_scale_and_offset(self):
        m, n = 20, 592  # more columns than FB has parameters for
        for chip in CHIPS:
            for source in "f32", "i32":
                for index, dtype in enumerate(list_quantized_types(chip, source)):
                    scales = self.rng.uniform(-2, 2, n).astype("f4") / (100 if source == "i32" else 1)
                    offsets = self.rng.integers(-256, 256, n)
                    parameters = scales.view("u4") | offsets % 512 << 37 | (dtype == "i8") << 46
                    options = f'cast = "{dtype}", parameters = L1, relu = {index % 2} == 1'
                    c, data = self.run_fixpipe(
                        chip, source, (m, n),
                        f'run(copy, L1, parameters, {8 * n}) '
                        f'fixpipe(output, L0C, {m}, {n}, "{source}", {{ {options} }})',
                        m * n * get_bits(dtype) // 8, parameters=encode("u64", parameters))
                    expected = quantize(np.maximum(c, 0) if index % 2 else c, dtype,
                                        (scales.view("u4") & 0xffffe000).view("f4"), offsets)
                    assert_array_equal(decode(dtype, data), expected.ravel(), f"{chip} {source} {dtype}")

    def test_an_offset_applies_to_accumulators_of_zero(self):
        data = self.run_program(CHIP_910B, """
            on_cube(function() fixpipe(output, L0C, 16, 16, "i32", { cast = "i8", zero_point = -5 }) end)""", 256)
        assert_array_equal(decode("i8", data), -5)

    def test_only_the_910b_shifts_integers(self):
        call = 'fixpipe(output, L0C, 16, 16, "i32", { cast = "f16", parameter = 0x3f800000 | 3 << 32 | 1 << 36 })'
        for chip, shift in (CHIP_910B, 4), (CHIP_950, 0):
            c, data = self.run_fixpipe(chip, "i32", (16, 16), call, 512)
            assert_array_equal(decode("f16", data), round_values("f16", c >> shift).ravel())

    def test_nz_results_merge_and_split_channels(self):
        for dtype, width, options in [("f32", 16, ""), ("f32", 8, "split_channels = true"), ("f16", 16, ""),
                                      ("bf16", 16, ""), ("i8", 32, "scale = 0.25, zero_point = 3")]:
            call = f'fixpipe(output, L0C, 32, 80, "f32", {{ layout = "nz", cast = "{dtype}", {options} }})'
            c, data = self.run_fixpipe(CHIP_910B, "f32", (32, 80), call, 320 * get_bits(dtype))
            c = quantize(c, dtype, np.array(0.25 if dtype == "i8" else 1), 3)
            expected = [make_nz(c[:, :64], width).ravel(), make_nz(c[:, 64:], min(width, 16)).ravel()]
            assert_array_equal(decode(dtype, data), np.concatenate(expected), dtype)

    def test_transposes_every_other_row_into_l1(self):
        call = 'fixpipe(L1, L0C, 16, 40, "f32", { transpose = true, row_stride = 128, cast = "f16", relu = true })'
        c, data = self.run_fixpipe(CHIP_950, "f32", (32, 40), call, 1280, "read_l1(output, L1, 1280)")
        assert_array_equal(decode("f16", data), round_values("f16", np.maximum(c, 0))[::2].T.ravel())

    def test_splits_between_both_vector_cores(self):
        after = "launch { blocks = 1, aiv = function(core) copy(output + 6144 * core.sub, UB, 6144) end }"
        for split, axis in ("rows", 0), ("columns", 1):
            call = f'fixpipe(UB, L0C, 48, 64, "f32", {{ split = "{split}" }})'
            c, data = self.run_fixpipe(CHIP_950, "f32", (48, 64), call, 12288, after)
            assert_array_equal(decode("f32", data), np.ravel(np.split(c, 2, axis)))

    def test_several_matrices_add_atomically(self):
        options = 'src_stride = 2048, matrices = 2, src_matrix_stride = 1024, dst_matrix_stride = 0'
        for mode in 'fixpipe(output, L0C, 16, 20, "i32", { atomic = "add", %s })', \
                    'set_atomic("add", "i32") fixpipe(output, L0C, 16, 20, "i32", { %s }) set_atomic()':
            c, data = self.run_fixpipe(CHIP_910B, "i32", (32, 20), mode % options, 1280)
            assert_array_equal(decode("i32", data), (c[:16] + c[16:]).ravel())

    def test_unit_flags_order_parts_of_a_tile(self):
        part = """fixpipe(output + %d, L0C + %d, %d, %d, "f32",
            { src_stride = 8192, dst_stride = 512, unit_flag = "%s" }) """
        for parts in ([(0, 0, 128, 128, "keep"), (0, 0, 128, 128, "toggle")],
                      [(256, 32768, 128, 64, "toggle"), (0, 0, 128, 64, "toggle")],
                      [(32768, 4096, 64, 128, "toggle"), (0, 0, 64, 128, "toggle")]):
            calls = "pipe_barrier(FIX) ".join(part % fields for fields in parts)
            c, data = self.run_fixpipe(CHIP_950, "f32", (128, 128), calls, 65536, unit_flag='"toggle"')
            assert_array_equal(decode("f32", data), c.ravel())
