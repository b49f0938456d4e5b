/* The order that fences, atomics and polls give to the threads of a block, between two barriers. A write after a fence
 * releases what its thread did or came after before that fence. A read of the same word that acquires it comes after.
 */
#pragma once

#include "model/base/alloc.h"
#include "model/base/hash_table.h"

/* Initialise it with {}. A tick is the time of an access, and never decreases. */
struct thread_order {
    NW_VEC(struct order_node) nodes;
    struct ordered_thread *threads; /* null until the first fence */
    struct nw_hash_table *words;    /* the node that each has released */
    NW_VEC(uint32_t) worklist;
    uint32_t thread_count, search_count;
};

/* Forgets everything, as at a barrier. */
void thread_order_reset(struct thread_order *order, uint32_t thread_count);
void thread_order_free(struct thread_order *order);

void thread_order_fence(struct thread_order *order, uint32_t thread, uint32_t tick);
void thread_order_release(struct thread_order *order, uint32_t thread, uint64_t word);
void thread_order_acquire(struct thread_order *order, uint32_t thread, uint64_t word);
/* Whether `thread` is now after what `earlier_thread` did at `earlier_tick`. */
bool thread_order_is_after(struct thread_order *order, uint32_t thread, uint32_t earlier_thread, uint32_t earlier_tick);
