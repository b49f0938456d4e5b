#include "testbench/sweep/slurm.h"

#include <ctype.h>
#include <errno.h>
#include <event2/event.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "testbench/output/output_directory.h"
#include "testbench/sweep/progress.h"
#include "testbench/sweep/slurm_command.h"

/* Exponential backoff: a short sweep ends promptly, and a long one puts little load on the controller. */
constexpr double INITIAL_POLL_INTERVAL_S = 0.25;
constexpr double BACKOFF_FACTOR = 1.2;
constexpr double MAX_POLL_INTERVAL_S = 30;
constexpr int MAX_FAILED_POLLS = 5;
constexpr size_t DEFAULT_MAX_ARRAY_SIZE = 1001;

/* Starts a line of the script that names a cluster on which sbatch has queued tasks. */
static const char CLUSTER_COMMENT[] = "# cluster: ";

struct job_name {
    char text[32];
};

static struct job_name format_job_name(const struct sweep *sweep)
{
    struct job_name name;
    snprintf(name.text, sizeof(name.text), "npuwave-%08lx",
             crc32_z(0, (const Bytef *)sweep->journal.directory, strlen(sweep->journal.directory)));
    return name;
}

static char *format_script_path(const struct sweep *sweep)
{
    return nw_format("%s/" SCRIPT_NAME, sweep->journal.directory);
}

/* "--clusters=a,b" for the clusters that the script records, or null if it has none. The caller frees it. */
static char *read_clusters_option(const struct sweep *sweep)
{
    char *path = format_script_path(sweep), *option = nullptr, *line = nullptr;
    FILE *file = fopen(path, "r");
    json_t *seen = json_object();
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        if (strncmp(line, CLUSTER_COMMENT, strlen(CLUSTER_COMMENT)) != 0 || json_object_get(seen, line))
            continue;
        json_object_set_new_nocheck(seen, line, json_true());
        char *name = line + strlen(CLUSTER_COMMENT), *previous = option;
        option = nw_format("%s%s%.*s", previous ? previous : "--clusters=", previous ? "," : "",
                           (int)strcspn(name, "\n"), name);
        free(previous);
    }
    if (file)
        fclose(file);
    json_decref(seen);
    free(line);
    free(path);
    return option;
}

static bool count_tasks(const struct sweep *sweep, size_t *count, struct nw_error *error)
{
    struct job_name name = format_job_name(sweep);
    char *clusters = read_clusters_option(sweep);
    char *lines = slurm_capture_output(
        (const char *[]){"squeue", "--me", "--all", "--name", name.text, "--array", "--noheader", "--format=%K",
                         "--states=PD,CF,R,S,ST,CG,RD,RQ,RH,RF,RS,SE,SI,SO", clusters, nullptr},
        error);
    free(clusters);
    if (!lines)
        return false;
    *count = 0;
    for (char *remaining = lines; remaining;) /* --clusters adds headings, despite --noheader */
        *count += isdigit((unsigned char)*strsep(&remaining, "\n")) != 0;
    free(lines);
    return true;
}

static bool cancel_tasks(const struct sweep *sweep, struct nw_error *error)
{
    struct job_name name = format_job_name(sweep);
    struct nw_value_text user = nw_value_format(getuid(), NW_COUNT);
    char *clusters = read_clusters_option(sweep);
    free(slurm_capture_output((const char *[]){"scancel", "--user", user.text, "--name", name.text, clusters, nullptr},
                              error));
    free(clusters);
    return !nw_has_error(error);
}

/* Polls until no task remains, squeue fails MAX_FAILED_POLLS times in a row, or the loop is interrupted. */
static bool poll_tasks(const struct sweep *sweep, size_t task_count, struct nw_error *error)
{
    struct progress progress = progress_begin(sweep->run.show_progress, "Slurm tasks", task_count);
    double interval_s = INITIAL_POLL_INTERVAL_S;
    int failures = 0;
    for (size_t remaining = task_count; remaining && failures < MAX_FAILED_POLLS && !nw_loop_poll(sweep->loop);) {
        struct timeval delay = nw_seconds_to_timeval(interval_s);
        event_base_loopexit(sweep->loop->base, &delay);
        event_base_dispatch(sweep->loop->base);
        interval_s = fmin(interval_s * BACKOFF_FACTOR, MAX_POLL_INTERVAL_S);
        failures = count_tasks(sweep, &remaining, &(struct nw_error){}) ? 0 : failures + 1;
        progress_show(&progress, task_count - nw_min(remaining, task_count));
    }
    progress_end(&progress);
    if (sweep->loop->stop) /* after SIGHUP the tasks keep running */
        return sweep->loop->received_sighup || cancel_tasks(sweep, error);
    return !failures ||
           nw_fail(error, "squeue keeps failing. The tasks keep running, and the same command waits for them.");
}

bool slurm_wait_for_tasks(const struct sweep *sweep, struct nw_error *error)
{
    size_t task_count;
    if (!count_tasks(sweep, &task_count, error))
        return false;
    if (task_count)
        fprintf(stderr, "npuwave: waiting for %zu Slurm tasks of an earlier attempt\n", task_count);
    return !task_count || poll_tasks(sweep, task_count, error);
}

bool slurm_cancel(const struct sweep *sweep, struct nw_error *error)
{
    return cancel_tasks(sweep, error) && slurm_wait_for_tasks(sweep, error);
}

/* The clusters that the user selects for sbatch, or null. */
static const char *find_requested_clusters(const struct slurm_config *config)
{
    const char *clusters = getenv("SBATCH_CLUSTERS");
    NW_EACH (option, &config->sbatch_options) {
        if (!strncmp(*option, "--cluster=", strlen("--cluster=")) ||
            !strncmp(*option, "--clusters=", strlen("--clusters=")))
            clusters = strchr(*option, '=') + 1;
        else if (!strncmp(*option, "-M", 2))
            clusters = *option + 2;
    }
    return clusters;
}

static size_t parse_limit(const char *configuration, const char *key, size_t default_limit)
{
    const char *entry = configuration ? strstr(configuration, key) : nullptr;
    return entry ? strtoul(entry + strlen(key) + strspn(entry + strlen(key), " ="), nullptr, 10) : default_limit;
}

/* An array's indexes must be below the result. scontrol takes one cluster, so the first stands for a list. */
static size_t query_max_array_size(const struct slurm_config *config)
{
    const char *clusters = find_requested_clusters(config);
    char *option = clusters ? nw_format("--clusters=%.*s", (int)strcspn(clusters, ","), clusters) : nullptr;
    char *text =
        slurm_capture_output((const char *[]){"scontrol", "show", "config", option, nullptr}, &(struct nw_error){});
    size_t size = nw_min(parse_limit(text, "MaxArraySize", DEFAULT_MAX_ARRAY_SIZE),
                         parse_limit(text, "max_array_tasks", SIZE_MAX));
    free(text);
    free(option);
    return size;
}

/* One job array. Its task with index i runs shard `offset` + i. */
struct job_array {
    size_t offset, size;
    int digit_count; /* `size` is 10^digit_count, so that a log's name can be the offset's leading digits and the padded
                        index */
};

/* "--array=1-3,7-7": the shards of `array` that have a point with no record. Adds their count to `task_count`. The
 * caller frees it. */
static char *format_array_option(const size_t *pending_counts, size_t shard_count, struct job_array array,
                                 size_t *task_count)
{
    const size_t *counts = pending_counts + array.offset;
    size_t end = nw_min(array.size, shard_count + 1 - array.offset), length;
    char *text;
    FILE *stream = open_memstream(&text, &length);
    for (size_t index = 0; index < end; index++) {
        if (!counts[index])
            continue;
        if (!index || !counts[index - 1])
            fprintf(stream, "%s%zu", ftell(stream) ? "," : "--array=", index);
        if (index + 1 == end || !counts[index + 1])
            fprintf(stream, "-%zu", index);
        ++*task_count;
    }
    fclose(stream);
    return text;
}

/* A backslash in a Slurm file name disables its fields, so Slurm cannot name a log for each task. Each task then
 * opens its own log, and Slurm's messages about all tasks go to the log numbered 0. */
static bool needs_shared_log(const char *directory)
{
    return strchr(directory, '\\');
}

/* In Slurm's file names '%' starts a field. The caller frees the result. */
static char *format_log_option(const char *directory, struct job_array array)
{
    char *option, escape = needs_shared_log(directory) ? '\\' : '%';
    size_t length;
    FILE *stream = open_memstream(&option, &length);
    fputs("--output=", stream);
    for (const char *cursor = directory; *cursor; cursor++) {
        if (*cursor == escape)
            fputc(escape, stream);
        fputc(*cursor, stream);
    }
    fputc('/', stream);
    if (needs_shared_log(directory))
        fputs(LOG_PREFIX "0.log", stream);
    else if (!array.offset)
        fputs(LOG_PREFIX "%a.log", stream);
    else if (array.digit_count)
        fprintf(stream, LOG_PREFIX "%zu%%%da.log", array.offset / array.size, array.digit_count);
    else
        fprintf(stream, LOG_PREFIX "%zu.log", array.offset);
    fclose(stream);
    return option;
}

/* Slurm opens its logs itself, and would follow a symbolic link. */
static bool check_writable(const char *directory, const char *name, struct nw_error *error)
{
    struct stat status;
    char *path = nw_format("%s/%s", directory, name);
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    free(path);
    return is_link ? nw_fail(error, "%s/%s is a symbolic link: move it, or choose another --out", directory, name)
                   : output_check_overwrite(directory, name, error);
}

bool slurm_check_output_directory(const char *directory, size_t task_count, struct nw_error *error)
{
    bool allowed = check_writable(directory, SCRIPT_NAME, error);
    for (size_t task = 0; allowed && task <= task_count; task++) {
        char *log = nw_format(LOG_PREFIX "%zu.log", task);
        allowed = check_writable(directory, log, error);
        free(log);
    }
    return allowed;
}

/* The script's arguments are the program, the array's offset, the directory in which it must open its own log or else
 * an empty string, and the user's options. So no shell parses those. */
static bool write_script(const char *path, const struct slurm_config *config, struct nw_error *error)
{
    FILE *file = fopen(path, "w");
    if (file)
        fprintf(file,
                SCRIPT_HEADER "shard=$(($1 + SLURM_ARRAY_TASK_ID))\n"
                              "heading=\"npuwave: " LOG_SIGNATURE " Slurm job is $SLURM_JOB_ID\"\n"
                              "echo \"$heading\"\n"
                              "[ -n \"$2\" ] && exec >\"$2/" LOG_PREFIX "$shard.log\" 2>&1 && echo \"$heading\"\n"
                              "shift 2\n"
                              "exec \"$program\" sweep --shard \"$shard/%zu\" --jobs %zu \"$@\"\n",
                config->task_count, config->cpus_per_task);
    return (file && fclose(file) == 0) || nw_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static void append_arguments(slurm_arguments *argv, const char *const *arguments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nw_push(argv, arguments[i]);
}

/* Returns sbatch's "ID" or "ID;CLUSTER", which the caller frees, or null. */
static char *submit_array(const struct sweep *sweep, const struct slurm_config *config, struct job_array array,
                          const char *array_option, struct nw_error *error)
{
    const char *directory = sweep->journal.directory;
    struct job_name name = format_job_name(sweep);
    struct nw_value_text cpus_per_task = nw_value_format(config->cpus_per_task, NW_COUNT);
    char *log = format_log_option(directory, array), *script = format_script_path(sweep),
         *offset = nw_format("%zu", array.offset);
    char *program = realpath("/proc/self/exe", nullptr), *job = nullptr;
    /* The user's options follow those that they may override, and precede those that they may not. */
    const char *defaults[] = {"sbatch", "--cpus-per-task", cpus_per_task.text, log};
    const char *fixed_options[] = {"--parsable", "--job-name", name.text, array_option,
                                   script,       program,      offset,    needs_shared_log(directory) ? directory : ""};
    const char *operands[] = {"--", sweep->run.input};
    slurm_arguments argv = {};
    append_arguments(&argv, defaults, NW_LENGTH(defaults));
    if (needs_shared_log(directory))
        nw_push(&argv, "--open-mode=append");
    append_arguments(&argv, config->sbatch_options.at, config->sbatch_options.count);
    append_arguments(&argv, fixed_options, NW_LENGTH(fixed_options));
    append_arguments(&argv, config->sweep_options.at, config->sweep_options.count);
    append_arguments(&argv, operands, NW_LENGTH(operands));
    append_arguments(&argv, sweep->run.ascendc.arguments.at, sweep->run.ascendc.arguments.count);
    nw_push(&argv, nullptr);
    if (!program)
        nw_fail(error, "the program has been moved or replaced since it started");
    else
        job = slurm_capture_output(argv.at, error);
    free(argv.at);
    free(program);
    free(offset);
    free(script);
    free(log);
    return job;
}

/* Appends the cluster of `job`, if it has one, to the script, where later attempts find it too. */
static void record_cluster(const char *script, const char *job, struct nw_error *error)
{
    const char *separator = strchr(job, ';');
    if (!separator)
        return;
    FILE *file = fopen(script, "a");
    if (file)
        fprintf(file, "%s%s\n", CLUSTER_COMMENT, separator + 1);
    if (!file || fclose(file) != 0)
        nw_fail(error, "cannot write %s: %s", script, strerror(errno));
}

/* Removes the final newline of `text`, and returns its last line. A site's sbatch may print notices first. */
static char *trim_to_last_line(char *text)
{
    char *newline = strrchr(text, '\n');
    if (newline && !newline[1]) {
        *newline = '\0';
        newline = strrchr(text, '\n');
    }
    return newline ? newline + 1 : text;
}

/* Submits as many arrays as the cluster's limit requires. Returns the number of tasks that were queued. */
static size_t submit_arrays(const struct sweep *sweep, const struct slurm_config *config, const size_t *pending_counts,
                            const char *script, struct nw_error *error)
{
    size_t max_size = query_max_array_size(config), queued_count = 0;
    struct job_array array = {.size = config->task_count + 1};
    if (array.size > max_size)
        for (array.size = 1; array.size * 10 <= max_size; array.size *= 10)
            array.digit_count++;
    for (; array.offset <= config->task_count && !nw_has_error(error) && !nw_loop_poll(sweep->loop);
         array.offset += array.size) {
        size_t task_count = 0, point_count = 0;
        for (size_t shard = array.offset; shard < array.offset + array.size && shard <= config->task_count; shard++)
            point_count += pending_counts[shard];
        char *option = format_array_option(pending_counts, config->task_count, array, &task_count);
        char *output = task_count ? submit_array(sweep, config, array, option, error) : nullptr;
        if (output) {
            const char *job = trim_to_last_line(output);
            record_cluster(script, job, error);
            fprintf(stderr, "npuwave: Slurm job %s runs %zu %s in %zu tasks\n", job, point_count,
                    grid_get_run_noun(sweep->results->grid), task_count);
            queued_count += task_count;
        }
        free(output);
        free(option);
    }
    return queued_count;
}

bool slurm_run(const struct sweep *sweep, const struct slurm_config *config, struct nw_error *error)
{
    const struct results *results = sweep->results;
    if (results->completed_count == results->grid->point_count)
        return true;
    size_t *pending_counts = nw_alloc(config->task_count + 1, sizeof(size_t)); /* points with no record, by shard */
    for (size_t point = 0; point < results->grid->point_count; point++)
        pending_counts[shard_compute_number(point, config->task_count)] += !results->records[point];
    char *script = format_script_path(sweep);
    size_t task_count =
        write_script(script, config, error) ? submit_arrays(sweep, config, pending_counts, script, error) : 0;
    if (task_count && nw_has_error(error))
        fprintf(stderr,
                "npuwave: the %zu queued tasks keep running; the same command waits for them and submits the rest\n",
                task_count);
    else if (task_count)
        poll_tasks(sweep, task_count, error);
    free(script);
    free(pending_counts);
    return !nw_has_error(error);
}
