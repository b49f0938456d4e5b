/* Runs the advice rules, evaluates their what-ifs, and ranks the results. */
#include "traces/explain/advice.h"

#include <math.h>
#include <string.h>

/* Advice is reported only if it saves at least this share of the run's time. */
constexpr double MIN_GAIN_SHARE = 0.02;

/* Fixing a defect reliably yields its gain, so it ranks above a change that may not be feasible. */
static const char *const defect_kinds[] = {"needless_sync", "hot_address", "bank_conflict", "misaligned",
                                           "code_fetch",    "uncoalesced", "translation",   nullptr};
static const char *const loose_bound_kinds[] = {"barrier", "no_overlap", nullptr};

static bool has_any_kind(const json_t *advice, const char *const *kinds)
{
    while (*kinds && strcmp(get_string(advice, "kind"), *kinds) != 0)
        kinds++;
    return *kinds;
}

static json_t *evaluate_what_ifs(struct advice_builder *builder)
{
    struct trace_analysis *analysis = builder->analysis;
    double times[MAX_WHAT_IFS] = {}, end = (double)analysis->end,
           inactive_time = end - (double)analysis_get_active_time(analysis);
    if (builder->count > 1)
        compute_what_if_times(analysis, times);
    json_t *result = json_array();
    for (size_t i = 1; i < builder->count; i++) {
        const struct what_if *what_if = &builder->what_ifs[i];
        bool saves_inactive_time = !strcmp(get_string(what_if->advice, "kind"), "launch");
        double gain = times[0] - times[i] + what_if->extra_gain;
        gain =
            saves_inactive_time ? gain : fmin(gain, end - inactive_time - compute_min_memory_time(analysis, what_if));
        json_object_set_new(what_if->advice, "gain_ns", make_json_ns(gain));
        json_object_set_new(what_if->advice, "time_ns", make_json_ns(end - gain));
        json_object_set_new(what_if->advice, "rank",
                            json_real(has_any_kind(what_if->advice, defect_kinds) ? 2 * gain : gain));
        /* A setting also changes contention, which can outweigh a small gain. */
        bool is_uncertain =
            has_any_kind(what_if->advice, loose_bound_kinds) || json_object_get(what_if->advice, "setting");
        if (gain >= (is_uncertain ? 5 : 1) * MIN_GAIN_SHARE * end)
            json_array_append(result, what_if->advice);
        json_decref(what_if->advice);
    }
    sort_json_array(result, "rank");
    for (size_t i = 0; i < json_array_size(result); i++)
        json_object_del(json_array_get(result, i), "rank");
    return result;
}

/* Perfect overlap is a looser bound on the gain from removing redundant syncs, so keep it only if much larger. */
static void drop_looser_bounds(json_t *result)
{
    double redundant_sync_gain = 0;
    size_t index;
    json_t *advice;
    json_array_foreach (result, index, advice)
        redundant_sync_gain =
            !strcmp(get_string(advice, "kind"), "needless_sync") ? get_number(advice, "gain_ns") : redundant_sync_gain;
    for (index = json_array_size(result); index--;) {
        advice = json_array_get(result, index);
        if (has_any_kind(advice, loose_bound_kinds) && get_number(advice, "gain_ns") < 1.5 * redundant_sync_gain)
            json_array_remove(result, index);
    }
}

json_t *generate_advice(struct trace_analysis *analysis, const json_t *run)
{
    struct advice_builder builder = {.analysis = analysis, .run = run, .count = 1};
    advise_on_memory(&builder);
    advise_on_cores(&builder);
    json_t *result = evaluate_what_ifs(&builder);
    drop_looser_bounds(result);
    return result;
}
