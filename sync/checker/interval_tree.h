/* An intrusive interval tree: a treap in the order of `start`, with the greatest `end` of each subtree. */
#pragma once

#include "model/base/alloc.h"
#include "sync/checker/footprint.h"

struct interval {
    struct interval *children[2];
    uint64_t subtree_end, start, end;
};

/* Orders intervals with the same `start`. */
typedef int interval_compare_fn(const struct interval *a, const struct interval *b);

#define RETURN_IF_DIFFERENT(a, b, field) \
    if ((a)->field != (b)->field)        \
    return (a)->field < (b)->field ? -1 : 1

/* Each returns the new root. */
[[nodiscard]] struct interval *interval_tree_insert(struct interval *tree, struct interval *node,
                                                    interval_compare_fn *compare);
[[nodiscard]] struct interval *interval_tree_remove(struct interval *tree, const struct interval *node,
                                                    interval_compare_fn *compare);

/* Returns the last node that is not after `key`, or null. */
struct interval *interval_tree_find_floor(struct interval *tree, const struct interval *key,
                                          interval_compare_fn *compare);

/* Appends, in order, the nodes that overlap a burst of `footprint`. */
typedef NW_VEC(struct interval *) interval_list;
void interval_tree_find_overlapping(struct interval *tree, const struct footprint *footprint, interval_list *found);
