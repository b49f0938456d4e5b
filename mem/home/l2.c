/* One slice of L2: sectored lines in banks, write-back, with every hint. It looks up one command per
 * cycle, in order, and a command with no free buffer or way blocks those behind it. It relies on
 * DRAM to apply commands in arrival order. ECC and way partitions are not modelled. */
#include "mem/home/l2.h"

#include "mem/classes.h"
#include "mem/home/l2_commands.h"
#include "mem/home/l2_flow.h"
#include "mem/home/l2_lines.h"
#include "mem/home/l2_lost_writes.h"
#include "mem/home/l2_untimed.h"
#include "model/engine/signals.h"
#include "model/protocol/checker_events.h"
#include "model/protocol/dram.h"
#include "model/protocol/load.h"

enum { SIGNAL_SECTOR_HIT_MASK, SIGNAL_BANK, SIGNAL_WAY, SIGNAL_VICTIM };

/* Converts the offset of `txn`, a response from DRAM `channel`, to an offset in the slice. */
static inline uint64_t compute_slice_offset(const struct l2 *l2, size_t channel, const struct mem_txn *txn)
{
    uint64_t line =
        interleave_recover_key(&l2->channels, (struct interleave_position){channel, txn->offset / MEM_LINE});
    return line * MEM_LINE + txn->offset % MEM_LINE;
}

static void prefetch_set(const struct nw_module *module, const struct nw_in *in)
{
    const struct l2 *l2 = NW_SELF(module, struct l2);
    const struct mem_txn *txn = in->head;
    uint64_t offset = txn->offset;
    __builtin_prefetch(nw_link_get_message(in->link, 1)); /* for the next call */
    if (in != &l2->req_in.in)
        offset = compute_slice_offset(l2, (size_t)((const struct mem_rsp_in *)in - l2->mem_rsp.at), txn);
    nw_prefetch(&l2->sets[tags_compute_key(&l2->tags, offset / MEM_LINE).set], sizeof(struct l2_set));
}

static bool l2_setup(struct nw_module *module, struct nw_error *error)
{
    struct l2 *l2 = NW_SELF(module, struct l2);
    if (!l2->mem_req.count || l2->mem_req.count != l2->mem_rsp.count)
        return nw_fail(
            error,
            "mem_req has %zu links and mem_rsp has %zu; connect one of each per DRAM channel, and at least one channel",
            l2->mem_req.count, l2->mem_rsp.count);
    if (!nw_is_power_of_two(l2->banks))
        return nw_fail(error, "banks is %u, which is not a power of two", l2->banks);
    l2->tags.ways = l2->ways;
    if (!tags_init_array(&l2->tags, "size", l2->size, MEM_LINE, error))
        return false;
    while (l2->tags.ways > MAX_WAYS || l2->ways % l2->tags.ways)
        l2->tags.ways--;
    l2->way_group_count = l2->ways / l2->tags.ways;
    if (l2->way_group_count > 1)
        l2->last_uses = nw_module_alloc(module, l2->size / MEM_LINE, uint64_t);
    l2->channels = interleave_create(l2->mem_req.count);
    l2->sets = nw_module_alloc(module, l2->tags.sets.bucket_count * l2->way_group_count, struct l2_set);
    l2->line_storage = nw_module_alloc(module, l2->size / MEM_LINE, struct l2_line_storage);
    nw_expect(&l2->req_in, prefetch_set);
    NW_EACH (port, &l2->mem_rsp)
        nw_expect(port, prefetch_set);
    l2->lost_writes = l2_create_lost_write_store(module->arena);
    return true;
}

static void finish_internal_txn(struct l2 *l2, struct mem_txn *txn, nw_cycle cycle)
{
    mem_finish_txn(&l2->base, &l2->finished, txn, cycle);
    nw_delete(&l2->base, txn);
}

/* Requires a credit on `rsp`. */
static inline void send_response(struct l2 *l2, struct mem_txn *txn, nw_cycle departure)
{
    if (nw_unlikely(txn->flags & MEM_SNOOPED)) {
        txn->id = ++l2->transactions;
        finish_internal_txn(l2, txn, l2->base.clock->now);
        return;
    }
    mem_answer(txn, &l2->base, departure);
    nw_send(&l2->rsp, txn, departure);
}

/* Sends the queued responses. Returns whether `rsp` has a credit for another. */
static inline bool flush_responses(struct l2 *l2, nw_cycle now)
{
    while (nw_can_send(&l2->rsp, now)) {
        struct mem_txn *txn = mem_dequeue(&l2->responses);
        if (!txn)
            return true;
        l2->outstanding_misses--;
        send_response(l2, txn,
                      l2_access_data_array(l2, tags_compute_key(&l2->tags, txn->offset / MEM_LINE).set, txn, now));
    }
    return false;
}

[[gnu::cold]] static void pulse_lookup_signals(const struct l2 *l2, const struct mem_txn *txn, unsigned hits,
                                               nw_cycle now)
{
    struct l2_location location = l2_find_line(l2, txn->offset);
    nw_pulse_signal(&l2->base, SIGNAL_SECTOR_HIT_MASK, hits, now, l2->miss_latency);
    nw_pulse_signal(&l2->base, SIGNAL_BANK, location.key.set & (l2->banks - 1), now, l2->miss_latency);
    if (location.way != NO_WAY)
        nw_pulse_signal(&l2->base, SIGNAL_WAY, location.way, now, l2->miss_latency);
}

/* Dequeues the head command. Of its sectors, `hits` are in L2 and `merged` are already requested from DRAM. */
static inline void accept_command(struct l2 *l2, unsigned hits, unsigned merged, nw_cycle now)
{
    struct mem_txn *txn = nw_take(&l2->req_in, now);
    unsigned requested = get_sector_mask(txn);
    mem_arrive(txn, &l2->base, now);
    txn->outcome = hits == requested              ? OUTCOME_HIT
                   : (hits | merged) == requested ? OUTCOME_MERGED
                   : hits                         ? OUTCOME_PARTIAL
                                                  : OUTCOME_MISS;
    if (nw_is_recorded(&l2->base))
        pulse_lookup_signals(l2, txn, hits, now);
    l2_count_lookup(l2, txn, hits, merged);
}

/* The functions that serve the head command return false if it must wait. A retry does not repeat completed work. */

static inline bool allocate_way(struct l2 *l2, struct l2_location *location, nw_cycle now)
{
    location->way = l2_select_victim(l2, location->set);
    if (location->way == NO_WAY || (l2_get_line(location)->dirty && !l2_write_back_line(l2, location, now)))
        return false;
    if (location->set->tags.tags[location->way]) {
        l2->evictions++;
        nw_pulse_signal(&l2->base, SIGNAL_VICTIM, location->way, now, l2->miss_latency);
    }
    l2_replace_line(l2, location);
    l2_touch_line(l2, location);
    return true;
}

static inline bool serve_allocating(struct l2 *l2, struct l2_location *location, struct mem_txn *txn, nw_cycle now)
{
    if (location->way != NO_WAY)
        l2_touch_line(l2, location);
    else if (!allocate_way(l2, location, now))
        return false;
    if (txn->hint != HINT_FIRST_VICTIM)
        l2_promote_line(l2, location, txn);

    struct l2_line *line = l2_get_line(location);
    bool is_write = mem_has_request_data(txn->op);
    unsigned requested = get_sector_mask(txn), merged = requested & line->pending,
             hits = requested & line->valid & ~merged;
    unsigned absent = (txn->op == MEM_WRITE ? get_partial_sector_mask(txn) : requested) & ~hits & ~merged;
    bool must_queue = is_write || line->has_waiting_write ? line->pending : merged;
    if (!absent && !must_queue) {
        accept_command(l2, hits, 0, now);
        l2_transfer_data(l2, location, txn);
        send_response(l2, txn, l2_access_data_array(l2, location->key.set, txn, now));
        return true;
    }

    struct l2_route route = l2_compute_route(l2, txn->offset);
    if (l2_is_miss_buffer_full(l2, now) || (absent && !nw_can_send(route.port, now)))
        return false;
    accept_command(l2, hits, merged, now);
    if (absent && l2->fills_lines)
        absent = ALL_SECTORS & ~line->valid & ~line->pending;
    l2->outstanding_misses++;
    line->pending |= absent;
    location->set->filling |= (uint16_t)nw_bit(location->way);
    if (txn->op == MEM_READ && absent == requested && !must_queue && !get_partial_sector_mask(txn)) {
        l2_send_to_dram(l2, route, txn, now);
        return true;
    }
    if (absent)
        l2_fetch_sectors(l2, txn, absent, nullptr, now);
    line->has_waiting_write |= is_write;
    mem_enqueue(&location->set->waiting, txn);
    return true;
}

/* Serves a read that allocates no line, and therefore merges with no other miss. */
static bool serve_bypassing_read(struct l2 *l2, const struct l2_location *location, struct mem_txn *txn, nw_cycle now)
{
    bool is_cached = location->way != NO_WAY, should_drop = is_cached && txn->hint == HINT_DROP;
    struct l2_line line = is_cached ? *l2_get_line(location) : (struct l2_line){};
    if (line.has_waiting_write || (should_drop && line.pending) ||
        (line.dirty && txn->hint == HINT_CLEAN && !l2_write_back_line(l2, location, now)))
        return false;
    unsigned hits = get_sector_mask(txn) & line.valid & ~line.pending, absent = get_sector_mask(txn) & ~hits;
    struct l2_route route = l2_compute_route(l2, txn->offset);
    if (absent && (l2_is_miss_buffer_full(l2, now) || !nw_can_send(route.port, now)))
        return false;

    accept_command(l2, hits, 0, now);
    if (hits && line.has_data)
        l2_copy_to_txn(l2, txn, hits, l2_get_line_bytes(l2, location));
    if (should_drop && line.dirty)
        l2_record_lost_writes(l2, location, txn);
    if (should_drop)
        l2_invalidate_line(l2, location);
    l2->outstanding_misses += absent != 0;
    if (!absent)
        send_response(l2, txn, l2_access_data_array(l2, location->key.set, txn, now));
    else if (hits || l2_should_allocate(txn)) /* if forwarded, its response would be mistaken for a fill */
        l2_fetch_sectors(l2, txn, absent, txn, now);
    else
        l2_send_to_dram(l2, route, txn, now);
    return true;
}

/* Forwards a write or atomic to DRAM, which responds to it. */
static bool serve_bypassing_write(struct l2 *l2, struct l2_location *location, struct mem_txn *txn, bool keeps_copy,
                                  nw_cycle now)
{
    if (location->way == NO_WAY && keeps_copy && !allocate_way(l2, location, now))
        return false;
    struct l2_line *line = location->way != NO_WAY ? l2_get_line(location) : nullptr;
    if (line && (line->pending || (!keeps_copy && !l2_write_back_line(l2, location, now))))
        return false;
    struct l2_route route = l2_compute_route(l2, txn->offset);
    if (l2_is_write_buffer_full(l2, now) || !nw_can_send(route.port, now))
        return false;

    accept_command(l2, line ? get_sector_mask(txn) & line->valid : 0, 0, now);
    if (keeps_copy) {
        l2_apply_write_through(l2, location, txn);
        l2_access_data_array(l2, location->key.set, txn, now);
    } else if (line) {
        l2_invalidate_line(l2, location);
    }
    l2->outstanding_writes++;
    l2_send_to_dram(l2, route, txn, now);
    return true;
}

static bool complete_without_access(struct l2 *l2, struct mem_txn *txn, nw_cycle now)
{
    nw_take(&l2->req_in, now);
    mem_arrive(txn, &l2->base, now);
    mem_drop_data(&l2->base, txn);
    send_response(l2, txn, now + l2->miss_latency);
    return true;
}

/* The SMMU ignores a descriptor's bytes, so the read needs no line. */
static bool serve_descriptor_read(struct l2 *l2, struct mem_txn *txn, nw_cycle now)
{
    accept_command(l2, get_sector_mask(txn), 0, now);
    send_response(l2, txn, now + l2->read_latency);
    return true;
}

static inline bool serve_command(struct l2 *l2, struct mem_txn *txn, nw_cycle now)
{
    if (nw_unlikely(txn->flags & (MEM_SUPERSEDED | MEM_WALK))) {
        if (txn->flags & MEM_SUPERSEDED)
            return complete_without_access(l2, txn, now);
        if (l2->holds_page_tables)
            return serve_descriptor_read(l2, txn, now);
    }
    struct l2_location location = l2_find_line(l2, txn->offset);
    bool can_allocate = l2_can_allocate(l2, &location);
    if (can_allocate && l2_should_allocate(txn))
        return serve_allocating(l2, &location, txn, now);
    if (txn->op == MEM_READ)
        return serve_bypassing_read(l2, &location, txn, now);
    if (txn->op == MEM_PREFETCH)
        return complete_without_access(l2, txn, now);
    return serve_bypassing_write(l2, &location, txn, can_allocate && txn->hint == HINT_WRITE_THROUGH, now);
}

/* Performs, in order, the waiting commands of a line whose sectors have arrived. */
static void resume_waiting_commands(struct l2 *l2, const struct l2_location *location, uint64_t offset)
{
    struct l2_line *line = l2_get_line(location);
    if (line->has_waiting_write && line->pending)
        return;
    line->has_waiting_write = false;
    struct mem_queue waiting = location->set->waiting;
    location->set->waiting = (struct mem_queue){};
    for (struct mem_txn *txn; (txn = mem_dequeue(&waiting));) {
        bool is_ready = txn->offset / MEM_LINE == offset / MEM_LINE && !(get_sector_mask(txn) & line->pending);
        if (is_ready)
            l2_transfer_data(l2, location, txn);
        mem_enqueue(is_ready ? &l2->responses : &location->set->waiting, txn);
    }
}

static inline void fill_line(struct l2 *l2, const struct mem_txn *read, unsigned sectors, nw_cycle now)
{
    struct l2_location location = l2_find_line(l2, read->offset);
    struct l2_line *line = l2_get_line(&location);
    l2_install_sectors(l2, &location, sectors, read->data ? read->data->bytes : nullptr);
    l2_reserve_bank(l2, location.key.set, count_sectors(sectors), now);
    line->pending &= ~sectors;
    if (!line->pending)
        location.set->filling &= (uint16_t)~nw_bit(location.way);
    if (location.set->waiting.first)
        resume_waiting_commands(l2, &location, read->offset);
}

static void complete_fetch(struct l2 *l2, struct l2_fetch *fetch, nw_cycle now)
{
    if (fetch->reader && fetch->txn.data)
        l2_copy_to_txn(l2, fetch->reader, fetch->sectors, fetch->txn.data->bytes);
    if (fetch->reader)
        mem_enqueue(&l2->responses, fetch->reader);
    else
        fill_line(l2, &fetch->txn, fetch->sectors, now);
    mem_drop_data(&l2->base, &fetch->txn);
    nw_delete(&l2->base, fetch);
}

/* Receives a response from DRAM `channel`. Requires a credit on `rsp`. */
static inline void receive_dram_response(struct l2 *l2, size_t channel, nw_cycle now)
{
    struct mem_txn *txn = nw_take(&l2->mem_rsp.at[channel], now);
    txn->offset = compute_slice_offset(l2, channel, txn);
    l2->outstanding_writes -= txn->op != MEM_READ;
    if (txn->owner == l2 && txn->op == MEM_READ) {
        complete_fetch(l2, (struct l2_fetch *)txn, now);
    } else if (txn->owner == l2) {
        finish_internal_txn(l2, txn, now);
    } else {
        if (txn->op == MEM_READ && l2_should_allocate(txn))
            fill_line(l2, txn, get_sector_mask(txn), now);
        l2->outstanding_misses -= txn->op == MEM_READ;
        send_response(l2, txn, now);
    }
}

static nw_cycle l2_step(struct nw_module *module, nw_cycle now)
{
    struct l2 *l2 = NW_SELF(module, struct l2);
    load_end_stall(&l2->stall, now);
    for (size_t channel = 0; channel < l2->mem_rsp.count; channel++)
        while (nw_ready(&l2->mem_rsp.at[channel], now) && flush_responses(l2, now))
            receive_dram_response(l2, channel, now);

    struct mem_txn *txn = nw_peek(&l2->req_in, now);
    if ((!txn && !l2->responses.first) || !flush_responses(l2, now))
        return NW_NEVER;
    return txn && serve_command(l2, txn, now) && nw_ready(&l2->req_in, now) ? now + 1 : NW_NEVER;
}

static void l2_gauge(struct nw_module *module, void *sink)
{
    const struct l2 *l2 = NW_SELF(module, struct l2);
    nw_cycle cycles = l2->bank_accesses * l2->bank_time / l2->banks;
    load_tell(sink, module, (struct load){LOAD_L2, nullptr, l2->bank_accesses * MEM_SECTOR, cycles});
    load_report_buffer(sink, module, "miss_buffer", l2->miss_buffer_stall_cycles);
    load_report_buffer(sink, module, "write_buffer", l2->write_buffer_stall_cycles);
}

static uint64_t l2_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct l2 *l2 = NW_SELF(module, struct l2);
    return port == &l2->rsp ? nw_max(l2->read_latency + l2->write_latency, l2->miss_latency) : l2->miss_latency;
}

const struct nw_class l2_class = {
    .name = "l2",
    .help = "One slice of L2: a banked write-back cache with lines of four sectors.",
    .size = sizeof(struct l2),
    .setup = l2_setup,
    .step = l2_step,
    .plan_flow = l2_plan_flow,
    .get_pipeline_length = l2_get_pipeline_length,
    .gauge = l2_gauge,
    .untimed = l2_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct l2, req_in, mem_req, "Commands, from the home agent."),
        NW_PORT(struct l2, rsp, mem_rsp, "Their answers."),
        NW_PORT(struct l2, mem_req, mem_req, "To each DRAM channel. Lines are interleaved over them."),
        NW_PORT(struct l2, mem_rsp, mem_rsp, "From the same channels.")),
    .params = NW_PARAMS(
        NW_PARAM(struct l2, size, NW_BYTES, "4MiB", MEM_LINE, 1 << 30, "Capacity of the slice: any number of sets."),
        NW_PARAM(struct l2, ways, NW_COUNT, "16", 1, L2_MAX_WAYS, "Lines in a set."),
        NW_PARAM(struct l2, read_latency, NW_CYCLES, "15", 0, NW_LONGEST_LATENCY, "Of a read that hits one sector."),
        NW_PARAM(struct l2, write_latency, NW_CYCLES, "6", 0, NW_LONGEST_LATENCY, "Of a write of one whole sector."),
        NW_PARAM(struct l2, miss_latency, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "From a lookup to its DRAM command."),
        NW_SWITCH(struct l2, fills_lines, "false", "A miss that allocates fetches its whole line, not only its sectors."),
        NW_SWITCH(struct l2, holds_page_tables, "false", "The reads of a page walk always hit."),
        NW_PARAM(struct l2, banks, NW_COUNT, "8", 1, L2_MAX_BANKS, "A power of two. Each set lies in one bank."),
        NW_PARAM(struct l2, bank_time, NW_CYCLES, "2", 1, 1000, "How long one sector keeps a bank busy."),
        NW_PARAM(struct l2, miss_buffer, NW_COUNT, "320", 1, 65536, "Commands that may wait for reads of DRAM."),
        NW_PARAM(struct l2, write_buffer, NW_COUNT, "256", 1, 65536, "Writes that DRAM may leave unanswered.")),
    .stats = NW_STATS(
        NW_STAT(struct l2, read_hits, NW_COUNT, "Sectors that reads found; walks, prefetches and code do not count."),
        NW_STAT(struct l2, read_misses, NW_COUNT, "Sectors that they did not find."),
        NW_STAT(struct l2, merged_misses, NW_COUNT, "Those of them that were on their way already."),
        NW_STAT(struct l2, write_sectors, NW_COUNT, "Sectors that writes and atomics touched."),
        NW_STAT(struct l2, read_modify_writes, NW_COUNT, "Those of them that were read first."),
        NW_STAT(struct l2, prefetched_bytes, NW_BYTES, "Data that prefetches fetched."),
        NW_STAT(struct l2, evictions, NW_COUNT, "Lines that made room for others."),
        NW_STAT(struct l2, write_back_bytes, NW_BYTES, "Dirty data written to DRAM."),
        NW_STAT(struct l2, bank_wait, NW_CYCLES, "Time that accesses waited for their banks.")),
    .signals = NW_SIGNALS(
        [SIGNAL_SECTOR_HIT_MASK] = NW_SIGNAL("sector_hit_mask", BITS, "The sectors that a lookup asked for and found.", .width = SECTORS_PER_LINE),
        [SIGNAL_BANK] = NW_SIGNAL("bank", NUMBER, "The bank of that line."),
        [SIGNAL_WAY] = NW_SIGNAL("way", NUMBER, "Its way, unless it is absent and not allocated."),
        [SIGNAL_VICTIM] = NW_SIGNAL("victim", NUMBER, "The way whose line is evicted.")),
    .probes = NW_PROBES(NW_PROBE(struct l2, finished, txn), NW_PROBE(struct l2, dropped, drop), NW_PROBE(struct l2, fetched, fetch)),
    // clang-format on
};
