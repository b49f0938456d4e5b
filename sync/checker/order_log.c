#include <stdlib.h>
#include <string.h>

#include "sync/checker/state.h"

static uint32_t append_entry(struct order_log *log, struct log_entry entry)
{
    nw_push(&log->entries, entry); // NOLINT(clang-analyzer-core.NullDereference): a full vector grows
    return order_log_get_last_number(log);
}

void order_log_release_clock(struct checker *checker, struct vector_clock *clock, struct thread *thread, uint64_t run,
                             uint64_t epoch, const struct instr *set)
{
    struct log_entry entry = {.kind = ENTRY_RELEASE, .thread = thread, .run = run, .epoch = epoch};
    if (set) {
        bool is_collected = set->sync.flag.kind == FLAG_CROSS_CORE;
        entry.site = set->site;
        entry.is_chip_wide = is_collected && !set->sync.mode;
        entry.sender = (uintptr_t)thread;
        checker->log.has_sets = true;
    }
    vector_clock_join(&checker->clocks, &entry.observed, clock);
    vector_clock_widen(&checker->clocks, clock);
    clock->log_entry = append_entry(&checker->log, entry);
}

void order_log_record_add(struct checker *checker, struct thread *thread, struct vector_clock *clock,
                          struct byte_range range, int64_t addend)
{
    append_entry(&checker->log, (struct log_entry){.kind = ENTRY_RELEASE,
                                                   .atomic_bytes = (uint16_t)(range.end - range.start),
                                                   .addend = addend,
                                                   .thread = thread,
                                                   .run = thread->core->run,
                                                   .epoch = clock->near[thread->pipe],
                                                   .observed = vector_clock_retain(clock),
                                                   .address = range.start});
}

/* An entry that passes on the count or the signal of the entry numbered `input`. */
static struct log_entry derive_entry(const struct order_log *log, uint32_t input)
{
    const struct log_entry *source = order_log_find_entry(log, input);
    struct log_entry entry = {.inputs = {input}};
    if (source) {
        entry.is_chip_wide = source->is_chip_wide;
        entry.site = source->site;
        entry.run = source->run;
        entry.sender = source->sender;
    }
    return entry;
}

void order_log_join_clocks(struct checker *checker, struct vector_clock **into, const struct vector_clock *source)
{
    uint32_t number = source->log_entry;
    if (*into) {
        struct log_entry entry = derive_entry(&checker->log, (*into)->log_entry);
        entry.kind = ENTRY_JOIN;
        entry.inputs[1] = number;
        number = append_entry(&checker->log, entry);
    }
    vector_clock_join(&checker->clocks, into, source);
    (*into)->log_entry = number;
}

static void record_wait(struct checker *checker, struct thread *thread, struct log_entry *take)
{
    struct counter_log *counter = take->counter;
    const struct access *last = &counter->last_wait;
    if (last->run == thread->core->run && last->thread != thread->index &&
        !is_access_before(last, last->epoch, thread->clock))
        counter->is_ambiguous = checker->log.is_ambiguous = true;
    counter->last_wait = make_access(thread, ACCESS_READS, (struct footprint){}, thread->site);
    take->thread = thread;
    take->run = thread->core->run;
    take->epoch = thread->epoch;
    take->site = thread->site;
    take->observed = vector_clock_retain(get_thread_snapshot(checker, thread));
}

void order_log_record_acquire(struct checker *checker, struct thread *thread, struct vector_clock *source)
{
    struct log_entry *input = order_log_find_entry(&checker->log, source->log_entry);
    if (input && input->kind == ENTRY_TAKE)
        record_wait(checker, thread, input);
    else
        append_entry(&checker->log, (struct log_entry){.kind = ENTRY_ACQUIRE,
                                                       .inputs = {source->log_entry},
                                                       .thread = thread,
                                                       .run = thread->core->run,
                                                       .epoch = thread->epoch,
                                                       .observed = input ? nullptr : vector_clock_retain(source)});
}

/* The sets for a later program on the core do not compete with those for an earlier one. */
static bool is_for_later_program(const struct counter_log *counter, const struct log_entry *set)
{
    int shift = counter->is_chip_wide || set->is_chip_wide ? RUN_BLOCK_BITS : 0;
    return counter->run >> shift != set->run >> shift;
}

/* `set` is null for a take. */
static struct counter_log *get_counter_log(struct checker *checker, const struct counter_event *event,
                                           const struct log_entry *set)
{
    struct order_log *log = &checker->log;
    log->counter_by_queue = nw_hash_reserve(log->counter_by_queue, 1);
    struct nw_hash_entry *slot = nw_hash_insert(log->counter_by_queue, (uintptr_t)event->queue, nullptr, nullptr);
    struct counter_log *counter = (struct counter_log *)slot->pointer;
    if (!counter || (set && !event->length && is_for_later_program(counter, set))) {
        slot->pointer = counter = nw_alloc(1, sizeof(*counter));
        counter->balance = -(int64_t)event->length;
        nw_push(&log->counters, counter);
    }
    if (!counter->bound.key || (set && is_for_later_program(counter, set)))
        counter_bound_reset(checker, &counter->bound, event->length);
    return counter;
}

void order_log_record_arrival(struct checker *checker, const struct counter_event *event)
{
    struct order_log *log = &checker->log;
    const struct vector_clock *clock = event->order.source;
    const struct log_entry *set = order_log_find_entry(log, clock->log_entry);
    struct counter_log *counter = get_counter_log(checker, event, set);
    counter->bound.has_several_senders |= set && counter->last_sender && counter->last_sender != set->sender;
    counter_bound_check_arrival(checker, counter, event, set ? set->site : 0);
    if (!set) {
        counter->balance--;
        return;
    }
    if (counter->last_sender != set->sender && !vector_clock_is_superset(clock, counter->last_clock)) {
        const struct access *wait = &counter->last_dropped_wait;
        counter->is_ambiguous = log->is_ambiguous = true;
        if (wait->run && log->last_dropped_reliance > counter->first_dropped_entry &&
            !is_access_before(wait, wait->epoch, clock))
            report_undecided_wait(checker, wait->site, set->site);
    }
    nw_push(&counter->arrivals, clock->log_entry);
    counter->run = set->run;
    counter->is_chip_wide = set->is_chip_wide;
    counter->last_sender = set->sender;
    vector_clock_delete(&checker->clocks, counter->last_clock);
    counter->last_clock = nullptr;
    vector_clock_join(&checker->clocks, &counter->last_clock, clock);
}

void order_log_record_take(struct checker *checker, const struct counter_event *event)
{
    struct log_entry entry = derive_entry(&checker->log, event->order.source->log_entry);
    entry.kind = ENTRY_TAKE;
    entry.counter = get_counter_log(checker, event, nullptr);
    counter_bound_record_take(checker, &entry.counter->bound, event);
    entry.sender = (uintptr_t)event->queue;
    event->order.source->log_entry = append_entry(&checker->log, entry);
}

void order_log_record_reliance(struct checker *checker, struct thread *thread, const struct reliance *reliance)
{
    struct log_entry entry = {.kind = ENTRY_RELIANCE,
                              .thread = thread,
                              .run = thread->core->run,
                              .epoch = thread->epoch,
                              .observed = vector_clock_retain(get_thread_snapshot(checker, thread)),
                              .reliance = nw_resize(nullptr, 1, sizeof(*reliance))};
    *entry.reliance = *reliance;
    append_entry(&checker->log, entry);
}

static void drop_entry(struct checker *checker, const struct log_entry *entry, bool is_final)
{
    struct order_log *log = &checker->log;
    log->dropped_count++;
    if (!is_final && (entry->kind == ENTRY_RELEASE || entry->kind == ENTRY_ACQUIRE))
        vector_clock_join(&checker->clocks, &log->horizon, entry->observed);
    vector_clock_delete(&checker->clocks, entry->observed);
    if (entry->kind == ENTRY_RELIANCE) {
        log->last_dropped_reliance = log->dropped_count;
        free(entry->reliance);
    }
    if (entry->kind != ENTRY_TAKE)
        return;
    struct counter_log *counter = entry->counter;
    counter->balance++;
    if (!entry->thread)
        return;
    counter->first_dropped_entry = counter->first_dropped_entry ? counter->first_dropped_entry : log->dropped_count;
    counter->last_dropped_wait =
        (struct access){.thread = entry->thread->index, .run = entry->run, .epoch = entry->epoch, .site = entry->site};
}

static void drop_arrivals(const struct order_log *log, struct counter_log *counter)
{
    size_t kept_count = 0;
    NW_EACH (number, &counter->arrivals)
        if (order_log_find_entry(log, *number))
            counter->arrivals.at[kept_count++] = *number;
    counter->balance -= (int64_t)(counter->arrivals.count - kept_count);
    counter->arrivals.count = kept_count;
}

static void drop_counted_polls(struct checker *checker)
{
    struct order_log *log = &checker->log;
    size_t kept_count = 0;
    NW_EACH (poll, &log->counted_polls) {
        if (poll->read.first_entry > log->dropped_count)
            log->counted_polls.at[kept_count++] = *poll;
        else
            vector_clock_delete(&checker->clocks, poll->seen_clock);
    }
    log->counted_polls.count = kept_count;
}

void order_log_drop_entries(struct checker *checker, size_t count)
{
    struct order_log *log = &checker->log;
    if (!log->horizon)
        log->horizon = vector_clock_new(&checker->clocks, 0);
    for (size_t i = 0; i < count; i++)
        drop_entry(checker, &log->entries.at[i], false);
    log->entries.count -= count;
    memmove(log->entries.at, log->entries.at + count, log->entries.count * sizeof(*log->entries.at));
    NW_EACH (counter, &log->counters)
        drop_arrivals(log, *counter);
    drop_counted_polls(checker);
}

void order_log_clear(struct checker *checker)
{
    struct order_log *log = &checker->log;
    NW_EACH (entry, &log->entries)
        drop_entry(checker, entry, true);
    drop_counted_polls(checker);
    NW_EACH (counter, &log->counters) {
        vector_clock_delete(&checker->clocks, (*counter)->last_clock);
        free((*counter)->arrivals.at);
        free(*counter);
    }
    vector_clock_delete(&checker->clocks, log->horizon);
    free(log->entries.at);
    free(log->counters.at);
    free(log->counted_polls.at);
    free(log->counter_by_queue);
    *log = (struct order_log){.dropped_count = log->dropped_count};
}
