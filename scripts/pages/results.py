"""A sweep's results.csv, read with the help of its sweep.json."""
import csv
import itertools
import math
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pages import InputError, Json, formatting, inputs

UNIT_NAMES = {"cy": "cycles", "B/cy": "B/cycle", "ps": "ns"}
STDDEV_SUFFIX = "_stddev"
FORMULA_GUARD = re.compile("^'(?= *[-=+@\t\r\n])")


class Column(NamedTuple):
    title: str
    group: str
    unit: str
    help: str
    scale: float  # factor from the stored value to `unit`


class Point(NamedTuple):
    row: int  # 1-based
    values: tuple[str, ...]  # of the varied columns, then of each group of columns that change together
    status: str
    time_ns: float  # NaN unless `status` is "ok"
    results: list[str]
    stats: str  # joined by commas, which takes a twentieth of the memory
    message: str


class VariedParameter(NamedTuple):
    """A parameter that the sweep varied."""
    position: int  # index into `Point.values`
    title: str
    unit: str
    values: list[str]  # unique; ascending if numeric
    numbers: dict[str, float]  # empty unless every value is numeric
    members: tuple["VariedParameter", ...] = ()  # if it stands for several columns that change together


def _create_column(title: str, entry: Json) -> Column:
    name = entry["group"] if entry["group"] in ("read_stages_ns", "energy_j") else entry["name"]
    unit = entry.get("unit", formatting.infer_unit(name.removesuffix(STDDEV_SUFFIX)))
    return Column(title, entry["group"], UNIT_NAMES.get(unit, unit), entry.get("help", ""), 1e-3 if unit == "ps" else 1)


def _create_parameter(position: int, column: Column, entry: Json, points: Sequence[Point]) -> VariedParameter:
    values = list(dict.fromkeys(point.values[position] for point in points))
    numbers = {value: entry.get("numbers", {}).get(value, formatting.parse_number(value)) * column.scale
               for value in values}
    if entry.get("label") or any(map(math.isnan, numbers.values())):
        return VariedParameter(position, column.title, "", values, {})
    return VariedParameter(position, column.title, column.unit, sorted(values, key=numbers.__getitem__), numbers)


def _group_covarying(parameters: Sequence[VariedParameter], points: Sequence[Point]) -> list[list[VariedParameter]]:
    """Groups the `parameters` whose values determine each other."""
    groups = defaultdict(list)
    for parameter in parameters:
        indexes: dict[str, int] = {}
        partition = tuple(indexes.setdefault(point.values[parameter.position], len(indexes)) for point in points)
        groups[partition if len(indexes) > 1 else parameter.position].append(parameter)
    return list(groups.values())


def _read_legend(path: Path) -> Json:
    legend = inputs.read_json(path, inputs.LEGEND)
    order = ("(vary ){3}" if legend["sensitivity"] else "(vary )*") + "run run .*run "
    if not re.fullmatch(order, "".join(entry["group"] + " " for entry in legend["columns"])):
        raise inputs.create_format_error(path, "has missing or reordered columns")
    return legend


def _read_rows(path: Path, column_count: int) -> Iterator[list[str]]:
    csv.field_size_limit(sys.maxsize)
    with inputs.convert_read_errors(path), open(path, newline="", encoding="utf-8-sig", errors="replace") as file:
        reader = csv.reader(file)
        for row in reader:
            if len(row) != column_count:
                raise InputError(f"{path}:{reader.line_num}: the row has {len(row)} cells, expected {column_count}")
            yield row


def _unescape_cells(cells: Sequence[str]) -> list[str]:
    return [FORMULA_GUARD.sub("", cell) if cell[:1] == "'" else cell for cell in cells]


class Results:
    def __init__(self, path: Path) -> None:
        self.legend = _read_legend(path.with_name("sweep.json"))
        entries = self.legend["columns"]
        rows = _read_rows(path, len(entries))
        columns = [_create_column(title, entry) for title, entry in zip(_unescape_cells(next(rows, [])), entries)]
        varied_count = sum(column.group == "vary" for column in columns)
        results = slice(varied_count + 2,
                        varied_count + 2 + sum(column.group in ("effect", "results", "spread") for column in columns))
        stats = slice(results.stop, -1)
        self.result_columns, self.stat_columns = columns[results], columns[stats]
        self.points = [Point(number, tuple(_unescape_cells(row[:varied_count])), row[varied_count],
                             formatting.parse_number(row[varied_count + 1]) if row[varied_count] == "ok" else math.nan,
                             _unescape_cells(row[results]), ",".join(row[stats]), *_unescape_cells(row[-1:]))
                       for number, row in enumerate(rows, 1)]
        if not self.points:
            raise InputError(f"{path} has no points")
        self.varied_columns = [_create_parameter(position, columns[position], entries[position], self.points)
                               for position in range(varied_count)]
        self.label = next((column for column, entry in zip(self.varied_columns, entries) if entry.get("label")), None)
        self.parameters = [] if self.legend["sensitivity"] else self._create_independent_parameters(entries)
        self.ok_points = [point for point in self.points if not math.isnan(point.time_ns)]
        self.points_by_values = {self._get_values(point): point for point in self.points}
        self.seed_count = int(self.legend.get("seeds", 1))

    def _create_independent_parameters(self, entries: Sequence[Json]) -> list[VariedParameter]:
        """Merges columns that change together. The names of a points file stand for all of its columns."""
        if self.label:
            members = tuple(column for column, entry in zip(self.varied_columns, entries)
                            if entry.get("from_points_file"))
            return [self.label._replace(members=members),
                    *(column for column in self.varied_columns if column is not self.label and column not in members)]
        return [self._merge_columns(group) if group[1:] else group[0]
                for group in _group_covarying(self.varied_columns, self.points)]

    def _merge_columns(self, members: Sequence[VariedParameter]) -> VariedParameter:
        self.points = [point._replace(values=(*point.values,
                                              ", ".join(point.values[member.position] for member in members)))
                       for point in self.points]
        return VariedParameter(len(self.points[0].values) - 1, ", ".join(member.title for member in members), "",
                               list(dict.fromkeys(point.values[-1] for point in self.points)), {}, tuple(members))

    def _get_values(self, point: Point, excluded: VariedParameter | None = None) -> tuple[str, ...]:
        return tuple(point.values[parameter.position] for parameter in self.parameters if parameter is not excluded)

    def find_result(self, group: str, name: str) -> int | None:
        """Returns the index into `Point.results` of the column `name` of `group`, whatever prefix its title has."""
        entries = self.legend["columns"][len(self.varied_columns) + 2:]
        return next((index for index, entry in enumerate(entries[:len(self.result_columns)])
                     if (entry["group"], entry["name"]) == (group, name)), None)

    def is_grid(self) -> bool:
        """Returns whether the points cover every combination of values."""
        return len(self.points_by_values) == math.prod(len(parameter.values) for parameter in self.parameters)

    def get_modified_point(self, point: Point, *changes: tuple[VariedParameter, str]) -> Point:
        """Returns the grid point that equals `point` with `changes` applied."""
        values = list(point.values)
        for parameter, value in changes:
            values[parameter.position] = value
        return self.points_by_values[tuple(values[parameter.position] for parameter in self.parameters)]

    def compute_effect(self, parameter: VariedParameter) -> "Effect | None":
        """Returns None if no two successful points differ only in `parameter`."""
        groups = defaultdict(list)
        for point in self.ok_points:
            groups[self._get_values(point, excluded=parameter)].append(point)
        peers = [group for group in groups.values() if len({point.values for point in group}) > 1]
        if not peers:
            return None
        times = [[point.time_ns for point in group] for group in peers]
        ratios = [max(group_times) / min(group_times) if min(group_times) else 1 for group_times in times]
        measured = [column.group != "effect" for column in self.result_columns]
        has_no_effect = all(len({(point.time_ns, point.stats, *itertools.compress(point.results, measured))
                                 for point in group}) == 1 for group in peers)
        return Effect(statistics.median(ratios), max(ratios), has_no_effect)


class Effect(NamedTuple):
    """The ratio of slowest to fastest time, among points that differ in only one parameter."""
    median: float
    maximum: float
    has_no_effect: bool
