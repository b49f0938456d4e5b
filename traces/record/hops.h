/* Pairs each send on a link with its receive, and tracks each transaction's originating module. */
#pragma once

#include "model/engine/sim.h"
#include "model/protocol/dram.h"
#include "traces/format/format.h"

struct hops;

struct hops *hops_create(const struct nw_sim *sim);
void hops_free(struct hops *hops);

void hops_record_send(struct hops *hops, const struct nw_link_event *event);
/* From now on, `event->fetch` is shown as `event->cause`. */
void hops_record_fetch(struct hops *hops, const struct nw_module *cache, const struct fetch_event *event);
/* Returns the trace_pack_txn_id of `txn`, which `holder` has. */
uint64_t hops_identify_txn(struct hops *hops, const struct mem_txn *txn, const struct nw_module *holder);
/* Removes and returns the oldest hop of `link`, or null if it is empty. The result is valid until the next send. */
const struct trace_hop *hops_pop_oldest(struct hops *hops, uint32_t link);
