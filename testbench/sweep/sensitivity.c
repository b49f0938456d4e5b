#include "testbench/sweep/sensitivity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/output/columns.h"
#include "testbench/sweep/record.h"
#include "testbench/sweep/statistics.h"

constexpr int MAX_PRINTED_PARAMS = 20;
/* The probability that noise is reported as an effect, for any parameter of a sweep. */
constexpr double FALSE_POSITIVE_RATE = 0.05;

/* The index after the last point of the parameter that starts at `first`. */
static size_t find_param_end(const struct grid *grid, size_t first)
{
    const char *const *names = grid->axes.at[SENSITIVITY_NAME].values.at;
    size_t end = first + 1;
    while (end < grid->point_count && !strcmp(names[end], names[first]))
        end++;
    return end;
}

/* For each seed, the difference between the times of the parameter's two perturbations. This keeps the baseline's noise
 * out of the effect. The baseline substitutes for a perturbation with no time. */
static struct sample sample_differences(const struct results *results, size_t first)
{
    bool has_second = find_param_end(results->grid, first) > first + 1;
    size_t lower = results_get_time_ns(results, first) >= 0 ? first : 0;
    size_t higher = has_second && results_get_time_ns(results, first + 1) >= 0 ? first + 1 : 0;
    struct sample differences = {};
    for (size_t seed = 0; seed < results->seed_count; seed++)
        sample_add(&differences, results->seed_times_ns[higher * results->seed_count + seed] -
                                     results->seed_times_ns[lower * results->seed_count + seed]);
    return differences;
}

/* The multiple of the differences' standard deviation that an effect must exceed: a paired t-test, with Bonferroni's
 * correction for the parameters whose differences vary. */
static double compute_noise_factor(const struct results *results)
{
    size_t test_count = 0;
    for (size_t first = 1; first < results->grid->point_count; first = find_param_end(results->grid, first)) {
        struct sample differences = sample_differences(results, first);
        test_count += sample_compute_stddev(&differences) > 0;
    }
    if (!test_count)
        return 0;
    return compute_critical_t(results->seed_count - 1, 1 - FALSE_POSITIVE_RATE / (double)test_count) /
           sqrt((double)results->seed_count);
}

static double compute_percent(double part, double total)
{
    return round(part / total * 1e6) / 1e4 + 0.0; /* never -0 */
}

struct effect {
    double percent, noise_percent;
};

static bool is_significant(struct effect effect)
{
    return effect.percent > effect.noise_percent;
}

struct row {
    size_t point;
    struct effect effect;
    char *record;
    const char *cells[SENSITIVITY_AXIS_COUNT];
};

static int compare_rows(const void *a, const void *b)
{
    const struct row *x = a, *y = b;
    if (is_significant(x->effect) != is_significant(y->effect))
        return is_significant(x->effect) ? -1 : 1;
    if (x->effect.percent != y->effect.percent)
        return x->effect.percent < y->effect.percent ? 1 : -1;
    return x->point < y->point ? -1 : 1;
}

static struct row create_annotated_row(struct results *results, size_t point, struct effect effect, double baseline_ns)
{
    double time_ns = results_get_time_ns(results, point);
    if (time_ns >= 0) {
        json_t *values = json_pack("{sf sf}", "change_percent", compute_percent(time_ns - baseline_ns, baseline_ns),
                                   "effect_percent", effect.percent);
        if (results->seed_count > 1)
            json_object_update_new(values, json_pack("{sf sb}", "noise_percent", effect.noise_percent, "significant",
                                                     is_significant(effect)));
        results_annotate(results, point, "effect", values);
    }
    struct row row = {.point = point, .effect = effect, .record = results->records[point]};
    for (int i = 0; i < SENSITIVITY_AXIS_COUNT; i++)
        row.cells[i] = results->grid->axes.at[i].values.at[point];
    return row;
}

/* Reads back what create_annotated_row stored for the parameter that starts at `first`. */
static struct effect get_effect(const struct results *results, size_t first)
{
    struct effect effect = {};
    for (size_t point = first, end = find_param_end(results->grid, first); point < end; point++) {
        json_t *record = results_get_record(results, point);
        json_unpack(record, "{s{sf s?f}}", "effect", "effect_percent", &effect.percent, "noise_percent",
                    &effect.noise_percent);
        json_decref(record);
    }
    return effect;
}

/* A perturbed value that the chip rejects, such as a non-power of two, is not a user error. */
static enum exit_status compute_exit_status(const struct results *results)
{
    enum exit_status status = EXIT_OK;
    for (size_t point = 0; point < results->grid->point_count; point++) {
        json_t *record = results_get_record(results, point);
        if (strcmp(record_get_status(record), "bad_input") != 0 && record_get_exit_status(record) > status)
            status = record_get_exit_status(record);
        json_decref(record);
    }
    return status;
}

void sensitivity_rank(struct results *results, struct grid *grid)
{
    double baseline_ns = results_get_time_ns(results, 0);
    if (baseline_ns <= 0)
        return;
    NW_VEC(struct row) rows = {};
    double noise_factor = compute_noise_factor(results);
    for (size_t point = 1; point < grid->point_count;) {
        struct sample differences = sample_differences(results, point);
        struct effect effect = {compute_percent(fabs(differences.mean), baseline_ns),
                                compute_percent(noise_factor * sample_compute_stddev(&differences), baseline_ns)};
        for (size_t end = find_param_end(grid, point); point < end; point++)
            nw_push(&rows, create_annotated_row(results, point, effect, baseline_ns));
    }
    if (rows.count)
        qsort(rows.at, rows.count, sizeof(*rows.at), compare_rows);
    for (size_t index = 0; index < rows.count; index++) {
        results->records[1 + index] = rows.at[index].record;
        for (int i = 0; i < SENSITIVITY_AXIS_COUNT; i++)
            grid->axes.at[i].values.at[1 + index] = rows.at[index].cells[i];
    }
    free(rows.at);
    results->exit_status = compute_exit_status(results);
}

/* "183cy: +9.27%", or the status if the point has no time. */
static const char *format_perturbation(struct columns *columns, const struct results *results, size_t point,
                                       double baseline_ns)
{
    double time_ns = results_get_time_ns(results, point);
    json_t *record = results_get_record(results, point);
    const char *outcome = time_ns < 0
                              ? record_get_status(record)
                              : columns_format(columns, "%+.2f%%", compute_percent(time_ns - baseline_ns, baseline_ns));
    const char *text =
        columns_format(columns, "%s: %s", axis_get_value(&results->grid->axes.at[SENSITIVITY_TO], point), outcome);
    json_decref(record);
    return text;
}

static void print_baseline(const struct results *results, FILE *stream)
{
    struct sample times = {};
    for (size_t seed = 0; seed < results->seed_count; seed++)
        sample_add(&times, results->seed_times_ns[seed]);
    fprintf(stream, "The run takes %.1f ns", times.mean);
    if (times.count > 1)
        fprintf(stream, ", as a mean of %zu seeds with a standard deviation of %.1f ns.\n", times.count,
                sample_compute_stddev(&times));
    else
        fputs(". One seed cannot distinguish an effect from noise.\n", stream);
}

/* The ranking puts the largest effect that is not significant after all the significant ones. */
static void print_largest_noisy_effect(const struct results *results, FILE *stream)
{
    for (size_t first = 1; first < results->grid->point_count; first = find_param_end(results->grid, first)) {
        struct effect effect = get_effect(results, first);
        if (effect.percent > 0 && !is_significant(effect)) {
            fprintf(
                stream,
                "\nThe largest effect within its noise is that of %s, %.2f%% +- %.2f%%; more --seeds may resolve it.",
                axis_get_value(&results->grid->axes.at[SENSITIVITY_NAME], first), effect.percent, effect.noise_percent);
            return;
        }
    }
}

static void print_ranking(const struct results *results, double baseline_ns, FILE *stream)
{
    const struct grid *grid = results->grid;
    struct columns columns = {};
    columns_add(&columns, results->seed_count > 1 ? "effect +- noise" : "effect", "parameter", "value", "perturbed");
    size_t significant_count = 0, noisy_count = 0, ineffective_count = 0;
    for (size_t first = 1, end; first < grid->point_count; first = end) {
        end = find_param_end(grid, first);
        struct effect effect = get_effect(results, first);
        if (effect.percent == 0)
            ineffective_count++;
        else if (!is_significant(effect))
            noisy_count++;
        else if (significant_count++ < MAX_PRINTED_PARAMS)
            columns_add(&columns,
                        results->seed_count > 1
                            ? columns_format(&columns, "%5.2f%% +- %.2f%%", effect.percent, effect.noise_percent)
                            : columns_format(&columns, "%5.2f%%", effect.percent),
                        axis_get_value(&grid->axes.at[SENSITIVITY_NAME], first),
                        axis_get_value(&grid->axes.at[SENSITIVITY_FROM], first),
                        format_perturbation(&columns, results, first, baseline_ns),
                        end > first + 1 ? format_perturbation(&columns, results, first + 1, baseline_ns) : nullptr);
    }
    print_baseline(results, stream);
    if (!significant_count) {
        columns_clear(&columns);
        fprintf(stream, "\nNo perturbation changed that time%s; %zu parameter%s tried.",
                noisy_count ? " by more than its noise" : "", ineffective_count + noisy_count,
                ineffective_count + noisy_count == 1 ? " was" : "s were");
        return;
    }
    columns_print(&columns,
                  "A parameter's effect is the difference between the times of its two perturbations:", stream);
    fprintf(stream, "\nOf the other parameters, %zu had less effect",
            significant_count - nw_min(significant_count, MAX_PRINTED_PARAMS));
    if (results->seed_count > 1)
        fprintf(stream, ", %zu had an effect within their noise,", noisy_count);
    fprintf(stream, " and %zu had none.", ineffective_count);
}

void sensitivity_print(const struct results *results, FILE *stream)
{
    double baseline_ns = results_get_time_ns(results, 0);
    json_t *baseline = results_get_record(results, 0);
    if (baseline_ns > 0) {
        print_ranking(results, baseline_ns, stream);
        print_largest_noisy_effect(results, stream);
    } else if (baseline_ns == 0) {
        fputs("Nothing can be ranked: the run takes no time.", stream);
    } else {
        fprintf(stream, "Nothing can be ranked: the baseline has the status '%s'.", record_get_status(baseline));
    }
    json_decref(baseline);
}
