#include "model/engine/store.h"

#include <assert.h>
#include <string.h>

#include "model/base/arith.h"
#include "model/engine/store_pages.h"

/* The second half of a table holds its released pages, for reuse at the same addresses. */
static uint8_t **get_table_entry(const struct nw_store *store, uint64_t address)
{
    return &store->tables[address / NW_STORE_TABLE_BYTES][address / NW_STORE_PAGE_BYTES % NW_STORE_TABLE_PAGES];
}

uint8_t *nw_store_add_page(struct nw_store *store, uint64_t address)
{
    if (!store->tables)
        store->tables =
            nw_arena_alloc(store->arena, nw_div_ceil(store->size, NW_STORE_TABLE_BYTES), sizeof(uint8_t **));
    uint8_t ***table = &store->tables[address / NW_STORE_TABLE_BYTES];
    if (!*table)
        *table = nw_arena_alloc(store->arena, (size_t)2 * NW_STORE_TABLE_PAGES, sizeof(uint8_t *));
    uint8_t **entry = get_table_entry(store, address), *released_page = entry[NW_STORE_TABLE_PAGES];
    return *entry = released_page ? released_page : nw_arena_alloc(store->arena, NW_STORE_PAGE_BYTES, 1);
}

/* For a page that is all zeros again, so that its readers can skip it. */
static void release_page(struct nw_store *store, uint64_t address)
{
    uint8_t **entry = get_table_entry(store, address);
    entry[NW_STORE_TABLE_PAGES] = *entry;
    *entry = nullptr;
}

static uint64_t clamp_to_page(uint64_t address, uint64_t bytes)
{
    return nw_min(bytes, NW_STORE_PAGE_BYTES - address % NW_STORE_PAGE_BYTES);
}

static bool is_all_zero(const uint8_t *bytes, uint64_t count)
{
    return !bytes[0] && !memcmp(bytes, bytes + 1, count - 1);
}

bool nw_store_is_unallocated(const struct nw_store *store, uint64_t address, uint64_t bytes)
{
    assert(address + bytes <= store->size);
    for (uint64_t offset = 0; store->tables && offset < bytes;
         offset += clamp_to_page(address + offset, bytes - offset))
        if (nw_store_find_page(store, address + offset))
            return false;
    return true;
}

void nw_store_read(const struct nw_store *store, uint64_t address, void *destination, uint64_t bytes)
{
    assert(address + bytes <= store->size);
    for (uint64_t offset = 0, chunk_bytes; offset < bytes; offset += chunk_bytes) {
        uint64_t chunk_address = address + offset;
        const uint8_t *page = nw_store_find_page(store, chunk_address);
        chunk_bytes = clamp_to_page(chunk_address, bytes - offset);
        if (page)
            memcpy((uint8_t *)destination + offset, page + chunk_address % NW_STORE_PAGE_BYTES, chunk_bytes);
        else
            memset((uint8_t *)destination + offset, 0, chunk_bytes);
    }
}

void nw_store_write(struct nw_store *store, uint64_t address, const void *data, uint64_t bytes)
{
    assert(address + bytes <= store->size);
    if (!data && !store->tables)
        return;
    for (uint64_t offset = 0, chunk_bytes; offset < bytes; offset += chunk_bytes) {
        uint64_t chunk_address = address + offset;
        uint8_t *page = nw_store_find_page(store, chunk_address);
        const uint8_t *source = data ? (const uint8_t *)data + offset : nullptr;
        chunk_bytes = clamp_to_page(chunk_address, bytes - offset);
        if (!page && source && !is_all_zero(source, chunk_bytes))
            page = nw_store_add_page(store, chunk_address);
        if (page && source)
            memcpy(page + chunk_address % NW_STORE_PAGE_BYTES, source, chunk_bytes);
        else if (page)
            memset(page + chunk_address % NW_STORE_PAGE_BYTES, 0, chunk_bytes);
        if (page && (chunk_address + chunk_bytes) % NW_STORE_PAGE_BYTES == 0 && is_all_zero(page, NW_STORE_PAGE_BYTES))
            release_page(store, chunk_address);
    }
}
