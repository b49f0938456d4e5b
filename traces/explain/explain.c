#include "traces/explain/explain.h"

#include <math.h>
#include <string.h>

#include "traces/explain/analysis.h"

static json_t *describe_redundant_syncs(const struct trace_analysis *analysis)
{
    json_t *result = json_array();
    NW_EACH (entry, &analysis->lines) {
        const struct line_stats *line = *entry;
        if (line->is_redundant)
            json_array_append_new(
                result, json_pack("{s:o, s:o, s:o, s:I}", "where", line_describe_site(analysis, line), "instruction",
                                  json_create_sanitized_string(line_get_instruction_name(analysis, line)), "pipe",
                                  json_create_sanitized_string(trace_get_text(analysis->trace, TABLE_PIPE, line->pipe)),
                                  "count", (json_int_t)line->count));
    }
    return result;
}

/* Returns the first error finding, preferring any kind to a failed check, which is usually a consequence. */
static json_t *find_first_error(const json_t *run)
{
    json_t *found = nullptr, *finding;
    size_t index;
    json_array_foreach (json_object_get(run, "findings"), index, finding)
        if (!strcmp(get_string(finding, "severity"), "error") &&
            (!found || !strcmp(get_string(found, "kind"), "check")))
            found = finding;
    return found;
}

static json_t *format_answer(const json_t *run)
{
    const json_t *error = find_first_error(run), *limit = json_object_get(run, "limit");
    const json_t *advice = json_array_get(json_object_get(run, "advice"), 0);
    if (error)
        return format_json_string("First mend its %s: %s.", get_string(error, "kind"), get_string(error, "message"));
    if (advice && (get_number(advice, "gain_ns") >= get_number(run, "time_ns") / 10 || json_is_null(limit)))
        return json_incref(json_object_get(advice, "finding"));
    json_t *verdict = json_object_get(json_object_get(run, "roofline"), "verdict");
    if (json_is_string(verdict))
        return json_incref(verdict);
    const json_t *cause = json_array_get(json_object_get(json_object_get(run, "critical_path"), "by_cause"), 0);
    if (json_is_null(limit) && cause)
        return format_json_string("%.0f%% of the critical path is %s.", 100 * get_number(cause, "share"),
                                  format_cause(cause).text);
    if (json_is_null(limit))
        return json_string("Nothing stands out.");
    return format_json_string("%sThe busiest resource is %s, at %.0f%% of peak (%s).",
                              json_array_size(json_object_get(run, "pipes")) ? "No one change saves much. " : "",
                              get_string(limit, "label"), 100 * get_number(limit, "share"), get_string(limit, "name"));
}

/* Keys that are filled in later are inserted here as nulls, so that `answer` comes first. */
static json_t *create_explanation(const struct trace_analysis *analysis, json_t *summary)
{
    json_t *metadata = json_loads(trace_get_text(analysis->trace, TABLE_METADATA, 0), 0, nullptr);
    json_t *findings = json_object_get(summary, "findings");
    const char *status = summary ? get_string(summary, "status") : analysis->trace->truncated ? "killed" : "unknown";
    json_t *run = json_pack(
        "{s:n, s:O?, s:O?, s:s, s:b, s:o, s:n, s:o, s:n, s:n, s:n}", "answer", "version",
        json_object_get(metadata, "version"), "settings", json_object_get(metadata, "settings"), "status", status,
        "cut_short", analysis->trace->truncated, "time_ns", make_json_ns((double)analysis->end), "active_ns",
        "findings", json_is_array(findings) ? json_incref(findings) : json_array(), "advice", "limit", "critical_path");
    json_decref(metadata);
    return run;
}

json_t *explain_run(struct trace *trace, json_t *summary)
{
    struct trace_analysis analysis;
    analysis_init(&analysis, trace, summary ? (nw_time)llround(1000 * get_number(summary, "time_ns")) : trace->end);
    analysis.is_clean_run = !trace->truncated && !strcmp(get_string(summary, "status"), "ok");
    json_t *run = create_explanation(&analysis, summary);

    analysis.stats = json_object_get(summary, "stats");
    analysis.is_fast = json_is_true(json_object_get(json_object_get(run, "settings"), "fast"));
    if (analysis.is_fast)
        json_object_set_new(
            run, "note",
            json_string(
                "Latencies, hit rates, bandwidth over time, hot addresses and page walks need a run without --fast."));

    compute_critical_path(&analysis);
    find_redundant_syncs(&analysis);
    read_resources(&analysis);
    estimate_copy_latencies(&analysis);
    json_object_set_new(run, "pipes", describe_pipe_usages(&analysis));
    json_object_set_new(run, "needless_syncs", describe_redundant_syncs(&analysis));
    analyze_traffic(&analysis, run);
    add_resource_keys(&analysis, run);
    json_object_set_new(run, "roofline", describe_roofline(&analysis));
    json_object_set_new(run, "active_ns", make_json_ns((double)analysis_get_active_time(&analysis)));
    json_object_set_new(run, "critical_path", describe_critical_path(&analysis));
    json_object_set_new(json_object_get(run, "timeline"), "pipes", describe_pipe_timelines(&analysis));
    bool can_advise = analysis.instances.count && strcmp(get_string(run, "status"), "stuck") != 0;
    json_object_set_new(run, "advice", can_advise ? generate_advice(&analysis, run) : json_array());
    json_object_set_new(run, "answer", format_answer(run));
    analysis_release(&analysis);
    return run;
}
