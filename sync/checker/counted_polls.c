/* A poll for a threshold on a counter in GM ends after any sufficient choice of the atomic adds, whichever this run
 * saw. So it comes after an access only if the adds that do not come after that access cannot reach the threshold.
 *
 * Its entry in the order log gets a lower bound of that order, which takes linear time. If the replay of the log then
 * finds an access that relied on more, is_ordered_by_threshold applies the rule exactly. */
#include <stdlib.h>

#include "sync/checker/state.h"

/* Of adds times their senders, for one counter. */
constexpr size_t MAX_COMPARISON_COUNT = 1 << 22;

struct counted_add {
    const struct log_entry *entry;
    uint64_t sum;                /* of its addend and those before it in its list */
    uint64_t rank;               /* the sum of the other adds that do not happen after it */
    struct vector_clock *prefix; /* the union of its clock and those before it */
    struct vector_clock *suffix; /* the intersection of its clock and those after it */
};
typedef NW_VEC(struct counted_add) add_list;
typedef NW_VEC(const struct log_entry *) entry_list;

struct polled_counter {
    add_list adds;        /* in the order in which they were served */
    add_list ranked_adds; /* by rank, once a poll needs that */
    uint64_t least_addend;
    size_t certain_count; /* of `ranked_adds`, whose union is `certain_clock` */
    struct vector_clock *certain_clock;
};

static int compare_by_line(const void *first, const void *second)
{
    const struct log_entry *a = *(const struct log_entry *const *)first, *b = *(const struct log_entry *const *)second;
    uint64_t a_line = a->address / MEM_LINE, b_line = b->address / MEM_LINE;
    return a_line != b_line ? (a_line > b_line) - (a_line < b_line) : (a > b) - (a < b);
}

static int compare_by_sender(const void *first, const void *second)
{
    const struct log_entry *a = ((const struct counted_add *)first)->entry,
                           *b = ((const struct counted_add *)second)->entry;
    RETURN_IF_DIFFERENT(a, b, run);
    RETURN_IF_DIFFERENT(a, b, thread);
    return (a > b) - (a < b);
}

static int compare_by_rank(const void *first, const void *second)
{
    RETURN_IF_DIFFERENT((const struct counted_add *)first, (const struct counted_add *)second, rank);
    return compare_by_sender(first, second);
}

static int compare_polls(const void *first, const void *second)
{
    const struct counted_poll *a = first, *b = second;
    RETURN_IF_DIFFERENT(a, b, address);
    RETURN_IF_DIFFERENT(a, b, required_sum);
    RETURN_IF_DIFFERENT(a, b, read.last_entry);
    return 0;
}

static bool is_atomic_at(const struct log_entry *entry, uint64_t address)
{
    return entry->atomic_bytes && address - entry->address < entry->atomic_bytes;
}

/* Lists the adds to `address` from `atomics`, which starts at its line; or none, if it has had any other atomic. */
static void list_adds(struct polled_counter *counter, const struct log_entry *const *atomics, size_t atomic_count,
                      uint64_t address)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < atomic_count && atomics[i]->address / MEM_LINE == address / MEM_LINE; i++) {
        if (!is_atomic_at(atomics[i], address) || !atomics[i]->addend)
            continue;
        if (atomics[i]->addend < 0) {
            counter->adds.count = 0;
            return;
        }
        sum += (uint64_t)atomics[i]->addend;
        counter->least_addend = nw_min(counter->least_addend, (uint64_t)atomics[i]->addend);
        nw_push(&counter->adds, (struct counted_add){atomics[i], .sum = sum});
    }
}

static void compute_prefixes_and_suffixes(struct vector_clock_pool *pool, add_list *adds)
{
    NW_EACH (add, adds) {
        add->suffix = vector_clock_new(pool, 0);
        vector_clock_join(pool, &add->suffix, add->entry->observed);
        vector_clock_join(pool, &add->prefix, add->suffix);
        vector_clock_join(pool, &add->prefix, add > adds->at ? add[-1].prefix : nullptr);
    }
    for (size_t i = adds->count; i-- > 1;)
        vector_clock_intersect(pool, adds->at[i - 1].suffix, adds->at[i].suffix);
}

/* The sum of the adds of one sender, from `first` to `end`, that neither are `add` nor happen after it. */
static uint64_t sum_unordered_adds(const struct counted_add *first, const struct counted_add *end,
                                   const struct log_entry *add)
{
    const struct counted_add *low = first;
    struct access access = {.thread = add->thread->index, .run = add->run};
    while (low < end) {
        const struct counted_add *middle = low + (end - low) / 2;
        if (is_access_before(&access, add->epoch, middle->entry->observed))
            end = middle;
        else
            low = middle + 1;
    }
    return low > first ? low[-1].sum : 0;
}

/* Fills `ranked_adds`. If that costs too much, no add has a rank that a poll could exceed. */
static void rank_adds(struct polled_counter *counter)
{
    add_list *adds = &counter->ranked_adds;
    NW_EACH (add, &counter->adds)
        nw_push(adds, (struct counted_add){.entry = add->entry});
    if (!adds->at)
        return;
    qsort(adds->at, adds->count, sizeof(*adds->at), compare_by_sender);
    size_t comparison_count = 0;
    for (struct counted_add *first = adds->at, *end = first; first < adds->at + adds->count; first = end) {
        for (uint64_t sum = 0; end < adds->at + adds->count && end->entry->run == first->entry->run &&
                               end->entry->thread == first->entry->thread;
             end++)
            end->sum = sum += (uint64_t)end->entry->addend;
        bool is_too_costly = (comparison_count += adds->count) > MAX_COMPARISON_COUNT;
        NW_EACH (add, adds)
            add->rank = is_too_costly ? UINT64_MAX : add->rank + sum_unordered_adds(first, end, add->entry);
        if (is_too_costly)
            return;
    }
    qsort(adds->at, adds->count, sizeof(*adds->at), compare_by_rank);
}

/* The last of `adds` that `poll` saw, or null. */
static const struct counted_add *find_last_seen_add(const struct order_log *log, const add_list *adds,
                                                    const struct counted_poll *poll)
{
    const struct log_entry *last = order_log_find_entry(log, poll->read.last_seen_entry);
    size_t low = 0;
    for (size_t high = last ? adds->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (adds->at[middle].entry <= last)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &adds->at[low - 1] : nullptr;
}

/* In this run `last` reached `required_sum`. Any other sufficient choice has a later add or, if the addends differ,
 * at least `last`. */
static struct vector_clock *bound_by_arrival(struct vector_clock_pool *pool, const struct polled_counter *counter,
                                             const struct counted_add *last, uint64_t required_sum)
{
    struct vector_clock *clock = vector_clock_new(pool, 0);
    if (!required_sum)
        return clock;
    bool needs_all = last->sum - counter->least_addend < required_sum;
    vector_clock_join(pool, &clock, needs_all ? last->prefix : last->suffix);
    if (needs_all && last + 1 < counter->adds.at + counter->adds.count)
        vector_clock_intersect(pool, clock, last[1].suffix);
    return clock;
}

/* Joins the adds without which no choice reaches `required_sum`, which must not fall from call to call. */
static void join_certain_adds(struct vector_clock_pool *pool, struct polled_counter *counter, uint64_t required_sum,
                              struct vector_clock *clock)
{
    if (!counter->ranked_adds.count) {
        rank_adds(counter);
        counter->certain_clock = vector_clock_new(pool, 0);
    }
    for (; counter->certain_count < counter->ranked_adds.count &&
           counter->ranked_adds.at[counter->certain_count].rank < required_sum;
         counter->certain_count++)
        vector_clock_join(pool, &counter->certain_clock,
                          counter->ranked_adds.at[counter->certain_count].entry->observed);
    vector_clock_join(pool, &clock, counter->certain_clock);
}

/* Replaces the counted acquires of `poll` with one of `clock`, which may be null. */
static void replace_acquires(struct checker *checker, const struct counted_poll *poll, struct vector_clock *clock)
{
    struct log_entry *first = order_log_find_entry(&checker->log, poll->read.first_entry),
                     *last = order_log_find_entry(&checker->log, poll->read.last_entry);
    for (struct log_entry *entry = first; entry <= last; entry++) {
        if (!entry->is_counted || entry->thread != last->thread)
            continue;
        vector_clock_delete(&checker->clocks, entry->observed);
        entry->observed = nullptr;
        entry->inputs[0] = 0;
    }
    last->observed = vector_clock_retain(clock);
    last->site = clock ? poll->site : 0;
}

static void restrict_polls(struct checker *checker, struct polled_counter *counter, struct counted_poll *polls,
                           size_t poll_count)
{
    struct vector_clock_pool *pool = &checker->clocks;
    for (struct counted_poll *poll = polls; poll < polls + poll_count; poll++) {
        const struct counted_add *seen = find_last_seen_add(&checker->log, &counter->adds, poll);
        poll->required_sum = seen && poll->excess >= 0 ? seen->sum - nw_min(seen->sum, (uint64_t)poll->excess) : 0;
    }
    qsort(polls, poll_count, sizeof(*polls), compare_polls);
    compute_prefixes_and_suffixes(pool, &counter->adds);
    const struct counted_add *last = counter->adds.at;
    for (struct counted_poll *poll = polls; poll < polls + poll_count; poll++) {
        const struct counted_add *seen = find_last_seen_add(&checker->log, &counter->adds, poll);
        if (poll->excess < 0) /* another timing omits this iteration */
            replace_acquires(checker, poll, nullptr);
        if (poll->excess < 0 || !seen)
            continue;
        while (last->sum < poll->required_sum)
            last++;
        struct vector_clock *clock = bound_by_arrival(pool, counter, last, poll->required_sum);
        if (!vector_clock_is_superset(clock, seen->prefix))
            join_certain_adds(pool, counter, poll->required_sum, clock);
        if (!vector_clock_is_superset(clock, seen->prefix)) {
            replace_acquires(checker, poll, clock);
            vector_clock_delete(pool, poll->seen_clock);
            poll->seen_clock = vector_clock_retain(seen->prefix);
            checker->log.is_ambiguous = true;
        }
        vector_clock_delete(pool, clock);
    }
    NW_EACH (add, &counter->adds) {
        vector_clock_delete(pool, add->prefix);
        vector_clock_delete(pool, add->suffix);
    }
    vector_clock_delete(pool, counter->certain_clock);
}

void restrict_counted_polls(struct checker *checker)
{
    struct order_log *log = &checker->log;
    entry_list atomics = {};
    NW_EACH (entry, &log->entries)
        if (entry->atomic_bytes)
            nw_push(&atomics, entry);
    if (!atomics.at)
        return;
    struct counted_poll *polls = log->counted_polls.at;
    qsort(atomics.at, atomics.count, sizeof(*atomics.at), compare_by_line);
    qsort(polls, log->counted_polls.count, sizeof(*polls), compare_polls);
    for (size_t first = 0, end = 0, line_start = 0; first < log->counted_polls.count; first = end) {
        uint64_t address = polls[first].address;
        while (end < log->counted_polls.count && polls[end].address == address)
            end++;
        while (line_start < atomics.count && atomics.at[line_start]->address / MEM_LINE < address / MEM_LINE)
            line_start++;
        struct polled_counter counter = {.least_addend = UINT64_MAX};
        list_adds(&counter, atomics.at + line_start, atomics.count - line_start, address);
        if (counter.adds.count)
            restrict_polls(checker, &counter, polls + first, end - first);
        free(counter.adds.at);
        free(counter.ranked_adds.at);
    }
    free(atomics.at);
}

/* The threads of a fork release less than their pipe's epoch, so any epoch of that pipe counts. */
static bool is_after_poll(const struct log_entry *entry, const struct log_entry *acquire)
{
    struct access poll = {.thread = acquire->thread->index, .run = acquire->run};
    return acquire < entry &&
           is_access_before(&poll, acquire->thread->pipe == PIPE_S ? acquire->epoch : 1, entry->observed);
}

/* The sum of the adds to `address` that do not come after the earlier access of `reliance`. */
static uint64_t sum_independent_adds(const struct order_log *log, uint64_t address, const struct reliance *reliance)
{
    uint64_t sum = 0;
    NW_EACH (entry, &log->entries)
        if (is_atomic_at(entry, address) && entry->addend > 0 &&
            !is_access_before(&reliance->earlier, reliance->epoch, entry->observed))
            sum += (uint64_t)entry->addend;
    return sum;
}

bool is_ordered_by_threshold(const struct checker *checker, const struct log_entry *entry)
{
    const struct order_log *log = &checker->log;
    const struct counted_poll *tested = nullptr;
    for (size_t i = log->counted_polls.count; i--;) { /* for each counter, the greatest `required_sum` is first */
        const struct counted_poll *poll = &log->counted_polls.at[i];
        if (!poll->seen_clock || (tested && tested->address == poll->address) ||
            !is_after_poll(entry, order_log_find_entry(log, poll->read.last_entry)) ||
            !is_access_before(&entry->reliance->earlier, entry->reliance->epoch, poll->seen_clock))
            continue;
        if (sum_independent_adds(log, poll->address, entry->reliance) < poll->required_sum)
            return true;
        tested = poll;
    }
    return false;
}
