"""The cases of data/ascendc/library.asc: seeded inputs, and what NumPy computes from them."""
import math

import numpy as np

TENSOR_BYTES, COUNT, ROWS, COLUMNS, STRIDE, EPSILON = 4096, 203, 5, 147, 160, 0.01
F32, F16, I32 = np.float32, np.float16, np.int32


class Cases:
    """`cases` maps a name to its input tensors, and to its results by index. A masked element may have any value."""

    def __init__(self):
        self.random = np.random.default_rng(21)
        self.cases = {}

    def add(self, name, inputs, results):
        self.cases[name] = (inputs, results)

    def draw(self, low=-4., high=4., shape=COUNT, dtype=F32):
        return self.random.uniform(low, high, shape).astype(dtype)

    def draw_rows(self, dtype=F32):
        """Returns a padded matrix, and its elements as doubles."""
        matrix = self.draw(shape=(ROWS, STRIDE), dtype=dtype)
        return matrix, matrix[:, :COLUMNS].astype(float)


def pad_rows(rows, dtype=F32, length=STRIDE):
    return np.pad(rows, ((0, 0), (0, length - rows.shape[1]))).astype(dtype)


def mask_padding(rows, dtype, length):
    return np.ma.array(pad_rows(rows, dtype, length), mask=~pad_rows(np.ones(rows.shape), bool, length))


def fill_blocks(column, dtype=F32):
    return np.repeat(column.reshape(-1, 1), 32 // np.dtype(dtype).itemsize, axis=1).astype(dtype)


def compute_swish(x, beta):
    return x / (1 + np.exp(-beta * x))


def compute_gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def compute_digamma(x):
    return (math.lgamma(x + 1e-6) - math.lgamma(x - 1e-6)) / 2e-6


def compute_faster_gelu_v2(x):
    return x * (np.sign(x) * (0.5 - 0.1444 * (np.minimum(0.7071 * abs(x), 1.769) - 1.769)**2) + 0.5)


def add_maths(cases):
    unary = {
        "Acos": (np.arccos, -1, 1), "Acosh": (np.arccosh, 1, 100), "Asin": (np.arcsin, -1, 1), "Asinh": (np.arcsinh,),
        "Atan": (np.arctan,), "Atanh": (np.arctanh, -.99, .99), "Ceil": (np.ceil,), "Cos": (np.cos, -65504, 65504),
        "Cosh": (np.cosh,), "Digamma": (np.vectorize(compute_digamma), -3, 9), "Erf": (np.vectorize(math.erf),),
        "Erfc": (np.vectorize(math.erfc),), "Floor": (np.floor,), "Frac": (lambda x: x - np.trunc(x),),
        "Lgamma": (np.vectorize(math.lgamma), -5, 20), "Log": (np.log, 0, 9), "Log2": (np.log2, 0, 9),
        "Log10": (np.log10, 0, 9), "Round": (np.rint,), "Sign": (np.sign,), "Sin": (np.sin, -65504, 65504),
        "Sinh": (np.sinh,), "Tan": (np.tan, -1.5, 1.5), "Tanh": (np.tanh,), "Trunc": (np.trunc,),
        "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)),), "Gelu": (compute_gelu,), "Exp": (np.exp,),
        "FasterGelu": (lambda x: compute_swish(x, 1.702),), "FasterGeluV2": (compute_faster_gelu_v2,),
        "Silu": (lambda x: compute_swish(x, 1),), "Swish": (lambda x: compute_swish(x, 1.5),),
        "wide_sin": (np.sin, -1e8, 1e8), "precise_tanh": (np.tanh, -.5, .5),
    }
    for name, (function, *bounds) in unary.items():
        x = cases.draw(*bounds)
        cases.add(name, [x], {1: function(x.astype(float)).astype(F32)})
    binary = {"Fmod": np.fmod, "precise_fmod": np.fmod, "Hypot": np.hypot, "Power": np.power,
              "GeGLU": lambda x, y: x * compute_gelu(y), "ReGlu": lambda x, y: x * np.maximum(y, 0),
              "SwiGLU": lambda x, y: x * compute_swish(y, 1.5)}
    for name, function in binary.items():
        x, y = cases.draw() * F32(1e12 if name == "precise_fmod" else 1), cases.draw()
        x[:6], y[:6] = [-2, -2, 0, 0, 1, -1], [3, 2, 0, 2, np.inf, 0]
        with np.errstate(invalid="ignore"):
            cases.add(name, [x, y], {2: function(x.astype(float), y.astype(float)).astype(F32)})
    x, halves = cases.draw(), cases.draw(shape=TENSOR_BYTES // 2, dtype=F16)
    cases.add("whole_tensor", [halves], {1: (1 / (1 + np.exp(-halves.astype(float)))).astype(F16)})
    halves = halves[:COUNT]
    cases.add("half_in_place", [halves], {0: compute_gelu(halves.astype(float)).astype(F16)})
    cases.add("half_silu", [halves], {1: compute_swish(halves.astype(float), 1).astype(F16)})
    cases.add("scalar_powers", [x], {1: x**3, 2: 2**x})
    cases.add("clamps", [halves], {1: np.minimum(halves, 1), 2: np.maximum(halves, 1)})
    cases.add("Axpy", [halves, x], {1: halves.astype(F32) * 3 + x})
    a, b = cases.draw(-9, 9, dtype=I32), cases.draw(0, 14, dtype=I32)
    cases.add("integer_power", [a, b], {2: a**b})
    a, b = cases.draw(-99, 99, (2, COUNT), np.int16)
    cases.add("Xor", [a, b], {2: a ^ b, 3: (a ^ b).sum(dtype=np.int16)})
    index = np.arange(COUNT)
    cases.add("Arange", [], {0: F32(1.5 + index / 4), 1: I32(3 * index - 7), 2: F16(1 + 2 * index)})


def compute_flash(x, old_max=-np.inf, old_sum=0):
    """Returns the powers, the sum, the maximum, and the factor of the old sum."""
    maximum = np.maximum(x.max(1, keepdims=True), old_max)
    powers, rescale = np.exp(x - maximum), np.exp(old_max - maximum)
    return powers, powers.sum(1, keepdims=True) + rescale * old_sum, maximum, rescale


def add_softmax(cases):
    matrix, x = cases.draw_rows()
    powers, total, maximum, _ = compute_flash(x)
    statistics = [fill_blocks(total), fill_blocks(maximum)]
    cases.add("SoftMax", [matrix], dict(enumerate([pad_rows(powers / total), *statistics])))
    cases.add("softmax_by_shape_info", [matrix], {1: pad_rows(powers / total)})
    cases.add("SimpleSoftMax", [matrix, *statistics], {3: pad_rows(powers / total)})
    cases.add("LogSoftMax", [matrix], dict(enumerate([pad_rows(np.log10(powers / total)), *statistics], 1)))
    gradients, gradient = cases.draw_rows()
    total = (gradient * x).sum(1, keepdims=True)
    cases.add("SoftmaxGrad", [gradients, matrix], {1: pad_rows((gradient - total) * x), 2: fill_blocks(total)})
    maxima = F32([1, 2, 1, 1, 2]).reshape(-1, 1)
    cases.add("AdjustSoftMaxRes", [matrix, fill_blocks(maxima)], {0: np.where(maxima == 2, -1, matrix), 2: F32([1, 0])})

    old_sum, old_max = cases.draw(1, 9, (ROWS, 1)), cases.draw(3, 5, (ROWS, 1))
    old = [fill_blocks(old_sum), fill_blocks(old_max)]
    powers, total, maximum, rescale = compute_flash(x, old_max, old_sum)
    cases.add("SoftmaxFlash", [matrix, *old],
              dict(enumerate([pad_rows(powers / total),
                              *map(fill_blocks, (total, maximum, rescale * old_sum / total))])))
    cases.add("packed_flash", [matrix, old_sum, old_max],
              dict(enumerate([pad_rows(powers), *map(F32, (total, maximum, rescale, x.max(1)))])))
    matrix, x = cases.draw_rows(F16)
    powers, total, maximum, rescale = compute_flash(x, old_max, old_sum)
    cases.add("SoftmaxFlashV2", [matrix, *old],
              {0: pad_rows(powers, F16), 1: fill_blocks(total), 2: fill_blocks(maximum), 3: fill_blocks(rescale, F16)})
    powers, total, *_ = compute_flash(matrix.astype(float))
    cases.add("softmax_by_tiling", [matrix], {1: F16(powers / total)})
    matrix = cases.draw(shape=(16, 48), dtype=F16)
    powers, total, maximum, _ = compute_flash(matrix[:, :40].astype(float))
    cases.add("fractal_softmax", [to_fractals(matrix)],
              {1: to_fractals(pad_rows(powers / total, F16, 48)), 2: fill_blocks(total), 3: fill_blocks(maximum)})

    matrix, (old_mean, old_sum, old_max) = cases.draw(shape=(3, 640), dtype=F16), cases.draw(0, 1, (3, 3, 1))
    x, factor = matrix.astype(float), 0.9375 / (1 - 0.9375)
    segment_means = (x[:, :512].reshape(3, 8, 64).sum(2) + x[:, 512:].reshape(3, 2, 8, 8).sum((1, 3))) / 80
    row_mean = x.mean(1, keepdims=True)
    mean = (row_mean + old_mean) / 2
    x = x - np.repeat(row_mean - segment_means, 80, axis=1) * factor + (row_mean - mean) * factor
    powers, total, maximum, rescale = compute_flash(x, old_max + (old_mean - mean) * factor, old_sum)
    cases.add("SoftmaxFlashV3", [matrix, *map(fill_blocks, (old_mean, old_sum, old_max))],
              dict(enumerate([F16(powers), *map(fill_blocks, (mean, total, maximum)), fill_blocks(rescale, F16)])))


def normalize(x, axis=1):
    """Returns the normalised elements, the mean and the variance."""
    mean, variance = x.mean(axis, keepdims=True), x.var(axis, keepdims=True)
    return (x - mean) / np.sqrt(variance + EPSILON), F32(mean), F32(variance)


def add_normalization(cases):
    (matrix, x), (others, other), (gamma, beta) = cases.draw_rows(), cases.draw_rows(), cases.draw(shape=(2, COLUMNS))
    y, mean, variance = normalize(x)
    rstd, result = 1 / np.sqrt(variance + F32(EPSILON)), pad_rows(y * gamma + beta)
    cases.add("LayerNorm", [matrix, gamma, beta], {0: result, 3: mean, 4: variance})
    cases.add("Normalize", [matrix, gamma, beta, mean, variance], {5: rstd, 6: result})
    scaled = other * gamma
    gradient = (scaled - scaled.mean(1, keepdims=True) - y * (scaled * y).mean(1, keepdims=True)) * rstd
    cases.add("LayerNormGrad", [matrix, gamma, mean, variance, others],
              {4: pad_rows(gradient), 5: pad_rows(y), 6: F32((pad_rows(y) * matrix).sum(0)), 7: matrix.sum(0)})
    y, mean, variance = normalize(1.5 * x + other)
    cases.add("DeepNorm", [matrix, gamma, beta, others], {4: mean, 5: variance, 6: pad_rows(y * gamma + beta)})
    matrix, x = cases.draw_rows(F16)
    y, mean, variance = normalize(x)
    cases.add("layer_norm_rstd", [matrix, gamma, beta],
              {3: mean, 4: 1 / np.sqrt(variance + F32(EPSILON)), 5: pad_rows(y * gamma + beta, F16)})
    cases.add("RmsNorm", [matrix, F16(gamma)],
              {2: pad_rows(x / np.sqrt((x**2).mean(1, keepdims=True) + EPSILON) * F16(gamma), F16)})

    x, (gamma, beta) = cases.draw(shape=(11, 88)), cases.draw(shape=(2, 11, 1))
    y, mean, variance = normalize(x, 0)
    cases.add("BatchNorm", [x, gamma, beta], {0: y * gamma + beta, 3: mean, 4: variance})
    x, (gamma, beta) = cases.draw(shape=(12, 24)), cases.draw(shape=(2, 6, 1))
    y, mean, variance = normalize(x[:, :21].reshape(4, 63))
    cases.add("GroupNorm", [x, gamma, beta],
              {3: mean, 4: variance, 5: pad_rows((y.reshape(2, 6, 21) * gamma + beta).reshape(12, 21), F32, 24)})

    x, (mean, deviation) = cases.draw(shape=208, dtype=F16), cases.draw(shape=(2, 208))
    difference = np.where(np.arange(208) < COUNT, x - mean, 0)
    cases.add("WelfordUpdate", [x, mean, deviation], {3: mean + difference / 4, 4: deviation + difference**2 * 0.75})
    x, counts = cases.draw(shape=(16, 4)), I32([4] * 10 + [3] * 6)
    x = np.ma.array(x, mask=np.arange(4) >= counts[:, None])
    mean, variance = F32(x.mean()), F32(x.var())
    cases.add("WelfordFinalize", [F32(x.mean(1).data), F32(x.var(1).data * counts), counts],
              {3: mean, 4: variance, 5: mean, 6: variance})


def add_reductions(cases):
    shape = (ROWS, STRIDE)
    truths = np.uint8(cases.draw(0, 1, shape) < np.reshape([0, .3, .3, .3, .3], (-1, 1)))
    floats = cases.draw(shape=(ROWS, 152))
    for name, function, matrix in [
            ("ReduceSum", np.sum, floats), ("ReduceMean", np.mean, floats), ("ReduceMin", np.min, floats),
            ("ReduceProd", np.prod, 1 + floats / 20),
            ("ReduceMax", np.max, cases.draw(shape=shape, dtype=F16)), ("ReduceAny", np.max, truths),
            ("ReduceAll", np.min, 1 - truths)]:
        cases.add(name, [matrix], {1: function(matrix[:, :COLUMNS], 1), 2: function(matrix[:, :COLUMNS], 0)})
    matrix = np.rint(cases.draw(shape=shape, dtype=F16))
    cases.add("Sum", [matrix], {1: matrix[:, :COLUMNS].sum(1), 2: matrix[:, :COLUMNS].mean(1)})
    matrix = cases.draw(shape=shape)
    cases.add("CumSum", [matrix], {1: matrix.cumsum(1), 2: matrix.cumsum(1)[-1], 3: matrix.cumsum(0), 4: matrix.sum(0)})


def round_to_int8(x, function=np.rint):
    return np.clip(function(x), -128, 127).astype(np.int8)


def add_quantization(cases):
    x, (scale, offset) = cases.draw(-70, 70, dtype=F16), cases.draw(shape=(2, 64), dtype=F16)
    cases.add("AscendQuant", [x, scale, offset],
              {3: round_to_int8(x * 2 + .5), 4: round_to_int8(x[:192].reshape(3, 64) * scale + offset)})
    x, scale = cases.draw(-99, 99, (3, 24), I32), cases.draw(shape=32)
    cases.add("AscendDequant", [x, scale, x, np.stack([scale, -scale], 1)],
              {2: mask_padding(x[:, :20] * scale[:20], F32, 24), 4: F16(x.ravel()[:64].reshape(2, 32) * scale)})
    x, (offset, scale) = cases.draw(-99, 99, (4, 64), np.int8), cases.draw(shape=(2, 2, 64), dtype=F16)
    by_row = [np.repeat(parameter, 2, axis=0) for parameter in (offset, scale)]
    by_column = [np.repeat(parameter[0, :8].reshape(4, 2), 32, axis=1) for parameter in (offset, scale)]
    cases.add("AscendAntiQuant", [x, offset, scale],
              {3: (x + by_row[0]) * by_row[1], 4: (x + by_column[0]) * by_column[1], 5: F16((x + 1) / 2)})
    x = cases.draw(-8, 8, (64, 2), np.int8)
    cases.add("int4_antiquant", [x[:, 0] & 15 | x[:, 1] << 4], {1: F16((x + 1) / 2)})


def add_sorting(cases):
    scores, indices = np.rint(cases.draw(-99, 99, 288)), cases.random.permutation(288).astype(np.uint32)
    order = np.argsort(-scores, kind="stable")
    records = np.ma.masked_all(TENSOR_BYTES, np.uint8)
    cases.add("Sort", [scores + 0, indices], {2: records, 3: records, 4: scores[order], 5: indices[order]})
    scores = F16(cases.random.permutation(64))
    order = np.argsort(-scores)[:32]
    count = (scores >= max(scores[:32].min(), scores[32:].min())).sum()
    cases.add("MrgSort", [scores, indices], {2: records, 3: records, 4: scores[order], 5: indices[order],
                                             6: I32(count)})
    matrix, finished = np.rint(cases.draw(1, 99, (ROWS, STRIDE))), np.array([0, 1, 0, 0, 1], bool)
    order = np.argsort(matrix[:, :COLUMNS], kind="stable")[:, :11]
    cases.add("TopK", [matrix, indices, finished],
              {3: mask_padding(np.take_along_axis(matrix, order, 1), F32, 16),
               4: mask_padding(np.where(finished[:, None], COLUMNS, order), I32, 16)})
    matrix, indices = cases.draw(shape=(ROWS, 32), dtype=F16), indices[:32 * ROWS].reshape(ROWS, 32)
    order = np.argsort(-matrix[:, :30], kind="stable")[:, :3]
    cases.add("small_top_k", [matrix, indices],
              {3: np.take_along_axis(matrix, order, 1), 4: np.take_along_axis(indices, order, 1)})


def to_fractals(matrices):
    """Converts the last two axes to NZ. The rows that pad them to whole fractals are masked."""
    *outer, row_count, column_count = matrices.shape
    padded = np.ma.masked_all((*outer, -(-row_count // 16) * 16, column_count), matrices.dtype)
    padded[..., :row_count, :] = matrices
    return padded.reshape(*padded.shape[:-1], -1, 16).swapaxes(-2, -3)


def add_layouts(cases):
    x, mask = cases.draw(shape=(ROWS, 40)), np.uint8(cases.draw(0, 256, ROWS * 96) * (cases.draw(shape=ROWS * 96) > 1))
    byte_mask, word_mask = mask[:ROWS * 64].reshape(ROWS, 64)[:, :40], mask.view(np.uint16).reshape(ROWS, 48)[:, :40]
    bit_mask = np.unpackbits(mask[:ROWS * 32].reshape(ROWS, 32), axis=1, bitorder="little")[:, :40]
    cases.add("Select", [x, mask], {2: np.where(byte_mask, 7, x), 3: np.where(word_mask, x, 7)})
    cases.add("DropOut", [x, mask], {2: np.where(byte_mask, x / .8, 0), 3: np.where(bit_mask, x / .8, 0)})
    x, small = cases.draw(shape=19), cases.draw(-128, 127, 7, np.int8)
    cases.add("Broadcast", [x, x[:0], x[:0], small],
              {1: np.tile(x, 7), 2: np.repeat(x[:7], 19), 4: np.repeat(small, 19)})
    x = cases.draw(shape=(13, 16), dtype=F16)
    cases.add("Pad", [x], {1: np.pad(x.reshape(16, 13), ((0, 0), (2, 1)), constant_values=9),
                           2: np.pad(x[:, :13], ((0, 0), (0, 3)), constant_values=9), 3: x[:, :13]})
    cases.add("Fill", [], {index: np.full(min(5000 - 1024 * (index - 2), 1024), 2.5, F32) for index in range(2, 7)})

    padded = cases.draw(shape=(3, 16, 16), dtype=F16)  # with heads of 16, it is both N, S, D and S, H in fractals
    heads, merged = padded[:, :2], padded[:, :2].swapaxes(0, 1)
    cases.add("heads", [padded], {1: merged, 2: to_fractals(merged), 3: to_fractals(heads), 4: heads, 5: merged,
                                  6: to_fractals(merged.reshape(2, 48))})
    x = cases.draw(shape=(16, 32))
    cube = x.ravel()[:105].reshape(3, 5, 7)
    cases.add("Transpose", [x], {1: x.T, 2: cube.swapaxes(1, 2), 3: cube.swapaxes(0, 1), 4: cube.swapaxes(0, 2)})
    x = cases.draw(shape=(2, 5, 2, 16), dtype=F16)
    planar = mask_padding(x[..., :3].reshape(20, 3), F16, 16)
    padded = np.pad(x[..., :3], ((0, 14), (0, 11), (0, 0), (0, 0)))
    cases.add("TransData", [x], {1: padded[:2].transpose(0, 2, 3, 1), 2: planar, 3: padded.transpose(2, 3, 0, 1),
                                 4: planar})


def generate_philox(key, counter, round_count):
    words = [counter >> shift & 0xFFFFFFFF for shift in range(0, 128, 32)]
    for index in range(round_count):
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [second >> 32 ^ words[1] ^ key[0] + index * 0x9E3779B9, second,
                 first >> 32 ^ words[3] ^ key[1] + index * 0xBB67AE85, first]
        words = [word & 0xFFFFFFFF for word in words]
    return words


def add_950_only(cases):
    x, y, z = cases.draw(shape=(3, COUNT))
    cases.add("Rint", [x], {1: np.rint(x)})
    cases.add("Fma", [x, y, z], {3: x * y + z})
    cases.add("SinCos", [x], {1: np.sin(x), 2: np.cos(x)})
    cases.add("Where", [x, y, z > 0], {3: np.where(z > 0, x, y), 4: np.where(z > 0, 7, y)})
    a, b = np.maximum(x, 0), np.maximum(y, 0)
    b[1] = 2
    cases.add("logical", [a, b], dict(enumerate([np.logical_and(a, b), np.logical_or(a, b), np.logical_xor(a, b),
                                                 a == 0, a != 0, a != 0], 2)))
    a = F16([np.inf, -np.inf, np.nan, *x[3:]])
    cases.add("classes", [a], {1: np.isinf(a), 2: F16(np.isnan(a)), 3: np.isfinite(a)})
    a, b = cases.draw(-99, 99, (2, COUNT), np.int16)
    cases.add("Clamp", [a, b], {2: np.minimum(np.maximum(a, b), 50)})
    a, b = cases.draw(-2e9, 2e9, (2, COUNT), I32)
    a[:50] = a[50] + np.arange(50) % 7
    cases.add("bitwise", [a, b], {2: a & b, 3: a | b, 4: a ^ b, 5: ~a})
    scores = np.rint(cases.draw(1, 50, dtype=F16))
    order = np.argsort(-scores, kind="stable")
    cases.add("configured_sort", [a, scores], {2: np.sort(a), 3: I32(np.argsort(a, kind="stable")), 4: scores[order],
                                               5: a[order]})

    wrapping = [generate_philox((1, 2), (6 << 96 | 5 << 64) + 2**64 - 2 + index, 7) for index in range(5)]
    strided = [generate_philox((1, 2), (6 << 96 | 5 << 64 | 4 << 32 | 3) + index, 7) for index in (0, 1, 4, 5, 8, 9)]
    known_answer = np.uint32([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])  # of Random123
    cases.add("PhiloxRandom", [], {0: known_answer, 1: np.uint32(wrapping).ravel()[:19],
                                   2: F32(np.uint32(strided) % 2**23 / 2**23)})

    x, (scale, offset) = cases.draw(-70, 70, (ROWS, 96)), cases.draw(shape=(2, ROWS, 2))
    by_group = np.repeat(scale, 64, axis=1)[:, :96]
    by_token = x * scale.ravel()[:ROWS, None] + offset.ravel()[:ROWS, None]
    cases.add("Quantize", [x, scale, offset], {3: round_to_int8(by_token, np.floor), 4: round_to_int8(x * by_group)})
    cases.add("Dequantize", [I32(x), scale], {2: F32(I32(x) * by_group)})
    x, (scale, offset) = cases.draw(-99, 99, (40, 32), np.int8), cases.draw(shape=(2, 2, 32), dtype=F16)
    cases.add("AntiQuantize", [x, scale, offset],
              {3: F16((F32(x) + offset[np.arange(40) // 32]) * scale[np.arange(40) // 32])})
    codes, exponents = cases.draw(0, 8, 128, np.uint8), np.uint8([126, 127, 128, 130])
    x = F32([0, .5, 1, 1.5, 2, 3, 4, 6])[codes]
    cases.add("small_floats", [x, exponents],
              {2: np.ma.masked_all(128, np.uint8), 3: F16(2 * x), 4: codes[::2] | codes[1::2] << 4,
               5: F16(x * np.repeat([.5, 1, 2, 8], 32))})
    wide = cases.draw(-2**40, 2**40, (5, 7), np.int64)
    a, b = cases.draw(-9, 9, 35, np.int8), cases.draw(0, 9, 35, np.int8)
    cases.add("other_integers", [wide, a, b], {3: np.sort(wide, None), 4: np.sign(wide), 5: a**b, 6: wide.sum(1)})
    x = cases.draw(shape=(2, 1, 4, 1))
    cases.add("dynamic_broadcast", [x], {1: np.broadcast_to(x, (2, 3, 4, 5))})


def make_cases(is_950):
    cases = Cases()
    for add in [add_maths, add_softmax, add_normalization, add_reductions, add_quantization, add_sorting, add_layouts]:
        add(cases)
    if is_950:
        add_950_only(cases)
    return cases.cases
