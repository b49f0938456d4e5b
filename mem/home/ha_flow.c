#include "mem/home/ha_flow.h"

#include "model/engine/sim.h"

constexpr int RANGE_HASH_BITS = 10;

/* Only the latest range with each hash is remembered. */
struct range {
    uint64_t line;
    nw_time free_at;
    uint64_t batched_reads; /* that end at `free_at` */
};

struct ha_flow {
    struct ha_flow_context context;
    nw_time atomic_time, service_time, bypass_time;
    uint64_t tracker_count, bypass_batch;
    nw_time trackers_free_at; /* of all of them together */
    struct range *ranges;
};

static void serialize_command(struct ha_flow *flow, struct flow_command *command, bool is_atomic, nw_time now)
{
    uint64_t line = command->offset / MEM_LINE;
    struct range *range = &flow->ranges[line * 0x9e3779b97f4a7c15 >> (64 - RANGE_HASH_BITS)];
    nw_time occupancy = is_atomic ? flow->atomic_time : flow->service_time + flow->bypass_time;
    nw_time start = nw_max(command->start, now);
    if (range->line != line || range->free_at <= start) {
        start = nw_max(start, flow_reserve(&flow->trackers_free_at, now, occupancy / flow->tracker_count));
        *range = (struct range){line, start + occupancy, flow->bypass_batch};
    } else if (!is_atomic && range->batched_reads < flow->bypass_batch && range->free_at >= start + occupancy) {
        start = range->free_at - occupancy; /* it joins a batch that still waits */
        range->free_at += flow->service_time;
        range->batched_reads++;
    } else {
        start = flow_reserve(&range->free_at, start, occupancy);
        range->batched_reads = 1;
    }
    command->start = start;
}

/* Messages that have passed the agent must take effect first, and only a message can wait for a snoop. */
static bool must_send_message(const struct ha_flow *flow, const struct mem_txn *txn)
{
    const struct ha_flow_context *context = &flow->context;
    return (txn->op == MEM_REDUCE || context->directory->has_cached_lines) &&
           (context->request_link->count ||
            (txn->flags & MEM_SHAREABLE && directory_may_need_snoop(context->directory, txn)));
}

static struct flow_command *serve_commands(struct flow_batch *batch, struct flow_span span, unsigned stage)
{
    const struct ha_flow *first_flow = span.first->path->stages[stage].state;
    bool is_atomic = batch->txn.op == MEM_REDUCE;
    bool is_serialized = is_atomic || (batch->txn.op == MEM_READ && batch->txn.hint == HINT_NO_ALLOC);
    if (!is_serialized && !first_flow->context.module->sim->loose_timing->has_cached_lines)
        return flow_serve_stage(batch, span, stage + 1);

    struct flow_command *end = span.first;
    for (; end < span.end && !must_send_message(end->path->stages[stage].state, flow_load_txn(batch, end)); end++)
        if (is_serialized)
            serialize_command(end->path->stages[stage].state, end, is_atomic, batch->now);
    if (!is_atomic)
        return flow_serve_stage(batch, (struct flow_span){span.first, end}, stage + 1);
    for (struct flow_command *command = span.first; command < end; command++) {
        const struct ha_flow *flow = command->path->stages[stage].state;
        struct mem_data operand = command->data ? *command->data : (struct mem_data){}; /* the memory consumes it */
        if (flow_serve_stage(batch, (struct flow_span){command, command + 1}, stage + 1) == command)
            return command;
        flow_load_txn(batch, command)->data = &operand;
        nw_fire_probe(flow->context.module, flow->context.served, &batch->txn);
        ++*flow->context.atomic_count;
    }
    return end;
}

void ha_add_flow_stage(struct ha_flow **flow, struct ha_flow_context context, struct flow_plan *plan)
{
    const struct nw_module *module = context.module;
    if (!*flow) {
        *flow = nw_module_alloc(module, 1, struct ha_flow);
        **flow = (struct ha_flow){context,
                                  nw_time_of(module, nw_get_param(module, "atomic_time")),
                                  nw_time_of(module, nw_get_param(module, "service_time")),
                                  nw_time_of(module, nw_get_param(module, "bypass_time")),
                                  nw_get_param(module, "ranges"),
                                  nw_get_param(module, "bypass_batch"),
                                  .ranges = nw_module_reserve(module, nw_bit(RANGE_HASH_BITS), struct range)};
    }
    flow_add_latency(plan, module, context.directory->lookup_cycles);
    flow_add_counter(plan, context.command_count, 0);
    flow_add_stage(plan, serve_commands, *flow);
    plan->next_link = context.request_link;
}
