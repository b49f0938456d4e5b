/* The operations of a vector unit with registers, as the 950 has. Valid as C and as C++. */
#pragma once

#include <stdint.h>

constexpr uint32_t VECTOR_REGISTER_BYTES = 256;

/* The letters of a signature, which lists the results, '=', and the inputs. */
enum register_role {
    REGISTER_VECTOR = 'v',
    REGISTER_MASK = 'm',      /* a bit for each byte of a vector; an element's lowest bit decides */
    REGISTER_UNALIGNED = 'u', /* holds the partial 32 B block between two unaligned accesses */
    REGISTER_ANY = 'x',       /* a vector or a mask, like the first result */
    REGISTER_PREDICATE = 'k', /* the optional mask that selects the active elements */
    REGISTER_ADDRESS = 'a',
    REGISTER_SCALAR = 's',
    REGISTER_COUNT = 'n',
};

/* X(constant, name, signature). a, b and c are the sources, and d is the previous value of the first result. */
// clang-format off
#define EACH_REGISTER_OP(X)                                                                                            \
    X(REG_LOAD, load, "v=a")                                    /* mode: enum load_distribution */                     \
    X(REG_LOAD_DEINTERLEAVED, load_deinterleaved, "vv=a")                                                              \
    X(REG_LOAD_BLOCKS, load_blocks, "v=ank")                    /* count: the stride, in blocks of 32 B */             \
    X(REG_LOAD_UNALIGNED_PRE, load_unaligned_pre, "u=a")                                                               \
    X(REG_LOAD_UNALIGNED, load_unaligned, "v=ua")                                                                      \
    X(REG_LOAD_MASK, load_mask, "m=a")                          /* mode: LOAD_NORMAL to LOAD_DOWNSAMPLE */             \
    X(REG_GATHER, gather, "v=avk")                              /* by element index */                                 \
    X(REG_GATHER_BLOCKS, gather_blocks, "v=avk")                /* by eight u32 offsets in bytes */                    \
    X(REG_STORE, store, "=avk")                                 /* mode: enum store_distribution */                    \
    X(REG_STORE_INTERLEAVED, store_interleaved, "=avv")                                                                \
    X(REG_STORE_BLOCKS, store_blocks, "=avnk")                  /* count: the stride, in blocks of 32 B */             \
    X(REG_STORE_UNALIGNED, store_unaligned, "u=avn")            /* count: elements */                                  \
    X(REG_STORE_SQUEEZED, store_squeezed, "u=av")               /* the last squeeze, at address + AR; advances AR */   \
    X(REG_STORE_UNALIGNED_POST, store_unaligned_post, "u=")     /* writes the partial block that is left */            \
    X(REG_STORE_MASK, store_mask, "=am")                        /* mode: STORE_NORMAL or STORE_PACK */                 \
    X(REG_STORE_MASK_UNALIGNED, store_mask_unaligned, "u=am")   /* a bit for each element of dtype */                  \
    X(REG_SCATTER, scatter, "=avvk")                            /* a, by the element indices b */                      \
    X(REG_SCALAR_LOAD, scalar_load, "=a")                       /* nw_issue_access issues these two */                 \
    X(REG_SCALAR_STORE, scalar_store, "=as")                                                                           \
    X(REG_BARRIER, barrier, "=")                                /* mode: enum local_barrier */                         \
    X(REG_CLEAR_AR, clear_ar, "=")                                                                                     \
                                                                                                                       \
    X(REG_CREATE_MASK, create_mask, "m=")                       /* mode: enum mask_pattern */                          \
    X(REG_UPDATE_MASK, update_mask, "m=n")                      /* the first `count` elements, or all */               \
    X(REG_MOVE_MASK, move_mask, "m=sn")                         /* a bit for each element: scalar's 64, then count's */\
    X(REG_EXTRACT_MASK, extract_mask, "m=vn")                   /* the same from bit field `count` of a */             \
    X(REG_COMPARE, compare, "m=vvk")                            /* mode: the outcomes, such as IS_LESS | IS_EQUAL */   \
    X(REG_COMPARES, compares, "m=vsk")                                                                                 \
                                                                                                                       \
    X(REG_ADD, add, "v=vvk")                                                                                           \
    X(REG_SUB, sub, "v=vvk")                                                                                           \
    X(REG_MUL, mul, "v=vvk")                                                                                           \
    X(REG_DIV, div, "v=vvk")                                                                                           \
    X(REG_MAX, max, "v=vvk")                                                                                           \
    X(REG_MIN, min, "v=vvk")                                                                                           \
    X(REG_ADDS, adds, "v=vsk")                                                                                         \
    X(REG_MULS, muls, "v=vsk")                                                                                         \
    X(REG_MAXS, maxs, "v=vsk")                                                                                         \
    X(REG_MINS, mins, "v=vsk")                                                                                         \
    X(REG_ABS, abs, "v=vk")                                                                                            \
    X(REG_NEG, neg, "v=vk")                                                                                            \
    X(REG_RELU, relu, "v=vk")                                                                                          \
    X(REG_PRELU, prelu, "v=vvk")                                                                                       \
    X(REG_LEAKY_RELU, leaky_relu, "v=vsk")                                                                             \
    X(REG_EXP, exp, "v=vk")                                     /* mode of these five and div: 1 keeps subnormals */   \
    X(REG_LOG, log, "v=vk")                                                                                            \
    X(REG_LOG2, log2, "v=vk")                                                                                          \
    X(REG_LOG10, log10, "v=vk")                                                                                        \
    X(REG_SQRT, sqrt, "v=vk")                                                                                          \
    X(REG_ABS_SUB, abs_sub, "v=vvk")                                                                                   \
    X(REG_EXP_SUB, exp_sub, "v=vvk")                            /* to f32; mode: the layout, as in cast */             \
    X(REG_AXPY, axpy, "v=vsk")                                  /* a * scalar + d */                                   \
    X(REG_MUL_ADD_DST, mul_add_dst, "v=vvk")                    /* a * b + d */                                        \
    X(REG_MUL_DST_ADD, mul_dst_add, "v=vvk")                    /* d * a + b */                                        \
    X(REG_MULS_CAST, muls_cast, "v=vsk")                        /* f32 to f16; mode: the layout */                     \
    X(REG_MULL, mull, "vv=vvk")                                 /* the low and the high half */                        \
    X(REG_ADD_CARRY, add_carry, "vm=vvmk")                      /* c may be 0, for no carry or borrow */               \
    X(REG_SUB_CARRY, sub_carry, "vm=vvmk")                                                                             \
    X(REG_CAST, cast, "v=vk")                                   /* mode: the narrow element's index in a wide one */   \
    X(REG_TRUNCATE, truncate, "v=vk")                           /* to an integral value, by `rounding` */              \
    X(REG_SHIFT_LEFT, shift_left, "v=vvk")                                                                             \
    X(REG_SHIFT_RIGHT, shift_right, "v=vvk")                                                                           \
    X(REG_SHIFT_LEFTS, shift_lefts, "v=vnk")                                                                           \
    X(REG_SHIFT_RIGHTS, shift_rights, "v=vnk")                                                                         \
                                                                                                                       \
    X(REG_AND, bit_and, "x=xxk")                                                                                       \
    X(REG_OR, bit_or, "x=xxk")                                                                                         \
    X(REG_XOR, bit_xor, "x=xxk")                                                                                       \
    X(REG_NOT, bit_not, "x=xk")                                                                                        \
    X(REG_SELECT, select, "x=xxm")                              /* c ? a : b */                                        \
    X(REG_MOVE, move, "x=xk")                                   /* always merges into a vector */                      \
    X(REG_INTERLEAVE, interleave, "xx=xx")                                                                             \
    X(REG_DEINTERLEAVE, deinterleave, "xx=xx")                                                                         \
    X(REG_PACK, pack, "x=x")                                    /* mode of both: 1 for the high half */                \
    X(REG_UNPACK, unpack, "x=x")                                                                                       \
    X(REG_DUPLICATE, duplicate, "v=sk")                                                                                \
    X(REG_BROADCAST, broadcast, "v=vk")                         /* a's first element */                                \
    X(REG_ARANGE, arange, "v=s")                                /* mode: 1 descends to the scalar */                   \
    X(REG_PERMUTE, permute, "v=vv")                             /* a[b] */                                             \
    X(REG_SQUEEZE, squeeze, "v=vk")                             /* mode: 1 counts the bytes for store_squeezed */      \
    X(REG_UNSQUEEZE, unsqueeze, "v=m")                                                                                 \
    X(REG_HISTOGRAM, histogram, "v=vk")                         /* mode: enum histogram_mode */                        \
                                                                                                                       \
    X(REG_REDUCE_SUM, reduce_sum, "v=vk")                                                                              \
    X(REG_REDUCE_MAX, reduce_max, "v=vk")                       /* the value, then its index */                        \
    X(REG_REDUCE_MIN, reduce_min, "v=vk")                                                                              \
    X(REG_REDUCE_BLOCK_SUM, reduce_block_sum, "v=vk")                                                                  \
    X(REG_REDUCE_BLOCK_MAX, reduce_block_max, "v=vk")                                                                  \
    X(REG_REDUCE_BLOCK_MIN, reduce_block_min, "v=vk")                                                                  \
    X(REG_REDUCE_PAIR_SUM, reduce_pair_sum, "v=vk")

#define REGISTER_OP_CONSTANT(constant, name, signature) constant,
enum register_op { EACH_REGISTER_OP(REGISTER_OP_CONSTANT) REGISTER_OP_COUNT };
// clang-format on

/* The vendor's LoadDist and MaskDist. The width in its names is that of the instruction's dtype. */
enum load_distribution {
    LOAD_NORMAL,
    LOAD_UPSAMPLE,
    LOAD_DOWNSAMPLE,
    LOAD_BROADCAST,
    LOAD_UNPACK,
    LOAD_UNPACK4,
    LOAD_BLOCK,
    LOAD_ELEMENT_TO_BLOCK,
    LOAD_DISTRIBUTION_COUNT
};

/* The same for StoreDist, so the dtype of a packing store is the wide one. */
enum store_distribution { STORE_NORMAL, STORE_PACK, STORE_PACK4, STORE_FIRST_ELEMENT, STORE_DISTRIBUTION_COUNT };

/* Which earlier accesses which later ones wait for. Any combination is valid. */
enum local_barrier { BARRIER_STORE_LOAD = 1, BARRIER_LOAD_STORE = 2, BARRIER_STORE_STORE = 4, BARRIER_ALL = 7 };

/* In the order of the vendor's MaskPattern, whose ALLF is 15. */
enum mask_pattern {
    MASK_ALL,
    MASK_VL1,
    MASK_VL2,
    MASK_VL3,
    MASK_VL4,
    MASK_VL8,
    MASK_VL16,
    MASK_VL32,
    MASK_VL64,
    MASK_VL128,
    MASK_M3,
    MASK_M4,
    MASK_HALF,
    MASK_QUARTER,
    MASK_NONE,
    MASK_PATTERN_COUNT
};

enum histogram_mode { HISTOGRAM_HIGH_BINS = 1, HISTOGRAM_CUMULATIVE = 2 };
