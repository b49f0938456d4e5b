"""An independent evaluation of the vector operations, in NumPy and exact arithmetic."""
import math
from fractions import Fraction
from typing import Any

import numpy

Array = Any  # of numpy
INTEGER_BITS = {"i4": 4, "i8": 8, "u8": 8, "i16": 16, "u16": 16, "i32": 32, "u32": 32, "i64": 64, "u64": 64}
# Total bits, fraction bits, the exponent of the least normal value, and the greatest finite value.
REAL_FORMATS = {
    "f32": (32, 23, -126, float(numpy.finfo("f4").max)), "f16": (16, 10, -14, 65504.0),
    "bf16": (16, 7, -126, float.fromhex("0x1.fep127")), "fp8": (8, 3, -6, 448.0), "fp8_e5m2": (8, 2, -14, 57344.0),
    "mxfp4": (4, 1, 0, 6.0), "fp4_e1m2": (4, 2, 0, 1.75), "hif8": (8, 3, -22, 32768.0),
    "e8m0": (8, 0, -127, 2.0 ** 127),
}
TYPES_WITH_INFINITY = "f32", "f16", "bf16", "fp8_e5m2", "hif8"


def get_bits(dtype: str) -> int:
    return INTEGER_BITS.get(dtype) or REAL_FORMATS[dtype][0]


def get_limits(dtype: str) -> tuple[int, int]:
    bits = INTEGER_BITS[dtype]
    return (0, 2 ** bits - 1) if dtype[0] == "u" else (-2 ** (bits - 1), 2 ** (bits - 1) - 1)


def fit_integer(value: int, dtype: str, saturates: bool) -> int:
    low, high = get_limits(dtype)
    return min(max(value, low), high) if saturates else (value - low) % (high - low + 1) + low


def decode_hif8(code: int) -> float:
    sign, text = -1 if code >> 7 else 1, f"{code % 128:07b}"
    if text.startswith("0000"):
        return sign * 2.0 ** (code % 8 - 23) if code % 8 else math.nan if code else 0.0
    prefix, width = next(entry for entry in (("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0))
                         if text.startswith(entry[0]))
    field, fraction = text[len(prefix):][:width], text[len(prefix) + width:]
    exponent = int("1" + field[1:], 2) * (-1 if field[0] == "1" else 1) if width else 0
    magnitude = int("1" + fraction, 2) * 2.0 ** (exponent - len(fraction))
    return sign * (math.inf if magnitude > 32768 else magnitude)


def decode_minifloat(code: int, dtype: str) -> float:
    if dtype in ("hif8", "e8m0"):
        return decode_hif8(code) if dtype == "hif8" else math.nan if code == 255 else 2.0 ** (code - 127)
    bits, fraction_bits, min_exponent, limit = REAL_FORMATS[dtype]
    exponent, fraction = divmod(code % (1 << bits - 1), 1 << fraction_bits)
    significand = fraction + (bool(exponent) << fraction_bits)
    value = math.ldexp(significand, max(exponent, 1) - 1 + min_exponent - fraction_bits)
    value = value if value <= limit else math.nan if fraction else math.inf
    return -value if code >> bits - 1 else value


def decode_elements(data: bytes, dtype: str) -> Array:
    """Returns Python integers, or doubles."""
    bits = get_bits(dtype)
    codes = numpy.frombuffer(data, f"<u{max(bits // 8, 1)}")
    if bits == 4:
        codes = numpy.stack([codes % 16, codes // 16], 1).ravel()
    if dtype in INTEGER_BITS:
        return numpy.array([fit_integer(code, dtype, False) for code in codes.tolist()], object)
    if bits <= 8:
        return numpy.array([decode_minifloat(code, dtype) for code in codes.tolist()])
    return ((codes.astype("<u4") << 16).view("<f4") if dtype == "bf16" else codes.view(f"<f{bits // 8}")).astype(float)


def encode_elements(values: Array, dtype: str) -> bytes:
    """For values that an integer type of whole bytes, f16, bf16 or f32 holds exactly."""
    if dtype in INTEGER_BITS:
        return bytes(numpy.array(values, f"<{dtype[0]}{get_bits(dtype) // 8}"))
    if dtype == "bf16":
        return bytes((numpy.array(values, "<f4").view("<u4") >> 16).astype("<u2"))
    return bytes(numpy.array(values, f"<f{get_bits(dtype) // 8}"))


def round_fraction(value: Fraction, mode: str) -> int:
    low = math.floor(value)
    if low == value or mode == "floor":
        return low
    if mode == "round":
        return math.floor(abs(value) + Fraction(1, 2)) * (1 if value > 0 else -1)
    return {"rint": round(value), "trunc": math.trunc(value), "odd": low | 1, "ceil": low + 1}[mode]


HIF8_VALUES = sorted({decode_hif8(code) for code in range(128)} - {math.inf}) + [49152.0]


def round_finite(value: float, dtype: str, mode: str) -> float:
    """Rounds as if the exponent had no upper limit."""
    if dtype == "hif8":
        target = min(abs(value), HIF8_VALUES[-1])
        return math.copysign(min(reversed(HIF8_VALUES), key=lambda near: abs(near - target)), value) + 0.0
    _, fraction_bits, min_exponent, _ = REAL_FORMATS[dtype]
    exponent = abs(value).bit_length() - 1 if isinstance(value, int) else math.frexp(value)[1] - 1
    step = Fraction(2) ** (max(exponent, min_exponent) - fraction_bits)
    return math.copysign(round_fraction(Fraction(value) / step, mode) * step, value)


def convert_value(value: Any, dtype: str, saturates: bool, mode: str = "rint") -> Any:
    if dtype in INTEGER_BITS:
        if not math.isfinite(value):
            return 0 if math.isnan(value) else get_limits(dtype)[int(value > 0)]
        return fit_integer(round_fraction(Fraction(value), mode), dtype, saturates)
    limit = REAL_FORMATS[dtype][3]
    saturates = (saturates and dtype != "f32") or get_bits(dtype) == 4
    if math.isnan(value):
        return 0.0 if saturates else value
    result = round_finite(value, dtype, mode) if math.isfinite(value) else value
    if abs(result) <= limit:
        return result
    if saturates:
        return math.copysign(limit, value)
    return math.copysign(math.inf, value) if dtype in TYPES_WITH_INFINITY else math.nan


def round_reals(values: Array, dtype: str, saturates: bool) -> Array:
    """Rounds to f32, and then to f16 or bf16."""
    values = numpy.asarray(values, float).astype("f4").astype(float)
    if dtype == "f32":
        return values
    limit = REAL_FORMATS[dtype][3]
    if dtype == "f16":
        values = values.astype("f2").astype(float)
    else:
        step = numpy.ldexp(1.0, numpy.maximum(numpy.frexp(values)[1] - 1, -126) - 7)
        values = (numpy.rint(values / step) * step).astype("f4").astype(float)
    return numpy.nan_to_num(values, posinf=limit, neginf=-limit) if saturates else values


def flush_subnormals(values: Array, dtype: str) -> Array:
    return numpy.where(abs(values) < 2.0 ** REAL_FORMATS[dtype][2], numpy.copysign(0, values), values)


def compute_maximum(a: Array, b: Array) -> Array:
    return numpy.where((a == 0) & (b == 0), a + b, numpy.maximum(a, b))


def evaluate_reals(name: str, a: Array, b: Array, c: Array) -> Array:
    """`name` has no prefix, nor the suffix of a scalar form."""
    difference = (a - b).astype("f4").astype(float)
    return {
        "add": a + b, "sub": a - b, "mul": a * b, "div": a / b, "max": compute_maximum(a, b),
        "min": -compute_maximum(-a, -b), "fma": a * b + c, "axpy": a * b + c, "mul_add_dst": a * b + c,
        "mul_dst_add": a * c + b, "mul_add_relu": compute_maximum(a * c + b, 0), "add_relu": compute_maximum(a + b, 0),
        "sub_relu": compute_maximum(a - b, 0), "abs_sub": abs(a - b), "exp_sub": numpy.exp(difference),
        "exp": numpy.exp(a), "log": numpy.log(a), "sqrt": numpy.sqrt(a), "rsqrt": 1 / numpy.sqrt(a), "rec": 1 / a,
        "abs": abs(a), "neg": -a, "relu": compute_maximum(a, 0), "leaky_relu": numpy.where(a > 0, a, a * b),
        "prelu": numpy.where(a > 0, a, a * b), "round": numpy.rint(a), "iota": a + numpy.arange(len(a)),
    }[name]


def evaluate_integer(name: str, dtype: str, saturates: bool, index: int, a: int, b: int, c: int) -> int:
    def fit(value: int) -> int:
        return fit_integer(value, dtype, saturates)

    low, high = get_limits(dtype)
    shift, width = min(b % 2 ** 64, 64), (high - low).bit_length()

    def shift_left() -> int:
        if 0 <= b <= width:
            return (a << b) % (high + 1) + (low if a < 0 else 0)
        return -1 if a < 0 and b < -width else 0

    return {
        "add": lambda: fit(a + b), "sub": lambda: fit(a - b), "mul": lambda: fit(a * b), "max": lambda: max(a, b),
        "min": lambda: min(a, b), "div": lambda: fit(math.trunc(Fraction(a, b))) if b else 0,
        "rec": lambda: a if abs(a) == 1 else 0, "fma": lambda: fit(fit(a * b) + c), "axpy": lambda: fit(fit(a * b) + c),
        "mul_add_dst": lambda: fit(fit(a * b) + c), "mul_dst_add": lambda: fit(fit(a * c) + b),
        "mul_add_relu": lambda: max(fit(fit(a * c) + b), 0), "add_relu": lambda: max(fit(a + b), 0),
        "sub_relu": lambda: max(fit(a - b), 0), "abs": lambda: fit(abs(a)), "neg": lambda: fit(-a),
        "abs_sub": lambda: fit(abs(fit(a - b))),
        "relu": lambda: max(a, 0), "iota": lambda: fit(a + index), "and": lambda: a & b, "or": lambda: a | b,
        "xor": lambda: a ^ b, "shl": shift_left,
        "shr": lambda: a >> shift,
    }[name]()


def reduce_tree(values: Array, name: str, dtype: str, saturates: bool) -> Any:
    """Combines adjacent pairs, level by level."""
    while len(values) > 1:
        a, b = values[:len(values) // 2 * 2:2], values[1::2]
        if dtype in INTEGER_BITS:
            pairs = numpy.array([evaluate_integer(name, dtype, saturates, 0, x, y, 0) for x, y in zip(a, b)], object)
        elif name == "add":
            pairs = round_reals(a + b, dtype, saturates)
        else:
            pairs = compute_maximum(a, b) if name == "max" else -compute_maximum(-a, -b)
        values = numpy.concatenate([pairs, values[2 * len(pairs):]])
    return values[0] if dtype in INTEGER_BITS else round_reals(values, dtype, saturates)[0]
