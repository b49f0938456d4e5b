"""Each rate in the table of operations is the time that the model takes, and each published one is the vendor's."""
import re

from operation_table import expand_types, read_forms, read_reference
from test_registers import RegisterTestCase
from test_vector import VectorTestCase

INTEGERS, WORDS, REALS, NARROW = "i8 u8 i16 u16 i32 u32", "i16 u16 i32 u32", "f16 f32", "b8 b16 b32"
# The vendor's appendix for the 950: operations, types, cycles for 256 B of the wider type, and whether it dual-issues.
PUBLISHED_950 = (
    ("load load_unaligned load_unaligned_pre", NARROW, 1, True),
    ("load_mask move", f"{NARROW} b64", 1, True),
    ("load_blocks store_blocks gather scatter", NARROW, 2, False),
    ("gather_blocks", f"{NARROW} b64", 2, False),
    ("store store_unaligned store_squeezed store_unaligned_post interleave deinterleave", NARROW, 1, False),
    ("store_mask store_mask_unaligned", f"{NARROW} b64", 1, False),
    ("duplicate broadcast select move_mask", NARROW, 1, True),
    ("compare compares max min maxs mins", f"{INTEGERS} {REALS} bf16", 1, True),
    ("extract_mask", "b16 b32", 4, False),
    ("add sub adds", INTEGERS, 2, True),
    ("add sub adds mul_add_dst mul_dst_add", f"{REALS} bf16", 1, True),
    ("mul muls mul_add_dst", WORDS, 2, True),
    ("mull add_carry sub_carry", "i32 u32", 2, True),
    ("abs neg arange", "i8 i16 i32", 2, True),
    ("mul muls abs neg prelu leaky_relu abs_sub arange axpy bit_not", REALS, 1, True),
    ("relu", "f16 f32 i32", 1, True),
    ("exp log sqrt div", "f32", 4, True),
    ("exp log sqrt div", "f16", 8, True),
    ("exp_sub", "f16>f32 f32", 4, True),
    ("muls_cast", "f32>f16", 1, True),
    ("bit_not bit_and bit_or bit_xor shift_left shift_right shift_lefts shift_rights", INTEGERS, 1, True),
    ("truncate", f"{REALS} bf16", 2, True),
    ("squeeze", f"{INTEGERS} {REALS}", 5, False),
    ("reduce_sum reduce_block_sum", f"i32 u32 {REALS}", 1, False),
    ("reduce_sum", "i16>i32 u16>u32", 1, False),
    ("reduce_max reduce_min reduce_block_max reduce_block_min", f"{WORDS} {REALS}", 1, False),
    ("reduce_pair_sum", REALS, 1, False),
    ("permute unsqueeze", NARROW, 4, False),
    ("pack", WORDS, 1, False),
    ("unpack", "i8 u8 i16 u16", 1, False),
    ("histogram", "u8", 8, False),
    ("cast", "f32>f16 f32>bf16 f16>f32 bf16>f32", 1, True),
    ("cast", "f32>i64 f32>i32 f32>i16 f16>i32 f16>i16 f16>i8 f32>hif8 hif8>f32 f16>hif8 hif8>f16 f32>fp8 f32>fp8_e5m2 "
     "fp4_e1m2>bf16 mxfp4>bf16 bf16>fp4_e1m2 bf16>mxfp4 u8>f16 i8>f16 i16>f16 i16>f32 i32>f32 i4>f16 i4>i16 u8>u16 "
     "u8>u32 i8>i16 i8>i32 u16>u8", 2, True),
    ("transpose", NARROW, 1, False),
    ("sort merge", "f16", 64, False),
    ("sort merge", "f32", 32, False),
)
# The register-level instruction of each memory-based call whose name is not that with a "v" before it.
INSTRUCTION_NAMES = {
    "vdivs": "div", "vfma": "mul_add_dst", "vcmp": "compare", "vcmps": "compares", "vcmp_bits": "compare",
    "vcmps_bits": "compares", "vsel": "select", "vsel_bits": "select", "vsels_bits": "select", "vcopy": "move",
    "vdup": "duplicate", "viota": "arange", "vreduce_argmax": "reduce_max", "vreduce_argmin": "reduce_min",
    "vblock_sum": "reduce_block_sum", "vblock_max": "reduce_block_max", "vblock_min": "reduce_block_min",
    "vpair_sum": "reduce_pair_sum", "vround": "truncate", "vnot": "bit_not", "vand": "bit_and", "vor": "bit_or",
    "vxor": "bit_xor", "vshl": "shift_left", "vshr": "shift_right", "vshls": "shift_lefts", "vshrs": "shift_rights",
    "vgather_mask": "squeeze", "vgather_pattern": "squeeze", "vmuls f32>f16": "muls_cast", "vcast f32": "truncate",
}
# The vendor's appendix for the 910B: calls, types, and cycles for 256 B of the wider type.
PUBLISHED_910B = (
    ("vadd vsub vmul vmax vmin vadds vmuls vmaxs vmins viota", "i16 f16 i32 f32", 1),
    ("vexp vlog vsqrt vdiv", "f16", 4),
    ("vexp vlog vsqrt vdiv", "f32", 2),
    ("vabs vrec vrsqrt vleaky_relu vaxpy vmul_dst_add vmul_add_relu vpair_sum vsel vsel_bits vsels_bits", REALS, 1),
    ("vrelu vcmp vcmps vcmp_bits vcmps_bits", f"{REALS} i32", 1),
    ("vnot vand vor", "i16 u16", 1),
    ("vshls vshrs", WORDS, 1),
    ("vmul_add_dst vfma", REALS, 2),
    ("vmul_add_dst", "f16>f32", 2),
    ("vadd_relu vsub_relu", f"{REALS} i16 f32>f16 f16>i8 i16>i8", 1),
    ("vaxpy", "f16>f32", 1),
    ("vmul", "f16>i8 f16>u8", 1),
    ("vdequant", "i16>i8 i16>u8 i32>f16", 1),
    ("vgather_mask vgather_pattern", "b16 b32", 2),
    ("vcast", "i4>f16 u8>f16 i8>f16 i16>f16 f16>i4 f16>i8 f16>u8 f16>i16 i16>f32 f16>i32 f16>f32 bf16>i32 bf16>f32 "
     "i32>i16 i32>f16 i32>f32 f32>f16 f32>i16 f32>bf16 f32>i32 f32 i32>i64 f32>i64", 1),
    ("vround vblock_sum vblock_max vblock_min", "f32", 1),
    ("vblock_sum vblock_max vblock_min", "f16", 7),
    ("vreduce_sum vreduce_max vreduce_min vreduce_argmax vreduce_argmin", REALS, 7),
    ("vtranspose vtranspose_blocks", f"{INTEGERS} {REALS}", 1),
    ("vcopy vdup vbroadcast vbroadcast_blocks", "b16 b32", 1),
    ("vsort vmerge", "f16", 64),
    ("vsort vmerge", "f32", 32),
    ("vgather", "b16", 128 / 5),
    ("vgather", "b32", 64 / 5),
    ("vgather_blocks", "u16 u32", 128 / 42),
)
# The operands of each register-level call. UB advances, and `fresh` is a new register, so iterations are independent.
REGISTER_OPERANDS = {
    "d, UB": "load", "c, d, UB2": "load_deinterleaved", "d, UB, 1": "load_blocks", "u, UB + 8": "load_unaligned_pre",
    "d, u, UB + 8": "load_unaligned", "q, UB": "load_mask", "d, UB, a": "gather gather_blocks", "UB, a": "store",
    "UB2, a, b": "store_interleaved", "UB, a, 1": "store_blocks", "u, UB, a, 32": "store_unaligned",
    "u, UB, a": "store_squeezed", "u": "store_unaligned_post", "UB, m": "store_mask",
    "u, UB + 16, m": "store_mask_unaligned", "UB, a, b, p": "scatter", "q": "create_mask", "q, 9": "update_mask",
    "q, 1, 1": "move_mask", "q, a, 0": "extract_mask", "q, a, b, '<'": "compare", "q, a, 1, '<'": "compares",
    "d, a, b": "add sub mul div max min prelu abs_sub exp_sub shift_left shift_right bit_and bit_or bit_xor permute",
    "d, a, 1": "adds muls maxs mins leaky_relu muls_cast shift_lefts shift_rights",
    "d, a": "abs neg relu exp log log2 log10 sqrt truncate bit_not move pack unpack broadcast squeeze reduce_sum "
            "reduce_max reduce_min reduce_block_sum reduce_block_max reduce_block_min reduce_pair_sum",
    "fresh, a, 1": "axpy", "fresh, a, b": "mul_add_dst mul_dst_add", "fresh, a": "histogram", "r, a": "cast",
    "c, d, a, b": "mull interleave deinterleave", "d, q, a, b, m": "add_carry sub_carry", "d, a, b, m": "select",
    "d, 1": "duplicate arange", "d, m": "unsqueeze",
}


def format_types(form):
    return form.source if form.source == form.result else f"{form.source}>{form.result}"


def index_rates(rows):
    """Returns the rest of each row by (operation, types)."""
    return {(name, types): rest for names, groups, *rest in rows for name in names.split() for group in groups.split()
            for types in ([group] if ">" in group else expand_types([group]))}


class RegisterRates(RegisterTestCase):
    def test_published_rates_are_the_vendors(self):
        published = index_rates(PUBLISHED_950)
        for form in read_forms("ascend950", r"reg\.\w+|v\w+"):
            types, is_register_level = format_types(form), form.name.startswith("reg.")
            name = form.name.removeprefix("reg.") if is_register_level else \
                INSTRUCTION_NAMES.get(f"{form.name} {types}") or INSTRUCTION_NAMES.get(form.name, form.name[1:])
            if "published" in form.rate or (is_register_level and (name, types) in published and not form.use):
                with self.subTest(form.name, types=types, use=form.use):
                    cycles, is_dual = published[name, types]
                    self.assertEqual(form.cycles, cycles)
                    self.assertEqual(form.issues_alone, not is_dual or (name, form.use) == ("load", "downsample"))

    def format_body(self, form):
        name = form.name.removeprefix("reg.")
        if name == "scalar_store":
            return f"st(UB + 256 * i, '{form.source}', 1)"
        operands, = (operands for operands, names in REGISTER_OPERANDS.items() if name in names.split())
        operands = operands.replace("fresh", "reg.vector(T)").replace("UB2", "x + 512 * i").replace("UB", "x + 256 * i")
        mode = f", '{form.use}'" if form.use in form.modes else ""
        declaration = f"local r <close> = reg.vector('{form.result}'); " if name == "cast" else ""
        return f"{declaration}reg.{name}({operands}{mode}, {{ paired = {str(form.use != 'unpaired').lower()} }})"

    def test_the_model_takes_the_time_in_the_table(self):
        # A scalar load stops the function, and has its own test.
        forms = [form for form in read_forms("ascend950", r"reg\.\w+") if form.rate and "scalar_load" not in form.name]
        cases = [(form.source, self.format_body(form)) for form in forms]
        actual = self.measure_iterations(cases, "vector.refill_cycles=0")
        for form, case, actual_cycles in zip(forms, cases, actual):
            with self.subTest(case):
                # A reduction reads a whole register, even if its result is wider.
                cycles = form.cycles * (2 if "reduce" in form.name and form.source != form.result else 1)
                self.assertEqual(actual_cycles, cycles if form.issues_alone else cycles / 2)

    def test_a_64_bit_division_takes_the_time_of_the_vendors_sample(self):
        load, store = "reg.load(a, x); reg.load(b, x + 256)", "reg.store(x + 512, d)"
        single, half_pair = self.measure_iterations([
            ("i64", f"{load}; reg.div(d, a, b, m, {{ paired = {is_paired} }}); {store}")
            for is_paired in ("false", "true")])
        cycles_per_us, iteration_count = 1650, 320
        self.assertAlmostEqual(single * iteration_count / cycles_per_us, 56.09, delta=0.6)
        self.assertAlmostEqual(2 * half_pair * iteration_count / cycles_per_us, 37.47, delta=0.4)


class MemoryBasedRates(VectorTestCase):
    def format_call(self, form):
        """Returns a call on `n` elements."""
        if form.name == "vmerge":
            return f"vmerge(D, {{ A, B }}, {{ n // 2, n // 2 }}, '{form.source}')"
        if form.name == "vtranspose_blocks":
            return (f"vtranspose_blocks(list_blocks(D), list_blocks(A), '{form.source}', "
                    f"{{ repeats = n * {form.element_bytes} // 512, dst_stride = 512, a_stride = 512 }})")
        has_offsets = re.match("vgather$|vgather_blocks|vscatter", form.name)
        texts = {"dst": "D", "dst2": "D + 0x8000", "a": "A", "b": "Z" if has_offsets else "B", "c": "A", "value": "1",
                 "relation": "'=='", "pattern": "1", "n": "n", "dtype": repr(form.source), "from": repr(form.source),
                 "to": repr(form.result)}
        options = [f"{form.use} = true"] if form.use else []
        if form.source != form.result and form.name != "vcast":
            options.append(f"to = '{form.result}'")
        if form.name == "vtranspose":  # rows of one block
            texts["n"] = str(32 // form.element_bytes)
            options.append(f"rows = n // {texts['n']}")
        return f"{form.name}({', '.join(texts[name] for name in form.arguments)}, {{ {', '.join(options)} }})"

    def measure_rates(self, forms, *settings):
        """Returns the cycles that 256 B more add to each, on banks that do not limit it."""
        lines = [f"measure('case{index}', {form.element_bytes}, function(n) {self.format_call(form)} end)"
                 for index, form in enumerate(forms)]
        results = self.run_program("""
            local A, B, D, Z = UB, UB + 0x10100, UB + 0x20000, UB + 0x18000
            local function list_blocks(address)
              local blocks = {}
              for i = 1, 16 do blocks[i] = address + 32 * (i - 1) end
              return blocks
            end
            local function count_cycles(call, n)
              local before = stat("vector.busy_cycles")
              call(n); pipe_barrier(ALL)
              return stat("vector.busy_cycles") - before
            end
            local function measure(name, size, call)
              count_cycles(call, 4096 // size)
              report(name, (count_cycles(call, 8192 // size) - count_cycles(call, 4096 // size)) / 16)
            end
        """ + "\n".join(lines), "scratchpad.compute_ports=4", "scratchpad.groups=16", "scratchpad.group_reads=2",
            "scratchpad.reordered=8", "scratchpad.rmw_latency=0", *settings)["results"]
        return [results[f"case{index}"] for index in range(len(forms))]

    def test_the_910b(self):
        self.chip = "ascend910b"
        forms, published = read_forms("ascend910b", r"v\w+"), index_rates(PUBLISHED_910B)
        for form, actual in zip(forms, self.measure_rates(forms)):
            with self.subTest(form.name, types=format_types(form)):
                self.assertAlmostEqual(actual, form.cycles, delta=0.03 * form.cycles)
                if "published" in form.rate:
                    self.assertAlmostEqual(form.cycles, *published.pop((form.name, format_types(form))))
        self.assertEqual(published, {}, "the table lacks these published rates")

    def test_the_950_on_one_port(self):
        forms = read_forms("ascend950", r"v\w+")
        for form, actual in zip(forms, self.measure_rates(forms, "vector.issue_ports=1")):
            with self.subTest(form.name, types=format_types(form), use=form.use):
                # The call has an instruction for each result. Its loads and its result share two write ports.
                cycles = form.cycles * (1 + ("dst2" in form.arguments))
                self.assertGreaterEqual(actual, 0.97 * cycles)
                self.assertLessEqual(actual, 1.03 * max(cycles, 2))


class Parameters(VectorTestCase):
    def test_describe_shows_the_rates_that_the_netlists_have(self):
        names = re.findall(r"^`(\w+)`:[^#]*?set by (.*?) \|", read_reference(), re.M)
        self.assertGreaterEqual(len(names), 10)
        for name, parameters in names:
            with self.subTest(name):
                values = self.run_npuwave("describe", name).stdout.partition("On ascend950pr")[2]
                for parameter in re.findall(r"\.\w+", parameters)[:1]:
                    self.assertIn(f"{parameter} = ", values)
        on_950, on_910b = self.run_npuwave("describe", "mmad").stdout.split("On ascend910b")
        self.assertIn("f32_rate = 256 (published)", on_950)
        self.assertIn("f32_rate = 1024 (published)", on_910b)
