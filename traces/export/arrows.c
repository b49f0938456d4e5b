#include "traces/export/arrows.h"

#include <stdlib.h>

constexpr int LAST_RETURNING_MODE = 1; /* up to this mode, FFTS signals the same cores that it collects from */

/* A handover whose wait has not been processed yet. */
struct pending_handover {
    struct trace_handover handover;
    struct arrow arrow; /* its id is 0 unless the set has been emitted */
    bool returns_to_sender;
};

struct arrows {
    const struct view *view;
    NW_VEC(struct pending_handover) pending; /* oldest first; bounded by the width of the counters */
    arrow_list results;
    uint64_t arrow_count;
};

struct arrows *arrows_create(const struct view *view)
{
    struct arrows *arrows = nw_alloc(1, sizeof(*arrows));
    arrows->view = view;
    return arrows;
}

void arrows_free(struct arrows *arrows)
{
    free(arrows->pending.at);
    free(arrows->results.at);
    free(arrows);
}

void arrows_add_handover(struct arrows *arrows, const struct trace_handover *handover)
{
    if (handover->sent >= arrows->view->window.earliest || !handover->collected)
        nw_push(&arrows->pending, (struct pending_handover){.handover = *handover});
}

static void start_arrows(struct arrows *arrows, struct trace_ref ref, const struct trace_instr *set)
{
    const struct view *view = arrows->view;
    NW_EACH (pending, &arrows->pending) {
        const struct trace_handover *handover = &pending->handover;
        if (!trace_is_same_ref(handover->set, ref))
            continue;
        pending->returns_to_sender = set->mode - 1 <= LAST_RETURNING_MODE;
        if (view_has_module(view, set->module) &&
            (handover->collected || view_has_module(view, handover->consumer.module))) {
            pending->arrow = (struct arrow){++arrows->arrow_count, set->flag, handover->sent};
            nw_push(&arrows->results, pending->arrow);
        }
    }
}

static bool is_arrow_target(const struct arrows *arrows, const struct pending_handover *pending, struct trace_ref wait,
                            struct trace_ref releaser)
{
    const struct trace_handover *handover = &pending->handover;
    if (!handover->collected)
        return trace_is_same_ref(handover->consumer, wait);
    return trace_is_same_ref(handover->consumer, releaser) &&
           (!pending->returns_to_sender || trace_is_same_core(arrows->view->trace, handover->set.module, wait.module));
}

static void end_arrows(struct arrows *arrows, struct trace_ref wait)
{
    struct trace_ref releaser = {};
    NW_EACH (pending, &arrows->pending)
        if (trace_is_same_ref(pending->handover.consumer, wait))
            releaser = pending->handover.set;

    size_t remaining_count = 0;
    NW_EACH (pending, &arrows->pending) {
        if (!is_arrow_target(arrows, pending, wait, releaser))
            arrows->pending.at[remaining_count++] = *pending;
        else if (pending->arrow.id)
            nw_push(&arrows->results, pending->arrow);
    }
    arrows->pending.count = remaining_count;
}

const arrow_list *arrows_process_instr(struct arrows *arrows, const struct trace_instr *instr)
{
    struct trace_ref ref = {instr->module, instr->number};
    arrows->results.count = 0;
    if (instr->role == ROLE_SET)
        start_arrows(arrows, ref, instr);
    else if (instr->role != ROLE_WORK)
        end_arrows(arrows, ref);
    return &arrows->results;
}
