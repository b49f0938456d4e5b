"""The plots of a run, from the JSON of `npuwave explain`."""
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib  # type: ignore[import]
import numpy
from markupsafe import Markup

import plots
from pages import Json, formatting, render

STATES = {"busy": render.BLUE, "waiting": "#f6d9a8", "idle": "#f3f5f8"}
DIRECTIONS = {"read": render.BLUE, "write": render.ORANGE}
STAGES = {"issue": "command issue", "smmu": "translation", "noc_down": "request path", "aa": "address agent",
          "ha": "home agent", "mem": "cache or DRAM", "noc_up": "response path", "reorder": "reorder buffer",
          "write": "scratchpad write"}
PIPE_INCHES, CORE_INCHES, BANDWIDTH_INCHES, TITLE_INCHES = 0.24, 0.009, 1.5, 0.4

Lanes = Sequence[Json]


def _group_lanes(lanes: Lanes, *keys: str) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for lane in lanes:
        groups[" ".join(lane[key] for key in keys)].append(lane)
    return groups


def _compute_finish_key(lanes: Lanes) -> tuple[int, float]:
    """Returns the sort key of `lanes`: the last active bucket, then the total busy time."""
    last = max((bucket for lane in lanes for state in ("busy_percent", "waiting_percent")
                for bucket, share in enumerate(lane[state]) if share), default=0)
    return last, sum(lane["busy_ns"] for lane in lanes)


def _find_last_core_lanes(lanes: Lanes) -> list[Json]:
    """Returns the lanes of the last core to finish, for each core kind."""
    kinds = _group_lanes(lanes, "core_kind").values()
    return [lane for kind in kinds for lane in max(_group_lanes(kind, "core").values(), key=_compute_finish_key)]


def _compute_lane_colors(lanes: Lanes) -> Any:
    """Returns a row of RGB values per lane: the state colors, weighted by their shares."""
    busy, waiting = (numpy.array([lane[key] for lane in lanes]) / 100 for key in ("busy_percent", "waiting_percent"))
    shares = numpy.stack([busy, waiting, 1 - busy - waiting], axis=-1)
    return (shares @ [matplotlib.colors.to_rgb(color) for color in STATES.values()]).clip(0, 1)


def _draw_bands(axes: plots.Axes, title: str, bands: Mapping[str, Lanes], end: float) -> None:
    for row, lanes in enumerate(bands.values()):
        axes.imshow(_compute_lane_colors(lanes), extent=(0, end, row + 0.42, row - 0.42), aspect="auto",
                    interpolation="none")
    plots.set_ticks(axes.yaxis, {row: formatting.shorten_text(name, 36) for row, name in enumerate(bands)})
    axes.set(title=title, ylim=(len(bands) - 0.5, -0.5))
    axes.spines[:].set_visible(False)


def _add_color_legend(axes: plots.Axes, colors: Mapping[str, str]) -> None:
    handles = [matplotlib.patches.Patch(color=color) for color in colors.values()]
    plots.add_legend(axes, handles, list(colors), loc="lower right", bbox_to_anchor=(1, 1), ncols=len(colors),
                     borderaxespad=0)


def _draw_bandwidth(axes: plots.Axes, series: Json, end: float) -> None:
    rates = {direction: numpy.array(series[f"{direction}_gb_per_s"]) for direction in DIRECTIONS}
    size, unit = formatting.select_unit(max(rate.max() for rate in rates.values()), "GB/s")
    for direction, rate in rates.items():
        edges = numpy.linspace(0, end, len(rate) + 1)
        axes.stairs(rate / size, edges, color=DIRECTIONS[direction], fill=True, alpha=0.15)
        axes.stairs(rate / size, edges, color=DIRECTIONS[direction])
    axes.set(title="Bandwidth of global memory, counted as commands finish", ylabel=unit)
    axes.grid(alpha=0.3)
    _add_color_legend(axes, DIRECTIONS)


def draw_timeline(run: Json) -> Markup | None:
    """Draws pipe activity and bandwidth on a shared time axis."""
    series, lanes = run["timeline"], run["timeline"]["pipes"]
    size, unit = formatting.select_unit(run["time_ns"], "ns")
    end = series["bucket_ns"] * len(series["read_gb_per_s"]) / size
    last = _find_last_core_lanes(lanes)
    panels = {}
    if last:
        title = "Pipes of the last core to stop" if len(last) < len(lanes) else "Pipes"
        panels[title] = _group_lanes(last, "core", "pipe")
    if len(last) < len(lanes):
        panels["Pipes of all cores: a thin row for each"] = _group_lanes(lanes, "core_kind", "pipe")
    heights = [len(bands) * min(max(PIPE_INCHES, CORE_INCHES * max(map(len, bands.values()))), 3 * PIPE_INCHES)
               for bands in panels.values()]
    moves_data = any(run["traffic"].values())
    heights += [BANDWIDTH_INCHES] * moves_data
    if not heights or not run["time_ns"]:
        return None
    figure = plots.create_figure(render.FULL_WIDTH_INCHES, sum(heights) + TITLE_INCHES * (len(heights) + 1))
    column = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, bands) in zip(column, panels.items()):
        _draw_bands(axes, title, bands, end)
    if panels:
        _add_color_legend(column[0], STATES)
    if moves_data:
        _draw_bandwidth(column[-1], series, end)
    column[-1].set(xlabel=formatting.append_unit("time", unit), xlim=(0, run["time_ns"] / size))
    return render.render_svg(figure)


def draw_stages(means_ns: Mapping[str, Mapping[str, float]]) -> Markup | None:
    """Draws a waterfall chart of `means_ns` for each direction."""
    names = [name for name in next(iter(means_ns.values()), {})
             if any(stage_means[name] for stage_means in means_ns.values())]
    if not names:
        return None
    figure = plots.create_figure(render.HALF_WIDTH_INCHES, 3.4)
    axes = figure.subplots()
    height = min(0.8 / len(means_ns), len(names) / 12)
    for index, (direction, stage_means) in enumerate(means_ns.items()):
        times = [stage_means[name] for name in names]
        rows = numpy.arange(len(names)) + (index - (len(means_ns) - 1) / 2) * height
        bars = axes.barh(rows, times, height, [0, *itertools.accumulate(times[:-1])], color=DIRECTIONS[direction])
        axes.bar_label(bars, [formatting.format_number(ns, 3) if ns else "" for ns in times], padding=3,
                       fontsize="small")
    plots.set_ticks(axes.yaxis, {row: f"{STAGES[name]} ({name})" if name in STAGES else formatting.shorten_text(name)
                                 for row, name in enumerate(names)})
    max_total_ns = max(sum(stage_means.values()) for stage_means in means_ns.values())
    axes.set(xlabel="mean time since command creation (ns)", xlim=(0, 1.15 * max_total_ns),
             ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    totals_ns = {direction: sum(stage_means.values()) for direction, stage_means in means_ns.items()}
    _add_color_legend(axes, {f"a {direction}: {formatting.format_quantity(total_ns, 'ns', 3)}": DIRECTIONS[direction]
                             for direction, total_ns in totals_ns.items()})
    return render.render_svg(figure)


def draw_roofline(run: Json) -> Markup | None:
    """Draws a roof per memory level, and a marker at the arithmetic intensity of that level."""
    units = [unit for unit in run["roofline"]["compute"] if unit["operations"] and unit["peak_gops"]]
    min_bytes = run["roofline"]["bytes"] / 1000  # excludes levels with negligible traffic, such as page walks
    levels = [level for level in run["roofline"]["memory"] if level["bytes"] > min_bytes and level["peak_gb_per_s"]]
    if not units or not levels or not run["active_ns"]:
        return None
    labels = {resource["class"]: resource["label"] for resource in run["resources"] if resource.get("unit") == "B/s"}
    top = max(unit["peak_gops"] for unit in units)
    xs = [x for unit in units for level in levels
          for x in (unit["operations"] / level["bytes"], unit["peak_gops"] / level["peak_gb_per_s"])]
    left, right = min(xs) / 4, max(xs) * 8
    bottom = min(unit["operations"] for unit in units) / run["active_ns"] / 8

    figure = plots.create_figure(render.HALF_WIDTH_INCHES, 3.4)
    axes = figure.subplots()
    legend = {}
    for level, color, level_index in zip(levels, itertools.cycle(render.PALETTE), itertools.count()):
        peak = level["peak_gb_per_s"]
        name = formatting.shorten_text(labels.get(level["name"], level["name"]), 16)
        roof, = axes.plot([left, top / peak], [left * peak, top], color=color)
        legend[f"{name}: {formatting.format_quantity(peak, 'GB/s', 3)}"] = roof
        for unit, marker in zip(units, itertools.cycle("os^D")):
            # Open markers of different sizes stay visible where the levels have equal byte counts.
            axes.plot(unit["operations"] / level["bytes"], unit["operations"] / run["active_ns"], marker, color=color,
                      fillstyle="none", markeredgewidth=1.6, markersize=5 + 3.5 * level_index)
    for unit, marker in zip(units, itertools.cycle("os^D")):
        peak, name = unit["peak_gops"], formatting.shorten_text(unit["name"], 16)
        axes.plot([peak / max(level["peak_gb_per_s"] for level in levels), right], [peak, peak],
                  color=render.TEXT_COLOR)
        axes.annotate(f"{name}: {formatting.format_quantity(peak, 'GOP/s', 3)}", (right, peak), (0, 3), ha="right",
                      textcoords="offset points", fontsize="small")
        achieved = formatting.format_quantity(unit["operations"] / run["active_ns"], "GOP/s", 3)
        legend[f"{name} reached {achieved}"] = matplotlib.lines.Line2D([], [], linestyle="", marker=marker,
                                                                       fillstyle="none", color=render.TEXT_COLOR)
    axes.set(xscale="log", yscale="log", xlabel="operations for each byte")
    plots.set_ticks(axes.xaxis, render.compute_log_ticks(left, right))
    plots.set_ticks(axes.yaxis, render.compute_log_ticks(bottom, 3 * top, "GOP/s"))
    axes.set(xlim=(left, right), ylim=(bottom, 3 * top))
    axes.grid(alpha=0.3)
    plots.add_legend(axes, list(legend.values()), list(legend), loc="lower left", bbox_to_anchor=(0, 1), ncols=2,
                     borderaxespad=0)
    return render.render_svg(figure)
