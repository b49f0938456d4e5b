/* Direct access to the pages of a store, for code that would otherwise copy each byte out and back. */
#pragma once

#include "model/engine/store.h"

constexpr int NW_STORE_PAGE_BYTES = 4096;
constexpr int NW_STORE_TABLE_PAGES = 1024;
constexpr int NW_STORE_TABLE_BYTES = NW_STORE_PAGE_BYTES * NW_STORE_TABLE_PAGES;

/* Returns the start of the page that holds `address`, or null if it is not allocated. */
static inline uint8_t *nw_store_find_page(const struct nw_store *store, uint64_t address)
{
    uint8_t **table = store->tables ? store->tables[address / NW_STORE_TABLE_BYTES] : nullptr;
    return table ? table[address / NW_STORE_PAGE_BYTES % NW_STORE_TABLE_PAGES] : nullptr;
}

/* Allocates that page, filled with zeros. */
uint8_t *nw_store_add_page(struct nw_store *store, uint64_t address);

/* Returns a pointer to `bytes` at `address`, or null if they span two pages. It is valid until the next
 * nw_store_write, which may release the page. */
static inline void *nw_store_map_range(struct nw_store *store, uint64_t address, uint64_t bytes)
{
    uint64_t offset = address % NW_STORE_PAGE_BYTES;
    if (offset + bytes > NW_STORE_PAGE_BYTES)
        return nullptr;
    uint8_t *page = nw_store_find_page(store, address);
    return (page ? page : nw_store_add_page(store, address)) + offset;
}
