/* Replacement for a cache of vector functions. They run in sequence, and a line stores the sequence number
 * of the last function that requested it. The victim is the line farthest from the current sequence number:
 * first a line of a finished function, and then one of the function that is queued last. */
#include "mem/cache/cyclic_replacement.h"

#include "mem/cache/lines.h"

static uint64_t compute_distance(const struct cache *cache, const struct cache_line *line)
{
    if (!line->valid)
        return UINT64_MAX;
    return line->sequence < cache->sequence ? UINT64_MAX - 1 - line->sequence : line->sequence - cache->sequence;
}

unsigned cache_find_farthest_ways(const struct cache *cache, const struct cache_line *lines, uint64_t min_distance)
{
    unsigned ways = 0;
    for (unsigned way = 0; way < cache->tags.ways; way++) {
        uint64_t distance = compute_distance(cache, &lines[way]);
        if (lines[way].filling || distance < min_distance)
            continue;
        ways = (distance == min_distance ? ways : 0) | 1U << way;
        min_distance = distance;
    }
    return ways;
}

void cache_claim_line(struct cache *cache, struct code_reservation *claim)
{
    struct cache_line *line = cache_find_line(cache, claim->access.address);
    cache->sequence = claim->current_sequence;
    claim->access.served = line;
    if (line) {
        line->sequence = nw_max(line->sequence, claim->function_sequence);
        return;
    }
    struct tag_key key = tags_compute_key(&cache->tags, claim->access.address / cache->line);
    const struct cache_line *lines = cache_get_set_lines(cache, key.set);
    claim->can_allocate = !cache->evict_farthest ||
                          cache_find_farthest_ways(cache, lines, claim->function_sequence - cache->sequence + 1);
}
