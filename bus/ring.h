/* A ring stop's state, shared by its step function and by the route computation at setup. */
#pragma once

#include "model/protocol/mem.h"

/* Each side has an input and an output. A packet that stays on its ring keeps its side. */
enum side { SIDE_CW, SIDE_CCW, SIDE_BRIDGE, SIDE_DIE, SIDE_LOCAL, SIDE_COUNT, NO_ROUTE = SIDE_COUNT };
constexpr int DIRECTION_COUNT = SIDE_CCW + 1;

struct ring_output {
    struct mem_out port;
    nw_cycle free_at, busy_cycles;
};

struct ring_hop {
    uint32_t lanes, latency;
};

/* One direction's escape buffer, which a stop may fill only while it holds that direction's bubble. */
struct ring_escape_buffer {
    struct mem_txn *txn;
    nw_cycle bubble_at; /* when the bubble arrives; NW_NEVER while another stop holds it */
};

struct ring {
    struct nw_module base;
    struct mem_in in[SIDE_COUNT];
    uint8_t *routes; /* an enum side for each node */
    uint16_t node_count;
    uint16_t local_zero_qos_count;   /* the number of packets at the head of `inject` that are known to have QoS 0 */
    uint8_t loss_counts[SIDE_COUNT]; /* arbitrations that each input has lost since it last won */
    uint8_t escape_mask;
    uint8_t blocked_mask;    /* the outputs that a packet waits for; 0 unless signals are recorded */
    bool has_received_qos;   /* from another stop; until then, the queues from other stops need no QoS search */
    struct ring_hop hops[2]; /* within the die, and between dies */
    uint64_t packets, bytes;
    struct ring_output out[SIDE_COUNT];
    uint8_t inline_routes[80]; /* the storage of `routes` if it fits, so that it is prefetched with the module */
    uint32_t itag_after, node;
    struct ring_escape_buffer escape_buffers[DIRECTION_COUNT];
    uint64_t itags;
    nw_cycle itag_raised_at[SIDE_COUNT]; /* by input */

    /* For routing only. */
    uint32_t index;                             /* in its plane, from 1 */
    uint32_t first_stop_index[DIRECTION_COUNT]; /* of its ring, in each direction */
    bool has_odd_position;                      /* counted clockwise from that stop */
};

/* Returns null if `module` is null or of another class. */
struct ring *ring_cast_module(struct nw_module *module);

/* The stop that feeds the input `side`, or that the output `side` leads to; null if there is none. */
struct ring *ring_get_upstream(const struct ring *stop, enum side side);
struct ring *ring_get_downstream(const struct ring *stop, enum side side);

/* Assigns routes and bubbles to every stop that is connected to `stop`, unless they are already assigned. */
[[nodiscard]] bool ring_route_plane(struct ring *stop, struct nw_error *error);
