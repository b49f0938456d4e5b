"""The element types, defined from their specifications with NumPy: the reference for values."""
import numpy as np

NUMPY_TYPES = dict(i8="i1", u8="u1", i16="i2", u16="u2", i32="i4", u32="u4", i64="i8", u64="u8", f16="f2", f32="f4")
NIBBLE_TYPES = ("i4", "mxfp4", "fp4_e1m2")


def list_float_values(exponent_bits, fraction_bits, bias, special_values=()):
    """Returns the value of each code. `special_values` replace the largest magnitudes."""
    exponent, fraction = np.divmod(np.arange(2 ** (exponent_bits + fraction_bits)), 2 ** fraction_bits)
    magnitudes = np.ldexp((exponent > 0) + fraction / 2 ** fraction_bits, np.maximum(exponent, 1) - bias)
    magnitudes[len(magnitudes) - len(special_values):] = special_values
    return np.concatenate([magnitudes, -magnitudes])


def decode_hif8(code):
    bits, sign = f"{code & 127:07b}", -1 if code & 128 else 1
    if bits.startswith("0000"):
        return sign * 2.0 ** ((code & 7) - 23) if code & 7 else (np.nan if code else 0.0)
    prefix, width = next(item for item in {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}.items()
                         if bits.startswith(item[0]))
    exponent_field, fraction = bits[len(prefix):len(prefix) + width], bits[len(prefix) + width:]
    exponent = int("1" + exponent_field[1:], 2) * (-1 if exponent_field[0] == "1" else 1) if width else 0
    return sign * (np.inf if code & 127 == 0x6f else 2.0 ** exponent * (1 + int(fraction, 2) / 2 ** len(fraction)))


CODE_VALUES = {
    "bf16": list_float_values(8, 7, 127, [np.inf] + [np.nan] * 127),
    "f16": list_float_values(5, 10, 15, [np.inf] + [np.nan] * 1023),
    "fp8": list_float_values(4, 3, 7, [np.nan]),
    "fp8_e5m2": list_float_values(5, 2, 15, [np.inf] + [np.nan] * 3),
    "hif8": np.array([decode_hif8(code) for code in range(256)]),
    "e8m0": np.append(2.0 ** np.arange(-127, 128), np.nan),
    "mxfp4": list_float_values(2, 1, 1),
    "fp4_e1m2": list_float_values(1, 2, 1),
    "i4": np.array([*range(8), *range(-8, 0)]),
}


def get_bits(dtype):
    return 8 * int(NUMPY_TYPES[dtype][1]) if dtype in NUMPY_TYPES else len(CODE_VALUES[dtype]).bit_length() - 1


def decode(dtype, data):
    """Returns the values of the packed elements in the bytes `data`."""
    if dtype in NUMPY_TYPES:
        return np.frombuffer(data, NUMPY_TYPES[dtype])
    codes = np.frombuffer(data, "u2" if dtype == "bf16" else "u1")
    return CODE_VALUES[dtype][np.stack([codes & 15, codes >> 4], 1).ravel() if dtype in NIBBLE_TYPES else codes]


def encode(dtype, values):
    """Returns `values`, which are exact in `dtype`, as packed bytes."""
    values = np.asarray(values).ravel()
    if dtype in NUMPY_TYPES:
        return values.astype(NUMPY_TYPES[dtype]).tobytes()
    order = np.argsort(CODE_VALUES[dtype], kind="stable")
    codes = order[np.searchsorted(CODE_VALUES[dtype][order], values)].astype("u2" if dtype == "bf16" else "u1")
    return (codes[::2] | codes[1::2] << 4 if dtype in NIBBLE_TYPES else codes).tobytes()


def list_magnitudes(dtype):
    """Returns the finite non-negative values of `dtype`, in order."""
    return np.unique(np.abs(CODE_VALUES[dtype][np.isfinite(CODE_VALUES[dtype])]))


def round_values(dtype, values, rounding="rint"):
    """Returns `values` rounded to the float `dtype` with saturation, by a search among all its values."""
    values, table = np.asarray(values, "f8"), list_magnitudes(dtype)
    magnitudes = np.minimum(np.abs(values), table[-1])
    low, high = np.searchsorted(table, magnitudes, "right") - 1, np.searchsorted(table, magnitudes)
    excess = 2 * magnitudes - table[low] - table[high]
    rounds_up = {"rint": (excess > 0) | ((excess == 0) & ((low % 2 == 1) | (dtype == "hif8"))), "round": excess >= 0,
                 "floor": values < 0, "ceil": values > 0, "trunc": False, "odd": low % 2 == 0}[rounding]
    return np.copysign(table[np.where(rounds_up, high, low)], values)
