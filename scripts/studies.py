"""Sweeps shipped scenarios, prints what they measure, and draws the plots of docs/studies.md."""
import argparse
import io
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

import llm_study
import npuwave
import plots
from npuwave import Value


class Line(NamedTuple):
    label: str
    result: str
    settings: Mapping[str, Value] = {}


class Panel(NamedTuple):
    title: str
    scenario: str
    parameter: str  # the swept parameter
    values: Sequence[int]
    x_label: str
    y_label: str
    lines: Sequence[Line]
    unit: str = ""  # unit of `values`
    x_result: str = ""  # result plotted on the x-axis instead of `values`
    logarithmic: bool = False


def create_latency_panel(title: str, parameter: str, values: Sequence[int], x_label: str, unit: str = "") -> Panel:
    return Panel(title, "read_latency", parameter, values, x_label, "a 128 B read (ns)",
                 [Line("from DRAM", "miss_ns"), Line("from L2", "hit_ns"),
                  Line("from DRAM, no refresh", "miss_ns", {"dram.refresh": "none"})], unit)


def create_bandwidth_panel(title: str, cores: int) -> Panel:
    return Panel(title, "read_bandwidth", "*.mte2.outstanding", [1, 2, 4, 8, 16, 32, 64, 128],
                 "reads of 512 B under way, for each core", "bandwidth (GB/s)", logarithmic=True,
                 lines=[Line("from DRAM", "gb_per_s", {"cores": cores}),
                        Line("from L2", "gb_per_s", {"cores": cores, "cached": True})])


def create_load_panel(title: str, offered_loads: Sequence[int], cached: bool) -> Panel:
    return Panel(title, "load_latency", "load", offered_loads, "load carried (GB/s)", "a 128 B read (ns)",
                 [Line(label, "latency_ns", {"cached": cached, "write_share": share})
                  for label, share in (("only reads", 0), ("a third writes", 33))], x_result="gb_per_s")


def create_hints_panel(title: str, y_label: str, result: str) -> Panel:
    policies = {"default": "no hint", "last_victim": "weights last_victim", "persistent": "weights persistent",
                "no_alloc_stream": "stream no_alloc"}
    return Panel(title, "l2_hints", "weight_bytes", [8, 32, 64, 96, 128, 160], "weights (MiB)", y_label,
                 [Line(label, f"{policy}_{result}") for policy, label in policies.items()], "MiB")


STUDIES = {
    "latency": [
        create_latency_panel("L2 latency", "l2.read_latency", range(5, 126, 20), "l2.read_latency (cycles)"),
        create_latency_panel("HBM latency", "dram.controller_latency", range(0, 121, 20),
                             "dram.controller_latency (ns)", "ns"),
        create_latency_panel("Hop cost", "ring.hop_latency", [1, *range(2, 13, 2)], "ring.hop_latency (cycles)"),
    ],
    "outstanding": [create_bandwidth_panel("One core", 1), create_bandwidth_panel("One core in each of 32 blocks", 32)],
    "load": [
        create_load_panel("From DRAM", [0, 300, 600, 900, 1100, 1200, 1300, 1400, 1500, 1600], cached=False),
        create_load_panel("From L2", [0, 1000, 2000, 3000, 4000, 4500, 5000], cached=True),
    ],
    "barrier": [
        Panel("A barrier among vector cores", "barrier", "cores", [2, 4, 8, 16, 32, 48, 64], "cores", "a barrier (ns)",
              [Line("atomic add and polling", "polled_ns"), Line("FFTS", "ffts_ns")]),
    ],
    "hints": [
        create_hints_panel("Weights read again after a 192 MiB stream", "share of sectors that hit L2", "hit_rate"),
        create_hints_panel("Time of that second read", "time (ns)", "ns"),
    ],
}
NAMES = [*STUDIES, "llm"]


class Measurements:
    """Caches sweeps, so that lines that differ only in `result` share one."""

    def __init__(self) -> None:
        self.sweeps: dict[str, list[npuwave.Row]] = {}

    def measure_line(self, panel: Panel, line: Line) -> tuple[list[float], list[float]]:
        vary = {panel.parameter: [f"{value}{panel.unit}" for value in panel.values]}
        key = repr((panel.scenario, vary, line.settings))
        if key not in self.sweeps:
            self.sweeps[key] = npuwave.sweep(panel.scenario, vary, line.settings)
        rows = self.sweeps[key]
        for row in rows:
            if row["status"] != "ok":
                raise npuwave.Error(f"{panel.scenario} with {panel.parameter}={row[panel.parameter]}: "
                                    f"{row['status']} {row['message'] or ''}")
        xs = [row[panel.x_result] for row in rows] if panel.x_result else list(panel.values)
        return xs, [row[line.result] for row in rows]


def draw_panel(axes: Any, panel: Panel, measurements: Measurements) -> None:
    print(f"\n{panel.title}: {panel.y_label} against {panel.x_label}")
    curves = [plots.Curve(line.label, *measurements.measure_line(panel, line)) for line in panel.lines]
    for label, xs, ys in curves:
        print(f"  {label:<24}" + "  ".join(f"{x:.0f}: {y:.5g}" for x, y in zip(xs, ys)), flush=True)
    ticks = {float(value): str(value) for value in panel.values} if panel.logarithmic else {}
    plots.draw_curves(axes, curves, plots.Scale(panel.x_label, ticks, panel.logarithmic), panel.y_label)
    axes.set_title(panel.title)
    plots.add_legend(axes, axes.lines, [curve.label for curve in curves])


def draw_study(panels: Sequence[Panel], path: Path) -> None:
    figure = plots.create_figure(min(5 * len(panels), 10), 3.4)
    measurements = Measurements()
    for axes, panel in zip(figure.subplots(ncols=len(panels), squeeze=False)[0], panels):
        draw_panel(axes, panel, measurements)
    save_figure(figure, path)


def save_figure(figure: Any, path: Path) -> None:
    png_buffer = io.BytesIO()
    figure.savefig(png_buffer, format="png")
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.open(png_buffer).convert("RGB").quantize(64, Image.FASTOCTREE).save(path, optimize=True)
    print(f"Wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/study", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; the default is all")
    parser.add_argument("--out", type=Path, default=Path("npuwave-out/plots"), metavar="DIR")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in NAMES:
            parser.error(f"unknown study '{name}'; choose from {', '.join(NAMES)}")
    try:
        for name in arguments.names or NAMES:
            path = arguments.out / f"{name}.png"
            if name in STUDIES:
                draw_study(STUDIES[name], path)
            else:
                save_figure(llm_study.draw_figure(), path)
    except (npuwave.Error, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
