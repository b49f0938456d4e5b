/* Converts handovers into flow arrows from sets to waits, while a timeline is streamed.
 *
 * A wait has an arrow from the set that released it. If that was the last of an FFTS collection, each
 * earlier set has one too: to its own core's wait in modes 0 and 1, and otherwise to the first wait.
 * So a barrier of n cores has 2n - 1 arrows, not n squared. */
#pragma once

#include "traces/export/view.h"

struct arrow {
    uint64_t id;                 /* from 1 */
    struct trace_flag_name flag; /* as its set names it */
    nw_time sent;
};

typedef NW_VEC(struct arrow) arrow_list;

struct arrows *arrows_create(const struct view *view);
void arrows_free(struct arrows *arrows);

/* Add each handover before its set is processed. */
void arrows_add_handover(struct arrows *arrows, const struct trace_handover *handover);

/* Returns the arrows that start or end at `instr`, valid until the next call. Pass every instruction of the
 * window, selected or not, in end order. */
const arrow_list *arrows_process_instr(struct arrows *arrows, const struct trace_instr *instr);
