/* A memory at the end of a loosely timed path: one server, whose times its module supplies. */
#pragma once

#include "model/protocol/flow.h"

constexpr int FLOW_SIZE_COUNT = MEM_LINE / MEM_SECTOR;

/* Memories with equal parameters share these. Arrays are indexed by `is_write`, and by the sector count less 1. */
struct flow_memory_times {
    nw_time service[2][FLOW_SIZE_COUNT]; /* when it is saturated; 0 until `measure` has set it */
    nw_time latency[2];                  /* before the service */
    nw_time idle_after;                  /* the gap in which it stays active */

    /* A pause delays the commands that begin in a share of each period, as a refresh does. */
    uint64_t pause_rate, pause_share; /* periods per picosecond, and that share, as 0.64 fixed point */
    nw_time pause_span;               /* the longest wait, divided by that share */
    uint64_t pause_hash;              /* multiplies the line to give its phase; 0 if all pause together */

    /* Writes wait until no read does, or for a full batch or a timeout. A batch after a read takes `turnaround` more.
     */
    nw_time turnaround, write_timeout;
    uint32_t write_batch;
    uint32_t write_queue; /* writes that it accepts before they are served */

    /* Unless `merge_size` is 0, an atomic or a write that is not aligned to it reads its bytes first. */
    uint32_t merge_size;

    /* Sets an element of `service`, and with the first for writes also `turnaround`. */
    void (*measure)(struct flow_memory *memory, bool is_write, unsigned size_index);
};

struct flow_memory {
    nw_time free_at;
    nw_time drain_at; /* when the current batch of writes is due, or NW_NEVER if there is none */
    struct flow_memory_times *times;
    struct nw_store *store;
    nw_time active_time, read_wait;
    nw_time batched_time; /* that the writes of the current batch will take */
    uint32_t batched_writes;
    bool has_read; /* since the last batch */
    uint64_t command_counts[2][FLOW_SIZE_COUNT], bytes[2];
    uint64_t merged_writes, merged_bytes; /* their reads are among those counts */
    const struct nw_module *module;
};

struct flow_memory *flow_create_memory(const struct nw_module *module, struct nw_store *store,
                                       struct flow_memory_times *times);
/* The `plan_flow` of its module, which responds on `response_link`. */
void flow_add_memory(struct flow_plan *plan, struct flow_memory *memory, const struct nw_link *response_link);
uint64_t flow_count_memory_commands(const struct flow_memory *memory, bool is_write);

struct flow_service {
    nw_time start, latency;
};

/* Occupies `memory` from `start`, which is not before `free_at`. */
static inline void flow_occupy_memory(struct flow_memory *memory, nw_time start, nw_time duration)
{
    memory->active_time += duration + nw_min(start - memory->free_at, memory->times->idle_after);
    memory->free_at = start + duration;
}

static inline void flow_drain_writes(struct flow_memory *memory, nw_time start)
{
    flow_occupy_memory(memory, start, memory->batched_time + (memory->has_read ? memory->times->turnaround : 0));
    memory->batched_time = memory->batched_writes = 0;
    memory->drain_at = NW_NEVER;
    memory->has_read = false;
}

/* Reserves `memory` from `now` for `bytes` of the line `line`. It moves no data. */
[[gnu::always_inline]] static inline struct flow_service flow_reserve_memory(struct flow_memory *memory, uint64_t line,
                                                                             uint32_t bytes, bool is_write, nw_time now)
{
    const struct flow_memory_times *times = memory->times;
    unsigned size_index = (bytes - 1) / MEM_SECTOR;
    if (nw_unlikely(!times->service[is_write][size_index]))
        times->measure(memory, is_write, size_index);
    if (memory->batched_writes && (memory->free_at <= now || memory->free_at >= memory->drain_at))
        flow_drain_writes(memory, memory->free_at);
    nw_time start = nw_max(memory->free_at, now), service = times->service[is_write][size_index];
    if (is_write) {
        nw_time batch_start = start;
        start += memory->batched_time;
        memory->batched_time += service;
        memory->drain_at = nw_min(memory->drain_at, batch_start + times->write_timeout);
        if (++memory->batched_writes >= times->write_batch || memory->free_at <= now)
            flow_drain_writes(memory, batch_start);
    } else {
        memory->has_read = true;
        memory->read_wait += start - now;
        flow_occupy_memory(memory, start, service);
    }
    memory->command_counts[is_write][size_index]++;
    memory->bytes[is_write] += bytes;
    uint64_t phase = start * times->pause_rate + line * times->pause_hash;
    nw_time pause = nw_mul_high(times->pause_share - nw_min(phase, times->pause_share), times->pause_span);
    return (struct flow_service){start + pause, times->latency[is_write] + service};
}
