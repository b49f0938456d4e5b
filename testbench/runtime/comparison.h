/* The comparison of elements in memory with expected ones. */
#pragma once

#include "testbench/runtime/runtime.h"

/* Initialise it with `dtype` and `tolerance`. An element may differ by tolerance * (1 + abs(expected)). */
struct nw_comparison {
    enum dtype dtype;
    double tolerance, max_error;
    uint64_t mismatch_count, first_index;
    union element actual, expected; /* at first_index */
};

/* Validates `dtype` and `tolerance` for the host's call `name`. */
enum nw_status nw_begin_comparison(struct nw_runtime *runtime, nw_site site, const char *name,
                                   const struct nw_comparison *comparison);
/* Compares `count` packed elements, of which the first has the index `first_index`. */
void nw_compare_elements(struct nw_comparison *comparison, uint64_t first_index, const uint8_t *actual,
                         const uint8_t *expected, uint64_t count);
/* Reports a failed check if any of the `count` elements at `address` differed from `source`. */
enum nw_status nw_end_comparison(struct nw_runtime *runtime, nw_site site, const struct nw_comparison *comparison,
                                 nw_address address, uint64_t count, const char *source);
