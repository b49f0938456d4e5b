/* The roofline: the chip's peaks, the traffic that a kernel could avoid, and whether it has reached a roof. */
#include <math.h>
#include <string.h>

#include "traces/explain/analysis.h"

/* A kernel is at a roof from this utilization on, unless it has avoidable traffic. */
constexpr double ROOF_UTILIZATION = 0.75;

struct traffic_breakdown break_down_traffic(const struct trace_analysis *analysis)
{
    const struct footprint *read = &analysis->footprints[DIRECTION_READ];
    double written_bytes = analysis->footprints[DIRECTION_WRITE].distinct_bytes;
    struct traffic_breakdown traffic = {.repeated_bytes = read->accessed_bytes - read->distinct_bytes,
                                        .footprint_bytes = read->distinct_bytes + written_bytes};
    NW_EACH (resource, &analysis->resources)
        traffic.dram_bytes += resource_has_kind(resource, "dram") ? resource->amount : 0;
    const json_t *stat = json_object_get(analysis->stats, "dram.read_bytes");
    double fetched_bytes = stat ? json_number_value(stat) : traffic.dram_bytes - written_bytes;
    traffic.refetched_bytes = fmax(0, fmin(fetched_bytes - read->distinct_bytes, traffic.repeated_bytes));
    double used_bytes = read->distinct_bytes * compute_ratio(analysis->read_bytes, read->accessed_bytes);
    traffic.unused_bytes = used_bytes > 0 ? fmax(0, fetched_bytes - traffic.refetched_bytes - used_bytes) : 0;
    for (size_t module = 0; module < analysis->trace->tables[TABLE_CLASS].count; module++)
        traffic.l2_bytes += analysis_has_class(analysis, module, "l2");
    traffic.l2_bytes *= analysis->is_mlu ? 0 : analysis_get_param(analysis, "l2.size"); /* an MLU's holds no data */
    return traffic;
}

static json_t *describe_memory_roof(const struct trace_analysis *analysis)
{
    struct memory_bottleneck bottleneck = find_memory_bottleneck(analysis);
    const struct resource *resource = bottleneck.resource;
    if (!bottleneck.saturated || resource_has_kind(resource, "dram_bank") || analysis->hot.waits ||
        (resource_has_kind(resource, "port") ? resource_compute_used_share(analysis, resource) < 1
                                             : resource_is_uneven(resource)))
        return nullptr;
    struct traffic_breakdown traffic = break_down_traffic(analysis);
    bool is_dram = resource_is_dram(resource);
    double accessed_bytes = analysis->footprints[DIRECTION_READ].accessed_bytes;
    double avoidable_share = is_dram ? compute_ratio(traffic.refetched_bytes + traffic.unused_bytes, traffic.dram_bytes)
                                     : compute_ratio(traffic.repeated_bytes + accessed_bytes - analysis->read_bytes,
                                                     accessed_bytes + analysis->write_bytes);
    double utilization = compute_ratio((double)resource->busiest->time, (double)analysis_get_active_time(analysis));
    if (utilization < ROOF_UTILIZATION || avoidable_share >= MIN_AVOIDABLE_SHARE)
        return nullptr;
    json_t *described = describe_resource(analysis, resource);
    json_t *verdict = format_json_string(
        "The kernel is at its roofline: %s%s is at %.0f%% of its peak, and the %s that it moves are compulsory "
        "traffic, with nothing to reuse. Only less data or more bandwidth can shorten that time.",
        is_dram ? "" : "the ", get_string(described, "label"), 100 * get_number(described, "share"),
        format_size(is_dram ? traffic.dram_bytes : analysis->read_bytes + analysis->write_bytes).text);
    json_decref(described);
    return verdict;
}

static json_t *describe_reached_roof(const struct trace_analysis *analysis)
{
    if (!analysis->pipe_usages.count)
        return nullptr;
    NW_EACH (resource, &analysis->resources) {
        double utilization =
            compute_ratio(resource->time / (double)resource->count, (double)analysis_get_active_time(analysis));
        if (resource_has_kind(resource, "arithmetic") && utilization >= ROOF_UTILIZATION)
            return format_json_string("The kernel is at its roofline: the %s units are at %.0f%% of their peak of %s.",
                                      resource->class, 100 * fmin(1, utilization),
                                      format_rate(resource_compute_peak_rate(resource), "op/s").text);
    }
    return describe_memory_roof(analysis);
}

/* A port is full duplex, and its ceiling is that of one direction. */
static double compute_port_ceiling(const struct trace_analysis *analysis, const struct resource *ports)
{
    double ceiling = 0;
    NW_EACH (instance, &analysis->instances)
        if (resource_has_instance(analysis, ports, instance) && !strcmp(instance->name, ports->busiest->name))
            ceiling += resource_compute_peak_rate(ports) / (double)ports->count;
    return ceiling;
}

json_t *describe_roofline(const struct trace_analysis *analysis)
{
    json_t *compute = json_array(), *memory = json_array();
    NW_EACH (resource, &analysis->resources) {
        bool is_port = resource_has_kind(resource, "port");
        double peak = is_port ? compute_port_ceiling(analysis, resource) : resource_compute_peak_rate(resource);
        if (resource->time == 0)
            continue;
        if (resource_has_kind(resource, "arithmetic"))
            json_array_append_new(compute,
                                  json_pack("{s:o, s:f, s:o}", "name", json_create_sanitized_string(resource->class),
                                            "operations", resource->amount, "peak_gops", make_json_ratio(peak, 1)));
        else if (is_port || resource_has_kind(resource, "dram") || resource_has_kind(resource, "l2"))
            json_array_append_new(memory,
                                  json_pack("{s:o, s:f, s:o}", "name", json_create_sanitized_string(resource->class),
                                            "bytes", resource->amount, "peak_gb_per_s", make_json_ratio(peak, 1)));
    }
    struct traffic_breakdown traffic = break_down_traffic(analysis);
    return json_pack("{s:o?, s:f, s:f, s:f, s:f, s:o, s:o}", "verdict", describe_reached_roof(analysis), "bytes",
                     analysis->read_bytes + analysis->write_bytes, "footprint_bytes", traffic.footprint_bytes,
                     "repeated_bytes", traffic.repeated_bytes, "refetched_bytes", traffic.refetched_bytes, "compute",
                     compute, "memory", memory);
}
