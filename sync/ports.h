#pragma once

#include "model/engine/sim.h"
#include "model/protocol/sync.h"

/* Fails unless each input and the output at the same index connect to one module. `prefix` begins both port names. */
[[nodiscard]] static inline bool check_port_pairs(const struct sync_ins *ins, const struct sync_outs *outs,
                                                  const char *prefix, struct nw_error *error)
{
    for (size_t i = 0; i < nw_max(ins->count, outs->count); i++)
        if (i >= nw_min(ins->count, outs->count) || nw_get_sender(&ins->at[i]) != nw_receiver(&outs->at[i]))
            return nw_fail(error, "%sin[%zu] and %sout[%zu] must connect to the same module", prefix, i, prefix, i);
    return true;
}

/* Returns the `block` of the core whose flags are `flags`, or -1 if no module that sends to them has that parameter. */
static inline int64_t find_core_block(const struct nw_module *flags)
{
    const struct nw_link *link;
    NW_EACH_DECLARED (port, flags->class->ports)
        for (size_t i = 0; !(port->flags & NW_OUTPUT) && (link = nw_get_port_link(flags, port, i)); i++)
            if (nw_has_param(link->ends.sender, "block"))
                return (int64_t)nw_get_param(link->ends.sender, "block");
    return -1;
}

/* Fails unless each run of `group_size` inputs is the cores of one block. `name` is the parameter for that size. */
[[nodiscard]] static inline bool check_port_groups(const struct sync_ins *ins, const char *name, uint32_t group_size,
                                                   struct nw_error *error)
{
    for (size_t i = 1; i < ins->count; i++) {
        const struct nw_module *previous = nw_get_sender(&ins->at[i - 1]), *current = nw_get_sender(&ins->at[i]);
        int64_t block = find_core_block(current);
        bool is_same_block = block == find_core_block(previous);
        if (block >= 0 && is_same_block != (i % group_size != 0))
            return nw_fail(error, "%s is %u, but %s at in[%zu] and %s at in[%zu] have %s scalar.block", name,
                           group_size, previous->path, i - 1, current->path, i,
                           is_same_block ? "the same" : "a different");
    }
    return true;
}
