#include "model/base/text_table.h"

#include <stdlib.h>
#include <string.h>

#define WHITESPACE " \t\n"

size_t text_table_count_max_rows(const char *text)
{
    size_t row_count = 1;
    for (; *text; text++)
        row_count += *text == ';';
    return row_count;
}

static bool read_value(const char **text, const struct nw_param *column, uint64_t *value, struct nw_error *error)
{
    size_t length = strcspn(*text, WHITESPACE ";");
    char *token = memcpy(nw_alloc(length + 1, 1), *text, length);
    const char *value_text = length ? token : column->default_text;
    bool parsed =
        value_text ? nw_param_parse(column, value_text, 0, value, error) : nw_fail(error, "a value is missing");
    free(token);
    *text += length + strspn(*text + length, WHITESPACE);
    return parsed;
}

bool text_table_read_row(const char **text, const struct nw_param *columns, uint64_t *values, struct nw_error *error)
{
    const char *row = *text += strspn(*text, WHITESPACE ";");
    int length = (int)strcspn(row, ";");
    if (!length)
        return false;
    struct nw_error cause = {};
    NW_EACH_DECLARED (column, columns)
        if (!read_value(text, column, values++, &cause))
            return nw_fail(error, "the %s in '%.*s': %s", column->name, length, row, cause.text);
    return *text == row + length || nw_fail(error, "'%.*s' has too many values", length, row);
}
