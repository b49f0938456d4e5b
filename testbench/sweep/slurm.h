/* Runs a sweep's shards as Slurm job arrays, through sbatch, squeue, scancel and scontrol.
 *
 * The job name derives from the output directory, so a sweep finds the tasks of an earlier attempt without any
 * stored job id. */
#pragma once

#include "testbench/sweep/sweep.h"

typedef NW_VEC(const char *) slurm_arguments;

struct slurm_config {
    size_t task_count, cpus_per_task; /* `task_count` is the number of tasks if no point is complete */
    slurm_arguments sbatch_options;   /* the user's */
    slurm_arguments sweep_options;    /* for each task, besides its shard and job count */
};

/* Fails if the script, or the log of one of `task_count` tasks, would overwrite a file that npuwave did not generate.
 */
[[nodiscard]] bool slurm_check_output_directory(const char *directory, size_t task_count, struct nw_error *error);

/* These fail if a Slurm command fails. Those that wait cancel the tasks when sweep->loop is interrupted. */

/* Waits until the sweep has no task in the queue. */
[[nodiscard]] bool slurm_wait_for_tasks(const struct sweep *sweep, struct nw_error *error);
/* Cancels the tasks, then waits likewise. */
[[nodiscard]] bool slurm_cancel(const struct sweep *sweep, struct nw_error *error);
/* Submits the shards that have a point with no record, if there are any, and waits for them. */
bool slurm_run(const struct sweep *sweep, const struct slurm_config *config, struct nw_error *error);
