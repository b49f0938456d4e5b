/* Element types, and their values in memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The order has no meaning. */
enum dtype {
    DTYPE_I8,
    DTYPE_U8,
    DTYPE_I16,
    DTYPE_U16,
    DTYPE_I32,
    DTYPE_U32,
    DTYPE_I64,
    DTYPE_F16,
    DTYPE_BF16,
    DTYPE_F32,
    DTYPE_FP8,   /* E4M3, which has no infinity: it saturates at 448 */
    DTYPE_HIF8,  /* HiFloat8: precision tapers away from 1 */
    DTYPE_MXFP4, /* E2M1. Types of 4 bits are packed two to a byte, the first in the low half. */
    DTYPE_U64,   /* `integer` holds its bits */
    DTYPE_I4,
    DTYPE_FP8_E5M2,
    DTYPE_FP4_E1M2,
    DTYPE_E8M0, /* an MX scale: a power of two from 2^-127 to 2^127, or NaN */
    DTYPE_COUNT
};
extern const char *const dtype_names[];

/* A value of any type: `real` for the floating-point types, else `integer`. */
union element {
    int64_t integer;
    double real;
};

enum binary_op { BINARY_ADD, BINARY_SUB, BINARY_MUL, BINARY_DIV, BINARY_MAX, BINARY_MIN };
/* What an atomic may do, besides each enum binary_op. */
enum bitwise_op {
    BITWISE_AND = BINARY_MIN + 1,
    BITWISE_OR,
    BITWISE_XOR,
    BITWISE_EXCHANGE,
    BITWISE_COMPARE_EXCHANGE,
    BITWISE_INCREMENT, /* unsigned; these two wrap between 0 and the operand */
    BITWISE_DECREMENT,
};

unsigned dtype_get_bits(enum dtype type);

/* Returns the size in bytes of `count` packed elements, rounded up. */
static inline uint64_t dtype_compute_size(enum dtype type, uint64_t count)
{
    return (count * dtype_get_bits(type) + 7) / 8;
}

static inline unsigned dtype_get_bytes(enum dtype type)
{
    return (unsigned)dtype_compute_size(type, 1);
}

static inline bool dtype_is_float(enum dtype type)
{
    return (1U << type) & (1U << DTYPE_F16 | 1U << DTYPE_BF16 | 1U << DTYPE_F32 | 1U << DTYPE_FP8 | 1U << DTYPE_HIF8 |
                           1U << DTYPE_MXFP4 | 1U << DTYPE_FP8_E5M2 | 1U << DTYPE_FP4_E1M2 | 1U << DTYPE_E8M0);
}

static inline bool dtype_is_unsigned(enum dtype type)
{
    return type == DTYPE_U8 || type == DTYPE_U16 || type == DTYPE_U32 || type == DTYPE_U64;
}

/* Whether it is a floating-point type of at most 8 bits, in which only the cube computes. */
static inline bool dtype_is_minifloat(enum dtype type)
{
    return dtype_is_float(type) && dtype_get_bits(type) <= 8;
}

void dtype_load(enum dtype type, const void *bytes, union element *values, size_t count);
/* Floats round to nearest even, but hif8 rounds a tie away from zero and e8m0 truncates. A type with no infinity
 * saturates. Integers wrap. */
void dtype_store(enum dtype type, void *bytes, const union element *values, size_t count);

/* Converts `values` to the type `to`. Conversion to an integer rounds to nearest even and saturates; NaN gives 0. */
void dtype_cast(enum dtype to, union element *results, enum dtype from, const union element *values, size_t count);
/* The same on packed elements. */
void dtype_convert(enum dtype to, void *results, enum dtype from, const void *values, size_t count);

/* The vendor's CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD and CAST_HYBRID. */
enum rounding {
    ROUND_NEAREST_EVEN, /* to hif8, the same as ROUND_NEAREST_AWAY */
    ROUND_FLOOR,
    ROUND_CEIL,
    ROUND_NEAREST_AWAY,
    ROUND_TRUNCATE,
    ROUND_ODD,
    ROUND_HYBRID, /* to hif8, thresholded by the source's low bits; to other types, ROUND_NEAREST_AWAY */
    ROUND_COUNT
};
extern const char *const rounding_names[];

/* With `saturates`, a result that is out of range or infinite becomes the type's limit, and NaN becomes 0.
 * Without it, an integer keeps its low bits and a float overflows to infinity, or to NaN in fp8. A float of 4 bits and
 * e8m0 always saturate, as do an infinity cast to an integer and a negative integer widened to an unsigned type. */
struct conversion {
    enum rounding rounding;
    bool saturates;
    bool keeps_nan; /* even if it saturates */
};

/* Like dtype_cast, but each result is exact in `to`. `results` may be `values`. */
void dtype_round(enum dtype to, union element *results, enum dtype from, const union element *values, size_t count,
                 struct conversion conversion);
/* The same on packed elements. */
void dtype_convert_rounded(enum dtype to, void *results, enum dtype from, const void *values, size_t count,
                           struct conversion conversion);
/* Returns an integral value with the sign of `value`. */
double dtype_round_to_integral(double value, enum rounding rounding);
/* The largest finite value of a floating-point type. */
double dtype_get_max_real(enum dtype type);

/* accumulators[i] = accumulators[i] op operands[i], on packed elements. An integer divided by 0 is 0. */
void dtype_combine(enum dtype type, enum binary_op op, void *accumulators, const void *operands, size_t count);
