/* A private cache that holds data, with LRU replacement. It serves one access at a time, while preloads
 * and write-backs proceed in the background. Atomics and L2 prefetches bypass it, and so does a
 * store that misses under write-through. It is coherent only if its snoop ports are connected. */
#include "mem/cache/cache.h"

#include <inttypes.h>

#include "mem/cache/coherence.h"
#include "mem/cache/cyclic_replacement.h"
#include "mem/cache/lines.h"
#include "mem/cache/transactions.h"
#include "mem/classes.h"
#include "model/engine/sim.h"

static bool cache_setup(struct nw_module *module, struct nw_error *error)
{
    struct cache *cache = NW_SELF(module, struct cache);
    if (!nw_is_power_of_two(cache->line))
        return nw_fail(error, "line is %u bytes, which is not a power of two", cache->line);
    if (cache->snoop.count != cache->snoop_rsp.count)
        return nw_fail(error, "snoop has %zu links and snoop_rsp has %zu; connect one of each per home agent",
                       cache->snoop.count, cache->snoop_rsp.count);
    if (!tags_init_array(&cache->tags, "size", cache->size, cache->line, error))
        return false;
    if (module->class == &vf_cache_class)
        cache->tags.sets.rotation_range = 0; /* so that any function of up to `size` bytes fits */
    cache->sets = nw_module_reserve(module, cache->tags.sets.bucket_count, struct tag_set);
    cache->lines = nw_module_reserve(module, cache->size / cache->line, struct cache_line);
    cache->write_back_slots = nw_module_alloc(module, cache->write_buffer, struct cache_write_back);
    return true;
}

static void copy_txn_data(uint8_t *destination, const struct mem_txn *txn)
{
    if (txn->data)
        memcpy(destination, mem_get_bytes(txn), txn->bytes);
    else
        memset(destination, 0, txn->bytes);
}

/* Performs the current load or store on `line`. */
static void perform_access(struct cache *cache, struct cache_line *line)
{
    struct mem_txn *access = cache->access;
    uint8_t *line_bytes = line->bytes + access->address % cache->line;
    tags_touch_way(&cache->tags, line->set, line->way);
    cache->state = NEEDS_RESPONSE;
    if (access->op == MEM_READ) {
        memcpy(mem_allocate_bytes(&cache->base, access), line_bytes, access->bytes);
        cache_fire_line_event(cache, LINE_READ, line);
        return;
    }
    copy_txn_data(line_bytes, access);
    line->site = access->site;
    line->dirty = cache->write_policy == WRITE_BACK;
    cache_fire_line_event(cache, line->dirty ? LINE_DIRTIED : LINE_WRITTEN, line);
    if (!line->dirty)
        cache->state = NEEDS_MEMORY;
}

static bool report_invalid_access(struct cache *cache, const struct mem_txn *access)
{
    uint64_t last_line = access->address / cache->line + (access->op == MEM_PRELOAD ? access->lines : 0);
    if (access->op <= MEM_WRITE && access->address % cache->line + access->bytes > cache->line)
        nw_report(cache->base.sim, NW_MISALIGNED, access->site, 0, "the %u bytes at 0x%" PRIx64 " cross a line of %s",
                  access->bytes, access->address, cache->base.path);
    else if (!tags_can_address_line(&cache->tags, last_line))
        nw_report(cache->base.sim, NW_OUT_OF_BOUNDS, access->site, 0,
                  "address 0x%" PRIx64 " exceeds the tag range of %s", access->address, cache->base.path);
    else
        return false;
    return true;
}

static void handle_lookup_result(struct cache *cache, struct cache_line *line, nw_cycle now)
{
    struct mem_txn *access = cache->access;
    bool hit = line && !line->filling;
    access->outcome = hit ? OUTCOME_HIT : line ? OUTCOME_MERGED : OUTCOME_MISS;
    cache->hits += hit;
    cache->misses += !hit;
    nw_pulse_signal(&cache->base, CACHE_SIGNAL_ACCESS, hit ? CACHE_HIT : CACHE_MISS, now, 1);
    if (hit)
        perform_access(cache, line);
    else if (!line && access->op == MEM_WRITE && cache->write_policy == WRITE_THROUGH)
        cache->state = NEEDS_MEMORY;
    else
        cache->state = NEEDS_LINE;
}

static void fire_request_event(const struct cache *cache, enum line_change change)
{
    uint64_t address = cache->access->address;
    cache_fire_line_event(cache, change, &(struct cache_line){.address = address - address % cache->line});
}

static void accept_access(struct cache *cache, nw_cycle now)
{
    struct mem_txn *access = cache->access = nw_take(&cache->req_in, now);
    struct cache_line *line = cache_find_line(cache, access->address);
    mem_arrive(access, &cache->base, now);
    cache->lines_done = 0;
    if (report_invalid_access(cache, access)) {
        cache->state = NEEDS_RESPONSE;
    } else if (access->op <= MEM_WRITE) {
        handle_lookup_result(cache, line, now);
    } else if (access->op == MEM_PRELOAD) {
        cache->state = PRELOADING;
    } else if (access->op > MEM_PRELOAD) {
        cache->state = MAINTAINING;
        fire_request_event(cache, access->op == MEM_FLUSH ? LINE_FLUSHING : LINE_DISCARDING);
        if (access->op == MEM_FLUSH && access->part != PART_LINE) /* the scan for dirty lines takes one cycle per set */
            cache->scan_done_at = now + cache->tags.sets.bucket_count;
    } else {
        cache->state = NEEDS_MEMORY;
        if (line && access->op != MEM_PREFETCH)
            line->bypassed = true;
        if (access->op != MEM_PREFETCH)
            fire_request_event(cache, LINE_BYPASSED);
    }
}

static void acquire_line(struct cache *cache, nw_cycle now)
{
    struct cache_line *line = cache_find_line(cache, cache->access->address);
    if (!line)
        line = cache_start_fill(cache, cache->access->address, now);
    if (line && !line->filling) {
        perform_access(cache, line);
    } else if (line && !line->snooped) {
        cache->awaited_line = line;
        cache->state = AWAITS_MEMORY;
    }
}

/* Returns true once every fill is sent or, with `preload_waits`, has completed. */
static bool preload_lines(struct cache *cache, nw_cycle now)
{
    for (; cache->lines_done < cache->access->lines; cache->lines_done++) {
        uint64_t address = cache->access->address + (uint64_t)cache->lines_done * cache->line;
        if (cache_find_line(cache, address))
            continue;
        if (!cache_start_fill(cache, address, now))
            return false;
        cache->preloads++;
    }
    return !cache->preload_waits || !cache->outstanding_fills;
}

static bool is_in_part(const struct cache *cache, const struct cache_line *line)
{
    enum cache_part part = cache->access->part;
    return line->valid && (part != PART_OUT || line->address >= cache->stack_end) &&
           (part != PART_ATOMIC || line->bypassed);
}

/* Returns true once the lines of a flush or discard are invalid and, for a flush, their write-backs are complete. */
static bool flush_or_discard_lines(struct cache *cache, nw_cycle now)
{
    const struct mem_txn *access = cache->access;
    struct cache_line *lines = access->part == PART_LINE ? cache_find_line(cache, access->address) : cache->lines;
    uint32_t count = access->part == PART_LINE ? lines != nullptr : cache->size / cache->line;
    for (; cache->transactions && cache->lines_done < count; cache->lines_done++) {
        struct cache_line *line = &lines[cache->lines_done];
        if (!is_in_part(cache, line))
            continue;
        line->dirty &= access->op == MEM_FLUSH;
        if (line->filling || !cache_evict_line(cache, line, now))
            return false;
    }
    return access->op == MEM_DISCARD || !cache->outstanding_writes;
}

/* A line that was snooped while filling is not kept. A retry could livelock, so a load that was
 * already waiting uses the fetched bytes, and a store is forwarded to its home agent. */
static void complete_fill(struct cache *cache, struct cache_line *line, const struct mem_txn *txn)
{
    copy_txn_data(line->bytes, txn);
    line->filling = false;
    cache->outstanding_fills--;
    if (line == cache->awaited_line) {
        cache->awaited_line = nullptr;
        if (line->snooped && cache->access->op == MEM_WRITE)
            cache->state = NEEDS_MEMORY;
        else
            perform_access(cache, line);
    }
    if (line->snooped)
        cache_invalidate_line(line);
}

static void receive_response(struct cache *cache, nw_cycle now)
{
    struct mem_txn *txn = nw_take(&cache->mem_rsp, now);
    bool pooled = !(txn->flags & MEM_WRITE_BACK);
    if (!pooled) {
        ((struct cache_write_back *)txn->owner)->in_flight = false;
        cache->outstanding_writes--;
    } else if (txn->op == MEM_READ) {
        complete_fill(cache, txn->owner, txn);
    } else {
        cache->access->data = txn->data;
        txn->data = nullptr;
        cache->state = NEEDS_RESPONSE;
    }
    mem_finish_txn(&cache->base, &cache->finished, txn, now);
    if (pooled)
        nw_delete(&cache->base, txn);
}

static void send_response(struct cache *cache, nw_cycle now)
{
    if (!mem_has_response_data(cache->access->op))
        mem_drop_data(&cache->base, cache->access);
    mem_answer(cache->access, &cache->base, now + cache->hit_latency);
    nw_send(&cache->rsp, cache->access, now + cache->hit_latency);
    cache->access = nullptr;
}

static nw_cycle cache_step(struct nw_module *module, nw_cycle now)
{
    struct cache *cache = NW_SELF(module, struct cache);
    load_end_stall(&cache->stall, now);
    while (nw_ready(&cache->mem_rsp, now))
        receive_response(cache, now);
    cache_serve_snoops(cache, now);

    if (!cache->access && !nw_ready(&cache->req_in, now))
        return NW_NEVER;
    if (!cache->access)
        accept_access(cache, now);
    if (now < cache->scan_done_at)
        return cache->scan_done_at;
    if (cache->state == NEEDS_LINE)
        acquire_line(cache, now);
    if (cache->state == NEEDS_MEMORY && cache_forward_access(cache, now))
        cache->state = AWAITS_MEMORY;
    if ((cache->state == PRELOADING && preload_lines(cache, now)) ||
        (cache->state == MAINTAINING && flush_or_discard_lines(cache, now)))
        cache->state = NEEDS_RESPONSE;
    if (cache->state == NEEDS_RESPONSE && nw_can_send(&cache->rsp, now))
        send_response(cache, now);
    return !cache->access && nw_ready(&cache->req_in, now) ? now + 1 : NW_NEVER;
}

static bool try_untimed_hit(struct cache *cache, uint64_t address)
{
    struct cache_line *line = cache_find_line(cache, address);
    if (!line || line->filling)
        return false;
    line->sequence = nw_max(line->sequence, cache->sequence);
    tags_touch_way(&cache->tags, line->set, line->way);
    cache->hits++;
    nw_pulse_signal(&cache->base, CACHE_SIGNAL_ACCESS, CACHE_HIT,
                    nw_time_to_cycle(cache->base.clock, nw_now(cache->base.sim)), 1);
    return true;
}

static void cache_untimed(struct nw_module *module, void *untimed)
{
    struct cache *cache = NW_SELF(module, struct cache);
    struct mem_access *access = untimed;
    if (access->kind == ACCESS_LOOK_UP)
        access->served = try_untimed_hit(cache, access->address);
    else if (access->kind == ACCESS_RESERVE)
        cache_claim_line(cache, untimed);
    else if (access->is_snoop)
        cache_snoop_untimed(cache, access);
    else
        mem_pass(nw_receiver(&cache->mem_req), access);
}

static void cache_gauge(struct nw_module *module, void *sink)
{
    load_report_buffer(sink, module, "miss_buffer", NW_SELF(module, struct cache)->miss_buffer_stall_cycles);
}

static uint64_t cache_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct cache *cache = NW_SELF(module, struct cache);
    return port == &cache->rsp ? cache->hit_latency : port == &cache->snoop_rsp ? cache->snoop_latency : 0;
}

const char *const cache_policy_names[] = {"write_back", "write_through", nullptr};

/* One cache, with a class for each use, so that each has its own settings and statistics. */
// clang-format off
#define CACHE_CALLBACKS                                                                                                \
    .size = sizeof(struct cache), .setup = cache_setup, .step = cache_step, .untimed = cache_untimed,                  \
    .gauge = cache_gauge, .get_pipeline_length = cache_get_pipeline_length, .signals = CACHE_SIGNALS

#define CACHE_PORTS                                                                                                    \
    NW_PORT(struct cache, req_in, mem_req, "Accesses, each within a line; cache control."),                            \
    NW_PORT(struct cache, rsp, mem_rsp, "Their answers, in order."),                                                   \
    NW_PORT(struct cache, mem_req, mem_req, "Fills, and all else that goes to memory."),                               \
    NW_PORT(struct cache, mem_rsp, mem_rsp, "Their answers.")

#define CACHE_PARAMS(capacity, line_bytes, set_lines, latency, fills)                                                  \
    NW_PARAM(struct cache, size, NW_BYTES, capacity, MEM_BEAT, 1 << 28, "Capacity: any number of sets."),              \
    NW_PARAM(struct cache, line, NW_BYTES, line_bytes, MEM_BEAT, MEM_LINE, "Size of a line: a power of two."),         \
    NW_PARAM_AS("ways", struct cache, tags.ways, NW_COUNT, set_lines, 1, MAX_WAYS, "Lines in a set."),                \
    NW_PARAM(struct cache, hit_latency, NW_CYCLES, latency, 0, NW_LONGEST_LATENCY, "Of a lookup; it is pipelined."),   \
    NW_PARAM(struct cache, miss_buffer, NW_COUNT, fills, 1, 1024, "Fills that may be under way.")

#define CACHE_STATS                                                                                                    \
    NW_STAT(struct cache, hits, NW_COUNT, "Accesses that found their line."),                                          \
    NW_STAT(struct cache, misses, NW_COUNT, "Those that waited for it, or bypassed the cache."),                              \
    NW_STAT(struct cache, preloads, NW_COUNT, "Lines that were fetched ahead of their use.")

#define DATA_PARAMS                                                                                                    \
    CACHE_PARAMS("32KiB", "64", "4", "2", "8"),                                                                        \
    NW_CHOICE(struct cache, write_policy, cache_policy_names, "write_back", "When a store reaches memory."),           \
    NW_PARAM(struct cache, write_buffer, NW_COUNT, "4", 1, 64, "Write-backs that may be under way."),                  \
    NW_PARAM(struct cache, stack_end, NW_BYTES, "1GiB", 0, UINT64_C(1) << 48, "Lines below it are not in the OUT part.")

#define DATA_STATS CACHE_STATS, NW_STAT(struct cache, write_backs, NW_COUNT, "Dirty lines that went to memory.")
#define CHECKED_PROBES NW_PROBES(NW_PROBE(struct cache, finished, txn), NW_PROBE(struct cache, line_changed, line))

const struct nw_class cache_class = {
    .name = "cache",
    .help = "A CPU's data cache, which is coherent if home agents snoop it.",
    CACHE_CALLBACKS,
    .ports = NW_PORTS(
        CACHE_PORTS,
        NW_OPTIONAL_PORT(struct cache, snoop, snoop, "From each home agent."),
        NW_OPTIONAL_PORT(struct cache, snoop_rsp, snoop, "Back to the same home agents.")),
    .params = NW_PARAMS(
        DATA_PARAMS,
        NW_PARAM(struct cache, snoop_latency, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "From a snoop to its answer.")),
    .stats = NW_STATS(DATA_STATS, NW_STAT(struct cache, invalidations, NW_COUNT, "Lines that snoops invalidated.")),
    .probes = CHECKED_PROBES,
};

const struct nw_class dcache_class = {
    .name = "dcache",
    .help = "A scalar pipe's data cache, which is not coherent.",
    CACHE_CALLBACKS,
    .ports = NW_PORTS(CACHE_PORTS),
    .params = NW_PARAMS(DATA_PARAMS),
    .stats = NW_STATS(DATA_STATS),
    .probes = CHECKED_PROBES,
};

const struct nw_class vf_cache_class = {
    .name = "vf_cache",
    .help = "A vector pipe's instruction cache. A hit takes no time.",
    CACHE_CALLBACKS,
    .ordered = true, /* the vector pipe looks up lines directly, so it must step first */
    .ports = NW_PORTS(CACHE_PORTS),
    .params = NW_PARAMS(
        CACHE_PARAMS("8KiB", "128", "2", "0", "8"),
        NW_SWITCH(struct cache, evict_farthest, "true", "Evict the line farthest from the running function, not the oldest.")),
    .stats = NW_STATS(CACHE_STATS),
    .probes = NW_PROBES(NW_PROBE(struct cache, finished, txn)),
};

const struct nw_class icache_class = {
    .name = "icache",
    .help = "A scalar pipe's instruction cache. A hit takes no time.",
    CACHE_CALLBACKS,
    .ports = NW_PORTS(CACHE_PORTS),
    .params = NW_PARAMS(
        CACHE_PARAMS("16KiB", "128", "4", "0", "8"),
        NW_SWITCH(struct cache, preload_waits, "true", "Respond to a preload when its lines have arrived, rather than been requested.")),
    .stats = NW_STATS(CACHE_STATS),
    .probes = NW_PROBES(NW_PROBE(struct cache, finished, txn)),
};

const struct nw_class ndcache_class = {
    .name = "ndcache",
    .help = "The cache of an N-dimensional DMA. It only reads, and is not coherent.",
    CACHE_CALLBACKS,
    .ports = NW_PORTS(CACHE_PORTS),
    .params = NW_PARAMS(CACHE_PARAMS("8KiB", "128", "8", "0", "32")),
    .stats = NW_STATS(CACHE_STATS),
    .probes = CHECKED_PROBES,
};
// clang-format on
