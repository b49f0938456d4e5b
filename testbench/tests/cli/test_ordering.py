"""The checker's verdicts on counters, polls, tasks and caches do not depend on the timing of a run."""
from support import CliTestCase

UNICAST = """
    local x, delayed, rounds = gm("x", 2048), param("delayed", 1, ""), param("rounds", 1, "")
    launch { blocks = 1, aiv = function(c)
      for _ = 1, rounds do
        if c.sub == delayed then busy(S, 5000) end
        copy(x + c.sub * 1024, UB, 1024); set_cross_core(MTE3, 3, 0); wait_flag_dev(S, 1)
      end
    end, aic = function()
      for _ = 1, rounds do %s; set_cross_core(MTE2, 2, 1) end
    end }
"""
HANDSHAKE = """
    local x, flag = gm("x", 1024), gm("flag", 65536)
    launch { blocks = 2, subs = 1, aiv = function(c)
      vdup(UB, 1, 256, "i32"); pipe_barrier(ALL)
      if c.index == 0 then copy(x, UB, 1024)
        %s
      else %s
        copy(UB + 1024, x, 1024)
      end
    end }
"""
POLL = 'repeat dcci(flag) until ld(flag, "i32") == 1'
EVICT = 'for i = 0, 1023 do ld(other + 64 * i, "i32") end'
TWO_VECTOR_CORES = """
    local x, other = gm("x", 1024), gm("other", 65536)
    local function barrier() pipe_barrier(ALL); set_cross_core(V, 1, 0); wait_flag_dev(S, 0) end
    local function read(from, count) nd_copy(UB, from, { sizes = { count or 8 } }); pipe_barrier(ALL) end
    launch { blocks = 1, aiv = function(c)
      if c.sub == 0 then %s
      else %s end
    end }
"""


class OrderingTestCase(CliTestCase):
    def assert_verdict(self, kind, text, *settings, message=""):
        """`kind` is that of every finding but `uninitialized_read`, or None for a correct program."""
        summary = self.run_scenario(text, *settings, status=int(kind not in (None, "undecided_order")))
        findings = [finding for finding in summary["findings"] if finding["kind"] != "uninitialized_read"]
        self.assertEqual({finding["kind"] for finding in findings}, {kind} - {None}, findings)
        if message:
            self.assertIn(message, findings[0]["message"])


class Counters(OrderingTestCase):
    def test_one_wait_for_two_senders_orders_neither(self):
        for delayed in 0, 1:
            self.assert_verdict("race", UNICAST % "wait_flag_dev(MTE2, 0); copy(L1, x, 1024); wait_flag_dev(MTE2, 0)",
                                f"delayed={delayed}")

    def test_a_wait_for_each_sender_orders_both_in_a_run_longer_than_the_log(self):
        self.assert_verdict(None, UNICAST % "wait_flag_dev(MTE2, 0); wait_flag_dev(MTE2, 0); copy(L1, x, 2048)",
                            "delayed=2", "rounds=3000")

    def test_waits_on_two_pipes_order_both_senders_only_together(self):
        waits = "wait_flag_dev(MTE2, 0); wait_flag_dev(FIX, 0); %s; copy(L1, x, 2048); pipe_barrier(ALL)"
        self.assert_verdict(None, UNICAST % (waits % "pipe_barrier(ALL)"), "rounds=3")
        self.assert_verdict("race", UNICAST % (waits % ""))

    def test_a_competing_set_that_comes_after_the_log_has_dropped_the_wait_is_undecided(self):
        self.assert_verdict("undecided_order", """
            local x = gm("x", 1024)
            launch { blocks = 1, aic = function() busy(FIX, 2000000); set_cross_core(FIX, 2, 0) end, aiv = function(c)
              copy(x + 512 * c.sub, UB, 512); set_cross_core(MTE3, 1, 0); wait_flag_dev(S, 0)
              copy(UB + 512, x + 512 - 512 * c.sub, 512)
              for _ = 1, 6000 do set_cross_core(V, 1, 1); wait_flag_dev(S, 1) end
              wait_flag_dev(S, 0)
            end }
        """)


class Tasks(OrderingTestCase):
    def test_a_task_that_ran_between_two_dependencies_gives_no_order(self):
        text = """
            local x = gm("x", 1536)
            local function write(i)
              return submit { blocks = 1, subs = 1, aiv = function() copy(x + 512 * i, UB, 512) end }
            end
            local first, second, third = write(0), write(1), write(2)
            submit { blocks = 1, subs = 1, after = { %s }, aiv = function() copy(UB, x, 1536) end }
        """
        self.assert_verdict("race", text % "first, third", "blocks=1")
        self.assert_verdict(None, text % "first, second, third", "blocks=1")

    def test_the_first_of_many_readers_is_remembered(self):
        text = """
            local x, readers = gm("x", 512), {}
            for i = 1, 6 do readers[i] = submit { blocks = 1, subs = 1, aiv = function() copy(UB, x, 512) end } end
            submit { blocks = 1, subs = 1, after = { table.unpack(readers, %d) }, aiv = function() copy(x, UB, 64) end }
        """
        self.assert_verdict("race", text % 2, "blocks=1")
        self.assert_verdict(None, text % 1, "blocks=1")

    def test_many_ordered_atomics_do_not_hide_a_later_unordered_one(self):
        text = """
            local x = gm("x", 512)
            local function add() copy(x, UB, 512, { atomic = "add", dtype = "i32" }) end
            local sum = submit { blocks = 200, subs = 1, aiv = add }
            submit { blocks = 3, subs = 1, after = { sum }, aiv = function(c)
              if c.block == 1 then %s else copy(UB, x, 512) end
            end }
        """
        self.assert_verdict(None, text % "", "blocks=1")
        summary = self.run_scenario(text % "add()", "blocks=1", status=1)
        self.assertEqual([finding["count"] for finding in summary["findings"] if finding["kind"] == "race"], [2])


class Polls(OrderingTestCase):
    def test_a_poll_that_runs_once_gives_order_and_a_plain_load_does_not(self):
        signal = "pipe_barrier(ALL); copy(flag, UB, 32)"
        self.assert_verdict(None, HANDSHAKE % (signal, "busy(S, 20000); " + POLL))
        self.assert_verdict("race", HANDSHAKE % (signal, 'busy(S, 20000); ld(flag, "i32")'))

    def test_a_flag_that_overtakes_its_data_orders_only_itself(self):
        self.assert_verdict("race", HANDSHAKE % ("copy(flag, UB, 32)", POLL), message="The poll at line")
        text = HANDSHAKE % ("copy(flag, UB, 32)", POLL + "; copy(flag, UB, 32); do return end")
        self.assert_verdict(None, text)

    def test_a_poll_takes_no_order_from_the_next_word(self):
        signal = 'red("add", flag, "i32", 1); pipe_barrier(ALL); red("add", flag + 4, "i32", 1)'
        self.assert_verdict("race", HANDSHAKE % (signal, "busy(S, 20000); " + POLL))

    def test_a_sum_of_floats_is_a_flag(self):
        poll = 'repeat dcci(flag) until ld(flag, "f32") == 1'
        self.assert_verdict(None, HANDSHAKE % ('pipe_barrier(ALL); red("add", flag, "f32", 1)', poll))
        self.assert_verdict("race", HANDSHAKE % ('red("add", flag, "f32", 1)', poll))

    def test_a_store_that_is_still_cached_does_not_hide_the_flag(self):
        signal = 'pipe_barrier(ALL); st(flag, "i32", 1); dcci(flag); st(flag, "i32", 2); busy(S, 50000)'
        self.assert_verdict(None, HANDSHAKE % (signal, "busy(S, 20000); " + POLL))

    def test_a_write_through_store_is_a_flag(self):
        self.assert_verdict(None, HANDSHAKE % ('pipe_barrier(ALL); st(flag, "i32", 1)', POLL),
                            "dcache.write_policy=write_through")

    def test_a_software_barrier_with_a_flag_for_each_core(self):
        self.assert_verdict(None, """
            local x, flags = gm("x", 8 * 512), gm("flags", 8 * 32)
            fill(flags, 64, "i32", 0)
            local function barrier(c, round)
              st(UB, "i32", round); pipe_barrier(ALL); copy(flags + 32 * c.index, UB, 32); pipe_barrier(ALL)
              repeat
                copy(UB + 512, flags, 32 * c.count); pipe_barrier(ALL)
                local lowest = round
                for i = 0, c.count - 1 do lowest = math.min(lowest, ld(UB + 512 + 32 * i, "i32")) end
              until lowest == round
            end
            launch { blocks = 2, aiv = function(c)
              for round = 1, 9, 2 do
                copy(x + 512 * c.index, UB + 1024, 512); barrier(c, round)
                copy(UB + 2048, x, 512 * c.count); barrier(c, round + 1)
              end
            end }
        """)

    def test_a_flag_early_in_a_long_stream_is_undecided(self):
        signal = "pipe_barrier(ALL); for i = 0, 9999 do copy(flag + 32 * i, UB, 32) end"
        self.assert_verdict("undecided_order",
                            HANDSHAKE.replace("65536", "320000") % (signal, "busy(S, 2000000); " + POLL))


class Caches(OrderingTestCase):
    def test_an_eviction_replaces_no_dcci(self):
        writer = 'barrier(); st(x, "i32", 1); %s; barrier()'
        reader = 'ld(x, "i32"); barrier(); barrier(); %s; ld(x, "i32")'
        self.assert_verdict(None, TWO_VECTOR_CORES % (writer % (EVICT + "; dcci(x)"), reader % (EVICT + "; dcci(x)")))
        self.assert_verdict("stale_read", TWO_VECTOR_CORES % (writer % EVICT, reader % "dcci(x)"))
        self.assert_verdict("stale_read", TWO_VECTOR_CORES % (writer % "dcci(x)", reader % EVICT))

    def test_a_line_that_outlives_its_task(self):
        text = """
            local x = gm("x", 64)
            local function run(body) launch { blocks = 1, subs = 1, aiv = body } end
            run(function() %s end)
            run(function() %s end)
            run(function() %s end)
        """
        load, store, write, read = 'ld(x, "i32")', 'st(x, "i32", 1)', "copy(x, UB, 64)", "copy(UB, x, 64)"
        for kind, steps in [("stale_read", (load, write, load)), (None, (load, write, "dcci(x); " + load)),
                            ("stale_read", (store, "", read)), (None, (store, "dcci(x)", read))]:
            self.assert_verdict(kind, text % steps, "blocks=1", "scalar.clean_at_end=false")

    def test_only_an_ordered_invalidation_refreshes_the_nd_cache(self):
        reader = "read(x); copy(x, UB, 32); barrier(); %s; read(x)"
        for kind, own, neighbour in [(None, "dci_nddma()", "barrier()"),
                                     (None, "barrier()", "barrier(); dci_nddma(); barrier()"),
                                     ("stale_read", "busy(S, 9000)", "barrier(); dci_nddma()"),
                                     ("stale_read", "read(other, 8192)", "barrier()")]:
            self.assert_verdict(kind, TWO_VECTOR_CORES % (reader % own, neighbour))

    def test_the_neighbour_can_fill_a_line_too_early(self):
        self.assert_verdict("stale_read", TWO_VECTOR_CORES % ("barrier(); copy(x, UB, 32); pipe_barrier(ALL); read(x)",
                                                              "read(x + 64); barrier()"))

    def test_a_drop_load_must_follow_every_other_read(self):
        dropper = 'copy(x, UB, 512); barrier(); %s; copy(UB, x, 512, { hint = "drop" })'
        self.assert_verdict(None, TWO_VECTOR_CORES % (dropper % "barrier()", "barrier(); copy(UB, x, 512); barrier()"))
        self.assert_verdict("lost_write", TWO_VECTOR_CORES % (dropper % "busy(S, 9000)", "barrier(); copy(UB, x, 512)"))

    def test_a_drop_load_must_precede_a_write_to_its_line(self):
        writer = "%s; copy(x + 256, UB, 256); pipe_barrier(ALL); copy(UB, x + 256, 256)"
        drop = 'copy(UB, x, 256, { hint = "drop" })'
        self.assert_verdict(None, TWO_VECTOR_CORES % (drop + "; barrier()", writer % "barrier()"))
        self.assert_verdict("lost_write", TWO_VECTOR_CORES % (drop, writer % "busy(S, 9000)"))


class SuggestedFixes(OrderingTestCase):
    def test_a_pipe_flag_that_is_there_is_named_by_its_line(self):
        load, use = "copy(UB, x, 512)", 'vabs(UB + 512, UB, 128, "f32")'
        set_flag, wait_flag = "set_flag(MTE2, V, 0)", "wait_flag(MTE2, V, 0)"
        for calls, message in [([set_flag, load, wait_flag, use], "takes a set from before line"),
                               ([load, set_flag, use, wait_flag], "No wait for the set at line"),
                               ([set_flag, load, wait_flag, set_flag, use, wait_flag], "but an earlier one")]:
            self.assert_verdict("race", TWO_VECTOR_CORES % ("; ".join(calls), ""), message=message)

    def test_a_cross_core_flag_on_the_wrong_pipe(self):
        writer = "copy(x, UB, 512); set_cross_core(%s, 1, 0); wait_flag_dev(S, 0)"
        reader = "set_cross_core(V, 1, 0); wait_flag_dev(%s, 0); copy(UB, x, 512)"
        self.assert_verdict("race", TWO_VECTOR_CORES % (writer % "V", reader % "S"), message="Move it to MTE3")
        self.assert_verdict("race", TWO_VECTOR_CORES % (writer % "MTE3", reader % "V"), message="Move it to MTE2")

    def test_a_dcci_on_the_wrong_side_of_the_flag(self):
        self.assert_verdict("stale_read", TWO_VECTOR_CORES % ('st(x, "i32", 1); barrier(); dcci(x)',
                                                              "barrier(); busy(S, 900); copy(UB, x, 32)"),
                            message="comes too late")
        reader = 'dcci(x); ld(x, "i32"); barrier(); barrier(); ld(x, "i32")'
        self.assert_verdict("stale_read", TWO_VECTOR_CORES % ("barrier(); copy(x, UB, 32); barrier()", reader),
                            message="comes too early")
