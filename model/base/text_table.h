/* Tables in a text parameter: ';' separates rows, and whitespace separates values. */
#pragma once

#include "model/base/param.h"

/* Returns an upper bound on the number of rows in `text`. */
size_t text_table_count_max_rows(const char *text);

/* Reads the next row into `values`, one for each of `columns`, and advances `*text`. Returns false at the
 * end, or with a message in `error`. A row may omit trailing columns that have a default. */
[[nodiscard]] bool text_table_read_row(const char **text, const struct nw_param *columns, uint64_t *values,
                                       struct nw_error *error);
