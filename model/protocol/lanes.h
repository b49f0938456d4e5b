/* A SIMT warp's memory accesses, and the warp events for tracing and checking. */
#pragma once

#include "model/protocol/instr.h"

constexpr int WARP_LANES = 32;

typedef uint32_t lane_mask;

#define EACH_LANE(lane, mask)                                                                             \
    for (unsigned lane, left_##lane = (mask); left_##lane && (lane = nw_find_lowest_bit(left_##lane), 1); \
         left_##lane &= left_##lane - 1)

/* A request to a scratchpad or a SIMT cache, with one element for each active lane. It is also the response. */
struct lane_access {
    enum mem_op op; /* a read, write, atomic or reduce; or for the cache, a flush */
    uint8_t dtype, bytes, combine;
    bool shareable;
    bool keeps_lines;                    /* a flush only writes back */
    bool bypasses_cache, writes_through; /* the hints of a load or store */
    lane_mask lanes;
    uint32_t cache_bytes; /* the part of UB that its kernel does not use */
    nw_site site;
    uint32_t requester, instr; /* as in a command */
    void *owner;               /* private to the sender, like `step_index` */
    uint32_t step_index;
    uint16_t first_thread; /* that of lane 0; set only while a checker listens */

    /* The scratchpad's response. */
    uint32_t passes;

    uint32_t lines; /* the cache's response */

    /* Private to the current owner. */
    uint32_t outstanding_count;
    struct lane_access *next;

    uint64_t addresses[WARP_LANES];
    uint8_t data[WARP_LANES * sizeof(int64_t)];     /* packed by lane: request data, then response data */
    uint8_t expected[WARP_LANES * sizeof(int64_t)]; /* by a compare and swap */
};

NW_PROTOCOL(lanes, struct lane_access);

static inline uint8_t *lane_get_bytes(struct lane_access *access, unsigned lane)
{
    return access->data + lane * access->bytes;
}

/* First in, first out. Initialise it with {}. */
struct lane_queue {
    NW_QUEUE_OF(struct lane_access);
};

static inline void lane_enqueue(struct lane_queue *queue, struct lane_access *access)
{
    nw_queue_push(queue, access);
}

static inline struct lane_access *lane_dequeue(struct lane_queue *queue)
{
    return nw_queue_pop(queue);
}

/* Counts the active lanes from `first` that access consecutive elements. */
unsigned lanes_count_contiguous(const struct lane_access *access, unsigned first);
/* Reads, writes or updates a store, in the order of the lanes. */
void lanes_serve_access(struct lane_access *access, struct nw_store *store);

/* Why a warp does not issue. Those from WARP_GLOBAL on are long, and a trace shows them. */
enum warp_state {
    WARP_RUNNING,    /* it is ready, but its scheduler is busy */
    WARP_DEPENDENCY, /* on arithmetic */
    WARP_SHARED,
    WARP_GLOBAL,
    WARP_BARRIER,
    WARP_FENCE,
    WARP_STATE_COUNT,
};
extern const char *const warp_state_names[];

/* An interval that one warp spends in one state. */
struct warp_event {
    unsigned warp;
    enum warp_state state;
    nw_site site; /* of its first instruction, or of the one that waits */
    nw_time start_time, end_time;
};
extern const struct nw_topic warp_topic;

struct fork_start {
    const struct instr *instr;
    uint32_t thread_count, step_count;
    bool has_core_fence; /* anywhere in its kernel */
    bool writes_through;
};

/* A fence of at least block scope. */
struct fork_fence {
    uint32_t first_thread;
    lane_mask lanes;
    bool writes_back, invalidates; /* the DCache */
    bool joins_lanes;              /* each of `lanes` then comes after what all of them did */
};

/* A poll whose response has arrived. */
struct fork_poll {
    const struct lane_access *access;
    const struct poll_loop *loops; /* by lane; null if it has no threshold */
};

/* What orders the accesses of a fork. */
struct fork_event {
    enum { FORK_START, FORK_BARRIER, FORK_FENCE, FORK_POLLED, FORK_END, FORK_DCACHE_FLUSH } kind;
    const struct nw_module *pipe;
    union {
        struct fork_start start;
        struct fork_fence fence;
        struct fork_poll poll;
    };
};
extern const struct nw_topic touch_topic;

/* A warp's access, as it is issued. */
struct warp_access_event {
    const struct lane_access *access;
    enum space space;
    uint8_t sub;
    bool is_poll;            /* it reads in a loop whose exit depends on the value */
    bool lacks_invalidation; /* that loop never drops its line from the DCache */
    bool is_selected;        /* a load whose value only passes through a select */
    uint32_t warp;
    uint64_t barrier_count; /* those that its unit has passed */
};
extern const struct nw_topic warp_access_topic;

/* Since the last such event, every warp of a fork that can run has repeated its state in a loop. */
struct spin_event {
    const struct nw_module *pipe;
    uint64_t hash; /* of those states */
};
extern const struct nw_topic spin_topic;
