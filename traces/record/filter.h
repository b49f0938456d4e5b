/* Selects the records of a recording that is limited in time or scope. */
#pragma once

#include "model/engine/sim.h"
#include "traces/format/format.h"

struct record_filter {
    struct trace_span window;
    bool *modules, *links; /* by id: whether it is in the scope; null if everything is */
};

/* `limits->scope` may be null. */
struct record_filter record_filter_create(const struct nw_sim *sim, const struct trace_limits *limits);
void record_filter_release(struct record_filter *filter);

/* Moves the selected rows to the start of `rows`, and returns their count. */
uint32_t record_filter_select_rows(const struct record_filter *filter, enum trace_kind kind, uint64_t *rows,
                                   uint32_t count);
