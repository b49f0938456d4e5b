/* The testbench's interface to a module of class `replayer`. */
#pragma once

#include "model/engine/module.h"

struct replay_totals {
    uint64_t requests, reads; /* completed */
    nw_uint128 read_time;     /* the sum of the times from a read's trace cycle to the departure of its response */
    nw_time end;              /* the latest response departure */
    bool unfinished;          /* some request was not sent, or had no response */
};

/* Opens the trace at `path` for replay from cycle 0. Any error, now or later, is stored in `error` and halts the run.
 */
[[nodiscard]] bool replayer_open(struct nw_module *module, const char *path, struct nw_error *error);
struct replay_totals replayer_close(struct nw_module *module);
