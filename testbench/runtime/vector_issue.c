#include "testbench/runtime/vector_issue.h"

#include "model/core/compute.h"
#include "model/core/vector/vector.h"
#include "testbench/runtime/operands.h"
#include "testbench/runtime/vector_types.h"

bool decode_vector_operand(struct nw_core *core, const struct instr *instr, nw_address address,
                           struct buffer_address *decoded)
{
    struct nw_module *pipe = scalar_get_pipe(get_scalar(core), instr->pipe);
    const struct nw_module *unit = pipe ? compute_get_unit(pipe, instr) : nullptr;
    /* With no such pipe, the scalar pipe will refuse the instruction. */
    return unit ? decode_address_in(core->runtime, address, vector_get_space(unit), instr->op, decoded)
                : decode_address(core->runtime, address, decoded);
}

bool check_stride(struct nw_runtime *runtime, const char *name, struct nw_option stride, uint64_t alignment)
{
    return check_option(runtime, name, stride, 0, MAX_STRIDE) &&
           (get_option(stride, 0) % alignment == 0 ||
            fail_invalid(runtime, "%s is in bytes, and must be a multiple of %" PRIu64, name, alignment));
}

enum nw_status issue_with_status(struct nw_core *core, struct instr *instr)
{
    enum opcode op = instr->op;
    if (!issue_instruction(core, instr))
        core->vector_status.pending_count += op == OP_VGATHER_MASK || op == OP_VGATHER_PATTERN || op == OP_VMERGE;
    return core->runtime->status;
}

bool begin_vector_instruction(struct nw_core *core, nw_site site, const struct nw_vector *request, struct instr *instr)
{
    enum opcode op = instr->op = request->op;
    instr->pipe = core->runtime->target->vector_pipe;
    if (!begin_family_instruction(core, site, op, opcode_is_vector(op)) || !check_computing_core(core, op) ||
        !resolve_vector_types(core, request, instr))
        return false;
    if (operation_get(op)->unit == UNIT_PERMUTE) {
        core->vector_status.sim = core->runtime->session.sim;
        instr->vector.status = &core->vector_status;
    }
    return true;
}
