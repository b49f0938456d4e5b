/* An on-chip memory such as UB or L1: banks of 32 B rows in groups, shared by a port for DMA writes,
 * a port for DMA reads, and the pipes that compute on it.
 *
 * Accesses reserve their banks in arrival order; see banks.c for the rules. */
#include <inttypes.h>

#include "mem/classes.h"
#include "mem/scratchpad/banks.h"
#include "model/engine/meter.h"
#include "model/engine/signals.h"
#include "model/protocol/flow.h"
#include "model/protocol/scratchpad_request.h"

enum { SIGNAL_BANK_BUSY_MASK, SIGNAL_CONFLICT, SIGNAL_READ_MODIFY_WRITE };

/* The values of SIGNAL_CONFLICT are each enum conflict, and these. */
enum { CONFLICT_WARP_LANES = CONFLICT_KIND_COUNT, CONFLICT_COPY_WAITS };
static const char *const conflict_signal_names[] = {"read_read", "write_write", "read_write", "dma",
                                                    "lanes",     "copy_waits",  nullptr};

struct scratchpad {
    struct nw_module base;
    struct mem_rsp_ins load_in;
    struct mem_req_ins store_in;
    struct piece_ins piece_in;
    struct scratch_in compute_in;
    struct lanes_in lanes_in;
    struct mem_req_ins direct_in, scalar_in;
    struct mem_rsp_outs direct_out, scalar_out;
    struct mem_rsp_outs load_out;
    struct mem_req_outs store_out;
    struct piece_outs piece_out;
    struct scratch_out compute_out;
    struct lanes_out lanes_out;
    struct nw_meter load_port, store_port;
    struct nw_store store;
    uint32_t scalar_cycles, latency, rmw_latency;
    enum space space;
    uint64_t dma_wait_cycles, rmw_writes;
    struct banks banks;
};

static bool scratchpad_setup(struct nw_module *module, struct nw_error *error)
{
    struct scratchpad *scratchpad = NW_SELF(module, struct scratchpad);
    scratchpad->store.arena = module->arena;
    banks_setup(&scratchpad->banks, scratchpad->store.size, module->arena);
    scratchpad->store_port.width = scratchpad->load_port.width;
    if (scratchpad->space == SPACE_GM)
        return nw_fail(error, "a scratchpad's space cannot be GM");
    return (scratchpad->direct_in.count == scratchpad->direct_out.count &&
            scratchpad->scalar_in.count == scratchpad->scalar_out.count &&
            scratchpad->load_in.count == scratchpad->load_out.count &&
            scratchpad->store_in.count == scratchpad->store_out.count &&
            scratchpad->piece_in.count == scratchpad->piece_out.count &&
            !nw_get_sender(&scratchpad->lanes_in) == !nw_receiver(&scratchpad->lanes_out) &&
            !nw_get_sender(&scratchpad->compute_in) == !nw_receiver(&scratchpad->compute_out)) ||
           nw_fail(error, "connect both the _in and the _out of a port, or neither");
}

static void scratchpad_untimed(struct nw_module *module, void *untimed)
{
    const struct nw_store *store = &NW_SELF(module, struct scratchpad)->store;
    struct mem_access *access = untimed;
    access->served = access->kind == ACCESS_PEEK && access->offset + access->bytes <= store->size;
    if (access->served)
        nw_store_read(store, access->offset, access->data, access->bytes);
}

/* Returns whether the bytes before `end` are within the capacity; if not, reports a finding at `site`. */
static bool check_bounds(const struct scratchpad *scratchpad, uint64_t end, nw_site site)
{
    if (nw_unlikely(end > scratchpad->store.size))
        nw_report(scratchpad->base.sim, NW_OUT_OF_BOUNDS, site, 0,
                  "an access ends at byte %" PRIu64 " of %s, whose size is %s", end, scratchpad->base.path,
                  nw_value_format(scratchpad->store.size, NW_BYTES).text);
    return end <= scratchpad->store.size;
}

/* A read-modify-write takes the last `rmw_cycles` of `grant`. */
[[gnu::cold]] static void pulse_bank_signals(const struct nw_module *module, struct bank_grant grant,
                                             uint64_t bank_mask, uint32_t rmw_cycles)
{
    nw_pulse_signal(module, SIGNAL_BANK_BUSY_MASK, bank_mask, grant.start, grant.cycles);
    if (rmw_cycles)
        nw_pulse_signal(module, SIGNAL_READ_MODIFY_WRITE, 1, grant.start + grant.cycles - rmw_cycles, rmw_cycles);
}

/* The banks compute only the totals of an access's conflicts, so those are shown one after another at its end. */
[[gnu::cold]] static void pulse_conflict_signal(const struct nw_module *module, struct bank_grant grant,
                                                const uint32_t *conflict_cycles)
{
    nw_cycle start = grant.start + grant.cycles;
    for (enum conflict kind = 0; kind < CONFLICT_DMA; kind++)
        if (conflict_cycles[kind])
            nw_pulse_signal(module, SIGNAL_CONFLICT, kind, start -= conflict_cycles[kind], conflict_cycles[kind]);
    if (conflict_cycles[CONFLICT_DMA])
        nw_pulse_signal(module, SIGNAL_CONFLICT, CONFLICT_DMA, grant.start - conflict_cycles[CONFLICT_DMA],
                        conflict_cycles[CONFLICT_DMA]);
}

static struct bank_grant reserve_rows(struct scratchpad *scratchpad, nw_cycle now, uint32_t first, uint32_t count,
                                      uint32_t rmw_cycles)
{
    struct bank_grant grant = banks_reserve_blocks(&scratchpad->banks, now, first, count, rmw_cycles);
    if (nw_is_recorded(&scratchpad->base)) {
        pulse_bank_signals(&scratchpad->base, grant, banks_compute_block_mask(&scratchpad->banks, first, count),
                           rmw_cycles);
        if (grant.start > now)
            nw_pulse_signal(&scratchpad->base, SIGNAL_CONFLICT, CONFLICT_COPY_WAITS, now, grant.start - now);
    }
    return grant;
}

/* Reserves `port` and the banks for `txn`. Returns its departure cycle. */
static nw_cycle schedule_dma_access(struct scratchpad *scratchpad, struct nw_meter *port, const struct mem_txn *txn,
                                    nw_cycle now, uint32_t extra_cycles)
{
    uint32_t rows = mem_compute_span(txn->local, txn->bytes, MEM_BEAT) / MEM_BEAT;
    struct bank_grant grant = reserve_rows(scratchpad, now, txn->local / MEM_BEAT, rows, extra_cycles);
    scratchpad->dma_wait_cycles += grant.start - now;
    return nw_max(nw_meter_carry(port, now, rows * MEM_BEAT), grant.start + grant.cycles - 1) + scratchpad->latency;
}

static nw_cycle schedule_dma_write(struct scratchpad *scratchpad, const struct mem_txn *txn, bool partial, nw_cycle now)
{
    scratchpad->rmw_writes += partial;
    return schedule_dma_access(scratchpad, &scratchpad->load_port, txn, now, partial ? scratchpad->rmw_latency : 0);
}

static bool check_command_bounds(const struct scratchpad *scratchpad, const struct mem_txn *txn)
{
    return check_bounds(scratchpad, txn->reshape ? txn->local_end : (uint64_t)txn->local + txn->bytes, txn->site);
}

static nw_cycle write_load_data(struct scratchpad *scratchpad, struct mem_txn *txn, nw_cycle now)
{
    if (txn->op != MEM_READ || !check_command_bounds(scratchpad, txn))
        return now;
    if (txn->reshape)
        txn->reshape(&scratchpad->base, txn, &scratchpad->store);
    else
        nw_store_write(&scratchpad->store, txn->local, mem_get_bytes(txn), txn->bytes);
    /* The DMA merges the fragments of a row within a burst, so only a burst's last row can be partial. */
    return schedule_dma_write(scratchpad, txn, txn->ends_burst && (txn->local + txn->bytes) % MEM_BEAT, now);
}

static nw_cycle read_store_data(struct scratchpad *scratchpad, struct mem_txn *txn, nw_cycle now)
{
    if (!check_command_bounds(scratchpad, txn))
        return now;
    if (txn->reshape)
        txn->reshape(&scratchpad->base, txn, &scratchpad->store);
    else
        mem_load_data(&scratchpad->base, txn, &scratchpad->store, txn->local);
    return schedule_dma_access(scratchpad, &scratchpad->store_port, txn, now, 0);
}

static bool check_stream_bounds(const struct scratchpad *scratchpad, const struct scratch_access *access,
                                const struct scratch_stream *stream)
{
    return check_bounds(scratchpad, (uint64_t)stream->address + scratch_compute_extent(stream, access->rows),
                        access->site);
}

static nw_cycle serve_compute_access(struct scratchpad *scratchpad, struct scratch_access *access, nw_cycle now)
{
    bool is_in_bounds = check_stream_bounds(scratchpad, access, &access->write);
    for (size_t i = 0; i < NW_LENGTH(access->reads); i++)
        is_in_bounds = is_in_bounds && check_stream_bounds(scratchpad, access, &access->reads[i]);
    if (!is_in_bounds)
        return now;
    access->compute(access, &scratchpad->store);
    bool partial = access->write.bytes % MEM_BEAT;
    scratchpad->rmw_writes += partial;
    uint32_t rmw_cycles = partial ? scratchpad->rmw_latency : 0;
    struct bank_grant grant = banks_reserve_access(&scratchpad->banks, now, access, rmw_cycles);
    if (nw_is_recorded(&scratchpad->base)) {
        pulse_bank_signals(&scratchpad->base, grant, scratchpad->banks.compute_mask, rmw_cycles);
        pulse_conflict_signal(&scratchpad->base, grant, access->conflict_cycles);
    }
    return grant.start + grant.cycles - 1;
}

static nw_cycle serve_direct_access(struct scratchpad *scratchpad, struct mem_txn *txn, nw_cycle now)
{
    if (txn->op == MEM_READ)
        return read_store_data(scratchpad, txn, now);
    if (!check_command_bounds(scratchpad, txn))
        return now;
    nw_store_write(&scratchpad->store, txn->local, mem_get_bytes(txn), txn->bytes);
    mem_drop_data(&scratchpad->base, txn);
    return schedule_dma_write(scratchpad, txn, (txn->local | txn->bytes) % MEM_BEAT, now);
}

/* A request's rows are distributed evenly over the banks regardless of its stride, as in a fractal layout. */
static nw_cycle serve_request(struct scratchpad *scratchpad, struct scratchpad_request *request, nw_cycle now)
{
    struct scratchpad_request original = *request;
    if (!check_bounds(scratchpad, extent_get_end(original.extent), original.site))
        return NW_NEVER;
    request->transfer(request, &scratchpad->store);

    uint32_t rows = (uint32_t)nw_div_ceil((uint64_t)original.extent.bursts * original.extent.bytes, MEM_BEAT);
    bool partial = original.kind == SCRATCHPAD_WRITE && original.extent.bytes % MEM_BEAT;
    uint32_t rmw_writes = partial ? original.extent.bursts : 0;
    struct bank_grant grant =
        reserve_rows(scratchpad, now, original.extent.address / MEM_BEAT, rows, rmw_writes * scratchpad->rmw_latency);
    nw_cycle last = grant.start + grant.cycles - 1;
    if (original.kind == SCRATCHPAD_OPERAND)
        return last;
    scratchpad->rmw_writes += rmw_writes;
    scratchpad->dma_wait_cycles += grant.start - now;
    bool is_read = original.kind == SCRATCHPAD_READ;
    last =
        nw_max(last, nw_meter_carry(is_read ? &scratchpad->store_port : &scratchpad->load_port, now, rows * MEM_BEAT));
    return (is_read ? grant.start : nw_max(last, now + original.cycles - 1)) + scratchpad->latency;
}

static nw_cycle get_port_free_cycle(const struct scratchpad *scratchpad, const struct scratchpad_request *request)
{
    return request->kind == SCRATCHPAD_OPERAND
               ? 0
               : (request->kind == SCRATCHPAD_READ ? scratchpad->store_port : scratchpad->load_port).free_at;
}

/* Serves the oldest request first. This and the next two functions return the cycle at which a port that
 * blocks a request becomes free. */
static nw_cycle serve_requests(struct scratchpad *scratchpad, nw_cycle now)
{
    for (;;) {
        nw_cycle wake = NW_NEVER;
        struct piece_in *oldest = nullptr;
        NW_EACH (in, &scratchpad->piece_in) {
            if (!nw_ready(in, now) || !nw_can_send(&scratchpad->piece_out.at[in - scratchpad->piece_in.at], now))
                continue;
            nw_cycle free_at = get_port_free_cycle(scratchpad, nw_peek(in, now));
            if (free_at > now)
                wake = nw_min(wake, free_at);
            else if (!oldest || nw_get_arrival(in) < nw_get_arrival(oldest))
                oldest = in;
        }
        if (!oldest)
            return wake;
        struct scratchpad_request *request = nw_take(oldest, now);
        nw_cycle departure = serve_request(scratchpad, request, now);
        if (departure != NW_NEVER)
            nw_send(&scratchpad->piece_out.at[oldest - scratchpad->piece_in.at], request, departure);
    }
}

static nw_cycle serve_loads(struct scratchpad *scratchpad, struct mem_rsp_in *in, struct mem_rsp_out *out, nw_cycle now)
{
    while (nw_ready(in, now) && scratchpad->load_port.free_at <= now && nw_can_send(out, now)) {
        struct mem_txn *txn = nw_take(in, now);
        nw_send(out, txn, write_load_data(scratchpad, txn, now));
    }
    return nw_ready(in, now) && scratchpad->load_port.free_at > now ? scratchpad->load_port.free_at : NW_NEVER;
}

static nw_cycle serve_stores(struct scratchpad *scratchpad, struct mem_req_in *in, struct mem_req_out *out,
                             nw_cycle now)
{
    while (nw_ready(in, now) && scratchpad->store_port.free_at <= now && nw_can_send(out, now)) {
        struct mem_txn *txn = nw_take(in, now);
        nw_send(out, txn, read_store_data(scratchpad, txn, now));
    }
    return nw_ready(in, now) && scratchpad->store_port.free_at > now ? scratchpad->store_port.free_at : NW_NEVER;
}

/* The sender has checked the addresses. */
static void serve_lanes(struct scratchpad *scratchpad, nw_cycle now)
{
    while (nw_ready(&scratchpad->lanes_in, now) && nw_can_send(&scratchpad->lanes_out, now)) {
        struct lane_access *access = nw_take(&scratchpad->lanes_in, now);
        struct bank_grant grant = banks_reserve_lanes(&scratchpad->banks, now, access);
        nw_pulse_signal(&scratchpad->base, SIGNAL_BANK_BUSY_MASK, scratchpad->banks.compute_mask, grant.start,
                        grant.cycles);
        if (access->passes > 1)
            nw_pulse_signal(&scratchpad->base, SIGNAL_CONFLICT, CONFLICT_WARP_LANES, grant.start + 1, grant.cycles - 1);
        lanes_serve_access(access, &scratchpad->store);
        nw_send(&scratchpad->lanes_out, access, grant.start + grant.cycles - 1 + scratchpad->latency);
    }
}

/* `latency` takes the place of the DMA's, which serve_direct_access includes unless the access is out of bounds. */
static void serve_direct_ports(struct scratchpad *scratchpad, struct mem_req_ins *ins, struct mem_rsp_outs *outs,
                               uint32_t latency, nw_cycle now)
{
    for (size_t i = 0; i < ins->count; i++) {
        while (nw_ready(&ins->at[i], now) && nw_can_send(&outs->at[i], now)) {
            struct mem_txn *txn = nw_take(&ins->at[i], now);
            nw_cycle end = nw_max(serve_direct_access(scratchpad, txn, now), now + scratchpad->latency);
            nw_send(&outs->at[i], txn, end - scratchpad->latency + latency);
        }
    }
}

static nw_cycle scratchpad_step(struct nw_module *module, nw_cycle now)
{
    struct scratchpad *scratchpad = NW_SELF(module, struct scratchpad);
    nw_cycle wake = NW_NEVER;
    for (size_t i = 0; i < scratchpad->load_in.count; i++)
        wake = nw_min(wake, serve_loads(scratchpad, &scratchpad->load_in.at[i], &scratchpad->load_out.at[i], now));
    for (size_t i = 0; i < scratchpad->store_in.count; i++)
        wake = nw_min(wake, serve_stores(scratchpad, &scratchpad->store_in.at[i], &scratchpad->store_out.at[i], now));
    while (nw_ready(&scratchpad->compute_in, now) && nw_can_send(&scratchpad->compute_out, now)) {
        struct scratch_access *access = nw_take(&scratchpad->compute_in, now);
        nw_send(&scratchpad->compute_out, access, serve_compute_access(scratchpad, access, now));
    }
    serve_lanes(scratchpad, now);
    serve_direct_ports(scratchpad, &scratchpad->direct_in, &scratchpad->direct_out, scratchpad->latency, now);
    serve_direct_ports(scratchpad, &scratchpad->scalar_in, &scratchpad->scalar_out, scratchpad->scalar_cycles, now);
    return nw_min(wake, serve_requests(scratchpad, now));
}

static uint64_t scratchpad_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct scratchpad *scratchpad = NW_SELF(module, struct scratchpad);
    return port == &scratchpad->compute_out ? 0 : scratchpad->latency;
}

static void scratchpad_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct scratchpad *scratchpad = NW_SELF(module, struct scratchpad);
    struct flow_plan *plan = flow_plan;
    for (size_t i = 0; i < scratchpad->load_in.count; i++)
        if (scratchpad->load_in.at[i].in.link == plan->link)
            plan->next_link = scratchpad->load_out.at[i].out.link;
    for (size_t i = 0; i < scratchpad->store_in.count; i++)
        if (scratchpad->store_in.at[i].in.link == plan->link)
            plan->next_link = scratchpad->store_out.at[i].out.link;
    if (!plan->next_link)
        return;
    const struct nw_link *first_link =
        plan->is_response ? scratchpad->load_in.at[0].in.link : scratchpad->store_in.at[0].in.link;
    flow_add_latency(plan, module, scratchpad->latency);
    flow_add_port(plan, module, (struct flow_port){first_link, .width = scratchpad->load_port.width});
    plan->scratchpad =
        (struct flow_scratchpad){&scratchpad->store, flow_compute_byte_time(module, scratchpad->load_port.width)};
}

const struct nw_class scratchpad_class = {
    .name = "scratchpad",
    .help = "An on-chip memory, such as UB or L1, with banks that DMA and compute share.",
    .size = sizeof(struct scratchpad),
    .setup = scratchpad_setup,
    .step = scratchpad_step,
    .plan_flow = scratchpad_plan_flow,
    .untimed = scratchpad_untimed,
    .get_pipeline_length = scratchpad_get_pipeline_length,
    // clang-format off
    .ports = NW_PORTS(
        NW_OPTIONAL_PORT(struct scratchpad, load_in, mem_rsp, "Answers to DMA reads, whose bytes it stores."),
        NW_OPTIONAL_PORT(struct scratchpad, load_out, mem_rsp, "The same, once written."),
        NW_OPTIONAL_PORT(struct scratchpad, store_in, mem_req, "DMA writes that need their bytes."),
        NW_OPTIONAL_PORT(struct scratchpad, store_out, mem_req, "The same, with their bytes."),
        NW_OPTIONAL_PORT(struct scratchpad, piece_in, piece, "Chunks of on-chip copies, and a matrix pipe's operands."),
        NW_OPTIONAL_PORT(struct scratchpad, piece_out, piece, "The same on their way, at the same index."),
        NW_OPTIONAL_PORT(struct scratchpad, direct_in, mem_req, "Reads and writes that end here. They share the DMA ports."),
        NW_OPTIONAL_PORT(struct scratchpad, direct_out, mem_rsp, "Their answers, at the same index."),
        NW_OPTIONAL_PORT(struct scratchpad, scalar_in, mem_req, "As direct_in, for a scalar pipe."),
        NW_OPTIONAL_PORT(struct scratchpad, scalar_out, mem_rsp, "Their answers, at the same index."),
        NW_OPTIONAL_PORT(struct scratchpad, lanes_in, lanes, "Accesses of SIMT warps."),
        NW_OPTIONAL_PORT(struct scratchpad, lanes_out, lanes, "The same, once done."),
        NW_OPTIONAL_PORT(struct scratchpad, compute_in, scratch, "A compute pipe's accesses."),
        NW_OPTIONAL_PORT(struct scratchpad, compute_out, scratch, "The same, once done.")),
    .params = NW_PARAMS(
        NW_CHOICE(struct scratchpad, space, space_names, "UB", "What programs call it."),
        NW_PARAM_AS("size", struct scratchpad, store.size, NW_BYTES, "256KiB", 1024, 1 << 30, "Capacity."),
        NW_PARAM_AS("width", struct scratchpad, load_port.width, NW_BYTES_PER_CYCLE, "256", 1, 4096, "Of each DMA port."),
        NW_PARAM_AS("groups", struct scratchpad, banks.groups, NW_COUNT, "8", 1, MAX_GROUPS, "Bank groups; consecutive rows are interleaved over them."),
        NW_PARAM_AS("banks_per_group", struct scratchpad, banks.per_group, NW_COUNT, "2", 1, MAX_BANKS_PER_GROUP, "Banks in a group."),
        NW_CHOICE_AS("bank_layout", struct scratchpad, banks.layout, bank_layout_names, "interleaved", "A group's banks are interleaved, or each holds one contiguous address range."),
        NW_PARAM_AS("group_reads", struct scratchpad, banks.group_reads, NW_COUNT, "2", 1, 2, "Reads that a group serves in a cycle."),
        NW_PARAM_AS("compute_ports", struct scratchpad, banks.ports, NW_COUNT, "2", 1, 4, "A compute pipe's loads and stores in a cycle."),
        NW_PARAM_AS("reordered", struct scratchpad, banks.reordered, NW_COUNT, "8", 1, 32, "Repeats of a compute pipe that may overtake each other in the banks."),
        NW_PARAM_AS("warp_words", struct scratchpad, banks.warp_words, NW_COUNT, "32", 1, 64, "Words of 8 B that a SIMT warp accesses in a cycle, if they differ modulo this count."),
        NW_PARAM_AS("warp_atomic_cycles", struct scratchpad, banks.atomic_cycles, NW_CYCLES, "48", 1, NW_LONGEST_LATENCY, "For the atomics of 32 SIMT threads on one word."),
        NW_PARAM(struct scratchpad, latency, NW_CYCLES, "8", 0, NW_LONGEST_LATENCY, "Of a DMA's or a warp's access, after its last row."),
        NW_PARAM(struct scratchpad, scalar_cycles, NW_CYCLES, "8", 0, NW_LONGEST_LATENCY, "In place of `latency`, for an access through scalar_in."),
        NW_PARAM(struct scratchpad, rmw_latency, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "How much longer a write of part of a row occupies its bank.")),
    .stats = NW_STATS(
        NW_STAT(struct scratchpad, dma_wait_cycles, NW_CYCLES, "Time that DMA accesses waited for banks."),
        NW_STAT(struct scratchpad, rmw_writes, NW_COUNT, "Writes of part of a row.")),
    .signals = NW_SIGNALS(
        [SIGNAL_BANK_BUSY_MASK] = NW_SIGNAL("bank_busy_mask", MASK, "The banks that accesses have reserved.", .width = MAX_BANKS),
        [SIGNAL_CONFLICT] = NW_SIGNAL("conflict", CHOICE, "Cycles that a compute pipe loses to its own operands or a DMA, a warp to its lanes, or a copy to anything.", .value_names = conflict_signal_names),
        [SIGNAL_READ_MODIFY_WRITE] = NW_SIGNAL("read_modify_write", BIT, "The extra cycles of writes of part of a row.")),
    // clang-format on
};
