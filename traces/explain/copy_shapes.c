/* A run with `--fast` records no transaction of a DMA copy, so the copies' shapes and their engines' loads replace
 * them. */
#include "traces/explain/analysis.h"

constexpr uint64_t MAX_COPY_BYTES = UINT64_C(1) << 32; /* bounds the work for a malformed trace */

static bool is_in_gm(struct trace_operand operand)
{
    return operand.space == 1 + TRACE_GM;
}

static void count_bursts(struct trace_analysis *analysis, struct flow_stats *flow, const struct trace_instr *copy,
                         enum trace_direction direction)
{
    struct trace_operand operand = direction == DIRECTION_READ ? copy->from[0] : copy->to;
    uint64_t bytes = copy->burst_bytes, count = copy->burst_count;
    uint64_t stride = count > 1 ? (operand.extent - nw_min(operand.extent, bytes)) / (count - 1) : 0;
    for (uint64_t burst = 0, address = operand.address; burst < count; burst++, address += stride) {
        flow->commands += nw_div_ceil(address % LINE_BYTES + bytes, LINE_BYTES);
        footprint_add_range(&analysis->footprints[direction], address, bytes);
    }
    flow->bytes += count * bytes;
    *(direction == DIRECTION_READ ? &analysis->read_bytes : &analysis->write_bytes) += (double)(count * bytes);
}

void count_copy_shape(struct trace_analysis *analysis, struct line_stats *line, const struct trace_instr *copy)
{
    if (!copy->burst_bytes || copy->burst_count > MAX_COPY_BYTES / copy->burst_bytes)
        return;
    line->has_only_shapes = true;
    if (is_in_gm(copy->from[0]))
        count_bursts(analysis, line->flow, copy, DIRECTION_READ);
    if (is_in_gm(copy->to))
        count_bursts(analysis, line->flow, copy, DIRECTION_WRITE);
}

/* The load of a limit on outstanding commands is the sum of their latencies over that limit. */
static double compute_mean_latency(const struct trace_analysis *analysis, uint64_t pipe)
{
    double latency = 0, commands = 0;
    NW_EACH (instance, &analysis->instances)
        if (instance_is_command_limit(analysis, instance, pipe))
            latency += (double)instance->time * (double)instance->amount;
    NW_EACH (line, &analysis->lines)
        commands += (*line)->has_only_shapes && (*line)->pipe == pipe ? (double)(*line)->flow->commands : 0;
    return compute_ratio(latency, commands);
}

void estimate_copy_latencies(struct trace_analysis *analysis)
{
    for (uint64_t pipe = 0; pipe < analysis->trace->tables[TABLE_PIPE].count; pipe++) {
        double latency = compute_mean_latency(analysis, pipe);
        NW_EACH (line, &analysis->lines)
            if ((*line)->has_only_shapes && (*line)->pipe == pipe)
                (*line)->flow->latency = latency * (double)(*line)->flow->commands;
    }
}
