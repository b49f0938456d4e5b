/* L2 for `--fast`: the same tags, victims and bytes, with fills and write-backs that take effect at once. */
#pragma once

#include "mem/home/l2.h"

void l2_plan_flow(struct nw_module *module, void *plan);
