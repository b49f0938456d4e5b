#include "testbench/sweep/sweep.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/dispatch/dispatch.h"
#include "testbench/session/netlist_cache.h"
#include "testbench/session/warnings.h"
#include "testbench/sweep/progress.h"
#include "testbench/sweep/record.h"

/* A run stops itself at --timeout, and then writes its files. A worker that exceeds this longer limit has hung. */
static double compute_worker_timeout_s(const struct sweep *sweep)
{
    return sweep->run.timeout_s > 0 ? 2 * sweep->run.timeout_s + 2 : 0;
}

/* The options of `point`. If `only_axis` is not null, only that axis is applied. */
static struct run_options create_point_options(const struct sweep *sweep, size_t point, const struct axis *only_axis)
{
    const struct grid *grid = sweep->results->grid;
    struct run_options options = sweep->run;
    options.output_directory = nullptr;
    options.show_progress = false;
    options.seed += point % grid->seed_count;
    options.files_read = json_object();
    options.warnings = json_array();
    options.settings = (struct nw_overrides){};
    options.settings.at = nw_alloc(sweep->run.settings.count + grid->axes.count, sizeof(struct nw_override));
    NW_EACH (setting, &sweep->run.settings)
        options.settings.at[options.settings.count++] = *setting;
    NW_EACH (axis, &grid->axes)
        if (!grid->is_sensitivity && !axis->is_label && (!only_axis || axis == only_axis))
            options.settings.at[options.settings.count++] =
                (struct nw_override){.name = axis->name, .text = axis_get_value(axis, point)};
    if (grid->is_sensitivity && point >= grid->seed_count)
        options.settings.at[options.settings.count++] =
            (struct nw_override){.name = axis_get_value(&grid->axes.at[SENSITIVITY_NAME], point),
                                 .text = axis_get_value(&grid->axes.at[SENSITIVITY_TO], point)};
    return options;
}

/* A worker's message to the parent: `answer`, which may be null, the checksums and warnings of the files it read,
 * and its netlist cache misses. Releases `options`. */
static json_t *create_worker_report(struct run_options *options, json_t *answer)
{
    free(options->settings.at);
    return json_pack("{so* so so sO*}", "answer", answer, "files", journal_compute_checksums(options->files_read),
                     "warnings", options->warnings, "chips", options->netlist_cache->missed_keys);
}

/* One pass of the pool over checks or runs. */
struct pass {
    struct sweep *sweep;
    NW_VEC(size_t) points; /* by job */
    size_t completed_count;
    struct progress progress;
    const struct axis *axis; /* the axis being checked */
    size_t rejected_job;     /* the first job with an invalid value */
    struct nw_error rejection;
    struct nw_error *error;
};

/* Frees pass->points. */
static bool run_pass(struct pass *pass, const char *label, struct pool_config config, struct nw_error *error)
{
    config.job_count = pass->points.count;
    config.worker_count = pass->sweep->worker_count;
    config.timeout_s = compute_worker_timeout_s(pass->sweep);
    config.context = pass;
    pass->error = error;
    pass->progress = progress_begin(pass->sweep->run.show_progress, label, config.job_count);
    bool succeeded = pool_run(pass->sweep->loop, &config, error);
    progress_end(&pass->progress);
    free(pass->points.at);
    return succeeded;
}

static void finish_job(struct pass *pass, const struct job_result *result)
{
    netlist_cache_fill(pass->sweep->run.netlist_cache, json_object_get(result->report, "chips"),
                       pass->sweep->run.plugins);
    warnings_print_new(json_object_get(result->report, "warnings"), pass->sweep->printed_warnings);
    progress_show(&pass->progress, ++pass->completed_count);
}

/* The report's answer is the error message if the point is bad input. */
static json_t *validate_point(const struct sweep *sweep, size_t point, const struct axis *only_axis)
{
    struct run_options options = create_point_options(sweep, point, only_axis);
    options.check_only = true;
    options.trace = TRACE_OFF;
    options.vcd = false;
    struct run_outcome outcome = run_input(&options);
    json_decref(outcome.summary);
    return create_worker_report(
        &options, outcome.exit_status == EXIT_BAD_INPUT ? json_create_sanitized_string(outcome.error.text) : nullptr);
}

/* A value is invalid if it is rejected both in its first point and with no other axis applied. A point that is only
 * an invalid combination keeps its row. */
static json_t *check_value(void *context, size_t job)
{
    const struct pass *pass = context;
    json_t *report = validate_point(pass->sweep, pass->points.at[job], nullptr);
    if (!json_object_get(report, "answer"))
        return report;
    json_decref(report);
    return validate_point(pass->sweep, pass->points.at[job], pass->axis);
}

static void reject_value(struct pass *pass, size_t job, const char *reason)
{
    const struct grid *grid = pass->sweep->results->grid;
    const struct axis *axis = pass->axis;
    size_t point = pass->points.at[job];
    pass->rejected_job = job;
    pass->rejection = (struct nw_error){};
    const char *value = axis_get_value(axis, point);
    char *cause = nw_format("with %s=%s: %s%s", axis->name, value, reason,
                            fnmatch("*[0-9],[0-9]*", value, 0) ? "" : "; write numbers without commas, as in 1234.5");
    if (axis->from_points_file)
        nw_fail_at(&pass->rejection, (struct nw_location){grid->points_file, grid->row_lines.at[point / axis->stride]},
                   "%s", cause);
    else
        nw_fail(&pass->rejection, "%s", cause);
    free(cause);
}

static bool handle_check_result(void *context, const struct job_result *result)
{
    struct pass *pass = context;
    const char *reason = json_string_value(json_object_get(result->report, "answer"));
    json_object_update_missing(pass->sweep->journal.files, json_object_get(result->report, "files"));
    if (reason && (!nw_has_error(&pass->rejection) || result->job < pass->rejected_job))
        reject_value(pass, result->job, reason);
    finish_job(pass, result);
    return !reason;
}

/* Selects the first point with each value of pass->axis. */
static void select_points_to_check(struct pass *pass)
{
    json_t *seen = json_object();
    for (size_t point = 0; point < pass->sweep->results->grid->point_count; point++) {
        const char *value = axis_get_value(pass->axis, point);
        if (shard_has_point(pass->sweep->journal.shard, point) && !json_object_get(seen, value)) {
            json_object_set_new_nocheck(seen, value, json_true());
            nw_push(&pass->points, point);
        }
    }
    json_decref(seen);
}

enum exit_status sweep_check(struct sweep *sweep, struct nw_error *error)
{
    if (sweep->results->grid->is_sensitivity) /* its values come from a chip that has already loaded */
        return EXIT_OK;
    NW_EACH (axis, &sweep->results->grid->axes) {
        if (axis->is_label && sweep->results->grid->axes.count > 1)
            continue;
        struct pass pass = {.sweep = sweep, .axis = axis};
        select_points_to_check(&pass);
        if (!run_pass(&pass, "values checked",
                      (struct pool_config){.run_job = check_value, .handle_result = handle_check_result}, error))
            return EXIT_NOT_WRITTEN;
        if (sweep->loop->stop)
            return EXIT_INTERRUPTED;
        if (nw_has_error(&pass.rejection)) {
            *error = pass.rejection;
            return EXIT_BAD_INPUT;
        }
    }
    return EXIT_OK;
}

static json_t *run_point(void *context, size_t job)
{
    const struct pass *pass = context;
    size_t point = pass->points.at[job];
    struct run_options options = create_point_options(pass->sweep, point, nullptr);
    size_t seed_count = pass->sweep->results->grid->seed_count;
    if (point % seed_count) { /* a row has one directory, for its first seed */
        options.trace = TRACE_OFF;
        options.vcd = false;
    }
    char *directory = nw_format("%s/point%zu", pass->sweep->run.output_directory, point / seed_count + 1);
    options.output_directory = options.trace == TRACE_OFF ? nullptr : directory;
    json_t *record = record_simulate(&options);
    free(directory);
    return create_worker_report(&options, record);
}

static bool handle_point_result(void *context, const struct job_result *result)
{
    struct pass *pass = context;
    struct sweep *sweep = pass->sweep;
    size_t point = pass->points.at[result->job];
    json_t *record =
        result->report ? json_incref(json_object_get(result->report, "answer")) : record_create_crashed(result);
    bool interrupted = !strcmp(record_get_status(record), "interrupted");
    bool aborted = sweep->loop->stop && (!result->report || interrupted);
    if (!aborted && journal_verify_files(&sweep->journal, json_object_get(result->report, "files"), pass->error)) {
        results_store(sweep->results, point, record);
        if (!interrupted)
            journal_append(&sweep->journal, point, record, pass->error);
    }
    json_decref(record);
    finish_job(pass, result);
    return !nw_has_error(pass->error);
}

void sweep_run(struct sweep *sweep, struct nw_error *error)
{
    struct pass pass = {.sweep = sweep};
    for (size_t point = 0; point < sweep->results->grid->point_count; point++)
        if (!sweep->results->records[point] && shard_has_point(sweep->journal.shard, point))
            nw_push(&pass.points, point);
    run_pass(&pass, grid_get_run_noun(sweep->results->grid),
             (struct pool_config){.run_job = run_point, .handle_result = handle_point_result}, error);
}

static bool handle_rerun_result(void *context, const struct job_result *result)
{
    struct pass *pass = context;
    json_t *record =
        result->report ? json_incref(json_object_get(result->report, "answer")) : record_create_crashed(result);
    json_t *time = record_get_exit_status(record) == EXIT_OK
                       ? json_object_get(json_object_get(record, "run"), "time_ns")
                       : json_null();
    results_annotate(pass->sweep->results, pass->points.at[result->job], "effect",
                     json_pack("{sO ss}", "detailed_time_ns", time, "detailed_status", record_get_status(record)));
    json_decref(record);
    finish_job(pass, result);
    return true;
}

void sweep_rerun_in_detail(const struct sweep *sweep, size_t count, struct nw_error *error)
{
    struct sweep detailed = *sweep;
    detailed.run.fast = detailed.run.vcd = false;
    detailed.run.trace = TRACE_OFF;
    struct pass pass = {.sweep = &detailed};
    for (size_t rank = 0; rank < nw_min(count, sweep->objectives->ranking.count); rank++)
        nw_push(&pass.points, sweep->objectives->ranking.at[rank]);
    run_pass(&pass, "points in detail",
             (struct pool_config){.run_job = run_point, .handle_result = handle_rerun_result}, error);
    results_finalize(sweep->results);
}
