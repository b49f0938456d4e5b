#include "model/protocol/dram.h"

const struct nw_topic dram_command_topic = {"dram_command"};
const struct nw_topic dram_request_topic = {"dram_request"};
const struct nw_topic fetch_topic = {"fetch"};
const char *const dram_command_names[] = {"ACT", "PRE",   "PREab", "RD",  "WR",  "RDA",
                                          "WRA", "REFab", "REFpb", "PDE", "PDX", nullptr};
