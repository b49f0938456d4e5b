/* Queues the requests of a DRAM controller, and issues their commands. */
#pragma once

#include "mem/dram/controller.h"

void dram_init_scheduler(struct dram_controller *controller);
/* Issues every command that starts before `until`. */
void dram_advance(struct dram_controller *controller, nw_cycle until);
/* `txn` arrives at `controller->now`. */
void dram_add_transaction(struct dram_controller *controller, struct mem_txn *txn, bool is_write);
/* Returns a lower bound of the cycle of the next RD or WR for the queued requests. */
nw_cycle dram_get_next_column_cycle(const struct dram_controller *controller);
