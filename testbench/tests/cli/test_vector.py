"""The vector pipe: its values, its timing, the banks of UB, and its instruction fetch."""
from support import ROOT, CliTestCase

START, DRAIN, LINK = 23, 12, 1
OVERHEAD = START + DRAIN + LINK  # of a function whose last chunk waits for the banks
LOAD_AND_STORE = 9 + 9  # their latencies, with registers
COUNTERS = ("busy_cycles", "read_read_cycles", "write_write_cycles", "read_write_cycles", "fetch_cycles", "buffered")


class VectorTestCase(CliTestCase):
    chip = "ascend950pr"

    def run_program(self, body, *settings, status=0):
        """Runs one line, which is line 2, on one vector core."""
        text = f"chip '{self.chip}'; launch {{ blocks = 1, subs = 1, aiv = function()\n{body}\nend }}"
        return self.run_scenario(text, "blocks=1", *settings, status=status)

    def measure_costs(self, body, *settings):
        """Returns the nonzero statistics of a second run of `body`, whose code is then cached if it fits."""
        results = self.run_program(f"""
            local function body() {body}; pipe_barrier(ALL) end
            local before = {{}}
            body()
            for _, name in ipairs {{ {", ".join(map(repr, COUNTERS))} }} do before[name] = stat("vector." .. name) end
            body()
            for name, value in pairs(before) do report(name, stat("vector." .. name) - value) end
        """, *settings)["results"]
        return {name.removesuffix("_cycles"): value for name, value in results.items() if value}

    def run_named_scenario(self, name, *settings):
        summary = self.run_json("run", name, "--no-trace", f"--chip={self.chip}",
                                *(f"--set={setting}" for setting in ("blocks=1", *settings)))
        self.assertEqual(summary["findings"], [])
        return summary["results"]


class Values(VectorTestCase):
    def test_random_rows_and_strides_equal_plain_evaluation(self):
        for seed, dtype in enumerate(("i8", "f16", "f32", "i64")):
            with self.subTest(dtype):
                results = self.run_named_scenario(ROOT / "testbench/tests/cli/data/vector_layouts.lua",
                                                  f"dtype={dtype}", f"seed={seed}")
                self.assertGreaterEqual(results["operations"], 10)

    def test_a_reduction_spans_many_chunks(self):
        results = self.run_program("""
            viota(UB, 1, 30000, "i32"); vreduce_sum(UB + 200000, UB, 30000, "i32"); pipe_barrier(ALL)
            report("sum", ld(UB + 200000, "i32"))""")["results"]
        self.assertEqual(results, {"sum": 30000 * 30001 // 2})

    def test_a_move_keeps_the_bits_of_a_nan(self):
        results = self.run_program("""
            vdup(UB, 0xfe01, 16, "u16"); vcopy(UB + 32, UB, 16, "f16"); pipe_barrier(ALL)
            report("bits", ld(UB + 32, "u16"))""")["results"]
        self.assertEqual(results, {"bits": 0xfe01})

    def test_softmax_is_correct_for_any_tiling_and_order(self):
        for settings in ["columns=37"], ["columns=1501"], ["fused=false"]:
            self.assertGreater(self.run_named_scenario("softmax", "rows=70", *settings)["gb_per_s"], 0)
        self.chip = "ascend910b"
        self.assertGreater(self.run_named_scenario("softmax", "rows=70")["gb_per_s"], 0)


class Time(VectorTestCase):
    def test_rates_by_operation_and_type(self):
        b, out = "UB + 0x8000", "UB + 0x10000"
        for call, cycles, latency in (
            (f"vadd({out}, UB, {b}, 4096, 'f32')", 96 + LINK, 7),  # three accesses a repeat, through two ports
            (f"vadd({out}, UB, {b}, 4096, 'f16')", 48 + LINK, 7),
            (f"vadd({out}, UB, {b}, 4096, 'i32')", 96 + LINK, 7),
            (f"vadds({out}, UB, 1, 4096, 'i32')", 64 + LINK, 7),
            (f"vmul({out}, UB, UB, 4096, 'f32')", 64 + LINK, 8),  # reads of one address merge
            (f"vmuls({out}, UB, 2, 4096, 'f32')", 64 + LINK, 8),
            (f"vfma({out}, UB, {b}, {out}, 4096, 'f32')", 128 + LINK, 8),
            (f"vexp({out}, UB, 4096, 'f16')", 128, 16),
            (f"vdiv({out}, UB, {b}, 4096, 'f32')", 128, 17),
            (f"vcast({out}, UB, 4096, 'f16', 'f32')", 64 + LINK, 7),
            (f"vreduce_sum({out}, UB, 4096, 'f32')", 64 + LINK, 22),
            (f"vexp({out}, UB, 17, 'f32', {{ rows = 64 }})", 2 * 64, 16),
        ):
            with self.subTest(call):
                self.assertEqual(self.measure_costs(call, "scratchpad.rmw_latency=0"),
                                 {"busy": START + cycles + LOAD_AND_STORE + latency + DRAIN})

    def test_the_910b_has_the_rates_of_the_table(self):
        self.chip = "ascend910b"
        for call, cycles in ("vexp", 128), ("vrsqrt", 64 + LINK), ("vreduce_max", 7 * 64 + 22):
            with self.subTest(call):
                self.assertEqual(self.measure_costs(f"{call}(UB + 0x10100, UB, 4096, 'f32')")["busy"],
                                 START + cycles + DRAIN)

    def test_each_rate_is_a_parameter(self):
        for name, call in (
            ("width", "vadds(UB, UB, 1, 64, 'f32')"), ("integer_width", "vadds(UB, UB, 1, 64, 'i32')"),
            ("fma_width", "vfma(UB, UB, UB, UB, 64, 'f32')"), ("cast_width", "vcast(UB, UB, 64, 'i32', 'f32')"),
            ("reduce_width", "vreduce_max(UB, UB, 64, 'f32')"), ("special_rate", "vlog(UB, UB, 256, 'f32')"),
            ("divide_rate", "vrec(UB, UB, 256, 'f32')"),
        ):
            with self.subTest(name):
                self.assertEqual(self.measure_costs(call, f"vector.{name}=2", "vector.reduce_cycles=0",
                                                    "vector.registers=false"), {"busy": START + 128 + DRAIN})

    def test_a_function_starts_once_and_a_barrier_drains_it(self):
        exp, other = "vexp(UB, UB, 1024, 'f32')", "vexp(UB + 4096, UB + 4096, 1024, 'f32')"
        latency = LOAD_AND_STORE + 16
        for body, cycles in (
            (f"{exp}; {other}", 2 * (START + 32 + latency + DRAIN)),
            (f"vf(function() {exp}; {other} end)", START + 2 * 32 + latency + DRAIN),
            (f"vf(function() {exp}; vf(function() {other} end) end)", START + 2 * 32 + latency + DRAIN),
            (f"vf(function() {exp}; {exp} end)", START + 2 * (32 + latency) + DRAIN),
            (f"vf(function() {exp}; smem_bar(); {other} end)", START + 2 * (32 + latency + DRAIN)),
        ):
            self.assertEqual(self.measure_costs(body)["busy"], cycles, body)
        self.assertEqual(self.measure_costs("vf(function() end)")["busy"], START)

    def test_a_function_occupies_one_queue_entry(self):
        results = self.run_program("""
            local start = cycles()
            vf(function() for _ = 1, 500 do vexp(UB, UB, 1024, "f32") end end)
            report("issue", cycles() - start)""")["results"]
        self.assertEqual(results, {"issue": 1})


class Banks(VectorTestCase):
    def test_block_strides_on_the_950(self):
        overhead = OVERHEAD + LOAD_AND_STORE

        def measure_copy(options):
            return self.measure_costs(f"vcopy(UB + 0x10000, UB, 64, 'f32', {{ rows = 8, {options} }})")

        self.assertEqual(measure_copy(""), {"busy": overhead + 8})
        self.assertEqual(measure_copy("a_block_stride = 0"), {"busy": overhead + 8})
        self.assertEqual(measure_copy("a_stride = 0"), {"busy": overhead + 8})
        self.assertEqual(measure_copy("a_block_stride = 256, a_stride = 32"), {"busy": overhead + 32, "read_read": 24})
        self.assertEqual(measure_copy("a_block_stride = 512, a_stride = 32"), {"busy": overhead + 64, "read_read": 56})
        self.assertEqual(measure_copy("a_block_stride = 256, a_stride = 32, dst_block_stride = 256, dst_stride = 32"),
                         {"busy": overhead + 64, "read_read": 24, "write_write": 32})
        self.assertEqual(measure_copy("dst_block_stride = 256, dst_stride = 32"),
                         {"busy": overhead + 64, "write_write": 56})

    def test_placements_on_the_910b(self):
        self.chip = "ascend910b"
        for a, b, out, options, stalls in (
            (0, 0x10100, 0x20000, "", {}),
            (0, 0x4000, 0x10000, "", {"read_read": 64}),
            (0, 0x10000, 0x14100, "", {"read_read": 64}),
            (0, 0x10100, 0x4000, "", {}),
            (0, 0x10100, 0x4020, "", {"read_write": 63}),
            (0, 0x10100, 0x10100, "", {}),
            (0, 0x10100, 0x10100, "a_block_stride = 0, a_stride = 32", {"read_read": 32}),
            (0, 0x10100, 0x10100, "a_block_stride = 0, a_stride = 256", {}),
        ):
            with self.subTest(b=b, out=out, options=options):
                call = f"vadd(UB + {out}, UB + {a}, UB + {b}, 64, 'f32', {{ rows = 64, {options} }})"
                self.assertEqual(self.measure_costs(call), {"busy": 100 + sum(stalls.values()), **stalls})

    def test_slow_arithmetic_hides_conflicts(self):
        call = "vexp(UB + 0x10000, UB, 64, 'f32', { rows = 8, a_block_stride = 256, a_stride = 32 })"
        self.assertEqual(self.measure_costs(call, "vector.issue_ports=1"),
                         {"busy": OVERHEAD + 32 + LOAD_AND_STORE + 16})

    def test_a_dma_contends_for_the_banks(self):
        stats = self.run_json("run", "vector_add", "--no-trace", "--set=blocks=1", "--set=n=65536")["stats"]
        self.assertGreater(stats["vector.dma_conflict_cycles"], 0)
        self.assertGreater(stats["scratchpad.dma_wait_cycles"], 0)

    def test_only_the_last_row_of_a_dma_burst_can_be_partial(self):
        for length, partial in (2048, 0), (2040, 1):
            text = f"local x = gm('x', 4096) launch {{ blocks = 1, aic = function() copy(L1, x + 8, {length}) end }}"
            self.assertEqual(self.run_scenario(text)["stats"]["scratchpad.rmw_writes"], partial)

    def test_padding_removes_the_shipped_conflicts(self):
        results = self.run_named_scenario("bank_conflicts")
        for name in "scatter", "gather":
            self.assertEqual(results[f"{name}_lost"], 7 * 128)
            self.assertLess(results[f"padded_{name}_cycles"], results[f"{name}_cycles"] / 4)
        self.chip = "ascend910b"
        results = self.run_named_scenario("bank_conflicts")
        self.assertEqual((results["add_lost"], results["padded_add_lost"]), (128, 0))


class Code(VectorTestCase):
    def test_a_function_of_the_caches_size_fits_and_a_larger_one_misses(self):
        self.assertEqual(self.run_named_scenario("vf_too_large", "steps=512")["unrolled_misses"], 0)
        results = self.run_named_scenario("vf_too_large", "steps=768")
        self.assertGreaterEqual(results["unrolled_misses"], (768 - 512) * 16 / 128)
        self.assertEqual(results["loop_misses"], 0)
        self.assertEqual(self.run_named_scenario("vf_too_large", "vf_cache.size=16KiB")["unrolled_misses"], 0)

    def test_only_queued_functions_are_prefetched(self):
        results = self.run_named_scenario("vf_prefetch")
        self.assertGreater(results["awaited_fetch_cycles"], 50)
        self.assertLess(results["queued_fetch_cycles"], 3)

    def test_short_functions_need_a_deeper_prefetch(self):
        waits = [self.run_named_scenario("vf_prefetch", "steps=1",
                                         f"vector.prefetch_functions={depth}")["queued_fetch_cycles"]
                 for depth in (1, 4)]
        self.assertGreater(waits[0], 5 * waits[1])

    def test_prefetches_do_not_evict_the_running_function(self):
        farthest, oldest = (self.run_named_scenario("vf_prefetch", "steps=256", f"vf_cache.evict_farthest={switch}")
                            for switch in ("true", "false"))
        self.assertLess(5 * farthest["queued_fetch_cycles"], oldest["queued_fetch_cycles"])

    def test_code_comes_from_memory_once(self):
        def measure_traffic(calls):
            summary = self.run_program(f"""
                for _ = 1, {calls} do
                  vf(function() for _ = 1, 64 do vadd(UB, UB, UB, 64, "f32") end end, {{ unroll = true }})
                end""")
            return summary["transactions"], summary["stats"]["vf_cache.preloads"]

        (others, _), once = measure_traffic(0), measure_traffic(1)
        self.assertEqual(once, (others + 8, 8))
        self.assertEqual(measure_traffic(9), once)

    def test_only_a_short_loop_runs_from_the_buffer(self):
        results = self.run_named_scenario("vf_loop")
        self.assertEqual((results["one_loop_buffered"], results["two_loops_buffered"]), (0, 63 * 8))
        self.assertLess(results["two_loops_cycles"], results["one_loop_cycles"])
        self.assertEqual(self.run_named_scenario("vf_loop", "vector.buffer_instructions=25")["one_loop_buffered"],
                         63 * 8)


class Faults(VectorTestCase):
    def test_the_checker_sees_each_instruction_of_a_function(self):
        summary = self.run_program("""vf(function()
            vexp(UB, UB + 1024, 64, "f32")
            vabs(UB + 2048, UB, 64, "f32") end)""", "vector.in_order=false", status=1)
        self.assert_finding(summary, "race", [4, 3], "vexp", "vabs")

    def test_the_checker_sees_exactly_the_blocks_of_a_strided_operand(self):
        body = "vdup(UB, 1, 16, 'f32', {{ rows = 3, dst_block_stride = 64, dst_stride = 160 }}); ld(UB + {}, 'u8')"
        for offset in range(0, 416, 32):
            written = offset % 160 in (0, 64)
            self.assertEqual(len(self.run_program(body.format(offset), status=int(written))["findings"]), written)

    def test_illegal_instructions(self):
        for body, kind, substring in (
            ("vexp(UB, UB, 8, 'i32')", "illegal", "does not take i32; it takes f16, f32"),
            ("vadd(UB, UB, UB, 8, 'fp8')", "illegal", "does not take fp8"),
            ("vabs(UB, L1, 8, 'f32')", "illegal", "needs an address in UB"),
            ("vf(function() set_flag(V, MTE3, 0) end)", "illegal", "not this set_flag"),
            ("vabs(UB + 4, UB, 8, 'f32')", "misaligned", "multiple of 32"),
            ("vreduce_sum(UB + 2, UB, 8, 'f32')", "misaligned", "multiple of 4"),
            ("vabs(UB, UB, 8, 'f32', { rows = 2, a_stride = 1 << 18 })", "out_of_bounds", "UB"),
            ("vabs(UB, UB, 0xffffffff, 'i64', { rows = 1 << 24 })", "out_of_bounds", "UB"),
        ):
            with self.subTest(body):
                self.assert_finding(self.run_program(body, status=1), kind, [2], substring)

    def test_bad_calls_name_their_line(self):
        for body, cause in (
            ("vadd(UB, UB, UB, 8)", "a type"),
            ("vadd(UB, UB, UB, 8, 'f32', {}, 1)", "at most 6"),
            ("vadds(UB, UB, 0.5, 8, 'i32')", "an integer"),
            ("vcmp(UB, UB, '!', UB, 8, 'f32')", "a comparison"),
            ("vabs(UB, UB, 8, 'f32', { b_stride = 32 })", "b_stride"),
            ("vabs(UB, UB, 8, 'f32', { a_stride = 8 })", "multiple of 32"),
            ("vabs(UB, UB, 9, 'f32', { a_block_stride = 64 })", "whole blocks"),
            ("vadd(UB, UB, UB, 64, 'f32', { per_row = true, b_block_stride = 64 })", "b_block_stride"),
            ("vf(1)", "function expected"),
            ("vf(function() vabs(UB) end)", "number of elements"),
            ("vf(function() error('mine') end)", "mine"),
            ("vf(function() while true do vabs(UB, UB, 8, 'f32') end end)", "at most 16384"),
            ("vf(function() vf(function() end, { unroll = true }) end)", "inlined"),
        ):
            with self.subTest(body):
                name = self.write_file("k.lua", f"launch {{ blocks = 1, aiv = function()\n{body}\nend }}")
                self.assert_rejected(["run", name, "--set=blocks=1"], "k.lua:2:", cause)
