/* A simulation: the modules and links of one netlist, on one wheel. There is no global state. */
#pragma once

#include "model/engine/findings.h"
#include "model/engine/link.h"
#include "model/engine/netlist.h"
#include "model/engine/probe.h"

/* Why a run returned. If two reasons apply, the greater one takes precedence. */
enum nw_stop {
    NW_RUNNING,
    NW_IDLE,   /* no event is pending */
    NW_PAUSED, /* a module or listener returned control to the testbench */
    NW_TIME_LIMIT,
    /* The rest are final: a later run returns them again. */
    NW_HALTED, /* by a fatal finding, or by the testbench */
    NW_TIMED_OUT,
    NW_INTERRUPTED,
};

/* About 53 days: time can be doubled and still not wrap. */
constexpr nw_time NW_END_OF_TIME = UINT64_C(1) << 62;

/* Names main-memory addresses in findings. `resolve` may be null; it returns the name of the buffer that
 * contains `*address`, and replaces `*address` with the offset in that buffer. */
struct nw_address_resolver {
    const char *(*resolve)(void *context, uint64_t *address);
    void *context;
};

/* The start of the state that modules share when they are loosely timed. */
struct nw_loose_timing {
    void (*settle)(struct nw_loose_timing *timing); /* adds its deferred counts to the modules' statistics */
    uint64_t settled_slot;
    bool has_cached_lines; /* a coherent cache has filled a line at some time */
};

struct nw_sim {
    struct nw_wheel wheel;
    enum nw_stop stop;
    nw_time time_limit;   /* no slot that starts after this runs; the testbench may set it */
    uint64_t event_count; /* steps so far */
    uint64_t slice_events;
    uint64_t shuffle_state;             /* a random state, or 0 */
    NW_VEC(struct nw_module *) ordered; /* by step_order_index */
    uint64_t *deferred;                 /* a bit for each of them that is due in the running slot */
    uint32_t deferred_count;
    uint16_t seed; /* the netlist's */

    NW_VEC(struct nw_clock) clocks;
    NW_VEC(struct nw_module *) modules; /* by id */
    NW_VEC(struct nw_link *) links;     /* by id */
    NW_VEC(struct nw_finding) findings;
    NW_VEC(const char *) files; /* of sites, from number 1 */
    NW_VEC(struct nw_library_call) library_calls;
    struct nw_hash_table *library_sites; /* by library call */
    struct nw_address_resolver address_resolver;
    struct nw_loose_timing *loose_timing; /* null in the detailed mode */
    struct nw_probe link_probe, signal_probe;
    struct nw_arena arena;
};

/* Checks and builds a netlist, which may then be freed. On an error, returns null and leaves the
 * message in the netlist. A `shuffle` other than 0 seeds the order in which modules step within a
 * slot; no result may depend on it. */
[[nodiscard]] struct nw_sim *nw_sim_new(struct nw_netlist *netlist, uint64_t shuffle);
void nw_sim_free(struct nw_sim *sim);

/* Returns the link at element `index` of a port, or null if there is none. A single port is element 0. */
const struct nw_link *nw_get_port_link(const struct nw_module *module, const struct nw_port *port, size_t index);

/* The step of an `ordered` module: it defers the class's step to the end of the slot. */
nw_cycle nw_sim_defer_step(struct nw_module *module, nw_cycle now);

/* Runs whole slots until about `max_events` steps are done, and then returns NW_RUNNING. */
enum nw_stop nw_sim_slice(struct nw_sim *sim, uint64_t max_events);

/* Takes effect when the current slot ends. */
static inline void nw_sim_stop(struct nw_sim *sim, enum nw_stop reason)
{
    sim->stop = reason > sim->stop ? reason : sim->stop;
}

/* The start of the last slot that ran, or that of the time limit which stopped it. */
static inline nw_time nw_now(const struct nw_sim *sim)
{
    return (nw_max(sim->wheel.next, 1) - 1) * NW_SLOT_PS;
}

/* Calls each module's `stuck`. For a testbench whose work is unfinished at NW_IDLE. */
void nw_sim_report_stuck(struct nw_sim *sim);
/* After the last run: modules report deferred and unfinished work to their probes. */
void nw_sim_flush_probes(struct nw_sim *sim);

/* Returns null if no module has `path`. */
struct nw_module *nw_sim_find(const struct nw_sim *sim, const char *path);

uint64_t nw_read_stat(struct nw_module *module, const struct nw_stat *stat);
/* Sums the statistics that `name` matches: "class.stat" or "path.stat", where the path may have '*'. */
[[nodiscard]] bool nw_sim_stat(struct nw_sim *sim, const char *name, uint64_t *total, struct nw_error *error);
