/* The transactions that a private cache sends: fills, write-backs, and accesses that bypass it. */
#pragma once

#include "mem/cache/cache.h"

/* Returns the outstanding write-back of the line that contains `address`, or null. */
struct cache_write_back *cache_find_write_back(const struct cache *cache, uint64_t address);

/* Initializes `txn` as a write-back of `line`. */
void cache_begin_write_back(struct cache *cache, struct mem_txn *txn, const struct cache_line *line, nw_cycle now);

/* The next three return false or null if the access must wait; the cache is woken when it can retry. */
[[nodiscard]] bool cache_evict_line(struct cache *cache, struct cache_line *line, nw_cycle now);
/* Starts the fill of an absent line for the current access. */
[[nodiscard]] struct cache_line *cache_start_fill(struct cache *cache, uint64_t address, nw_cycle now);
/* Sends a copy of the current access to memory. */
[[nodiscard]] bool cache_forward_access(struct cache *cache, nw_cycle now);
