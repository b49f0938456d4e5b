"""Every parameter of every module class: its extremes run or are rejected, and it affects some bench.

The parameters come from the descriptors. If a new one affects no bench, extend one in data/benches/ or BENCHES.
"""
import itertools
import json
import random
import re
import resource
import shutil
import subprocess
from functools import cache
from pathlib import Path

from support import PROGRAM, CliTestCase

BENCH_DIRECTORY = Path(__file__).parent / "data/benches"
MAX_CPU_SECONDS, MAX_RSS_BYTES = 30, 1 << 30

ASCEND, MLU = "--set=chip.blocks=1", "--chip=mlu_edge"
# Maps a command to the classes that it stresses. A parameter is tried on its class's benches until it affects one.
BENCHES = {
    f"run memory.lua {ASCEND} --set=mte.in_order=true": "aa biu ha l2 launcher mte ring rob scalar smmu scratchpad",
    f"run caches.lua {ASCEND}": "cache dcache icache ndcache nddma ha scalar launcher",
    f"run compute.lua {ASCEND}": "matrix vector vf_cache scratchpad mte flags ffts scalar",
    f"run compute.lua {ASCEND} --set=vector.buffer_instructions=0": "vector",
    f"run compute.lua {ASCEND} --set=vector.registers=false": "vector",
    f"run narrow_types.lua {ASCEND} --chip=ascend910b": "matrix",
    f"run vf_too_large {ASCEND} --set=steps=96 --set=vf_cache.size=1KiB": "vf_cache",
    f"run threads.lua {ASCEND}": "simt simt_cache scratchpad ha",
    f"run caches.lua {ASCEND} --set=ha.directory_entries=2 --set=ha.directory_ways=2": "ha",
    f"run code.lua {ASCEND} --set=icache.size=512 --set=launcher.site_bytes=128": "icache",
    "run traffic.lua --chip=./traffic_chip.lua --max-time=1ms": "traffic sram crossbar aa smmu l2 ha",
    "replay mixed.trace --chip=hbm3 --set=dram.refresh=per_bank --set=dram.power_down_after=64ns":
        "dram replayer dram_energy",
    "replay mixed.trace --chip=hbm3_stack --set=channels=2 --set=dram.refresh=all_bank": "dram replayer",
    f"run mlu.lua {MLU}": "barrier channel uplink compute crossbar launcher matrix scalar mte dram energy_term",
    "run cards.lua --chip=mlu_server --set=clusters=1 --set=cores=1 --set=channels=2 --set=cards=1":
        "channel mlu_link pcie uplink",
}
TEXT_EXTREMES = ["", ";", "18446744073709551615 " * 5]
# For parameters on which neither an extreme nor a value near the default has an effect.
OTHER_VALUES = {
    "aa.caps": ["0 1"],
    "aa.windows": ["0 128GiB 0 1 512B"],
    "dram.mapping": ["row,column,group,bank,sid"],
    "smmu.windows": ["0 128GiB 0 1 512B"],
    "traffic.hint": ["4"],
    **{f"vector.{kind}width": ["8"] for kind in ("", "integer_", "fma_", "cast_", "reduce_")},
}
# These must match the wiring or the scenario, so a rejection counts as an effect.
WIRING = {"aa.windows", "barrier.cores_per_cluster", "crossbar.routes",
          "dram_energy.modules", "energy_term.optional", "energy_term.statistic",
          "ffts.cores_per_block", "launcher.host_bytes",
          "mte.pipe", "mte.routes", "ring.node", "scalar.block", "scalar.chip", "scalar.kind", "scalar.sub",
          "scratchpad.space", "smmu.force_home", "smmu.node", "smmu.windows", "traffic.node", "vector.pipe"}
# It changes only how soon a livelock is found, and no bench has one.
WITHOUT_EFFECT = {"launcher.livelock_repeats"}


def get_nearby_values(default):
    """Returns multiples of `default`, for parameters whose extremes are rejected or have no effect."""
    number = re.fullmatch(r"([\d.]+)(\S*)", default)
    return [f"{float(number[1]) * factor:f}{number[2]}" for factor in (2, 0.5, 1, 1 / 16)] if number else []


def list_parameters():
    """Yields each parameter's name, its extremes, and other values to try."""
    reference = subprocess.run([PROGRAM, "list", "--reference"], capture_output=True, text=True, check=True).stdout
    for section in reference.split("\n## ")[1:]:
        table = section.partition("| Parameter |")[2].partition("\n\n")[0]
        for param, default, accepted in re.findall(r"^\| `(\w+)` \| (.*?) \| (.*?) \| ", table, re.MULTILINE):
            name = f"{section.split()[0]}.{param}"
            extremes = TEXT_EXTREMES if accepted == "text" else re.split(r" to |\\\|", accepted)
            yield name, extremes, OTHER_VALUES.get(name) or get_nearby_values(default)


def limit_cpu():
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))


def generate_mixed_trace():
    """Reads and writes that hit and miss rows, in bursts with pauses between them."""
    rng = random.Random(1)
    for i in range(1500):
        address = rng.randrange(1 << 26) if rng.random() < 0.4 else 32 * i
        yield f"{address & ~31:#x} {rng.choice(['READ', 'READ', 'WRITE'])} {i // 300 * 4000 + i % 300}\n"


class Parameters(CliTestCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(BENCH_DIRECTORY, self.directory, dirs_exist_ok=True)
        self.write_file("mixed.trace", "".join(generate_mixed_trace()))

    @cache
    def run_bench(self, bench, *settings):
        """Returns the summary of `bench` with `settings`, or None if the input was rejected."""
        subcommand, *arguments = bench.split()
        command = [PROGRAM, subcommand, "--max-time=20ms", *arguments, *(f"--set={setting}" for setting in settings),
                   "--no-trace", "--json", "--out=out"]
        process = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, preexec_fn=limit_cpu)
        self.assertIn(process.returncode, (0, 1, 2, 3), f"{bench} {settings}: {process.stderr}")
        if process.returncode == 2:
            return None
        summary = json.loads(process.stdout)
        self.assertLess(summary.pop("host")["peak_rss_bytes"], MAX_RSS_BYTES, f"{bench} {settings}")
        del summary["settings"]
        return summary

    def has_effect(self, bench, name, values):
        baseline = self.run_bench(bench)
        self.assertEqual(baseline and baseline["status"], "ok", bench)
        outcomes = {value: self.run_bench(bench, f"{name}={value}") for value in values}
        for value, outcome in outcomes.items():
            if outcome and name not in WIRING:
                self.assertNotIn("deadlock", [finding["kind"] for finding in outcome["findings"]],
                                 f"{bench} {name}={value}")
        return any(outcome != baseline and (outcome or name in WIRING) for outcome in outcomes.values())

    def test_each_has_safe_extremes_and_an_effect(self):
        parameters = list(list_parameters())
        self.assertGreater(len(parameters), 200)
        for name, extremes, others in parameters:
            with self.subTest(name):
                benches = [bench for bench, classes in BENCHES.items() if name.split(".")[0] in classes.split()]
                trials = itertools.product([extremes, *([value] for value in others)], benches)
                self.assertEqual(any(self.has_effect(bench, name, values) for values, bench in trials),
                                 name not in WITHOUT_EFFECT, "whether the parameter affects a bench")
