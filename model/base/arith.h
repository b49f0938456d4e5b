/* Unsigned integer helpers. */
#pragma once

#include <stdint.h>

#define nw_unlikely(condition) __builtin_expect(!!(condition), 0)

__extension__ typedef unsigned __int128 nw_uint128;
__extension__ typedef __int128 nw_int128;

static inline uint64_t nw_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t nw_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t nw_div_ceil(uint64_t a, uint64_t b)
{
    return (a + b - 1) / b;
}

static inline uint64_t nw_round_up(uint64_t a, uint64_t multiple)
{
    return nw_div_ceil(a, multiple) * multiple;
}

static inline uint64_t nw_mul_high(uint64_t a, uint64_t b)
{
    return (uint64_t)((nw_uint128)a * b >> 64);
}

static inline bool nw_is_power_of_two(uint64_t a)
{
    return a && !(a & (a - 1));
}

/* The bit at `index` modulo 64. */
static inline uint64_t nw_bit(uint64_t index)
{
    return UINT64_C(1) << (index % 64);
}

static inline unsigned nw_find_lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned nw_find_highest_bit(uint64_t bits)
{
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* SplitMix64: any value of `state` is a good seed. */
static inline uint64_t nw_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static inline uint64_t nw_random_below(uint64_t *state, uint64_t bound)
{
    return nw_mul_high(nw_random(state), bound);
}
