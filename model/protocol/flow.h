/* The loosely timed path of `--fast`. A DMA engine passes a batch of commands down a chain of calls, which moves their
 * bytes at once and returns their times, so a command costs no event.
 *
 * The modules and links to a memory and back are reduced once to a path: a latency, the resources that the data
 * occupies, and a stage for each module that must see the commands. A resource serves commands in the order of the
 * calls, and all of them are reserved from the same time, so the busiest one decides when a command completes. Only its
 * waits in a network's switches are added to that. */
#pragma once

#include "model/protocol/mem.h"

constexpr int FLOW_BATCH_SIZE = 32;
constexpr int FLOW_MAX_STAGES = 3;
constexpr int FLOW_FRACTION_BITS = 10; /* of a time per byte, in picoseconds */

/* It completes `latency` after the later of `start` and its issue. */
struct flow_command {
    uint64_t address, offset; /* as in a mem_txn, like `data` and `bytes` */
    struct mem_data *data;
    struct flow_path *path;
    nw_time start; /* when the last of its resources is free */
    nw_time latency;
    uint32_t bytes, payload;
};

/* What the commands of a batch share. */
struct flow_batch {
    nw_time now;
    bool is_write;
    bool has_whole_lines; /* the payload and the range of every command are a line */
    bool can_retry;       /* an SMMU may refuse the first command until its page walk ends */
    nw_time retry_at;     /* that time, or 0 */
    struct mem_txn txn;   /* its operation and attributes; a stage may overwrite its range and `data` */
};

/* Consecutive commands, at one stage of their paths. */
struct flow_span {
    struct flow_command *first, *end;
};

/* Serves the commands in order, and adds to their times. Returns the first that must be sent as a message instead, or
 * `span.end`. No byte has changed for that command or a later one. */
typedef struct flow_command *flow_serve_fn(struct flow_batch *batch, struct flow_span span, unsigned stage);

struct flow_stage {
    flow_serve_fn *serve; /* null if the path leads to no memory */
    void *state;
};

struct flow_resource {
    nw_time *free_at;
    uint32_t line_time, min_time; /* a command occupies it in proportion to its payload, but at least for the latter */
};

/* A statistic that grows by 1 for each `unit_bytes` of payload or, if that is 0, for each command. */
struct flow_counter {
    uint64_t *total;
    uint32_t unit_bytes;
};

/* A command waits for the busiest resource of each group. */
enum flow_group {
    FLOW_OVERLAPPING,     /* that wait overlaps the one for memory */
    FLOW_REQUEST_NETWORK, /* this and the next are behind unrelated messages, so they are added */
    FLOW_RESPONSE_NETWORK,
    FLOW_GROUP_COUNT,
};

struct flow_path {
    struct flow_path *next; /* of the simulation */
    struct flow_counter *counters;
    struct flow_stage stages[FLOW_MAX_STAGES];
    nw_time latency;
    uint64_t command_count, payload_bytes; /* not yet added to `counters` */
    uint32_t line_latency;                 /* added in proportion to the payload, where the last byte is awaited */
    uint16_t stage_signature;              /* equal if the stages have the same functions */
    uint16_t counter_count;
    uint8_t group_ends[FLOW_GROUP_COUNT]; /* in `resources` */
    bool passes_address_agent;            /* one that has the sender's address map */
    struct flow_resource resources[];
};

/* The scratchpad at a DMA engine's end of a path. */
struct flow_scratchpad {
    struct nw_store *store;
    uint32_t byte_time;
};

/* The argument of a class's `plan_flow`, which describes the passage of a message through a module. */
struct flow_plan {
    const struct nw_link *link; /* by which the message arrives */
    bool is_write, is_response;
    uint32_t source, target;
    const char *windows; /* the address map that chose `target`, or null */

    const struct nw_link *next_link;   /* the callback sets this, unless the path ends */
    const struct nw_link *return_link; /* by which the response leaves a bus interface for the sender */
    struct flow_scratchpad scratchpad;
    struct flow_memory *memory; /* that responds, if it is not a cache */
    struct flow_path *path;
    unsigned stage_count;
    bool is_complete; /* its last stage serves the commands, or passes them to other paths */
    NW_VEC(struct flow_resource) resources[FLOW_GROUP_COUNT];
    NW_VEC(struct flow_counter) counters;
};

static inline bool flow_has_payload(const struct flow_plan *plan)
{
    return plan->is_write != plan->is_response;
}

/* A resource that carries `width` bytes per cycle, and passes a message on after its last byte. */
struct flow_port {
    const struct nw_link *link; /* identifies it */
    uint32_t width;
    uint16_t min_bytes, overhead_bytes;
    bool is_cut_through;  /* or already after its first */
    bool is_payload_free; /* the message has no payload here, and queues behind those that have */
    bool is_switched;     /* unrelated messages join and leave here, so the wait for it adds to other waits */
    double lost_share;    /* of its rate, when it is saturated */
};

uint32_t flow_compute_byte_time(const struct nw_module *module, uint32_t width);
void flow_add_latency(struct flow_plan *plan, const struct nw_module *module, nw_cycle cycles);
void flow_add_port(struct flow_plan *plan, const struct nw_module *module, struct flow_port port);
void flow_add_counter(struct flow_plan *plan, uint64_t *total, uint32_t unit_bytes);
void flow_add_stage(struct flow_plan *plan, flow_serve_fn *serve, void *state);
/* Adds the last stage. The path continues with the response on `response_link`, which may be null. */
void flow_add_responder(struct flow_plan *plan, flow_serve_fn *serve, void *state, const struct nw_link *response_link);

/* Follows a request from `plan->link`, and then its response. The path lasts as long as the simulation. */
struct flow_path *flow_plan_path(struct flow_plan *plan);

/* Calls `stage` of each command's path. The commands must have the same `stage_signature`. */
static inline struct flow_command *flow_serve_stage(struct flow_batch *batch, struct flow_span span, unsigned stage)
{
    flow_serve_fn *serve = span.first < span.end ? span.first->path->stages[stage].serve : nullptr;
    return serve ? serve(batch, span, stage) : span.first;
}

/* Occupies a resource for `duration`, and returns the time at which that begins. */
static inline nw_time flow_reserve(nw_time *free_at, nw_time now, nw_time duration)
{
    nw_time start = nw_max(*free_at, now);
    *free_at = start + duration;
    return start;
}

static inline nw_time flow_compute_transfer_time(uint32_t byte_time, uint32_t bytes)
{
    return (uint64_t)byte_time * bytes >> FLOW_FRACTION_BITS;
}

/* Adds the latency and the resources of its path to each command, once it has been served. */
void flow_cross_paths(const struct flow_batch *batch, struct flow_span span);

static inline struct flow_command flow_make_command(enum mem_op op, uint64_t address, uint32_t bytes,
                                                    struct flow_path *path)
{
    uint32_t payload = op == MEM_READ       ? mem_compute_span(address, bytes, MEM_SECTOR)
                       : op == MEM_PREFETCH ? 0
                                            : mem_compute_span(address, bytes, MEM_BEAT);
    return (struct flow_command){address, address, .path = path, .bytes = bytes, .payload = payload};
}

/* Returns `command` as a transaction, for code that also serves messages. It then owns the data. */
static inline struct mem_txn *flow_load_txn(struct flow_batch *batch, const struct flow_command *command)
{
    batch->txn.address = command->address;
    batch->txn.offset = command->offset;
    batch->txn.data = command->data;
    batch->txn.bytes = (uint16_t)command->bytes;
    return &batch->txn;
}

/* Makes the DMA engines of `sim` loosely timed. Fails if a module on their paths has no `plan_flow`. */
[[nodiscard]] bool flow_enable(struct nw_sim *sim, struct nw_error *error);
