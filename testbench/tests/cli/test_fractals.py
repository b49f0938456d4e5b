"""The cube's fractal layouts, loads and products, against NumPy."""
import numpy as np
from numpy.testing import assert_array_equal

from formats import decode, encode, get_bits
from fractal_support import (CHIP_910B, CHIP_950, CHIPS, FractalTestCase, encode_a, encode_b, format_options, get_width,
                             make_nz, make_zz, pad_matrix)
from operation_table import read_forms


class Products(FractalTestCase):
    def test_every_type_with_partial_fractals_and_bias(self):
        for chip in CHIPS:
            for form in (form for form in read_forms(chip.removesuffix("pr"), "mmad") if not form.use):
                dtype, b_dtype = form.source, form.result
                a, b = self.make_matrix(dtype, 30, 70), self.make_matrix(b_dtype, 70, 40)
                bias = self.rng.integers(-99, 99, 48)
                actual = self.run_product(chip, dtype, (30, 40, 70), encode_a(chip, dtype, a), encode_b(b_dtype, b),
                                          "run(copy, l1_rest, bias, 192) copy(BT + 64, l1_rest, 192)",
                                          f"bias = BT + 64, b_dtype = '{b_dtype}'",
                                          bias=encode("i32" if dtype[0] == "i" else "f32", bias))
                assert_array_equal(actual, a @ b + bias[:40], f"{chip} {dtype} {b_dtype}")

    def test_a_bias_is_widened_and_needs_no_operands(self):
        bias = self.make_matrix("bf16", 1, 32)
        for chip, dtype in (CHIP_910B, "f16"), (CHIP_950, "bf16"):
            load = f'run(copy, l1_rest, bias, 64) copy(BT, l1_rest, 64, {{ dtype = "{dtype}", cast = "f32" }})'
            actual = self.run_product(chip, "f16", (5, 32, 16), bytes(512), bytes(1024), load, "bias = BT",
                                      bias=encode(dtype, bias))
            assert_array_equal(actual, np.repeat(bias, 5, 0))

    def test_one_row_is_a_plain_vector(self):
        a, b = self.make_matrix("f16", 1, 100), self.make_matrix("f16", 100, 20)
        for chip, data, options in [(CHIP_910B, encode("f16", a), ""), (CHIP_950, encode("f16", a), ""),
                                    (CHIP_950, encode_a(CHIP_950, "f16", a), "gemv = false")]:
            actual = self.run_product(chip, "f16", (1, 20, 100), data, encode_b("f16", b), "", options)
            assert_array_equal(actual, a @ b)

    def test_scales_apply_to_groups_of_32(self):
        m, n, k = 30, 40, 192
        for form in read_forms("ascend950", "mmad"):
            if form.use == "scaled":
                a_type, b_type = form.source, form.result
                a, b = self.make_matrix(a_type, m, k), self.make_matrix(b_type, k, n)
                a_scales = 2.0 ** self.rng.integers(125, 127, (m, k // 32))
                b_scales = 2.0 ** self.rng.integers(-127, -125, (n, k // 32))
                scales = encode("e8m0", make_zz(a_scales, 2)).ljust(512, b"\0") + encode("e8m0", make_zz(b_scales, 2))
                load = (f"run(copy, l1_rest, scales, {len(scales)}) load_scales(L0A, l1_rest, {m}, {k}) "
                        f"load_scales(L0B, l1_rest + 512, {n}, {k})")
                actual = self.run_product(CHIP_950, a_type, (m, n, k), encode_a(CHIP_950, a_type, a),
                                          encode_b(b_type, b), load, f'scaled = true, b_dtype = "{b_type}"',
                                          scales=scales)
                assert_array_equal(actual, (a * np.repeat(a_scales, 32, 1)) @ (b * np.repeat(b_scales, 32, 1).T))

    def test_hf32_rounds_the_operands(self):
        a = 1 + self.rng.integers(0, 2 ** 13, (16, 8)) / 2 ** 13
        for chip, unit in (CHIP_950, 2.0 ** -10), (CHIP_910B, 2.0 ** -11):
            for mode, steps in ("ties_to_even", np.rint(a / unit)), ("ties_to_zero", np.ceil(a / unit - 0.5)):
                actual = self.run_product(chip, "f32", (16, 8, 8), encode_a(chip, "f32", a),
                                          encode_b("f32", np.eye(8) * (1 + unit / 4)), "", f'hf32 = "{mode}"')
                assert_array_equal(actual, steps * unit)

    def test_ctrl_selects_saturation(self):
        a, b = np.array([[3e38], [np.nan], [-np.inf]]), np.array([[4.0]])
        limit = np.finfo("f4").max
        for load, expected in ("", [limit, 0, -limit]), ('set_spr("CTRL", 1 << 48)', [np.inf, np.nan, -np.inf]):
            actual = self.run_product(CHIP_950, "f32", (3, 1, 1), encode_a(CHIP_950, "f32", a), encode_b("f32", b),
                                      load)
            assert_array_equal(actual.ravel(), expected)

    def test_integers_saturate_both_ways(self):
        data = self.run_program(CHIP_910B, """on_cube(function()
              copy(L0A, a, 512) copy(L0B, b, 512) run(copy, L1, bias, 64) run(copy, BT, L1, 64)
              run(mmad, L0C, L0A, L0B, 2, 2, 1, "i8", { bias = BT })
              copy(output, L0C, 16)
            end)""", 16, a=encode("i8", [100, -100] * 256), b=encode("i8", [1] * 512),
                                bias=encode("i32", [2 ** 31 - 5, 5 - 2 ** 31] * 8))
        assert_array_equal(decode("i32", data), [2 ** 31 - 1, 105 - 2 ** 31, 2 ** 31 - 105, -2 ** 31])


class Loads(FractalTestCase):
    def test_load_2d_takes_part_of_a_matrix_and_transposes(self):
        for dtype in "mxfp4", "i8", "f16", "f32":
            a, b, width = self.make_matrix(dtype, 64, 192), self.make_matrix(dtype, 128, 64), get_width(dtype)
            load = (f'load_2d(L0A, l1_a + {64 // width * 2048 + 512}, 32, 128, "{dtype}", {{ src_stride = 2048 }}) '
                    f'load_2d(L0B, l1_b, 128, 64, "{dtype}", {{ transpose = true }})')
            actual = self.run_product(CHIP_950, dtype, (32, 64, 128), encode(dtype, make_nz(a, width)),
                                      encode(dtype, make_nz(b, width)), load)
            assert_array_equal(actual, a[16:48, 64:] @ b, dtype)

    def test_load_transposed_turns_squares_into_fractals(self):
        for chip in CHIPS:
            for dtype in ["i8", "f16", "f32"] + ["i4"] * (chip == CHIP_910B):
                width = get_width(dtype)
                side = max(width, 16)
                a, b = self.make_matrix(dtype, 16, side), self.make_matrix(dtype, side, 3 * side)
                square_bytes = side * side * get_bits(dtype) // 8
                squares = [encode(dtype, make_nz(square, width)) for square in np.hsplit(b, 3)]
                strides = "dst_stride = 512, dst_fractal_stride = 1536" if dtype == "f32" else "dst_stride = nil"
                for start, step in (0, 1), (2 * square_bytes, -1):
                    options = f"src_stride = {step * square_bytes}, {strides}"
                    load = f'load_transposed(L0B, l1_b + {start}, 3, "{dtype}", {{ {options} }})'
                    actual = self.run_product(chip, dtype, (16, 3 * side, side), encode_a(chip, dtype, a),
                                              b"".join(squares[::step]), load)
                    assert_array_equal(actual, a @ b, f"{chip} {dtype}")

    def test_load_3d_expands_the_windows_of_a_convolution(self):
        shape = dict(height=7, width=9, kernel_height=3, kernel_width=2, stride_y=2, dilation_x=2, pad_left=1,
                     pad_top=2, pad_bottom=1, first_row=3, rows=29)
        for chip in CHIPS:
            for dtype in ["i8", "f16", "f32"] + ["i4"] * (chip == CHIP_910B):
                width = get_width(dtype)
                blocks = [self.make_matrix(dtype, 63, count).reshape(7, 9, count) for count in (width, width // 2)]
                padded = [np.pad(block, [(2, 1), (1, 0), (0, 0)], constant_values=3) for block in blocks]
                im2col = np.array([np.concatenate([block[y:y + 3, x:x + 3:2].ravel() for block in padded])
                                   for y in range(0, 8, 2) for x in range(8)])[3:, width:]
                k = im2col.shape[1]
                b = self.make_matrix(dtype, k, 16)
                fields = format_options(**shape, channels=width * 3 // 2, first_column=width, columns=k)
                actual = self.run_product(chip, dtype, (29, 16, k), b"".join(encode(dtype, block) for block in blocks),
                                          encode_b(dtype, b),
                                          f'load_3d(L0A, l1_a, {{ {fields} }}, "{dtype}", {{ pad = 3 }})')
                assert_array_equal(actual, im2col @ b, f"{chip} {dtype}")

    def test_load_3d_transposes_both_operands(self):
        for chip in CHIPS:
            for dtype in ["f16", "f32"] + ["i8"] * (chip == CHIP_950):
                a, b, width = self.make_matrix(dtype, 64, 36), self.make_matrix(dtype, 36, 32), get_width(dtype)
                load = "".join(f'load_3d({dst}, {src}, {{ width = 48, channels = {count}, rows = 36, '
                               f'columns = {count} }}, "{dtype}", {{ transpose = true }}) '
                               for dst, src, count in [("L0A", "l1_a", 64), ("L0B", "l1_b", 32)])
                actual = self.run_product(chip, dtype, (64, 32, 36), encode(dtype, make_nz(a.T, width)),
                                          encode(dtype, make_nz(b, width)), load, "align_k = true")
                assert_array_equal(actual, a @ b, f"{chip} {dtype}")

    def test_set_constant_fills_bursts(self):
        for chip in CHIPS:
            data = self.run_program(chip, """
                on_cube(function()
                  run(set_constant, L1, 16384, "f32", 7)
                  set_constant(L1 + 32, 64, "f16", 1.5, { bursts = 100, dst_stride = 128 })
                end)
                read_l1(output, L1, 16384)""", 16384)
            expected = np.full((128, 32), 7, "f4")
            expected[:100, 8:24].view("f2")[:] = 1.5
            self.assertEqual(data, expected.tobytes())
        actual = self.run_product(CHIP_910B, "f16", (16, 16, 16), bytes(512), bytes(512),
                                  'set_constant(L0A, 512, "f16", 2) set_constant(L0B, 512, "f16", 3)')
        assert_array_equal(actual, np.full((16, 16), 96))


class Layouts(FractalTestCase):
    def convert_to_nz(self, chip, dtype, data, size, rows, columns, **options):
        """Returns `size` bytes of L1, which are 0x01 before the conversion."""
        return self.run_program(chip, f"""
            on_cube(function()
              run(set_constant, L1, {size}, "u16", 0x101)
              nd_to_nz(L1, source, {rows}, {columns}, "{dtype}", {{ {format_options(**options)} }})
            end)
            read_l1(output, L1, {size})""", size, source=data)

    def test_nd_and_dn_become_nz_with_zeros_after_each_row(self):
        for chip, transpose in (CHIP_910B, False), (CHIP_950, False), (CHIP_950, True):
            for dtype in "i8", "f16", "f32":
                matrix, size = self.make_matrix(dtype, 300, 301), get_bits(dtype) // 8
                part = matrix.T[:37, :203] if transpose else matrix[:37, :203]
                expected = np.frombuffer(encode(dtype, make_nz(part, 32 // size)), "u1").reshape(-1, 48, 32).copy()
                expected[:, 37:] = 1
                actual = self.convert_to_nz(chip, dtype, encode(dtype, matrix), expected.size, 37, 203,
                                            src_stride=301 * size, transpose=transpose)
                self.assertEqual(actual, expected.tobytes(), (chip, dtype, transpose))

    def test_strides_between_matrices_rows_and_blocks(self):
        matrices = self.make_matrix("f16", 16, 23).reshape(2, 8, 23)
        expected = np.full((80, 16), 0x101, "u2").view("f2")
        for index, matrix in enumerate(matrices):
            for block, values in enumerate(np.hsplit(pad_matrix(matrix, 1, 16), 2)):
                expected[20 * index + 37 * block:][:16:2] = values
        actual = self.convert_to_nz(CHIP_910B, "f16", encode("f16", matrices), 2560, 8, 23, matrices=2, row_stride=64,
                                    src_matrix_stride=368, dst_matrix_stride=640, dst_stride=37 * 32)
        self.assertEqual(actual, expected.tobytes())

    def test_small_blocks_have_four_columns(self):
        matrix = self.make_matrix("f16", 20, 3)
        self.assertEqual(self.convert_to_nz(CHIP_950, "f16", encode("f16", matrix), 160, 20, 3, small_blocks=True),
                         encode("f16", pad_matrix(matrix, 1, 4)))

    def test_ub_converts_to_and_from_nz(self):
        for dtype in "f16", "f32":
            matrix = self.make_matrix(dtype, 50, 48)
            nd, nz = encode(dtype, matrix), encode(dtype, make_nz(matrix, 16))
            self.assertEqual(self.run_program(CHIP_910B, f"""on_vector(function()
                  run(copy, UB, source, {len(nz)}) nz_to_nd(output, UB, 50, 48, "{dtype}")
                end)""", len(nd), source=nz), nd)
            nz = encode(dtype, make_nz(matrix[:48, :41], get_width(dtype)))
            self.assertEqual(self.run_program(CHIP_950, f"""
                on_vector(function()
                  run(copy, UB, source, {len(nd)})
                  nd_to_nz(L1, UB, 48, 41, "{dtype}", {{ src_stride = {len(nd) // 50} }})
                end)
                read_l1(output, L1, {len(nz)})""", len(nz), source=nd), nz)
