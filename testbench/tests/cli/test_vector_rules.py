"""The table of operations, masks and repeats, the state of a core, and the memory that vector instructions access."""
from test_vector import VectorTestCase


class Masks(VectorTestCase):
    chip = "ascend910b"

    def read_values(self, body, count, dtype="f32"):
        """Runs `body` with 0, 1, ... at A and -1 at D, and returns the first elements of D."""
        summary = self.run_program(f"""
            local D, A = UB, UB + 4096
            vdup(D, -1, 512, "{dtype}"); viota(A, 0, 512, "{dtype}"); pipe_barrier(ALL)
            {body}; pipe_barrier(ALL)
            for i = 0, {count - 1} do report("v" .. i, tostring(ld(D + i * {int(dtype[1:]) // 8}, "{dtype}"))) end""")
        self.assertEqual(summary["findings"], [])
        return [float(summary["results"][f"v{i}"]) for i in range(count)]

    def test_a_mask_selects_the_elements_of_each_repeat(self):
        for mask, lanes in ("5", range(5)), ("{ 0x8000000000000106 }", (1, 2, 8, 63)), ("0", ()), ("{ 0, -1 }", ()):
            self.assertEqual(self.read_values(f"vadds(D, A, 1, {mask}, 'f32', {{ repeats = 2 }})", 130),
                             [i + 1 if i < 128 and i % 64 in lanes else -1 for i in range(130)])
        self.assertEqual(self.read_values("vabs(D, A, { 0, 2 }, 'f16')", 67, "f16")[64:], [-1, 65, -1])

    def test_a_partial_block_takes_a_block_stride(self):
        self.assertEqual(self.read_values("vabs(D, A, 10, 'f32', { repeats = 1, dst_block_stride = 64 })", 19),
                         [*range(8), *[-1] * 8, 8, 9, -1])

    def test_repeats_accumulate_onto_a_second_source(self):
        body = "vadd(D, A, D, 64, 'f32', { repeats = 3, dst_stride = 0, b_stride = 0 })"
        self.assertEqual(self.read_values(body, 2), [191, 194])

    def test_a_later_repeat_reads_the_result_of_an_earlier_one(self):
        body = "vadd(D, A, D, 64, 'f32', { repeats = 3, b_stride = 0 })"
        self.assertEqual(self.read_values(body, 130)[1::64], [0, 65, 129])

    def test_rows_accumulate_across_chunks(self):
        body = ("viota(A, 0, 20 * 64, 'f32'); smem_bar(); "
                "vadd(D, A, D, 64, 'f32', { rows = 20, dst_stride = 0, b_stride = 0 })")
        self.assertEqual(self.read_values(body, 1), [sum(range(0, 20 * 64, 64)) - 1])

    def test_a_racing_overlap_gives_the_values_of_one_repeat_after_another(self):
        for shape in "64 * 20, 'f32'", "64, 'f32', { rows = 20 }", "128, 'f32', { rows = 10 }":
            summary = self.run_program(f"vdup(UB, 0, 2048, 'f32'); smem_bar(); vadds(UB + 256, UB, 1, {shape}); "
                                       "pipe_barrier(ALL); report('last', ld(UB + 256 * 20, 'f32'))", status=1)
            self.assertEqual(summary["results"]["last"], 20, shape)

    def test_counter_mode_runs_a_partial_last_repeat(self):
        body = "set_mask_mode('counter'); set_vector_mask(130); viota(D, 5, 'mask', 'f32', { dst_stride = 288 }); " \
               "set_mask_mode('normal'); set_vector_mask()"
        self.assertEqual(self.read_values(body, 147),
                         [*range(5, 69), *[-1] * 8, *range(69, 133), *[-1] * 8, 133, 134, -1])

    def test_reductions_skip_masked_elements(self):
        self.assertEqual(self.read_values("vreduce_sum(D, A, { 0x106 }, 'f32', { repeats = 2 })", 3), [11, 203, -1])
        value, index = self.read_values("vreduce_argmin(D, A + 32, { 0x30 }, 'f32')", 2)
        self.assertEqual((value, round(index * 2.0 ** 149)), (12, 4))  # the index is read as a subnormal f32
        body = "vblock_max(D, A, { 0x30002 }, 'f32')"
        self.assertEqual(self.read_values(body, 9), [1, -1, 17, *[-1] * 6])
        self.chip = "ascend950pr"
        self.assertEqual(self.read_values(body, 9), [1, float("-inf"), 17, *[float("-inf")] * 5, -1])

    def test_the_checker_sees_only_active_elements(self):
        for element, races in (0, 0), (1, 1), (2, 0), (9, 1), (64, 0), (65, 1):
            for call in "vdup(UB, 1, { 0x202 }, 'f32', { repeats = 2 })", "vabs(UB + 1024, UB, { 0x202 }, 'f32', " \
                    "{ repeats = 2 })":
                summary = self.run_program(f"{call}; st(UB + {4 * element}, 'f32', 1)",
                                           status=races)
                self.assertEqual([finding["kind"] for finding in summary["findings"]], ["race"] * races)

    def test_a_masked_element_may_be_undefined_or_overlap(self):
        self.ignored_findings = ()
        summary = self.run_program("vdup(UB, 1, { 0xff00ff }, 'f32'); pipe_barrier(V); "
                                   "vabs(UB + 32, UB, { 0xff00ff }, 'f32')")
        self.assertEqual(summary["findings"], [])

    def test_mask_state_outlives_a_task(self):
        summary = self.run_scenario("""
            launch { blocks = 1, subs = 1, aiv = function() vdup(UB, 0, 64, "f32"); set_vector_mask(2) end }
            launch { blocks = 1, subs = 1, aiv = function()
              vdup(UB, 7, "mask", "f32"); pipe_barrier(ALL)
              report("first", ld(UB, "f32")); report("second", ld(UB + 4, "f32"))
            end }""", "blocks=1")
        self.assertEqual(summary["results"], {"first": 0, "second": 7})
        self.assertEqual([finding["kind"] for finding in summary["findings"]], ["mode_leftover"] * 2)
        self.assert_finding(self.run_program("set_mask_mode('counter')"), "mode_leftover", [2], "counter mode")

    def test_a_field_overflows(self):
        for options, text in ("repeats = 256", "at most 255"), ("repeats = 2, b_stride = 8192", "256 blocks"):
            self.assert_finding(self.run_program(f"vadd(UB + 0x10000, UB, UB, 8, 'f32', {{ {options} }})"),
                                "field_overflow", [2], text)


class Rules(VectorTestCase):
    def test_what_a_chip_lacks_is_illegal(self):
        self.chip = "ascend910b"
        for body, text in (
            ("vadd(UB, UB, UB, 8, 'bf16')", "it takes i16, i32, f16, f32"),
            ("vdiv(UB, UB, UB, 8, 'i32')", "it takes f16, f32"),
            ("vcast(UB, UB, 8, 'i8', 'f32')", "from f32 it gives i16, i32, i64, f16, bf16, f32"),
            ("vcast(UB, UB, 8, 'i32', 'f32', { rounding = 'odd' })", "no rounding mode odd"),
            ("vcast(UB, UB, 7, 'i4', 'f16')", "even count"),
            ("vcmp(UB, UB, '<', UB, 8, 'i32')", "only for equality"),
            ("vscatter(UB, UB, UB, 8, 'f32')", "does not exist in the instruction set ascend910b"),
            ("vmerge(UB + 1024, { UB, UB + 64 }, { 8, 8 }, 'f32', { repeats = 2 })", "4 adjacent queues"),
            ("vgather_pattern(UB, UB + 512, 1, 64, 'f32'); vector_counts()", "wait for V"),
        ):
            with self.subTest(body):
                self.assert_finding(self.run_program(body, status=1), "illegal", [2], text)

    def test_describe_prints_the_table(self):
        text = self.run_npuwave("describe", "vadd").stdout
        self.assertIn("ascend910b: i16, i32, f16, f32\n      256 B a cycle, published", text)

    def test_describe_prints_register_level_operations(self):
        self.assertIn("ascend950: u8\n      256 B in 8 cycles, published",
                      self.run_npuwave("describe", "reg.histogram").stdout)
        self.assertIn("broadcast: b8, b16, b32; aligned to 1 element", self.run_npuwave("describe", "reg.load").stdout)

    def test_each_offset_is_checked(self):
        for offset, kind in (2, "misaligned"), (64, "out_of_bounds"):
            body = f"vdup(UB + 512, {offset}, 8, 'u32'); " \
                   f"vgather(UB + 1024, UB, UB + 512, 8, 'f32', {{ table_bytes = 64 }})"
            self.assert_finding(self.run_program(body, status=1), kind, [2], f"offset 0 of vgather is {offset}")

    def test_the_checker_sees_the_range_of_a_table_and_every_queue(self):
        gather = "vdup(UB + 512, 64, 8, 'u32'); vgather(UB + 1024, UB, UB + 512, 8, 'f32')"
        merge = "vmerge(UB + 1024, { UB + 512, UB + 544, UB + 576, UB + 64 }, { 1, 1, 1, 1 }, 'f32')"
        for call in gather, merge:
            for offset, races in (60, 0), (64, 1), (72, 0):
                summary = self.run_program(f"{call}; st(UB + {offset}, 'f32', 1)", status=races)
                self.assertEqual([finding["kind"] for finding in summary["findings"]], ["race"] * races)

    def test_counts_of_a_compaction_and_of_a_suspended_merge(self):
        results = self.run_program("""
            viota(UB, 0, 64, "f32"); vcmps_bits(UB + 512, UB, ">", 53, 64, "f32")
            vgather_mask(UB, UB, UB + 512, 64, "f32")
            vmerge(UB + 1024, { UB + 8, UB + 16, UB }, { 1, 1, 1 }, "f32", { stop_when_exhausted = true })
            pipe_barrier(ALL)
            local selected, merged = vector_counts()
            report("selected", selected); report("merged", table.concat(merged, " "))""")["results"]
        self.assertEqual(results, {"selected": 10, "merged": "0 1 0 0"})

    def test_value_options(self):
        for call, dtype, expected in (
            ("vdup(UB, 3, 8, 'f32'); vsubs(UB, UB, 10, 8, 'f32', { scalar_first = true })", "f32", 7),
            ("vdup(UB, -3, 16, 'i16'); vshls(UB, UB, 16, 16, 'i16')", "i16", -32768),
            ("vdup(UB, -3, 16, 'i16'); vshls(UB, UB, 17, 16, 'i16')", "i16", 0),
            ("vdup(UB, -3, 32, 'i8'); vshls(UB, UB, 256, 32, 'i8')", "i8", 0),
            ("vdup(UB, -3, 32, 'i8'); vshrs(UB, UB, 256, 32, 'i8')", "i8", -1),
            ("vdup(UB, -10, 8, 'f16'); vexp(UB, UB, 8, 'f16')", "u16", 0),
            ("vdup(UB, -10, 8, 'f16'); vexp(UB, UB, 8, 'f16', { keep_subnormals = true })", "u16", 762),
            ("set_spr('CTRL', 1 << 50); vdup(UB, 0 / 0, 8, 'f32'); vcast(UB, UB, 8, 'fp8', 'f32')", "u8", 0x7f),
        ):
            results = self.run_program(f"{call}; pipe_barrier(ALL); report('x', ld(UB, '{dtype}'))")["results"]
            self.assertEqual(results, {"x": expected}, call)

    def test_only_the_910b_rounds_a_shift_and_limits_its_count(self):
        body = "vdup(UB, 7, 8, 'i32'); smem_bar(); vshrs(UB, UB, 1, 8, 'i32', { rounding = 'round' })"
        self.assert_finding(self.run_program(body, status=1), "illegal", [2], "no rounding mode round")
        self.chip = "ascend910b"
        summary = self.run_program(f"{body}; pipe_barrier(ALL); report('x', ld(UB, 'i32'))")
        self.assertEqual(summary["results"], {"x": 4})
        name = self.write_file("k.lua", "launch { blocks = 1, aiv = function() vshls(UB, UB, 33, 8, 'i32') end }")
        self.assert_rejected(["run", name, "--chip=ascend910b", "--set=blocks=1"], "k.lua:1", "the shift count")

    def test_dump_prints_after_every_pipe(self):
        name = self.write_file("k.lua", """launch { blocks = 1, subs = 1, aiv = function()
            viota(UB, 0.5, 10, "f32"); dump(UB, 10, "f32", "x") end }""")
        self.assertIn("x[0]: 0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5\nx[8]: 8.5 9.5\n",
                      self.run_npuwave("run", name, "--no-trace", "--set=blocks=1").stderr)

    def test_shipped_scenarios_check_their_values(self):
        self.ignored_findings = ()
        for self.chip in "ascend950pr", "ascend910b":
            for name, *settings in (("rms_norm", "rows=19", "columns=1104"), ("rope", "tokens=37", "width=48"),
                                    ("top_k", "tokens=19", "experts=160", "k=5"), ("gelu", "n=1001", "tile=300"),
                                    ("quantized_matmul", "m=17", "n=35", "k=70")):
                results = self.run_named_scenario(name, *settings).values()
                self.assertGreater(min(value for value in results if not isinstance(value, str)), 0)


class Permutations(VectorTestCase):
    LISTS = ("local function list(address, stride) local blocks = {}; "
             "for i = 0, 15 do blocks[i + 1] = address + stride * i end; return blocks end; ")

    def test_both_results_of_vmull_may_replace_its_sources(self):
        summary = self.run_program("""
            vdup(UB, 0x10001, 600, "u32"); vdup(UB + 4096, 0x30000, 600, "u32")
            vmull(UB, UB + 4096, UB, UB + 4096, 600, "u32"); pipe_barrier(ALL)
            report("low", ld(UB + 2396, "u32")); report("high", ld(UB + 4096, "u32"))""")
        self.assertEqual((summary["results"], summary["findings"]), ({"low": 0x30000, "high": 3}, []))

    def test_the_checker_sees_exactly_the_written_bytes(self):
        blocks = f"{self.LISTS}vtranspose_blocks(list(UB + 4096, 64), list(UB, 32), 'u8', {{ dst_high = true }})"
        pair = "vinterleave(UB + 4096, UB + 8192, UB, UB + 512, 10, 'f32')"
        for call, written, others in (blocks, (4112, 5084), (4096, 4128)), (pair, (4132, 8192), (4136, 8232)):
            for offset in written + others:
                with self.subTest(call, offset=offset):
                    summary = self.run_program(f"{call}; ld(UB + {offset}, 'u32')", status=int(offset in written))
                    self.assertEqual([finding["kind"] for finding in summary["findings"]],
                                     ["race"] * (offset in written))

    def test_listed_blocks_conflict_in_the_banks(self):
        cycles = [self.run_program(f"{self.LISTS}vtranspose_blocks(list(UB + 65536, 32), list(UB, {stride}), 'f16', "
                                   "{ repeats = 16, dst_stride = 512, a_stride = 32 })")["stats"]
                  ["vector.read_read_cycles"] for stride in (512, 544)]
        self.assertGreater(cycles[0], cycles[1] + 64)

    def test_misuse(self):
        for call, kind, cause in (
            ("vinterleave(UB, UB + 512, UB, UB + 1024, 8, 'f32')", "illegal", "overlaps the other result or a source"),
            ("vmull(UB, UB, UB + 512, UB + 1024, 8, 'i32')", "illegal", "overlaps the other result"),
            ("vmull(UB, UB + 256, UB + 512, UB + 1024, 8, 'f32')", "illegal", "it takes i32, u32"),
            ("vtranspose_blocks(list(UB, 48), list(UB + 1024, 32), 'f16')", "misaligned", "multiple of 32"),
        ):
            with self.subTest(call):
                finding, = self.run_program(self.LISTS + call, status=1)["findings"]
                self.assertEqual(finding["kind"], kind)
                self.assertIn(cause, finding["message"])
        for call, cause in (
            ("vdeinterleave(UB, UB + 256, UB + 512, UB + 1024, 7, 'f32')", "an even number of elements"),
            ("vmull(UB, UB + 256, UB + 512, UB + 1024, 8, 'i32', { rows = 2 })", "no rows, strides or mask"),
            ("vtranspose_blocks({ UB }, list(UB, 32), 'f16')", "dst_blocks must be a list of 16 addresses"),
        ):
            name = self.write_file("k.lua", f"launch {{ blocks = 1, aiv = function() {self.LISTS}{call} end }}")
            self.assert_rejected(["run", name, "--set=blocks=1"], "k.lua:1:", cause)
