/* Classifies each pipe's time: busy while work is in flight, else waiting while it is blocked, else idle. */
#include <math.h>
#include <string.h>

#include "traces/explain/analysis.h"

static void add_busy(struct trace_analysis *analysis, struct pipe_usage *usage, nw_time from, nw_time to)
{
    usage->busy += to - from;
    analysis_add_to_buckets(analysis, usage->busy_buckets, from, to, 1);
}

static void add_wait(struct trace_analysis *analysis, struct pipe_usage *usage, struct wait_stats *wait, nw_time from,
                     nw_time to)
{
    usage->waiting += to - from;
    wait->time += to - from;
    analysis_add_to_buckets(analysis, usage->waiting_buckets, from, to, 1);
}

static void advance_usage(struct trace_analysis *analysis, struct pipe_usage *usage, nw_time now)
{
    if (now <= usage->last_update)
        return;
    if (usage->in_flight)
        add_busy(analysis, usage, usage->last_update, now);
    else if (usage->current_wait)
        add_wait(analysis, usage, &usage->waits.at[usage->current_wait - 1], usage->last_update, now);
    usage->last_update = now;
}

static size_t find_wait(struct pipe_usage *usage, struct wait_stats key)
{
    for (size_t i = usage->waits.count; i--;)
        if (!memcmp(&usage->waits.at[i], &key, offsetof(struct wait_stats, time)))
            return i;
    nw_push(&usage->waits, key);
    return usage->waits.count - 1;
}

static bool has_gm_operand(const struct trace_instr *instr)
{
    return instr->to.space == 1 + TRACE_GM || instr->from[0].space == 1 + TRACE_GM;
}

static bool is_barrier_instr(const struct trace *trace, const struct trace_instr *instr)
{
    return instr->role == ROLE_BARRIER ||
           (instr->role != ROLE_WORK && strstr(trace_get_text(trace, TABLE_FLAG_KIND, instr->flag.kind), "barrier"));
}

static void count_instr(struct trace_analysis *analysis, struct pipe_usage *usage, struct line_stats *line,
                        const struct trace_instr *instr)
{
    double cycle = (double)analysis_get_clock_period(analysis, instr->module);
    usage->pipe = instr->pipe;
    usage->accesses_gm |= has_gm_operand(instr);
    line->role = (enum trace_role)instr->role;
    line->accesses_gm |= has_gm_operand(instr);
    line->reads_gm |= instr->from[0].space == 1 + TRACE_GM || instr->memory_cycles;
    line->moves_on_chip |= instr->to.space && instr->from[0].space && instr->to.space != instr->from[0].space &&
                           !instr->from[1].space && !has_gm_operand(instr);
    line->idle_starts += !usage->in_flight;
    if (analysis->is_fast)
        count_copy_shape(analysis, line, instr);
    if (!line->count++) {
        line->is_host_copy = analysis_is_copy_engine(analysis, instr->module);
        line->is_barrier = is_barrier_instr(analysis->trace, instr);
    }
    line->extra_commands += instr->extra_commands;
    line->time += (double)(instr->ended - instr->started);
    line->conflict_time += (double)instr->conflict_cycles * cycle;
    line->fetch_time += (double)instr->fetch_cycles * cycle;
    line->memory_lines += instr->lines;
    line->conflict_site = line->conflict_site ? line->conflict_site : instr->conflict_site;
    line->scatter_site = line->scatter_site ? line->scatter_site : instr->scatter_site;
    if (instr->memory_cycles) {
        double stalled = fmin((double)instr->memory_cycles * cycle, (double)(instr->ended - instr->started));
        line->memory_stall_time += stalled;
        usage->memory_stall_time += stalled;
        line->flow = analysis_get_thread_flow(analysis);
    }
}

void pipe_usage_begin_instr(struct trace_analysis *analysis, struct pipe_usage *usage, struct line_stats *line,
                            const struct trace_instr *instr, nw_time now)
{
    advance_usage(analysis, usage, now);
    count_instr(analysis, usage, line, instr);
    if (has_gm_operand(instr) || instr->memory_cycles)
        interval_union_update(&analysis->copying, true, now);
    if (instr->role == ROLE_WORK)
        usage->in_flight++;
    else if (instr->role != ROLE_SET)
        usage->current_wait = 1 + find_wait(usage, (struct wait_stats){.line = line, .flag = instr->flag});
}

/* The trace has only the total of an instruction's unit flag stalls, so they are assigned to its end. */
static void count_unit_flag_stall(struct trace_analysis *analysis, struct pipe_usage *usage, struct line_stats *line,
                                  nw_time stall_time, nw_time now)
{
    stall_time = nw_min(stall_time, usage->busy);
    usage->busy -= stall_time;
    analysis_add_to_buckets(analysis, usage->busy_buckets, now - stall_time, now, -1);
    size_t wait = find_wait(usage, (struct wait_stats){.line = line});
    add_wait(analysis, usage, &usage->waits.at[wait], now - stall_time, now);
}

void pipe_usage_end_instr(struct trace_analysis *analysis, struct pipe_usage *usage, struct line_stats *line,
                          const struct trace_instr *instr, nw_time now)
{
    advance_usage(analysis, usage, now);
    if (has_gm_operand(instr) || instr->memory_cycles)
        interval_union_update(&analysis->copying, false, now);
    if (instr->unit_flag_stall_cycles)
        count_unit_flag_stall(analysis, usage, line, analysis_get_unit_flag_stall(analysis, instr), now);
    if (instr->role == ROLE_WORK)
        usage->in_flight--;
    else if (instr->role != ROLE_SET)
        usage->current_wait = 0;
}

void pipe_usage_add_issue_time(struct trace_analysis *analysis, struct pipe_usage *scalar,
                               const struct pipe_usage *queue, nw_time from, nw_time to)
{
    from = nw_max(from, scalar->last_update);
    to = nw_min(to, analysis->end);
    if (from >= to)
        return;
    scalar->last_update = to;
    if (queue) {
        size_t wait = find_wait(scalar, (struct wait_stats){.queue = queue});
        add_wait(analysis, scalar, &scalar->waits.at[wait], from, to);
    } else {
        add_busy(analysis, scalar, from, to);
    }
}

static const char *get_pipe_name(const struct trace_analysis *analysis, const struct pipe_usage *usage)
{
    return trace_get_text(analysis->trace, TABLE_PIPE, usage->pipe);
}

static json_t *describe_wait(const struct trace_analysis *analysis, const struct wait_stats *wait)
{
    if (wait->queue)
        return json_pack("{s:o, s:s}", "for",
                         format_json_string("room in the queue of %s", get_pipe_name(analysis, wait->queue)), "where",
                         "");
    if (wait->line->role == ROLE_WORK)
        return json_pack("{s:s, s:o}", "for", "its unit flag", "where", line_describe_site(analysis, wait->line));
    struct view_text flag = view_format_flag(analysis->trace, wait->flag);
    return json_pack("{s:o, s:o}", "for",
                     json_create_sanitized_string(
                         wait->line->is_barrier ? line_get_instruction_name(analysis, wait->line) : flag.text),
                     "where", line_describe_site(analysis, wait->line));
}

static void add_to_key(json_t *object, const char *key, double amount)
{
    json_object_set_new(object, key, json_real(get_number(object, key) + amount));
}

static void add_waits(const struct trace_analysis *analysis, const struct pipe_usage *usage, json_t *by_name)
{
    NW_EACH (wait, &usage->waits) {
        json_t *described = describe_wait(analysis, wait);
        json_t *name = format_json_string("%s %s", get_string(described, "for"), get_string(described, "where"));
        if (!json_object_get(by_name, json_string_value(name)))
            json_object_set(by_name, json_string_value(name), described);
        add_to_key(json_object_get(by_name, json_string_value(name)), "share", (double)wait->time);
        json_decref(name);
        json_decref(described);
    }
}

static bool is_same_kind(const struct pipe_usage *a, const struct pipe_usage *b)
{
    return a->pipe == b->pipe && !strcmp(a->core->kind, b->core->kind);
}

/* Describes the mean of the pipe of `first` over the cores of its kind that ran, as the summary does. */
static json_t *describe_kind(const struct trace_analysis *analysis, const struct pipe_usage *first)
{
    double busy = 0, waiting = 0, max_busy = 0;
    json_int_t cores = (json_int_t)analysis_count_used_cores(analysis, first->core);
    bool accesses_gm = false;
    json_t *by_name = json_object(), *waits = json_array(), *wait;
    NW_EACH (entry, &analysis->pipe_usages) {
        const struct pipe_usage *usage = *entry;
        if (!is_same_kind(usage, first))
            continue;
        busy += (double)usage->busy;
        waiting += (double)usage->waiting;
        max_busy = fmax(max_busy, (double)usage->busy);
        accesses_gm |= usage->accesses_gm;
        add_waits(analysis, usage, by_name);
    }
    double total = (double)cores * (double)analysis->end;
    const char *name;
    json_object_foreach (by_name, name, wait) {
        json_object_set_new(wait, "share", make_json_ratio(get_number(wait, "share"), total));
        json_array_append(waits, wait);
    }
    json_decref(by_name);
    sort_json_array(waits, "share");
    return json_pack(
        "{s:o, s:o, s:I, s:b, s:o, s:o, s:o, s:o, s:o}", "core_kind", json_create_sanitized_string(first->core->kind),
        "pipe", json_create_sanitized_string(get_pipe_name(analysis, first)), "cores", cores, "touches_gm", accesses_gm,
        "busy", make_json_ratio(busy, total), "waiting", make_json_ratio(waiting, total), "idle",
        make_json_ratio(total - busy - waiting, total), "busiest_ns", make_json_ns(max_busy), "waits", waits);
}

/* Applies `describe` to each core's pipes, in the order of the vendor's profiler. */
static json_t *describe_in_order(const struct trace_analysis *analysis,
                                 json_t *(*describe)(const struct trace_analysis *, const struct pipe_usage *))
{
    unsigned last_rank = view_get_profiler_track(analysis->trace, UINT64_MAX).rank;
    json_t *result = json_array();
    NW_EACH (core, &analysis->cores)
        for (unsigned rank = 0; rank <= last_rank; rank++)
            NW_EACH (usage, &analysis->pipe_usages)
                if ((*usage)->core == *core && view_get_profiler_track(analysis->trace, (*usage)->pipe).rank == rank)
                    json_array_append_new(result, describe(analysis, *usage));
    return result;
}

static json_t *describe_kind_once(const struct trace_analysis *analysis, const struct pipe_usage *usage)
{
    struct pipe_usage *const *first = analysis->pipe_usages.at;
    while (!is_same_kind(*first, usage))
        first++;
    return *first == usage ? describe_kind(analysis, usage) : nullptr;
}

json_t *describe_pipe_usages(const struct trace_analysis *analysis)
{
    return describe_in_order(analysis, describe_kind_once);
}

static json_t *describe_percentages(const struct trace_analysis *analysis, const double *buckets)
{
    json_t *result = json_array();
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        json_array_append_new(result, json_integer(llround(100 * buckets[i] / (double)analysis->bucket_time)));
    return result;
}

static json_t *describe_timeline(const struct trace_analysis *analysis, const struct pipe_usage *usage)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "core", json_create_sanitized_string(usage->core->name),
                     "core_kind", json_create_sanitized_string(usage->core->kind), "pipe",
                     json_create_sanitized_string(get_pipe_name(analysis, usage)), "busy_ns",
                     make_json_ns((double)usage->busy), "waiting_ns", make_json_ns((double)usage->waiting),
                     "busy_percent", describe_percentages(analysis, usage->busy_buckets), "waiting_percent",
                     describe_percentages(analysis, usage->waiting_buckets));
}

json_t *describe_pipe_timelines(const struct trace_analysis *analysis)
{
    return describe_in_order(analysis, describe_timeline);
}
