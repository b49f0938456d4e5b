/* A FIFO queue of transactions within a module. The module bounds its length. It is initialised with {}. */
#pragma once

#include "model/base/queue.h"
#include "model/protocol/mem.h"

struct backlog_entry {
    struct mem_txn *txn;
    nw_cycle ready_at;
    struct backlog_entry *next;
};

struct backlog {
    NW_QUEUE_OF(struct backlog_entry);
};

/* Moves the entries of `source`, which must not be empty, to the back of `backlog`. */
static inline void backlog_append(struct backlog *backlog, struct backlog source)
{
    nw_queue_splice(backlog, source.first, source.last);
}

static inline void backlog_push(const struct nw_module *module, struct backlog *backlog, struct mem_txn *txn,
                                nw_cycle ready_at)
{
    struct backlog_entry *entry = nw_new(module, struct backlog_entry);
    *entry = (struct backlog_entry){.txn = txn, .ready_at = ready_at};
    nw_queue_push(backlog, entry);
}

static inline struct backlog_entry backlog_pop(const struct nw_module *module, struct backlog *backlog)
{
    struct backlog_entry *head = nw_queue_pop(backlog), entry = *head;
    nw_delete(module, head);
    __builtin_prefetch(entry.next);
    return entry;
}
