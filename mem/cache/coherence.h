/* Timed and untimed snoops of a private cache. */
#pragma once

#include "mem/cache/cache.h"

void cache_serve_snoops(struct cache *cache, nw_cycle now);
/* A peek reads the dirty bytes; a fill invalidates the lines that it overlaps. */
void cache_snoop_untimed(struct cache *cache, const struct mem_access *access);
