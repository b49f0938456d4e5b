/* The DCache of a SIMT unit. It coalesces a warp's lanes into 128 B lines, looks up one line per cycle,
 * and does not block on misses: a load that finds no available way is not cached. Each access carries the cache's size,
 * which is the part of UB that its kernel does not use. A store fetches nothing, and only dirty bytes are written back,
 * so cores may share a line. Atomics bypass it. It is not coherent, and its use of UB's banks is not modelled. */
#include "mem/cache/simt_cache.h"

#include <stdlib.h>

#include "mem/cache/access_signal.h"
#include "mem/classes.h"

static void simt_cache_release(struct nw_module *module)
{
    struct simt_cache *cache = NW_SELF(module, struct simt_cache);
    free(cache->sets);
    free(cache->lines);
    free(cache->updates);
}

static uint32_t get_line_count(const struct simt_cache *cache)
{
    return (uint32_t)cache->tags.sets.bucket_count * cache->tags.ways;
}

static void resize_cache(struct simt_cache *cache, uint32_t size)
{
    simt_cache_release(&cache->base);
    cache->size = size;
    cache->tags.sets = interleave_create(nw_max(size / LINE_SIZE / cache->tags.ways, 1));
    cache->sets = nw_alloc(cache->tags.sets.bucket_count, sizeof(*cache->sets));
    cache->lines = nw_alloc(get_line_count(cache), sizeof(*cache->lines));
    cache->updates = nw_alloc(cache->write_buffer, sizeof(*cache->updates));
}

static bool evict_line(struct simt_cache *cache, struct line *line)
{
    assert(cache->tags.ways);
    size_t index = (size_t)(line - cache->lines);
    if (line->waiting || !simt_cache_write_back_line(cache, line, nullptr))
        return false;
    line->valid = 0;
    tags_clear_way(&cache->sets[index / cache->tags.ways], (int)(index % cache->tags.ways));
    return true;
}

/* Returns the line of `address`, and makes it the most recently used. If it is absent, allocates it
 * if `may_replace` is set and a way can be evicted now; otherwise returns null. */
static struct line *find_line(struct simt_cache *cache, uint64_t address, bool may_replace)
{
    struct tag_key key = tags_compute_key(&cache->tags, address / LINE_SIZE);
    struct tag_set *set = &cache->sets[key.set];
    struct line *lines = &cache->lines[(size_t)key.set * cache->tags.ways];
    int way = tags_find_way(set, key.tag);
    if (way == NO_WAY) {
        unsigned evictable_ways = 0;
        for (unsigned candidate_way = 0; may_replace && candidate_way < cache->tags.ways; candidate_way++)
            evictable_ways |= (unsigned)!lines[candidate_way].waiting << candidate_way;
        way = tags_find_lru_way(set, evictable_ways);
        if (way == NO_WAY || !evict_line(cache, &lines[way]))
            return nullptr;
        set->tags[way] = key.tag;
        lines[way].address = address;
    }
    tags_touch_way(&cache->tags, set, way);
    return &lines[way];
}

static void read_lanes(const struct request *request, const struct line *line)
{
    struct lane_access *access = request->access;
    EACH_LANE (lane, request->lanes)
        memcpy(lane_get_bytes(access, lane), line->bytes + access->addresses[lane] % LINE_SIZE, access->bytes);
}

/* Returns the newest uncached line of `address`, or null. */
static struct line *find_uncached_line(const struct simt_cache *cache, uint64_t address)
{
    struct line *line = cache->uncached_lines;
    while (line && line->address != address)
        line = line->next;
    return line;
}

/* Requests the line of `address`, into `line` unless that is null. Returns its line, or null if it must wait. */
static struct line *begin_fill(struct simt_cache *cache, uint64_t address, struct line *line)
{
    if (cache->outstanding_fills == cache->miss_buffer)
        load_begin_stall(&cache->stall, &cache->miss_buffer_stall_cycles, cache->base.clock->now);
    if (cache->outstanding_fills == cache->miss_buffer ||
        simt_cache_has_conflicting_update(
            cache, &(struct update){.address = address, .bytes = line ? ~line->valid : ALL_BYTES}))
        return nullptr;
    if (!line) {
        line = nw_new(&cache->base, struct line);
        *line = (struct line){.address = address, .is_uncached = true, .next = cache->uncached_lines};
        cache->uncached_lines = line;
    }
    simt_cache_begin_command(cache, cache->access, MEM_READ, address, LINE_SIZE, line);
    cache->outstanding_fills++;
    return line;
}

/* Evicts the line of `address`, so that an access which bypasses the cache stays ordered with the kernel's others. */
static bool evict_address(struct simt_cache *cache, uint64_t address)
{
    struct line *line = find_line(cache, address, false);
    return !line || evict_line(cache, line);
}

/* A load that bypasses the cache has a fill of its own, as an earlier one may bring older data. */
static bool serve_load(struct simt_cache *cache, const struct request *request)
{
    struct line *line = nullptr;
    if (!request->access->bypasses_cache) {
        line = find_uncached_line(cache, request->address);
        line = line ? line : find_line(cache, request->address, true);
    } else if (!evict_address(cache, request->address)) {
        return false;
    }
    if (line && !(request->bytes & ~line->valid)) {
        read_lanes(request, line);
        cache->hits++;
        nw_pulse_signal(&cache->base, CACHE_SIGNAL_ACCESS, CACHE_HIT, cache->free_at, 1);
        return true;
    }
    if (!line || !line->waiting)
        line = begin_fill(cache, request->address, line);
    if (!line)
        return false;
    struct request *queued = nw_new(&cache->base, struct request);
    *queued = *request;
    queued->next = line->waiting;
    line->waiting = queued;
    request->access->outstanding_count++;
    cache->misses++;
    nw_pulse_signal(&cache->base, CACHE_SIGNAL_ACCESS, CACHE_MISS, cache->free_at, 1);
    return true;
}

static bool serve_store(struct simt_cache *cache, const struct request *request)
{
    struct lane_access *access = request->access;
    bool is_write_through = cache->write_policy == WRITE_THROUGH || access->writes_through || access->bypasses_cache;
    struct line uncached_line, *line = nullptr;
    if (!access->bypasses_cache) {
        line = find_line(cache, request->address, true);
    } else if (evict_address(cache, request->address)) {
        uncached_line = (struct line){.address = request->address};
        line = &uncached_line;
    }
    if (!line || line->waiting ||
        (is_write_through &&
         !simt_cache_can_begin_update(
             cache, &(struct update){.address = request->address, .bytes = request->bytes | line->dirty})))
        return false;
    EACH_LANE (lane, request->lanes)
        memcpy(line->bytes + access->addresses[lane] % LINE_SIZE, lane_get_bytes(access, lane), access->bytes);
    cache->dirty_lines += !line->dirty;
    line->valid |= request->bytes;
    line->dirty |= request->bytes;
    line->site = access->site;
    line->shareable = access->shareable;
    return !is_write_through || simt_cache_write_back_line(cache, line, access);
}

static bool serve_atomics(struct simt_cache *cache, const struct request *request)
{
    return evict_address(cache, request->address) && simt_cache_begin_atomics(cache, request);
}

static bool serve_line(struct simt_cache *cache)
{
    struct lane_access *access = cache->access;
    struct request request = {access, .address = access->addresses[nw_find_lowest_bit(cache->remaining_lanes)] /
                                                 LINE_SIZE * LINE_SIZE};
    byte_mask element = make_byte_mask(0, access->bytes);
    EACH_LANE (lane, cache->remaining_lanes) {
        if (access->addresses[lane] - request.address < LINE_SIZE) {
            request.lanes |= 1U << lane;
            request.bytes |= element << access->addresses[lane] % LINE_SIZE;
        }
    }
    if (access->op != MEM_READ && find_uncached_line(cache, request.address))
        return false;
    if (!(access->op == MEM_READ ? serve_load : access->op == MEM_WRITE ? serve_store : serve_atomics)(cache, &request))
        return false;
    cache->remaining_lanes &= ~request.lanes;
    cache->requests++;
    cache->access->lines++;
    cache->free_at++;
    return true;
}

/* Returns whether all commands have been sent. */
static bool send_outgoing_commands(struct simt_cache *cache, nw_cycle now)
{
    while (cache->outgoing.first && nw_can_send(&cache->mem_req, now))
        nw_send(&cache->mem_req, mem_dequeue(&cache->outgoing), cache->free_at);
    return !cache->outgoing.first;
}

/* Returns true once every dirty byte is in memory. Each dirty line takes one cycle. */
static bool flush_lines(struct simt_cache *cache, bool keeps_lines, nw_cycle now)
{
    for (; cache->flushed_lines < get_line_count(cache) && (cache->dirty_lines || !keeps_lines);
         cache->flushed_lines++) {
        struct line *line = &cache->lines[cache->flushed_lines];
        bool dirty = line->dirty;
        if (!send_outgoing_commands(cache, now) || line->waiting ||
            !(keeps_lines ? simt_cache_write_back_line(cache, line, nullptr) : evict_line(cache, line)))
            return false;
        cache->free_at += dirty;
    }
    return !cache->outstanding_updates;
}

static bool serve_access(struct simt_cache *cache, nw_cycle now)
{
    const struct lane_access *access = cache->access;
    if (access->op == MEM_FLUSH)
        return flush_lines(cache, access->keeps_lines, now);
    if (access->cache_bytes != cache->size) {
        if (!flush_lines(cache, false, now))
            return false;
        resize_cache(cache, access->cache_bytes);
    }
    while (cache->remaining_lanes)
        if (!send_outgoing_commands(cache, now) || !serve_line(cache))
            return false;
    return true;
}

static void complete_fill(struct simt_cache *cache, struct line *line, const struct mem_txn *txn)
{
    static const uint8_t zeros[LINE_SIZE];
    const uint8_t *fetched = txn->data ? mem_get_bytes(txn) : zeros;
    if (!line->valid)
        memcpy(line->bytes, fetched, LINE_SIZE);
    for (unsigned byte = 0; line->valid && byte < LINE_SIZE; byte++)
        if (!(line->valid >> byte & 1))
            line->bytes[byte] = fetched[byte];
    line->valid = ALL_BYTES;
    cache->outstanding_fills--;
    while (line->waiting) {
        struct request *request = line->waiting;
        line->waiting = request->next;
        read_lanes(request, line);
        release_access(cache, request->access);
        nw_delete(&cache->base, request);
    }
    if (line->is_uncached) {
        struct line **link = &cache->uncached_lines;
        while (*link != line)
            link = &(*link)->next;
        *link = line->next;
        nw_delete(&cache->base, line);
    }
}

static void send_responses(struct simt_cache *cache, nw_cycle now, nw_cycle lookup_done_at)
{
    while (cache->completed.first && nw_can_send(&cache->rsp, now))
        nw_send(&cache->rsp, lane_dequeue(&cache->completed), lookup_done_at + cache->hit_latency);
}

static nw_cycle simt_cache_step(struct nw_module *module, nw_cycle now)
{
    struct simt_cache *cache = NW_SELF(module, struct simt_cache);
    load_end_stall(&cache->stall, now);
    cache->free_at = nw_max(cache->free_at, now);
    while (nw_ready(&cache->mem_rsp, now)) {
        struct mem_txn *txn = nw_take(&cache->mem_rsp, now);
        if (txn->op == MEM_READ)
            complete_fill(cache, txn->owner, txn);
        else
            simt_cache_complete_update(cache, txn->owner, txn);
        mem_finish_txn(module, &cache->finished, txn, now);
        nw_delete(module, txn);
    }
    send_responses(cache, now, now);

    if (!cache->access && cache->free_at == now && nw_ready(&cache->req_in, now)) {
        cache->access = nw_take(&cache->req_in, now);
        cache->access->outstanding_count = 1;
        cache->remaining_lanes = cache->access->lanes;
        cache->flushed_lines = 0;
        cache->accesses += cache->access->op != MEM_FLUSH;
    }
    if (cache->access && serve_access(cache, now)) {
        cache->free_at = nw_max(cache->free_at, now + 1);
        release_access(cache, cache->access);
        send_responses(cache, now, cache->free_at - 1);
        cache->access = nullptr;
    }
    send_outgoing_commands(cache, now);
    return !cache->access && nw_ready(&cache->req_in, now) ? cache->free_at : NW_NEVER;
}

static void simt_cache_gauge(struct nw_module *module, void *sink)
{
    const struct simt_cache *cache = NW_SELF(module, struct simt_cache);
    load_report_buffer(sink, module, "miss_buffer", cache->miss_buffer_stall_cycles);
    load_report_buffer(sink, module, "write_buffer", cache->write_buffer_stall_cycles);
}

static uint64_t simt_cache_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct simt_cache *cache = NW_SELF(module, struct simt_cache);
    return port == &cache->rsp ? cache->hit_latency : 0;
}

const struct nw_class simt_cache_class = {
    .name = "simt_cache",
    .help = "A SIMT unit's DCache, which coalesces a warp's addresses into lines. It is not coherent.",
    .size = sizeof(struct simt_cache),
    .step = simt_cache_step,
    .get_pipeline_length = simt_cache_get_pipeline_length,
    .gauge = simt_cache_gauge,
    .release = simt_cache_release,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct simt_cache, req_in, lanes, "Accesses of whole warps."),
        NW_PORT(struct simt_cache, rsp, lanes, "The same once done, in any order."),
        NW_PORT(struct simt_cache, mem_req, mem_req, "Fills, writes and atomics."),
        NW_PORT(struct simt_cache, mem_rsp, mem_rsp, "Their answers.")),
    .params = NW_PARAMS(
        NW_PARAM_AS("ways", struct simt_cache, tags.ways, NW_COUNT, "2", 1, MAX_WAYS, "Lines in a set."),
        NW_PARAM(struct simt_cache, hit_latency, NW_CYCLES, "17", 0, NW_LONGEST_LATENCY, "From an access's last line to its answer."),
        NW_PARAM(struct simt_cache, miss_buffer, NW_COUNT, "64", 1, 1024, "Fills that may be under way."),
        NW_PARAM(struct simt_cache, write_buffer, NW_COUNT, "64", 1, 1024, "Lines whose writes or atomics may be under way."),
        NW_CHOICE(struct simt_cache, write_policy, cache_policy_names, "write_back", "When a store reaches memory.")),
    .stats = NW_STATS(
        NW_STAT(struct simt_cache, accesses, NW_COUNT, "Loads, stores and atomics of whole warps."),
        NW_STAT(struct simt_cache, requests, NW_COUNT, "The lines that those coalesced into."),
        NW_STAT(struct simt_cache, hits, NW_COUNT, "Requests of loads that found their bytes."),
        NW_STAT(struct simt_cache, misses, NW_COUNT, "Those that waited for a fill."),
        NW_STAT(struct simt_cache, write_backs, NW_COUNT, "Lines whose dirty bytes went to memory."),
        NW_STAT(struct simt_cache, atomics, NW_COUNT, "Atomics of single threads.")),
    .signals = CACHE_SIGNALS,
    .probes = NW_PROBES(NW_PROBE(struct simt_cache, finished, txn)),
    // clang-format on
};
