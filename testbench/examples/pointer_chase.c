/* A testbench in plain C: a module of its own reads one word after another from an SRAM, and the
 * measured latency is compared with the closed form. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "mem/classes.h"
#include "model/engine/loop.h"
#include "model/protocol/mem.h"

/* Sends a read after each response, until it has sent `requested` reads. */
struct chaser {
    struct nw_module base;
    struct mem_req_out req;
    struct mem_rsp_in rsp;
    uint64_t requested, sent;
    nw_cycle sent_at;
    uint64_t stride;
    uint64_t reads, waited;
};

static nw_cycle chaser_step(struct nw_module *module, nw_cycle now)
{
    struct chaser *chaser = NW_SELF(module, struct chaser);
    if (nw_ready(&chaser->rsp, now)) {
        struct mem_txn *response = nw_take(&chaser->rsp, now);
        chaser->reads++;
        chaser->waited += now - chaser->sent_at;
        nw_delete(module, response);
    }
    if (chaser->sent == chaser->reads && chaser->sent < chaser->requested && nw_can_send(&chaser->req, now)) {
        struct mem_txn *read = nw_new(module, struct mem_txn);
        mem_begin(read, MEM_READ, chaser->sent++ * chaser->stride, 8, nw_time_of(module, now));
        chaser->sent_at = now;
        nw_send(&chaser->req, read, now);
    }
    return NW_NEVER; /* the links wake it for a response or a credit */
}

static const struct nw_class chaser_class = {
    .name = "chaser",
    .help = "Reads one word at a time.",
    .size = sizeof(struct chaser),
    .step = chaser_step,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct chaser, req, mem_req, "Reads."),
        NW_PORT(struct chaser, rsp, mem_rsp, "Their responses.")),
    .params = NW_PARAMS(
        NW_PARAM(struct chaser, stride, NW_BYTES, "512", 8, 1 << 20, "From one address to the next.")),
    .stats = NW_STATS(
        NW_STAT(struct chaser, reads, NW_COUNT, "Reads completed."),
        NW_STAT(struct chaser, waited, NW_CYCLES, "The sum of their latencies.")),
    // clang-format on
};

constexpr int READ_COUNT = 1000;
constexpr int LINK_CYCLES = 3;
constexpr int MEMORY_CYCLES = 20; /* 10 ns at 2 GHz */

static struct nw_sim *build_simulation(struct nw_error *error)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "2GHz");
    nw_add(netlist, &chaser_class, "cpu", clock, "stride=4KiB");
    nw_add(netlist, &sram_class, "memory", clock, "size=4MiB latency=10ns");
    nw_connect(netlist, "cpu.req", "memory.req", LINK_CYCLES, 2);
    nw_connect(netlist, "memory.rsp", "cpu.rsp", LINK_CYCLES, 2);
    struct nw_sim *sim = nw_sim_new(netlist, 0);
    *error = netlist->error;
    nw_netlist_free(netlist);
    return sim;
}

static bool run_reads(struct nw_sim *sim, struct nw_error *error)
{
    struct nw_module *cpu = nw_sim_find(sim, "cpu");
    NW_SELF(cpu, struct chaser)->requested += READ_COUNT;
    nw_wake(cpu, nw_next_cycle(cpu));

    struct nw_loop *loop = nw_loop_new();
    bool finished = loop && nw_loop_run(loop, sim) == NW_IDLE;
    nw_loop_free(loop);
    return finished || nw_fail(error, "the run did not finish");
}

static bool report_latency(struct nw_sim *sim, struct nw_error *error)
{
    uint64_t bytes, waited, expected = 2 * LINK_CYCLES + MEMORY_CYCLES;
    if (!nw_sim_stat(sim, "sram.bytes", &bytes, error) || !nw_sim_stat(sim, "cpu.waited", &waited, error))
        return false;
    printf("%" PRIu64 " B in %.0f ns, %.1f cycles a read\n", bytes, nw_ns(nw_now(sim)), (double)waited / READ_COUNT);
    return waited == READ_COUNT * expected ||
           nw_fail(error, "total read latency is %" PRIu64 " cycles, expected %" PRIu64, waited, READ_COUNT * expected);
}

int main(void)
{
    struct nw_error error = {};
    struct nw_sim *sim = build_simulation(&error);
    bool ok = sim && run_reads(sim, &error) && report_latency(sim, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.text);
    nw_sim_free(sim);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
