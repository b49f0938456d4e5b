#pragma once

#include "model/protocol/instr.h"

/* Whether `module` is a DMA engine that can execute `instr`: a copy, prefetch or prefetch stop. */
bool mte_can_execute(struct nw_module *module, const struct instr *instr);
/* The name of an option of `copy` that the engine does not support, or null. */
const char *mte_find_unsupported_option(struct nw_module *module, const struct instr *copy);

/* The length of the command that starts at `address`, in a burst that ends before `end`: up to the
 * largest of 512, 256 and 128 B that is aligned and lies within the burst's 128 B domains. */
static inline uint32_t mte_compute_command_bytes(uint64_t address, uint64_t end)
{
    uint64_t first = address / MEM_SECTOR * MEM_SECTOR, remaining_bytes = nw_round_up(end, MEM_SECTOR) - first;
    uint64_t size = nw_min(nw_bit(nw_find_lowest_bit(first | MEM_LINE)), nw_bit(nw_find_highest_bit(remaining_bytes)));
    return (uint32_t)(nw_min(first + size, end) - address);
}
