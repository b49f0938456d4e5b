/* Advice on the instructions that run within a core. */
#include <math.h>
#include <string.h>

#include "traces/explain/advice.h"

constexpr double MIN_ARRAY_EFFICIENCY = 0.6;

struct work_scale {
    uint64_t pipe;
    double scale;
};

static double compute_work_share(const struct line_stats *line, uint64_t pipe)
{
    return line->op >= 0 && line->role == ROLE_WORK && line->pipe == pipe ? 1 - line_compute_memory_share(line) : 0;
}

static double scale_pipe_work(const struct line_stats *line, const void *context)
{
    const struct work_scale *scaling = context;
    return 1 - compute_work_share(line, scaling->pipe) * (1 - scaling->scale);
}

static double compute_critical_work(const struct line_stats *line, uint64_t pipe)
{
    return compute_work_share(line, pipe) * (double)line->critical[CATEGORY_RUN];
}

static bool is_matrix_product(const struct trace_analysis *analysis, const struct line_stats *line)
{
    const char *name = line_get_instruction_name(analysis, line);
    return !strcmp(name, "mmad") || !strcmp(name, "matmul") || !strcmp(name, "conv");
}

/* A change to a pipe's work, and the factor on its time. `change` is null if there is none. */
struct work_change {
    double scale;
    const char *change, *condition;
};

/* The multiplications of a product are given, so only their rate can change. */
static struct work_change select_product_change(const struct trace_analysis *analysis, uint64_t pipe,
                                                double used_core_share)
{
    const struct resource *array = nullptr;
    double product_time = 0, busy_time = 0;
    NW_EACH (resource, &analysis->resources)
        array = resource_has_kind(resource, "arithmetic") && !strcmp(resource->class, "matrix") ? resource : array;
    NW_EACH (line, &analysis->lines)
        product_time += (*line)->op >= 0 && is_matrix_product(analysis, *line) ? (*line)->time : 0;
    NW_EACH (usage, &analysis->pipe_usages)
        busy_time += (*usage)->pipe == pipe ? (double)(*usage)->busy : 0;
    if (!array)
        return (struct work_change){};
    double efficiency = compute_ratio(array->time, fmin(product_time, busy_time));
    if (efficiency < MIN_ARRAY_EFFICIENCY)
        return (struct work_change){efficiency,
                                    "The products are too small to fill the array, which works on whole tiles. Give "
                                    "each instruction more rows, columns and depth, or batch several problems.",
                                    "for this work as part of full tiles"};
    if (used_core_share <= 0.5)
        return (struct work_change){0.5, "Spread the product over more cores.", "on twice as many"};
    double period = (double)analysis_get_clock_period(analysis, array->busiest->module);
    double macs_per_cycle = compute_ratio(array->amount / 2 * period, array->time);
    if (1.9 * macs_per_cycle <= analysis_get_param(analysis, "matrix.i8_rate"))
        return (struct work_change){0.5, "If the accuracy permits, multiply in a narrower type.", "at twice the rate"};
    return (struct work_change){};
}

static struct work_change select_work_change(const struct trace_analysis *analysis, const struct line_stats *line)
{
    const struct core_stats *core = nullptr;
    NW_EACH (usage, &analysis->pipe_usages)
        core = (*usage)->pipe == line->pipe && (*usage)->busy ? (*usage)->core : core;
    double used_core_share = core ? analysis_compute_used_core_share(analysis, core) : 1;
    if (is_matrix_product(analysis, line))
        return select_product_change(analysis, line->pipe, used_core_share);
    const char *change = line->moves_on_chip ? "Move less between the core's memories: use each tile for more work."
                         : used_core_share <= 0.5 ? "Use fewer, longer or cheaper instructions, or more cores."
                                                  : "Use fewer, longer or cheaper instructions.";
    return (struct work_change){0.5, change, "with half that work"};
}

void advise_on_work(struct advice_builder *builder, uint64_t pipe)
{
    const struct line_stats *top_line =
        advice_select_lines(builder, scale_pipe_work, &(struct work_scale){pipe, 0}).top_lines[0];
    struct work_change work = top_line ? select_work_change(builder->analysis, top_line) : (struct work_change){};
    if (!work.change)
        return;
    struct line_selection selection =
        advice_select_lines(builder, scale_pipe_work, &(struct work_scale){pipe, work.scale});
    selection.critical_time = 0;
    NW_EACH (line, &builder->analysis->lines)
        selection.critical_time += compute_critical_work(*line, pipe);
    if (advice_is_significant(builder, &selection))
        advice_add_what_if(builder, &selection, "pipe",
                           format_json_string("Work on pipe %s is %.0f%% of the critical path, and %s alone %.0f%%.",
                                              get_line_pipe_name(builder, top_line),
                                              compute_run_percentage(builder, selection.critical_time),
                                              line_get_instruction_name(builder->analysis, top_line),
                                              compute_run_percentage(builder, compute_critical_work(top_line, pipe))),
                           json_string(work.change), work.condition);
}
