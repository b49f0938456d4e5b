"""Random SIMT kernels give the values of the same source run thread by thread on the host."""
import json
import os
import random

from ascendc_support import AscendcTestCase

# A longer search sets this variable.
SEED_COUNT = int(os.environ.get("NPUWAVE_SIMT_SEEDS", "1"))
FIRST_SEED = 3  # its kernels include a cycle that a branch enters on both sides
KERNEL_COUNT = 10
INTEGER_TYPES = ["uint32_t", "int32_t", "uint64_t", "int64_t", "uint16_t", "int16_t", "uint8_t", "int8_t"]

PROLOGUE = """
#include <cstdio>
#include <vector>
#include "acl/acl.h"
#define BOTH __host__ __aicore__
constexpr uint32_t THREADS = 70, BLOCKS = 2, WORDS = 256;
struct Record { uint8_t tag; int16_t small; uint32_t words[3]; uint64_t wide; };
struct [[gnu::packed]] Packed { uint8_t tag; uint32_t word; uint64_t wide; };
struct Pair { uint32_t low; float real; };
constexpr uint32_t TABLE[8] = {3, 1, 4, 1, 5, 9, 2, 6};
template <typename T> BOTH T divide(T a, T b) { return b == 0 || b == T(-1) ? a : T(a / b); }
template <typename T> BOTH T modulo(T a, T b) { return b == 0 || b == T(-1) ? b : T(a % b); }
BOTH inline int32_t to_integer(float real) { return real > -1e9f && real < 1e9f ? int32_t(real) : 7; }
BOTH inline uint32_t add_saturated(uint32_t a, uint32_t b) { return a + b < a ? ~0u : a + b; }
BOTH inline bool overflows(int32_t a, int32_t b) { int32_t c; return __builtin_mul_overflow(a, b, &c) ^
                                                                     __builtin_sub_overflow(a, b, &c); }
BOTH static uint32_t recurse(uint32_t depth, uint32_t seed)
{
    uint32_t local[2] = {seed, seed * 3};
    return depth ? (recurse(depth - 1, seed + 1) ^ local[seed & 1]) * 5 + (seed % 3 ? 0 : recurse(depth / 2, 1)) : seed;
}
[[gnu::noinline]] BOTH static Pair split(Record record, uint32_t index, uint32_t *count)
{
    record.words[index % 3] += ++*count;
    return {record.words[0] ^ record.words[2], float(record.small)};
}
BOTH static uint32_t twice(uint32_t value) { return 2 * value; }
BOTH static uint32_t invert(uint32_t value) { return ~value; }
"""

EPILOGUE = """
template <auto function, int bound> __global__ __launch_bounds__(bound) void run(const uint32_t *input, Record record,
                                                                                 uint64_t *output)
{
    uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    output[thread] = function(thread, input, record);
}
template <auto function, int bound> void compare(int number, const uint32_t *input, const uint32_t *device_input)
{
    const Record record = {200, -5, {11, 22, 33}, 0x123456789abcdefULL};
    uint64_t *output, actual[THREADS * BLOCKS];
    aclrtMalloc((void **)&output, sizeof(actual), ACL_MEM_MALLOC_HUGE_FIRST);
    run<function, bound><<<BLOCKS, THREADS, 0, nullptr>>>(device_input, record, output);
    aclrtSynchronizeDevice();
    aclrtMemcpy(actual, sizeof(actual), output, sizeof(actual), ACL_MEMCPY_DEVICE_TO_HOST);
    uint32_t equal_count = 0;
    for (uint32_t thread = 0; thread < THREADS * BLOCKS; thread++)
        equal_count += actual[thread] == function(thread, input, record);
    std::printf("%d %u\\n", number, equal_count);
}
int main()
{
    uint32_t input[WORDS], *device_input;
    for (uint32_t i = 0; i < WORDS; i++)
        input[i] = (i + 1) * 2654435761u >> i % 29;
    aclrtMalloc((void **)&device_input, sizeof(input), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(device_input, sizeof(input), input, sizeof(input), ACL_MEMCPY_HOST_TO_DEVICE);
"""


class FunctionGenerator:
    """Writes a function of C++ with no undefined behaviour. `fuel` bounds its loops and backward jumps."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.types = [self.random.choice(INTEGER_TYPES) for _ in range(self.random.randint(4, 14))]
        self.labels = ["first", "second"]
        self.unplaced_labels = list(self.labels)

    def make_variable(self):
        return f"v{self.random.randrange(len(self.types))}"

    def make_real(self, depth):
        if not depth:
            return self.random.choice(["real", "1.5f", f"float({self.make_variable()})"])
        a, b = self.make_real(depth - 1), self.make_real(self.random.randrange(depth))
        return self.random.choice([f"({a} + {b})", f"({a} * {b})", f"({a} / {b})", f"(-{a})", f"({a} < {b} ? {a} : 2)",
                                   f"float(half({a}))", f"__builtin_floorf({a})",
                                   f"__builtin_sqrtf(__builtin_fabsf({a}))"])

    def make_integer(self, depth):
        if not depth:
            return self.random.choice([self.make_variable()] * 5 + ["thread", str(self.random.randrange(40))])
        kind = self.random.choice(INTEGER_TYPES)
        a, b = (f"{kind}({self.make_integer(self.random.randrange(depth))})" for _ in range(2))
        wide = "uint64_t" if "64" in kind else "uint32_t"
        return self.random.choice([
            f"({wide}({a}) {self.random.choice('+-*&|^')} {b})", f"({wide}({a}) {self.random.choice('+-*')} {b})",
            f"divide({a}, {b})", f"modulo({a}, {b})", f"({a} / 5)", f"({a} >> ({b} & 31))",
            f"({wide}({a}) << ({b} & 31))", f"({a} < {b} ? {a} : {b})", f"({self.make_condition(depth - 1)})",
            f"input[uint8_t({a})]", f"((const int16_t *)input)[uint8_t({a})]", f"array[{wide}({a}) % 7]",
            f"TABLE[{a} & 7]", f"record.words[{wide}({a}) % 3]", f"((const Packed *)input)[{a} & 15].wide",
            f"to_integer({self.make_real(depth - 1)})", f"add_saturated({a}, {b})", f"overflows({a}, {b})",
            f"__builtin_clzg({wide}({a}), 70)", f"__builtin_ctzg({wide}({a}), 70)", f"__builtin_popcountll({a})",
            f"__builtin_rotateleft32({a}, {b})", f"__builtin_bswap32({a})", f"__builtin_bitreverse16({a})"])

    def make_condition(self, depth):
        a, b = self.make_integer(depth), self.make_integer(0)
        simple = [f"({a} & 1)", f"({a} % 3 == 1)", f"({a} {self.random.choice(['<', '>=', '!='])} {b})"]
        if not depth:
            return self.random.choice(simple)
        return self.random.choice(simple + [f"__builtin_isnormal({self.make_real(depth)})",
                                            f"({simple[0]} {self.random.choice(['&&', '||'])} {simple[2]})"])

    def make_simple_statement(self, is_in_loop):
        value, variable, other = self.make_integer(3), self.make_variable(), self.make_variable()
        jumps = [f"if (fuel-- > 0) goto {self.random.choice(self.labels)}", "goto done"]
        jumps += ["break", "continue"] * 2 * is_in_loop
        return self.random.choice([f"{variable} ^= {value};"] * 6 + [
            f"array[uint32_t({variable}) % 7] += {value};", f"real = {self.make_real(2)};",
            f"{{ auto old = {variable}; {variable} = {other}; {other} = old; }}",
            f"if ({self.make_condition(1)}) {{ {self.random.choice(jumps)}; }}",
            f"if ({self.make_condition(1)}) {{ {variable} ^= 1; {self.random.choice(jumps)}; }}",
            f"if ({self.make_condition(0)} && thread % 7 == 0) return {value};",
            self.random.choice([
                f"{variable} = recurse({other} & 3, {variable});",
                f"{variable} = ({self.make_condition(0)} ? twice : invert)({value});",
                f"{{ Pair pair = split(record, {other}, array); {variable} = pair.low; real = pair.real; }}",
                f"__builtin_memmove(array + ({variable} & 1), array + ({other} & 1), 4 * (thread % 6));",
                f"__builtin_memset(array + 1, uint8_t({variable}), 8);"])])

    def make_block(self, depth, is_in_loop):
        return "{\n" + "\n".join(self.make_statement(depth, is_in_loop) for _ in range(self.random.randint(1, 3))) + "}"

    def make_statement(self, depth, is_in_loop):
        if self.unplaced_labels and self.random.random() < 0.06:
            return f"{self.unplaced_labels.pop()}:;"
        kind = self.random.randrange(8) if depth else None
        condition = self.make_condition(1)
        if kind == 0:
            return f"if ({condition}) {self.make_block(depth - 1, is_in_loop)}"
        if kind == 1:
            return (f"if ({condition}) {self.make_block(depth - 1, is_in_loop)} "
                    f"else {self.make_block(depth - 1, is_in_loop)}")
        if kind == 2:
            limit = self.random.choice(["3", f"({self.make_variable()} & 3)"])
            return f"for (i{depth} = 0; i{depth} < {limit}; i{depth}++) {self.make_block(depth - 1, True)}"
        if kind == 3:
            return f"do {self.make_block(depth - 1, True)} while ({condition} && fuel-- > 0);"
        if kind == 4:
            cases = (f"{case}: {self.make_block(depth - 1, is_in_loop)} {self.random.choice(['break;', ''])}"
                     for case in ["case 0", "case 3", "default", "case 1: case 5"])
            return f"switch ({self.make_variable()} & 7) {{ {' '.join(cases)} }}"
        return self.make_simple_statement(is_in_loop)

    def make_function(self, name):
        variables = [f"{kind} v{i} = input[(thread + {i * 17}) % WORDS];" for i, kind in enumerate(self.types)]
        statements = [self.make_statement(3, False) for _ in range(5)]
        checksum = [f"sum = sum * 1000003 + v{i};" for i in range(len(self.types))]
        return "\n".join([
            f"BOTH inline uint64_t {name}(uint32_t thread, const uint32_t *input, const Record &record) {{",
            "uint32_t array[7] = {thread, 2, 3}; int fuel = 9, i1 = 0, i2 = 0, i3 = 0; float real = 0.25f * thread;",
            *variables, *(f"{label}:;" for label in self.unplaced_labels), *statements,
            "done: uint64_t sum = to_integer(real);", *checksum,
            "for (uint32_t word : array) sum = sum * 31 + word;", "return sum; }"])


class RandomKernels(AscendcTestCase):
    def test_random_kernels_equal_the_host(self):
        for seed in range(FIRST_SEED, FIRST_SEED + SEED_COUNT):
            numbers = range(seed * KERNEL_COUNT, (seed + 1) * KERNEL_COUNT)
            functions = [FunctionGenerator(number).make_function(f"f{number}") for number in numbers]
            # A bound of 2048 threads leaves each 16 registers, so values spill.
            calls = [f"compare<f{number}, {[2048, 256][number % 2]}>({number}, input, device_input);"
                     for number in numbers]
            source = self.write_file("random.asc", "\n".join([PROLOGUE, *functions, EPILOGUE, *calls, "}"]))
            with self.subTest(seed=seed):
                process = self.run_npuwave("run", source, "--enable-simt", "--set", "blocks=1", "--no-trace", "--json")
                self.assert_output({**json.loads(process.stdout), "output": process.stderr},
                                   *([number, 140] for number in numbers))
