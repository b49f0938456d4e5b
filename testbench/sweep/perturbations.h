/* The grid of a sensitivity sweep: each latency and depth of the modules and links, lower and higher. */
#pragma once

#include "testbench/session/run.h"
#include "testbench/sweep/grid.h"

/* Loads the scenario to find its chip. `only` is a glob of names, or null. Release `grid` even on failure. */
[[nodiscard]] bool sensitivity_init_grid(struct grid *grid, const struct run_options *options, const char *only,
                                         struct nw_error *error);
