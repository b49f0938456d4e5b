"""Bounded least squares on the logarithm of predicted over measured time."""
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from scipy.optimize import least_squares  # type: ignore[import]

from calibration.measurements import Measurement, Model, Point
from npuwave import Error

Vector = Any  # of numpy

QUANTITY = re.compile(r"(\d+(?:\.(\d+))?)([A-Za-z/%]*)")
# A fraction of the range. Any change reorders commands, and a smaller step would measure only that noise.
DIFFERENCE_STEP = 0.1


class FitParameter(NamedTuple):
    """One unknown, assigned to all of `names`. A position maps [0, 1] logarithmically onto [`low`, `high`]."""
    names: Sequence[str]
    low: float
    start: float
    high: float
    decimals: int
    unit: str

    def format_value(self, value: float) -> str:
        return f"{value:.{self.decimals}f}{self.unit}"

    def compute_value(self, position: float) -> float:
        return float(round(self.low * (self.high / self.low) ** position, self.decimals))

    def compute_position(self, value: float) -> float:
        return float(numpy.log(value / self.low) / numpy.log(self.high / self.low))

    def perturb_position(self, position: float) -> float:
        """Returns the position of a different representable value, offset from `position` towards 0.5."""
        sign, current = 1 if position < 0.5 else -1, self.compute_value(position)
        distance = max(abs(self.compute_value(position + sign * DIFFERENCE_STEP) - current), 10.0 ** -self.decimals)
        return self.compute_position(current + sign * distance)


def parse_parameter(text: str, origin: str = "--fit") -> FitParameter:
    names, _, bounds = text.partition("=")
    parts = [QUANTITY.fullmatch(part) for part in bounds.split(":")]
    matches = [part for part in parts if part]
    if not all(names.split(",")) or len(matches) != len(parts) or len(matches) not in (2, 3):
        raise Error(f"{origin} {text}: expected NAME=LOW:HIGH or NAME=LOW:START:HIGH, "
                    "as in dram.way_latency=40ns:160ns")
    if len({part[3] for part in matches}) > 1:
        raise Error(f"{origin} {text}: all values must have the same unit")
    low, *middle, high = (float(part[1]) for part in matches)
    start = middle[0] if middle else (low * high) ** 0.5
    if not 0 < low <= start <= high or low == high:
        raise Error(f"{origin} {text}: the values must be positive and increasing")
    # An unqualified name could also match a scenario parameter, and those must not be fitted.
    qualified_names = [name if "." in name else f"chip.{name}" for name in names.split(",")]
    return FitParameter(qualified_names, low, start, high, max(len(part[2] or "") for part in matches), matches[0][3])


def create_point(parameters: Sequence[FitParameter], values: Sequence[float]) -> Point:
    return {name: parameter.format_value(value) for parameter, value in zip(parameters, values)
            for name in parameter.names}


class Fit:
    def __init__(self, model: Model, rows: Sequence[Measurement], parameters: Sequence[FitParameter]) -> None:
        self.model, self.rows, self.parameters = model, rows, parameters
        self.costs: dict[tuple[float, ...], float] = {}
        self.has_effect = numpy.zeros(len(parameters),
                                      dtype=bool)  # per parameter: whether it has changed any prediction

    def find_best_values(self, steps: int) -> Sequence[float]:
        """Returns the evaluated values with the lowest cost, after at most `steps` iterations."""
        # SciPy's initial step size is the norm of the start vector, so positions are shifted to [1, 2].
        start = [1 + parameter.compute_position(parameter.start) for parameter in self.parameters]
        least_squares(lambda x: self.compute_residuals([x - 1])[0], start, lambda x: self.compute_jacobian(x - 1),
                      bounds=(1, 2), max_nfev=steps, xtol=0.003, ftol=0.02)
        return min((cost, values) for values, cost in self.costs.items())[1]

    def compute_residuals(self, positions: Sequence[Vector]) -> Vector:
        candidates = [tuple(parameter.compute_value(coordinate)
                            for parameter, coordinate in zip(self.parameters, position)) for position in positions]
        times = self.model.predict_times(self.rows, [create_point(self.parameters, values) for values in candidates])
        residuals = numpy.log(numpy.array(times) / [row.us for row in self.rows])
        for values, residual in zip(candidates, residuals):
            if values not in self.costs:
                self.costs[values] = float(numpy.sqrt(numpy.mean(residual ** 2)))
                texts = (f"{parameter.names[0]}={parameter.format_value(value)}"
                         for parameter, value in zip(self.parameters, values))
                print(f"RMS error {self.costs[values]:6.1%} with", *texts, file=sys.stderr, flush=True)
        return residuals

    def compute_jacobian(self, position: Vector) -> Vector:
        current = numpy.array([parameter.compute_position(parameter.compute_value(coordinate))
                               for parameter, coordinate in zip(self.parameters, position)])
        steps = numpy.array([parameter.perturb_position(coordinate)
                             for parameter, coordinate in zip(self.parameters, current)]) - current
        base, *perturbed = self.compute_residuals([current, *(current + numpy.diag(steps))])
        jacobian = (numpy.array(perturbed) - base).T / steps
        self.has_effect |= jacobian.any(axis=0)
        return jacobian
