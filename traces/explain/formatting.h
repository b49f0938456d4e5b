/* Formats quantities and causes as text. */
#pragma once

#include <jansson.h>

#include "traces/export/view.h"

/* "1.23 us", "4.5 TB/s". */
struct view_text format_duration(double ns);
struct view_text format_rate(double per_ns, const char *unit);
struct view_text format_size(double bytes);
/* Formats an entry of `by_cause`: "work on V". */
struct view_text format_cause(const json_t *entry);
