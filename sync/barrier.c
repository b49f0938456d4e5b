/* The counting barriers of an MLU chip: one for each cluster, and one for each Union job, whose clusters are
 * consecutive and aligned to their count. A core's scalar pipe blocks from its arrival until its release,
 * so each core has at most one pending arrival. */
#include <stdlib.h>

#include "model/engine/signals.h"
#include "model/engine/sim.h"
#include "model/protocol/sync.h"
#include "sync/classes.h"
#include "sync/ports.h"

enum { SIGNAL_CLUSTER_ARRIVALS, SIGNAL_JOB_ARRIVALS, SIGNAL_SENDER };

struct barrier {
    struct nw_module base;
    struct sync_ins in;
    struct sync_outs out;
    struct sync_msg **arrivals; /* by port */
    uint32_t cores_per_cluster, cluster_latency, job_latency;
    uint64_t cluster_barriers, job_barriers;
    struct nw_probe handed_over, ordered;
};

/* The participants of a barrier: the ports in [first, end) whose core kind is selected by `flag`. */
struct group {
    size_t first, end;
    struct flag_name flag;
};

static bool barrier_setup(struct nw_module *module, struct nw_error *error)
{
    struct barrier *barrier = NW_SELF(module, struct barrier);
    if (barrier->in.count != barrier->out.count || barrier->in.count % barrier->cores_per_cluster)
        return nw_fail(error, "in (%zu ports) and out (%zu ports) must each have %u ports for every cluster",
                       barrier->in.count, barrier->out.count, barrier->cores_per_cluster);
    barrier->arrivals = nw_module_alloc(module, barrier->in.count, struct sync_msg *);
    return check_port_pairs(&barrier->in, &barrier->out, "", error) &&
           check_port_groups(&barrier->in, "cores_per_cluster", barrier->cores_per_cluster, error);
}

static struct group get_group(const struct barrier *barrier, size_t port)
{
    const struct sync_msg *arrival = barrier->arrivals[port];
    size_t port_count =
        (size_t)barrier->cores_per_cluster * (arrival->flag.kind == FLAG_JOB ? arrival->party.clusters : 1);
    size_t first = port - port % port_count;
    return (struct group){first, nw_min(first + port_count, barrier->in.count), arrival->flag};
}

static bool is_memory_core(const struct barrier *barrier, size_t port)
{
    return (port + 1) % barrier->cores_per_cluster == 0;
}

static bool is_participant(const struct barrier *barrier, struct group group, size_t port)
{
    return group.flag.id != (is_memory_core(barrier, port) ? ONLY_MLU_CORES : ONLY_MEMORY_CORES);
}

static bool has_arrived(const struct barrier *barrier, struct group group, size_t port)
{
    const struct sync_msg *arrival = barrier->arrivals[port];
    return arrival && arrival->flag.kind == group.flag.kind && arrival->flag.id == group.flag.id;
}

/* Returns `group.end` if every participant has arrived. */
static size_t find_first_missing_port(const struct barrier *barrier, struct group group)
{
    size_t port = group.first;
    while (port < group.end && (!is_participant(barrier, group, port) || has_arrived(barrier, group, port)))
        port++;
    return port;
}

/* Releases every participant. The origin of `last_arrival` becomes the origin of all the releases. */
static void release_group(struct barrier *barrier, struct group group, const struct sync_msg *last_arrival,
                          nw_cycle now)
{
    struct nw_module *module = &barrier->base;
    struct handover_event handover = {
        .time = nw_time_of(module, now), .consumer = last_arrival->origin, .collected = true};
    struct vector_clock *joined_clock = nullptr;
    for (size_t port = group.first; port < group.end; port++) {
        if (!is_participant(barrier, group, port))
            continue;
        struct sync_msg *arrival = barrier->arrivals[port];
        handover.set = arrival->origin;
        if (arrival != last_arrival)
            nw_fire_probe(module, &barrier->handed_over, &handover);
        order_report_event(
            module, &barrier->ordered,
            (struct order_event){.kind = ORDER_MOVE, .destination = &joined_clock, .source = arrival->clock});
        arrival->clock = nullptr;
        arrival->origin = handover.consumer;
    }
    bool is_job_barrier = group.flag.kind == FLAG_JOB;
    for (size_t port = group.first; port < group.end; port++) {
        if (!is_participant(barrier, group, port))
            continue;
        struct sync_msg *arrival = barrier->arrivals[port];
        order_report_event(
            module, &barrier->ordered,
            (struct order_event){.kind = ORDER_COPY, .destination = &arrival->clock, .source = joined_clock});
        nw_send(&barrier->out.at[port], arrival,
                now + (is_job_barrier ? barrier->job_latency : barrier->cluster_latency));
        barrier->arrivals[port] = nullptr;
    }
    order_report_event(module, &barrier->ordered, (struct order_event){.kind = ORDER_MOVE, .source = joined_clock});
    *(is_job_barrier ? &barrier->job_barriers : &barrier->cluster_barriers) += 1;
}

/* Call before the release. The cores of a released group stay in the signal for its latency. */
static void set_arrival_signals(const struct barrier *barrier, struct group group, size_t sender_port, nw_cycle now)
{
    bool is_job_barrier = group.flag.kind == FLAG_JOB,
         is_complete = find_first_missing_port(barrier, group) == group.end;
    uint64_t signal = NW_ELEMENT(is_job_barrier ? SIGNAL_JOB_ARRIVALS : SIGNAL_CLUSTER_ARRIVALS,
                                 group.first / barrier->cores_per_cluster);
    size_t count = 0;
    for (size_t port = group.first; port < group.end; port++)
        count += has_arrived(barrier, group, port);
    nw_set_signal(&barrier->base, SIGNAL_SENDER, nw_get_sender(&barrier->in.at[sender_port])->id, now);
    nw_set_signal(&barrier->base, signal, is_complete ? 0 : count, now);
    if (is_complete)
        nw_pulse_signal(&barrier->base, signal, count, now,
                        is_job_barrier ? barrier->job_latency : barrier->cluster_latency);
}

/* An arrival is accepted only when the output has a credit for its release. */
static nw_cycle barrier_step(struct nw_module *module, nw_cycle now)
{
    struct barrier *barrier = NW_SELF(module, struct barrier);
    for (size_t port = 0; port < barrier->in.count; port++) {
        if (!nw_ready(&barrier->in.at[port], now) || !nw_can_send(&barrier->out.at[port], now))
            continue;
        barrier->arrivals[port] = nw_take(&barrier->in.at[port], now);
        struct group group = get_group(barrier, port);
        if (nw_is_recorded(module))
            set_arrival_signals(barrier, group, port, now);
        if (find_first_missing_port(barrier, group) == group.end)
            release_group(barrier, group, barrier->arrivals[port], now);
    }
    return NW_NEVER;
}

static const char *get_call_name(struct flag_name flag)
{
    return opcode_names[flag.kind == FLAG_CLUSTER ? OP_SYNC_CLUSTER : OP_SYNC_ALL + flag.id];
}

static const char *get_suggested_fix(const struct barrier *barrier, size_t missing_port, struct flag_name flag)
{
    if (is_memory_core(barrier, missing_port) && flag.id == ALL_CORES)
        return "It counts the Memory Core: call it as often in the memcore program, or use sync_all_ipu(), which "
               "leaves Memory Cores out";
    return "Every core that it counts must call it, equally often";
}

static void barrier_stuck(struct nw_module *module)
{
    const struct barrier *barrier = NW_SELF(module, struct barrier);
    for (size_t port = 0; port < barrier->in.count; port++) {
        if (!barrier->arrivals[port])
            continue;
        struct group group = get_group(barrier, port);
        size_t missing_port = find_first_missing_port(barrier, group), arrived_count = 0, participant_count = 0;
        for (size_t member = group.first; member < group.end; member++) {
            participant_count += is_participant(barrier, group, member);
            arrived_count += has_arrived(barrier, group, member);
        }
        const struct sync_msg *other = barrier->arrivals[missing_port];
        char *missing_core_state = other ? nw_format("waits in %s at line %d", get_call_name(other->flag),
                                                     nw_site_get_location(module->sim, other->site).line)
                                         : nw_format("never reaches it");
        nw_report(module->sim, NW_DEADLOCK, barrier->arrivals[port]->site, other ? other->site : 0,
                  "%.*s is stuck in %s, which %zu of its %zu cores have reached; the %s Core %.*s %s. %s",
                  NW_PARENT(nw_get_sender(&barrier->in.at[port])), get_call_name(group.flag), arrived_count,
                  participant_count, is_memory_core(barrier, missing_port) ? "Memory" : "MLU",
                  NW_PARENT(nw_get_sender(&barrier->in.at[missing_port])), missing_core_state,
                  get_suggested_fix(barrier, missing_port, group.flag));
        free(missing_core_state);
    }
}

const struct nw_class barrier_class = {
    .name = "barrier",
    .help = "An MLU chip's barriers, within a cluster and across a Union job.",
    .size = sizeof(struct barrier),
    .setup = barrier_setup,
    .step = barrier_step,
    .stuck = barrier_stuck,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct barrier, in, sync, "From each core's flags: cluster by cluster, the Memory Core last."),
        NW_PORT(struct barrier, out, sync, "To the flags at the same index.")),
    .params = NW_PARAMS(
        NW_PARAM(struct barrier, cores_per_cluster, NW_COUNT, "5", 2, 9, "Its MLU Cores and its Memory Core."),
        NW_PARAM(struct barrier, cluster_latency, NW_CYCLES, "20", 0, NW_LONGEST_LATENCY, "From a cluster's last arrival to its release."),
        NW_PARAM(struct barrier, job_latency, NW_CYCLES, "150", 0, NW_LONGEST_LATENCY, "The same for a job.")),
    .stats = NW_STATS(
        NW_STAT(struct barrier, cluster_barriers, NW_COUNT, "Releases of a cluster."),
        NW_STAT(struct barrier, job_barriers, NW_COUNT, "Releases of a job.")),
    .signals = NW_SIGNALS(
        [SIGNAL_CLUSTER_ARRIVALS] = NW_SIGNAL("cluster{N}_arrivals", COUNT, "The cores in this cluster's barrier, until their release."),
        [SIGNAL_JOB_ARRIVALS] = NW_SIGNAL("job{N}_arrivals", COUNT, "The same for the job whose first cluster is N."),
        [SIGNAL_SENDER] = NW_SIGNAL("sender", MODULE, "That of the last arrival.")),
    .probes = NW_PROBES(NW_PROBE(struct barrier, handed_over, handover), NW_PROBE(struct barrier, ordered, order)),
    // clang-format on
};
