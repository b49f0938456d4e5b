/* Advice on pipes, their syncs, and launches. */
#include <string.h>

#include "traces/explain/advice.h"

static double scale_without_conflicts(const struct line_stats *line, const void *)
{
    return 1 - compute_ratio(line->conflict_time, line->time);
}

static void advise_on_bank_conflicts(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_without_conflicts, nullptr);
    if (!advice_is_significant(builder, &selection))
        return;
    const struct line_stats *top_line = selection.top_lines[0];
    struct what_if *what_if = advice_add_what_if(
        builder, &selection, "bank_conflict",
        format_json_string("%s loses %.0f%% of its time to bank conflicts.",
                           line_get_instruction_name(builder->analysis, top_line),
                           100 * compute_ratio(top_line->conflict_time, top_line->time)),
        json_string(top_line->conflict_site
                        ? "Pad the rows of that shared array by 8 B, so that a warp's lanes fall in different banks. "
                          "For atomics, which take a pass for each lane, combine the lanes' values first."
                        : "Pad its rows or move its operands, so that what it reads and writes at once lies in "
                          "different banks."),
        "without them");
    advice_set_site(builder, what_if, top_line->conflict_site);
}

static double scale_without_fetches(const struct line_stats *line, const void *)
{
    return 1 - compute_ratio(line->fetch_time, line->time);
}

static void advise_on_code_fetch(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_without_fetches, nullptr);
    if (!advice_is_significant(builder, &selection))
        return;
    const struct line_stats *top_line = selection.top_lines[0];
    advice_add_what_if(
        builder, &selection, "code_fetch",
        format_json_string("%s spends %.0f%% of its time waiting for its code.",
                           line_get_instruction_name(builder->analysis, top_line),
                           100 * compute_ratio(top_line->fetch_time, top_line->time)),
        json_string("Write long functions as loops, and issue each early enough for its code to be prefetched."),
        "with its code at hand");
}

static double scale_without_redundant_syncs(const struct line_stats *line, const void *)
{
    return !line->is_redundant;
}

/* The gain assumes that all redundant syncs are removed, so the advice lists them all. */
static void advise_on_redundant_syncs(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_without_redundant_syncs, nullptr);
    if (!selection.count)
        return;
    json_t *where = json_array();
    size_t waits = 0;
    NW_EACH (line, &builder->analysis->lines) {
        if ((*line)->is_redundant) {
            json_array_append_new(where, line_describe_site(builder->analysis, *line));
            waits += (*line)->role == ROLE_WAIT;
        }
    }
    const char *noun = !waits ? "barrier" : waits == selection.count ? "wait" : "sync";
    bool is_plural = selection.count > 1;
    json_t *finding =
        is_plural ? format_json_string("%zu %ss order nothing: no access depends on them, yet pipes stop for them.",
                                       selection.count, noun)
                  : format_json_string("A %s orders nothing: no access depends on it, yet pipes stop for it.", noun);
    json_t *change = format_json_string("Remove %s%s.", is_plural ? "them" : "it",
                                        select_wording(builder, waits ? ", and the set of each wait" : "",
                                                       ", or in place of a memcpy use memcpy_async"));
    const char *condition = is_plural ? "without them" : "without it";
    json_object_set_new(advice_add_what_if(builder, &selection, "needless_sync", finding, change, condition)->advice,
                        "where", where);
}

static double scale_as_overlapped(const struct line_stats *line, const void *)
{
    return line->is_cross_core || line->role == ROLE_WORK || line->role == ROLE_SET;
}

static void advise_on_overlap(struct advice_builder *builder)
{
    struct line_selection selection = advice_select_lines(builder, scale_as_overlapped, nullptr);
    if (!selection.count)
        return;
    const struct line_stats *barrier = nullptr;
    for (size_t i = MAX_TOP_LINES; i--;)
        if (selection.top_lines[i] && selection.top_lines[i]->role == ROLE_BARRIER &&
            selection.top_lines[i]->subsumed_count < selection.top_lines[i]->count &&
            selection.weights[i] >= selection.weights[0] / 10)
            barrier = selection.top_lines[i];
    advice_add_what_if(
        builder, &selection, barrier ? "barrier" : "no_overlap",
        barrier
            ? format_json_string("The %s at %s serialises the work: pipes take turns, and each stands still meanwhile.",
                                 line_get_instruction_name(builder->analysis, barrier),
                                 view_format_site(builder->analysis->trace, barrier->site).text)
            : format_json_string("The pipes take turns: each waits for another%s with no work of its own to do.",
                                 select_wording(builder, "'s flag", "")),
        format_json_string(
            "%s more buffers or smaller tiles, so that one tile's copies overlap another's work.",
            select_wording(builder,
                           barrier ? "Replace it with flags between the pipes that share data, and use" : "Use",
                           "Copy with memcpy_async, sync() once a step, and use")),
        "with every pipe working at once");
}

/* For a gain that needs no dependency pass. */
static double scale_by_one(const struct line_stats *, const void *)
{
    return 1;
}

static void advise_on_launches(struct advice_builder *builder)
{
    const struct trace_analysis *analysis = builder->analysis;
    struct line_selection selection = advice_select_lines(builder, scale_by_one, nullptr);
    NW_EACH (line, &analysis->lines) {
        double time = (double)((*line)->critical[CATEGORY_RUN] + (*line)->critical[CATEGORY_ISSUE]);
        if ((*line)->op != LINE_LAUNCH)
            continue;
        selection.critical_time += time;
        if (time > selection.weights[0]) {
            selection.top_lines[0] = *line;
            selection.weights[0] = time;
        }
    }
    if (selection.critical_time <= (double)analysis->end / 5 || !analysis->is_clean_run ||
        builder->count == MAX_WHAT_IFS)
        return;
    double tasks = (double)analysis->task_count, percent = compute_run_percentage(builder, selection.critical_time);
    if (analysis->task_count > 1)
        advice_add_what_if(
            builder, &selection, "launch",
            format_json_string("Launching %.0f tasks takes %.0f%% of the time.", tasks, percent),
            json_string(select_wording(builder, "Fuse them, or submit those that are independent together.",
                                       "Fuse them, or submit them all before waiting for the first.")),
            "as one task")
            ->extra_gain = selection.critical_time * (tasks - 1) / tasks;
    else
        advice_add_what_if(builder, &selection, "launch",
                           format_json_string("The kernel is short: launching it takes %.0f%% of the time.", percent),
                           json_string("Give it more work, or fuse it with the kernel before or after it."),
                           "as part of another")
            ->extra_gain = selection.critical_time;
}

static void advise_on_balance(struct advice_builder *builder)
{
    const struct trace_analysis *analysis = builder->analysis;
    const struct core_stats *slowest_core = nullptr;
    NW_EACH (core, &analysis->cores)
        if ((!slowest_core || (*core)->run_time > slowest_core->run_time) &&
            !((*core)->scalar && analysis_is_copy_engine(analysis, (*core)->scalar->module)))
            slowest_core = *core;
    if (!slowest_core || !analysis->is_clean_run || builder->count == MAX_WHAT_IFS)
        return;
    double sum = 0, count = 0;
    NW_EACH (core, &analysis->cores) {
        bool is_peer = !strcmp((*core)->kind, slowest_core->kind);
        sum += is_peer ? (double)(*core)->run_time : 0;
        count += is_peer;
    }
    if (sum / count > 0.75 * (double)slowest_core->run_time)
        return;
    struct line_selection selection = advice_select_lines(builder, scale_by_one, nullptr);
    advice_add_what_if(
        builder, &selection, "imbalance",
        format_json_string("The work is uneven: %s runs for %s, and the %.0f cores of its kind for %s on average.",
                           slowest_core->name, format_duration(nw_ns(slowest_core->run_time)).text, count,
                           format_duration(sum / count / 1000).text),
        format_json_string("Give the cores equal shares, in a whole number of %s.",
                           select_wording(builder, "waves", "rounds")),
        "with equal shares")
        ->extra_gain = (double)slowest_core->run_time - sum / count;
}

void advise_on_cores(struct advice_builder *builder)
{
    advise_on_redundant_syncs(builder);
    advise_on_overlap(builder);
    advise_on_bank_conflicts(builder);
    advise_on_code_fetch(builder);
    advise_on_launches(builder);
    advise_on_balance(builder);
    for (uint64_t pipe = 0; pipe < builder->analysis->trace->tables[TABLE_PIPE].count; pipe++)
        advise_on_work(builder, pipe);
}
