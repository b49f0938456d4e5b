#include "traces/explain/critical_path.h"

#include <stdlib.h>

/* Compaction costs one step per counter, so the chain may grow longer when there are many counters. */
constexpr int MIN_COMPACTION_LENGTH = 256;
constexpr int COUNTERS_PER_EXTRA_NODE = 16;

struct critical_path_node {
    struct critical_path_node *parent;
    size_t reference_count, length;
    size_t counter; /* in a compacted node, the length of `totals` */
    nw_time time, *totals;
};

struct critical_path_node *critical_path_retain(struct critical_path_node *node)
{
    if (node)
        node->reference_count++;
    return node;
}

void critical_path_release(struct nw_arena *arena, struct critical_path_node *node)
{
    while (node && !--node->reference_count) {
        struct critical_path_node *parent = node->parent;
        free(node->totals);
        nw_arena_free_pooled(arena, node, sizeof(*node));
        node = parent;
    }
}

void critical_path_sum_times(const struct critical_path_node *node, nw_time *totals)
{
    for (; node && !node->totals; node = node->parent)
        totals[node->counter] += node->time;
    for (size_t counter = 0; node && counter < node->counter; counter++)
        totals[counter] += node->totals[counter];
}

/* Replaces the chain that ends at `node` by its totals. It works in place, since the totals are equal for every owner.
 */
static void compact_path(struct nw_arena *arena, struct critical_path_node *node, size_t counter_count)
{
    nw_time *totals = nw_alloc(counter_count, sizeof(*totals));
    critical_path_sum_times(node, totals);
    critical_path_release(arena, node->parent);
    *node = (struct critical_path_node){
        .reference_count = node->reference_count, .counter = counter_count, .totals = totals};
}

struct critical_path_node *critical_path_extend(struct nw_arena *arena, struct critical_path_node *parent,
                                                size_t counter, size_t counter_count, nw_time time)
{
    if (!time)
        return critical_path_retain(parent);
    if (parent && parent->length >= MIN_COMPACTION_LENGTH + counter_count / COUNTERS_PER_EXTRA_NODE)
        compact_path(arena, parent, counter_count);
    struct critical_path_node *node = nw_arena_alloc_pooled(arena, sizeof(*node));
    *node = (struct critical_path_node){
        critical_path_retain(parent), 1, parent ? parent->length + 1 : 1, counter, time, nullptr};
    return node;
}
