/* The chip's rate-limited resources, and the one that limits the run. */
#include <math.h>
#include <string.h>

#include "traces/explain/analysis.h"

/* The utilization from which a resource is saturated, and the share of all latency from which queueing is significant.
 */
constexpr double SATURATION_THRESHOLD = 0.65;
constexpr double MLU_SATURATION_THRESHOLD = 0.75; /* its long, uncached copies come closer to every peak */
constexpr double QUEUEING_THRESHOLD = 0.25;
/* The share of the time in copies from which the stalls on a buffer make it the limit. */
constexpr double STALL_THRESHOLD = 0.5;

static const struct resource_kind {
    const char *kind, *label, *unit;
} kinds[] = {
    {"dram", "DRAM", "B/s"},
    {"dram_bank", "DRAM bank", ""},
    {"l2", "L2", "B/s"},
    {"home", "home agent", "op/s"},
    {"link", "ring link", ""},
    {"port", "port", "B/s"},
    {"arithmetic", "arithmetic", "op/s"},
    {"outstanding", "outstanding commands", ""},
    {"buffer", "buffer", ""},
    {"credits", "link depth", ""},
};

static struct resource_kind find_resource_kind(const char *name)
{
    for (size_t i = 0; i < NW_LENGTH(kinds); i++)
        if (!strcmp(kinds[i].kind, name))
            return kinds[i];
    return (struct resource_kind){name, name, ""};
}

bool resource_has_kind(const struct resource *resource, const char *kind)
{
    return !strcmp(resource->kind, kind);
}

bool resource_is_memory(const struct resource *resource)
{
    return !resource_has_kind(resource, "arithmetic") && !resource_has_kind(resource, "outstanding") &&
           !resource_has_kind(resource, "buffer") && !resource_has_kind(resource, "credits");
}

bool resource_is_dram(const struct resource *resource)
{
    return resource_has_kind(resource, "dram") || resource_has_kind(resource, "dram_bank");
}

bool resource_is_uneven(const struct resource *resource)
{
    return 2 * resource->time < (double)resource->count * (double)resource->busiest->time;
}

static const char *get_class_name(const struct trace_analysis *analysis, const struct resource_instance *instance)
{
    return trace_get_text(analysis->trace, TABLE_CLASS, instance->module);
}

bool resource_has_instance(const struct trace_analysis *analysis, const struct resource *resource,
                           const struct resource_instance *instance)
{
    return resource_has_kind(resource, instance->kind) && !strcmp(resource->class, get_class_name(analysis, instance));
}

/* Whether two paths differ only in their numbers, as block0.biu and block12.biu do. */
static bool is_peer_path(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

double resource_compute_used_share(const struct trace_analysis *analysis, const struct resource *resource)
{
    const char *path = trace_get_text(analysis->trace, TABLE_MODULE, resource->busiest->module);
    double count = 0, used_count = 0;
    NW_EACH (instance, &analysis->instances) {
        if (resource_has_instance(analysis, resource, instance) && !strcmp(instance->name, resource->busiest->name) &&
            is_peer_path(trace_get_text(analysis->trace, TABLE_MODULE, instance->module), path)) {
            count++;
            used_count += instance->time >= resource->busiest->time / 10;
        }
    }
    return compute_ratio(used_count, count);
}

bool instance_is_command_limit(const struct trace_analysis *analysis, const struct resource_instance *instance,
                               uint64_t pipe)
{
    const struct pipe_usage *usage = instance->module < analysis->trace->tables[TABLE_MODULE].count
                                         ? analysis->usage_by_module[instance->module]
                                         : nullptr;
    return usage && usage->pipe == pipe && !strcmp(instance->kind, "outstanding");
}

static struct resource *get_resource(struct trace_analysis *analysis, const struct resource_instance *instance)
{
    NW_EACH (resource, &analysis->resources)
        if (resource_has_instance(analysis, resource, instance))
            return resource;
    nw_push(
        &analysis->resources,
        (struct resource){.kind = instance->kind, .class = get_class_name(analysis, instance), .busiest = instance});
    return &analysis->resources.at[analysis->resources.count - 1];
}

void read_resources(struct trace_analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    for (size_t i = 0; i < trace->tables[TABLE_LOAD].count; i++) {
        struct trace_name instance = trace_get_name(trace, TABLE_LOAD, i),
                          amount = trace_get_name(trace, TABLE_LOAD_AMOUNT, i);
        /* A copy engine has enough commands in flight for any link, so it is full whenever it waits for one. */
        if (analysis_is_copy_engine(analysis, instance.value))
            continue;
        nw_push(&analysis->instances,
                (struct resource_instance){amount.text, instance.text, instance.value, amount.value,
                                           trace_get_name(trace, TABLE_LOAD_TIME, i).value,
                                           trace_get_name(trace, TABLE_LOAD_QUEUE, i).value,
                                           trace_get_name(trace, TABLE_LOAD_LIMIT, i).value});
    }
    NW_EACH (instance, &analysis->instances) {
        struct resource *resource = get_resource(analysis, instance);
        resource->count++;
        resource->queue_time += (double)instance->queue_time;
        resource->amount += (double)instance->amount;
        resource->time += (double)instance->time;
        resource->busiest = instance->time > resource->busiest->time ? instance : resource->busiest;
    }
}

/* A mean hides a phase in which DRAM is saturated, but the queueing of misses reveals it. */
static bool has_miss_queueing(const struct trace_analysis *analysis)
{
    const struct miss_stats *misses = &analysis->misses;
    return !analysis->is_fast &&
           misses->time - misses->count * (double)misses->min_time > QUEUEING_THRESHOLD * analysis->read_latency;
}

static double get_copying_time(const struct trace_analysis *analysis)
{
    return (double)(analysis->pipe_usages.count ? analysis->copying.total : analysis->end);
}

struct memory_bottleneck find_memory_bottleneck(const struct trace_analysis *analysis)
{
    const struct resource *busiest = nullptr, *dram = nullptr, *congested = nullptr;
    NW_EACH (resource, &analysis->resources) {
        if (resource_is_memory(resource) && resource->busiest->time > (busiest ? busiest->busiest->time : 0))
            busiest = resource;
        if (resource_is_dram(resource) && resource->busiest->time > (dram ? dram->busiest->time : 0))
            dram = resource;
        if (!analysis->is_fast &&
            resource->queue_time > QUEUEING_THRESHOLD * (analysis->read_latency + analysis->write_latency))
            congested = resource;
    }
    if (!busiest)
        return (struct memory_bottleneck){};
    double copying = get_copying_time(analysis);
    bool is_full = (double)busiest->busiest->time >=
                   (analysis->is_mlu ? MLU_SATURATION_THRESHOLD : SATURATION_THRESHOLD) * copying;
    congested = !congested && has_miss_queueing(analysis) ? dram : congested;
    busiest = congested && !is_full ? congested : busiest;
    return (struct memory_bottleneck){busiest, fmin(1, compute_ratio((double)busiest->busiest->time, copying)),
                                      is_full || congested};
}

/* A link's credits give it a peak rate, so it competes with the memory resources. A buffer also fills behind a
 * saturated resource, so it is the limit only if there is none; but DRAM's own queue can keep DRAM below its peak. */
static bool is_binding(const struct trace_analysis *analysis, const struct resource *resource,
                       struct memory_bottleneck bottleneck)
{
    double time = (double)resource->busiest->time, copying = get_copying_time(analysis);
    if (resource_has_kind(resource, "credits"))
        return time >= SATURATION_THRESHOLD * copying && time > bottleneck.utilization * copying;
    if (!resource_has_kind(resource, "buffer") || time < STALL_THRESHOLD * copying)
        return false;
    if (!strcmp(resource->class, "dram"))
        return resource->busiest->amount < MIN_DRAM_QUEUE && bottleneck.utilization < SATURATION_THRESHOLD;
    return !bottleneck.saturated;
}

struct declared_limit find_declared_limit(const struct trace_analysis *analysis)
{
    struct memory_bottleneck bottleneck = find_memory_bottleneck(analysis);
    const struct resource *limit = nullptr;
    NW_EACH (resource, &analysis->resources) {
        if (!is_binding(analysis, resource, bottleneck))
            continue;
        /* The buffers upstream of a full link fill too. */
        int rank_difference = limit ? resource_has_kind(resource, "credits") - resource_has_kind(limit, "credits") : 1;
        if (rank_difference > 0 || (!rank_difference && resource->busiest->time > limit->busiest->time))
            limit = resource;
    }
    if (!limit)
        return (struct declared_limit){};
    return (struct declared_limit){limit, compute_ratio((double)limit->busiest->time, get_copying_time(analysis))};
}

/* Clamped to 1, which write-backs after the end of the programs could exceed. */
static json_t *describe_utilization(const struct trace_analysis *analysis, double time)
{
    double active = (double)analysis_get_active_time(analysis);
    return make_json_ratio(fmin(time, active), active);
}

double resource_compute_peak_rate(const struct resource *resource)
{
    return 1000 * (double)resource->count * compute_ratio(resource->amount, resource->time);
}

json_t *describe_resource(const struct trace_analysis *analysis, const struct resource *resource)
{
    struct resource_kind kind = find_resource_kind(resource->kind);
    const struct resource_instance *busiest = resource->busiest;
    bool label_has_class = resource_has_kind(resource, "port") || !resource_is_memory(resource);
    const char *path = trace_get_text(analysis->trace, TABLE_MODULE, busiest->module);
    json_t *json = json_pack("{s:o, s:o, s:o, s:I, s:o, s:o, s:o}", "kind", json_create_sanitized_string(kind.kind),
                             "class", json_create_sanitized_string(resource->class), "label",
                             label_has_class ? format_json_string("%s %s", resource->class, kind.label)
                                             : json_create_sanitized_string(kind.label),
                             "count", (json_int_t)resource->count, "mean_share",
                             describe_utilization(analysis, resource->time / (double)resource->count), "name",
                             format_json_string("%s%s%s", path, *busiest->name ? "." : "", busiest->name), "share",
                             describe_utilization(analysis, (double)busiest->time));
    if (*kind.unit) {
        json_object_set_new(json, "unit", json_string(kind.unit));
        json_object_set_new(json, "giga_rate",
                            make_json_ratio((double)busiest->amount, nw_ns(analysis_get_active_time(analysis))));
        json_object_set_new(json, "giga_peak", make_json_ratio((double)busiest->amount, nw_ns(busiest->time)));
        json_object_set_new(json, "total_giga_rate",
                            make_json_ratio(resource->amount, nw_ns(analysis_get_active_time(analysis))));
        json_object_set_new(json, "total_giga_peak", make_json_ratio(resource_compute_peak_rate(resource), 1));
    }
    return json;
}

static double get_unstalled_time(const struct pipe_usage *usage)
{
    return (double)usage->busy - usage->memory_stall_time;
}

static json_t *describe_busiest_pipe(const struct trace_analysis *analysis)
{
    const struct pipe_usage *busiest = nullptr;
    NW_EACH (usage, &analysis->pipe_usages)
        if (!(*usage)->accesses_gm && get_unstalled_time(*usage) > (busiest ? get_unstalled_time(busiest) : 0))
            busiest = *usage;
    if (!busiest)
        return nullptr;
    return json_pack("{s:s, s:o, s:o, s:o}", "kind", "pipe", "label",
                     format_json_string("pipe %s", trace_get_text(analysis->trace, TABLE_PIPE, busiest->pipe)), "name",
                     json_create_sanitized_string(trace_get_text(analysis->trace, TABLE_MODULE, busiest->module)),
                     "share", describe_utilization(analysis, get_unstalled_time(busiest)));
}

/* A sender behind a saturated resource or a declared limit is always at its outstanding limit, and so is not the cause.
 */
static json_t *find_limit(const struct trace_analysis *analysis, const json_t *resources)
{
    bool is_saturated = find_declared_limit(analysis).resource || find_memory_bottleneck(analysis).saturated;
    json_t *limit = describe_busiest_pipe(analysis), *resource;
    size_t index;
    json_array_foreach (resources, index, resource) {
        if (get_number(resource, "share") <= get_number(limit, "share") ||
            (is_saturated && !strcmp(get_string(resource, "kind"), "outstanding")))
            continue;
        json_decref(limit);
        limit = json_incref(resource);
    }
    return limit ? limit : json_null();
}

static json_t *describe_instances(const struct trace_analysis *analysis)
{
    json_t *result = json_array();
    NW_EACH (instance, &analysis->instances)
        json_array_append_new(
            result,
            json_pack("{s:o, s:o, s:o, s:o, s:I, s:o}", "kind", json_create_sanitized_string(instance->kind), "class",
                      json_create_sanitized_string(get_class_name(analysis, instance)), "module",
                      json_create_sanitized_string(trace_get_text(analysis->trace, TABLE_MODULE, instance->module)),
                      "part", json_create_sanitized_string(instance->name), "amount", (json_int_t)instance->amount,
                      "share", describe_utilization(analysis, (double)instance->time)));
    return result;
}

void add_resource_keys(const struct trace_analysis *analysis, json_t *run)
{
    const struct resource *declared = find_declared_limit(analysis).resource; /* other full buffers are symptoms */
    json_t *resources = json_array();
    NW_EACH (resource, &analysis->resources)
        if (resource->time > 0 && (!resource_has_kind(resource, "buffer") || resource == declared))
            json_array_append_new(resources, describe_resource(analysis, resource));
    sort_json_array(resources, "share");
    json_object_set_new(run, "limit", analysis->instances.count ? find_limit(analysis, resources) : json_null());
    json_object_set_new(run, "resources", resources);
    json_object_set_new(run, "loads", describe_instances(analysis));
}
