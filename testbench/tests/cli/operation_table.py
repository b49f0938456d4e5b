"""The product's own table of operations, as `npuwave list --reference` prints it."""
import functools
import re
import subprocess
from typing import NamedTuple

from support import PROGRAM, TIMEOUT_SECONDS
from vector_reference import INTEGER_BITS, REAL_FORMATS, get_bits

DTYPES = [*INTEGER_BITS, *REAL_FORMATS]


class Form(NamedTuple):
    """One operation on one pair of types."""

    name: str
    arguments: list[str]
    source: str
    result: str
    note: str  # the text in parentheses, such as the rounding modes
    use: str  # the variant, or ""
    rate: str
    issues_alone: bool
    modes: list[str]

    @property
    def element_bytes(self) -> int:
        return max(get_bits(self.source), get_bits(self.result), 8) // 8

    @property
    def cycles(self) -> float:
        """The cycles for 256 B of the wider type."""
        match = re.match(r"(\d+) (B|elements) (?:a cycle|in (\d+) cycles)", self.rate)
        assert match, self
        return 256 / int(match[1]) * int(match[3] or 1) / (1 if match[2] == "B" else self.element_bytes)


def expand_types(names: list[str]) -> list[str]:
    """Replaces each group, such as b16, with its types."""
    return [dtype for name in names for dtype in DTYPES if name in (dtype, f"b{max(get_bits(dtype), 8)}")]


@functools.cache
def read_reference() -> str:
    return subprocess.run([PROGRAM, "list", "--reference"], check=True, capture_output=True, text=True,
                          timeout=TIMEOUT_SECONDS).stdout.partition("\n# Operations\n")[2]


@functools.cache
def read_forms(instruction_set: str, name_pattern: str) -> list[Form]:
    """Returns the forms of the operations whose names match `name_pattern`."""
    forms = []
    for name, arguments, text in re.findall(rf"^`({name_pattern})(?:\((.*?)\))?`:(.*?)(?=^## |\Z)", read_reference(),
                                            re.M | re.S):
        modes = "".join(re.findall(r"^- Modes: (.*)", text, re.M)).replace(",", "").split()
        rows = re.findall(r"^\| ((?:ascend|mlu).*?) \| (?:(.*?): )?(.*?)(?: \((.*)\))?(?:; .*?)? \| (.*?) ?\|$", text,
                          re.M)
        assert len(rows) == text.count("\n| ") - 1, name
        for sets, use, types, note, rate in rows:
            sources, _, results = types.partition(" to ")
            assert set(f"{sources}, {results or 'b8'}".split(", ")) <= {*DTYPES, "b8", "b16", "b32", "b64"}, types
            forms += [Form(name, arguments.split(", "), source, result or source, note, use, rate,
                           "issues on one" in text or "issues alone" in rate, modes)
                      for source in expand_types(sources.split(", ")) for result in results.split(", ")
                      if instruction_set in sets.split(", ")]
    assert forms, name_pattern
    return forms
