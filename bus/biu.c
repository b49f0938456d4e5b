/* A block's bus interface. Masters are arbitrated round-robin on a read channel and a write channel, each of
 * which starts one command per cycle; data is metered in each direction. Buffer space for a response is reserved
 * when its command is sent, so a master that accepts responses slowly blocks neither the fabric, nor other
 * masters, nor the SMMU's page walks. There is no ordering between masters. */
#include "bus/backlog.h"
#include "bus/classes.h"
#include "bus/route_check.h"
#include "model/engine/meter.h"
#include "model/protocol/flow.h"
#include "model/protocol/load.h"

constexpr int MAX_MASTERS = 64;

struct channel {
    struct nw_meter meter;
    uint64_t served_mask; /* the masters up to the last one granted */
};

struct master {
    struct backlog responses; /* those that arrived while its link was full */
    nw_cycle drain_at;        /* the cycle until which `responses` is deferred */
    uint32_t outstanding_count;
};

struct biu {
    struct nw_module base;
    struct mem_rsp_in rsp;
    struct mem_req_ins req_in;
    struct mem_rsp_outs rsp_out;
    uint64_t backlogged_mask; /* the masters with queued responses */
    struct mem_req_out req;
    uint32_t latency, outstanding;
    struct channel channels[2]; /* by whether the command carries data */
    struct nw_meter inbound;
    bool writes_first; /* when the channels contend for the last credit */
    uint64_t commands, bytes_in, bytes_out;
    struct mem_rsp_out walk_out;
    struct load_stall stall;
    nw_cycle stall_cycles;
    struct master masters[MAX_MASTERS];
};

static bool biu_setup(struct nw_module *module, struct nw_error *error)
{
    struct biu *biu = NW_SELF(module, struct biu);
    if (biu->req_in.count != biu->rsp_out.count)
        return nw_fail(error, "each master needs both ports, but there are %zu req_in and %zu rsp_out",
                       biu->req_in.count, biu->rsp_out.count);
    if (biu->req_in.count > MAX_MASTERS)
        return nw_fail(error, "master count %zu exceeds the maximum of %d", biu->req_in.count, MAX_MASTERS);
    biu->channels[0].meter = biu->channels[1].meter = biu->inbound;
    return true;
}

static void deliver_response(struct biu *biu, unsigned master, struct mem_txn *txn, nw_cycle ready_at)
{
    biu->masters[master].outstanding_count--;
    nw_send(&biu->rsp_out.at[master], txn, ready_at + biu->latency);
}

/* No response is sent before its last beat, so the backlog is deferred until the last beat of its head, and then
 * drained in one step instead of one per credit. It is not deferred if that would block the master's next command. */
static void deliver_backlog(struct biu *biu, unsigned master_index, nw_cycle now)
{
    struct master *master = &biu->masters[master_index];
    struct mem_rsp_out *out = &biu->rsp_out.at[master_index];
    if (now < master->drain_at && master->outstanding_count < biu->outstanding)
        return;
    while (master->responses.first && nw_can_send(out, now)) {
        struct backlog_entry response = backlog_pop(&biu->base, &master->responses);
        deliver_response(biu, master_index, response.txn, nw_max(response.ready_at, now));
    }
    if (!master->responses.first) {
        biu->backlogged_mask &= ~nw_bit(master_index);
    } else if (master->responses.first->ready_at > nw_max(now, master->drain_at) &&
               !nw_link_is_watched(out->out.link)) {
        master->drain_at = master->responses.first->ready_at;
        nw_wake(&biu->base, master->drain_at);
    }
}

static void accept_response(struct biu *biu, struct mem_txn *txn, nw_cycle now)
{
    nw_cycle ready_at = txn->payload ? nw_meter_carry(&biu->inbound, now, txn->payload) : now;
    biu->bytes_in += txn->payload;
    if (!(biu->backlogged_mask & nw_bit(txn->master)) && nw_can_send(&biu->rsp_out.at[txn->master], now)) {
        deliver_response(biu, txn->master, txn, ready_at);
    } else {
        backlog_push(&biu->base, &biu->masters[txn->master].responses, txn, ready_at);
        biu->backlogged_mask |= nw_bit(txn->master);
    }
}

static bool is_response_expected(const struct biu *biu, const struct mem_txn *txn)
{
    if (txn->flags & MEM_WALK)
        return nw_receiver(&biu->walk_out);
    return txn->master < biu->req_in.count && biu->masters[txn->master].outstanding_count;
}

static void accept_responses(struct biu *biu, nw_cycle now)
{
    for (const struct mem_txn *txn; (txn = nw_peek(&biu->rsp, now));) {
        if (nw_unlikely(!is_response_expected(biu, txn))) {
            nw_report(biu->base.sim, NW_ILLEGAL, txn->site, 0, "%s has no port for a response to node %u",
                      biu->base.path, txn->source);
            return;
        }
        if (!(txn->flags & MEM_WALK))
            accept_response(biu, nw_take(&biu->rsp, now), now);
        else if (nw_can_send(&biu->walk_out, now))
            nw_send(&biu->walk_out, nw_take(&biu->rsp, now), now);
        else
            return;
    }
}

/* Grants a channel to the next master in `request_mask`, round-robin. Returns the next cycle at which to arbitrate. */
static nw_cycle grant_channel(struct biu *biu, bool is_write, uint64_t request_mask, nw_cycle now)
{
    struct channel *channel = &biu->channels[is_write];
    if (now < channel->meter.free_at)
        return channel->meter.free_at;
    if (!nw_can_send(&biu->req, now))
        return NW_NEVER;

    unsigned master =
        nw_find_lowest_bit(request_mask & ~channel->served_mask ? request_mask & ~channel->served_mask : request_mask);
    struct mem_txn *txn = nw_take(&biu->req_in.at[master], now);
    nw_cycle last_beat = now;
    if (txn->payload)
        last_beat = nw_meter_carry(&channel->meter, now, txn->payload);
    channel->served_mask = 2 * nw_bit(master) - 1;
    biu->writes_first = !is_write;
    biu->masters[master].outstanding_count++;
    biu->commands++;
    biu->bytes_out += txn->payload;
    txn->master = (uint8_t)master;
    nw_send(&biu->req, txn, last_beat + biu->latency);
    if (nw_ready(&biu->req_in.at[master], now))
        return now + 1;
    return request_mask == nw_bit(master) ? NW_NEVER : channel->meter.free_at;
}

static nw_cycle biu_step(struct nw_module *module, nw_cycle now)
{
    struct biu *biu = NW_SELF(module, struct biu);
    for (uint64_t remaining = biu->backlogged_mask; remaining; remaining &= remaining - 1)
        deliver_backlog(biu, nw_find_lowest_bit(remaining), now);
    accept_responses(biu, now);

    uint64_t request_masks[2] = {};
    load_end_stall(&biu->stall, now);
    for (size_t i = 0; i < biu->req_in.count; i++) {
        if (!nw_ready(&biu->req_in.at[i], now))
            continue;
        if (biu->masters[i].outstanding_count < biu->outstanding)
            request_masks[mem_has_request_data(nw_peek(&biu->req_in.at[i], now)->op)] |= nw_bit(i);
        else
            load_begin_stall(&biu->stall, &biu->stall_cycles, now);
    }

    bool first_channel = biu->writes_first;
    nw_cycle next =
        request_masks[first_channel] ? grant_channel(biu, first_channel, request_masks[first_channel], now) : NW_NEVER;
    return request_masks[!first_channel]
               ? nw_min(next, grant_channel(biu, !first_channel, request_masks[!first_channel], now))
               : next;
}

static void biu_untimed(struct nw_module *module, void *access)
{
    mem_pass(nw_receiver(&NW_SELF(module, struct biu)->req), access);
}

static void biu_gauge(struct nw_module *module, void *sink)
{
    const struct biu *biu = NW_SELF(module, struct biu);
    load_tell(sink, module, (struct load){LOAD_PORT, "in", biu->bytes_in, biu->bytes_in / biu->inbound.width});
    load_tell(sink, module, (struct load){LOAD_PORT, "out", biu->bytes_out, biu->bytes_out / biu->inbound.width});
    load_report_buffer(sink, module, "outstanding", biu->stall_cycles);
}

static void biu_route(const struct nw_module *module, void *route_query)
{
    struct route_query *query = route_query;
    query->link = query->is_response ? NW_SELF(module, struct biu)->walk_out.out.link : nullptr;
}

/* A request's path also covers its response from here on, as the master is known. */
static void biu_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct biu *biu = NW_SELF(module, struct biu);
    struct flow_plan *plan = flow_plan;
    if (plan->is_response)
        return;
    flow_add_latency(plan, module, (nw_cycle)2 * biu->latency);
    flow_add_port(plan, module,
                  (struct flow_port){plan->is_write ? biu->req.out.link : biu->req_in.at[0].in.link,
                                     .width = biu->inbound.width});
    flow_add_counter(plan, &biu->commands, 0);
    flow_add_counter(plan, plan->is_write ? &biu->bytes_out : &biu->bytes_in, 1);
    plan->next_link = biu->req.out.link;
    plan->return_link = biu->rsp_out.at[(const struct mem_req_in *)plan->link->in - biu->req_in.at].out.link;
}

const struct nw_class biu_class = {
    .name = "biu",
    .help = "A block's bus interface: round-robin between masters, on a read and a write channel.",
    .size = sizeof(struct biu),
    .setup = biu_setup,
    .route = biu_route,
    .step = biu_step,
    .plan_flow = biu_plan_flow,
    .gauge = biu_gauge,
    .untimed = biu_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct biu, req_in, mem_req, "Each master's commands."),
        NW_PORT(struct biu, req, mem_req, "Commands, to the SMMU."),
        NW_PORT(struct biu, rsp, mem_rsp, "Responses, from the fabric."),
        NW_PORT(struct biu, rsp_out, mem_rsp, "Each master's responses, at the index of its req_in."),
        NW_OPTIONAL_PORT(struct biu, walk_out, mem_rsp, "Responses to the SMMU's page table reads.")),
    .params = NW_PARAMS(
        NW_PARAM_AS("width", struct biu, inbound.width, NW_BYTES_PER_CYCLE, "100", 1, 65536, "Data rate each way."),
        NW_PARAM(struct biu, latency, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "Added each way, after the last beat."),
NW_PARAM(struct biu, outstanding, NW_COUNT, "1024", 1, 65536, "Responses that it can buffer for each master.")),
    .stats = NW_STATS(
        NW_STAT(struct biu, commands, NW_COUNT, "Commands sent."),
        NW_STAT(struct biu, bytes_in, NW_BYTES, "Data into the block."),
        NW_STAT(struct biu, bytes_out, NW_BYTES, "Data out of the block.")),
    // clang-format on
};
