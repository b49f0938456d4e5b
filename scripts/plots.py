"""Plotting functions shared by studies and reports."""
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure  # type: ignore[import]

Axes = Any  # Debian's matplotlib has no types

MAX_MARKERS = 32


class Curve(NamedTuple):
    label: str
    xs: Sequence[float]
    ys: Sequence[float]  # NaN leaves a gap


class Scale(NamedTuple):
    label: str
    ticks: Mapping[float, str] = {}  # if empty, matplotlib chooses the ticks
    logarithmic: bool = False


def create_figure(width_inches: float, height_inches: float) -> Any:
    return Figure(figsize=(width_inches, height_inches), dpi=90, layout="constrained")


def set_ticks(axis: Any, ticks: Mapping[float, str]) -> None:
    """Sets `ticks` on `axis`; rotates long x-axis labels."""
    labels_overlap = axis.axis_name == "x" and len(ticks) * max(map(len, ticks.values()), default=0) > 48
    rotation = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if labels_overlap else {}
    axis.set_ticks(list(ticks), list(ticks.values()), **rotation)
    axis.set_ticks([], minor=True)


def draw_curves(axes: Axes, curves: Sequence[Curve], x: Scale, y_label: str, from_zero: bool = True) -> None:
    # Open markers of different shapes stay visible where lines coincide.
    for curve, marker in zip(curves, itertools.cycle("os^xDv+p")):
        axes.plot(curve.xs, curve.ys, marker=marker, fillstyle="none", markevery=1 + len(curve.xs) // MAX_MARKERS)
    if x.logarithmic:
        axes.set_xscale("log", base=2)
    if x.ticks:
        set_ticks(axes.xaxis, x.ticks)
    if from_zero:
        axes.update_datalim([(1, 0)], updatex=False)
    axes.autoscale_view()
    axes.set(xlabel=x.label, ylabel=y_label)
    axes.grid(alpha=0.3)


def add_legend(parent: Any, handles: Sequence[Any], labels: Sequence[str], **placement: Any) -> None:
    # Labels are set afterwards, because matplotlib omits those that start with "_".
    legend = parent.legend(handles, ["-"] * len(labels), fontsize="small", **placement)
    for text, label in zip(legend.get_texts(), labels):
        text.set_text(label)
