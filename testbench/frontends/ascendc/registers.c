/* The variables of a vector function, as registers of the runtime. */
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/register_abi.h"

static void issue_deferred_instruction(struct nw_core *core)
{
    if (current_program->deferred.instruction.results[0])
        nw_issue_register_instruction(core, current_program->deferred.site, &current_program->deferred.instruction);
    current_program->deferred.instruction.results[0] = 0;
}

void nw_asc_flush_registers(void)
{
    issue_deferred_instruction(get_running_core()->core);
}

nw_register nw_asc_acquire_register(enum register_role kind)
{
    const struct device_core *device = get_running_core();
    return nw_acquire_register(device->core, device->site, kind);
}

void nw_asc_release_register(nw_register handle)
{
    struct nw_core *core = get_running_core()->core;
    issue_deferred_instruction(core);
    nw_release_register(core, handle);
}

void nw_asc_issue_register_instruction(const struct nw_register_instruction *instruction)
{
    const struct device_core *device = get_running_core();
    issue_deferred_instruction(device->core);
    nw_issue_register_instruction(device->core, device->site, instruction);
}

void nw_asc_define_register(const struct nw_register_instruction *instruction)
{
    const struct device_core *device = get_running_core();
    issue_deferred_instruction(device->core);
    current_program->deferred.instruction = *instruction;
    current_program->deferred.site = device->site;
}

bool nw_asc_redirect_result(nw_register temporary, nw_register variable)
{
    if (!temporary || current_program->deferred.instruction.results[0] != temporary)
        return false;
    current_program->deferred.instruction.results[0] = variable;
    return true;
}

uint32_t nw_asc_read_ar_bytes(void)
{
    constexpr int32_t EVENT_ID = PIPE_FLAG_IDS - 1; /* the vendor reserves it for its own calls */
    nw_asc_issue_flag(OP_SET_FLAG, PIPE_V, PIPE_S, EVENT_ID);
    nw_asc_issue_flag(OP_WAIT_FLAG, PIPE_V, PIPE_S, EVENT_ID);
    nw_asc_wait_for_issue();
    return nw_core_get_ar_bytes(get_running_core()->core);
}
