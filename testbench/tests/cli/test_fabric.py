"""The fabric of the whole chip: the effects that its scenarios show, and the published figures."""
from support import CliTestCase

STREAM = """
    local bytes, tile = param("bytes", 64 << 20, "in all"), 64 << 10
    local x = gm("x", bytes)
    if param("cached", false, "start in L2") then warm(x, bytes) end
    local first, last = math.huge, 0
    launch { blocks = hw.blocks, aiv = function(c)
      busy(S, 20000 - cycles())
      first = math.min(first, now())
      for at = c.index * tile, bytes - 1, c.count * tile do copy(UB, x + at, tile) end
      pipe_barrier(ALL)
      last = math.max(last, now())
    end }
    report("gb_per_s", bytes / (last - first))
    report("per_block_cycle", bytes / (last - first) / hw.clock_ghz / hw.blocks)
"""


class Fabric(CliTestCase):
    def run_for_results(self, scenario, *settings, chip="ascend950pr"):
        arguments = [argument for setting in settings for argument in ("--set", setting)]
        summary = self.run_json("run", scenario, "--chip", chip, "--no-trace", *arguments)
        self.assertEqual(summary["findings"], [])
        return summary["results"]

    def run_stream(self, *settings, **options):
        return self.run_for_results(self.write_file("stream.lua", STREAM), *settings, **options)

    def assert_near(self, actual, expected, tolerance):
        self.assertAlmostEqual(actual, expected, delta=expected * tolerance)

    def test_published_bandwidths(self):
        self.assert_near(self.run_stream("cached=true", "blocks=1", "bytes=2MiB")["per_block_cycle"], 100, 0.02)
        self.assert_near(self.run_stream("cached=true")["gb_per_s"], 5200, 0.04)
        self.assert_near(self.run_stream()["gb_per_s"], 1600, 0.05)
        self.assert_near(self.run_stream(chip="ascend950dt")["gb_per_s"], 3750, 0.09)

    def test_narrow_links_limit_bandwidth(self):
        # 32 die links of 32 B at 2.1 GHz carry half of the data.
        self.assertLess(self.run_stream("cached=true", "ring.die_lanes=1")["gb_per_s"], 2 * 32 * 32 * 2.1)

    def test_any_block_count_is_supported(self):
        for blocks in 3, 36, 64:
            with self.subTest(blocks=blocks):
                rate = self.run_stream("cached=true", f"blocks={blocks}", f"bytes={blocks * 512}KiB")["gb_per_s"]
                self.assertGreater(rate, 0.85 * 165 * min(blocks, 32))

    def test_an_idle_hit_takes_about_100_ns(self):
        self.assert_near(self.run_for_results("load_latency", "load=0", "cached=true")["latency_ns"], 100, 0.05)

    def test_latency_rises_as_load_nears_the_limit(self):
        idle, half, beyond = (self.run_for_results("load_latency", f"load={load}") for load in (0, 800, 3000))
        self.assert_near(half["gb_per_s"], 800, 0.03)
        self.assert_near(beyond["gb_per_s"], 1600, 0.1)
        self.assertLess(idle["latency_ns"], half["latency_ns"])
        self.assertLess(half["latency_ns"], 1.3 * idle["latency_ns"])
        self.assertGreater(beyond["latency_ns"], 1.5 * idle["latency_ns"])

    def test_qos_reduces_latency_on_congested_rings(self):
        congested = "load_latency", "cached=true", "load=6000", "ring.lanes=2"
        plain, prioritized = self.run_for_results(*congested), self.run_for_results(*congested, "block0.smmu.qos=1")
        self.assertLess(prioritized["latency_ns"], 0.95 * plain["latency_ns"])

    def test_writes_cost_bandwidth(self):
        reads, mixed = (self.run_for_results("load_latency", "load=3000", f"write_share={share}") for share in (0, 50))
        self.assertLess(mixed["gb_per_s"], reads["gb_per_s"])

    def test_accesses_to_one_address_are_serialized(self):
        few, many = (self.run_for_results("same_address", f"blocks={blocks}") for blocks in (8, 32))
        self.assertGreater(many["slowdown"], 1.5 * few["slowdown"])
        self.assert_near(many["spread_ns"], few["spread_ns"], 0.1)
        # Each of 64 cores waits for the other 63, at 21 cycles of 2.1 GHz.
        self.assert_near(self.run_for_results("same_address", "ha.service_time=21", "reads=256")["same_ns"], 64 * 10,
                         0.03)

    def test_reads_beyond_the_tlb_wait_for_walks(self):
        within, beyond = (self.run_for_results("tlb_reach", f"footprint={size}") for size in ("512MiB", "4GiB"))
        self.assertEqual((within["walks_per_read"], beyond["walks_per_read"]), (0, 1))
        self.assertGreater(beyond["read_ns"], within["read_ns"] + 30)
        self.assertEqual(self.run_for_results("tlb_reach", "footprint=4GiB", "page_size=1GiB")["walks_per_read"], 0)
        self.assertGreater(self.run_for_results("tlb_reach", "smmu.stage2=true")["read_ns"], beyond["read_ns"] + 30)
