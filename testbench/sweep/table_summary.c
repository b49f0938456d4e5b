/* The summary under a sweep's table: the best points, and the axes that had no effect. */
#include <stdlib.h>
#include <string.h>

#include "testbench/output/columns.h"
#include "testbench/sweep/seeds.h"
#include "testbench/sweep/table.h"

constexpr int MAX_PRINTED_FRONT_POINTS = 20;

/* "a=1 b=2", without `excluded_axis`. With `use_label`, the point's name replaces the columns of the points file. The
 * caller frees it. */
static char *format_settings(const struct grid *grid, size_t point, const struct axis *excluded_axis, bool use_label)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    NW_EACH (axis, &grid->axes)
        if (axis != excluded_axis && (!axis->from_points_file || axis->is_label == use_label))
            fprintf(stream, "%s%s=%s", ftell(stream) ? " " : "", axis->name, axis_get_value(axis, point));
    fclose(stream);
    return text;
}

/* The simulated time of each point, or a negative number if it is not ok. */
static double *collect_times_ns(const struct results *results)
{
    double *times = nw_alloc(results->grid->point_count, sizeof(double));
    for (size_t point = 0; point < results->grid->point_count; point++)
        times[point] = results_get_time_ns(results, point);
    return times;
}

/* Prints the point's name if it has one, and otherwise its settings. */
static void print_point(const struct grid *grid, size_t point, FILE *stream)
{
    char *settings = format_settings(grid, point, nullptr, grid_find_label_axis(grid));
    fputs(*settings ? blank_control_characters(settings) : "the only point", stream);
    free(settings);
}

static void print_objective_value(const struct results *results, const struct objective *objective, size_t point,
                                  FILE *stream)
{
    if (!strcmp(objective->title, "time_ns")) {
        fprintf(stream, "in %.1f ns", objective->values[point]);
        return;
    }
    json_t *record = results_get_record(results, point);
    const char *text = json_string_value(column_get_value(&objective->column, record));
    if (text)
        fprintf(stream, "with %s=%s", objective->title, text);
    else
        fprintf(stream, "with %s=%.6g", objective->title, objective->values[point]);
    json_decref(record);
}

/* The standard deviation of the objective's column over the seeds; 0 if it has none. */
static double get_stddev(const struct results *results, const struct objective *objective, size_t point)
{
    json_t *record = results_get_record(results, point);
    char *name = nw_format("%s" STDDEV_SUFFIX, objective->column.name);
    double stddev = json_number_value(json_object_get(json_object_get(record, "spread"), name));
    free(name);
    json_decref(record);
    return stddev;
}

static void print_best_point(const struct results *results, const struct objectives *objectives, FILE *stream)
{
    const struct objective *objective = objectives->list.at;
    size_t best = objectives->front.at[0];
    fputs("Best: ", stream);
    print_point(results->grid, best, stream);
    fputs(", ", stream);
    print_objective_value(results, objective, best, stream);
    double stddev = get_stddev(results, objective, best);
    if (stddev > 0)
        fprintf(stream, " (standard deviation %.3g)", stddev);
    if (objectives->front.count > 1)
        fprintf(stream, " (tied with %zu more)", objectives->front.count - 1);
    fputs(".\n", stream);
}

static void print_pareto_front(const struct results *results, const struct objectives *objectives, FILE *stream)
{
    fputs("Pareto front:\n", stream);
    for (size_t i = 0; i < nw_min(objectives->front.count, MAX_PRINTED_FRONT_POINTS); i++) {
        size_t point = objectives->front.at[i];
        fprintf(stream, "  row %zu: ", point + 1);
        print_point(results->grid, point, stream);
        NW_EACH (objective, &objectives->list) {
            if (strcmp(objective->column.group, "vary") != 0 || grid_find_label_axis(results->grid)) {
                fputs(", ", stream);
                print_objective_value(results, objective, point, stream);
            }
        }
        fputc('\n', stream);
    }
    if (objectives->front.count > MAX_PRINTED_FRONT_POINTS)
        fprintf(stream, "  ... and %zu more\n", objectives->front.count - MAX_PRINTED_FRONT_POINTS);
}

/* Ignores the comparisons with other points. */
static bool has_same_outcome(const struct results *results, size_t point, size_t other)
{
    if (!strcmp(results->records[point], results->records[other]))
        return true;
    json_t *records[] = {results_get_record(results, point), results_get_record(results, other)};
    for (size_t i = 0; i < NW_LENGTH(records); i++) {
        json_object_del(records[i], "vary");
        json_object_del(records[i], "effect");
    }
    bool is_equal = json_equal(records[0], records[1]);
    json_decref(records[0]);
    json_decref(records[1]);
    return is_equal;
}

/* Whether some successful points differ only in `axis`, and all points that do so have the same record. */
static bool has_no_effect(const struct results *results, const double *times, const struct axis *axis)
{
    json_t *first_point_by_settings = json_object();
    bool compared = false, same = true;
    for (size_t point = 0; same && point < results->grid->point_count; point++) {
        if (!results->records[point])
            continue;
        char *other_settings = format_settings(results->grid, point, axis, false);
        const json_t *found = json_object_get(first_point_by_settings, other_settings);
        size_t first = (size_t)json_integer_value(found);
        if (found) {
            same = has_same_outcome(results, first, point);
            compared |= times[point] >= 0 && strcmp(axis_get_value(axis, first), axis_get_value(axis, point)) != 0;
        } else {
            json_object_set_new_nocheck(first_point_by_settings, other_settings, json_integer((json_int_t)point));
        }
        free(other_settings);
    }
    json_decref(first_point_by_settings);
    return compared && same;
}

void table_print_summary(const struct results *results, const struct objectives *objectives, FILE *stream)
{
    double *times = collect_times_ns(results);
    if (objectives->front.count)
        (objectives->list.count > 1 ? print_pareto_front : print_best_point)(results, objectives, stream);
    NW_EACH (axis, &results->grid->axes)
        if (!axis->is_label && has_no_effect(results, times, axis))
            fprintf(stream, "%s changed nothing.\n", axis->name);
    free(times);
}
