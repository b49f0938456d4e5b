"""Conversions between element types, against NumPy and ml_dtypes."""
import subprocess
import unittest
from fractions import Fraction
from math import ceil, floor, trunc

import numpy as np
from numpy.testing import assert_array_equal

from formats import CODE_VALUES, decode, encode, get_bits, list_magnitudes, round_values
from support import PROGRAM

ROUNDINGS = {
    "rint": round, "floor": floor, "ceil": ceil, "trunc": trunc,
    "round": lambda value: trunc(value + Fraction(1 if value > 0 else -1, 2)),
    "odd": lambda value: floor(value) if floor(value) % 2 else ceil(value),
}
INTEGERS = "i4 i8 u8 i16 u16 i32 u32 i64 u64".split()
NARROW_FLOATS = "f16 bf16 fp8 fp8_e5m2 hif8 mxfp4 fp4_e1m2".split()
ML_DTYPES_PYTHON = PROGRAM.parent / "ml_dtypes/bin/python"


def convert_bytes(to, source, data, rounding="rint", saturates=False):
    command = [PROGRAM.parent / "testbench/tests/convert_elements", to, source, rounding, str(int(saturates))]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def convert(to, source, values, *options):
    return decode(to, convert_bytes(to, source, encode(source, values), *options))


def make_inputs(dtype):
    """Returns f32 values: each value of `dtype`, each tie, the neighbours of both, and random values."""
    table = list_magnitudes(dtype)
    points = np.concatenate([table, (table[1:] + table[:-1]) / 2]).astype("f4")
    random_values = np.random.default_rng(1).integers(0, 0x7f800000, 2000, "u4").view("f4")
    values = np.concatenate([points, np.nextafter(points, np.float32(0)), np.nextafter(points, np.float32(np.inf)),
                             random_values])
    return np.concatenate([values, -values])


def get_limits(dtype):
    bits = get_bits(dtype)
    return (0, 2 ** bits - 1) if dtype[0] == "u" else (-2 ** (bits - 1), 2 ** (bits - 1) - 1)


def narrow_integer(dtype, value, saturates):
    low, high = get_limits(dtype)
    return min(max(value, low), high) if saturates else (value - low) % (high - low + 1) + low


class Formats(unittest.TestCase):
    def test_every_code_decodes(self):
        for dtype, values in CODE_VALUES.items():
            data = np.arange(65536, dtype="u2").tobytes()
            assert_array_equal(decode("f32", convert_bytes("f32", dtype, data)), decode(dtype, data), dtype)

    def test_floats_round_in_every_mode(self):
        for dtype in NARROW_FLOATS:
            values = make_inputs(dtype)
            for rounding in ROUNDINGS if dtype != "hif8" else ("rint", "round"):
                assert_array_equal(convert(dtype, "f32", values, rounding, True), round_values(dtype, values, rounding),
                                   f"{dtype} {rounding}")

    def test_overflow_and_nan(self):
        values = [3.4e38, -np.inf, np.nan, -0.0]
        for dtype in NARROW_FLOATS:
            limit = list_magnitudes(dtype)[-1]
            saturated = [limit, -limit, 0, 0]
            unsaturated = {"fp8": [np.nan] * 3 + [0], "mxfp4": saturated, "fp4_e1m2": saturated}
            assert_array_equal(convert(dtype, "f32", values, "rint", True), saturated, dtype)
            actual = convert(dtype, "f32", values)
            assert_array_equal(actual, unsaturated.get(dtype, [np.inf, -np.inf, np.nan, 0]), dtype)
            self.assertEqual(np.signbit(actual[3]), dtype != "hif8")

    def test_e8m0_truncates_to_the_exponent_field(self):
        codes = np.arange(65536, dtype="u2")
        expected = np.where(codes & 0x7fff == 0x7f80, 254, codes >> 7 & 255).astype("u1")
        self.assertEqual(convert_bytes("e8m0", "bf16", codes.tobytes(), "trunc"), expected.tobytes())

    def test_hybrid_rounding_compares_with_the_low_bits(self):
        values = np.array([0x41880001, 0x41881fff, 0x41882000, 0x3f880000, 0x3f87ffff], "u4").view("f4")
        assert_array_equal(convert("hif8", "f32", values, "hybrid"), [20, 16, 16, 1.125, 1])
        assert_array_equal(convert("hif8", "f16", [17, 17 + 2 ** -6, 19 + 2 ** -6], "hybrid"), [20, 16, 20])

    def test_floats_round_to_integers(self):
        rng = np.random.default_rng(2)
        values = np.concatenate([np.arange(-20, 20) / 4, 2.0 ** np.arange(70), -2.0 ** np.arange(70),
                                 rng.normal(size=100) * 2.0 ** rng.integers(0, 66, 100)]).astype("f4")
        for dtype in INTEGERS:
            low, high = get_limits(dtype)
            for saturates in (False, True):
                for rounding, round_exactly in ROUNDINGS.items():
                    expected = [narrow_integer(dtype, round_exactly(Fraction(float(value))), saturates)
                                for value in values]
                    actual = convert(dtype, "f32", [*values, np.inf, -np.inf, np.nan, 0], rounding, saturates)
                    self.assertEqual(actual.tolist(), expected + [high, low, 0, 0], (dtype, rounding, saturates))

    def test_integers_narrow_and_widen(self):
        for source in INTEGERS:
            data = np.random.default_rng(3).bytes(64) + bytes([0x80] + [0xff] * 15 + [0] * 7 + [0x80])
            for dtype in INTEGERS:
                for saturates in (False, True):
                    expected = [narrow_integer(dtype, value, saturates or get_bits(dtype) > get_bits(source))
                                for value in decode(source, data).tolist()]
                    actual = decode(dtype, convert_bytes(dtype, source, data, "rint", saturates)).tolist()
                    self.assertEqual(actual[:len(expected)], expected, (dtype, source, saturates))

    def test_64_bit_integers_round_once(self):
        magnitudes = [2 ** 62 + offset for offset in (0, 1, 2 ** 38 - 1, 2 ** 38, 2 ** 38 + 1, 3 * 2 ** 38)]
        values = magnitudes + [-value for value in magnitudes]
        for rounding, round_exactly in ROUNDINGS.items():
            expected = [round_exactly(Fraction(value, 2 ** 39)) * 2 ** 39 for value in values]
            self.assertEqual(convert("f32", "i64", values, rounding).tolist(), expected, rounding)

    @unittest.skipUnless(ML_DTYPES_PYTHON.exists(), "needs ml_dtypes, which scripts/test installs with micromamba")
    def test_rounding_agrees_with_ml_dtypes(self):
        names = dict(bf16="bfloat16", fp8="float8_e4m3fn", fp8_e5m2="float8_e5m2", mxfp4="float4_e2m1fn",
                     e8m0="float8_e8m0fnu")
        script = ("import sys, numpy, ml_dtypes; values = numpy.frombuffer(sys.stdin.buffer.read(), 'f4');"
                  "sys.stdout.buffer.write(values.astype(getattr(ml_dtypes, sys.argv[1])).astype('f4').tobytes())")
        for dtype, name in names.items():
            values = make_inputs(dtype)
            if dtype == "e8m0":  # ml_dtypes gives NaN outside its range
                values = values[(values >= 2.0 ** -126) & (values <= 2.0 ** 127)]
            expected = subprocess.run([ML_DTYPES_PYTHON, "-Wignore", "-c", script, name], input=values.tobytes(),
                                      stdout=subprocess.PIPE, check=True).stdout
            assert_array_equal(convert(dtype, "f32", values), decode("f32", expected), dtype)
