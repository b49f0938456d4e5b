#include <math.h>
#include <string.h>

#include "model/core/vector/vector_lanes.h"

void vector_broadcast(void *results, const void *element, size_t size, size_t count)
{
    size_t bytes = size * count;
    memmove(results, element, size);
    for (size_t filled = size; filled < bytes; filled *= 2)
        memcpy((char *)results + filled, results, nw_min(filled, bytes - filled));
}

/* A move preserves every bit, even of a NaN. */
[[gnu::always_inline]] static inline void select_elements(uint8_t *results, const void *const sources[], size_t size,
                                                          size_t count)
{
    const uint8_t *conditions = sources[0], *if_true = sources[1], *if_false = sources[2];
    for (size_t i = 0; i < count; i++)
        memmove(results + i * size, (conditions[i] ? if_true : if_false) + i * size, size);
}

static void move_elements(enum opcode op, void *results, const void *const sources[], size_t size, size_t count)
{
    if (op != OP_VSEL && op != OP_VSEL_BITS && op != OP_VSELS_BITS)
        memmove(results, sources[0], size * count);
    else if (size == 2)
        select_elements(results, sources, 2, count);
    else if (size == 4)
        select_elements(results, sources, 4, count);
    else
        select_elements(results, sources, size, count);
}

static void dequantize_elements(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                                const void *const sources[], size_t count)
{
    float lanes[MAX_REAL_LANES];
    int32_t sums[VECTOR_KERNEL_BYTES / sizeof(int32_t)];
    bool adds = op == OP_VADD_DEQUANT_RELU;
    if (adds) {
        struct vector_arithmetic addition = *arithmetic;
        addition.result_dtype = addition.dtype;
        lanes_compute_integers(OP_VADD, &addition, sums, sources, count, 0);
    }
    dtype_convert(DTYPE_F32, lanes, arithmetic->dtype, adds ? sums : sources[0], count);
    for (size_t i = 0; i < count; i++) {
        float value = lanes[i] * arithmetic->scale + (float)arithmetic->offset;
        lanes[i] = adds && value < 0 ? 0 : value;
    }
    dtype_convert_rounded(arithmetic->result_dtype, results, DTYPE_F32, lanes, count,
                          (struct conversion){.saturates = true});
}

static bool has_real_lanes(enum dtype dtype)
{
    return dtype == DTYPE_F16 || dtype == DTYPE_BF16 || dtype == DTYPE_F32;
}

void vector_compute(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                    const void *const sources[], size_t count, uint32_t first_index)
{
    enum dtype dtype = arithmetic->dtype, result_dtype = arithmetic->result_dtype;
    if (operation_get(op)->unit == UNIT_MOVE)
        move_elements(op, results, sources, dtype_get_bytes(dtype), count);
    else if (op == OP_VNOT)
        for (size_t i = 0, bytes = dtype_compute_size(dtype, count); i < bytes; i++)
            ((uint8_t *)results)[i] = (uint8_t)~((const uint8_t *)sources[0])[i];
    else if (opcode_dequantizes(op))
        dequantize_elements(op, arithmetic, results, sources, count);
    else if (op == OP_VCAST &&
             !(has_real_lanes(dtype) && has_real_lanes(result_dtype) && arithmetic->rounding == ROUND_NEAREST_EVEN))
        dtype_convert_rounded(result_dtype, results, dtype, sources[0], count, get_conversion(arithmetic));
    else
        (has_real_lanes(dtype) ? lanes_compute_reals : lanes_compute_integers)(op, arithmetic, results, sources, count,
                                                                               first_index);
}

void vector_reduce(enum opcode op, const struct vector_arithmetic *arithmetic, void *results, const void *values,
                   size_t count, size_t group_size)
{
    auto reduce = has_real_lanes(arithmetic->dtype) ? lanes_reduce_reals : lanes_reduce_integers;
    size_t size = dtype_get_bytes(arithmetic->dtype), result_size = dtype_get_bytes(arithmetic->result_dtype);
    /* The trees of groups whose size is a power of two are the lower levels of one tree. */
    size_t batch_size = nw_is_power_of_two(group_size) ? count : group_size;
    for (size_t first = 0; first < count; first += batch_size) {
        size_t batch = nw_min(batch_size, count - first);
        reduce(op, arithmetic, (char *)results + first / group_size * result_size, (const char *)values + first * size,
               batch, nw_div_ceil(batch, group_size));
    }
}

size_t vector_find_extremum(enum opcode op, enum dtype dtype, const void *values, size_t count)
{
    union element lanes[VECTOR_KERNEL_BYTES];
    dtype_load(dtype, values, lanes, count);
    bool is_real = dtype_is_float(dtype);
    int64_t bias = dtype == DTYPE_U64 ? INT64_MIN : 0;
    size_t best = 0;
    for (size_t i = 1; i < count && !(is_real && isnan(lanes[best].real)); i++) {
        int outcome = is_real ? VECTOR_COMPARE(lanes[i].real, lanes[best].real)
                              : VECTOR_COMPARE(lanes[i].integer ^ bias, lanes[best].integer ^ bias);
        if (outcome & (IS_UNORDERED | (op == OP_VMAX ? IS_GREATER : IS_LESS)))
            best = i;
    }
    return best;
}

void vector_get_identity(enum opcode op, enum dtype dtype, void *element)
{
    union element value = {.real = op == OP_VADD ? 0 : op == OP_VMAX ? -INFINITY : INFINITY};
    dtype_cast(dtype, &value, DTYPE_F32, &value, 1);
    dtype_store(dtype, element, &value, 1);
}
