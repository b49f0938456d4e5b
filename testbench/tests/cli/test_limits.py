"""Each limit of docs/limits.md, with bounded time and memory; and interruption of non-terminating code."""
import os
import resource
import subprocess
import time

from support import PROGRAM, CliTestCase

MAX_CPU_SECONDS, MAX_RSS_KIB = 60, 2 << 20
ONE_BLOCK = "--set=chip.blocks=1"
BACKTRACKS = '("a"):rep(100):find(("a*"):rep(30) .. "b")'
SPINS = """
    local kernel = simt(function()
      local my = variables { i = 0 }
      while_(function() return my.i:ge(0) end, function() my.i = my.i + 1 end)
    end)
    print("now")
    launch { blocks = 1, aiv = function() fork(kernel, { threads = 32 }) end }
"""


def wrap_in_launch(code):
    return f"launch {{ blocks = 1, subs = 1, aiv = function() {code} end }}"


class Limits(CliTestCase):
    def start_process(self, *args):
        return subprocess.Popen([PROGRAM, *args], cwd=self.directory, text=True, stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE,
                                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU,
                                                                      (MAX_CPU_SECONDS, MAX_CPU_SECONDS)))

    def assert_exit(self, process, status, cause=""):
        """Asserts that `process` exits with `status` and prints `cause`. Returns its CPU time."""
        with process.stderr:
            message = process.stderr.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        self.assertEqual(process.returncode, status, message)
        self.assertIn(cause, message)
        self.assertLess(usage.ru_maxrss, MAX_RSS_KIB)
        return usage.ru_utime + usage.ru_stime

    def test_a_scenario_past_a_limit_is_rejected(self):
        self.write_file("deep.lua", 'require "deep"')
        for text, cause in (
            ('gm("x", 1 << 40)', "k.lua:1:"),
            ('alloc(UB, "x", 1 << 30)', "k.lua:1:"),
            ('for i = 0, 1 << 20 do gm("x" .. i, 1) end', "k.lua:1:"),
            ("launch { blocks = (1 << 20) + 1, aiv = print }", "1048576"),
            ("while true do submit { blocks = 1, aiv = print } end", "10000"),
            ('for i = 0, 10000 do report("r" .. i, 1) end', "10000"),
            ('local x = gm("x", 1); for i = 0, 10000 do save(x, 1, "f" .. i) end', "10000"),
            (wrap_in_launch('copy(UB, gm("x", 32), 32, { bursts = (1 << 24) + 1 })'), "k.lua:1:"),
            ('local t, part = {}, ("x"):rep(4096) while true do t[#t + 1] = part:rep(1 << 14) end', "512MiB"),
            ("local function f() return 1 + f() end f()", "stack overflow"),
            ('local function f() return ("x"):gsub(".", f) end f()', "stack overflow"),
            ("local x = " + "{" * 1000 + "}" * 1000, "k.lua:1: C stack overflow: this is nested too deeply"),
            ('require "deep"', "deep.lua:1:"),
            ("simt(function() local function f() if_(threadIdx.x:lt(1), f) end f() end)", "k.lua:1:"),
            ("table.move({}, 1, 1 << 60, 2)", "too many elements"),
            (BACKTRACKS, "k.lua:1: stopped a search"),
            ('local text = ("x"):rep(1 << 26) while true do text:upper() end', "k.lua:1: stopped a loop"),
        ):
            with self.subTest(text[:80]):
                self.assert_exit(self.start_process("run", self.write_file("k.lua", f";{text}"), ONE_BLOCK), 2, cause)

    def test_a_netlist_past_a_limit_is_rejected(self):
        for text, cause in (
            ('for i = 1, 64 do clock("c" .. i, "1GHz") end', "64"),
            ('for i = 0, 1 << 30 do top:add("sram", "m" .. i) end', "131072"),
            ('for i = 0, 256 do local x = top:add("crossbar", "x" .. i) '
             'for j = 0, 4095 do connect(x.out[j], x["in"][j]) end end', "1048576"),
            ('while true do top = top:scope("s"); top:add("sram", "m") end', "200"),
            ('local x = top:add("crossbar", "x"); connect(x.out[4096], x["in"][0])', "409"),
        ):
            with self.subTest(text):
                chip = self.write_file("c.lua", f'local top = scope("top", clock("main", "1GHz")); {text}')
                self.assert_exit(self.start_process("netlist", chip), 2, cause)

    def test_a_sweep_past_its_limit_is_rejected(self):
        for ranges in ["n=1:1000000000000:1"], ["n=1:1000:1", "tile=1:1000:1"]:
            self.assert_exit(self.start_process("sweep", "vector_add", *(f"--vary={setting}" for setting in ranges)), 2,
                             "100000")

    def test_expensive_terminating_calls_return_their_results(self):
        self.run_scenario("""
            local text, count = ("12,34 "):rep(20000), 0
            for _ in text:gmatch("(%d+),(%d+)") do count = count + 1 end
            check(count == 20000 and select(2, text:gsub("%d+,%d+", tostring)) == 20000, "matches")
            check(text:match("(%d+),(%d+)") == "12" and (""):rep(1 << 60) == "", "strings")
        """)

    def test_a_scenario_that_is_stopped_before_it_uses_the_chip_has_a_summary(self):
        self.write_file("k.lua", "while true do end")
        self.assertEqual(self.run_json("run", "k.lua", "--timeout=0.2", status=3)["status"], "limit")

    def test_a_signal_or_timeout_stops_non_terminating_code(self):
        self.write_file("uses.lua", "simulate()")
        scenario, netlist = ["run", "k.lua", ONE_BLOCK], ["run", "uses.lua", "--chip=k.lua"]
        loop, search = 'print("now"); while true do local _ = {} end', f'print("now"); {BACKTRACKS}'
        slow_steps = 'local text = ("x"):rep(1 << 26); print("now"); while true do text:upper() end'
        caught = slow_steps.replace("text:upper()", "pcall(string.upper, text)")
        long_call = 'print("now"); table.concat(setmetatable({}, { __index = table.concat }), "", 1, 1 << 60)'
        for command, text in (scenario, loop), (scenario, wrap_in_launch(loop)), (netlist, loop), (scenario, search), \
                (scenario, wrap_in_launch(search)), (netlist, search), (scenario, SPINS), \
                (scenario, slow_steps), (scenario, wrap_in_launch(slow_steps)), (netlist, slow_steps), (scenario,
                                                                                                        caught), \
                (scenario, long_call), (netlist, long_call):
            with self.subTest(command=command, text=text):
                self.write_file("k.lua", text)
                process = self.start_process(*command)
                self.assertEqual(process.stderr.readline(), "now\n")
                time.sleep(0.1)
                process.terminate()
                self.assertLess(self.assert_exit(process, 130), 4)
                self.assertLess(self.assert_exit(self.start_process(*command, "--timeout=0.5"), 3), 4)
