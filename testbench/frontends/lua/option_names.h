/* The names of the options that a scenario's calls take. */
#pragma once

#include <stdint.h>

// clang-format off
#define EACH_OPTION(O)                                                                                               \
    /* Copies. */                                                                                                    \
    O(BURSTS, bursts) O(SRC_STRIDE, src_stride) O(DST_STRIDE, dst_stride) O(HINT, hint) O(ATOMIC, atomic)            \
    O(DTYPE, dtype) O(LAYOUT, layout) O(TRANSPOSE, transpose) O(CAST, cast) O(RELU, relu) O(SUB, sub)                \
    O(UNIT_FLAG, unit_flag) O(CLUSTER, cluster)                                                                      \
    /* The cube's fractal calls. */                                                                                  \
    O(MATRICES, matrices) O(SRC_MATRIX_STRIDE, src_matrix_stride) O(DST_MATRIX_STRIDE, dst_matrix_stride)            \
    O(ROW_STRIDE, row_stride) O(SMALL_BLOCKS, small_blocks) O(SCALE, scale) O(ZERO_POINT, zero_point)                \
    O(PARAMETER, parameter) O(PARAMETERS, parameters) O(HYBRID, hybrid) O(SPLIT_CHANNELS, split_channels)            \
    O(SPLIT, split) O(SRC_FRACTAL_STRIDE, src_fractal_stride) O(DST_FRACTAL_STRIDE, dst_fractal_stride)              \
    O(CHANNELS, channels) O(COLUMNS, columns) O(FIRST_ROW, first_row) O(FIRST_COLUMN, first_column)                  \
    O(DILATION_Y, dilation_y) O(DILATION_X, dilation_x) O(PAD_LEFT, pad_left) O(PAD_RIGHT, pad_right)                \
    O(PAD_TOP, pad_top) O(PAD_BOTTOM, pad_bottom) O(COMPACT, compact) O(FRACTAL, fractal) O(BIAS, bias)              \
    O(B_DTYPE, b_dtype) O(SCALED, scaled) O(HF32, hf32) O(GEMV, gemv) O(ALIGN_K, align_k)                            \
    /* Products and vector instructions. */                                                                          \
    O(ACCUMULATE, accumulate) O(A_STRIDE, a_stride) O(B_STRIDE, b_stride) O(C_STRIDE, c_stride) O(ROWS, rows)        \
    O(PER_ROW, per_row) O(DST_BLOCK_STRIDE, dst_block_stride) O(A_BLOCK_STRIDE, a_block_stride)                      \
    O(B_BLOCK_STRIDE, b_block_stride) O(C_BLOCK_STRIDE, c_block_stride) O(UNROLL, unroll) O(INSTANCE, instance)      \
    O(REPEATS, repeats) O(TO, to) O(ROUNDING, rounding) O(ORDER, order) O(OFFSET, offset) O(TABLE_BYTES, table_bytes)\
    O(SCALAR_FIRST, scalar_first) O(KEEP_SUBNORMALS, keep_subnormals) O(STOP_WHEN_EXHAUSTED, stop_when_exhausted)    \
    O(MERGE, merge) O(SATURATE, saturate) O(PAIRED, paired) O(DST_HIGH, dst_high) O(A_HIGH, a_high)                  \
    /* The shape of a conv. */                                                                                       \
    O(HEIGHT, height) O(WIDTH, width) O(IN_CHANNELS, in_channels) O(OUT_CHANNELS, out_channels)                      \
    O(KERNEL_HEIGHT, kernel_height) O(KERNEL_WIDTH, kernel_width) O(STRIDE_Y, stride_y) O(STRIDE_X, stride_x)        \
    /* nd_copy. */                                                                                                   \
    O(SIZES, sizes) O(SRC_STRIDES, src_strides) O(DST_STRIDES, dst_strides) O(PAD_BEFORE, pad_before)                \
    O(PAD_AFTER, pad_after) O(PAD, pad)                                                                              \
    /* fork. */                                                                                                      \
    O(THREADS, threads) O(ARGS, args) O(REGISTERS, registers) O(UB_SZ, ub_sz) O(BLOCK, block) O(GRID, grid)          \
    /* Buffers and tasks. */ \
    O(INITIALIZED, initialized)                                                                                         \
    O(SHAREABLE, shareable) O(CONSTANT, constant) O(CHIP, chip) O(QUEUE, queue) O(AFTER, after) O(BLOCKS, blocks)    \
    O(SUBS, subs) O(FFTS, ffts) O(PRELOAD, preload) O(AIC, aic) O(AIV, aiv) O(CPU, cpu) O(CORE, core)                \
    O(MEMCORE, memcore) O(TYPE, type) O(DIM, dim) O(X, x) O(Y, y) O(Z, z)

#define OPTION_ENUMERATOR(constant, name) OPTION_##constant,
enum option : uint8_t { NO_OPTION, EACH_OPTION(OPTION_ENUMERATOR) OPTION_COUNT };
// clang-format on
extern const char *const option_names[OPTION_COUNT];
