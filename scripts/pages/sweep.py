"""The page of a sweep: selects the plots."""
import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from pages import InputError, Json, formatting, render, sweep_plots
from pages.results import STDDEV_SUFFIX, Column, Point, Results, VariedParameter
from pages.sweep_plots import Metric, Parameter, Perturbation

MAX_METRICS, MAX_PARAMETERS, MAX_ROWS, MAX_TORNADO_PARAMETERS = 8, 6, 200, 20
RATIO_OFFSET = 1000  # added to both terms of a ratio, so that small counts such as 0 and 3 rank low


class Panel(NamedTuple):
    metric: Metric
    figures: list[Markup]


class Objective(NamedTuple):
    metric: Metric
    maximize: bool

    def get_cost(self, point: Point) -> float:
        value = self.metric.get_value(point)
        return math.inf if math.isnan(value) else -value if self.maximize else value


class Difference(NamedTuple):
    column: Column
    best: float
    worst: float


def _create_metric(results: Results, title: str, unit: str, get_value: Callable[[Point], float],
                   stddev_index: int | None = None) -> Metric:
    size, unit = formatting.select_unit(max((abs(value) for value in map(get_value, results.ok_points)
                                             if not math.isnan(value)), default=0), unit)
    metric = Metric(title, unit, lambda point: get_value(point) / size)
    if stddev_index is None:
        return metric
    index = stddev_index
    return metric._replace(get_stddev=lambda point: _get_result(index, point) / size)


def _get_result(index: int, point: Point) -> float:
    return formatting.parse_number(point.results[index]) if point.status == "ok" else math.nan


def _get_statistic(index: int, scale: float, point: Point) -> float:
    return formatting.parse_number(point.stats.split(",")[index]) * scale if point.status == "ok" else math.nan


def _create_column_metric(results: Results, title: str) -> Metric:
    """Returns the metric of the column of results.csv that has `title`."""
    if title == "time_ns":
        return _create_metric(results, "time", "ns", lambda point: point.time_ns,
                              results.find_result("spread", title + STDDEV_SUFFIX))
    for index, column in enumerate(results.result_columns):
        if column.title == title:
            return _create_metric(results, title, column.unit, functools.partial(_get_result, index),
                                  results.find_result("spread", title + STDDEV_SUFFIX))
    for index, column in enumerate(results.stat_columns):
        if column.title == title:
            return _create_metric(results, title, column.unit, functools.partial(_get_statistic, index, column.scale))
    for parameter in results.varied_columns:
        if parameter.title == title:
            return _create_metric(results, title, parameter.unit, lambda point: parameter.numbers.get(
                point.values[parameter.position], math.nan) if point.status == "ok" else math.nan)
    raise InputError(f"sweep.json has the objective '{title}', which is not a column of results.csv")


def _select_metrics(results: Results, objective_titles: Sequence[str]) -> list[Metric]:
    """Returns the measured objectives, the time, each numeric result that varies between points, and the energy."""
    varied_titles = [parameter.title for parameter in results.varied_columns]
    titles = [*(title for title in objective_titles if title not in varied_titles), "time_ns"]
    for index, column in enumerate(results.result_columns):
        values = {_get_result(index, point) for point in results.ok_points}
        if column.group != "spread" and sum(not math.isnan(value) for value in values) > 1:
            titles.append(column.title)
    titles += [column.title for index, column in enumerate(results.stat_columns) if column.title == "energy_j.total"
               and any(_get_statistic(index, 1, point) for point in results.ok_points)]
    return [_create_column_metric(results, title) for title in dict.fromkeys(titles)]


def _expand_members(parameters: Sequence[VariedParameter]) -> list[VariedParameter]:
    return [member for parameter in parameters for member in parameter.members or [parameter] if member.values[1:]]


def _is_point_list(results: Results) -> bool:
    """Returns whether the points are drawn as bars and dots, not as lines."""
    varying = [parameter for parameter in results.parameters if parameter.values[1:]]
    return not results.is_grid() or (len(varying) == 1 and bool(varying[0].members))


def _draw_metric(results: Results, metric: Metric, ranked: Sequence[Point],
                 parameters: Sequence[VariedParameter]) -> list[Markup]:
    """`parameters` is sorted by descending effect."""
    best = ranked[0]
    if _is_point_list(results):
        return [sweep_plots.draw_ranking(results, metric, ranked),
                *(sweep_plots.draw_scatter(results, metric, best, x) for x in parameters)]
    if len(parameters) < 2:
        return [sweep_plots.draw_lines(results, metric, best, x) for x in parameters]
    x, y = sorted(parameters[:2], key=lambda parameter: (not parameter.numbers, -len(parameter.values)))
    figures = [sweep_plots.draw_lines(results, metric, best, x, y),
               sweep_plots.draw_heat_map(results, metric, best, x, y)]
    for other in parameters[2:]:
        series = max(parameters[:2],
                     key=lambda series: sweep_plots.compute_spread(results, metric, best, other, series))
        figures += [sweep_plots.draw_lines(results, metric, best, other, series),
                    sweep_plots.draw_heat_map(results, metric, best, other, series)]
    return figures


def _find_differences(results: Results, best: Point, worst: Point) -> list[Difference]:
    """Returns the statistics that differ between `best` and `worst`, by descending relative change."""
    cells = zip(results.stat_columns, best.stats.split(","), worst.stats.split(","))
    differing = [Difference(column, formatting.parse_number(best_text) * column.scale,
                            formatting.parse_number(worst_text) * column.scale)
                 for column, best_text, worst_text in cells if best_text != worst_text and best_text and worst_text]
    return sorted(differing, key=lambda entry: (min(entry[1:]) + RATIO_OFFSET) / (max(entry[1:]) + RATIO_OFFSET))


def _group_failures(results: Results) -> list[list[Point]]:
    """Groups the failed points by status and message."""
    groups = defaultdict(list)
    for point in results.points:
        if point.status != "ok":
            groups[point.status, point.message].append(point)
    return list(groups.values())


def _build_pareto_context(results: Results, objectives: Sequence[Objective], ranked: Sequence[Point]) -> Json:
    index = results.find_result("effect", "pareto")
    if index is None or len(objectives) < 2:
        return {"front": []}
    front = [point for point in ranked if point.results[index] == "true"]
    y, x = objectives[:2]
    return {"front": front, "pareto_plot": sweep_plots.draw_pareto_front(
        results, x.metric, y.metric, sorted(front, key=x.get_cost), is_connected=len(objectives) == 2)}


def _build_comparison_context(results: Results) -> Json:
    # A varied column is a cost to trade against, so measured objectives rank the points and take the y-axis.
    varied_titles = [parameter.title for parameter in results.varied_columns]
    entries = sorted(results.legend.get("objectives") or [{"column": "time_ns", "maximize": False}],
                     key=lambda entry: entry["column"] in varied_titles)
    objectives = [Objective(_create_column_metric(results, entry["column"]), entry["maximize"]) for entry in entries]
    ranked = sorted(results.ok_points, key=lambda point: [objective.get_cost(point) for objective in objectives])
    best = ranked[0]
    worst = next((point for point in reversed(ranked) if objectives[0].get_cost(point) < math.inf), best)
    effects = {parameter.position: results.compute_effect(parameter) for parameter in results.parameters}
    strengths = {position: effect[:2] if effect else (0, 0) for position, effect in effects.items()}
    parameters = sorted((parameter for parameter in results.parameters if len(parameter.values) > 1),
                        key=lambda parameter: strengths[parameter.position], reverse=True)
    ineffective = [parameter for parameter in parameters
                   if (effect := effects[parameter.position]) and effect.has_no_effect]
    is_point_list = _is_point_list(results)
    drawn = _expand_members(parameters) if is_point_list else [parameter for parameter in parameters
                                                               if parameter not in ineffective]
    metrics = _select_metrics(results, [entry["column"] for entry in entries])
    # The first metric is plotted against every parameter; the others only against those with the largest effect.
    strongest = drawn[:1 if is_point_list else 2]
    panels = [Panel(metric, _draw_metric(results, metric, ranked,
                                         drawn[:MAX_PARAMETERS] if metric is metrics[0] else strongest))
              for metric in metrics[:MAX_METRICS]]
    return {
        **_build_pareto_context(results, objectives, ranked),
        "best": best, "worst": worst, "objectives": objectives, "is_point_list": is_point_list,
        "is_by_time": entries[0] == {"column": "time_ns", "maximize": False},
        "ties": sum(objectives[0].get_cost(point) == objectives[0].get_cost(best) for point in ranked) - 1,
        "speedup_index": results.find_result("effect", "speedup"),
        "effects": [(parameter, effects[parameter.position]) for parameter in parameters],
        "panels": panels, "unplotted": [*metrics[MAX_METRICS:], *drawn[MAX_PARAMETERS:]],
        "differences": _find_differences(results, best, worst),
        "rows": results.points if len(results.points) <= MAX_ROWS else ranked[:MAX_ROWS],
    }


def _create_perturbation(point: Point) -> Perturbation:
    _, value, new_value = point.values
    return Perturbation(new_value, point.status, _get_result(0, point),
                        _parse_magnitude(new_value) < _parse_magnitude(value))


def _parse_magnitude(value: str) -> float:
    """Parses `value`, a latency or a depth as formatted by npuwave."""
    digits, suffix = re.findall(r"([\d.]*)(.*)", value)[0]
    return formatting.parse_number(digits) * {"ns": 1e3, "us": 1e6, "ms": 1e9, "s": 1e12}.get(suffix, 1)


def _build_sensitivity_context(results: Results) -> Json:
    baseline, *perturbed = results.points
    parameters, noise_index = [], results.find_result("effect", "noise_percent")
    if baseline.time_ns > 0:
        for (name, value), group in itertools.groupby(perturbed, lambda point: point.values[:2]):
            points = list(group)
            effect, noise = (max((_get_result(index, point) for point in points if index and point.status == "ok"),
                                 default=0) for index in (1, noise_index))
            parameters.append(Parameter(name, value, effect, noise, [_create_perturbation(point) for point in points]))
    effective = [parameter for parameter in parameters if parameter.effect_percent > parameter.noise_percent]
    return {"baseline": baseline, "effective": effective,
            "noisy": [entry for entry in parameters if 0 < entry.effect_percent <= entry.noise_percent],
            "ineffective": [entry for entry in parameters if not entry.effect_percent],
            "tornado": sweep_plots.draw_tornado(effective[:MAX_TORNADO_PARAMETERS]) if effective else None}


def render_page(path: Path) -> str:
    results = Results(path)
    common: dict[str, Any] = {"metadata": results.legend, "results": results, "failures": _group_failures(results)}
    if results.legend["sensitivity"]:
        return render.render_template("sensitivity.html", **common, **_build_sensitivity_context(results))
    return render.render_template("sweep.html", **common,
                                  **(_build_comparison_context(results) if results.ok_points else {"best": None}))
