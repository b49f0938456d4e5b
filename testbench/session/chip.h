/* A netlist file, loaded with the user's settings. */
#pragma once

#include "model/engine/netlist.h"
#include "testbench/session/plugins.h"

#define DEFAULT_CHIP "ascend950pr"

struct nw_loop;
struct nw_sandbox;

struct chip {
    struct nw_loop *loop; /* if set before chip_load, a signal or the timeout aborts loading */
    struct nw_netlist *netlist;
    struct nw_sandbox *sandbox; /* lists the file's params */
};

/* `name` is a path or the name of a built-in chip. `plugins` may be null. Call chip_free even on failure. */
[[nodiscard]] bool chip_load(struct chip *chip, const char *name, struct nw_overrides settings,
                             const struct plugins *plugins, struct nw_error *error);
void chip_free(struct chip *chip);

/* Fails if one of `settings` is unused, and suggests the closest param of `chip` or of `scenario`,
 * which may be null. */
[[nodiscard]] bool chip_check_settings_used(const struct chip *chip, const struct nw_sandbox *scenario,
                                            struct nw_overrides settings, struct nw_error *error);
