"""The DMA pipes between GM and UB: the split into commands, the bytes, and the overlap of instructions."""
import random

from support import CliTestCase


def split_range(start, end):
    """Reference implementation: returns the command sizes for the byte range [`start`, `end`)."""
    address, end, sizes = start // 128 * 128, -(-end // 128) * 128, []
    while address < end:
        sizes.append(next(size for size in (512, 256, 128) if address % size == 0 and address + size <= end))
        address += sizes[-1]
    return sizes


class Dma(CliTestCase):
    def measure_cycles(self, body, *settings):
        """Returns the cycles that `body` takes on one vector core, including the drain. `x` is 1 MiB in L2."""
        return self.run_scenario(f"""
            local x = gm("x", 1 << 20); warm(x, 1 << 20)
            launch {{ blocks = 1, subs = 1, aiv = function()
              local start = cycles(); {body}; pipe_barrier(ALL); report("cycles", cycles() - start)
            end }}
        """, *settings)["results"]["cycles"]

    def test_the_910b_reads_a_burst_that_starts_within_a_sector_by_sectors(self):
        for offset, counts in ((2, [9, 0, 0]), (128, [2, 1, 1])):
            stats = self.run_scenario(f"""
                chip "ascend910b"
                local x = gm("x", 2048)
                launch {{ blocks = 1, subs = 1, aiv = function() copy(UB, x + {offset}, 1024) end }}
            """)["stats"]
            self.assertEqual([stats[f"mte.read_bl{size}"] for size in (1, 2, 4)], counts)

    def test_random_strided_copies_split_and_move_their_bytes(self):
        rng, memory, lines, sizes = random.Random(1), bytearray(8192), [], []
        for _ in range(60):
            length, bursts, source, to = rng.randint(1, 900), rng.randint(1, 4), rng.randrange(999), rng.randrange(999)
            source_stride, to_stride = rng.randrange(1500), length + rng.randrange(500)
            lines.append(f"copy(UB, x + {source}, {length}, {{bursts = {bursts}, src_stride = {source_stride}}})")
            lines.append(f"copy(y + {to}, UB, {length}, {{bursts = {bursts}, dst_stride = {to_stride}}})")
            for burst in range(bursts):
                start, address = source + burst * source_stride, to + burst * to_stride
                sizes += split_range(start, start + length)
                memory[address:address + length] = (i % 251 for i in range(start, start + length))
        summary = self.run_scenario(f"""
            local x, y = gm("x", 8192), gm("y", 8192)
            fill(x, 8192, "u8", function(i) return i % 251 end)
            launch {{ blocks = 1, subs = 1, aiv = function() {" pipe_barrier(ALL) ".join(lines)} end }}
            local bytes = {{}}
            for i = 0, 8191 do bytes[i + 1] = ("%02x"):format(peek(y + i, "u8")) end
            report("y", table.concat(bytes))
        """)
        self.assertEqual(summary["results"]["y"], memory.hex())
        self.assertEqual([summary["stats"][f"mte.read_bl{n}"] for n in (1, 2, 4)],
                         [sizes.count(size) for size in (128, 256, 512)])

    def test_a_blocked_head_stalls_the_queue(self):
        blocked = "busy(V, 5000); set_flag(V, MTE2, 0); wait_flag(V, MTE2, 0); copy(UB, x, 512)"
        self.assertAlmostEqual(self.measure_cycles(blocked), 5000 + self.measure_cycles("copy(UB, x, 512)"), delta=10)

    def test_early_start_and_fusing_overlap_copies(self):
        copies = "for i = 0, 15 do copy(UB + 128 * i, x + 512 * i, 128) end"
        fused, early, serial = (self.measure_cycles(copies, *settings)
                                for settings in ([], ["mte.fuse=false"], ["mte.early_start=false"]))
        self.assertGreater(early - fused, 150)
        self.assertGreater(serial, 5 * early)

    def test_the_outstanding_limit_bounds_bandwidth(self):
        one, four = (self.measure_cycles("copy(UB, x, 65536)", f"mte.outstanding={limit}") for limit in (1, 4))
        self.assertTrue(3 < one / four <= 4, one / four)  # responses are in order, behind the farthest home

    def test_a_stop_ends_a_prefetch(self):
        text = """
            local x, stops = gm("x", 1 << 20), param("stops", false, "")
            launch { blocks = 1, subs = 1, aiv = function()
              prefetch(x, 1 << 20); busy(S, 200)
              if stops then prefetch_stop() end
            end }
        """
        full, stopped = (self.run_scenario(text, f"stops={on}")["stats"]["mte.prefetch_bytes"] for on in (False, True))
        self.assertEqual(full, 1 << 20)
        self.assertTrue(0 < stopped <= 200 * 512, stopped)

    def test_a_blocked_prefetch_stalls_no_copy_on_another_route(self):
        text = """
            local x, prefetches = gm("x", 1 << 20), param("prefetches", false, ""); warm(x, 1 << 20)
            launch { blocks = 1, aic = function()
              copy(L1, x, 512); pipe_barrier(ALL)
              if prefetches then prefetch(x, 16 << 10) end
              busy(S, 100); copy(L0A, x, 512)
              local start = cycles()
              while stat("mte.read_bytes") < 1024 do busy(S, 1) end
              report("cycles", cycles() - start)
            end }
        """
        alone, concurrent = (self.run_scenario(text, f"prefetches={on}", "biu.outstanding=1",
                                               "biu.latency=500")["results"]
                             for on in (False, True))
        self.assertEqual(alone, concurrent)

    def test_a_write_of_part_of_a_ub_unit_costs_a_read(self):
        rows = "copy(UB, x, %d, { bursts = 1000, src_stride = 512 })"
        text = 'local x = gm("x", 1 << 20); launch { blocks = 1, subs = 1, aiv = function() %s end }'
        full, partial = (self.run_scenario(text % (rows % length))["stats"]["scratchpad.rmw_writes"]
                         for length in (32, 20))
        self.assertEqual((full, partial), (0, 1000))

    def test_misaligned_rows_need_more_commands(self):
        results = self.run_json("run", "alignment", "--no-trace")["results"]
        self.assertEqual([results[f"offset{offset}_commands_a_row"] for offset in (0, 256, 128, 32)], [1, 2, 3, 2])
        self.assertLess(results["offset32_gb_per_s"], 0.9 * results["offset0_gb_per_s"])
