/* Events for the checker. Modules report how the happens-before order propagates, and do not interpret it.
 *
 * A vector clock is the checker's record of everything that happened before some point. It travels in
 * instructions and sync messages, has one owner, and is null when there is no listener. */
#pragma once

#include "model/protocol/instr.h"

struct order_event {
    enum {
        ORDER_RELEASE, /* merges the pipe's clock and started work into `*destination`, for the set `instr` if any */
        ORDER_ACQUIRE, /* merges `source` into the pipe's clock, and consumes it */
        ORDER_START,   /* the same, as `instr` begins to access its operands */
        ORDER_COPY,    /* merges `source` into `*destination` */
        ORDER_MOVE,    /* the same, and consumes `source`; `destination` may be null */
        ORDER_ISSUE,   /* an issue_event: the scalar pipe issues `instr`, which has no operands */
        ORDER_ARRIVE,  /* a counter_event: the set with the clock `source` joins the queue */
        ORDER_TAKE,    /* a counter_event: that set leaves the queue, as with ORDER_MOVE */
    } kind;
    struct vector_clock **destination, *source;
    const struct instr *instr;
};
extern const struct nw_topic order_topic;

static inline void order_report_event(const struct nw_module *module, const struct nw_probe *probe,
                                      struct order_event event)
{
    nw_fire_probe(module, probe, &event);
}

struct issue_event {
    struct order_event order; /* for a cross-core set, `destination` is its clock */
    /* For that set: how many instructions each pipe has dequeued, under any timing, by the depth of its queue. */
    uint64_t dequeued_counts[PIPE_COUNT];
};

/* A change of a queue of sets that may have several senders. */
struct counter_event {
    struct order_event order;
    const void *queue;     /* only identifies it */
    unsigned length;       /* before the change */
    enum pipe_id taker;    /* of a wait */
    bool is_taken_at_once; /* FFTS collects this queue's sets one by one */
};

enum line_change {
    LINE_FILLING, /* its read is sent */
    LINE_READ,    /* the range is that of the load */
    LINE_DIRTIED, /* the range is that of the store, which stays in the cache */
    LINE_WRITTEN, /* the same for a store that also goes to memory */
    LINE_CLEANED, /* the whole line goes to memory */
    /* The rest occur whether or not the cache holds the line. */
    LINE_BYPASSED,   /* by an atomic */
    LINE_FLUSHING,   /* a dcci of `part` begins */
    LINE_DISCARDING, /* a dci of `part` begins */
};

/* A state change of a line in a private cache. */
struct line_event {
    enum line_change kind;
    uint64_t line, address;
    uint32_t bytes;
    uint32_t requester; /* as in the command that caused it */
    nw_site site;
    enum cache_part part;
    bool coherent; /* snoops keep this line up to date */
};
extern const struct nw_topic line_topic;

/* From an L2, when a load with the hint `drop` discards dirty bytes. */
struct drop_event {
    uint64_t line;
    const uint64_t *lost_bytes; /* a bit for each byte of the line */
    nw_site site;
};
extern const struct nw_topic drop_topic;

/* From a home agent, in the order of their effect: each struct mem_txn but a DMA's reads and writes. */
extern const struct nw_topic served_topic;
