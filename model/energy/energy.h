/* Energy, as a function of the modules' statistics and the elapsed time. Its classes have no ports and never step. */
#pragma once

#include <jansson.h>

#include "model/engine/sim.h"

extern const struct nw_class energy_term_class;
extern const struct nw_class dram_energy_class;

/* Returns an object with the joules up to `end`: "total", and a key for each class of the simulated hardware. */
json_t *energy_collect(const struct nw_sim *sim, nw_time end);
