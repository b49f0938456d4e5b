/* Combines the runs of each point, which differ only in their seed, into one record. */
#pragma once

#include "testbench/sweep/results.h"

#define STDDEV_SUFFIX "_stddev"

/* Removes the seeds from `grid` and `results`. Each number becomes its mean, and the group "spread" gets the standard
 * deviations of the time and the results. A point with a run that is not ok takes the record of its worst run. */
void seeds_aggregate(struct results *results, struct grid *grid, uint64_t first_seed);
