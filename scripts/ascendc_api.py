#!/usr/bin/python3
"""Rewrites the last section of docs/ascendc.md: the functions, classes and macros that the Ascend C headers declare."""
import argparse
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "testbench/frontends/ascendc/include"
HEADING = "## Supported API\n"
# A header belongs to the first area whose pattern matches the start of its path, without "npuwave/".
AREAS = {
    "acl": r"acl/",
    "Platform and host tiling": r"tiling/|graph/|register/|securec|matmul/host",
    "Matmul": r"matmul|lib/matmul",
    "High-level API": r"library",
    "SIMT": r"simt",
    "Tensor API, in `Te`": r"layouts|layout_(patterns|tensors|operations)",
    "C API": r"c_",
    "Register-based vectors, in `Reg`": r"register_",
    "Debugging": r"vector_dump|debugging|print",
    "Memory-based vectors": r"vector_",
    "Copies and the cube": r"copies|layout_copies|cube|fixpipe|window_loads",
    "Synchronisation": r"sync|software_sync|group_barrier",
    "Tensors and queues": r"tensors|shape_info|queues|custom_pool|kernel_operator_list",
    "Scalar, system and tiling": r"",
}
INTERNAL_NAME = re.compile(r"nw_|NW_|cuda|__cuda|__wrap|__assert|operator")
# Each family is one entry of the table.
FAMILIES = {
    r"_r[dnuzoh]a?(_sat)?(_v\d)?(_sync)?$": "_r*",
    r"(?<=.)(?<!^asc)(_v\d)?(_sync)?$": "",
    r"^Get\w+?(MaxMinTmpSize|MaxTmpSize|MinTmpSize|TmpBufferFactorSize)$": r"Get*\1",
}
DECLARATION = re.compile(r"([|` ]*)-(\w+)Decl 0x\w+ .*?> (?:\S+:\d+|<scratch space>:\S+) (?:used |referenced )?"
                         r"(?:constexpr |inline )?(?:(class|struct) )?(\w+)")


def dump_syntax_tree(architecture: int) -> str:
    """A header that `architecture` lacks is an error, after which clang continues."""
    source = "".join(f'#include "{path}"\n' for path in sorted(HEADERS.rglob("*.h"))
                     if path.relative_to(HEADERS).parts[0] != "npuwave" and
                     (architecture == 3510 or "#error" not in path.read_text()))
    return subprocess.run(
        ["clang++-22", "-x", "cuda", "-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "--cuda-host-only", "-w",
         "-std=c++17", "-fsyntax-only", "-Xclang", "-ast-dump", "-Xclang", "-skip-function-bodies",
         f"-DNW_ASC_ARCHITECTURE={architecture}", "-DNW_ASC_CUBE_PASS=0", f"-I{HEADERS}", f"-idirafter{ROOT}",
         "-include", "npuwave/prelude.h", "-"], input=source, text=True, capture_output=True).stdout


def list_declarations(architecture: int) -> Iterator[tuple[str, str]]:
    """Yields the header and the name of each function and class of a public namespace."""
    path, public_indents = "", {1}
    for line in dump_syntax_tree(architecture).splitlines():
        paths = re.findall(r"[< ](/[^:]+):\d+:\d+", line)  # clang prints a path only where it changes
        path = paths[-1] if paths else path
        match = DECLARATION.match(line)
        if not match or len(match[1]) not in public_indents:
            continue
        indent, kind, keyword, name = len(match[1]), match[2], match[3], match[4]
        public_indents = {outer for outer in public_indents if outer <= indent}
        if not path.startswith(str(HEADERS)) or INTERNAL_NAME.match(name):
            continue
        if kind == "LinkageSpec" or (kind == "Namespace" and name not in ("nw", "Std")):
            public_indents.add(indent + 2)
        elif kind in ("Function", "FunctionTemplate", "ClassTemplate", "TypeAliasTemplate") or \
                (kind, keyword) == ("CXXRecord", "class"):
            yield path, name


def list_macros() -> Iterator[tuple[str, str]]:
    for path in HEADERS.rglob("*.h"):
        for name in re.findall(r"^#define ([A-Za-z]\w*)\(", path.read_text(), re.M):
            if not INTERNAL_NAME.match(name):
                yield str(path), name


def group_by_area(declarations: list[tuple[str, str]]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {area: set() for area in AREAS}
    for path, name in declarations:
        relative_path = str(Path(path).relative_to(HEADERS)).removeprefix("npuwave/")
        for pattern, replacement in FAMILIES.items():
            name = re.sub(pattern, replacement, name, count=1)
        names[next(area for area, pattern in AREAS.items() if re.match(pattern, relative_path))].add(name)
    return names


def format_section() -> str:
    names = group_by_area([*list_declarations(2201), *list_declarations(3510), *list_macros()])
    rows = [f"| {area} | {', '.join(f'`{name}`' for name in sorted(names[area]))} |\n" for area in AREAS if names[area]]
    return (f"{HEADING}\n`scripts/ascendc_api.py` generates this table of the functions, classes and macros of either "
            "chip from the headers.\nA `*` stands for a family, and the C API's suffixes `_sync` and `_v2` to `_v4` "
            "are omitted.\n\n| Area | Names |\n|---|---|\n" + "".join(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--print", action="store_true", help="print the section instead")
    if parser.parse_args().print:
        print(format_section(), end="")
    else:
        page = ROOT / "docs/ascendc.md"
        page.write_text(page.read_text().partition(HEADING)[0] + format_section())


if __name__ == "__main__":
    main()
