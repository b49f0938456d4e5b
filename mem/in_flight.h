/* Applies untimed accesses to data that is in flight between memories. */
#pragma once

#include "model/protocol/mem.h"

/* `bytes`, at `address`, are newer than the next level's: a peek reads those in its range, and a fill overwrites them.
 */
void in_flight_access_bytes(const struct mem_access *access, uint64_t address, uint8_t *bytes, uint32_t count);

/* The same for a write or atomic that has not been performed yet. An atomic stays ordered after a fill. */
void in_flight_access_txn(const struct nw_module *module, const struct mem_access *access, struct mem_txn *txn);

/* The same for every transaction in a queue or on a link, oldest first. */
void in_flight_access_queue(const struct nw_module *module, const struct mem_access *access,
                            const struct mem_queue *queue);
void in_flight_access_link(const struct nw_module *module, const struct mem_access *access,
                           const struct mem_req_out *port);
