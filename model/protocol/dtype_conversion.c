/* Conversions between element types: rounding and saturation. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/arith.h"
#include "model/protocol/dtype.h"

const char *const rounding_names[] = {"rint", "floor", "ceil", "round", "trunc", "odd", "hybrid", nullptr};

static const struct real_range {
    int fraction_bits, min_exponent; /* the latter of a normal value */
    double max, overflow;            /* the largest finite value, and what a larger one becomes without saturation */
} real_ranges[DTYPE_COUNT] = {
    [DTYPE_F16] = {10, -14, 65504, INFINITY},     [DTYPE_BF16] = {7, -126, 0x1.fep127, INFINITY},
    [DTYPE_F32] = {23, -126, FLT_MAX, INFINITY},  [DTYPE_FP8] = {3, -6, 448, NAN},
    [DTYPE_FP8_E5M2] = {2, -14, 57344, INFINITY}, [DTYPE_HIF8] = {3, -22, 32768, INFINITY},
    [DTYPE_E8M0] = {0, -127, 0x1p127, 0x1p127},   [DTYPE_MXFP4] = {1, 0, 6, 6},
    [DTYPE_FP4_E1M2] = {2, 0, 1.75, 1.75},
};

double dtype_get_max_real(enum dtype type)
{
    return real_ranges[type].max;
}

double dtype_round_to_integral(double value, enum rounding rounding)
{
    switch (rounding) {
    case ROUND_NEAREST_EVEN:
        return rint(value);
    case ROUND_FLOOR:
        return floor(value);
    case ROUND_CEIL:
        return ceil(value);
    case ROUND_TRUNCATE:
        return trunc(value);
    case ROUND_ODD:
        return trunc(value) == value ? value : 2 * trunc(value / 2) + copysign(1, value);
    default:
        return round(value);
    }
}

/* Its fraction narrows from 3 bits as the exponent leaves 0. */
static double round_to_hif8(double value, enum dtype from, enum rounding rounding)
{
    int min_exponent = real_ranges[DTYPE_HIF8].min_exponent, exponent = ilogb(value), distance = abs(exponent);
    if (exponent < min_exponent - 1 && (rounding == ROUND_HYBRID || rounding == ROUND_NEAREST_EVEN))
        return 0;
    int fraction_bits = distance <= 3 ? 3 : distance <= 7 ? 2 : distance <= 15;
    double step = ldexp(1, (exponent < min_exponent ? min_exponent : exponent) - fraction_bits), steps = value / step;
    if (rounding != ROUND_HYBRID || distance <= 3)
        return dtype_round_to_integral(steps, rounding == ROUND_NEAREST_EVEN ? ROUND_NEAREST_AWAY : rounding) * step;
    /* The leading discarded bits are compared with the source's last bits: 14 of an f32, or 1 of an f16. */
    const struct real_range *source = &real_ranges[from == DTYPE_F16 ? DTYPE_F16 : DTYPE_F32];
    int source_exponent = exponent < source->min_exponent ? source->min_exponent : exponent;
    double significand = trunc(ldexp(fabs(value), source->fraction_bits - source_exponent));
    double threshold = from == DTYPE_F16 ? (2 * fmod(significand, 2) + 1) / 4 : fmod(significand, 0x1p14) / 0x1p14;
    return (trunc(steps) + copysign(fabs(steps - trunc(steps)) >= threshold, value)) * step;
}

static double round_to_real(enum dtype to, enum dtype from, double value, struct conversion conversion)
{
    const struct real_range *range = &real_ranges[to];
    if (isnan(value)) {
        bool keeps_nan = to == DTYPE_E8M0 || !conversion.saturates || conversion.keeps_nan;
        return keeps_nan && dtype_get_bits(to) >= 8 ? value : 0;
    }
    if (to == DTYPE_E8M0)
        value = fmax(fabs(value), ldexp(1, range->min_exponent));
    if (value != 0 && isfinite(value) && to == DTYPE_HIF8) {
        value = round_to_hif8(value, from, conversion.rounding);
    } else if (value != 0 && isfinite(value)) {
        int exponent = ilogb(value);
        double step =
            ldexp(1, (exponent < range->min_exponent ? range->min_exponent : exponent) - range->fraction_bits);
        value = dtype_round_to_integral(value / step, conversion.rounding) * step;
    }
    if (fabs(value) > range->max)
        return copysign(conversion.saturates ? range->max : range->overflow, value);
    return value == 0 && to == DTYPE_HIF8 ? 0 : value;
}

static __int128_t widen_integer(enum dtype type, int64_t value)
{
    return type == DTYPE_U64 ? (__int128_t)(uint64_t)value : value;
}

/* Rounds to odd, so that a second rounding to fewer bits gives the correctly rounded result. */
static double convert_integer_to_double(enum dtype type, int64_t value)
{
    bool is_negative = value < 0 && type != DTYPE_U64;
    uint64_t magnitude = is_negative ? -(uint64_t)value : (uint64_t)value, low_bits = (1 << (64 - DBL_MANT_DIG)) - 1;
    if (magnitude >> DBL_MANT_DIG && magnitude & low_bits)
        magnitude = (magnitude & ~low_bits) | (low_bits + 1);
    return is_negative ? -(double)magnitude : (double)magnitude;
}

struct integer_range {
    __int128_t min, max;
};

static struct integer_range get_integer_range(enum dtype type)
{
    __int128_t max = UINT64_MAX >> (64 - dtype_get_bits(type) + !dtype_is_unsigned(type));
    return (struct integer_range){dtype_is_unsigned(type) ? 0 : -max - 1, max};
}

static int64_t narrow_integer(struct integer_range range, __int128_t value, bool saturates)
{
    if (saturates)
        return (int64_t)(value < range.min ? range.min : value > range.max ? range.max : value);
    return (int64_t)(((value - range.min) & (range.max - range.min)) + range.min);
}

static int64_t round_to_integer(struct integer_range range, double value, struct conversion conversion)
{
    if (isnan(value))
        return 0;
    value = dtype_round_to_integral(value, conversion.rounding);
    if (fabs(value) < 0x1p63)
        return narrow_integer(range, (int64_t)value, conversion.saturates);
    /* From 2^120 on, the low 64 bits are all zero. */
    return narrow_integer(range, (__int128_t)fmax(fmin(value, 0x1p120), -0x1p120),
                          conversion.saturates || isinf(value));
}

void dtype_round(enum dtype to, union element *results, enum dtype from, const union element *values, size_t count,
                 struct conversion conversion)
{
    if (dtype_is_float(to)) {
        for (size_t i = 0; i < count; i++) {
            double value = dtype_is_float(from) ? values[i].real : convert_integer_to_double(from, values[i].integer);
            results[i].real = round_to_real(to, from, value, conversion);
        }
        return;
    }
    struct integer_range range = get_integer_range(to);
    bool saturates = conversion.saturates || dtype_get_bits(to) > dtype_get_bits(from);
    for (size_t i = 0; i < count; i++)
        results[i].integer = dtype_is_float(from)
                                 ? round_to_integer(range, values[i].real, conversion)
                                 : narrow_integer(range, widen_integer(from, values[i].integer), saturates);
}

void dtype_cast(enum dtype to, union element *results, enum dtype from, const union element *values, size_t count)
{
    if (!dtype_is_float(to))
        dtype_round(to, results, from, values, count, (struct conversion){.saturates = true});
    else if (dtype_is_float(from))
        memmove(results, values, count * sizeof(*values));
    else
        for (size_t i = 0; i < count; i++)
            results[i].real = convert_integer_to_double(from, values[i].integer);
}

constexpr int BATCH_ELEMENTS = 128;

/* With a null `conversion`, dtype_store does the rounding. */
static void convert_packed(enum dtype to, void *results, enum dtype from, const void *values, size_t count,
                           const struct conversion *conversion)
{
    union element elements[BATCH_ELEMENTS];
    for (size_t done = 0; done < count; done += BATCH_ELEMENTS) {
        size_t batch = nw_min(BATCH_ELEMENTS, count - done);
        dtype_load(from, (const char *)values + dtype_compute_size(from, done), elements, batch);
        if (conversion)
            dtype_round(to, elements, from, elements, batch, *conversion);
        else
            dtype_cast(to, elements, from, elements, batch);
        dtype_store(to, (char *)results + dtype_compute_size(to, done), elements, batch);
    }
}

void dtype_convert(enum dtype to, void *results, enum dtype from, const void *values, size_t count)
{
    convert_packed(to, results, from, values, count, nullptr);
}

void dtype_convert_rounded(enum dtype to, void *results, enum dtype from, const void *values, size_t count,
                           struct conversion conversion)
{
    convert_packed(to, results, from, values, count, &conversion);
}
