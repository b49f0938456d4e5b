/* Runs numbered jobs, each in a forked process, so that a crash or a hang affects no other job. */
#pragma once

#include <jansson.h>

#include "model/engine/loop.h"

struct job_result {
    size_t job;
    json_t *report; /* valid during the callback; null if the worker died before sending all of it */
    int signal;     /* the signal that terminated the worker, or 0 */
    bool timed_out; /* the worker was killed at its deadline */
};

struct pool_config {
    size_t job_count, worker_count;
    double timeout_s; /* for one job; 0 for no limit */
    /* Called in the worker. */
    json_t *(*run_job)(void *context, size_t job);
    /* Called in the parent when a job ends. After it returns false, no more jobs are started. */
    bool (*handle_result)(void *context, const struct job_result *result);
    void *context;
};

/* Starts jobs in order, and returns when all workers have exited. An interruption of `loop` is forwarded to them.
 * Fails if no process can be created. */
[[nodiscard]] bool pool_run(struct nw_loop *loop, const struct pool_config *config, struct nw_error *error);
