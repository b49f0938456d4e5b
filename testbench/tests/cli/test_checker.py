"""The checker reports races and hangs, and reports nothing for correct programs."""
import os
from unittest import mock

from support import CliTestCase

TWO_STORES = """
    local x = gm("x", 1024)
    launch { blocks = 1, subs = 1, aiv = function()
      copy(x, UB, 512)
      copy(x + 256, UB + 512, 512)
      %s
    end }
"""


class Races(CliTestCase):
    def test_a_latent_race_is_reported_with_its_bytes_and_suggested_fix(self):
        summary = self.run_scenario("""
            local x, tile = gm("x", 4096), alloc(UB, "tile", 4096)
            launch { blocks = 2, aiv = function()
              copy(tile + 64, x, 128)
              busy(V, 100000)
              vexp(tile + 2048, tile + 128, 64, "f32")
            end }
        """, status=1)
        finding = self.assert_finding(summary, "race", [3, 5], "copy on MTE2 of block", "vexp on V of block",
                                      "bytes 128 to 191 of tile", "set_flag(MTE2, V, id)")
        self.assertEqual(finding["count"], 4)

    def test_the_host_races_with_a_task_that_it_has_not_finished(self):
        text = """
            local x = gm("x", 1024)
            local function store() copy(x + 512, UB, 64) end
            local function scan() for i = 255, 0, -1 do peek(x + 4 * i, "i32") end end
            local storing, slow = { blocks = 1, subs = 1, aiv = store }, { blocks = 1, aic = function()
              busy(M, 100000)
            end }
            %s"""
        for steps in "submit(storing); scan()", "submit(storing); launch(slow); scan()":
            self.assert_finding(self.run_scenario(text % steps, status=1), "race", [2, 3], "the host reads them",
                                "Put finish(task)")
        for steps in ("submit(slow); scan(); launch(storing); scan()", "finish(submit(storing)); scan()",
                      "submit(slow); launch { blocks = 1, aiv = function() end, after = { submit(storing) } }; scan()"):
            self.run_scenario(text % steps)

    def test_an_instruction_pair_counts_once_however_many_operands_overlap(self):
        summary = self.run_scenario("""
            local x = gm("x", 256)
            launch { blocks = 1, subs = 1, aiv = function()
              for i = 0, 1 do copy(UB + 256 * i, x, 256) end
              vadd(UB, UB, UB, 128, "f32")
            end }
        """, status=1)
        self.assertEqual(self.assert_finding(summary, "race", [3, 4])["count"], 2)

    def test_a_cross_core_race_suggests_a_set_by_the_writer(self):
        summary = self.run_scenario("""
            local x = gm("x", 512)
            launch { blocks = 2, subs = 1, aiv = function(c)
              if c.index == 0 then copy(UB, x, 512) end
              if c.index == 1 then copy(x, UB, 512) end
            end }
        """, status=1)
        self.assert_finding(summary, "race", [3, 4], "If line 4 should go first, put set_cross_core(MTE3, 0, id)")

    def test_strided_copies_race_only_where_they_overlap(self):
        text = """
            local x, shift = gm("x", 8192), param("shift", 64, "of each core's columns")
            launch { blocks = 2, aiv = function(c)
              copy(x + c.index * shift, UB, 64, { bursts = 16, dst_stride = 256 })
            end }
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        self.assert_finding(self.run_scenario(text, "shift=63", status=1), "race", [3, 3], "bytes 189 to 189 of x",
                            "a disjoint range")

    def test_two_writes_of_one_dma_race_if_the_result_is_observable(self):
        self.assert_finding(self.run_scenario(TWO_STORES % "", status=1), "race", [3, 4], "pipe_barrier(MTE3)")
        self.assertEqual(self.run_scenario(TWO_STORES % "pipe_barrier(MTE3); copy(x, UB, 1024)")["findings"], [])
        added = 'pipe_barrier(MTE3); copy(x, UB, 1024, { atomic = "add" })'
        self.assert_finding(self.run_scenario(TWO_STORES % added, status=1), "race", [3, 4])

    def test_strided_writes_of_one_dma_race_on_every_byte_that_they_share(self):
        text = """
            local x, at = gm("x", 1024), param("at", 0, "")
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x, 96, { bursts = 4, dst_stride = 256 })
              copy(UB + 32, x, 96, { bursts = 4, dst_stride = 256 })
              pipe_barrier(MTE2)
              copy(UB + 256 + 64, x, 32, { bursts = 2, dst_stride = 256 })
              set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0)
              vabs(UB + 4096, UB + at, 8, "f32")
            end }
        """
        for offset in (row + column for row in range(0, 1024, 256) for column in range(0, 128, 32)):
            raced = offset % 256 == 32 or offset in (64, 768 + 64)
            self.assertEqual(len(self.run_scenario(text, "blocks=1", f"at={offset}", status=int(raced))["findings"]),
                             raced)

    def test_a_dropped_store_is_lost_until_each_of_its_bytes_is_written_again(self):
        text = """
            local x, halves = gm("x", 64), param("halves", 2, "")
            launch { blocks = 1, subs = 1, aiv = function()
              st(x, "i64", -1); dci()
              for i = 1, halves do st(x + 4 * (i - 1), "i32", i) end
            end }
            if halves == 0 then fill(x, 1, "i32", 0) end
            peek(x, "i64")
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        for halves in 0, 1:
            self.assert_finding(self.run_scenario(text, f"halves={halves}", status=1), "lost_write", [3, 7],
                                "bytes 4 to 7 of x")

    def test_tasks_are_ordered_by_dependencies_alone(self):
        text = """
            local x, ordered = gm("x", 512), param("ordered", true, "")
            local write = submit { blocks = 1, subs = 1, aiv = function() copy(x, UB, 512) end }
            local relay = submit { blocks = 1, aic = function() end, after = ordered and { write } or {} }
            submit { blocks = 1, aiv = function() copy(UB, x, 512) end, after = { relay } }
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        self.assert_finding(self.run_scenario(text, "ordered=false", status=1), "race", [2, 4], "after = ")

    def test_waves_on_one_core_race_in_gm_but_not_in_ub(self):
        text = """
            local x, step = gm("x", 4096), param("step", 512, "")
            launch { blocks = 4, subs = 1, aiv = function(c)
              vadd(UB, UB, UB, 128, "f32")
              set_flag(V, MTE3, 0); wait_flag(V, MTE3, 0)
              copy(x + c.index * step, UB, 512)
            end }
        """
        self.assertEqual(self.run_scenario(text, "blocks=1")["findings"], [])
        self.assert_finding(self.run_scenario(text, "blocks=1", "step=0", status=1), "race", [5, 5], "c.block 0",
                            "c.block 1")

    def test_a_later_wave_does_not_hide_the_same_access_of_an_earlier_one(self):
        text = """
            local x = gm("x", 512)
            launch { blocks = 3, subs = 1, aiv = function(c)
              %s; pipe_barrier(ALL)
              if c.block == 2 then %s end
            end }
        """
        for every, last in [("copy(UB, x, 512)", "copy(x, UB, 512)"), ('ld(x, "i32")', "copy(x, UB, 4)"),
                            ('copy(x, UB, 512, { atomic = "add" })', "copy(UB, x, 512)")]:
            with self.subTest(every):
                summary = self.run_scenario(text % (every, last), "blocks=1", status=1)
                self.assertEqual(self.assert_finding(summary, "race", [3, 4], "c.block 0")["count"], 2)

    def test_a_barrier_does_not_order_earlier_tasks_on_its_cores(self):
        text = """
            local x, waves = gm("x", 1024), param("waves", true, "")
            local function write(c) copy(x + 512 * c.sub, UB, 512) end
            local function read() set_cross_core(MTE3, 1, 0); wait_flag_dev(S, 0); copy(UB, x, 1024) end
            submit { blocks = waves and 2 or 1, aiv = function(c) (c.block == 0 and write or read)(c) end }
            if not waves then submit { blocks = 1, aiv = read } end
        """
        for waves in "true", "false":
            self.assert_finding(self.run_scenario(text, "blocks=1", f"waves={waves}", status=1), "race", [2, 3])

    def test_an_atomic_orders_preceding_accesses(self):
        text = """
            local x, ready, drained = gm("x", 512), gm("ready", 64), param("drained", true, "")
            launch { blocks = 2, subs = 1, aiv = function(c)
              if c.index == 0 then
                copy(x, UB, 512)
                if drained then pipe_barrier(ALL) end
                red("add", ready, "i32", 1)
              else
                repeat dcci(ready) until ld(ready, "i32") == 1
                copy(UB, x, 512)
              end
            end }
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        self.assert_finding(self.run_scenario(text, "drained=false", status=1), "race", [4, 9])

    def test_an_atomic_does_not_order_a_load_of_an_adjacent_word(self):
        text = """
            local x, words, at = gm("x", 512), gm("words", 64), param("at", 4, "")
            launch { blocks = 1, aiv = function(c)
              if c.sub == 0 then copy(x, UB, 512); pipe_barrier(ALL); red("add", words + 4, "i32", 1) end
              if c.sub == 1 then busy(S, 9000); ld(words + at, "i32"); copy(UB, x, 512) end
            end }
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        for offset in 0, 8:
            self.assert_finding(self.run_scenario(text, f"at={offset}", status=1), "race", [3, 4], "of x")

    def test_an_atomic_copy_orders_only_accesses_that_precede_its_start(self):
        text = """
            local x, ready, drained = gm("x", 512), gm("ready", 256), param("drained", true, "")
            launch { blocks = 2, subs = 1, aiv = function(c)
              if c.index == 0 then
                st(UB, "f32", 1)
                copy(x, UB, 512)
                if drained then pipe_barrier(MTE3) end
                copy(ready, UB, 256, { atomic = "add" })
                pipe_barrier(MTE3)
              else
                repeat dcci(ready) until ld(ready, "f32") == 1
                copy(UB, x, 512)
                if drained then copy(UB + 512, ready, 256) end
              end
            end }
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        self.assert_finding(self.run_scenario(text, "drained=false", status=1), "race", [5, 11])

    def test_an_old_access_is_retained_through_a_long_run(self):
        summary = self.run_scenario("""
            local x = gm("x", 20000 * 64)
            launch { blocks = 2, subs = 1, aiv = function(c)
              if c.index == 0 then
                for i = 0, 19999 do copy(x + 64 * i, UB, 32) end
              else
                busy(S, 10000000)
                copy(UB, x + 64 * 7 + 32, 32)
                copy(UB + 32, x + 64 * 7, 32)
              end
            end }
        """, status=1)
        self.assert_finding(summary, "race", [4, 8], "bytes 448 to 479 of x")

    def test_checking_changes_no_result(self):
        checked, unchecked = (self.run_json("run", "vector_add", "--set=n=65536", "--no-trace", *option)
                              for option in ([], ["--no-check"]))
        for key in "time_ns", "results", "stats":
            self.assertEqual(checked[key], unchecked[key])

    # ASan would otherwise keep what is freed.
    @mock.patch.dict(os.environ, ASAN_OPTIONS=os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0")
    def test_memory_does_not_grow_with_a_synchronised_loop(self):
        text = """
            local iterations = param("iterations", 1, "")
            local x, y = gm("x", 64 << 20), gm("y", 64 << 20)
            launch { blocks = 1, aiv = function(c)
              for at = c.index * 32, iterations * 64 - 1, 64 do
                copy(UB, x + at, 32)
                set_flag(MTE2, MTE3, 0); wait_flag(MTE2, MTE3, 0)
                copy(y + at, UB, 32)
                set_cross_core(MTE3, 1, 0); wait_flag_dev(MTE2, 0)
              end
            end }
        """
        short, long = (self.run_scenario(text, "l2_size=1MiB", f"iterations={iterations}")["host"]["peak_rss_bytes"]
                       for iterations in (10000, 50000))
        self.assertLess(long - short, 4 << 20)


class Flags(CliTestCase):
    def test_two_sets_overflow_unless_a_wait_is_ordered_between_them(self):
        text = """
            local x, held = gm("x", 4096), param("held", false, "")
            launch { blocks = 1, subs = 1, aiv = function()
              set_flag(MTE2, V, 0)
              if held then wait_flag(V, MTE2, 1) end
              copy(UB, x, 4096); set_flag(MTE2, V, 0)
              wait_flag(MTE2, V, 0)
              if held then set_flag(V, MTE2, 1) end
              wait_flag(MTE2, V, 0)
            end }
        """
        self.assert_finding(self.run_scenario(text, status=1), "flag_overflow", [5, 3],
                            "flag (MTE2, V, 0) of block0.aiv0")
        self.assertEqual(self.run_scenario(text, "held=true")["findings"], [])


class Hangs(CliTestCase):
    def test_a_cycle_of_waits_names_each_link(self):
        summary = self.run_scenario("""
            launch { blocks = 1, subs = 1, aiv = function()
              wait_flag(MTE2, V, 0)
              wait_flag(V, MTE2, 1)
              set_flag(MTE2, V, 0); set_flag(V, MTE2, 1)
            end }
        """, status=3)
        first, second = (finding["message"] for finding in summary["findings"])
        self.assertIn("V of block0.aiv0 is stuck waiting for flag (MTE2, V, 0) (sets: 0, waits: 1)", first)
        self.assertIn("MTE2 is itself stuck at line 3", first)
        self.assertIn("V is itself stuck at line 2", second)

    def test_a_barrier_over_more_blocks_than_the_chip_has(self):
        summary = self.run_scenario(
            "launch { blocks = 3, aiv = function() set_cross_core(V, 0, 0); wait_flag_dev(V, 0) end }", status=3)
        self.assert_finding(summary, "deadlock", [1], "the task has 3 blocks and the chip 2")

    def test_a_full_queue_is_named(self):
        summary = self.run_scenario("""
            launch { blocks = 1, subs = 1, aiv = function()
              wait_flag(MTE2, V, 0)
              for _ = 1, 100 do busy(V, 1) end
              set_flag(MTE2, V, 0)
            end }
        """, status=3)
        self.assertIn("the queue of V is full", summary["findings"][1]["message"])

    def test_polling_a_cached_value_is_a_livelock(self):
        text = """
            local ready, fresh = gm("ready", 64), param("fresh", true, "")
            launch { blocks = 1, aiv = function(c)
              if c.sub == 0 then busy(S, 200000); red("add", ready, "i32", 1); return end
              repeat if fresh then dcci(ready) end until ld(ready, "i32") == 1
            end }
        """
        self.assertEqual(self.run_scenario(text, "launcher.livelock_repeats=100")["findings"], [])
        self.assert_finding(self.run_scenario(text, "fresh=false", status=3), "livelock", [4], "byte 0 of ready",
                            "dcci")

    def test_polling_by_dma_with_a_vector_sum_is_a_livelock(self):
        self.assert_finding(self.run_scenario("""
            local arrived = gm("arrived", 64)
            launch { blocks = 2, aiv = function()
              repeat
                copy(UB, arrived, 64); set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0)
                vf(function() vreduce_sum(UB + 64, UB, 16, "i32") end); set_flag(V, S, 0); wait_flag(V, S, 0)
              until ld(UB + 64, "i32") == 4
            end }
        """, "launcher.livelock_repeats=50", status=3), "livelock", [6])

    def test_a_loop_that_makes_progress_is_not_a_livelock(self):
        for work in "copy(UB + 64 * i, x + 64 * i, 64)", 'vadds(UB, UB, 1, 8, "i32")':
            self.assertEqual(self.run_scenario("""
                local x = gm("x", 65536)
                launch { blocks = 1, aiv = function()
                  for i = 0, 299 do ld(x, "i32"); %s; pipe_barrier(ALL) end
                end }
            """ % work, "launcher.livelock_repeats=50")["findings"], [])

    def test_the_trace_of_a_hang_opens(self):
        self.run_npuwave("run", "wrong_early_return", "--out=hung", status=3)
        self.run_npuwave("wave", "hung", "-o", "hung.json")
        self.assertIn("wait_flag_dev", (self.directory / "hung.json").read_text())


class FaultyExamples(CliTestCase):
    def test_each_faulty_kernel_has_its_finding_and_its_fixed_variant_has_none(self):
        for name, status, kinds in [("missing_flag", 1, {"race", "check"}), ("early_reuse", 1, {"race"}),
                                    ("neighbour", 1, {"race"}), ("early_return", 3, {"deadlock"}),
                                    ("runaway", 1, {"flag_overflow"})]:
            with self.subTest(name):
                run = "run", "wrong_" + name, "--no-trace", "--set=blocks=4"
                self.assertEqual({finding["kind"] for finding in self.run_json(*run, status=status)["findings"]}, kinds)
                self.assertEqual(self.run_json(*run, "--set=mended=true")["findings"], [])
