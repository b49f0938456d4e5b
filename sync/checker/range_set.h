/* A set of bytes, as sorted ranges that neither overlap nor touch. Initialise it with {}, and free `at`. */
#pragma once

#include "model/base/alloc.h"
#include "sync/checker/footprint.h"

struct range_set {
    struct byte_range *at;
    size_t count, capacity;
};

/* The index of the first range that ends after `address`, or `set->count`. */
static inline size_t range_set_find_index(const struct range_set *set, uint64_t address)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->at[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Whether every byte of `range` is in the set or, if `is_member` is false, none is. */
static inline bool range_set_is_uniform(const struct range_set *set, struct byte_range range, bool is_member)
{
    size_t index = range_set_find_index(set, range.start);
    if (index == set->count || set->at[index].start >= range.end)
        return !is_member;
    return is_member && set->at[index].start <= range.start && set->at[index].end >= range.end;
}

/* Adds `range` to the set or, if `is_member` is false, removes it. */
void range_set_assign(struct range_set *set, struct byte_range range, bool is_member);
