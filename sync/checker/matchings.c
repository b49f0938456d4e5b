/* Replays the order log with only the order that every legal matching of sets to waits gives.
 *
 * A wait that follows k - 1 others on its counter needs k sets, from those that do not happen after it. It is ordered
 * after what all such choices have in common. The first pass uses the matching of this run, and each later pass
 * removes order until none changes. By induction over any execution, that fixed point holds in all of them. */
#include <stdlib.h>

#include "sync/checker/state.h"

constexpr int MAX_PASS_COUNT = 64;
constexpr size_t SPLIT_BUDGET = 128;

/* Entries by index: the arrivals from one sender, the takes by one thread, or the acquires of one thread. */
struct sequence {
    uintptr_t owner;
    NW_VEC(size_t) indices;
    size_t usable_count; /* during one derivation: the arrivals that may precede the wait */
};
typedef NW_VEC(struct sequence) sequence_list;

struct counter_replay {
    const struct counter_log *log;
    sequence_list senders, takers;
};

struct replay {
    struct checker *checker;
    struct vector_clock_pool *pool;
    const struct log_entry *entries;
    struct vector_clock **derived, **matched; /* by entry; the second is the first pass's */
    struct sequence *acquires;                /* by thread */
    struct counter_replay *counters;
    NW_VEC(struct counter_replay *) shared_counters; /* those that several pipes wait on */
    bool is_first_pass;
    nw_site last_changed_site; /* of the first wait that lost order in the last pass */
};

static void append_to_sequence(sequence_list *list, uintptr_t owner, size_t index)
{
    size_t position = 0;
    while (position < list->count && list->at[position].owner != owner)
        position++;
    if (position == list->count)
        nw_push(list, (struct sequence){.owner = owner});
    nw_push(&list->at[position].indices, index);
}

static void free_sequences(sequence_list *list)
{
    NW_EACH (sequence, list)
        free(sequence->indices.at);
    free(list->at);
}

static uint64_t make_take_mark(size_t index)
{
    return UINT64_C(0xffff) << EPOCH_BITS | index;
}

static const struct vector_clock *get_input_clock(const struct replay *replay, uint32_t number)
{
    const struct log_entry *input = order_log_find_entry(&replay->checker->log, number);
    return input ? replay->derived[input - replay->entries] : replay->checker->log.horizon;
}

/* How many of the takes of one thread happen before `clock`. */
static size_t count_known_takes(const struct sequence *takes, const struct vector_clock *clock)
{
    size_t low = 0;
    for (size_t high = takes->indices.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (vector_clock_has_mark(clock, make_take_mark(takes->indices.at[middle])))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many of the arrivals from one sender do not happen after all of `takes`. */
static size_t count_usable_arrivals(const struct replay *replay, const struct sequence *arrivals,
                                    const struct vector_clock *takes)
{
    size_t low = 0;
    for (size_t high = arrivals->indices.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (vector_clock_is_superset(replay->derived[arrivals->indices.at[middle]], takes))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Returns what every choice of `count` arrivals from the senders `first` to `end` has in common. Where there are more
 * choices than `budget`, neighbouring ones are replaced by a lower bound. */
static struct vector_clock *intersect_choices(const struct replay *replay, const struct sequence *first,
                                              const struct sequence *end, size_t count, size_t budget)
{
    size_t other_count = 0;
    for (const struct sequence *other = first + 1; other < end; other++)
        other_count += other->usable_count;
    size_t high = nw_min(count, first->usable_count), low = nw_min(high, count - nw_min(count, other_count));
    size_t step = (high - low) / budget + 1;
    struct vector_clock *common = nullptr;
    for (size_t own_count = low; own_count <= high; own_count += step) {
        size_t rest = count - nw_min(own_count + step - 1, high);
        struct vector_clock *choice = first + 1 < end ? intersect_choices(replay, first + 1, end, rest, budget)
                                                      : vector_clock_new(replay->pool, 0);
        if (own_count)
            vector_clock_join(replay->pool, &choice, replay->derived[first->indices.at[own_count - 1]]);
        vector_clock_intersect(replay->pool, choice, common ? common : choice);
        vector_clock_delete(replay->pool, common);
        common = choice;
    }
    return common;
}

/* Joins into `clock` the sets that its takes from `counter` must have consumed. */
static void join_consumed_sets(const struct replay *replay, struct counter_replay *counter, struct vector_clock *clock)
{
    int64_t count = counter->log->balance;
    struct vector_clock *last_takes = nullptr;
    NW_EACH (takes, &counter->takers) {
        size_t known_count = count_known_takes(takes, clock);
        count += (int64_t)known_count;
        if (known_count)
            vector_clock_add_mark(replay->pool, &last_takes, make_take_mark(takes->indices.at[known_count - 1]));
    }
    if (count > 0 && last_takes && counter->senders.count) {
        NW_EACH (sender, &counter->senders)
            sender->usable_count = count_usable_arrivals(replay, sender, last_takes);
        size_t sender_count = counter->senders.count, budget = sender_count < 7 ? SPLIT_BUDGET >> sender_count : 1;
        struct vector_clock *common =
            intersect_choices(replay, counter->senders.at, counter->senders.at + sender_count, (size_t)count, budget);
        vector_clock_join(replay->pool, &clock, common);
        vector_clock_delete(replay->pool, common);
    }
    vector_clock_delete(replay->pool, last_takes);
}

/* Joins the last acquire of `thread` up to `epoch` that precedes the entry `index` in the same program. */
static void join_last_acquire(const struct replay *replay, struct vector_clock *clock, size_t index,
                              const struct thread *thread, uint64_t epoch)
{
    const struct sequence *acquires = &replay->acquires[thread->index];
    size_t low = 0;
    for (size_t high = acquires->indices.count; low < high;) {
        size_t middle = (low + high) / 2, other = acquires->indices.at[middle];
        if (other < index && replay->entries[other].epoch <= epoch)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && replay->entries[acquires->indices.at[low - 1]].run == replay->entries[index].run)
        vector_clock_join(replay->pool, &clock, replay->derived[acquires->indices.at[low - 1]]);
}

/* Joins the clock of the entry's thread: its order within the program, and the acquires that this includes. */
static void join_thread_clock(const struct replay *replay, struct vector_clock *clock, size_t index)
{
    const struct log_entry *entry = &replay->entries[index];
    struct vector_clock own = *entry->observed;
    own.far = nullptr;
    if (entry->kind == ENTRY_RELIANCE &&
        make_program_key(entry->reliance->earlier.run, entry->reliance->earlier.thread) != own.program)
        own.marks = nullptr; /* those of another program's instructions come from acquires too */
    vector_clock_join(replay->pool, &clock,
                      &(struct vector_clock){.far = entry->observed->far, .marks = entry->observed->marks});
    vector_clock_intersect(replay->pool, clock, replay->checker->log.horizon);
    vector_clock_join(replay->pool, &clock, &own);
    const struct thread *scalar = entry->thread - entry->thread->pipe;
    for (enum pipe_id pipe = 0; pipe < PIPE_COUNT; pipe++)
        join_last_acquire(replay, clock, index, scalar + pipe,
                          pipe == entry->thread->pipe ? entry->epoch : own.near[pipe]);
    NW_EACH (counter, &replay->shared_counters)
        if (!replay->is_first_pass && (*counter)->log->last_wait.thread / PIPE_COUNT == scalar->index / PIPE_COUNT)
            join_consumed_sets(replay, *counter, clock);
}

static void join_taken_count(const struct replay *replay, struct vector_clock *clock, size_t index)
{
    const struct log_entry *entry = &replay->entries[index];
    if (entry->counter->is_ambiguous)
        vector_clock_add_mark(replay->pool, &clock, make_take_mark(index));
    if (!entry->counter->is_ambiguous || replay->is_first_pass ||
        !order_log_find_entry(&replay->checker->log, entry->inputs[0])) {
        vector_clock_join(replay->pool, &clock, get_input_clock(replay, entry->inputs[0]));
        return;
    }
    join_consumed_sets(replay, &replay->counters[entry->counter->index], clock);
}

/* A collection follows the previous one from the same queue. */
static void join_previous_collection(const struct replay *replay, struct vector_clock *clock, size_t index)
{
    NW_EACH (takes, &replay->counters[replay->entries[index].counter->index].takers) {
        size_t low = 0;
        for (size_t high = takes->owner ? 0 : takes->indices.count; low < high;) {
            size_t middle = (low + high) / 2;
            if (takes->indices.at[middle] < index)
                low = middle + 1;
            else
                high = middle;
        }
        if (low)
            vector_clock_join(replay->pool, &clock, replay->derived[takes->indices.at[low - 1]]);
    }
}

static struct vector_clock *derive_clock(const struct replay *replay, size_t index)
{
    const struct log_entry *entry = &replay->entries[index];
    struct vector_clock *clock = vector_clock_new(replay->pool, 0);
    if (entry->kind == ENTRY_JOIN) {
        vector_clock_join(replay->pool, &clock, get_input_clock(replay, entry->inputs[0]));
        vector_clock_join(replay->pool, &clock, get_input_clock(replay, entry->inputs[1]));
    } else if (entry->kind == ENTRY_ACQUIRE) {
        join_last_acquire(replay, clock, index, entry->thread, entry->epoch);
        vector_clock_join(replay->pool, &clock,
                          entry->observed ? entry->observed : get_input_clock(replay, entry->inputs[0]));
    } else if (entry->thread) {
        join_thread_clock(replay, clock, index);
    } else {
        join_previous_collection(replay, clock, index);
    }
    if (entry->kind == ENTRY_TAKE)
        join_taken_count(replay, clock, index);
    return clock;
}

/* Returns whether any clock has lost order. */
static bool run_pass(struct replay *replay)
{
    bool has_changed = replay->is_first_pass;
    for (size_t index = 0; index < replay->checker->log.entries.count; index++) {
        if (replay->entries[index].kind == ENTRY_RELIANCE)
            continue;
        struct vector_clock *clock = derive_clock(replay, index);
        if (!has_changed && !vector_clock_is_superset(clock, replay->derived[index])) {
            has_changed = true;
            replay->last_changed_site = replay->entries[index].site;
        }
        vector_clock_delete(replay->pool, replay->derived[index]);
        replay->derived[index] = clock;
        if (replay->is_first_pass)
            replay->matched[index] = vector_clock_retain(clock);
    }
    replay->is_first_pass = false;
    return has_changed;
}

static void index_entries(struct replay *replay)
{
    const struct order_log *log = &replay->checker->log;
    for (size_t i = 0; i < log->counters.count; i++) {
        struct counter_log *counter = log->counters.at[i];
        counter->index = i;
        replay->counters[i].log = counter;
        NW_EACH (number, &counter->arrivals) {
            const struct log_entry *set = order_log_find_entry(log, *number);
            if (counter->is_ambiguous)
                append_to_sequence(&replay->counters[i].senders, set->sender, (size_t)(set - replay->entries));
        }
    }
    for (size_t index = 0; index < log->entries.count; index++) {
        const struct log_entry *entry = &replay->entries[index];
        if (entry->thread && (entry->kind == ENTRY_TAKE || entry->kind == ENTRY_ACQUIRE))
            nw_push(&replay->acquires[entry->thread->index].indices, index);
        if (entry->kind == ENTRY_TAKE && entry->counter->is_ambiguous)
            append_to_sequence(&replay->counters[entry->counter->index].takers, (uintptr_t)entry->thread, index);
    }
    for (size_t i = 0; i < log->counters.count; i++)
        if (replay->counters[i].takers.count > 1)
            nw_push(&replay->shared_counters, &replay->counters[i]);
}

/* The last take or poll before the entry `index` that would have ordered `reliance`, had nothing competed with it. */
static const struct log_entry *find_ambiguous_take(const struct replay *replay, size_t index,
                                                   const struct reliance *reliance)
{
    const struct log_entry *found = nullptr;
    while (index--) {
        const struct log_entry *entry = &replay->entries[index];
        if (entry->kind == ENTRY_ACQUIRE && entry->site && entry->observed && entry->run == reliance->later.run &&
            entry->thread->index / PIPE_COUNT == reliance->later.thread / PIPE_COUNT)
            return entry;
        if (entry->kind != ENTRY_TAKE || !entry->counter->is_ambiguous ||
            !is_access_before(&reliance->earlier, reliance->epoch, replay->matched[index]) ||
            is_access_before(&reliance->earlier, reliance->epoch, replay->derived[index]))
            continue;
        if (entry->thread && entry->thread->index / PIPE_COUNT == reliance->later.thread / PIPE_COUNT)
            return entry;
        found = found ? found : entry;
    }
    return found;
}

static struct ambiguity describe_ambiguity(const struct replay *replay, const struct log_entry *take)
{
    if (!take)
        return (struct ambiguity){};
    if (take->kind == ENTRY_ACQUIRE)
        return (struct ambiguity){.site = take->site, .is_poll = true};
    const struct log_entry *matched_set = order_log_find_entry(&replay->checker->log, take->inputs[0]);
    struct ambiguity ambiguity = {.site = take->site, .is_wait = take->thread};
    NW_EACH (sender, &replay->counters[take->counter->index].senders)
        if (!matched_set || sender->owner != matched_set->sender)
            ambiguity.competing_set_site = replay->entries[sender->indices.at[0]].site;
    return ambiguity;
}

static void check_reliances(const struct replay *replay)
{
    struct checker *checker = replay->checker;
    NW_EACH (entry, &checker->log.entries) {
        struct reliance *reliance = entry->kind == ENTRY_RELIANCE ? entry->reliance : nullptr;
        if (!reliance)
            continue;
        size_t index = (size_t)(entry - replay->entries);
        struct vector_clock *clock = derive_clock(replay, index);
        if (!is_access_before(&reliance->earlier, reliance->epoch, clock)) {
            if (!is_ordered_by_threshold(checker, entry) &&
                !count_repeated_race(checker, &reliance->earlier, &reliance->later))
                report_ambiguous_order(checker, reliance,
                                       describe_ambiguity(replay, find_ambiguous_take(replay, index, reliance)));
            free(reliance);
            entry->reliance = nullptr;
        }
        vector_clock_delete(replay->pool, clock);
    }
}

void check_all_matchings(struct checker *checker)
{
    const struct order_log *log = &checker->log;
    bool has_reliance = false;
    NW_EACH (entry, &log->entries)
        has_reliance |= entry->kind == ENTRY_RELIANCE;
    if (has_reliance && log->counted_polls.count)
        restrict_counted_polls(checker);
    if (!log->is_ambiguous || !has_reliance)
        return;
    size_t thread_count = checker->options.core_count * PIPE_COUNT;
    struct replay replay = {.checker = checker,
                            .pool = &checker->clocks,
                            .entries = log->entries.at,
                            .derived = nw_alloc(log->entries.count, sizeof(struct vector_clock *)),
                            .matched = nw_alloc(log->entries.count, sizeof(struct vector_clock *)),
                            .acquires = nw_alloc(thread_count, sizeof(struct sequence)),
                            .counters = nw_alloc(log->counters.count, sizeof(struct counter_replay)),
                            .is_first_pass = true};
    index_entries(&replay);
    int pass_count = 0;
    while (pass_count < MAX_PASS_COUNT && run_pass(&replay))
        pass_count++;
    if (pass_count == MAX_PASS_COUNT)
        report_undecided_count(checker, replay.last_changed_site);
    check_reliances(&replay);

    for (size_t index = 0; index < log->entries.count; index++) {
        vector_clock_delete(replay.pool, replay.derived[index]);
        vector_clock_delete(replay.pool, replay.matched[index]);
    }
    for (size_t i = 0; i < log->counters.count; i++) {
        free_sequences(&replay.counters[i].senders);
        free_sequences(&replay.counters[i].takers);
    }
    free_sequences(&(sequence_list){replay.acquires, thread_count, thread_count});
    free(replay.shared_counters.at);
    free(replay.counters);
    free(replay.matched);
    free(replay.derived);
}
