/* Finds the plugin that keeps the host's untimed accesses from reaching memory. */
#pragma once

#include "testbench/runtime/state.h"

/* For an access that no memory served. Fails, and names the module, if a plugin's class drops untimed accesses. */
bool check_untimed_callbacks(struct nw_runtime *runtime);
