/* The values of vector operations, on packed elements: a chunk of memory or a register. */
#pragma once

#include "model/protocol/instr.h"

constexpr size_t VECTOR_KERNEL_BYTES = 2048; /* the maximum size of any operand of one call */

/* results[i] = op(sources[0][i], ...) for an operation whose unit is not UNIT_REDUCE or UNIT_PERMUTE. `sources` are in
 * the order of the signature, with every scalar, per-row and per-block operand already broadcast. A ROLE_MASK or
 * ROLE_BITS operand, source or result, has a byte for each element. `results` may equal a source of the same width.
 * OP_VIOTA adds `first_index + i` to its source. */
void vector_compute(enum opcode op, const struct vector_arithmetic *arithmetic, void *results,
                    const void *const sources[], size_t count, uint32_t first_index);

/* Reduces each `group_size` adjacent elements of `values` to one of `results`, as a binary tree of adjacent pairs in
 * the result's type; the last group may be short. `op` is OP_VADD, OP_VMAX or OP_VMIN. */
void vector_reduce(enum opcode op, const struct vector_arithmetic *arithmetic, void *results, const void *values,
                   size_t count, size_t group_size);

/* Returns the first index of the maximum (OP_VMAX) or minimum (OP_VMIN) of `values`, or of their first NaN. */
size_t vector_find_extremum(enum opcode op, enum dtype dtype, const void *values, size_t count);

/* Writes to `element` the value that does not change a reduction by `op`. */
void vector_get_identity(enum opcode op, enum dtype dtype, void *element);

/* Fills `results` with `count` copies of `element`, which has `size` bytes. */
void vector_broadcast(void *results, const void *element, size_t size, size_t count);
