/* The instructions by which a scalar pipe reaches memory and maintains its D-cache. */
#include "testbench/runtime/operands.h"
#include "testbench/runtime/operation_rules.h"
#include "testbench/runtime/register_builder.h"
#include "testbench/runtime/vector_functions.h"

static bool resolve_scalar_operand(const struct nw_core *core, struct buffer_address address, uint64_t bytes,
                                   struct instr *instr, struct operand *operand)
{
    if (!resolve_operand(core->runtime, address, make_single_burst(bytes), bytes, operand))
        return false;
    instr->shareable = address.buffer->is_shareable;
    if (operand->space == core->runtime->target->stack_space)
        map_stack_to_gm(core, operand);
    return true;
}

/* The table lists those of an Ascend's AI cores. */
static bool check_atomic_type(const struct nw_core *core, enum opcode op, enum dtype dtype)
{
    return (core->physical.kind != CORE_AIC && core->physical.kind != CORE_AIV) ||
           require_form(core->runtime, op, nullptr, dtype, dtype);
}

enum nw_status nw_issue_access(struct nw_core *core, nw_site site, const struct nw_access *access)
{
    struct nw_runtime *runtime = core->runtime;
    enum opcode op = access->op;
    struct instr instr = {.op = op, .atomic = op == OP_ATOM || op == OP_RED, .is_poll = access->is_poll};
    bool is_exchange =
        op == OP_ATOM && (access->atomic == BITWISE_EXCHANGE || access->atomic == BITWISE_COMPARE_EXCHANGE);
    struct buffer_address address;
    if (!begin_family_instruction(core, site, op, op >= OP_LD && op <= OP_RED) ||
        (instr.atomic && !is_exchange && !check_atomic_operation(runtime, access->atomic)) ||
        !check_byte_dtype(runtime, access->dtype) ||
        (instr.atomic && !access->is_uncached_store && !check_atomic_type(core, op, access->dtype)) ||
        !(instr.atomic ? decode_address_in(runtime, access->address, SPACE_GM, op, &address)
                       : decode_address(runtime, access->address, &address)) ||
        (op != OP_LD && !check_writable(runtime, address)) ||
        !resolve_scalar_operand(core, address, dtype_get_bytes(access->dtype), &instr,
                                op == OP_LD ? &instr.from[0] : &instr.to))
        return runtime->status;
    instr.access.dtype = access->dtype;
    if (op != OP_LD)
        instr.access.value = access->value;
    instr.access.expected = access->expected;
    instr.access.poll_loop = access->poll_loop;
    if (instr.atomic)
        instr.access.combine = access->atomic;
    if (core->function.depth && !core->function.steps.first && address.buffer->space == SPACE_UB &&
        core_has_vector_registers(core))
        return issue_function_access(core, &instr, access->address);
    return issue_instruction(core, &instr);
}

static bool resolve_cache_line(const struct nw_core *core, nw_address address, struct instr *instr)
{
    struct nw_runtime *runtime = core->runtime;
    struct buffer_address decoded;
    struct operand operand;
    if (!decode_address(runtime, address, &decoded) ||
        (decoded.buffer->space != runtime->target->stack_space &&
         !decode_address_in(runtime, address, SPACE_GM, instr->op, &decoded)) ||
        !resolve_scalar_operand(core, decoded, 1, instr, &operand))
        return false;
    instr->cache_maintenance.address = operand.address;
    return true;
}

enum nw_status nw_issue_dcci(struct nw_core *core, nw_site site, enum cache_part part, nw_address address)
{
    struct instr instr = {.op = OP_DCCI};
    if (!begin_instruction(core, site, OP_DCCI) || !check_range(core->runtime, "part", part, PART_LINE, PART_ATOMIC) ||
        (part == PART_LINE && !resolve_cache_line(core, address, &instr)))
        return core->runtime->status;
    instr.cache_maintenance.part = part;
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_dc_preload(struct nw_core *core, nw_site site, nw_address address, int64_t lines)
{
    struct instr instr = {.op = OP_DC_PRELOAD};
    if (!begin_instruction(core, site, OP_DC_PRELOAD) || !resolve_cache_line(core, address, &instr) ||
        !check_range(core->runtime, "lines", lines, 1, UINT16_MAX))
        return core->runtime->status;
    instr.cache_maintenance.lines = (uint16_t)lines;
    return issue_instruction(core, &instr);
}
