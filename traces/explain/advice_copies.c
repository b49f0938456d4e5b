/* Advice on copies that leave memory below its peak: their shapes, and the limits on their commands. */
#include <math.h>
#include <string.h>

#include "model/base/value.h"
#include "traces/explain/advice.h"

constexpr double MIN_ND_PIECE_BYTES = 32;
/* If more of the latency is queueing in the fabric, further commands would only queue too. */
constexpr double MAX_TRANSIT_DELAY_SHARE = 0.2;
/* A copy stays in the window until its slowest command ends, so only this share of its commands is in flight. */
constexpr double WINDOW_OCCUPANCY = 0.75;
/* Threads also wait for their own loads, which no buffer shortens. Of their wait while a buffer is not full, this share
 * remains. It is fitted to the shipped SIMT scenarios. */
constexpr double THREAD_DEPENDENCY_SHARE = 2.0 / 3;
constexpr double DEFAULT_MAX_SETTING = 1024; /* for a trace that lacks the ranges of parameters */

/* The memory traffic of one kind of pipe, and its limit on outstanding commands. */
struct pipe_traffic {
    uint64_t pipe;
    double copies, commands, bytes, latency, busy, max_busy;
    double idle_latency;           /* the sum over commands, without queueing */
    double transit_delay;          /* the same for the time above the minimum in the fabric */
    double idle_starts;            /* copies that found their pipe idle */
    const struct core_stats *core; /* one that has the pipe */
    const struct resource_instance *limit;
    bool is_scalar;
};

static bool is_nd_copy(const struct trace_analysis *analysis, const struct line_stats *line)
{
    return !strcmp(line_get_instruction_name(analysis, line), "nd_copy");
}

static bool is_pipe_copy(const struct trace_analysis *analysis, const struct line_stats *line, uint64_t pipe)
{
    return line_is_memory(line) && !line->is_host_copy && line->pipe == pipe && !is_nd_copy(analysis, line);
}

static struct pipe_traffic compute_pipe_traffic(const struct trace_analysis *analysis, uint64_t pipe)
{
    struct pipe_traffic traffic = {.pipe = pipe};
    NW_EACH (entry, &analysis->lines) {
        const struct line_stats *line = *entry;
        if (!is_pipe_copy(analysis, line, pipe))
            continue;
        traffic.copies += (double)line->count;
        traffic.idle_starts += (double)line->idle_starts;
        traffic.commands += (double)line->flow->commands;
        traffic.bytes += (double)line->flow->bytes;
        traffic.latency += line->flow->latency;
        for (size_t stage = TRANSIT_STAGE; stage <= RETURN_STAGE; stage += RETURN_STAGE - TRANSIT_STAGE)
            traffic.transit_delay +=
                line->flow->stages[stage] - (double)line->flow->commands * (double)line->flow->min_stage_times[stage];
        traffic.idle_latency += (double)line->flow->commands * (double)flow_compute_min_latency(line->flow);
    }
    NW_EACH (usage, &analysis->pipe_usages) {
        if ((*usage)->pipe == pipe && (*usage)->accesses_gm && !analysis_is_copy_engine(analysis, (*usage)->module)) {
            traffic.busy += (double)(*usage)->busy;
            traffic.max_busy = fmax(traffic.max_busy, (double)(*usage)->busy);
            traffic.core = (*usage)->core;
            traffic.is_scalar = *usage == (*usage)->core->scalar;
        }
    }
    NW_EACH (instance, &analysis->instances)
        if (instance_is_command_limit(analysis, instance, pipe) &&
            (!traffic.limit || instance->time > traffic.limit->time))
            traffic.limit = instance;
    return traffic;
}

struct pipe_scale {
    const struct trace_analysis *analysis;
    uint64_t pipe;
    double scale;
};

static double scale_pipe_copies(const struct line_stats *line, const void *context)
{
    const struct pipe_scale *scaling = context;
    return is_pipe_copy(scaling->analysis, line, scaling->pipe) ? scaling->scale : 1;
}

/* Returns null if the copies matter too little. Takes ownership of `finding` and `change`. */
static struct what_if *add_pipe_what_if(struct advice_builder *builder, const struct pipe_traffic *traffic,
                                        double scale, const char *kind, json_t *finding, json_t *change,
                                        const char *condition)
{
    struct line_selection selection =
        advice_select_lines(builder, scale_pipe_copies, &(struct pipe_scale){builder->analysis, traffic->pipe, scale});
    if (advice_is_significant(builder, &selection))
        return advice_add_what_if(builder, &selection, kind, finding, change, condition);
    json_decref(finding);
    json_decref(change);
    return nullptr;
}

/* Returns the factor on the copies' time if their rate grows by up to `speedup`. A copy that finds its pipe idle still
 * waits `latency` for its first command, and the rest cannot be faster than the memory system. */
static double compute_copy_scale(const struct trace_analysis *analysis, const struct pipe_traffic *traffic,
                                 double latency, double speedup)
{
    double fixed_share = fmin(1, compute_ratio(traffic->idle_starts * latency, traffic->busy));
    double peak_share = compute_ratio(compute_min_memory_time(analysis, nullptr), traffic->max_busy);
    return fmin(1, fixed_share + fmax(peak_share, (1 - fixed_share) / speedup));
}

/* Returns the value of `limit` that raises the rate from `utilization` to the peak, within its parameter's range. */
static double compute_setting(const struct resource_instance *limit, double utilization)
{
    constexpr double QUEUEING_MARGIN = 2; /* the latency grows as memory nears its peak */
    double max_value = limit->max_amount ? (double)limit->max_amount : fmax(DEFAULT_MAX_SETTING, (double)limit->amount);
    return fmin(max_value, ceil(QUEUEING_MARGIN * (double)limit->amount / fmax(utilization, 0.01)));
}

static void advise_on_command_limit(struct advice_builder *builder, const struct pipe_traffic *traffic,
                                    double utilization)
{
    const struct trace_analysis *analysis = builder->analysis;
    const struct resource_instance *limit = traffic->limit;
    if (traffic->transit_delay > MAX_TRANSIT_DELAY_SHARE * traffic->latency)
        return;
    double latency = traffic->latency / traffic->commands, value = compute_setting(limit, utilization);
    json_t *finding = format_json_string(
        "%s is at its limit of %ju outstanding commands, of %.0f B and %s each, and memory at only %.0f%% of its peak.",
        trace_get_text(analysis->trace, TABLE_PIPE, traffic->pipe), (uintmax_t)limit->amount,
        traffic->bytes / traffic->commands, format_duration(latency / 1000).text, 100 * utilization);
    double window = WINDOW_OCCUPANCY * analysis_get_param(analysis, "mte.window") * traffic->commands / traffic->copies;
    double speedup = fmax(1, (window > 0 ? fmin(value, window) : value) / (double)limit->amount);
    struct what_if *what_if =
        add_pipe_what_if(builder, traffic, compute_copy_scale(analysis, traffic, latency, speedup), "outstanding",
                         json_incref(finding), json_null(), "with that limit");
    if (what_if)
        advice_set_setting(what_if,
                           format_json_string("%s.%s=%.0f", trace_get_text(analysis->trace, TABLE_CLASS, limit->module),
                                              limit->name, value));
    if (analysis_compute_used_core_share(analysis, traffic->core) <= 0.5)
        add_pipe_what_if(builder, traffic, compute_copy_scale(analysis, traffic, latency, 2), "outstanding",
                         json_incref(finding), json_string("Copy on more cores: each has its own limit."),
                         "on twice as many");
    json_decref(finding);
}

static void advise_on_short_bursts(struct advice_builder *builder, const struct pipe_traffic *traffic)
{
    double size = traffic->bytes / traffic->commands;
    add_pipe_what_if(
        builder, traffic,
        compute_copy_scale(builder->analysis, traffic, traffic->latency / traffic->commands, LINE_BYTES / size),
        "short_bursts",
        format_json_string("The copies on %s have short bursts: a command carries %.0f B on average, and could carry "
                           "%d B at nearly the same cost.",
                           trace_get_text(builder->analysis->trace, TABLE_PIPE, traffic->pipe), size, LINE_BYTES),
        json_string("Make the tiles wider along the contiguous dimension, or store the data in the order of its use."),
        "with bursts of whole lines");
}

/* Little's law: the commands in flight equal the rate times the latency. */
void advise_on_latency(struct advice_builder *builder, uint64_t pipe, double utilization)
{
    struct pipe_traffic traffic = compute_pipe_traffic(builder->analysis, pipe);
    if (traffic.commands == 0 || !traffic.core)
        return;
    const char *name = trace_get_text(builder->analysis->trace, TABLE_PIPE, pipe);
    double latency = traffic.latency / traffic.commands, size = traffic.bytes / traffic.commands;
    double in_flight = compute_ratio(traffic.latency, traffic.busy),
           needed = ceil(compute_ratio(in_flight, utilization));
    double commands_per_copy = traffic.commands / traffic.copies;
    bool is_at_limit = traffic.limit && in_flight >= 0.75 * (double)traffic.limit->amount;
    struct what_if *what_if = nullptr;
    if (traffic.is_scalar)
        what_if =
            add_pipe_what_if(builder, &traffic, utilization, "scalar_memory",
                             format_json_string("%s waits for each of its %.0f accesses to %s, for %s on average.",
                                                name, traffic.commands, select_wording(builder, "GM", "DRAM"),
                                                format_duration(latency / 1000).text),
                             json_string(select_wording(builder, "Copy the data in bulk, or preload it.",
                                                        "Bring the data into NRAM with memcpy.")),
                             "with their latency hidden");
    else if (is_at_limit)
        advise_on_command_limit(builder, &traffic, utilization);
    else if (commands_per_copy < needed && commands_per_copy < 4 * in_flight)
        what_if = add_pipe_what_if(
            builder, &traffic, utilization, "outstanding",
            format_json_string("%s has too few commands outstanding: %.1f on average, of %.0f B and %s each, which "
                               "keeps memory at %.0f%% of its peak.",
                               name, in_flight, size, format_duration(latency / 1000).text, 100 * utilization),
            format_json_string("Make the copies larger%s until about %s are in flight.",
                               select_wording(builder, ", or issue the next ones before waiting for the first,",
                                              ", since IO runs one at a time,"),
                               nw_value_format(nw_round_up((uint64_t)(needed * size), 1024), NW_BYTES).text),
            "with enough in flight");
    if (what_if)
        what_if->extra_gain = -latency; /* the first command still has its full latency */
    if (!traffic.is_scalar && size <= LINE_BYTES / 2.0 && commands_per_copy >= 4)
        advise_on_short_bursts(builder, &traffic);
}

struct nd_scale {
    const struct trace_analysis *analysis;
    double scale;
};

static double scale_as_plain_copy(const struct line_stats *line, const void *context)
{
    const struct nd_scale *scaling = context;
    if (!line_is_memory(line) || !is_nd_copy(scaling->analysis, line))
        return 1;
    double latency = line->flow->latency / (double)line->flow->commands;
    return compute_ratio(2 * latency * (double)line->count, line->time) + scaling->scale;
}

void advise_on_nd_copies(struct advice_builder *builder, double utilization)
{
    const json_t *stats = builder->analysis->stats;
    double piece_bytes = compute_ratio(get_number(stats, "nddma.read_bytes") + get_number(stats, "nddma.padding_bytes"),
                                       get_number(stats, "nddma.pieces"));
    bool is_strided = piece_bytes > 0 && piece_bytes < MIN_ND_PIECE_BYTES;
    /* A vector instruction then rearranges a register of 256 B in about four cycles. */
    double scale = utilization + (is_strided ? piece_bytes / 64 : 0);
    struct line_selection selection =
        advice_select_lines(builder, scale_as_plain_copy, &(struct nd_scale){builder->analysis, scale});
    if (!advice_is_significant(builder, &selection))
        return;
    if (is_strided)
        advice_add_what_if(builder, &selection, "nd_copy",
                           format_json_string("nd_copy moves only %.0f B a cycle: where its innermost dimension is "
                                              "strided or short, each element is an access of its own.",
                                              piece_bytes),
                           json_string("Copy contiguous rows, and rearrange them in UB with vector instructions such "
                                       "as vdeinterleave, vtranspose or vgather."),
                           "with contiguous rows");
    else
        advice_add_what_if(builder, &selection, "nd_copy",
                           json_string("nd_copy reads through a small cache that has few lines in flight, and runs "
                                       "one instruction at a time."),
                           json_string("Where the rows are contiguous, use copy with bursts and strides."),
                           "as plain copies");
}

struct limit_scale {
    const struct trace_analysis *analysis;
    double thread_scale;
    const double *pipe_scales;
};

static double scale_without_limit(const struct line_stats *line, const void *context)
{
    const struct limit_scale *scaling = context;
    return line->pipe < scaling->analysis->trace->tables[TABLE_PIPE].count &&
                   is_pipe_copy(scaling->analysis, line, line->pipe)
               ? scaling->pipe_scales[line->pipe]
               : scale_memory_time(line, scaling->thread_scale);
}

static struct line_selection select_limited_copies(struct advice_builder *builder, double speedup, double utilization,
                                                   double stall_share)
{
    struct trace_analysis *analysis = builder->analysis;
    size_t pipe_count = analysis->trace->tables[TABLE_PIPE].count;
    double *scales = nw_arena_alloc(&analysis->arena, pipe_count + 1, sizeof(*scales));
    for (uint64_t pipe = 0; pipe < pipe_count; pipe++) {
        struct pipe_traffic traffic = compute_pipe_traffic(analysis, pipe);
        scales[pipe] =
            compute_copy_scale(analysis, &traffic, compute_ratio(traffic.idle_latency, traffic.commands), speedup);
    }
    double thread_gain =
        (1 - fmax(utilization, 1 / speedup)) * (1 - THREAD_DEPENDENCY_SHARE * (1 - fmin(1, stall_share)));
    return advice_select_lines(builder, scale_without_limit, &(struct limit_scale){analysis, 1 - thread_gain, scales});
}

static double scale_by_half(const struct line_stats *, const void *)
{
    return 0.5;
}

bool advise_on_declared_limit(struct advice_builder *builder, double memory_utilization)
{
    struct declared_limit limit = find_declared_limit(builder->analysis);
    if (!limit.resource)
        return false;
    const struct resource_instance *busiest = limit.resource->busiest;
    bool is_link = resource_has_kind(limit.resource, "credits");
    /* A link that is busy for longer than copies are in flight is not on their path. */
    bool is_on_memory_path = limit.utilization <= 1.1;
    double value = compute_setting(busiest, is_on_memory_path ? memory_utilization : 1);
    if (!strcmp(limit.resource->class, "dram"))
        value = fmax(value, 2 * MIN_DRAM_QUEUE);
    struct line_selection selection =
        is_on_memory_path
            ? select_limited_copies(builder, value / (double)busiest->amount, memory_utilization, limit.utilization)
            : advice_select_lines(builder, scale_by_half, nullptr);
    if (!advice_is_significant(builder, &selection))
        return false;
    const char *path = trace_get_text(builder->analysis->trace, TABLE_MODULE, busiest->module);
    json_t *finding =
        is_link
            ? format_json_string("The link from %s.%s is the limit: its depth of %ju is too small for the round trip "
                                 "of its credits.",
                                 path, busiest->name, (uintmax_t)busiest->amount)
            : format_json_string("%s.%s = %ju is the limit: it stalls commands for %.0f%% of the time in copies, "
                                 "with memory at only %.0f%% of its peak.",
                                 path, busiest->name, (uintmax_t)busiest->amount, 100 * fmin(1, limit.utilization),
                                 100 * memory_utilization);
    advice_set_setting(advice_add_what_if(builder, &selection, is_link ? "link_depth" : "buffer", finding, json_null(),
                                          "with that size"),
                       format_json_string("%s%s.%.*s%s=%.0f", is_link ? "link." : "", limit.resource->class,
                                          (int)strcspn(busiest->name, "["), busiest->name, is_link ? ".depth" : "",
                                          value));
    return is_on_memory_path;
}
