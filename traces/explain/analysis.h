/* The results of the passes over a trace. Their size does not depend on the length of the run. */
#pragma once

#include "traces/explain/footprint.h"
#include "traces/explain/formatting.h"
#include "traces/explain/json_helpers.h"

constexpr int BUCKET_COUNT = 200;
constexpr int MAX_WHAT_IFS = 16;
constexpr int LINE_BYTES = 512; /* the most that one command carries */

/* What an interval of the critical path was spent on. */
enum time_category {
    CATEGORY_RUN,   /* an instruction was executing */
    CATEGORY_ISSUE, /* it was being fetched, issued or sent to its pipe */
    CATEGORY_COUNT,
};

constexpr int TRANSLATING_STAGE = 1;
constexpr int TRANSIT_STAGE = 2;                      /* through the fabric, to a home */
constexpr int RETURN_STAGE = TRACE_SERVING_STAGE + 1; /* and back */

/* The transactions that one source line sent from one kind of pipe. Times are sums. */
struct flow_stats {
    uint64_t commands, bytes;
    double latency, stages[TRACE_STAGES];
    nw_time min_stage_times[TRACE_STAGES];
    double hot_delay; /* the latency above the minimum of commands to hot addresses */
};

/* Pseudo-opcodes. */
constexpr int LINE_LAUNCH = -1;
constexpr int LINE_NONE = -2;

/* One kind of instruction at one source line, on all cores. */
struct line_stats {
    uint64_t site, pipe;
    int64_t op;
    size_t index;
    enum trace_role role;
    struct flow_stats *flow;
    bool accesses_gm, reads_gm;
    bool moves_on_chip;   /* from one of a core's memories to another */
    bool has_only_shapes; /* a copy in a run with `--fast`, whose flow is estimated and has no stages */
    bool is_barrier;      /* or a wait for a cross-core barrier */
    bool is_host_copy;    /* a copy that an MLU's host requested */
    bool is_cross_core;   /* a wait on other cores, or a program's end: no change within a core removes it */
    bool is_redundant;    /* a wait or barrier that orders nothing */
    uint64_t count, extra_commands;
    uint64_t subsumed_count; /* of a barrier: how often only scalar work lay before the next, or the program's end */
    uint64_t idle_starts;    /* instructions that started with no work in flight on their pipe */
    double time, conflict_time, fetch_time; /* sums; the last two are included in `time` */
    /* For SIMT threads, whose `extra_commands` counts the lines added by uncoalesced accesses. */
    double memory_stall_time; /* the part of `time` stalled only on GM */
    uint64_t memory_lines, conflict_site, scatter_site;
    nw_time critical[CATEGORY_COUNT];
    double scale[MAX_WHAT_IFS]; /* factor on its time in each what-if; 0 removes a wait or barrier */
};

struct core_stats {
    const char *name, *kind; /* cores of one `kind` are reported together */
    size_t index, pipe_count;
    struct pipe_usage *scalar;
    nw_time run_time;
};

struct wait_stats {
    struct line_stats *line;
    struct trace_flag_name flag;
    const struct pipe_usage *queue; /* for an issue stall: the pipe whose queue was full */
    nw_time time;
};

/* The usage of one pipe of one core. */
struct pipe_usage {
    uint64_t module, pipe;
    struct core_stats *core;
    size_t pipe_index; /* among its core's pipes */
    bool accesses_gm;
    uint64_t in_flight;  /* instructions in flight */
    size_t current_wait; /* 1 + the index of the current wait in `waits`, or 0 */
    nw_time last_update, busy, waiting;
    double memory_stall_time; /* the part of `busy` stalled only on GM */
    NW_VEC(struct wait_stats) waits;
    double busy_buckets[BUCKET_COUNT], waiting_buckets[BUCKET_COUNT];
};

/* Accumulates the length of a union of intervals. */
struct interval_union {
    uint64_t open_count;
    nw_time last_update, total;
};

/* A component of the chip that has a peak rate. */
struct resource_instance {
    const char *kind, *name;
    uint64_t module, amount;
    nw_time time; /* the duration of `amount` at the peak rate */
    nw_time queue_time;
    uint64_t max_amount; /* of a parameter; 0 if it is unknown */
};

/* All instances of one kind and module class. */
struct resource {
    const char *kind, *class;
    const struct resource_instance *busiest;
    size_t count;
    double amount, time, queue_time;
};

struct hot_address {
    uint64_t site;                              /* of one of its commands */
    uint64_t address, home, waits, other_count; /* `other_count` counts further hot addresses */
    double wait, latency;                       /* means */
    nw_time idle_latency;                       /* the latency without queueing */
};

/* The reads that missed. `time` is the sum of their service times. */
struct miss_stats {
    double count, time;
    nw_time min_time;
};

struct trace_analysis {
    struct trace *trace;
    const json_t *stats; /* of the summary; may be null */
    nw_time end, bucket_time;
    bool is_fast;      /* it ran with `--fast` */
    bool is_clean_run; /* the run ended normally, with no error and a complete trace */
    bool is_mlu;       /* it has a pipe of class `compute`: programs use BANG C's terms, and copies run one at a time */

    void *line_tree, *flow_tree; /* tsearch trees */
    NW_VEC(struct line_stats *) lines;
    NW_VEC(struct core_stats *) cores;
    NW_VEC(struct pipe_usage *) pipe_usages;
    struct pipe_usage **usage_by_module; /* by module */
    uint64_t task_count;
    struct interval_union running, copying; /* programs; instructions that touch GM */

    NW_VEC(struct resource_instance) instances;
    NW_VEC(struct resource) resources;

    struct trace_txn last_txn; /* the last transaction to end within the run */
    double read_bytes, write_bytes, read_latency, write_latency;
    struct footprint footprints[TRACE_DIRECTIONS]; /* of programs */
    struct miss_stats misses;
    struct hot_address hot;
    nw_time min_translation_time; /* of any command; even if all miss the TLB, a page walk's own reads do not */
    struct nw_arena arena;
};

/* analysis.c */

void analysis_init(struct trace_analysis *analysis, struct trace *trace, nw_time end);
void analysis_release(struct trace_analysis *analysis);
/* Each of these creates its result on first use. */
struct line_stats *analysis_get_line(struct trace_analysis *analysis, uint64_t site, uint64_t pipe, int64_t op);
struct flow_stats *analysis_get_flow(struct trace_analysis *analysis, uint64_t site, uint64_t pipe);
/* Returns the flow of all SIMT threads, whose commands have the sites of their kernel and not of their fork. */
struct flow_stats *analysis_get_thread_flow(struct trace_analysis *analysis);
struct pipe_usage *analysis_get_pipe_usage(struct trace_analysis *analysis, uint64_t module);

/* Returns the denominator of utilization: the time in which programs ran, or without programs, the whole run. */
nw_time analysis_get_active_time(const struct trace_analysis *analysis);
/* Adds `weight` for each picosecond from `from` to `to` to the bucket that contains it. */
void analysis_add_to_buckets(const struct trace_analysis *analysis, double *buckets, nw_time from, nw_time to,
                             double weight);
/* Returns the clock period of `module`, rounded up. */
nw_time analysis_get_clock_period(const struct trace_analysis *analysis, uint64_t module);
/* Returns the time for which `instr` was stalled by its unit flag. */
nw_time analysis_get_unit_flag_stall(const struct trace_analysis *analysis, const struct trace_instr *instr);
bool analysis_has_class(const struct trace_analysis *analysis, uint64_t module, const char *class);
/* Returns the value of "class.parameter", or 0 if the trace lacks it. */
double analysis_get_param(const struct trace_analysis *analysis, const char *name);
/* Counts the cores of the kind of `core` that ran a program. */
size_t analysis_count_used_cores(const struct trace_analysis *analysis, const struct core_stats *core);
/* The same, as a share of those on the chip. */
double analysis_compute_used_core_share(const struct trace_analysis *analysis, const struct core_stats *core);
/* Whether `module` belongs to a copy engine of the host. */
bool analysis_is_copy_engine(const struct trace_analysis *analysis, uint64_t module);
nw_time flow_compute_min_latency(const struct flow_stats *flow);
const char *line_get_instruction_name(const struct trace_analysis *analysis, const struct line_stats *line);
json_t *line_describe_site(const struct trace_analysis *analysis, const struct line_stats *line);

static inline void interval_union_update(struct interval_union *coverage, bool opens, nw_time now)
{
    coverage->total += coverage->open_count ? now - coverage->last_update : 0;
    coverage->last_update = now;
    coverage->open_count += opens ? 1 : -(uint64_t)(coverage->open_count > 0);
}

/* Whether `line` is a copy or a scalar access, all of whose time is spent on GM. */
static inline bool line_is_memory(const struct line_stats *line)
{
    return line->accesses_gm && line->flow->commands;
}

static inline double line_compute_memory_share(const struct line_stats *line)
{
    return line_is_memory(line) ? 1 : line->flow->commands ? compute_ratio(line->memory_stall_time, line->time) : 0;
}

/* dependency_pass.c */

/* Fills in the lines, their critical path times, and the pipe usages. */
void compute_critical_path(struct trace_analysis *analysis);
/* Sets `times` to the run's duration in each what-if, with each line's time scaled. */
void compute_what_if_times(struct trace_analysis *analysis, double times[MAX_WHAT_IFS]);

/* pipe_usage.c */

void pipe_usage_begin_instr(struct trace_analysis *analysis, struct pipe_usage *usage, struct line_stats *line,
                            const struct trace_instr *instr, nw_time now);
void pipe_usage_end_instr(struct trace_analysis *analysis, struct pipe_usage *usage, struct line_stats *line,
                          const struct trace_instr *instr, nw_time now);
/* Records issue time for `scalar`, which has no record of it: a stall on the full `queue`, or if that is null, busy
 * time. */
void pipe_usage_add_issue_time(struct trace_analysis *analysis, struct pipe_usage *scalar,
                               const struct pipe_usage *queue, nw_time from, nw_time to);
json_t *describe_pipe_usages(const struct trace_analysis *analysis);
json_t *describe_pipe_timelines(const struct trace_analysis *analysis);

/* traffic.c: fills in the flows and the hot address, and adds its keys to `run`. */
void analyze_traffic(struct trace_analysis *analysis, json_t *run);

/* copy_shapes.c: fills in the flows and footprints of copies that have no transactions. */

void count_copy_shape(struct trace_analysis *analysis, struct line_stats *line, const struct trace_instr *copy);
/* Call after read_resources. */
void estimate_copy_latencies(struct trace_analysis *analysis);

/* redundant_syncs.c: sets `is_redundant` in the lines. */
void find_redundant_syncs(struct trace_analysis *analysis);

/* resources.c */

void read_resources(struct trace_analysis *analysis);
bool resource_has_kind(const struct resource *resource, const char *kind);
/* Whether `resource` is on the data path to or from GM. */
bool resource_is_memory(const struct resource *resource);
/* Whether its busiest instance has more than twice the mean load. */
bool resource_is_uneven(const struct resource *resource);
bool resource_is_dram(const struct resource *resource);
bool resource_has_instance(const struct trace_analysis *analysis, const struct resource *resource,
                           const struct resource_instance *instance);
/* Returns the amount per nanosecond with every instance at its peak. */
double resource_compute_peak_rate(const struct resource *resource);
/* Returns the share of the peers of its busiest instance that have a significant load. */
double resource_compute_used_share(const struct trace_analysis *analysis, const struct resource *resource);
/* Whether `instance` is the limit on the outstanding commands of a pipe of the kind `pipe`. */
bool instance_is_command_limit(const struct trace_analysis *analysis, const struct resource_instance *instance,
                               uint64_t pipe);

/* The memory resource that limits copies the most. */
struct memory_bottleneck {
    const struct resource *resource; /* null if no memory resource was used */
    double utilization;              /* of its busiest instance, while copies were in flight */
    bool saturated;                  /* more commands in flight would only queue */
};
struct memory_bottleneck find_memory_bottleneck(const struct trace_analysis *analysis);

/* A DRAM queue of this depth can keep a channel's banks busy. If it is full, the access pattern is the cause. */
constexpr uint64_t MIN_DRAM_QUEUE = 16;

/* The buffer or credit-limited link that caps the rate below what the memory resources allow. */
struct declared_limit {
    const struct resource *resource; /* null if there is none */
    double utilization;              /* of its busiest instance, relative to the time in which copies were in flight */
};
struct declared_limit find_declared_limit(const struct trace_analysis *analysis);

/* Returns its `label`, the `name` of its busiest instance, and their statistics. */
json_t *describe_resource(const struct trace_analysis *analysis, const struct resource *resource);
void add_resource_keys(const struct trace_analysis *analysis, json_t *run);

/* roofline.c */

/* Traffic that a kernel could avoid is significant from this share on. */
constexpr double MIN_AVOIDABLE_SHARE = 0.1;

struct traffic_breakdown {
    double footprint_bytes; /* the distinct sectors read, plus those written */
    double repeated_bytes;  /* of reads of a sector after its first */
    double dram_bytes;      /* read and written */
    double refetched_bytes; /* the repeats that reached DRAM */
    double unused_bytes;    /* read from DRAM only because they share a sector or line with requested bytes */
    double l2_bytes;        /* the capacity for data; 0 if there is none or it is unknown */
};
struct traffic_breakdown break_down_traffic(const struct trace_analysis *analysis);
json_t *describe_roofline(const struct trace_analysis *analysis);

/* causes.c */

json_t *describe_critical_path(const struct trace_analysis *analysis);

/* advice.c: `run` must already have all the other keys. */
json_t *generate_advice(struct trace_analysis *analysis, const json_t *run);
