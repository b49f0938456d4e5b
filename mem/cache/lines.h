/* Lookup and invalidation of a private cache's lines, and their probe. */
#pragma once

#include "mem/cache/cache.h"

static inline struct cache_line *cache_get_set_lines(const struct cache *cache, uint32_t set)
{
    return &cache->lines[(size_t)set * cache->tags.ways];
}

/* Returns the valid or filling line that contains `address`, or null. */
struct cache_line *cache_find_line(const struct cache *cache, uint64_t address);

static inline void cache_invalidate_line(struct cache_line *line)
{
    line->valid = line->dirty = false;
    tags_clear_way(line->set, line->way);
}

/* Fires `line_changed` for the effect of the current access on `line`. */
void cache_fire_line_event(const struct cache *cache, enum line_change change, const struct cache_line *line);
