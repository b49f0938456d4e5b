#include "testbench/runtime/operands.h"

bool decode_address_in(struct nw_runtime *runtime, nw_address address, enum space space, enum opcode op,
                       struct buffer_address *decoded)
{
    return decode_address(runtime, address, decoded) &&
           (decoded->buffer->space == space ||
            fail_illegal(runtime, "%s needs an address in %s, but %s is in %s", opcode_names[op],
                         get_space_name(runtime, space), decoded->buffer->name,
                         get_space_name(runtime, decoded->buffer->space)));
}

static bool check_same_chip(struct nw_runtime *runtime, const struct buffer *buffer, uint32_t chip)
{
    char location[32] = "in the host's memory";
    if (buffer->chip == chip)
        return true;
    if (buffer->chip != HOST_CHIP)
        snprintf(location, sizeof(location), "on chip %d", buffer->chip);
    return fail_illegal(runtime, "this kernel runs on chip %u, but %s is %s; the host must memcpy it over", chip,
                        buffer->name, location);
}

static bool bind_to_core(const struct nw_core *core, const struct buffer *buffer, struct operand *operand)
{
    struct nw_runtime *runtime = core->runtime;
    const struct target *target = runtime->target;
    enum space space = buffer->space;
    if (space == SPACE_GM)
        return check_same_chip(runtime, buffer, core->physical.chip);
    if (space == target->stack_space && target->has_stack_dma)
        map_stack_to_gm(core, operand);
    if (target->cluster_spaces >> space & 1 && !core->base.party.clusters)
        return fail_illegal(runtime, "a block task has no %s, which belongs to a whole cluster; use the type union1",
                            space_names[space]);
    if (target->per_core_spaces >> space & 1) {
        if (core->physical.kind == CORE_MEMORY)
            return fail_illegal(runtime, "a Memory Core has no %s; it reaches SRAM, LDRAM and GDRAM",
                                space_names[space]);
        operand->sub = (uint8_t)core->physical.sub;
    }
    return true;
}

bool resolve_operand(struct nw_runtime *runtime, struct buffer_address address, struct operand shape,
                     uint64_t alignment, struct operand *operand)
{
    struct buffer_address second_burst = {address.buffer, address.offset + (int64_t)shape.stride};
    if (!check_extent(runtime, address, (nw_uint128)(shape.bursts - 1) * shape.stride + shape.bytes, alignment) ||
        (shape.bursts > 1 && !check_extent(runtime, second_burst, shape.bytes, alignment)))
        return false;
    *operand = shape;
    operand->space = address.buffer->space;
    operand->address = get_physical_address(address);
    return !runtime->running_core || bind_to_core(runtime->running_core, address.buffer, operand);
}

bool check_writable(struct nw_runtime *runtime, struct buffer_address address)
{
    return !address.buffer->is_constant ||
           fail_illegal(runtime, "%s is constant, so only the host may write it", address.buffer->name);
}

bool check_computing_core(const struct nw_core *core, enum opcode op)
{
    return core->physical.kind != CORE_MEMORY ||
           fail_illegal(core->runtime,
                        "%s needs the COMPUTE pipe, which a Memory Core does not have; do it in the core program",
                        opcode_names[op]);
}
