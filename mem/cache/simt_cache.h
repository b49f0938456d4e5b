/* The state of a SIMT DCache. simt_cache.c serves accesses, and calls simt_updates.c. */
#pragma once

#include "mem/cache/write_policy.h"
#include "mem/tags.h"
#include "model/protocol/lanes.h"
#include "model/protocol/load.h"

constexpr int LINE_SIZE = MEM_SECTOR;

typedef nw_uint128 byte_mask;
constexpr byte_mask ALL_BYTES = ~(byte_mask)0;

/* The lanes of an access that fall in one line. */
struct request {
    struct lane_access *access;
    lane_mask lanes;
    uint64_t address;
    byte_mask bytes;
    struct request *next; /* in the list of requests that wait for one fill */
};

struct line {
    uint64_t address;
    struct request *waiting; /* loads; not null while it is filling */
    byte_mask valid, dirty;
    nw_site site; /* of its last store */
    bool shareable;
    bool is_uncached;  /* it is in no set, and is freed once it is filled */
    struct line *next; /* in `uncached_lines` */
    uint8_t bytes[LINE_SIZE];
};

/* The outstanding writes or atomics of one line. */
struct update {
    uint64_t address;
    byte_mask bytes;
    struct lane_access *access;    /* the access that waits for them, or null */
    uint32_t outstanding_commands; /* 0 if the entry is free */
    lane_mask unsent_lanes;        /* atomics that wait for the responses to those commands */
};

struct simt_cache {
    struct nw_module base;
    struct lanes_in req_in;
    struct lanes_out rsp;
    struct mem_req_out mem_req;
    struct mem_rsp_in mem_rsp;
    uint32_t hit_latency, miss_buffer, write_buffer;
    struct load_stall stall;
    nw_cycle miss_buffer_stall_cycles, write_buffer_stall_cycles;
    enum cache_policy write_policy;

    uint32_t size; /* 0 until its first use */
    struct tag_array tags;
    struct tag_set *sets;
    struct line *lines;
    struct line *uncached_lines; /* the fills for which no way was available */
    struct update *updates;
    uint32_t outstanding_fills, outstanding_updates, dirty_lines;

    struct lane_access *access; /* the one that is being served */
    lane_mask remaining_lanes;
    uint32_t flushed_lines;
    nw_cycle free_at;
    struct mem_queue outgoing; /* one line's commands, until `mem_req` has credits */
    struct lane_queue completed;

    uint64_t accesses, requests, hits, misses, write_backs, atomics, transactions;
    struct nw_probe finished;
};

static inline byte_mask make_byte_mask(uint64_t address, unsigned count)
{
    return ALL_BYTES >> (LINE_SIZE - count) << address % LINE_SIZE;
}

static inline void release_access(struct simt_cache *cache, struct lane_access *access)
{
    if (!--access->outstanding_count)
        lane_enqueue(&cache->completed, access);
}

/* Queues a command for `access` in `outgoing`. */
struct mem_txn *simt_cache_begin_command(struct simt_cache *cache, const struct lane_access *access, enum mem_op op,
                                         uint64_t address, uint32_t bytes, void *owner);
/* The fabric is unordered, so a command waits for earlier commands to the same bytes. */
bool simt_cache_has_conflicting_update(const struct simt_cache *cache, const struct update *candidate);
bool simt_cache_can_begin_update(struct simt_cache *cache, const struct update *candidate);
/* Sends a write for each run of dirty bytes. Like every function that serves an access, returns false if it must wait.
 */
bool simt_cache_write_back_line(struct simt_cache *cache, struct line *line, struct lane_access *waiter);
bool simt_cache_begin_atomics(struct simt_cache *cache, const struct request *request);
void simt_cache_complete_update(struct simt_cache *cache, struct update *update, const struct mem_txn *txn);
