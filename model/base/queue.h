/* An intrusive first-in first-out queue of items that have a `next` pointer. It starts as {}.
 * The macros evaluate `queue` more than once. `last` is meaningful only while `first` is not null. */
#pragma once

/* The members of a queue's struct. */
#define NW_QUEUE_OF(type) type *first, *last

/* Moves a chain of items, which `last_item` ends, to the back. */
#define nw_queue_splice(queue, first_item, last_item)                              \
    do {                                                                           \
        *((queue)->first ? &(queue)->last->next : &(queue)->first) = (first_item); \
        (queue)->last = (last_item);                                               \
    } while (0)

#define nw_queue_push(queue, item)                        \
    do {                                                  \
        auto pushed_item = (item);                        \
        pushed_item->next = nullptr;                      \
        nw_queue_splice(queue, pushed_item, pushed_item); \
    } while (0)

/* Removes and returns the first item. The queue must not be empty. */
#define nw_queue_pop(queue)                 \
    ({                                      \
        auto popped_item = (queue)->first;  \
        (queue)->first = popped_item->next; \
        popped_item;                        \
    })
