/* The calls that order pipes and cores: barriers, pipe flags, FFTS, intra-block flags and buffer mutexes. */
#include "testbench/frontends/lua/instructions.h"

static enum nw_status issue_pipe_barrier(const struct call *call)
{
    return nw_issue_pipe_barrier(call->core, call->site, check_pipe(call->lua, 1));
}

static enum nw_status issue_smem_bar(const struct call *call)
{
    return nw_issue_pipe_barrier(call->core, call->site, PIPE_V);
}

/* A pipe, then a second pipe or a mode where the instruction has one, then an id. */
static enum nw_status issue_sync(const struct call *call)
{
    struct nw_sync sync = {.op = call->op, .pipe = check_pipe(call->lua, 1)};
    int index = 2;
    if (call->op == OP_SET_FLAG || call->op == OP_WAIT_FLAG)
        sync.to = check_pipe(call->lua, index++);
    else if (call->op == OP_SET_CROSS_CORE)
        sync.mode = check_integer(call->lua, index++, "the mode");
    sync.id = check_integer(call->lua, index, "the id");
    return nw_issue_sync(call->core, call->site, &sync);
}

static enum nw_status issue_cross_core_xt(const struct call *call)
{
    enum pipe_id pipe = check_pipe(call->lua, 1);
    return nw_issue_cross_core_xt(call->core, call->site, pipe, (uint64_t)check_integer(call->lua, 2, "xt"));
}

static enum nw_status issue_wait_immediate(const struct call *call)
{
    enum pipe_id pipe = check_pipe(call->lua, 1);
    return nw_issue_wait_immediate(call->core, call->site, pipe, check_integer(call->lua, 2, "the immediate"));
}

const struct syntax sync_syntax[] = {
    {issue_pipe_barrier, OP_PIPE_BARRIER, .max_arguments = 1},
    {issue_smem_bar, OP_PIPE_BARRIER, .name = "smem_bar"},
    {issue_sync, OP_SET_FLAG, .max_arguments = 3},
    {issue_sync, OP_WAIT_FLAG, .max_arguments = 3},
    {issue_sync, OP_SET_CROSS_CORE, .max_arguments = 3},
    {issue_cross_core_xt, OP_SET_CROSS_CORE, .max_arguments = 2, .name = "set_cross_core_xt"},
    {issue_sync, OP_WAIT_FLAG_DEV, .max_arguments = 2},
    {issue_wait_immediate, OP_WAIT_FLAG_DEV, .max_arguments = 2, .name = "wait_flag_devi"},
    {issue_sync, OP_SET_INTRA_BLOCK, .max_arguments = 2},
    {issue_sync, OP_WAIT_INTRA_BLOCK, .max_arguments = 2},
    {issue_sync, OP_GET_BUF, .max_arguments = 2},
    {issue_sync, OP_RLS_BUF, .max_arguments = 2},
    {},
};
