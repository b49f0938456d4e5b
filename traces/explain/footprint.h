/* The set of sectors that a run accessed, at one bit each, which tells compulsory traffic from reuse. */
#pragma once

#include "model/base/alloc.h"
#include "model/base/hash_table.h"

constexpr uint64_t SECTOR_BYTES = 128; /* the unit in which L2 and DRAM are read */

/* Initialise it with {}. */
struct footprint {
    double accessed_bytes; /* of whole sectors, repeats included */
    double distinct_bytes;
    struct nw_hash_table *pages; /* bitmaps by page number */
    struct nw_arena arena;
};

void footprint_add_range(struct footprint *footprint, uint64_t address, uint64_t bytes);
void footprint_release(struct footprint *footprint);
