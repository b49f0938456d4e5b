/* The host's fill and peek take no simulated time, so they race with every task that is submitted and not yet
 * awaited: with both its past and its future accesses. */
#include "sync/checker/state.h"

static bool is_concurrent_with_host(struct checker *checker, const struct access *access)
{
    const struct checked_task *task = find_task(checker, access->run >> RUN_BLOCK_BITS);
    return task && !task->is_awaited && access->kind != ACCESS_CLOBBERS &&
           !is_access_before(access, access->epoch, checker->host_clock);
}

/* Merges `next` into `last`, so that a loop over a buffer, in either direction, needs one history entry. */
static bool extend_access(struct access *last, const struct access *next)
{
    if (last->site != next->site || last->kind != next->kind || last->run != next->run)
        return false;
    struct footprint lower = last->footprint.start <= next->footprint.start ? last->footprint : next->footprint;
    if (!footprint_try_merge(&lower,
                             last->footprint.start <= next->footprint.start ? &next->footprint : &last->footprint))
        return false;
    last->footprint = lower;
    return true;
}

static void flush_last_host_access(struct checker *checker)
{
    if (checker->last_host_access.run)
        history_insert_access(&checker->host_history, &checker->clocks, &checker->last_host_access, nullptr);
    checker->last_host_access.run = 0;
}

/* A peek of a lost store is a finding; a fill supersedes the store. */
static void check_lost_stores(struct checker *checker, const struct access *access)
{
    if (!checker->has_lost_stores)
        return;
    find_gm_writes(checker, access->footprint);
    NW_EACH (store, &checker->found) {
        struct byte_range common;
        if (!(*store)->lost || !footprint_find_overlap(&(*store)->footprint, &access->footprint, &common))
            continue;
        if (is_read_only(access->kind))
            report_host_read_of_lost_store(checker, common, *store, access->site);
        else
            history_subtract_footprint(&checker->gm, &checker->clocks, *store, &access->footprint);
    }
}

void check_host_access(struct checker *checker, const struct mem_access *access, nw_site site)
{
    /* Its `run` is the last task that was submitted before it. */
    struct access host_access = {.footprint = footprint_make_strided(access->address, access->bytes, 0, 1),
                                 .run = checker->retired_task_count + checker->tasks.count,
                                 .site = site,
                                 .kind = access->kind == ACCESS_PEEK ? ACCESS_READS : ACCESS_WRITES};
    check_lost_stores(checker, &host_access);
    if (!checker->unawaited_count)
        return;
    find_conflicting_accesses(checker, &checker->gm, &host_access);
    struct byte_range common;
    NW_EACH (earlier, &checker->found)
        if (is_concurrent_with_host(checker, *earlier) &&
            footprint_find_overlap(&(*earlier)->footprint, &host_access.footprint, &common))
            report_host_race(checker, common, *earlier, &host_access);
    if (!extend_access(&checker->last_host_access, &host_access)) {
        flush_last_host_access(checker);
        checker->last_host_access = host_access;
    }
}

void check_against_host(struct checker *checker, const struct access *access)
{
    flush_last_host_access(checker);
    if (!checker->host_history.count)
        return;
    find_conflicting_accesses(checker, &checker->host_history, access);
    struct byte_range common;
    NW_EACH (host_access, &checker->found)
        if (access->run >> RUN_BLOCK_BITS <= (*host_access)->run &&
            footprint_find_overlap(&(*host_access)->footprint, &access->footprint, &common))
            report_host_race(checker, common, access, *host_access);
}

void clear_host_accesses(struct checker *checker)
{
    checker->last_host_access.run = 0;
    history_clear(&checker->host_history, &checker->clocks);
}
