/* Streams a trace's records in start order, although the file stores them in end order. It inflates
 * only the blocks that overlap the requested spans, and caches few of them at once. */
#pragma once

#include "traces/format/reader.h"

/* `row` points to the record struct of its kind, and is valid only during the call. */
typedef void trace_visit_fn(void *context, const void *row);

struct trace_scan {
    struct {
        trace_visit_fn *visit;  /* null skips the kind */
        struct trace_span span; /* a record is visited if its times overlap this span, bounds included */
    } kinds[TRACE_RECORD_KINDS];
    const bool
        *modules; /* by module: whether to visit its records, its links and the transactions it served; null for all */
    bool any_order; /* skips sorting, which is faster */
    void *context;
};

/* Records of one source with equal start times keep their write order. Corrupt blocks are skipped,
 * and recorded in `trace`. */
void trace_scan_records(struct trace *trace, const struct trace_scan *scan);

static inline bool trace_is_module_selected(const struct trace *trace, const bool *modules, uint64_t module)
{
    return module < trace->tables[TABLE_MODULE].count && (!modules || modules[module]);
}
