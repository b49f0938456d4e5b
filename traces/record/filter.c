#include "traces/record/filter.h"

#include <stdlib.h>

#include "traces/format/reader.h"

struct record_filter record_filter_create(const struct nw_sim *sim, const struct trace_limits *limits)
{
    struct record_filter filter = {.window = {limits->from, limits->to ? limits->to : NW_NEVER}};
    if (!limits->scope)
        return filter;
    filter.modules = nw_alloc(sim->modules.count + 1, sizeof(*filter.modules));
    filter.links = nw_alloc(sim->links.count + 1, sizeof(*filter.links));
    NW_EACH (module, &sim->modules)
        filter.modules[(*module)->id] = trace_is_in_scope(limits->scope, (*module)->path);
    NW_EACH (link, &sim->links)
        filter.links[(*link)->ends.id] =
            filter.modules[(*link)->ends.sender->id] || filter.modules[(*link)->ends.receiver->id];
    return filter;
}

void record_filter_release(struct record_filter *filter)
{
    free(filter->modules);
    free(filter->links);
}

static bool is_row_in_scope(const struct record_filter *filter, enum trace_kind kind, const uint64_t *row)
{
    if (!filter->modules)
        return true;
    uint64_t home = kind == TRACE_TXN ? ((const struct trace_txn *)row)->home : 0;
    return (kind == TRACE_HOP ? filter->links : filter->modules)[row[0]] || (home && filter->modules[home - 1]);
}

uint32_t record_filter_select_rows(const struct record_filter *filter, enum trace_kind kind, uint64_t *rows,
                                   uint32_t count)
{
    if (!filter->modules && !filter->window.earliest && filter->window.latest == NW_NEVER)
        return count;
    struct trace_shape shape = trace_get_shape(kind);
    struct trace_span window = trace_extend_window(filter->window, kind);
    uint32_t selected_count = 0;
    for (const uint64_t *row = rows; count--; row += shape.word_count)
        if (trace_has_overlap(trace_compute_span(shape, row), window) && is_row_in_scope(filter, kind, row))
            memmove(rows + selected_count++ * shape.word_count, row, shape.word_count * sizeof(*row));
    return selected_count;
}
