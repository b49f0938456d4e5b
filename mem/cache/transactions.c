#include "mem/cache/transactions.h"

#include "mem/cache/cyclic_replacement.h"
#include "mem/cache/lines.h"

struct cache_write_back *cache_find_write_back(const struct cache *cache, uint64_t address)
{
    for (uint32_t i = 0; cache->outstanding_writes && i < cache->write_buffer; i++)
        if (cache->write_back_slots[i].in_flight && address - cache->write_back_slots[i].txn.address < cache->line)
            return &cache->write_back_slots[i];
    return nullptr;
}

/* The fabric is unordered, so nothing is sent while a write-back of the same line is outstanding. */
static bool can_send_request(struct cache *cache, uint64_t address, nw_cycle now)
{
    return !cache_find_write_back(cache, address) && nw_can_send(&cache->mem_req, now);
}

static void send_request(struct cache *cache, struct mem_txn *txn, void *owner, nw_cycle now)
{
    txn->id = ++cache->transactions;
    txn->owner = owner;
    nw_send(&cache->mem_req, txn, now);
}

void cache_begin_write_back(struct cache *cache, struct mem_txn *txn, const struct cache_line *line, nw_cycle now)
{
    mem_begin(txn, MEM_WRITE, line->address, cache->line, nw_time_of(&cache->base, now));
    memcpy(mem_allocate_bytes(&cache->base, txn), line->bytes, cache->line);
    txn->flags = line->flags | MEM_WRITE_BACK;
    txn->site = line->site;
    cache->write_backs++;
    nw_pulse_signal(&cache->base, CACHE_SIGNAL_ACCESS, CACHE_WRITE_BACK, now, 1);
}

bool cache_evict_line(struct cache *cache, struct cache_line *line, nw_cycle now)
{
    if (line->dirty) {
        if (cache->outstanding_writes == cache->write_buffer || !can_send_request(cache, line->address, now))
            return false;
        struct cache_write_back *write = cache->write_back_slots;
        while (write->in_flight)
            write++;
        *write = (struct cache_write_back){.in_flight = true};
        cache_begin_write_back(cache, &write->txn, line, now);
        cache->outstanding_writes++;
        send_request(cache, &write->txn, write, now);
        cache_fire_line_event(cache, LINE_CLEANED, line);
    }
    cache_invalidate_line(line);
    return true;
}

static struct mem_txn *begin_request(struct cache *cache, enum mem_op op, uint64_t address, uint32_t bytes,
                                     nw_cycle now)
{
    const struct mem_txn *access = cache->access;
    struct mem_txn *txn = nw_new(&cache->base, struct mem_txn);
    mem_begin(txn, op, address, bytes, nw_time_of(&cache->base, now));
    /* An atomic is not marked MEM_CACHING, so its home agent snoops this cache as for any other master. */
    txn->flags = (access->flags & MEM_SHAREABLE) | (cache->snoop.count && op <= MEM_WRITE ? MEM_CACHING : 0);
    txn->is_instruction_fetch = access->is_instruction_fetch;
    txn->site = access->site;
    txn->requester = access->requester;
    txn->instr = access->instr;
    txn->hint = op == MEM_READ && access->op == MEM_WRITE ? HINT_FIRST_VICTIM : access->hint;
    txn->qos = access->qos;
    txn->partition = access->partition;
    return txn;
}

struct cache_line *cache_start_fill(struct cache *cache, uint64_t address, nw_cycle now)
{
    struct tag_key key = tags_compute_key(&cache->tags, address / cache->line);
    struct tag_set *set = &cache->sets[key.set];
    struct cache_line *lines = cache_get_set_lines(cache, key.set);
    unsigned evictable_ways = 0;
    for (unsigned way = 0; way < cache->tags.ways; way++)
        evictable_ways |= (unsigned)!lines[way].filling << way;
    int way =
        tags_find_lru_way(set, cache->evict_farthest ? cache_find_farthest_ways(cache, lines, 0) : evictable_ways);
    bool is_miss_buffer_full = cache->outstanding_fills == cache->miss_buffer;
    if (is_miss_buffer_full)
        load_begin_stall(&cache->stall, &cache->miss_buffer_stall_cycles, now);
    if (way == NO_WAY || is_miss_buffer_full)
        return nullptr;
    struct cache_line *line = &lines[way];
    if ((line->valid && !cache_evict_line(cache, line, now)) || !can_send_request(cache, address, now))
        return nullptr;

    struct mem_txn *txn = begin_request(cache, MEM_READ, address - address % cache->line, cache->line, now);
    *line = (struct cache_line){
        .address = txn->address,
        .bytes = line->bytes ? line->bytes : nw_module_alloc(&cache->base, cache->line, uint8_t),
        .set = set,
        .sequence = nw_max(cache->sequence, cache->access->id),
        .flags = txn->flags,
        .way = (uint8_t)way,
        .valid = true,
        .filling = true,
    };
    set->tags[way] = key.tag;
    tags_touch_way(&cache->tags, set, way);
    cache->outstanding_fills++;
    cache_fire_line_event(cache, LINE_FILLING, line);
    send_request(cache, txn, line, now);
    return line;
}

bool cache_forward_access(struct cache *cache, nw_cycle now)
{
    struct mem_txn *access = cache->access;
    if (!can_send_request(cache, access->address, now))
        return false;
    struct mem_txn *txn = begin_request(cache, access->op, access->address, access->bytes, now);
    txn->combine = access->combine;
    txn->dtype = access->dtype;
    txn->data = access->data;
    access->data = nullptr;
    send_request(cache, txn, access, now);
    return true;
}
