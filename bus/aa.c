/* An address agent. It decodes each command's home and offset with the address map, and forwards one
 * command per cycle: the highest QoS first, then the oldest, within each MPAM partition's bandwidth cap.
 * Responses bypass it, so the latency of merging partial sectors into 128 B is charged to the command. */
#include <inttypes.h>
#include <string.h>

#include "bus/address_map.h"
#include "bus/classes.h"
#include "bus/ring.h"
#include "bus/route_check.h"
#include "model/base/text_table.h"
#include "model/engine/meter.h"
#include "model/engine/signals.h"
#include "model/protocol/flow.h"

enum { SIGNAL_WINDOW };

struct aa {
    struct nw_module base;
    struct mem_req_in req_in;
    struct mem_req_out req;
    nw_cycle free_at;
    struct mem_txn **queued_commands; /* oldest first */
    struct nw_meter *meters;          /* by partition, with width 0 if it has no cap; null if no partition has one */
    uint32_t queued_count, queue;
    uint32_t latency, join_latency;
    uint32_t overtake_count, patience; /* of the oldest eligible command: the count so far, and its limit */
    bool is_at_home;                   /* its input comes from a ring stop, and its output does not lead to one */
    struct address_map map;
    uint64_t commands, pieces;
    const char *caps;
};

static bool aa_setup(struct nw_module *module, struct nw_error *error)
{
    enum { PARTITION, RATE, COLUMN_COUNT };
    static const struct nw_param columns[COLUMN_COUNT + 1] = {
        [PARTITION] = {.name = "partition", .max = UINT8_MAX},
        [RATE] = {.name = "rate", .unit = NW_BYTES_PER_CYCLE, .min = 1, .max = 65536},
    };
    struct aa *aa = NW_SELF(module, struct aa);
    aa->queued_commands = nw_module_alloc(module, aa->queue, struct mem_txn *);
    aa->is_at_home = ring_cast_module(nw_get_sender(&aa->req_in)) && !ring_cast_module(nw_receiver(&aa->req));
    uint64_t row[COLUMN_COUNT];
    for (const char *text = aa->caps; text_table_read_row(&text, columns, row, error);) {
        if (!aa->meters)
            aa->meters = nw_module_alloc(module, UINT8_MAX + 1, struct nw_meter);
        if (aa->meters[row[PARTITION]].width)
            return nw_fail(error, "partition %" PRIu64 " has two caps", row[PARTITION]);
        aa->meters[row[PARTITION]].width = (uint32_t)row[RATE];
    }
    return !nw_has_error(error) && address_map_setup(&aa->map, module, error);
}

static void decode_command(struct aa *aa, struct mem_txn *txn, nw_cycle now)
{
    struct decoded_address decoded;
    if (nw_unlikely(!address_map_decode(&aa->map, txn->address, &decoded))) {
        address_map_report_unmapped(&aa->base, txn);
        return;
    }
    if (nw_unlikely(txn->target != decoded.way && (aa->is_at_home || txn->flags & MEM_FORCE_HOME)))
        nw_report(aa->base.sim, NW_ILLEGAL, txn->site, 0,
                  "address 0x%" PRIx64 " was routed to home %u, but the windows of %s map it to home %u; "
                  "an smmu with force_home, or an aa, must route it with the same windows",
                  txn->address, txn->target, aa->base.path, decoded.way);
    txn->target = (uint16_t)decoded.way;
    txn->offset = decoded.offset;
    mem_enter_stage(txn, STAGE_AA, &aa->base, now);
    aa->queued_commands[aa->queued_count++] = txn;
}

static inline void admit_commands(struct aa *aa, nw_cycle now)
{
    while (nw_ready(&aa->req_in, now) && aa->queued_count < aa->queue)
        decode_command(aa, nw_take(&aa->req_in, now), now);
}

/* A partially covered sector is transferred as one 32 B or 64 B fragment for each half that is accessed. */
static unsigned count_fragments(const struct mem_txn *txn)
{
    constexpr int SECTOR_BEATS = MEM_SECTOR / MEM_BEAT;
    constexpr int SECTOR_MASK = (1 << SECTOR_BEATS) - 1;
    constexpr int LOW_HALF_MASK = (1 << SECTOR_BEATS / 2) - 1;
    if ((txn->address | txn->bytes) % MEM_SECTOR == 0)
        return 0;
    uint64_t beat_mask = nw_bit(mem_compute_span(txn->address, txn->bytes, MEM_BEAT) / MEM_BEAT) - 1;
    unsigned fragment_count = 0;
    for (beat_mask <<= txn->address % MEM_SECTOR / MEM_BEAT; beat_mask; beat_mask >>= SECTOR_BEATS)
        if ((beat_mask & SECTOR_MASK) != SECTOR_MASK)
            fragment_count += (beat_mask & LOW_HALF_MASK ? 1 : 0) + (beat_mask & SECTOR_MASK & ~LOW_HALF_MASK ? 1 : 0);
    return fragment_count;
}

static nw_cycle get_eligible_cycle(const struct aa *aa, const struct mem_txn *txn)
{
    return aa->meters ? aa->meters[txn->partition].free_at : 0;
}

static nw_cycle compute_next_grant_cycle(const struct aa *aa)
{
    nw_cycle eligible_at = NW_NEVER;
    for (uint32_t i = 0; i < aa->queued_count && eligible_at > aa->free_at; i++)
        eligible_at = nw_min(eligible_at, get_eligible_cycle(aa, aa->queued_commands[i]));
    return nw_max(eligible_at, aa->free_at);
}

/* Removes the winning command from the queue. At least one command must be eligible at `now`. */
static struct mem_txn *arbitrate_commands(struct aa *aa, nw_cycle now)
{
    uint32_t oldest = 0;
    while (get_eligible_cycle(aa, aa->queued_commands[oldest]) > now)
        oldest++;
    uint32_t winner = oldest;
    for (uint32_t i = oldest + 1; i < aa->queued_count && aa->overtake_count < aa->patience; i++)
        if (aa->queued_commands[i]->qos > aa->queued_commands[winner]->qos &&
            get_eligible_cycle(aa, aa->queued_commands[i]) <= now)
            winner = i;
    aa->overtake_count = winner == oldest ? 0 : aa->overtake_count + 1;

    struct mem_txn *txn = aa->queued_commands[winner];
    if (winner < --aa->queued_count)
        memmove(&aa->queued_commands[winner], &aa->queued_commands[winner + 1],
                (aa->queued_count - winner) * sizeof(struct mem_txn *));
    return txn;
}

static void charge_partition(struct aa *aa, const struct mem_txn *txn, nw_cycle now)
{
    nw_meter_carry(&aa->meters[txn->partition], now, mem_compute_span(txn->address, txn->bytes, MEM_BEAT));
}

static void forward_command(struct aa *aa, struct mem_txn *txn, nw_cycle now)
{
    unsigned fragment_count = count_fragments(txn);
    nw_cycle merged_at = now + (nw_cycle)fragment_count * aa->join_latency;
    if (aa->meters && aa->meters[txn->partition].width)
        charge_partition(aa, txn, now);
    aa->free_at = merged_at + 1;
    aa->commands++;
    aa->pieces += fragment_count;
    nw_pulse_signal(&aa->base, SIGNAL_WINDOW, address_map_find_window(&aa->map, txn->address), now,
                    merged_at + aa->latency - now);
    nw_send(&aa->req, txn, merged_at + aa->latency);
}

static nw_cycle aa_step(struct nw_module *module, nw_cycle now)
{
    struct aa *aa = NW_SELF(module, struct aa);
    admit_commands(aa, now);
    if (compute_next_grant_cycle(aa) <= now) {
        if (!nw_can_send(&aa->req, now))
            return NW_NEVER;
        forward_command(aa, arbitrate_commands(aa, now), now);
        admit_commands(aa, now);
    }
    return compute_next_grant_cycle(aa);
}

static void aa_untimed(struct nw_module *module, void *access)
{
    struct aa *aa = NW_SELF(module, struct aa);
    address_map_forward_access(&aa->map, nw_receiver(&aa->req), access);
}

static uint64_t aa_get_pipeline_length(const struct nw_module *module, const void *)
{
    return NW_SELF(module, struct aa)->latency;
}

static void aa_route(const struct nw_module *module, void *route_query)
{
    const struct aa *aa = NW_SELF(module, struct aa);
    struct route_query *query = route_query;
    struct decoded_address decoded = {.way = query->target};
    bool is_mapped = address_map_decode(&aa->map, query->address, &decoded);
    if (query->is_target_known && (query->is_forced ? !is_mapped || decoded.way != query->target
                                                    : query->is_routed && decoded.way != query->target)) {
        query->mismatched_agent = module;
        query->routed_home = query->target;
    }
    query->target = decoded.way;
    query->is_target_known = is_mapped;
    query->agent_map = &aa->map;
    query->link = aa->req.out.link;
}

static struct flow_command *aa_serve_flow(struct flow_batch *batch, struct flow_span span, unsigned stage)
{
    struct flow_command *command = span.first;
    for (struct decoded_address decoded; command < span.end; command++) {
        struct aa *aa = command->path->stages[stage].state;
        if (!address_map_decode(&aa->map, command->address, &decoded))
            break;
        command->offset = decoded.offset;
        if (aa->meters && aa->meters[batch->txn.partition].width) {
            command->start = nw_max(command->start, nw_time_of(&aa->base, get_eligible_cycle(aa, &batch->txn)));
            charge_partition(aa, flow_load_txn(batch, command), aa->base.clock->now);
        }
    }
    return flow_serve_stage(batch, (struct flow_span){span.first, command}, stage + 1);
}

/* It need not see a command that an SMMU with the same windows has decoded. A path cannot depend on a home that it
 * selects itself, so such commands remain messages. */
static void aa_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct aa *aa = NW_SELF(module, struct aa);
    struct flow_plan *plan = flow_plan;
    if (!plan->windows)
        return;
    flow_add_latency(plan, module, aa->latency);
    flow_add_counter(plan, &aa->commands, 0);
    if (aa->meters || strcmp(plan->windows, aa->map.text) != 0)
        flow_add_stage(plan, aa_serve_flow, aa);
    else
        plan->path->passes_address_agent = true;
    plan->next_link = aa->req.out.link;
}

const struct nw_class aa_class = {
    .name = "aa",
    .help = "An address agent: windows and interleaving select the home; QoS and MPAM select the next command.",
    .size = sizeof(struct aa),
    .setup = aa_setup,
    .route = aa_route,
    .step = aa_step,
    .plan_flow = aa_plan_flow,
    .get_pipeline_length = aa_get_pipeline_length,
    .untimed = aa_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct aa, req_in, mem_req, "Commands."),
        NW_PORT(struct aa, req, mem_req, "The same, each with its home and its offset there.")),
    .params = NW_PARAMS(
        ADDRESS_MAP_PARAM(struct aa),
        NW_PARAM(struct aa, latency, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "Of decoding."),
        NW_PARAM(struct aa, join_latency, NW_CYCLES, "1", 0, NW_LONGEST_LATENCY,
                 "How long each 32 B or 64 B piece of a partial sector holds the agent."),
        NW_PARAM(struct aa, queue, NW_COUNT, "16", 1, 4096, "Commands that it chooses among."),
        NW_PARAM(struct aa, patience, NW_COUNT, "16", 0, 1 << 20, "How often in a row QoS may overtake a command."),
        NW_TEXT(struct aa, caps, "", "MPAM bandwidth caps, as rows of 'partition bytes_a_cycle' separated by ';'.")),
    .stats = NW_STATS(
        NW_STAT(struct aa, commands, NW_COUNT, "Commands passed on."),
        NW_STAT(struct aa, pieces, NW_COUNT, "Pieces of 32 B or 64 B joined.")),
    .signals = NW_SIGNALS(
        [SIGNAL_WINDOW] = NW_SIGNAL("window", NUMBER, "The row of windows, from 0, that maps the command being decoded.")),
    // clang-format on
};
