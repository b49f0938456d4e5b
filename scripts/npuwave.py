"""Runs and sweeps npuwave from Python, through its command line.

    rows = npuwave.sweep("read_latency", {"l2.read_latency": range(10, 50, 10)})
    pandas.DataFrame(rows).plot(x="l2.read_latency", y="hit_ns")

The program is $NPUWAVE, or else the one built or installed with this file, or else the one on the path.
"""
import contextlib
import csv
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

__all__ = ["Error", "Row", "Value", "run", "sensitivity", "sweep"]

Value = str | int | float | bool
Row = dict[str, Any]
File = str | os.PathLike[str]


class Error(Exception):
    """Invalid input, or no result. A run that fails or hangs does not raise: check its `status`."""


def run(scenario: File, settings: Mapping[str, Value] = {}, *, chip: File | None = None, out: File | None = None,
        options: Sequence[str] = (), arguments: Sequence[str] = ()) -> dict[str, Any]:
    """Runs `scenario` and returns its summary. If `out` is given, the summary and the trace are written there.

    For an Ascend C program, the setting "define.NAME" defines a macro, and `arguments` go to its `main`.
    """
    summary: dict[str, Any] = _run_command("run", scenario, settings, chip, out,
                                           options if out else ["--no-trace", *options], arguments)
    return summary


def sweep(scenario: File, vary: Mapping[str, str | Iterable[Value]] = {}, settings: Mapping[str, Value] = {}, *,
          points: Iterable[Mapping[str, Value]] = (), chip: File | None = None, out: File | None = None,
          seeds: int = 1, minimize: str | Iterable[str] = (), maximize: str | Iterable[str] = (),
          baseline: str | int | None = None, options: Sequence[str] = ()) -> list[Row]:
    """Returns the rows of results.csv, with numeric values converted. If `out` is given, the sweep resumes there.

    Every row has every key; an empty cell is None. `minimize` and `maximize` name one or more columns.
    Each value of `vary` is a collection, or a range such as "1:64:x2". Each of `points` is combined with all of them.
    """
    point_list = list(points)
    arguments = [f"--vary={name}={_format_value_list(values)}" for name, values in vary.items()]
    for option, columns in ("minimize", minimize), ("maximize", maximize):
        arguments += [f"--{option}={column}" for column in ([columns] if isinstance(columns, str) else columns)]
    if seeds != 1:
        arguments.append(f"--seeds={seeds}")
    if baseline is not None:
        arguments.append(f"--baseline={baseline}")
    for index, point in enumerate(point_list):
        if point.keys() != point_list[0].keys():
            raise Error(f"points[{index}] has the keys {list(point)}, but points[0] has {list(point_list[0])}")
    with tempfile.NamedTemporaryFile("w", suffix=".csv", encoding="utf-8", newline="",
                                     dir=_create_directory(out)) as file:
        if point_list:
            writer = csv.DictWriter(file, list(point_list[0]))
            writer.writeheader()
            writer.writerows({name: _format_value(value) for name, value in point.items()} for point in point_list)
            file.flush()
            arguments.append(f"--points={file.name}")
        rows = _run_command("sweep", scenario, settings, chip, out, [*arguments, *options])
    point_names = list(point_list[0]) if point_list else []
    titles = list(rows[0])[:len(point_names) + len(vary)]
    return _convert_columns(rows, [title for title in titles if not (title == "name" and title in point_names)])


def sensitivity(scenario: File, settings: Mapping[str, Value] = {}, *, only: str = "*", chip: File | None = None,
                out: File | None = None, seeds: int | None = None, options: Sequence[str] = ()) -> list[Row]:
    """Returns the baseline row, then a row per perturbed latency or depth matching `only`, by descending effect."""
    seed_options = [] if seeds is None else [f"--seeds={seeds}"]
    rows: list[Row] = _run_command("sweep", scenario, settings, chip, out,
                                   ["--sensitivity", f"--only={only}", *seed_options, *options])
    return rows


def _find_program() -> str:
    candidates = (Path(__file__).resolve().parent / path for path in ("../build/npuwave", "../../../bin/npuwave"))
    return os.environ.get("NPUWAVE") or str(next((path for path in candidates if path.exists()), "npuwave"))


def _create_directory(directory: File | None) -> File | None:
    if directory:
        os.makedirs(directory, exist_ok=True)
    return directory


def _format_value(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _format_value_list(values: str | Iterable[Value]) -> str:
    if isinstance(values, str):
        return values
    texts = [_format_value(value) for value in values]
    if any("," in text for text in texts):
        raise Error(f"a `vary` value in {texts} contains a comma; pass it in `points`")
    return ",".join(texts)


def _convert_columns(rows: list[Row], names: Iterable[str]) -> list[Row]:
    """Converts each of the columns `names` to numbers or booleans, if all its values parse as JSON."""
    for name in names:
        with contextlib.suppress(ValueError):
            for row, value in zip(rows, [json.loads(row[name]) for row in rows]):
                row[name] = value if isinstance(value, int | float) else row[name]
    return rows


def _run_command(command: str, scenario: File, settings: Mapping[str, Value], chip: File | None, out: File | None,
                 options: Sequence[str], program_arguments: Sequence[str] = ()) -> Any:
    if "--slurm" in options and not out:
        raise Error("--slurm requires `out`, a directory shared with the compute nodes")
    arguments = [f"--set={name}={_format_value(value)}" for name, value in settings.items()]
    if chip:
        arguments.append(f"--chip={os.fspath(chip)}")
    with tempfile.TemporaryDirectory() as temporary_directory, subprocess.Popen(
            [_find_program(), command, "--json", f"--out={os.fspath(out or temporary_directory)}", *arguments, *options,
             "--", scenario, *program_arguments],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
        try:
            output, error_output = process.communicate()
        except KeyboardInterrupt:  # a notebook interrupts only itself; the program must still cancel its Slurm tasks
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    if process.returncode not in (0, 1, 3) or not output:
        raise Error(error_output.strip() or f"npuwave exited with status {process.returncode}")
    return json.loads(output)
