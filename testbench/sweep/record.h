/* The record of one sweep point: a JSON object of groups, each an object of named values.
 *
 * "run" has status, message, time_ns and transactions; "results", "stats" and "read_stages_ns" are the summary's.
 * A record never depends on the host, so a run that reached the wall-clock timeout has no metrics. */
#pragma once

#include "testbench/session/run.h"
#include "testbench/sweep/pool.h"

/* Runs the scenario in this process, and returns its record. */
json_t *record_simulate(const struct run_options *options);
/* For a worker that sent no record. */
json_t *record_create_crashed(const struct job_result *result);
json_t *record_create_interrupted(void);
/* For a point that no shard has completed. */
json_t *record_create_missing(void);

const char *record_get_status(const json_t *record);
/* Whether a retry would have the same outcome. */
bool record_is_final(const json_t *record);
/* The point's contribution to the exit status of the sweep. */
enum exit_status record_get_exit_status(const json_t *record);
