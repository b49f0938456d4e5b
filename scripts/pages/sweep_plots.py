"""The plots of a sweep."""
import math
import os
import statistics
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import matplotlib  # type: ignore[import]
from markupsafe import Markup

import plots
from pages import formatting, render
from pages.results import Point, Results, VariedParameter

MAX_TICKS, MAX_CURVES, MAX_BARS, MAX_VECTOR_DOTS = 12, 8, 24, 1000
MAX_ANNOTATIONS, BAR_LABEL_WIDTH = 16, 34
MAX_NUMBERED_COLUMNS, MAX_NUMBERED_ROWS = 10, 12
HEIGHT_INCHES = 3.2


class Metric(NamedTuple):
    title: str
    unit: str
    get_value: Callable[[Point], float]  # NaN unless the point's status is "ok"
    get_stddev: Callable[[Point], float] | None = None  # over the seeds

    @property
    def label(self) -> str:
        return formatting.append_unit(formatting.shorten_text(self.title, 30), self.unit)


class Perturbation(NamedTuple):
    new_value: str
    status: str
    change_percent: float  # NaN unless `status` is "ok"
    is_decrease: bool


class Parameter(NamedTuple):
    name: str
    value: str
    effect_percent: float
    noise_percent: float  # 0 with one seed
    perturbations: list[Perturbation]

    @property
    def is_non_monotonic(self) -> bool:
        changes = [perturbation.change_percent for perturbation in self.perturbations]
        return len(changes) == 2 and changes[0] * changes[1] > 0


def _subsample(values: Sequence[str], max_count: int) -> Sequence[str]:
    return values[::math.ceil(len(values) / max_count)]


def _shorten_distinctly(texts: Sequence[str], width: int) -> list[str]:
    """Shortens `texts` to `width`, or to more where that is needed to keep different texts different."""
    prefix_length = len(os.path.commonprefix(list(texts)))
    without_prefix = [f"…{text[prefix_length - 4:]}" for text in texts] if prefix_length > 8 else texts
    while width < max(map(len, texts), default=0):
        for candidates in texts, without_prefix:
            labels = [formatting.shorten_text(text, width) for text in candidates]
            if len(set(labels)) == len(set(texts)):
                return labels
        width *= 2
    return [formatting.shorten_text(text, width) for text in texts]


def _wrap_text(text: str, width: int) -> str:
    return textwrap.fill(formatting.replace_unprintable(text), width)


def _format_values(parameter: VariedParameter) -> dict[str, str]:
    """Returns a distinct label for each value. Numbers have no unit, except for sizes and frequencies."""
    if parameter.numbers:
        unit = parameter.unit if parameter.unit in ("B", "Hz") else ""
        labels = {value: formatting.format_quantity(number, unit, 6) for value, number in parameter.numbers.items()}
        if len(set(labels.values())) == len(labels):
            return labels
    return dict(zip(parameter.values, _shorten_distinctly(parameter.values, 20)))


def _format_points(results: Results, points: Sequence[Point]) -> list[str]:
    """Returns a distinct label for each of `points`: its name or values, and its row if those are repeated."""
    parameters = [parameter for parameter in results.parameters if parameter.values[1:]] or results.parameters
    columns = [_shorten_distinctly([point.values[parameter.position] for point in points], 2 * BAR_LABEL_WIDTH)
               for parameter in parameters]
    labels = [", ".join(column[index] for column in columns) for index in range(len(points))]
    counts = Counter(labels)
    return [label if counts[label] == 1 else f"{label} (row {point.row})" for label, point in zip(labels, points)]


def _format_label(parameter: VariedParameter) -> str:
    return formatting.append_unit(_wrap_text(parameter.title, 60), ""
                                  if parameter.unit in ("B", "Hz") else parameter.unit)


def _compute_positions(parameter: VariedParameter) -> dict[str, float]:
    return parameter.numbers or {value: index for index, value in enumerate(parameter.values)}


def _compute_spacing_deviation(xs: Sequence[float]) -> float:
    return statistics.pstdev(b - a for a, b in zip(xs, xs[1:])) / (xs[-1] - xs[0])


def _select_scale(parameter: VariedParameter) -> plots.Scale:
    """Returns a logarithmic scale if it spaces the values more evenly, else a linear one."""
    positions = _compute_positions(parameter)
    xs = [positions[value] for value in parameter.values]
    logarithmic = 0 < 8 * xs[0] <= xs[-1] and _compute_spacing_deviation([math.log(x)
                                                                          for x in xs]) < _compute_spacing_deviation(xs)
    spaced = [math.log(x) for x in xs] if logarithmic else xs
    ticks, last, labels = {}, -math.inf, _format_values(parameter)
    for value, position in zip(parameter.values, spaced):
        if position - last >= (spaced[-1] - spaced[0]) / MAX_TICKS:
            ticks[positions[value]], last = labels[value], position
    use_default_ticks = parameter.numbers and len(xs) > MAX_TICKS and not logarithmic and parameter.unit not in ("B",
                                                                                                                 "Hz")
    return plots.Scale(_format_label(parameter), {} if use_default_ticks else ticks, logarithmic)


def _mark_best(axes: plots.Axes, x: float, y: float) -> None:
    axes.plot(x, y, marker="o", markersize=12, fillstyle="none", color=render.TEXT_COLOR, markeredgewidth=1.2)


def _mark_failures(axes: plots.Axes, xs: Sequence[float]) -> None:
    if xs:
        axes.plot(xs, [0.03] * len(xs), "x", color=render.RED, markeredgewidth=1.5, markersize=6,
                  transform=axes.get_xaxis_transform(), rasterized=len(xs) > MAX_VECTOR_DOTS)


def _draw_error_bars(axes: plots.Axes, metric: Metric, xs: Sequence[float], points: Sequence[Point],
                     color: str) -> None:
    if metric.get_stddev and len(points) <= MAX_VECTOR_DOTS:
        axes.errorbar(xs, list(map(metric.get_value, points)), list(map(metric.get_stddev, points)), fmt="none",
                      ecolor=color, elinewidth=1, capsize=2)


def _annotate_points(axes: plots.Axes, labels: Sequence[str], xs: Sequence[float], ys: Sequence[float]) -> None:
    """Labels the points, on the side that faces the middle. Labels that would overlap are stacked."""
    axes.margins(0.08, 0.14)
    axes.autoscale_view()
    axes.get_xlim(), axes.get_ylim()  # applies the pending autoscaling
    occupied: list[tuple[float, float]] = []
    for label, x, y in zip(labels, xs, ys):
        left, bottom = (axes.transData + axes.transAxes.inverted()).transform((x, y))
        level = 0
        while any(abs(left - other_left) < 0.2 and abs(bottom + 0.06 * level - other_bottom) < 0.05
                  for other_left, other_bottom in occupied):
            level += 1
        occupied.append((left, bottom + 0.06 * level))
        axes.annotate(label, (x, y), (6 if left < 0.6 else -6, 5 + 11 * level), textcoords="offset points",
                      ha="left" if left < 0.6 else "right", fontsize="small").set_in_layout(False)


def _draw_metric_curves(axes: plots.Axes, curves: Sequence[plots.Curve], x: VariedParameter, metric: Metric) -> None:
    """The y-axis starts at zero unless that hides the differences; a minimum span keeps noise from dominating."""
    finite = [y for curve in curves for y in curve.ys if not math.isnan(y)]
    low, high = min(finite, default=0), max(finite, default=0)
    size, middle = max(high, -low), (low + high) / 2
    axes.update_datalim([(1, middle - size / 40), (1, middle + size / 40)], updatex=False)
    plots.draw_curves(axes, curves, _select_scale(x), metric.label, from_zero=high - low >= 0.15 * size)


def compute_spread(results: Results, metric: Metric, best: Point, x: VariedParameter, series: VariedParameter) -> float:
    """Returns the largest range of `metric` along `x`, over all values of `series`."""
    rows = ([metric.get_value(results.get_modified_point(best, (x, x_value), (series, y_value)))
             for x_value in x.values] for y_value in series.values)
    finite = ([value for value in row if not math.isnan(value)] for row in rows)
    return max((max(row) - min(row) for row in finite if row), default=0)


def draw_lines(results: Results, metric: Metric, best: Point, x: VariedParameter,
               series: VariedParameter | None = None) -> Markup:
    """Plots `metric` against `x`, for a subset of the values of `series`. Other parameters are as in `best`."""
    starts = {"": best}
    if series:
        shown = {*_subsample(series.values, MAX_CURVES - (len(series.values) > MAX_CURVES)),
                 best.values[series.position]}
        starts = {value: results.get_modified_point(best, (series, value)) for value in series.values if value in shown}
    positions = _compute_positions(x)
    xs = [positions[value] for value in x.values]
    rows = [[results.get_modified_point(start, (x, value)) for value in x.values] for start in starts.values()]
    labels = _format_values(series) if series else {"": ""}
    curves = [plots.Curve(labels[value], xs, [metric.get_value(point) for point in row])
              for value, row in zip(starts, rows)]
    figure = plots.create_figure(render.HALF_WIDTH_INCHES, HEIGHT_INCHES)
    axes = figure.subplots()
    axes.update_datalim([(xs[0], 0), (xs[-1], 0)], updatey=False)
    _draw_metric_curves(axes, curves, x, metric)
    if not x.numbers:
        matplotlib.artist.setp(axes.lines, linestyle=":", markevery=None)
    if series:
        label_width = max(len(curve.label) for curve in curves)
        plots.add_legend(axes, axes.lines, [curve.label for curve in curves], title=_format_label(series),
                         loc="lower left",
                         bbox_to_anchor=(0, 1), ncols=max(1, min(8, 72 // (label_width + 6))),
                         title_fontsize="small", alignment="left", borderaxespad=0, columnspacing=1)
    for line, row in zip(list(axes.lines), rows):
        _draw_error_bars(axes, metric, xs, row, line.get_color())
    _mark_best(axes, positions[best.values[x.position]], metric.get_value(best))
    _mark_failures(axes, sorted({position for row in rows for position, point in zip(xs, row) if point.status != "ok"}))
    return render.render_svg(figure)


def draw_heat_map(results: Results, metric: Metric, best: Point, x: VariedParameter, y: VariedParameter) -> Markup:
    """Plots `metric` over `x` and `y`. Other parameters are as in `best`."""
    rows = [[results.get_modified_point(best, (x, x_value), (y, y_value)) for x_value in x.values]
            for y_value in y.values]
    figure = plots.create_figure(render.HALF_WIDTH_INCHES, HEIGHT_INCHES)
    axes = figure.subplots()
    image = axes.imshow([[metric.get_value(point) for point in row] for row in rows], origin="lower", aspect="auto",
                        interpolation="none",
                        cmap=matplotlib.colormaps[render.HEAT_COLORMAP].with_extremes(bad="#e9c9c9"))
    low, high = image.get_clim()
    if logarithmic := 0 < 10 * low <= high < 1e9 * low:
        image.set_norm(matplotlib.colors.LogNorm(low, high))
    color_bar = figure.colorbar(image, label=metric.label)
    color_bar.outline.set_visible(False)
    if logarithmic:
        plots.set_ticks(color_bar.ax.yaxis, render.compute_log_ticks(low, high))
    for axis, parameter in ((axes.xaxis, x), (axes.yaxis, y)):
        ticks, labels = _subsample(parameter.values, MAX_TICKS), _format_values(parameter)
        plots.set_ticks(axis, {parameter.values.index(value): labels[value] for value in ticks})
        axis.set_label_text(_format_label(parameter))
    if len(x.values) <= MAX_NUMBERED_COLUMNS and len(y.values) <= MAX_NUMBERED_ROWS:
        for row_index, row in enumerate(rows):
            for column_index, point in enumerate(row):
                value = metric.get_value(point)
                text = "×" if point.status != "ok" else "" if math.isnan(value) else formatting.format_number(value, 3)
                color = render.RED if math.isnan(value) else "white" if image.norm(value) > 0.55 else render.TEXT_COLOR
                axes.text(column_index, row_index, text, ha="center", va="center", fontsize="small", color=color)
    corner = (x.values.index(best.values[x.position]) - 0.5, y.values.index(best.values[y.position]) - 0.5)
    axes.add_patch(matplotlib.patches.Rectangle(corner, 1, 1, fill=False, color=render.ORANGE, linewidth=2,
                                                clip_on=False, zorder=3))
    return render.render_svg(figure)


def draw_scatter(results: Results, metric: Metric, best: Point, x: VariedParameter) -> Markup:
    positions, ys = _compute_positions(x), [metric.get_value(point) for point in results.ok_points]
    figure = plots.create_figure(render.HALF_WIDTH_INCHES, HEIGHT_INCHES)
    axes = figure.subplots()
    curve = plots.Curve("", [positions[point.values[x.position]] for point in results.ok_points], ys)
    _draw_metric_curves(axes, [curve], x, metric)
    axes.lines[0].set(linestyle="", fillstyle="full", alpha=0.7, markevery=None, rasterized=len(ys) > MAX_VECTOR_DOTS)
    _draw_error_bars(axes, metric, curve.xs, results.ok_points, render.BLUE)
    if results.label and len(ys) <= MAX_ANNOTATIONS:
        _annotate_points(axes, _shorten_distinctly(_format_points(results, results.ok_points), 24), curve.xs, ys)
    _mark_best(axes, positions[best.values[x.position]], metric.get_value(best))
    _mark_failures(axes,
                   sorted({positions[point.values[x.position]] for point in results.points if point.status != "ok"}))
    return render.render_svg(figure)


def draw_ranking(results: Results, metric: Metric, ranked: Sequence[Point]) -> Markup:
    """Draws a bar for each of the first points of `ranked`."""
    points = ranked[:MAX_BARS]
    values = [metric.get_value(point) for point in points]
    labels = [_wrap_text(label, BAR_LABEL_WIDTH) for label in _format_points(results, points)]
    line_count = max(label.count("\n") + 1 for label in labels)
    figure = plots.create_figure(render.HALF_WIDTH_INCHES,
                                 max(HEIGHT_INCHES, 0.8 + (0.05 + 0.15 * line_count) * len(points)))
    axes = figure.subplots()
    bars = axes.barh(range(len(points)), values, 0.7, color=[render.ORANGE] + [render.BLUE] * (len(points) - 1),
                     xerr=list(map(metric.get_stddev, points)) if metric.get_stddev else None, ecolor=render.TEXT_COLOR)
    axes.bar_label(bars, ["" if math.isnan(value) else formatting.format_number(value) for value in values], padding=3)
    plots.set_ticks(axes.yaxis, dict(enumerate(labels)))
    titles = [parameter.title for parameter in results.parameters if parameter.values[1:]]
    axes.set_title(_wrap_text(", ".join(titles), 40), color=render.GREY)
    axes.set(xlabel=metric.label, xmargin=0.16, ylim=(len(points) - 0.4, -0.6))
    return render.render_svg(figure)


def draw_pareto_front(results: Results, x: Metric, y: Metric, front: Sequence[Point], is_connected: bool) -> Markup:
    """`front` is sorted by `x`. It is a curve, `is_connected`, only if there are no further objectives."""
    figure = plots.create_figure(render.FULL_WIDTH_INCHES, 4.2)
    axes = figure.subplots()
    front_rows = {point.row for point in front}
    others = [point for point in results.ok_points if point.row not in front_rows]
    for points, color, is_line in (others, render.GREY, False), (front, render.ORANGE, is_connected):
        xs = list(map(x.get_value, points))
        axes.plot(xs, list(map(y.get_value, points)), "o-" if is_line else "o", color=color, drawstyle="steps-post",
                  rasterized=len(points) > MAX_VECTOR_DOTS)
    plots.add_legend(axes, list(axes.lines), ["dominated", "Pareto front"], loc="lower left", bbox_to_anchor=(0, 1),
                     ncols=2)
    _draw_error_bars(axes, y, xs, front, render.ORANGE)
    named = [*front, *others] if results.label and len(results.ok_points) <= MAX_ANNOTATIONS else front
    if len(named) <= MAX_ANNOTATIONS:
        _annotate_points(axes, _format_points(results, named), list(map(x.get_value, named)),
                         list(map(y.get_value, named)))
    axes.set(xlabel=x.label, ylabel=y.label)
    axes.grid(alpha=0.3)
    return render.render_svg(figure)


def draw_tornado(parameters: Sequence[Parameter]) -> Markup:
    figure = plots.create_figure(render.FULL_WIDTH_INCHES, 1 + 0.32 * len(parameters))
    axes = figure.subplots()
    handles = []
    for is_decrease, offset, color in ((True, -0.19, render.BLUE), (False, 0.19, render.ORANGE)):
        perturbations = {row + offset: perturbation for row, parameter in enumerate(parameters)
                         for perturbation in parameter.perturbations
                         if perturbation.is_decrease == is_decrease and perturbation.status == "ok"}
        bars = axes.barh(list(perturbations), [perturbation.change_percent for perturbation in perturbations.values()],
                         0.38, color=color)
        axes.bar_label(bars, [formatting.shorten_text(perturbation.new_value)
                              for perturbation in perturbations.values()], padding=3, fontsize="small")
        handles.append(matplotlib.patches.Patch(color=color))
    labels = _shorten_distinctly([f"{parameter.name} = {parameter.value}" for parameter in parameters], 56)
    plots.set_ticks(axes.yaxis, dict(enumerate(labels)))
    axes.axvline(0, color=render.GREY, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.set(xlabel="change in the run's time (%)", xmargin=0.08, ylim=(len(parameters) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
    plots.add_legend(axes, handles, ["decreased", "increased"], loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return render.render_svg(figure)
