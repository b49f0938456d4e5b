/* Floating-point kernels. They use only IEEE 754's correctly rounded operations, so every host gives the same bytes. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "model/core/vector/vector_lanes.h"

typedef uint16_t packed_u16 [[gnu::may_alias, gnu::aligned(1)]];
typedef uint32_t packed_u32 [[gnu::may_alias, gnu::aligned(1)]];

constexpr uint32_t F32_SIGN = 0x80000000;
constexpr int32_t F32_INFINITY = 0x7f800000;
constexpr uint32_t F32_NAN = 0x7fc00000;
constexpr float F16_MIN_NORMAL = 0x1p-14F;

static inline uint32_t get_bits(float value)
{
    return (union {
               float real;
               uint32_t bits;
           }){.real = value}
        .bits;
}

static inline float make_float(uint32_t bits)
{
    return (union {
               float real;
               uint32_t bits;
           }){.bits = bits}
        .real;
}

/* A bitwise choice has no branch, so the loop around it vectorises. */
static inline uint32_t choose_bits(bool condition, uint32_t if_true, uint32_t if_false)
{
    return (-(uint32_t)condition & if_true) | (((uint32_t)condition - 1) & if_false);
}

static inline float choose_real(bool condition, float if_true, float if_false)
{
    return make_float(choose_bits(condition, get_bits(if_true), get_bits(if_false)));
}

void lanes_widen_reals(enum dtype dtype, float *restrict lanes, const void *restrict elements, size_t count)
{
    const packed_u16 *halves = elements;
    if (dtype == DTYPE_F32) {
        memcpy(lanes, elements, count * sizeof(float));
    } else if (dtype == DTYPE_BF16) {
        for (size_t i = 0; i < count; i++)
            lanes[i] = make_float((uint32_t)halves[i] << 16);
    } else {
        for (size_t i = 0; i < count; i++) {
            uint32_t magnitude = halves[i] & 0x7fffU, sign = (halves[i] & 0x8000U) << 16;
            uint32_t finite = get_bits(make_float(magnitude << 13) * 0x1p112F); /* the difference of the biases */
            lanes[i] = make_float(sign | finite | choose_bits(magnitude >= 0x7c00, F32_INFINITY, 0));
        }
    }
}

/* Returns the f16 code of `magnitude`, or more than that of infinity on overflow. */
static inline uint32_t round_to_f16(uint32_t magnitude)
{
    uint32_t subnormal = get_bits(make_float(magnitude) + 0.5F) - get_bits(0.5F); /* 0.5 has a last bit of 2^-24 */
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    return choose_bits((int32_t)magnitude < (int32_t)get_bits(F16_MIN_NORMAL), subnormal, normal);
}

[[gnu::always_inline]] static inline void narrow_to_halves(bool is_f16, bool saturates, packed_u16 *restrict halves,
                                                           const float *restrict lanes, size_t count)
{
    uint32_t limit = (is_f16 ? 0x7c00U : 0x7f80U) - saturates, nan = saturates ? 0 : is_f16 ? 0x7e00 : 0x7fc0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = get_bits(lanes[i]), magnitude = bits & ~F32_SIGN;
        uint32_t code = is_f16 ? round_to_f16(magnitude) : (magnitude + 0x7fff + (magnitude >> 16 & 1)) >> 16;
        code = choose_bits((int32_t)code > (int32_t)limit, limit, code) | (bits & F32_SIGN) >> 16;
        halves[i] = (uint16_t)choose_bits((int32_t)magnitude > F32_INFINITY, nan, code);
    }
}

void lanes_narrow_reals(enum dtype dtype, bool saturates, void *restrict elements, const float *restrict lanes,
                        size_t count)
{
    if (dtype == DTYPE_F16)
        narrow_to_halves(true, saturates, elements, lanes, count);
    else if (dtype == DTYPE_BF16)
        narrow_to_halves(false, saturates, elements, lanes, count);
    else
        for (size_t i = 0; i < count; i++)
            ((packed_u32 *)elements)[i] = choose_bits(isnan(lanes[i]), F32_NAN, get_bits(lanes[i]));
}

static void flush_subnormals(enum dtype dtype, float *lanes, size_t count)
{
    float min_normal = dtype == DTYPE_F16 ? F16_MIN_NORMAL : FLT_MIN;
    for (size_t i = 0; i < count; i++)
        lanes[i] = make_float(get_bits(lanes[i]) & choose_bits(fabsf(lanes[i]) < min_normal, F32_SIGN, UINT32_MAX));
}

union double_bits {
    double real;
    uint64_t bits;
};

/* e^x = 2^k e^r, where |r| <= ln(2) / 2. The series' error is below 2^-31. */
static inline float compute_exp(float x)
{
    constexpr float LIMIT = 128; /* beyond it, the result is 0 or infinite */
    constexpr double ROUNDER = 0x1.8p52;
    double clamped = choose_real(x > LIMIT, LIMIT, choose_real(x < -LIMIT, -LIMIT, x));
    union double_bits k = {clamped * M_LOG2E + ROUNDER};
    double r = clamped - (k.real - ROUNDER) * M_LN2, r2 = r * r;
    double low = 1 + r + r2 * (1.0 / 2 + r * (1.0 / 6));
    double high = 1.0 / 24 + r * (1.0 / 120) + r2 * (1.0 / 720 + r * (1.0 / 5040) + r2 * (1.0 / 40320));
    return (float)((low + r2 * r2 * high) * (union double_bits){.bits = (k.bits + 1023) << 52}.real);
}

/* ln(2^k m) = k ln(2) + 2 atanh((m - 1) / (m + 1)), where m is within a factor of sqrt(2) of 1. */
static inline float compute_log(float x)
{
    bool is_subnormal = x < FLT_MIN;
    uint32_t bits = get_bits(x * choose_real(is_subnormal, 0x1p24F, 1));
    int32_t k = (int32_t)(bits - get_bits((float)M_SQRT1_2)) >> 23;
    double m = make_float(bits - ((uint32_t)k << 23)), s = (m - 1) / (m + 1), z = s * s;
    double series = 1 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11 + z * (1.0 / 13))))));
    float finite = (float)((k - (int32_t)choose_bits(is_subnormal, 24, 0)) * M_LN2 + 2 * s * series);
    return choose_real(x > 0, choose_real(x < INFINITY, finite, x), choose_real(x == 0, -INFINITY, NAN));
}

/* These two pass a NaN on, and order -0 below +0. */

static inline float compute_max(float a, float b)
{
    return choose_real(a == b, make_float(get_bits(a) & get_bits(b)), choose_real((a > b) | isnan(a), a, b));
}

static inline float compute_min(float a, float b)
{
    return -compute_max(-a, -b);
}

static inline float compute_relu(float a)
{
    return choose_real(a <= 0, 0, a);
}

/* The product of two f32 is exact in a double. */
static inline float compute_fma(float a, float b, float c)
{
    return (float)((double)a * b + c);
}

#define FOR_EACH_LANE(expression)                               \
    for (size_t i = 0; i < count; i++) {                        \
        [[maybe_unused]] float a = as[i], b = bs[i], c = cs[i]; \
        results[i] = (expression);                              \
    }                                                           \
    break

static void apply_operation(enum opcode op, enum rounding rounding, float *restrict results, const float *as,
                            const float *bs, const float *cs, size_t count, uint32_t first_index)
{
    // clang-format off
    switch (op) {
    case OP_VADD: case OP_VADDS: FOR_EACH_LANE(a + b);
    case OP_VSUB: case OP_VSUBS: FOR_EACH_LANE(a - b);
    case OP_VMUL: case OP_VMULS: FOR_EACH_LANE(a * b);
    case OP_VDIV: case OP_VDIVS: FOR_EACH_LANE(a / b);
    case OP_VMAX: case OP_VMAXS: FOR_EACH_LANE(compute_max(a, b));
    case OP_VMIN: case OP_VMINS: FOR_EACH_LANE(compute_min(a, b));
    case OP_VFMA: case OP_VAXPY: case OP_VMUL_ADD_DST: FOR_EACH_LANE(compute_fma(a, b, c));
    case OP_VMUL_DST_ADD: FOR_EACH_LANE(compute_fma(a, c, b));
    case OP_VMUL_ADD_RELU: FOR_EACH_LANE(compute_relu(compute_fma(a, c, b)));
    case OP_VADD_RELU: FOR_EACH_LANE(compute_relu(a + b));
    case OP_VSUB_RELU: FOR_EACH_LANE(compute_relu(a - b));
    case OP_VABS_SUB: FOR_EACH_LANE(fabsf(a - b));
    case OP_VEXP_SUB: FOR_EACH_LANE(compute_exp(a - b));
    case OP_VEXP: FOR_EACH_LANE(compute_exp(a));
    case OP_VLOG: FOR_EACH_LANE(compute_log(a));
    case OP_VSQRT: FOR_EACH_LANE(sqrtf(a));
    case OP_VRSQRT: FOR_EACH_LANE((float)(1 / sqrt((double)a)));
    case OP_VREC: FOR_EACH_LANE(1 / a);
    case OP_VABS: FOR_EACH_LANE(fabsf(a));
    case OP_VNEG: FOR_EACH_LANE(-a);
    case OP_VRELU: FOR_EACH_LANE(compute_relu(a));
    case OP_VLEAKY_RELU: case OP_VPRELU: FOR_EACH_LANE(choose_real(a > 0, a, a * b));
    case OP_VROUND: FOR_EACH_LANE((float)dtype_round_to_integral(a, rounding));
    case OP_VIOTA: FOR_EACH_LANE(a + (float)(int32_t)(first_index + i));
    default: FOR_EACH_LANE(a);
    }
    // clang-format on
}

static void compare_lanes(unsigned relation, uint8_t *restrict results, const float *a, const float *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        results[i] = (relation & ((a[i] < b[i]) * IS_LESS | (a[i] == b[i]) * IS_EQUAL | (a[i] > b[i]) * IS_GREATER |
                                  isunordered(a[i], b[i]) * IS_UNORDERED)) != 0;
}

static bool is_saturating(const struct vector_arithmetic *arithmetic)
{
    return arithmetic->result_dtype != arithmetic->dtype ? arithmetic->saturates_conversion
           : arithmetic->dtype == DTYPE_F16              ? arithmetic->saturates_f16
                                                         : arithmetic->saturates_bf16;
}

void lanes_compute_reals(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                         const void *const sources[], size_t count, uint32_t first_index)
{
    float inputs[3][MAX_REAL_LANES], outputs[MAX_REAL_LANES];
    const float *lanes[] = {inputs[0], inputs[0], inputs[0]};
    enum dtype dtypes[3], result_dtype = arithmetic->result_dtype;
    unsigned source_count = list_source_dtypes(op, arithmetic, dtypes);
    if (!source_count || !count)
        return;
    for (unsigned i = 0; i < source_count; i++) {
        lanes_widen_reals(dtypes[i], inputs[i], sources[i], count);
        if (arithmetic->flushes_subnormals && op != OP_VEXP && op != OP_VEXP_SUB)
            flush_subnormals(dtypes[i], inputs[i], count);
        lanes[i] = inputs[i];
    }
    if (is_comparison(op)) {
        compare_lanes(arithmetic->relation, results, lanes[0], lanes[1], count);
        return;
    }
    apply_operation(op, arithmetic->rounding, outputs, lanes[0], lanes[1], lanes[2], count, first_index);
    if (arithmetic->flushes_subnormals)
        flush_subnormals(result_dtype, outputs, count);
    if (dtype_is_float(result_dtype))
        lanes_narrow_reals(result_dtype, is_saturating(arithmetic), results, outputs, count);
    else
        dtype_convert_rounded(result_dtype, results, DTYPE_F32, outputs, count, get_conversion(arithmetic));
}

static void combine_pairs(enum opcode op, float *restrict results, const float *restrict values, size_t pair_count)
{
    if (op == OP_VADD)
        for (size_t i = 0; i < pair_count; i++)
            results[i] = values[2 * i] + values[2 * i + 1];
    else if (op == OP_VMAX)
        for (size_t i = 0; i < pair_count; i++)
            results[i] = compute_max(values[2 * i], values[2 * i + 1]);
    else
        for (size_t i = 0; i < pair_count; i++)
            results[i] = compute_min(values[2 * i], values[2 * i + 1]);
}

void lanes_reduce_reals(enum opcode op, const struct vector_arithmetic *arithmetic, void *results, const void *values,
                        size_t count, size_t result_count)
{
    float levels[2][MAX_REAL_LANES], *level = levels[0];
    uint16_t rounded[MAX_REAL_LANES / 2];
    enum dtype dtype = arithmetic->dtype;
    lanes_widen_reals(dtype, level, values, count);
    for (; count > result_count; count -= count / 2) {
        float *next = levels[level == levels[0]];
        combine_pairs(op, next, level, count / 2);
        if (dtype != DTYPE_F32 && op == OP_VADD) {
            lanes_narrow_reals(dtype, is_saturating(arithmetic), rounded, next, count / 2);
            lanes_widen_reals(dtype, next, rounded, count / 2);
        }
        if (count % 2) /* an element without a partner moves up a level */
            memcpy(&next[count / 2], &level[count - 1], sizeof(float));
        level = next;
    }
    lanes_narrow_reals(dtype, is_saturating(arithmetic), results, level, count);
}
