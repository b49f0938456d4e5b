/* The values of the instructions that stay within the registers. Arithmetic is that of the memory-based operations. */
#include <math.h>

#include "model/core/vector/register_file.h"
#include "model/core/vector/vector_kernels.h"

static uint32_t count_lanes(const struct register_execution *execution)
{
    return VECTOR_REGISTER_BYTES / execution->instruction->element_bytes;
}

static bool is_lane_active(const struct register_execution *execution, size_t lane)
{
    return execution->lanes->value.bytes[lane * execution->instruction->element_bytes];
}

/* The sources are a, then b or the scalar, then the previous result. */
static void run_kernel(const struct register_execution *execution, void *results)
{
    const struct register_instruction *instruction = execution->instruction;
    const void *sources[] = {execution->sources[0], execution->sources[1],
                             &get_register(execution->file, instruction->results[0])->value};
    union register_value scalars;
    if (instruction->has_scalar) {
        vector_broadcast(&scalars, &execution->operands.immediate, instruction->element_bytes, count_lanes(execution));
        sources[instruction->sources[0] ? 1 : 0] = &scalars;
    }
    vector_compute(operation_get_register(instruction->op)->kernel, &instruction->arithmetic, results, sources,
                   count_lanes(execution), 0);
}

static void scale_logarithm(struct register_execution *execution, double factor)
{
    const struct register_instruction *instruction = execution->instruction;
    union element values[VECTOR_REGISTER_BYTES / 2];
    run_kernel(execution, execution->results);
    dtype_load(instruction->arithmetic.dtype, execution->results, values, count_lanes(execution));
    for (uint32_t i = 0; i < count_lanes(execution); i++)
        values[i].real *= factor;
    dtype_store(instruction->arithmetic.dtype, execution->results, values, count_lanes(execution));
}

static void compare_elements(struct register_execution *execution)
{
    uint8_t outcomes[VECTOR_REGISTER_BYTES];
    run_kernel(execution, outcomes);
    execution->results[0] = (union register_value){};
    for (uint32_t lane = 0; lane < count_lanes(execution); lane++)
        execution->results[0].bytes[lane * execution->instruction->element_bytes] = outcomes[lane] ? MASK_TRUE : 0;
}

/* A cast, muls_cast or exp_sub. Each wide element has room for several narrow ones, of which `mode` selects one. A pair
 * of 4-bit elements counts as one, and so does the pair that it converts to or from. */
static void convert_elements(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    const struct vector_arithmetic *arithmetic = &instruction->arithmetic;
    uint32_t from_bits = dtype_get_bits(arithmetic->dtype), to_bits = dtype_get_bits(arithmetic->result_dtype);
    uint32_t group_size = nw_min(from_bits, to_bits) < 8 ? 2 : 1;
    uint32_t from_bytes = from_bits * group_size / 8, to_bytes = to_bits * group_size / 8;
    uint32_t stride = (uint32_t)nw_max(from_bytes, to_bytes), count = VECTOR_REGISTER_BYTES / stride;
    uint32_t from_offset = from_bytes < stride ? instruction->mode * from_bytes : 0;
    uint32_t to_offset = to_bytes < stride ? instruction->mode * to_bytes : 0;

    union register_value packed[2], converted;
    if (instruction->op == REG_MULS_CAST) {
        const struct vector_arithmetic in_f32 = {.dtype = DTYPE_F32, .result_dtype = DTYPE_F32};
        vector_broadcast(&packed[1], &execution->operands.immediate, from_bytes, count);
        vector_compute(OP_VMUL, &in_f32, packed, (const void *[]){execution->sources[0], &packed[1], nullptr}, count,
                       0);
    } else {
        for (size_t i = 0; i < NW_LENGTH(packed) && instruction->sources[i]; i++)
            copy_elements(packed[i].bytes, from_bytes, execution->sources[i]->bytes + from_offset, stride, from_bytes,
                          count);
    }
    vector_compute(instruction->op == REG_EXP_SUB ? OP_VEXP_SUB : OP_VCAST, arithmetic, &converted,
                   (const void *[]){&packed[0], &packed[1], nullptr}, (size_t)count * group_size, 0);
    execution->results[0] =
        instruction->merges ? get_register(execution->file, instruction->results[0])->value : (union register_value){};
    for (uint32_t i = 0; i < count; i++)
        if (execution->lanes->value.bytes[i * stride + from_offset])
            copy_element(execution->results[0].bytes + i * stride + to_offset, converted.bytes + i * to_bytes,
                         to_bytes);
}

/* Computes 32-bit elements in 64 bits. The second result is the high half, or a mask of the carries. */
static void compute_wide_integers(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    bool is_signed = instruction->arithmetic.dtype == DTYPE_I32, is_sub = instruction->op == REG_SUB_CARRY;
    for (size_t lane = 0; lane < count_lanes(execution); lane++) {
        uint64_t a = get_unsigned_element(execution->sources[0], 4, lane);
        uint64_t b = get_unsigned_element(execution->sources[1], 4, lane);
        bool carry = instruction->sources[2] ? execution->sources[2]->bytes[4 * lane] : is_sub;
        uint64_t wide = instruction->op != REG_MULL ? a + (is_sub ? (uint32_t)~b : b) + carry
                        : is_signed                 ? (uint64_t)((int64_t)(int32_t)a * (int32_t)b)
                                                    : a * b;
        uint32_t halves[] = {(uint32_t)wide, (uint32_t)(wide >> 32) * (instruction->op == REG_MULL ? 1 : MASK_TRUE)};
        for (size_t i = 0; i < NW_LENGTH(halves); i++)
            memcpy(execution->results[i].bytes + 4 * lane, &halves[i], 4);
    }
}

static void create_mask(struct register_execution *execution)
{
    uint32_t size = execution->instruction->element_bytes, lanes = count_lanes(execution);
    const uint32_t counts[MASK_PATTERN_COUNT] = {lanes, 1,   2,     3,     4,         8,         16, 32,
                                                 64,    128, lanes, lanes, lanes / 2, lanes / 4, 0};
    enum mask_pattern pattern = execution->instruction->mode;
    uint64_t count =
        nw_min(execution->instruction->op == REG_UPDATE_MASK ? execution->operands.immediate : counts[pattern], lanes);
    uint32_t step = pattern == MASK_M3 ? 3 : pattern == MASK_M4 ? 4 : 1;
    execution->results[0] = (union register_value){};
    for (size_t lane = 0; lane < count; lane += step)
        execution->results[0].bytes[lane * size] = MASK_TRUE;
}

/* Inactive elements count as the identity of `op`. */
static void reduce_elements(struct register_execution *execution, enum opcode op, uint32_t group_bytes)
{
    const struct register_instruction *instruction = execution->instruction;
    uint32_t size = instruction->element_bytes, count = count_lanes(execution);
    union register_value values;
    uint64_t identity = 0;
    if (op != OP_VADD)
        vector_get_identity(op, instruction->arithmetic.dtype, &identity);
    vector_broadcast(&values, &identity, size, count);
    for (uint32_t i = 0; i < REGISTER_WORDS; i++)
        values.words[i] ^= (values.words[i] ^ execution->sources[0]->words[i]) & execution->lanes->value.words[i];
    execution->results[0] = (union register_value){};
    vector_reduce(op, &instruction->arithmetic, execution->results, &values, count, group_bytes / size);
    if (op != OP_VADD && group_bytes == VECTOR_REGISTER_BYTES) {
        uint64_t index = vector_find_extremum(op, instruction->arithmetic.dtype, &values, count);
        copy_element(execution->results[0].bytes + size, &index, size);
    }
}

static void interleave_elements(struct register_execution *execution)
{
    size_t size = execution->instruction->element_bytes, half = count_lanes(execution) / 2;
    for (size_t result = 0; result < 2; result++) {
        for (size_t source = 0; source < 2; source++) {
            uint8_t *to = execution->results[result].bytes;
            const uint8_t *from = execution->sources[source]->bytes;
            if (execution->instruction->op == REG_INTERLEAVE)
                copy_elements(to + source * size, 2 * size, from + result * half * size, size, size, half);
            else
                copy_elements(to + source * half * size, size, from + result * size, 2 * size, size, half);
        }
    }
}

static void resize_elements(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    size_t size = instruction->element_bytes, count = count_lanes(execution);
    size_t half_offset = instruction->mode * VECTOR_REGISTER_BYTES / 2;
    const uint8_t *from = execution->sources[0]->bytes;
    uint8_t *to = execution->results[0].bytes;
    execution->results[0] = (union register_value){};
    if (instruction->op == REG_PACK) {
        copy_elements(to + half_offset, size / 2, from, size, size / 2, count);
        return;
    }
    copy_elements(to, 2 * size, from + half_offset, size, size, count / 2);
    for (size_t i = size; !dtype_is_unsigned(instruction->arithmetic.dtype) && i < VECTOR_REGISTER_BYTES; i += 2 * size)
        memset(to + i, to[i - 1] >> 7 ? UINT8_MAX : 0, size);
}

static void squeeze_elements(struct register_execution *execution)
{
    uint32_t size = execution->instruction->element_bytes;
    uint64_t active_count = 0;
    uint8_t *to = execution->results[0].bytes;
    execution->results[0] = (union register_value){};
    for (size_t lane = 0; lane < count_lanes(execution); lane++) {
        if (execution->instruction->op == REG_UNSQUEEZE) {
            copy_element(to + lane * size, &active_count, size);
            active_count += execution->sources[0]->bytes[lane * size] & 1;
        } else if (is_lane_active(execution, lane)) {
            copy_element(to + active_count++ * size, execution->sources[0]->bytes + lane * size, size);
        }
    }
    if (execution->instruction->mode)
        execution->file->squeezed_bytes = (uint32_t)active_count * size;
}

static void accumulate_histogram(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    uint16_t counts[UINT8_MAX + 1] = {}, bins[VECTOR_REGISTER_BYTES / 2];
    for (size_t lane = 0; lane < VECTOR_REGISTER_BYTES; lane++)
        counts[execution->sources[0]->bytes[lane]] += is_lane_active(execution, lane);
    for (size_t i = 1; instruction->mode & HISTOGRAM_CUMULATIVE && i < NW_LENGTH(counts); i++)
        counts[i] += counts[i - 1];
    memcpy(bins, &get_register(execution->file, instruction->results[0])->value, sizeof(bins));
    for (size_t i = 0; i < NW_LENGTH(bins); i++)
        bins[i] += counts[i + (instruction->mode & HISTOGRAM_HIGH_BINS ? NW_LENGTH(bins) : 0)];
    memcpy(execution->results, bins, sizeof(bins));
}

static void move_elements(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    const union register_value *const *sources = execution->sources;
    union register_value *result = execution->results;
    size_t size = instruction->element_bytes, count = count_lanes(execution);
    switch (instruction->op) {
    case REG_MOVE_MASK:
        const uint64_t bits[] = {execution->operands.immediate, (uint64_t)execution->operands.address};
        expand_mask_bits(result, (const uint8_t *)bits, size, 1);
        break;
    case REG_EXTRACT_MASK:
        expand_mask_bits(result, sources[0]->bytes + execution->operands.immediate * count / 8, size, 1);
        break;
    case REG_DUPLICATE:
        vector_broadcast(result, &execution->operands.immediate, size, count);
        break;
    case REG_BROADCAST:
        vector_broadcast(result, sources[0], size, count);
        break;
    case REG_SELECT:
        for (uint32_t i = 0; i < REGISTER_WORDS; i++)
            result->words[i] = sources[1]->words[i] ^
                               ((sources[0]->words[i] ^ sources[1]->words[i]) & execution->lanes->value.words[i]);
        break;
    case REG_PERMUTE:
        for (size_t lane = 0; lane < count; lane++)
            copy_element(result->bytes + lane * size,
                         sources[0]->bytes + get_unsigned_element(sources[1], size, lane) % count * size, size);
        break;
    case REG_ARANGE:
        run_kernel(execution, instruction->mode ? &result[1] : result);
        for (size_t lane = 0; instruction->mode && lane < count; lane++)
            copy_element(result->bytes + lane * size, result[1].bytes + (count - 1 - lane) * size, size);
        break;
    default:
        *result = *sources[0];
    }
}

void register_compute_values(struct register_execution *execution)
{
    static const enum opcode reductions[] = {OP_VADD, OP_VMAX, OP_VMIN};
    enum register_op op = execution->instruction->op;
    switch (op) {
    case REG_CREATE_MASK:
    case REG_UPDATE_MASK:
        create_mask(execution);
        break;
    case REG_COMPARE:
    case REG_COMPARES:
        compare_elements(execution);
        break;
    case REG_LOG2:
    case REG_LOG10:
        scale_logarithm(execution, op == REG_LOG2 ? M_LOG2E : M_LOG10E);
        break;
    case REG_CAST:
    case REG_MULS_CAST:
    case REG_EXP_SUB:
        convert_elements(execution);
        break;
    case REG_MULL:
    case REG_ADD_CARRY:
    case REG_SUB_CARRY:
        compute_wide_integers(execution);
        break;
    case REG_INTERLEAVE:
    case REG_DEINTERLEAVE:
        interleave_elements(execution);
        break;
    case REG_PACK:
    case REG_UNPACK:
        resize_elements(execution);
        break;
    case REG_SQUEEZE:
    case REG_UNSQUEEZE:
        squeeze_elements(execution);
        break;
    case REG_HISTOGRAM:
        accumulate_histogram(execution);
        break;
    case REG_REDUCE_SUM ... REG_REDUCE_MIN:
        reduce_elements(execution, reductions[op - REG_REDUCE_SUM], VECTOR_REGISTER_BYTES);
        break;
    case REG_REDUCE_BLOCK_SUM ... REG_REDUCE_BLOCK_MIN:
        reduce_elements(execution, reductions[op - REG_REDUCE_BLOCK_SUM], SCRATCH_BLOCK);
        break;
    case REG_REDUCE_PAIR_SUM:
        reduce_elements(execution, OP_VADD, 2 * execution->instruction->element_bytes);
        break;
    default:
        if (op == REG_ARANGE || !operation_get_register(op)->kernel)
            move_elements(execution);
        else
            run_kernel(execution, execution->results);
    }
}
