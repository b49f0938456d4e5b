#include "model/protocol/dtype.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/arith.h"
#include "model/protocol/combine.h"

const char *const dtype_names[] = {"i8",  "u8",   "i16",   "u16", "i32", "u32",      "i64",      "f16",  "bf16", "f32",
                                   "fp8", "hif8", "mxfp4", "u64", "i4",  "fp8_e5m2", "fp4_e1m2", "e8m0", nullptr};

unsigned dtype_get_bits(enum dtype type)
{
    static const uint8_t bits[DTYPE_COUNT] = {8, 8, 16, 16, 32, 32, 64, 16, 16, 32, 8, 8, 4, 64, 4, 8, 4, 8};
    return bits[type];
}

/* A floating-point format of at most 16 bits: a sign, then an exponent, then `fraction_bits`. */
struct float_format {
    int fraction_bits, bias;
};
static const struct float_format f16 = {10, 15}, bf16 = {7, 127}, e5m2 = {2, 15};

constexpr int DOUBLE_FRACTION_BITS = 52;
constexpr int DOUBLE_BIAS = 1023;
constexpr int SHORT_SIGN = 0x8000;

union double_bits {
    double real;
    uint64_t bits;
};

static inline double compute_power_of_two(int exponent)
{
    return (union double_bits){.bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS}.real;
}

/* These two have no branch, as signs and zeros cannot be predicted. */

static inline double apply_sign(double magnitude, bool negative)
{
    return (union double_bits){.bits = (union double_bits){.real = magnitude}.bits | (uint64_t)negative << 63}.real;
}

static inline double decode_finite(struct float_format format, unsigned magnitude)
{
    unsigned exponent = magnitude >> format.fraction_bits, shift = exponent - (exponent != 0);
    return (int)(magnitude - (shift << format.fraction_bits)) *
           compute_power_of_two((int)shift + 1 - format.bias - format.fraction_bits);
}

static inline double decode_float16(struct float_format format, uint16_t bits)
{
    unsigned magnitude = bits % SHORT_SIGN, infinity = (2U * (unsigned)format.bias + 1) << format.fraction_bits;
    return apply_sign(magnitude < infinity    ? decode_finite(format, magnitude)
                      : magnitude == infinity ? INFINITY
                                              : NAN,
                      bits & SHORT_SIGN);
}

static inline uint16_t encode_float16(struct float_format format, double value)
{
    int implicit_bit = 1 << format.fraction_bits, infinity = (2 * format.bias + 1) * implicit_bit;
    if (isnan(value))
        return (uint16_t)(infinity + implicit_bit / 2);
    union double_bits magnitude = {.real = fabs(value)};
    int exponent = (int)(magnitude.bits >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS, sign = signbit(value) ? SHORT_SIGN : 0;
    if (exponent > format.bias)
        return (uint16_t)(sign + infinity);
    if (exponent < 1 - format.bias)
        exponent = 1 - format.bias;
    /* A significand that rounds up to 2.0 carries into the exponent, and from there to infinity. */
    int significand = (int)lrint(magnitude.real * compute_power_of_two(format.fraction_bits - exponent));
    return (uint16_t)(sign + (exponent + format.bias - 1) * implicit_bit + significand);
}

constexpr int BYTE_SIGN = 0x80;
constexpr int FP8_NAN = 0x7f;
constexpr int FP8_MAX = 448;
constexpr int FP4_SIGN = 8;

/* These have no infinities: the maximum exponent encodes finite values. */
static const struct float_format fp8 = {3, 7}, e2m1 = {1, 1}, e1m2 = {2, 1};

static inline unsigned encode_finite(struct float_format format, double magnitude)
{
    int exponent = magnitude < compute_power_of_two(1 - format.bias) ? 1 - format.bias : ilogb(magnitude);
    long significand = lrint(magnitude * compute_power_of_two(format.fraction_bits - exponent));
    return (unsigned)(((exponent + format.bias - 1) << format.fraction_bits) + significand);
}

static inline double decode_fp8(unsigned bits)
{
    return apply_sign(bits % BYTE_SIGN == FP8_NAN ? NAN : decode_finite(fp8, bits % BYTE_SIGN), bits & BYTE_SIGN);
}

static inline unsigned encode_fp8(double value)
{
    return isnan(value) ? FP8_NAN : encode_finite(fp8, fmin(fabs(value), FP8_MAX)) + (signbit(value) ? BYTE_SIGN : 0);
}

static inline unsigned encode_e5m2(double value)
{
    unsigned bits = encode_float16(e5m2, value);
    return bits % BYTE_SIGN + (bits & SHORT_SIGN ? BYTE_SIGN : 0);
}

static inline double decode_fp4(struct float_format format, unsigned bits)
{
    return apply_sign(decode_finite(format, bits % FP4_SIGN), bits & FP4_SIGN);
}

static inline unsigned encode_fp4(struct float_format format, double value)
{
    double magnitude = fmin(fabs(value), decode_finite(format, FP4_SIGN - 1));
    return isnan(value) ? 0 : encode_finite(format, magnitude) + (signbit(value) ? FP4_SIGN : 0);
}

constexpr int E8M0_BIAS = 127;
constexpr int E8M0_NAN = 0xff;

static inline double decode_e8m0(int bits)
{
    return bits == E8M0_NAN ? NAN : compute_power_of_two(bits - E8M0_BIAS);
}

static inline int encode_e8m0(double value)
{
    double magnitude = fmin(fmax(fabs(value), decode_e8m0(0)), decode_e8m0(E8M0_NAN - 1));
    return isnan(value) ? E8M0_NAN : ilogb(magnitude) + E8M0_BIAS;
}

/* After its sign, a hif8 has a prefix that gives the exponent's width. The exponent is a sign and
 * then a magnitude whose leading 1 is implied. Codes 1 to 7 are the powers of two from 2^-22. */
static const struct {
    uint8_t first_code, fraction_bits;
} hif8_by_width[] = {{0x08, 3}, {0x10, 3}, {0x20, 3}, {0x40, 2}, {0x60, 1}};
constexpr int HIF8_NAN = 0x80;
constexpr int HIF8_INFINITY = 0x6f;
constexpr int HIF8_DENORMAL_BIAS = 23;
constexpr int HIF8_MAX_EXPONENT = 15;

static double decode_hif8(unsigned bits)
{
    unsigned code = bits % BYTE_SIGN, width = 4;
    double sign = bits & BYTE_SIGN ? -1 : 1;
    if (code < hif8_by_width[0].first_code)
        return code ? sign * compute_power_of_two((int)code - HIF8_DENORMAL_BIAS) : bits == HIF8_NAN ? NAN : 0;
    if (code == HIF8_INFINITY)
        return sign * INFINITY;
    while (code < hif8_by_width[width].first_code)
        width--;
    int fraction_bits = hif8_by_width[width].fraction_bits, implicit_bit = 1 << fraction_bits,
        leading_bit = (1 << width) / 2;
    int field = (int)(code - hif8_by_width[width].first_code) / implicit_bit,
        exponent = field < leading_bit ? leading_bit + field : -field;
    return sign * (implicit_bit + (int)code % implicit_bit) * compute_power_of_two(exponent - fraction_bits);
}

static unsigned compute_hif8_exponent_width(int exponent)
{
    return exponent ? nw_find_highest_bit((unsigned)abs(exponent)) + 1 : 0;
}

static int compute_hif8_fraction_bits(int exponent)
{
    return exponent < -HIF8_MAX_EXPONENT ? 0 : hif8_by_width[compute_hif8_exponent_width(exponent)].fraction_bits;
}

static unsigned encode_hif8(double value)
{
    double magnitude = fabs(value);
    unsigned sign = signbit(value) ? BYTE_SIGN : 0;
    if (isnan(value) || magnitude < compute_power_of_two(-HIF8_DENORMAL_BIAS))
        return isnan(value) ? HIF8_NAN : 0;
    if (magnitude >= 1.25 * compute_power_of_two(HIF8_MAX_EXPONENT))
        return sign + HIF8_INFINITY;
    double step = compute_power_of_two(ilogb(magnitude) - compute_hif8_fraction_bits(ilogb(magnitude)));
    magnitude = fmax(round(magnitude / step) * step, compute_power_of_two(1 - HIF8_DENORMAL_BIAS));
    int exponent = ilogb(magnitude), fraction_bits = compute_hif8_fraction_bits(exponent),
        implicit_bit = 1 << fraction_bits;
    if (!fraction_bits)
        return sign + (unsigned)(exponent + HIF8_DENORMAL_BIAS);
    int field = exponent > 0 ? exponent - (1 << compute_hif8_exponent_width(exponent)) / 2 : -exponent;
    int fraction = (int)(magnitude * compute_power_of_two(fraction_bits - exponent)) - implicit_bit;
    return sign + hif8_by_width[compute_hif8_exponent_width(exponent)].first_code +
           (unsigned)(field * implicit_bit + fraction);
}

/* Each type of whole bytes: its representation, its member of union element, and its two conversions of `x`. */
#define EACH_DTYPE(CASE)                                                                         \
    CASE(DTYPE_I8, int8_t, integer, (int64_t)x, x)                                               \
    CASE(DTYPE_U8, uint8_t, integer, x, x)                                                       \
    CASE(DTYPE_I16, int16_t, integer, x, x)                                                      \
    CASE(DTYPE_U16, uint16_t, integer, x, x)                                                     \
    CASE(DTYPE_I32, int32_t, integer, x, x)                                                      \
    CASE(DTYPE_U32, uint32_t, integer, x, x)                                                     \
    CASE(DTYPE_I64, int64_t, integer, x, x)                                                      \
    CASE(DTYPE_U64, int64_t, integer, x, x)                                                      \
    CASE(DTYPE_F16, uint16_t, real, decode_float16(f16, x), encode_float16(f16, x))              \
    CASE(DTYPE_BF16, uint16_t, real, decode_float16(bf16, x), encode_float16(bf16, x))           \
    CASE(DTYPE_F32, float, real, x, x)                                                           \
    CASE(DTYPE_FP8, uint8_t, real, decode_fp8(x), encode_fp8(x))                                 \
    CASE(DTYPE_FP8_E5M2, uint8_t, real, decode_float16(f16, (uint16_t)(x << 8)), encode_e5m2(x)) \
    CASE(DTYPE_E8M0, uint8_t, real, decode_e8m0(x), encode_e8m0(x))                              \
    CASE(DTYPE_HIF8, uint8_t, real, decode_hif8(x), encode_hif8(x))

static inline union element decode_nibble(enum dtype type, unsigned bits)
{
    if (type == DTYPE_I4)
        return (union element){.integer = (int)(bits % FP4_SIGN) - (int)(bits & FP4_SIGN)};
    return (union element){.real = decode_fp4(type == DTYPE_MXFP4 ? e2m1 : e1m2, bits)};
}

static inline unsigned encode_nibble(enum dtype type, union element value)
{
    return type == DTYPE_I4 ? (unsigned)value.integer % 16 : encode_fp4(type == DTYPE_MXFP4 ? e2m1 : e1m2, value.real);
}

#define LOAD(dtype, stored, member, loaded, to_store)                   \
    case dtype:                                                         \
        for (size_t i = 0; i < count; i++) {                            \
            stored x;                                                   \
            memcpy(&x, (const char *)bytes + i * sizeof(x), sizeof(x)); \
            values[i].member = loaded;                                  \
        }                                                               \
        break;

#define STORE(dtype, stored, member, loaded, to_store)                           \
    case dtype:                                                                  \
        for (size_t i = 0; i < count; i++) {                                     \
            typeof(values->member) x = values[i].member;                         \
            stored packed = (stored)(to_store);                                  \
            memcpy((char *)bytes + i * sizeof(packed), &packed, sizeof(packed)); \
        }                                                                        \
        break;

void dtype_load(enum dtype type, const void *bytes, union element *values, size_t count)
{
    switch (type) {
        EACH_DTYPE(LOAD)
    case DTYPE_I4:
    case DTYPE_MXFP4:
    case DTYPE_FP4_E1M2:
        for (size_t i = 0; i < count; i++)
            values[i] = decode_nibble(type, ((const uint8_t *)bytes)[i / 2] >> i % 2 * 4);
        break;
    case DTYPE_COUNT:
        abort();
    }
}

void dtype_store(enum dtype type, void *bytes, const union element *values, size_t count)
{
    switch (type) {
        EACH_DTYPE(STORE)
    case DTYPE_I4:
    case DTYPE_MXFP4:
    case DTYPE_FP4_E1M2:
        for (size_t i = 0; i < count; i += 2)
            ((uint8_t *)bytes)[i / 2] = (uint8_t)(encode_nibble(type, values[i]) |
                                                  (i + 1 < count ? encode_nibble(type, values[i + 1]) << 4 : 0));
        break;
    case DTYPE_COUNT:
        break;
    }
}

/* Like combine_integers, for values of 64 unsigned bits. */
constexpr int BATCH_ELEMENTS = 128;

void dtype_combine(enum dtype type, enum binary_op op, void *accumulators, const void *operands, size_t count)
{
    union element a[BATCH_ELEMENTS], b[BATCH_ELEMENTS];
    for (size_t done = 0; done < count; done += BATCH_ELEMENTS) {
        size_t batch = nw_min(BATCH_ELEMENTS, count - done), offset = dtype_compute_size(type, done);
        dtype_load(type, (char *)accumulators + offset, a, batch);
        dtype_load(type, (const char *)operands + offset, b, batch);
        for (size_t i = 0; i < batch; i++) {
            if (dtype_is_float(type))
                a[i].real = combine_floats(op, a[i].real, b[i].real);
            else if (type == DTYPE_U64)
                a[i].integer = combine_unsigned(op, a[i].integer, b[i].integer);
            else
                a[i].integer = combine_integers(op, a[i].integer, b[i].integer);
        }
        dtype_store(type, (char *)accumulators + offset, a, batch);
    }
}
