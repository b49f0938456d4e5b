/* The ranges that a core's SIMT DCache may hold. Its lines are not tracked: every range that a fork has
 * accessed counts as cached until the cache is invalidated. */
#include <stdlib.h>

#include "sync/checker/state.h"

/* The GM ranges that one access of a kernel has read or written. */
struct cached_ranges {
    struct vector_clock *clock; /* at the read; null for a write */
    struct cached_ranges *next;
    size_t count;
    struct footprint footprints[];
};

void add_cached_ranges(struct checker *checker, struct cached_ranges **list, const struct operand *operands,
                       size_t count, const struct vector_clock *clock)
{
    struct cached_ranges *ranges = nw_alloc(1, sizeof(*ranges) + count * sizeof(*ranges->footprints));
    vector_clock_join(&checker->clocks, &ranges->clock, clock);
    for (const struct operand *operand = operands; ranges->count < count; operand++)
        ranges->footprints[ranges->count++] = get_operand_footprint(operand);
    ranges->next = *list;
    *list = ranges;
}

void move_cached_ranges(struct cached_ranges **destination, struct cached_ranges **source)
{
    while (*source) {
        struct cached_ranges *ranges = *source;
        *source = ranges->next;
        ranges->next = *destination;
        *destination = ranges;
    }
}

void clear_cached_ranges(struct checker *checker, struct cached_ranges **list)
{
    while (*list) {
        struct cached_ranges *ranges = *list;
        *list = ranges->next;
        vector_clock_delete(&checker->clocks, ranges->clock);
        free(ranges);
    }
}

void clear_simt_caches(struct checker *checker)
{
    for (struct core *core = checker->cores; core < checker->cores + checker->options.core_count; core++) {
        clear_cached_ranges(checker, &core->fork_reads);
        clear_cached_ranges(checker, &core->fork_stores);
    }
}

void publish_fork_stores(struct checker *checker, const struct thread *thread, const struct cached_ranges *list,
                         const struct vector_clock *clock, uint64_t epoch)
{
    for (const struct cached_ranges *ranges = list; ranges; ranges = ranges->next) {
        for (size_t i = 0; i < ranges->count; i++) {
            find_gm_writes(checker, ranges->footprints[i]);
            NW_EACH (store, &checker->found)
                if ((*store)->thread == thread->index && (*store)->visible_epoch == NOT_YET_VISIBLE &&
                    is_access_before(*store, (*store)->epoch, clock))
                    (*store)->visible_epoch = nw_max(epoch, (*store)->epoch);
        }
    }
}

bool can_fork_read_stale_data(const struct thread *thread, const struct access *write, struct byte_range common)
{
    struct footprint lines =
        footprint_make_range(common.start / MEM_SECTOR * MEM_SECTOR, nw_round_up(common.end, MEM_SECTOR));
    for (const struct cached_ranges *ranges = thread->core->fork_reads; ranges; ranges = ranges->next) {
        if (is_access_before(write, write->visible_epoch, ranges->clock))
            continue;
        for (size_t i = 0; i < ranges->count; i++)
            if (footprint_find_overlap(&lines, &ranges->footprints[i], &(struct byte_range){}))
                return true;
    }
    return false;
}
