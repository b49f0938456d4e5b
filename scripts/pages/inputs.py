"""Reads and validates the JSON files of an output directory.

A schema is `str`, `bool` or `float` (any finite number), a regular expression, `object` (any value), a list of one
schema, or a dictionary of schemas, in which a key that ends in "?" is optional and "*" matches every key.
"""
import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pages import InputError, Json

METADATA = {"version": str, "settings": {"input": str, "chip": str, "set": {"*": str}}}
FINDING = {"kind": str, "severity": str, "where": [re.compile(r"(?s)[^:]*|.*:[0-9]{1,9}")], "message": str,
           "count": float}
SUMMARY = {**METADATA, "status": str, "time_ns": float, "transactions": float, "results": {"*": object},
           "findings": [FINDING], "pipes": {"*": {"*": float}}, "read_stages_ns": {"*": float}, "stats": {"*": float},
           "energy_j?": {"total": float, "*": float}}
SOURCES = {"*": str}
LEGEND = {**METADATA, "sensitivity": bool, "seeds?": float, "baseline?": str,
          "objectives?": [{"column": str, "maximize": bool}],
          "columns": [{"name": str, "group": str, "unit?": str, "help?": str, "numbers?": {"*": float}}]}


@contextlib.contextmanager
def convert_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def create_format_error(path: Path, problem: str) -> InputError:
    return InputError(f"{path} {problem}, so this version of npuwave did not write it")


def _matches_type(value: Any, schema: Any) -> bool:
    if isinstance(schema, re.Pattern):
        return isinstance(value, str) and bool(schema.fullmatch(value))
    if schema is float:
        return isinstance(value, int | float) and abs(value) < 1e300
    return isinstance(value, schema if isinstance(schema, type) else type(schema))


def _find_schema_errors(value: Any, schema: Any, key_path: str) -> Iterator[str]:
    if not _matches_type(value, schema):
        yield f"has an unexpected value for '{key_path[1:]}'" if key_path else "is not a JSON object"
    elif isinstance(schema, list):
        for index, item in enumerate(value):
            yield from _find_schema_errors(item, schema[0], f"{key_path}[{index}]")
    elif isinstance(schema, dict):
        for key, value_schema in schema.items():
            for name in value if key == "*" else [key.removesuffix("?")]:
                if name in value:
                    yield from _find_schema_errors(value[name], value_schema, f"{key_path}.{name}")
                elif name == key:
                    yield f"has no '{f'{key_path}.{name}'[1:]}'"


def read_json(path: Path, schema: Json) -> Json:
    with convert_read_errors(path):
        text = path.read_text(encoding="utf-8", errors="replace")
    try:
        content: Json = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise create_format_error(path, "is nested too deeply, or contains an oversized number") from error
    if problem := next(_find_schema_errors(content, schema, ""), None):
        raise create_format_error(path, problem)
    return content
