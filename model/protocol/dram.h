/* What a DRAM channel reports. */
#pragma once

#include "model/protocol/mem.h"

enum dram_command {
    DRAM_ACT,
    DRAM_PRE,
    DRAM_PRE_ALL,
    DRAM_RD,
    DRAM_WR,
    DRAM_RDA, /* with auto-precharge */
    DRAM_WRA,
    DRAM_REF_ALL,
    DRAM_REF_BANK,
    DRAM_POWER_DOWN,
    DRAM_POWER_UP,
    DRAM_COMMAND_COUNT,
};
extern const char *const dram_command_names[];

/* A controller schedules ahead and applies idle refreshes lazily, so `cycle` may be before or after the
 * time of the report, and reports need not be in cycle order. */
struct dram_command_event {
    nw_cycle cycle; /* of the channel's clock */
    enum dram_command command;
    uint32_t bank; /* within the channel; 0 for a command to all */
    uint32_t row, column;
};
extern const struct nw_topic dram_command_topic;

/* A cache has sent its own read, `fetch`, for the sectors that `cause` missed. */
struct fetch_event {
    const struct mem_txn *fetch, *cause;
};
extern const struct nw_topic fetch_topic;

/* Each request, as a channel accepts it. */
struct dram_request_event {
    const struct mem_txn *txn;
    nw_cycle cycle; /* of the channel's clock */
    uint32_t burst_size;
};
extern const struct nw_topic dram_request_topic;
