/* Advice on the amount of traffic. Compulsory traffic, which is each byte once, gets none unless a cache or idle
 * hardware could take it. */
#include <inttypes.h>
#include <math.h>

#include "traces/explain/advice.h"

/* Repeated reads get advice from this share of all reads on. */
constexpr double MIN_REPEATED_SHARE = 1.0 / 3;

static struct view_text format_queueing(const struct miss_stats *misses)
{
    struct view_text out = {""};
    if (misses->count > 0)
        snprintf(out.text, sizeof(out.text), ", and serves a miss in %.40s against %.40s when idle",
                 format_duration(misses->time / misses->count / 1000).text,
                 format_duration(nw_ns(misses->min_time)).text);
    return out;
}

/* Takes ownership of `cause`, a sentence that it appends. */
static json_t *describe_saturation(const struct trace_analysis *analysis, struct memory_bottleneck bottleneck,
                                   json_t *cause)
{
    if (!bottleneck.saturated)
        return cause;
    json_t *resource = describe_resource(analysis, bottleneck.resource), *finding;
    const char *name = get_string(resource, "name"), *suffix = json_string_value(cause);
    double percent = 100 * bottleneck.utilization,
           queued = compute_ratio(bottleneck.resource->queue_time, analysis->read_latency + analysis->write_latency);
    if (resource_is_dram(bottleneck.resource))
        finding = format_json_string("DRAM is the limit: it is at %.0f%% of its peak of %s while copies run%s. %s",
                                     percent, format_rate(get_number(resource, "total_giga_peak"), "B/s").text,
                                     format_queueing(&analysis->misses).text, suffix);
    else if (queued > 0)
        finding =
            format_json_string("%s is the limit: it is at %.0f%% of its peak while copies run, and commands spend "
                               "%.0f%% of their time queueing for such ports. %s",
                               name, percent, 100 * queued, suffix);
    else
        finding = format_json_string("The %s is the limit: %s is at %.0f%% of its peak while copies run. %s",
                                     get_string(resource, "label"), name, percent, suffix);
    json_decref(resource);
    json_decref(cause);
    return finding;
}

static double scale_read_time(const struct line_stats *line, const void *scale)
{
    return line->reads_gm && !line->is_host_copy ? scale_memory_time(line, *(const double *)scale) : 1;
}

static void advise_on_dram_balance(struct advice_builder *builder, struct memory_bottleneck bottleneck)
{
    const struct what_if balanced = {.traffic_scale = 1, .dram_scale = 1, .port_scale = 1, .is_balanced = true};
    double scale = compute_ratio(compute_min_memory_time(builder->analysis, &balanced),
                                 (double)bottleneck.resource->busiest->time);
    struct line_selection selection = advice_select_lines(builder, scale_all_memory_time, &scale);
    if (!advice_is_significant(builder, &selection))
        return;
    json_t *resource = describe_resource(builder->analysis, bottleneck.resource);
    advice_add_what_if(
        builder, &selection, "dram",
        format_json_string(
            "%s has far more than its share of DRAM's traffic, and is at %.0f%% of its peak while copies run.",
            get_string(resource, "name"), 100 * bottleneck.utilization),
        json_string("Change the stride, so that the addresses spread over channels and banks."), "with an even load")
        ->is_balanced = true;
    json_decref(resource);
}

/* Adds advice that saves `bytes` of DRAM's traffic. Takes ownership of `cause`. */
static void advise_on_dram_bytes(struct advice_builder *builder, struct memory_bottleneck bottleneck, double bytes,
                                 json_t *cause, const char *change, const char *condition)
{
    double share = compute_ratio(bytes, bottleneck.resource->amount), scale = 1 - share;
    struct line_selection selection = advice_select_lines(builder, scale_all_memory_time, &scale);
    if (share >= MIN_AVOIDABLE_SHARE && advice_is_significant(builder, &selection))
        advice_add_what_if(builder, &selection, "dram",
                           describe_saturation(builder->analysis, bottleneck, json_incref(cause)), json_string(change),
                           condition)
            ->dram_scale = scale;
    json_decref(cause);
}

/* Without transactions, the latency of a hit is unknown; the other resources bound the result. */
static double scale_as_hits(const struct line_stats *line, const void *)
{
    const struct flow_stats *flow = line->flow;
    double hit = (double)(flow_compute_min_latency(flow) - flow->min_stage_times[TRACE_SERVING_STAGE]);
    return scale_memory_time(line,
                             line->has_only_shapes ? 0.5 : compute_ratio(hit * (double)flow->commands, flow->latency));
}

static void advise_on_cold_input(struct advice_builder *builder, struct memory_bottleneck bottleneck,
                                 const struct traffic_breakdown *traffic)
{
    struct line_selection selection = advice_select_lines(builder, scale_as_hits, nullptr);
    if (!advice_is_significant(builder, &selection))
        return;
    json_t *cause = format_json_string("The kernel's %s of data would fit in the %s of L2.",
                                       format_size(traffic->footprint_bytes).text, format_size(traffic->l2_bytes).text);
    advice_add_what_if(builder, &selection, "dram", describe_saturation(builder->analysis, bottleneck, cause),
                       json_string("The kernel itself cannot avoid these reads. Run it right after the kernel that "
                                   "writes its input, or prefetch that input during an earlier kernel."),
                       "with its input already in L2")
        ->dram_scale = 0;
}

void advise_on_dram(struct advice_builder *builder, struct memory_bottleneck bottleneck, bool scatters)
{
    if (resource_has_kind(bottleneck.resource, "dram_bank") || resource_is_uneven(bottleneck.resource)) {
        advise_on_dram_balance(builder, bottleneck);
        return;
    }
    struct traffic_breakdown traffic = break_down_traffic(builder->analysis);
    /* A working set that exceeds the cache cannot be reused in full, whatever the tiling. */
    bool fits = traffic.footprint_bytes <= traffic.l2_bytes;
    advise_on_dram_bytes(
        builder, bottleneck, traffic.refetched_bytes / (fits ? 1 : 2),
        format_json_string("Of its %s, %s are repeated reads of the same data.", format_size(traffic.dram_bytes).text,
                           format_size(traffic.refetched_bytes).text),
        select_wording(builder,
                       "Reuse data while it is in L2: work on parts that fit, and give no_alloc only to data that is "
                       "read once.",
                       "Keep reused data in SRAM or NRAM: use larger tiles, or multicast what cores share."),
        fits ? "with each byte fetched once" : "with half of the repeats");
    if (!scatters)
        advise_on_dram_bytes(
            builder, bottleneck, traffic.unused_bytes,
            format_json_string("Of its %s, %s only surround the bytes that the kernel asked for.",
                               format_size(traffic.dram_bytes).text, format_size(traffic.unused_bytes).text),
            "Lay out the data so that each burst covers whole, aligned lines of 512 B.", "with no unused bytes");
    if (fits && traffic.refetched_bytes < traffic.dram_bytes / 2 && builder->analysis->read_bytes > 0)
        advise_on_cold_input(builder, bottleneck, &traffic);
}

void advise_on_reuse(struct advice_builder *builder, struct memory_bottleneck bottleneck)
{
    const struct footprint *read = &builder->analysis->footprints[DIRECTION_READ];
    /* Short bursts that share a sector are no repeats. */
    double repeated_share = 1 - compute_ratio(read->distinct_bytes, builder->analysis->read_bytes);
    double scale = 1 - repeated_share / 2;
    struct line_selection selection = advice_select_lines(builder, scale_read_time, &scale);
    if (read->distinct_bytes == 0 || repeated_share < MIN_REPEATED_SHARE || !advice_is_significant(builder, &selection))
        return;
    json_t *cause =
        format_json_string("Cores read each byte %.1f times on average: %s for %s of data.", 1 / (1 - repeated_share),
                           format_size(builder->analysis->read_bytes).text, format_size(read->distinct_bytes).text);
    advice_add_what_if(builder, &selection, bottleneck.saturated ? "bandwidth" : "reuse",
                       describe_saturation(builder->analysis, bottleneck, cause),
                       format_json_string("Use larger tiles, or keep an operand %s while the others change.",
                                          select_wording(builder, "on chip", "in NRAM or SRAM")),
                       "with half of the repeats")
        ->traffic_scale = scale;
}

/* A read returns whole sectors, however few of their bytes it needs. */
void advise_on_partial_sectors(struct advice_builder *builder, struct memory_bottleneck bottleneck)
{
    double scale =
        compute_ratio(builder->analysis->read_bytes, builder->analysis->footprints[DIRECTION_READ].accessed_bytes);
    struct line_selection selection = advice_select_lines(builder, scale_read_time, &scale);
    if (scale == 0 || scale > 1 - MIN_AVOIDABLE_SHARE || !advice_is_significant(builder, &selection))
        return;
    json_t *cause = format_json_string("Reads return whole sectors of %" PRIu64 " B, and use only %.0f%% of them.",
                                       SECTOR_BYTES, 100 * scale);
    advice_add_what_if(builder, &selection, "short_bursts", describe_saturation(builder->analysis, bottleneck, cause),
                       json_string("Make the tiles wider along the contiguous dimension, and align their rows."),
                       "with whole sectors")
        ->traffic_scale = scale;
}

void advise_on_idle_ports(struct advice_builder *builder, struct memory_bottleneck bottleneck)
{
    double used_share = resource_compute_used_share(builder->analysis, bottleneck.resource);
    double scale = fmax(0.5, used_share);
    struct line_selection selection = advice_select_lines(builder, scale_all_memory_time, &scale);
    if (!resource_has_kind(bottleneck.resource, "port") || !advice_is_significant(builder, &selection))
        return;
    json_t *cause = format_json_string("%.0f%% of such ports are idle.", 100 * (1 - used_share));
    struct what_if *what_if = advice_add_what_if(
        builder, &selection, "bandwidth", describe_saturation(builder->analysis, bottleneck, cause),
        format_json_string("Spread the work over more %s.", select_wording(builder, "blocks", "clusters")),
        used_share > 0.5 ? "on all of them" : "on twice as many");
    what_if->port_scale = scale;
}
