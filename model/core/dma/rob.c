/* The reorder buffer of a DMA engine's reads. The commands of one instruction form a chain and
 * leave in issue order, so the slowest blocks its successors; chains do not block one another.
 *
 * A command's tag reserves its entry when it is issued, so the buffer never rejects a response. */
#include "model/core/classes.h"
#include "model/engine/signals.h"
#include "model/protocol/flow.h"
#include "model/protocol/mem.h"

enum { SIGNAL_OCCUPANCY };

/* It runs ahead when at least this many responses are in flight, and by at most this many steps. */
constexpr uint32_t MIN_RUN_AHEAD_RESPONSES = 4;
constexpr uint32_t MAX_RUN_AHEAD_STEPS = 16;

/* A future cycle in which responses arrive. */
struct run_ahead_step {
    nw_cycle cycle;
    uint64_t held_before;
};

struct rob_entry {
    struct mem_txn *successor; /* it has arrived, and waits for this tag's command */
    uint64_t released_id;      /* the id of the last command that left with this tag */
};

struct rob {
    struct nw_module base;
    struct mem_rsp_in in;
    struct mem_rsp_out out;
    uint32_t latency;
    uint64_t held_count;
    struct rob_entry *entries; /* by tag */
    struct mem_queue ready;    /* the commands that are next in their chains */

    nw_cycle ahead_until; /* the cycle of the last of `steps` */
    uint32_t step_count;
    struct run_ahead_step steps[MAX_RUN_AHEAD_STEPS]; /* already processed */
    uint64_t reported_held_count;                     /* `held_count`, without the steps of future cycles */
};

static bool rob_setup(struct nw_module *module, struct nw_error *)
{
    struct rob *rob = NW_SELF(module, struct rob);
    rob->entries = nw_module_reserve(module, MEM_TAG_COUNT, struct rob_entry);
    return true;
}

static void insert_response(struct rob *rob, struct mem_txn *txn, nw_cycle now)
{
    mem_enter_stage(txn, STAGE_REORDER, &rob->base, now);
    if (txn->predecessor_tag == MEM_NO_TAG || rob->entries[txn->predecessor_tag].released_id >= txn->predecessor_id) {
        mem_enqueue(&rob->ready, txn);
    } else {
        rob->entries[txn->predecessor_tag].successor = txn;
        rob->held_count++;
    }
}

static void release_response(struct rob *rob, nw_cycle now)
{
    struct mem_txn *txn = mem_dequeue(&rob->ready);
    struct rob_entry *entry = &rob->entries[txn->tag];
    if (entry->successor)
        mem_enqueue(&rob->ready, entry->successor);
    *entry = (struct rob_entry){.released_id = txn->id};
    if (nw_is_recorded(&rob->base)) {
        nw_cycle arrival = nw_time_to_cycle(rob->base.clock, txn->entered[STAGE_REORDER]);
        nw_pulse_signal(&rob->base, SIGNAL_OCCUPANCY, 1, arrival, now + rob->latency - arrival);
    }
    mem_enter_stage(txn, STAGE_WRITE, &rob->base, now + rob->latency);
    nw_send(&rob->out, txn, now + rob->latency);
}

/* A response that is sent later cannot overtake those in the link. So the buffer processes their arrival cycles now,
 * while its state is in the host's cache, except the last, in which another response may still arrive. A step that
 * finds no credit on `out` continues in its own cycle. */
static void process_future_arrivals(struct rob *rob)
{
    const struct nw_link *link = rob->in.in.link;
    if (link->count < MIN_RUN_AHEAD_RESPONSES || nw_link_is_watched(link))
        return;
    for (unsigned i = 0; i < nw_min(link->count, MAX_RUN_AHEAD_STEPS); i++)
        nw_prefetch(nw_link_get_message(link, i), sizeof(struct mem_txn));
    nw_cycle end = nw_link_get_entry(link, link->count - 1U).arrival;
    for (rob->step_count = 0;
         rob->step_count < MAX_RUN_AHEAD_STEPS && !rob->ready.first && nw_get_arrival(&rob->in) < end;) {
        nw_cycle cycle = rob->ahead_until = nw_get_arrival(&rob->in);
        rob->steps[rob->step_count++] = (struct run_ahead_step){cycle, rob->held_count};
        while (nw_ready(&rob->in, cycle))
            insert_response(rob, nw_take_ahead(&rob->in, cycle), cycle);
        while (rob->ready.first && nw_can_send_ahead(&rob->out, cycle))
            release_response(rob, cycle);
    }
}

static nw_cycle rob_step(struct nw_module *module, nw_cycle now)
{
    struct rob *rob = NW_SELF(module, struct rob);
    if (now < rob->ahead_until)
        return NW_NEVER;
    while (nw_ready(&rob->in, now))
        insert_response(rob, nw_take(&rob->in, now), now);
    while (rob->ready.first && nw_can_send(&rob->out, now))
        release_response(rob, now);
    if (!rob->ready.first)
        process_future_arrivals(rob);
    if (now == rob->ahead_until) /* nw_take_ahead has scheduled no wake */
        return nw_get_arrival(&rob->in);
    return now < rob->ahead_until ? rob->ahead_until : NW_NEVER;
}

static void rob_settle(struct nw_module *module, nw_cycle)
{
    struct rob *rob = NW_SELF(module, struct rob);
    rob->reported_held_count = rob->held_count;
    for (uint32_t i = rob->step_count; i && rob->steps[i - 1].cycle >= nw_next_cycle(module); i--)
        rob->reported_held_count = rob->steps[i - 1].held_before;
}

static void rob_plan_flow(struct nw_module *module, void *flow_plan)
{
    const struct rob *rob = NW_SELF(module, struct rob);
    struct flow_plan *plan = flow_plan;
    flow_add_latency(plan, module, rob->latency);
    plan->next_link = rob->out.out.link;
}

const struct nw_class rob_class = {
    .name = "rob",
    .help = "The reorder buffer of one DMA engine's reads.",
    .size = sizeof(struct rob),
    .setup = rob_setup,
    .step = rob_step,
    .plan_flow = rob_plan_flow,
    .settle = rob_settle,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct rob, in, mem_rsp, "Responses, in any order."),
        NW_PORT(struct rob, out, mem_rsp, "The same, in the order of each instruction.")),
    .params = NW_PARAMS(
        NW_PARAM(struct rob, latency, NW_CYCLES, "8", 0, NW_LONGEST_LATENCY, "To join a command's beats and pass it on.")),
    .stats = NW_STATS(
        NW_STAT_AS("held", struct rob, reported_held_count, NW_COUNT, "Responses that came before an earlier one of their instruction.")),
    .signals = NW_SIGNALS(
        [SIGNAL_OCCUPANCY] = NW_SIGNAL("occupancy", COUNT, "Responses that it holds.")),
    // clang-format on
};
