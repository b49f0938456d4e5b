"""The page of a run: its summary, and the analysis of its trace by `npuwave explain`."""
import json
import subprocess
from pathlib import Path

from pages import InputError, Json, inputs, load_map, render, run_plots
from pages.sources import Sources

BAD_INPUT = 2


def _run_explain(program: str, directory: Path) -> Json:
    process = subprocess.run([program, "explain", "--json", "--", directory], capture_output=True, encoding="utf-8",
                             errors="replace")
    if process.returncode == BAD_INPUT:
        raise InputError(process.stderr.strip().removeprefix("npuwave: "))
    if process.returncode:
        raise RuntimeError(f"npuwave explain exited with status {process.returncode}: {process.stderr}")
    return dict(json.loads(process.stdout))


def _build_traced_context(run: Json) -> Json:
    means_ns = {direction: traffic_stats["stages_ns"]
                for direction, traffic_stats in run["traffic"].items() if traffic_stats}
    return {
        "run": run, "timeline": run_plots.draw_timeline(run), "stages": run_plots.draw_stages(means_ns),
        "roofline": run_plots.draw_roofline(run), "rings": load_map.lay_out_rings(run["loads"]),
        "palette": render.PALETTE,
        "resources": [(resource, load_map.find_module_loads(run["loads"], resource)) for resource in run["resources"]],
    }


def _build_untraced_context(summary: Json) -> Json:
    means_ns = {stage: ns for stage, ns in summary["read_stages_ns"].items() if stage != "total"}
    return {"run": None, "stages": run_plots.draw_stages({"read": means_ns}), "roofline": None}


def render_page(program: str, path: Path) -> str:
    """Renders the run whose summary is at `path`. The file is absent if the run was killed."""
    summary = inputs.read_json(path, inputs.SUMMARY) if path.exists() else {}
    run = _run_explain(program, path.parent) if not summary or path.with_name("trace.nwt").exists() else None
    return render.render_template("run.html", metadata=run or summary, summary=summary,
                                  sources=Sources(path.with_name("sources.json")),
                                  **(_build_traced_context(run) if run else _build_untraced_context(summary)))
