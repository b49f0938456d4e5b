/* Merges the accesses that no vector clock can distinguish any longer, so that a stream needs constant memory. */
#pragma once

#include "sync/checker/history.h"

constexpr int STREAM_SLOT_BITS = 10;

/* Counts the accesses that continue a regular stream, since compaction gains nothing on the others. */
struct compactor {
    size_t compacted_count; /* `history.count` after the last compaction */
    size_t regular_count;   /* since then */
    struct footprint streams[1 << STREAM_SLOT_BITS];
};

void compactor_record_access(struct compactor *compactor, const struct access *access);

static inline bool compactor_is_due(const struct compactor *compactor, const struct history *history)
{
    constexpr size_t MIN_COMPACTION_COUNT = 8192;
    return history->count >= MIN_COMPACTION_COUNT + 2 * compactor->compacted_count &&
           compactor->regular_count >= history->count / 4;
}

/* A merged write has no `clock`, so a poll that sees it cannot be ordered. The newest writes of each stream are
 * never merged, and none is if `keeps_clocks` is set. */
void compactor_merge_accesses(struct compactor *compactor, struct history *history, struct vector_clock_pool *pool,
                              bool keeps_clocks);
