/* -dc: device functions and variables that other files use. Each kind of core has its own, so their names get a suffix.
 */
#pragma once

#include "testbench/frontends/ascendc/lowering/lowering.h"

/* While symbols still have their linkage. Returns whether the file was compiled with -dc. */
bool rename_exports(const struct lowering *lowering);
/* Once all others are internal. */
void publish_exports(const struct lowering *lowering);
