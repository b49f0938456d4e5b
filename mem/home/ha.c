/* A home agent: the ordering point for commands to an address. Commands to one 512 B range are
 * serialized in order, independently of other ranges. Atomics are also serialized on each 128 B sector, and
 * those of SIMT threads may overtake others that wait for a sector.
 * Shareable commands then pass the directory. An atomic's latency is modelled here, and its arithmetic is
 * performed in L2, which has the data. There is one coherent cache, so there is no sharer list. */
#include "mem/classes.h"
#include "mem/home/directory.h"
#include "mem/home/ha_flow.h"
#include "mem/in_flight.h"
#include "model/protocol/checker_events.h"
#include "model/protocol/load.h"

constexpr int UNITS_PER_ENTRY = 32; /* the size of one queue entry, in the units of `queued_units` */

/* A range that is being served, or whose commands wait. */
struct tracker {
    uint64_t line;
    nw_cycle free_at;
    nw_cycle idle_at; /* the maximum of `free_at` and `sector_free_at` */
    struct mem_queue waiting;
    struct mem_txn
        *last_compared;      /* no command up to this one is ready before the head; null after a command is sent */
    bool snooped;            /* the head of `waiting` has sent its snoop */
    uint16_t batched_reads;  /* no_alloc reads sent since the last `bypass_time` */
    uint32_t last_requester; /* of its last atomic, if that ended a SIMT warp's pass; or 0 */
    nw_cycle sector_free_at[MEM_LINE / MEM_SECTOR];
};

struct ha {
    struct nw_module base;
    struct mem_req_in req_in;
    struct mem_req_out req;
    struct tracker *trackers; /* oldest first */
    uint32_t tracker_count, queued_units;
    uint32_t ranges, queue, latency, service_time, atomic_time, thread_atomic_time, thread_reduce_time;
    uint32_t bypass_time, bypass_batch, thread_range_time, thread_repeat_time;
    struct load_stall stall;
    uint64_t commands, delayed, delay, atomics;
    struct directory directory;
    struct nw_probe served;
    nw_cycle queue_stall_cycles, range_stall_cycles;
    struct ha_flow *flow; /* null unless it serves loosely timed commands */
};

static void prefetch_directory_set(const struct nw_module *module, const struct nw_in *in)
{
    const struct directory *directory = &NW_SELF(module, struct ha)->directory;
    const struct mem_txn *txn = in->head;
    nw_prefetch(&directory->sets[tags_compute_key(&directory->tags, txn->offset / MEM_LINE).set],
                sizeof(struct directory_set));
}

static bool ha_setup(struct nw_module *module, struct nw_error *error)
{
    struct ha *ha = NW_SELF(module, struct ha);
    ha->trackers = nw_module_alloc(module, ha->ranges, struct tracker);
    ha->directory.lookup_cycles = ha->latency;
    nw_expect(&ha->req_in, prefetch_directory_set);
    return directory_setup(&ha->directory, module, error);
}

static inline bool is_atomic(const struct mem_txn *txn)
{
    return txn->op >= MEM_ATOMIC;
}

static inline bool is_thread_atomic(const struct mem_txn *txn)
{
    return is_atomic(txn) && txn->from_thread;
}

/* Only atomics of at most 32 bits have an instruction that returns nothing. */
static inline bool is_returning_thread_atomic(const struct mem_txn *txn)
{
    return is_thread_atomic(txn) && (txn->op == MEM_ATOMIC || dtype_get_bytes(txn->dtype) > sizeof(uint32_t));
}

static inline unsigned get_atomic_sectors(const struct mem_txn *txn)
{
    return is_atomic(txn) ? mem_compute_unit_mask(txn->address, txn->bytes, MEM_SECTOR) : 0;
}

static inline nw_cycle get_ready_cycle(const struct ha *ha, const struct tracker *tracker, const struct mem_txn *txn)
{
    nw_cycle ready_cycle = tracker->free_at;
    for (unsigned sectors = get_atomic_sectors(txn); sectors; sectors &= sectors - 1)
        ready_cycle = nw_max(ready_cycle, tracker->sector_free_at[nw_find_lowest_bit(sectors)]);
    bool is_repeat =
        nw_unlikely(tracker->last_requester) && tracker->last_requester == txn->requester && is_thread_atomic(txn);
    return ready_cycle + (is_repeat ? ha->thread_repeat_time : 0);
}

/* Whether `txn`, the ready head of its range, can be sent to L2 now. Updates the directory. */
static inline bool try_admit_command(struct ha *ha, struct tracker *tracker, struct mem_txn *txn, nw_cycle now)
{
    if (!nw_can_send(&ha->req, now))
        return false;
    if (!(txn->flags & MEM_SHAREABLE) || txn->op == MEM_PREFETCH)
        return true;
    enum directory_result result = directory_admit_command(&ha->directory, &ha->base, txn, tracker->snooped, now);
    tracker->snooped = result == DIRECTORY_SNOOPED || (result == DIRECTORY_WAIT && tracker->snooped);
    return result == DIRECTORY_PASS;
}

static inline bool is_bypassing_read(const struct mem_txn *txn)
{
    return txn->op == MEM_READ && txn->hint == HINT_NO_ALLOC;
}

/* Returns the cycles for which `txn` blocks its range. Consecutive no_alloc reads that have waited go to DRAM as one
 * batch, and the last of them blocks the range. */
static inline uint32_t occupy_range(const struct ha *ha, struct tracker *tracker, const struct mem_txn *txn)
{
    if (!is_bypassing_read(txn))
        return is_returning_thread_atomic(txn) ? ha->thread_range_time : ha->service_time;
    const struct mem_txn *next = tracker->waiting.first;
    if (next && is_bypassing_read(next) && ++tracker->batched_reads < ha->bypass_batch)
        return ha->service_time;
    tracker->batched_reads = 0;
    return ha->service_time + ha->bypass_time;
}

static inline uint32_t get_sector_occupancy(const struct ha *ha, const struct mem_txn *atomic)
{
    if (!atomic->from_thread)
        return ha->atomic_time;
    if (is_returning_thread_atomic(atomic))
        return ha->thread_atomic_time;
    return atomic->ends_burst ? ha->thread_reduce_time : 0;
}

/* Listeners see coalesced atomics one thread at a time. */
static void fire_served_probe(struct ha *ha, const struct mem_txn *txn)
{
    if (!is_thread_atomic(txn)) {
        nw_fire_probe(&ha->base, &ha->served, txn);
        return;
    }
    struct mem_txn element = *txn;
    element.bytes = (uint16_t)dtype_get_bytes(txn->dtype);
    for (; element.address < txn->address + txn->bytes; element.address += element.bytes, element.tag++)
        nw_fire_probe(&ha->base, &ha->served, &element);
}

static inline void send_to_l2(struct ha *ha, struct tracker *tracker, struct mem_txn *txn, nw_cycle now)
{
    tracker->last_compared = nullptr;
    tracker->free_at = now + occupy_range(ha, tracker, txn);
    tracker->idle_at = nw_max(tracker->idle_at, tracker->free_at);
    if (nw_unlikely(is_atomic(txn))) {
        nw_cycle free_at = now + get_sector_occupancy(ha, txn);
        for (unsigned sectors = get_atomic_sectors(txn); sectors; sectors &= sectors - 1)
            tracker->sector_free_at[nw_find_lowest_bit(sectors)] = free_at;
        tracker->idle_at = nw_max(tracker->idle_at, free_at);
        tracker->last_requester = txn->from_thread && txn->ends_burst ? txn->requester : 0;
        ha->atomics++;
    }
    if (nw_unlikely(!(txn->flags & MEM_DMA) || is_atomic(txn)))
        fire_served_probe(ha, txn);
    nw_send(&ha->req, txn, now + ha->latency);
}

/* The atomics of a whole warp share one queue entry. */
static inline uint32_t get_queue_units(const struct mem_txn *txn)
{
    return is_thread_atomic(txn) ? 1 : UNITS_PER_ENTRY;
}

/* Moves the next command of a range to the head of its queue, and returns it. Thread atomics to
 * different sectors may overtake each other. */
static inline struct mem_txn *select_next_command(const struct ha *ha, struct tracker *tracker)
{
    struct mem_queue *queue = &tracker->waiting;
    struct mem_txn *best = queue->first, *before_best = nullptr;
    if (!best || !is_thread_atomic(best) || tracker->snooped)
        return best;
    struct mem_txn *previous = tracker->last_compared ? tracker->last_compared : best;
    for (struct mem_txn *txn;
         get_ready_cycle(ha, tracker, best) > tracker->free_at && (txn = previous->next) && is_thread_atomic(txn);
         previous = txn) {
        if (get_ready_cycle(ha, tracker, txn) < get_ready_cycle(ha, tracker, best)) {
            best = txn;
            before_best = previous;
        }
    }
    tracker->last_compared = previous == best ? before_best : previous;
    if (before_best) {
        before_best->next = best->next;
        queue->last = best->next ? queue->last : before_best;
        best->next = queue->first;
        queue->first = best;
    }
    return best;
}

/* Sends the waiting commands that are ready. */
static void send_ready_commands(struct ha *ha, nw_cycle now)
{
    for (struct tracker *tracker = ha->trackers; tracker < ha->trackers + ha->tracker_count; tracker++) {
        struct mem_txn *txn;
        while ((txn = select_next_command(ha, tracker)) && get_ready_cycle(ha, tracker, txn) <= now &&
               try_admit_command(ha, tracker, txn, now)) {
            ha->queued_units -= get_queue_units(txn);
            ha->delay += nw_time_of(&ha->base, now) - txn->entered[STAGE_HA];
            send_to_l2(ha, tracker, mem_dequeue(&tracker->waiting), now);
        }
    }
}

/* Returns the tracker of `line`, or null if all are in use. Also frees the idle trackers. */
static inline struct tracker *acquire_tracker(struct ha *ha, uint64_t line, nw_cycle now)
{
    struct tracker *found = nullptr, *end = ha->trackers;
    for (const struct tracker *tracker = end; tracker < ha->trackers + ha->tracker_count; tracker++) {
        if (tracker->idle_at <= now && !tracker->waiting.first)
            continue;
        if (end != tracker)
            *end = *tracker;
        found = end->line == line ? end : found;
        end++;
    }
    if (!found && end < ha->trackers + ha->ranges) {
        found = end++;
        *found = (struct tracker){.line = line};
    }
    ha->tracker_count = (uint32_t)(end - ha->trackers);
    return found;
}

/* Returns the cycle at which to poll `req_in` again. */
static inline nw_cycle accept_command(struct ha *ha, nw_cycle now)
{
    struct mem_txn *txn = nw_peek(&ha->req_in, now);
    if (!txn || !nw_can_send(&ha->req, now))
        return NW_NEVER;
    if (ha->queued_units + get_queue_units(txn) > ha->queue * UNITS_PER_ENTRY) {
        load_begin_stall(&ha->stall, &ha->queue_stall_cycles, now);
        return NW_NEVER;
    }
    struct tracker *tracker = acquire_tracker(ha, txn->offset / MEM_LINE, now);
    if (!tracker) {
        load_begin_stall(&ha->stall, &ha->range_stall_cycles, now);
        nw_cycle first_idle = NW_NEVER;
        for (tracker = ha->trackers; tracker < ha->trackers + ha->tracker_count; tracker++)
            first_idle = tracker->waiting.first ? first_idle : nw_min(first_idle, tracker->idle_at);
        return first_idle;
    }

    nw_take(&ha->req_in, now);
    mem_enter_stage(txn, STAGE_HA, &ha->base, now);
    ha->commands++;
    if (!tracker->waiting.first && get_ready_cycle(ha, tracker, txn) <= now &&
        try_admit_command(ha, tracker, txn, now)) {
        send_to_l2(ha, tracker, txn, now);
    } else {
        mem_enqueue(&tracker->waiting, txn);
        ha->queued_units += get_queue_units(txn);
        ha->delayed++;
        if (is_thread_atomic(txn)) /* it may overtake earlier commands */
            return now + 1;
    }
    return nw_ready(&ha->req_in, now) ? now + 1 : NW_NEVER;
}

/* Ignores commands that are ready already: they wait for a link, which wakes the module. */
static nw_cycle get_next_ready_cycle(const struct ha *ha, nw_cycle now)
{
    nw_cycle next = NW_NEVER;
    for (const struct tracker *tracker = ha->trackers; tracker < ha->trackers + ha->tracker_count; tracker++) {
        nw_cycle ready_cycle = tracker->waiting.first ? get_ready_cycle(ha, tracker, tracker->waiting.first) : 0;
        next = ready_cycle > now ? nw_min(next, ready_cycle) : next;
    }
    return next;
}

static nw_cycle ha_step(struct nw_module *module, nw_cycle now)
{
    struct ha *ha = NW_SELF(module, struct ha);
    load_end_stall(&ha->stall, now);
    if (nw_unlikely(nw_ready(&ha->directory.snoop_rsp, now)))
        directory_receive_snoop_responses(&ha->directory, module, &ha->req, now);
    if (ha->queued_units)
        send_ready_commands(ha, now);
    nw_cycle next = accept_command(ha, now);
    return ha->queued_units ? nw_min(next, get_next_ready_cycle(ha, now)) : next;
}

/* Commands that wait here have no response yet, so an untimed access may be ordered before them. */
static void ha_untimed(struct nw_module *module, void *untimed)
{
    struct ha *ha = NW_SELF(module, struct ha);
    struct mem_access *access = untimed;
    if (access->kind == ACCESS_FILL) /* the cache first writes back the other bytes of the lines that it invalidates */
        directory_access_untimed(&ha->directory, module, access);
    mem_pass(nw_receiver(&ha->req), access);
    if (access->served)
        in_flight_access_link(module, access, &ha->req);
    if (access->served && access->kind == ACCESS_PEEK)
        directory_access_untimed(&ha->directory, module, access);
}

static void ha_gauge(struct nw_module *module, void *sink)
{
    const struct ha *ha = NW_SELF(module, struct ha);
    load_tell(sink, module, (struct load){LOAD_HOME, nullptr, ha->commands, ha->commands});
    load_report_buffer(sink, module, "queue", ha->queue_stall_cycles);
    load_report_buffer(sink, module, "ranges", ha->range_stall_cycles);
}

static uint64_t ha_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct ha *ha = NW_SELF(module, struct ha);
    return port == &ha->req ? ha->latency : 0;
}

static void ha_plan_flow(struct nw_module *module, void *plan)
{
    struct ha *ha = NW_SELF(module, struct ha);
    ha_add_flow_stage(
        &ha->flow,
        (struct ha_flow_context){module, &ha->directory, ha->req.out.link, &ha->served, &ha->commands, &ha->atomics},
        plan);
}

static const char *const lookup_names[] = {"hit", "miss", "evict", nullptr};
static const char *const snoop_names[] = {"clean", "invalidate", "back_invalidate", nullptr};

const struct nw_class ha_class = {
    .name = "ha",
    .help = "A home agent: serializes the commands to each 512 B range, and keeps a coherent cache up to date.",
    .size = sizeof(struct ha),
    .setup = ha_setup,
    .step = ha_step,
    .plan_flow = ha_plan_flow,
    .get_pipeline_length = ha_get_pipeline_length,
    .gauge = ha_gauge,
    .untimed = ha_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct ha, req_in, mem_req, "Commands, from the address agent."),
        NW_PORT(struct ha, req, mem_req, "To L2, which answers them."),
        NW_PORT_AS("snoop", struct ha, directory.snoop, snoop, NW_OPTIONAL, "To the coherent cache."),
        NW_PORT_AS("snoop_rsp", struct ha, directory.snoop_rsp, snoop, NW_OPTIONAL, "Its answers.")),
    .params = NW_PARAMS(
        NW_PARAM(struct ha, latency, NW_CYCLES, "6", 0, NW_LONGEST_LATENCY, "From when a command is served until it leaves."),
        NW_PARAM(struct ha, service_time, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "Between commands to one range."),
        NW_PARAM(struct ha, bypass_time, NW_CYCLES, "0", 0, NW_LONGEST_LATENCY,
                 "Added to that after a no_alloc read, which the next cannot join."),
        NW_PARAM(struct ha, bypass_batch, NW_COUNT, "1", 1, 1024, "Waiting no_alloc reads of one range that share one bypass_time."),
        NW_PARAM(struct ha, atomic_time, NW_CYCLES, "64", 0, NW_LONGEST_LATENCY, "Between atomics on one sector."),
        NW_PARAM(struct ha, thread_atomic_time, NW_CYCLES, "174ns", 0, NW_LONGEST_LATENCY,
                 "The same after a SIMT thread's, if it uses the result or has 64 bits."),
        NW_PARAM(struct ha, thread_reduce_time, NW_CYCLES, "43ns", 0, NW_LONGEST_LATENCY,
                 "The same after a warp's, of at most 32 bits on distinct addresses, if it does not."),
        NW_PARAM(struct ha, thread_range_time, NW_CYCLES, "72ns", 0, NW_LONGEST_LATENCY,
                 "In place of service_time, after an atomic that takes thread_atomic_time."),
        NW_PARAM(struct ha, thread_repeat_time, NW_CYCLES, "33ns", 0, NW_LONGEST_LATENCY,
                 "Added between consecutive atomics of one SIMT unit on one range."),
        NW_PARAM(struct ha, ranges, NW_COUNT, "32", 1, 1024, "Ranges that it can serve at once."),
        NW_PARAM(struct ha, queue, NW_COUNT, "64", 1, 65536, "Commands that may wait for their range or a snoop."),
        NW_PARAM_AS("directory_entries", struct ha, directory.entries, NW_COUNT, "2048", 1, 1 << 24,
                    "Lines of 512 B that the directory tracks: any number of sets."),
        NW_PARAM_AS("directory_ways", struct ha, directory.tags.ways, NW_COUNT, "16", 1, MAX_WAYS,
                    "Entries in a set.")),
    .probes = NW_PROBES(NW_PROBE(struct ha, served, served)),
    .stats = NW_STATS(
        NW_STAT(struct ha, commands, NW_COUNT, "Commands taken."),
        NW_STAT(struct ha, atomics, NW_COUNT, "Those that were atomics."),
        NW_STAT(struct ha, delayed, NW_COUNT, "Those that waited for their range or a snoop."),
        NW_STAT(struct ha, delay, NW_TIME, "The sum of those waits."),
        NW_STAT_AS("directory_hits", struct ha, directory.hits, NW_COUNT, "Shareable commands that found an entry."),
        NW_STAT_AS("directory_misses", struct ha, directory.misses, NW_COUNT, "Those that made one."),
        NW_STAT_AS("directory_evictions", struct ha, directory.evictions, NW_COUNT, "Entries that made room."),
        NW_STAT_AS("snoops", struct ha, directory.snoops, NW_COUNT, "Snoops sent."),
        NW_STAT_AS("back_invalidations", struct ha, directory.back_invalidations, NW_COUNT,
                   "Those that emptied an entry for its eviction.")),
    .signals = NW_SIGNALS(
        [HA_SIGNAL_DIRECTORY] = NW_SIGNAL("directory", CHOICE, "A shareable command's lookup; evict is a miss that replaces an entry.", .value_names = lookup_names),
        [HA_SIGNAL_SNOOP] = NW_SIGNAL("snoop", CHOICE, "A snoop, until its response arrives.", .value_names = snoop_names)),
    // clang-format on
};
