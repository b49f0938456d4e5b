/* Victim selection for a cache of vector functions. */
#pragma once

#include "mem/cache/cache.h"

/* Returns the mask of the ways of `lines` that are not filling and are farthest from `cache->sequence`,
 * or 0 if their distance is below `min_distance`. */
unsigned cache_find_farthest_ways(const struct cache *cache, const struct cache_line *lines, uint64_t min_distance);
/* Marks the line of `claim` as needed by its function. If the line is absent, sets `claim->has_room`. */
void cache_claim_line(struct cache *cache, struct code_reservation *claim);
