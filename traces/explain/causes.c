/* Breaks down the critical path by source line and by cause. Splits are in integer picoseconds, so both sum exactly. */
#include <math.h>

#include "traces/explain/analysis.h"

struct path_breakdown {
    const struct trace_analysis *analysis;
    json_t *by_cause, *by_line;
};

static void add_time(json_t *object, const char *key, nw_time time)
{
    json_object_set_new(object, key, make_json_ns(1000 * get_number(object, key) + (double)time));
}

/* Adds `time` to `line` and to `cause`. Returns the cause's entry, or null if `time` is 0. */
static json_t *attribute_time(struct path_breakdown *breakdown, json_t *line, const char *cause, const char *pipe,
                              nw_time time)
{
    if (!time)
        return nullptr;
    json_t *key = json_pack("{s:s, s:o}", "cause", cause, "pipe", json_create_sanitized_string(pipe));
    json_t *entry = find_json_element(breakdown->by_cause, key, (const char *[]){"cause", "pipe", nullptr});
    if (!entry) {
        json_object_set_new(key, "label", json_create_sanitized_string(format_cause(key).text));
        json_array_append(breakdown->by_cause, entry = key);
    }
    json_decref(key);
    add_time(entry, "ns", time);
    add_time(line, "ns", time);
    add_time(json_object_get(line, "causes_ns"), cause, time);
    return entry;
}

/* Splits `time` among the stages in proportion to `weights`. */
static void split_by_stage(const struct trace_analysis *analysis, json_t *cause, nw_time time, const double *weights)
{
    if (!cause)
        return;
    if (!json_object_get(cause, "stages_ns"))
        json_object_set_new(cause, "stages_ns", json_object());
    double total = 0, cumulative_weight = 0;
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        total += fmax(0, weights[stage]);
    nw_time assigned = 0;
    for (size_t stage = 0; stage < TRACE_STAGES; stage++) {
        cumulative_weight += fmax(0, weights[stage]);
        nw_time cumulative_time =
            cumulative_weight < total ? nw_min(time, (nw_time)llround((double)time * cumulative_weight / total)) : time;
        add_time(json_object_get(cause, "stages_ns"), trace_get_text(analysis->trace, TABLE_STAGE, stage),
                 cumulative_time - assigned);
        assigned = cumulative_time;
    }
}

static json_t *add_line(struct path_breakdown *breakdown, json_t *where, const char *instruction, const char *pipe,
                        uint64_t count)
{
    json_t *line = json_pack("{s:o, s:o, s:o, s:I, s:{}}", "where", where, "instruction",
                             json_create_sanitized_string(instruction), "pipe", json_create_sanitized_string(pipe),
                             "count", (json_int_t)count, "causes_ns");
    json_array_append_new(breakdown->by_line, line);
    return line;
}

/* Subtracts `share` of `total` from `*remaining`, clamped to it, and returns the amount. */
static nw_time subtract_share(nw_time *remaining, nw_time total, double share)
{
    nw_time amount = share < 1 ? nw_min(*remaining, (nw_time)llround((double)total * share)) : *remaining;
    *remaining -= amount;
    return amount;
}

static void attribute_line(struct path_breakdown *breakdown, const struct line_stats *line)
{
    const struct trace_analysis *analysis = breakdown->analysis;
    const char *pipe = line->op < 0 ? "" : trace_get_text(analysis->trace, TABLE_PIPE, line->pipe);
    nw_time run = line->critical[CATEGORY_RUN], issue = line->critical[CATEGORY_ISSUE];
    if (!run && !issue)
        return;
    json_t *entry = add_line(breakdown, line_describe_site(analysis, line), line_get_instruction_name(analysis, line),
                             pipe, line->count);
    if (line->op < 0) {
        attribute_time(breakdown, entry, line->op == LINE_LAUNCH ? "launch" : "unfinished", "", run + issue);
        return;
    }
    attribute_time(breakdown, entry, "issue", "", issue);
    if (line->role != ROLE_WORK) {
        attribute_time(breakdown, entry, line->is_barrier ? "barrier" : "flag", "", run);
    } else {
        nw_time remaining = run, memory = subtract_share(&remaining, run, line_compute_memory_share(line));
        nw_time conflict = subtract_share(&remaining, run, compute_ratio(line->conflict_time, line->time));
        nw_time fetch = subtract_share(&remaining, run, compute_ratio(line->fetch_time, line->time));
        json_t *cause = attribute_time(breakdown, entry, "memory", pipe, memory);
        if (!analysis->is_fast)
            split_by_stage(analysis, cause, memory, line->flow->stages);
        attribute_time(breakdown, entry, "work", pipe, remaining);
        attribute_time(breakdown, entry, "code_fetch", pipe, fetch);
        attribute_time(breakdown, entry, "bank_conflict", pipe, conflict);
    }
}

/* Without programs, the critical path is that of the last request. */
static void attribute_last_request(struct path_breakdown *breakdown)
{
    const struct trace_analysis *analysis = breakdown->analysis;
    const struct trace_txn *last = &analysis->last_txn;
    nw_time sent = nw_min(last->entered[1], last->ended), requested = nw_min(last->entered[0], sent);
    double stages[TRACE_STAGES] = {};
    for (size_t stage = 1; stage < TRACE_STAGES; stage++)
        stages[stage] = (double)(trace_get_stage_end(last, stage) - last->entered[stage]);
    json_t *entry = add_line(breakdown, json_string(""), "last request", "", 1);
    attribute_time(breakdown, entry, "input", "", requested);
    attribute_time(breakdown, entry, "backlog", "", sent - requested);
    split_by_stage(analysis, attribute_time(breakdown, entry, "memory", "", last->ended - sent), last->ended - sent,
                   stages);
    attribute_time(breakdown, entry, "unfinished", "", analysis->end - last->ended);
}

static json_t *add_shares_and_sort(json_t *entries, const struct trace_analysis *analysis)
{
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry)
        json_object_set_new(entry, "share", make_json_ratio(get_number(entry, "ns"), nw_ns(analysis->end)));
    sort_json_array(entries, "ns");
    return entries;
}

json_t *describe_critical_path(const struct trace_analysis *analysis)
{
    struct path_breakdown breakdown = {analysis, json_array(), json_array()};
    if (analysis->pipe_usages.count || analysis->task_count || !analysis->last_txn.ended)
        NW_EACH (line, &analysis->lines)
            attribute_line(&breakdown, *line);
    else
        attribute_last_request(&breakdown);
    return json_pack("{s:o, s:o}", "by_cause", add_shares_and_sort(breakdown.by_cause, analysis), "by_line",
                     add_shares_and_sort(breakdown.by_line, analysis));
}
