/* How one core's kernel has divided its on-chip memories: static arrays, then the buffers and queues of its TPipe. */
#pragma once

#include <stdlib.h>

#include "model/base/alloc.h"
#include "model/protocol/instr.h"
#include "testbench/frontends/ascendc/abi.h"

/* A flag that has been set, and whose wait is still to come. */
struct pending_flag {
    enum pipe_id from, to;
    int32_t id;
    bool is_set;
};

enum buffer_state { BUFFER_FREE, BUFFER_ALLOCATED, BUFFER_ENQUEUED, BUFFER_DEQUEUED };

struct queue_buffer {
    struct nw_asc_buffer range;
    enum buffer_state state;
    struct pending_flag flag;
    enum pipe_id producer, consumer;                              /* of its last EnQue */
    uint64_t sequence;                                            /* of that, among the queue's */
    uint8_t owned_events[FLAGGED_PIPE_COUNT][FLAGGED_PIPE_COUNT]; /* the bit of its own id, once it has one */
};

struct nw_asc_queue {
    enum space space;
    enum pipe_id producer, consumer;
    uint32_t depth, queued_count;
    size_t next_index; /* where the search for a free buffer starts */
    uint64_t enqueue_count;
    NW_VEC(struct queue_buffer) buffers;
};

struct static_array {
    const struct nw_asc_location *location;
    uint32_t offset;
};

struct tensor_tag {
    enum space space;
    uint32_t offset;
    int32_t value;
};

struct local_memory {
    void *pipe;
    NW_VEC(struct tensor_tag) tags;
    uint32_t static_bytes[SPACE_COUNT], allocated_bytes[SPACE_COUNT];
    uint8_t reserved_events[FLAGGED_PIPE_COUNT][FLAGGED_PIPE_COUNT]; /* a bit for each id */
    uint8_t owned_events[FLAGGED_PIPE_COUNT][FLAGGED_PIPE_COUNT];    /* those of all buffers */
    uint32_t reserved_mutexes;
    NW_VEC(struct nw_asc_queue *) queues;
    NW_VEC(struct static_array) static_arrays;
};

/* Frees all that it holds, and zeroes it. */
static inline void reset_local_memory(struct local_memory *memory)
{
    NW_EACH (queue, &memory->queues) {
        free((*queue)->buffers.at);
        free(*queue);
    }
    free((void *)memory->queues.at);
    free(memory->static_arrays.at);
    free(memory->tags.at);
    *memory = (struct local_memory){};
}
