/* npuwave sweep: validates, resumes and runs a sweep, and prints its results. */
#include "testbench/sweep/sweep.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "testbench/cli/cli.h"
#include "testbench/output/output_directory.h"
#include "testbench/session/netlist_cache.h"
#include "testbench/sweep/metadata.h"
#include "testbench/sweep/perturbations.h"
#include "testbench/sweep/record.h"
#include "testbench/sweep/seeds.h"
#include "testbench/sweep/sensitivity.h"
#include "testbench/sweep/slurm.h"
#include "testbench/sweep/table.h"

constexpr int DEFAULT_TASKS = 64;

/* The size of the affinity mask, which a batch scheduler may have restricted. */
static size_t count_processors(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static size_t get_task_count(const struct arguments *arguments)
{
    return arguments->task_count ? arguments->task_count : DEFAULT_TASKS;
}

/* Replaces neither file until both are complete. */
static bool write_results(const struct sweep *sweep, const char *path, struct nw_error *error)
{
    const char *directory = sweep->run.output_directory;
    char *metadata_path = nw_format("%s/" SWEEP_METADATA_NAME, directory);
    struct nw_output table = {}, metadata = {};
    bool written = nw_output_begin(&table, path, error) && table_write_csv(sweep->results, &table, error) &&
                   nw_output_begin(&metadata, metadata_path, error) &&
                   sweep_write_metadata(sweep->results, sweep->objectives, &sweep->run, &metadata, error);
    int lock = output_lock_directory(directory);
    if (written)
        output_remove_file(directory, REPORT_NAME);
    written = written && nw_output_commit(&metadata, error) && nw_output_commit(&table, error);
    close(lock);
    nw_output_discard(&table);
    nw_output_discard(&metadata);
    free(metadata_path);
    return written;
}

/* Returns false, and writes nothing, if an objective is invalid. Only the runs reveal which results a scenario reports.
 */
static bool output_results(const struct sweep *sweep, struct grid *grid, const struct arguments *arguments,
                           struct nw_error *error)
{
    struct results *results = sweep->results;
    struct nw_error cause = {};
    seeds_aggregate(results, grid, sweep->run.seed);
    if (grid->is_sensitivity)
        sensitivity_rank(results, grid);
    if (!objectives_evaluate(sweep->objectives, results, sweep->run.plugins, &cause))
        return nw_fail(
            error,
            "%s\nThe completed points are kept: the corrected command, without any --restart, does not run them again.",
            cause.text);
    if (arguments->rerun_count && !sweep->loop->stop)
        sweep_rerun_in_detail(sweep, arguments->rerun_count, error);
    char *path = nw_format("%s/" RESULTS_NAME, sweep->run.output_directory);
    bool written = write_results(sweep, path, error);
    if (results->idle_count)
        print_error(EXIT_OK, "warning: in %zu of %zu points, %s " IDLE_RUN_WARNING, results->idle_count,
                    grid->point_count, sweep->run.input);
    if (has_option(arguments, OPTION_JSON)) {
        table_print_json(results, stdout);
    } else {
        (grid->is_sensitivity ? sensitivity_print : table_print)(results, stdout);
        printf("\n%zu of %zu points ok.\n", results->ok_count, grid->point_count);
        if (results->seed_count > 1 && !grid->is_sensitivity)
            printf("Each figure is the mean of %zu seeds.\n", results->seed_count);
        if (!grid->is_sensitivity)
            table_print_summary(results, sweep->objectives, stdout);
        if (written)
            printf("Every column is in %s\n", path);
    }
    free(path);
    return true;
}

static size_t count_shard_points(const struct sweep *sweep)
{
    size_t points = 0;
    for (size_t point = 0; point < sweep->results->grid->point_count; point++)
        points += shard_has_point(sweep->journal.shard, point);
    return points;
}

/* Loads the points that earlier attempts and other shards have completed, or with --restart removes them. */
static enum exit_status resume_sweep(struct sweep *sweep, const struct arguments *arguments, struct nw_error *error)
{
    bool restart = has_option(arguments, OPTION_RESTART), merging = has_option(arguments, OPTION_MERGE);
    if (has_option(arguments, OPTION_SLURM) &&
        !slurm_check_output_directory(sweep->run.output_directory,
                                      nw_min(get_task_count(arguments), sweep->results->grid->point_count), error))
        return EXIT_BAD_INPUT;
    enum exit_status status = journal_open(&sweep->journal, &sweep->run, sweep->results, restart, error);
    if (status != EXIT_OK)
        return status;
    if (has_option(arguments, OPTION_SLURM) && !(restart ? slurm_cancel : slurm_wait_for_tasks)(sweep, error))
        return EXIT_NOT_WRITTEN;
    if (restart) {
        journal_remove_shards(&sweep->journal);
        output_remove_points(sweep->run.output_directory);
    }
    status = journal_merge(&sweep->journal, sweep->results, merging, error);
    if (status == EXIT_OK && sweep->results->completed_count && !merging)
        print_error(EXIT_OK, "%zu of %zu %s were finished earlier", sweep->results->completed_count,
                    count_shard_points(sweep), grid_get_run_noun(sweep->results->grid));
    return status;
}

static void run_on_slurm(struct sweep *sweep, const struct arguments *arguments, struct nw_error *error)
{
    const uint64_t local_options =
        OPTION_BIT(SLURM) | OPTION_BIT(TASKS) | OPTION_BIT(JOBS) | OPTION_BIT(RESTART) | OPTION_BIT(JSON);
    struct slurm_config config = {
        .task_count = get_task_count(arguments),
        .cpus_per_task = arguments->job_count ? arguments->job_count : 1,
    };
    NW_EACH (option, &arguments->parsed_options) {
        if (option->id == OPTION_SBATCH)
            nw_push(&config.sbatch_options, option->value);
        else if (!(local_options >> option->id & 1))
            nw_push(&config.sweep_options, option->argument);
    }
    if (slurm_run(sweep, &config, error))
        journal_merge(&sweep->journal, sweep->results, true, error);
    free(config.sbatch_options.at);
    free(config.sweep_options.at);
}

/* Adds a "missing" record for each point that no shard has completed. */
static void record_missing_points(const struct sweep *sweep, bool slurm)
{
    struct results *results = sweep->results;
    size_t missing = results->grid->point_count - results->completed_count;
    json_t *record = record_create_missing();
    for (size_t point = 0; point < results->grid->point_count; point++)
        if (!results->records[point])
            results_store(results, point, record);
    json_decref(record);
    if (missing && slurm)
        print_error(EXIT_OK,
                    "%zu %s are missing; %s/slurm-*.log may show the cause. The same command, without any --restart, "
                    "submits only those.",
                    missing, grid_get_run_noun(results->grid), sweep->run.output_directory);
    else if (missing)
        print_error(EXIT_OK, "%zu %s are missing; run their shards again, or this command without --merge", missing,
                    grid_get_run_noun(results->grid));
}

static enum exit_status execute_sweep(struct sweep *sweep, struct grid *grid, const struct arguments *arguments,
                                      struct nw_error *error)
{
    struct results *results = sweep->results;
    bool merging = has_option(arguments, OPTION_MERGE), slurm = has_option(arguments, OPTION_SLURM);
    enum exit_status status = merging ? EXIT_OK : sweep_check(sweep, error);
    if (status == EXIT_OK)
        status = resume_sweep(sweep, arguments, error);
    if (status != EXIT_OK)
        return status;
    if (!merging && !sweep->loop->stop)
        slurm ? run_on_slurm(sweep, arguments, error) : sweep_run(sweep, error);
    if ((merging || slurm) && !sweep->loop->stop && !nw_has_error(error))
        record_missing_points(sweep, slurm);

    size_t shard_point_count = count_shard_points(sweep);
    bool is_complete = results->completed_count == shard_point_count;
    if (arguments->shard.count)
        printf("%zu of this shard's %zu %s ok, in %s\nThe same command with --merge for --shard makes results.csv.\n",
               results->ok_count, shard_point_count, grid_get_run_noun(grid), sweep->journal.path);
    /* With no completed point, earlier results are preserved. */
    else if (results->completed_count && !output_results(sweep, grid, arguments, error))
        return EXIT_BAD_INPUT;
    if (nw_has_error(error))
        return EXIT_NOT_WRITTEN;
    if (!is_complete || (arguments->rerun_count && sweep->loop->stop))
        return print_error(EXIT_INTERRUPTED, "interrupted; the same command, without any --restart, resumes");
    return results->exit_status;
}

static enum exit_status run_grid(const struct arguments *arguments, struct grid *grid, struct objectives *objectives,
                                 struct nw_error *error)
{
    struct nw_loop *loop = nw_loop_new();
    if (!loop)
        return print_error(EXIT_NOT_WRITTEN, "cannot create an event loop: out of file descriptors");
    nw_loop_catch_signals(loop);
    struct results results = results_create(grid);
    struct sweep sweep = {
        .run = arguments->run,
        .worker_count = arguments->job_count ? arguments->job_count : count_processors(),
        .loop = loop,
        .results = &results,
        .objectives = objectives,
        .journal = {.shard = arguments->shard, .files = json_object()},
        .printed_warnings = json_object(),
    };
    struct netlist_cache netlist_cache = {};
    sweep.run.netlist_cache = &netlist_cache;
    enum exit_status status = execute_sweep(&sweep, grid, arguments, error);
    json_decref(sweep.printed_warnings);
    netlist_cache_release(&netlist_cache);
    journal_close(&sweep.journal);
    results_release(&results);
    nw_loop_free(loop);
    return status;
}

static struct objectives create_objectives(const struct arguments *arguments)
{
    struct objectives objectives = {.baseline = arguments->option_values[OPTION_BASELINE]};
    NW_EACH (option, &arguments->parsed_options)
        if (option->id == OPTION_MINIMIZE || option->id == OPTION_MAXIMIZE)
            nw_push(&objectives.list,
                    (struct objective){.title = option->value, .maximize = option->id == OPTION_MAXIMIZE});
    return objectives;
}

enum exit_status command_sweep(const struct arguments *arguments)
{
    bool is_sensitivity = has_option(arguments, OPTION_SENSITIVITY);
    if (!has_option(arguments, OPTION_VARY) && !has_option(arguments, OPTION_POINTS) && !is_sensitivity &&
        !arguments->seed_count)
        return print_error(EXIT_BAD_INPUT, "sweep needs --vary NAME=VALUES, --points FILE, --seeds N or --sensitivity");
    if (has_option(arguments, OPTION_ONLY) && !is_sensitivity)
        return print_error(EXIT_BAD_INPUT, "--only needs --sensitivity");
    if (has_option(arguments, OPTION_MERGE) && !journal_has_shards(arguments->run.output_directory))
        return print_error(EXIT_BAD_INPUT, "%s has no file shard-I-of-N.jsonl to merge",
                           arguments->run.output_directory);
    struct grid grid;
    struct nw_error error = {};
    enum exit_status status = EXIT_BAD_INPUT;
    struct objectives objectives = create_objectives(arguments);
    size_t default_seed_count = is_sensitivity ? SENSITIVITY_DEFAULT_SEED_COUNT : 1;
    if ((is_sensitivity ? sensitivity_init_grid(&grid, &arguments->run, arguments->option_values[OPTION_ONLY], &error)
                        : grid_init(&grid, arguments->option_values[OPTION_POINTS], arguments->varied, &error)) &&
        objectives_find_baseline(&objectives, &grid, &error) &&
        grid_add_seeds(&grid, arguments->seed_count ? arguments->seed_count : default_seed_count, &error))
        status = run_grid(arguments, &grid, &objectives, &error);
    objectives_release(&objectives);
    grid_release(&grid);
    return nw_has_error(&error) ? print_error(status, "%s", error.text) : status;
}
