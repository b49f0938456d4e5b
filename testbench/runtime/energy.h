/* The energy of a run so far. */
#pragma once

#include "testbench/runtime/runtime.h"

/* Returns a new Jansson object like the summary's `energy_j`, up to the end of the last task that is done. The chip
 * must be built. */
struct json_t *nw_runtime_collect_energy(const struct nw_runtime *runtime);
