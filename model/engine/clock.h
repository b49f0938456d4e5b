/* Time is integer picoseconds. A module counts cycles of its clock, whose edges are derived from
 * the count, so that no frequency drifts. */
#pragma once

#include "model/base/arith.h"
#include "model/base/value.h"

typedef uint64_t nw_time;  /* picoseconds since the simulation began */
typedef uint64_t nw_cycle; /* edges of one clock since the simulation began */

constexpr nw_cycle NW_NEVER = UINT64_MAX;

/* The wheel's slot. No clock has two edges in one, so a cycle of delay always leaves the slot. */
constexpr int NW_SLOT_PS = 256;
constexpr uint64_t NW_MAX_CLOCK_HZ = NW_PS_PER_SECOND / NW_SLOT_PS;
constexpr uint64_t NW_MIN_CLOCK_HZ = UINT64_C(1000000);

struct nw_wheel;

struct nw_clock {
    uint64_t period, period_fraction; /* picoseconds, as 64.64 fixed point */
    uint64_t rate_fraction;           /* cycles per picosecond, as 0.64 fixed point, rounded up */
    nw_cycle now;                     /* the first edge in or after the slot that is running */
    struct nw_wheel *wheel;           /* of its simulation */
    uint64_t hz;
    const char *name;
};

static inline struct nw_clock nw_make_clock(const char *name, uint64_t hz)
{
    return (struct nw_clock){
        .period = NW_PS_PER_SECOND / hz,
        .period_fraction = (uint64_t)((((nw_uint128)(NW_PS_PER_SECOND % hz) << 64) + hz - 1) / hz),
        .rate_fraction = (uint64_t)(((nw_uint128)hz << 64) / NW_PS_PER_SECOND) + 1,
        .hz = hz,
        .name = name,
    };
}

static inline nw_time nw_cycle_to_time(const struct nw_clock *clock, nw_cycle cycle)
{
    return cycle * clock->period + nw_mul_high(cycle, clock->period_fraction);
}

/* Returns the first edge at or after `time`. */
static inline nw_cycle nw_time_to_cycle(const struct nw_clock *clock, nw_time time)
{
    nw_cycle cycle = nw_mul_high(time, clock->rate_fraction);
    return cycle + (nw_cycle_to_time(clock, cycle) < time); /* the estimate is exact or one too low */
}

static inline double nw_ns(nw_time time)
{
    return (double)time / 1000;
}
