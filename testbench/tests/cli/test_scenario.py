"""Running a scenario: its summary, errors, limits and determinism."""
import json
import signal
import subprocess
import time

from support import PROGRAM, CliTestCase

ENDLESS = "launch { blocks = 1, aiv = function() while true do busy(V, 100) end end }"


class Scenario(CliTestCase):
    def test_vector_add_on_the_whole_chip(self):
        printed = self.run_npuwave("run", "vector_add", "--set=n=262144").stdout
        for part in "GB/s", "MTE2", "L2 hit rate", "noc_down":
            self.assertIn(part, printed)
        summary = json.loads((self.directory / "npuwave-out/vector_add/summary.json").read_text())
        stages = summary["read_stages_ns"]
        self.assertEqual((summary["status"], summary["stats"]["mte.read_bytes"]), ("ok", 8 * 262144))
        self.assertAlmostEqual(stages.pop("total"), sum(stages.values()), places=3)

    def test_the_order_of_modules_changes_nothing(self):
        for name, setting, status in [("vector_add", "n=100000", 0), ("barrier", "cores=8", 0),
                                      ("wrong_neighbour", "mended=false", 1), ("cpu_sharing", "l2_size=1MiB", 0),
                                      ("wrong_early_return", "mended=false", 3)]:
            runs = []
            for shuffle in [], ["--shuffle=1"], ["--shuffle=2"]:
                summary = self.run_json("run", name, "--set=blocks=4", "--set", setting, "--out=out", *shuffle,
                                        status=status)
                del summary["host"]
                runs.append((summary, (self.directory / "out/trace.nwt").read_bytes()))
            self.assertTrue(runs[0] == runs[1] == runs[2], name)

    def test_an_error_reports_its_line_and_cause(self):
        for line, cause in [("copy(UB, x, 32)", "belongs in a program"), ("lanch {}", "launch"),
                            ('fill(x, 1, "f33", 0)', "f32"), ('alloc(UB, "a", 1 << 20)', "UB has"),
                            ("launch { blocks = 1, aivs = print }", "aiv"), ("launch { aiv = print }", "blocks"),
                            ("launch { blocks = 1, aiv = function(c) return c.idx end }", "index"),
                            ("launch { blocks = 1, aiv = function() copy(UB, x, 32, {burst = 2}) end }", "bursts"),
                            ("launch { blocks = 1, aiv = function() copy(UB, 4096, 32) end }", "an address"),
                            ('launch { blocks = 1, aiv = function() peek(x, "u8") end }', "host side"),
                            ('getmetatable(hw).__index("text", "blocks")', "table expected"),
                            ('gm("huge", 1 << 38)', "does not fit"), ('stat("l2.read_hit")', "read_hits")]:
            with self.subTest(line):
                name = self.write_file("k.lua", f'local x = gm("x", 64)\n{line}')
                self.assert_rejected(["run", name, "--set=blocks=1"], "k.lua:2:", cause)

    def test_a_scenario_that_does_nothing_gets_a_warning(self):
        for text, warned in [("", True), ("local function forgotten() busy(V, 1) end", True), ('report("a", 1)', False),
                             ("launch { blocks = 1, aiv = function() end }", False)]:
            for command in ["run"], ["sweep", "--vary=l2.read_latency=9,10", "--restart"]:
                stderr = self.run_npuwave(*command, self.write_file("k.lua", text), "--set=blocks=1", "--json").stderr
                self.assertEqual("k.lua launched no task" in stderr, warned, (command, text))

    def test_options_may_be_inherited_and_names_spelt_in_either_case(self):
        stats = self.run_scenario("""
            local x, shape = gm("x", 4096), { __index = { bursts = 4, src_stride = 8192 } }
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x, 64, setmetatable({ src_stride = 512, dtype = "F16" }, shape))
              pipe_barrier("mte2")
            end }""")["stats"]
        self.assertEqual(stats["mte.read_bytes"], 256)

    def test_pairs_enumerates_hw_before_any_field_is_read(self):
        results = self.run_scenario("""
            for name, value in pairs(hw) do if name ~= "matrix_types" then report(name, value) end end""")["results"]
        self.assertEqual((results["blocks"], results["subs"]), (2, 2))

    def test_the_oldest_task_that_can_start_takes_a_free_core(self):
        results = self.run_scenario("""
            local order = {}
            local function task(name, kind, cycles, after)
              return submit { blocks = 1, subs = 1, after = after, [kind] = function()
                order[#order + 1] = name
                busy(S, cycles)
              end }
            end
            task("a", "aiv", 20000)
            task("b", "aiv", 20000)
            local gate = task("gate", "aic", 25000)
            task("c", "aiv", 20000, { gate })
            task("d", "aiv", 20000)
            task("cube", "aic", 1)
            finish(task("e", "aiv", 1))
            report("order", table.concat(order, " "))""", "blocks=1")["results"]
        self.assertEqual(results["order"], "a gate b cube c d e")

    def test_an_unqualified_name_is_resolved_in_one_pass(self):
        name = self.write_file("k.lua", """
            print(hw.blocks)
            report("n", param("n", 1))
            launch { blocks = 1, aiv = function() end }""")
        process = self.run_npuwave("run", name, "--set=blocks=2", "--set=n=3", "--json")
        self.assertEqual((process.stderr, json.loads(process.stdout)["results"]), ("2\n", {"n": 3}))

    def test_an_unqualified_name_binds_to_the_scenario_even_if_declared_after_the_chip_is_built(self):
        name = self.write_file("k.lua", """
            report("chip", hw.blocks)
            assert(hw.blocks > 1)
            fill(gm("x", 3), 8 // hw.blocks, "u8", 0)
            report("own", param("blocks", 7))
            report("l2", hw.l2_bytes)""")
        # The chip would accept the first value; with the others the script would fail, or the chip reject it.
        for blocks in 4, 1, 2, 1000:
            summary = self.run_json("run", name, f"--set=blocks={blocks}", "--set=l2_size=4MiB")
            self.assertEqual(summary["results"], {"chip": 32, "own": blocks, "l2": 4 << 20})

    def test_one_ctrl_c_stops_a_netlist_that_bound_an_unqualified_name(self):
        chip = self.write_file("chip.lua", 'param("n", 1) print("ready") while true do string.rep("x", 1 << 20) end')
        with subprocess.Popen([PROGRAM, "run", self.write_file("k.lua", ENDLESS), "--chip", chip, "--set=n=2"],
                              cwd=self.directory, stderr=subprocess.PIPE) as run:
            run.stderr.readline()
            run.send_signal(signal.SIGINT)
            self.assertNotIn(b"ready", run.stderr.read())
        self.assertEqual(run.returncode, 130)

    def test_peak_rss_excludes_the_parent_process(self):
        parent_allocation = b"1" * (256 << 20)
        peak = self.run_scenario('report("a", 1)', "l2_size=1MiB")["host"]["peak_rss_bytes"]
        self.assertTrue(1 << 20 < peak < len(parent_allocation), peak)

    def test_a_hardware_fault_ends_the_run(self):
        for call, kind, cause in [("copy(UB, x + 40, 32)", "out_of_bounds", "bytes 40 to 71 of x"),
                                  ("copy(UB, x - 1, 1)", "out_of_bounds", "bytes -1 to -1 of x"),
                                  ("copy(UB + 16, x, 32)", "misaligned", "multiple of 32"),
                                  ("copy(x, x, 32)", "illegal", "from GM to GM")]:
            with self.subTest(call):
                text = f'local x = gm("x", 64)\nlaunch {{ blocks = 1, aiv = function() {call} end }}\nreport("on", 1)'
                summary = self.run_scenario(text, status=1)
                self.assert_finding(summary, kind, [2], cause)
                self.assertEqual(summary["results"], {})

    def test_bad_input_preserves_existing_output(self):
        self.run_npuwave("run", "read_latency", "--out=out")
        before = {path: path.read_bytes() for path in (self.directory / "out").iterdir()}
        name = self.write_file("late.lua", "launch { blocks = 1, aiv = function() busy(V, 9); error('late') end }")
        self.assert_rejected(["run", name, "--out=out"], "late.lua:1:", "late")
        self.assertEqual({path: path.read_bytes() for path in (self.directory / "out").iterdir()}, before)

    def test_failed_call_issues_no_instruction(self):
        def measure_time(body):
            return self.run_scenario("local function add() vadd(UB, UB, UB, 4096, 'f32') end "
                                     f"launch {{ blocks = 1, subs = 1, aiv = function() {body} end }}")["time_ns"]

        cancelled = "assert(not pcall(vf, function() add() vf(add) error('cancel') end))"
        in_callback = "assert(not pcall(table.sort, {1, 2}, function() busy(S, 1000) end))"
        expected = measure_time("vf(add)")
        for body in (f"{in_callback} vf(add)", f"{cancelled} vf(add)", f"vf(function() {cancelled} add() end)",
                     f"vf(function() add() {cancelled} end)"):
            self.assertEqual(measure_time(body), expected, body)

    def test_limits_end_an_endless_program(self):
        name = self.write_file("endless.lua", ENDLESS)
        summary = self.run_json("run", name, "--set=blocks=1", "--max-time=20us", status=3)
        self.assertEqual((summary["status"], summary["time_ns"]), ("limit", 20000))
        self.assertEqual(self.run_json("run", name, "--no-trace", "--timeout=0.3", status=3)["status"], "limit")

    def test_ctrl_c_leaves_a_summary_and_a_trace(self):
        name = self.write_file("endless.lua", 'print("ready") ' + ENDLESS)
        with subprocess.Popen([PROGRAM, "run", name, "--set=mte.latency=1", "--out=out", "--json"], cwd=self.directory,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            run.stderr.readline()
            while not any((self.directory / "out").glob("*")) and run.poll() is None:
                time.sleep(0.01)
            run.send_signal(signal.SIGINT)
            self.assertEqual(json.loads(run.communicate()[0])["status"], "interrupted")
        self.assertEqual(run.returncode, 130)
        self.run_npuwave("wave", "out", "-o", "first.vcd", "--to=1us")
