/* Advice on accesses to GM: the rules are tried in the order of advise_on_memory. */
#include <math.h>

#include "traces/explain/advice.h"

static double scale_without_hot_delay(const struct line_stats *line, const void *)
{
    return scale_memory_time(line, 1 - compute_ratio(line->flow->hot_delay, line->flow->latency));
}

static bool advise_on_hot_address(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_without_hot_delay, nullptr);
    if (!advice_is_significant(builder, &selection) || selection.weights[0] < selection.critical_time / 4)
        return false;
    const json_t *hot = json_object_get(builder->run, "hot_address");
    struct what_if *what_if = advice_add_what_if(
        builder, &selection, "hot_address",
        format_json_string("%s is hot: %.0f commands queued for it at one home, and took %s each against %s when idle.",
                           get_string(hot, "place"), get_number(hot, "waits"),
                           format_duration(get_number(hot, "mean_latency_ns")).text,
                           format_duration(nw_ns(builder->analysis->hot.idle_latency)).text),
        json_string("Give each core an address of its own, at least 512 B apart, or access it once and keep the "
                    "value on chip."),
        "spread over the homes");
    what_if->is_balanced = true;
    if (!line_is_memory(selection.top_lines[0]))
        advice_set_site(builder, what_if, builder->analysis->hot.site);
    return true;
}

static double scale_as_aligned(const struct line_stats *line, const void *)
{
    return line_is_memory(line) ? 1 - compute_ratio((double)line->extra_commands, (double)line->flow->commands) : 1;
}

static void advise_on_alignment(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_as_aligned, nullptr);
    if (!advice_is_significant(builder, &selection))
        return;
    const struct line_stats *top_line = selection.top_lines[0];
    advice_add_what_if(builder, &selection, "misaligned",
                       format_json_string("Bursts that start off a 512 B line take %ju commands where %ju would do.",
                                          (uintmax_t)top_line->flow->commands,
                                          (uintmax_t)(top_line->flow->commands - top_line->extra_commands)),
                       format_json_string("Align the address in %s, and its stride, to 512 B.",
                                          select_wording(builder, "GM", "GDRAM")),
                       "once aligned");
}

/* A TLB hit takes the run's shortest translation. Where some commands pass no SMMU, that is 0, and the previous stage's
 * minimum approximates it. */
static double compute_page_walk_delay(const struct trace_analysis *analysis, const struct flow_stats *flow)
{
    nw_time hit = nw_min(flow->min_stage_times[TRANSLATING_STAGE], flow->min_stage_times[TRANSLATING_STAGE - 1]);
    hit = nw_max(hit, nw_min(analysis->min_translation_time, flow->min_stage_times[TRANSLATING_STAGE]));
    return fmax(0, flow->stages[TRANSLATING_STAGE] - (double)hit * (double)flow->commands);
}

static double scale_without_page_walks(const struct line_stats *line, const void *analysis)
{
    return scale_memory_time(line,
                             1 - compute_ratio(compute_page_walk_delay(analysis, line->flow), line->flow->latency));
}

/* Commands also wait in this stage when the fabric is saturated, so call this only for unsaturated memory. */
static void advise_on_page_walks(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_without_page_walks, builder->analysis);
    const struct flow_stats *top_line =
        advice_is_significant(builder, &selection) ? selection.top_lines[0]->flow : nullptr;
    double delay = top_line ? compute_page_walk_delay(builder->analysis, top_line) : 0;
    if (top_line && delay >= top_line->latency / 4)
        advice_add_what_if(
            builder, &selection, "translation",
            format_json_string("Commands spend %.0f%% of their latency waiting for their addresses to be translated.",
                               100 * delay / top_line->latency),
            json_string(select_wording(
                builder, "Touch fewer pages, use larger ones, or prefetch a line of each page ahead of its use.",
                "Touch fewer pages, or use larger ones.")),
            "with every page in the TLB");
}

static double scale_without_host_copies(const struct line_stats *line, const void *)
{
    return !(line->is_host_copy && line_is_memory(line));
}

static void advise_on_host_copies(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_without_host_copies, nullptr);
    if (!advice_is_significant(builder, &selection))
        return;
    struct what_if *what_if = advice_add_what_if(
        builder, &selection, "host_copy",
        format_json_string("The host's copies are %.0f%% of the critical path.",
                           compute_run_percentage(builder, selection.critical_time)),
        json_string("Keep data in GDRAM from kernel to kernel, or copy it in parts with memcpy_async, in a "
                    "queue of its own beside the kernels."),
        "with them hidden");
    what_if->dram_scale = what_if->traffic_scale = 0;
}

/* A hot address fills every upstream queue, so it would be mistaken for each of the other causes. */
void advise_on_memory(struct advice_builder *builder)
{
    struct memory_bottleneck bottleneck = find_memory_bottleneck(builder->analysis);
    advise_on_host_copies(builder);
    advise_on_alignment(builder);
    if (bottleneck.resource && advise_on_hot_address(builder))
        return;
    bool is_limited = advise_on_declared_limit(builder, bottleneck.utilization);
    if (!bottleneck.resource)
        return;
    bool scatters = advise_on_scattering(builder);
    if (bottleneck.saturated && resource_is_dram(bottleneck.resource)) {
        if (!is_limited)
            advise_on_dram(builder, bottleneck, scatters);
        return;
    }
    if (!scatters)
        advise_on_reuse(builder, bottleneck);
    if (bottleneck.saturated) {
        if (!scatters)
            advise_on_partial_sectors(builder, bottleneck);
        advise_on_idle_ports(builder, bottleneck);
        return;
    }
    advise_on_nd_copies(builder, bottleneck.utilization);
    advise_on_page_walks(builder);
    if (is_limited)
        return;
    if (!scatters)
        advise_on_thread_latency(builder, bottleneck.utilization);
    for (uint64_t pipe = 0; pipe < builder->analysis->trace->tables[TABLE_PIPE].count; pipe++)
        advise_on_latency(builder, pipe, bottleneck.utilization);
}
