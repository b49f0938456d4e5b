/* One stop of a bidirectional ring, with a bridge to another ring and a link to another die. A packet is one
 * message with cut-through switching: it occupies each output for as many cycles as its payload needs.
 * Each input is a single queue, with head-of-line blocking. There is no deflection routing.
 *
 * An output is granted to the input with the highest QoS in its queue, then to the oldest command. An input
 * that has lost `itag_after` arbitrations raises its I-tag, which reserves the output's next grant.
 *
 * A full ring cannot deadlock, because each direction has one bubble: a token for the use of a stop's escape
 * buffer. The stop that holds it moves a packet that is blocked on the ring into that buffer, and the bubble
 * travels upstream with the freed credit. An escape buffer has priority over every input of its output, so
 * packets that enter the ring never consume the bubble. */
#include "bus/ring.h"

#include "bus/address_map.h"
#include "bus/classes.h"
#include "bus/route_check.h"
#include "model/engine/signals.h"
#include "model/protocol/flow.h"
#include "model/protocol/load.h"

enum { SIGNAL_BLOCKED, SIGNAL_ITAG, SIGNAL_QOS };
static const char *const output_names[] = {"cw_out", "ccw_out", "bridge_out", "die_out", "eject", nullptr};

static bool ring_setup(struct nw_module *module, struct nw_error *error)
{
    return ring_route_plane(NW_SELF(module, struct ring), error);
}

static inline enum side get_route(const struct ring *stop, unsigned node)
{
    return node < stop->node_count ? stop->routes[node] : NO_ROUTE;
}

static inline bool is_output_ready(struct ring *stop, enum side side, nw_cycle now)
{
    return stop->out[side].free_at <= now && nw_can_send(&stop->out[side].port, now);
}

[[gnu::noinline]] static void propagate_qos(struct ring *stop, enum side side, unsigned qos, nw_cycle now)
{
    if (side != SIDE_LOCAL)
        ring_get_downstream(stop, side)->has_received_qos = true;
    nw_pulse_signal(&stop->base, SIGNAL_QOS, qos, now, stop->out[side].free_at - now);
}

/* The narrow die link and the destination node wait for a packet's tail. The link's cycle is part of the hop latency.
 */
[[gnu::always_inline]] static inline void send_packet(struct ring *stop, enum side side, struct mem_txn *txn,
                                                      nw_cycle now)
{
    struct ring_hop hop = stop->hops[side == SIDE_DIE];
    nw_cycle tail_cycle = now + (txn->payload - (txn->payload != 0U)) / (MEM_BEAT * hop.lanes);
    stop->out[side].free_at = tail_cycle + 1;
    stop->out[side].busy_cycles += tail_cycle + 1 - now;
    stop->packets++;
    if (nw_unlikely(txn->qos))
        propagate_qos(stop, side, txn->qos, now);
    stop->bytes += txn->payload;
    nw_send(&stop->out[side].port, txn, (side >= SIDE_DIE ? tail_cycle : now) + hop.latency - 1);
}

static bool has_itag(const struct ring *stop, enum side input)
{
    return stop->loss_counts[input] >= stop->itag_after;
}

/* The highest QoS that has arrived at `input`. The head packet inherits it, since no packet can overtake the head. */
static unsigned compute_input_qos(struct ring *stop, enum side input, nw_cycle now)
{
    if (input != SIDE_LOCAL && !stop->has_received_qos)
        return 0;
    unsigned max_qos = 0, index = input == SIDE_LOCAL ? stop->local_zero_qos_count : 0;
    for (const struct mem_txn *txn; (txn = nw_link_peek_at(stop->in[input].in.link, index, now)); index++) {
        max_qos = (unsigned)nw_max(max_qos, txn->qos);
        stop->local_zero_qos_count += input == SIDE_LOCAL && !max_qos;
    }
    return max_qos;
}

[[gnu::always_inline]] static inline struct mem_txn *pop_packet(struct ring *stop, enum side input, nw_cycle now)
{
    stop->local_zero_qos_count -= (input == SIDE_LOCAL) & (stop->local_zero_qos_count != 0);
    return nw_take(&stop->in[input], now);
}

static bool has_priority_over(struct ring *stop, enum side input, enum side competitor, nw_cycle now)
{
    const struct mem_txn *txn = nw_peek(&stop->in[input], now), *competitor_txn = nw_peek(&stop->in[competitor], now);
    if ((has_itag(stop, input) || has_itag(stop, competitor)) &&
        stop->loss_counts[input] != stop->loss_counts[competitor])
        return stop->loss_counts[input] > stop->loss_counts[competitor];
    unsigned input_qos = compute_input_qos(stop, input, now), competitor_qos = compute_input_qos(stop, competitor, now);
    if (input_qos != competitor_qos)
        return input_qos > competitor_qos;
    return txn->entered[STAGE_ISSUE] < competitor_txn->entered[STAGE_ISSUE];
}

/* Returns the winner among the inputs in `input_mask`. */
static enum side arbitrate_inputs(struct ring *stop, enum side output, unsigned input_mask, nw_cycle now)
{
    enum side winner = nw_find_lowest_bit(input_mask);
    for (unsigned competitor_mask = input_mask & (input_mask - 1); competitor_mask;
         competitor_mask &= competitor_mask - 1) {
        enum side competitor = nw_find_lowest_bit(competitor_mask), loser = competitor;
        if (has_priority_over(stop, competitor, winner, now)) {
            loser = winner;
            winner = competitor;
        }
        if (nw_unlikely(++stop->loss_counts[loser] == stop->itag_after)) {
            stop->itags++;
            stop->itag_raised_at[loser] = now;
        }
    }
    if (nw_is_recorded(&stop->base) && has_itag(stop, winner))
        nw_pulse_signal(&stop->base, NW_ELEMENT(SIGNAL_ITAG, output), 1, stop->itag_raised_at[winner],
                        now - stop->itag_raised_at[winner]);
    stop->loss_counts[winner] = 0;
    return winner;
}

static bool can_use_bubble(const struct ring *stop, enum side side, nw_cycle now)
{
    return side < (enum side)DIRECTION_COUNT && stop->escape_buffers[side].bubble_at <= now &&
           !stop->escape_buffers[side].txn;
}

/* The bubble travels with the credit, and has the same latency. */
static void use_bubble(struct ring *stop, enum side side, nw_cycle now)
{
    struct ring *upstream = ring_get_upstream(stop, side);
    upstream->escape_buffers[side].bubble_at =
        nw_convert_cycle(stop->base.clock, upstream->base.clock, now) + stop->in[side].in.link->latency;
    stop->escape_buffers[side] = (struct ring_escape_buffer){nw_take(&stop->in[side], now), NW_NEVER};
    stop->escape_mask |= 1U << side;
}

static inline unsigned compute_ready_mask(const struct ring *stop, nw_cycle now)
{
    unsigned ready_mask = 0;
#pragma GCC unroll 8
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        ready_mask |= (unsigned)nw_ready(&stop->in[side], now) << side;
    return ready_mask;
}

/* Grants the output `side` to its escape buffer, or else to an input in `input_mask`. Returns the next cycle at
 * which to arbitrate: `now` if a packet has moved and others may follow. */
static inline nw_cycle serve_output(struct ring *stop, enum side side, unsigned input_mask, nw_cycle now)
{
    struct ring_output *output = &stop->out[side];
    if (output->free_at > now)
        return output->free_at;
    if (!nw_can_send(&output->port, now)) {
        if (!(input_mask & 1U << side) || !can_use_bubble(stop, side, now))
            return NW_NEVER;
        use_bubble(stop, side, now);
        return now;
    }
    if (nw_unlikely(stop->escape_mask & 1U << side)) {
        send_packet(stop, side, stop->escape_buffers[side].txn, now);
        stop->escape_buffers[side].txn = nullptr;
        stop->escape_mask &= ~(1U << side);
        return input_mask ? output->free_at : NW_NEVER;
    }
    enum side winner = arbitrate_inputs(stop, side, input_mask, now);
    send_packet(stop, side, pop_packet(stop, winner, now), now);
    if (nw_ready(&stop->in[winner], now))
        return now;
    return input_mask == 1U << winner ? NW_NEVER : output->free_at;
}

static nw_cycle report_missing_route(struct ring *stop, const struct mem_txn *txn)
{
    nw_report(stop->base.sim, NW_ILLEGAL, txn->site, 0, "no route leads from %s to node %u", stop->base.path,
              txn->target);
    return NW_NEVER;
}

/* Call after arbitration, when every packet that is left at the head of a queue waits for its output. */
[[gnu::cold]] static void set_blocked_signals(struct ring *stop, nw_cycle now)
{
    unsigned blocked_mask = stop->escape_mask;
    for (enum side input = 0; input < SIDE_COUNT; input++)
        if (nw_ready(&stop->in[input], now))
            blocked_mask |= 1U << get_route(stop, nw_peek(&stop->in[input], now)->target);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if ((blocked_mask ^ stop->blocked_mask) >> side & 1)
            nw_set_signal(&stop->base, NW_ELEMENT(SIGNAL_BLOCKED, side), blocked_mask >> side & 1, now);
    stop->blocked_mask = (uint8_t)blocked_mask;
}

[[gnu::noinline]] static nw_cycle arbitrate_outputs(struct ring *stop, nw_cycle now)
{
    nw_cycle next;
    do {
        uint8_t input_masks[SIDE_COUNT] = {}; /* by requested output */
        unsigned output_mask = stop->escape_mask;
        for (unsigned ready_mask = compute_ready_mask(stop, now); ready_mask; ready_mask &= ready_mask - 1) {
            const struct mem_txn *txn = nw_peek(&stop->in[nw_find_lowest_bit(ready_mask)], now);
            enum side side = get_route(stop, txn->target);
            if (nw_unlikely(side == NO_ROUTE))
                return report_missing_route(stop, txn);
            input_masks[side] |= ready_mask & -ready_mask;
            output_mask |= 1U << side;
        }
        for (next = NW_NEVER; output_mask; output_mask &= output_mask - 1)
            next = nw_min(next, serve_output(stop, nw_find_lowest_bit(output_mask),
                                             input_masks[nw_find_lowest_bit(output_mask)], now));
    } while (next == now);
    if (nw_is_recorded(&stop->base))
        set_blocked_signals(stop, now);
    return next;
}

/* Fast path: most steps have one packet and a free output, and need no arbitration. */
static nw_cycle ring_step(struct nw_module *module, nw_cycle now)
{
    struct ring *stop = NW_SELF(module, struct ring);
    unsigned ready_mask = compute_ready_mask(stop, now);
    if (!nw_is_power_of_two(ready_mask) || stop->escape_mask || stop->blocked_mask)
        return arbitrate_outputs(stop, now);
    enum side input = nw_find_lowest_bit(ready_mask), side = get_route(stop, nw_peek(&stop->in[input], now)->target);
    if (side == NO_ROUTE || !is_output_ready(stop, side, now))
        return arbitrate_outputs(stop, now);
    stop->loss_counts[input] = 0;
    send_packet(stop, side, pop_packet(stop, input, now), now);
    return nw_ready(&stop->in[input], now) ? arbitrate_outputs(stop, now) : NW_NEVER;
}

static void ring_untimed(struct nw_module *module, void *access)
{
    struct ring *stop = NW_SELF(module, struct ring);
    enum side side = get_route(stop, ((struct mem_access *)access)->target);
    if (side != NO_ROUTE)
        mem_pass(nw_receiver(&stop->out[side].port), access);
}

#define INPUT(name, side, help) NW_PORT_AS(name, struct ring, in[side], mem, NW_OPTIONAL, help)
#define OUTPUT(name, side, help) NW_PORT_AS(name, struct ring, out[side].port, mem, NW_OPTIONAL, help)

static void ring_gauge(struct nw_module *module, void *sink)
{
    const struct ring *stop = NW_SELF(module, struct ring);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (nw_receiver(&stop->out[side].port))
            load_tell(sink, module, (struct load){LOAD_LINK, output_names[side], 0, stop->out[side].busy_cycles});
}

static uint64_t ring_get_pipeline_length(const struct nw_module *module, const void *port)
{
    const struct ring *ring = NW_SELF(module, struct ring);
    return ring->hops[port == &ring->out[SIDE_DIE].port].latency - 1;
}

static void ring_route(const struct nw_module *module, void *route_query)
{
    const struct ring *stop = NW_SELF(module, struct ring);
    struct route_query *query = route_query;
    enum side side = get_route(stop, query->target);
    route_select_by_target(query, module, side == NO_ROUTE ? nullptr : stop->out[side].port.out.link);
}

/* With one queue per input, the rings saturate below their peak. Under `--fast` the bridges and the die links stand for
 * them, with these losses, which are fitted to the detailed model at saturation. */
static const double head_of_line_losses[SIDE_COUNT] = {[SIDE_BRIDGE] = 0.38, [SIDE_DIE] = 0.2};

static void ring_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct ring *stop = NW_SELF(module, struct ring);
    struct flow_plan *plan = flow_plan;
    enum side side = get_route(stop, plan->target);
    if (side == NO_ROUTE)
        return;
    struct ring_hop hop = stop->hops[side == SIDE_DIE];
    uint16_t width = (uint16_t)(MEM_BEAT * hop.lanes);
    plan->next_link = stop->out[side].port.out.link;
    flow_add_latency(plan, module, hop.latency - 1);
    flow_add_counter(plan, &stop->packets, 0);
    flow_add_counter(plan, &stop->out[side].busy_cycles, flow_has_payload(plan) ? width : 0);
    if (flow_has_payload(plan))
        flow_add_counter(plan, &stop->bytes, 1);
    if (side >= SIDE_BRIDGE)
        flow_add_port(plan, module,
                      (struct flow_port){plan->next_link, width, .min_bytes = width, .is_cut_through = side < SIDE_DIE,
                                         .is_switched = true, .lost_share = head_of_line_losses[side],
                                         .is_payload_free = !flow_has_payload(plan)});
}

const struct nw_class ring_class = {
    .name = "ring",
    .help = "One stop of a ring. Routes follow from how the stops are connected.",
    .size = sizeof(struct ring),
    .setup = ring_setup,
    .route = ring_route,
    .step = ring_step,
    .plan_flow = ring_plan_flow,
    .get_pipeline_length = ring_get_pipeline_length,
    .gauge = ring_gauge,
    .untimed = ring_untimed,
    // clang-format off
    .ports = NW_PORTS(
        INPUT("inject", SIDE_LOCAL, "Packets from the node here."),
        OUTPUT("eject", SIDE_LOCAL, "Packets for the node here."),
        INPUT("cw_in", SIDE_CW, "From the previous stop's cw_out."),
        OUTPUT("cw_out", SIDE_CW, "Clockwise, to the next stop."),
        INPUT("ccw_in", SIDE_CCW, "From the next stop's ccw_out."),
        OUTPUT("ccw_out", SIDE_CCW, "Counter-clockwise, to the previous stop."),
        INPUT("bridge_in", SIDE_BRIDGE, "From another ring's bridge_out."),
        OUTPUT("bridge_out", SIDE_BRIDGE, "To another ring."),
        INPUT("die_in", SIDE_DIE, "From another die's die_out."),
        OUTPUT("die_out", SIDE_DIE, "To another die.")),
    .params = NW_PARAMS(
        NW_PARAM(struct ring, node, NW_COUNT, "0", 0, MAX_FABRIC_NODES - 1, "The number of what is at eject."),
        NW_PARAM_AS("hop_latency", struct ring, hops[0].latency, NW_CYCLES, "1", 1, NW_LONGEST_LATENCY,
                    "The whole time of a hop, over a link of latency 1."),
        NW_PARAM_AS("lanes", struct ring, hops[0].lanes, NW_COUNT, "4", 1, 64, "Each output carries 32 B a cycle on each."),
        NW_PARAM_AS("die_latency", struct ring, hops[1].latency, NW_CYCLES, "16", 1, NW_LONGEST_LATENCY,
                    "As hop_latency, for die_out."),
        NW_PARAM_AS("die_lanes", struct ring, hops[1].lanes, NW_COUNT, "2", 1, 64, "As lanes, for die_out."),
        NW_PARAM(struct ring, itag_after, NW_COUNT, "16", 1, UINT8_MAX - SIDE_COUNT,
                 "Arbitrations that an input loses before it reserves its output.")),
    .stats = NW_STATS(
        NW_STAT(struct ring, packets, NW_COUNT, "Packets passed on."),
        NW_STAT(struct ring, bytes, NW_BYTES, "Their data."),
        NW_STAT(struct ring, itags, NW_COUNT, "Reservations made by starving inputs.")),
    .signals = NW_SIGNALS(
        [SIGNAL_BLOCKED] = NW_SIGNAL("{PORT}_blocked", BIT, "A packet at the head of an input waits for this output.", .element_names = output_names),
        [SIGNAL_ITAG] = NW_SIGNAL("{PORT}_itag", BIT, "A starving input has reserved this output.", .element_names = output_names),
        [SIGNAL_QOS] = NW_SIGNAL("qos", NUMBER, "The priority of the packet being sent, if it is above 0.")),
    // clang-format on
};
