"""A table of measured times, and the model's prediction of each."""
import csv
import io
import math
import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import npuwave
from npuwave import Error

Point = Mapping[str, str]  # values for the chip's parameters

REQUIRED_COLUMNS = ("chip", "scenario", "measured_us")
OPTIONAL_COLUMNS = ("settings", "held_out", "sample", "kind", "reduced")
PIPES = ("scalar", "vec", "mac", "mte1", "mte2", "mte3", "fixpipe")  # each may have a column, such as vec_us
BOOLEAN_VALUES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}


class Measurement(NamedTuple):
    number: int  # 1-based, excluding the header
    location: str
    chip: str
    scenario: str
    settings: Mapping[str, str]
    us: float
    held_out: bool
    sample: str  # rows that were measured together, and are left out together
    kind: str
    reduced_settings: Mapping[str, str]  # they replace those in `settings` while slopes are measured
    pipe_us: Mapping[str, float]

    @property
    def kernel(self) -> str:
        return " ".join([Path(self.scenario).stem, *map("=".join, self.settings.items())])


def is_file_path(name: str) -> bool:
    return "/" in name or name.lower().endswith(".lua")


def _parse_time(cells: Mapping[str, str], column: str) -> float:
    try:
        us = float(cells[column])
    except ValueError:
        us = math.nan
    if not 0 < us < math.inf:
        raise ValueError(f"{column} is '{cells[column]}', not a positive number such as 12.5")
    return us


def _parse_settings(text: str) -> dict[str, str]:
    settings = [token.partition("=") for token in shlex.split(text)]
    for name, equals, _ in settings:
        if not equals:
            raise ValueError(f"the setting '{name}' is not NAME=VALUE")
    return {name: value for name, _, value in settings}


def _parse_row(cells: Mapping[str, str], number: int, location: str, directory: Path) -> Measurement:
    for name in REQUIRED_COLUMNS:
        if not cells.get(name):
            raise ValueError(f"{name} is empty")
    held_out = BOOLEAN_VALUES.get(cells.get("held_out", "").lower())
    if held_out is None:
        raise ValueError(f"held_out is '{cells['held_out']}', not yes or no")
    chip, scenario = (str(directory / name) if is_file_path(name) else name
                      for name in (cells["chip"], cells["scenario"]))
    return Measurement(number, location, chip, scenario, _parse_settings(cells.get("settings", "")),
                       _parse_time(cells, "measured_us"), held_out, cells.get("sample") or Path(scenario).stem,
                       cells.get("kind", ""), _parse_settings(cells.get("reduced", "")),
                       {pipe: _parse_time(cells, f"{pipe}_us") for pipe in PIPES if cells.get(f"{pipe}_us")})


def read_measurements(path: Path) -> list[Measurement]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{path}: invalid UTF-8; save it as 'CSV UTF-8'") from None
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.lstrip().partition("\n")[0].count))
    rows = ([cell.strip() for cell in row] for row in reader if any(map(str.strip, row)))
    measurements: list[Measurement] = []
    try:
        names = [name.lower() for name in next(rows, [])]
        for name in REQUIRED_COLUMNS:
            if name not in names:
                columns = ", ".join(REQUIRED_COLUMNS + OPTIONAL_COLUMNS)
                raise ValueError(f"missing column '{name}'; the columns are {columns}")
        for row in rows:
            if any(row[len(names):]):
                raise ValueError(f"{len(row)} cells for {len(names)} columns; the decimal separator must be '.'")
            measurements.append(_parse_row(dict(zip(names, row)), len(measurements) + 1, f"{path}:{reader.line_num}",
                                           path.parent))
    except (ValueError, csv.Error) as error:
        raise Error(f"{path}:{max(reader.line_num, 1)}: {error}") from None
    if not measurements:
        raise Error(f"{path}: no measurements")
    return measurements


class Simulation(NamedTuple):
    us: float
    pipe_us: Mapping[str, float]  # the mean busy time of each pipe in the first task


class Model:
    """Simulates each distinct combination of a kernel and a point only once."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.cache: dict[str, Simulation] = {}

    def simulate_rows(self, rows: Sequence[Measurement], points: Sequence[Point]) -> list[list[Simulation]]:
        """Returns the simulations indexed by point and then by row."""
        def make_key(row: Measurement, point: Point) -> str:
            return repr((row.chip, row.scenario, row.settings, point))

        uncached = {make_key(row, point): (row, point) for point in points for row in rows
                    if make_key(row, point) not in self.cache}
        with ThreadPoolExecutor(self.jobs) as pool:
            self.cache.update(zip(uncached, pool.map(lambda job: _simulate_row(*job), uncached.values())))
        return [[self.cache[make_key(row, point)] for row in rows] for point in points]

    def predict_times(self, rows: Sequence[Measurement], points: Sequence[Point]) -> list[list[float]]:
        """As simulate_rows, but returns only the times in microseconds."""
        return [[simulation.us for simulation in simulations] for simulations in self.simulate_rows(rows, points)]


def _simulate_row(row: Measurement, point: Point) -> Simulation:
    try:
        summary = npuwave.run(row.scenario, {**row.settings, **point}, chip=row.chip)
    except Error as error:
        raise Error(f"{row.location}: {error}") from None
    if summary["status"] != "ok":
        values = "".join(f" with {name}={value}" for name, value in point.items())
        errors = [finding["message"] for finding in summary["findings"] if finding["severity"] == "error"]
        raise Error(f"{row.location}: the status is '{summary['status']}'{values}: {''.join(errors[:1])}")
    pipe_us = {pipe: task[key] / 1000 for task in summary["tasks"][:1] for core in ("aiv", "aic") for pipe in PIPES
               if (key := f"{core}_{pipe}_time_ns") in task}
    return Simulation(summary["results"].get("us") or summary["time_ns"] / 1000, pipe_us)
