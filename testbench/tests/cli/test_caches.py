"""The private caches and scalar accesses, and the checker's findings on them."""
from support import CliTestCase

TWO_CORES = """
    local x = gm("x", 256)
    local function barrier(id) pipe_barrier(ALL); set_cross_core(V, 0, id); wait_flag_dev(S, id) end
    launch { blocks = 2, subs = 1, aiv = function(c)
      %s
    end }
"""
WRITE_THROUGH = "dcache.write_policy=write_through"


def get_finding_kinds(summary):
    return {finding["kind"] for finding in summary["findings"]}


def build_single_core_scenario(body):
    """The body starts on line 3."""
    return 'local x = gm("x", 4096)\nlaunch { blocks = 1, subs = 1, aiv = function()\n' + body.strip("\n") + "\nend }\n"


def build_straight_line_code(sites, iterations=1, launches=1):
    """Each of `sites` takes one cycle; the result `cycles` is the duration of the last iteration."""
    body = "busy(S, 1)\n" * sites
    return (f"for _ = 1, {launches} do launch {{ blocks = 1, subs = 1, aiv = function()\nfor _ = 1, {iterations} do\n"
            f"local start = cycles()\n{body}report('cycles', cycles() - start)\nend end }} end")


class Code(CliTestCase):
    def test_preloaded_code_never_stalls(self):
        summary = self.run_scenario(build_straight_line_code(100))
        self.assertEqual(summary["results"]["cycles"], 100)
        self.assertEqual([summary["stats"]["icache." + name] for name in ("preloads", "hits", "misses")], [4, 4, 0])

    def test_a_hit_costs_no_event(self):
        extra = [self.run_scenario(build_straight_line_code(100, iterations=3),
                                   f"launcher.site_bytes={size}")["host"]["events"] -
                 self.run_scenario(build_straight_line_code(100, iterations=2),
                                   f"launcher.site_bytes={size}")["host"]["events"]
                 for size in (1, 128)]
        self.assertEqual(extra, [100, 100])

    def test_each_cold_line_costs_an_l2_access(self):
        summary = self.run_scenario(build_straight_line_code(100), "scalar.preload_code=false")
        stats = summary["stats"]
        self.assertEqual(stats["icache.misses"], 4)
        self.assertAlmostEqual((summary["results"]["cycles"] - 100) / 4 / 1.65, 85, delta=25)
        self.assertEqual([stats[name] for name in ("l2.read_hits", "dram.read_bytes", "smmu.walks")], [0, 0, 0])

    def test_a_loop_larger_than_the_cache_misses_on_every_iteration(self):
        def count_misses(sites):
            return self.run_scenario(build_straight_line_code(sites, iterations=3),
                                     "launcher.site_bytes=128")["stats"]["icache.misses"]
        self.assertEqual(count_misses(120), 0)
        self.assertEqual(count_misses(256), 3 * 256 - 128)

    def test_code_stays_between_launches_unless_it_is_invalidated(self):
        for invalidate, fetched in ("true", 8), ("false", 4):
            summary = self.run_scenario(build_straight_line_code(100, launches=2),
                                        "scalar.invalidate_code=" + invalidate)
            self.assertEqual(summary["stats"]["icache.preloads"], fetched)

    def test_later_waves_hit_in_the_icache(self):
        summary = self.run_scenario("launch { blocks = 10, subs = 1, aiv = function() busy(S, 1) end }")
        self.assertEqual(summary["stats"]["icache.preloads"], 2)

    def test_helpers_are_preloaded_with_their_caller(self):
        self.write_file("helpers.lua", "return { long = function()\n" + "busy(S, 1)\n" * 90 + "end }")
        summary = self.run_scenario("""
            local helpers = require "helpers"
            local function short() helpers.long() end
            launch { blocks = 1, aic = function() short() end }
        """)
        self.assertEqual((summary["stats"]["icache.preloads"], summary["stats"]["icache.misses"]), (3, 0))


class Scalar(CliTestCase):
    def test_cycles_of_each_memory(self):
        results = self.run_scenario(build_single_core_scenario("""
            ld(x, "i32"); ld(STACK, "i32")
            for name, at in pairs { gm = x, stack = STACK, ub = UB } do
              local start = cycles()
              st(at + 8, "f32", 1.5)
              local stored = cycles()
              check(ld(at + 8, "f32") == 1.5, name)
              report(name, (stored - start) .. " " .. (cycles() - stored))
            end"""))["results"]
        self.assertEqual(results, {"gm": "4 4", "stack": "4 4", "ub": "10 6"})

    def test_a_full_flush_takes_one_cycle_per_set(self):
        text = build_single_core_scenario("""
            for name, part in pairs { line = x, all = "all", out = "out", atomic = "atomic" } do
              local start = cycles(); dcci(part); report(name, cycles() - start)
            end""")
        for size, sets in ("32KiB", 128), ("8KiB", 32):
            self.assertEqual(self.run_scenario(text, f"dcache.size={size}")["results"],
                             {"line": 4, "all": 4 + sets, "out": 4 + sets, "atomic": 4 + sets})

    def test_a_program_flushes_its_cache_once_its_pipes_are_done(self):
        def measure_flush_ns(body):
            with_flush, without_flush = (self.run_scenario(build_single_core_scenario(body),
                                                           f"scalar.clean_at_end={on}")["time_ns"]
                                         for on in ("true", "false"))
            return with_flush - without_flush

        self.assertEqual(measure_flush_ns('busy(V, 5000); ld(UB, "i32")'), 0)
        self.assertAlmostEqual(measure_flush_ns('busy(V, 5000); ld(x, "i32")') * 1.65, 128, delta=12)

    def test_each_core_has_its_own_stack_in_every_wave(self):
        summary = self.run_scenario("""
            local function spill(c)
              st(STACK + 4, "i32", c.index)
              dcci(STACK)
              check(ld(STACK + 4, "i32") == c.index, "another core's value")
            end
            launch { blocks = 6, aic = spill, aiv = spill }
        """)
        self.assertEqual(summary["findings"], [])

    def test_a_load_from_ub_needs_a_flag(self):
        summary = self.run_scenario(build_single_core_scenario('copy(UB, x, 64)\nbusy(S, 9000)\nld(UB + 8, "i32")'),
                                    status=1)
        self.assert_finding(summary, "race", [3, 5], "bytes 8 to 11 of UB", "set_flag(MTE2, S, id)")

    def test_illegal_scalar_accesses(self):
        for kind, call, cause in [("aic", 'ld(L1, "i32")', "scalar path to L1"), ("aic", 'st(UB, "i8", 1)', "to UB"),
                                  ("aiv", 'red("add", UB, "i32", 1)', "in GM"), ("aiv", "dcci(UB)", "in GM"),
                                  ("aiv", "copy(UB, STACK, 32)", "STACK")]:
            with self.subTest(call):
                summary = self.run_scenario(f"launch {{ blocks = 1, {kind} = function() {call} end }}", status=1)
                self.assert_finding(summary, "illegal", [1], cause)
        self.assert_finding(self.run_scenario(build_single_core_scenario('ld(STACK + 32768, "i8")'), status=1),
                            "out_of_bounds", [3])
        self.assert_finding(self.run_scenario(build_single_core_scenario('ld(UB + 2, "i32")'), status=1), "misaligned",
                            [3])


class Checking(CliTestCase):
    def assert_finding_kinds(self, expected, text, *settings):
        status = 3 if "livelock" in expected else 1 if expected else 0
        summary = self.run_scenario(text, *settings, status=status)
        self.assertEqual(get_finding_kinds(summary), set(expected), summary["findings"])
        return summary

    def test_an_earlier_local_store_does_not_mask_a_stale_line(self):
        body = 'st(x, "i32", 1); dcci(x); ld(x, "i32")\nred("add", x, "i32", 1)\nreport("seen", ld(x, "i32"))'
        for settings in (), (WRITE_THROUGH,):
            self.assertEqual(self.assert_finding_kinds(["stale_read"], build_single_core_scenario(body),
                                                       *settings)["results"]["seen"], 1)

    def test_write_through_reads_its_own_stores_but_not_a_later_atomic(self):
        body = 'ld(x, "i64"); st(x, "i32", 1); check(ld(x, "i64") == 1, "its own store")'
        self.assert_finding_kinds([], build_single_core_scenario(body), WRITE_THROUGH)
        self.assert_finding_kinds(["stale_read"],
                                  build_single_core_scenario(body + '; red("add", x, "i32", 1); ld(x, "i32")'),
                                  WRITE_THROUGH)

    def test_a_store_validates_only_its_bytes_of_a_stale_line(self):
        body = 'ld(x, "i32"); copy(x, UB, 64); pipe_barrier(ALL); st(x, "i32", 1); ld(x + %d, "i32")'
        self.assert_finding_kinds([], build_single_core_scenario(body % 0), WRITE_THROUGH)
        self.assert_finding_kinds(["stale_read"], build_single_core_scenario(body % 4), WRITE_THROUGH)
        self.assert_finding_kinds(["false_sharing"], build_single_core_scenario(body % 0))

    def test_write_through_needs_no_flush_and_shares_lines(self):
        text = TWO_CORES % """st(x + 4 * c.block, "i32", 1 + c.block); barrier(0)
                              check(ld(x + 4 - 4 * c.block, "i32") == 2 - c.block, "the other's store")"""
        self.assert_finding_kinds([], text, WRITE_THROUGH)
        self.assert_finding_kinds(["stale_read", "false_sharing", "check"], text)

    def test_cores_may_alternate_on_a_line(self):
        loop = """%s
            for round = 0, 5 do
              if round %% 2 == c.block then st(x + 4 * round, "i32", 1); dcci(x) end
              barrier(0)
            end"""
        self.assert_finding_kinds([], TWO_CORES % (loop % ""))
        self.assert_finding_kinds(["false_sharing"], TWO_CORES % (loop % 'ld(x + 32, "i32")'))

    def test_an_atomic_beside_a_dirty_word_is_overwritten(self):
        body = 'st(x, "i32", 1)\nred("add", x + 4, "i32", 1)'
        self.assert_finding(self.assert_finding_kinds(["false_sharing"], build_single_core_scenario(body)),
                            "false_sharing", [3, 4], "bytes 4 to 7 of x")

    def test_polling(self):
        def build_polling_scenario(signal, refresh):
            return TWO_CORES % f"""
                if c.block == 0 then busy(S, 5000); st(x + 64, "i32", 9); dcci(x + 64); {signal}; return end
                repeat {refresh} until ld(x, "i32") == 1
                check(ld(x + 64, "i32") == 9, "the message")"""
        atomic, repeat_limit = 'red("add", x, "i32", 1)', "launcher.livelock_repeats=3000"
        self.assert_finding_kinds([], build_polling_scenario(atomic, "dcci(x)"))
        self.assert_finding_kinds([], build_polling_scenario(atomic, "dci()"), WRITE_THROUGH)
        self.assert_finding_kinds(["livelock"], build_polling_scenario(atomic, ""), repeat_limit)
        self.assert_finding_kinds([], build_polling_scenario('st(x, "i32", 1); dcci(x)', "dcci(x)"))

    def test_a_line_that_was_preloaded_too_early(self):
        text = TWO_CORES % """
            if c.block == 0 then st(x, "i32", 1); dcci(x) else busy(S, 9000); dc_preload(x, 1) end
            barrier(0)
            check(ld(x, "i32") == 1, "stale value")"""
        self.assert_finding_kinds(["stale_read"], text)

    def test_a_dropped_store_is_reported_for_later_tasks_and_the_host(self):
        dropped_store = build_single_core_scenario('st(x, "i32", 1)\ndci()')
        self.assert_finding_kinds([], dropped_store)
        self.assert_finding(self.run_scenario(dropped_store + 'peek(x, "i64")', status=1), "lost_write", [3, 6],
                            "the host", "line 4")
        later = "launch { blocks = 1, subs = 1, aiv = function() %s end }\n"
        self.assert_finding(self.run_scenario(dropped_store + later % "copy(UB, x, 64)", status=1), "lost_write",
                            [3, 6], "bytes 0 to 3")
        self.assert_finding_kinds([], dropped_store + 'fill(x, 1, "i32", 2); peek(x, "i32")')
        self.assert_finding_kinds([], dropped_store + later % "copy(x, UB, 64)" + 'peek(x, "i32")')


class Pitfalls(CliTestCase):
    def run_with_and_without_fix(self, name, status, *settings):
        run = "run", "cache_" + name, "--no-trace", "--set=blocks=4", *(f"--set={setting}" for setting in settings)
        wrong, fixed = self.run_json(*run, status=status), self.run_json(*run, "--set=mended=true")
        self.assertEqual(fixed["findings"], [])
        return wrong, fixed

    def test_each_wrong_value_is_reported_and_fixed(self):
        for name, kind, result, values in [
                ("atomic", "stale_read", "after", [0, 5]), ("after_dma", "stale_read", "seen", [0, 7]),
                ("dirty", "stale_read", "seen", [0, 7]), ("dci", "lost_write", "seen", [0, 7]),
                ("false_sharing", "false_sharing", "stores_lost", [7, 0]),
                ("nddma_stale", "stale_read", "second_element", [16, 1])]:
            with self.subTest(name):
                runs = self.run_with_and_without_fix(name, 1)
                self.assertEqual(get_finding_kinds(runs[0]), {kind})
                self.assertEqual([run["results"][result] for run in runs], values)

    def test_each_slowdown_is_fixed(self):
        for name, result, ratio, settings in [("nddma_shared", "ns_a_copy", 2, ()), ("cold_code", "issue_ns", 10, ()),
                                              ("persistent", "reread_ns", 1, ("l2_size=4MiB",))]:
            with self.subTest(name):
                slow, fixed = self.run_with_and_without_fix(name, 0, *settings)
                self.assertGreater(slow["results"][result], ratio * fixed["results"][result])
