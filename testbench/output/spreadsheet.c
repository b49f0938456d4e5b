#include "testbench/output/spreadsheet.h"

#include <csv.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"

struct reader {
    void (*visit)(const struct spreadsheet_row *row, void *context);
    void *context;
    struct nw_error *error;
    struct nw_location where;
    NW_VEC(char *) cells; /* of the current row */
};

static void handle_cell(void *text, size_t length, void *context)
{
    nw_push(&((struct reader *)context)->cells, nw_format("%s", length ? (const char *)text : ""));
}

static void clear_row(struct reader *reader)
{
    while (reader->cells.count)
        free(reader->cells.at[--reader->cells.count]);
}

static void handle_row(int, void *context)
{
    struct reader *reader = context;
    struct spreadsheet_row row = {reader->where, (const char **)reader->cells.at, reader->cells.count};
    while (row.count && !*row.cells[row.count - 1])
        row.count--;
    if (row.count && !nw_has_error(reader->error))
        reader->visit(&row, reader->context);
    clear_row(reader);
}

static void read_lines(struct reader *reader, struct csv_parser *parser, FILE *file)
{
    static const char byte_order_mark[] = "\uFEFF";
    char *line = nullptr;
    size_t capacity = 0;
    bool has_delimiter = false;
    for (ssize_t length; !nw_has_error(reader->error) && (length = getline(&line, &capacity, file)) > 0;) {
        reader->where.line++;
        const char *text =
            line + (strncmp(line, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark));
        const char *separator = has_delimiter ? nullptr : strpbrk(text, ",;\t");
        if (separator)
            csv_set_delim(parser, (unsigned char)*separator);
        has_delimiter |= separator != nullptr;
        if (strlen(line) < (size_t)length)
            nw_fail_at(reader->error, reader->where, "this is not UTF-8 text; save it as 'CSV UTF-8'");
        else if (csv_parse(parser, text, strlen(text), handle_cell, handle_row, reader) < strlen(text))
            nw_fail_at(reader->error, reader->where, "unexpected quotation mark");
    }
    if (ferror(file))
        nw_fail(reader->error, "cannot read %s: %s", reader->where.file, strerror(errno));
    if (csv_fini(parser, handle_cell, handle_row, reader) != 0)
        nw_fail_at(reader->error, reader->where, "unterminated quoted field");
    free(line);
}

bool spreadsheet_read(const char *path, void (*visit)(const struct spreadsheet_row *row, void *context), void *context,
                      struct nw_error *error)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return nw_fail(error, "cannot read %s: %s", path, strerror(errno));
    struct reader reader = {visit, context, error, .where = {path, 0}};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL);
    read_lines(&reader, &parser, file);
    csv_free(&parser);
    fclose(file);
    clear_row(&reader);
    free(reader.cells.at);
    return !nw_has_error(error);
}
