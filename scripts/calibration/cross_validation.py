"""Leave-one-sample-out prediction, on a model of log time that is linear in the unknowns' positions."""
import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy
from scipy.optimize import lsq_linear  # type: ignore[import]

from calibration.comparison import Prediction
from calibration.fitting import FitParameter, Vector, create_point, parse_parameter
from calibration.measurements import Measurement, Model
from npuwave import Error

# The weight of a position's distance from the middle of its range: an end of the range costs as much as an error of
# 5% in one row. An unknown that the remaining samples do not determine therefore returns to the middle.
PRIOR_WEIGHT = 0.1
# A smaller change of log time is the noise of reordered commands.
MIN_EFFECT = 0.005


class Unknown(NamedTuple):
    chip: str
    parameter: FitParameter  # its `start` is the chip's own value
    kinds: Sequence[str]  # of the rows that it can affect; empty for all

    def can_affect(self, row: Measurement) -> bool:
        return Path(row.chip).name == Path(self.chip).name and (not self.kinds or row.kind in self.kinds)


def read_unknowns(path: Path) -> list[Unknown]:
    reader = csv.DictReader(path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    unknowns = []
    for cells in reader:
        location = f"{path}:{reader.line_num}:"
        if not cells.get("chip") or (cells.get("unknown") or "").count(":") != 2:
            raise Error(f"{location} expected the columns chip and unknown, the latter as NAME=LOW:VALUE:HIGH")
        kinds = [kind.strip() for kind in (cells.get("kinds") or "").split("+") if kind.strip()]
        unknowns.append(Unknown(cells["chip"].strip(), parse_parameter(cells["unknown"].strip(), location), kinds))
    if not unknowns:
        raise Error(f"{path}: no unknowns")
    return unknowns


def _measure_slopes(model: Model, rows: Sequence[Measurement], unknown: Unknown) -> Vector:
    """Returns the derivative of each row's log time by the position of `unknown`."""
    parameter, slopes = unknown.parameter, numpy.zeros(len(rows))
    indexes = [index for index, row in enumerate(rows) if unknown.can_affect(row)]
    reduced_rows = [rows[index]._replace(settings={**rows[index].settings, **rows[index].reduced_settings})
                    for index in indexes]
    position = parameter.compute_position(parameter.start)
    perturbed_position = parameter.perturb_position(position)
    point = create_point([parameter], [parameter.compute_value(perturbed_position)])
    base_times, perturbed_times = numpy.array(model.predict_times(reduced_rows, [{}, point]))
    effects = numpy.log(perturbed_times / base_times)
    slopes[indexes] = numpy.where(abs(effects) < MIN_EFFECT, 0, effects) / (perturbed_position - position)
    return slopes


def _fit_steps(jacobian: Vector, residuals: Vector, positions: Vector) -> Vector:
    """Returns the changes of `positions` that minimize the residuals and the prior."""
    matrix = numpy.vstack([jacobian, PRIOR_WEIGHT * numpy.eye(len(positions))])
    targets = numpy.concatenate([-residuals, PRIOR_WEIGHT * (0.5 - positions)])
    return lsq_linear(matrix, targets, bounds=(-positions, 1 - positions)).x


def add_left_out_times(model: Model, predictions: Sequence[Prediction],
                       unknowns: Sequence[Unknown]) -> list[Prediction]:
    """Also prints each unknown's best value for all samples to standard error."""
    rows = [prediction.row for prediction in predictions]
    unknowns = [unknown for unknown in unknowns if any(map(unknown.can_affect, rows))]
    if not unknowns:
        raise Error("no unknown of --cross-validate has the chip and the kind of a selected row")
    jacobian = numpy.array([_measure_slopes(model, rows, unknown) for unknown in unknowns]).T
    times = numpy.array([prediction.us for prediction in predictions])
    residuals = numpy.log(times / [row.us for row in rows])
    positions = numpy.array([unknown.parameter.compute_position(unknown.parameter.start) for unknown in unknowns])
    samples, is_open = numpy.array([row.sample for row in rows]), numpy.array([not row.held_out for row in rows])
    for (chip, parameter, _), position in zip(unknowns, positions + _fit_steps(jacobian[is_open], residuals[is_open],
                                                                               positions)):
        print(f"{chip} {','.join(parameter.names)} is {parameter.format_value(parameter.start)}; all samples give "
              f"{parameter.format_value(parameter.compute_value(position))}", file=sys.stderr)
    for sample in set(samples):
        is_left_out = samples == sample
        is_fitted = is_open & ~is_left_out
        steps = _fit_steps(jacobian[is_fitted], residuals[is_fitted], positions)
        times[is_left_out] *= numpy.exp(jacobian[is_left_out] @ steps)
    return [prediction._replace(left_out_us=float(us)) for prediction, us in zip(predictions, times)]
