"""Formats numbers, units and user-supplied text for a page."""
import math
import re

# The suffix of a result's name determines its unit. A qualifier such as "_a_tile" may follow it.
UNITS_BY_NAME = {"gb_per_s": "GB/s", "ns": "ns", "us": "µs", "ms": "ms", "cycles": "cycles", "ck": "DRAM clocks",
                 "bytes": "B", "percent": "%", "tera_ops": "TOP/s", "tflops": "TFLOP/s", "j": "J"}
UNIT_SCALES = {
    "ns": (1000, ["ns", "µs", "ms", "s"]),
    "B": (1024, ["B", "KiB", "MiB", "GiB", "TiB"]),
    "nJ": (1000, ["nJ", "µJ", "mJ", "J"]),
    "GB/s": (1000, ["GB/s", "TB/s"]),
    "GOP/s": (1000, ["GOP/s", "TOP/s", "POP/s"]),
    "Hz": (1000, ["Hz", "kHz", "MHz", "GHz"]),
}
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def infer_unit(result: str) -> str:
    name = "_" + re.sub("_an?_[a-z]+$", "", result)
    return next((unit for suffix, unit in UNITS_BY_NAME.items() if name.endswith(f"_{suffix}")), "")


def append_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def format_number(value: float, digits: int = 4) -> str:
    """Formats `value` with at least `digits` significant digits, and its entire integer part."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def select_unit(value: float, unit: str) -> tuple[float, str]:
    """Returns the multiple of `unit` that suits `value`, as (scale factor, name)."""
    if unit == "J":
        size, name = select_unit(value * 1e9, "nJ")
        return size * 1e-9, name
    base, units = UNIT_SCALES.get(unit, (1, [unit]))
    exponent = sum(abs(value) >= base ** power for power in range(1, len(units)))
    return base ** exponent, units[exponent]


def format_quantity(value: float, unit: str, digits: int = 4) -> str:
    size, scaled_unit = select_unit(value, unit)
    return f"{format_number(value / size, digits)} {scaled_unit}".rstrip()


def format_percent(share: float) -> str:
    return f"{share:.0%}" if abs(share) >= 0.0995 or not share else f"{share:.1%}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def parse_number(text: str) -> float:
    """Returns NaN if `text` is not a number, or is large enough to overflow an axis."""
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if abs(value) < 1e300 else math.nan


def get_file_name(path: str) -> str:
    return path.rpartition("/")[2]


def replace_unprintable(text: str) -> str:
    return UNPRINTABLE.sub("\ufffd", text)


def shorten_text(text: str, width: int = 40) -> str:
    """Returns `text` as one line of at most `width` characters. Keeps both ends, which distinguish long names."""
    text = " ".join(replace_unprintable(text).split())
    return text if len(text) <= width else f"{text[:width // 2]}…{text[width // 2 + 1 - width:]}"
