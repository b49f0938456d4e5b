"""Quotes source lines from the sources.json that a run keeps."""
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pages import formatting, inputs

MAX_LINE_LENGTH = 240


class Line(NamedTuple):
    location: str  # file:line, without directories
    text: str
    is_referenced: bool  # False for a context line


class Sources:
    def __init__(self, path: Path) -> None:
        texts = inputs.read_json(path, inputs.SOURCES) if path.exists() else {}
        self.files = {name: re.split("\r\n|\n\r|\n|\r", text) for name, text in texts.items()}  # as Lua counts lines

    def _get_file_lines(self, file: str) -> list[str]:
        """`explain` gives `file` as a base name, which is resolved only if it is unique."""
        matches = [lines for name, lines in self.files.items() if formatting.get_file_name(name) == file]
        return self.files.get(file) or (matches[0] if len(matches) == 1 else [])

    def get_line(self, location: str) -> str:
        """Returns the source line at `location`, or "" if it is unknown."""
        file, _, number = location.rpartition(":")
        line = "".join(self._get_file_lines(file)[int(number) - 1:int(number)]).rstrip() if number.isdigit() else ""
        return line if len(line) <= MAX_LINE_LENGTH else line[:MAX_LINE_LENGTH] + "…"

    def build_listing(self, locations: Iterable[str], context: int = 0) -> list[Line]:
        """Returns the lines at `locations` in source order, each with `context` lines before and after."""
        referenced = {(file, int(number))
                      for file, _, number in (location.rpartition(":") for location in locations) if file}
        with_context = {(file, number + offset) for file, number in referenced
                        for offset in range(-context, context + 1)}
        lines = (Line(f"{formatting.get_file_name(file)}:{number}", self.get_line(f"{file}:{number}"),
                      (file, number) in referenced)
                 for file, number in sorted(with_context))
        shown = [line for line in lines if line.is_referenced or line.text]
        indent = min((len(line.text) - len(line.text.lstrip()) for line in shown if line.text), default=0)
        return [line._replace(text=line.text[indent:]) for line in shown]
