/* The state of a DMA engine. mte.c runs the pipe and calls the other files: mte_routes.c owns the route table,
 * mte_commands.c the commands to and from GM, mte_flows.c the same under `--fast`, and mte_scratchpad.c the requests
 * between scratchpads. */
#pragma once

#include "model/core/dma/mte.h"
#include "model/core/dma/reshape.h"
#include "model/core/pipe.h"
#include "model/core/unit_flag.h"
#include "model/engine/meter.h"
#include "model/protocol/flow.h"
#include "model/protocol/load.h"

struct route {
    enum space from, to;
    uint32_t sub;                   /* of the destination */
    uint32_t rate, transposed_rate; /* in bytes written per cycle; `transposed_rate` is 0 if it cannot transpose */
    uint32_t port;                  /* index into `req` if it has an end in GM, else into `move` or `local` */
};

/* The source of the route of a `local` port. */
constexpr enum space NO_SOURCE = SPACE_COUNT;

static inline bool route_is_on_chip(const struct route *route)
{
    return route->from != SPACE_GM && route->to != SPACE_GM;
}

/* From GM to GM: the response to each read is sent again as a write. */
static inline bool route_is_relay(const struct route *route)
{
    return route->from == SPACE_GM && route->to == SPACE_GM;
}

/* The send position of an instruction. It iterates over the operand in GM, or else over the destination. */
struct cursor {
    struct pipe_entry *entry; /* null when idle */
    const struct route *route;
    const struct operand *operand;
    uint64_t burst, offset, last_id;
    nw_cycle ready_at;
    nw_time flow_end; /* the latest completion of its loosely timed commands */
    uint16_t last_tag;
    bool is_rate_limited, is_reshaped;
    enum : uint8_t { TABLE_READY, TABLE_NEEDED, TABLE_REQUESTED } table_state; /* of its quantisation parameters */
};

static inline struct copy_region get_cursor_region(const struct cursor *cursor, uint32_t bytes)
{
    return (struct copy_region){(uint32_t)cursor->burst, 1, (uint32_t)cursor->offset, bytes};
}

struct command {
    alignas(NW_CACHE_LINE) struct mem_txn txn;
    struct copy_region region; /* if it is reshaped or has a unit flag */
    uint64_t destination;      /* if it is relayed */
};

constexpr uint32_t MIN_MOVE_REQUEST_LIMIT = 16; /* the limit is `outstanding`, if that is more */

/* A region in flight from one scratchpad to another. */
struct move_request {
    struct scratchpad_request request;
    struct pipe_entry *entry; /* null while it is free */
    struct copy_region region;
    bool is_zero;
    uint8_t *data;
    nw_cycle sent_at;
};

/* Reads the quantisation parameters of a copy. */
struct table_request {
    struct scratchpad_request request;
    struct mte *mte;
    struct parameter_table {
        uint64_t *parameters;
        size_t capacity;
    } *tables; /* for each entry of the pipe's window; null until one is needed */
};

struct flow_route {
    struct flow_path *paths[2]; /* of reads and of writes */
    struct flow_scratchpad scratchpad;
};

struct mte_flows {
    nw_time *tag_free_times; /* a ring of `outstanding` */
    uint32_t next_tag;
    nw_time idle_at;           /* the latest of those times */
    struct flow_route *routes; /* by port */
    struct flow_source {
        const struct pipe_entry *entry;
        struct copy_region region;
    } *tag_sources; /* of each tag's latest command; null if the engine has no unit flags */
};

struct mte_counts {
    uint64_t command_count, reads[3], read_bytes, write_bytes, moved_bytes, prefetch_bytes;
};

struct mte {
    struct nw_module base;
    struct pipe pipe;
    struct mem_rsp_ins rsp;
    struct mem_req_outs req;
    struct piece_ins moved;
    struct piece_outs move;
    struct instr_out nd_start;
    struct instr_in nd_done;
    struct pipe_entry *nd_entry; /* the instruction in the N-dimensional DMA, which blocks later ones */
    struct cursor copy, prefetch;
    struct command *commands; /* by tag */
    uint16_t *free_tags;
    uint32_t free_count;
    uint32_t active_copy_count; /* started and not complete */
    nw_cycle fuse_at;           /* when the last copy allowed the next instruction to start */
    nw_cycle ahead_until;       /* the last future cycle for which a request has been sent */
    nw_cycle scheduled_wake;
    struct nw_meter rate_meter;
    struct {
        struct route *at;
        size_t count;
    } routes;
    const struct route *relay;       /* or null */
    struct mte_flows *flows;         /* null in the detailed mode */
    struct mem_queue relayed_writes; /* writes whose data has been read */

    uint32_t outstanding, decode_cycles, burst_cycles, latency, nz_rate, nz_latency, convert_rate;
    bool early_start, fuse, long_unaligned;
    struct mte_counts sent_counts;
    uint64_t fused;
    uint32_t move_request_count; /* of `move_requests` that have ever been used */
    struct load_stall stall;
    nw_cycle window_stall_cycles, move_stall_cycles;
    nw_time command_time; /* summed over its commands */
    struct nw_probe finished;
    struct unit_flag_port unit;

    struct mte_counts reported_counts; /* `sent_counts`, without the requests of future cycles */
    const char *routes_text;
    struct move_request *move_requests;
    struct piece_outs local;
    struct piece_ins local_done;
    struct table_request table_request;
};

static inline struct piece_out *mte_get_move_port(const struct mte *mte, const struct route *route)
{
    return &(route->from == NO_SOURCE ? &mte->local : &mte->move)->at[route->port];
}

/* Whether the unit flag lets a copy read `region`. */
static inline bool mte_can_read_source(const struct mte *mte, const struct instr *copy, struct copy_region region)
{
    return !copy->unit_flag ||
           unit_flag_can_access(&mte->unit, copy->copy.unit, reshape_get_source_span(copy, region).end);
}

static inline uint32_t mte_get_latency(const struct mte *mte, const struct instr *instr)
{
    return mte->latency + (instr->copy.nz ? mte->nz_latency : 0);
}

static inline void mte_finish_command(struct mte *mte, struct mem_txn *txn, nw_cycle now)
{
    mem_finish_txn(&mte->base, &mte->finished, txn, now);
    mte->command_time += txn->ended - txn->entered[STAGE_ISSUE];
}

/* Counts `multiplier` such commands; -1 undoes that. */
static inline void mte_add_command_counts(struct mte_counts *counts, enum mem_op op, uint64_t address, uint32_t bytes,
                                          int64_t multiplier)
{
    counts->command_count += multiplier;
    if (op == MEM_READ) {
        counts->reads[nw_find_highest_bit(mem_compute_span(address, bytes, MEM_SECTOR) / MEM_SECTOR)] += multiplier;
        counts->read_bytes += multiplier * bytes;
    } else {
        *(op == MEM_PREFETCH ? &counts->prefetch_bytes : &counts->write_bytes) += multiplier * bytes;
    }
}

static inline enum mem_op mte_get_command_op(const struct route *route, const struct instr *instr)
{
    if (route->from == SPACE_GM)
        return instr->op == OP_PREFETCH ? MEM_PREFETCH : MEM_READ;
    return instr->atomic ? MEM_REDUCE : MEM_WRITE;
}

/* These three describe the next command of `cursor`. */
static inline uint64_t mte_get_command_address(const struct cursor *cursor)
{
    return cursor->operand->address + cursor->burst * cursor->operand->stride + cursor->offset;
}

static inline uint64_t mte_get_relay_destination(const struct cursor *cursor)
{
    const struct operand *to = &cursor->entry->instr->to;
    return to->address + cursor->burst * to->stride + cursor->offset;
}

static inline uint32_t mte_get_command_bytes(const struct mte *mte, const struct cursor *cursor)
{
    uint64_t address = mte_get_command_address(cursor), start = address - cursor->offset;
    uint64_t bytes = mte_compute_command_bytes(address, start + cursor->operand->bytes);
    if (!mte->long_unaligned && start % MEM_SECTOR)
        bytes = nw_min(bytes, MEM_SECTOR - address % MEM_SECTOR);
    if (nw_unlikely(cursor->route == mte->relay))
        bytes = nw_min(bytes, MEM_LINE - mte_get_relay_destination(cursor) % MEM_LINE);
    return (uint32_t)bytes;
}

/* Sets the fields that all commands of `instr` share. */
static inline void mte_describe_command(const struct mte *mte, const struct instr *instr, struct mem_txn *txn)
{
    txn->hint = instr->copy.hint;
    txn->flags = MEM_DMA | (instr->shareable ? MEM_SHAREABLE : 0);
    txn->combine = instr->copy.combine;
    txn->dtype = instr->copy.atomic_dtype;
    txn->site = instr->site;
    txn->instr = instr->number;
    txn->requester = instr->atomic ? mte->base.id + 1 : 0;
}

/* mte_routes.c */

[[nodiscard]] bool mte_parse_routes(struct mte *mte, struct nw_error *error);
/* Returns null if there is none. A prefetch uses the first route from GM. */
const struct route *mte_find_route(const struct mte *mte, const struct instr *instr);
/* Returns null if no `local` port reaches `space`. */
const struct route *mte_find_local_route(const struct mte *mte, enum space space);
/* In bytes written per cycle. */
uint32_t mte_compute_rate(const struct mte *mte, const struct route *route, const struct instr *copy);

/* mte_commands.c */

/* The commands that `operand` needs beyond those of line-aligned bursts. */
uint32_t mte_count_extra_commands(const struct operand *operand);
/* Sends the next command and advances `cursor`. Returns false if it must wait for a wake. `cycle` may be in the
 * future only if the link will have a credit then. */
[[nodiscard]] bool mte_send_command(struct mte *mte, struct cursor *cursor, nw_cycle cycle);
/* Finishes a relayed read, and queues a write of its data in `relayed_writes`. */
void mte_relay_read(struct mte *mte, struct mem_txn *txn, nw_cycle now);
/* Subtracts from `reported_counts` the commands sent for `first_cycle` or later. */
void mte_discount_commands(struct mte *mte, nw_cycle first_cycle);

/* mte_flows.c */

void mte_create_flows(struct mte *mte);
/* Sends commands from the next tag on, which must be free, and advances `cursor` past the end of their bursts. It may
 * also just set `cursor->ready_at`, for a page walk. Returns false if the next command must be sent as a message. */
[[nodiscard]] bool mte_send_flow_batch(struct mte *mte, struct cursor *cursor, nw_cycle now);

/* mte_scratchpad.c */

/* The counterparts of the functions for commands. Only the cursor `copy` sends move requests. */
[[nodiscard]] bool mte_send_move_request(struct mte *mte, nw_cycle cycle);
/* Requests the quantisation parameters of the cursor `copy`, once the link has a credit. */
void mte_request_table(struct mte *mte, nw_cycle now);
void mte_discount_move_requests(struct mte *mte, nw_cycle first_cycle);
/* Frees a completed request, and returns the entry of its instruction. */
struct pipe_entry *mte_finish_move_request(struct scratchpad_request *request);
