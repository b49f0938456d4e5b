"""Times whole runs of npuwave against its targets. It fails only if a run does: speed depends on the host."""
import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

BENCH_DIRECTORY = Path(__file__).resolve().parent
REQUEST_COUNT, BURST_BYTES = 500_000, 32
STREAM = f"run {shlex.quote(str(BENCH_DIRECTORY / 'stream.lua'))}"
TRAFFIC = {
    "Writes": "write_every=1 mib=288",
    "Reads and writes, 1:1": "write_every=2 mib=288",
    "128 B rows": "row=128 gap=384 mib=36",
    "Misaligned rows": "row=2000 gap=50",
    "4 KiB pages": "page_size=4KiB",
    "Ascend 910B": "--chip ascend910b",
    "MLU370": "--chip mlu370 mlu=true mib=36",
}
FAST_WORKLOADS = {
    "matmul of 4096 x 2048 x 4096": ("run matmul", "m=4096 n=2048 k=4096 check_limit=0"),
    "matmul of 16 x 16384 x 8192": ("run matmul", "m=16 n=16384 k=8192 check_limit=0"),
    "flash_attention, 8 heads of 2,048": ("run flash_attention", "heads=8 length=2048 check_limit=0"),
    "Reading 576 MiB": (STREAM, "mib=576"),
    "Writing 576 MiB": (STREAM, "mib=576 write_every=1"),
    "Reading 576 MiB on the 910B": (STREAM, "mib=576 --chip ascend910b"),
    "Reading 144 MiB on the MLU370": (STREAM, "--chip mlu370 mlu=true"),
}
READERS = ["wave {} -o w.vcd.gz", "wave {} -o w.json.gz", "wave {} -o w.csv.gz", "explain {}", "report {}"]


class Cost(NamedTuple):
    cpu: float
    wall: float
    output: bytes

    @property
    def summary(self) -> Any:
        return json.loads(self.output)

    @property
    def per_command(self) -> float:
        return float(self.cpu / self.summary["transactions"])

    @property
    def per_burst(self) -> float:
        stats = self.summary["stats"]
        return float(self.cpu / max(1, (stats["dram.read_bytes"] + stats["dram.write_bytes"]) / BURST_BYTES))


class Row(NamedTuple):
    title: str
    value: float
    unit: str
    minimum: float = 0
    maximum: float = 0

    def __str__(self) -> str:
        target = f"at least {self.minimum:g}" if self.minimum else f"at most {self.maximum:g}" if self.maximum else ""
        missed = self.value < self.minimum or 0 < self.maximum < self.value
        return f"{self.title:<58}{self.value:9.2f} {self.unit:<6}{target}{', MISSED' if missed else ''}"


class Bench:
    """Keeps each command's fastest run. A round runs each command once, so transient host load skews no ratio."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.best: dict[str, Cost] = {}
        self.measured: set[str] = set()

    def measure_command(self, command: str) -> Cost:
        if command not in self.measured:
            start_time = time.monotonic()
            with tempfile.TemporaryFile() as output:
                _, status, usage = os.wait4(subprocess.Popen(shlex.split(command), stdout=output).pid, 0)
                output.seek(0)
                cost = Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start_time, output.read())
            if status:
                sys.exit(f"failed: {command}")
            best = self.best.get(command, cost)
            self.best[command] = min(best, cost)._replace(wall=min(best.wall, cost.wall))
            self.measured.add(command)
        return self.best[command]

    def measure_npuwave(self, arguments: str) -> Cost:
        return self.measure_command(f"{shlex.quote(self.options.npuwave)} {arguments}")

    def measure_run(self, command: str, arguments: str = "", out: str = "") -> Cost:
        """Each of `arguments` that contains '=' is passed with --set. The run is traced only if `out` is given."""
        options = " ".join(f"--set {argument}" if "=" in argument else argument for argument in arguments.split())
        return self.measure_npuwave(f"{command} {options} --json --out {out or 'untraced --no-trace'}")


def measure_peers(bench: Bench) -> Iterator[Row]:
    chip = bench.measure_run(STREAM)
    yield Row("Whole chip from DRAM, a 32 B burst", chip.per_burst * 1e9, "ns")
    for pattern in "sequential", "random":
        trace = Path(f"{pattern}.trace")
        if not trace.exists():
            randrange = random.Random(1).randrange
            with trace.open("w") as file:  # a line at a time, as a child's peak memory is at least its parent's
                file.writelines(f"0x{(i if pattern == 'sequential' else randrange(1 << 24)) * BURST_BYTES:X} READ 0\n"
                                for i in range(REQUEST_COUNT))
        replay = bench.measure_run(f"replay {trace}", "--chip hbm3")
        yield Row(f"Replay of {pattern} reads, a burst", replay.per_burst * 1e9, "ns")
        for name, command in bench.options.peer:
            cycles = replay.summary["results"]["total_ck"]
            peer_per_burst = bench.measure_command(command.format(trace=trace, cycles=cycles)).cpu / REQUEST_COUNT
            yield Row(f"  {name}, a burst", peer_per_burst * 1e9, "ns")
            yield Row("    against the replay", peer_per_burst / replay.per_burst, "x", minimum=30)
            if pattern == "sequential":
                yield Row("    against the whole chip", peer_per_burst / chip.per_burst, "x", minimum=30)


def measure_traffic(bench: Bench) -> Iterator[Row]:
    stream = bench.measure_run(STREAM)
    yield Row("Whole chip from DRAM, a command", stream.per_command * 1e9, "ns")
    for mib in 144, 720:
        hits = bench.measure_run(STREAM, f"mib={mib} cached=true passes={mib // 36}")
        yield Row(f"L2 hits, bytes a second against DRAM's, over {mib} MiB",
                  bench.measure_run(STREAM, f"mib={mib}").cpu / hits.cpu, "x", minimum=1.25)
    for title, arguments in TRAFFIC.items():
        cost = bench.measure_run(STREAM, arguments)
        yield Row(f"{title}, a command or a burst against that",
                  min(cost.per_command / stream.per_command, cost.per_burst / stream.per_burst), "x", maximum=2)


def measure_kernels(bench: Bench) -> Iterator[Row]:
    size = bench.options.matmul
    matmul = bench.measure_run("run matmul", f"m={size} n={size} k={size}")
    yield Row(f"fp16 matmul of {size}^3, timing only", matmul.cpu, "s")
    fast = bench.measure_run("run matmul", f"m={size} n={size} k={size} --fast")
    yield Row("  against --fast", matmul.cpu / fast.cpu, "x", minimum=10)
    timing_only, with_values = (bench.measure_run("run matmul", f"m=2048 n=2048 k=2048 check_limit={limit}")
                                for limit in (0, 1 << 40))
    yield Row("2048^3 with values, against timing only", with_values.cpu / timing_only.cpu, "x", maximum=1.5)
    for name, arguments in ("vector_add", "n=8388608"), ("matmul", "m=2048 n=2048 k=2048"):
        bench.measure_run(f"run {name}", arguments, out="first --no-trace")  # warm-up: page faults are slow in a VM
        checked, unchecked = bench.measure_run(f"run {name}", arguments), bench.measure_run(f"run {name}",
                                                                                            f"{arguments} --no-check")
        yield Row(f"The checker on {name}", checked.cpu / unchecked.cpu, "x", maximum=1.15)
    simt = bench.measure_run(f"run {shlex.quote(str(BENCH_DIRECTORY / 'simt.lua'))}", out="simt")
    yield Row("SIMT arithmetic, thread-instructions", simt.summary["stats"]["simt.arithmetic"] / simt.cpu / 1e6, "M/s",
              minimum=100)


def measure_fast_mode(bench: Bench) -> Iterator[Row]:
    speedups = []
    for title, (command, arguments) in FAST_WORKLOADS.items():
        detailed, fast = bench.measure_run(command, arguments), bench.measure_run(command, f"{arguments} --fast")
        speedups.append(detailed.cpu / fast.cpu)
        yield Row(f"--fast: {title}", speedups[-1], "x")
        yield Row("  error", 100 * abs(fast.summary["time_ns"] / detailed.summary["time_ns"] - 1), "%", maximum=12)
    yield Row("--fast: geometric mean", statistics.geometric_mean(speedups), "x", minimum=15)


def measure_scaling(bench: Bench) -> Iterator[Row]:
    start = bench.measure_run(STREAM, "mib=0").cpu
    yield Row("Start-up of the whole chip", start * 1e3, "ms", maximum=30)
    yield Row("  with 0.6 s of idle simulated time", bench.measure_run(STREAM, "mib=0 idle=1000000000").cpu * 1e3, "ms")
    alone = bench.measure_run(STREAM, "cores=1 chip.blocks=1").cpu - bench.measure_run(STREAM,
                                                                                       "mib=0 chip.blocks=1").cpu
    yield Row("A block beside 31 idle ones, against it alone",
              (bench.measure_run(STREAM, "cores=1").cpu - start) / alone, "x")
    for dimension, command, small, large in [
        ("data", STREAM, "mib=144", "mib=1440"),
        ("cores", STREAM, "cores=3 mib=30", "cores=30 mib=300"),
        ("instructions", f"run {shlex.quote(str(BENCH_DIRECTORY / 'instructions.lua'))}", "turns=1000", "turns=10000"),
    ]:
        one, ten = bench.measure_run(command, small), bench.measure_run(command, large)
        yield Row(f"Ten times the {dimension}: time", ten.cpu / one.cpu, "x", maximum=12)
        yield Row("  memory", ten.summary["host"]["peak_rss_bytes"] / one.summary["host"]["peak_rss_bytes"], "x")


def measure_tools(bench: Bench) -> Iterator[Row]:
    traced = bench.measure_run(STREAM, out="large")
    yield Row("Tracing: wall time", traced.wall / bench.measure_run(STREAM).wall, "x", maximum=1.3)
    yield Row("  a transaction", os.path.getsize("large/trace.nwt") / traced.summary["transactions"], "B", maximum=16)
    yield Row("  memory", traced.summary["host"]["peak_rss_bytes"] / 2**20, "MiB", maximum=128)
    for directory, cost in ("small", bench.measure_run("run vector_add", "n=65536", out="small")), ("large", traced):
        for reader in READERS:
            yield Row(f"{reader.format('RUN')}, on {cost.summary['transactions']:,} transactions",
                      bench.measure_npuwave(reader.format(directory)).cpu, "s")
    sweep = f"sweep read_latency --vary l2.read_latency=1:100:1 -j 1 --out {tempfile.mkdtemp(dir='.')}"
    yield Row("sweep of read_latency, a point", bench.measure_npuwave(sweep).cpu / 100 * 1e3, "ms")


def measure_library(bench: Bench) -> Iterator[Row]:
    if not bench.options.library:
        return
    for channels, commands in (1, 100), (1, 200_000), (256, 1000):
        cost = bench.measure_command(f"{shlex.quote(bench.options.library)} {channels} {commands}")
        yield Row(f"The C library, {channels} DRAM channels of {commands:,} commands", cost.cpu * 1e3, "ms")


def resolve_path(path: str) -> str:
    return str(Path(path).resolve())


def main() -> None:
    suites = {"peers": measure_peers, "traffic": measure_traffic, "kernels": measure_kernels,
              "fast": measure_fast_mode, "scaling": measure_scaling, "tools": measure_tools,
              "library": measure_library}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npuwave", type=resolve_path)
    parser.add_argument("--library", type=resolve_path, help="the program bench_library")
    parser.add_argument("--only", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--rounds", type=int, default=3, help="the fastest round is reported")
    parser.add_argument("--matmul", type=int, default=4096, help="its m, n and k")
    parser.add_argument("--peer", nargs=2, action="append", default=[], metavar=("NAME", "COMMAND"),
                        help="a DRAM simulator set up as the chip hbm3; its command, with absolute paths, may use "
                             "{trace}, in DRAMsim3's format, and {cycles}, which npuwave needed for it")
    bench = Bench(parser.parse_args())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in bench.options.only:
            for _ in range(max(1, bench.options.rounds)):
                bench.measured.clear()
                rows = list(suites[name](bench))
            print(*rows, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
