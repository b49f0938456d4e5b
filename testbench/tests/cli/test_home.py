"""The effects that the scenarios about L2 and coherence show."""
from support import CliTestCase


class Home(CliTestCase):
    def run_named_scenario(self, name, *settings, status=0):
        return self.run_json("run", name, "--no-trace", *(f"--set={setting}" for setting in settings), status=status)

    def test_hints_keep_weights_in_l2(self):
        summary = self.run_named_scenario("l2_hints", "l2_size=8MiB", "weight_bytes=1MiB", "stream_bytes=12MiB")
        results = summary["results"]
        self.assertEqual(summary["findings"], [])
        self.assertLess(results["default_hit_rate"], 0.05)
        for policy in "no_alloc_stream", "last_victim", "persistent":
            self.assertEqual(results[policy + "_hit_rate"], 1)
            self.assertLess(results[policy + "_ns"], results["default_ns"])

    def test_too_many_persistent_weights_get_a_warning(self):
        summary = self.run_named_scenario("l2_hints", "l2_size=2MiB", "weight_bytes=1536KiB", "stream_bytes=1MiB")
        self.assertEqual([finding["kind"] for finding in summary["findings"]], ["persistent_overuse"])

    def test_prefetch_hides_dram_latency(self):
        summary = self.run_named_scenario("prefetch")
        results = summary["results"]
        self.assertGreater(results["plain_ns_a_tile"] - results["prefetched_ns_a_tile"], 200)
        self.assertEqual(summary["stats"]["l2.prefetched_bytes"], 63 * 4096)

    def test_snoops_keep_a_shareable_buffer_coherent(self):
        results = self.run_named_scenario("cpu_sharing")["results"]
        self.assertEqual(results, {"stale_elements": 0, "snoops": 16, "cpu_lines_taken": 64})

    def test_a_buffer_that_is_not_shareable_goes_stale(self):
        results = self.run_named_scenario("cpu_sharing", "shareable=false", status=1)["results"]
        self.assertEqual(results, {"stale_elements": 1024, "snoops": 0, "cpu_lines_taken": 0})

    def test_a_dropped_store_is_reported_with_the_drop_and_the_read(self):
        summary = self.run_named_scenario(self.write_file("drop.lua", """
            local x = gm("x", 512)
            launch { blocks = 1, subs = 1, aiv = function() copy(x, UB, 512) end }
            launch { blocks = 1, subs = 1, aiv = function() copy(UB, x, 512, { hint = "drop" }) end }
            launch { blocks = 1, subs = 1, aiv = function() copy(UB, x, 512) end }
            """), status=1)
        [finding] = summary["findings"]
        self.assertEqual((finding["kind"], finding["where"]), ("lost_write", ["drop.lua:3", "drop.lua:4"]))
        self.assertRegex(finding["message"], r"reads byte \d+ of x after")

    def test_the_cpu_and_the_cores_share_lines_while_they_all_run(self):
        summary = self.run_named_scenario(self.write_file("share.lua", """
            local lines, rounds = 40, 6
            local x = gm("x", 512 * lines)
            fill(x + 500, 1, "i32", 77)
            launch { blocks = 2, cpu = function()
              for _ = 1, rounds do
                for at = 0, 512 * lines - 1, 512 do st(x + at, "i32", ld(x + at, "i32") + 1) end
              end
            end, aiv = function(c)
              for _ = 1, rounds do
                copy(x + 8 + 4 * c.index, UB, 4, { bursts = lines, dst_stride = 512 })
                pipe_barrier(ALL)
                busy(S, 3000)
              end
            end }
            fill(x + 4, 1, "i32", 5)
            for at = 0, 512 * lines - 1, 512 do check(peek(x + at, "i32") == rounds, "a store was lost") end
            check(peek(x + 4, "i32") == 5 and peek(x + 500, "i32") == 77, "a fill was lost")
            """), "ha.directory_entries=1", "ha.directory_ways=1")
        self.assertGreater(summary["stats"]["ha.back_invalidations"], 0)
        self.assertGreater(summary["stats"]["ha.snoops"], summary["stats"]["ha.back_invalidations"])

    def test_an_idle_miss_takes_about_350_ns(self):
        results = self.run_named_scenario("read_latency")["results"]
        self.assertAlmostEqual(results["miss_ns"], 350, delta=20)

    def test_miss_latency_is_independent_of_refresh_phase(self):
        runs = [self.run_json("run", "read_latency", "--no-trace", f"--set=ring.hop_latency={cycles}")["results"]
                for cycles in (1, 3, 5, 12)]
        extras = [results["miss_ns"] - results["hit_ns"] for results in runs]
        self.assertLess(max(extras) - min(extras), 8)
