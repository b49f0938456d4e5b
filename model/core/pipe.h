/* The logic common to all pipes: instructions start and retire in order, and flags, barriers and OP_BUSY
 * execute here. A module embeds a `struct pipe`, and executes the other instructions. */
#pragma once

#include "model/protocol/sync.h"

/* An instruction between its start and its retirement. */
struct pipe_entry {
    struct instr *instr;
    nw_cycle start_cycle;
    nw_cycle done_at;           /* NW_NEVER until known */
    nw_cycle min_done_at;       /* for the module: the end of the requests that get no response */
    uint32_t outstanding_count; /* for the module: requests without a response */
    bool is_fully_sent;         /* for the module: all requests have been sent */
};

struct pipe {
    struct instr_in queue;
    struct sync_in grant;
    struct sync_out sync;
    struct pipe_entry *entries; /* a ring buffer of `window` entries */
    uint32_t window, oldest_index, entry_count;
    uint32_t started_count; /* instructions started so far */
    enum pipe_id id;
    struct pipe_entry *blocking_entry; /* a wait or barrier that blocks later instructions */
    nw_cycle free_at;                  /* when the next instruction may start */
    nw_cycle busy_until;
    uint64_t instructions, busy_cycles, wait_cycles;
    bool in_order; /* its instructions need no barrier between them */
    bool is_unit;  /* it executes for another pipe, which owns the instructions; `sync` signals each completion */
    struct nw_probe retired, ordered;
};

/* The common prefix of the state of every pipe module. */
struct pipe_module {
    struct nw_module base;
    struct pipe pipe;
};

/* Reports `instr` as illegal, with a printf format and its arguments. Evaluates to false. */
#define REPORT_ILLEGAL(module, instr, ...) (nw_report((module)->sim, NW_ILLEGAL, (instr)->site, 0, __VA_ARGS__), false)

/* Returns null if `module` is not a pipe. */
struct pipe *get_module_pipe(struct nw_module *module);

void pipe_setup(struct nw_module *module, struct pipe *pipe);

static inline struct pipe_entry *pipe_get_entry(const struct pipe *pipe, uint32_t age)
{
    uint32_t index = pipe->oldest_index + age;
    return &pipe->entries[index < pipe->window ? index : index - pipe->window];
}

void pipe_retire_slow_path(struct nw_module *module, struct pipe *pipe, nw_cycle now);

/* Receives grants, and retires completed instructions. A set takes effect when it retires. */
static inline void pipe_retire_completed(struct nw_module *module, struct pipe *pipe, nw_cycle now)
{
    if (nw_ready(&pipe->grant, now) || (pipe->entry_count && pipe->entries[pipe->oldest_index].done_at <= now))
        pipe_retire_slow_path(module, pipe, now);
}

/* The `abandon` callback of every pipe class. */
void pipe_abandon(struct nw_module *module);

/* Whether the pipe can start an instruction. If not, pipe_get_next_wake or a link wakes it. */
bool pipe_can_start(struct pipe *pipe, nw_cycle now);

/* Returns the entry if the module must execute `instr` and then set `done_at`; otherwise null. */
struct pipe_entry *pipe_start_instruction(struct nw_module *module, struct pipe *pipe, struct instr *instr,
                                          nw_cycle now);

/* The same for the head of the issue queue. Returns null if the queue is empty or the pipe is not ready. */
static inline struct pipe_entry *pipe_start_queued(struct nw_module *module, struct pipe *pipe, nw_cycle now)
{
    bool can_start = nw_ready(&pipe->queue, now) && pipe_can_start(pipe, now);
    return can_start ? pipe_start_instruction(module, pipe, nw_take(&pipe->queue, now), now) : nullptr;
}

/* The next cycle in which the pipe can retire or, if `has_pending_instruction`, start an instruction. */
static inline nw_cycle pipe_get_next_wake(const struct pipe *pipe, nw_cycle now, bool has_pending_instruction)
{
    nw_cycle done_at = pipe->entry_count ? pipe->entries[pipe->oldest_index].done_at : NW_NEVER;
    return nw_min(done_at > now ? done_at : NW_NEVER,
                  has_pending_instruction && pipe->free_at > now ? pipe->free_at : NW_NEVER);
}

/* Parts of a class descriptor. */
// clang-format off
#define PIPE_SYNC_PORTS(type)                                                             \
    NW_PORT_AS("sync", type, pipe.sync, sync, 0, "Sets and waits, to the core's flags."), \
    NW_PORT_AS("grant", type, pipe.grant, sync, NW_OPTIONAL, "Granted waits. A unit of another pipe has none.")

#define PIPE_PORTS(type)                                                                            \
    NW_PORT_AS("queue", type, pipe.queue, instr, 0, "Instructions; this link is the issue queue."), \
    PIPE_SYNC_PORTS(type)

#define PIPE_STATS(type)                                                                        \
    NW_STAT_AS("instructions", type, pipe.instructions, NW_COUNT, "Instructions that it ran."), \
    NW_STAT_AS("busy_cycles", type, pipe.busy_cycles, NW_CYCLES, "Time with work under way."),  \
    NW_STAT_AS("wait_cycles", type, pipe.wait_cycles, NW_CYCLES, "Time blocked by a flag or barrier.")

#define PIPE_IN_ORDER(type, default_value) \
    NW_SWITCH_AS("in_order", type, pipe.in_order, default_value, "Its instructions need no pipe_barrier between them.")

#define PIPE_PROBES(type) NW_PROBE(type, pipe.retired, instr), NW_PROBE(type, pipe.ordered, order)
// clang-format on
