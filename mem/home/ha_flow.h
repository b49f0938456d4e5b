/* A home agent for `--fast`: it serializes atomics and no_alloc reads, and passes other commands straight on. */
#pragma once

#include "mem/home/directory.h"
#include "model/protocol/flow.h"

/* The parts of the module that it uses. */
struct ha_flow_context {
    const struct nw_module *module;
    const struct directory *directory;
    const struct nw_link *request_link;
    const struct nw_probe *served;
    uint64_t *command_count, *atomic_count;
};

/* `*flow` is null at first. */
struct ha_flow;
void ha_add_flow_stage(struct ha_flow **flow, struct ha_flow_context context, struct flow_plan *plan);
