/* L2's `untimed` callback. */
#pragma once

#include "mem/home/l2.h"

void l2_untimed(struct nw_module *module, void *untimed);
