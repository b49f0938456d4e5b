/* What the Matmul headers and npuwave know of each other: the tiling search, and the messages between the cores of a
 * mixed kernel. Valid as C and as C++. */
#pragma once

#include "testbench/frontends/ascendc/abi.h"

#ifdef __cplusplus
#define NW_CONSTANT_FUNCTION constexpr
extern "C" {
#else
#define NW_CONSTANT_FUNCTION static inline
#endif

/* The fields of TCubeTiling, in the order of its bytes. */
// clang-format off
#define NW_EACH_TILING_FIELD(X)                                                                                       \
    X(usedCoreNum) X(M) X(N) X(Ka) X(Kb) X(singleCoreM) X(singleCoreN) X(singleCoreK) X(baseM) X(baseN) X(baseK)      \
    X(depthA1) X(depthB1) X(stepM) X(stepN) X(isBias) X(transLength) X(iterateOrder) X(shareMode) X(shareL1Size)      \
    X(shareL0CSize) X(shareUbSize) X(batchM) X(batchN) X(singleBatchM) X(singleBatchN) X(stepKa) X(stepKb)            \
    X(depthAL1CacheUB) X(depthBL1CacheUB) X(dbL0A) X(dbL0B) X(dbL0C)                                                  \
    X(ALayoutInfoB) X(ALayoutInfoS) X(ALayoutInfoN) X(ALayoutInfoG) X(ALayoutInfoD)                                   \
    X(BLayoutInfoB) X(BLayoutInfoS) X(BLayoutInfoN) X(BLayoutInfoG) X(BLayoutInfoD)                                   \
    X(CLayoutInfoB) X(CLayoutInfoS1) X(CLayoutInfoN) X(CLayoutInfoG) X(CLayoutInfoS2) X(BatchNum) X(mxTypePara)
// clang-format on

struct nw_cube_tiling {
#define NW_DECLARE_FIELD(name) int32_t name;
    NW_EACH_TILING_FIELD(NW_DECLARE_FIELD)
#undef NW_DECLARE_FIELD
};

enum nw_matmul_axis { NW_AXIS_M, NW_AXIS_N, NW_AXIS_K, NW_AXIS_COUNT };

/* Each is a count of elements. All but `length` are unset unless positive. */
struct nw_axis_limits {
    int32_t length;
    int32_t per_core, min_per_core, max_per_core, per_core_multiple;
    int32_t base;
};

struct nw_matmul_problem {
    struct nw_axis_limits axes[NW_AXIS_COUNT];
    int32_t core_count;
    int32_t input_bits, result_bits; /* of an element */
    bool is_in_l1[2];                /* A and B */
    bool is_result_in_ub, has_bias, has_scales, has_quantization_table, splits_k;
    int32_t iterate_order;
    int64_t l1_bytes, l0a_bytes, l0b_bytes, l0c_bytes, ub_bytes, bias_table_bytes;
};

/* Fills in the cores, the shapes of a core and of a base block, and the buffering. Returns null, or why it cannot. */
const char *nw_asc_find_matmul_tiling(const struct nw_matmul_problem *problem, struct nw_cube_tiling *tiling);

/* One operand in L1, in base blocks. */
struct nw_l1_operand {
    int64_t block_count; /* along M or N */
    int64_t block_bytes;
    int64_t step, k_step, depth;
};

struct nw_l1_plan {
    struct nw_l1_operand stationary, moving; /* consecutive tiles share the blocks of the former */
};

NW_CONSTANT_FUNCTION int64_t nw_clamp_count(int64_t count, int64_t limit)
{
    return count > limit ? limit : count < 1 ? 1 : count;
}

/* Chooses each step and depth for `l1_bytes`. Whole rows along K are kept where they fit and are used again; otherwise
 * K is streamed through two buffers. Constant tilings call this at compile time. */
NW_CONSTANT_FUNCTION struct nw_l1_plan nw_plan_l1(struct nw_l1_plan plan, int64_t k_block_count, int64_t l1_bytes)
{
    const int64_t max_streamed_blocks = 4;
    struct nw_l1_operand *stationary = &plan.stationary, *moving = &plan.moving;
    int64_t stationary_row = k_block_count * stationary->block_bytes, moving_row = k_block_count * moving->block_bytes;
    int64_t moving_rows = nw_clamp_count(moving->block_count, 2);
    stationary->step = moving->step = 1;
    if (stationary->block_count * moving->block_count > 1 && stationary_row + moving_rows * moving_row <= l1_bytes) {
        if (stationary->block_count * stationary_row + moving->block_count * moving_row <= l1_bytes)
            moving_rows = moving->step = moving->block_count;
        int64_t rows = (l1_bytes - moving_rows * moving_row) / (stationary_row ? stationary_row : 1);
        int64_t buffer_count = rows >= 2 && rows < stationary->block_count ? 2 : 1;
        stationary->step = nw_clamp_count(rows / buffer_count, stationary->block_count);
        stationary->k_step = moving->k_step = k_block_count;
        stationary->depth = buffer_count * stationary->step * k_block_count;
        moving->depth = moving_rows * k_block_count;
        return plan;
    }
    int64_t pair_count = l1_bytes / nw_clamp_count(stationary->block_bytes + moving->block_bytes, INT32_MAX);
    stationary->k_step = moving->k_step =
        nw_clamp_count(pair_count / 2, nw_clamp_count((k_block_count + 1) / 2, max_streamed_blocks));
    stationary->depth = moving->depth = pair_count < 2 ? 1 : 2 * moving->k_step;
    if (moving->block_count > 1 && stationary_row + moving->depth * moving->block_bytes <= l1_bytes)
        stationary->k_step = stationary->depth = k_block_count;
    return plan;
}

/* Messages. Each call follows nw_asc_enter_call. */

enum { NW_ASC_MAX_MESSAGE_BYTES = 640 };

/* Whether the running vector core's cube core receives its messages. These two need no nw_asc_enter_call. */
void nw_asc_set_mailbox_open(bool is_open);
bool nw_asc_is_mailbox_open(void);
/* Has the cube core make a copy to L1. `request` is an nw_copy for OP_COPY, and otherwise an nw_matrix_copy. */
void nw_asc_forward_copy(enum opcode op, const void *request);
/* The address in the system workspace that stands for a byte of the running vector core's UB. */
nw_address nw_asc_get_staging_address(nw_address ub_address);
/* From a vector core to its cube core. It follows the earlier work of MTE3. */
void nw_asc_post_message(const void *bytes, uint32_t byte_count);
/* Waits for a message from one of the vector cores that `sub_mask` has a bit for, and returns its index. */
uint32_t nw_asc_receive_message(void *bytes, uint32_t byte_count, uint32_t sub_mask);
/* Adds to the cross-core counter `id` of one vector core, after the earlier work of FIX. */
void nw_asc_post_reply(uint32_t sub, int32_t id);
/* Of the running core's block. */
uint32_t nw_asc_count_vector_cores(void);

#ifdef __cplusplus
}
#endif
