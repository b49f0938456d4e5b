/* The sequence of descriptors that a page walk reads.
 *
 * Tables have 512 descriptors of 8 B and translate 48 bits, as Arm's do. Their contents are not
 * modelled: each level's tables are contiguous, at a fixed address in the first GiB. */
#pragma once

#include "bus/tlb.h"

constexpr int DESCRIPTOR_BYTES = 8;

struct page_tables {
    struct tlb cache; /* of descriptors above the last level, by address */
    unsigned page_bits;
    bool stage2;
};

/* Levels count down to 0, which maps pages; -1 means that the stage is complete. */
struct walk {
    uint64_t address;
    int level;
    int nested_level; /* of the second-stage walk for this level's table or, finally, for the page itself */
};

struct walk walk_begin(struct page_tables *tables, uint64_t address);
/* The address of the next descriptor to read. */
uint64_t walk_get_descriptor_address(const struct page_tables *tables, const struct walk *walk);
/* Returns the level of that descriptor as Arm numbers them: level 3 maps pages. */
int walk_get_arm_level(const struct walk *walk);
/* Call when that descriptor has been read. Returns whether another is needed. */
bool walk_advance(struct page_tables *tables, struct walk *walk);
