/* Chips that are loaded once for many forked runs, since evaluating a netlist takes longer than a short run.
 *
 * The chip that a run needs is known only when its scenario executes. So a worker reports its cache misses, and the
 * parent loads those chips for the workers that it forks later. */
#pragma once

#include <jansson.h>

#include "testbench/session/chip.h"

struct netlist_cache_entry {
    json_t *key;                /* the chip's name, then the name and value of each setting of its file's params */
    struct nw_overrides params; /* those settings; their strings belong to `key` */
    struct chip chip;           /* zeroed after it is moved out, or if loading failed */
};

/* Zero-initialize it. */
struct netlist_cache {
    NW_VEC(struct netlist_cache_entry) entries;
    json_t *missed_keys;    /* array of the keys that missed in this process; may be null */
    json_t *requested_keys; /* set of the keys that have missed in any worker; may be null */
};

/* Equivalent to chip_load, but moves the chip out of `cache` on a hit. `cache` may be null. */
[[nodiscard]] bool netlist_cache_load_chip(struct netlist_cache *cache, struct chip *chip, const char *name,
                                           struct nw_overrides settings, const struct plugins *plugins,
                                           struct nw_error *error);
/* Loads each of a worker's `missed_keys` that has also missed before, until the cache is full. */
void netlist_cache_fill(struct netlist_cache *cache, const json_t *missed_keys, const struct plugins *plugins);
void netlist_cache_release(struct netlist_cache *cache);
