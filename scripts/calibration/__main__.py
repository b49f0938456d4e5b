"""Prints the model's times beside measured ones. With --fit, it first fits a chip to them and writes an overlay."""
import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from calibration import comparison, cross_validation, fitting, measurements, overlay
from calibration.measurements import Measurement, Model, Point
from npuwave import Error

PUBLISHED_MEASUREMENTS = Path(__file__).resolve().parents[2] / "testbench/silicon/measurements.csv"
BAD_INPUT, INTERRUPTED = 2, 130


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/calibrate", description=__doc__)
    add = parser.add_argument
    add("table", nargs="?", type=Path, default=PUBLISHED_MEASUREMENTS, metavar="MEASUREMENTS.csv",
        help="with the columns chip, scenario, settings, measured_us and held_out; the default is the vendor's")
    add("--chip", help="select only this chip's rows")
    add("--rows", metavar="1,4-6", help="select only these rows")
    add("--netlist", metavar="CHIP", help="run them on this chip instead, such as an earlier overlay")
    add("--fit", action="append", default=[], metavar="NAME=LOW:HIGH",
        help="a parameter and its plausible range, or LOW:START:HIGH; repeatable. NAME,NAME ties two together")
    add("--cross-validate", type=Path, metavar="UNKNOWNS.csv",
        help="also predict each sample from a fit of these unknowns to the other samples")
    add("--steps", type=parse_positive_int, default=8, metavar="N", help="maximum number of fit iterations (8)")
    add("-o", "--overlay", type=Path, default=Path("calibrated.lua"), metavar="FILE", help="(calibrated.lua)")
    add("--plot", type=Path, metavar="FILE", help="draw the comparison, as .png, .svg or .pdf")
    add("-j", "--jobs", type=parse_positive_int, default=len(os.sched_getaffinity(0)), metavar="N",
        help="number of parallel runs")
    return parser.parse_args()


def select_numbered_rows(text: str, rows: Sequence[Measurement]) -> list[Measurement]:
    selected: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= len(rows):
            raise Error(f"--rows {text}: '{part}' is not a row or a range within 1-{len(rows)}")
        selected.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return [row for row in rows if row.number in selected]


def select_rows(arguments: argparse.Namespace) -> list[Measurement]:
    rows = measurements.read_measurements(arguments.table)
    rows = select_numbered_rows(arguments.rows, rows) if arguments.rows else rows
    selected = [row for row in rows if arguments.chip in (None, row.chip, Path(row.chip).name)]
    if not selected:
        raise Error(f"no row matches --chip '{arguments.chip}'; available: {', '.join(get_chip_names(rows))}")
    if (arguments.fit or arguments.netlist) and len(get_chip_names(selected)) > 1:
        raise Error(f"the rows are for {' and '.join(get_chip_names(selected))}: choose one with --chip")
    return [row._replace(chip=arguments.netlist or row.chip) for row in selected]


def get_chip_names(rows: Sequence[Measurement]) -> list[str]:
    return sorted({row.chip for row in rows})


def fit_parameters(model: Model, rows: Sequence[Measurement], arguments: argparse.Namespace) -> Point:
    parameters = [fitting.parse_parameter(text) for text in arguments.fit]
    names = [name for parameter in parameters for name in parameter.names]
    if len(set(names)) < len(names):
        raise Error(f"duplicate --fit parameter {max(names, key=names.count)}")
    module = overlay.get_module_name(rows[0].chip, arguments.overlay)
    rows = [row for row in rows if not row.held_out]
    if len(rows) < len(parameters):
        raise Error(f"{len(parameters)} unknowns exceed the count of rows that are not held out, {len(rows)}")

    search = fitting.Fit(model, rows, parameters)
    values = search.find_best_values(arguments.steps)
    if not search.has_effect.all():
        ineffective = [parameter.names[0]
                       for parameter, has_effect in zip(parameters, search.has_effect) if not has_effect]
        raise Error(f"no prediction depends on {' or '.join(ineffective)}: omit it, or start where it is limiting")
    for parameter, value in zip(parameters, values):
        remark = ", the end of its range: a mechanism may be missing" if value in (parameter.low,
                                                                                   parameter.high) else ""
        print(f"{','.join(parameter.names)} = {parameter.format_value(value)}{remark}")
    point = fitting.create_point(parameters, values)
    source = f"rows {', '.join(str(row.number) for row in rows)} of {arguments.table.name}"
    arguments.overlay.write_text(overlay.format_overlay(module, point, source))
    print(f"Wrote {arguments.overlay}\n", flush=True)
    return point


def check_outputs(arguments: argparse.Namespace) -> None:
    """Validates the output paths before the simulations, which may be slow."""
    if arguments.plot and arguments.plot.suffix not in (".png", ".svg", ".pdf"):
        raise Error(f"{arguments.plot}: the --plot file name must end in .png, .svg or .pdf")
    for path in (arguments.plot, arguments.fit and arguments.overlay):
        if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
            raise Error(f"cannot write {path}")


def main() -> int:
    arguments = parse_arguments()
    try:
        rows, model = select_rows(arguments), Model(arguments.jobs)
        check_outputs(arguments)
        if arguments.fit and arguments.cross_validate:
            raise Error("--cross-validate starts from the chip's own values, so it cannot be combined with --fit")
        unknowns = cross_validation.read_unknowns(arguments.cross_validate) if arguments.cross_validate else []
        point = fit_parameters(model, rows, arguments) if arguments.fit else {}
        predictions = [comparison.Prediction(row, *simulation)
                       for row, simulation in zip(rows, model.simulate_rows(rows, [point])[0])]
        if unknowns:
            predictions = cross_validation.add_left_out_times(model, predictions, unknowns)
        print(comparison.format_report(predictions))
        if arguments.plot:
            comparison.draw_comparison(predictions, arguments.plot)
    except (Error, OSError) as error:
        print(f"calibrate: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main())
