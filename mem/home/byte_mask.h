/* A set of bytes of one line. */
#pragma once

#include "model/protocol/mem.h"

struct byte_mask {
    uint64_t words[MEM_LINE / 64];
};

static inline void byte_mask_set_range(struct byte_mask *mask, unsigned first, unsigned count, bool value)
{
    for (unsigned offset = first, bit_count; offset < first + count; offset += bit_count) {
        bit_count = (unsigned)nw_min(first + count - offset, 64 - offset % 64);
        uint64_t bits = UINT64_MAX >> (64 - bit_count) << offset % 64, *word = &mask->words[offset / 64];
        *word = value ? *word | bits : *word & ~bits;
    }
}

static inline void byte_mask_set_sectors(struct byte_mask *mask, unsigned sectors)
{
    for (; sectors; sectors &= sectors - 1)
        byte_mask_set_range(mask, nw_find_lowest_bit(sectors) * MEM_SECTOR, MEM_SECTOR, true);
}
