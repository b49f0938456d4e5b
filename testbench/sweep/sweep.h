/* One run of a scenario for each point of a grid, in parallel. */
#pragma once

#include "testbench/session/run.h"
#include "testbench/sweep/journal.h"
#include "testbench/sweep/objectives.h"

struct sweep {
    struct run_options run; /* shared by all points; a traced point writes to its own subdirectory */
    size_t worker_count;
    struct nw_loop *loop;
    struct results *results;
    struct objectives *objectives;
    struct journal journal;
    json_t *printed_warnings; /* an object with a key for each warning that has been printed */
};

/* Both consider only the points of the journal's shard. */

/* Validates each value of each axis without simulating. Returns EXIT_OK if the sweep may start. */
[[nodiscard]] enum exit_status sweep_check(struct sweep *sweep, struct nw_error *error);
/* Runs the points that have no record yet, until all are complete, the loop is interrupted, or `error` is set. */
void sweep_run(struct sweep *sweep, struct nw_error *error);
/* Runs the `count` best points of a fast sweep in the detailed model, with the first seed, and adds the columns
 * "detailed_time_ns" and "detailed_status". Call after objectives_evaluate. */
void sweep_rerun_in_detail(const struct sweep *sweep, size_t count, struct nw_error *error);
