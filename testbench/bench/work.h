/* The work that both simulators do, so that only their kernels differ. It is C and C++.
 *
 * Each program takes "KIND MODULES CYCLES", and prints a checksum, the event count, and the elapsed CPU seconds.
 * The checksum covers the cycle of every event. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

constexpr int CYCLE_PS = 500;
constexpr int QUEUE_DEPTH = 4;

struct work {
    uint64_t random, checksum, event_count;
};

static inline struct work work_make(uint64_t index)
{
    struct work work = {index * 0x9e3779b97f4a7c15, 0, 0};
    return work;
}

/* Processes one event with `value`, and returns `bits` random bits. */
static inline uint64_t work_do(struct work *work, uint64_t cycle, uint64_t value, unsigned bits)
{
    work->event_count++;
    work->checksum = work->checksum * 31 + (cycle ^ value);
    work->random = work->random * 6364136223846793005 + 1442695040888963407;
    return work->random >> (64 - bits);
}

/* A timer fires, and returns the cycles until it does again: 1 to 256. */
static inline uint64_t timer_fire(struct work *work, uint64_t cycle)
{
    return 1 + work_do(work, cycle, 0, 8);
}

/* A stage changes a token, and returns the cycles for which it is then busy: 1 to 8. As these vary, queues fill and
 * empty all along the pipeline. */
static inline uint64_t stage_serve(struct work *work, uint64_t cycle, uint64_t *token)
{
    *token = *token * 3 + cycle;
    return 1 + work_do(work, cycle, *token, 3);
}

static inline void work_add(struct work *total, const struct work *part)
{
    total->checksum += part->checksum;
    total->event_count += part->event_count;
}

static inline void work_print(const struct work *total, clock_t elapsed)
{
    printf("%016" PRIx64 " %" PRIu64 " %f\n", total->checksum, total->event_count, (double)elapsed / CLOCKS_PER_SEC);
}
