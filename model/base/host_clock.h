/* Host clocks, in seconds. */
#pragma once

#include <time.h>

static inline double nw_timespec_to_seconds(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double nw_read_clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nw_timespec_to_seconds(now);
}
