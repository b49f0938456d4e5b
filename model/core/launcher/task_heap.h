/* A priority queue of tasks, oldest first: a skew heap, represented by its root. The empty heap is null. */
#pragma once

#include "model/core/launcher/launcher.h"

/* A task that is in no heap is a heap of one element. */
static inline void task_heap_merge(struct task **heap, struct task *other)
{
    struct task *root = *heap;
    while (root && other) {
        struct task *older = root->number < other->number ? root : other;
        other = older == root ? other : root;
        root = older->children[1];
        older->children[1] = older->children[0];
        *heap = older;
        heap = &older->children[0];
    }
    *heap = root ? root : other;
}

static inline struct task *task_heap_pop(struct task **heap)
{
    struct task *oldest = *heap;
    *heap = oldest->children[0];
    task_heap_merge(heap, oldest->children[1]);
    oldest->children[0] = oldest->children[1] = nullptr;
    return oldest;
}
