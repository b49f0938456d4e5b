/* A FIFO queue of sets that have not been consumed or collected. A counter's value is the queue's length. */
#pragma once

#include "model/base/queue.h"
#include "model/protocol/sync.h"

/* Initialised with {}. */
struct set_queue {
    NW_QUEUE_OF(struct sync_msg);
    unsigned count;
    bool is_taken_at_once; /* see counter_event */
};

static inline void set_queue_push(struct set_queue *queue, struct sync_msg *set)
{
    nw_queue_push(queue, set);
    queue->count++;
}

static inline struct sync_msg *set_queue_pop(struct set_queue *queue)
{
    queue->count--;
    return nw_queue_pop(queue);
}

/* Appends a set that waits for a wait or a collection. */
static inline void set_queue_add(const struct nw_module *module, const struct nw_probe *probe, struct set_queue *queue,
                                 struct sync_msg *set)
{
    if (flag_is_counter(set->flag))
        nw_fire_probe(module, probe,
                      &(struct counter_event){{.kind = ORDER_ARRIVE, .source = set->clock},
                                              queue,
                                              queue->count,
                                              .is_taken_at_once = queue->is_taken_at_once});
    set_queue_push(queue, set);
}

/* Deletes the oldest set, and moves its vector clock into `*into`. */
static inline void set_queue_consume(const struct nw_module *module, const struct nw_probe *probe,
                                     struct set_queue *queue, enum pipe_id taker, struct vector_clock **into)
{
    struct sync_msg *set = set_queue_pop(queue);
    struct order_event order = {
        .kind = flag_is_counter(set->flag) ? ORDER_TAKE : ORDER_MOVE, .destination = into, .source = set->clock};
    nw_fire_probe(module, probe,
                  &(struct counter_event){order, queue, queue->count + 1, taker, queue->is_taken_at_once});
    nw_delete(module, set);
}

/* Marks the sets of the completed `task` as leftovers. Returns the last one marked, or null. */
static inline const struct sync_msg *set_queue_mark_leftovers(struct set_queue *queue, uint64_t task)
{
    const struct sync_msg *last = nullptr;
    for (struct sync_msg *set = queue->first; set; set = set->next) {
        if (set->party.task == task && !set->leftover) {
            set->leftover = true;
            last = set;
        }
    }
    return last;
}
