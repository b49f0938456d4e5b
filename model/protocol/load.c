#include "model/protocol/load.h"

const char *const load_kind_names[] = {"arithmetic", "outstanding", "port",   "link",    "home", "l2",
                                       "dram",       "dram_bank",   "buffer", "credits", nullptr};
