#include "testbench/runtime/target.h"

/* The bits from `first` to `last`. */
#define BIT_RANGE(first, last) ((2U << (last)) - (1U << (first)))

// clang-format off
#define SUPPORTED {.is_supported = true}
#define REPLACED_BY(text) {.alternative = (text)}

static const struct target targets[NW_TARGET_COUNT] = {
    [NW_TARGET_ASCEND] = {
        .id = NW_TARGET_ASCEND,
        .pipes = BIT_RANGE(PIPE_S, PIPE_FIX),
        .spaces = BIT_RANGE(SPACE_GM, SPACE_STACK) | BIT_RANGE(SPACE_BT, SPACE_L0B_MX),
        .vector_pipe = PIPE_V,
        .matrix_pipe = PIPE_M,
        .stack_space = SPACE_STACK,
        .per_core_spaces = 1U << SPACE_UB,
        .on_chip_alignment = MEM_BEAT,
        .kind = CORE_AIV,
        .name = "an Ascend",
        .gm_name = "GM",
        .host_range_name = "GM",
        .pipe_list = "S, V, M, MTE1, MTE2, MTE3 or FIX",
        .space_list = "UB, L1, L0A, L0B, L0C, BT, FB or STACK",
        .operations = {
            [OP_BUSY ... OP_DCI]                  = SUPPORTED,
            [OP_MEMCPY ... OP_MEMCPY_ASYNC]       = REPLACED_BY("copy"),
            [OP_CONV ... OP_MATMUL]               = REPLACED_BY("mmad"),
            [OP_SYNC ... OP_SYNC_COMPUTE]         = REPLACED_BY("pipe_barrier, or set_flag and wait_flag"),
            [OP_SYNC_CLUSTER ... OP_SYNC_ALL_MPU] = REPLACED_BY("set_cross_core and wait_flag_dev"),
            [OP_FORK ... OP_VTRANSPOSE]           = SUPPORTED,
        },
    },
    [NW_TARGET_MLU] = {
        .id = NW_TARGET_MLU,
        .pipes = 1U << PIPE_S | BIT_RANGE(PIPE_IO, PIPE_COMPUTE),
        .spaces = 1U << SPACE_GM | BIT_RANGE(SPACE_NRAM, SPACE_LDRAM),
        .vector_pipe = PIPE_COMPUTE,
        .matrix_pipe = PIPE_COMPUTE,
        .stack_space = SPACE_LDRAM,
        .has_stack_dma = true,
        .per_core_spaces = BIT_RANGE(SPACE_NRAM, SPACE_WRAM),
        .cluster_spaces = 1U << SPACE_SRAM,
        .has_memory_layout = true,
        .kind = CORE_MLU,
        .name = "an MLU",
        .gm_name = "GDRAM",
        .host_range_name = "GDRAM and its own memory",
        .pipe_list = "S, IO, MOVE or COMPUTE",
        .space_list = "NRAM, WRAM, SRAM or LDRAM",
        .operations = {
            [OP_BUSY]                                  = SUPPORTED,
            [OP_PIPE_BARRIER]                          = REPLACED_BY("sync, sync_io, sync_move or sync_compute"),
            [OP_SET_FLAG]                              = REPLACED_BY("sync, sync_io, sync_move or sync_compute"),
            [OP_RLS_BUF ... OP_WAIT_FLAG]              = REPLACED_BY("sync, sync_io, sync_move or sync_compute"),
            [OP_GET_BUF]                               = REPLACED_BY("sync, sync_io, sync_move or sync_compute"),
            [OP_SET_CROSS_CORE ... OP_SET_INTRA_BLOCK] = REPLACED_BY("sync_cluster or sync_all"),
            [OP_WAIT_FLAG_DEV ... OP_WAIT_INTRA_BLOCK] = REPLACED_BY("sync_cluster or sync_all"),
            [OP_COPY]                                  = REPLACED_BY("memcpy or memcpy_async"),
            [OP_ND_COPY]                               = REPLACED_BY("memcpy or memcpy_async"),
            [OP_MMAD]                                  = REPLACED_BY("conv or matmul"),
            [OP_LD ... OP_RED]                         = SUPPORTED,
            [OP_MEMCPY ... OP_SYNC_ALL_MPU]            = SUPPORTED,
            [OP_VADD ... OP_VTRANSPOSE]                = SUPPORTED,
        },
    },
};
// clang-format on

const struct target *find_target(const struct launcher *launcher)
{
    for (const struct target *target = targets; launcher && target < targets + NW_TARGET_COUNT; target++)
        if (launcher_count_cores(launcher, target->kind).block_count)
            return target;
    return &targets[NW_TARGET_ASCEND];
}

enum nw_target nw_runtime_get_target(const struct nw_runtime *runtime)
{
    return runtime->target->id;
}

enum nw_status nw_runtime_require_target(struct nw_runtime *runtime, enum nw_target target, const char *feature,
                                         const char *alternative)
{
    if ((unsigned)target >= NW_TARGET_COUNT)
        check_range(runtime, "target", target, 0, NW_TARGET_COUNT - 1);
    else if (runtime->target->id != target)
        fail_invalid(runtime, "%s belongs to %s, but %s is %s%s%s", feature, targets[target].name,
                     runtime->session.chip_name, runtime->launcher ? runtime->target->name : "not one",
                     alternative ? "; use " : "", alternative ? alternative : "");
    return runtime->status;
}

bool fail_unsupported_operation(struct nw_runtime *runtime, enum opcode op, const char *name)
{
    enum nw_target owner = 0;
    while (owner + 1 < NW_TARGET_COUNT && !targets[owner].operations[op].is_supported)
        owner++;
    return check_target(runtime, owner, name, runtime->target->operations[op].alternative);
}

enum nw_status nw_runtime_require_operation(struct nw_runtime *runtime, enum opcode op, const char *name)
{
    if ((unsigned)op < OP_COUNT)
        check_operation(runtime, op, name);
    else
        check_range(runtime, "opcode", op, 0, OP_COUNT - 1);
    return runtime->status;
}

bool fail_unsupported_pipe(struct nw_runtime *runtime, enum pipe_id pipe)
{
    if (pipe == PIPE_ALL)
        return fail_invalid(runtime, "only pipe_barrier takes ALL");
    if (!check_range(runtime, "pipe", pipe, 0, PIPE_ALL))
        return false;
    enum nw_target owner = 0;
    while (owner + 1 < NW_TARGET_COUNT && !(targets[owner].pipes >> pipe & 1))
        owner++;
    return check_target(runtime, owner, pipe_names[pipe], runtime->target->pipe_list);
}

bool fail_unsupported_space(struct nw_runtime *runtime, enum space space)
{
    enum nw_target owner = 0;
    while (owner + 1 < NW_TARGET_COUNT && !(targets[owner].spaces >> space & 1))
        owner++;
    return check_target(runtime, owner, space_names[space], runtime->target->space_list);
}
