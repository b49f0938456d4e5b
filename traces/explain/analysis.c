#include "traces/explain/analysis.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

void analysis_init(struct trace_analysis *analysis, struct trace *trace, nw_time end)
{
    *analysis =
        (struct trace_analysis){.trace = trace, .end = end, .bucket_time = nw_max(1, nw_div_ceil(end, BUCKET_COUNT))};
    analysis->usage_by_module =
        nw_arena_alloc(&analysis->arena, trace->tables[TABLE_MODULE].count + 1, sizeof(struct pipe_usage *));
    for (size_t module = 0; module < trace->tables[TABLE_CLASS].count; module++)
        analysis->is_mlu |= analysis_has_class(analysis, module, "compute");
}

static void skip_free(void *)
{
}

void analysis_release(struct trace_analysis *analysis)
{
    tdestroy(analysis->line_tree, skip_free);
    tdestroy(analysis->flow_tree, skip_free);
    NW_EACH (usage, &analysis->pipe_usages)
        free((*usage)->waits.at);
    free(analysis->lines.at);
    free(analysis->cores.at);
    free(analysis->pipe_usages.at);
    free(analysis->instances.at);
    free(analysis->resources.at);
    footprint_release(&analysis->footprints[DIRECTION_READ]);
    footprint_release(&analysis->footprints[DIRECTION_WRITE]);
    nw_arena_release(&analysis->arena);
}

struct tree_entry {
    uint64_t key[3];
    void *value;
};

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct tree_entry, value));
}

/* Returns the address of the value stored under `key`, which is null for a new key. */
static void **find_or_insert(struct trace_analysis *analysis, void **tree, struct tree_entry key)
{
    struct tree_entry **found = tfind(&key, tree, compare_keys);
    if (found)
        return &(*found)->value;
    struct tree_entry *entry = nw_arena_alloc(&analysis->arena, 1, sizeof(*entry));
    *entry = key;
    tsearch(entry, tree, compare_keys);
    return &entry->value;
}

struct flow_stats *analysis_get_flow(struct trace_analysis *analysis, uint64_t site, uint64_t pipe)
{
    void **flow = find_or_insert(analysis, &analysis->flow_tree, (struct tree_entry){.key = {site, pipe}});
    if (!*flow)
        *flow = nw_arena_alloc(&analysis->arena, 1, sizeof(struct flow_stats));
    return *flow;
}

struct flow_stats *analysis_get_thread_flow(struct trace_analysis *analysis)
{
    return analysis_get_flow(analysis, 0, UINT64_MAX);
}

struct line_stats *analysis_get_line(struct trace_analysis *analysis, uint64_t site, uint64_t pipe, int64_t op)
{
    void **value =
        find_or_insert(analysis, &analysis->line_tree, (struct tree_entry){.key = {site, pipe, (uint64_t)op}});
    if (*value)
        return *value;
    struct line_stats *line = *value = nw_arena_alloc(&analysis->arena, 1, sizeof(*line));
    *line = (struct line_stats){.site = site,
                                .pipe = pipe,
                                .op = op,
                                .index = analysis->lines.count,
                                .flow = analysis_get_flow(analysis, site, pipe)};
    for (size_t i = 0; i < MAX_WHAT_IFS; i++)
        line->scale[i] = 1;
    nw_push(&analysis->lines, line);
    return line;
}

static struct core_stats *get_core(struct trace_analysis *analysis, const char *path)
{
    char *name = nw_arena_copy_string(&analysis->arena, path);
    name[trace_get_core_length(path)] = '\0';
    NW_EACH (core, &analysis->cores)
        if (!strcmp((*core)->name, name))
            return *core;
    struct core_stats *core = nw_arena_alloc(&analysis->arena, 1, sizeof(*core));
    struct trace_substring parsed_kind = trace_parse_core_kind(path);
    char *kind = nw_arena_copy_string(&analysis->arena, parsed_kind.start);
    kind[parsed_kind.length] = '\0';
    *core = (struct core_stats){.name = name, .kind = kind, .index = analysis->cores.count};
    nw_push(&analysis->cores, core);
    return core;
}

struct pipe_usage *analysis_get_pipe_usage(struct trace_analysis *analysis, uint64_t module)
{
    if (analysis->usage_by_module[module])
        return analysis->usage_by_module[module];
    struct pipe_usage *usage = analysis->usage_by_module[module] = nw_arena_alloc(&analysis->arena, 1, sizeof(*usage));
    usage->module = module;
    usage->core = get_core(analysis, trace_get_text(analysis->trace, TABLE_MODULE, module));
    usage->pipe_index = usage->core->pipe_count++;
    nw_push(&analysis->pipe_usages, usage);
    return usage;
}

bool analysis_has_class(const struct trace_analysis *analysis, uint64_t module, const char *class)
{
    return !strcmp(trace_get_text(analysis->trace, TABLE_CLASS, module), class);
}

double analysis_get_param(const struct trace_analysis *analysis, const char *name)
{
    NW_EACH (param, &analysis->trace->tables[TABLE_PARAM])
        if (!strcmp(param->text, name))
            return (double)param->value;
    return 0;
}

size_t analysis_count_used_cores(const struct trace_analysis *analysis, const struct core_stats *core)
{
    size_t count = 0;
    NW_EACH (other, &analysis->cores)
        count += !strcmp((*other)->kind, core->kind);
    return count;
}

double analysis_compute_used_core_share(const struct trace_analysis *analysis, const struct core_stats *core)
{
    size_t used_count = analysis_count_used_cores(analysis, core), count = 0;
    for (size_t module = 0; module < analysis->trace->tables[TABLE_MODULE].count; module++)
        count += analysis_has_class(analysis, module, "scalar") &&
                 trace_is_substring_equal(trace_parse_core_kind(trace_get_text(analysis->trace, TABLE_MODULE, module)),
                                          core->kind);
    return (double)used_count / (double)nw_max(count, used_count);
}

bool analysis_is_copy_engine(const struct trace_analysis *analysis, uint64_t module)
{
    return trace_is_substring_equal(trace_get_core_kind(analysis->trace, module), "copier");
}

nw_time analysis_get_active_time(const struct trace_analysis *analysis)
{
    return analysis->running.total ? analysis->running.total : analysis->end;
}

void analysis_add_to_buckets(const struct trace_analysis *analysis, double *buckets, nw_time from, nw_time to,
                             double weight)
{
    for (size_t bucket = from / analysis->bucket_time; bucket < BUCKET_COUNT && from < to; bucket++) {
        nw_time bucket_end = nw_min(to, (bucket + 1) * analysis->bucket_time);
        buckets[bucket] += weight * (double)(bucket_end - from);
        from = bucket_end;
    }
}

nw_time analysis_get_clock_period(const struct trace_analysis *analysis, uint64_t module)
{
    uint64_t clock = trace_get_name(analysis->trace, TABLE_MODULE, module).value;
    return clock < analysis->trace->clocks.count ? analysis->trace->clocks.at[clock].period + 1 : 1;
}

nw_time analysis_get_unit_flag_stall(const struct trace_analysis *analysis, const struct trace_instr *instr)
{
    return nw_min(instr->unit_flag_stall_cycles * analysis_get_clock_period(analysis, instr->module),
                  instr->ended - instr->started);
}

nw_time flow_compute_min_latency(const struct flow_stats *flow)
{
    nw_time total = 0;
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        total += flow->min_stage_times[stage];
    return total;
}

const char *line_get_instruction_name(const struct trace_analysis *analysis, const struct line_stats *line)
{
    return line->op == LINE_LAUNCH ? "launch" : trace_get_text(analysis->trace, TABLE_OPCODE, (uint64_t)line->op);
}

json_t *line_describe_site(const struct trace_analysis *analysis, const struct line_stats *line)
{
    return json_create_sanitized_string(view_format_site(analysis->trace, line->site).text);
}
