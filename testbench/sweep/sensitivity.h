/* Sensitivity of a run's time to each latency and depth: a sweep that perturbs one at a time, down and up. */
#pragma once

#include "testbench/sweep/results.h"

constexpr int SENSITIVITY_DEFAULT_SEED_COUNT = 8;

/* Adds each perturbation's effect on the time to its record, and sorts the points by it. Call between seeds_aggregate
 * and results_finalize. */
void sensitivity_rank(struct results *results, struct grid *grid);

/* Prints the top of the ranking. */
void sensitivity_print(const struct results *results, FILE *stream);
