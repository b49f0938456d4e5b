/* Prints and writes the JSON summary of a run. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "model/base/output_file.h"

/* Prints `summary` as text, with units. */
void summary_print(const json_t *summary, FILE *stream);
/* Writes `summary` to the temporary file of `output`, which must be open. */
[[nodiscard]] bool summary_write(const json_t *summary, const struct nw_output *output, struct nw_error *error);

/* Whether the summary fields `time_ns` and `results` show a scenario that did nothing, such as an empty file. */
static inline bool is_idle_run(const json_t *time_ns, const json_t *results)
{
    return json_number_value(time_ns) == 0 && !json_object_size(results);
}
