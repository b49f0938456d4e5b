/* A sparse store of bytes. It reads as zeros, and allocates a page only when non-zero data is written to it. */
#pragma once

#include <stdint.h>

#include "model/base/alloc.h"

struct nw_store {
    struct nw_arena *arena;
    uint64_t size;
    uint8_t ***tables; /* null until the first page */
};

static inline struct nw_store nw_make_store(struct nw_arena *arena, uint64_t size)
{
    return (struct nw_store){arena, size, nullptr};
}

/* Each range must lie within the store's size. */

/* True if no page of the range is allocated, which implies that it is all zeros. */
bool nw_store_is_unallocated(const struct nw_store *store, uint64_t address, uint64_t bytes);
void nw_store_read(const struct nw_store *store, uint64_t address, void *destination, uint64_t bytes);
/* A null `data` writes zeros. */
void nw_store_write(struct nw_store *store, uint64_t address, const void *data, uint64_t bytes);
