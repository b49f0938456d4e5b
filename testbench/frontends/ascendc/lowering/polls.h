/* What the checker needs to know about the loops that poll. lowering.h has is_polling_load. */
#pragma once

#include "testbench/frontends/ascendc/lowering/lowering.h"

/* For a load: NW_ASC_POLL and NW_ASC_NO_INVALIDATION. */
uint32_t get_poll_flags(LLVMValueRef load);
/* Sets `is_poll` of each copy in a loop whose exit depends on a load from UB, and the threshold of each poll. Call
 * before accesses are routed. */
void mark_polling_copies(const struct lowering *lowering, LLVMValueRef function);
