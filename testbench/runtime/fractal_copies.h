/* What the calls of cube.h share. Each becomes one or more copies, so that every operand is a set of bursts. */
#pragma once

#include "testbench/runtime/copies.h"

constexpr int64_t MAX_MATRIX_SIDE = 1 << 21;

/* One side of a copy. */
struct copy_side {
    struct buffer_address address;
    struct operand shape;
};

/* A matrix copy with decoded addresses. */
struct matrix_call {
    struct nw_core *core;
    const struct nw_matrix_copy *request;
    struct buffer_address dst, src; /* of the current matrix */
    struct instr instr;             /* what all its instructions share */
};

/* A copy of elements of `dtype` that `call` names. */
struct instr make_fractal_copy(enum opcode call, enum dtype dtype);
/* Validates the arguments that every matrix copy has. */
[[nodiscard]] bool begin_matrix_call(struct matrix_call *call, enum opcode op);
/* Calls `issue_matrix` for each matrix. */
enum nw_status issue_matrices(struct matrix_call *call, bool (*issue_matrix)(const struct matrix_call *call));
/* Sets the operands of `instr`, with the alignment of each memory. */
[[nodiscard]] bool resolve_sides(struct nw_runtime *runtime, struct copy_side dst, struct copy_side src,
                                 struct instr *instr);
/* Fails unless `address` is in one of `spaces`, a bit set, which `space_list` names. */
bool check_memory(struct nw_runtime *runtime, enum opcode op, const char *argument, struct buffer_address address,
                  uint32_t spaces, const char *space_list);

static inline struct buffer_address offset_address(struct buffer_address address, int64_t bytes)
{
    return (struct buffer_address){address.buffer, address.offset + bytes};
}

static inline struct operand make_bursts(uint64_t bursts, uint64_t bytes, uint64_t stride)
{
    return (struct operand){.bytes = bytes, .stride = stride, .bursts = (uint32_t)bursts};
}

/* The elements in a row of a fractal. */
static inline uint32_t get_fractal_width(enum dtype dtype)
{
    return 8 * FRACTAL_ROW_BYTES / dtype_get_bits(dtype);
}

static inline struct tiling make_nz_tiling(uint64_t origin, uint64_t row_stride, uint64_t width, uint64_t block_stride)
{
    return (struct tiling){(uint32_t)origin,
                           (uint32_t)row_stride,
                           0,
                           (uint32_t)block_stride,
                           UNDIVIDED,
                           (uint8_t)nw_find_highest_bit(width)};
}

/* The layout of ZZ or NZ that an mmad expects of A. */
static inline enum burst_order get_a_order(const struct nw_runtime *runtime)
{
    return runtime->instruction_set == ISA_ASCEND910B ? BURST_ROW_BAND : BURST_COLUMN_BLOCK;
}
