#include "sync/checker/compaction.h"

#include <stdlib.h>

constexpr size_t RETAINED_CLOCK_COUNT = 256; /* for each stream of writes */
constexpr size_t MIN_MERGED_COUNT = 4;       /* any two accesses of one size have a stride, by coincidence */

void compactor_record_access(struct compactor *compactor, const struct access *access)
{
    uint64_t hash = nw_random(&(uint64_t){(uint64_t)access->site << 32 | access->thread << 8 | access->kind});
    struct footprint *stream = &compactor->streams[hash % NW_LENGTH(compactor->streams)];
    if (stream->bursts && footprint_try_merge(stream, &access->footprint))
        compactor->regular_count += stream->bursts != 2;
    else
        *stream = access->footprint;
}

static int compare_streams(const struct access *a, const struct access *b)
{
    RETURN_IF_DIFFERENT(a, b, thread);
    RETURN_IF_DIFFERENT(a, b, run);
    RETURN_IF_DIFFERENT(a, b, site);
    RETURN_IF_DIFFERENT(a, b, related_site);
    RETURN_IF_DIFFERENT(a, b, kind);
    RETURN_IF_DIFFERENT(a, b, variant);
    RETURN_IF_DIFFERENT(a, b, op);
    RETURN_IF_DIFFERENT(a, b, lost);
    RETURN_IF_DIFFERENT(a, b, displaced);
    return 0;
}

static int compare_by_stream_and_epoch(const void *first, const void *second)
{
    const struct access *a = *(struct access *const *)first, *b = *(struct access *const *)second;
    int comparison = compare_streams(a, b);
    if (comparison)
        return comparison;
    RETURN_IF_DIFFERENT(a, b, epoch);
    RETURN_IF_DIFFERENT(a, b, footprint.start);
    RETURN_IF_DIFFERENT(a, b, footprint.bytes);
    RETURN_IF_DIFFERENT(a, b, footprint.bursts);
    RETURN_IF_DIFFERENT(a, b, footprint.stride);
    return 0;
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Whether some clock holds one of two epochs of `thread` and not the other. */
static bool can_distinguish(const key_list *known_epochs, uint32_t thread, uint64_t a, uint64_t b)
{
    size_t low = 0;
    for (size_t high = known_epochs->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (known_epochs->at[middle] < make_instruction_key(thread, nw_min(a, b)))
            low = middle + 1;
        else
            high = middle;
    }
    return low < known_epochs->count && known_epochs->at[low] < make_instruction_key(thread, nw_max(a, b));
}

static bool is_mergeable(const struct access *access)
{
    return !access->clock && access->visible_epoch != NOT_YET_VISIBLE;
}

/* Extends `merged`, a copy of the first of `accesses`, by its successors. Returns how many it then covers. */
static size_t extend_access(struct access *merged, struct access *const *accesses, size_t count,
                            const key_list *known_epochs)
{
    size_t merged_count = 1;
    for (; merged_count < count && is_mergeable(merged); merged_count++) {
        const struct access *next = accesses[merged_count];
        if (compare_streams(merged, next) || !is_mergeable(next) ||
            can_distinguish(known_epochs, merged->thread, merged->epoch, next->epoch) ||
            can_distinguish(known_epochs, merged->thread, merged->visible_epoch, next->visible_epoch) ||
            !footprint_try_merge(&merged->footprint, &next->footprint))
            break;
    }
    return merged_count;
}

static void delete_old_clocks(const access_list *accesses, struct vector_clock_pool *pool)
{
    for (size_t i = 0; i + RETAINED_CLOCK_COUNT < accesses->count; i++) {
        struct access *access = accesses->at[i];
        if (!compare_streams(access, accesses->at[i + RETAINED_CLOCK_COUNT]) && access->variant == VARIANT_PLAIN) {
            vector_clock_delete(pool, access->clock);
            access->clock = nullptr;
        }
    }
}

void compactor_merge_accesses(struct compactor *compactor, struct history *history, struct vector_clock_pool *pool,
                              bool keeps_clocks)
{
    access_list accesses = history_list_accesses(history);
    if (!accesses.at)
        return;
    qsort(accesses.at, accesses.count, sizeof(*accesses.at), compare_by_stream_and_epoch);
    if (!keeps_clocks)
        delete_old_clocks(&accesses, pool);
    key_list known_epochs = {};
    nw_push(&known_epochs, 0);
    vector_clock_list_known_epochs(pool, &known_epochs);
    qsort(known_epochs.at, known_epochs.count, sizeof(*known_epochs.at), compare_keys);

    NW_VEC(struct access) replacements = {};
    for (size_t i = 0; i < accesses.count;) {
        struct access merged = *accesses.at[i];
        size_t merged_count = extend_access(&merged, &accesses.at[i], accesses.count - i, &known_epochs);
        if (merged_count < MIN_MERGED_COUNT) {
            i++;
            continue;
        }
        nw_push(&replacements, merged);
        while (merged_count--)
            history_remove_access(history, pool, accesses.at[i++]);
    }
    NW_EACH (merged, &replacements)
        history_insert_access(history, pool, merged, nullptr);
    history_release_empty_pages(history);
    compactor->compacted_count = history->count;
    compactor->regular_count = 0;
    free(replacements.at);
    free(known_epochs.at);
    free(accesses.at);
}
