/* Why a run took its time, and what to change. docs/explain.md describes the JSON. */
#pragma once

#include <jansson.h>

#include "traces/format/reader.h"

/* `summary` is the run's, or null if it has none. Any corruption found is recorded in `trace`. */
json_t *explain_run(struct trace *trace, json_t *summary);

/* Returns the differences between two explanations. */
json_t *explain_changes(json_t *before, json_t *after);

/* Print the results of the two functions above as text. */
void explain_print_run(const json_t *run, FILE *out);
void explain_print_changes(const json_t *changes, FILE *out);
