/* Netlist files: Lua that declares clocks, instances and connections. */
#pragma once

#include "model/engine/netlist.h"
#include "model/lua/sandbox/sandbox.h"

/* Runs a netlist file in a fresh sandbox, which then lists the file's params.
 *
 * Overrides named NAME or chip.NAME go to the file's param() calls, and are marked used if it has
 * one; the caller handles the unused ones. The others, class.param and path.param, are applied
 * in order and must match. An error is stored in `netlist->error`. */
bool nw_netlist_load(struct nw_netlist *netlist, struct nw_sandbox *sandbox, const char *path,
                     const struct nw_class *const *classes, struct nw_overrides overrides);

/* Returns the file's param that the override `name` sets, or null if it sets a module parameter. */
const char *nw_netlist_get_param_name(const char *name);
/* The last step of loading: applies the overrides of module parameters. */
bool nw_netlist_override_modules(struct nw_netlist *netlist, struct nw_overrides overrides);
