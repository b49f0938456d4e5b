/* A subset of a sweep's points, for one of several machines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A zeroed shard is the entire sweep. */
struct shard {
    uint64_t number, count; /* `number` is in 1..count */
};

/* Points are assigned round-robin, and each round starts one shard later. Otherwise one shard could get every point
 * with the slowest value of the last axis. */
static inline size_t shard_compute_number(size_t point, size_t count)
{
    return (point + point / count) % count + 1;
}

static inline bool shard_has_point(struct shard shard, size_t point)
{
    return !shard.count || shard_compute_number(point, shard.count) == shard.number;
}
