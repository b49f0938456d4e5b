/* The critical path up to an event, as time by counter. Paths share their prefixes, and a long prefix
 * is compacted into its totals, so that every pipe can keep a path through a run of any length. */
#pragma once

#include "model/base/alloc.h"
#include "model/engine/clock.h"

/* Reference-counted. The empty path is null. */
struct critical_path_node;

struct critical_path_node *critical_path_retain(struct critical_path_node *node);
void critical_path_release(struct nw_arena *arena, struct critical_path_node *node);

/* Returns a new reference; the caller keeps its reference to `parent`. `counter_count` exceeds every counter so far. */
[[nodiscard]] struct critical_path_node *critical_path_extend(struct nw_arena *arena, struct critical_path_node *parent,
                                                              size_t counter, size_t counter_count, nw_time time);

void critical_path_sum_times(const struct critical_path_node *node, nw_time *totals);
