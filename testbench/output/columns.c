#include "testbench/output/columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr int COLUMN_GAP = 2;
constexpr int MAX_COLUMN_WIDTH = 44; /* a wider cell shifts only its own row */

char *blank_control_characters(char *text)
{
    for (char *cursor = text; *cursor; cursor++)
        if (iscntrl((unsigned char)*cursor))
            *cursor = ' ';
    return text;
}

void columns_add_row(struct columns *columns, struct columns_row row)
{
    for (int i = 0; i < MAX_COLUMNS; i++)
        row.cell[i] = blank_control_characters(nw_arena_copy_string(&columns->arena, row.cell[i] ? row.cell[i] : ""));
    nw_push(&columns->rows, row);
}

const char *columns_format(struct columns *columns, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = nw_vformat(format, args);
    va_end(args);
    const char *copy = nw_arena_copy_string(&columns->arena, text);
    free(text);
    return copy;
}

static void print_row(const struct columns_row *row, const int *widths, FILE *stream)
{
    int padding = COLUMN_GAP;
    for (int i = 0; i < MAX_COLUMNS; i++) {
        int length = (int)strlen(row->cell[i]);
        if (length) {
            fprintf(stream, "%*s%s", padding, "", row->cell[i]);
            padding = 0;
        }
        if (length || widths[i])
            padding += COLUMN_GAP + (length < widths[i] ? widths[i] - length : 0);
    }
    fputc('\n', stream);
}

void columns_print(struct columns *columns, const char *title, FILE *stream)
{
    int widths[MAX_COLUMNS] = {};
    NW_EACH (row, &columns->rows) {
        for (int i = 0; i < MAX_COLUMNS; i++) {
            int length = (int)strlen(row->cell[i]);
            widths[i] = length > widths[i] && length <= MAX_COLUMN_WIDTH ? length : widths[i];
        }
    }
    if (columns->rows.count)
        fprintf(stream, "\n%s\n", title);
    NW_EACH (row, &columns->rows)
        print_row(row, widths, stream);
    columns_clear(columns);
}

void columns_clear(struct columns *columns)
{
    free(columns->rows.at);
    nw_arena_release(&columns->arena);
    *columns = (struct columns){};
}
