#include "sync/checker/interval_tree.h"

/* A hash of the node's address. It decides only the shape of the tree, never the order of results. */
static uint64_t get_priority(const struct interval *node)
{
    return nw_random(&(uint64_t){(uintptr_t)node});
}

static bool is_after(const struct interval *a, const struct interval *b, interval_compare_fn *compare)
{
    return a->start != b->start ? a->start > b->start : compare(a, b) > 0;
}

static struct interval *update_subtree_end(struct interval *node)
{
    node->subtree_end = node->end;
    for (int side = 0; side < 2; side++)
        if (node->children[side])
            node->subtree_end = nw_max(node->subtree_end, node->children[side]->subtree_end);
    return node;
}

struct interval *interval_tree_insert(struct interval *tree, struct interval *node, interval_compare_fn *compare)
{
    if (!tree) {
        node->children[0] = node->children[1] = nullptr;
        node->subtree_end = node->end;
        return node;
    }
    bool side = is_after(node, tree, compare);
    struct interval *child = tree->children[side] = interval_tree_insert(tree->children[side], node, compare);
    if (child != node || get_priority(child) <= get_priority(tree)) {
        tree->subtree_end = nw_max(tree->subtree_end, node->end);
        return tree;
    }
    tree->children[side] = child->children[!side];
    child->children[!side] = update_subtree_end(tree);
    return update_subtree_end(child);
}

static struct interval *join_trees(struct interval *low, struct interval *high)
{
    if (!low || !high)
        return low ? low : high;
    if (get_priority(low) > get_priority(high)) {
        low->children[1] = join_trees(low->children[1], high);
        return update_subtree_end(low);
    }
    high->children[0] = join_trees(low, high->children[0]);
    return update_subtree_end(high);
}

struct interval *interval_tree_remove(struct interval *tree, const struct interval *node, interval_compare_fn *compare)
{
    if (tree == node)
        return join_trees(tree->children[0], tree->children[1]);
    bool side = is_after(node, tree, compare);
    tree->children[side] = interval_tree_remove(tree->children[side], node, compare);
    return tree->subtree_end == node->end ? update_subtree_end(tree) : tree;
}

struct interval *interval_tree_find_floor(struct interval *tree, const struct interval *key,
                                          interval_compare_fn *compare)
{
    struct interval *floor = nullptr;
    while (tree) {
        int comparison = tree->start != key->start ? tree->start < key->start ? -1 : 1 : compare(tree, key);
        if (!comparison)
            return tree;
        floor = comparison < 0 ? tree : floor;
        tree = tree->children[comparison < 0];
    }
    return floor;
}

/* `start` is that of the first burst that the nodes of `tree` could overlap. */
static void collect_overlapping_nodes(struct interval *tree, const struct footprint *footprint, uint64_t start,
                                      uint64_t end, interval_list *found)
{
    for (; tree && tree->subtree_end > start; tree = tree->children[1]) {
        __builtin_prefetch(tree->children[1]);
        if (tree->children[0])
            collect_overlapping_nodes(tree->children[0], footprint, start, end, found);
        if (tree->start >= end)
            return;
        if (tree->start >= start + footprint->bytes)
            start = footprint_find_next_burst(footprint, tree->start);
        if (tree->end > start)
            nw_push(found, tree);
    }
}

void interval_tree_find_overlapping(struct interval *tree, const struct footprint *footprint, interval_list *found)
{
    collect_overlapping_nodes(tree, footprint, footprint->start, footprint_get_end(footprint), found);
}
