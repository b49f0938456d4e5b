#include "traces/explain/footprint.h"

#include <stdlib.h>

constexpr uint64_t WORD_BITS = 64;
constexpr uint64_t PAGE_WORDS = 64;

static uint64_t *get_word(struct footprint *footprint, uint64_t word)
{
    struct nw_hash_entry *entry =
        footprint->pages ? nw_hash_find(footprint->pages, word / PAGE_WORDS, nullptr, nullptr) : nullptr;
    if (!entry || !entry->pointer) {
        footprint->pages = nw_hash_reserve(footprint->pages, 1);
        entry = nw_hash_insert(footprint->pages, word / PAGE_WORDS, nullptr, nullptr);
        entry->pointer = nw_arena_alloc(&footprint->arena, PAGE_WORDS, sizeof(uint64_t));
    }
    return (uint64_t *)entry->pointer + word % PAGE_WORDS;
}

void footprint_add_range(struct footprint *footprint, uint64_t address, uint64_t bytes)
{
    uint64_t sector = address / SECTOR_BYTES, end = sector + nw_div_ceil(address % SECTOR_BYTES + bytes, SECTOR_BYTES);
    footprint->accessed_bytes += (double)((end - sector) * SECTOR_BYTES);
    for (uint64_t count; sector < end; sector += count) {
        count = nw_min(end - sector, WORD_BITS - sector % WORD_BITS);
        uint64_t mask = UINT64_MAX >> (WORD_BITS - count) << sector % WORD_BITS;
        uint64_t *word = get_word(footprint, sector / WORD_BITS);
        footprint->distinct_bytes += (double)(SECTOR_BYTES * (uint64_t)__builtin_popcountll(mask & ~*word));
        *word |= mask;
    }
}

void footprint_release(struct footprint *footprint)
{
    free(footprint->pages);
    nw_arena_release(&footprint->arena);
}
