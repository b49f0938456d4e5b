/* Integer kernels. A lane holds the value of its element, or the bits of a u64. */
#include "model/core/vector/vector_lanes.h"
#include "model/protocol/combine.h"

__extension__ typedef __int128 int128;

struct integer_format {
    int64_t order_bias;  /* an exclusive or with it makes lanes compare as signed values */
    int64_t min, max;    /* as lanes */
    unsigned spare_bits; /* of a lane, above the element */
    bool is_unsigned, saturates;
};

static struct integer_format get_format(enum dtype dtype, bool saturates)
{
    bool is_unsigned = dtype_is_unsigned(dtype);
    unsigned spare_bits = 64 - dtype_get_bits(dtype);
    int64_t max = (int64_t)(UINT64_MAX >> (spare_bits + !is_unsigned));
    return (struct integer_format){
        dtype == DTYPE_U64 ? INT64_MIN : 0, is_unsigned ? 0 : -max - 1, max, spare_bits, is_unsigned, saturates};
}

static inline int128 get_exact_value(struct integer_format format, int64_t lane)
{
    return format.is_unsigned ? (int128)(uint64_t)lane : lane;
}

static int64_t combine_saturating(struct integer_format format, enum binary_op op, int64_t a, int64_t b)
{
    int128 x = get_exact_value(format, a), y = get_exact_value(format, b), exact = op == BINARY_ADD ? x + y : x - y;
    if (op == BINARY_MUL && __builtin_mul_overflow(x, y, &exact))
        return format.max;
    return exact < format.min ? format.min : exact > get_exact_value(format, format.max) ? format.max : (int64_t)exact;
}

/* For BINARY_ADD, BINARY_SUB and BINARY_MUL. */
static inline int64_t combine_lanes(struct integer_format format, enum binary_op op, int64_t a, int64_t b)
{
    if (format.saturates)
        return combine_saturating(format, op, a, b);
    uint64_t high_aligned = (uint64_t)combine_integers(op, a, b) << format.spare_bits;
    return format.is_unsigned ? (int64_t)(high_aligned >> format.spare_bits)
                              : (int64_t)high_aligned >> format.spare_bits;
}

static inline int64_t divide_lanes(struct integer_format format, int64_t a, int64_t b)
{
    if (format.is_unsigned)
        return b ? (int64_t)((uint64_t)a / (uint64_t)b) : 0;
    return b == -1 ? combine_lanes(format, BINARY_SUB, 0, a) : combine_integers(BINARY_DIV, a, b);
}

/* A signed value keeps its sign bit, unless `bits` exceeds the width. The vendor defines a negative count only below
 * minus the width, where the result is the sign of `a`. */
static inline int64_t shift_left(struct integer_format format, int64_t a, uint64_t bits)
{
    unsigned width = 64 - format.spare_bits;
    if (bits > width)
        return -(!format.is_unsigned && a < 0 && (int64_t)bits < -(int64_t)width);
    return ((bits < 64 ? (int64_t)((uint64_t)a << bits) : 0) & format.max) | (a & format.min);
}

static inline int64_t shift_right(struct integer_format format, int64_t a, uint64_t bits)
{
    if (format.is_unsigned)
        return bits < 64 ? (int64_t)((uint64_t)a >> bits) : 0;
    return a >> nw_min(bits, 63);
}

static inline int64_t compute_relu(struct integer_format format, int64_t a)
{
    return a < 0 && !format.is_unsigned ? 0 : a;
}

#define ADD(a, b) combine_lanes(format, BINARY_ADD, a, b)
#define SUB(a, b) combine_lanes(format, BINARY_SUB, a, b)
#define MUL(a, b) combine_lanes(format, BINARY_MUL, a, b)
#define BIASED(a) ((a) ^ format.order_bias)
#define FOR_EACH_LANE(expression)                                                         \
    for (size_t i = 0; i < count; i++) {                                                  \
        [[maybe_unused]] int64_t a = as[i].integer, b = bs[i].integer, c = cs[i].integer; \
        as[i].integer = (expression);                                                     \
    }                                                                                     \
    break

/* The results replace `as`. */
static void apply_operation(enum opcode op, const struct vector_arithmetic *arithmetic, struct integer_format format,
                            union element *as, const union element *bs, const union element *cs, size_t count,
                            uint32_t first_index)
{
    unsigned relation = arithmetic->relation;
    bool rounds = arithmetic->rounds_shift;
    // clang-format off
    switch (op) {
    case OP_VADD: case OP_VADDS: FOR_EACH_LANE(ADD(a, b));
    case OP_VSUB: case OP_VSUBS: FOR_EACH_LANE(SUB(a, b));
    case OP_VMUL: case OP_VMULS: FOR_EACH_LANE(MUL(a, b));
    case OP_VDIV: case OP_VDIVS: FOR_EACH_LANE(divide_lanes(format, a, b));
    case OP_VREC: FOR_EACH_LANE(divide_lanes(format, 1, a));
    case OP_VMAX: case OP_VMAXS: FOR_EACH_LANE(BIASED(a) > BIASED(b) ? a : b);
    case OP_VMIN: case OP_VMINS: FOR_EACH_LANE(BIASED(a) < BIASED(b) ? a : b);
    case OP_VFMA: case OP_VAXPY: case OP_VMUL_ADD_DST: FOR_EACH_LANE(ADD(MUL(a, b), c));
    case OP_VMUL_DST_ADD: FOR_EACH_LANE(ADD(MUL(a, c), b));
    case OP_VMUL_ADD_RELU: FOR_EACH_LANE(compute_relu(format, ADD(MUL(a, c), b)));
    case OP_VADD_RELU: FOR_EACH_LANE(compute_relu(format, ADD(a, b)));
    case OP_VSUB_RELU: FOR_EACH_LANE(compute_relu(format, SUB(a, b)));
    case OP_VABS: FOR_EACH_LANE(a < 0 && !format.is_unsigned ? SUB(0, a) : a);
    case OP_VABS_SUB: FOR_EACH_LANE(SUB(a, b) < 0 ? SUB(0, SUB(a, b)) : SUB(a, b));
    case OP_VNEG: FOR_EACH_LANE(SUB(0, a));
    case OP_VRELU: FOR_EACH_LANE(compute_relu(format, a));
    case OP_VIOTA: FOR_EACH_LANE(ADD(a, (int64_t)(first_index + i)));
    case OP_VAND: case OP_VANDS: FOR_EACH_LANE(a & b);
    case OP_VOR: case OP_VORS: FOR_EACH_LANE(a | b);
    case OP_VXOR: FOR_EACH_LANE(a ^ b);
    case OP_VSHL: case OP_VSHLS: FOR_EACH_LANE(shift_left(format, a, (uint64_t)b));
    case OP_VSHR: case OP_VSHRS:
        FOR_EACH_LANE(shift_right(format, a, (uint64_t)b) + (rounds && b && shift_right(format, a, (uint64_t)b - 1) & 1));
    default: FOR_EACH_LANE((relation & VECTOR_COMPARE(BIASED(a), BIASED(b))) != 0);
    }
    // clang-format on
}

void lanes_compute_integers(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                            const void *const sources[], size_t count, uint32_t first_index)
{
    union element lanes[3][VECTOR_KERNEL_BYTES];
    enum dtype dtypes[3], dtype = arithmetic->dtype, result_dtype = arithmetic->result_dtype;
    unsigned source_count = list_source_dtypes(op, arithmetic, dtypes);
    for (unsigned i = 0; i < source_count; i++)
        dtype_load(dtype, sources[i], lanes[i], count);
    /* An operation that converts does so from its exact result. */
    bool converts = result_dtype != dtype && !is_comparison(op);
    apply_operation(op, arithmetic, get_format(converts ? DTYPE_I64 : dtype, arithmetic->saturates_integers), lanes[0],
                    lanes[source_count > 1], lanes[source_count > 2 ? 2 : 0], count, first_index);
    if (converts)
        dtype_round(result_dtype, lanes[0], DTYPE_I64, lanes[0], count, get_conversion(arithmetic));
    dtype_store(is_comparison(op) ? DTYPE_U8 : result_dtype, results, lanes[0], count);
}

void lanes_reduce_integers(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                           const void *values, size_t count, size_t result_count)
{
    union element lanes[VECTOR_KERNEL_BYTES], odd_lanes[VECTOR_KERNEL_BYTES / 2];
    struct integer_format format = get_format(arithmetic->result_dtype, arithmetic->saturates_integers);
    dtype_load(arithmetic->dtype, values, lanes, count);
    for (; count > result_count; count -= count / 2) {
        for (size_t i = 0; i < count / 2; i++) {
            lanes[i] = lanes[2 * i];
            odd_lanes[i] = lanes[2 * i + 1];
        }
        lanes[count / 2] = lanes[count - 1]; /* an element without a partner moves up a level */
        apply_operation(op, arithmetic, format, lanes, odd_lanes, odd_lanes, count / 2, 0);
    }
    dtype_store(arithmetic->result_dtype, results, lanes, count);
}
