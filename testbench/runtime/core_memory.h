/* Untimed reads of a core's on-chip memories, for a front end's debugging calls. The checker does not see them. */
#pragma once

#include "testbench/runtime/runtime.h"

/* Reads the bytes as they are at the time of this call of `resume`. */
enum nw_status nw_peek_core_memory(struct nw_core *core, nw_site site, nw_address address, void *data, int64_t bytes);
