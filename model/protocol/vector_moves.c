#include "model/protocol/vector_moves.h"

static void visit_row_moves(const struct instr *instr, uint32_t size, vector_move_visitor *visit, void *context)
{
    struct vector_operand operands[4] = {};
    vector_describe_operands(instr, operands);
    for (uint32_t row = 0; row < instr->vector.rows; row++) {
        for (uint32_t i = 0; i < instr->vector.elements; i++) {
            uint32_t source_index = operands[1].per_row ? 0 : i >> operands[1].group_shift;
            if (instr->op == OP_VTRANSPOSE)
                visit(context, vector_compute_address(instr, 0, i, row * size),
                      vector_compute_address(instr, 1, row, i * size));
            else if (vector_is_active(instr, i))
                visit(context, vector_compute_address(instr, 0, row, i * size),
                      vector_compute_address(instr, 1, row, source_index * size));
        }
    }
}

/* Column `j` of the source's 16 blocks fills the result's block `j`, or for 32-bit elements two blocks. */
static void visit_block_transpose(const struct instr *instr, uint32_t size, vector_move_visitor *visit, void *context)
{
    const struct block_lists *lists = instr->vector.block_lists;
    uint32_t block_elements = vector_get_list_bytes(instr->vector.dtype) / size;
    for (uint32_t row = 0; row < instr->vector.rows; row++)
        for (uint32_t i = 0; i < LIST_BLOCKS * block_elements; i++)
            visit(context,
                  lists->addresses[0][i / block_elements] + row * instr->vector.strides[0].row +
                      i % block_elements * size,
                  lists->addresses[1][i % LIST_BLOCKS] + row * instr->vector.strides[1].row + i / LIST_BLOCKS * size);
}

/* The call's second instruction writes both results, since the first result may replace a source. */
static void visit_interleaving(const struct instr *instr, uint32_t size, vector_move_visitor *visit, void *context)
{
    const uint64_t results[] = {instr->vector.pair.first_address, instr->to.address};
    uint64_t count = instr->vector.pair.is_second ? instr->vector.elements : 0;
    for (uint64_t i = 0; i < 2 * count; i++) {
        if (instr->op == OP_VINTERLEAVE)
            visit(context, results[i / count] + i % count * size, instr->from[i % 2].address + i / 2 * size);
        else
            visit(context, results[i % 2] + i / 2 * size, instr->from[i / count].address + i % count * size);
    }
}

void vector_visit_moves(const struct instr *instr, vector_move_visitor *visit, void *context)
{
    uint32_t size = dtype_get_bytes(instr->vector.dtype);
    if (instr->op == OP_VTRANSPOSE_BLOCKS)
        visit_block_transpose(instr, size, visit, context);
    else if (instr->op == OP_VINTERLEAVE || instr->op == OP_VDEINTERLEAVE)
        visit_interleaving(instr, size, visit, context);
    else
        visit_row_moves(instr, size, visit, context);
}
