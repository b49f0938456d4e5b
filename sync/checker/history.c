/* In GM an access is in one of three indexes, so that a search costs little more than its true overlaps:
 * - within one page: in that page's tree, which a hash table finds;
 * - strided: in a stride group, whose tree is keyed by column, since the extents of column tiles all overlap;
 * - otherwise, and in every other memory: in the tree of extents. */
#include "sync/checker/history.h"

#include <stdlib.h>

constexpr uint64_t PAGE_BYTES = 4096;
/* An access that would add a stride group to this many overlapping ones is stored burst by burst. */
constexpr size_t MAX_OVERLAPPING_GROUPS = 24;

/* The accesses of one stride whose extents have the same power of two, and start in one aligned range of that size. */
struct stride_group {
    struct interval node; /* covers their extents */
    uint64_t stride;
    struct interval *columns;
};

/* The root of an empty page, since a hash table entry cannot be null. */
static const struct interval empty_page;

static int compare_footprints(const struct access *a, const struct access *b)
{
    RETURN_IF_DIFFERENT(a, b, footprint.start);
    RETURN_IF_DIFFERENT(a, b, thread);
    RETURN_IF_DIFFERENT(a, b, kind);
    RETURN_IF_DIFFERENT(a, b, variant);
    RETURN_IF_DIFFERENT(a, b, footprint.bytes);
    RETURN_IF_DIFFERENT(a, b, footprint.bursts);
    RETURN_IF_DIFFERENT(a, b, footprint.stride);
    RETURN_IF_DIFFERENT(a, b, displaced);
    return 0;
}

static int compare_accesses(const struct interval *first, const struct interval *second)
{
    const struct access *a = (const struct access *)first, *b = (const struct access *)second;
    int comparison = compare_footprints(a, b);
    return comparison || !a->displaced ? comparison : (a->run > b->run) - (a->run < b->run);
}

static int compare_groups(const struct interval *first, const struct interval *second)
{
    RETURN_IF_DIFFERENT(first, second, end);
    RETURN_IF_DIFFERENT((const struct stride_group *)first, (const struct stride_group *)second, stride);
    return 0;
}

static uint64_t make_page_key(uint64_t address, enum access_class class)
{
    return address / PAGE_BYTES * CLASS_COUNT + class;
}

static struct interval *get_page_root(const struct nw_hash_entry *page)
{
    return page->pointer == &empty_page ? nullptr : (struct interval *)page->pointer;
}

/* The tree that holds a footprint. */
struct position {
    struct interval *root;
    struct nw_hash_entry *page;
    struct stride_group *group;
};

static bool is_crowded(struct interval *groups, const struct interval *range)
{
    interval_list found = {};
    struct footprint extent = footprint_make_range(range->start, range->end);
    interval_tree_find_overlapping(groups, &extent, &found);
    free(found.at);
    return found.count >= MAX_OVERLAPPING_GROUPS;
}

/* Creates the group if needed. Returns null if there is none, and too many others. */
static struct stride_group *get_stride_group(struct interval **groups, struct nw_arena *arena,
                                             const struct footprint *footprint)
{
    uint64_t size = UINT64_C(2) << (63 - __builtin_clzll(footprint_get_end(footprint) - footprint->start - 1));
    uint64_t start = footprint->start & -size;
    struct stride_group key = {.node = {.start = start, .end = start + 2 * size}, .stride = footprint->stride};
    struct interval *floor = interval_tree_find_floor(*groups, &key.node, compare_groups);
    if (floor && floor->start == start && !compare_groups(floor, &key.node))
        return (struct stride_group *)floor;
    if (is_crowded(*groups, &key.node))
        return nullptr;
    struct stride_group *group = nw_arena_alloc_pooled(arena, sizeof(*group));
    *group = key;
    *groups = interval_tree_insert(*groups, &group->node, compare_groups);
    return group;
}

/* Sets the range of `access->node`. Returns false if the access needs a stride group and cannot have one. */
static bool find_position(struct history *history, struct nw_arena *arena, struct access *access,
                          struct position *position)
{
    const struct footprint *footprint = &access->footprint;
    enum access_class class = access_get_class(access);
    uint64_t start = access->node.start = footprint->start, end = access->node.end = footprint_get_end(footprint);
    *position = (struct position){.root = history->extents[class]};
    if (history->is_global && start / PAGE_BYTES == (end - 1) / PAGE_BYTES) {
        struct byte_range *range = &history->paged_ranges[class];
        *range = (struct byte_range){range->end ? nw_min(range->start, start) : start, nw_max(range->end, end)};
        history->pages = nw_hash_reserve(history->pages, 1);
        position->page = nw_hash_insert(history->pages, make_page_key(start, class), nullptr, nullptr);
        position->root = get_page_root(position->page);
    } else if (history->is_global && footprint->bursts > 1) {
        position->group = get_stride_group(&history->stride_groups[class], arena, footprint);
        if (!position->group)
            return false;
        position->root = position->group->columns;
        access->node.start = start % footprint->stride;
        access->node.end = access->node.start + footprint->bytes;
    }
    return true;
}

static void set_root(struct history *history, struct nw_arena *arena, enum access_class class, struct position position)
{
    if (position.page) {
        position.page->pointer = position.root ? position.root : &empty_page;
    } else if (!position.group) {
        history->extents[class] = position.root;
    } else if (position.root) {
        position.group->columns = position.root;
    } else {
        history->stride_groups[class] =
            interval_tree_remove(history->stride_groups[class], &position.group->node, compare_groups);
        nw_arena_free_pooled(arena, position.group, sizeof(*position.group));
    }
}

static void search_pages(const struct history *history, enum access_class class, const struct footprint *footprint,
                         interval_list *found)
{
    struct byte_range range = history->paged_ranges[class];
    uint64_t start = nw_max(range.start, footprint->start), end = nw_min(range.end, footprint_get_end(footprint));
    if (start >= end)
        return;
    struct nw_hash_table *pages = history->pages;
    if (nw_min((end - start) / PAGE_BYTES, footprint->bursts * (footprint->bytes / PAGE_BYTES + 1)) > pages->capacity) {
        for (const struct nw_hash_entry *page = pages->entries; page < pages->entries + pages->capacity; page++)
            if (page->key % CLASS_COUNT == class)
                interval_tree_find_overlapping(get_page_root(page), footprint, found);
        return;
    }
    while (start < end && (start = nw_max(start, footprint_find_next_burst(footprint, start))) < end) {
        const struct nw_hash_entry *page = nw_hash_find(pages, make_page_key(start, class), nullptr, nullptr);
        interval_tree_find_overlapping(get_page_root(page), footprint, found);
        start = (start / PAGE_BYTES + 1) * PAGE_BYTES;
    }
}

/* The columns of `footprint` in rows of `stride` bytes. They repeat, as a burst may wrap into the next row. */
static struct footprint compute_columns(const struct footprint *footprint, uint64_t stride)
{
    uint64_t period = stride;
    for (uint64_t other = footprint->bursts > 1 ? footprint->stride : 0; other;) {
        uint64_t remainder = period % other;
        period = other;
        other = remainder;
    }
    if (footprint->bytes >= period)
        return footprint_make_range(0, 2 * stride);
    return footprint_make_strided(footprint->start % period, footprint->bytes, period, 2 * stride / period);
}

static void search_stride_group(const struct stride_group *group, const struct footprint *footprint,
                                interval_list *found)
{
    struct footprint columns = compute_columns(footprint, group->stride);
    interval_tree_find_overlapping(group->columns, &columns, found);
    if (columns.start + columns.bytes <= columns.stride)
        return;
    /* The wrapped part of the burst before the first, without the accesses that were found above. */
    struct footprint wrapped = footprint_make_range(0, columns.start + columns.bytes - columns.stride);
    size_t count = found->count;
    interval_tree_find_overlapping(group->columns, &wrapped, found);
    for (size_t i = count; i < found->count; i++)
        if (found->at[i]->end <= columns.start)
            found->at[count++] = found->at[i];
    found->count = count;
}

void history_find_overlapping(const struct history *history, enum access_class class, const struct footprint *footprint,
                              struct access_search *found)
{
    found->nodes.count = 0;
    if (history->extents[class])
        interval_tree_find_overlapping(history->extents[class], footprint, &found->nodes);
    if (history->is_global) {
        search_pages(history, class, footprint, &found->nodes);
        found->groups.count = 0;
        interval_tree_find_overlapping(history->stride_groups[class], footprint, &found->groups);
        NW_EACH (group, &found->groups)
            search_stride_group((struct stride_group *)*group, footprint, &found->nodes);
    }
    NW_EACH (node, &found->nodes)
        nw_push(found, (struct access *)*node);
}

static struct access *find_same_footprint(struct interval *tree, const struct access *key)
{
    struct access *floor = (struct access *)interval_tree_find_floor(tree, &key->node, compare_accesses);
    return floor && !compare_footprints(floor, key) ? floor : nullptr;
}

static void add_access(struct history *history, struct nw_arena *arena, struct position *position,
                       const struct access *access)
{
    struct access *copy = nw_arena_alloc_pooled(arena, sizeof(*copy));
    *copy = *access;
    vector_clock_retain(copy->clock);
    position->root = interval_tree_insert(position->root, &copy->node, compare_accesses);
    history->count++;
}

static void free_access(struct vector_clock_pool *pool, struct access *access)
{
    if (access->clock)
        vector_clock_delete(pool, access->clock);
    nw_arena_free_pooled(pool->arena, access, sizeof(*access));
}

static void delete_access(struct history *history, struct vector_clock_pool *pool, struct position *position,
                          struct access *access)
{
    position->root = interval_tree_remove(position->root, &access->node, compare_accesses);
    free_access(pool, access);
    history->count--;
}

/* Keeps `earlier`, which is about to be replaced, unless it happens before `clock`. If it does, so may the accesses
 * that it displaced. */
static void displace_access(struct history *history, struct vector_clock_pool *pool, struct position *position,
                            struct access earlier, const struct vector_clock *clock)
{
    earlier.displaced = true;
    if (!is_access_before(&earlier, earlier.epoch, clock)) {
        const struct access *existing = find_same_footprint(position->root, &earlier);
        if (!existing || existing->run != earlier.run)
            add_access(history, pool->arena, position, &earlier);
        return;
    }
    earlier.run = UINT64_MAX;
    for (struct access *older;
         (older = find_same_footprint(position->root, &earlier)) && is_access_before(older, older->epoch, clock);)
        delete_access(history, pool, position, older);
}

void history_insert_access(struct history *history, struct vector_clock_pool *pool, const struct access *access,
                           const struct vector_clock *clock)
{
    struct access key = *access;
    struct position position;
    if (!find_position(history, pool->arena, &key, &position)) {
        const struct footprint *whole = &access->footprint;
        for (uint64_t burst = 0; burst < whole->bursts; burst++) {
            key.footprint = footprint_make_strided(whole->start + burst * whole->stride, whole->bytes, 0, 1);
            history_insert_access(history, pool, &key, clock);
        }
        return;
    }
    struct access *existing = find_same_footprint(position.root, &key);
    if (!existing || (key.displaced && existing->run != key.run)) {
        add_access(history, pool->arena, &position, &key);
    } else {
        bool is_newer = key.epoch >= existing->epoch;
        if (history->is_global && existing->run != key.run)
            displace_access(history, pool, &position, is_newer ? *existing : key, clock);
        if (is_newer) {
            vector_clock_retain(key.clock);
            if (existing->clock)
                vector_clock_delete(pool, existing->clock);
            key.node = existing->node;
            *existing = key;
        }
    }
    set_root(history, pool->arena, access_get_class(&key), position);
}

void history_remove_access(struct history *history, struct vector_clock_pool *pool, struct access *access)
{
    enum access_class class = access_get_class(access);
    struct position position;
    find_position(history, pool->arena, access, &position);
    delete_access(history, pool, &position, access);
    set_root(history, pool->arena, class, position);
}

void history_insert_part(struct history *history, struct vector_clock_pool *pool, struct access access,
                         const struct footprint *other, bool inside)
{
    const struct footprint whole = access.footprint;
    bool pending = false;
    for (uint64_t start = whole.start, end; start < footprint_get_end(&whole); start = end) {
        bool in_whole, in_other;
        end = nw_min(footprint_find_next_boundary(&whole, start, &in_whole),
                     footprint_find_next_boundary(other, start, &in_other));
        struct footprint segment = footprint_make_range(start, end);
        if (!in_whole || in_other != inside || (pending && footprint_try_merge(&access.footprint, &segment)))
            continue;
        if (pending)
            history_insert_access(history, pool, &access, nullptr);
        access.footprint = segment;
        pending = true;
    }
    if (pending)
        history_insert_access(history, pool, &access, nullptr);
}

void history_subtract_footprint(struct history *history, struct vector_clock_pool *pool, struct access *access,
                                const struct footprint *cut)
{
    struct access whole = *access;
    vector_clock_retain(whole.clock);
    history_remove_access(history, pool, access);
    if (!footprint_is_superset(cut, &whole.footprint))
        history_insert_part(history, pool, whole, cut, false);
    vector_clock_delete(pool, whole.clock);
}

/* Breadth first, so that the host's cache misses overlap. */
static void append_descendants(interval_list *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) {
        __builtin_prefetch(nodes->at[nw_min(i + 16, nodes->count - 1)]);
        for (int side = 0; side < 2; side++)
            if (nodes->at[i]->children[side])
                nw_push(nodes, nodes->at[i]->children[side]);
    }
}

static interval_list list_roots(struct interval *const roots[CLASS_COUNT])
{
    interval_list nodes = {};
    for (enum access_class class = 0; class < CLASS_COUNT; class++)
        if (roots[class])
            nw_push(&nodes, roots[class]);
    return nodes;
}

static interval_list list_stride_groups(const struct history *history)
{
    interval_list groups = list_roots(history->stride_groups);
    append_descendants(&groups);
    return groups;
}

access_list history_list_accesses(const struct history *history)
{
    interval_list nodes = list_roots(history->extents), groups = list_stride_groups(history);
    NW_EACH (group, &groups)
        nw_push(&nodes, ((struct stride_group *)*group)->columns);
    for (size_t i = 0; history->pages && i < history->pages->capacity; i++)
        if (get_page_root(&history->pages->entries[i]))
            nw_push(&nodes, get_page_root(&history->pages->entries[i]));
    append_descendants(&nodes);
    access_list accesses = {};
    NW_EACH (node, &nodes)
        nw_push(&accesses, (struct access *)*node);
    free(groups.at);
    free(nodes.at);
    return accesses;
}

void history_release_empty_pages(struct history *history)
{
    struct nw_hash_table *old_pages = history->pages;
    history->pages = nw_hash_reserve(nullptr, 1);
    for (size_t i = 0; old_pages && i < old_pages->capacity; i++) {
        const struct nw_hash_entry *page = &old_pages->entries[i];
        if (!get_page_root(page))
            continue;
        history->pages = nw_hash_reserve(history->pages, 1);
        *nw_hash_insert(history->pages, page->key, nullptr, nullptr) = *page;
    }
    free(old_pages);
}

void history_clear(struct history *history, struct vector_clock_pool *pool)
{
    access_list accesses = history_list_accesses(history);
    interval_list groups = list_stride_groups(history);
    for (size_t i = 0; i < accesses.count; i++) {
        nw_prefetch(accesses.at[nw_min(i + 16, accesses.count - 1)], sizeof(struct access));
        free_access(pool, accesses.at[i]);
    }
    NW_EACH (group, &groups)
        nw_arena_free_pooled(pool->arena, *group, sizeof(struct stride_group));
    free(accesses.at);
    free(groups.at);
    free(history->pages);
    *history = (struct history){.is_global = history->is_global};
}
