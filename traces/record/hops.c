#include "traces/record/hops.h"

#include <stdlib.h>

struct link_queue {
    struct trace_hop *entries; /* a ring buffer with the link's capacity */
    uint64_t sent, taken;
};

/* The last transaction seen at the host address `txn`. Transactions are pooled, so there are few entries. */
struct origin {
    const struct mem_txn *txn;
    uint64_t id, address;
    nw_time issued;
    uint32_t sender;
    uint64_t shown_id; /* its own or, with `sender`, that of the command which it fetches for */
    struct origin *next;
};

constexpr int BUCKET_BITS = 15;

struct hops {
    const struct nw_sim *sim;
    struct link_queue *queues; /* by link */
    struct origin *buckets[1 << BUCKET_BITS];
    struct nw_arena arena;
};

struct hops *hops_create(const struct nw_sim *sim)
{
    struct hops *hops = nw_alloc(1, sizeof(*hops));
    hops->sim = sim;
    hops->queues = nw_arena_alloc(&hops->arena, sim->links.count + 1, sizeof(*hops->queues));
    return hops;
}

void hops_free(struct hops *hops)
{
    nw_arena_release(&hops->arena);
    free(hops);
}

/* A transaction has no sender field, so its sender is the first module that sends it. */
static struct origin *find_origin(struct hops *hops, const struct mem_txn *txn, const struct nw_module *link_sender)
{
    uint64_t seed = (uintptr_t)txn;
    struct origin **link = &hops->buckets[nw_random(&seed) >> (64 - BUCKET_BITS)];
    while (*link && (*link)->txn != txn)
        link = &(*link)->next;
    if (!*link)
        *link = nw_arena_alloc(&hops->arena, 1, sizeof(**link));
    struct origin *origin = *link;
    nw_time issued = txn->entered[STAGE_ISSUE];
    bool is_same_id = !origin->id || origin->id == txn->id; /* a code fetch is sent with id 0, and numbered later */
    if (!origin->txn || !is_same_id || origin->address != txn->address || origin->issued != issued)
        *origin = (struct origin){txn, txn->id, txn->address, issued, link_sender->id, txn->id, origin->next};
    return origin;
}

void hops_record_fetch(struct hops *hops, const struct nw_module *cache, const struct fetch_event *event)
{
    const struct origin *cause = find_origin(hops, event->cause, cache);
    struct origin *fetch = find_origin(hops, event->fetch, cache);
    fetch->sender = cause->sender;
    fetch->shown_id = cause->shown_id;
}

uint64_t hops_identify_txn(struct hops *hops, const struct mem_txn *txn, const struct nw_module *holder)
{
    const struct origin *origin = find_origin(hops, txn, holder);
    return trace_pack_txn_id(origin->sender, origin->shown_id);
}

void hops_record_send(struct hops *hops, const struct nw_link_event *event)
{
    const struct nw_link_ends *ends = event->ends;
    struct link_queue *queue = &hops->queues[ends->id];
    size_t capacity = hops->sim->links.at[ends->id]->capacity;
    if (!queue->entries)
        queue->entries = nw_arena_alloc(&hops->arena, capacity, sizeof(*queue->entries));
    struct trace_hop *hop = &queue->entries[queue->sent++ % capacity];
    *hop = (struct trace_hop){.link = ends->id, .sent = event->time, .arrived = event->arrival};
    if (ends->protocol == &mem_protocol || ends->protocol->base == &mem_protocol) {
        const struct origin *origin = find_origin(hops, event->message, ends->sender);
        hop->sender = 1 + origin->sender;
        hop->id = origin->shown_id;
    }
}

const struct trace_hop *hops_pop_oldest(struct hops *hops, uint32_t link)
{
    struct link_queue *queue = &hops->queues[link];
    return queue->taken == queue->sent ? nullptr
                                       : &queue->entries[queue->taken++ % hops->sim->links.at[link]->capacity];
}
