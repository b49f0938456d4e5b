#include "testbench/sweep/objectives.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/sweep/record.h"
#include "testbench/sweep/units.h"

bool objectives_find_baseline(struct objectives *objectives, const struct grid *grid, struct nw_error *error)
{
    if (!objectives->baseline)
        return true;
    const struct axis *labels = grid_find_label_axis(grid);
    struct nw_suggestion suggestion = {.input = objectives->baseline};
    for (size_t row = 0; labels && row < labels->values.count; row++) {
        if (!strcmp(labels->values.at[row], objectives->baseline)) {
            objectives->baseline_point = row * labels->stride;
            objectives->baseline_period = labels->stride;
            return true;
        }
        nw_suggestion_add_candidate(&suggestion, labels->values.at[row]);
    }
    uint64_t row;
    if (!nw_value_parse(objectives->baseline, NW_COUNT, 0, &row, &(struct nw_error){}) || !row ||
        row > grid->point_count)
        return nw_fail(error, "--baseline: '%s' is neither a row number from 1 to %zu nor a name in the points file%s",
                       objectives->baseline, grid->point_count, suggestion.hint);
    objectives->baseline_point = row - 1;
    objectives->baseline_period = 1;
    return true;
}

static void add_speedups(const struct objectives *objectives, struct results *results)
{
    for (size_t point = 0; point < results->grid->point_count; point++) {
        double time_ns = results_get_time_ns(results, point);
        double baseline_ns =
            results_get_time_ns(results, objectives->baseline_point + point % objectives->baseline_period);
        if (results->records[point])
            results_annotate(
                results, point, "effect",
                json_pack("{so}", "speedup",
                          time_ns > 0 && baseline_ns > 0 ? json_real(baseline_ns / time_ns) : json_null()));
    }
}

/* A varied value is text: a key of `numbers`, or a bare number that no unit takes, such as -0.5. */
static double convert_cell(const json_t *cell, const json_t *numbers)
{
    const char *text = json_string_value(cell);
    if (!text || !numbers)
        return json_is_number(cell) ? json_number_value(cell) : NAN;
    if (json_object_get(numbers, text))
        return json_number_value(json_object_get(numbers, text));
    char *end;
    double number = strtod(text, &end);
    return *end || !isfinite(number) ? NAN : number;
}

static bool load_values(struct objective *objective, const struct results *results, const struct plugins *plugins,
                        struct nw_error *error)
{
    const struct grid *grid = results->grid;
    const char *option = objective->maximize ? "--maximize" : "--minimize";
    struct nw_suggestion suggestion = {.input = objective->title};
    size_t index = 0;
    for (; index < results->columns.count && strcmp(results->columns.at[index].title, objective->title) != 0; index++)
        nw_suggestion_add_candidate(&suggestion, results->columns.at[index].title);
    if (index == results->columns.count)
        return nw_fail(error, "%s: the results have no column '%s'%s", option, objective->title, suggestion.hint);
    objective->column = results->columns.at[index];
    objective->values = nw_alloc(grid->point_count, sizeof(double));
    enum nw_unit unit;
    json_t *numbers = index < grid->axes.count ? axis_parse_numbers(&grid->axes.at[index], plugins, &unit) : nullptr;
    bool has_number = false;
    for (size_t point = 0; point < grid->point_count; point++) {
        json_t *record = results_get_record(results, point);
        objective->values[point] = record_get_exit_status(record) == EXIT_OK
                                       ? convert_cell(column_get_value(&objective->column, record), numbers)
                                       : NAN;
        has_number |= !isnan(objective->values[point]);
        json_decref(record);
    }
    json_decref(numbers);
    return has_number ||
           nw_fail(error, "%s: the column '%s' does not hold numbers in one unit", option, objective->title);
}

static double get_cost(const struct objective *objective, size_t point)
{
    return objective->maximize ? -objective->values[point] : objective->values[point];
}

static int compare_points(const void *a, const void *b, void *context)
{
    const struct objectives *objectives = context;
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    NW_EACH (objective, &objectives->list)
        if (get_cost(objective, x) != get_cost(objective, y))
            return get_cost(objective, x) < get_cost(objective, y) ? -1 : 1;
    return x < y ? -1 : 1;
}

static bool is_dominated_by(const struct objectives *objectives, size_t point, size_t other)
{
    bool is_worse = false;
    NW_EACH (objective, &objectives->list) {
        if (get_cost(objective, point) < get_cost(objective, other))
            return false;
        is_worse |= get_cost(objective, point) > get_cost(objective, other);
    }
    return is_worse;
}

/* In lexicographic order only an earlier point can dominate. With up to two objectives, the last of the front decides.
 */
static void find_front(struct objectives *objectives, size_t point_count)
{
    size_t *order = nw_alloc(point_count, sizeof(size_t)), count = 0;
    for (size_t point = 0; point < point_count; point++) {
        bool has_values = true;
        NW_EACH (objective, &objectives->list)
            has_values &= !isnan(objective->values[point]);
        if (has_values)
            order[count++] = point;
    }
    qsort_r(order, count, sizeof(*order), compare_points, objectives);
    for (size_t i = 0; i < count; i++) {
        size_t end = objectives->front.count, index = objectives->list.count <= 2 && end ? end - 1 : 0;
        while (index < end && !is_dominated_by(objectives, order[i], objectives->front.at[index]))
            index++;
        if (index == end)
            nw_push(&objectives->front, order[i]);
    }
    NW_EACH (point, &objectives->front)
        nw_push(&objectives->ranking, *point);
    for (size_t i = 0, front_index = 0; i < count; i++) {
        if (front_index < objectives->front.count && objectives->front.at[front_index] == order[i])
            front_index++;
        else
            nw_push(&objectives->ranking, order[i]);
    }
    free(order);
}

static void mark_front(const struct objectives *objectives, struct results *results)
{
    for (size_t point = 0; point < results->grid->point_count; point++)
        if (results->records[point])
            results_annotate(results, point, "effect", json_pack("{sb}", "pareto", false));
    NW_EACH (point, &objectives->front)
        results_annotate(results, *point, "effect", json_pack("{sb}", "pareto", true));
    results_finalize(results);
}

bool objectives_evaluate(struct objectives *objectives, struct results *results, const struct plugins *plugins,
                         struct nw_error *error)
{
    if (objectives->baseline)
        add_speedups(objectives, results);
    results_finalize(results);
    if (!results->ok_count)
        return true;
    if (!objectives->list.count)
        nw_push(&objectives->list, (struct objective){.title = "time_ns"});
    NW_EACH (objective, &objectives->list)
        if (!load_values(objective, results, plugins, error))
            return false;
    find_front(objectives, results->grid->point_count);
    if (objectives->list.count > 1)
        mark_front(objectives, results);
    return true;
}

void objectives_release(struct objectives *objectives)
{
    NW_EACH (objective, &objectives->list)
        free(objective->values);
    free(objectives->list.at);
    free(objectives->front.at);
    free(objectives->ranking.at);
}
