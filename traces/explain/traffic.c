/* One pass over the transactions, aggregating by source line, buffer, stage, time and address. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "traces/explain/analysis.h"

constexpr int BIN_BITS = 6; /* a histogram has 64 bins per octave */
constexpr int BIN_COUNT = 64 << BIN_BITS;
constexpr int MAX_BUFFERS = 256;        /* that are reported individually */
constexpr int RANGE_BYTES = LINE_BYTES; /* the granularity at which a home serializes commands */
constexpr int RANGE_SLOTS = 1 << 16;
constexpr int MAX_SLOWEST_TXNS = 5;
constexpr int HOME_STAGE = TRACE_SERVING_STAGE - 1;
constexpr int MIN_HOT_WAITS = 32;   /* a hot range has at least this many commands that waited, */
constexpr int MIN_HOT_SLOWDOWN = 4; /* and their mean time at the home is at least this multiple of the minimum */

struct latency_stats {
    uint64_t count, bytes, hit_bytes, cached_bytes;
    double latency, stages[TRACE_STAGES];
    nw_time max_latency;
    uint64_t histogram[BIN_COUNT];
};

struct buffer_stats {
    const char *name;
    struct latency_stats directions[TRACE_DIRECTIONS];
};

/* One flow's commands to an address range. Ranges that hash to one slot compete by a majority vote weighted
 * by wait time, so a hot range keeps its slot. */
struct range_stats {
    uint64_t number, site, home, waits;
    double votes, wait, latency;
    struct flow_stats *flow;
};

struct traffic_stats {
    struct trace_analysis *analysis;
    struct buffer_stats total, unnamed, others;
    struct buffer_stats **by_buffer;
    NW_VEC(struct buffer_stats *) buffers;
    double bucket_bytes[TRACE_DIRECTIONS][BUCKET_COUNT];
    struct range_stats ranges[RANGE_SLOTS];
    struct trace_txn slowest[MAX_SLOWEST_TXNS]; /* in descending order of latency */
    size_t slowest_count;
    nw_time min_home_time, min_round_trip;
    nw_time *min_transit_times;           /* by sender: the minimum transit time to a home */
    uint64_t hit, miss, merged, uncached; /* outcome codes */
};

static size_t get_bin_index(nw_time time)
{
    unsigned shift = nw_find_highest_bit(time | nw_bit(BIN_BITS)) - BIN_BITS;
    return ((size_t)shift << BIN_BITS) + (time >> shift);
}

static double get_bin_midpoint(size_t bin)
{
    int shift = (int)nw_max(bin >> BIN_BITS, 1) - 1;
    return ldexp((double)(bin - ((size_t)shift << BIN_BITS)) + 0.5, shift);
}

static nw_time get_stage_time(const struct trace_txn *txn, size_t stage)
{
    return trace_get_stage_end(txn, stage) - txn->entered[stage];
}

static void count_txn(const struct traffic_stats *traffic, struct latency_stats *stats, const struct trace_txn *txn)
{
    nw_time latency = txn->ended - txn->entered[0];
    stats->count++;
    stats->bytes += txn->bytes;
    stats->hit_bytes += txn->outcome == traffic->hit || txn->outcome == traffic->merged ? txn->bytes : 0;
    stats->cached_bytes += txn->outcome != traffic->uncached ? txn->bytes : 0;
    stats->latency += (double)latency;
    stats->max_latency = nw_max(stats->max_latency, latency);
    stats->histogram[get_bin_index(latency)]++;
}

static struct buffer_stats *get_buffer_stats(struct traffic_stats *traffic, uint64_t address)
{
    const struct trace *trace = traffic->analysis->trace;
    const struct trace_buffer *buffer = trace_find_buffer(trace, TRACE_GM, address);
    if (!buffer)
        return &traffic->unnamed;
    struct buffer_stats **stats = &traffic->by_buffer[buffer - trace->buffers.at];
    if (!*stats && traffic->buffers.count < MAX_BUFFERS) {
        *stats = nw_alloc(1, sizeof(**stats));
        (*stats)->name = buffer->name;
        nw_push(&traffic->buffers, *stats);
    }
    return *stats ? *stats : &traffic->others;
}

static void count_data(struct traffic_stats *traffic, const struct trace_txn *txn, enum trace_direction direction)
{
    struct latency_stats *total = &traffic->total.directions[direction];
    count_txn(traffic, total, txn);
    if (traffic->analysis->pipe_usages.count)
        footprint_add_range(&traffic->analysis->footprints[direction], txn->address, nw_min(txn->bytes, LINE_BYTES));
    count_txn(traffic, &get_buffer_stats(traffic, txn->address)->directions[direction], txn);
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        total->stages[stage] += (double)get_stage_time(txn, stage);
    if (direction == DIRECTION_READ && txn->outcome == traffic->miss && get_stage_time(txn, HOME_STAGE)) {
        struct miss_stats *misses = &traffic->analysis->misses;
        nw_time served = get_stage_time(txn, TRACE_SERVING_STAGE);
        misses->min_time = misses->count++ > 0 ? nw_min(misses->min_time, served) : served;
        misses->time += (double)served;
    }
    traffic->bucket_bytes[direction][nw_min(txn->ended / traffic->analysis->bucket_time, BUCKET_COUNT - 1)] +=
        (double)txn->bytes;
}

static void count_flow(struct flow_stats *flow, const struct trace_txn *txn)
{
    for (size_t stage = 0; stage < TRACE_STAGES; stage++) {
        nw_time time = get_stage_time(txn, stage);
        flow->stages[stage] += (double)time;
        flow->min_stage_times[stage] = flow->commands ? nw_min(flow->min_stage_times[stage], time) : time;
    }
    flow->commands++;
    flow->bytes += txn->bytes;
    flow->latency += (double)(txn->ended - txn->entered[0]);
}

/* A scalar access has its own transaction; the cache fill `txn` breaks down that one's time in the cache. */
static void count_fill(struct flow_stats *flow, const struct trace_txn *txn)
{
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        flow->stages[stage] += (double)get_stage_time(txn, stage);
    flow->stages[TRACE_SERVING_STAGE] -= (double)(txn->ended - txn->entered[0]);
}

static void count_wait(struct traffic_stats *traffic, const struct trace_txn *txn, struct flow_stats *flow)
{
    nw_time time = get_stage_time(txn, HOME_STAGE);
    if (!time)
        return;
    traffic->min_home_time = nw_min(traffic->min_home_time, time);
    traffic->min_round_trip = nw_min(traffic->min_round_trip, txn->ended - txn->entered[0]);
    nw_time *transit_time = &traffic->min_transit_times[txn->module];
    *transit_time =
        *transit_time ? nw_min(*transit_time, get_stage_time(txn, TRANSIT_STAGE)) : get_stage_time(txn, TRANSIT_STAGE);
    if (flow && flow->commands && txn->outcome == traffic->hit) { /* hits to one line also queue for its L2 bank */
        nw_time serving_time = get_stage_time(txn, TRACE_SERVING_STAGE);
        time += serving_time - nw_min(serving_time, flow->min_stage_times[TRACE_SERVING_STAGE]);
    }
    if (time / 2 < traffic->min_home_time)
        return;
    uint64_t number = txn->address / RANGE_BYTES;
    struct range_stats *range = &traffic->ranges[nw_random(&(uint64_t){number ^ txn->site << 32}) % RANGE_SLOTS];
    bool is_same = range->number == number && range->flow == flow;
    if (!is_same && range->votes > (double)time) {
        range->votes -= (double)time;
        return;
    }
    if (!is_same)
        *range = (struct range_stats){.number = number, .site = txn->site, .flow = flow};
    range->home = txn->home;
    range->waits++;
    range->votes += (double)time;
    range->wait += (double)time;
    range->latency += (double)(txn->ended - txn->entered[0]);
}

/* Breaks ties by start, sender and id, so that the result does not depend on the order of the records. */
static bool is_slower_txn(const struct trace_txn *txn, const struct trace_txn *other)
{
    nw_time latency = txn->ended - txn->entered[0], other_latency = other->ended - other->entered[0];
    if (latency != other_latency)
        return latency > other_latency;
    if (txn->ended != other->ended)
        return txn->ended < other->ended;
    return txn->module != other->module ? txn->module < other->module : txn->id < other->id;
}

static void rank_txn(struct traffic_stats *traffic, const struct trace_txn *txn)
{
    size_t rank = traffic->slowest_count;
    for (; rank && is_slower_txn(txn, &traffic->slowest[rank - 1]); rank--)
        if (rank < MAX_SLOWEST_TXNS)
            traffic->slowest[rank] = traffic->slowest[rank - 1];
    if (rank < MAX_SLOWEST_TXNS)
        traffic->slowest[rank] = *txn;
    traffic->slowest_count = nw_min(traffic->slowest_count + 1, MAX_SLOWEST_TXNS);
}

static void visit_txn(void *context, const void *row)
{
    struct traffic_stats *traffic = context;
    struct trace_analysis *analysis = traffic->analysis;
    const struct trace_txn *txn = row;
    bool is_caused = txn->cause.number && txn->cause.module < analysis->trace->tables[TABLE_MODULE].count;
    const struct pipe_usage *usage = is_caused ? analysis->usage_by_module[txn->cause.module] : nullptr;
    if (analysis->is_fast && usage && txn->module == usage->module && usage != usage->core->scalar)
        return; /* one of the few commands of a copy that were messages, which its shape has counted */
    bool by_threads = usage && usage->memory_stall_time > 0 && txn->module != usage->module;
    struct flow_stats *flow = by_threads ? analysis_get_thread_flow(analysis)
                              : usage    ? analysis_get_flow(analysis, txn->site, usage->pipe)
                                         : nullptr;
    count_wait(traffic, txn, flow);
    if (get_stage_time(txn, TRANSIT_STAGE))
        analysis->min_translation_time = nw_min(analysis->min_translation_time, get_stage_time(txn, TRANSLATING_STAGE));
    if (txn->ended <= analysis->end && txn->ended > analysis->last_txn.ended)
        analysis->last_txn = *txn;

    bool is_fill = usage && usage == usage->core->scalar && txn->module != usage->module;
    if (is_fill)
        count_fill(flow, txn);
    if (is_fill || (!usage && analysis->pipe_usages.count))
        return;
    rank_txn(traffic, txn);
    if (flow)
        count_flow(flow, txn);
    for (enum trace_direction direction = 0; direction < TRACE_DIRECTIONS; direction++)
        if (trace_has_payload(analysis->trace, txn, direction))
            count_data(traffic, txn, direction);
}

static bool is_hot(const struct traffic_stats *traffic, const struct range_stats *range)
{
    return range->waits >= MIN_HOT_WAITS &&
           range->wait >= MIN_HOT_SLOWDOWN * (double)range->waits * (double)traffic->min_home_time;
}

/* A kernel waits for its slowest core. Returns how much that core's round trip exceeds the shortest. */
static nw_time compute_round_trip_spread(const struct traffic_stats *traffic)
{
    nw_time min_transit = NW_NEVER, max_transit = 0;
    for (size_t sender = 0; sender < traffic->analysis->trace->tables[TABLE_MODULE].count; sender++) {
        nw_time transit_time = traffic->min_transit_times[sender];
        min_transit = transit_time ? nw_min(min_transit, transit_time) : min_transit;
        max_transit = nw_max(max_transit, transit_time);
    }
    return max_transit ? 2 * (max_transit - min_transit) : 0;
}

static void find_hot_address(struct traffic_stats *traffic)
{
    nw_time spread = compute_round_trip_spread(traffic);
    struct hot_address *hot = &traffic->analysis->hot;
    for (const struct range_stats *range = traffic->ranges; range < traffic->ranges + RANGE_SLOTS; range++) {
        if (!is_hot(traffic, range))
            continue;
        double waits = (double)range->waits;
        nw_time idle_latency =
            spread + nw_max(traffic->min_round_trip, range->flow ? flow_compute_min_latency(range->flow) : 0);
        if (range->flow)
            range->flow->hot_delay += fmax(0, range->latency - waits * (double)idle_latency);
        if (range->latency > hot->latency * (double)hot->waits)
            *hot = (struct hot_address){range->site,         range->number * RANGE_BYTES, range->home, range->waits, 0,
                                        range->wait / waits, range->latency / waits,      idle_latency};
    }
    for (const struct range_stats *range = traffic->ranges; range < traffic->ranges + RANGE_SLOTS; range++)
        hot->other_count += is_hot(traffic, range) && range->number * RANGE_BYTES != hot->address;
}

static json_t *describe_hot_address(const struct trace_analysis *analysis)
{
    const struct hot_address *hot = &analysis->hot;
    if (!hot->waits)
        return json_null();
    const struct trace_buffer *buffer = trace_find_buffer(analysis->trace, TRACE_GM, hot->address);
    json_t *location = buffer ? format_json_string("%s+%ju", buffer->name, (uintmax_t)(hot->address - buffer->base))
                              : format_json_string("0x%jx", (uintmax_t)hot->address);
    return json_pack("{s:o, s:o, s:I, s:o, s:o, s:I}", "place", location, "home",
                     json_create_sanitized_string(trace_get_text(analysis->trace, TABLE_MODULE, hot->home - 1)),
                     "waits", (json_int_t)hot->waits, "mean_wait_ns", make_json_ns(hot->wait), "mean_latency_ns",
                     make_json_ns(hot->latency), "others", (json_int_t)hot->other_count);
}

static json_t *describe_percentile(const struct latency_stats *stats, uint64_t percent)
{
    uint64_t rank = nw_div_ceil(stats->count * percent, 100), cumulative_count = stats->histogram[0];
    size_t bin = 0;
    while (cumulative_count < rank)
        cumulative_count += stats->histogram[++bin];
    return make_json_ns(fmin(get_bin_midpoint(bin), (double)stats->max_latency));
}

static json_t *describe_latency_stats(const struct latency_stats *stats)
{
    if (!stats->count)
        return json_null();
    return json_pack("{s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o}", "count", (json_int_t)stats->count, "bytes",
                     (json_int_t)stats->bytes, "hit_rate",
                     stats->cached_bytes ? make_json_ratio((double)stats->hit_bytes, (double)stats->cached_bytes)
                                         : json_null(),
                     "mean_ns", make_json_ns(stats->latency / (double)stats->count), "p50_ns",
                     describe_percentile(stats, 50), "p90_ns", describe_percentile(stats, 90), "p99_ns",
                     describe_percentile(stats, 99), "max_ns", make_json_ns((double)stats->max_latency));
}

static void add_buffer_entry(json_t *buffers, const struct buffer_stats *stats)
{
    const struct latency_stats *read = &stats->directions[DIRECTION_READ], *write = &stats->directions[DIRECTION_WRITE];
    if (read->count || write->count)
        json_array_append_new(buffers,
                              json_pack("{s:o, s:I, s:o, s:o}", "name", json_create_sanitized_string(stats->name),
                                        "bytes", (json_int_t)read->bytes + (json_int_t)write->bytes, "read",
                                        describe_latency_stats(read), "write", describe_latency_stats(write)));
}

static json_t *describe_totals(const struct traffic_stats *traffic, enum trace_direction direction)
{
    const struct latency_stats *stats = &traffic->total.directions[direction];
    json_t *result = describe_latency_stats(stats), *stages = json_object();
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        json_object_set_new(stages, trace_get_text(traffic->analysis->trace, TABLE_STAGE, stage),
                            make_json_ns(compute_ratio(stats->stages[stage], (double)stats->count)));
    json_object_set_new(result, "stages_ns", stages);
    return result;
}

static json_t *describe_rates(const struct traffic_stats *traffic, enum trace_direction direction)
{
    json_t *result = json_array();
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        json_array_append_new(
            result, make_json_ratio(traffic->bucket_bytes[direction][i], nw_ns(traffic->analysis->bucket_time)));
    return result;
}

static uint64_t find_outcome_code(const struct trace *trace, const char *name)
{
    uint64_t code = 0;
    while (code < trace->tables[TABLE_OUTCOME].count && strcmp(trace_get_text(trace, TABLE_OUTCOME, code), name) != 0)
        code++;
    return code;
}

static json_t *describe_slowest_txns(const struct traffic_stats *traffic)
{
    const struct trace *trace = traffic->analysis->trace;
    json_t *result = json_array();
    for (const struct trace_txn *txn = traffic->slowest; txn < traffic->slowest + traffic->slowest_count; txn++) {
        size_t longest_stage = 0;
        for (size_t stage = 1; stage < TRACE_STAGES; stage++)
            longest_stage = get_stage_time(txn, stage) > get_stage_time(txn, longest_stage) ? stage : longest_stage;
        json_array_append_new(
            result,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "id",
                      format_json_string("%s#%" PRIu64, trace_get_text(trace, TABLE_MODULE, txn->module), txn->id),
                      "op", json_create_sanitized_string(trace_get_text(trace, TABLE_MEM_OP, txn->op)), "where",
                      json_create_sanitized_string(view_format_site(trace, txn->site).text), "start_ns",
                      make_json_ns((double)txn->entered[0]), "total_ns",
                      make_json_ns((double)(txn->ended - txn->entered[0])), "longest_stage",
                      json_create_sanitized_string(trace_get_text(trace, TABLE_STAGE, longest_stage)),
                      "longest_stage_ns", make_json_ns((double)get_stage_time(txn, longest_stage))));
    }
    return result;
}

static void add_traffic_keys(const struct traffic_stats *traffic, json_t *run)
{
    json_t *buffers = json_array();
    NW_EACH (stats, &traffic->buffers)
        add_buffer_entry(buffers, *stats);
    add_buffer_entry(buffers, &traffic->others);
    add_buffer_entry(buffers, &traffic->unnamed);
    sort_json_array(buffers, "bytes");
    json_object_set_new(run, "buffers", buffers);
    json_object_set_new(run, "traffic",
                        json_pack("{s:o, s:o}", "read", describe_totals(traffic, DIRECTION_READ), "write",
                                  describe_totals(traffic, DIRECTION_WRITE)));
    json_object_set_new(run, "slowest_transactions", describe_slowest_txns(traffic));
    json_object_set_new(run, "hot_address", describe_hot_address(traffic->analysis));
    json_object_set_new(run, "timeline",
                        json_pack("{s:o, s:o, s:o}", "bucket_ns", make_json_ns((double)traffic->analysis->bucket_time),
                                  "read_gb_per_s", describe_rates(traffic, DIRECTION_READ), "write_gb_per_s",
                                  describe_rates(traffic, DIRECTION_WRITE)));
}

void analyze_traffic(struct trace_analysis *analysis, json_t *run)
{
    struct traffic_stats *traffic = nw_alloc(1, sizeof(*traffic));
    traffic->analysis = analysis;
    traffic->unnamed.name = "(no buffer)";
    traffic->others.name = "(other buffers)";
    traffic->by_buffer = nw_alloc(analysis->trace->buffers.count + 1, sizeof(struct buffer_stats *));
    traffic->min_transit_times = nw_alloc(analysis->trace->tables[TABLE_MODULE].count + 1, sizeof(nw_time));
    traffic->min_home_time = traffic->min_round_trip = analysis->min_translation_time = NW_NEVER;
    traffic->miss = find_outcome_code(analysis->trace, "miss");
    traffic->merged = find_outcome_code(analysis->trace, "merged");
    traffic->hit = find_outcome_code(analysis->trace, "hit");
    traffic->uncached = find_outcome_code(analysis->trace, "uncached");
    trace_scan_records(
        analysis->trace,
        &(struct trace_scan){.kinds[TRACE_TXN] = {visit_txn, {0, NW_NEVER}}, .any_order = true, .context = traffic});
    analysis->read_bytes += (double)traffic->total.directions[DIRECTION_READ].bytes;
    analysis->write_bytes += (double)traffic->total.directions[DIRECTION_WRITE].bytes;
    analysis->write_latency = traffic->total.directions[DIRECTION_WRITE].latency;
    analysis->read_latency = traffic->total.directions[DIRECTION_READ].latency;
    struct memory_bottleneck bottleneck = find_memory_bottleneck(analysis);
    if (!bottleneck.saturated || resource_is_uneven(bottleneck.resource)) /* otherwise every address queues */
        find_hot_address(traffic);
    add_traffic_keys(traffic, run);
    NW_EACH (stats, &traffic->buffers)
        free(*stats);
    free(traffic->buffers.at);
    free(traffic->by_buffer);
    free(traffic->min_transit_times);
    free(traffic);
}
