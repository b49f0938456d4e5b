/* The calls that move matrices in the cube's fractal layouts, on an Ascend. runtime.h includes this file. Valid as C
 * and as C++. docs/cube.md describes the layouts.
 *
 * Every stride is in bytes from start to start, and is packed by default. As in the vendor's calls, a count of 0 issues
 * nothing. A start position or index is the caller's address arithmetic. */
#pragma once

#include "testbench/runtime/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A matrix of `rows` by `columns` in its source. Each side's stride separates its bursts: the rows of an ND matrix, or
 * the column blocks of an NZ matrix, whose rows are rounded up to 16 by default. */
struct nw_matrix_copy {
    nw_address dst, src;
    int64_t rows, columns;
    enum dtype dtype;
    struct nw_option src_stride, dst_stride;
    struct nw_option row_stride; /* within a block of the NZ side; of OP_ND_TO_NZ, and of a Fixpipe that transposes */
    struct nw_option matrices, src_matrix_stride, dst_matrix_stride; /* the strides may be negative */
    struct nw_option hint;                                           /* enum mem_hint */
    bool transpose;    /* the ND side is column-major (DN); OP_LOAD_2D writes the NZ layout of the transpose */
    bool small_blocks; /* of OP_ND_TO_NZ: one block of 4 elements (enableSmallC0) */
};

/* OP_ND_TO_NZ     DataCopy with Nd2NzParams or Dn2NzParams: `rows` is nValue and `columns` dValue.
 * OP_NZ_TO_ND     DataCopy with Nz2NdParamsFull. Its blocks have 16 elements.
 * OP_LOAD_2D      LoadData of whole fractals, from NZ to NZ. LoadData2DParamsV2 has 16 * mStep rows and kStep blocks.
 *                 LoadData2DParams has 16 rows and repeatTimes blocks; with ifTranspose, use nw_issue_square_load.
 * OP_LOAD_SCALES  The scales of the MX operand at `dst` in L0A or L0B: 16 * xStep rows and 64 * yStep columns. A burst
 *                 has the scales of 16 rows. */
enum nw_status nw_issue_matrix_copy(struct nw_core *core, nw_site site, enum opcode op,
                                    const struct nw_matrix_copy *copy);

/* LoadDataWithTranspose. A square has 1 fractal of 16-bit elements, 2 of 8-bit or 32-bit, or 4 of 4-bit. */
struct nw_square_load {
    nw_address dst, src;
    int64_t squares;
    enum dtype dtype;
    struct nw_option src_stride, dst_stride;                 /* between squares; the former may be negative */
    struct nw_option src_fractal_stride, dst_fractal_stride; /* within a square */
};
enum nw_status nw_issue_square_load(struct nw_core *core, nw_site site, const struct nw_square_load *load);

/* LoadData with LoadData3DParamsV2: part of the im2col matrix of a feature map in NC1HWC0, in the layout of L0A or
 * L0B. The matrix has a row for each position of the window. */
struct nw_window_load {
    nw_address dst, src;
    enum dtype dtype;
    int64_t height, width, channels;
    int64_t kernel_height, kernel_width, stride_y, stride_x, dilation_y, dilation_x;
    int64_t pad_left, pad_right, pad_top, pad_bottom;
    uint64_t pad;                    /* the bits of an element */
    int64_t first_row, first_column; /* mStartPt and kStartPt */
    int64_t rows, columns;           /* mExtension and kExtension */
    struct nw_option dst_stride;     /* between the column blocks of NZ, or the bands of 16 rows of ZZ */
    bool transpose;                  /* implied in L0B */
};
enum nw_status nw_issue_window_load(struct nw_core *core, nw_site site, const struct nw_window_load *load);

/* Fill and InitConstValue, in L1, L0A or L0B. */
struct nw_constant_fill {
    nw_address dst;
    int64_t bytes; /* of each burst */
    struct nw_option bursts, dst_stride;
    enum dtype dtype;
    uint64_t value; /* the bits of an element */
};
enum nw_status nw_issue_constant_fill(struct nw_core *core, nw_site site, const struct nw_constant_fill *fill);

/* How one Fixpipe divides its matrix between the UBs of both vector cores: dualDstCtrl. */
enum nw_dual_split { NW_SPLIT_NONE, NW_SPLIT_ROWS, NW_SPLIT_COLUMNS };

/* Fixpipe, and DataCopy with DataCopyCO12DstParams. */
struct nw_fixpipe {
    struct nw_matrix_copy matrix; /* from L0C: `rows` is mSize, `columns` nSize, and `dtype` f32 or i32 */
    struct nw_option cast;        /* enum dtype, of the result */
    struct nw_option parameter;   /* deqScalar: the quantisation parameter of every column */
    nw_address parameters;        /* or, unless it is 0, a u64 for each column, in FB or in L1 (cbufWorkspace) */
    struct nw_option atomic;      /* enum binary_op; by default, the core's atomic mode */
    struct nw_option sub;
    enum nw_dual_split split;
    enum unit_flag_mode unit_flag;
    bool nz; /* the result stays NZ */
    bool relu, splits_channels, rounds_hybrid;
};
enum nw_status nw_issue_fixpipe(struct nw_core *core, nw_site site, const struct nw_fixpipe *fixpipe);
/* A quantisation parameter for results of `dtype`. It holds 10 fraction bits of `scale`, and 9 bits of `offset`. */
enum nw_status nw_make_quantization(struct nw_runtime *runtime, double scale, int64_t offset, enum dtype dtype,
                                    uint64_t *parameter);

/* SetAtomicAdd, SetAtomicMax and SetAtomicMin, by an enum binary_op; unset, it is DisableDmaAtomic. The mode applies to
 * the core's later copies to GM, in later tasks too. */
enum nw_status nw_issue_set_atomic(struct nw_core *core, nw_site site, const struct nw_option *operation,
                                   enum dtype dtype);
/* SetFixPipeConfig with isUnitFlag: clears the unit flags of all of L0C. */
enum nw_status nw_issue_clear_unit_flags(struct nw_core *core, nw_site site);

#ifdef __cplusplus
}
#endif
