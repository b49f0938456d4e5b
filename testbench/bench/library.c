/* A testbench in C, timed end to end: it builds pairs of a traffic generator and a DRAM channel, runs them and reads a
 * statistic. Usage: bench_library CHANNELS COMMANDS */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bus/classes.h"
#include "mem/classes.h"
#include "model/engine/loop.h"
#include "model/protocol/mem.h"

static void add_channel(struct nw_netlist *netlist, const struct nw_clock_spec *clock, uint64_t index,
                        uint64_t command_count)
{
    enum { SOURCE, MEMORY, SETTINGS, SOURCE_REQ, MEMORY_REQ, MEMORY_RSP, SOURCE_RSP, TEXT_COUNT };
    char *texts[TEXT_COUNT] = {
        nw_format("source%" PRIu64, index),
        nw_format("memory%" PRIu64, index),
        nw_format("count=%" PRIu64 " seed=%" PRIu64 " pattern=random span=1GiB read_share=67", command_count, index),
        nw_format("source%" PRIu64 ".req", index),
        nw_format("memory%" PRIu64 ".req", index),
        nw_format("memory%" PRIu64 ".rsp", index),
        nw_format("source%" PRIu64 ".rsp", index),
    };
    nw_add(netlist, &traffic_class, texts[SOURCE], clock, texts[SETTINGS]);
    nw_add(netlist, &dram_class, texts[MEMORY], clock, "");
    nw_connect(netlist, texts[SOURCE_REQ], texts[MEMORY_REQ], 1, 16);
    nw_connect(netlist, texts[MEMORY_RSP], texts[SOURCE_RSP], 1, 64);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        free(texts[i]);
}

static bool run_commands(struct nw_sim *sim, uint64_t command_count, struct nw_error *error)
{
    struct nw_loop *loop = nw_loop_new();
    bool finished = loop && nw_loop_run(loop, sim) == NW_IDLE;
    nw_loop_free(loop);
    uint64_t bytes;
    return nw_sim_stat(sim, "traffic.bytes", &bytes, error) &&
           ((finished && bytes == command_count * MEM_LINE) ||
            nw_fail(error, "the run stopped early: traffic.bytes is %" PRIu64 ", expected %" PRIu64, bytes,
                    command_count * MEM_LINE));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: bench_library CHANNELS COMMANDS\n", stderr);
        return EXIT_FAILURE;
    }
    uint64_t channel_count = strtoull(argv[1], nullptr, 10), command_count = strtoull(argv[2], nullptr, 10);
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1600MHz");
    for (uint64_t index = 0; index < channel_count; index++)
        add_channel(netlist, clock, index, command_count);
    struct nw_sim *sim = nw_sim_new(netlist, 0);
    struct nw_error error = netlist->error;
    nw_netlist_free(netlist);

    bool ok = sim && run_commands(sim, channel_count * command_count, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.text);
    nw_sim_free(sim);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
