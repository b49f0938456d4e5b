/* The snoop side of a private cache. It is the only coherent cache, so it may write any line that it
 * holds, and a home agent snoops it on every access to such a line. A snoop is served immediately, whatever
 * the cache waits for: the fill or write-back that it overtakes may be queued behind it at the home agent. */
#include "mem/cache/coherence.h"

#include "mem/cache/lines.h"
#include "mem/cache/transactions.h"
#include "mem/in_flight.h"

/* A write-back is the newest copy until memory or a snoop takes its data. */
static struct cache_write_back *find_current_write_back(const struct cache *cache, uint64_t address)
{
    struct cache_write_back *write = cache_find_write_back(cache, address);
    return write && !write->snooped && write->txn.data ? write : nullptr;
}

static void attach_dirty_line(struct cache *cache, struct snoop *snoop, const struct cache_line *line, nw_cycle now)
{
    struct mem_txn *write = nw_new(&cache->base, struct mem_txn);
    cache_begin_write_back(cache, write, line, now);
    write->flags |= MEM_SNOOPED;
    mem_enqueue(&snoop->dirty, write);
}

/* Returns whether the cache still holds the line, or is filling it. */
static bool snoop_line(struct cache *cache, struct snoop *snoop, uint64_t address, nw_cycle now)
{
    struct cache_write_back *write = find_current_write_back(cache, address);
    if (write) {
        /* The home agent blocks an entry while it snoops it, so the write-back has not been applied yet. */
        struct cache_line evicted_line = {
            .address = address, .site = write->txn.site, .bytes = mem_get_bytes(&write->txn)};
        attach_dirty_line(cache, snoop, &evicted_line, now);
        write->snooped = true;
        return false;
    }
    struct cache_line *line = cache_find_line(cache, address);
    if (!line)
        return false;
    if (line->filling) {
        line->snooped |= snoop->invalidates;
        return !snoop->invalidates;
    }
    if (line->dirty)
        attach_dirty_line(cache, snoop, line, now);
    line->dirty = false;
    if (snoop->invalidates) {
        cache_invalidate_line(line);
        cache->invalidations++;
    }
    return !snoop->invalidates;
}

void cache_serve_snoops(struct cache *cache, nw_cycle now)
{
    for (size_t home = 0; home < cache->snoop.count; home++) {
        while (nw_ready(&cache->snoop.at[home], now) && nw_can_send(&cache->snoop_rsp.at[home], now)) {
            struct snoop *snoop = nw_take(&cache->snoop.at[home], now);
            for (uint64_t address = snoop->address; address < snoop->address + MEM_LINE; address += cache->line) {
                snoop_beats beats = snoop_compute_beats(address, cache->line);
                if (snoop->requested & beats && !snoop_line(cache, snoop, address, now))
                    snoop->released |= beats;
            }
            nw_send(&cache->snoop_rsp.at[home], snoop, now + cache->snoop_latency);
        }
    }
}

/* Invalidates `line` first, because the write of its bytes returns through the home agent as another fill. */
static void evict_line_untimed(struct cache *cache, struct cache_line *line)
{
    struct mem_access write_back = {.kind = ACCESS_FILL,
                                    .address = line->address,
                                    .offset = line->address,
                                    .bytes = cache->line,
                                    .data = line->bytes};
    bool dirty = line->dirty;
    cache_invalidate_line(line);
    if (dirty)
        mem_pass(nw_receiver(&cache->mem_req), &write_back);
}

void cache_snoop_untimed(struct cache *cache, const struct mem_access *access)
{
    if (!cache->transactions)
        return;
    uint64_t first = access->address - access->address % cache->line;
    for (uint64_t address = first; address < access->address + access->bytes; address += cache->line) {
        struct cache_line *line = cache_find_line(cache, address);
        struct cache_write_back *write = find_current_write_back(cache, address);
        if (write)
            in_flight_access_bytes(access, address, mem_get_bytes(&write->txn), cache->line);
        if (!line)
            continue;
        if (access->kind == ACCESS_FILL && line->filling)
            line->snooped = true;
        else if (access->kind == ACCESS_FILL)
            evict_line_untimed(cache, line);
        else if (line->dirty)
            in_flight_access_bytes(access, address, line->bytes, cache->line);
    }
}
