/* FFTS, the cross-core synchroniser, which has dedicated links to the cores. It queues each core's sets by
 * mode and id until it has one from every sender of that mode, and then increments a counter in each
 * receiver of that mode. A collection has a fixed latency, independent of the core count. */
#include "sync/ffts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/engine/signals.h"
#include "model/engine/sim.h"
#include "sync/classes.h"
#include "sync/ports.h"
#include "sync/sets.h"

enum { SIGNAL_ARRIVALS, SIGNAL_MODE, SIGNAL_SENDER };

enum mode {
    MODE_ALL_OF_A_KIND, /* every core of the sender's kind, to each of them */
    MODE_VECTOR_CORES,  /* those of a block, to each of them */
    MODE_OTHER_KIND,    /* a block's cores of one kind, to those of the other */
    MODE_ANY_TO_CUBE,   /* one vector core, to its cube core */
    /* No program can name these two, which stand for the messages of the Matmul library. Each joins the cube core and
     * one vector core, in either direction. */
    MODE_FIRST_PAIR,
    MODE_SECOND_PAIR,
    MODE_COUNT,
};

static bool is_returned_to_senders(enum mode mode)
{
    return mode == MODE_ALL_OF_A_KIND || mode == MODE_VECTOR_CORES;
}

struct core_sets {
    struct set_queue pending[MODE_COUNT][CROSS_CORE_IDS];
};

struct ffts {
    struct nw_module base;
    struct sync_ins in;
    struct sync_outs out;
    struct core_sets *core_sets;     /* by port */
    struct set_queue *output_queues; /* by port */
    size_t *gathered_ports;          /* during a collection */
    uint32_t cores_per_block, last_mode, latency;
    uint64_t sets, collections, uncollected_count;
    uint32_t arrival_counts[CROSS_CORE_IDS]; /* `uncollected_count`, by id */
    struct nw_probe handed_over, ordered;
};

/* The ports in [first, end) of one core kind. */
struct group {
    size_t first, end;
    bool is_cube;
    uint64_t core_count; /* launched cores only */
};

static bool ffts_setup(struct nw_module *module, struct nw_error *error)
{
    struct ffts *ffts = NW_SELF(module, struct ffts);
    if (ffts->in.count != ffts->out.count || ffts->in.count % ffts->cores_per_block)
        return nw_fail(error, "in (%zu ports) and out (%zu ports) must each have %u ports for every block",
                       ffts->in.count, ffts->out.count, ffts->cores_per_block);
    ffts->core_sets = nw_module_alloc(module, ffts->in.count, struct core_sets);
    ffts->output_queues = nw_module_alloc(module, ffts->in.count, struct set_queue);
    ffts->gathered_ports = nw_module_alloc(module, ffts->in.count, size_t);
    return check_port_pairs(&ffts->in, &ffts->out, "", error) &&
           check_port_groups(&ffts->in, "cores_per_block", ffts->cores_per_block, error);
}

static bool is_cube_port(const struct ffts *ffts, size_t port)
{
    return port % ffts->cores_per_block == 0;
}

/* The cube core, or the launched vector cores, of the block of `port`. */
static struct group get_block_group(const struct ffts *ffts, size_t port, bool is_cube, struct sync_participant party)
{
    size_t first = port - port % ffts->cores_per_block + !is_cube;
    size_t core_count = is_cube ? 1 : party.vector_cores ? party.vector_cores : ffts->cores_per_block - 1;
    return (struct group){first, first + core_count, is_cube, core_count};
}

static struct group get_sender_group(const struct ffts *ffts, size_t port, const struct sync_msg *set)
{
    struct group block_group = get_block_group(ffts, port, is_cube_port(ffts, port), set->party);
    if (set->mode == MODE_ALL_OF_A_KIND)
        return (struct group){0, ffts->in.count, block_group.is_cube, block_group.core_count * set->party.blocks};
    return set->mode >= MODE_ANY_TO_CUBE ? (struct group){port, port + 1, block_group.is_cube, 1} : block_group;
}

/* A leftover set from an earlier task substitutes for the same core's set in the current task. */
static bool has_matching_set(const struct ffts *ffts, size_t port, struct group group, const struct sync_msg *set)
{
    const struct sync_msg *head = ffts->core_sets[port].pending[set->mode][set->flag.id].first;
    if (!head || is_cube_port(ffts, port) != group.is_cube)
        return false;
    bool launched = head->party.block < set->party.blocks && port % ffts->cores_per_block <= set->party.vector_cores;
    return head->party.task == set->party.task || (head->leftover && launched);
}

static size_t gather_senders(struct ffts *ffts, struct group group, const struct sync_msg *set)
{
    size_t count = 0;
    for (size_t port = group.first; port < group.end && count < group.core_count; port++)
        if (has_matching_set(ffts, port, group, set))
            ffts->gathered_ports[count++] = port;
    return count;
}

static void queue_increment(struct ffts *ffts, size_t port, const struct sync_msg *collected)
{
    struct sync_msg *increment = nw_new(&ffts->base, struct sync_msg);
    *increment = *collected;
    increment->clock = nullptr;
    order_report_event(
        &ffts->base, &ffts->ordered,
        (struct order_event){.kind = ORDER_COPY, .destination = &increment->clock, .source = collected->clock});
    set_queue_push(&ffts->output_queues[port], increment);
}

static struct set_queue *get_gathered_queue(const struct ffts *ffts, size_t index, const struct sync_msg *set)
{
    return &ffts->core_sets[ffts->gathered_ports[index]].pending[set->mode][set->flag.id];
}

/* Returns the origin of the gathered set that was sent last, which becomes the origin of the collection. */
static struct sync_origin fire_handover_events(struct ffts *ffts, size_t sender_count, const struct sync_msg *set,
                                               nw_cycle now)
{
    size_t last_index = 0;
    for (size_t i = 1; i < sender_count; i++)
        if (get_gathered_queue(ffts, i, set)->first->origin.sent >=
            get_gathered_queue(ffts, last_index, set)->first->origin.sent)
            last_index = i;
    struct handover_event event = {.time = nw_time_of(&ffts->base, now),
                                   .consumer = get_gathered_queue(ffts, last_index, set)->first->origin,
                                   .collected = true};
    for (size_t i = 0; i < sender_count; i++) {
        event.set = get_gathered_queue(ffts, i, set)->first->origin;
        if (i != last_index)
            nw_fire_probe(&ffts->base, &ffts->handed_over, &event);
    }
    return event.consumer;
}

/* The `set_count` sets of a collection stay in the signal for its latency. */
static void remove_arrivals(struct ffts *ffts, unsigned id, uint64_t set_count, nw_cycle now)
{
    ffts->uncollected_count -= set_count;
    ffts->arrival_counts[id] -= (uint32_t)set_count;
    nw_set_signal(&ffts->base, NW_ELEMENT(SIGNAL_ARRIVALS, id), ffts->arrival_counts[id], now);
    nw_pulse_signal(&ffts->base, NW_ELEMENT(SIGNAL_ARRIVALS, id), set_count, now, ffts->latency);
}

static void add_arrival(struct ffts *ffts, const struct nw_module *sender, const struct sync_msg *set, nw_cycle now)
{
    ffts->sets++;
    ffts->uncollected_count++;
    ffts->arrival_counts[set->flag.id]++;
    nw_set_signal(&ffts->base, NW_ELEMENT(SIGNAL_ARRIVALS, set->flag.id), ffts->arrival_counts[set->flag.id], now);
    nw_set_signal(&ffts->base, SIGNAL_MODE, set->mode, now);
    nw_set_signal(&ffts->base, SIGNAL_SENDER, sender->id, now);
}

static void collect_sets(struct ffts *ffts, size_t port, struct sync_msg last_set, nw_cycle now)
{
    struct group senders = get_sender_group(ffts, port, &last_set);
    if (gather_senders(ffts, senders, &last_set) < senders.core_count)
        return;
    last_set.clock = nullptr;
    last_set.origin = fire_handover_events(ffts, senders.core_count, &last_set, now);
    for (size_t i = 0; i < senders.core_count; i++)
        set_queue_consume(&ffts->base, &ffts->ordered, get_gathered_queue(ffts, i, &last_set), PIPE_S, &last_set.clock);
    struct group other_kind_group = get_block_group(ffts, port, !senders.is_cube, last_set.party);
    if (last_set.mode >= MODE_FIRST_PAIR && senders.is_cube) {
        other_kind_group.first += last_set.mode - MODE_FIRST_PAIR;
        other_kind_group.core_count = 1;
    }
    bool is_returned = is_returned_to_senders(last_set.mode);
    for (size_t i = 0; i < (is_returned ? senders : other_kind_group).core_count; i++)
        queue_increment(ffts, is_returned ? ffts->gathered_ports[i] : other_kind_group.first + i, &last_set);
    order_report_event(&ffts->base, &ffts->ordered, (struct order_event){.kind = ORDER_MOVE, .source = last_set.clock});
    remove_arrivals(ffts, last_set.flag.id, senders.core_count, now);
    ffts->collections++;
}

static void receive_set(struct ffts *ffts, size_t port, struct sync_msg *set, nw_cycle now)
{
    struct nw_sim *sim = ffts->base.sim;
    const struct nw_module *core = nw_get_sender(&ffts->in.at[port]);
    struct set_queue *pending = &ffts->core_sets[port].pending[set->mode][set->flag.id];
    if (set->mode > ffts->last_mode && set->mode < MODE_FIRST_PAIR) {
        nw_report(sim, NW_ILLEGAL, set->site, 0, "this chip's FFTS has modes 0 to %u, not %u", ffts->last_mode,
                  set->mode);
    } else if (is_cube_port(ffts, port) && (set->mode == MODE_VECTOR_CORES || set->mode == MODE_ANY_TO_CUBE)) {
        nw_report(sim, NW_ILLEGAL, set->site, 0, "FFTS mode %u collects from vector cores, but %.*s is a cube core",
                  set->mode, NW_PARENT(core));
    } else if (pending->count == MAX_FLAG_COUNTER) {
        nw_report(sim, NW_FLAG_OVERFLOW, set->site, 0,
                  "%.*s sets cross-core flag %u in mode %u a 16th time before the other cores have set it once",
                  NW_PARENT(core), set->flag.id, set->mode);
    } else {
        pending->is_taken_at_once = get_sender_group(ffts, port, set).core_count == 1;
        set_queue_add(&ffts->base, &ffts->ordered, pending, set);
        add_arrival(ffts, core, set, now);
        collect_sets(ffts, port, *set, now);
    }
}

static nw_cycle ffts_step(struct nw_module *module, nw_cycle now)
{
    struct ffts *ffts = NW_SELF(module, struct ffts);
    for (size_t port = 0; port < ffts->in.count; port++)
        while (nw_ready(&ffts->in.at[port], now))
            receive_set(ffts, port, nw_take(&ffts->in.at[port], now), now);
    for (size_t port = 0; port < ffts->in.count; port++)
        while (ffts->output_queues[port].count && nw_can_send(&ffts->out.at[port], now))
            nw_send(&ffts->out.at[port], set_queue_pop(&ffts->output_queues[port]), now + ffts->latency);
    return NW_NEVER;
}

void ffts_report_leftovers(struct nw_module *module, uint64_t task)
{
    struct ffts *ffts = NW_SELF(module, struct ffts);
    for (size_t port = 0; ffts->uncollected_count && port < ffts->in.count; port++) {
        for (unsigned i = 0; i < (MAX_FFTS_MODE + 1) * CROSS_CORE_IDS; i++) {
            const struct sync_msg *set =
                set_queue_mark_leftovers(&ffts->core_sets[port].pending[i / CROSS_CORE_IDS][i % CROSS_CORE_IDS], task);
            if (set)
                nw_report(module->sim, NW_FLAG_LEFTOVER, set->site, 0,
                          "%.*s set cross-core flag %u in mode %u, but the other cores had not by the end of the task; "
                          "the set stays for the next",
                          NW_PARENT(nw_get_sender(&ffts->in.at[port])), set->flag.id, set->mode);
        }
    }
}

static char *explain_collection(struct ffts *ffts, size_t port, const struct sync_msg *set)
{
    struct group senders = get_sender_group(ffts, port, set);
    size_t set_count = gather_senders(ffts, senders, set), missing_port = senders.first,
           chip_block_count = ffts->in.count / ffts->cores_per_block;
    while (missing_port < senders.end &&
           (has_matching_set(ffts, missing_port, senders, set) || is_cube_port(ffts, missing_port) != senders.is_cube ||
            missing_port % ffts->cores_per_block > set->party.vector_cores))
        missing_port++;
    char *cause =
        missing_port == senders.end || (set->mode == MODE_ALL_OF_A_KIND && set->party.blocks > chip_block_count)
            ? nw_format("the task has %u blocks and the chip %zu, so the last cannot start before the first "
                        "end; launch no more than hw.blocks",
                        set->party.blocks, chip_block_count)
            : nw_format("the first missing core is %.*s", NW_PARENT(nw_get_sender(&ffts->in.at[missing_port])));
    char *text =
        nw_format("%zu of the %" PRIu64 " cores that mode %u collects from have set it, at line %d; %s", set_count,
                  senders.core_count, set->mode, nw_site_get_location(ffts->base.sim, set->site).line, cause);
    free(cause);
    return text;
}

char *ffts_explain_wait(struct nw_module *module, const struct nw_module *flags, const struct sync_msg *wait)
{
    struct ffts *ffts = NW_SELF(module, struct ffts);
    size_t waiter_port = 0;
    while (nw_get_sender(&ffts->in.at[waiter_port]) != flags)
        waiter_port++;
    for (size_t port = 0; port < ffts->in.count; port++) {
        bool same_block = port / ffts->cores_per_block == waiter_port / ffts->cores_per_block;
        bool same_kind = is_cube_port(ffts, port) == is_cube_port(ffts, waiter_port);
        for (unsigned mode = 0; mode <= ffts->last_mode; mode++) {
            const struct sync_msg *set = ffts->core_sets[port].pending[mode][wait->flag.id].first;
            if (set && set->party.task == wait->party.task && same_kind == is_returned_to_senders(mode) &&
                (same_block || mode == MODE_ALL_OF_A_KIND))
                return explain_collection(ffts, port, set);
        }
    }
    return nw_format(is_cube_port(ffts, waiter_port)
                         ? "no set of it is pending: its block's vector cores should send one in "
                           "mode 2 or 3, or every cube core in mode 0"
                         : "no set of it is pending: its block's cube core should send one in mode "
                           "2, its block's vector cores in mode 1, or every vector core in mode 0");
}

const struct nw_class ffts_class = {
    .name = "ffts",
    .help = "The cross-core synchroniser: collects sets by mode, and adds to the cores' counters.",
    .size = sizeof(struct ffts),
    .setup = ffts_setup,
    .step = ffts_step,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct ffts, in, sync, "From each core's flags: block by block, the cube core first."),
        NW_PORT(struct ffts, out, sync, "To the flags at the same index.")),
    .params = NW_PARAMS(
        NW_PARAM(struct ffts, cores_per_block, NW_COUNT, "3", 2, 9, "A cube core and its vector cores."),
        NW_PARAM(struct ffts, last_mode, NW_COUNT, "3", 0, MAX_FFTS_MODE, "It has the modes from 0 to this."),
        NW_PARAM(struct ffts, latency, NW_CYCLES, "1", 0, NW_LONGEST_LATENCY, "From the last set to the counts.")),
    .stats = NW_STATS(
        NW_STAT(struct ffts, sets, NW_COUNT, "Sets received."),
        NW_STAT(struct ffts, collections, NW_COUNT, "Times that a mode had all its sets.")),
    .signals = NW_SIGNALS(
        [SIGNAL_ARRIVALS] = NW_SIGNAL("arrivals_{ID}", COUNT, "The sets of this flag that it holds, in all modes, until their collection ends."),
        [SIGNAL_MODE] = NW_SIGNAL("mode", NUMBER, "That of the last set."),
        [SIGNAL_SENDER] = NW_SIGNAL("sender", MODULE, "That of the last set.")),
    .probes = NW_PROBES(NW_PROBE(struct ffts, handed_over, handover), NW_PROBE(struct ffts, ordered, order)),
    // clang-format on
};
