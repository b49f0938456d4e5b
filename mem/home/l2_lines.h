/* The data and the sector states of L2's lines. */
#pragma once

#include "mem/home/l2.h"
#include "mem/home/l2_lost_writes.h"

/* Assigns `location->way` to `location->key`, and discards the previous line. */
void l2_replace_line(struct l2 *l2, const struct l2_location *location);
void l2_invalidate_line(struct l2 *l2, const struct l2_location *location);
/* Fills those of `sectors` that are invalid from `line`, the bytes of a whole line; null means zeros. */
void l2_install_sectors(struct l2 *l2, const struct l2_location *location, unsigned sectors, const uint8_t *line);
/* Copies `sectors` from `line`, the bytes of a whole line, to `txn`. Its other bytes are unchanged, or zeros. */
void l2_copy_to_txn(struct l2 *l2, struct mem_txn *txn, unsigned sectors, const uint8_t *line);
/* Copies a write's bytes into the line, and changes no state. */
void l2_copy_from_txn(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn);
/* Performs a write or an atomic whose sectors are ready, and leaves them dirty. */
void l2_apply_write(struct l2 *l2, const struct l2_location *location, struct mem_txn *txn);
/* Copies a write that also goes to DRAM into its line. */
void l2_apply_write_through(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn);
/* A hint can raise a line's retention class, but never lowers it. */
void l2_promote_line(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn);

static inline unsigned l2_get_first_dirty_run(const struct l2_line *line)
{
    unsigned dirty = line->dirty;
    return dirty & ~(dirty + (dirty & -dirty));
}

static inline bool l2_can_allocate(const struct l2 *l2, const struct l2_location *location)
{
    return location->way != NO_WAY || location->set->persistent != tags_get_way_mask(&l2->tags);
}

static inline bool l2_should_allocate(const struct mem_txn *txn)
{
    return txn->hint <= HINT_PERSISTENT || txn->op > MEM_WRITE;
}

/* Reserves the data array for `txn` from `now`. Returns the cycle at which the access completes. */
static inline nw_cycle l2_access_data_array(struct l2 *l2, uint32_t set, const struct mem_txn *txn, nw_cycle now)
{
    unsigned sectors = count_sectors(get_sector_mask(txn));
    if (txn->op == MEM_READ)
        return l2_reserve_bank(l2, set, sectors, now) + l2->read_latency;
    if (txn->op == MEM_PREFETCH)
        return now + l2->miss_latency;
    unsigned read_modify_writes = txn->op == MEM_WRITE ? count_sectors(get_partial_sector_mask(txn)) : sectors;
    l2->read_modify_writes += read_modify_writes;
    return l2_reserve_bank(l2, set, sectors + read_modify_writes, now) + (read_modify_writes ? l2->read_latency : 0) +
           l2->write_latency;
}

/* Of the sectors of `txn`, `hits` are in L2 and `merged` are already requested from DRAM. */
static inline void l2_count_lookup(struct l2 *l2, const struct mem_txn *txn, unsigned hits, unsigned merged)
{
    unsigned requested = get_sector_mask(txn);
    if (txn->op == MEM_READ && !(txn->flags & MEM_WALK) && !txn->is_instruction_fetch) {
        l2->read_hits += count_sectors(hits);
        l2->read_misses += count_sectors(requested & ~hits);
        l2->merged_misses += count_sectors(merged);
    } else if (txn->op == MEM_PREFETCH) {
        l2->prefetched_bytes += (uint64_t)count_sectors(requested & ~hits & ~merged) * MEM_SECTOR;
    } else if (txn->op != MEM_READ) {
        l2->write_sectors += count_sectors(requested);
    }
    if (nw_unlikely(l2->lost_writes.tables))
        l2_track_lost_bytes(l2, txn);
}

/* Copies the data of a command whose sectors are valid. */
static inline void l2_transfer_data(struct l2 *l2, const struct l2_location *location, struct mem_txn *txn)
{
    if (mem_has_request_data(txn->op))
        l2_apply_write(l2, location, txn);
    else if (l2_get_line(location)->has_data && txn->op == MEM_READ)
        l2_copy_to_txn(l2, txn, get_sector_mask(txn), l2_get_line_bytes(l2, location));
}
