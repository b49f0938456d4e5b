/* The order is a graph, since a vector clock for each of 2,048 threads and each word would be too large. */
#include "model/core/simt/thread_order.h"

#include <stdlib.h>

constexpr uint32_t NO_THREAD = UINT32_MAX;

/* A fence, or the join of two nodes. Nodes are numbered from 1; 0 is no order. */
struct order_node {
    uint32_t thread;
    uint32_t tick; /* the latest of any fence that it comes after */
    uint32_t parents[2];
    uint32_t last_search;
};

struct ordered_thread {
    uint32_t current, fenced; /* what it comes after; its last fence */
    uint32_t last_acquired, last_released;
    uint64_t last_released_word;
};

void thread_order_reset(struct thread_order *order, uint32_t thread_count)
{
    thread_order_free(order);
    *order = (struct thread_order){.thread_count = thread_count};
}

void thread_order_free(struct thread_order *order)
{
    free(order->nodes.at);
    free(order->threads);
    free(order->words);
    free(order->worklist.at);
}

static uint32_t join_nodes(struct thread_order *order, uint32_t a, uint32_t b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    uint32_t tick = (uint32_t)nw_max(order->nodes.at[a - 1].tick, order->nodes.at[b - 1].tick);
    nw_push(&order->nodes, (struct order_node){NO_THREAD, tick, .parents = {a, b}});
    return (uint32_t)order->nodes.count;
}

void thread_order_fence(struct thread_order *order, uint32_t thread, uint32_t tick)
{
    if (!order->threads)
        order->threads = nw_alloc(order->thread_count, sizeof(*order->threads));
    struct ordered_thread *state = &order->threads[thread];
    nw_push(&order->nodes, (struct order_node){thread, tick, .parents = {state->current}});
    state->current = state->fenced = (uint32_t)order->nodes.count;
}

void thread_order_release(struct thread_order *order, uint32_t thread, uint64_t word)
{
    struct ordered_thread *state = order->threads ? &order->threads[thread] : nullptr;
    if (!state || !state->fenced || (state->last_released == state->fenced && state->last_released_word == word))
        return;
    state->last_released = state->fenced;
    state->last_released_word = word;
    order->words = nw_hash_reserve(order->words, 1);
    struct nw_hash_entry *entry = nw_hash_insert(order->words, word, nullptr, nullptr);
    entry->value = join_nodes(order, (uint32_t)entry->value, state->fenced);
}

void thread_order_acquire(struct thread_order *order, uint32_t thread, uint64_t word)
{
    uint32_t released = order->words ? (uint32_t)nw_hash_find(order->words, word, nullptr, nullptr)->value : 0;
    if (!released || order->threads[thread].last_acquired == released)
        return;
    struct ordered_thread *state = &order->threads[thread];
    state->last_acquired = released;
    state->current = join_nodes(order, state->current, released);
}

bool thread_order_is_after(struct thread_order *order, uint32_t thread, uint32_t earlier_thread, uint32_t earlier_tick)
{
    if (!order->threads || !order->threads[earlier_thread].last_released)
        return false;
    order->search_count++;
    order->worklist.count = 0;
    nw_push(&order->worklist, order->threads[thread].current);
    while (order->worklist.count) {
        uint32_t number = order->worklist.at[--order->worklist.count];
        struct order_node *node = number ? &order->nodes.at[number - 1] : nullptr;
        if (!node || node->tick < earlier_tick || node->last_search == order->search_count)
            continue;
        if (node->thread == earlier_thread)
            return true;
        node->last_search = order->search_count;
        nw_push(&order->worklist, node->parents[0]);
        nw_push(&order->worklist, node->parents[1]);
    }
    return false;
}
