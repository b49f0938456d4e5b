/* Compares a link's credits with a reference model, with bursts at both ends. */
#include "testbench/tests/support/rig.h"

constexpr int LOOK_AHEAD = 20;

struct credit_model {
    uint64_t random;
    unsigned latency, depth, message_count, sent, taken;
    nw_cycle *credit_at; /* in the sender's cycles; also the messages */
};

NW_PROTOCOL(entry, nw_cycle);
const struct nw_protocol entry_protocol = {.name = "entry"};

struct endpoint {
    struct nw_module base;
    struct entry_in in;
    struct entry_out out;
    struct credit_model *model;
    unsigned burst;
    nw_cycle burst_ready_at; /* the first cycle in which the sender tries to send `burst` */
};

/* Returns the cycle from which there are credits for `burst` messages, or NW_NEVER if it is not yet known. */
static nw_cycle compute_credit_arrival(const struct credit_model *model, unsigned burst)
{
    unsigned last = model->sent + burst - 1;
    if (last < model->depth)
        return 0;
    return last - model->depth < model->taken ? model->credit_at[last - model->depth] : NW_NEVER;
}

static nw_cycle sender_step(struct nw_module *module, nw_cycle now)
{
    struct endpoint *endpoint = NW_SELF(module, struct endpoint);
    struct credit_model *model = endpoint->model;
    if (now < endpoint->burst_ready_at || model->sent == model->message_count)
        return model->sent == model->message_count ? NW_NEVER : endpoint->burst_ready_at;
    bool has_credits = nw_can_send_many(&endpoint->out, now, endpoint->burst);
    EXPECT_EQUAL(has_credits, compute_credit_arrival(model, endpoint->burst) <= now);
    if (!has_credits)
        return NW_NEVER;
    EXPECT_EQUAL(now, nw_max(endpoint->burst_ready_at, compute_credit_arrival(model, endpoint->burst)));
    for (unsigned i = 0; i < endpoint->burst; i++)
        nw_send(&endpoint->out, &model->credit_at[model->sent++], now + nw_random_below(&model->random, 3));
    endpoint->burst =
        (unsigned)nw_min(1 + nw_random_below(&model->random, model->depth), model->message_count - model->sent);
    endpoint->burst_ready_at = now + 1 + nw_random_below(&model->random, 4);
    return endpoint->burst_ready_at;
}

static nw_cycle receiver_step(struct nw_module *module, nw_cycle now)
{
    struct endpoint *endpoint = NW_SELF(module, struct endpoint);
    struct credit_model *model = endpoint->model;
    while (nw_ready(&endpoint->in, now) && nw_random_below(&model->random, 3)) {
        for (unsigned i = 0; i <= nw_min(model->sent - model->taken, LOOK_AHEAD); i++) {
            bool sent = model->taken + i < model->sent;
            CU_ASSERT_PTR_EQUAL(nw_link_get_message(endpoint->in.in.link, i),
                                sent ? &model->credit_at[model->taken + i] : nullptr);
        }
        nw_cycle *credit_at = nw_take(&endpoint->in, now);
        CU_ASSERT_PTR_EQUAL(credit_at, &model->credit_at[model->taken++]);
        *credit_at = nw_time_to_cycle(nw_get_sender(&endpoint->in)->clock, nw_time_of(module, now)) + model->latency;
    }
    return nw_ready(&endpoint->in, now) ? now + 1 : NW_NEVER;
}

static const struct nw_class sender_class = {
    .name = "sender",
    .size = sizeof(struct endpoint),
    .step = sender_step,
    .ports = NW_PORTS(NW_PORT(struct endpoint, out, entry, "")),
};

static const struct nw_class receiver_class = {
    .name = "receiver",
    .size = sizeof(struct endpoint),
    .step = receiver_step,
    .ports = NW_PORTS(NW_PORT(struct endpoint, in, entry, "")),
};

static void run_link(struct credit_model model, unsigned receiver_clock)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clocks[] = {nw_clock(netlist, "same", "1.65GHz"), nw_clock(netlist, "slow", "1GHz"),
                                            nw_clock(netlist, "fast", "3.9GHz")};
    nw_add(netlist, &sender_class, "sender", clocks[0], "");
    nw_add(netlist, &receiver_class, "receiver", clocks[receiver_clock], "");
    nw_connect(netlist, "sender.out", "receiver.in", model.latency, model.depth);
    struct nw_sim *sim = nw_sim_new(netlist, model.random);
    nw_netlist_free(netlist);
    model.credit_at = nw_arena_alloc(&sim->arena, model.message_count, sizeof(nw_cycle));
    NW_EACH (module, &sim->modules) {
        NW_SELF(*module, struct endpoint)->model = &model;
        NW_SELF(*module, struct endpoint)->burst = 1;
        nw_wake(*module, 0);
    }
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    EXPECT_EQUAL(model.taken, model.message_count);
    nw_sim_free(sim);
}

static void test_sender_resumes_when_credits_arrive(void)
{
    uint64_t seed = 0;
    for (unsigned latency = 1; latency <= 30; latency = 3 * latency + 1)
        for (unsigned depth = 1; depth <= 17; depth += depth / 3 + 1)
            for (unsigned clock = 0; clock < 3; clock++)
                run_link(
                    (struct credit_model){.random = seed++, .latency = latency, .depth = depth, .message_count = 400},
                    clock);
}

static void test_max_depth_link_does_not_overflow_counters(void)
{
    for (unsigned latency = 1; latency <= NW_MAX_LINK_DEPTH; latency *= 128)
        for (unsigned clock = 0; clock < 3; clock++)
            run_link((struct credit_model){.latency = latency,
                                           .depth = NW_MAX_LINK_DEPTH,
                                           .message_count = 9 * NW_MAX_LINK_DEPTH},
                     clock);
}

TESTS(TEST(test_sender_resumes_when_credits_arrive), TEST(test_max_depth_link_does_not_overflow_counters));
