"""Whether a flag or a counter can overflow does not depend on the timing of a run."""
from support import CliTestCase

PIPE_FLAG = """
    local x, delay = gm("x", 4096), param("delay", 1, "")
    launch { blocks = 1, subs = 1, aiv = function()
      for i = 0, 5 do
        %s
        copy(UB + 512 * i, x, 512); pipe_barrier(MTE2); set_flag(MTE2, V, 0)
        wait_flag(MTE2, V, 0); busy(V, delay)
        %s
      end
    end }
"""
COUNTER = """
    local delay, count = param("delay", 1, ""), param("count", 40, "")
    launch { blocks = 1, subs = %d, aic = function() for i = 1, count do %s end end,
             aiv = function(c) for i = 1, count do %s end end }
"""


class Overflows(CliTestCase):
    def assert_overflow(self, is_expected, text, *settings):
        for delay in 1, 5000:
            with self.subTest(text=text, delay=delay):
                summary = self.run_scenario(text, f"delay={delay}", *settings, status=int(is_expected))
                self.assertEqual({finding["kind"] for finding in summary["findings"]},
                                 {"flag_overflow"} if is_expected else set())

    def test_a_pipe_flag_whose_waiter_can_lag(self):
        self.assert_overflow(True, PIPE_FLAG % ("", ""))
        self.assert_finding(self.run_scenario(PIPE_FLAG % ("", ""), status=1), "flag_overflow", [5, 6], "if V is slow")

    def test_a_flag_back_after_the_work_before_the_wait_suffices(self):
        text = PIPE_FLAG % ("if i >= %d then wait_flag(V, MTE2, i %% %d) end",
                            "if i + %d <= 5 then set_flag(V, MTE2, i %% %d) end")
        for distance, is_expected in (1, False), (2, False), (3, True):
            self.assert_overflow(is_expected, text % ((distance,) * 4))

    def test_long_work_before_the_flag_back(self):
        self.assert_overflow(False, PIPE_FLAG % ("if i >= 2 then wait_flag(V, MTE2, i % 2) end",
                                                 "for _ = 1, 300 do busy(V, 1) end; "
                                                 "if i <= 3 then set_flag(V, MTE2, i % 2) end"))

    def test_a_wait_that_another_pipe_can_delay(self):
        text = PIPE_FLAG % ("if i >= 2 then wait_flag(V, MTE2, i % 2) end",
                            "if i <= 3 then set_flag(V, MTE2, i % 2) end; "
                            "busy(MTE3, delay); set_flag(MTE3, V, 0); wait_flag(MTE3, V, 0)")
        self.assert_overflow(True, text)

    def test_a_counter_without_a_flag_back(self):
        for set_call, wait_call in [("set_cross_core(MTE2, 2, 0)", "wait_flag_dev(V, 0)"),
                                    ("set_intra_block(MTE2, 0)", "wait_intra_block(V, 0)")]:
            text = COUNTER % (1, "busy(MTE2, 100); " + set_call, wait_call + "; busy(V, delay)")
            self.assert_overflow(False, text, "count=15")
            self.assert_overflow(True, text, "count=16")

    def test_a_window_of_credits(self):
        text = COUNTER % (1, "if i > %d then wait_flag_dev(MTE2, 1) end; busy(MTE2, 100); set_cross_core(MTE2, 2, 0)",
                          "wait_flag_dev(V, 0); busy(V, delay); if i + %d <= count then set_cross_core(V, 2, 1) end")
        self.assert_overflow(False, text % (15, 15), "count=300")
        self.assert_overflow(True, text % (16, 16), "count=300")

    def test_two_senders_share_the_counter(self):
        text = COUNTER % (2, "for _ = 1, 2 do wait_flag_dev(M, 0); busy(M, delay) end",
                          "busy(V, 100); set_cross_core(V, 3, 0)")
        self.assert_overflow(False, text, "count=7")
        self.assert_overflow(True, text, "count=8")

    def test_the_depth_of_an_issue_queue_bounds_a_sender(self):
        text = COUNTER % (2, "", "busy(V, 100); set_cross_core(V, 1, 0); wait_flag_dev(MTE2, 0); "
                                 "for _ = 1, %d do busy(MTE2, delay) end")
        self.assert_overflow(False, text % 3)
        self.assert_overflow(True, text % 1)
