/* The state that the energy classes share: the modules that an instance charges. */
#pragma once

#include "model/engine/sim.h"

struct energy_meter {
    struct nw_module base;
    const char *selector;
    NW_VEC(struct nw_module *) charged; /* all of one class */
    /* Returns the joules of all `charged` up to `end`. */
    double (*compute_joules)(const struct energy_meter *meter, nw_time end);
};

/* Whether `selector` is the class of `module`, or matches its path. */
bool energy_is_selected(const char *selector, const struct nw_module *module);
/* Fills `charged` from `selector`. Fails if the modules have different classes. */
bool energy_select_modules(struct energy_meter *meter, struct nw_error *error);
void energy_release_meter(struct nw_module *module);
/* Returns null if `class` has no such statistic. */
const struct nw_stat *energy_find_stat(const struct nw_class *class, const char *name);
