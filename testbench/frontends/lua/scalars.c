/* The calls of the scalar pipe: memory accesses, D-cache maintenance and registers; and those with no operands. */
#include "testbench/frontends/lua/instructions.h"
#include "testbench/frontends/lua/polls.h"

/* ld(addr, dtype), st(addr, dtype, value); atom and red have their operation first. */
static enum nw_status issue_access(const struct call *call)
{
    struct nw_access access = {.op = call->op};
    int index = 1;
    if (call->op == OP_ATOM || call->op == OP_RED)
        access.atomic = check_atomic_operation(call->lua, index++);
    access.dtype = check_dtype(call->lua, index + 1);
    if (call->op != OP_LD)
        access.value = check_element(call->lua, index + 2, access.dtype);
    access.address = check_address(call->lua, index);
    if (call->op == OP_LD || call->op == OP_ATOM)
        describe_poll(call->lua, &access);
    return nw_issue_access(call->core, call->site, &access);
}

static enum nw_status issue_preload(const struct call *call)
{
    nw_address address = check_address(call->lua, 1);
    return nw_issue_dc_preload(call->core, call->site, address, check_integer(call->lua, 2, "lines"));
}

static enum nw_status issue_dcci(const struct call *call)
{
    static const char *const parts[] = {"all", "out", "atomic", nullptr};
    if (lua_type(call->lua, 1) != LUA_TSTRING)
        return nw_issue_dcci(call->core, call->site, PART_LINE, check_address(call->lua, 1));
    return nw_issue_dcci(call->core, call->site, PART_ALL + check_choice(call->lua, 1, "an address or a part", parts),
                         0);
}

static enum nw_status issue_busy(const struct call *call)
{
    enum pipe_id pipe = check_pipe(call->lua, 1);
    return nw_issue_busy(call->core, call->site, pipe, check_integer(call->lua, 2, "cycles"));
}

static enum nw_status issue_set_spr(const struct call *call)
{
    enum spr spr = check_choice(call->lua, 1, "a register", (const char *const[]){"FFTS_BASE_ADDR", "CTRL", nullptr});
    return nw_issue_set_spr(call->core, call->site, spr, check_integer(call->lua, 2, "the register's value"));
}

static enum nw_status issue_without_operands(const struct call *call)
{
    return nw_issue_without_operands(call->core, call->site, call->op);
}

const struct syntax scalar_syntax[] = {
    {issue_access, OP_LD, .max_arguments = 2},
    {issue_access, OP_ST, .max_arguments = 3},
    {issue_access, OP_ATOM, .max_arguments = 4},
    {issue_access, OP_RED, .max_arguments = 4},
    {issue_preload, OP_DC_PRELOAD, .max_arguments = 2},
    {issue_dcci, OP_DCCI, .max_arguments = 1},
    {issue_busy, OP_BUSY, .max_arguments = 2},
    {issue_set_spr, OP_SET_SPR, .max_arguments = 2},
    {issue_without_operands, .op = OP_DCI},
    {issue_without_operands, .op = OP_DCI_NDDMA},
    {issue_without_operands, .op = OP_DCCI_SIMT},
    {issue_without_operands, .op = OP_PREFETCH_STOP},
    {issue_without_operands, .op = OP_SYNC},
    {issue_without_operands, .op = OP_SYNC_IO},
    {issue_without_operands, .op = OP_SYNC_MOVE},
    {issue_without_operands, .op = OP_SYNC_COMPUTE},
    {issue_without_operands, .op = OP_SYNC_CLUSTER},
    {issue_without_operands, .op = OP_SYNC_ALL},
    {issue_without_operands, .op = OP_SYNC_ALL_IPU},
    {issue_without_operands, .op = OP_SYNC_ALL_MPU},
    {},
};
