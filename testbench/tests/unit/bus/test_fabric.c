/* Properties of small random fabrics under saturating traffic.
 *
 * A fabric is a chain of rings, each with its own clock and connected to the next by bridges or die links.
 * Blocks are attached to the rings up to a middle ring, and homes to the rings from that one on. */
#include <stdio.h>
#include <string.h>

#include "testbench/tests/support/wiring.h"

constexpr int MAX_RINGS = 3;
constexpr int MAX_STOPS = 7;
constexpr int MAX_MODULES = 1024;
constexpr int COMMAND_COUNT = 64;

struct design {
    struct nw_netlist *netlist;
    uint64_t random_state;
    unsigned command_count, max_link_depth, generator_count;
    unsigned first_stops[MAX_RINGS + 1];               /* each ring's first stop, then the end of the last */
    const struct nw_clock_spec *clocks[MAX_RINGS + 1]; /* each ring's, then the blocks' */
    char windows[64];
};

static unsigned draw_in_range(struct design *design, unsigned low, unsigned high)
{
    return low + (unsigned)nw_random_below(&design->random_state, high - low + 1);
}

/* Argument evaluation order is unspecified in C, so each call draws at most one random number. */
static void randomize_parameter(struct design *design, const char *param, unsigned low, unsigned high)
{
    struct nw_netlist *netlist = design->netlist;
    nw_netlist_set_param(
        netlist, NW_HERE, netlist->instances.at[netlist->instances.count - 1], param,
        (struct nw_raw_value){.text = nw_value_format(draw_in_range(design, low, high), NW_COUNT).text});
}

#define CONNECT_RANDOM_LINK(design, ...)                                                                            \
    do {                                                                                                            \
        unsigned latency = draw_in_range(design, 1, 2);                                                             \
        connect_ports((design)->netlist, latency, draw_in_range(design, 1, (design)->max_link_depth), __VA_ARGS__); \
    } while (0)

static void add_generator(struct design *design, unsigned block, unsigned master)
{
    unsigned generator_index = design->generator_count++;
    add_instance(design->netlist, design->clocks[MAX_RINGS],
                 "traffic traffic%u verify=true pattern=random base=%uMiB span=16KiB count=%u size=%u", generator_index,
                 1024 + generator_index, design->command_count, 32U << draw_in_range(design, 0, 4));
    randomize_parameter(design, "seed", 0, 1000);
    randomize_parameter(design, "read_share", 20, 80);
    randomize_parameter(design, "qos", 0, 3);
    CONNECT_RANDOM_LINK(design, "traffic%u.req biu%u.req_in[%u]", generator_index, block, master);
    CONNECT_RANDOM_LINK(design, "biu%u.rsp_out[%u] traffic%u.rsp", block, master, generator_index);
}

static void add_block(struct design *design, unsigned stop)
{
    const struct nw_clock_spec *clock = design->clocks[MAX_RINGS];
    add_instance(design->netlist, clock, "biu biu%u", stop);
    randomize_parameter(design, "outstanding", 1, 32);
    randomize_parameter(design, "latency", 0, 1);
    add_instance(design->netlist, clock, "smmu smmu%u node=%u page_size=4KiB tlb_entries=%u windows=%s stage2=%s", stop,
                 stop, 2U << draw_in_range(design, 0, 3), design->windows, stop % 4 == 1 ? "true" : "false");
    randomize_parameter(design, "latency", 0, 1);
    randomize_parameter(design, "queue", 1, 4);
    randomize_parameter(design, "walkers", 1, 2);
    randomize_parameter(design, "partition", 0, 1);
    for (unsigned master = draw_in_range(design, 1, 2); master--;)
        add_generator(design, stop, master);
    CONNECT_RANDOM_LINK(design, "biu%u.req smmu%u.req_in", stop, stop);
    CONNECT_RANDOM_LINK(design, "biu%u.walk_out smmu%u.walk_in", stop, stop);
    CONNECT_RANDOM_LINK(design, "smmu%u.req req%u.inject", stop, stop);
    CONNECT_RANDOM_LINK(design, "rsp%u.eject biu%u.rsp", stop, stop);
}

static void add_home(struct design *design, const struct nw_clock_spec *clock, unsigned stop)
{
    add_instance(design->netlist, clock, "aa aa%u windows=%s caps=1,%u", stop, design->windows,
                 draw_in_range(design, 16, 256));
    randomize_parameter(design, "queue", 1, 4);
    randomize_parameter(design, "latency", 0, 2);
    randomize_parameter(design, "patience", 0, 3);
    add_instance(design->netlist, clock, "sram memory%u latency=0", stop);
    randomize_parameter(design, "width", 16, 512);
    CONNECT_RANDOM_LINK(design, "req%u.eject aa%u.req_in", stop, stop);
    CONNECT_RANDOM_LINK(design, "aa%u.req memory%u.req", stop, stop);
    CONNECT_RANDOM_LINK(design, "memory%u.rsp rsp%u.inject", stop, stop);
}

static void add_ring(struct design *design, const char *plane, unsigned ring)
{
    unsigned first = design->first_stops[ring], end = design->first_stops[ring + 1];
    for (unsigned stop = first; stop < end; stop++) {
        add_instance(design->netlist, design->clocks[ring], "ring %s%u node=%u", plane, stop, stop);
        randomize_parameter(design, "lanes", 1, 4);
        randomize_parameter(design, "hop_latency", 1, 2);
        randomize_parameter(design, "die_latency", 1, 8);
        randomize_parameter(design, "itag_after", 1, 3);
    }
    bool is_bidirectional = draw_in_range(design, 0, 2);
    for (unsigned stop = first; end - first > 1 && stop < end; stop++) {
        unsigned next = stop + 1 < end ? stop + 1 : first;
        CONNECT_RANDOM_LINK(design, "%s%u.cw_out %s%u.cw_in", plane, stop, plane, next);
        if (is_bidirectional)
            CONNECT_RANDOM_LINK(design, "%s%u.ccw_out %s%u.ccw_in", plane, next, plane, stop);
    }
}

/* Connects some stops of the previous ring to stops of `ring`. */
static void add_crossings(struct design *design, unsigned ring)
{
    const unsigned *first = &design->first_stops[ring];
    unsigned previous_stop_count = first[0] - first[-1], stop_count = first[1] - first[0],
             skew = draw_in_range(design, 0, MAX_STOPS);
    for (unsigned i = draw_in_range(design, 1, (unsigned)nw_min(previous_stop_count, stop_count)); i--;) {
        const char *port = draw_in_range(design, 0, 1) ? "bridge" : "die";
        unsigned from = first[-1] + i, to = first[0] + (i + skew) % stop_count;
        CONNECT_RANDOM_LINK(design, "req%u.%s_out req%u.%s_in", from, port, to, port);
        CONNECT_RANDOM_LINK(design, "rsp%u.%s_out rsp%u.%s_in", to, port, from, port);
    }
}

static struct nw_sim *build_random_fabric(uint64_t seed, unsigned command_count, uint64_t shuffle)
{
    static const char *const rates[] = {"1GHz", "1.65GHz", "2.1GHz"}, *const names[] = {"a", "b", "c", "core"};
    struct design design = {.netlist = nw_netlist_new(), .random_state = seed, .command_count = command_count};
    design.max_link_depth = draw_in_range(&design, 1, 3);
    unsigned ring_count = draw_in_range(&design, 1, MAX_RINGS), middle_ring = draw_in_range(&design, 0, ring_count - 1);
    for (unsigned i = 0; i <= MAX_RINGS; i++)
        design.clocks[i] = nw_clock(design.netlist, names[i], rates[draw_in_range(&design, 0, 2)]);
    for (unsigned ring = 0; ring < ring_count; ring++) {
        design.first_stops[ring + 1] = design.first_stops[ring] + draw_in_range(&design, 1, MAX_STOPS);
        add_ring(&design, "req", ring);
        add_ring(&design, "rsp", ring);
        if (ring)
            add_crossings(&design, ring);
    }
    unsigned first_home =
        draw_in_range(&design, design.first_stops[middle_ring], design.first_stops[middle_ring + 1] - 1);
    snprintf(design.windows, sizeof(design.windows), "0,2GiB,%u,%u,512", first_home,
             design.first_stops[ring_count] - first_home);
    for (unsigned ring = 0; ring < ring_count; ring++) {
        for (unsigned stop = design.first_stops[ring]; stop < design.first_stops[ring + 1]; stop++) {
            if (ring <= middle_ring)
                add_block(&design, stop);
            if (stop >= first_home)
                add_home(&design, design.clocks[ring], stop);
        }
    }
    struct nw_sim *sim = nw_sim_new(design.netlist, shuffle);
    EXPECT_CONTAINS("", design.netlist->error.text);
    nw_netlist_free(design.netlist);
    CU_ASSERT_PTR_NOT_NULL_FATAL(sim);
    return sim;
}

struct completion_log {
    uint64_t completed_masks[MAX_MODULES]; /* by module id: one bit for each of a generator's first commands */
    uint64_t duplicate_count, digest;
};

static void record_completion(void *context, const struct nw_module *source, const void *event)
{
    struct completion_log *log = context;
    const struct mem_txn *txn = event;
    uint64_t state = txn->id << 16 | source->id;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        state = nw_random(&state) + txn->entered[stage];
    log->digest += nw_random(&state) ^ txn->ended;
    if (!(txn->flags & MEM_WALK) && txn->id <= COMMAND_COUNT) {
        log->duplicate_count += (log->completed_masks[source->id] & nw_bit(txn->id)) != 0;
        log->completed_masks[source->id] |= nw_bit(txn->id);
    }
}

/* Counts the generators that have not completed every command in `expected_mask`. */
static unsigned count_unfinished_generators(const struct nw_sim *sim, const struct completion_log *log,
                                            uint64_t expected_mask)
{
    unsigned count = 0;
    NW_EACH (module, &sim->modules)
        count += !strcmp((*module)->class->name, "traffic") &&
                 (log->completed_masks[(*module)->id] & expected_mask) != expected_mask;
    return count;
}

/* Returns a digest of all timestamps of all commands. */
static uint64_t run_to_completion(uint64_t seed, uint64_t shuffle)
{
    struct completion_log log = {};
    struct nw_sim *sim = build_random_fabric(seed, COMMAND_COUNT, shuffle);
    nw_add_listener(sim, &txn_topic, record_completion, &log);
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    EXPECT_EQUAL(count_unfinished_generators(sim, &log, UINT64_MAX), 0);
    EXPECT_EQUAL(log.duplicate_count, 0);
    EXPECT_EQUAL(sim->findings.count, 0); /* the generators verify the data of each read */
    EXPECT_EQUAL(rig_get_stat(sim, "sram.accesses"),
                 rig_get_stat(sim, "biu.commands") + rig_get_stat(sim, "smmu.walk_reads"));
    nw_sim_free(sim);
    return log.digest;
}

static void test_commands_complete_once_in_any_step_order(void)
{
    for (uint64_t seed = 1; seed <= 150; seed++)
        EXPECT_EQUAL(run_to_completion(seed, 0), run_to_completion(seed, seed));
}

/* The generators never stop, so a low-priority one cannot progress merely because the others have finished. */
static void test_no_generator_starves(void)
{
    const uint64_t first_eight_mask = 0x1fe;
    for (uint64_t seed = 1001; seed <= 1100; seed++) {
        struct completion_log log = {};
        struct nw_sim *sim = build_random_fabric(seed, UINT32_MAX, 0);
        nw_add_listener(sim, &txn_topic, record_completion, &log);
        sim->time_limit = NW_PS_PER_SECOND / 1000;
        while (count_unfinished_generators(sim, &log, first_eight_mask) && nw_sim_slice(sim, 10000) == NW_RUNNING)
            continue;
        EXPECT_EQUAL(count_unfinished_generators(sim, &log, first_eight_mask), 0);
        nw_sim_free(sim);
    }
}

TESTS(TEST(test_commands_complete_once_in_any_step_order), TEST(test_no_generator_starves));
