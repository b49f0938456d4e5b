/* Tasks from their submission to their end. Each target's kinds of task build on these. */
#pragma once

#include "testbench/runtime/core.h"

constexpr int64_t MAX_BLOCKS = 1 << 20;

/* A task with no cores, whose one reference is the caller's. It follows `options->after` and the last task of
 * `queue`, which may be null. Null after a failure. */
struct nw_task *create_task(struct nw_runtime *runtime, const struct nw_task_options *options,
                            const struct nw_task_queue *queue);
/* Takes the caller's reference on a failure. If the chip lacks the cores, that is the only failure that leaves the
 * status unset, for the caller to describe. */
[[nodiscard]] bool submit_task(struct nw_task *task);

void free_tasks(struct nw_runtime *runtime);
