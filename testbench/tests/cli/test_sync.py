"""Flags, FFTS, mutexes and tasks: which waiters wake, and when."""
from support import CliTestCase

# Vector core i of the task sets at 1000 * (i + 1) cycles and a cube core at 5000. Each reports when it wakes.
COLLECTION = """
    local mode, setter, waiter = param("mode", 0, ""), param("setter", "aiv", ""), param("waiter", "aiv", "")
    local function program(kind)
      return function(c)
        local start = cycles()
        if kind == setter then
          busy(MTE2, kind == "aic" and 5000 or 1000 * (c.index + 1))
          set_cross_core_xt(MTE2, 0xA00 | mode << 4)
        end
        for _ = 1, kind == waiter and (mode == 3 and 2 or 1) or 0 do
          wait_flag_devi(S, 0xA0)
          report(kind .. c.index .. "_" .. _, (cycles() - start + 500) // 1000)
        end
      end
    end
    launch { blocks = 2, aic = program "aic", aiv = program "aiv" }
"""


def wrap_in_launch(body):
    return f"launch {{ blocks = 1, subs = 1, aiv = function(c) {body} end }}"


class Flags(CliTestCase):
    def test_each_mode_collects_from_its_own_cores(self):
        for mode, setter, waiter, wake_times in [(0, "aiv", "aiv", [4, 4, 4, 4]), (0, "aic", "aic", [5, 5]),
                                                 (1, "aiv", "aiv", [2, 2, 4, 4]), (2, "aiv", "aic", [2, 4]),
                                                 (2, "aic", "aiv", [5, 5, 5, 5]), (3, "aiv", "aic", [1, 2, 3, 4])]:
            with self.subTest(mode=mode, setter=setter):
                summary = self.run_scenario(COLLECTION, f"mode={mode}", f"setter={setter}", f"waiter={waiter}")
                self.assertEqual([time for _, time in sorted(summary["results"].items())], wake_times)
                self.assertEqual(summary["findings"], [])

    def test_a_wait_blocks_only_its_pipe_unless_configured_otherwise(self):
        text = wrap_in_launch('local start = cycles(); busy(V, 1000); set_cross_core(V, 0, 0); '
                              'wait_flag_dev(MTE2, 0); report("issue", cycles() - start)')
        self.assertEqual(self.run_scenario(text)["results"]["issue"], 3)
        self.assertGreater(self.run_scenario(text, "scalar.cross_core_waits_on_s=true")["results"]["issue"], 1000)

    def test_a_counter_holds_fifteen(self):
        text = """
            local sets = param("sets", 15, "")
            launch { blocks = 1, aic = function() for _ = 1, sets do set_intra_block(S, 16 + 5) end end,
                     aiv = function(c) busy(S, 1000); for _ = 1, c.sub * sets do wait_intra_block(S, 5) end end }
        """
        self.assertEqual(self.run_scenario(text)["findings"], [])
        self.assert_finding(self.run_scenario(text, "sets=16", status=1), "flag_overflow", [2], "flag 5 of block0.aiv1")

    def test_ffts_keeps_fifteen_sets_of_a_core_that_is_ahead(self):
        text = """
            local sets = param("sets", 15, "")
            launch { blocks = 1, aiv = function(c)
              busy(V, 1 + 1000 * c.sub)
              for _ = 1, sets do set_cross_core(V, 1, 4) end
              for _ = 1, sets do wait_flag_dev(S, 4) end
            end }
        """
        self.assertEqual(self.run_scenario(text)["stats"]["ffts.collections"], 15)
        self.assert_finding(self.run_scenario(text, "sets=16", status=1), "flag_overflow", [4], "block0.aiv0",
                            "a 16th time")

    def test_an_uncollected_set_counts_for_its_core_in_the_next_task(self):
        summary = self.run_scenario("""
            launch { blocks = 1, aiv = function(c) if c.sub == 0 then set_cross_core(V, 1, 0) end end }
            launch { blocks = 1, aiv = function(c)
              if c.sub == 1 then set_cross_core(V, 1, 0) end
              wait_flag_dev(S, 0)
            end }
        """)
        self.assert_finding(summary, "flag_leftover", [1], "block0.aiv0", "the set stays for the next")

    def test_a_pipe_flag_holds_one(self):
        summary = self.run_scenario(wrap_in_launch("set_flag(V, MTE3, 2); set_flag(V, MTE3, 2)"), status=1)
        self.assert_finding(summary, "flag_overflow", [1], "(V, MTE3, 2)")

    def test_a_leftover_flag_stays_set(self):
        summary = self.run_scenario(wrap_in_launch("set_flag(V, S, 0)") + "\n" + wrap_in_launch("wait_flag(V, S, 0)"))
        self.assert_finding(summary, "flag_leftover", [1])

    def test_illegal_sets(self):
        for body, cause in [("set_cross_core(S, 0, 0)", "S cannot"),
                            ('set_spr("FFTS_BASE_ADDR", 8); set_cross_core(V, 0, 0)', "needs 0x21b010008"),
                            ("set_intra_block(V, 16)", "no intra-block flag 16"),
                            ("set_flag(V, M, 0)", "does not have"), ("rls_buf(V, 0)", "does not hold")]:
            with self.subTest(body):
                self.assert_finding(self.run_scenario(wrap_in_launch(body), status=1), "illegal", [1], cause)
        for mode in 1, 3:
            summary = self.run_scenario(f"launch {{ blocks = 1, aic = function() set_cross_core(M, {mode}, 0) end }}",
                                        status=1)
            self.assert_finding(summary, "illegal", [1], f"mode {mode} collects from vector cores")

    def test_a_mutex_orders_pipes_as_the_program_does(self):
        summary = self.run_scenario("""
            local x, y = gm("x", 256), gm("y", 256)
            fill(x, 64, "f32", 3)
            launch { blocks = 1, subs = 1, aiv = function()
              busy(MTE2, 1000); busy(V, 500)
              get_buf(MTE2, 1); copy(UB, x, 256); rls_buf(MTE2, 1)
              get_buf(V, 1); vmul(UB, UB, UB, 64, "f32"); rls_buf(V, 1)
              get_buf(MTE3, 1); copy(y, UB, 256); rls_buf(MTE3, 1)
            end }
            report("y", peek(y, "f32"))
        """)
        self.assertEqual((summary["findings"], summary["results"]), ([], {"y": 9}))

    def test_only_the_polled_barrier_grows_with_the_cores(self):
        few, many = (self.run_json("run", "barrier", "--no-trace", "--set=rounds=4", f"--set=cores={cores}")["results"]
                     for cores in (2, 32))
        self.assertEqual(few["ffts_cycles"], many["ffts_cycles"])
        self.assertGreater(many["polled_cycles"], 3 * few["polled_cycles"])


class Tasks(CliTestCase):
    def test_blocks_beyond_the_chip_run_in_waves(self):
        results = self.run_scenario("""
            for _, blocks in ipairs { 2, 3, 4, 5 } do
              report("b" .. blocks, launch { blocks = blocks, aiv = function() busy(V, 165000) end } // 1e5)
            end
        """)["results"]
        self.assertEqual(results, {"b2": 1, "b3": 2, "b4": 2, "b5": 3})

    def test_blocks_start_an_interval_apart(self):
        results = self.run_scenario("""
            launch { blocks = 3, subs = 1, preload = false, aiv = function(c) report("b" .. c.block, now()) end }
        """, "blocks=3", "launcher.start_latency=2us", "launcher.dispatch_interval=500ns")["results"]
        for block in range(3):
            self.assertAlmostEqual(results[f"b{block}"], 2000 + 500 * block, delta=10)

    def test_tasks_overlap_unless_one_follows_the_other(self):
        text = """
            local chained = param("chained", false, "")
            local function work() busy(S, 165000) end
            local first = submit { blocks = 1, aiv = work }
            finish(submit { blocks = 1, aiv = work, after = chained and { first } or nil })
        """
        self.assertEqual([self.run_scenario(text, f"chained={on}")["time_ns"] // 1e5 for on in (False, True)], [1, 2])

    def test_atomics_lose_no_update(self):
        results = self.run_scenario("""
            local x, seen = gm("x", 64), 0
            launch { blocks = 2, aiv = function()
              for _ = 1, 10 do local ticket = atom("add", x, "i32", 1); seen = seen | 1 << ticket end
            end }
            report("sum", peek(x, "i32")); report("tickets", seen)
        """)["results"]
        self.assertEqual(results, {"sum": 40, "tickets": 2 ** 40 - 1})
