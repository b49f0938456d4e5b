/* A link with a fixed rate and latency, such as one direction of PCIe. Its lanes share the rate in arrival
 * order, but each has its own credits, so blocked requests never block responses. A message with no
 * payload consumes no bandwidth. */
#include "bus/classes.h"
#include "bus/route_check.h"
#include "model/engine/meter.h"
#include "model/engine/signals.h"
#include "model/protocol/flow.h"
#include "model/protocol/load.h"
#include "model/protocol/mem.h"

enum { SIGNAL_DATA_BUS };

struct channel {
    struct nw_module base;
    struct mem_ins in;
    struct mem_outs out;
    struct nw_meter meter;
    uint32_t latency, overhead;
    uint64_t bytes, transfer_count, overhead_bytes, queued_cycles;
};

static bool channel_setup(struct nw_module *module, struct nw_error *error)
{
    const struct channel *channel = NW_SELF(module, struct channel);
    return channel->in.count == channel->out.count ||
           nw_fail(error, "each lane needs both ports, but there are %zu in and %zu out", channel->in.count,
                   channel->out.count);
}

static nw_cycle transfer_payload(struct channel *channel, const struct mem_txn *txn, nw_cycle now)
{
    if (!txn->payload)
        return now;
    nw_cycle start = nw_max(channel->meter.free_at, now);
    channel->queued_cycles += start - now;
    channel->bytes += txn->payload;
    channel->transfer_count++;
    nw_cycle last = nw_meter_carry(&channel->meter, now, txn->payload + channel->overhead);
    nw_pulse_signal(&channel->base, SIGNAL_DATA_BUS, txn, start, last + 1 - start);
    return last;
}

static nw_cycle channel_step(struct nw_module *module, nw_cycle now)
{
    struct channel *channel = NW_SELF(module, struct channel);
    for (size_t lane = 0; lane < channel->in.count; lane++) {
        while (nw_ready(&channel->in.at[lane], now) && nw_can_send(&channel->out.at[lane], now)) {
            struct mem_txn *txn = nw_take(&channel->in.at[lane], now);
            nw_send(&channel->out.at[lane], txn, transfer_payload(channel, txn, now) + channel->latency);
        }
    }
    return NW_NEVER;
}

static void channel_untimed(struct nw_module *module, void *access)
{
    mem_pass(nw_receiver(&NW_SELF(module, struct channel)->out.at[0]), access);
}

static const struct nw_link *get_lane_output(const struct channel *channel, const struct nw_link *input)
{
    return channel->out.at[(const struct mem_in *)input->in - channel->in.at].out.link;
}

static void channel_route(const struct nw_module *module, void *route_query)
{
    struct route_query *query = route_query;
    query->link = get_lane_output(NW_SELF(module, struct channel), query->link);
}

static void channel_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct channel *channel = NW_SELF(module, struct channel);
    struct flow_plan *plan = flow_plan;
    plan->next_link = get_lane_output(channel, plan->link);
    flow_add_latency(plan, module, channel->latency);
    if (!flow_has_payload(plan))
        return;
    flow_add_port(plan, module,
                  (struct flow_port){channel->out.at[0].out.link, channel->meter.width,
                                     .overhead_bytes = (uint16_t)channel->overhead});
    flow_add_counter(plan, &channel->bytes, 1);
    flow_add_counter(plan, &channel->transfer_count, 0);
}

static void channel_settle(struct nw_module *module, nw_cycle)
{
    struct channel *channel = NW_SELF(module, struct channel);
    channel->overhead_bytes = channel->transfer_count * channel->overhead;
}

static void channel_gauge(struct nw_module *module, void *sink)
{
    const struct channel *channel = NW_SELF(module, struct channel);
    nw_cycle cycles = (channel->bytes + channel->transfer_count * channel->overhead) / channel->meter.width;
    load_report_queued(sink, module, (struct load){LOAD_PORT, nullptr, channel->bytes, cycles}, channel->queued_cycles);
}

/* One channel, with a class for each use, so that each has its own settings and statistics. */
// clang-format off
#define CHANNEL_CLASS(label, text) {                                                                                   \
    .name = (label), .help = (text), .size = sizeof(struct channel), .route = channel_route,                           \
    .setup = channel_setup, .step = channel_step, .gauge = channel_gauge, .untimed = channel_untimed,                  \
    .plan_flow = channel_plan_flow, .settle = channel_settle,                                                          \
    .ports = NW_PORTS(                                                                                                 \
        NW_PORT(struct channel, in, mem, "Each lane's messages. Requests use the first."),                             \
        NW_PORT(struct channel, out, mem, "The same, at the same index.")),                                             \
    .params = NW_PARAMS(                                                                                               \
        NW_PARAM_AS("width", struct channel, meter.width, NW_BYTES_PER_CYCLE, "32", 1, 65536, "Of all lanes."),        \
        NW_PARAM(struct channel, overhead, NW_BYTES, "0", 0, 4096, "Headers, added to each message that has data."),   \
        NW_PARAM(struct channel, latency, NW_CYCLES, "0", 0, NW_LONGEST_LATENCY, "Added after the last byte.")),       \
    .signals = NW_SIGNALS([SIGNAL_DATA_BUS] = NW_SIGNAL("data_bus", TXN, "Whose data it carries.")),                   \
    .stats = NW_STATS(                                                                                                 \
        NW_STAT(struct channel, bytes, NW_BYTES, "Data carried."),                                                     \
        NW_STAT(struct channel, overhead_bytes, NW_BYTES, "Headers carried."))}

const struct nw_class uplink_class = CHANNEL_CLASS("uplink", "An MLU cluster's link to memory, which reads and writes share.");
const struct nw_class pcie_class = CHANNEL_CLASS("pcie", "One direction of a PCIe link.");
const struct nw_class mlu_link_class = CHANNEL_CLASS("mlu_link", "One direction of an MLU-Link.");
// clang-format on
