/* The structure of a builder's steps, and the steps during which each value needs a register. */
#pragma once

#include "model/core/simt/kernel.h"

constexpr uint32_t NO_STEP = UINT16_MAX;

struct live_range {
    uint32_t first, last; /* `first` is NO_STEP for an unused value */
    uint32_t slot;
    struct live_range *next_ending; /* that ends at the same step */
};

static inline bool is_thread_operand(struct simt_operand operand)
{
    return operand.file == FILE_THREAD;
}

/* Sets the `target` of each branch. Returns the maximum nesting depth. */
uint32_t link_branches(struct simt_builder *builder);
/* A value that is defined outside a loop is live through all its iterations. The caller frees the result. */
struct live_range *compute_live_ranges(struct simt_builder *builder);
