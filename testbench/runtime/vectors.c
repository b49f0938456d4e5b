/* The instructions of the vector pipe: their rows, masks and operands. */
#include <string.h>

#include "model/protocol/vector_operands.h"
#include "testbench/runtime/operands.h"
#include "testbench/runtime/operation_rules.h"
#include "testbench/runtime/vector_issue.h"
#include "testbench/runtime/vector_modes.h"
#include "testbench/runtime/vector_permutations.h"

constexpr int64_t MAX_ROWS = 1 << 24;
constexpr uint32_t REPEAT_BYTES = 256;
constexpr uint32_t MASK_BITS = 128;

static const char *const row_stride_names[] = {"dst_stride", "a_stride", "b_stride", "c_stride"};
static const char *const block_stride_names[] = {"dst_block_stride", "a_block_stride", "b_block_stride",
                                                 "c_block_stride"};

/* An instruction while it is built. Its operands are those in memory, from the result on. */
struct vector_builder {
    struct nw_core *core;
    const struct nw_vector *request;
    struct instr instr;
    unsigned operand_count;
    struct vector_operand operands[NW_MAX_VECTOR_OPERANDS];
    struct buffer_address addresses[NW_MAX_VECTOR_OPERANDS];
    uint32_t lane_count; /* of a repeat; 0 in the count form */
    uint32_t tail_count; /* in counter mode, the elements of a last, partial repeat */
};

const char *nw_get_vector_signature(enum opcode op)
{
    return opcode_is_vector(op) ? operation_get(op)->signature : nullptr;
}

static bool resolve_count_form(struct vector_builder *builder)
{
    struct nw_runtime *runtime = builder->core->runtime;
    const struct nw_vector *request = builder->request;
    bool has_short_index = builder->operands[0].role == ROLE_INDEXED && dtype_get_bytes(request->dtype) == 2;
    builder->instr.vector.rows = (uint32_t)get_option(request->rows, 1);
    builder->instr.vector.elements = (uint32_t)request->elements;
    return check_range(runtime, "the number of elements", request->elements, 1,
                       has_short_index ? 1 << 16 : UINT32_MAX) &&
           check_option(runtime, "rows", request->rows, 1, MAX_ROWS) &&
           (request->op != OP_VSORT ||
            ((request->elements % SORT_RECORDS == 0 ||
              fail_invalid(runtime, "vsort needs a multiple of %u elements, but got %" PRId64, SORT_RECORDS,
                           request->elements)) &&
             check_field(runtime, OP_VSORT, "elements", "the number of elements", (uint64_t)request->elements)));
}

static void set_prefix_mask(uint64_t mask[2], uint64_t count)
{
    mask[0] = count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
    mask[1] = count >= MASK_BITS ? UINT64_MAX : count > 64 ? (UINT64_C(1) << (count - 64)) - 1 : 0;
}

/* Sets the elements of each row to those of `mask`. */
static void select_elements(struct vector_builder *builder, const uint64_t mask[2])
{
    typeof(builder->instr.vector) *vector = &builder->instr.vector;
    uint64_t prefix[2];
    set_prefix_mask(prefix, builder->lane_count);
    uint64_t low = mask[0] & prefix[0], high = mask[1] & prefix[1];
    vector->elements = high ? 65 + nw_find_highest_bit(high) : low ? 1 + nw_find_highest_bit(low) : 0;
    vector->mask[0] = low;
    vector->mask[1] = high;
    set_prefix_mask(prefix, vector->elements);
    vector->has_mask = low != prefix[0] || high != prefix[1];
    /* The 950 writes a result for every block or pair of a repeat, whatever the mask. */
    enum vector_role role = builder->operands[0].role;
    if (vector->elements && (vector->has_mask || vector->elements < builder->lane_count) &&
        builder->core->runtime->instruction_set == ISA_ASCEND950 && (role == ROLE_PER_BLOCK || role == ROLE_PER_PAIR))
        vector->has_mask = vector->fills_empty_groups = true;
}

static bool resolve_repeat_form(struct vector_builder *builder)
{
    struct nw_core *core = builder->core;
    struct nw_runtime *runtime = core->runtime;
    const struct nw_vector *request = builder->request;
    typeof(builder->instr.vector) *vector = &builder->instr.vector;
    if (!check_range(runtime, "mask_kind", request->mask_kind, NW_MASK_CONTINUOUS, NW_MASK_STATE) ||
        !check_target(runtime, NW_TARGET_ASCEND, "a call with repeats or a mask", "rows") ||
        !check_option(runtime, "repeats", request->rows, 0, MAX_ROWS))
        return false;
    if (!operation_find_field(runtime->instruction_set, request->op, "stride"))
        return fail_invalid(runtime, "%s takes neither repeats nor a mask", opcode_names[request->op]);
    uint32_t lane_count =
        REPEAT_BYTES / (uint32_t)nw_max(dtype_get_bytes(vector->dtype), dtype_get_bytes(vector->result_dtype));
    builder->lane_count = vector->index_stride = lane_count;
    bool counts = nw_core_is_in_counter_mode(core);
    uint64_t mask[] = {request->mask[0], request->mask[1]};
    if (request->mask_kind == NW_MASK_CONTINUOUS) {
        if (!check_range(runtime, "the number of elements", request->elements, 0, counts ? UINT32_MAX : lane_count))
            return false;
        set_prefix_mask(mask, (uint64_t)request->elements);
        mask[0] = counts ? (uint64_t)request->elements : mask[0];
    }
    const struct vector_modes *modes = apply_vector_mask(core, request->mask_kind, mask);
    vector->rows = (uint32_t)get_option(request->rows, 1);
    if (counts) {
        uint32_t total = (uint32_t)modes->mask[0];
        vector->rows = total > lane_count ? total / lane_count : 1;
        vector->elements = (uint32_t)nw_min(total, lane_count);
        builder->tail_count = total > lane_count ? total % lane_count : 0;
        return true;
    }
    if (lane_count <= MASK_BITS)
        select_elements(builder, modes->mask);
    else if (request->mask_kind == NW_MASK_CONTINUOUS)
        vector->elements = (uint32_t)request->elements;
    else
        return fail_illegal(runtime, "a mask has %u bits, but a repeat of %s has %u elements; give a count", MASK_BITS,
                            dtype_names[request->dtype], lane_count);
    return check_field(runtime, request->op, "repeats", "repeats", vector->rows);
}

static bool resolve_rows(struct vector_builder *builder)
{
    struct nw_runtime *runtime = builder->core->runtime;
    const struct nw_vector *request = builder->request;
    struct instr *instr = &builder->instr;
    const char *signature = operation_get(request->op)->signature;
    instr->vector.per_row = request->per_row;
    builder->operand_count = vector_describe_operands(instr, builder->operands);
    if (request->per_row && (builder->operand_count <= 2 || signature[strlen(signature) - 1] != ROLE_VECTOR))
        return fail_invalid(runtime, "%s has no option 'per_row'", opcode_names[request->op]);
    if (!(request->mask_kind ? resolve_repeat_form : resolve_count_form)(builder))
        return false;
    bool splits_byte =
        (instr->vector.elements | builder->tail_count) % 2 ||
        ((instr->vector.mask[0] ^ instr->vector.mask[0] >> 1) | (instr->vector.mask[1] ^ instr->vector.mask[1] >> 1)) &
            UINT64_MAX / 3;
    return !splits_byte ||
           nw_min(dtype_get_bits(instr->vector.dtype), dtype_get_bits(instr->vector.result_dtype)) >= 8 ||
           fail_illegal(runtime, "%s of a 4-bit type needs both elements of each byte, so an even count or mask",
                        opcode_names[request->op]);
}

/* Whether the rows of `operand` follow each other with no padding to whole blocks. */
static bool is_packed(struct vector_operand operand)
{
    return operand.per_row || operand.role == ROLE_BITS || operand.role == ROLE_PER_BLOCK ||
           operand.role == ROLE_PER_PAIR || operand.role == ROLE_BLOCK_OFFSETS;
}

static uint64_t get_row_alignment(const struct vector_builder *builder, unsigned index)
{
    struct vector_operand operand = builder->operands[index];
    return is_packed(operand) || builder->request->is_element_aligned[index] ? operand.unit_bytes : MEM_BEAT;
}

static uint64_t get_start_alignment(const struct vector_builder *builder, unsigned index)
{
    struct vector_operand operand = builder->operands[index];
    if (!index && operand.role == ROLE_PER_BLOCK)
        return (uint64_t)operand.unit_bytes * (REPEAT_BYTES / MEM_BEAT);
    return operand.per_row || builder->request->is_element_aligned[index] ? operand.unit_bytes : MEM_BEAT;
}

static bool check_strides(const struct vector_builder *builder, unsigned index)
{
    struct nw_runtime *runtime = builder->core->runtime;
    enum opcode op = builder->request->op;
    struct vector_operand operand = builder->operands[index];
    struct nw_option row = builder->request->row_strides[index], block = builder->request->block_strides[index];
    if (!row.is_set && !block.is_set)
        return true;
    if (vector_role_is_data_dependent(operand.role) || (block.is_set && (is_packed(operand) || op == OP_VTRANSPOSE)))
        return fail_invalid(runtime, "%s does not apply to this operand of %s",
                            (block.is_set ? block_stride_names : row_stride_names)[index], opcode_names[op]);
    return check_stride(runtime, block_stride_names[index], block, MEM_BEAT) &&
           check_stride(runtime, row_stride_names[index], row, get_row_alignment(builder, index)) &&
           (!builder->lane_count ||
            (check_field(runtime, op, "block_stride", block_stride_names[index], get_option(block, 0) / MEM_BEAT) &&
             check_field(runtime, op, "stride", row_stride_names[index], get_option(row, 0) / MEM_BEAT)));
}

static uint64_t get_row_bytes(const struct vector_builder *builder, unsigned index)
{
    struct vector_operand operand = builder->operands[index];
    return vector_count_bytes(operand, operand.role == ROLE_TRANSPOSED ? builder->instr.vector.rows
                                       : builder->instr.vector.fills_empty_groups && !index
                                           ? builder->lane_count
                                           : builder->instr.vector.elements);
}

static bool resolve_strides(struct vector_builder *builder, unsigned index)
{
    struct vector_operand operand = builder->operands[index];
    struct nw_option row = builder->request->row_strides[index], block = builder->request->block_strides[index];
    if (!check_strides(builder, index))
        return false;
    uint64_t row_bytes = get_row_bytes(builder, index), block_stride = get_option(block, MEM_BEAT);
    uint64_t full_bytes = builder->lane_count ? vector_count_bytes(operand, builder->lane_count) : row_bytes;
    uint64_t packed_stride =
        is_packed(operand) ? full_bytes : nw_div_ceil(full_bytes, MEM_BEAT) * nw_max(block_stride, MEM_BEAT);
    if (full_bytes <= MEM_BEAT)
        block_stride = MEM_BEAT;
    builder->instr.vector.strides[index] =
        (struct strides){(uint32_t)get_option(row, nw_min(packed_stride, MAX_STRIDE)), (uint32_t)block_stride};
    return block_stride == MEM_BEAT || row_bytes % MEM_BEAT == 0 ||
           (builder->lane_count && builder->lane_count <= MASK_BITS) ||
           fail_invalid(builder->core->runtime, "%s needs rows of whole blocks of %d bytes, but they have %" PRIu64,
                        block_stride_names[index], MEM_BEAT, row_bytes);
}

static bool place_operand(struct vector_builder *builder, unsigned index)
{
    struct vector_operand operand = builder->operands[index];
    if (operand.role == ROLE_ACCUMULATOR) {
        builder->addresses[index] = builder->addresses[0];
        builder->instr.vector.strides[index] = builder->instr.vector.strides[0];
        return true;
    }
    return decode_vector_operand(builder->core, &builder->instr, builder->request->operands[index],
                                 &builder->addresses[index]) &&
           resolve_strides(builder, index) &&
           check_extent(builder->core->runtime, builder->addresses[index], 1, get_start_alignment(builder, index));
}

/* The most that a data-dependent operand may hold. */
static struct operand compute_limit(const struct vector_builder *builder, unsigned index)
{
    struct buffer_address address = builder->addresses[index];
    uint64_t rest = address.buffer->bytes - (uint64_t)address.offset;
    return make_single_burst(builder->operands[index].role == ROLE_TABLE
                                 ? get_option(builder->request->table_bytes, rest)
                                 : nw_min(rest, builder->instr.vector.rows * get_row_bytes(builder, index)));
}

/* The bytes that an operand touches, or with a mask their bounds. It has no bursts if they are not evenly spaced. */
static struct operand compute_shape(const struct vector_builder *builder, unsigned index)
{
    const struct instr *instr = &builder->instr;
    enum vector_role role = builder->operands[index].role;
    struct strides strides = instr->vector.strides[index];
    uint64_t bytes = get_row_bytes(builder, index), block_count = bytes / MEM_BEAT;
    uint32_t rows = !strides.row ? 1 : role == ROLE_TRANSPOSED ? instr->vector.elements : instr->vector.rows;
    if (vector_role_is_data_dependent(role))
        return compute_limit(builder, index);
    if (strides.block == MEM_BEAT || !strides.block)
        return (struct operand){
            .bytes = strides.block ? bytes : nw_min(bytes, MEM_BEAT), .stride = strides.row, .bursts = rows};
    if (instr->vector.has_mask)
        return (struct operand){.bytes = (bytes - 1) / MEM_BEAT * strides.block + (bytes - 1) % MEM_BEAT + 1,
                                .stride = strides.row,
                                .bursts = rows};
    if (rows == 1 || strides.row == MEM_BEAT)
        return (struct operand){
            .bytes = (uint64_t)rows * MEM_BEAT, .stride = strides.block, .bursts = (uint32_t)block_count};
    bool is_even = strides.row == block_count * strides.block && rows * block_count <= UINT32_MAX;
    return (struct operand){
        .bytes = MEM_BEAT, .stride = strides.block, .bursts = is_even ? (uint32_t)(rows * block_count) : 0};
}

/* Whether bursts alone cannot describe some operand of the repeat form, but its mask can. */
static bool needs_mask(const struct vector_builder *builder)
{
    for (unsigned i = 0; i < builder->operand_count && builder->lane_count <= MASK_BITS; i++)
        if (builder->instr.vector.strides[i].block != MEM_BEAT &&
            (get_row_bytes(builder, i) % MEM_BEAT || !compute_shape(builder, i).bursts))
            return true;
    return false;
}

/* False after a failure, or with the status unset if an operand's bytes are not evenly spaced. */
static bool resolve_operands(struct vector_builder *builder)
{
    struct instr *instr = &builder->instr;
    if (builder->lane_count && !instr->vector.has_mask && needs_mask(builder)) {
        set_prefix_mask(instr->vector.mask, instr->vector.elements);
        instr->vector.has_mask = true;
    }
    for (unsigned i = 0; i < builder->operand_count; i++) {
        struct operand shape = compute_shape(builder, i);
        if (!shape.bursts || !resolve_operand(builder->core->runtime, builder->addresses[i], shape,
                                              get_row_alignment(builder, i), i ? &instr->from[i - 1] : &instr->to))
            return false;
    }
    return true;
}

/* Issues the next `rows` rows. */
static bool issue_rows(struct vector_builder *builder, uint32_t rows)
{
    struct instr *instr = &builder->instr;
    instr->vector.rows = rows;
    if (!resolve_operands(builder) || issue_instruction(builder->core, instr))
        return false;
    for (unsigned i = 0; i < builder->operand_count; i++)
        if (builder->operands[i].role != ROLE_TABLE)
            builder->addresses[i].offset += (int64_t)rows * instr->vector.strides[i].row;
    instr->vector.first_index += rows * instr->vector.index_stride;
    return true;
}

/* Issues one call as a vector function of several instructions, which take the same time: single rows, so that the
 * checker sees exactly which bytes they touch; or whole repeats and then the partial one. */
static enum nw_status issue_in_parts(struct vector_builder *builder, nw_site site)
{
    struct nw_core *core = builder->core;
    struct nw_runtime *runtime = core->runtime;
    typeof(builder->instr.vector) *vector = &builder->instr.vector;
    if (builder->operands[0].role == ROLE_COMPACTED) {
        fail_invalid(runtime, "%s needs evenly spaced blocks and whole repeats; give it rows of a count each",
                     opcode_names[builder->instr.op]);
        return runtime->status;
    }
    if (!check_target(runtime, NW_TARGET_ASCEND, "a block stride that leaves rows unevenly spaced",
                      "a call for each row") ||
        nw_begin_vector_function(core, site, false, 0))
        return runtime->status;
    bool is_issued = true;
    for (uint32_t rows = vector->rows, step = resolve_operands(builder) ? rows : 1; rows && is_issued; rows -= step)
        is_issued = !runtime->status && issue_rows(builder, step);
    if (is_issued && builder->tail_count) {
        vector->elements = builder->tail_count;
        vector->has_mask = false;
        is_issued = issue_rows(builder, 1);
    }
    if (is_issued)
        return nw_end_vector_function(core, site);
    nw_cancel_vector_function(core);
    return runtime->status;
}

enum nw_status nw_issue_vector(struct nw_core *core, nw_site site, const struct nw_vector *vector)
{
    struct nw_runtime *runtime = core->runtime;
    struct vector_builder builder = {.core = core, .request = vector};
    struct instr *instr = &builder.instr;
    if (!begin_vector_instruction(core, site, vector, instr) ||
        !(vector->op != OP_VMERGE || fail_invalid(runtime, "vmerge is issued by nw_issue_merge")) ||
        !(vector->op != OP_VTRANSPOSE_BLOCKS ||
          fail_invalid(runtime, "vtranspose_blocks is issued by nw_issue_block_transpose")))
        return runtime->status;
    if (operation_has_second_result(operation_get(vector->op)))
        return issue_result_pair(core, site, vector, instr);
    if (!check_option(runtime, "table_bytes", vector->table_bytes, 1, NW_MAX_BUFFER_BYTES) || !resolve_rows(&builder))
        return runtime->status;
    if (vector->resets_mask)
        reset_vector_modes(core);
    if (!instr->vector.rows || !instr->vector.elements) /* the vendor defines these to do nothing */
        return NW_STATUS_OK;
    for (unsigned i = 0; i < builder.operand_count; i++)
        if (!place_operand(&builder, i))
            return runtime->status;
    if (builder.tail_count || !resolve_operands(&builder))
        return runtime->status ? runtime->status : issue_in_parts(&builder, site);
    if (instr->vector.fills_empty_groups)
        instr->vector.elements = builder.lane_count;
    return issue_with_status(core, instr);
}
