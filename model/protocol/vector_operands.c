#include "model/protocol/vector_operands.h"

static struct vector_operand describe_operand(const struct instr *instr, enum vector_role role, enum dtype dtype)
{
    uint8_t size = (uint8_t)dtype_get_bytes(dtype), block_shift = (uint8_t)nw_find_highest_bit(MEM_BEAT / size);
    switch (role) {
    case ROLE_MASK:
    case ROLE_BITS:
        return (struct vector_operand){DTYPE_U8, role, 1, role == ROLE_BITS ? 3 : 0, false};
    case ROLE_OFFSETS:
    case ROLE_BLOCK_OFFSETS:
        return (struct vector_operand){DTYPE_U32, role, 4, role == ROLE_OFFSETS ? 0 : block_shift, false};
    case ROLE_PER_BLOCK:
    case ROLE_PER_PAIR:
        return (struct vector_operand){dtype, role, size, role == ROLE_PER_PAIR ? 1 : block_shift, false};
    case ROLE_INDEXED:
        return (struct vector_operand){dtype, role, instr->vector.order == ORDER_ONLY_INDEX ? 4 : 2 * size, 0, true};
    case ROLE_RECORDS:
    case ROLE_QUEUES:
        return (struct vector_operand){dtype, role, RECORD_BYTES, 0, false};
    default:
        return (struct vector_operand){dtype, role, size, dtype_get_bits(dtype) < 8, role == ROLE_PER_ROW};
    }
}

unsigned vector_describe_operands(const struct instr *instr, struct vector_operand operands[4])
{
    unsigned count = 0;
    for (const char *role = operation_get(instr->op)->signature; *role; role++) {
        if (*role == ROLE_SCALAR || *role == ROLE_RELATION || *role == ROLE_PATTERN || *role == ROLE_SECOND_RESULT)
            continue;
        enum dtype dtype = count && *role != ROLE_ACCUMULATOR ? instr->vector.dtype : instr->vector.result_dtype;
        operands[count++] = describe_operand(instr, instr->vector.per_row && !role[1] ? ROLE_PER_ROW : *role, dtype);
    }
    return count;
}

bool vector_is_unit_active(const struct instr *instr, struct vector_operand operand, uint32_t unit)
{
    if (operand.per_row || (instr->vector.fills_empty_groups && operand.group_shift))
        return true;
    for (uint32_t index = unit << operand.group_shift; index < (unit + 1) << operand.group_shift; index++)
        if (vector_is_active(instr, index))
            return true;
    return false;
}

/* Visits each run of adjacent active bytes in a row, as an operand with a burst for each row. */
static void visit_masked_operand(const struct instr *instr, struct vector_operand operand, unsigned index,
                                 vector_range_visitor *visit, void *context)
{
    struct operand run = *vector_get_operand(instr, index);
    uint64_t base = run.address, row_bytes = vector_count_bytes(operand, instr->vector.elements);
    run.bytes = 0;
    for (uint32_t unit = 0, byte = 0; byte < row_bytes; unit++, byte += operand.unit_bytes) {
        if (!vector_is_unit_active(instr, operand, unit))
            continue;
        uint64_t address = base + (uint64_t)(byte / MEM_BEAT) * instr->vector.strides[index].block + byte % MEM_BEAT;
        if (run.bytes && address != run.address + run.bytes) {
            visit(context, &run);
            run.bytes = 0;
        }
        run.address = run.bytes ? run.address : address;
        run.bytes += operand.unit_bytes;
    }
    visit(context, &run);
}

static void visit_queues(const struct instr *instr, vector_range_visitor *visit, void *context)
{
    struct operand last = instr->to;
    last.address = instr->vector.merge.last_address;
    last.bytes = (uint64_t)instr->vector.merge.lengths[3] * RECORD_BYTES;
    last.bursts = last.bytes ? instr->vector.rows : 0;
    last.stride = (uint64_t)instr->vector.elements * RECORD_BYTES;
    for (unsigned i = 0; i <= NW_LENGTH(instr->from); i++) {
        const struct operand *queue = i < NW_LENGTH(instr->from) ? &instr->from[i] : &last;
        if (queue->bursts)
            visit(context, queue);
    }
}

static void visit_listed_blocks(const struct instr *instr, unsigned index, vector_range_visitor *visit, void *context)
{
    struct operand block = *vector_get_operand(instr, index);
    block.bytes = vector_get_list_bytes(instr->vector.dtype);
    block.stride = instr->vector.strides[index].row;
    block.bursts = block.stride ? instr->vector.rows : 1;
    for (uint32_t i = 0; i < LIST_BLOCKS; i++) {
        block.address = instr->vector.block_lists->addresses[index][i];
        visit(context, &block);
    }
}

void vector_visit_ranges(const struct instr *instr, unsigned index, vector_range_visitor *visit, void *context)
{
    struct vector_operand operands[4];
    if (index >= vector_describe_operands(instr, operands))
        return;
    if (operands[index].role == ROLE_QUEUES)
        visit_queues(instr, visit, context);
    else if (operands[index].role == ROLE_BLOCK_LIST)
        visit_listed_blocks(instr, index, visit, context);
    else if (instr->vector.has_mask && !vector_role_is_data_dependent(operands[index].role))
        visit_masked_operand(instr, operands[index], index, visit, context);
    else if (vector_get_operand(instr, index)->bursts)
        visit(context, vector_get_operand(instr, index));
}
