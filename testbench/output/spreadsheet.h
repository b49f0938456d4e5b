/* Reads a CSV file as spreadsheets export it: UTF-8, with cells separated by commas, semicolons or tabs. */
#pragma once

#include <stddef.h>

#include "model/base/error.h"

/* The cells are trimmed, and the last is not empty. They are valid until the next row. */
struct spreadsheet_row {
    struct nw_location where;
    const char **cells;
    size_t count;
};

/* Visits each row that is not empty, until `error` is set. */
[[nodiscard]] bool spreadsheet_read(const char *path, void (*visit)(const struct spreadsheet_row *row, void *context),
                                    void *context, struct nw_error *error);
