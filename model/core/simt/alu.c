/* A warp's arithmetic, on all 32 lanes at once. Reals are computed as doubles and integers in 64 bits. */
#include <math.h>
#include <string.h>

#include "model/core/simt/unit.h"
#include "model/protocol/combine.h"

struct lane_inputs {
    const union element *values[3];
};

typedef void lane_kernel(union element *results, const struct lane_inputs *inputs, size_t count);

/* Defines a lane_kernel that sets `member` to `expression`, in which a, b and c are the sources' `member`. */
#define KERNEL(name, member, expression)                                                              \
    static void name(union element *results, const struct lane_inputs *inputs, size_t count)          \
    {                                                                                                 \
        const union element *a_values = inputs->values[0], *b_values = inputs->values[1],             \
                            *c_values = inputs->values[2];                                            \
        for (size_t i = 0; i < count; i++) {                                                          \
            [[maybe_unused]] typeof(a_values->member) a = a_values[i].member, b = b_values[i].member, \
                                                      c = c_values[i].member;                         \
            results[i].member = (expression);                                                         \
        }                                                                                             \
    }
#define BINARY_KERNELS(name, op) \
    KERNEL(real_##name, real, combine_floats(op, a, b)) KERNEL(integer_##name, integer, combine_integers(op, a, b))

/* Division rounds down, as in Lua. Division by zero gives 0. */
static inline int64_t compute_floor_div(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? (int64_t)((uint64_t)a * (uint64_t)b) : a / b - (a % b && (a ^ b) < 0);
}

static inline int64_t compute_floor_mod(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? 0 : a % b + (a % b && (a ^ b) < 0 ? b : 0);
}

static inline double compute_real_mod(double a, double b)
{
    double remainder = fmod(a, b);
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static inline uint64_t reverse_bits(uint64_t bits)
{
    for (unsigned distance = 1; distance < 8; distance *= 2) {
        uint64_t low_halves = UINT64_MAX / (nw_bit(distance) + 1);
        bits = (bits >> distance & low_halves) | (bits & low_halves) << distance;
    }
    return __builtin_bswap64(bits);
}

BINARY_KERNELS(add, BINARY_ADD)
BINARY_KERNELS(sub, BINARY_SUB)
BINARY_KERNELS(mul, BINARY_MUL)
BINARY_KERNELS(div, BINARY_DIV)
BINARY_KERNELS(max, BINARY_MAX)
BINARY_KERNELS(min, BINARY_MIN)
KERNEL(real_fma, real, (a * b + c))
KERNEL(real_abs, real, fabs(a))
KERNEL(real_exp, real, exp(a))
KERNEL(real_log, real, log(a))
KERNEL(real_sqrt, real, sqrt(a))
KERNEL(real_rsqrt, real, 1 / sqrt(a))
KERNEL(integer_fma, integer, combine_integers(BINARY_ADD, combine_integers(BINARY_MUL, a, b), c))
KERNEL(integer_abs, integer, a < 0 ? combine_integers(BINARY_SUB, 0, a) : a)
KERNEL(copy_bits, integer, a)
KERNEL(select_bits, integer, a ? b : c)
KERNEL(integer_floor_div, integer, compute_floor_div(a, b))
KERNEL(integer_floor_mod, integer, compute_floor_mod(a, b))
KERNEL(integer_and, integer, (a & b))
KERNEL(integer_or, integer, a | b)
KERNEL(integer_xor, integer, a ^ b)
KERNEL(integer_shift_left, integer, (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0)
KERNEL(integer_shift_right, integer, a >> nw_min((uint64_t)b, 63))
KERNEL(integer_popcount, integer, __builtin_popcountll((uint64_t)a))
KERNEL(integer_remainder, integer, b == 0 || b == -1 ? 0 : a % b)
KERNEL(integer_bit_width, integer, a ? nw_find_highest_bit((uint64_t)a) + 1 : 0)
KERNEL(integer_reverse_bits, integer, (int64_t)reverse_bits((uint64_t)a))
KERNEL(unsigned_div, integer, combine_unsigned(BINARY_DIV, a, b))
KERNEL(unsigned_max, integer, combine_unsigned(BINARY_MAX, a, b))
KERNEL(unsigned_min, integer, combine_unsigned(BINARY_MIN, a, b))
KERNEL(unsigned_remainder, integer, b ? (int64_t)((uint64_t)a % (uint64_t)b) : 0)
KERNEL(unsigned_shift_right, integer, (uint64_t)b < 64 ? (int64_t)((uint64_t)a >> b) : 0)
KERNEL(real_floor_div, real, floor(a / b))
KERNEL(real_floor_mod, real, compute_real_mod(a, b))
KERNEL(real_floor, real, floor(a))
KERNEL(real_pow, real, pow(a, b))
KERNEL(real_sin, real, sin(a))
KERNEL(real_cos, real, cos(a))
KERNEL(real_tanh, real, tanh(a))

static const struct {
    lane_kernel *real, *integer;
    lane_kernel *unsigned_integer; /* where it differs */
    enum simt_timing_class timing_class;
    uint8_t flops;
} ops[SIMT_IF] = {
    [SIMT_MOVE] = {.real = copy_bits, .integer = copy_bits},
    [SIMT_SELECT] = {.real = select_bits, .integer = select_bits},
    [SIMT_ADD] = {.real = real_add, .integer = integer_add, .flops = 1},
    [SIMT_SUB] = {.real = real_sub, .integer = integer_sub, .flops = 1},
    [SIMT_MUL] = {.real = real_mul, .integer = integer_mul, .flops = 1},
    [SIMT_FMA] = {.real = real_fma, .integer = integer_fma, .flops = 2},
    [SIMT_MAX] = {.real = real_max, .integer = integer_max, .unsigned_integer = unsigned_max, .flops = 1},
    [SIMT_MIN] = {.real = real_min, .integer = integer_min, .unsigned_integer = unsigned_min, .flops = 1},
    [SIMT_ABS] = {.real = real_abs, .integer = integer_abs},
    [SIMT_DIV] = {.real = real_div,
                  .integer = integer_div,
                  .unsigned_integer = unsigned_div,
                  .timing_class = TIMING_SPECIAL,
                  .flops = 1},
    [SIMT_EXP] = {.real = real_exp, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_LOG] = {.real = real_log, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_SQRT] = {.real = real_sqrt, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_RSQRT] = {.real = real_rsqrt, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_FLOOR_DIV] = {.real = real_floor_div,
                        .integer = integer_floor_div,
                        .timing_class = TIMING_SPECIAL,
                        .flops = 1},
    [SIMT_MOD] = {.real = real_floor_mod, .integer = integer_floor_mod, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_POW] = {.real = real_pow, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_SIN] = {.real = real_sin, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_COS] = {.real = real_cos, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_TANH] = {.real = real_tanh, .timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_FLOOR] = {.real = real_floor},
    [SIMT_AND] = {.integer = integer_and},
    [SIMT_OR] = {.integer = integer_or},
    [SIMT_XOR] = {.integer = integer_xor},
    [SIMT_SHIFT_LEFT] = {.integer = integer_shift_left},
    [SIMT_SHIFT_RIGHT] = {.integer = integer_shift_right, .unsigned_integer = unsigned_shift_right},
    [SIMT_POPCOUNT] = {.integer = integer_popcount},
    [SIMT_REMAINDER] = {.integer = integer_remainder,
                        .unsigned_integer = unsigned_remainder,
                        .timing_class = TIMING_SPECIAL},
    [SIMT_BIT_WIDTH] = {.integer = integer_bit_width},
    [SIMT_REVERSE_BITS] = {.integer = integer_reverse_bits},
    [SIMT_MATH] = {.timing_class = TIMING_SPECIAL, .flops = 1},
    [SIMT_EXTRACT] = {.timing_class = TIMING_FREE}, /* the hardware addresses a register's parts in place */
    [SIMT_INSERT] = {.timing_class = TIMING_FREE},
    [SIMT_SHUFFLE] = {.timing_class = TIMING_SHUFFLE},
    [SIMT_REDUCE] = {.timing_class = TIMING_SPECIAL},
};

static lane_kernel *get_kernel(enum simt_op op, enum dtype dtype, bool is_unsigned)
{
    if (is_unsigned && ops[op].unsigned_integer)
        return ops[op].unsigned_integer;
    return dtype_is_float(dtype) ? ops[op].real : ops[op].integer;
}

bool simt_supports_dtype(enum simt_op op, enum dtype dtype)
{
    return get_kernel(op, dtype, false) != nullptr;
}

enum simt_timing_class alu_get_timing_class(const struct simt_step *step)
{
    return step->op == SIMT_MATH && !get_math_operation_count(step->mode) ? TIMING_BASIC : ops[step->op].timing_class;
}

static inline void narrow_values(enum dtype dtype, union element *output, const union element *values, size_t count)
{
    uint8_t packed[WARP_LANES * sizeof(int64_t)];
    if (dtype == DTYPE_F32) { /* a fast path for the common types */
        for (size_t i = 0; i < count; i++)
            output[i].real = (float)values[i].real;
    } else if (dtype == DTYPE_I32) {
        for (size_t i = 0; i < count; i++)
            output[i].integer = (int32_t)values[i].integer;
    } else if (dtype == DTYPE_I64) {
        memmove(output, values, count * sizeof(*output));
    } else {
        dtype_store(dtype, packed, values, count);
        dtype_load(dtype, packed, output, count);
    }
}

void simt_narrow_values(enum dtype dtype, union element *output, const union element *values, size_t count)
{
    narrow_values(dtype, output, values, count);
}

lane_mask alu_get_true_lanes(const union element *values)
{
    lane_mask lanes = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes |= (lane_mask)(values[lane].integer & 1) << lane;
    return lanes;
}

void alu_write_results(const struct warp *warp, const struct simt_step *step, lane_mask lanes,
                       const union element *results)
{
    union element *output = get_register(warp, step->to)->lanes, narrowed[WARP_LANES];
    if (!step->is_masked || lanes == warp->thread_mask) {
        narrow_values(step->dtype, output, results, WARP_LANES);
        return;
    }
    narrow_values(step->dtype, narrowed, results, WARP_LANES);
    EACH_LANE (lane, lanes)
        output[lane] = narrowed[lane];
}

static void compare_lanes(const struct simt_step *step, const union element *a, const union element *b,
                          union element *results)
{
    if (dtype_is_float(step->source_dtype))
        for (unsigned i = 0; i < WARP_LANES; i++)
            results[i].integer = (step->mode & VECTOR_COMPARE(a[i].real, b[i].real)) != 0;
    else if (step->is_unsigned)
        for (unsigned i = 0; i < WARP_LANES; i++)
            results[i].integer = (step->mode & VECTOR_COMPARE((uint64_t)a[i].integer, (uint64_t)b[i].integer)) != 0;
    else
        for (unsigned i = 0; i < WARP_LANES; i++)
            results[i].integer = (step->mode & VECTOR_COMPARE(a[i].integer, b[i].integer)) != 0;
}

/* As in C, a real loses its fraction and an integer wraps. */
static void cast_lanes(const struct simt_step *step, const union element *values, union element *results)
{
    bool from_real = dtype_is_float(step->source_dtype), to_real = dtype_is_float(step->dtype);
    memcpy(results, values, WARP_LANES * sizeof(*results));
    for (unsigned i = 0; from_real && !to_real && i < WARP_LANES; i++)
        results[i].real = trunc(values[i].real);
    if (from_real != to_real)
        dtype_cast(step->dtype, results, step->source_dtype, results, WARP_LANES);
}

static enum dtype get_signedness_dtype(enum dtype dtype, bool is_unsigned)
{
    static const enum dtype unsigned_dtypes[DTYPE_COUNT] = {
        [DTYPE_I8] = DTYPE_U8, [DTYPE_I16] = DTYPE_U16, [DTYPE_I32] = DTYPE_U32, [DTYPE_I64] = DTYPE_U64};
    return is_unsigned && unsigned_dtypes[dtype] ? unsigned_dtypes[dtype] : dtype;
}

static void convert_lanes(const struct simt_step *step, const struct lane_inputs *inputs, union element *results)
{
    dtype_round(get_signedness_dtype(step->dtype, step->is_unsigned), results,
                get_signedness_dtype(step->source_dtype, step->is_unsigned), inputs->values[0], WARP_LANES,
                (struct conversion){step->mode, .saturates = inputs->values[1]->integer != 0});
}

/* Converts between the values of `dtype` and their bits, as integers. */
static void reinterpret_lanes(enum dtype dtype, bool is_to_bits, const union element *values, union element *results)
{
    static const enum dtype integer_dtypes[] = {[1] = DTYPE_I8, [2] = DTYPE_I16, [4] = DTYPE_I32};
    uint8_t packed[WARP_LANES * sizeof(int64_t)];
    if (!dtype_is_float(dtype)) {
        memmove(results, values, WARP_LANES * sizeof(*results));
        return;
    }
    enum dtype integer_dtype = integer_dtypes[dtype_get_bytes(dtype)];
    dtype_store(is_to_bits ? dtype : integer_dtype, packed, values, WARP_LANES);
    dtype_load(is_to_bits ? integer_dtype : dtype, packed, results, WARP_LANES);
}

static void move_bit_field(const struct simt_step *step, const struct lane_inputs *inputs, union element *results)
{
    unsigned shift = (unsigned)step->offset % 64;
    reinterpret_lanes(step->source_dtype, true, inputs->values[0], results);
    for (unsigned i = 0; shift && i < WARP_LANES; i++) {
        uint64_t bits = (uint64_t)results[i].integer, low_bits = (uint64_t)inputs->values[1][i].integer % nw_bit(shift);
        results[i].integer = (int64_t)(step->op == SIMT_EXTRACT ? bits >> shift : bits << shift | low_bits);
    }
    reinterpret_lanes(step->dtype, false, results, results);
}

/* Redirects the first two sources to `extended`, where they are zero-extended. */
static void zero_extend_sources(enum dtype dtype, struct lane_inputs *inputs, union element extended[2][WARP_LANES])
{
    uint64_t mask = UINT64_MAX >> (64 - dtype_get_bits(dtype));
    for (size_t source = 0; source < 2 && !dtype_is_float(dtype); source++) {
        for (unsigned i = 0; i < WARP_LANES; i++)
            extended[source][i].integer = (int64_t)((uint64_t)inputs->values[source][i].integer & mask);
        inputs->values[source] = extended[source];
    }
}

static void compute_thread_indexes(const struct simt *unit, const struct warp *warp, enum simt_index index_kind,
                                   union element *results)
{
    if (index_kind >= INDEX_CYCLE) {
        uint64_t value = index_kind == INDEX_CYCLE ? warp->free_at : SIMT_STACK_ADDRESS + warp->frame_offset;
        simt_broadcast_value(results, (union element){(int64_t)value});
        return;
    }
    const uint32_t *dim = unit->fork->dim;
    uint32_t first = warp->number * WARP_LANES, x = first % dim[0], y = first / dim[0] % dim[1];
    for (uint32_t lane = 0, z = first / dim[0] / dim[1]; lane < WARP_LANES; lane++) {
        results[lane].integer = (const uint32_t[]){x, y, z, first + lane + 1, lane, warp->number}[index_kind];
        x = x + 1 < dim[0] ? x + 1 : 0;
        y = x ? y : y + 1 < dim[1] ? y + 1 : 0;
        z += !x && !y;
    }
}

/* A lane whose source is outside its group of `width` reads its own value. An inactive source gives a poison value. */
static void shuffle_lanes(const struct warp *warp, const struct simt_step *step, union element *results)
{
    const union element *values = get_source_lanes(warp, step, 0), *distances = get_source_lanes(warp, step, 1);
    union element poison = dtype_is_float(step->dtype) ? (union element){.real = NAN} : (union element){0x5a5a5a5a};
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        uint32_t width = ((uint32_t)get_source_lanes(warp, step, 2)[lane].integer - 1) % WARP_LANES + 1;
        uint32_t distance = (uint32_t)distances[lane].integer, group_lane = lane % width;
        uint32_t source_group_lane = (const uint32_t[]){distance % width, group_lane - distance, group_lane + distance,
                                                        group_lane ^ distance}[step->mode];
        uint32_t source = source_group_lane < width ? (lane - group_lane + source_group_lane) % WARP_LANES : lane;
        results[lane] = warp->mask >> source & 1 ? values[source] : poison;
    }
}

/* A tree reduction, rounded at each level. */
static void reduce_lanes(const struct warp *warp, const struct simt_step *step, union element *results)
{
    const union element *values = get_source_lanes(warp, step, 0);
    size_t count = 0;
    EACH_LANE (lane, warp->mask)
        results[count++] = values[lane];
    for (; count > 1; count -= count / 2) {
        struct lane_inputs halves = {.values = {results, results + count - count / 2, results}};
        get_kernel(step->mode, step->dtype, step->is_unsigned)(results, &halves, count / 2);
        narrow_values(step->dtype, results, results, count / 2);
    }
    simt_broadcast_value(results, results[0]);
}

void alu_execute_step(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    union element results[WARP_LANES], extended[2][WARP_LANES];
    struct lane_inputs inputs = {
        .values = {get_source_lanes(warp, step, 0), get_source_lanes(warp, step, 1), get_source_lanes(warp, step, 2)}};
    if (step->is_unsigned && step->op != SIMT_COMPARE)
        zero_extend_sources(step->source_dtype, &inputs, extended);
    switch (step->op) {
    case SIMT_MATH:
        evaluate_math_function(step->mode, warp->mask, inputs.values[0], inputs.values[1], results);
        break;
    case SIMT_CONVERT:
        convert_lanes(step, &inputs, results);
        break;
    case SIMT_EXTRACT:
    case SIMT_INSERT:
        move_bit_field(step, &inputs, results);
        break;
    case SIMT_COMPARE:
        compare_lanes(step, inputs.values[0], inputs.values[1], results);
        break;
    case SIMT_CAST:
        cast_lanes(step, inputs.values[0], results);
        break;
    case SIMT_INDEX:
        compute_thread_indexes(unit, warp, step->mode, results);
        break;
    case SIMT_SHUFFLE:
        shuffle_lanes(warp, step, results);
        break;
    case SIMT_BALLOT:
        simt_broadcast_value(results, (union element){warp->mask & alu_get_true_lanes(inputs.values[0])});
        break;
    case SIMT_REDUCE:
        reduce_lanes(warp, step, results);
        break;
    default:
        get_kernel(step->op, step->dtype, step->is_unsigned)(results, &inputs, WARP_LANES);
    }
    alu_write_results(warp, step, warp->mask, results);
    unsigned lane_count = (unsigned)__builtin_popcount(warp->mask);
    unit->arithmetic += lane_count;
    unit->flops += dtype_is_float(step->dtype) ? lane_count * ops[step->op].flops : 0;
}
