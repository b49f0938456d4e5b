/* Advice on how SIMT threads access GM. */
#include "traces/explain/advice.h"

static double compute_scattered_share(const struct line_stats *line)
{
    return compute_ratio((double)line->extra_commands, (double)line->memory_lines);
}

static double scale_as_coalesced(const struct line_stats *line, const void *)
{
    return scale_memory_time(line, 1 - compute_scattered_share(line));
}

bool advise_on_scattering(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_as_coalesced, nullptr);
    if (!advice_is_significant(builder, &selection))
        return false;
    const struct line_stats *top_line = selection.top_lines[0];
    const struct flow_stats *flow = top_line->flow;
    struct what_if *what_if = advice_add_what_if(
        builder, &selection, "uncoalesced",
        format_json_string("Threads' accesses to GM are scattered: their warps ask for %ju lines where %ju would do.",
                           (uintmax_t)top_line->memory_lines,
                           (uintmax_t)(top_line->memory_lines - top_line->extra_commands)),
        json_string("Let neighbouring threads access neighbouring elements: index by threadIdx.x last, sort the "
                    "indexes, or reorder through shared memory."),
        "once coalesced");
    advice_set_site(builder, what_if, top_line->scatter_site);
    what_if->dram_scale = what_if->traffic_scale = 1 - compute_scattered_share(top_line);
    what_if->extra_gain =
        -compute_ratio(flow->latency, (double)flow->commands); /* the first command still has its full latency */
    return compute_scattered_share(top_line) >= 0.5;
}

static double scale_thread_accesses(const struct line_stats *line, const void *scale)
{
    return line->memory_lines ? scale_memory_time(line, *(const double *)scale) : 1;
}

void advise_on_thread_latency(struct advice_builder *builder, double utilization)
{
    struct line_selection selection = advice_select_lines(builder, scale_thread_accesses, &utilization);
    if (!advice_is_significant(builder, &selection))
        return;
    const struct line_stats *top_line = selection.top_lines[0];
    double latency = compute_ratio(top_line->flow->latency, (double)top_line->flow->commands);
    advice_add_what_if(
        builder, &selection, "outstanding",
        format_json_string("For %.0f%% of their fork, threads do nothing but wait for GM. A command takes %s, "
                           "and memory is at only %.0f%% of its peak.",
                           100 * line_compute_memory_share(top_line), format_duration(latency / 1000).text,
                           100 * utilization),
        json_string("Fork more threads, on more cores, or load several elements before using the first. A "
                    "DCache has only so many fills in flight, so copy bulk data to UB instead."),
        "with enough in flight")
        ->extra_gain = -latency;
}
