/* An ideal crossbar. Inputs are arbitrated round-robin. A message goes to the output that its offset
 * interleaves to, and its offset becomes relative to that output. With one output it merges; with one
 * input it fans out. With `routes`, the message's target node selects the output instead. Only the
 * links' credits limit its rate. */
#include <inttypes.h>

#include "bus/address_map.h"
#include "bus/classes.h"
#include "bus/route_check.h"
#include "model/base/text_table.h"
#include "model/engine/signals.h"
#include "model/engine/sim.h"
#include "model/protocol/flow.h"

enum { SIGNAL_GRANT };

constexpr uint16_t NO_OUTPUT = UINT16_MAX;

struct crossbar {
    struct nw_module base;
    struct mem_ins in;
    struct mem_outs out;
    struct interleave interleave;
    uint32_t *priority_inputs;   /* by output: the input with the highest round-robin priority */
    uint32_t *winners;           /* by output, during arbitration: the winning input + 1, or 0 */
    uint32_t *requested_outputs; /* the outputs that have a winner */
    uint32_t latency, granule;
    bool hashed;
    uint64_t messages;
    uint16_t *output_by_node; /* null without `routes` */
    const char *routes;
};

static bool parse_routes(struct crossbar *crossbar, struct nw_error *error)
{
    enum { FIRST_NODE, LAST_NODE, OUTPUT, COLUMN_COUNT };
    const struct nw_param columns[COLUMN_COUNT + 1] = {
        [FIRST_NODE] = {.name = "first node", .max = MAX_FABRIC_NODES - 1},
        [LAST_NODE] = {.name = "last node", .max = MAX_FABRIC_NODES - 1},
        [OUTPUT] = {.name = "output", .max = crossbar->out.count - 1},
    };
    crossbar->output_by_node = nw_module_alloc(&crossbar->base, MAX_FABRIC_NODES, uint16_t);
    for (size_t node = 0; node < MAX_FABRIC_NODES; node++)
        crossbar->output_by_node[node] = NO_OUTPUT;
    uint64_t row[COLUMN_COUNT];
    for (const char *text = crossbar->routes; text_table_read_row(&text, columns, row, error);)
        for (uint64_t node = row[FIRST_NODE]; node <= row[LAST_NODE]; node++)
            if (crossbar->output_by_node[node] == NO_OUTPUT)
                crossbar->output_by_node[node] = (uint16_t)row[OUTPUT];
    return !nw_has_error(error);
}

static struct decoded_address decode_destination(const struct crossbar *crossbar, const struct mem_txn *txn)
{
    return crossbar->output_by_node ? (struct decoded_address){txn->offset, crossbar->output_by_node[txn->target]}
                                    : interleave_decode_offset(&crossbar->interleave, txn->offset);
}

static bool crossbar_setup(struct nw_module *module, struct nw_error *error)
{
    struct crossbar *crossbar = NW_SELF(module, struct crossbar);
    crossbar->priority_inputs = nw_module_alloc(module, crossbar->out.count, uint32_t);
    crossbar->winners = nw_module_alloc(module, crossbar->out.count, uint32_t);
    crossbar->requested_outputs = nw_module_alloc(module, crossbar->out.count, uint32_t);
    if (*crossbar->routes)
        return parse_routes(crossbar, error);
    if (!interleave_setup(&crossbar->interleave, crossbar->out.count, crossbar->granule, crossbar->hashed, error))
        return false;
    crossbar->interleave.seed = module->sim->seed;
    return true;
}

static void forward_message(struct crossbar *crossbar, uint32_t input, nw_cycle now)
{
    struct mem_txn *txn = nw_take(&crossbar->in.at[input], now);
    struct decoded_address decoded = decode_destination(crossbar, txn);
    if (nw_unlikely(crossbar->out.count > 1 && !crossbar->output_by_node &&
                    (txn->offset & (crossbar->granule - 1)) + txn->bytes > crossbar->granule))
        nw_report(crossbar->base.sim, NW_MISALIGNED, txn->site, 0,
                  "%u B at address 0x%" PRIx64 " do not fit one %u B granule of %s", txn->bytes, txn->address,
                  crossbar->granule, crossbar->base.path);
    txn->offset = decoded.offset;
    crossbar->priority_inputs[decoded.way] = input + 1;
    crossbar->messages++;
    nw_pulse_signal(&crossbar->base, NW_ELEMENT(SIGNAL_GRANT, decoded.way), input, now, 1);
    nw_send(&crossbar->out.at[decoded.way], txn, now + crossbar->latency);
}

/* Forwards one message to each requested output that has a credit. Returns whether any was forwarded. */
static bool arbitrate_outputs(struct crossbar *crossbar, nw_cycle now)
{
    size_t requested_count = 0;
    for (uint32_t input = 0; input < crossbar->in.count; input++) {
        const struct mem_txn *txn = nw_peek(&crossbar->in.at[input], now);
        if (!txn)
            continue;
        uint32_t output = decode_destination(crossbar, txn).way;
        if (nw_unlikely(output == NO_OUTPUT)) {
            nw_report(crossbar->base.sim, NW_ILLEGAL, txn->site, 0, "no route leads from %s to node %u",
                      crossbar->base.path, txn->target);
            continue;
        }
        uint32_t priority_input = crossbar->priority_inputs[output], *winner = &crossbar->winners[output];
        if (!nw_can_send(&crossbar->out.at[output], now))
            continue;
        if (!*winner)
            crossbar->requested_outputs[requested_count++] = output;
        if (!*winner || (*winner <= priority_input && input >= priority_input))
            *winner = input + 1;
    }
    for (size_t i = 0; i < requested_count; i++) {
        forward_message(crossbar, crossbar->winners[crossbar->requested_outputs[i]] - 1, now);
        crossbar->winners[crossbar->requested_outputs[i]] = 0;
    }
    return requested_count > 0;
}

static nw_cycle crossbar_step(struct nw_module *module, nw_cycle now)
{
    while (arbitrate_outputs(NW_SELF(module, struct crossbar), now))
        continue;
    return NW_NEVER;
}

/* The access may span granules, so it is split and each part is routed separately. */
static void crossbar_untimed(struct nw_module *module, void *untimed)
{
    struct crossbar *crossbar = NW_SELF(module, struct crossbar);
    struct mem_access *access = untimed;
    if (crossbar->out.count == 1 || crossbar->output_by_node) {
        uint16_t output = crossbar->output_by_node ? crossbar->output_by_node[access->target] : 0;
        mem_pass(output == NO_OUTPUT ? nullptr : nw_receiver(&crossbar->out.at[output]), access);
        return;
    }
    access->served = true;
    for (uint64_t done_bytes = 0; done_bytes < access->bytes && access->served;) {
        struct decoded_address decoded = interleave_decode_offset(&crossbar->interleave, access->offset + done_bytes);
        struct mem_access part = *access;
        part.address += done_bytes;
        part.offset = decoded.offset;
        part.bytes = nw_min(access->bytes - done_bytes, crossbar->granule - decoded.offset % crossbar->granule);
        part.data = access->data ? access->data + done_bytes : nullptr;
        part.served = false;
        mem_pass(nw_receiver(&crossbar->out.at[decoded.way]), &part);
        access->served = part.served;
        done_bytes += part.bytes;
    }
}

static void crossbar_route(const struct nw_module *module, void *route_query)
{
    const struct crossbar *crossbar = NW_SELF(module, struct crossbar);
    struct route_query *query = route_query;
    if (crossbar->output_by_node) {
        uint16_t output = crossbar->output_by_node[query->target];
        route_select_by_target(query, module, output == NO_OUTPUT ? nullptr : crossbar->out.at[output].out.link);
    } else {
        query->link = crossbar->out.at[interleave_decode_offset(&crossbar->interleave, query->address).way].out.link;
    }
}

/* A path cannot depend on the offset, so commands pass an interleave as messages. */
static void crossbar_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct crossbar *crossbar = NW_SELF(module, struct crossbar);
    struct flow_plan *plan = flow_plan;
    uint16_t output = crossbar->out.count == 1 ? 0 : NO_OUTPUT;
    if (crossbar->output_by_node)
        output = crossbar->output_by_node[plan->target];
    plan->next_link = output == NO_OUTPUT ? nullptr : crossbar->out.at[output].out.link;
    flow_add_latency(plan, module, crossbar->latency);
    flow_add_counter(plan, &crossbar->messages, 0);
}

const struct nw_class crossbar_class = {
    .name = "crossbar",
    .help = "Merges its inputs round-robin, and interleaves over its outputs by address or routes by node.",
    .size = sizeof(struct crossbar),
    .setup = crossbar_setup,
    .route = crossbar_route,
    .step = crossbar_step,
    .plan_flow = crossbar_plan_flow,
    .untimed = crossbar_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct crossbar, in, mem, "Requests or responses."),
        NW_PORT(struct crossbar, out, mem, "Each gets every n-th granule.")),
    .params = NW_PARAMS(
        NW_PARAM(struct crossbar, granule, NW_BYTES, "512", MEM_BEAT, 1 << 30, "Of the interleave; a power of two."),
        NW_SWITCH(struct crossbar, hashed, "false", "Start each round of the outputs at a pseudo-random one."),
NW_TEXT(struct crossbar, routes, "", "Instead of the interleave, rows of 'first_node last_node output' separated by ';'. The first match applies."),
        NW_PARAM(struct crossbar, latency, NW_CYCLES, "0", 0, NW_LONGEST_LATENCY, "Added to that of its links.")),
    .stats = NW_STATS(NW_STAT(struct crossbar, messages, NW_COUNT, "Messages passed on.")),
    .signals = NW_SIGNALS(
        [SIGNAL_GRANT] = NW_SIGNAL("out{N}_grant", NUMBER, "The input whose message goes to this output.")),
    // clang-format on
};
