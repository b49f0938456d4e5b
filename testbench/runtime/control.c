/* The instructions that have no operand in memory and no flag. */
#include "testbench/runtime/syncs.h"

constexpr int64_t MAX_BUSY_CYCLES = 1'000'000'000'000;

enum nw_status nw_issue_without_operands(struct nw_core *core, nw_site site, enum opcode op)
{
    bool is_mlu_sync = op >= OP_SYNC && op <= OP_SYNC_ALL_MPU;
    if (!begin_family_instruction(core, site, op,
                                  is_mlu_sync || op == OP_PREFETCH_STOP || op == OP_DCI || op == OP_DCI_NDDMA ||
                                      op == OP_DCCI_SIMT))
        return core->runtime->status;
    if (is_mlu_sync)
        return issue_mlu_sync(core, op);
    struct instr instr = {.op = op, .pipe = op == OP_DCCI_SIMT ? PIPE_V : PIPE_S};
    if (op == OP_DCI)
        instr.cache_maintenance.part = PART_ALL;
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_busy(struct nw_core *core, nw_site site, enum pipe_id pipe, int64_t cycles)
{
    struct nw_runtime *runtime = core->runtime;
    if (!begin_instruction(core, site, OP_BUSY) || !check_pipe(runtime, pipe) ||
        !check_range(runtime, "cycles", cycles, 0, MAX_BUSY_CYCLES))
        return runtime->status;
    struct instr instr = {.op = OP_BUSY, .pipe = pipe};
    instr.cycles = (nw_cycle)cycles;
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_pipe_barrier(struct nw_core *core, nw_site site, enum pipe_id pipe)
{
    if (!begin_instruction(core, site, OP_PIPE_BARRIER) || (pipe != PIPE_ALL && !check_pipe(core->runtime, pipe)))
        return core->runtime->status;
    return issue_instruction(core, &(struct instr){.op = OP_PIPE_BARRIER, .pipe = pipe});
}

enum nw_status nw_issue_set_spr(struct nw_core *core, nw_site site, enum spr spr, int64_t value)
{
    struct nw_runtime *runtime = core->runtime;
    if (!begin_instruction(core, site, OP_SET_SPR) || !check_range(runtime, "spr", spr, 0, SPR_CTRL) ||
        !check_range(runtime, "the register's value", value, 0, INT64_MAX))
        return runtime->status;
    if (spr == SPR_CTRL)
        core->control = (uint64_t)value;
    struct instr instr = {.op = OP_SET_SPR};
    instr.spr.name = spr;
    instr.spr.value = (uint64_t)value;
    return issue_instruction(core, &instr);
}

uint64_t nw_core_get_control(const struct nw_core *core)
{
    return core->control;
}
