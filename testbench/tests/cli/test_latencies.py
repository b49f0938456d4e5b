"""A pipelined latency costs no throughput. The parameters come from the descriptors, so a new one is tested too."""
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from support import PROGRAM, CliTestCase
from test_plugin import SOURCE, build_plugin

LATENCY_CYCLES = 250
# One home, on which all traffic meets, and no declared limit that a longer round trip would reach.
ASCEND = ("--chip=ascend950pr blocks=1 homes=1 channels=4 l2_size=4MiB mte.outstanding=1024 mte.window=64 "
          "l2.miss_buffer=1024 smmu.queue=1024")
REMOTE = f"{ASCEND} homes=2"
MLU = "--chip=mlu_server cards=1 clusters=1 mte.outstanding=1024 smmu.queue=1024"
# Maps a stream of data/benches/streams.lua and its chip to the classes on its path.
STREAMS = {
    ("read", ASCEND): "mte biu smmu aa ha l2 rob scratchpad",
    ("read", REMOTE): "ring",
    ("write", ASCEND): "mte biu l2 scratchpad",
    ("miss", ASCEND): "l2 dram",
    ("nz", ASCEND): "mte",
    ("move", ASCEND): "mte scratchpad",
    ("mmad", ASCEND): "matrix",
    ("nd", ASCEND): "ndcache",
    ("flags", ASCEND): "ffts",
    ("global", ASCEND): "simt_cache",
    ("mlu", MLU): "mte biu smmu uplink crossbar aa ha dram rob scratchpad",
    ("host", MLU): "mte pcie sram",
    ("peer", MLU): "mlu_link",
}
NOT_PIPELINED = {
    "aa.join_latency": "it occupies the agent",
    "scratchpad.rmw_latency": "it occupies a bank",
    "barrier.*": "every core waits for the release",
    "launcher.*": "each is paid once for a task",
    r"(vf_|i|d)?cache.hit_latency": "the scalar pipe and instruction fetch wait for each access",
    "cache.snoop_latency": "a range waits for its snoop",
    r"simt\..*": "a warp waits for its results, so the declared thread count limits the rate",
}


def list_latency_parameters():
    reference = subprocess.run([PROGRAM, "list", "--reference"], capture_output=True, text=True, check=True).stdout
    for section in reference.split("\n## ")[1:]:
        table = section.partition("| Parameter |")[2].partition("\n\n")[0]
        for name in re.findall(r"^\| `(\w*latency\w*)`", table, re.MULTILINE):
            yield f"{section.split()[0]}.{name}"


class Latencies(CliTestCase):
    def setUp(self):
        super().setUp()
        shutil.copy(Path(__file__).parent / "data/benches/streams.lua", self.directory)

    @cache
    def measure_times(self, kind, chip, *settings):
        """Returns the timings of a stream of 2 units, and the time that 4 more units add."""
        options = [word if word.startswith("--") else f"--set={word}" for word in (*chip.split(), *settings)]
        short, long = (self.run_json("run", "streams.lua", "--no-trace", "--no-check", f"--set=kind={kind}",
                                     f"--set=count={count}", *options) for count in (2, 6))
        return (short["time_ns"], short["read_stages_ns"]), long["time_ns"] - short["time_ns"]

    def test_each_delays_a_stream_without_slowing_it(self):
        names = [name for name in list_latency_parameters()
                 if not any(re.fullmatch(pattern, name) for pattern in NOT_PIPELINED)]
        self.assertGreater(len(names), 20)
        for name in names:
            with self.subTest(name):
                has_effect = False
                for stream in (stream for stream, classes in STREAMS.items() if name.split(".")[0] in classes.split()):
                    timings, added_time = self.measure_times(*stream)
                    slow_timings, slow_added_time = self.measure_times(*stream, f"{name}={LATENCY_CYCLES}")
                    self.assertLess(slow_added_time, 1.1 * added_time, stream)
                    has_effect |= slow_timings != timings
                self.assertTrue(has_effect, "the parameter delays no stream")

    def test_a_plugin_needs_no_code_for_its_pipeline(self):
        source = SOURCE.replace("uint64_t rate, burst;", "uint64_t rate, burst, delay;").replace(
            "req, now), now);", "req, now), now + throttle->delay);").replace(
            "NW_PARAMS(", 'NW_PARAMS(NW_PARAM(struct throttle, delay, NW_CYCLES, "0", 0, 1000, ""),')
        build_plugin(self.directory, "throttle.so", SOURCE, source)
        fast, slow = (self.run_json("run", "throttled.lua", "--plugin=throttle.so", "--set=traffic.outstanding=256",
                                    f"--set=throttle.delay={delay}")["time_ns"] for delay in (0, 1000))
        self.assertAlmostEqual(slow - fast, 1000, delta=1)
