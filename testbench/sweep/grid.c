#include "testbench/sweep/grid.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/output/spreadsheet.h"

/* The rounding tolerance, as a fraction of a step. A long double's 64-bit significand is exact for integers. */
constexpr long double TOLERANCE = 1e-12L;

/* A number in the engine's base unit; `unit` is NW_COUNT if it had no suffix. */
struct quantity {
    long double magnitude;
    enum nw_unit unit;
};

struct range {
    long double low, high, step;
    enum nw_unit unit;
    bool geometric;
};

static char *trim_whitespace(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]); length--)
        text[length - 1] = '\0';
    return text + strspn(text, " \t");
}

static bool parse_quantity(const char *text, struct quantity *quantity, struct nw_error *error)
{
    char *suffix, unit_text[32];
    quantity->magnitude = strtold(text, &suffix);
    snprintf(unit_text, sizeof(unit_text), "1 %s", suffix);
    quantity->unit = nw_value_detect_unit(unit_text);
    uint64_t scale = 0;
    bool has_valid_unit = nw_value_parse(unit_text, quantity->unit, 0, &scale, &(struct nw_error){});
    quantity->magnitude *= scale;
    return (suffix != text && has_valid_unit && fabsl(quantity->magnitude) <= INT64_MAX) ||
           nw_fail(error, "'%s' is not a number below 2^63, bare or with a unit", text);
}

/* A bare number has its parameter's unit. In a range of times that is ambiguous: cycles or nanoseconds. */
static bool find_common_unit(const struct quantity *quantities, size_t count, enum nw_unit *unit,
                             struct nw_error *error)
{
    *unit = NW_COUNT;
    for (size_t i = 0; i < count; i++)
        *unit = quantities[i].unit == NW_COUNT ? *unit : quantities[i].unit;
    for (size_t i = 0; i < count; i++) {
        if (quantities[i].unit != *unit && quantities[i].unit != NW_COUNT)
            return nw_fail(error, "a range must use one kind of unit");
        if (quantities[i].unit != *unit && *unit == NW_TIME && quantities[i].magnitude != 0)
            return nw_fail(error, "in a range of times, each number needs its unit");
    }
    return true;
}

static bool check_direction(const struct range *range, struct nw_error *error)
{
    if (range->geometric && (range->low <= 0 || range->high <= 0 || range->step <= 0))
        return nw_fail(error, "a range with a factor needs numbers above 0");
    long double increment = range->geometric ? range->step - 1 : range->step;
    return (increment != 0 && increment * (range->high - range->low) >= 0) ||
           nw_fail(error, "the step is zero or has the wrong direction for the range");
}

static bool parse_range(char *text, struct range *range, struct nw_error *error)
{
    const char *low = strsep(&text, ":"), *high = strsep(&text, ":");
    if (!text || strchr(text, ':'))
        return nw_fail(error, "a range is lo:hi:step or lo:hi:x2");
    const char *step = trim_whitespace(text);
    range->geometric = tolower((unsigned char)*step) == 'x';
    struct quantity quantities[3] = {};
    if (!parse_quantity(low, &quantities[0], error) || !parse_quantity(high, &quantities[1], error) ||
        !parse_quantity(step + range->geometric, &quantities[2], error))
        return false;
    if (range->geometric && quantities[2].unit != NW_COUNT)
        return nw_fail(error, "the factor '%s' must have no unit", step);
    range->low = quantities[0].magnitude;
    range->high = quantities[1].magnitude;
    range->step = quantities[2].magnitude;
    return find_common_unit(quantities, range->geometric ? 2 : 3, &range->unit, error) && check_direction(range, error);
}

/* A value that is invalid for its parameter is formatted unchanged, and rejected by sweep_check. */
static const char *format_quantity(struct nw_arena *arena, long double magnitude, enum nw_unit unit)
{
    char text[64];
    long double rounded = roundl(magnitude) + 0.0L; /* never -0 */
    if (fabsl(magnitude - rounded) > fmaxl(fabsl(magnitude) * 1e-18L, rounded != 0 ? TOLERANCE : 0))
        snprintf(text, sizeof(text), "%.15Lg%s", magnitude, nw_unit_get_suffix(unit));
    else if (rounded <= 0)
        snprintf(text, sizeof(text), "%.0Lf%s", rounded, unit == NW_TIME ? "ns" : nw_unit_get_suffix(unit));
    else
        return nw_arena_copy_string(arena, nw_value_format((uint64_t)rounded, unit).text);
    return nw_arena_copy_string(arena, text);
}

static bool report_too_many_points(struct nw_error *error)
{
    return nw_fail(error, "the point count exceeds the maximum of %d", GRID_MAX_POINTS);
}

static bool add_range(struct grid *grid, struct axis *axis, char *text, struct nw_error *error)
{
    struct range range = {};
    if (!parse_range(text, &range, error))
        return false;
    long double steps = TOLERANCE + (range.geometric ? logl(range.high / range.low) / logl(range.step)
                                                     : (range.high - range.low) / range.step);
    if (steps + axis->values.count >= GRID_MAX_POINTS)
        return report_too_many_points(error);
    for (int i = 0; i <= (int)steps; i++) {
        long double magnitude = range.geometric ? range.low * powl(range.step, i) : range.low + i * range.step;
        bool is_zero = !range.geometric && i && fabsl(magnitude / range.step) < TOLERANCE;
        nw_push(&axis->values, format_quantity(&grid->arena, is_zero ? 0 : magnitude, range.unit));
    }
    return true;
}

static bool add_values(struct grid *grid, struct axis *axis, const char *list, struct nw_error *error)
{
    for (char *remaining = nw_arena_copy_string(&grid->arena, list); remaining;) {
        char *item = trim_whitespace(strsep(&remaining, ","));
        if (!*item)
            return nw_fail(error, "a value is empty");
        bool is_range = strchr(item, ':') && strchr("0123456789+-.:", *item);
        if (!is_range)
            nw_push(&axis->values, item);
        else if (!add_range(grid, axis, item, error))
            return false;
    }
    return true;
}

struct axis *grid_add_axis(struct grid *grid, const char *name)
{
    NW_EACH (other, &grid->axes)
        if (!strcmp(other->name, name))
            return nullptr;
    nw_push(&grid->axes, (struct axis){.name = nw_arena_copy_string(&grid->arena, name)});
    return &grid->axes.at[grid->axes.count - 1];
}

struct points_reader {
    struct grid *grid;
    struct nw_error *error;
};

static bool add_header_row(struct grid *grid, const struct spreadsheet_row *row, struct nw_error *error)
{
    for (size_t i = 0; i < row->count; i++) {
        if (!*row->cells[i])
            return nw_fail_at(error, row->where, "column %zu has no name", i + 1);
        struct axis *axis = grid_add_axis(grid, row->cells[i]);
        if (!axis)
            return nw_fail_at(error, row->where, "two columns are named '%s'", row->cells[i]);
        axis->from_points_file = true;
        axis->is_label = !strcmp(axis->name, "name");
    }
    return true;
}

static bool add_point(struct grid *grid, const struct spreadsheet_row *row, struct nw_error *error)
{
    if (row->count > grid->axes.count)
        return nw_fail_at(error, row->where,
                          "%zu values, but the first row names %zu; the first row must be the header", row->count,
                          grid->axes.count);
    if (grid->row_lines.count == GRID_MAX_POINTS)
        return nw_fail_at(error, row->where, "the point count exceeds the maximum of %d", GRID_MAX_POINTS);
    for (size_t i = 0; i < grid->axes.count; i++) {
        if (i >= row->count || !*row->cells[i])
            return nw_fail_at(error, row->where, "'%s' has no value", grid->axes.at[i].name);
        nw_push(&grid->axes.at[i].values, nw_arena_copy_string(&grid->arena, row->cells[i]));
    }
    nw_push(&grid->row_lines, row->where.line);
    return true;
}

static void add_row(const struct spreadsheet_row *row, void *context)
{
    const struct points_reader *reader = context;
    (reader->grid->axes.count ? add_point : add_header_row)(reader->grid, row, reader->error);
}

const struct axis *grid_find_label_axis(const struct grid *grid)
{
    NW_EACH (axis, &grid->axes)
        if (axis->is_label)
            return axis;
    return nullptr;
}

static bool check_unique_labels(const struct grid *grid, struct nw_error *error)
{
    const struct axis *labels = grid_find_label_axis(grid);
    json_t *lines_by_label = json_object();
    for (size_t row = 0; labels && row < labels->values.count && !nw_has_error(error); row++) {
        const char *label = labels->values.at[row];
        int line = grid->row_lines.at[row],
            earlier_line = (int)json_integer_value(json_object_get(lines_by_label, label));
        if (earlier_line)
            nw_fail_at(error, (struct nw_location){grid->points_file, line}, "the name '%s' is already used on line %d",
                       label, earlier_line);
        json_object_set_new_nocheck(lines_by_label, label, json_integer(line));
    }
    json_decref(lines_by_label);
    return !nw_has_error(error);
}

static bool grid_read_points(struct grid *grid, struct nw_error *error)
{
    if (!spreadsheet_read(grid->points_file, add_row, &(struct points_reader){grid, error}, error) ||
        !check_unique_labels(grid, error))
        return false;
    grid->point_count = grid->row_lines.count;
    return grid->point_count ||
           nw_fail(error, "%s has no points: it needs a row of names, then rows of values", grid->points_file);
}

static bool add_axis(struct grid *grid, const struct nw_override *varied, struct nw_error *error)
{
    struct axis *axis = grid_add_axis(grid, varied->name);
    if (!axis)
        return nw_fail(error, "this name is varied twice");
    if (!add_values(grid, axis, varied->text, error))
        return false;
    grid->point_count *= axis->values.count;
    return grid->point_count <= GRID_MAX_POINTS || report_too_many_points(error);
}

bool grid_init(struct grid *grid, const char *points_file, struct nw_overrides varied, struct nw_error *error)
{
    *grid = (struct grid){.point_count = 1, .seed_count = 1, .points_file = points_file};
    if (points_file && !grid_read_points(grid, error))
        return false;
    struct nw_error cause = {};
    NW_EACH (setting, &varied)
        if (!add_axis(grid, setting, &cause))
            return nw_fail(error, "--vary %s=%.200s: %s", setting->name, setting->text, cause.text);
    size_t stride = 1;
    for (size_t i = grid->axes.count; i--;) {
        struct axis *axis = &grid->axes.at[i];
        axis->stride = stride;
        stride *= axis->from_points_file ? 1 : axis->values.count;
    }
    return true;
}

bool grid_add_seeds(struct grid *grid, size_t seed_count, struct nw_error *error)
{
    if (grid->point_count * seed_count > GRID_MAX_POINTS)
        return nw_fail(error, "%zu points with %zu seeds each exceed the maximum of %d runs", grid->point_count,
                       seed_count, GRID_MAX_POINTS);
    grid->seed_count = seed_count;
    grid->point_count *= seed_count;
    NW_EACH (axis, &grid->axes)
        axis->stride *= seed_count;
    return true;
}

void grid_remove_seeds(struct grid *grid)
{
    grid->point_count /= grid->seed_count;
    NW_EACH (axis, &grid->axes)
        axis->stride /= grid->seed_count;
    grid->seed_count = 1;
}

void grid_release(struct grid *grid)
{
    NW_EACH (axis, &grid->axes)
        free(axis->values.at);
    free(grid->axes.at);
    free(grid->row_lines.at);
    nw_arena_release(&grid->arena);
}
