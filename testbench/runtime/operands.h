/* Turns addresses into the operands of the running core's instructions. Where the hardware would fault, each ends the
 * run with a finding. */
#pragma once

#include "testbench/runtime/buffers.h"
#include "testbench/runtime/core.h"

/* Decodes an address that instruction `op` needs in `space`. */
[[nodiscard]] bool decode_address_in(struct nw_runtime *runtime, nw_address address, enum space space, enum opcode op,
                                     struct buffer_address *decoded);
/* Locates `shape`, which has `bytes`, `bursts` and `stride`, at `address`. An on-chip memory is the running core's. */
[[nodiscard]] bool resolve_operand(struct nw_runtime *runtime, struct buffer_address address, struct operand shape,
                                   uint64_t alignment, struct operand *operand);
bool check_writable(struct nw_runtime *runtime, struct buffer_address address);
/* Fails on a core that has no vector or matrix pipe by design. */
bool check_computing_core(const struct nw_core *core, enum opcode op);

static inline struct operand make_single_burst(uint64_t bytes)
{
    return (struct operand){.bytes = bytes, .bursts = 1};
}

/* A stack is its core's own part of GM. */
static inline void map_stack_to_gm(const struct nw_core *core, struct operand *operand)
{
    operand->space = SPACE_GM;
    operand->address += core->fetch->stack_address;
}
