/* The state of a private cache. Each of its files calls only those after it: cache.c, coherence.c,
 * transactions.c, cyclic_replacement.c, lines.c. */
#pragma once

#include "mem/cache/access_signal.h"
#include "mem/cache/write_policy.h"
#include "mem/tags.h"
#include "model/protocol/checker_events.h"
#include "model/protocol/load.h"
#include "model/protocol/snoop.h"

struct cache_line {
    uint64_t address;
    uint8_t *bytes;
    struct tag_set *set;
    uint64_t sequence; /* see cyclic_replacement.c */
    nw_site site;      /* of its last store */
    uint8_t flags;     /* of its fill, for its write-back */
    uint8_t way;
    bool valid, dirty, filling;
    bool snooped;  /* invalidated by a snoop while filling, so its bytes may be stale */
    bool bypassed; /* by an atomic */
};

struct cache_write_back {
    struct mem_txn txn;
    bool in_flight;
    bool snooped; /* a snoop has taken its data */
};

struct cache {
    struct nw_module base;
    struct mem_req_in req_in;
    struct mem_rsp_out rsp;
    struct mem_req_out mem_req;
    struct mem_rsp_in mem_rsp;
    struct snoop_ins snoop;
    struct snoop_outs snoop_rsp;
    uint32_t size, line, hit_latency, snoop_latency, miss_buffer, write_buffer;
    uint64_t stack_end;
    enum cache_policy write_policy;
    bool evict_farthest, preload_waits;

    struct tag_array tags;
    struct tag_set *sets;
    struct cache_line *lines;
    struct cache_write_back *write_back_slots;
    uint32_t outstanding_fills, outstanding_writes;
    uint64_t sequence; /* the sequence number of the running vector function */

    struct mem_txn *access; /* the one that is being served */
    enum { NEEDS_LINE, NEEDS_MEMORY, PRELOADING, MAINTAINING, AWAITS_MEMORY, NEEDS_RESPONSE } state;
    nw_cycle scan_done_at;           /* of a flush or discard that visits every set */
    struct cache_line *awaited_line; /* by a load or store */
    uint32_t lines_done;             /* by a preload, flush or discard */

    uint64_t hits, misses, preloads, write_backs, invalidations, transactions;
    struct load_stall stall;
    nw_cycle miss_buffer_stall_cycles;
    struct nw_probe finished, line_changed;
};
