/* The commands that L2 itself sends to DRAM: write-backs and fetches. */
#pragma once

#include "mem/home/l2.h"

/* A DRAM read that L2 creates when it cannot forward the command that missed. */
struct l2_fetch {
    struct mem_txn txn;
    struct mem_txn *reader; /* the command that receives the data; null if the line does */
    unsigned sectors;
};

/* Sends one read that spans the first to the last of `sectors`. */
void l2_fetch_sectors(struct l2 *l2, const struct mem_txn *cause, unsigned sectors, struct mem_txn *reader,
                      nw_cycle now);
/* Writes back each run of dirty sectors, while buffers and credits last. Returns true once the line is clean. */
[[nodiscard]] bool l2_write_back_line(struct l2 *l2, const struct l2_location *location, nw_cycle now);
