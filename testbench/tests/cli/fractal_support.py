"""NumPy definitions of the fractal layouts, and a fixture that runs programs on bytes."""
import numpy as np

from formats import decode, encode, get_bits, list_magnitudes
from support import CliTestCase

CHIP_950, CHIP_910B = CHIPS = "ascend950pr", "ascend910b"

# `run` issues a call and waits for it. `read_l1` stores part of L1 to GM by the path that the chip has.
PRELUDE = """
local function run(call, ...) call(...) pipe_barrier(ALL) end
local function on_cube(work) launch { blocks = 1, aic = work } end
local function on_vector(work) launch { blocks = 1, subs = 1, aiv = work } end
local function read_l1(dst, src, bytes)
  if hw.l0c_bytes == 128 << 10 then return on_cube(function() copy(dst, src, bytes) end) end
  on_cube(function() copy(UB, src, bytes) end)
  on_vector(function() copy(dst, UB, bytes) end)
end
"""


def get_width(dtype):
    return 256 // get_bits(dtype)


def pad_matrix(matrix, row_multiple, column_multiple):
    return np.pad(matrix, [(0, -matrix.shape[0] % row_multiple), (0, -matrix.shape[1] % column_multiple)])


def make_nz(matrix, width):
    padded = pad_matrix(matrix, 16, width)
    return padded.reshape(len(padded), -1, width).transpose(1, 0, 2)


def make_zz(matrix, width):
    padded = pad_matrix(matrix, 16, width)
    return padded.reshape(len(padded) // 16, 16, -1, width).transpose(0, 2, 1, 3)


def encode_a(chip, dtype, matrix):
    return encode(dtype, (make_zz if chip == CHIP_910B else make_nz)(matrix, get_width(dtype)))


def encode_b(dtype, matrix):
    return encode(dtype, make_nz(matrix.T, get_width(dtype)))


def format_options(**options):
    """Returns the fields of a Lua table."""
    return ", ".join(f"{name} = {str(value).lower() if isinstance(value, bool) else repr(value)}"
                     for name, value in options.items())


class FractalTestCase(CliTestCase):
    def setUp(self):
        super().setUp()
        self.rng = np.random.default_rng(19)

    def make_matrix(self, dtype, rows, columns):
        """Returns random values of `dtype` whose products have exact sums in f32."""
        if dtype[0] == "i":
            limit = 2 ** (min(get_bits(dtype), 8) - 1)
            return self.rng.integers(-limit, limit, (rows, columns))
        values = list_magnitudes("f16" if dtype == "f32" else dtype)
        values = values[(values <= 16) & (values % 0.25 == 0)]
        return self.rng.choice(np.concatenate([values, -values[1:]]), (rows, columns))

    def run_program(self, chip, text, output_bytes, **inputs):
        """Runs `text` with a GM buffer for each of `inputs`, which are bytes. Returns those of its buffer `output`."""
        lines = [f'chip "{chip}"', PRELUDE, f'local output = gm("output", {output_bytes})']
        for name, data in inputs.items():
            (self.directory / name).write_bytes(data)
            lines.append(f'local {name} = gm("{name}", {len(data)}) fill_from({name}, "{name}")')
        scenario = self.write_file("k.lua", "\n".join([*lines, text, f'save(output, {output_bytes}, "output")']))
        summary = self.run_json("run", scenario, "--no-trace", "--set=blocks=1", "--out=out")
        kinds = [finding["kind"] for finding in summary["findings"] if finding["kind"] != "uninitialized_read"]
        self.assertEqual(kinds, [], summary["findings"])
        return (self.directory / "out/output").read_bytes()

    def run_product(self, chip, dtype, shape, a, b, load="", options="", **inputs):
        """Returns the fractal product of the bytes `a` and `b`, which are copied to L0 and L1 before `load` runs."""
        m, n, k = shape
        accumulator = "i32" if dtype[0] == "i" else "f32"
        data = self.run_program(chip, f"""
            local l1_a, l1_b, l1_rest = L1, L1 + 65536, L1 + 131072
            on_cube(function()
              copy(l1_a, a, {len(a)}) copy(l1_b, b, {len(b)}) copy(L0A, a, {len(a)}) run(copy, L0B, b, {len(b)})
              {load} pipe_barrier(ALL)
              run(mmad, L0C, L0A, L0B, {m}, {n}, {k}, "{dtype}", {{ fractal = true, {options} }})
              fixpipe(output, L0C, {m}, {n}, "{accumulator}")
            end)""", 4 * m * n, a=a, b=b, **inputs)
        return decode(accumulator, data).reshape(m, n)
