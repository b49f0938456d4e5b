/* The scoreboard: a warp is ready once all the dependencies of its next step are. */
#pragma once

#include "model/core/simt/unit.h"

static inline void merge_dependency(struct simt_dependency *latest, struct simt_dependency dependency)
{
    if (dependency.ready_cycle > latest->ready_cycle)
        *latest = dependency;
}

/* Computes when `warp` can issue its next step. Call it whenever one of its dependencies has changed. */
static inline void warp_update_readiness(const struct simt *unit, struct warp *warp)
{
    struct simt_dependency ready = {warp->has_ended ? NW_NEVER : warp->free_at, WARP_RUNNING};
    merge_dependency(&ready, warp->sync_wait);
    merge_dependency(&ready, warp->port_wait);
    if (!warp->has_ended) {
        const struct simt_step *step = &unit->kernel->steps[warp->pc];
        for (size_t i = 0; i < NW_LENGTH(step->from); i++)
            merge_dependency(&ready, get_register(warp, step->from[i])->pending_write);
        merge_dependency(&ready, get_register(warp, step->to)->pending_write);
        if (step->op >= SIMT_FENCE)
            merge_dependency(&ready, warp->drain_wait);
    }
    warp->ready = ready;
    warp->scheduler->wake_at = nw_min(warp->scheduler->wake_at, ready.ready_cycle);
}
