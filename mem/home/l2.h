/* The state of an L2 slice. l2.c serves commands, and calls l2_untimed.c, l2_flow.c and l2_commands.c. These call
 * l2_lines.c and l2_lost_writes.c, which call no other file of L2. */
#pragma once

#include "mem/home/byte_mask.h"
#include "mem/tags.h"
#include "model/protocol/load.h"
#include "model/protocol/mem.h"

constexpr int SECTORS_PER_LINE = MEM_LINE / MEM_SECTOR;
constexpr int ALL_SECTORS = (1 << SECTORS_PER_LINE) - 1;
constexpr int L2_MAX_BANKS = 64;
constexpr int L2_MAX_WAYS = 256;

/* `valid`, `dirty` and `pending` are sector masks. */
struct l2_line {
    uint16_t valid : SECTORS_PER_LINE, dirty : SECTORS_PER_LINE;
    /* Requested from DRAM. Such a sector is also valid if an untimed fill has supplied its bytes since. */
    uint16_t pending : SECTORS_PER_LINE;
    uint16_t has_waiting_write : 1;           /* every later command waits behind that write */
    uint16_t has_data : 1, has_unwritten : 1; /* in its l2_line_storage */
};

/* A set of more than MAX_WAYS ways is several of these in a row: its way groups. */
struct l2_set {
    struct tag_set tags;
    uint16_t last_victims, persistent, filling; /* way masks */
    struct l2_line lines[MAX_WAYS];
    struct mem_queue waiting; /* commands that wait for pending sectors */
};

/* The fields that a clean line of zeros does not need. */
struct l2_line_storage {
    struct mem_data *data;
    struct byte_mask *unwritten; /* the bytes of dirty sectors that still equal DRAM's */
    uint64_t address;            /* of a dirty line; `site` is that of its last write */
    nw_site site;
};

/* The way group and way of a line. If the line is absent, `way` is NO_WAY and `set` is the group to allocate in. */
struct l2_location {
    struct l2_set *set;
    struct tag_key key;
    int way;
};

struct l2 {
    struct nw_module base;
    struct mem_req_in req_in;
    struct mem_rsp_out rsp;
    struct mem_req_outs mem_req;
    struct mem_rsp_ins mem_rsp;
    struct interleave channels;
    struct tag_array tags; /* its `ways` are those of one way group */
    struct l2_set *sets;
    struct l2_line_storage *line_storage;
    uint64_t *last_uses;        /* by line, to order the lines of different way groups; null if a set has one group */
    struct mem_queue responses; /* commands whose sectors have arrived, and that wait for a credit on `rsp` */
    uint32_t miss_buffer, write_buffer, outstanding_misses, outstanding_writes;
    uint32_t read_latency, write_latency, miss_latency, banks, bank_time;
    bool fills_lines, holds_page_tables;
    struct load_stall stall;
    struct nw_store lost_writes; /* one record per line */
    struct l2_flow *flow;        /* null unless it serves loosely timed commands */

    uint64_t read_hits, read_misses, merged_misses, write_sectors, read_modify_writes, bank_wait, bank_accesses;
    uint64_t evictions, write_back_bytes, prefetched_bytes;
    nw_cycle bank_free_at[L2_MAX_BANKS];
    nw_cycle miss_buffer_stall_cycles, write_buffer_stall_cycles;
    uint32_t ways, way_group_count;
    uint64_t use_count;
    uint64_t size, persistent_lines, transactions;
    struct nw_probe finished, fetched, dropped;
};

static inline unsigned get_sector_mask(const struct mem_txn *txn)
{
    return mem_compute_unit_mask(txn->address, txn->bytes, MEM_SECTOR);
}

/* Returns the mask of the sectors that `txn` covers only partially. */
static inline unsigned get_partial_sector_mask(const struct mem_txn *txn)
{
    unsigned first = txn->address % MEM_LINE, end = first + txn->bytes;
    return (unsigned)(first % MEM_SECTOR != 0) << first / MEM_SECTOR | (unsigned)(end % MEM_SECTOR != 0)
                                                                           << end / MEM_SECTOR;
}

static inline unsigned count_sectors(unsigned sectors)
{
    return UINT64_C(0x4332322132212110) >> 4 * sectors & 15;
}

/* The slow path of l2_find_key, for sets of several way groups. */
struct l2_location l2_search_way_groups(const struct l2 *l2, struct tag_key key);

static inline struct l2_location l2_find_key(const struct l2 *l2, struct tag_key key)
{
    if (nw_unlikely(l2->last_uses))
        return l2_search_way_groups(l2, key);
    struct l2_set *set = &l2->sets[key.set];
    return (struct l2_location){set, key, tags_find_way(&set->tags, key.tag)};
}

static inline struct l2_location l2_find_line(const struct l2 *l2, uint64_t offset)
{
    return l2_find_key(l2, tags_compute_key(&l2->tags, offset / MEM_LINE));
}

static inline struct l2_line *l2_get_line(const struct l2_location *location)
{
    return &location->set->lines[location->way];
}

static inline size_t l2_get_line_index(const struct l2 *l2, const struct l2_location *location)
{
    return (size_t)(location->set - l2->sets) * l2->tags.ways + (size_t)location->way;
}

/* Makes the line the most recently used of its set. */
static inline void l2_touch_line(struct l2 *l2, const struct l2_location *location)
{
    tags_touch_way(&l2->tags, &location->set->tags, location->way);
    if (nw_unlikely(l2->last_uses))
        l2->last_uses[l2_get_line_index(l2, location)] = ++l2->use_count;
}

static inline struct l2_line_storage *l2_get_storage(const struct l2 *l2, const struct l2_location *location)
{
    return &l2->line_storage[l2_get_line_index(l2, location)];
}

/* Returns the offset in the slice of the line at `location`. */
static inline uint64_t l2_get_line_offset(const struct l2 *l2, const struct l2_location *location)
{
    return tags_compute_line(&l2->tags, (struct tag_key){location->key.set, location->set->tags.tags[location->way]}) *
           MEM_LINE;
}

/* Returns null if the line is all zeros. */
static inline uint8_t *l2_get_line_bytes(const struct l2 *l2, const struct l2_location *location)
{
    return l2_get_line(location)->has_data ? l2_get_storage(l2, location)->data->bytes : nullptr;
}

/* Returns the way to evict, or NO_WAY if all ways of the lowest retention class are filling or all are persistent. */
static inline int l2_select_victim(const struct l2 *l2, const struct l2_set *set)
{
    unsigned evictable = tags_get_way_mask(&l2->tags) & ~set->persistent,
             first_victims = evictable & ~set->last_victims;
    return tags_find_lru_way(&set->tags, (first_victims ? first_victims : evictable) & ~set->filling);
}

/* The DRAM channel of an offset in the slice, and the offset in that channel. */
struct l2_route {
    struct mem_req_out *port;
    uint64_t offset;
};

static inline struct l2_route l2_compute_route(const struct l2 *l2, uint64_t offset)
{
    struct interleave_position position = interleave_map_key(&l2->channels, offset / MEM_LINE);
    return (struct l2_route){&l2->mem_req.at[position.bucket], position.group * MEM_LINE + offset % MEM_LINE};
}

static inline void l2_send_to_dram(struct l2 *l2, struct l2_route route, struct mem_txn *txn, nw_cycle now)
{
    txn->offset = route.offset;
    nw_send(route.port, txn, now + l2->miss_latency);
}

/* These two begin a stall if they return true. */
static inline bool l2_is_miss_buffer_full(struct l2 *l2, nw_cycle now)
{
    if (l2->outstanding_misses != l2->miss_buffer)
        return false;
    load_begin_stall(&l2->stall, &l2->miss_buffer_stall_cycles, now);
    return true;
}

static inline bool l2_is_write_buffer_full(struct l2 *l2, nw_cycle now)
{
    if (l2->outstanding_writes != l2->write_buffer)
        return false;
    load_begin_stall(&l2->stall, &l2->write_buffer_stall_cycles, now);
    return true;
}

/* Reserves the bank of `set` for `accesses` sector accesses. Returns the cycle of the last one. */
static inline nw_cycle l2_reserve_bank(struct l2 *l2, uint32_t set, unsigned accesses, nw_cycle now)
{
    nw_cycle *free_at = &l2->bank_free_at[set & (l2->banks - 1)], start = nw_max(*free_at, now);
    l2->bank_wait += start - now;
    l2->bank_accesses += accesses;
    *free_at = start + (nw_cycle)accesses * l2->bank_time;
    return *free_at - l2->bank_time;
}
