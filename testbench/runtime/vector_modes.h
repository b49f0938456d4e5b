/* The state of a core that its vector instructions read: the mask and its mode, which outlive a task. */
#pragma once

#include "testbench/runtime/core.h"

struct vector_modes {
    uint64_t mask[2];
    bool is_counter_mode; /* mask[0] is the number of elements in all repeats */
    struct mode_origin {
        uint64_t task;
        nw_site site; /* 0 after a call's own mask argument, which no program is expected to reset */
    } mask_origin, mode_origin;
};

/* The mask and mode for a call of `kind`, other than NW_MASK_NONE. `mask` is its own, unless it uses the core's. */
const struct vector_modes *apply_vector_mask(struct nw_core *core, enum nw_mask_kind kind, const uint64_t mask[2]);

/* Makes the mask full and its mode normal. */
void reset_vector_modes(struct nw_core *core);

static inline bool is_full_mask(const struct vector_modes *modes)
{
    return (modes->mask[0] & modes->mask[1]) == UINT64_MAX;
}

/* Reports what a program of `task`, which has just ended, leaves for the next one on its core. */
static inline void check_leftover_vector_modes(const struct vector_modes *modes, uint64_t task, struct nw_sim *sim)
{
    if (modes->is_counter_mode && modes->mode_origin.task == task)
        nw_report(sim, NW_MODE_LEFTOVER, modes->mode_origin.site, 0,
                  "the vector mask is still in counter mode when the program ends, and the next task inherits it; "
                  "restore the normal mode");
    else if (!is_full_mask(modes) && modes->mask_origin.site && modes->mask_origin.task == task)
        nw_report(sim, NW_MODE_LEFTOVER, modes->mask_origin.site, 0,
                  "this vector mask is still set when the program ends, and the next task inherits it; reset the mask");
}
