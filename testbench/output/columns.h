/* Text in aligned columns, for a terminal. */
#pragma once

#include <stdio.h>

#include "model/base/alloc.h"

/* Replaces the control characters in `text` with spaces, and returns `text`. */
char *blank_control_characters(char *text);

constexpr int MAX_COLUMNS = 5;

struct columns_row {
    const char *cell[MAX_COLUMNS]; /* null is empty */
};

/* Zero-initialize it. */
struct columns {
    NW_VEC(struct columns_row) rows;
    struct nw_arena arena;
};

/* Copies the cells. */
#define columns_add(columns, ...) columns_add_row(columns, (struct columns_row){{__VA_ARGS__}})
void columns_add_row(struct columns *columns, struct columns_row row);

/* Formats a cell. The result is valid until `columns` is printed or cleared. */
const char *columns_format(struct columns *columns, const char *format, ...) NW_PRINTF(2);

/* Prints a blank line, `title` and the rows, unless there are no rows. Clears `columns`. */
void columns_print(struct columns *columns, const char *title, FILE *stream);
void columns_clear(struct columns *columns);
