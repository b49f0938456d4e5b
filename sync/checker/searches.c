/* Searches of the history for the accesses that conflict with one.
 *
 * Every block of a task may read or atomically update the same bytes, and each leaves an entry. So that the blocks of
 * a dependent task do not all visit them all, `checker->settled` has the footprints in which a task has found only
 * its predecessors. */
#include "sync/checker/state.h"

constexpr size_t MIN_SETTLED_COUNT = 128;

/* Appends to `checker->found` the settled footprints that may overlap, and returns the index of the first. */
static size_t find_settled(struct checker *checker, enum access_class class, const struct footprint *footprint)
{
    size_t first = checker->found.count;
    if (checker->settled.count)
        history_find_overlapping(&checker->settled, class, footprint, &checker->found);
    return first;
}

void find_concurrent_accesses(struct checker *checker, enum access_class class, const struct footprint *footprint,
                              uint64_t run)
{
    struct access_search *found = &checker->found;
    uint64_t task = run >> RUN_BLOCK_BITS;
    size_t first = find_settled(checker, class, footprint);
    bool is_settled = false;
    while (found->count > first) {
        const struct access *settled = found->at[--found->count];
        is_settled |= settled->run == task && footprint_is_superset(&settled->footprint, footprint);
    }
    if (is_settled)
        return;
    history_find_overlapping(&checker->gm, class, footprint, found);
    if (found->count - first < MIN_SETTLED_COUNT || !find_task(checker, task))
        return;
    for (size_t i = first; i < found->count; i++)
        if (!vector_clock_has_mark(find_task(checker, task)->start_clock, found->at[i]->run >> RUN_BLOCK_BITS))
            return;
    struct access settled = {.footprint = *footprint, .run = task, .kind = found->at[first]->kind};
    history_insert_access(&checker->settled, &checker->clocks, &settled, nullptr);
}

static void find_class(struct checker *checker, const struct history *history, enum access_class class,
                       const struct access *access)
{
    if (history == &checker->gm)
        find_concurrent_accesses(checker, class, &access->footprint, access->run);
    else if (history->extents[class])
        history_find_overlapping(history, class, &access->footprint, &checker->found);
}

void find_conflicting_accesses(struct checker *checker, const struct history *history, const struct access *access)
{
    checker->found.count = 0;
    if (history == &checker->gm && checker->settled.count) {
        find_settled(checker, access_get_class(access), &access->footprint);
        while (checker->found.count)
            history_remove_access(&checker->settled, &checker->clocks, checker->found.at[--checker->found.count]);
    }
    /* Reads come first, as in an instruction, so that a message does not depend on which instruction starts first. */
    if (!is_read_only(access->kind))
        find_class(checker, history, CLASS_READS, access);
    history_find_overlapping(history, CLASS_WRITES, &access->footprint, &checker->found);
    if (access->kind != ACCESS_ATOMIC && access->kind != ACCESS_LOADS)
        find_class(checker, history, CLASS_ATOMICS, access);
}
