/* The instructions that set and wait: pipe flags, FFTS, intra-block flags, buffer mutexes and the MLU's barriers. */
#include "testbench/runtime/syncs.h"

#include "model/core/pipe.h"
#include "sync/flags.h"

/* The fields of a register operand and of an immediate. */
constexpr unsigned XT_FLAG_SHIFT = 8;
constexpr unsigned XT_MODE_SHIFT = 4;
constexpr unsigned IMMEDIATE_FLAG_SHIFT = 4;

static const struct {
    enum flag_kind kind;
    int64_t id_count; /* 0 for an opcode of another family */
} flag_operands[OP_GET_BUF + 1] = {
    [OP_SET_FLAG] = {FLAG_PIPE, PIPE_FLAG_IDS},
    [OP_WAIT_FLAG] = {FLAG_PIPE, PIPE_FLAG_IDS},
    [OP_SET_CROSS_CORE] = {FLAG_CROSS_CORE, CROSS_CORE_IDS},
    [OP_WAIT_FLAG_DEV] = {FLAG_CROSS_CORE, CROSS_CORE_IDS},
    [OP_SET_INTRA_BLOCK] = {FLAG_INTRA_BLOCK, (MAX_SUB + 1) * IDS_PER_PARTNER},
    [OP_WAIT_INTRA_BLOCK] = {FLAG_INTRA_BLOCK, (MAX_SUB + 1) * IDS_PER_PARTNER},
    [OP_GET_BUF] = {FLAG_BUFFER, BUFFER_IDS},
    [OP_RLS_BUF] = {FLAG_BUFFER, BUFFER_IDS},
};

enum nw_status nw_issue_sync(struct nw_core *core, nw_site site, const struct nw_sync *sync)
{
    struct nw_runtime *runtime = core->runtime;
    enum opcode op = sync->op;
    if (!begin_family_instruction(core, site, op, op < NW_LENGTH(flag_operands) && flag_operands[op].id_count))
        return runtime->status;
    enum flag_kind kind = flag_operands[op].kind;
    enum pipe_id to = kind == FLAG_PIPE ? sync->to : sync->pipe;
    if (!check_pipe(runtime, sync->pipe) || !check_pipe(runtime, to) ||
        (op == OP_SET_CROSS_CORE && !check_range(runtime, "the mode", sync->mode, 0, MAX_FFTS_MODE)) ||
        !check_range(runtime, kind == FLAG_BUFFER ? "a buffer's id" : "a flag's id", sync->id, 0,
                     flag_operands[op].id_count - 1))
        return runtime->status;
    if (kind == FLAG_PIPE && sync->pipe == to) {
        fail_illegal(runtime, "a flag joins two different pipes; pipe_barrier orders one");
        return runtime->status;
    }
    struct instr instr = {.op = op};
    instr.sync.flag = (struct flag_name){kind, sync->pipe, to, (unsigned)sync->id};
    instr.sync.mode = op == OP_SET_CROSS_CORE ? (unsigned)sync->mode : 0;
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_cross_core_xt(struct nw_core *core, nw_site site, enum pipe_id pipe, uint64_t xt)
{
    return nw_issue_sync(core, site,
                         &(struct nw_sync){.op = OP_SET_CROSS_CORE,
                                           .pipe = pipe,
                                           .id = (int64_t)((xt >> XT_FLAG_SHIFT) % CROSS_CORE_IDS),
                                           .mode = (int64_t)((xt >> XT_MODE_SHIFT) % (MAX_FFTS_MODE + 1))});
}

enum nw_status nw_issue_wait_immediate(struct nw_core *core, nw_site site, enum pipe_id pipe, int64_t immediate)
{
    if (!begin_call(core->runtime, site) || !check_range(core->runtime, "the immediate", immediate, 0, UINT8_MAX))
        return core->runtime->status;
    return nw_issue_sync(
        core, site, &(struct nw_sync){.op = OP_WAIT_FLAG_DEV, .pipe = pipe, .id = immediate >> IMMEDIATE_FLAG_SHIFT});
}

enum nw_status issue_pair_flag(struct nw_core *core, nw_site site, enum pipe_id pipe, uint32_t sub, int32_t id)
{
    if (!begin_instruction(core, site, OP_SET_CROSS_CORE))
        return core->runtime->status;
    struct instr instr = {.op = OP_SET_CROSS_CORE};
    instr.sync.flag = (struct flag_name){FLAG_CROSS_CORE, pipe, pipe, (unsigned)id};
    instr.sync.mode = MAX_FFTS_MODE + 1 + sub;
    return issue_instruction(core, &instr);
}

bool is_cross_core_flag_set(const struct nw_core *core, int32_t id)
{
    struct pipe *pipe = get_module_pipe(scalar_get_pipe(get_scalar(core), PIPE_MTE2));
    const struct flags *flags = NW_SELF(nw_receiver(&pipe->sync), struct flags);
    return flags->counters && flags->counters->cross_core[id].pending.count;
}

/* The core drains its pipes, arrives, and waits. In a block task it only drains them. */
static enum nw_status issue_barrier(struct nw_core *core, enum opcode call)
{
    nw_site site = core->runtime->site;
    struct instr drain = make_drain(call, site, PIPE_S), step = {.op = OP_ARRIVE, .site = site, .call = (uint8_t)call};
    step.sync.flag = call == OP_SYNC_CLUSTER ? (struct flag_name){.kind = FLAG_CLUSTER}
                                             : (struct flag_name){.kind = FLAG_JOB, .id = call - OP_SYNC_ALL};
    if (!core->base.party.clusters)
        return issue_instruction(core, &drain);
    if (step.sync.flag.id == (core->physical.kind == CORE_MEMORY ? ONLY_MLU_CORES : ONLY_MEMORY_CORES))
        return NW_STATUS_OK;
    issue_instruction(core, &drain);
    append_instruction(core, &step);
    step.op = OP_WAIT_BARRIER;
    return append_instruction(core, &step);
}

enum nw_status issue_mlu_sync(struct nw_core *core, enum opcode call)
{
    if (call >= OP_SYNC_CLUSTER)
        return issue_barrier(core, call);
    enum pipe_id pipe = call == OP_SYNC ? PIPE_S : PIPE_IO + (call - OP_SYNC_IO);
    struct instr drain = make_drain(call, core->runtime->site, pipe);
    return scalar_get_pipe(get_scalar(core), pipe) ? issue_instruction(core, &drain) : NW_STATUS_OK;
}
