/* The host's untimed accesses to GM. */
#pragma once

#include "testbench/runtime/buffers.h"

/* Decodes `address`, and checks that `bytes` there lie in a buffer that the host reaches. */
[[nodiscard]] bool decode_host_range(struct nw_runtime *runtime, nw_address address, int64_t bytes,
                                     struct buffer_address *decoded);
/* Applies an access to any physical range, line by line. False if the run is interrupted. */
bool apply_host_access(struct nw_runtime *runtime, struct mem_access access);
/* Loads a physical range into L2, and its pages into the TLBs. */
bool warm_range(struct nw_runtime *runtime, uint64_t address, uint64_t bytes);
