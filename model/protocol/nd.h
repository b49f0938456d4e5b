/* The shape of an N-dimensional copy from GM to a scratchpad. */
#pragma once

#include "model/protocol/instr.h"

constexpr int ND_MAX_DIMENSIONS = 5;

struct nd_dimension {
    uint32_t size;                          /* elements that come from the source */
    uint32_t padding_before, padding_after; /* elements of padding in the destination */
    uint64_t src_stride, dst_stride;        /* in bytes */
};

struct nd_shape {
    struct nd_dimension dimensions[ND_MAX_DIMENSIONS]; /* innermost first */
    uint32_t count, element_bytes;
    bool pads_with_nearest; /* element of the source, or else with `padding` */
    uint8_t padding[sizeof(union element)];
};

static inline uint64_t nd_get_padded_size(const struct nd_dimension *dimension)
{
    return (uint64_t)dimension->padding_before + dimension->size + dimension->padding_after;
}

/* Visits operands that cover exactly the bytes that an OP_ND_COPY writes (`is_write`) or reads. */
void nd_visit_operands(const struct instr *instr, bool is_write,
                       void (*visit)(void *context, const struct operand *operand), void *context);
