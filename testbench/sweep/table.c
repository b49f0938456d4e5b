#include "testbench/sweep/table.h"

#include <csv.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/output/columns.h"

constexpr int EXACT_DIGITS = 15;
constexpr int PRINTED_DIGITS = 6;
constexpr int MAX_PRINTED_ROWS = 64;
constexpr int MAX_PRINTED_COLUMNS = 12;
constexpr int MAX_CELL_WIDTH = 32;

static char *format_cell(const json_t *value, int digits)
{
    if (!value || json_is_null(value) || json_is_string(value))
        return nw_format("%s", json_is_string(value) ? json_string_value(value) : "");
    return json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(digits));
}

static bool is_number(const char *text)
{
    char *end;
    (void)strtod(text, &end);
    return !*end && !text[strspn(text, "0123456789+-.eE")];
}

static void write_field(const char *text, bool is_last, FILE *file)
{
    if (is_number(text)) {
        fputs(text, file);
    } else {
        /* A leading apostrophe makes a spreadsheet treat the rest as text. */
        char *escaped = nw_format("%s%s", strspn(text + strspn(text, " "), "=+-@\t\r\n") ? "'" : "", text);
        csv_fwrite(file, escaped, strlen(escaped));
        free(escaped);
    }
    fputc(is_last ? '\n' : ',', file);
}

static bool write_rows(const struct results *results, FILE *file)
{
    const struct column *last = &results->columns.at[results->columns.count - 1];
    NW_EACH (column, &results->columns)
        write_field(column->title, column == last, file);
    for (size_t point = 0; point < results->grid->point_count; point++) {
        json_t *record = results_get_record(results, point);
        NW_EACH (column, &results->columns) {
            char *text = format_cell(column_get_value(column, record), EXACT_DIGITS);
            write_field(text, column == last, file);
            free(text);
        }
        json_decref(record);
    }
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

bool table_write_csv(const struct results *results, const struct nw_output *output, struct nw_error *error)
{
    FILE *file = fopen(output->temporary_path, "w");
    return (file && write_rows(results, file)) || nw_fail(error, "cannot write %s: %s", output->path, strerror(errno));
}

void table_print_json(const struct results *results, FILE *stream)
{
    for (size_t point = 0; point < results->grid->point_count; point++) {
        json_t *record = results_get_record(results, point), *row = json_object();
        NW_EACH (column, &results->columns) {
            json_t *value = column_get_value(column, record);
            json_object_set(row, column->title, value ? value : json_null());
        }
        fputs(point ? ",\n" : "[\n", stream);
        json_dumpf(row, stream, JSON_REAL_PRECISION(EXACT_DIGITS));
        json_decref(row);
        json_decref(record);
    }
    fputs("\n]\n", stream);
}

/* Row 0 has the titles, and the others are the points. */
struct printed_table {
    char *cells[1 + MAX_PRINTED_ROWS][MAX_PRINTED_COLUMNS], *messages[1 + MAX_PRINTED_ROWS];
    int widths[MAX_PRINTED_COLUMNS];
};

static char *format_printed_cell(const struct column *column, const json_t *record)
{
    const json_t *value = column_get_value(column, record);
    bool large = json_is_real(value) && json_real_value(value) >= 1e4 && json_real_value(value) < 1e15;
    return large ? nw_format("%.1f", json_real_value(value)) : format_cell(value, PRINTED_DIGITS);
}

static void fill_row(struct printed_table *table, const struct results *results, size_t row, size_t columns)
{
    json_t *record = row ? results_get_record(results, row - 1) : nullptr;
    for (size_t i = 0; i < columns; i++) {
        const struct column *column = &results->columns.at[i];
        table->cells[row][i] =
            blank_control_characters(row ? format_printed_cell(column, record) : nw_format("%s", column->title));
        table->widths[i] = (int)nw_max(table->widths[i], strnlen(table->cells[row][i], MAX_CELL_WIDTH));
    }
    table->messages[row] =
        blank_control_characters(format_printed_cell(&(struct column){.group = "run", .name = "message"}, record));
    json_decref(record);
}

void table_print(const struct results *results, FILE *stream)
{
    size_t points = nw_min(results->grid->point_count, MAX_PRINTED_ROWS), columns = 0;
    while (columns < MAX_PRINTED_COLUMNS && results->columns.at[columns].is_primary)
        columns++;
    struct printed_table table = {};
    for (size_t row = 0; row <= points; row++)
        fill_row(&table, results, row, columns);
    for (size_t row = 0; row <= points; row++) {
        for (size_t i = 0; i < columns; i++) {
            fprintf(stream, "%s%*s", i ? "  " : "", table.widths[i], table.cells[row][i]);
            free(table.cells[row][i]);
        }
        fprintf(stream, "%s%s\n", *table.messages[row] ? "  " : "", table.messages[row]);
        free(table.messages[row]);
    }
    if (points < results->grid->point_count)
        fprintf(stream, "... and %zu more rows\n", results->grid->point_count - points);
    if (results->columns.at[columns].is_primary)
        fputs("... and more columns\n", stream);
}
