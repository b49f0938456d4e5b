/* Detects a counter of 4 bits that some timing would overflow.
 *
 * Every clock has the number of takes from each counter that precede it. A timing exists in which only t takes have
 * happened, and all the sets that need at most t of them. So a counter can overflow if there are t + 16 such sets.
 *
 * The issue queues are bounded too. When S issues a set, each pipe has started all but a queue's depth of what S has
 * issued to it, so the takes before that precede the set. That order is used for nothing else. */
#include "sync/checker/state.h"

constexpr size_t TAKE_HISTORY_LENGTH = 256;

/* The last changes of the takes that one pipe comes after. */
struct take_history {
    uint64_t count;
    struct {
        uint64_t dequeued_count; /* including the wait that made the change */
        struct vector_clock *takes;
    } changes[TAKE_HISTORY_LENGTH];
};

void record_known_takes(struct checker *checker, struct thread *thread)
{
    if (!thread->take_history)
        thread->take_history = nw_arena_alloc(checker->clocks.arena, 1, sizeof(*thread->take_history));
    auto change = &thread->take_history->changes[thread->take_history->count++ % TAKE_HISTORY_LENGTH];
    vector_clock_delete(&checker->clocks, change->takes);
    change->takes = nullptr;
    change->dequeued_count = thread->dequeued_count;
    vector_clock_join(&checker->clocks, &change->takes, &(struct vector_clock){.takes = thread->clock->takes});
}

void join_dequeued_takes(struct checker *checker, const struct thread *scalar, const struct issue_event *event)
{
    for (enum pipe_id pipe = 0; pipe < PIPE_COUNT; pipe++) {
        const struct take_history *history = scalar[pipe].take_history;
        for (uint64_t age = 1; history && age <= nw_min(history->count, TAKE_HISTORY_LENGTH); age++) {
            auto change = &history->changes[(history->count - age) % TAKE_HISTORY_LENGTH];
            if (change->dequeued_count < event->dequeued_counts[pipe]) {
                vector_clock_join(
                    &checker->clocks, event->order.destination,
                    &(struct vector_clock){.program = scalar->clock->program, .takes = change->takes->takes});
                break;
            }
        }
    }
}

void counter_bound_reset(struct checker *checker, struct counter_bound *bound, unsigned length)
{
    *bound = (struct counter_bound){.key = ++checker->counter_key_count, .peaks = {(uint8_t)length}};
}

void counter_bound_record_take(struct checker *checker, struct counter_bound *bound, const struct counter_event *event)
{
    uint8_t *peak = &bound->peaks[++bound->take_count % NW_LENGTH(bound->peaks)];
    bound->dropped_peak = (uint8_t)nw_max(bound->dropped_peak, *peak);
    *peak = (uint8_t)(event->length - 1);
    bound->take_counts[event->taker]++;
    if (!event->is_taken_at_once)
        vector_clock_add_takes(&checker->clocks, event->order.source, bound->key, event->taker,
                               bound->take_counts[event->taker]);
}

void counter_bound_check_arrival(struct checker *checker, struct counter_log *counter,
                                 const struct counter_event *event, nw_site set_site)
{
    struct counter_bound *bound = &counter->bound;
    if (event->is_taken_at_once)
        return;
    uint64_t known_count = vector_clock_count_takes(event->order.source, bound->key);
    uint64_t oldest = bound->take_count - nw_min(bound->take_count, NW_LENGTH(bound->peaks) - 1);
    bool can_overflow = false;
    for (uint64_t count = nw_max(known_count, oldest); count <= bound->take_count; count++)
        can_overflow |= ++bound->peaks[count % NW_LENGTH(bound->peaks)] > MAX_FLAG_COUNTER;
    unsigned taker_count = 0;
    for (enum pipe_id pipe = 0; pipe < PIPE_COUNT; pipe++)
        taker_count += bound->take_counts[pipe] != 0;
    /* Where several pipes take and several send, two sets that need t takes each may need different ones. */
    bool is_certain = can_overflow && (taker_count < 2 || !bound->has_several_senders);
    if (is_certain || can_overflow || (known_count < oldest && ++bound->dropped_peak > MAX_FLAG_COUNTER)) {
        report_counter_overflow(checker, set_site, counter->last_wait.site, is_certain);
        counter_bound_reset(checker, bound, event->length + 1);
    }
}
