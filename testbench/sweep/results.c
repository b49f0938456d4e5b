#include "testbench/sweep/results.h"

#include <stdlib.h>
#include <string.h>

#include "testbench/output/summary.h"
#include "testbench/sweep/record.h"

struct results results_create(const struct grid *grid)
{
    return (struct results){.grid = grid, .seed_count = 1, .records = nw_alloc(grid->point_count, sizeof(char *))};
}

void results_release(struct results *results)
{
    for (size_t point = 0; point < results->grid->point_count; point++)
        free(results->records[point]);
    free(results->records);
    free(results->seed_times_ns);
    free(results->columns.at);
    nw_arena_release(&results->arena);
}

static const json_t *get_record_time(const json_t *record)
{
    return json_object_get(json_object_get(record, "run"), "time_ns");
}

void results_store(struct results *results, size_t point, const json_t *record)
{
    results->records[point] = json_dumps(record, JSON_COMPACT);
    enum exit_status status = record_get_exit_status(record);
    results->completed_count++;
    results->ok_count += status == EXIT_OK;
    results->idle_count +=
        status == EXIT_OK && is_idle_run(get_record_time(record), json_object_get(record, "results"));
    results->exit_status = status > results->exit_status ? status : results->exit_status;
}

void results_annotate(struct results *results, size_t point, const char *group, json_t *values)
{
    json_t *record = json_loads(results->records[point], JSON_ALLOW_NUL, nullptr);
    if (json_object_get(record, group))
        json_object_update_new(json_object_get(record, group), values);
    else
        json_object_set_new(record, group, values);
    free(results->records[point]);
    results->records[point] = json_dumps(record, JSON_COMPACT);
    json_decref(record);
}

json_t *results_get_record(const struct results *results, size_t point)
{
    const char *text = results->records[point];
    json_t *record = text ? json_loads(text, JSON_ALLOW_NUL, nullptr) : record_create_interrupted(),
           *varied = json_object();
    NW_EACH (axis, &results->grid->axes)
        json_object_set_new(varied, axis->name, json_create_sanitized_string(axis_get_value(axis, point)));
    json_object_set_new(record, "vary", varied);
    return record;
}

double results_get_time_ns(const struct results *results, size_t point)
{
    json_t *record = results_get_record(results, point);
    double time_ns = record_get_exit_status(record) == EXIT_OK ? json_number_value(get_record_time(record)) : -1;
    json_decref(record);
    return time_ns;
}

static void add_column(struct results *results, const char *group, const char *name, bool is_primary)
{
    nw_push(&results->columns,
            (struct column){group, nw_arena_copy_string(&results->arena, name), nullptr, is_primary});
}

static void add_group(struct results *results, json_t *groups, const char *group, bool is_primary)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(groups, group), name, value)
        add_column(results, group, name, is_primary);
}

/* Uses the column's name as its title if that is unused. With `qualify`, prefixes its group until it is unique. */
static void assign_title(struct results *results, struct column *column, json_t *used_titles, bool qualify)
{
    char *title = nw_format("%s", column->name);
    bool needs_prefix = !strcmp(column->group, "read_stages_ns") || !strcmp(column->group, "energy_j");
    for (; qualify && (needs_prefix || json_object_get(used_titles, title)); needs_prefix = false) {
        char *qualified = nw_format("%s.%s", column->group, title);
        free(title);
        title = qualified;
    }
    if (!column->title && !needs_prefix && !json_object_get(used_titles, title)) {
        column->title = nw_arena_copy_string(&results->arena, title);
        json_object_set_new(used_titles, title, json_true());
    }
    free(title);
}

/* The status and the time always keep their unqualified names. Otherwise the leftmost column does. */
static void assign_titles(struct results *results)
{
    json_t *used_titles = json_object();
    NW_EACH (column, &results->columns)
        if (column->is_primary && !strcmp(column->group, "run"))
            assign_title(results, column, used_titles, false);
    NW_EACH (column, &results->columns)
        assign_title(results, column, used_titles, false);
    NW_EACH (column, &results->columns)
        assign_title(results, column, used_titles, true);
    json_decref(used_titles);
}

void results_finalize(struct results *results)
{
    json_t *groups = json_object();
    for (size_t point = 0; point < results->grid->point_count; point++) {
        json_t *record = results_get_record(results, point), *values;
        const char *group;
        json_object_foreach (record, group, values)
            if (json_object_update_missing(json_object_get(groups, group), values) != 0)
                json_object_set(groups, group, values);
        json_decref(record);
    }
    results->columns.count = 0;
    add_group(results, groups, "vary", true);
    add_column(results, "run", "status", true);
    add_column(results, "run", "time_ns", true);
    add_group(results, groups, "effect", true);
    add_group(results, groups, "results", true);
    add_group(results, groups, "spread", true);
    add_group(results, groups, "stats", false);
    add_group(results, groups, "read_stages_ns", false);
    add_group(results, groups, "energy_j", false);
    add_column(results, "run", "transactions", false);
    add_column(results, "run", "message", false);
    json_decref(groups);
    assign_titles(results);
}
