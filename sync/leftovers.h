#pragma once

#include "model/engine/sim.h"

/* Reports a warning for each set that the completed `task` left unconsumed. */
void sync_report_leftovers(struct nw_sim *sim, uint64_t task);
