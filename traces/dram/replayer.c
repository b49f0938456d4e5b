/* Sends the requests of a DRAM trace to one or more channels: in order, none before its cycle, and
 * at most one per cycle to each channel. A request whose link is full blocks all later ones. */
#include "traces/dram/replayer.h"

#include "model/engine/sim.h"
#include "model/protocol/mem.h"
#include "traces/classes.h"
#include "traces/dram/dram_trace.h"

struct replayer {
    struct nw_module base;
    struct mem_req_outs req;
    struct mem_rsp_ins rsp;
    uint32_t request_size, interleave, collect_after;
    struct dram_trace *trace;
    const struct nw_error *error;

    bool has_next;
    struct dram_trace_request next; /* its address is an offset in `channel` */
    uint64_t address;
    size_t channel;
    nw_cycle max_request_cycle, *free_at; /* `free_at` is by channel */
    uint64_t sent;

    struct replay_totals totals;
    struct nw_probe finished;
};

static void fetch_request(struct replayer *replayer)
{
    replayer->has_next = dram_trace_read_request(replayer->trace, &replayer->next);
    if (nw_unlikely(nw_has_error(replayer->error)))
        nw_sim_stop(replayer->base.sim, NW_HALTED);
    uint64_t address = replayer->next.address & -(uint64_t)replayer->request_size;
    replayer->address = replayer->next.address = address;
    if (replayer->req.count > 1) {
        uint64_t block = address / replayer->interleave;
        replayer->channel = block % replayer->req.count;
        replayer->next.address = block / replayer->req.count * replayer->interleave + address % replayer->interleave;
    }
}

static void send_next_request(struct replayer *replayer, nw_cycle now)
{
    struct nw_module *module = &replayer->base;
    const struct dram_trace_request *next = &replayer->next;
    nw_cycle *free_at = &replayer->free_at[replayer->channel];
    replayer->max_request_cycle = nw_max(replayer->max_request_cycle, next->cycle);
    nw_cycle departure = nw_max(nw_max(now, replayer->max_request_cycle), *free_at);
    *free_at = departure + 1;

    struct mem_txn *txn = nw_new(module, struct mem_txn);
    mem_begin(txn, next->is_write ? MEM_WRITE : MEM_READ, replayer->address, replayer->request_size,
              nw_time_of(module, next->cycle));
    txn->offset = next->address;
    txn->id = ++replayer->sent;
    nw_send(&replayer->req.at[replayer->channel], txn, departure);
}

static void receive_response(struct replayer *replayer, struct mem_rsp_in *port, nw_cycle now)
{
    struct replay_totals *totals = &replayer->totals;
    nw_cycle arrival = nw_get_arrival(port);
    struct mem_txn *txn = nw_take(port, now);
    totals->requests++;
    totals->end = nw_max(totals->end, txn->entered[STAGE_NOC_UP]);
    if (txn->op == MEM_READ) {
        totals->reads++;
        totals->read_time += txn->entered[STAGE_NOC_UP] - txn->entered[STAGE_ISSUE];
    }
    mem_finish_txn(&replayer->base, &replayer->finished, txn, arrival);
    nw_delete(&replayer->base, txn);
}

/* Nothing waits for a response, so responses are drained in batches to save steps. Returns the next wake cycle. */
static nw_cycle drain_responses(struct replayer *replayer, nw_cycle now)
{
    nw_cycle first = NW_NEVER;
    NW_EACH (port, &replayer->rsp)
        first = nw_min(first, nw_get_arrival(port));
    if (first > now)
        return NW_NEVER;
    if (now < first + replayer->collect_after)
        return first + replayer->collect_after;
    NW_EACH (port, &replayer->rsp)
        while (nw_ready(port, now))
            receive_response(replayer, port, now);
    return NW_NEVER;
}

static nw_cycle replayer_step(struct nw_module *module, nw_cycle now)
{
    struct replayer *replayer = NW_SELF(module, struct replayer);
    nw_cycle wake = drain_responses(replayer, now);
    for (; replayer->has_next && nw_can_send(&replayer->req.at[replayer->channel], now); fetch_request(replayer))
        send_next_request(replayer, now);
    return wake;
}

static bool has_offset(const struct mem_req_out *port, uint64_t offset)
{
    uint8_t byte;
    struct mem_access access = {.kind = ACCESS_PEEK, .address = offset, .offset = offset, .bytes = 1, .data = &byte};
    mem_pass(nw_receiver(port), &access);
    return access.served;
}

/* Probes the memories for their size, so that no parameter has to repeat it. */
static uint64_t probe_capacity(const struct replayer *replayer)
{
    uint64_t min_size = UINT64_MAX;
    NW_EACH (port, &replayer->req) {
        uint64_t size = 0;
        for (uint64_t increment = nw_bit(48); increment >= replayer->interleave; increment /= 2)
            size += has_offset(port, size + increment - 1) ? increment : 0;
        min_size = nw_min(min_size, size);
    }
    return min_size * replayer->req.count;
}

bool replayer_open(struct nw_module *module, const char *path, struct nw_error *error)
{
    struct replayer *replayer = NW_SELF(module, struct replayer);
    struct dram_trace_limits limits = {probe_capacity(replayer), nw_time_to_cycle(module->clock, NW_END_OF_TIME / 2)};
    replayer->error = error;
    replayer->trace = dram_trace_open(path, limits, error);
    if (!replayer->trace)
        return false;
    fetch_request(replayer);
    nw_wake(module, 0);
    return replayer->has_next || nw_fail(error, "%s has no requests", path);
}

struct replay_totals replayer_close(struct nw_module *module)
{
    struct replayer *replayer = NW_SELF(module, struct replayer);
    dram_trace_close(replayer->trace);
    replayer->trace = nullptr;
    replayer->totals.unfinished = replayer->has_next || replayer->totals.requests < replayer->sent;
    replayer->has_next = false;
    return replayer->totals;
}

static bool replayer_setup(struct nw_module *module, struct nw_error *error)
{
    struct replayer *replayer = NW_SELF(module, struct replayer);
    replayer->free_at = nw_module_alloc(module, replayer->req.count, nw_cycle);
    if (!replayer->req.count)
        return nw_fail(error, "req[0] must be connected to a memory");
    if (!nw_is_power_of_two((uint64_t)replayer->request_size * replayer->interleave))
        return nw_fail(error, "request_size (%u) and interleave (%u) must be powers of two", replayer->request_size,
                       replayer->interleave);
    return true;
}

const struct nw_class replayer_class = {
    .name = "replayer",
    .help = "The source of requests for `npuwave replay`.",
    .size = sizeof(struct replayer),
    .setup = replayer_setup,
    .step = replayer_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct replayer, req, mem_req, "To each channel."),
        NW_PORT(struct replayer, rsp, mem_rsp, "From each channel.")),
    .params = NW_PARAMS(
        NW_PARAM(struct replayer, request_size, NW_BYTES, "32", 1, MEM_LINE, "The aligned block that a line of the trace asks for."),
        NW_PARAM(struct replayer, interleave, NW_BYTES, "512", MEM_LINE, 1 << 30, "What one channel holds before the next."),
        NW_PARAM(struct replayer, collect_after, NW_CYCLES, "0", 0, NW_LONGEST_LATENCY,
                 "How long answers gather in their links, to save host time. It changes no result unless a link fills.")),
    .probes = NW_PROBES(NW_PROBE(struct replayer, finished, txn)),
    // clang-format on
};
