/* DumpTensor and asc_dump. */
#pragma once

#include "testbench/frontends/ascendc/state.h"

/* Prints those of the vector function that has just ended. */
void print_deferred_dumps(struct device_core *device);
