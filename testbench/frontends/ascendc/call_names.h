#pragma once

#include "model/engine/sim.h"

/* Findings name calls as Lua scenarios do. This gives each message so far Ascend C's names instead. */
void translate_call_names(struct nw_sim *sim);
