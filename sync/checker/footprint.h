/* The bytes that an access touches, as evenly spaced bursts. No operation here iterates over bytes. */
#pragma once

#include "model/base/arith.h"

struct byte_range {
    uint64_t start, end;
};

/* Bursts are never adjacent. With one burst, `stride` equals `bytes`. */
struct footprint {
    uint64_t start, bytes, stride, bursts;
};

static inline struct footprint footprint_make_strided(uint64_t start, uint64_t bytes, uint64_t stride, uint64_t bursts)
{
    if (bursts > 1 && stride > bytes)
        return (struct footprint){start, bytes, stride, bursts};
    bytes += (bursts - 1) * stride;
    return (struct footprint){start, bytes, bytes, 1};
}

static inline struct footprint footprint_make_range(uint64_t start, uint64_t end)
{
    return footprint_make_strided(start, end - start, 0, 1);
}

static inline uint64_t footprint_get_end(const struct footprint *footprint)
{
    return footprint->start + (footprint->bursts - 1) * footprint->stride + footprint->bytes;
}

/* The start of the first burst that ends after `address`, extrapolated beyond the last burst. */
static inline uint64_t footprint_find_next_burst(const struct footprint *footprint, uint64_t address)
{
    uint64_t first_end = footprint->start + footprint->bytes;
    return footprint->start +
           (address < first_end ? 0 : ((address - first_end) / footprint->stride + 1) * footprint->stride);
}

/* Returns whether `a` and `b` share a byte; if so, sets `common` to the first range of shared bytes. */
static inline bool footprint_find_overlap(const struct footprint *a, const struct footprint *b,
                                          struct byte_range *common)
{
    uint64_t b_end = footprint_get_end(b), end = nw_min(footprint_get_end(a), b_end);
    /* With equal strides, all bursts after the first have the same relative offset. */
    uint64_t remaining_bursts = a->stride == b->stride ? 2 : a->bursts;
    for (uint64_t start = footprint_find_next_burst(a, b->start); start < end && remaining_bursts;
         start += a->stride, remaining_bursts--) {
        uint64_t b_start = footprint_find_next_burst(b, start);
        if (b_start < nw_min(start + a->bytes, b_end)) {
            *common = (struct byte_range){nw_max(start, b_start), nw_min(start + a->bytes, b_start + b->bytes)};
            return true;
        }
    }
    return false;
}

/* The end of the burst or gap that contains `address`. Sets `*inside` if it is a burst. */
static inline uint64_t footprint_find_next_boundary(const struct footprint *footprint, uint64_t address, bool *inside)
{
    uint64_t burst =
        address < footprint_get_end(footprint) ? footprint_find_next_burst(footprint, address) : UINT64_MAX;
    *inside = burst <= address;
    return *inside ? burst + footprint->bytes : burst;
}

/* Conservative: may return false when different strides happen to align. */
static inline bool footprint_is_superset(const struct footprint *outer, const struct footprint *inner)
{
    if (inner->start < outer->start || footprint_get_end(inner) > footprint_get_end(outer))
        return false;
    return outer->bursts == 1 || ((inner->start - outer->start) % outer->stride + inner->bytes <= outer->bytes &&
                                  (inner->bursts == 1 || inner->stride % outer->stride == 0));
}

/* Extends `into` by `next` if their union is exactly one footprint: adjacent bursts, or a continued stride. */
static inline bool footprint_try_merge(struct footprint *into, const struct footprint *next)
{
    if (footprint_is_superset(into, next))
        return true;
    if (next->start < into->start)
        return false;
    uint64_t step = next->start - into->start, stride = into->bursts > 1 ? into->stride : step;
    if (step == into->bytes && next->bursts == into->bursts && (next->bursts == 1 || next->stride == into->stride))
        *into = footprint_make_strided(into->start, into->bytes + next->bytes, into->stride, into->bursts);
    else if (next->bytes == into->bytes && step == into->bursts * stride &&
             (next->bursts == 1 || next->stride == stride))
        *into = footprint_make_strided(into->start, into->bytes, stride, into->bursts + next->bursts);
    else
        return false;
    return true;
}
