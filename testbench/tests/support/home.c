#include "testbench/tests/support/home.h"

#include <stdlib.h>

/* A mock of one plane of a fabric. With one output it carries requests, and with several it carries responses. */
struct plane {
    struct nw_module base;
    struct mem_ins in;
    struct mem_outs out;
    uint64_t reorder_seed;
    struct mem_txn *buffer[8];
    unsigned count;
};

static nw_cycle plane_step(struct nw_module *module, nw_cycle now)
{
    struct plane *plane = NW_SELF(module, struct plane);
    bool carries_responses = plane->out.count > 1;
    for (size_t input = 0; input < plane->in.count; input++) {
        while (plane->count < NW_LENGTH(plane->buffer) && nw_ready(&plane->in.at[input], now)) {
            struct mem_txn *txn = plane->buffer[plane->count++] = nw_take(&plane->in.at[input], now);
            txn->source = carries_responses ? txn->source : (uint16_t)input;
        }
    }
    uint64_t chosen = plane->reorder_seed ? nw_random_below(&plane->reorder_seed, 2 * NW_LENGTH(plane->buffer)) : 0;
    if (chosen >= plane->count)
        return plane->count ? now + 1 : NW_NEVER;
    struct mem_out *out = &plane->out.at[carries_responses ? plane->buffer[chosen]->source : 0];
    if (nw_can_send(out, now)) {
        nw_send(out, plane->buffer[chosen], now);
        for (plane->count--; chosen < plane->count; chosen++)
            plane->buffer[chosen] = plane->buffer[chosen + 1];
    }
    return now + 1;
}

static void plane_untimed(struct nw_module *module, void *access)
{
    mem_pass(nw_receiver(&NW_SELF(module, struct plane)->out.at[0]), access);
}

static const struct nw_class plane_class = {
    .name = "plane",
    .size = sizeof(struct plane),
    .step = plane_step,
    .untimed = plane_untimed,
    .ports = NW_PORTS(NW_PORT(struct plane, in, mem, "Messages."), NW_PORT(struct plane, out, mem, "The same.")),
    .params = NW_PARAMS(NW_PARAM(struct plane, reorder_seed, NW_COUNT, "0", 0, UINT32_MAX, "A seed.")),
};

/* The last two are the snoop links. */
static const char *const links[][2] = {
    {"core.req", "down.in[0]"},     {"cache.mem_req", "down.in[1]"}, {"cpu.req", "cache.req_in"},
    {"cache.rsp", "cpu.rsp"},       {"down.out[0]", "ha.req_in"},    {"ha.req", "l2.req_in"},
    {"l2.mem_req[0]", "dram0.req"}, {"dram0.rsp", "l2.mem_rsp[0]"},  {"l2.mem_req[1]", "dram1.req"},
    {"dram1.rsp", "l2.mem_rsp[1]"}, {"l2.rsp", "up.in[0]"},          {"up.out[0]", "core.rsp"},
    {"up.out[1]", "cache.mem_rsp"}, {"ha.snoop", "cache.snoop[0]"},  {"cache.snoop_rsp[0]", "ha.snoop_rsp"},
};

struct home home_build(struct home_options options)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "2GHz"), *dram = nw_clock(netlist, "dram", "1.6GHz");
    char *reorder_seed = nw_format("reorder_seed=%u", (unsigned)options.reorder_seed);
    nw_add(netlist, &driver_class, "core", clock, "");
    nw_add(netlist, &driver_class, "cpu", clock, "");
    nw_add(netlist, &plane_class, "down", clock, reorder_seed);
    nw_add(netlist, &plane_class, "up", clock, reorder_seed);
    nw_add(netlist, &cache_class, "cache", clock, options.cache ? options.cache : "");
    nw_add(netlist, &ha_class, "ha", clock, options.ha ? options.ha : "");
    nw_add(netlist, &l2_class, "l2", clock, options.l2 ? options.l2 : "");
    nw_add(netlist, &dram_class, "dram0", dram, options.dram ? options.dram : "");
    nw_add(netlist, &dram_class, "dram1", dram, options.dram ? options.dram : "");
    for (size_t i = 0; i < NW_LENGTH(links) - (options.incoherent ? 2 : 0); i++)
        nw_connect(netlist, links[i][0], links[i][1], 1, options.depth ? options.depth : 64);
    struct nw_sim *sim = rig_build(netlist);
    free(reorder_seed);
    return (struct home){sim, nw_sim_find(sim, "core"), nw_sim_find(sim, "cpu")};
}

struct driver_command *home_send_command(struct nw_module *driver, enum mem_op op, uint64_t address, uint32_t count,
                                         uint8_t value)
{
    uint8_t bytes[MEM_LINE];
    struct driver_command *command = driver_send_command(
        driver, op, address, count, mem_has_request_data(op) ? memset(bytes, value, count) : nullptr);
    command->txn.flags = MEM_SHAREABLE;
    if (mem_has_request_data(op))
        command->txn.dtype = DTYPE_U8;
    return command;
}

struct driver_command *home_run_command(struct nw_module *driver, enum mem_op op, uint64_t address, uint32_t count,
                                        uint8_t value, enum mem_hint hint)
{
    struct driver_command *command = home_send_command(driver, op, address, count, value);
    command->txn.hint = hint;
    rig_run(driver->sim);
    EXPECT_EQUAL(command->response_count, 1);
    return command;
}
