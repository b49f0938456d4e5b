/* Each advice entry is a what-if. It scales the time of some lines, and the dependency pass is repeated
 * with those times. The result is at least the time that the busiest memory resource needs. */
#pragma once

#include "traces/explain/analysis.h"

constexpr int MAX_TOP_LINES = 4;

struct what_if {
    json_t *advice;
    /* Factors on the load of DRAM, on that of the rest of the memory system, and further on that of the ports. */
    double dram_scale, traffic_scale, port_scale;
    bool is_balanced;  /* traffic is distributed evenly */
    double extra_gain; /* added to the gain that the dependency pass finds */
};

struct advice_builder {
    struct trace_analysis *analysis;
    const json_t *run;
    struct what_if what_ifs[MAX_WHAT_IFS]; /* the first is the unchanged baseline */
    size_t count;
};

/* The lines that a what-if changes, and their time on the critical path. */
struct line_selection {
    struct line_stats *top_lines[MAX_TOP_LINES]; /* by descending weight */
    double weights[MAX_TOP_LINES];
    double critical_time;
    size_t count;
};

typedef double scale_fn(const struct line_stats *line, const void *context);

/* Sets the line scales of the next what-if, which advice_add_what_if then creates. */
struct line_selection advice_select_lines(struct advice_builder *builder, scale_fn *compute_scale, const void *context);
bool advice_is_significant(const struct advice_builder *builder, const struct line_selection *selection);
/* Takes ownership of `finding` and `change`. */
struct what_if *advice_add_what_if(struct advice_builder *builder, const struct line_selection *selection,
                                   const char *kind, json_t *finding, json_t *change, const char *condition);

/* Makes it advice for an architect. Takes ownership of `setting`, which is "name=value". */
void advice_set_setting(struct what_if *what_if, json_t *setting);
/* Returns the time that the busiest memory resource needs in `what_if`, or if that is null, in the run. */
double compute_min_memory_time(const struct trace_analysis *analysis, const struct what_if *what_if);

static inline const char *get_line_pipe_name(const struct advice_builder *builder, const struct line_stats *line)
{
    return trace_get_text(builder->analysis->trace, TABLE_PIPE, line->pipe);
}

/* Returns the scale of `line` when its time in GM is multiplied by `scale`. */
static inline double scale_memory_time(const struct line_stats *line, double scale)
{
    return 1 - line_compute_memory_share(line) * (1 - scale);
}

static inline double scale_all_memory_time(const struct line_stats *line, const void *scale)
{
    return scale_memory_time(line, *(const double *)scale);
}

/* Replaces the first location of `what_if`, which is a fork, by `site` in its SIMT kernel. */
static inline void advice_set_site(const struct advice_builder *builder, struct what_if *what_if, uint64_t site)
{
    if (site)
        json_array_set_new(json_object_get(what_if->advice, "where"), 0,
                           json_create_sanitized_string(view_format_site(builder->analysis->trace, site).text));
}

/* Returns the text for the run's target. */
static inline const char *select_wording(const struct advice_builder *builder, const char *for_ascend,
                                         const char *for_mlu)
{
    return builder->analysis->is_mlu ? for_mlu : for_ascend;
}

static inline double compute_run_percentage(const struct advice_builder *builder, double time)
{
    return 100 * compute_ratio(time, (double)builder->analysis->end);
}
