/* Events ordered by time. */
#pragma once

#include "model/base/alloc.h"
#include "model/engine/clock.h"

struct timed_event {
    nw_time time;
    uint64_t order; /* breaks ties in a queue; unused by a list, whose owner may store data in it */
    void *item;
};

/* Initialize either with {}, and free its `at`. A list that is sorted periodically is cheaper than the
 * queue, which is a binary heap. */
typedef NW_VEC(struct timed_event) event_list;
typedef NW_VEC(struct timed_event) event_queue;

/* A stable sort by time. */
void event_list_sort(event_list *list);

static inline bool is_event_before(struct timed_event a, struct timed_event b)
{
    return a.time != b.time ? a.time < b.time : a.order < b.order;
}

static inline void event_queue_push(event_queue *queue, struct timed_event event)
{
    size_t hole = queue->count;
    nw_push(queue, event);
    for (; hole && is_event_before(event, queue->at[(hole - 1) / 2]); hole = (hole - 1) / 2)
        queue->at[hole] = queue->at[(hole - 1) / 2];
    queue->at[hole] = event;
}

/* Moves the earliest event to `first`. Returns false if `queue` is empty or that event is later than `limit`. */
static inline bool event_queue_pop(event_queue *queue, nw_time limit, struct timed_event *first)
{
    if (!queue->count || queue->at[0].time > limit)
        return false;
    *first = queue->at[0];
    struct timed_event last = queue->at[--queue->count];
    size_t hole = 0;
    for (size_t child = 1; child < queue->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < queue->count && is_event_before(queue->at[child + 1], queue->at[child]);
        if (!is_event_before(queue->at[child], last))
            break;
        queue->at[hole] = queue->at[child];
    }
    queue->at[hole] = last;
    return true;
}
