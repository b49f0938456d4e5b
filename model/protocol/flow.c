#include "model/protocol/flow.h"

#include <stdlib.h>

#include "model/engine/sim.h"

/* Each link identifies a port of a module, and its own credits. */
enum link_resource { RESOURCE_PORT, RESOURCE_CREDITS, RESOURCES_PER_LINK };

/* More than the sequences of FLOW_MAX_STAGES stages that the classes can form. */
constexpr int MAX_SIGNATURES = 64;

struct flow_network {
    struct nw_loose_timing base;
    struct flow_path *paths;
    nw_time *(*resources_by_link)[RESOURCES_PER_LINK];
    nw_time *next_resource; /* they are allocated on first use, so that those in use share cache lines */
    flow_serve_fn *signatures[MAX_SIGNATURES][FLOW_MAX_STAGES];
    uint16_t signature_count;
};

static struct flow_network *get_network(const struct nw_module *module)
{
    return (struct flow_network *)module->sim->loose_timing;
}

static nw_time *get_resource(const struct nw_link *link, enum link_resource kind)
{
    struct flow_network *network = get_network(link->ends.sender);
    nw_time **resource = &network->resources_by_link[link->ends.id][kind];
    if (!*resource)
        *resource = network->next_resource++;
    return *resource;
}

uint32_t flow_compute_byte_time(const struct nw_module *module, uint32_t width)
{
    return (uint32_t)(nw_time_of(module, nw_bit(FLOW_FRACTION_BITS)) / width);
}

void flow_add_latency(struct flow_plan *plan, const struct nw_module *module, nw_cycle cycles)
{
    plan->path->latency += nw_time_of(module, cycles);
}

static nw_time compute_port_time(const struct nw_module *module, struct flow_port port, uint64_t payload)
{
    return nw_time_of(module, nw_max(payload, port.min_bytes) + port.overhead_bytes) / port.width;
}

static uint32_t compute_occupancy(const struct nw_module *module, struct flow_port port, uint64_t payload)
{
    return (uint32_t)nw_min((nw_time)((double)compute_port_time(module, port, payload) / (1 - port.lost_share)),
                            UINT32_MAX);
}

void flow_add_port(struct flow_plan *plan, const struct nw_module *module, struct flow_port port)
{
    uint64_t line_payload = port.is_payload_free ? 0 : MEM_LINE;
    nw_push(&plan->resources[port.is_switched ? FLOW_REQUEST_NETWORK + plan->is_response : FLOW_OVERLAPPING],
            (struct flow_resource){get_resource(port.link, RESOURCE_PORT),
                                   compute_occupancy(module, port, line_payload), compute_occupancy(module, port, 0)});
    if (!port.is_cut_through && line_payload)
        plan->path->line_latency += (uint32_t)compute_port_time(module, port, line_payload);
}

// NOLINTNEXTLINE(readability-non-const-parameter): settle_counters writes it
void flow_add_counter(struct flow_plan *plan, uint64_t *total, uint32_t unit_bytes)
{
    nw_push(&plan->counters, (struct flow_counter){total, unit_bytes});
}

static void add_link(struct flow_plan *plan, const struct nw_link *link)
{
    const struct nw_module *sender = link->ends.sender;
    flow_add_latency(plan, sender, link->latency);
    if (link->receiver_clock != link->sender_clock) /* the mean wait for an edge */
        plan->path->latency += link->receiver_clock->period / 2;
    if (nw_link_is_credit_limited(link)) {
        uint32_t interval = (uint32_t)nw_min(nw_time_of(sender, link->round_trip) / link->depth, UINT32_MAX);
        nw_push(&plan->resources[FLOW_OVERLAPPING],
                (struct flow_resource){get_resource(link, RESOURCE_CREDITS), interval, interval});
    }
}

void flow_add_stage(struct flow_plan *plan, flow_serve_fn *serve, void *state)
{
    if (plan->stage_count < FLOW_MAX_STAGES)
        plan->path->stages[plan->stage_count] = (struct flow_stage){serve, state};
    plan->stage_count++;
}

void flow_add_responder(struct flow_plan *plan, flow_serve_fn *serve, void *state, const struct nw_link *response_link)
{
    flow_add_stage(plan, serve, state);
    plan->is_complete = plan->is_response = true;
    plan->target = plan->source;
    plan->next_link = response_link;
}

static void follow_links(struct flow_plan *plan, const struct nw_link *link)
{
    for (size_t count = 0; link && count < link->ends.sender->sim->links.count; link = plan->next_link, count++) {
        struct nw_module *module = link->ends.receiver;
        add_link(plan, link);
        plan->link = link;
        plan->next_link = nullptr;
        if (module->class->plan_flow)
            module->class->plan_flow(module, plan);
    }
}

static uint16_t get_stage_signature(struct flow_network *network, const struct flow_path *path)
{
    for (uint16_t signature = 0; signature < network->signature_count; signature++) {
        bool is_equal = true;
        for (size_t stage = 0; stage < FLOW_MAX_STAGES; stage++)
            is_equal &= network->signatures[signature][stage] == path->stages[stage].serve;
        if (is_equal)
            return signature;
    }
    assert(network->signature_count < MAX_SIGNATURES);
    for (size_t stage = 0; stage < FLOW_MAX_STAGES; stage++)
        network->signatures[network->signature_count][stage] = path->stages[stage].serve;
    return network->signature_count++;
}

struct flow_path *flow_plan_path(struct flow_plan *plan)
{
    const struct nw_module *sender = plan->link->ends.sender;
    struct flow_path header = {};
    plan->path = &header;
    follow_links(plan, plan->link);
    follow_links(plan, plan->return_link);
    size_t resource_count = 0;
    for (enum flow_group group = 0; group < FLOW_GROUP_COUNT; group++)
        header.group_ends[group] = (uint8_t)(resource_count += plan->resources[group].count);
    if (!plan->is_complete || plan->stage_count > FLOW_MAX_STAGES || resource_count > UINT8_MAX)
        header.stages[0].serve = nullptr;

    header.stage_signature = get_stage_signature(get_network(sender), &header);
    header.next = get_network(sender)->paths;
    header.counter_count = (uint16_t)plan->counters.count;
    header.counters = nw_module_reserve(sender, header.counter_count, struct flow_counter);
    struct flow_path *path =
        nw_arena_alloc(sender->arena, 1, sizeof(header) + resource_count * sizeof(struct flow_resource));
    *path = header;
    struct flow_resource *destination = path->resources;
    for (enum flow_group group = 0; group < FLOW_GROUP_COUNT; group++) {
        NW_EACH (resource, &plan->resources[group])
            *destination++ = *resource;
        free(plan->resources[group].at);
    }
    for (size_t i = 0; i < header.counter_count; i++)
        path->counters[i] = plan->counters.at[i];
    free(plan->counters.at);
    return get_network(sender)->paths = plan->path = path;
}

/* Returns the time at which the last resource of `group` is free. */
[[gnu::always_inline]] static inline nw_time reserve_group(const struct flow_path *path, enum flow_group group,
                                                           uint64_t payload, nw_time now)
{
    nw_time start = now;
    const struct flow_resource *end = path->resources + path->group_ends[group];
    for (const struct flow_resource *resource = path->resources + (group ? path->group_ends[group - 1] : 0);
         resource < end; resource++) {
        nw_time duration = resource->line_time * payload / MEM_LINE;
        start = nw_max(start, flow_reserve(resource->free_at, now,
                                           payload == MEM_LINE ? duration : nw_max(duration, resource->min_time)));
    }
    return start;
}

[[gnu::always_inline]] static inline void cross_path(struct flow_command *command, uint64_t payload, nw_time now)
{
    struct flow_path *path = command->path;
    command->latency += path->latency + path->line_latency * payload / MEM_LINE;
    if (path->group_ends[FLOW_OVERLAPPING])
        command->start = nw_max(command->start, reserve_group(path, FLOW_OVERLAPPING, payload, now));
    if (path->group_ends[FLOW_RESPONSE_NETWORK] > path->group_ends[FLOW_OVERLAPPING])
        command->latency += reserve_group(path, FLOW_REQUEST_NETWORK, payload, now) - now +
                            reserve_group(path, FLOW_RESPONSE_NETWORK, payload, now) - now;
    path->command_count++;
    path->payload_bytes += payload;
}

void flow_cross_paths(const struct flow_batch *batch, struct flow_span span)
{
    nw_time now = batch->now;
    if (batch->has_whole_lines) /* a constant payload specialises the loop */
        for (struct flow_command *command = span.first; command < span.end; command++)
            cross_path(command, MEM_LINE, now);
    else
        for (struct flow_command *command = span.first; command < span.end; command++)
            cross_path(command, command->payload, now);
}

static void settle_counters(struct nw_loose_timing *timing)
{
    for (struct flow_path *path = ((struct flow_network *)timing)->paths; path; path = path->next) {
        for (size_t i = 0; path->command_count && i < path->counter_count; i++) {
            struct flow_counter counter = path->counters[i];
            *counter.total += counter.unit_bytes ? path->payload_bytes / counter.unit_bytes : path->command_count;
        }
        path->command_count = path->payload_bytes = 0;
    }
}

static bool has_port(const struct nw_class *class, const struct nw_protocol *protocol, unsigned direction)
{
    NW_EACH_DECLARED (port, class->ports)
        if (port->protocol == protocol && (port->flags & NW_OUTPUT) == direction)
            return true;
    return false;
}

/* Whether `module` is between a sender and its memory. A private cache is not: it sends commands of its own. */
static bool is_on_path(const struct nw_module *module)
{
    bool is_sender =
        has_port(module->class, &mem_req_protocol, NW_OUTPUT) && has_port(module->class, &mem_rsp_protocol, 0);
    NW_EACH_DECLARED (port, module->class->ports) {
        bool takes_requests = port->protocol == &mem_protocol || port->protocol == &mem_req_protocol;
        const struct nw_link *link;
        for (size_t i = 0; !(port->flags & NW_OUTPUT) && (link = nw_get_port_link(module, port, i)); i++) {
            bool is_from_path = link->ends.sender->class->plan_flow;
            if (is_sender ? takes_requests && is_from_path : takes_requests || port->protocol == &mem_rsp_protocol)
                return true;
        }
    }
    return false;
}

bool flow_enable(struct nw_sim *sim, struct nw_error *error)
{
    NW_EACH (module, &sim->modules)
        if (!(*module)->class->plan_flow && is_on_path(*module))
            return nw_fail(error, "--fast cannot represent %s, a %s on the path to memory; run without --fast",
                           (*module)->path, (*module)->class->name);
    struct flow_network *network = nw_arena_alloc(&sim->arena, 1, sizeof(*network));
    network->base.settle = settle_counters;
    network->resources_by_link = nw_arena_reserve(&sim->arena, sim->links.count, sizeof(*network->resources_by_link));
    network->next_resource = nw_arena_reserve(&sim->arena, RESOURCES_PER_LINK * sim->links.count, sizeof(nw_time));
    sim->loose_timing = &network->base;
    return true;
}
