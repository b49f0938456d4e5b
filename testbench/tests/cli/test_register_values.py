"""Every register-level instruction, in every type and mode that the table lists, against NumPy."""
import math
import re

import numpy as np
import vector_reference as reference
from operation_table import DTYPES, read_forms
from support import CliTestCase
from vector_reference import INTEGER_BITS, decode_elements, encode_elements, get_bits

REGISTER_BYTES = 256
INTEGERS, REALS = [dtype for dtype in INTEGER_BITS if dtype != "i4"], ["f16", "bf16", "f32"]
# On masks, these take any type, and do not count as cases of it.
ON_MASKS = r"reg\.(bit_\w+|select|move|pack|unpack|interleave|deinterleave)\([qm],"
LAYOUTS = ["zero", "one", "two", "three"]
# Each case has the vectors a, b and d, loaded from the input, a second result e, and the masks m, p and q.
PROGRAM = """
local input, output = gm("input", 2048), gm("output", 512 * {count})
local source, target = alloc(UB, "source", 2048), alloc(UB, "target", 512 * {count})
fill_from(input, "input.bin")
local cases = {{ {cases} }}
launch {{ blocks = 1, subs = 1, aiv = function()
  set_spr("CTRL", 1 << 48) -- f16 overflows to infinity, as in NumPy
  copy(source, input, 2048); vdup(target, 0, 128 * {count}, "u32"); pipe_barrier(ALL)
  for index, case in ipairs(cases) do
    vf(function()
      local a, b, d, e = reg.vector("{dtype}"), reg.vector("{dtype}"), reg.vector("{dtype}"), reg.vector("{dtype}")
      local m, p, q = reg.mask("{dtype}"), reg.mask("{dtype}"), reg.mask("{dtype}")
      reg.load(a, source); reg.load(b, source + 256); reg.load(d, source + 512)
      reg.load_mask(m, source + 768); reg.load_mask(p, source + 800); reg.load_mask(q, source + 832)
      case(target + 512 * (index - 1), a, b, d, e, m, p, q)
    end)
  end
  pipe_barrier(ALL); copy(output, target, 512 * {count})
end }}
save(output, 512 * {count}, "output.bin")
"""


def join(*arrays):
    return np.concatenate(arrays)


def interleave(*arrays):
    return np.stack(arrays, 1).ravel()


def pack_bits(bits):
    return np.packbits(np.asarray(bits, "u1"), bitorder="little")


class RegisterValues(CliTestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(np.errstate(all="ignore"))

    def generate_inputs(self, dtype):
        """Sets a, b and d, whose first lanes pair the boundary values, and the masks."""
        self.dtype, self.cases, self.size = dtype, [], max(get_bits(dtype) // 8, 1)
        self.forms = [form for form in read_forms("ascend950", r"reg\.\w+") if form.source == dtype]
        self.unchecked = {(form.name, mode) for form in self.forms if form.name != "reg.cast"
                          for mode in ([form.use] if form.use in form.modes else [""])}
        self.available = set(self.unchecked)
        self.lane_count = count = REGISTER_BYTES // self.size
        self.random = np.random.default_rng(list(dtype.encode()))
        self.type = np.dtype(f"{dtype[0] if dtype in INTEGERS else 'u'}{self.size}")
        if dtype in REALS:
            _, fraction_bits, exponent, limit = reference.REAL_FORMATS[dtype]
            boundaries = np.array([0, -0.0, np.inf, np.nan, -limit, 2.0 ** (exponent - fraction_bits)])
            self.a, self.b, self.d = self.round_values(self.random.normal(0, 4, (3, count)))
        else:
            info = np.iinfo(self.type)
            boundaries = np.array([0, 1, info.min, info.max], self.type)
            self.a, self.b, self.d = self.random.integers(info.min, info.max, (3, count), self.type, endpoint=True)
        pair_count = len(boundaries) ** 2
        self.a[:pair_count] = np.repeat(boundaries, len(boundaries))
        self.b[:pair_count] = np.tile(boundaries, len(boundaries))
        self.m, self.p, self.q = self.random.integers(0, 2, (3, REGISTER_BYTES), "u1")
        self.active = self.m[::self.size] == 1
        vectors = (encode_elements(x, dtype) if dtype in REALS else x.tobytes() for x in (self.a, self.b, self.d))
        data = b"".join([*vectors, *(pack_bits(x).tobytes() for x in (self.m, self.p, self.q))])
        self.input = data + np.random.default_rng(0).bytes(2048 - len(data))

    def round_values(self, values):
        return reference.round_reals(values, self.dtype, False) if self.dtype in REALS else values.astype(self.type)

    def list_calls(self, code):
        """Returns the name and mode of each call on the type under test. The register i has another type."""
        calls = set()
        for name, arguments in re.findall(r"(reg\.\w+)\((?!i,)([^;]*)", code):
            is_on_masks = re.match(ON_MASKS, f"{name}({arguments}")
            if name not in ("reg.vector", "reg.unaligned", "reg.cast") and not is_on_masks:
                forms = [form for form in read_forms("ascend950", r"reg\.\w+") if form.name == name]
                modes = [form.use for form in forms if form.use in form.modes]
                default = "normal" if "normal" in modes else ""
                calls.add((name, next((mode for mode in modes if f"'{mode}'" in arguments), default)))
        return calls | {(f"reg.scalar_{kind}", "") for kind, call in (("load", "ld"), ("store", "st"))
                        if re.search(rf"\b{call}\(", code)}

    def add_case(self, code, expected, ulps=0, dtype=None):
        """Adds it if the table has its calls. `code` stores to `out`, whose other bytes stay 0. They hold `dtype`, or
        the type under test if `expected` has doubles, or else the type of `expected`."""
        calls, expected = self.list_calls(code), np.asarray(expected)
        if calls <= self.available:
            self.unchecked -= calls
            self.cases.append((code, expected, ulps, dtype or (self.dtype if expected.dtype == float else None)))

    def add_vector_case(self, code, expected, ulps=0):
        self.add_case(f"{code}; reg.store(out, d)", expected, ulps)

    def add_mask_case(self, code, expected_bits):
        self.add_case(f"{code}; reg.store_mask(out, q)", pack_bits(expected_bits))

    def add_elementwise_cases(self, operands, expected, ulps=0, mode=""):
        expected = self.round_values(np.asarray(expected))
        self.add_vector_case(f"reg.{operands}{mode})", expected, ulps)
        self.add_vector_case(f"reg.{operands}, m{mode})", np.where(self.active, expected, self.type.type(0)), ulps)
        self.add_vector_case(f"reg.{operands}, m{mode}, {{ merge = true, paired = true }})",
                             np.where(self.active, expected, self.d), ulps)

    def spread_bits(self, lane_bits):
        bits = np.zeros(REGISTER_BYTES, "u1")
        bits[::self.size] = lane_bits
        return bits

    def check_cases(self):
        (self.directory / "input.bin").write_bytes(self.input)
        cases = ",\n".join(f"function(out, a, b, d, e, m, p, q) {code} end" for code, *_ in self.cases)
        name = self.write_file("k.lua", PROGRAM.format(count=len(self.cases), cases=cases, dtype=self.dtype))
        summary = self.run_json("run", name, "--no-trace", "--set=blocks=1", "--out=out")
        self.assertEqual([finding for finding in summary["findings"] if finding["kind"] != "mode_leftover"], [])
        output = (self.directory / "out/output.bin").read_bytes()
        for index, (code, expected, ulps, dtype) in enumerate(self.cases):
            with self.subTest(code):
                data = output[512 * index:512 * index + 512]
                actual = decode_elements(data, dtype) if dtype else np.frombuffer(data, expected.dtype)
                zeros = decode_elements(bytes(512), dtype) if dtype else np.zeros_like(actual)
                expected = join(expected, zeros[len(expected):])
                if ulps:
                    _, fraction_bits, exponent, _ = reference.REAL_FORMATS[dtype]
                    np.testing.assert_allclose(actual, expected, ulps * 2.0 ** -fraction_bits,
                                               ulps * 2.0 ** (exponent - fraction_bits))
                else:
                    np.testing.assert_array_equal(actual, expected)

    def test_every_operation_in_every_type(self):
        for dtype in DTYPES:
            with self.subTest(dtype):
                self.generate_inputs(dtype)
                if dtype in INTEGERS:
                    self.add_integer_arithmetic()
                if dtype in ("i32", "u32"):
                    self.add_wide_integers()
                if dtype in REALS:
                    self.add_real_arithmetic()
                if dtype in INTEGERS + REALS:
                    self.add_comparisons()
                    self.add_reductions()
                self.add_casts()
                self.a, self.b, self.d = np.frombuffer(self.input[:768], self.type).reshape(3, -1)  # now as codes
                for add_cases in self.add_moves, self.add_rearrangements, self.add_masks, self.add_loads, \
                        self.add_stores:
                    add_cases()
                self.assertEqual(self.unchecked, set(), "these (operation, mode) pairs have no reference")
                self.check_cases()

    def add_integer_arithmetic(self):
        a, b, d, five, bits = self.a, self.b, self.d, self.type.type(5), 8 * self.size
        sign = a & self.type.type(np.iinfo(self.type).min)  # which a left shift keeps
        magnitude_bits = self.type.type(np.iinfo(self.type).max)
        cases = {"add(d, a, b": a + b, "sub(d, a, b": a - b, "max(d, a, b": np.maximum(a, b),
                 "min(d, a, b": np.minimum(a, b), "adds(d, a, 5": a + five, "maxs(d, a, 5": np.maximum(a, five),
                 "mins(d, a, 5": np.minimum(a, five), "bit_and(d, a, b": a & b, "bit_or(d, a, b": a | b,
                 "bit_xor(d, a, b": a ^ b,
                 "shift_lefts(d, a, 5": a << five & magnitude_bits | sign,
                 "shift_rights(d, a, 5": a >> five, "shift_lefts(d, a, 300": 0 * a,
                 "shift_rights(d, a, 300": -(a < 0).astype("i8"),
                 "mul(d, a, b": a * b, "muls(d, a, 5": a * five, "mul_add_dst(d, a, b": a * b + d,
                 "axpy(d, a, 5": a * five + d, "div(d, a, b": np.where(b == 0, 0, (a - np.fmod(a, b)) // b),
                 "abs(d, a": abs(a), "abs_sub(d, a, b": abs(a - b), "neg(d, a": -a, "relu(d, a": np.maximum(a, 0)}
        ascending = np.arange(self.lane_count).astype(self.type) + five
        self.add_vector_case("reg.arange(d, 5)", ascending)
        self.add_vector_case("reg.arange(d, 5, 'descending')", ascending[::-1])
        for operands, expected in cases.items():
            self.add_elementwise_cases(operands, expected)
        shifts = b & self.type.type(bits - 1)
        for name, expected in ("left", a << shifts & magnitude_bits | sign), ("right", a >> shifts):
            self.add_vector_case(f"reg.duplicate(e, {bits - 1}); reg.bit_and(e, e, b); reg.shift_{name}(d, a, e)",
                                 expected)

    def add_wide_integers(self):
        product = self.a.astype(self.dtype[0] + "8") * self.b
        self.add_case("reg.mull(d, e, a, b); reg.store_interleaved(out, d, e)", product)
        a, b = self.a.view("u4").astype("u8"), self.b.view("u4")
        for operands, total in (("add_carry(d, q, a, b, nil", a + b), ("sub_carry(d, q, a, b, nil", a + ~b + 1),
                                ("add_carry(d, q, a, b, p", a + b + self.p[::4]),
                                ("sub_carry(d, q, a, b, p", a + ~b + self.p[::4])):
            self.add_vector_case(f"reg.{operands}, m)", total.astype("u4") * self.active)
            self.add_mask_case(f"reg.{operands}, m)", self.spread_bits((total >> 32) * self.active))

    def add_real_arithmetic(self):
        a, b, d = self.a, self.b, self.d
        for operands, expected in {
            "add(d, a, b": a + b, "sub(d, a, b": a - b, "mul(d, a, b": a * b, "max(d, a, b": np.maximum(a, b),
            "min(d, a, b": np.minimum(a, b), "adds(d, a, 1.5": a + 1.5, "muls(d, a, 1.5": a * 1.5,
            "maxs(d, a, 1.5": np.maximum(a, 1.5), "mins(d, a, 1.5": np.minimum(a, 1.5), "abs(d, a": abs(a),
            "neg(d, a": -a, "relu(d, a": np.maximum(a, 0), "prelu(d, a, b": np.where(a > 0, a, a * b),
            "leaky_relu(d, a, 0.25": np.where(a > 0, a, a / 4), "abs_sub(d, a, b": abs(a - b),
            "axpy(d, a, 1.5": a * 1.5 + d, "mul_add_dst(d, a, b": a * b + d, "mul_dst_add(d, a, b": d * a + b,
            "truncate(d, a": np.rint(a),
        }.items():
            self.add_elementwise_cases(operands, expected)
        flushed_a, flushed_b = (reference.flush_subnormals(x, self.dtype) for x in (a, b))
        for operands, compute in {"div(d, a, b": np.divide, "exp(d, a": np.exp, "log(d, a": np.log,
                                  "log2(d, a": np.log2, "log10(d, a": np.log10, "sqrt(d, a": np.sqrt}.items():
            ulps = 0 if compute in (np.divide, np.sqrt) else 1
            self.add_elementwise_cases(operands, compute(*(a, b)[:compute.nin]), ulps, ", 'keep_subnormals'")
            results = reference.flush_subnormals(compute(*(flushed_a, flushed_b)[:compute.nin]), self.dtype)
            self.add_vector_case(f"reg.{operands})", self.round_values(results), ulps)
        for mode, expected in ("floor", np.floor(a)), ("ceil", np.ceil(a)), ("trunc", np.trunc(a)), \
                ("round", np.trunc(a + np.copysign(0.5, a))):
            self.add_vector_case(f"reg.truncate(d, a, {{ rounding = '{mode}' }})", expected)
        self.add_vector_case("reg.arange(d, 0.5)", np.arange(0.5, self.lane_count))
        step = 4 // self.size
        difference = (a - d).astype("f4")[step - 1::step].astype(float)
        self.add_case(f"reg.exp_sub(d, a, d, '{LAYOUTS[step - 1]}'); reg.store(out, d)",
                      np.exp(difference).astype("f4"), 1, "f32")
        products = np.array([reference.convert_value(float(x), "f16", False, "round") for x in (d * 1.5).astype("f4")])
        self.add_case("reg.muls_cast(d, d, 1.5, 'one'); reg.store(out, d)", interleave(np.zeros(len(d)), products),
                      dtype="f16")

    def add_comparisons(self):
        for name, compare in {"<": np.less, "<=": np.less_equal, "==": np.equal, "~=": np.not_equal,
                              ">=": np.greater_equal, ">": np.greater}.items():
            self.add_mask_case(f"reg.compare(q, a, b, '{name}')", self.spread_bits(compare(self.a, self.b)))
            self.add_mask_case(f"reg.compares(q, a, 1, m, '{name}')",
                               self.spread_bits(compare(self.a, 1) & self.active))

    def convert_value(self, value, target, mode):
        if target == "e8m0":  # the exponent field
            magnitude = min(max(abs(value), 2.0 ** -127), 2.0 ** 127)
            return math.nan if math.isnan(value) else 2.0 ** (math.frexp(magnitude)[1] - 1)
        return reference.convert_value(value, target, True, mode)

    def add_casts(self):
        """Each wide element has room for several narrow ones. Two 4-bit elements count as one."""
        values = decode_elements(self.input[:REGISTER_BYTES], self.dtype).tolist()
        for form in (form for form in self.forms if form.name == "reg.cast"):
            target = form.result
            group_size = 2 if 4 in (get_bits(self.dtype), get_bits(target)) else 1
            from_bytes, to_bytes = (get_bits(dtype) * group_size // 8 for dtype in (self.dtype, target))
            stride, zero = max(from_bytes, to_bytes), decode_elements(bytes(8), target)[0]
            modes = ["rint", *(re.findall(r"floor|ceil|round|trunc|odd", form.note) if target != "hif8" else [])]
            layout_count = stride // min(from_bytes, to_bytes)
            for index in range(max(layout_count, len(modes))):
                layout, mode = index % layout_count, modes[index % len(modes)]
                converted = np.array([self.convert_value(x, target, mode) for x in values],
                                     object if target in INTEGER_BITS else float).reshape(-1, group_size)
                converted[self.m[::from_bytes] == 0] = zero
                expected = np.full((REGISTER_BYTES // stride, stride // to_bytes, group_size), zero, converted.dtype)
                if to_bytes < stride:
                    expected[:, layout] = converted
                else:
                    expected[:, 0] = converted[layout::stride // from_bytes]
                self.add_case(f"local r = reg.vector('{target}'); reg.cast(r, a, m, '{LAYOUTS[layout]}', {{ saturate "
                              f"= true, rounding = '{mode}' }}); reg.store(out, r)", expected.ravel(), dtype=target)

    def sum_groups(self, terms, group_size):
        for _ in range(group_size.bit_length() - 1):
            terms = self.round_values(terms[::2] + terms[1::2]) if self.dtype in REALS else terms[::2] + terms[1::2]
        return terms

    def add_reductions(self):
        block, is_real = 32 // self.size, self.dtype in REALS
        low, high = (-np.inf, np.inf) if is_real else (np.iinfo(self.type).min, np.iinfo(self.type).max)
        for name, values in ("a", self.a), ("d", self.d):
            terms = np.where(self.active, values, values.dtype.type(0))
            terms = terms if is_real else terms.astype(f"{self.type.kind}{max(self.size, 4)}")
            for kind, group_size in ("sum", self.lane_count), ("block_sum", block), ("pair_sum", 2):
                self.add_vector_case(f"reg.reduce_{kind}(d, {name}, m)", self.sum_groups(terms, group_size))
            for kind, identity, find_index in ("max", low, np.argmax), ("min", high, np.argmin):
                candidates = np.where(self.active, values, values.dtype.type(identity))
                index = find_index(candidates)
                index_element = decode_elements(int(index).to_bytes(self.size, "little"), self.dtype)[0]
                self.add_vector_case(f"reg.reduce_{kind}(d, {name}, m)",
                                     np.array([candidates[index], index_element], values.dtype))
                self.add_vector_case(f"reg.reduce_block_{kind}(d, {name}, m)",
                                     getattr(candidates.reshape(-1, block), kind)(1))

    def add_moves(self):
        a, b, d, zero = self.a, self.b, self.d, self.type.type(0)
        self.add_vector_case("reg.select(d, a, b, m)", np.where(self.active, a, b))
        self.add_vector_case("reg.bit_not(d, a, m)", np.where(self.active, ~a, zero))
        self.add_vector_case("reg.broadcast(d, d, m)", np.where(self.active, d[0], zero))
        code = bytes([0x33] * self.size)
        value = decode_elements(code, self.dtype)[0]
        self.add_vector_case(f"reg.duplicate(d, {value})", np.frombuffer(code * self.lane_count, self.type))
        self.add_case(f"st(out + 8, '{self.dtype}', {value}); st(out, '{self.dtype}', ld(out + 8, '{self.dtype}'))",
                      np.frombuffer(code.ljust(8, b"\0") + code, self.type))
        self.add_vector_case("reg.store(out, a); reg.barrier(); reg.load(d, out)", a)

    def add_rearrangements(self):
        a, b, half, size = self.a, self.b, self.lane_count // 2, self.size
        both = "; reg.store(out, d); reg.store(out + 256, e)"
        self.add_case("reg.interleave(d, e, a, b)" + both, interleave(a, b))
        self.add_case("reg.deinterleave(d, e, a, b)" + both, join(a[::2], b[::2], a[1::2], b[1::2]))
        self.add_vector_case("reg.move(d, a, m)", np.where(self.active, a, self.d))
        self.add_vector_case("reg.permute(d, a, b)", a[b.astype("u1").astype(int) % self.lane_count])
        self.add_vector_case("reg.squeeze(d, a, m)", a[self.active])
        self.add_vector_case("reg.unsqueeze(d, m)", (np.cumsum(self.active) - self.active).astype(self.type))
        for index, part in enumerate(("low", "high")):
            if size < 8:
                self.add_vector_case(f"reg.unpack(d, a, '{part}')",
                                     a[index * half:][:half].astype(f"{self.type.kind}{2 * size}"))
            if size > 1:
                packed = a.astype(f"u{size // 2}")
                self.add_vector_case(f"reg.pack(d, a, '{part}')", join(0 * packed, packed) if index else packed)
            if self.dtype == "u8":
                counts = np.bincount(a[self.active], minlength=256)
                for suffix, bins in ("", counts), ("_cumulative", np.cumsum(counts)):
                    self.add_vector_case(f"reg.histogram(d, a, m, '{part}{suffix}')",
                                         self.d.view("u2") + bins[128 * index:][:128].astype("u2"))

    def add_masks(self):
        m, p, q, size, lanes = self.m, self.p, self.q, self.size, np.arange(self.lane_count)
        patterns = {"all": lanes >= 0, "m3": lanes % 3 == 0, "m4": lanes % 4 == 0, "half": lanes < len(lanes) / 2,
                    "quarter": lanes < len(lanes) / 4, "none": lanes < 0}
        for name, expected in (patterns | {f"vl{n}": lanes < n for n in (1, 2, 3, 4, 8, 16, 32, 64, 128)}).items():
            self.add_mask_case(f"reg.create_mask(q, '{name}')", self.spread_bits(expected))
        for count in 0, 1, 63, 64, 257, 2 ** 32 - 1:
            self.add_mask_case(f"reg.update_mask(q, {count})", self.spread_bits(lanes < count))
        groups = np.stack([p.reshape(-1, size), q.reshape(-1, size)])
        for code, expected in {
            "bit_and(q, p, q, m)": p & q & m, "bit_or(q, p, q, m)": (p | q) & m, "bit_xor(q, p, q)": p ^ q,
            "bit_not(q, p, m)": (1 - p) & m, "select(q, p, q, m)": np.where(m, p, q), "move(q, p, m)": p & m,
            "pack(q, p, 'high')": join(0 * p[::2], p[::2]), "unpack(q, p)": interleave(p[:128], 0 * p[:128]),
            "interleave(m, q, p, q)": groups.transpose(1, 0, 2).ravel()[256:],
            "deinterleave(m, q, p, q)": groups[:, 1::2].ravel(),
            "load_mask(q, source + 768)": m,
            "load_mask(q, source + 768, 'upsample')": np.repeat(m[:128], 2),
            "load_mask(q, source + 768, 'downsample')": join(m, p)[::2],
        }.items():
            self.add_mask_case(f"reg.{code}", expected)
        self.add_case("reg.store_mask(out, p, 'pack')", pack_bits(p[::2]))
        if size in (2, 4):
            bits = np.unpackbits(self.d.view("u1"), bitorder="little").reshape(-1, len(lanes))
            self.add_mask_case(f"reg.extract_mask(q, d, {len(bits) - 1})", np.repeat(bits[-1], size))
            self.add_mask_case("reg.move_mask(q, {}, {})".format(*self.d.view("i8")),
                               np.repeat(bits[0], size))
            self.add_case(f"local u = reg.unaligned(); reg.store_mask_unaligned(u, out, p); "
                          f"reg.store_mask_unaligned(u, out + {32 // size}, q); reg.store_unaligned_post(u)",
                          pack_bits(join(p[::size], q[::size])))

    def add_loads(self):
        size, count, block = self.size, self.lane_count, 32 // self.size
        memory = np.frombuffer(self.input, f"u{size}")
        data, zeros = memory[1024 // size:], np.zeros(count, memory.dtype)
        for name, sizes, expected in (
            ("normal", (1, 2, 4, 8), data), ("upsample", (1, 2), np.repeat(data, 2)),
            ("downsample", (1, 2), data[::2]), ("broadcast", (1, 2, 4), np.full(count, data[0])),
            ("unpack", (1, 2, 4), interleave(data[:count], zeros)), ("block", (1, 2, 4), np.tile(data[:block], 8)),
            ("unpack4", (1,), interleave(data[:count], zeros, zeros, zeros)),
            ("element_to_block", (2, 4), np.repeat(data, block)),
        ):
            if size in sizes:
                self.add_vector_case(f"reg.load(d, source + 1024, '{name}')", expected[:count])
        self.add_vector_case(f"local u = reg.unaligned(); reg.load_unaligned_pre(u, source + {3 * size}); "
                             f"reg.load_unaligned(d, u, source + {3 * size})", memory[3:3 + count])
        blocks = memory.reshape(-1, block)
        self.add_vector_case("local i = reg.vector('i32'); reg.arange(i, 0); reg.muls(i, i, 96); "
                             "reg.gather_blocks(d, source, i, m)",
                             (blocks[:24:3] * self.m[:32:4, np.newaxis]).ravel())
        lane_bytes = max(size, 2)
        self.add_vector_case(f"local i = reg.vector('i{8 * min(lane_bytes, 4)}'); reg.arange(i, 0); "
                             "reg.muls(i, i, 3); reg.gather(d, source, i, m)",
                             (memory[::3][:256 // lane_bytes] * self.m[::lane_bytes]).astype(f"u{lane_bytes}"))
        if size < 8:
            self.add_case("reg.load_deinterleaved(d, e, source); reg.store(out, d); reg.store(out + 256, e)",
                          join(memory[:2 * count:2], memory[1:2 * count:2]))
            is_loaded = self.active.reshape(8, -1).any(axis=1, keepdims=True)
            for stride in 0, 5:
                self.add_vector_case(f"reg.load_blocks(d, source, {stride}, m)",
                                     (blocks[np.arange(8) * stride] * is_loaded).ravel())

    def add_stores(self):
        size, a, masked = self.size, self.a, self.d * self.active
        self.add_case("reg.store(out, d, m)", masked)
        if size > 1:
            self.add_case("reg.store(out, d, m, 'pack')", masked.astype(f"u{size // 2}"))
        if size == 4:
            self.add_case("reg.store(out, d, m, 'pack4')", masked.astype("u1"))
        stores = (f"local u = reg.unaligned(); reg.store_unaligned(u, out + {size}, d, 2); "
                  f"reg.store_unaligned(u, out + {3 * size}, a, {self.lane_count})")
        stream = join(np.zeros(1, self.type), self.d[:2], a)
        self.add_case(stores + "; reg.store_unaligned_post(u)", stream)
        self.add_case(stores, stream[:self.lane_count])
        lane_bytes = max(size, 2)
        scattered = masked[::lane_bytes // size]
        self.add_case(f"local i = reg.vector('i{8 * min(lane_bytes, 4)}'); reg.arange(i, 0); reg.muls(i, i, 2); "
                      "reg.scatter(out, d, i, m)", interleave(scattered, 0 * scattered))
        if size < 8:
            self.add_case("reg.store(out, d, 'first_element')", self.d[:1])
            self.add_case("reg.store_interleaved(out, a, b)", interleave(a, self.b))
            self.add_case("reg.store_blocks(out, d, 2, m)",
                          interleave(masked.reshape(8, -1), 0 * masked.reshape(8, -1)))
        # A squeeze of bytes stands in for that of a type which has none.
        unit_bytes = size if ("reg.squeeze", "") in self.available else 1
        units = a.view(f"u{unit_bytes}")
        self.add_case("local u, i = reg.unaligned(), e; reg.clear_ar(); for _, k in ipairs { m, p } do "
                      f"reg.squeeze(i, a, k, 'counted', {{ dtype = 'u{8 * unit_bytes}' }}); "
                      "reg.store_squeezed(u, out, e) end; reg.store_unaligned_post(u)",
                      join(*(units[mask[::unit_bytes] == 1] for mask in (self.m, self.p))))
