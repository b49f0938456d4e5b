"""The register-level vector unit: its timing, its order, and what the checker and the trace see of it."""
import re

from support import ROOT, CliTestCase

PRELUDE = ("local a, b, c, d = reg.vector(T), reg.vector(T), reg.vector(T), reg.vector(T); "
           "local m, p, q, u = reg.mask(T), reg.mask(T), reg.mask(T), reg.unaligned(); reg.create_mask(m)")


class RegisterTestCase(CliTestCase):
    def write_program(self, body):
        """`body` starts on line 2, after UB has been initialised."""
        return ("T = 'f32'; x = alloc(UB, 'x', 65536); launch { blocks = 1, subs = 1, aiv = function() "
                f"vdup(UB, 0, 32768, 'f32'); pipe_barrier(ALL)\n{body}\nend }}")

    def run_program(self, body, *settings, status=0):
        return self.run_scenario(self.write_program(body), "blocks=1", *settings, status=status)

    def run_function(self, body, *settings, status=0):
        return self.run_program(f"vf(function() {PRELUDE}; {body} end)", *settings, status=status)

    def measure_cycles(self, calls, *settings):
        """Returns the busy cycles of the second run of each of `calls`, whose code is then cached."""
        results = self.run_program("""
            local function measure(name, call)
              call(); pipe_barrier(ALL)
              local before = stat("vector.busy_cycles")
              call(); pipe_barrier(ALL)
              report(name, stat("vector.busy_cycles") - before)
            end
            """ + "\n".join(f"measure('case{index}', function() {call} end)" for index, call in enumerate(calls)),
                                   "scratchpad.rmw_latency=0", *settings)["results"]
        return [results[f"case{index}"] for index in range(len(calls))]

    def measure_iterations(self, cases, *settings, count=64):
        """Returns the cycles that one more iteration adds, for each pair of a type and a loop body."""
        cycles = self.measure_cycles([f"T = '{dtype}'; vf(function() {PRELUDE}; for i = 0, {n - 1} do {body} end end)"
                                      for dtype, body in cases for n in (count, 2 * count)], *settings)
        return [(long - short) / count for short, long in zip(cycles[::2], cycles[1::2])]


class Time(RegisterTestCase):
    def test_a_dependent_instruction_waits_for_the_latency(self):
        latencies = {"max(a, a, b)": 6, "add(a, a, b)": 7, "mul(a, a, b)": 8, "exp(a, a)": 16, "div(a, a, b)": 17,
                     "reduce_max(a, a)": 16, "reduce_sum(a, a)": 22, "mul_add_dst(a, b, c)": 8,
                     "add(a, b, c, m, { merge = true })": 7, "add(a, b, c, m)": 0.5}
        self.assertEqual(self.measure_iterations([("f32", f"reg.{call}") for call in latencies]),
                         list(latencies.values()))

    def test_shared_resources(self):
        load, store = "reg.load(a, UB + 256 * i)", "reg.store(UB + 0x10000 + 256 * i, a)"
        bodies = {f"{load}; reg.add(b, c, c); reg.add(d, c, c)": 1.5,  # two registers are written in a cycle
                  f"{load}; {store}": 1, f"{load}; reg.load(b, UB + 0x8000 + 256 * i); {store}": 1.5,
                  "reg.exp(a, c); reg.add(b, c, c); reg.add(d, c, c)": 2,
                  f"{load}; {store}; reg.barrier('store_load')": 18, f"{store}; reg.barrier('store_store')": 9}
        for (body, expected), actual in zip(bodies.items(), self.measure_iterations([("f32", b) for b in bodies])):
            self.assertAlmostEqual(actual, expected, delta=0.07 * expected, msg=body)

    def test_the_window_limits_the_overlap_of_iterations(self):
        self.assertEqual(self.measure_iterations([("f32", "reg.add(a, b, c)")], "vector.window=1"), [7])

    def test_a_skipped_steady_state_equals_the_full_schedule(self):
        # Alternating between two lines prevents the detection of a short loop.
        start = "reg.load(a, UB + i % 128 * 256); reg.exp(b, a); reg.mul(b, b, a)"
        for text in f"{start}; reg.add(c, c, b); reg.reduce_max(d, b)", f"{start}; reg.div(b, b, a); reg.abs(b, b)":
            loop, irregular = self.measure_cycles([
                f"vf(function() {PRELUDE}; for i = 0, 2999 do {text} end end)",
                f"vf(function() {PRELUDE}; for i = 0, 2999 do if math.sqrt(i) % 1 == 0 or i % 7 == 0 then {text} else\n"
                f"{text} end end end)"], "vector.refill_cycles=0")
            self.assertEqual(loop, irregular)

    def test_a_memory_based_call_takes_as_long_as_its_loop(self):
        for call, operation in ("vadd(x, x, x + 0x8000,", "load(b, x + 0x8000 + i); reg.add(a, a, b)"), \
                ("vmuls(x, x, 2,", "muls(a, a, 2)"), ("vexp(x, x,", "exp(a, a)"):
            for dtype in "f32", "f16":
                memory, registers = self.measure_cycles([
                    f"{call} {32768 // (4 if dtype == 'f32' else 2)}, '{dtype}')",
                    f"T = '{dtype}'; vf(function() {PRELUDE}; for i = 0, 32767, 256 do "
                    f"reg.load(a, x + i); reg.{operation}; reg.store(x + i, a) end end)"])
                self.assertAlmostEqual(memory, registers, delta=0.06 * memory, msg=(call, dtype))

    def test_variables_beyond_the_registers_are_spilled(self):
        def run_loop(kind, count, is_overlapping=True):
            define, use = ("reg.duplicate(r[i], i)", "reg.add(a, a, r[i])") if kind == "vector" else \
                ("reg.update_mask(r[i], i)", "reg.abs(a, a, r[i])")
            loops = f"{define} end; for i = 1, {count} do {use}" if is_overlapping else f"{define}; {use}"
            return self.run_function(f"local r = {{}}; for i = 1, {count} do r[i] = reg.{kind}(T) end; "
                                     f"for _ = 1, 10 do for i = 1, {count} do {loops} end end")["stats"]

        # The variable a is live too. Each spilled one has a store and a load in each iteration.
        for kind, count, spilled_count in ("vector", 31, 0), ("vector", 32, 1), ("vector", 40, 9), ("mask", 8, 0), \
                ("mask", 11, 3):
            self.assertEqual(run_loop(kind, count)["vector.spill_instructions"], 20 * spilled_count, (kind, count))
        self.assertEqual(run_loop("vector", 100, is_overlapping=False)["vector.spill_instructions"], 0)

    def test_spills_take_the_ports_of_the_scratchpad(self):
        fitting, spilling = (self.measure_cycles([
            f"vf(function() local r = {{}}; for i = 1, {count} do r[i] = reg.vector(T) end; for _ = 1, {3840 // count} "
            "do for _, v in ipairs(r) do reg.abs(v, v) end end end)"], "vector.refill_cycles=0")[0]
            for count in (32, 96))
        self.assertAlmostEqual(fitting, 3840 / 2, delta=100)
        self.assertGreater(spilling, 3840 * 2 / 3)

    def test_strided_blocks_conflict_in_the_banks(self):
        cases = [("f32", f"reg.store_blocks(UB + 32 * (i % 8), a, {stride})") for stride in (16, 17)]
        self.assertEqual(self.measure_iterations(cases), [8, 2])

    def test_code_is_fetched_like_any_function(self):
        def measure_statistics(length, options):
            return self.run_program(f"""for _ = 1, 3 do vf(function() {PRELUDE}
                for _ = 1, {length} do reg.add(a, b, c) end end, {options}) end""")["stats"]

        loop = measure_statistics(4096, "{}")
        self.assertEqual((loop["vector.register_instructions"], loop["vector.buffered"]), (3 * 4097, 3 * 4095))
        self.assertGreater(measure_statistics(4096, "{ unroll = true }")["vector.fetch_cycles"],
                           10 * loop["vector.fetch_cycles"])

    def test_gelu_takes_the_measured_vector_time(self):
        registers_per_core, cycles_per_us = 8192 * 8192 / 64 / 64, 1650
        for in_registers, measured_us in ("true", 66.3), ("false", 147.9):
            summary = self.run_json("run", "gelu", "--no-trace", "--set=blocks=1", "--set=n=262144",
                                    f"--set=in_registers={in_registers}")
            self.assertEqual(summary["findings"], [])
            modelled_us = summary["results"]["vector_cycles_per_register"] * registers_per_core / cycles_per_us
            self.assertAlmostEqual(modelled_us, measured_us, delta=0.15 * measured_us)
        self.assertEqual(self.run_json("run", "gelu", "--no-trace", "--set=n=1001")["findings"], [])


class Order(RegisterTestCase):
    def test_each_kind_of_barrier(self):
        for kind, earlier, later in (
            ("store_load", "reg.store(x, a)", "reg.load(b, x + 224); reg.abs(b, b)"),
            ("store_load", "reg.scatter(x, a, c)", "reg.load(b, x, 'broadcast')"),
            ("load_store", "reg.load(a, x); reg.abs(a, a)", "reg.store(x + 32, b)"),
            ("store_store", "reg.store(x, a)", "reg.store(x + 128, b)"),
        ):
            for barrier in "store_load", "load_store", "store_store", "all":
                with self.subTest(later, barrier=barrier):
                    is_racy = barrier not in (kind, "all")
                    summary = self.run_function(f"{earlier}\nreg.barrier('{barrier}')\n{later}", status=int(is_racy))
                    if is_racy:
                        self.assert_finding(summary, "race", [2, 4], kind)

    def test_ordered_or_disjoint_accesses_need_no_barrier(self):
        for body in (
            "reg.store(x, a); reg.load(a, x); reg.abs(a, a)",
            "reg.load(a, x); reg.abs(b, a); reg.store(x, b)",
            "reg.store(x, a); reg.store(x + 32, a)",
            "reg.store(x, a); reg.barrier('store_load'); reg.load(b, x); reg.abs(c, b); reg.store(x, c)",
            "reg.update_mask(m, 9); reg.store(x + 64, a); reg.load(b, x); reg.abs(b, b, m)",
            "reg.create_mask(m, 'm4'); reg.bit_not(p, m); reg.store(x, a, m); reg.store(x, b, p)",
            "reg.store(x, a) end); vf(function() local b = reg.vector(T); reg.load(b, x); reg.abs(b, b)",
        ):
            with self.subTest(body):
                self.assertEqual(self.run_function(body)["findings"], [])

    def test_the_checker_sees_exactly_the_accessed_bytes(self):
        indices = "local i = reg.vector('i32'); reg.arange(i, 0); reg.mul(i, i, i); reg.update_mask(m, 4)"
        for body, accessed, others in (
            ("reg.update_mask(m, 3); for i = 0, 2 do reg.store(x + 512 * i, a, m) end", (0, 520, 1032),
             (12, 256, 1536)),
            ("reg.update_mask(m, 3); reg.load(a, x); reg.abs(a, a, m)", (0, 8), (12,)),
            (f"{indices}; reg.gather(a, x, i, m)", (4, 16, 36), (8, 32, 64)),
            (f"{indices}; reg.scatter(x, a, i, m)", (4, 16, 36), (8, 32, 64)),
        ):
            for offset in accessed + others:
                with self.subTest(body, offset=offset):
                    summary = self.run_program(f"vf(function() {PRELUDE}; {body} end)\nst(x + {offset}, 'u32', 1)",
                                               status=int(offset in accessed))
                    self.assertEqual([finding["kind"] for finding in summary["findings"]],
                                     ["race"] * (offset in accessed))

    def test_only_arithmetic_needs_defined_bytes(self):
        self.ignored_findings = ()
        # Only the first 10 elements of x are defined.
        for body, is_reported in (
            ("reg.store(x + 256, a)", False),
            ("reg.store(x + 256, a, m); reg.barrier(); reg.load(b, x + 256); reg.abs(b, b, m)", False),
            ("reg.abs(b, a, m); reg.store(x + 256, a); reg.store(x + 512, b)", False),
            ("reg.select(b, c, a, m); reg.interleave(c, d, a, a)", False),
            ("reg.abs(a, b, m, { merge = true })", False),
            ("reg.store(x + 288, a, m); reg.barrier(); reg.load(b, x + 256); reg.move_mask(m, 0x500, 0); "
             "reg.abs(b, b, m)", False),
            ("reg.abs(b, a)", True),
            ("reg.store(x + 256, a); reg.abs(b, a)", True),
            ("reg.move_mask(m, 0x401, 0); reg.abs(b, a, m)", True),
            ("reg.mul_add_dst(a, b, c)", True),
            ("reg.store(x + 256, a, m); reg.barrier(); reg.load(b, x + 256); reg.abs(b, b)", True),
        ):
            with self.subTest(body):
                summary = self.run_scenario(f"""
                    T = 'f32'; x = alloc(UB, 'x', 1024)
                    launch {{ blocks = 1, subs = 1, aiv = function() vdup(x, 1, 10, T)
                      vf(function() {PRELUDE}; reg.update_mask(m, 10); reg.load(a, x); {body} end)
                    end }}""", "blocks=1")
                self.assertEqual([finding["kind"] for finding in summary["findings"]],
                                 ["uninitialized_read"] * is_reported)

    def test_a_long_function_with_scattered_accesses(self):
        results = self.run_program(f"""
            vdup(x + 4096, 1, 64, "f32")
            vf(function() {PRELUDE}; reg.duplicate(a, 0)
              for i = 1, 100000 do
                local value <close> = reg.vector(T)
                reg.load(value, x + 4096 + i * i % 61 * 4, "broadcast"); reg.add(a, a, value)
              end
              reg.store(x, a)
            end)
            pipe_barrier(ALL); report("sum", ld(x, "f32"))""")["results"]
        self.assertEqual(results, {"sum": 100000})

    def test_the_trace_can_be_explained(self):
        self.run_npuwave("run", "gelu", "--set=blocks=1", "--set=n=65536", "--out=out")
        self.assertIn("register_code", self.run_npuwave("explain", "out").stdout)


class ScalarAccesses(RegisterTestCase):
    def test_registers_keep_their_values_while_every_core_waits_for_its_loads(self):
        summary = self.run_scenario(f"""
            T = "f32"
            launch {{ blocks = 2, aiv = function(core)
              vdup(UB, core.index + 1, 64, T)
              vf(function() {PRELUDE}; reg.load(a, UB); reg.load(c, UB)
                for i = 1, 5 do
                  reg.store(UB + 256, a); reg.barrier()
                  reg.adds(a, a, ld(UB + 256 + 4 * i, T))
                  for _ = 1, 40 do reg.abs(reg.vector(T), b) end -- the program's array of instructions grows
                end
                st(UB + 512, T, 0.5); reg.barrier("store_load"); reg.load(b, UB + 512, "broadcast")
                reg.mul_add_dst(b, a, c); reg.store(UB + 768, b)
              end)
              pipe_barrier(ALL); report("core" .. core.index, ld(UB + 768, T))
            end }}""")
        self.assertEqual(summary["findings"], [])
        self.assertEqual(summary["results"], {f"core{i}": 32 * (i + 1) ** 2 + 0.5 for i in range(4)})
        self.assertEqual(summary["stats"]["vector.functions"], 8)

    def test_a_barrier_orders_them_with_vector_accesses(self):
        for kind, earlier, later in (
            ("store_load", "reg.store(x, a)", "ld(x + 8, T)"), ("store_store", "reg.store(x, a)", "st(x + 8, T, 1)"),
            ("store_load", "st(x + 8, T, 1)", "reg.load(a, x); reg.abs(a, a)"),
            ("store_load", "reg.store(x, a); ld(x + 512, T)", "reg.load(b, x); reg.abs(b, b)"),
            ("load_store", "reg.load(a, x); reg.abs(a, a)", "st(x + 8, T, 1)"),
        ):
            with self.subTest(earlier, later=later):
                self.assert_finding(self.run_function(f"{earlier}\n{later}", status=1), "race", [2, 3], kind)
                self.assertEqual(self.run_function(f"{earlier}; reg.barrier('{kind}'); {later}")["findings"], [])

    def test_an_error_after_a_load_cancels_the_rest_of_the_function(self):
        summary = self.run_program(f"""
            local is_done = pcall(vf, function() {PRELUDE}; st(x, T, 1); ld(x, T); st(x, T, 2); error("stop") end)
            vf(function() ld(x, T) end); pipe_barrier(ALL)
            report("is_done", is_done); report("value", ld(x, T))""")
        self.assertEqual(summary["results"], {"is_done": False, "value": 1})

    def test_only_ub_is_reachable(self):
        summary = self.run_scenario("""local g = gm("g", 64); launch { blocks = 1, subs = 1, aiv = function()
            vf(function() ld(g, "f32") end) end }""", status=1)
        self.assert_finding(summary, "illegal", [2], "not this ld")


class Faults(RegisterTestCase):
    def test_findings(self):
        for body, kind, substring in (
            ("reg.load(a, x + 4)", "misaligned", "multiple of 32"),
            ("reg.load(a, x + 2, 'broadcast')", "misaligned", "multiple of 4"),
            ("reg.duplicate(b, 4, { dtype = 'u32' }); reg.gather_blocks(a, x, b)", "misaligned", "gather_blocks"),
            ("reg.load(a, x + 65536 - 32); reg.abs(a, a)", "out_of_bounds", "of x"),
            ("reg.store(x - 32, a)", "out_of_bounds", "of x"),
            ("reg.duplicate(b, -1, { dtype = 'i32' }); reg.gather(a, UB, b)", "out_of_bounds", "of UB"),
            ("reg.load(a, L1)", "illegal", "needs an address in UB"),
            ("reg.exp(a, a, { dtype = 'i32' })", "illegal", "it takes f16, f32"),
            ("reg.load(a, x, 'upsample')", "illegal", "with this distribution"),
            ("reg.interleave(a, a, b, c)", "illegal", "different registers"),
            ("vabs(x, x, 8, 'f32')", "illegal", "cannot hold this vabs"),
            ("smem_bar()", "illegal", "local memory barrier"),
        ):
            with self.subTest(body):
                self.assert_finding(self.run_function(body, status=1), kind, [2], substring)

    def test_the_910b_has_no_registers(self):
        name = self.write_file("k.lua", self.write_program("vf(function() reg.vector('f32') end)"))
        self.assert_finding(self.run_json("run", name, "--no-trace", "--chip=ascend910b", status=1), "illegal", [2],
                            "no vector registers")

    def test_bad_calls_name_their_line(self):
        for body, cause in (
            ("reg.add(a, b)", "register expected"), ("reg.add(a, b, m)", "needs a vector register"),
            ("reg.add(a, b, c, d)", "needs a mask register"), ("reg.load(a, x, 'twice')", "a mode"),
            ("reg.update_mask(m, -1)", "count"), ("reg.store_unaligned(u, x, a, 65)", "from 0 to 64"),
            ("reg.add(a, b, c, { saturate = true })", "saturate"), ("reg.ad(a, b, c)", "ad"),
            ("reg.cast(reg.vector('f16'), a, 'two')", "layout"), ("reg.store(x, a, m, { merge = true })", "merge"),
            ("while true do reg.vector(T) end", "at most 65535"),
            ("saved = a end); vf(function() reg.abs(saved, saved)", "has declared"),
            ("end); reg.vector(T); vf(function()", "only within a vector function"),
        ):
            with self.subTest(body):
                name = self.write_file("k.lua", self.write_program(f"vf(function() {PRELUDE}; {body} end)"))
                self.assert_rejected(["run", name, "--set=blocks=1"], "k.lua:2:", cause)

    def test_every_call_is_annotated(self):
        name = self.write_file("k.lua", "for name in pairs(reg) do print(name) end report('done', true)")
        annotations = (ROOT / "testbench/annotations/scenario/registers.lua").read_text()
        self.assertCountEqual(re.findall(r"@field (\w+) fun", annotations),
                              self.run_npuwave("run", name).stderr.split())
