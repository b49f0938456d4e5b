/* Draws the followed transaction on signals of its own, which other traffic cannot hide. */
#include <stdlib.h>

#include "traces/export/waves.h"

#define PATH_SCOPE "followed"

/* Returns the end of the run of visits from `first` to modules of one class, such as the stops of a ring. */
static size_t find_step_end(const struct view *view, size_t first)
{
    const struct path_visit *visits = view->followed->visits.at;
    const char *class = trace_get_text(view->trace, TABLE_CLASS, visits[first].module);
    size_t end = first + 1;
    while (end < view->followed->visits.count &&
           !strcmp(class, trace_get_text(view->trace, TABLE_CLASS, visits[end].module)))
        end++;
    return end;
}

void waves_create_path_signals(struct waves *waves)
{
    const struct view *view = waves->view;
    waves->path.txn = vcd_create_signal(waves->vcd, PATH_SCOPE, "", "txn", VCD_TEXT);
    waves->path.stage = vcd_create_signal(waves->vcd, PATH_SCOPE, "", "stage", VCD_TEXT);
    for (size_t first = 0, end; first < view->followed->visits.count; first = end) {
        end = find_step_end(view, first);
        const struct path_visit *visits = view->followed->visits.at;
        if (visits[first].arrived == visits[end - 1].ended)
            continue;
        char *name = nw_format("step%zu_%s", waves->path.steps.count,
                               trace_get_text(view->trace, TABLE_CLASS, visits[first].module));
        nw_push(&waves->path.steps,
                (struct path_step){first, end, vcd_create_signal(waves->vcd, PATH_SCOPE, "", name, VCD_TEXT)});
        free(name);
    }
}

static void draw_step(struct waves *waves, const struct path_step *step)
{
    for (size_t index = step->first_visit; index < step->end_visit; index++) {
        const struct path_visit *visit = &waves->view->followed->visits.at[index];
        vcd_set_text(waves->vcd, step->value, visit->arrived, visit->taken, "queued");
        vcd_set_text(waves->vcd, step->value, visit->taken, visit->ended, "%.1fns %s",
                     nw_ns(visit->ended - visit->taken), waves->modules.at[visit->module].path);
    }
}

void waves_draw_path(struct waves *waves)
{
    const struct trace *trace = waves->view->trace;
    const struct trace_txn *txn = &waves->view->followed->txn;
    vcd_set_text(waves->vcd, waves->path.txn, txn->entered[0], txn->ended,
                 TXN_FORMAT " %s %" PRIu64 "B @0x%" PRIx64 " %s", waves->modules.at[txn->module].path, txn->id,
                 trace_get_text(trace, TABLE_MEM_OP, txn->op), txn->bytes, txn->address,
                 trace_get_text(trace, TABLE_OUTCOME, txn->outcome));
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        vcd_set_text(waves->vcd, waves->path.stage, txn->entered[stage], trace_get_stage_end(txn, stage), "%s",
                     trace_get_text(trace, TABLE_STAGE, stage));
    NW_EACH (step, &waves->path.steps)
        draw_step(waves, step);
}
