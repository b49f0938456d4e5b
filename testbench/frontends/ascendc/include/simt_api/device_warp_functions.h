// Votes, shuffles and reductions over the active lanes of a warp.
#pragma once

#include "npuwave/simt_builtins.h"

NW_SIMT int32_t laneid()
{
    return nw_simt_lane();
}

NW_SIMT int32_t lanemask_eq()
{
    return int32_t(1U << laneid());
}

NW_SIMT int32_t lanemask_ge()
{
    return int32_t(~0U << laneid());
}

NW_SIMT int32_t lanemask_gt()
{
    return int32_t(~1U << laneid());
}

NW_SIMT int32_t lanemask_le()
{
    return ~lanemask_gt();
}

NW_SIMT int32_t lanemask_lt()
{
    return ~lanemask_ge();
}

NW_SIMT uint32_t asc_ballot(int32_t predicate)
{
    return nw_simt_ballot(predicate);
}

NW_SIMT uint32_t asc_activemask()
{
    return nw_simt_ballot(true);
}

NW_SIMT int32_t asc_any(int32_t predicate)
{
    return nw_simt_ballot(predicate) != 0;
}

NW_SIMT int32_t asc_all(int32_t predicate)
{
    return nw_simt_ballot(!predicate) == 0;
}

#define NW_SHUFFLE(name, intrinsic, Lane)                                                                           \
    template <typename T> NW_SIMT T name(T value, Lane lane, int32_t width = warpSize)                              \
    {                                                                                                               \
        return __builtin_bit_cast(T, intrinsic(__builtin_bit_cast(nw::scalar_of<T>, value), int32_t(lane), width)); \
    }
NW_SHUFFLE(asc_shfl, nw_simt_shuffle, int32_t)
NW_SHUFFLE(asc_shfl_up, nw_simt_shuffle_up, uint32_t)
NW_SHUFFLE(asc_shfl_down, nw_simt_shuffle_down, uint32_t)
NW_SHUFFLE(asc_shfl_xor, nw_simt_shuffle_xor, int32_t)
#undef NW_SHUFFLE

#define NW_REDUCTIONS(T, prefix)          \
    NW_SIMT T asc_reduce_add(T value)     \
    {                                     \
        return nw_simt_reduce_add(value); \
    }                                     \
    NW_SIMT T asc_reduce_max(T value)     \
    {                                     \
        return prefix##_max(value);       \
    }                                     \
    NW_SIMT T asc_reduce_min(T value)     \
    {                                     \
        return prefix##_min(value);       \
    }
NW_REDUCTIONS(int32_t, nw_simt_reduce)
NW_REDUCTIONS(uint32_t, nw_simt_reduce_unsigned)
NW_REDUCTIONS(float, nw_simt_reduce)
NW_REDUCTIONS(half, nw_simt_reduce)
#undef NW_REDUCTIONS
