/* The names that programs use: kinds of core, pipes, memories, opcodes and hints. Valid as C and as C++. */
#pragma once

#include "model/protocol/dtype.h"

/* Three Ascend kinds, then three MLU kinds: the MLU Core, the Memory Core, and the host copy engine. */
enum core_kind { CORE_AIC, CORE_AIV, CORE_CPU, CORE_MLU, CORE_MEMORY, CORE_COPIER, CORE_KIND_COUNT };
extern const char *const core_kind_names[];

// clang-format off
enum pipe_id {
    PIPE_S,
    PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, /* an Ascend's, which have flags */
    PIPE_IO, PIPE_MOVE, PIPE_COMPUTE,                          /* an MLU's */
    PIPE_ALL
};
extern const char *const pipe_names[];

enum space {
    SPACE_GM,
    SPACE_UB, SPACE_L1, SPACE_L0A, SPACE_L0B, SPACE_L0C, SPACE_STACK, /* an Ascend's */
    SPACE_NRAM, SPACE_WRAM, SPACE_SRAM, SPACE_LDRAM,                  /* an MLU's */
    SPACE_BT, SPACE_FB, SPACE_L0A_MX, SPACE_L0B_MX, /* an Ascend's bias, quantisation parameters and MX scales */
    SPACE_COUNT
};
extern const char *const space_names[];

#define EACH_VECTOR_OPCODE(X)                                         \
    X(OP_VADD, vadd)                                                  \
    X(OP_VSUB, vsub)                                                  \
    X(OP_VMUL, vmul)                                                  \
    X(OP_VDIV, vdiv)                                                  \
    X(OP_VMAX, vmax)                                                  \
    X(OP_VMIN, vmin)                                                  \
    X(OP_VADDS, vadds)                                                \
    X(OP_VSUBS, vsubs)                                                \
    X(OP_VMULS, vmuls)                                                \
    X(OP_VDIVS, vdivs)                                                \
    X(OP_VMAXS, vmaxs)                                                \
    X(OP_VMINS, vmins)                                                \
    X(OP_VFMA, vfma)                                                  \
    X(OP_VEXP, vexp)                                                  \
    X(OP_VLOG, vlog)                                                  \
    X(OP_VSQRT, vsqrt)                                                \
    X(OP_VRSQRT, vrsqrt)                                              \
    X(OP_VREC, vrec)                                                  \
    X(OP_VABS, vabs)                                                  \
    X(OP_VRELU, vrelu)                                                \
    X(OP_VCAST, vcast)                                                \
    X(OP_VCMP, vcmp)                                                  \
    X(OP_VCMPS, vcmps)                                                \
    X(OP_VSEL, vsel)                                                  \
    X(OP_VCOPY, vcopy)                                                \
    X(OP_VDUP, vdup)                                                  \
    X(OP_VBROADCAST, vbroadcast)                                      \
    X(OP_VIOTA, viota)                                                \
    X(OP_VREDUCE_SUM, vreduce_sum)                                    \
    X(OP_VREDUCE_MAX, vreduce_max)                                    \
    X(OP_VREDUCE_MIN, vreduce_min)                                    \
    X(OP_VREDUCE_ARGMAX, vreduce_argmax)                              \
    X(OP_VREDUCE_ARGMIN, vreduce_argmin)                              \
    X(OP_VBLOCK_SUM, vblock_sum)                                      \
    X(OP_VBLOCK_MAX, vblock_max)                                      \
    X(OP_VBLOCK_MIN, vblock_min)                                      \
    X(OP_VPAIR_SUM, vpair_sum)                                        \
    X(OP_VNEG, vneg)                                                  \
    X(OP_VLEAKY_RELU, vleaky_relu)                                    \
    X(OP_VPRELU, vprelu)                                              \
    X(OP_VROUND, vround)                                              \
    X(OP_VDEQUANT, vdequant)                                          \
    X(OP_VADD_DEQUANT_RELU, vadd_dequant_relu)                        \
    X(OP_VNOT, vnot)                                                  \
    X(OP_VAND, vand)                                                  \
    X(OP_VOR, vor)                                                    \
    X(OP_VXOR, vxor)                                                  \
    X(OP_VANDS, vands)                                                \
    X(OP_VORS, vors)                                                  \
    X(OP_VSHL, vshl)                                                  \
    X(OP_VSHR, vshr)                                                  \
    X(OP_VSHLS, vshls)                                                \
    X(OP_VSHRS, vshrs)                                                \
    X(OP_VAXPY, vaxpy)                                                \
    X(OP_VMUL_ADD_DST, vmul_add_dst)                                  \
    X(OP_VMUL_DST_ADD, vmul_dst_add)                                  \
    X(OP_VMUL_ADD_RELU, vmul_add_relu)                                \
    X(OP_VADD_RELU, vadd_relu)                                        \
    X(OP_VSUB_RELU, vsub_relu)                                        \
    X(OP_VABS_SUB, vabs_sub)                                          \
    X(OP_VEXP_SUB, vexp_sub)                                          \
    X(OP_VCMP_BITS, vcmp_bits)                                        \
    X(OP_VCMPS_BITS, vcmps_bits)                                      \
    X(OP_VSEL_BITS, vsel_bits)                                        \
    X(OP_VSELS_BITS, vsels_bits)                                      \
    X(OP_VBROADCAST_BLOCKS, vbroadcast_blocks)                        \
    X(OP_VGATHER, vgather)                                            \
    X(OP_VGATHER_BLOCKS, vgather_blocks)                              \
    X(OP_VSCATTER, vscatter)                                          \
    X(OP_VGATHER_MASK, vgather_mask)                                  \
    X(OP_VGATHER_PATTERN, vgather_pattern)                            \
    X(OP_VSORT, vsort)                                                \
    X(OP_VMERGE, vmerge)                                              \
    X(OP_VMULL, vmull)                                                \
    X(OP_VINTERLEAVE, vinterleave)                                    \
    X(OP_VDEINTERLEAVE, vdeinterleave)                                \
    X(OP_VTRANSPOSE_BLOCKS, vtranspose_blocks)                        \
    X(OP_VTRANSPOSE, vtranspose)

#define EACH_OPCODE(X)                                                \
    X(OP_BUSY, busy)                                                  \
    X(OP_PIPE_BARRIER, pipe_barrier)                                  \
    X(OP_END, end) /* a program's last: waits for every pipe */       \
    X(OP_SET_SPR, set_spr)                                            \
                                                                      \
    X(OP_SET_FLAG, set_flag)                                          \
    X(OP_SET_CROSS_CORE, set_cross_core)                              \
    X(OP_SET_INTRA_BLOCK, set_intra_block)                            \
    X(OP_ARRIVE, arrive) /* at a barrier between cores */             \
    X(OP_RLS_BUF, rls_buf)                                            \
    X(OP_WAIT_FLAG, wait_flag)                                        \
    X(OP_WAIT_FLAG_DEV, wait_flag_dev)                                \
    X(OP_WAIT_INTRA_BLOCK, wait_intra_block)                          \
    X(OP_WAIT_BARRIER, wait_barrier)                                  \
    X(OP_GET_BUF, get_buf)                                            \
                                                                      \
    X(OP_COPY, copy)                                                  \
    X(OP_PREFETCH, prefetch)                                          \
    X(OP_PREFETCH_STOP, prefetch_stop)                                \
                                                                      \
    X(OP_ND_COPY, nd_copy)                                            \
    X(OP_DCI_NDDMA, dci_nddma)                                        \
                                                                      \
    X(OP_MMAD, mmad)                                                  \
                                                                      \
    /* Only names: calls that become copies, or a set_spr. */         \
    X(OP_ND_TO_NZ, nd_to_nz)                                          \
    X(OP_NZ_TO_ND, nz_to_nd)                                          \
    X(OP_LOAD_2D, load_2d)                                            \
    X(OP_LOAD_TRANSPOSED, load_transposed)                            \
    X(OP_LOAD_3D, load_3d)                                            \
    X(OP_LOAD_SCALES, load_scales)                                    \
    X(OP_SET_CONSTANT, set_constant)                                  \
    X(OP_FIXPIPE, fixpipe)                                            \
    X(OP_SET_ATOMIC, set_atomic)                                      \
                                                                      \
    X(OP_LD, ld)                                                      \
    X(OP_ST, st)                                                      \
    X(OP_ATOM, atom)                                                  \
    X(OP_RED, red)                                                    \
    X(OP_DC_PRELOAD, dc_preload)                                      \
    X(OP_DCCI, dcci)                                                  \
    X(OP_DCI, dci)                                                    \
                                                                      \
    /* Only names: the MLU's calls, which become the above. */        \
    X(OP_MEMCPY, memcpy)                                              \
    X(OP_MEMCPY_ASYNC, memcpy_async)                                  \
    X(OP_CONV, conv)                                                  \
    X(OP_MATMUL, matmul)                                              \
    X(OP_SYNC, sync)                                                  \
    X(OP_SYNC_IO, sync_io)                                            \
    X(OP_SYNC_MOVE, sync_move)                                        \
    X(OP_SYNC_COMPUTE, sync_compute)                                  \
    X(OP_SYNC_CLUSTER, sync_cluster)                                  \
    X(OP_SYNC_ALL, sync_all)                                          \
    X(OP_SYNC_ALL_IPU, sync_all_ipu)                                  \
    X(OP_SYNC_ALL_MPU, sync_all_mpu)                                  \
                                                                      \
    X(OP_FORK, fork)                                                  \
    X(OP_DCCI_SIMT, dcci_simt)                                        \
                                                                      \
    /* Register-level code, and then the bytes that it accessed. */   \
    X(OP_REGISTER_CODE, register_code)                                \
    X(OP_REGISTER_LOAD, register_load)                                \
    X(OP_REGISTER_STORE, register_store)                              \
    X(OP_VF, vf)                                                      \
    EACH_VECTOR_OPCODE(X)

#define OPCODE_CONSTANT(constant, name) constant,
enum opcode { EACH_OPCODE(OPCODE_CONSTANT) OP_COUNT };
// clang-format on
extern const char *const opcode_names[];

static inline bool opcode_is_vector(enum opcode op)
{
    return op >= OP_VADD && op <= OP_VTRANSPOSE;
}

/* Whether its scalar is an f32 scale. */
static inline bool opcode_dequantizes(enum opcode op)
{
    return op == OP_VDEQUANT || op == OP_VADD_DEQUANT_RELU;
}

/* Selects the types, limits and rates of model/protocol/operations.h. */
enum instruction_set { ISA_ASCEND950, ISA_ASCEND910B, ISA_MLU, ISA_COUNT };

/* Those after CTRL have their own calls in the runtime. A write to SPR_UNIT_FLAGS clears every unit flag. */
enum spr { SPR_FFTS_BASE_ADDR, SPR_CTRL, SPR_DMA_ATOMIC, SPR_UNIT_FLAGS };

/* The vendor's unitFlag. An mmad waits until its blocks of L0C are clear, and a copy until they are set. */
enum unit_flag_mode : uint8_t {
    UNIT_FLAG_NONE,
    UNIT_FLAG_AUTO,   /* as UNIT_FLAG_TOGGLE, but an mmad that accumulates does not wait */
    UNIT_FLAG_KEEP,   /* only waits */
    UNIT_FLAG_TOGGLE, /* then an mmad sets them, and a copy clears them */
};

/* Whether an mmad rounds f32 operands to HF32, and where a tie goes. */
enum hf32_mode : uint8_t { HF32_OFF, HF32_TIES_TO_EVEN, HF32_TIES_TO_ZERO };

enum cache_part {
    PART_LINE, /* the one that holds the address */
    PART_ALL,
    PART_OUT,    /* all but the stack */
    PART_ATOMIC, /* those that an atomic has bypassed */
};

/* L2 hints, by their hardware codes. */
enum mem_hint : uint8_t {
    HINT_FIRST_VICTIM = 0,
    HINT_LAST_VICTIM = 1,
    HINT_PERSISTENT = 2,
    HINT_NO_ALLOC = 4,
    HINT_CLEAN = 5,          /* loads only */
    HINT_DROP = 6,           /* loads only */
    HINT_WRITE_THROUGH = 12, /* stores only */
    HINT_CODE_COUNT = 16,
};
/* Indexed by code; null for an undefined code. */
extern const char *const mem_hint_names[HINT_CODE_COUNT];

/* The letters of a vector operation's signature. */
enum vector_role {
    ROLE_VECTOR = 'v',        /* an element for each element */
    ROLE_MASK = 'm',          /* a byte for each element */
    ROLE_PER_ROW = 'r',       /* an element for each row */
    ROLE_SCALAR = 's',        /* an element within the instruction */
    ROLE_RELATION = '<',      /* which comparison */
    ROLE_BITS = 'b',          /* a bit for each element, the first in bit 0 */
    ROLE_PER_BLOCK = 'k',     /* an element for each 32 B block */
    ROLE_PER_PAIR = 'h',      /* an element for each two */
    ROLE_INDEXED = 'x',       /* a value and an index for each row */
    ROLE_ACCUMULATOR = 'd',   /* the result's memory as a source; not an argument */
    ROLE_OFFSETS = 'o',       /* a u32 for each element */
    ROLE_BLOCK_OFFSETS = 'O', /* a u32 for each 32 B block */
    ROLE_TABLE = 't',         /* the elements that the offsets address */
    ROLE_COMPACTED = 'c',     /* the selected elements, packed */
    ROLE_PATTERN = 'p',       /* a number from 1 to 7 within the instruction */
    ROLE_RECORDS = 'e',       /* 8 B for each element: a score, and a u32 index in the last 4 */
    ROLE_QUEUES = 'q',        /* 2 to 4 arrays of records */
    ROLE_TRANSPOSED = 'T',    /* a row for each element of the source's rows */
    ROLE_SECOND_RESULT = 'w', /* an element for each element */
    ROLE_BLOCK_LIST = 'l',    /* 16 blocks, each at its own address */
};

/* What an indexed reduction writes for each row. The index is unsigned and as wide as the value. */
enum reduce_order { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_INDEX };

/* What a front end knows about the loop around a polling load or atomic. Zeros mean nothing. */
struct poll_loop {
    int64_t threshold;
    bool has_threshold;      /* the value's only use is a comparison whose outcome changes on reaching `threshold` */
    bool is_equality;        /* it changes again after `threshold` */
    bool lacks_invalidation; /* no instruction in the loop drops a line of the D-cache */
};

/* The outcomes of a comparison. A relation is a bit set of these. */
enum comparison_outcome { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };
#define VECTOR_COMPARE(a, b) ((a) < (b) ? IS_LESS : (a) == (b) ? IS_EQUAL : (a) > (b) ? IS_GREATER : IS_UNORDERED)
