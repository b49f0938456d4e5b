/* Queries on a core, through its scalar pipe. */
#pragma once

#include "model/core/pipe.h"
#include "model/core/program.h"

struct core_location {
    enum core_kind kind;
    uint32_t block, sub; /* an MLU's block is a cluster */
    uint32_t chip;
};

struct core_location scalar_get_location(const struct nw_module *scalar);
/* The module that is pipe `id` of its core, or null. Valid once the simulation is built. */
struct nw_module *scalar_get_pipe(struct nw_module *scalar, enum pipe_id id);
/* The DMA pipe of its core that would execute `copy`, or PIPE_ALL if there is none. */
enum pipe_id scalar_find_dma_pipe(const struct nw_module *scalar, const struct instr *copy);
/* Null unless its loads reach the on-chip memory `space`. */
struct nw_module *scalar_get_scratchpad(const struct nw_module *scalar, enum space space);
