/* The tasks that other calls than launch and submit create. */
#pragma once

#include "testbench/frontends/lua/options.h"

/* Submits an MLU's host copy, which takes the options `queue` and `after`. Returns the call's results. */
int submit_host_copy(const struct options *options, enum opcode call, const struct nw_copy *copy);
