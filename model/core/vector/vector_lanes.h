/* The two kinds of lane in which vector kernels compute: f32 for floating types, and 64 bits for integers. */
#pragma once

#include "model/core/vector/vector_kernels.h"
#include "model/protocol/operations.h"

constexpr size_t MAX_REAL_LANES = VECTOR_KERNEL_BYTES / 2;

/* Converts `count` elements of f16, bf16 or f32. */
void lanes_widen_reals(enum dtype dtype, float *restrict lanes, const void *restrict elements, size_t count);
/* The reverse, which rounds to nearest even and gives every NaN the same bits. f32 never saturates. */
void lanes_narrow_reals(enum dtype dtype, bool saturates, void *restrict elements, const float *restrict lanes,
                        size_t count);

static inline struct conversion get_conversion(const struct vector_arithmetic *arithmetic)
{
    return (struct conversion){arithmetic->rounding, arithmetic->saturates_conversion, arithmetic->keeps_nan};
}

/* vector_compute and vector_reduce by the type of the sources. */
void lanes_compute_reals(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                         const void *const sources[], size_t count, uint32_t first_index);
void lanes_compute_integers(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                            const void *const sources[], size_t count, uint32_t first_index);
/* These reduce `count` elements until `result_count` remain. */
void lanes_reduce_reals(enum opcode op, const struct vector_arithmetic *arithmetic, void *results, const void *values,
                        size_t count, size_t result_count);
void lanes_reduce_integers(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                           const void *values, size_t count, size_t result_count);

/* Writes the type of each source of `op` to `dtypes`, and returns their count. */
static inline unsigned list_source_dtypes(enum opcode op, const struct vector_arithmetic *arithmetic,
                                          enum dtype dtypes[3])
{
    unsigned count = 0;
    for (const char *role = operation_get(op)->signature + 1; *role; role++)
        if (*role != ROLE_RELATION)
            dtypes[count++] = *role == ROLE_ACCUMULATOR ? arithmetic->result_dtype : arithmetic->dtype;
    return count;
}

static inline bool is_comparison(enum opcode op)
{
    return op == OP_VCMP || op == OP_VCMPS || op == OP_VCMP_BITS || op == OP_VCMPS_BITS;
}
