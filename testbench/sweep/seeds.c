#include "testbench/sweep/seeds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/sweep/record.h"
#include "testbench/sweep/statistics.h"

/* Replaces each number of `group` in the first of `records` with its mean over the records that have it. */
static void average_group(const json_t *records, const char *group, json_t *spread)
{
    json_t *means = json_object_get(json_array_get(records, 0), group), *value, *record;
    size_t index;
    json_array_foreach (records, index, record)
        if (index)
            json_object_update_missing(means, json_object_get(record, group));
    const char *name;
    json_object_foreach (means, name, value) {
        if (!json_is_number(value))
            continue;
        struct sample sample = {};
        json_array_foreach (records, index, record) {
            const json_t *number = json_object_get(json_object_get(record, group), name);
            if (json_is_number(number))
                sample_add(&sample, json_number_value(number));
        }
        double stddev = sample_compute_stddev(&sample);
        if (stddev > 0) /* a constant keeps its type */
            json_object_set_new(means, name, json_real(sample.mean));
        if (!strcmp(group, "run") ? !strcmp(name, "time_ns") : !strcmp(group, "results")) {
            char *stddev_name = nw_format("%s" STDDEV_SUFFIX, name);
            if (!json_object_get(spread, stddev_name))
                json_object_set_new(spread, stddev_name, json_real(stddev));
            free(stddev_name);
        }
    }
}

/* Returns one of `records`, modified. */
static json_t *combine_records(const json_t *records, uint64_t first_seed)
{
    size_t worst = 0;
    for (size_t i = 1; i < json_array_size(records); i++)
        if (record_get_exit_status(json_array_get(records, i)) > record_get_exit_status(json_array_get(records, worst)))
            worst = i;
    json_t *record = json_array_get(records, worst), *run = json_object_get(record, "run");
    if (record_get_exit_status(record) == EXIT_OK) {
        static const char *const groups[] = {"run", "results", "stats", "read_stages_ns", "energy_j"};
        json_t *spread = json_object();
        for (size_t i = 0; i < NW_LENGTH(groups); i++)
            average_group(records, groups[i], spread);
        json_object_set_new(record, "spread", spread);
    } else if (worst) {
        const char *message = json_string_value(json_object_get(run, "message"));
        json_object_set_new(run, "message",
                            json_sprintf("with --seed %" PRIu64 ": %s", first_seed + worst,
                                         message ? message : record_get_status(record)));
    }
    return record;
}

void seeds_aggregate(struct results *results, struct grid *grid, uint64_t first_seed)
{
    size_t seed_count = grid->seed_count;
    results->seed_times_ns = nw_alloc(grid->point_count, sizeof(double));
    for (size_t run = 0; run < grid->point_count; run++)
        results->seed_times_ns[run] = results_get_time_ns(results, run);
    if (seed_count == 1)
        return;
    struct results runs = *results;
    grid_remove_seeds(grid);
    *results = results_create(grid);
    results->seed_count = seed_count;
    results->seed_times_ns = runs.seed_times_ns;
    for (size_t point = 0; point < grid->point_count; point++) {
        json_t *records = json_array();
        for (size_t run = point * seed_count; run < (point + 1) * seed_count; run++) {
            if (runs.records[run])
                json_array_append_new(records, json_loads(runs.records[run], JSON_ALLOW_NUL, nullptr));
            free(runs.records[run]);
        }
        if (json_array_size(records) == seed_count)
            results_store(results, point, combine_records(records, first_seed));
        json_decref(records);
    }
    free(runs.records);
}
