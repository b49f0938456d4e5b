"""Every vector operation, in every combination of types that the table lists, against vector_reference.py."""
import math
import operator
import re

import numpy
import vector_reference as reference
from operation_table import read_forms
from support import CliTestCase
from vector_reference import INTEGER_BITS, decode_elements, encode_elements, get_bits

numpy.seterr(all="ignore")
REGION_BYTES = 4096
COUNT = 90
CHIPS = {"ascend950": "ascend950pr", "ascend910b": "ascend910b", "mlu": "mlu370"}
CHANGED_MODES = 1 << 48 | 1 << 53 | 1 << 59  # floats keep infinities, integers saturate, casts to integers wrap
RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "~=": operator.ne, ">=": operator.ge,
             ">": operator.gt}


class Case:
    """One call on the regions dst, a, b and c, whose methods each return the call and its expected results."""

    def __init__(self, instruction_set, control, form, generator):
        self.instruction_set, self.control, self.generator = instruction_set, control, generator
        self.name, self.arguments, self.dtype, self.result_dtype, self.note, self.use, *_ = form
        self.size = max(get_bits(self.dtype) // 8, 1)
        self.regions = [self.generate_elements(dtype) for dtype in (self.result_dtype, *[self.dtype] * 3)]
        self.tolerance = 0
        converts = self.dtype != self.result_dtype and self.name != "vcast"
        self.options = [f"to = '{self.result_dtype}'"] if converts else []
        self.options += [f"{self.use} = true"] if self.use else []

    def generate_elements(self, dtype):
        """A third each of random bits, small values and boundary values."""
        data = self.generator.bytes(REGION_BYTES)
        if get_bits(dtype) == 4 or (get_bits(dtype) == 8 and dtype not in INTEGER_BITS):
            return data
        count = REGION_BYTES * 8 // get_bits(dtype)
        if dtype in INTEGER_BITS:
            low, high = reference.get_limits(dtype)
            small = self.generator.integers(max(low, -40), 70, count)
            limits = [low, low + 1, high, high - 1, 0, 1, max(low, -1)]
        else:
            _, fraction_bits, exponent, limit = reference.REAL_FORMATS[dtype]
            small = reference.round_reals(self.generator.normal(0, 4, count), dtype, False)
            limits = [sign * value for sign in (1, -1) for value in (
                0.0, 0.5, 1.0, 1.5, 2.5, 96.0, limit, math.inf, math.nan, 2.0 ** exponent,
                2.0 ** (exponent - fraction_bits))]
        unsigned = f"<u{get_bits(dtype) // 8}"
        choices = [numpy.frombuffer(part, unsigned) for part in (data, encode_elements(small, dtype))]
        choices.append(self.generator.choice(numpy.frombuffer(encode_elements(limits, dtype), unsigned), count))
        return numpy.choose(self.generator.integers(0, 3, count), choices).astype(unsigned).tobytes()

    def read_region(self, index, count=COUNT):
        dtype = self.dtype if index else self.result_dtype
        return decode_elements(self.regions[index][:count * get_bits(dtype) // 8], dtype)

    def read_codes(self, index):
        return numpy.frombuffer(self.regions[index], f"<u{self.size}")

    def read_bits(self, index):
        return numpy.unpackbits(numpy.frombuffer(self.regions[index], "u1"), bitorder="little")[:COUNT]

    def store_region(self, index, array):
        self.regions[index] = array.tobytes().ljust(REGION_BYTES, b"\0")

    def format_call(self, *arguments, count=COUNT):
        types = [self.result_dtype, self.dtype] if self.name == "vcast" else [self.dtype]
        return f"{self.name}(dst, {', '.join(map(str, [*arguments, count, *map(repr, types)]))}, " \
               f"{{ {', '.join(self.options)} }})"

    def is_saturating(self, is_conversion=False):
        dtype, is_950 = self.result_dtype, self.instruction_set == "ascend950"
        if dtype in INTEGER_BITS:
            return not (self.control and is_950) if is_conversion else bool(self.control)
        if self.instruction_set == "mlu":
            return dtype.startswith("fp8")
        return not self.control and (is_conversion or dtype != "bf16" or not is_950)

    def read_arguments(self):
        """Returns the text of the sources, and three arrays of their values."""
        texts, values = [], []
        for argument in self.arguments[1:self.arguments.index("n")]:
            if argument == "value":
                scalar = 3 if self.dtype in INTEGER_BITS else -1.5
                texts.append(scalar)
                values.append(numpy.full(COUNT, scalar, object if self.dtype in INTEGER_BITS else float))
            elif argument != "relation":
                texts.append(argument)
                values.append(self.read_region("abc".index(argument) + 1))
        return texts, (values + [self.read_region(0)] * 2)[:3]

    def build_arithmetic(self):
        texts, values = self.read_arguments()
        name = self.name[1:].removesuffix("s" if "value" in self.arguments else "")
        converts = self.dtype != self.result_dtype
        if self.dtype in INTEGER_BITS:
            results = [reference.evaluate_integer(name, "i64" if converts else self.dtype, bool(self.control), i, *row)
                       for i, row in enumerate(zip(*values))]
        else:
            flushes = self.instruction_set == "ascend950" and name in "div exp exp_sub log sqrt rsqrt rec".split()
            flushes &= self.use != "keep_subnormals"
            if flushes and "exp" not in name:
                values = [reference.flush_subnormals(array, self.dtype) for array in values]
            values = [array.astype(float) for array in values]
            results = reference.round_reals(reference.evaluate_reals(name, *values), "f32", False)
            results = reference.flush_subnormals(results, self.result_dtype) if flushes else results
            self.tolerance = 2.0 ** -reference.REAL_FORMATS[self.dtype][1] * (name in ("exp", "exp_sub", "log"))
            if not converts:
                results = reference.round_reals(results, self.dtype, self.is_saturating())
        if converts:
            results = [reference.convert_value(value, self.result_dtype, self.is_saturating(True)) for value in results]
        return self.format_call(*texts), results

    def build_cast(self):
        modes = ["rint", *(mode for mode in self.note.removeprefix("also ").split(", ") if mode not in ("", "hybrid"))]
        mode = "rint" if self.result_dtype == "hif8" else modes[self.generator.integers(len(modes))]
        self.options.append(f"rounding = '{mode}'")
        values = self.read_region(1).tolist()
        if self.name == "vround" or (self.dtype == self.result_dtype and self.instruction_set != "mlu"):
            results = [math.copysign(reference.round_fraction(reference.Fraction(value), mode), value)
                       if math.isfinite(value) else value for value in values]
            return self.format_call("a"), reference.round_reals(results, self.dtype, self.is_saturating())
        if self.result_dtype[0] == "u" and self.dtype[0] == "i" and get_bits(self.result_dtype) > get_bits(self.dtype):
            values = [max(value, 0) for value in values]
        keeps_nan = self.instruction_set == "mlu" and self.result_dtype not in INTEGER_BITS
        return self.format_call("a"), [
            value if keeps_nan and value != value else
            reference.convert_value(value, self.result_dtype, self.is_saturating(True), mode) for value in values]

    def build_dequant(self):
        self.options.append("offset = -7")
        results = self.read_region(1).astype("f4") * numpy.float32(0.3) - numpy.float32(7)
        return self.format_call("a", 0.3), [reference.convert_value(float(x), self.result_dtype, True) for x in results]

    def build_add_dequant(self):
        sums = [reference.fit_integer(x, "i32", bool(self.control)) for x in self.read_region(1) + self.read_region(2)]
        results = numpy.maximum(numpy.array(sums, "f4") * numpy.float32(0.3), 0)
        return self.format_call("a", "b", 0.3), [reference.convert_value(float(x), "f16", True) for x in results]

    def build_result_pair(self):
        a, b = (self.read_codes(index)[:COUNT] for index in (1, 2))
        if self.name == "vmull":
            halves = encode_elements(self.read_region(1) * self.read_region(2), self.dtype[0] + "64")
            results = numpy.frombuffer(halves, "<u4").reshape(-1, 2).T
        else:
            results = (numpy.stack([a, b], 1).reshape(2, -1) if self.name == "vinterleave" else
                       numpy.concatenate([a, b]).reshape(-1, 2).T)
        gap = self.regions[0][COUNT * self.size:1024]
        return self.format_call("dst + 1024", "a", "b"), results[0].tobytes() + gap + results[1].tobytes()

    def build_block_transpose(self):
        """Two repeats, 1,024 B apart, of blocks in a random order."""
        dst_blocks, a_blocks = (self.generator.permutation(32)[:16] for _ in range(2))
        dst_high, a_high = self.generator.integers(0, 2, 2) * (self.size == 1)
        results, codes = (self.read_codes(index).reshape(-1, 32 // self.size).copy() for index in (0, 1))
        for offset in 0, 32:
            matrix = codes[a_blocks + offset, 16 * a_high:][:, :16]
            results[dst_blocks + offset, 16 * dst_high:16 * dst_high + 16] = matrix.T.reshape(16, -1)
        lists = (", ".join(f"{base} + {32 * block}" for block in blocks)
                 for base, blocks in (("dst", dst_blocks), ("a", a_blocks)))
        return ("vtranspose_blocks({{ {} }}, {{ {} }}, ".format(*lists) + f"'{self.dtype}', {{ repeats = 2, "
                f"dst_stride = 1024, a_stride = 1024, dst_high = {dst_high} == 1, a_high = {a_high} == 1 }})",
                results.tobytes())

    def build_comparison(self):
        texts, (a, b, _) = self.read_arguments()
        relation = "==" if self.note else list(RELATIONS)[self.generator.integers(len(RELATIONS))]
        holds = RELATIONS[relation](a, b).astype(bool)
        if self.instruction_set == "ascend910b":
            holds &= (a == a) & (b == b)
        results = numpy.packbits(holds, bitorder="little") if self.name.endswith("bits") else holds
        return self.format_call(texts[0], repr(relation), texts[1]), results.tobytes()

    def build_reduction(self):
        kind, _, name = self.name.partition("_")
        count = REGION_BYTES // self.size - 3 if kind == "vreduce" and self.control else COUNT
        if self.control and self.dtype not in INTEGER_BITS:  # finite values, so that the order of the sums shows
            self.regions[1] = encode_elements(reference.round_reals(
                self.generator.normal(0, 4, REGION_BYTES // self.size), self.dtype, False), self.dtype)
        values, call = self.read_region(1, count), self.format_call("a", count=count)
        if name.startswith("arg"):
            index = int(getattr(numpy, name)(values))
            value = reference.reduce_tree(values[index:index + 1], "max", self.dtype, self.is_saturating())
            call = call.replace("{  }", "{ order = 'index_value' }")
            if value != value:
                return call.replace("index_value", "index"), index.to_bytes(4, "little")
            return call, index.to_bytes(self.size, "little") + encode_elements([value], self.dtype)
        group = {"vreduce": count, "vblock": 32 // self.size, "vpair": 2}[kind]
        return call, [reference.reduce_tree(values[first:first + group], name.replace("sum", "add"), self.result_dtype,
                                            self.is_saturating()) for first in range(0, count, group)]

    def build_move(self):
        a, b, c = (self.read_codes(index)[:COUNT] for index in (1, 2, 3))
        if "value" in self.arguments:
            self.regions[3] = self.regions[3][:self.size] * (REGION_BYTES // self.size)
            scalar = decode_elements(self.regions[3][:self.size], self.dtype)[0]
            if scalar != scalar or not 0 < abs(scalar) < 2 ** 62:
                self.regions[3] = self.generator.bytes(REGION_BYTES)[:self.size - 1] + b"\x21" + self.regions[3]
                return self.build_move()
            call = self.format_call(*self.arguments[1:self.arguments.index("value")], scalar)
            c = self.read_codes(3)[:COUNT]
        else:
            call = self.format_call(*self.arguments[1:-2])
        return call, {
            "vcopy": a, "vdup": c, "vnot": ~a, "vbroadcast": a[:1].repeat(COUNT),
            "vbroadcast_blocks": a.repeat(32 // self.size)[:COUNT],
            "vsel": numpy.where(numpy.frombuffer(self.regions[1][:COUNT], "u1"), b, c),
            "vsel_bits": numpy.where(self.read_bits(1), b, c), "vsels_bits": numpy.where(self.read_bits(1), b, c),
        }[self.name].tobytes()

    def build_gather(self):
        codes = self.read_codes(1)
        if self.name == "vgather_mask":
            return self.format_call("a", "b"), codes[:COUNT][self.read_bits(2) == 1].tobytes()
        if self.name == "vgather_pattern":
            pattern = int(self.generator.integers(1, 8))
            start, step = ((0, 2), (1, 2), (0, 4), (1, 4), (2, 4), (3, 4), (0, 1))[pattern - 1]
            return self.format_call("a", pattern), codes[start:COUNT:step].tobytes()
        unit = 32 if self.name == "vgather_blocks" else self.size
        indices = self.generator.permutation(REGION_BYTES // unit)[:COUNT]
        self.store_region(2, (indices * unit).astype("<u4"))
        results = codes.reshape(-1, unit // self.size)[indices].ravel()[:COUNT]
        if self.name == "vscatter":
            results = self.read_codes(0).copy()
            results[indices] = codes[:COUNT]
        return self.format_call("a", "b"), results.tobytes()

    def build_transpose(self):
        rows, columns = 32 // self.size * (1 + (self.size > 1)), 64 // self.size
        self.options.append(f"rows = {rows}")
        return self.format_call("a", count=columns), self.read_codes(1)[:rows * columns].reshape(rows, -1).T.tobytes()

    def build_sort(self):
        records = numpy.zeros(96, {"names": ["score", "index"], "formats": [f"<f{self.size}", "<u4"],
                                   "offsets": [0, 4]})
        records["score"] = self.generator.choice([*range(-20, 20), math.inf, -math.inf], 96)
        records["index"] = self.generator.permutation(96)

        def sort_records(parts):
            order = numpy.concatenate([part[numpy.argsort(-records["score"][part], kind="stable")] for part in parts])
            return records.view("<u8")[order]

        runs = sort_records(numpy.split(numpy.arange(96), 3 if self.name == "vsort" else [5, 40, 57]))
        if self.name == "vsort":
            self.store_region(1, records["score"])
            self.store_region(2, records["index"])
            return self.format_call("a", "b", count=96), runs.tobytes()
        self.store_region(1, runs)
        return (f"vmerge(dst, {{ a, a + 40, a + 320, a + 456 }}, {{ 5, 35, 17, 39 }}, '{self.dtype}')",
                sort_records([numpy.arange(96)]).tobytes())

    def build_call(self):
        for pattern, build in (
            ("vadd_dequant", self.build_add_dequant), ("vmull$|v(de)?interleave", self.build_result_pair),
            ("vtranspose_blocks", self.build_block_transpose),
            ("vcast|vround", self.build_cast), ("vdequant", self.build_dequant), ("vcmp", self.build_comparison),
            ("vreduce|vblock|vpair", self.build_reduction), ("vcopy|vdup|vnot|vbroadcast|vsel", self.build_move),
            ("vgather|vscatter", self.build_gather), ("vtranspose", self.build_transpose),
            ("vsort|vmerge", self.build_sort),
        ):
            if re.match(pattern, self.name):
                return build()
        return self.build_arithmetic()


class Values(CliTestCase):
    def assert_results(self, case, expected, output):
        if isinstance(expected, bytes):
            size = len(expected)
            self.assertEqual(output[:size].hex(), expected.hex())
        else:
            size = len(expected) * get_bits(case.result_dtype) // 8
            actual = decode_elements(output[:size], case.result_dtype).tolist()
            wrong = [(i, x, y) for i, (x, y) in enumerate(zip(actual, expected))
                     if not (x != x and y != y) and not (x == y and math.copysign(1, x) == math.copysign(1, y))
                     and not abs(x - y) < case.tolerance * abs(y)]
            self.assertEqual(wrong[:4], [], "(index, actual, expected)")
        self.assertEqual(output[size:], case.regions[0][size:], "bytes after the result changed")

    def check_instruction_set(self, instruction_set, control):
        generator = numpy.random.default_rng(control % 1009)
        cases = [Case(instruction_set, control, form, generator) for form in read_forms(instruction_set, r"v\w+")]
        self.assertGreater(len(cases), 150)
        calls = [case.build_call() for case in cases]
        images = self.write_file("images.bin", "")
        regions = (region[:REGION_BYTES] for case in cases for region in case.regions)
        (self.directory / images).write_bytes(b"".join(regions))
        functions = "\n".join(f"function() {call} end," for call, _ in calls)
        program, memory, move, barrier = (("dim = 1, core", "NRAM", "memcpy", "sync()") if instruction_set == "mlu" else
                                          ("subs = 1, blocks = 1, aiv", "UB", "copy", "pipe_barrier(ALL)"))
        self.run_json("run", self.write_file("k.lua", f"""
            chip "{CHIPS[instruction_set]}"
            local SIZE, COUNT = {REGION_BYTES}, {len(cases)}
            local images, outputs, dst = gm("images", 4 * SIZE * COUNT), gm("outputs", SIZE * COUNT), {memory}
            local a, b, c = dst + SIZE, dst + 2 * SIZE, dst + 3 * SIZE
            fill_from(images, "{images}")
            launch {{ {program} = function()
              {f'set_spr("CTRL", {control})' if control else ''}
              for i, call in ipairs {{ {functions} }} do
                {move}(dst, images + (i - 1) * 4 * SIZE, 4 * SIZE); {barrier}
                call(); {barrier}
                {move}(outputs + (i - 1) * SIZE, dst, SIZE); {barrier}
              end
            end }}
            save(outputs, SIZE * COUNT, "outputs.bin")"""), "--no-trace", "--out=out")
        outputs = (self.directory / "out/outputs.bin").read_bytes()
        for i, (case, (call, expected)) in enumerate(zip(cases, calls)):
            with self.subTest(call):
                self.assert_results(case, expected, outputs[i * REGION_BYTES:(i + 1) * REGION_BYTES])

    def test_the_950_with_default_modes(self):
        self.check_instruction_set("ascend950", 0)

    def test_the_950_with_changed_modes(self):
        self.check_instruction_set("ascend950", CHANGED_MODES)

    def test_the_910b_with_default_modes(self):
        self.check_instruction_set("ascend910b", 0)

    def test_the_910b_with_changed_modes(self):
        self.check_instruction_set("ascend910b", CHANGED_MODES)

    def test_the_mlu(self):
        self.check_instruction_set("mlu", 0)
