/* The lines of scalar data caches, each with the vector clock of its fill. That determines whether a read of the line
 * may be stale, and whether its write-back may overwrite another writer's bytes.
 *
 * Another timing or capacity would evict other lines, so here a line stays until a dcci or a dci removes it. */
#include <stdlib.h>
#include <string.h>

#include "model/protocol/layout.h"
#include "sync/checker/state.h"

struct line {
    uint64_t address;
    struct vector_clock *fill_clock, *store_clock; /* at its fill, null while it is absent; at its last store */
    struct signal *signals;                        /* the writes whose values it holds */
    bool is_listed;                                /* in `cached_lines.listed` */
    bool is_dirty, is_bypassed;
    bool is_counted;  /* in `checker.cached_line_count` */
    bool is_refilled; /* after an eviction */
};

struct cached_lines {
    struct nw_hash_table *by_address;
    NW_VEC(struct line *) listed; /* includes all that are present */
};

static struct line *find_line(const struct thread *thread, uint64_t address)
{
    const struct cached_lines *lines = thread->lines;
    struct line *line =
        lines ? (struct line *)nw_hash_find(lines->by_address, address, nullptr, nullptr)->pointer : nullptr;
    return line && line->fill_clock ? line : nullptr;
}

static struct line *get_listed_line(struct checker *checker, struct thread *thread, uint64_t address)
{
    struct cached_lines *lines = thread->lines = thread->lines ? thread->lines : nw_alloc(1, sizeof(*lines));
    lines->by_address = nw_hash_reserve(lines->by_address, 1);
    struct nw_hash_entry *entry = nw_hash_insert(lines->by_address, address, nullptr, nullptr);
    struct line *line = (struct line *)entry->pointer;
    if (!line) {
        entry->pointer = line = nw_arena_alloc_pooled(checker->clocks.arena, sizeof(*line));
        *line = (struct line){.address = address};
    }
    if (!line->is_listed)
        nw_push(&lines->listed, line);
    line->is_listed = true;
    return line;
}

static void drop_line(struct checker *checker, struct line *line)
{
    checker->cached_line_count -= line->is_counted;
    drop_signals(checker, &line->signals);
    vector_clock_delete(&checker->clocks, line->fill_clock);
    vector_clock_delete(&checker->clocks, line->store_clock);
    *line = (struct line){.address = line->address, .is_listed = line->is_listed};
}

void clear_lines(struct checker *checker, struct thread *thread)
{
    struct cached_lines *lines = thread->lines;
    if (!lines)
        return;
    for (size_t i = 0; i < lines->by_address->capacity; i++) {
        struct line *line = (struct line *)lines->by_address->entries[i].pointer;
        if (!line)
            continue;
        drop_line(checker, line);
        nw_arena_free_pooled(checker->clocks.arena, line, sizeof(*line));
    }
    free(lines->by_address);
    free(lines->listed.at);
    free(lines);
    thread->lines = nullptr;
}

/* The clock of a fill is shared until it changes. Returns null if the fill is not the line's first. */
static struct vector_clock **unshare_fill_clock(struct checker *checker, struct line *line)
{
    if (line->is_refilled)
        return nullptr;
    if (line->fill_clock->reference_count > 1) {
        struct vector_clock *shared = line->fill_clock;
        line->fill_clock = nullptr;
        vector_clock_join(&checker->clocks, &line->fill_clock, shared);
        vector_clock_delete(&checker->clocks, shared);
    }
    return &line->fill_clock;
}

void attach_line_signals(struct checker *checker, const struct thread *thread, struct byte_range read)
{
    struct line *line = find_line(thread, read.start);
    if (!line)
        return;
    sample_signals(checker, thread, footprint_make_range(read.start, read.end), true, &line->signals);
    if (line->signals && !line->is_refilled)
        join_atomic_signals(checker, unshare_fill_clock(checker, line), line->signals);
}

static void record_fill(struct checker *checker, struct thread *thread, const struct line_event *event)
{
    struct line *line = get_listed_line(checker, thread, event->line);
    if (event->coherent)
        drop_line(checker, line);
    drop_signals(checker, &line->signals);
    line->is_refilled = line->fill_clock;
    checker->cached_line_count += !event->coherent && !line->is_counted;
    line->is_counted = !event->coherent;
    if (!line->fill_clock)
        line->fill_clock = vector_clock_retain(get_thread_snapshot(checker, thread));
}

/* Independent of the write policy. */
static bool is_store_through_cache(const struct access *write, const struct thread *thread)
{
    return write->op == OP_ST && write->thread == thread->index;
}

/* A poll may read an old value, as `while ld(p) == 0 do dcci(p) end` does, so long as its loop then continues. */
struct stale_poll {
    struct access write, read;
    struct byte_range common;
    nw_time time;
};

void resolve_stale_poll(struct checker *checker, struct core *core, const struct instr *instr)
{
    struct stale_poll *poll = core->stale_poll;
    bool is_repetition = instr->op == OP_LD && instr->site == poll->read.site;
    if (instr->issued < poll->time ||
        !(instr->to.bursts || instr->from[0].bursts || instr->op == OP_FORK || instr->op == OP_END))
        return;
    if (!is_repetition)
        report_stale_line(checker, poll->common, &poll->write, &poll->read, checker->threads[poll->read.thread].cache);
    free(poll);
    core->stale_poll = nullptr;
}

static void record_stale_read(struct checker *checker, const struct thread *thread, struct stale_poll stale)
{
    struct core *core = thread->core;
    if (!thread->is_polling || core->poll_lacks_invalidation) {
        report_stale_line(checker, stale.common, &stale.write, &stale.read, thread->cache);
    } else if (!core->stale_poll) {
        core->stale_poll = nw_alloc(1, sizeof(stale));
        *core->stale_poll = stale;
    }
}

static void check_stale_read(struct checker *checker, struct thread *thread, const struct line *line,
                             const struct line_event *event)
{
    struct access read =
        make_access(thread, ACCESS_READS, footprint_make_strided(event->address, event->bytes, 0, 1), event->site);
    read.op = OP_LD;
    /* A line that this program filled is newer than the tasks that it depends on. */
    bool is_own_fill = line->fill_clock->program == thread->clock->program;
    checker->found.count = 0;
    history_find_overlapping(&checker->gm, CLASS_WRITES, &read.footprint, &checker->found);
    find_concurrent_accesses(checker, CLASS_ATOMICS, &read.footprint, is_own_fill ? read.run : 0);
    /* A store that covers the whole read advances those bytes to the clock of the store. */
    const struct vector_clock *data_clock = line->fill_clock;
    NW_EACH (write, &checker->found)
        if (line->store_clock && is_store_through_cache(*write, thread) && is_effective_write(*write) &&
            footprint_is_superset(&(*write)->footprint, &read.footprint) &&
            !is_access_before(*write, (*write)->epoch + 1, line->fill_clock))
            data_clock = line->store_clock;
    NW_EACH (entry, &checker->found) {
        const struct access *write = *entry;
        struct byte_range common;
        if (is_effective_write(write) && !is_store_through_cache(write, thread) &&
            footprint_find_overlap(&write->footprint, &read.footprint, &common) &&
            is_access_before(write, write->visible_epoch, thread->clock) &&
            !is_access_before(write, write->visible_epoch, line->fill_clock) &&
            !is_access_before(write, write->visible_epoch, data_clock))
            record_stale_read(checker, thread, (struct stale_poll){*write, read, common, thread->issued});
    }
}

/* The write-back includes bytes that its core did not store, with their values from the fill. */
static void check_clobber(struct checker *checker, const struct line *line, const struct access *clobber)
{
    find_gm_writes(checker, clobber->footprint);
    NW_EACH (entry, &checker->found) {
        const struct access *write = *entry;
        struct byte_range common;
        bool same_cache = write->kind == ACCESS_STORES && write->thread == clobber->thread;
        if (is_effective_write(write) && !same_cache &&
            footprint_find_overlap(&write->footprint, &clobber->footprint, &common) &&
            !is_access_before(write, write->visible_epoch, line->fill_clock))
            report_false_sharing(checker, common, clobber, write);
    }
    history_insert_access(&checker->gm, &checker->clocks, clobber, line->fill_clock);
}

static bool is_dirty_store(const struct access *write, const struct thread *thread)
{
    return write->variant == VARIANT_DIRTY && write->thread == thread->index && !write->lost;
}

/* Until its write-back, a store hides no earlier write from a poll. */
static void publish_store(struct checker *checker, struct thread *thread, struct access store)
{
    vector_clock_retain(store.clock);
    find_gm_writes(checker, store.footprint);
    NW_EACH (earlier, &checker->found)
        if (is_effective_write(*earlier) && footprint_is_superset(&store.footprint, &(*earlier)->footprint) &&
            is_access_before(*earlier, (*earlier)->epoch, store.clock))
            history_remove_access(&checker->gm, &checker->clocks, *earlier);
    store.variant = VARIANT_PLAIN;
    store.visible_epoch = thread->epoch;
    struct vector_clock *store_clock = store.clock;
    if (store.run != thread->core->run) { /* order with the program that stored it no longer suffices */
        store.run = thread->core->run;
        store.epoch = thread->epoch;
        store.clock = get_thread_snapshot(checker, thread);
    }
    history_insert_access(&checker->gm, &checker->clocks, &store, store_clock);
    vector_clock_delete(&checker->clocks, store_clock);
}

static int compare_by_epoch(const void *first, const void *second)
{
    RETURN_IF_DIFFERENT((const struct access *)first, (const struct access *)second, epoch);
    return 0;
}

static void write_back_line(struct checker *checker, struct thread *thread, const struct line *line, uint32_t bytes)
{
    NW_VEC(struct access) stores = {};
    find_gm_writes(checker, footprint_make_strided(line->address, bytes, 0, 1));
    NW_EACH (store, &checker->found)
        if (is_dirty_store(*store, thread))
            nw_push(&stores, **store);
    if (!stores.at)
        return;
    qsort(stores.at, stores.count, sizeof(*stores.at), compare_by_epoch);
    bool is_stored[MEM_LINE] = {};
    NW_EACH (store, &stores) {
        memset(is_stored + (store->footprint.start - line->address), true, store->footprint.bytes);
        publish_store(checker, thread, *store);
    }
    for (uint32_t start = 0, length; start < bytes; start += length) {
        length = 1;
        while (start + length < bytes && is_stored[start + length] == is_stored[start])
            length++;
        struct access clobber =
            make_access(thread, ACCESS_CLOBBERS, footprint_make_strided(line->address + start, length, 0, 1),
                        stores.at[stores.count - 1].site);
        if (!is_stored[start])
            check_clobber(checker, line, &clobber);
    }
    free(stores.at);
}

/* Marks the dirty stores of a line as evicted or, for LINE_DISCARDING, as lost. */
static void mark_dirty_stores(struct checker *checker, const struct thread *thread, const struct line *line,
                              const struct line_event *event)
{
    find_gm_writes(checker, footprint_make_strided(line->address, event->bytes, 0, 1));
    NW_EACH (store, &checker->found) {
        if (!is_dirty_store(*store, thread))
            continue;
        (*store)->evicted = event->kind == LINE_CLEANED;
        (*store)->lost = event->kind == LINE_DISCARDING;
        (*store)->related_site = (*store)->lost ? event->site : 0;
        checker->has_lost_stores |= (*store)->lost;
    }
}

static void invalidate_line(struct checker *checker, struct thread *thread, struct line *line,
                            const struct line_event *event)
{
    if (line->is_dirty && event->kind == LINE_FLUSHING)
        write_back_line(checker, thread, line, event->bytes);
    else if (line->is_dirty)
        mark_dirty_stores(checker, thread, line, event);
    drop_line(checker, line);
}

static void invalidate_part(struct checker *checker, struct thread *thread, const struct line_event *event)
{
    size_t kept_count = 0;
    NW_EACH (entry, &thread->lines->listed) {
        struct line *line = *entry;
        if ((event->part != PART_OUT || !is_stack_address(line->address)) &&
            (event->part != PART_ATOMIC || line->is_bypassed))
            invalidate_line(checker, thread, line, event);
        line->is_listed = line->fill_clock;
        if (line->is_listed)
            thread->lines->listed.at[kept_count++] = line;
    }
    thread->lines->listed.count = kept_count;
}

static void handle_line_access(struct checker *checker, struct thread *thread, struct line *line,
                               const struct line_event *event)
{
    if (event->kind == LINE_READ) {
        struct byte_range range = {event->address, event->address + event->bytes};
        if (thread->is_polling && thread->core->poll_lacks_invalidation && !event->coherent &&
            has_overlapping_signal(line->signals, range))
            check_poll_invalidation(checker, thread, range, event->site, OP_LD);
        if (line->signals)
            acquire_signals(checker, thread, line->signals, range, unshare_fill_clock(checker, line));
        if (!event->coherent)
            check_stale_read(checker, thread, line, event);
    } else if (!event->coherent) {
        line->is_dirty |= event->kind == LINE_DIRTIED;
        vector_clock_delete(&checker->clocks, line->store_clock);
        line->store_clock = vector_clock_retain(get_thread_snapshot(checker, thread));
    }
}

void handle_line_event(void *context, const struct nw_module *cache, const void *payload)
{
    struct checker *checker = context;
    const struct line_event *event = payload;
    struct thread *thread = find_requester(checker, event->requester);
    if (!thread)
        return;
    thread->cache = cache;
    if (thread->pipe != PIPE_S) {
        handle_shared_line_event(checker, thread, event);
        return;
    }
    struct line *line = find_line(thread, event->line);
    bool invalidates = event->kind == LINE_FLUSHING || event->kind == LINE_DISCARDING;
    if (event->kind == LINE_DIRTIED)
        thread->core->has_cached_store = !event->coherent;
    if (event->kind == LINE_FILLING)
        record_fill(checker, thread, event);
    else if (invalidates && event->part != PART_LINE && thread->lines)
        invalidate_part(checker, thread, event);
    else if (invalidates && line)
        invalidate_line(checker, thread, line, event);
    else if (event->kind == LINE_CLEANED && line)
        mark_dirty_stores(checker, thread, line, event);
    else if (event->kind == LINE_BYPASSED && line)
        line->is_bypassed = true;
    else if (line)
        handle_line_access(checker, thread, line, event);
}
