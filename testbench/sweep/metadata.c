#include "testbench/sweep/metadata.h"

#include <string.h>

#include "testbench/output/summary.h"
#include "testbench/session/plugins.h"
#include "testbench/session/summary_builder.h"
#include "testbench/sweep/units.h"

static void describe_axis(json_t *entry, const struct axis *axis, const struct plugins *plugins)
{
    enum nw_unit unit;
    json_t *numbers = axis->is_label ? nullptr : axis_parse_numbers(axis, plugins, &unit);
    if (numbers)
        json_object_update_new(entry, json_pack("{ss so}", "unit", nw_unit_get_suffix(unit), "numbers", numbers));
    if (axis->from_points_file)
        json_object_set_new(entry, axis->is_label ? "label" : "from_points_file", json_true());
}

static void describe_stat(json_t *entry, const char *name, const struct plugins *plugins)
{
    for (const struct nw_class *const *class = plugins_get_classes(plugins); *class; class++)
        NW_EACH_DECLARED (stat, (*class)->stats)
            if (has_class_prefix(name, *class) && !strcmp(strrchr(name, '.') + 1, stat->name))
                json_object_update_new(
                    entry, json_pack("{ss ss}", "unit", nw_unit_get_suffix(stat->unit), "help", stat->help));
}

static json_t *describe_objectives(const struct objectives *objectives)
{
    json_t *list = json_array();
    NW_EACH (objective, &objectives->list)
        json_array_append_new(list, json_pack("{so sb}", "column", json_create_sanitized_string(objective->title),
                                              "maximize", objective->maximize));
    return list;
}

bool sweep_write_metadata(const struct results *results, const struct objectives *objectives,
                          const struct run_options *options, const struct nw_output *output, struct nw_error *error)
{
    const struct grid *grid = results->grid;
    json_t *columns = json_array();
    NW_EACH (column, &results->columns) {
        json_t *entry =
            json_pack("{so ss}", "name", json_create_sanitized_string(column->name), "group", column->group);
        size_t index = json_array_size(columns);
        if (index < grid->axes.count && !grid->is_sensitivity)
            describe_axis(entry, &grid->axes.at[index], options->plugins);
        else if (!strcmp(column->group, "stats"))
            describe_stat(entry, column->name, options->plugins);
        json_array_append_new(columns, entry);
    }
    json_t *metadata = summary_create_metadata(options, options->chip ? options->chip : "");
    json_object_update_new(
        metadata, json_pack("{sb sI so so* so}", "sensitivity", grid->is_sensitivity, "seeds",
                            (json_int_t)results->seed_count, "objectives", describe_objectives(objectives), "baseline",
                            objectives->baseline ? json_create_sanitized_string(objectives->baseline) : nullptr,
                            "columns", columns));
    bool written = summary_write(metadata, output, error);
    json_decref(metadata);
    return written;
}
