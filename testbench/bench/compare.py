"""Usage: compare.py ENGINE_PROGRAM SYSTEMC_PROGRAM

Runs the same work on both, and prints their rates. It fails only if their results differ: speed depends on the host.
"""
import os
import subprocess
import sys
from typing import NamedTuple

ROUND_COUNT = 5


class Workload(NamedTuple):
    title: str
    kind: str
    systemc_styles: list[str]  # the fastest counts
    module_count: int
    cycle_count: int
    target_ratio: int | None


class RunResult(NamedTuple):
    checksum: str
    events: int
    seconds: float


WORKLOADS = [
    Workload("16 timers", "timers", ["timers"], 16, 40_000_000, 4),
    Workload("1,000 timers", "timers", ["timers"], 1_000, 600_000, 20),
    Workload("100,000 timers", "timers", ["timers"], 100_000, 4_000, None),
    Workload("64-stage pipeline", "pipeline", ["clocked", "woken"], 64, 400_000, 5),
]


def run_program(program: str, kind: str, workload: Workload) -> RunResult:
    checksum, events, seconds = subprocess.check_output(
        [program, kind, str(workload.module_count), str(workload.cycle_count)],
        env={**os.environ, "SC_COPYRIGHT_MESSAGE": "DISABLE"}, text=True).split()
    return RunResult(checksum, int(events), float(seconds))


def compute_best_rate(runs: list[RunResult]) -> float:
    return max(run.events / run.seconds for run in runs) / 1e6


def compare_simulators(engine: str, systemc: str, workload: Workload) -> None:
    engine_runs, systemc_runs = [], []
    for _ in range(ROUND_COUNT):
        engine_runs.append(run_program(engine, workload.kind, workload))
        systemc_runs += [run_program(systemc, style, workload) for style in workload.systemc_styles]
    results = {(run.checksum, run.events) for run in engine_runs + systemc_runs}
    if len(results) != 1:
        sys.exit(f"{workload.title}: the simulators disagree: {sorted(results)}")
    engine_rate, systemc_rate = compute_best_rate(engine_runs), compute_best_rate(systemc_runs)
    ratio = engine_rate / systemc_rate
    target = f"{workload.target_ratio}x" if workload.target_ratio else "none"
    note = "  below target" if workload.target_ratio and ratio < workload.target_ratio else ""
    print(f"{workload.title:<18}{engine_rate:9.1f}{systemc_rate:9.1f}{ratio:7.1f}x{target:>8}"
          f"  {engine_runs[0].checksum}{note}", flush=True)


def main(engine: str, systemc: str) -> None:
    print(f"Millions of events in a second of CPU time, the best of {ROUND_COUNT} runs\n")
    print(f"{'':18}{'npuwave':>9}{'SystemC':>9}{'ratio':>8}{'target':>8}  checksum of both")
    for workload in WORKLOADS:
        compare_simulators(os.path.abspath(engine), os.path.abspath(systemc), workload)


if __name__ == "__main__":
    main(*sys.argv[1:])
