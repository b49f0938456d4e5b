/* docs/accuracy.md lists the same conditions. */
#include "testbench/output/unvalidated.h"

#include <string.h>

/* A pipe that is busy for more than this fraction of the run limits it. */
constexpr double LIMITING_UTILIZATION = 0.8;
/* The shortest published task of the 910B takes 144 us. */
constexpr double MIN_910B_TASK_NS = 20'000;

static double get_stat(const json_t *summary, const char *name)
{
    return json_number_value(json_object_get(json_object_get(summary, "stats"), name));
}

static bool is_pipe_limiting(const json_t *summary, const char *core_kind, const char *pipe)
{
    return json_number_value(json_object_get(json_object_get(json_object_get(summary, "pipes"), core_kind), pipe)) >
           LIMITING_UTILIZATION;
}

json_t *unvalidated_collect(const json_t *summary)
{
    const char *chip = json_string_value(json_object_get(json_object_get(summary, "settings"), "chip"));
    double task_count = get_stat(summary, "launcher.tasks");
    if (task_count == 0)
        return json_array();
    bool is_910b = !strcmp(chip, "ascend910b");
    if (!is_910b && strcmp(chip, "ascend950pr") != 0)
        return json_pack("[s]", "this chip");

    double mean_task_ns = json_number_value(json_object_get(summary, "time_ns")) / task_count;
    double thread_instructions = get_stat(summary, "simt.warp_instructions");
    double memory_stalls = get_stat(summary, "simt.global_stalls") + get_stat(summary, "simt.shared_stalls");
    double issue_stalls = get_stat(summary, "simt.scheduler_stalls") + get_stat(summary, "simt.dependency_stalls");
    const struct {
        bool applies;
        const char *phrase;
    } conditions[] = {
        {is_910b && mean_task_ns < MIN_910B_TASK_NS, "short tasks on the 910B"},
        {task_count > 1, "the gaps between tasks"},
        {get_stat(summary, "ffts.sets") > 0, "FFTS flags"},
        {get_stat(summary, "matrix.macs") > 0 && get_stat(summary, "vector.elements") > 0,
         "cube and vector cores together"},
        {is_pipe_limiting(summary, "aic", "S") || is_pipe_limiting(summary, "aiv", "S"), "scalar-bound code"},
        {thread_instructions == 0 && is_pipe_limiting(summary, "aiv", "V"), "vector-bound code"},
        {get_stat(summary, "simt.arithmetic") > 0 && issue_stalls > memory_stalls, "SIMT arithmetic"},
        {get_stat(summary, "dcache.hits") + get_stat(summary, "dcache.misses") > 0, "scalar accesses to GM"},
        {get_stat(summary, "ha.atomics") > get_stat(summary, "simt_cache.atomics"), "scalar and DMA atomics"},
        {get_stat(summary, "nddma.pieces") > 0, "nd_copy"},
        {get_stat(summary, "mte.prefetch_bytes") > 0, "prefetch"},
        {get_stat(summary, "ha.snoops") > 0, "snoops"},
    };
    json_t *phrases = json_array();
    for (size_t i = 0; i < sizeof(conditions) / sizeof(*conditions); i++)
        if (conditions[i].applies)
            json_array_append_new(phrases, json_string(conditions[i].phrase));
    return phrases;
}
