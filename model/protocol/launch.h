/* The phases of a task, as its launcher reports them. */
#pragma once

#include "model/engine/findings.h"
#include "model/engine/probe.h"

struct launch_event {
    enum launch_phase {
        LAUNCH_STARTED,
        LAUNCH_DISPATCHED,
        LAUNCH_RETURNED,
        LAUNCH_ENDED
    } phase;                        /* the middle two are per program */
    uint64_t task;                  /* from 1 */
    const struct nw_module *scalar; /* of that program, or null */
    nw_site site;
    nw_time time;
};
extern const struct nw_topic launch_topic;
