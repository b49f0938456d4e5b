"""Findings about values: undefined bytes, overlapping vector operands, and the order of floating-point atomics."""
import random

from mlu_support import MluTestCase
from simt_support import SimtTestCase
from support import CliTestCase


class ProgramTestCase(CliTestCase):
    ignored_findings = ()

    def run_program(self, body, after="", blocks=1, status=0):
        """`body` starts on line 4."""
        return self.run_scenario(f"""local x, raw = gm("x", 1 << 20), gm("raw", 1 << 20, {{ initialized = false }})
local a, b = alloc(UB, "a", 16384), alloc(UB, "b", 16384)
launch {{ blocks = {blocks}, subs = 1, aiv = function(c) local function drain() pipe_barrier(ALL) end
{body}
end }}
{after}""", status=status)


class UndefinedBytes(ProgramTestCase):
    def find_states(self, body, buffer, word_count):
        """Returns a letter for each word of `buffer` after `body`: d if it is defined, and U if not."""
        loads = "".join(f'\nld({buffer} + {4 * index}, "i32")' for index in range(word_count))
        findings = self.run_program(f"{body}; drain(){loads}")["findings"]
        lines = {int(finding["where"][0].rsplit(":", 1)[1]) for finding in findings}
        return "".join("U" if 5 + index in lines else "d" for index in range(word_count))

    def test_each_use_is_reported(self):
        for body, description in [
            ('vabs(b, a, 64, "f32")', "vabs on block0.aiv0 reads bytes 0 to 255 of a"),
            ('ld(raw + 8, "i32")', "bytes 8 to 11 of raw"),
            ('atom("add", raw, "i32", 1)', "bytes 0 to 3 of raw"),
            ('copy(x, a, 64, { atomic = "add" })', "bytes 0 to 63 of a"),
            ('copy(a, raw, 64); drain(); vcopy(b, a, 16, "f32"); drain(); ld(b + 4, "i32")', "bytes 4 to 7 of b"),
            ('copy(a, x, 32, { bursts = 4, dst_stride = 64 }); drain(); vabs(b, a, 16, "f32")', "bytes 32 to 63 of a"),
            ('nd_copy(a, raw, { sizes = { 8 } }); drain(); ld(a, "i32")', "bytes 0 to 3 of a"),
        ]:
            with self.subTest(body):
                self.assert_finding(self.run_program(body), "uninitialized_read", [4], description)

    def test_the_host_sees_what_a_copy_carries(self):
        body = 'vdup(a, 1, 8, "i32"); drain(); copy(x, a, 64)'
        self.assertEqual(self.run_program(body, 'peek(x + 28, "i32"); peek(x + 64, "i32")')["findings"], [])
        self.assert_finding(self.run_program(body, 'peek(x + 32, "i32")'), "uninitialized_read", [6], "the host")

    def test_bytes_that_no_result_needs_are_not_reported(self):
        for body in ["copy(a, raw, 4096); drain(); copy(x, a, 4096)",
                     'copy(a, x, 32, { bursts = 4, dst_stride = 64 }); drain(); '
                     'vabs(b, a, 8, "f32", { rows = 4, a_stride = 64 })',
                     'vdup(a, 0, 64, "u8"); drain(); vsel(b, a, a + 256, a, 8, "f32")']:
            with self.subTest(body):
                self.assertEqual(self.run_program(body)["findings"], [])

    def test_padded_and_rearranging_copies_carry_the_state_of_each_element(self):
        """Only the first 5 elements of raw are defined. In `expected`, d is defined and U undefined."""
        prologue = 'vdup(b, 1, 8, "i32"); drain(); copy(raw, b, 20); drain(); '
        square = "sizes = { 3, 3 }, src_strides = { 4, 12 }"
        for call, expected in [
            ("copy(a, raw, 28)", "dddddUUd"),
            ('copy(a, raw + 12, 12, { pad = 0, pad_before = 2, dtype = "f32" })', "ddddUddd"),
            ('copy(a, raw + 64, 8, { pad = 0, dtype = "f32" })', "UUdddddd"),
            ("copy(a, raw, 12, { bursts = 2 })", "dddddddd" "ddUddddd"),
            (f"nd_copy(a, raw, {{ {square} }})", "ddU" "ddU" "dUU"),
            (f"nd_copy(a, raw, {{ {square}, pad_after = {{ 0, 1 }} }})", "ddUd" "ddUd" "dUUd"),
            ('nd_copy(a, raw + 16, { sizes = { 2 }, pad_before = { 1 }, pad_after = { 1 }, pad = "nearest" })', "ddUU"),
        ]:
            with self.subTest(call):
                self.assertEqual(self.find_states(prologue + call, "a", len(expected)), expected)

    def test_masked_moves_and_permutations_carry_the_state_of_each_element(self):
        """Only the first 3 elements of a are defined, and the offsets count down from 16. The result is in b."""
        prologue = ('local offsets = a + 4096; vdup(a, 1, 3, "i32"); vdup(b, 1, 16, "i32"); '
                    'for i = 0, 3 do st(offsets + 4 * i, "u32", 16 - 4 * i) end; drain(); ')
        for call, expected in [
            ('vcopy(b, a, { 0x15, 0 }, "i32")', "ddddUd"),
            ('vgather(b, a, offsets, 4, "i32")', "UUddd"),
            ('vscatter(b, a, offsets, 4, "i32")', "dUdddd"),
            ('vgather_pattern(b, a, 1, 8, "i32")', "ddUUd"),
            ('st(offsets, "u8", 0x0a); drain(); vgather_mask(b, a, offsets, 8, "i32")', "dUd"),
            ('vinterleave(b, b + 32, a, offsets, 4, "i32")', "dddddddd" "ddUd"),
        ]:
            with self.subTest(call):
                self.assertEqual(self.find_states(prologue + call, "b", len(expected)), expected)

    def test_a_transpose_turns_undefined_rows_into_columns(self):
        self.assert_finding(self.run_scenario("""
            local x = gm("x", 512)
            launch { blocks = 1, aic = function()
              copy(L1, x, 480); copy(L0A, x, 512); pipe_barrier(ALL)
              copy(L0B, L1, 32, { bursts = 16, transpose = true, dtype = "f16" }); pipe_barrier(ALL)
              mmad(L0C, L0A, L0B, 16, 16, 16, "f16")
            end }"""), "uninitialized_read", [5], "bytes 30 to 31 of L0B")

    def test_on_chip_bytes_do_not_outlive_a_task(self):
        summary = self.run_program('vdup(a, 1, 8, "i32")',
                                   'launch { blocks = 1, subs = 1, aiv = function() ld(a, "i32") end }')
        self.assert_finding(summary, "uninitialized_read", [6])

    def test_an_accumulator_must_be_defined(self):
        self.assert_finding(self.run_scenario("""
            local x = gm("x", 512)
            launch { blocks = 1, aic = function()
              copy(L0A, x, 512); copy(L0B, x, 512); pipe_barrier(ALL)
              mmad(L0C, L0A, L0B, 16, 16, 16, "f16", { accumulate = true })
            end }"""), "uninitialized_read", [4], "L0C")

    def test_random_copies_agree_with_a_model_by_blocks(self):
        generator = random.Random(1)
        buffers = {"x": [True] * 64, "raw": [False] * 64, "a": [False] * 64}
        lines = []
        for _ in range(40):
            to, source = generator.choice([("a", "x"), ("a", "raw"), ("x", "a"), ("raw", "a")])
            length, bursts = generator.randint(1, 4), generator.randint(1, 3)
            to_stride, source_stride = (length + generator.randint(0, 3) for _ in range(2))
            to_start, source_start = generator.randint(0, 40), generator.randint(0, 40)
            for burst in range(bursts):
                first, source_first = to_start + burst * to_stride, source_start + burst * source_stride
                buffers[to][first:first + length] = buffers[source][source_first:source_first + length]
            lines.append(f"copy({to} + {32 * to_start}, {source} + {32 * source_start}, {32 * length}, {{ bursts = "
                         f"{bursts}, dst_stride = {32 * to_stride}, src_stride = {32 * source_stride} }}); drain()")
        blocks = [(name, index) for name in buffers for index in range(64)]
        loads = [f'ld({name} + {32 * index}, "i32")' for name, index in blocks]
        summary = self.run_program("\n".join(["; ".join(lines), *loads]))
        self.assertEqual([finding["where"] for finding in summary["findings"]],
                         [[f"k.lua:{5 + line}"] for line, (name, index) in enumerate(blocks)
                          if not buffers[name][index]])

    def test_a_register_store_carries_the_state_of_its_load(self):
        body = ("vdup(a, 1, 74, 'f32'); vf(function() local value = reg.vector('f32'); for i = 0, 1 do "
                "reg.load(value, a + 256 * i); reg.store(b + 256 * i, value) end end); drain(); ld(b + %d, 'f32')")
        self.assertEqual(self.run_program(body % 292)["findings"], [])
        self.assert_finding(self.run_program(body % 296), "uninitialized_read", [4], "bytes 296 to 299 of b")


class UndefinedLdram(MluTestCase):
    ignored_findings = ()

    def test_a_core_reads_only_the_ldram_that_its_task_wrote(self):
        text = """launch { type = "block", dim = 1, core = function()
                    vdup(NRAM, 1, 16, "i32"); memcpy(LDRAM, NRAM, 64); memcpy(NRAM + 128, LDRAM + %d, 64)
                    vadd(NRAM + 256, NRAM + 128, NRAM, 16, "i32")
                  end }"""
        self.assertEqual(self.run_mlu(text % 0)["findings"], [])
        self.assert_finding(self.run_mlu(text % 32), "uninitialized_read", [3], "bytes 160 to 191 of NRAM")


class UndefinedSharedMemory(SimtTestCase):
    ignored_findings = ()

    def test_threads_read_only_what_threads_wrote(self):
        body = "s[t] = t; syncthreads()\ny[t] = s[t + %d]"
        self.assertEqual(self.run_kernel(body % 0)["findings"], [])
        self.assert_finding(self.run_kernel(body % 1), "uninitialized_read", [4], "bytes 128 to 131 of s")

    def test_a_select_may_mask_off_a_load(self):
        self.assertEqual(self.run_kernel("s[t] = t; y[t] = where(t:lt(0), s[t + 32], 0)")["findings"], [])


class VectorOverlap(ProgramTestCase):
    SETUP = 'viota(a, 0, 4096, "f32"); drain()\n'

    def test_a_partial_overlap_is_a_race(self):
        for call in ['vabs(a + 32, a, 64, "f32")', 'vabs(a, a + 32, 64, "f32")', 'vadd(a + 256, a, a, 1024, "f32")',
                     'vcast(a, a, 64, "f32", "f16")', 'vabs(a, a, 8, "f32", { rows = 4, dst_stride = 64 })',
                     'vadd(a, a, a + 4096, 64, "f32", { rows = 4, dst_stride = 0, a_stride = 0 })',
                     'vsub(a, a, a, 64, "f32", { rows = 4, per_row = true })']:
            with self.subTest(call):
                self.assert_finding(self.run_program(self.SETUP + call, status=1), "race", [5, 5], "both reads")

    def test_legal_overlaps(self):
        for call in ['vadd(a, a, a, 1024, "f32")', 'vadd(a, a, a + 256, 64, "f32")', 'vcast(a, a, 999, "f16", "f32")',
                     'vadd(a, a + 4096, a, 64, "f32", { rows = 4, dst_stride = 0, b_stride = 0 })',
                     'vreduce_sum(a, a, 64, "f32", { rows = 4 })',
                     'vabs(a + 32, a, 8, "f32", { rows = 4, dst_stride = 64, a_stride = 64 })']:
            with self.subTest(call):
                self.assertEqual(self.run_program(self.SETUP + call)["findings"], [])


class FloatingPointAtomics(ProgramTestCase):
    def find_kinds(self, values, add='red("add", x, "f32", value)'):
        body = f"local value = ({{ {', '.join(map(str, values))} }})[c.block + 1]; {add}"
        return [finding["kind"] for finding in self.run_program(body, blocks=len(values))["findings"]]

    def test_an_order_that_could_change_the_sum_is_a_warning(self):
        for add in ['red("add", x, "f32", value)', 'atom("add", x, "f32", value)',
                    'vdup(a, value, 128, "f32"); drain(); copy(x, a, 512, { atomic = "add" })',
                    'vdup(a, value, 256, "f32"); drain(); copy(x, a, 1024, { atomic = "add" })']:
            with self.subTest(add):
                self.assertEqual(self.find_kinds([0.1, 0.2, 0.3], add), ["nondeterministic_result"])

    def test_sums_that_no_order_changes(self):
        for values in [0.1, 0.2], [1, 2, 3.5, -4], [0.1, 0.1, 0.1], [0.1, 0, 0.3]:
            self.assertEqual(self.find_kinds(values), [], values)
        self.assertEqual(self.find_kinds([0.1, 0.2, 0.3], 'red("max", x, "f32", value)'), [])
        self.assertEqual(self.find_kinds([0.1], 'for i = 1, 5 do red("add", x, "f32", value * i) end'), [])


class ThreadAtomics(SimtTestCase):
    def test_threads_add_in_no_order(self):
        body = 'atomicAdd(pointer(Y, "f32"), cast(t, "f32") * %s)'
        self.assert_finding(self.run_kernel(body % 0.1), "nondeterministic_result", [3])
        self.assertEqual(self.run_kernel(body % 0.5)["findings"], [])
        self.assertEqual(self.run_kernel('for_(1, 9, function(i) atomicAdd(pointer(Y, "f32") + t, '
                                         'cast(i, "f32") * 0.1) end)')["findings"], [])


class LibraryLines(CliTestCase):
    LIBRARY = "return { wait = function() wait_flag(V, S, 0) end,\nprogram = function() wait_flag(V, S, 0) end }"

    def find_locations(self, program):
        self.write_file("helpers.lua", self.LIBRARY)
        text = f'local helpers = require "helpers"\nlaunch {{ blocks = 1, subs = 1, aiv = {program} }}'
        summary = self.run_scenario(text, status=3)
        return [location.split("/")[-1] for location in summary["findings"][0]["where"]]

    def test_a_finding_names_the_line_that_called_the_library(self):
        self.assertEqual(self.find_locations("function()\n\nhelpers.wait()\nend"), ["helpers.lua:1", "k.lua:4"])

    def test_a_program_of_a_library_names_its_launch(self):
        self.assertEqual(self.find_locations("helpers.program"), ["helpers.lua:2", "k.lua:2"])
