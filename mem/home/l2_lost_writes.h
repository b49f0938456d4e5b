/* The record of dirty bytes that the hint 'drop' has discarded, for the lost-write finding. */
#pragma once

#include "mem/home/l2.h"

/* Records the dirty bytes of a line that is being dropped. */
void l2_record_lost_writes(struct l2 *l2, const struct l2_location *location, const struct mem_txn *drop);

/* A range that is read or overwritten. The next two functions are needed only if `lost_writes` is not empty. */
struct l2_range {
    uint64_t address, offset;
    uint32_t bytes;
};
void l2_report_lost_writes(struct l2 *l2, struct l2_range range, nw_site read_site);
void l2_clear_lost_writes(struct l2 *l2, struct l2_range range);
struct nw_store l2_create_lost_write_store(struct nw_arena *arena);
/* Does one of the last two for a command. */
void l2_track_lost_bytes(struct l2 *l2, const struct mem_txn *txn);
