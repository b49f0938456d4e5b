/* Ordering through memory. A read that sees an atomic happens after it, and a poll after any write that it sees.
 *
 * The atomics of scalar pipes and SIMT threads join their clocks by address, in the order in which the home agent
 * serves them. Other writes keep their clocks in the history, and count as seen once they have left their core. So does
 * a scalar `red` of floats, which is nearly always data and would not repay a clock for each address. */
#include <stdlib.h>

#include "sync/checker/state.h"

/* The clock that the writes to `range` have released. */
struct signal {
    struct byte_range range;
    struct vector_clock *clock;
    struct signal *next;
    uint32_t last_seen_entry; /* of the order log, when it was sampled */
    bool is_counted;          /* the order log has the addends of its atomics */
    bool needs_poll;          /* it comes from no atomic */
    bool is_known;            /* its reader already happens after it */
    bool is_guessed;          /* compaction deleted the clock of its write, so this is its writer's current one */
    /* The copy that read it, for which the scalar pipe has yet to wait. */
    enum pipe_id pipe;
    uint64_t epoch;
};

/* The signals within one MEM_LINE of GM. */
struct signalled_line {
    struct signal *signals;
};

static struct signalled_line *find_line(const struct checker *checker, uint64_t address)
{
    return (struct signalled_line *)nw_hash_find(checker->signals, address / MEM_LINE, nullptr, nullptr)->pointer;
}

static struct signalled_line *get_line(struct checker *checker, uint64_t address)
{
    checker->signals = nw_hash_reserve(checker->signals, 1);
    struct nw_hash_entry *entry = nw_hash_insert(checker->signals, address / MEM_LINE, nullptr, nullptr);
    if (!entry->pointer) {
        struct signalled_line *line = nw_arena_alloc_pooled(checker->clocks.arena, sizeof(*line));
        *line = (struct signalled_line){};
        entry->pointer = line;
    }
    return (struct signalled_line *)entry->pointer;
}

static void drop_first_signal(struct checker *checker, struct signal **list)
{
    struct signal *signal = *list;
    *list = signal->next;
    vector_clock_delete(&checker->clocks, signal->clock);
    nw_arena_free_pooled(checker->clocks.arena, signal, sizeof(*signal));
}

void drop_signals(struct checker *checker, struct signal **list)
{
    while (*list)
        drop_first_signal(checker, list);
}

void clear_signals(struct checker *checker)
{
    for (size_t i = 0; checker->signals && i < checker->signals->capacity; i++) {
        struct signalled_line *line = (struct signalled_line *)checker->signals->entries[i].pointer;
        if (!line)
            continue;
        drop_signals(checker, &line->signals);
        nw_arena_free_pooled(checker->clocks.arena, line, sizeof(*line));
    }
    free(checker->signals);
    checker->signals = nullptr;
}

static bool is_overlapping(struct byte_range a, struct byte_range b)
{
    return a.start < b.end && b.start < a.end;
}

/* Consumes the reference to `signal.clock`. */
static void push_signal(struct checker *checker, struct signal **list, struct signal signal)
{
    signal.next = *list;
    signal.last_seen_entry = order_log_get_last_number(&checker->log);
    *list = nw_arena_alloc_pooled(checker->clocks.arena, sizeof(**list));
    **list = signal;
}

/* Returns the clock of everything that `write` follows, and of the write itself. The caller deletes it. */
static struct vector_clock *release_write(struct checker *checker, struct access *write)
{
    if (write->clock && !write->clock->program)
        return vector_clock_retain(write->clock);
    struct thread *writer = &checker->threads[write->thread];
    struct vector_clock *clock = nullptr;
    vector_clock_join(&checker->clocks, &clock, write->clock ? write->clock : writer->clock);
    /* An epoch implies all earlier ones, which a mark does not. */
    uint64_t *own_epoch = &clock->near[writer->pipe];
    if (write->follows_pipe)
        *own_epoch = nw_max(*own_epoch, write->epoch);
    else
        vector_clock_add_mark(&checker->clocks, &clock, make_instruction_key(write->thread, write->epoch));
    if (write->op == OP_ST && write->visible_epoch == *own_epoch + 1)
        ++*own_epoch;
    else if (write->op == OP_ST && write->visible_epoch > *own_epoch && write->visible_epoch != NOT_YET_VISIBLE)
        vector_clock_add_mark(&checker->clocks, &clock, make_instruction_key(write->thread, write->visible_epoch));
    order_log_release_clock(checker, clock, writer, write->run, write->epoch, nullptr);
    if (write->clock && write->variant != VARIANT_DIRTY) {
        vector_clock_delete(&checker->clocks, write->clock);
        write->clock = vector_clock_retain(clock);
    }
    return clock;
}

static bool is_visible_signal(const struct access *write, const struct thread *reader)
{
    if (write->kind == ACCESS_ATOMIC)
        return write->is_signal;
    return is_effective_write(write) && (write->variant != VARIANT_DIRTY || write->evicted) &&
           make_program_key(write->run, write->thread) != reader->clock->program;
}

static void sample_history(struct checker *checker, const struct thread *reader, enum access_class class,
                           struct footprint footprint, struct signal **list)
{
    const struct vector_clock *scalar_clock = (reader - reader->pipe)->clock;
    checker->found.count = 0;
    if (class == CLASS_ATOMICS)
        find_concurrent_accesses(checker, class, &footprint, reader->core->run);
    else
        history_find_overlapping(&checker->gm, class, &footprint, &checker->found);
    NW_EACH (entry, &checker->found) {
        struct access *write = *entry;
        struct byte_range common;
        if (!is_visible_signal(write, reader) || is_ordered_statically(scalar_clock, write, write->epoch) ||
            !footprint_find_overlap(&write->footprint, &footprint, &common))
            continue;
        bool is_known = write->op != OP_FORK && is_access_before(write, write->visible_epoch, scalar_clock);
        if (is_known && (!checker->log.has_sets || !write->clock))
            continue;
        push_signal(
            checker, list,
            (struct signal){.range = {common.start,
                                      write->footprint.bursts > 1 ? footprint_get_end(&write->footprint) : common.end},
                            .is_guessed = !write->clock,
                            .clock = release_write(checker, write),
                            .needs_poll = write->kind != ACCESS_ATOMIC,
                            .is_counted = write->kind == ACCESS_ATOMIC && write->op == OP_COPY &&
                                          is_counter_footprint(write->footprint),
                            .is_known = is_known});
    }
}

static void sample_line(struct checker *checker, struct byte_range range, struct signal **list)
{
    const struct signalled_line *line = find_line(checker, range.start);
    for (const struct signal *signal = line ? line->signals : nullptr; signal; signal = signal->next)
        if (is_overlapping(signal->range, range))
            push_signal(checker, list,
                        (struct signal){
                            .range = signal->range, .clock = vector_clock_retain(signal->clock), .is_counted = true});
}

void sample_signals(struct checker *checker, const struct thread *reader, struct footprint footprint,
                    bool includes_plain_writes, struct signal **list)
{
    if (includes_plain_writes)
        sample_history(checker, reader, CLASS_WRITES, footprint, list);
    if (checker->has_atomic_signals)
        sample_history(checker, reader, CLASS_ATOMICS, footprint, list);
    for (uint64_t burst = 0; checker->signals && burst < footprint.bursts; burst++) {
        uint64_t start = footprint.start + burst * footprint.stride, end = start + footprint.bytes;
        for (; start < end; start += MEM_LINE - start % MEM_LINE)
            sample_line(checker, (struct byte_range){start, end}, list);
    }
}

static void record_acquire(struct checker *checker, struct thread *thread, const struct signal *signal,
                           struct counter_read *read)
{
    if (signal->is_guessed)
        report_undecided_poll(checker, thread, signal->range);
    order_log_record_acquire(checker, thread, signal->clock);
    if (!signal->is_counted)
        return;
    uint32_t number = order_log_get_last_number(&checker->log);
    order_log_find_entry(&checker->log, number)->is_counted = true;
    *read = (struct counter_read){read->first_entry ? read->first_entry : number, number, signal->last_seen_entry};
}

static void acquire_signal(struct checker *checker, struct thread *thread, const struct signal *signal,
                           struct counter_read *read)
{
    record_acquire(checker, thread, signal, read);
    if (!signal->is_known)
        vector_clock_join(&checker->clocks, &thread->clock, signal->clock);
}

void acquire_signals(struct checker *checker, struct thread *thread, const struct signal *list, struct byte_range range,
                     struct vector_clock **also_into)
{
    for (; list; list = list->next) {
        if (!is_overlapping(list->range, range) || (list->needs_poll && !thread->is_polling))
            continue;
        acquire_signal(checker, thread, list, &thread->core->counter_read);
        if (also_into && list->needs_poll)
            vector_clock_join(&checker->clocks, also_into, list->clock);
    }
}

bool has_overlapping_signal(const struct signal *list, struct byte_range range)
{
    while (list && !is_overlapping(list->range, range))
        list = list->next;
    return list;
}

void join_atomic_signals(struct checker *checker, struct vector_clock **into, const struct signal *list)
{
    for (; list; list = list->next)
        if (!list->needs_poll && !list->is_known)
            vector_clock_join(&checker->clocks, into, list->clock);
}

void record_polling_copy(struct checker *checker, struct thread *thread, const struct operand *source, uint64_t epoch)
{
    struct signal **list = &thread->core->polled_signals, *previous = *list;
    sample_signals(checker, thread, get_operand_footprint(source), true, list);
    for (struct signal *signal = *list; signal != previous; signal = signal->next) {
        signal->pipe = thread->pipe;
        signal->epoch = epoch;
    }
}

void acquire_polled_signals(struct checker *checker, struct thread *scalar)
{
    for (struct signal **list = &scalar->core->polled_signals; *list;) {
        if (scalar->clock->near[(*list)->pipe] < (*list)->epoch) {
            list = &(*list)->next;
            continue;
        }
        acquire_signal(checker, scalar, *list, &scalar->core->polled_tile.read);
        drop_first_signal(checker, list);
    }
}

/* A known signal may be known only through a poll that the replay will restrict, so it needs an acquire of its own,
 * unless the last one was the same. */
static bool needs_counted_acquire(const struct checker *checker, struct core *core, const struct signal *signal,
                                  int64_t excess)
{
    uint64_t key = (uint64_t)excess << 32 | signal->clock->log_entry, last_key = core->last_fork_read_key;
    if (!signal->is_counted || excess < 0 || !checker->log.counted_polls.count)
        return false;
    core->last_fork_read_key = key;
    return key != last_key;
}

struct vector_clock *join_new_signals(struct checker *checker, struct thread *pipe, struct fork_read read,
                                      const struct vector_clock *known)
{
    struct signal *signals = nullptr;
    struct vector_clock *clock = nullptr;
    struct counted_poll poll = {read.range.start, .site = read.site, .excess = read.excess};
    sample_signals(checker, pipe, footprint_make_range(read.range.start, read.range.end), read.is_poll, &signals);
    for (; signals; drop_first_signal(checker, &signals)) {
        bool is_new =
            !vector_clock_is_superset(known, signals->clock) && !vector_clock_is_superset(pipe->clock, signals->clock);
        if (needs_counted_acquire(checker, pipe->core, signals, read.excess) || is_new)
            record_acquire(checker, pipe, signals, &poll.read);
        if (is_new)
            vector_clock_join(&checker->clocks, &clock, signals->clock);
    }
    record_counted_poll(checker, poll);
    return clock;
}

void check_poll_invalidation(struct checker *checker, const struct thread *thread, struct byte_range range,
                             nw_site site, enum opcode op)
{
    struct access poll = make_access(thread, ACCESS_READS, footprint_make_range(range.start, range.end), site);
    poll.op = (uint8_t)op;
    find_gm_writes(checker, poll.footprint);
    NW_EACH (entry, &checker->found) {
        const struct access *write = *entry;
        struct byte_range common;
        if (is_effective_write(write) && write->thread != thread->index &&
            footprint_find_overlap(&write->footprint, &poll.footprint, &common) &&
            !is_access_before(write, write->epoch, thread->clock))
            report_stale_poll(checker, common, write, &poll);
    }
}

void release_atomic(struct checker *checker, struct thread *thread, const struct vector_clock *source,
                    const struct mem_txn *txn)
{
    struct byte_range range = {txn->address, txn->address + txn->bytes};
    struct vector_clock *clock = nullptr;
    vector_clock_join(&checker->clocks, &clock, source);
    order_log_release_clock(checker, clock, thread, thread->core->run, thread->epoch, nullptr);
    struct log_entry *entry = order_log_find_entry(&checker->log, clock->log_entry);
    entry->address = range.start;
    entry->addend = get_counter_addend(txn, mem_get_bytes(txn));
    entry->atomic_bytes = entry->addend < 0 ? txn->bytes : 1;
    struct signalled_line *line = get_line(checker, range.start);
    struct signal *signal = line->signals;
    while (signal && (signal->range.start != range.start || signal->range.end != range.end))
        signal = signal->next;
    if (!signal) {
        push_signal(checker, &line->signals, (struct signal){.range = range, .clock = clock});
        return;
    }
    order_log_join_clocks(checker, &clock, signal->clock);
    vector_clock_delete(&checker->clocks, signal->clock);
    signal->clock = clock;
}

void record_served_atomic(struct checker *checker, struct thread *thread, const struct mem_txn *txn)
{
    struct byte_range range = {txn->address, txn->address + txn->bytes};
    if (txn->op != MEM_ATOMIC) {
        if (!dtype_is_float(txn->dtype))
            release_atomic(checker, thread, thread->clock, txn);
        return;
    }
    struct signal *signals = nullptr;
    sample_signals(checker, thread, footprint_make_range(range.start, range.end), thread->is_polling, &signals);
    /* An add follows the earlier adds to its counter only in this timing, so counted_polls.c gets it without them. */
    int64_t addend = get_counter_addend(txn, mem_get_bytes(txn));
    struct vector_clock *own_clock = addend > 0 && signals && !signals->next && signals->is_counted
                                         ? vector_clock_retain(get_thread_snapshot(checker, thread))
                                         : nullptr;
    acquire_signals(checker, thread, signals, range, nullptr);
    drop_signals(checker, &signals);
    uint32_t release_number = order_log_get_last_number(&checker->log) + 1;
    release_atomic(checker, thread, thread->clock, txn);
    if (own_clock) {
        struct log_entry *release = order_log_find_entry(&checker->log, release_number);
        vector_clock_delete(&checker->clocks, release->observed);
        release->observed = own_clock;
    }
    if (addend)
        thread->core->counter_read = (struct counter_read){}; /* only an add of 0 is a mere read */
}
