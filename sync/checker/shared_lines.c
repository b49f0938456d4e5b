/* The read-only cache that the N-dimensional copies of several cores share. Any read may have filled its line, and
 * only an invalidation that happens after that read and before a later one is sure to have dropped it between them. */
#include <stdlib.h>

#include "sync/checker/state.h"

/* An invalidation, or consecutive reads of one line that no invalidation is ordered between. */
struct cache_use {
    uint16_t thread;
    uint64_t run, epoch;        /* of the last */
    struct vector_clock *clock; /* at the first */
    uint64_t sequence;          /* of the last, among the uses of all shared caches */
};
typedef NW_VEC(struct cache_use) use_list;

/* The uses by one thread in its current task. The cache is emptied when the task changes. */
struct shared_cache_uses {
    uint64_t task;
    use_list invalidations;
    struct nw_hash_table *reads_by_line; /* of use_list */
};

static void free_uses(struct checker *checker, use_list *uses)
{
    NW_EACH (use, uses)
        vector_clock_delete(&checker->clocks, use->clock);
    free(uses->at);
}

void clear_shared_lines(struct checker *checker, struct thread *thread)
{
    struct shared_cache_uses *uses = thread->shared_cache_uses;
    if (!uses)
        return;
    for (size_t i = 0; uses->reads_by_line && i < uses->reads_by_line->capacity; i++) {
        use_list *reads = (use_list *)uses->reads_by_line->entries[i].pointer;
        if (reads)
            free_uses(checker, reads);
        free(reads);
    }
    free_uses(checker, &uses->invalidations);
    free(uses->reads_by_line);
    free(uses);
    thread->shared_cache_uses = nullptr;
}

/* Whether `use` precedes the instruction of `later`. The programs on a cache follow each other. */
static bool is_use_before(const struct cache_use *use, const struct cache_use *later)
{
    if (use->run != later->run || use->thread == later->thread)
        return use->sequence < later->sequence;
    return is_access_before(&(struct access){.thread = use->thread, .run = use->run}, use->epoch, later->clock);
}

static size_t count_uses_before(const use_list *uses, const struct cache_use *later)
{
    size_t low = 0;
    for (size_t high = uses->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (is_use_before(&uses->at[middle], later))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The uses by the cores of one cache, and the last invalidation by each that precedes a read, or null. */
struct sharers {
    const struct shared_cache_uses *uses[MAX_SUBS];
    const struct cache_use *invalidations[MAX_SUBS];
    size_t count;
};

static struct sharers find_sharers(const struct checker *checker, const struct thread *thread,
                                   const struct cache_use *read)
{
    struct sharers sharers = {};
    const struct core *core = thread->core, *end = checker->cores + checker->options.core_count;
    while (core > checker->cores && core[-1].config.block == core->config.block)
        core--;
    for (; core < end && core->config.block == thread->core->config.block && sharers.count < MAX_SUBS; core++) {
        const struct thread *other = thread + (core - thread->core) * PIPE_COUNT;
        const struct shared_cache_uses *uses = other->shared_cache_uses;
        if (!uses || other->cache != thread->cache || uses->task != thread->shared_cache_uses->task)
            continue;
        size_t count = count_uses_before(&uses->invalidations, read);
        sharers.invalidations[sharers.count] = count ? &uses->invalidations.at[count - 1] : nullptr;
        sharers.uses[sharers.count++] = uses;
    }
    return sharers;
}

static size_t count_invalidated_reads(const struct sharers *sharers, const use_list *reads)
{
    size_t count = 0;
    for (size_t i = 0; i < sharers->count; i++)
        if (sharers->invalidations[i])
            count = nw_max(count, count_uses_before(reads, sharers->invalidations[i]));
    return count;
}

static bool can_line_predate_write(const struct sharers *sharers, uint64_t line, const struct access *write)
{
    for (size_t i = 0; i < sharers->count; i++)
        if (sharers->invalidations[i] &&
            is_access_before(write, write->visible_epoch, sharers->invalidations[i]->clock))
            return false;
    for (size_t i = 0; i < sharers->count; i++) {
        struct nw_hash_table *table = sharers->uses[i]->reads_by_line;
        const use_list *reads = table ? nw_hash_find(table, line, nullptr, nullptr)->pointer : nullptr;
        size_t oldest = reads ? count_invalidated_reads(sharers, reads) : 0;
        if (reads && oldest < reads->count && !is_access_before(write, write->visible_epoch, reads->at[oldest].clock))
            return true;
    }
    return false;
}

static void check_stale_read(struct checker *checker, const struct thread *thread, const struct sharers *sharers,
                             const struct line_event *event)
{
    struct access read =
        make_access(thread, ACCESS_READS, footprint_make_strided(event->address, event->bytes, 0, 1), event->site);
    read.op = OP_ND_COPY;
    find_gm_writes(checker, read.footprint);
    NW_EACH (entry, &checker->found) {
        const struct access *write = *entry;
        struct byte_range common;
        if (is_effective_write(write) && footprint_find_overlap(&write->footprint, &read.footprint, &common) &&
            is_access_before(write, write->visible_epoch, thread->clock) &&
            can_line_predate_write(sharers, event->line, write))
            report_stale_line(checker, common, write, &read, thread->cache);
    }
}

static void append_use(struct checker *checker, struct thread *thread, use_list *uses, struct cache_use use)
{
    use.clock = vector_clock_retain(get_thread_snapshot(checker, thread));
    if (!uses->capacity) /* most lines need one entry */
        *uses = (use_list){.at = nw_alloc(1, sizeof(use)), .capacity = 1};
    nw_push(uses, use);
}

static void record_read(struct checker *checker, struct thread *thread, const struct sharers *sharers, uint64_t line,
                        struct cache_use read)
{
    struct shared_cache_uses *uses = thread->shared_cache_uses;
    uses->reads_by_line = nw_hash_reserve(uses->reads_by_line, 1);
    struct nw_hash_entry *entry = nw_hash_insert(uses->reads_by_line, line, nullptr, nullptr);
    if (!entry->pointer)
        entry->pointer = nw_alloc(1, sizeof(use_list));
    use_list *reads = (use_list *)entry->pointer;
    if (count_invalidated_reads(sharers, reads) == reads->count) {
        append_use(checker, thread, reads, read);
    } else {
        read.clock = reads->at[reads->count - 1].clock;
        reads->at[reads->count - 1] = read;
    }
}

void handle_shared_line_event(struct checker *checker, struct thread *thread, const struct line_event *event)
{
    bool invalidates = event->kind == LINE_DISCARDING && thread->op == OP_DCI_NDDMA;
    if (event->kind != LINE_READ && !invalidates)
        return;
    uint64_t task = thread->core->run >> RUN_BLOCK_BITS;
    if (!thread->shared_cache_uses || thread->shared_cache_uses->task != task) {
        clear_shared_lines(checker, thread);
        thread->shared_cache_uses = nw_alloc(1, sizeof(*thread->shared_cache_uses));
        thread->shared_cache_uses->task = task;
    }
    struct cache_use use = {thread->index, thread->core->run, thread->epoch, thread->clock,
                            ++checker->shared_use_count};
    if (invalidates) {
        append_use(checker, thread, &thread->shared_cache_uses->invalidations, use);
        return;
    }
    struct sharers sharers = find_sharers(checker, thread, &use);
    check_stale_read(checker, thread, &sharers, event);
    record_read(checker, thread, &sharers, event->line, use);
}
