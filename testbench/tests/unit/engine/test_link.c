/* Links, and the order of steps, on chains of relays. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/tests/support/rig.h"

constexpr int TOKEN_COUNT = 60;
constexpr int MAX_RELAYS = 12;

NW_PROTOCOL(token, uint64_t);
const struct nw_protocol token_protocol = {.name = "token"};

/* Forwards a token, and is then busy. With no input it generates tokens, and with no output it consumes them. */
struct relay {
    struct nw_module base;
    struct token_in in;
    struct token_out out;
    uint32_t busy, delay;
    bool polls; /* steps in every cycle, so it relies on no wake */
    nw_cycle free_at, passed_at[TOKEN_COUNT];
    uint64_t passed;
};

static bool relay_setup(struct nw_module *module, struct nw_error *)
{
    nw_wake(module, 0);
    return true;
}

static nw_cycle pass_token(struct relay *relay, nw_cycle now)
{
    bool is_first = !relay->in.in.link, is_last = !relay->out.out.link;
    if (now < relay->free_at)
        return relay->free_at;
    if ((!is_first && !nw_ready(&relay->in, now)) || (!is_last && !nw_can_send(&relay->out, now)))
        return NW_NEVER;
    uint64_t *token = is_first ? nw_new(&relay->base, uint64_t) : nw_take(&relay->in, now);
    if (is_first)
        *token = relay->passed;
    EXPECT_EQUAL(*token, relay->passed);
    if (!is_last)
        nw_send(&relay->out, token, now + relay->delay);
    relay->passed_at[relay->passed++] = now;
    relay->free_at = now + relay->busy;
    return is_first || relay->polls ? relay->free_at : nw_busy_until(&relay->in, relay->free_at);
}

static nw_cycle relay_step(struct nw_module *module, nw_cycle now)
{
    struct relay *relay = NW_SELF(module, struct relay);
    if (relay->passed == TOKEN_COUNT)
        return NW_NEVER;
    nw_cycle next = pass_token(relay, now);
    return relay->polls ? now + 1 : next;
}

static uint64_t relay_get_pipeline_length(const struct nw_module *module, const void *)
{
    return NW_SELF(module, struct relay)->delay;
}

static const struct nw_class relay_class = {
    .name = "relay",
    .size = sizeof(struct relay),
    .setup = relay_setup,
    .step = relay_step,
    .get_pipeline_length = relay_get_pipeline_length,
    .ports = NW_PORTS(NW_OPTIONAL_PORT(struct relay, in, token, ""), NW_OPTIONAL_PORT(struct relay, out, token, "")),
    .params = NW_PARAMS(NW_PARAM(struct relay, busy, NW_CYCLES, "1", 1, 10000, ""),
                        NW_PARAM(struct relay, delay, NW_CYCLES, "0", 0, 10000, ""),
                        NW_SWITCH(struct relay, polls, "false", "")),
};

struct chain {
    unsigned count;
    struct {
        unsigned clock, busy, latency, depth; /* the last two are of its output */
        unsigned delay;
    } relays[MAX_RELAYS];
    bool polls;
    unsigned unconnected_count;          /* relays with no links, which make the system large */
    uint64_t instance_order, step_order; /* seeds */
};

struct history {
    nw_cycle passed_at[MAX_RELAYS][TOKEN_COUNT];
    uint64_t events;
};

static void declare_chain(struct nw_netlist *netlist, struct chain chain)
{
    const struct nw_clock_spec *clocks[] = {nw_clock(netlist, "a", "1GHz"), nw_clock(netlist, "b", "1.65GHz"),
                                            nw_clock(netlist, "c", "3.9GHz"), nw_clock(netlist, "d", "250MHz")};
    unsigned order[MAX_RELAYS] = {};
    for (unsigned i = 0; i < chain.count; i++) {
        uint64_t other = chain.instance_order ? nw_random_below(&chain.instance_order, i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    char first_text[48], second_text[48];
    for (const unsigned *i = order; i < order + chain.count; i++) {
        snprintf(first_text, sizeof(first_text), "r%u", *i);
        snprintf(second_text, sizeof(second_text), "busy=%u delay=%u polls=%d", chain.relays[*i].busy,
                 chain.relays[*i].delay, chain.polls);
        nw_add(netlist, &relay_class, first_text, clocks[chain.relays[*i].clock], second_text);
    }
    for (const unsigned *i = order; i < order + chain.count; i++) {
        snprintf(first_text, sizeof(first_text), "r%u.out", *i);
        snprintf(second_text, sizeof(second_text), "r%u.in", *i + 1);
        if (*i + 1 < chain.count)
            nw_connect(netlist, first_text, second_text, chain.relays[*i].latency, chain.relays[*i].depth);
    }
    for (unsigned i = 0; i < chain.unconnected_count; i++) {
        snprintf(first_text, sizeof(first_text), "z%u", i);
        nw_add(netlist, &relay_class, first_text, clocks[0], "");
    }
}

static struct history run_chain(struct chain chain)
{
    struct nw_netlist *netlist = nw_netlist_new();
    declare_chain(netlist, chain);
    struct nw_sim *sim = nw_sim_new(netlist, chain.step_order);
    nw_netlist_free(netlist);
    if (!sim)
        abort();
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    struct history history = {.events = sim->event_count};
    NW_EACH (module, &sim->modules) {
        const struct relay *relay = NW_SELF(*module, struct relay);
        EXPECT_EQUAL(relay->passed, TOKEN_COUNT);
        if ((*module)->id < chain.count)
            memcpy(history.passed_at[(*module)->id], relay->passed_at, sizeof(relay->passed_at));
    }
    nw_sim_free(sim);
    return history;
}

static struct history run_pair(unsigned latency, unsigned depth, unsigned receiver_clock, unsigned receiver_busy)
{
    return run_chain(
        (struct chain){.count = 2, .relays = {{0, 1, latency, depth}, {receiver_clock, receiver_busy, 0, 0}}});
}

static void test_depth_and_round_trip_limit_throughput(void)
{
    for (uint64_t latency = 1; latency <= 1000; latency = latency * 3 + 1) {
        for (uint64_t depth = 1; depth <= 9; depth++) {
            struct history history = run_pair(latency, depth, 0, 1);
            for (uint64_t i = 0; i < TOKEN_COUNT; i++) {
                EXPECT_EQUAL(history.passed_at[0][i], i / depth * nw_max(2 * latency, depth) + i % depth);
                EXPECT_EQUAL(history.passed_at[1][i], history.passed_at[0][i] + latency);
            }
        }
    }
}

static void test_pipeline_neither_uses_nor_adds_credits(void)
{
    for (unsigned delay = 1; delay <= 1000; delay *= 5) {
        for (unsigned latency = 1; latency <= 16; latency *= 4) {
            for (unsigned depth = 1; depth <= 9; depth++) {
                struct history history =
                    run_chain((struct chain){.count = 2, .relays = {{0, 1, latency, depth, delay}, {.busy = 1}}});
                for (uint64_t i = 0; i < TOKEN_COUNT; i++)
                    EXPECT_EQUAL(history.passed_at[1][i],
                                 delay + latency + i / depth * nw_max(2 * (uint64_t)latency, depth) + i % depth);
            }
        }
    }
}

static void test_back_pressure_needs_no_polling(void)
{
    constexpr int LATENCY = 2;
    constexpr int DEPTH = 3;
    constexpr int BUSY = 5000;
    struct history history = run_pair(LATENCY, DEPTH, 0, BUSY);
    for (uint64_t i = DEPTH; i < TOKEN_COUNT; i++) {
        EXPECT_EQUAL(history.passed_at[1][i], LATENCY + i * BUSY);
        EXPECT_EQUAL(history.passed_at[0][i], history.passed_at[1][i - DEPTH] + LATENCY);
    }
    EXPECT_BETWEEN(history.events, 2 * TOKEN_COUNT, 4 * TOKEN_COUNT);
}

static void test_arrival_does_not_wake_busy_receiver(void)
{
    struct history history = run_pair(1, 1, 0, 10);
    EXPECT_EQUAL(history.passed_at[1][TOKEN_COUNT - 1], 1 + 10 * (TOKEN_COUNT - 1));
    EXPECT_BETWEEN(history.events, 3 * TOKEN_COUNT,
                   3 * TOKEN_COUNT + 2); /* the sender tries, and sends; the receiver takes */
}

static void test_clock_crossing_waits_for_next_edge(void)
{
    /* From 1 GHz to 1.65 GHz: 3 ns is before edge 5, at 3.03 ns, from which the credit leaves at 4 ns. */
    struct history history = run_pair(3, 1, 1, 1);
    EXPECT_EQUAL(history.passed_at[1][0], 5);
    EXPECT_EQUAL(history.passed_at[0][1], 4 + 3);
}

static struct chain create_random_chain(uint64_t random)
{
    struct chain chain = {.count = MAX_RELAYS};
    uint64_t clock_count = 1 + random % 4;
    for (unsigned i = 0; i < chain.count; i++) {
        chain.relays[i].clock = (unsigned)nw_random_below(&random, clock_count);
        chain.relays[i].busy = 1 + (unsigned)nw_random_below(&random, 6);
        chain.relays[i].latency = 1 + (unsigned)nw_random_below(&random, 4);
        chain.relays[i].depth = 1 + (unsigned)nw_random_below(&random, 5);
        chain.relays[i].delay = 3 * (unsigned)nw_random_below(&random, 3);
    }
    return chain;
}

static void expect_same_history(struct chain chain, struct chain other)
{
    struct history first = run_chain(chain), second = run_chain(other);
    CU_ASSERT(!memcmp(first.passed_at, second.passed_at, sizeof(first.passed_at)));
}

static void test_wakes_match_polling(void)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct chain polling = create_random_chain(seed);
        polling.polls = true;
        expect_same_history(create_random_chain(seed), polling);
    }
}

static void test_results_are_independent_of_order(void)
{
    for (uint64_t seed = 1; seed <= 120; seed++) {
        struct chain shuffled = create_random_chain(seed);
        shuffled.instance_order = seed % 3 == 0 ? 0 : seed;
        shuffled.step_order = seed % 3 == 1 ? 0 : seed;
        expect_same_history(create_random_chain(seed), shuffled);
    }
}

static void test_prefetching_loop_gives_same_results(void)
{
    struct chain large = create_random_chain(3);
    large.unconnected_count = 4096;
    large.step_order = 5;
    expect_same_history(create_random_chain(3), large);
}

constexpr int RECORDER_COUNT = 140;

struct step_log {
    uint32_t ids[RECORDER_COUNT], count;
};

struct recorder {
    struct nw_module base;
    struct step_log *log;
};

static nw_cycle recorder_step(struct nw_module *module, nw_cycle)
{
    struct step_log *log = NW_SELF(module, struct recorder)->log;
    if (log->count >= RECORDER_COUNT)
        abort();
    log->ids[log->count++] = module->id;
    return NW_NEVER;
}

/* The order of one slot's steps, with each module woken twice. Those of even ids are `ordered`. */
static struct step_log record_step_order(uint64_t shuffle)
{
    static const struct nw_class classes[] = {
        {.name = "ordered", .size = sizeof(struct recorder), .step = recorder_step, .ordered = true},
        {.name = "free", .size = sizeof(struct recorder), .step = recorder_step},
    };
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "a", "1GHz");
    for (unsigned i = 0; i < RECORDER_COUNT; i++) {
        char path[16];
        snprintf(path, sizeof(path), "w%u", i);
        nw_add(netlist, &classes[i % 2], path, clock, "");
    }
    struct nw_sim *sim = nw_sim_new(netlist, shuffle);
    nw_netlist_free(netlist);
    struct step_log log = {};
    for (unsigned i = 0; i < 2 * RECORDER_COUNT; i++) {
        NW_SELF(sim->modules.at[i % RECORDER_COUNT], struct recorder)->log = &log;
        nw_wake(sim->modules.at[i % RECORDER_COUNT], 3);
    }
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    EXPECT_EQUAL(sim->event_count, RECORDER_COUNT);
    nw_sim_free(sim);
    return log;
}

static void test_ordered_modules_step_last_despite_shuffle(void)
{
    struct step_log unshuffled = record_step_order(0), shuffled = record_step_order(7);
    unsigned moved = 0;
    for (uint64_t i = 0; i < RECORDER_COUNT / 2; i++) {
        moved += unshuffled.ids[i] != shuffled.ids[i];
        EXPECT_EQUAL(unshuffled.ids[RECORDER_COUNT / 2 + i], 2 * i);
        EXPECT_EQUAL(shuffled.ids[RECORDER_COUNT / 2 + i], 2 * i);
    }
    EXPECT_BETWEEN(moved, RECORDER_COUNT / 4.0, RECORDER_COUNT / 2.0);
}

TESTS(TEST(test_depth_and_round_trip_limit_throughput), TEST(test_pipeline_neither_uses_nor_adds_credits),
      TEST(test_back_pressure_needs_no_polling), TEST(test_arrival_does_not_wake_busy_receiver),
      TEST(test_clock_crossing_waits_for_next_edge), TEST(test_wakes_match_polling),
      TEST(test_results_are_independent_of_order), TEST(test_prefetching_loop_gives_same_results),
      TEST(test_ordered_modules_step_last_despite_shuffle));
