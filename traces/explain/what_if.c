/* Selects the lines that a what-if scales, and records its advice. */
#include <math.h>

#include "traces/explain/what_if.h"

/* A cause is evaluated only if it has at least this share of the run's time. */
constexpr double MIN_CRITICAL_SHARE = 0.05;
/* The share of its peak that DRAM sustains, between refreshes and row misses. */
constexpr double DRAM_EFFICIENCY = 0.9;

static double compute_weight(const struct line_stats *line, double scale)
{
    return (1 - scale) * (line->role == ROLE_WORK ? (double)line->critical[CATEGORY_RUN] : line->time);
}

struct line_selection advice_select_lines(struct advice_builder *builder, scale_fn *compute_scale, const void *context)
{
    struct line_selection selection = {};
    if (builder->count == MAX_WHAT_IFS)
        return selection;
    NW_EACH (entry, &builder->analysis->lines) {
        struct line_stats *line = *entry;
        double scale = line->op >= 0 ? fmin(1, fmax(0, compute_scale(line, context))) : 1;
        line->scale[builder->count] = scale;
        if (scale == 1)
            continue;
        selection.count++;
        selection.critical_time += (double)line->critical[CATEGORY_RUN];
        double weight = compute_weight(line, scale);
        for (size_t i = 0; i < MAX_TOP_LINES && line; i++) {
            if (selection.top_lines[i] && selection.weights[i] >= weight)
                continue;
            struct line_stats *displaced_line = selection.top_lines[i];
            double displaced_weight = selection.weights[i];
            selection.top_lines[i] = line;
            selection.weights[i] = weight;
            line = displaced_line;
            weight = displaced_weight;
        }
    }
    return selection;
}

bool advice_is_significant(const struct advice_builder *builder, const struct line_selection *selection)
{
    return selection->count && selection->critical_time >= MIN_CRITICAL_SHARE * (double)builder->analysis->end;
}

struct what_if *advice_add_what_if(struct advice_builder *builder, const struct line_selection *selection,
                                   const char *kind, json_t *finding, json_t *change, const char *condition)
{
    json_t *where = json_array();
    for (size_t i = 0; i < MAX_TOP_LINES && selection->top_lines[i]; i++) {
        bool is_new = true;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_new &= selection->top_lines[earlier]->site != selection->top_lines[i]->site;
        if (is_new && selection->weights[i] >= selection->weights[0] / 10)
            json_array_append_new(where, line_describe_site(builder->analysis, selection->top_lines[i]));
    }
    struct what_if *what_if = &builder->what_ifs[builder->count++];
    *what_if = (struct what_if){.dram_scale = 1, .traffic_scale = 1, .port_scale = 1};
    what_if->advice = json_pack("{s:s, s:s, s:o, s:o, s:o, s:s}", "kind", kind, "audience", "kernel", "where", where,
                                "finding", finding, "change", change, "condition", condition);
    return what_if;
}

void advice_set_setting(struct what_if *what_if, json_t *setting)
{
    json_object_set_new(what_if->advice, "audience", json_string("chip"));
    json_object_set_new(what_if->advice, "change",
                        format_json_string("To try a larger one, run with --set %s.", json_string_value(setting)));
    json_object_set_new(what_if->advice, "setting", setting);
}

double compute_min_memory_time(const struct trace_analysis *analysis, const struct what_if *what_if)
{
    static const struct what_if unchanged = {.dram_scale = 1, .traffic_scale = 1, .port_scale = 1};
    what_if = what_if ? what_if : &unchanged;
    double min_time = 0;
    NW_EACH (resource, &analysis->resources) {
        bool is_port = resource_has_kind(resource, "port");
        if (!resource_is_memory(resource) || (what_if->is_balanced && resource_has_kind(resource, "dram_bank")))
            continue;
        double time = what_if->is_balanced && !is_port ? resource->time / (double)resource->count
                                                       : (double)resource->busiest->time;
        if (resource_has_kind(resource, "dram"))
            time = fmax(time, fmin(time / DRAM_EFFICIENCY, (double)analysis->copying.total));
        time *= resource_is_dram(resource) ? what_if->dram_scale : what_if->traffic_scale;
        min_time = fmax(min_time, is_port ? time * what_if->port_scale : time);
    }
    return min_time;
}
