"""Livelock: a loop whose state repeats is one, a finite loop never is, and a limit names the lines that poll."""
from simt_support import SimtTestCase
from support import CliTestCase

FEW_REPEATS = "launcher.livelock_repeats=20"


def build_scenario(body, subs=1):
    """`body` starts on line 3."""
    return f"""local flag, other, tile = gm("flag", 512), gm("other", 512), alloc(UB, "tile", 1024)
launch {{ blocks = 1, subs = {subs}, aiv = function(c) vdup(tile, 0, 256, "i32"); pipe_barrier(ALL)
{body}
end }}"""


class Programs(CliTestCase):
    def test_a_finite_loop_is_not_a_livelock(self):
        load = 'ld(flag, "i32"); busy(S, 2000)'
        for body in [
            f"for _ = 1, 300 do {load} end",
            f"local state = {{ inner = {{ 0 }} }}; repeat {load}; state.inner[1] = state.inner[1] + 1"
            " until state.inner[1] == 300",
            f"count = 0; repeat {load}; count = count + 1 until count == 300",
            f"local set = {{}}; for i = 1, 300 do set[i] = true end; for _ in next, set do {load} end",
            f'for _ in ("a"):rep(300):gmatch("a") do {load} end',
            f"repeat {load} until now() > 400000",
            f"repeat {load} until math.random(1000) == 1",
            'repeat vadds(tile, tile, 1, 8, "i32"); vcmps(tile + 32, tile, ">", 900, 8, "i32"); pipe_barrier(ALL)'
            '; busy(S, 500) until ld(tile + 32, "u8") == 1',
        ]:
            with self.subTest(body):
                self.assertEqual(self.run_scenario(build_scenario(body), FEW_REPEATS)["findings"], [])

    def test_a_poll_that_nothing_ends_is_a_livelock(self):
        for work in ["", "busy(V, 100)", "delay = math.min(2 * delay, 4096); busy(S, delay)",
                     "delay = delay % 7 + 1; busy(S, delay)", 'vabs(tile, tile, 64, "f32")',
                     "copy(other, tile, 64, { bursts = 1 }); pipe_barrier(ALL)", 'red("max", other, "i32", 1)',
                     'st(other, "i32", 1); dcci(other)']:
            body = f'local delay = 1; repeat {work}; dcci(flag)\nuntil ld(flag, "i32") == 1'
            with self.subTest(work):
                self.assert_finding(self.run_scenario(build_scenario(body), FEW_REPEATS, status=3), "livelock", [4],
                                    "byte 0 of flag")

    def test_many_cores_that_poll_by_copies_are_a_livelock(self):
        summary = self.run_json("run", self.write_file("k.lua", """
            local slots = gm("slots", 2048)
            launch { blocks = 32, aiv = function()
              repeat copy(UB, slots, 2048); pipe_barrier(ALL); vreduce_sum(UB + 2048, UB, 512, "i32"); pipe_barrier(ALL)
              until ld(UB + 2048, "i32") == 512
            end }"""), "--no-trace", f"--set={FEW_REPEATS}", "--max-time=200us", status=3)
        self.assert_finding(summary, "livelock", [4])

    def test_a_blocked_core_is_reported_with_the_poll(self):
        body = 'if c.sub == 1 then wait_flag(V, S, 0) end\nrepeat until ld(flag, "i32") == 1'
        summary = self.run_scenario(build_scenario(body, subs=2), FEW_REPEATS, status=3)
        self.assertEqual([finding["kind"] for finding in summary["findings"]], ["deadlock", "livelock"])

    def test_a_poll_outlasts_the_backlog_of_its_own_pipe(self):
        body = """vdup(tile, 1, 8, "i32"); pipe_barrier(ALL); for _ = 1, 12 do busy(MTE3, 20000) end
                  copy(flag, tile, 32, { atomic = "add", dtype = "i32" })
                  repeat dcci(flag) until ld(flag, "i32") == 1"""
        self.assertEqual(self.run_scenario(build_scenario(body), FEW_REPEATS)["findings"], [])

    def test_a_poll_outlasts_the_start_latency_of_another_task(self):
        self.assertEqual(self.run_scenario("""
            local flag = gm("flag", 64)
            local first = submit { blocks = 1, subs = 1, aiv = function() busy(S, 10) end }
            submit { blocks = 1, subs = 1, aiv = function() repeat dcci(flag) until ld(flag, "i32") == 1 end }
            submit { blocks = 1, subs = 1, after = { first }, aiv = function() red("add", flag, "i32", 1) end }
        """, FEW_REPEATS, "launcher.start_latency=300us")["findings"], [])

    def test_a_limit_names_the_line_that_polls(self):
        body = 'local count = 0; repeat count = count + 1; dcci(flag)\nuntil ld(flag, "i32") == 1'
        summary = self.run_json("run", self.write_file("k.lua", build_scenario(body)), "--no-trace", "--set=blocks=1",
                                f"--set={FEW_REPEATS}", "--max-time=100us", status=3)
        self.assertEqual(summary["status"], "limit")
        self.assert_finding(summary, "unfinished_poll", [4], "byte 0 of flag")


class Kernels(SimtTestCase):
    def test_a_poll_that_nothing_ends_is_a_livelock(self):
        for body in [
            "while_(function() return atomicAdd(y, 0):eq(0) end, function() for_(1, 5, function() end) end)",
            "while_(function() return y[0]:eq(0) end, function() y[t + 64] = 1; dcci_entire() end)",
            "local my = variables { 0 }; while_(function() return my[1]:eq(0) end, function() "
            "if_(t:eq(0), function() s[0] = atomicOr(y, 0) end); syncthreads(); my[1] = s[0]; syncthreads() end)",
        ]:
            with self.subTest(body):
                self.assert_finding(self.run_kernel(body, fork="threads = 33", status=3), "livelock", [3])

    def test_a_poll_outlasts_a_slow_block(self):
        self.run_kernel("""
            if_(blockIdx.x:eq(0), function() for_(1, 200000, function() end); atomicExch(y, 1) end)
            while_(function() return atomicAdd(y, 0):eq(0) end, function() end)""", fork="threads = 1", blocks=2)

    def test_a_count_in_memory_is_progress(self):
        self.run_kernel("while_(function() return (atomicAdd(y, 1) >> 11):eq(0) end, function() end)",
                        fork="threads = 1")
