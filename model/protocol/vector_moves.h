/* Where a vector instruction that only moves elements takes each from. */
#pragma once

#include "model/protocol/scratch.h"
#include "model/protocol/vector_operands.h"

/* The address of `byte` in `row` of the operand `index`. */
static inline uint32_t vector_compute_address(const struct instr *instr, unsigned index, uint32_t row, uint32_t byte)
{
    struct scratch_stream stream = {.address = (uint32_t)vector_get_operand(instr, index)->address,
                                    .strides = instr->vector.strides[index]};
    return scratch_compute_address(&stream, row, byte);
}

/* Which of each 8 elements an OP_VGATHER_PATTERN selects. */
static inline uint8_t vector_get_pattern_bits(const struct instr *instr)
{
    static const uint8_t patterns[] = {0, 0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};
    return patterns[instr->vector.pattern];
}

/* Whether the instruction alone decides the source of each result, so that vector_visit_moves applies. */
static inline bool opcode_has_fixed_moves(enum opcode op)
{
    return op == OP_VCOPY || op == OP_VBROADCAST || op == OP_VBROADCAST_BLOCKS || op == OP_VTRANSPOSE ||
           op == OP_VTRANSPOSE_BLOCKS || op == OP_VINTERLEAVE || op == OP_VDEINTERLEAVE;
}

typedef void vector_move_visitor(void *context, uint64_t to, uint64_t from);

/* Visits the addresses of each element that is written, and of its source. */
void vector_visit_moves(const struct instr *instr, vector_move_visitor *visit, void *context);
