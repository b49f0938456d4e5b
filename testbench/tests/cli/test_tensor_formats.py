"""Tensors in .npy, .npz and safetensors files. NumPy writes the inputs and reads the outputs."""
import json
import struct

import numpy
from support import CliTestCase

BUFFER = 'local x = gm("x", 1 << 20)\n'
NUMPY_TYPES = {"i8": "i1", "u8": "u1", "i16": "i2", "u16": "u2", "i32": "i4", "u32": "u4", "i64": "i8", "u64": "u8",
               "f16": "f2", "f32": "f4"}


def encode_safetensors(**tensors):
    """Each of `tensors` is a type name and an array."""
    index, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, array) in tensors.items():
        index[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    header = json.dumps(index).encode() + b"  "
    return struct.pack("<Q", len(header)) + header + data


class TensorFormats(CliTestCase):
    def run_calls(self, calls, status=0):
        return self.run_json("run", self.write_file("k.lua", BUFFER + calls), "--set=blocks=1", "--no-trace",
                             "--out=out", status=status)

    def assert_call_rejected(self, call, *causes):
        with self.subTest(call):
            self.assert_rejected(["run", self.write_file("k.lua", BUFFER + call), "--set=blocks=1"], "k.lua:2", *causes)

    def test_every_type_order_and_byte_order_makes_a_round_trip(self):
        values = numpy.random.default_rng(1).integers(0, 120, (3, 50, 71))
        cases = {f"{dtype}_{order}_{index}": (dtype, values.astype(byte_order + code, order=order))
                 for dtype, code in NUMPY_TYPES.items() for order in "CF" for index, byte_order in enumerate("<>")}
        for name, (_, array) in cases.items():
            numpy.save(self.directory / name, array)
        self.run_calls("".join(f'fill_from(x, "{name}.npy"); check_against(x, "{name}.npy")\n'
                               f'save(x, {array.nbytes}, "{name}.npy", '
                               f'{{ dtype = "{dtype}", shape = {{3, 50, 71}} }})\n'
                               for name, (dtype, array) in cases.items()))
        for name, (dtype, _) in cases.items():
            numpy.testing.assert_array_equal(numpy.load(self.directory / f"out/{name}.npy"),
                                             values.astype(NUMPY_TYPES[dtype]), name, strict=True)

    def test_the_contents_decide_the_format_and_a_name_selects_a_tensor(self):
        first, second = numpy.float32([1, 2]), numpy.float32([[3, 4], [5, 6]])
        numpy.savez(self.directory / "stored.npz", a=first, b=second)
        numpy.savez_compressed(self.directory / "deflated.npz", a=first, b=numpy.asfortranarray(second))
        (self.directory / "deflated.npz").rename(self.directory / "deflated.bin")
        (self.directory / "model").write_bytes(encode_safetensors(a=("F32", first), b=("F32", second)))
        for name in "stored.npz", "deflated.bin", "model":
            summary = self.run_calls(f'fill_from(x, "{name}", {{ tensor = "b" }}); report("value", peek(x + 4, "f32"))')
            self.assertEqual(summary["results"]["value"], 4)
            self.assert_call_rejected(f'fill_from(x, "{name}")', "2 tensors", "'a', 'b'")
            self.assert_call_rejected(f'fill_from(x, "{name}", {{ tensor = "weights" }})', "no tensor 'weights'")

    def test_elements_are_converted_to_the_given_type(self):
        values = numpy.arange(-5000, 5001) / 7
        numpy.save(self.directory / "double", values)
        numpy.save(self.directory / "long", numpy.int64([-8, 7, 3, 300]))
        bits = numpy.uint16([0x3F80, 0xC000])
        numpy.save(self.directory / "bits", bits)
        (self.directory / "w.safetensors").write_bytes(encode_safetensors(w=("BF16", bits)))
        self.run_calls("""
            fill_from(x, "double.npy", { dtype = "f16" }); check_against(x, "double.npy", "f16")
            save(x, 20002, "half.npy", { dtype = "f16" })
            fill_from(x, "long.npy", { dtype = "i16" }); save(x, 8, "short.npy", { dtype = "i16" })
            fill_from(x, "w.safetensors"); check_against(x, "bits.npy", "bf16")
            save(x, 4, "widened.npy", { dtype = "bf16" }); check_against(x, "w.safetensors")
            save(x, 3, "bytes.npy")""")
        for name, expected in (("half", values.astype("f2")), ("short", numpy.int16([-8, 7, 3, 300])),
                               ("widened", numpy.float32([1, -2])), ("bytes", numpy.uint8([0x80, 0x3F, 0]))):
            numpy.testing.assert_array_equal(numpy.load(self.directory / f"out/{name}.npy"), expected, strict=True)
        self.assert_finding(self.run_calls('check_against(x, "long.npy", "i32")', status=1), "check", [2], "4 of 4")
        self.assert_call_rejected('fill_from(x, "double.npy")', "f64", "dtype")
        self.assert_call_rejected('check_against(x, "double.npy", "i32")', "not converted")
        self.assert_call_rejected('fill_from(x, "long.npy", { dtype = "i8" })', "element 3", "range of i8")

    def test_truncated_and_corrupt_files_are_rejected(self):
        zeros = numpy.zeros(1 << 18, "f4")
        numpy.save(self.directory / "a", zeros)
        numpy.savez(self.directory / "a", zeros)
        zeros.tofile(self.directory / "a.bin")
        (self.directory / "a.safetensors").write_bytes(encode_safetensors(x=("F32", zeros)))
        for extension in "npy", "npz", "bin", "safetensors":
            self.run_calls(f'check_against(x, "a.{extension}", "f32")')
            for size in 20, 4096:
                (self.directory / "cut").write_bytes((self.directory / f"a.{extension}").read_bytes()[:size])
                self.assert_call_rejected('check_against(x, "cut", "f32")', "truncated")
        archive = bytearray((self.directory / "a.npz").read_bytes())
        archive[5000] = 1
        (self.directory / "a.npz").write_bytes(archive)
        self.assert_call_rejected('fill_from(x, "a.npz")', "corrupt")

    def test_unsupported_contents_and_options_are_rejected(self):
        numpy.save(self.directory / "complex", numpy.complex64([1]))
        numpy.save(self.directory / "records", numpy.zeros(1, [("shape", "f4")]))
        numpy.save(self.directory / "empty", numpy.zeros((0, 3), "f4"))
        self.write_file("pointer.safetensors", "version 1 of a large file's pointer")
        self.write_file("raw.bin", "abcd")
        for call, cause in [('fill_from(x, "complex.npy")', "'c8'"), ('fill_from(x, "records.npy")', "records"),
                            ('fill_from(x, "empty.npy")', "no elements"),
                            ('fill_from(x, "pointer.safetensors")', "does not start like"),
                            ('fill_from(x, "raw.bin", { tensor = "a" })', "needs a .npz"),
                            ('fill_from(x, "raw.bin", { count = 5 })', "count is 5"),
                            ('fill_from(x, "raw.bin", { dtpye = "u8" })', "did you mean 'dtype'"),
                            ('check_against(x, "raw.bin")', "dtype is required"),
                            ('save(x, 8, "y.npy", { shape = {3, 3} })', "shape has 9 elements"),
                            ('save(x, 6, "y.npy", { dtype = "f32" })', "whole number"),
                            ('save(x, 8, "y.bin", { dtype = "f32" })', "ends with .npy"),
                            ('save(x, 8, "y.npz")', "raw bytes or a .npy")]:
            self.assert_call_rejected(call, cause)
