/* Converts the signal events of modules into records, each a value with its whole interval. */
#pragma once

#include "model/engine/signals.h"
#include "traces/record/hops.h"
#include "traces/record/spool.h"

struct signal_log;

/* Adds the names of every class's signals to `batch`. `hops` identifies transactions. */
struct signal_log *signal_log_create(const struct nw_sim *sim, struct hops *hops, struct batch *batch);
void signal_log_free(struct signal_log *log);

/* Returns whether `event` completes a record, which is then in `row`. */
bool signal_log_add_event(struct signal_log *log, const struct nw_module *module, const struct nw_signal_event *event,
                          struct trace_signal *row);
/* At the end of the run: ends one value that is still held at `time`. Returns false if none is left. */
bool signal_log_pop_unfinished(struct signal_log *log, nw_time time, struct trace_signal *row);
