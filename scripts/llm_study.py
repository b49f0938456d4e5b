"""Compares designs on the decode and the prefill of Llama 3 8B, by time and by energy."""
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import npuwave
import plots
from npuwave import Value

WORKLOAD: Mapping[str, Value] = {
    "config": str(Path(__file__).resolve().parents[1] / "testbench/scenarios/networks/llama3_8b.json"),
    "batch": 1, "context": 2048,
}
HBM4: Mapping[str, Value] = {"dram_type": "hbm4", "channels": 4}  # as many stacks, each with twice the channels
DESIGNS: Mapping[str, Mapping[str, Value]] = {
    "950PR": {},
    "twice the L2": {"l2_size": "256MiB"},
    "HBM4": HBM4,
    "48 blocks": {"blocks": 48},
    "slower die link": {"ring.die_lanes": 1, "ring.die_latency": 160},
    "HBM4, 48 blocks": {**HBM4, "blocks": 48},
}
OPERATOR_GROUPS = {"MLP products": ["mlp_gate_up", "mlp_down"], "projections": ["qkv", "output_projection"],
                   "attention": ["attention", "attention_merge"], "head": ["head"]}
MARKERS = "os^Dv*"

Results = Mapping[str, Any]


def run_design(phase: str, name: str, workload: Mapping[str, Value]) -> Results:
    summary = npuwave.run("llm", {**workload, "phase": phase, **DESIGNS[name]}, options=["--fast"])
    if summary["status"] != "ok":
        raise npuwave.Error(f"llm with phase={phase} on the design '{name}': {summary['status']}")
    return dict(summary["results"])


def find_pareto_front(points: Mapping[str, tuple[float, float]]) -> list[str]:
    """Returns the names of the points that no other point dominates, by ascending first coordinate."""
    front: list[str] = []
    for name in sorted(points, key=points.__getitem__):
        if not front or points[name][1] < points[front[-1]][1]:
            front.append(name)
    return front


def draw_times(axes: plots.Axes, results: Mapping[str, Results]) -> None:
    starts = [0.0] * len(results)
    for operators in OPERATOR_GROUPS.values():
        times = [sum(result.get(f"{name}_ms", 0) for name in operators) for result in results.values()]
        axes.barh(list(results), times, left=starts)
        starts = [start + time for start, time in zip(starts, times)]
    totals = [result["step_ms"] for result in results.values()]
    bars = axes.barh(list(results), [total - start for total, start in zip(totals, starts)], left=starts, color="grey")
    axes.bar_label(bars, [f"{total:.3g}" for total in totals], padding=3)
    axes.set(xlabel="time of a step (ms)", xlim=(0, 1.15 * max(totals)))
    axes.invert_yaxis()


def draw_front(axes: plots.Axes, results: Mapping[str, Results]) -> None:
    points = {name: (result["step_ms"], result["step_energy_j"]) for name, result in results.items()}
    for point, marker in zip(points.values(), MARKERS):
        axes.plot(*point, marker=marker, markersize=9, fillstyle="none", linestyle="none")
    front = [points[name] for name in find_pareto_front(points)]
    axes.plot(*zip(*front), ".--", color="black", linewidth=1, drawstyle="steps-post")
    axes.set(xlabel="time of a step (ms)", ylabel="energy of a step (J)")
    axes.margins(0.1)
    axes.locator_params(nbins=6)
    axes.grid(alpha=0.3)


def draw_figure(workload: Mapping[str, Value] = WORKLOAD) -> Any:
    figure = plots.create_figure(10, 7)
    rows = figure.subplots(2, 2)
    for (time_axes, front_axes), phase in zip(rows, ("decode", "prefill")):
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = dict(zip(DESIGNS, pool.map(lambda name: run_design(phase, name, workload), DESIGNS)))
        print(f"\n{phase}")
        for name, result in results.items():
            print(f"  {name:<18}{result['step_ms']:8.2f} ms {result['step_energy_j']:7.3f} J "
                  f"{result['step_dram_energy_j']:7.3f} J in DRAM {result['tokens_per_s']:9.1f} tokens/s", flush=True)
        draw_times(time_axes, results)
        draw_front(front_axes, results)
        time_axes.set_title(f"{phase.capitalize()}: time by operator")
        front_axes.set_title(f"{phase.capitalize()}: time against energy")
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 3}
    plots.add_legend(rows[1][0], rows[1][0].containers, [*OPERATOR_GROUPS, "other operators"], **below)
    plots.add_legend(rows[1][1], rows[1][1].lines, [*DESIGNS, "Pareto front"], **below)
    return figure
