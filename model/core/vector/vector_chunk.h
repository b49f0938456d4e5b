/* A vector instruction executes in chunks: several short rows, or a part of a long one. */
#pragma once

#include "model/core/vector/vector_ops.h"
#include "model/protocol/scratch.h"

constexpr uint32_t MAX_CHUNK_TRANSFERS = 16;

/* The position within an instruction. */
struct vector_cursor {
    const struct instr *instr;
    struct vector_operand operands[4];
    unsigned operand_count;
    unsigned element_bytes;             /* of its widest type */
    uint32_t lane_count;                /* elements in a repeat */
    uint32_t row, element;              /* where the next chunk starts */
    struct scratch_transfer *transfers; /* MAX_CHUNK_TRANSFERS, of the chunk that the scratchpad last took */
};

struct vector_chunk {
    struct scratch_access access;
    struct vector_cursor cursor;
    uint32_t rows, elements; /* the latter per row */
    bool is_packed;          /* its rows share repeats, so `access` has transfers instead of rows */
};

void vector_init_cursor(struct vector_cursor *cursor, const struct instr *instr, uint32_t repeat_bytes,
                        struct scratch_transfer *transfers);

/* Fills in `chunk`, except for its `unit_cycles`. Returns whether it is the last. */
bool vector_get_next_chunk(struct vector_cursor *cursor, struct vector_chunk *chunk);
