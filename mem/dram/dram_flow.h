/* A DRAM channel for `--fast`. Its rates are measured on a copy of its controller, so every timing rule counts. */
#pragma once

#include "mem/dram/controller.h"
#include "model/protocol/flow_memory.h"

struct dram_flow_times {
    struct flow_memory_times base;
    const struct dram_controller *controller;
    uint32_t queue_depths[2];                       /* of reads and writes */
    double command_activations[2][FLOW_SIZE_COUNT]; /* measured with `base.service` */
};

/* `latency_cycles` is what the module adds to the controller's. */
struct dram_flow_times *dram_create_flow_times(const struct dram_controller *controller, const uint32_t queue_depths[2],
                                               nw_cycle latency_cycles);

/* Estimates of the controller's statistics for the commands that a flow_memory has served. */
struct dram_flow_counts {
    uint64_t bursts, activations, read_cycles;
};

struct dram_flow_counts dram_count_flow_commands(const struct flow_memory *memory);
