#include "mem/cache/lines.h"

struct cache_line *cache_find_line(const struct cache *cache, uint64_t address)
{
    struct tag_key key = tags_compute_key(&cache->tags, address / cache->line);
    int way = tags_find_way(&cache->sets[key.set], key.tag);
    return way == NO_WAY ? nullptr : &cache_get_set_lines(cache, key.set)[way];
}

void cache_fire_line_event(const struct cache *cache, enum line_change change, const struct cache_line *line)
{
    const struct mem_txn *access = cache->access;
    bool moves_bytes = change == LINE_READ || change == LINE_DIRTIED || change == LINE_WRITTEN;
    struct line_event event = {
        .kind = change,
        .line = line->address,
        .address = moves_bytes ? access->address : line->address,
        .bytes = moves_bytes ? access->bytes : cache->line,
        .requester = access->requester,
        .site = access->site,
        .part = access->op >= MEM_FLUSH ? access->part : PART_LINE,
        .coherent = line->flags & MEM_CACHING && line->flags & MEM_SHAREABLE,
    };
    nw_fire_probe(&cache->base, &cache->line_changed, &event);
}
