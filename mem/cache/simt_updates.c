/* The commands of a SIMT DCache that modify memory: write-backs and atomics. A line has one warp's atomics
 * outstanding at a time, and lanes that cannot coalesce take a pass each. */
#include "mem/cache/access_signal.h"
#include "mem/cache/simt_cache.h"

/* Enough to cover the round trip, so that the home agent limits the rate. */
constexpr unsigned OUTSTANDING_PASSES = 2;

static unsigned find_lowest_byte(byte_mask bytes)
{
    return (uint64_t)bytes ? nw_find_lowest_bit((uint64_t)bytes) : 64 + nw_find_lowest_bit((uint64_t)(bytes >> 64));
}

struct mem_txn *simt_cache_begin_command(struct simt_cache *cache, const struct lane_access *access, enum mem_op op,
                                         uint64_t address, uint32_t bytes, void *owner)
{
    struct mem_txn *txn = nw_new(&cache->base, struct mem_txn);
    mem_begin(txn, op, address, bytes, nw_time_of(&cache->base, cache->free_at));
    txn->flags = access->shareable ? MEM_SHAREABLE : 0;
    txn->from_thread = true;
    txn->site = access->site;
    txn->requester = access->requester;
    txn->instr = access->instr;
    txn->id = ++cache->transactions;
    txn->owner = owner;
    mem_enqueue(&cache->outgoing, txn);
    return txn;
}

bool simt_cache_has_conflicting_update(const struct simt_cache *cache, const struct update *candidate)
{
    const struct update *update = cache->updates;
    for (uint32_t remaining = cache->outstanding_updates; remaining; remaining -= update++->outstanding_commands > 0)
        if (update->outstanding_commands && update->address == candidate->address && update->bytes & candidate->bytes)
            return true;
    return false;
}

bool simt_cache_can_begin_update(struct simt_cache *cache, const struct update *candidate)
{
    if (cache->outstanding_updates == cache->write_buffer)
        load_begin_stall(&cache->stall, &cache->write_buffer_stall_cycles, cache->base.clock->now);
    return cache->outstanding_updates < cache->write_buffer && !simt_cache_has_conflicting_update(cache, candidate);
}

static struct update *begin_update(struct simt_cache *cache, const struct update *candidate)
{
    struct update *update = cache->updates;
    while (update->outstanding_commands)
        update++;
    *update = *candidate;
    cache->outstanding_updates++;
    if (update->access)
        update->access->outstanding_count++;
    return update;
}

bool simt_cache_write_back_line(struct simt_cache *cache, struct line *line, struct lane_access *waiter)
{
    struct update candidate = {.address = line->address, .bytes = line->dirty, .access = waiter};
    if (!line->dirty || !simt_cache_can_begin_update(cache, &candidate))
        return !line->dirty;
    struct update *update = begin_update(cache, &candidate);
    while (line->dirty) {
        unsigned start = find_lowest_byte(line->dirty);
        unsigned count = line->dirty == ALL_BYTES ? LINE_SIZE : find_lowest_byte(~(line->dirty >> start));
        struct mem_txn *txn =
            simt_cache_begin_command(cache, cache->access, MEM_WRITE, line->address + start, count, update);
        memcpy(mem_allocate_bytes(&cache->base, txn), line->bytes + start, count);
        txn->flags = (line->shareable ? MEM_SHAREABLE : 0) | (waiter ? 0 : MEM_WRITE_BACK);
        txn->site = line->site;
        line->dirty &= ~make_byte_mask(start, count);
        update->outstanding_commands++;
    }
    cache->dirty_lines--;
    cache->write_backs++;
    nw_pulse_signal(&cache->base, CACHE_SIGNAL_ACCESS, CACHE_WRITE_BACK, cache->free_at, 1);
    return true;
}

/* Sends an atomic for `lane_count` lanes from `first_lane`, whose elements are consecutive. */
static struct mem_txn *send_lanes(struct simt_cache *cache, struct update *update, unsigned first_lane,
                                  unsigned lane_count)
{
    struct lane_access *access = update->access;
    uint32_t bytes = lane_count * access->bytes;
    struct mem_txn *txn =
        simt_cache_begin_command(cache, access, access->op, access->addresses[first_lane], bytes, update);
    memcpy(mem_allocate_bytes(&cache->base, txn), lane_get_bytes(access, first_lane), bytes);
    if (access->combine == BITWISE_COMPARE_EXCHANGE)
        memcpy(mem_get_expected_bytes(txn), access->expected + first_lane * access->bytes, bytes);
    txn->combine = access->combine;
    txn->dtype = access->dtype;
    txn->local = first_lane;
    txn->tag = (uint16_t)(access->first_thread + first_lane);
    update->unsent_lanes &= ~(lane_mask)((nw_bit(lane_count) - 1) << first_lane);
    update->outstanding_commands++;
    cache->atomics += lane_count;
    return txn;
}

/* Returns the lowest unsent lane of each address. */
static lane_mask select_distinct_lanes(const struct update *update)
{
    lane_mask selected_lanes = 0;
    byte_mask selected_bytes = 0;
    EACH_LANE (lane, update->unsent_lanes) {
        byte_mask bytes = make_byte_mask(update->access->addresses[lane], update->access->bytes);
        selected_lanes |= (lane_mask) !(selected_bytes & bytes) << lane;
        selected_bytes |= bytes;
    }
    return selected_lanes;
}

/* Sends one pass, if any lane is unsent. Atomics of at most 32 bits that return nothing coalesce on distinct addresses;
 * a command has no byte mask, so each run of them is one. Other atomics go one lane at a time. */
static void send_next_atomics(struct simt_cache *cache, struct update *update)
{
    const struct lane_access *access = update->access;
    bool coalesces =
        access->op == MEM_REDUCE && access->bytes <= sizeof(uint32_t) && access->combine < BITWISE_EXCHANGE;
    lane_mask lanes = coalesces ? select_distinct_lanes(update) : update->unsent_lanes & -update->unsent_lanes;
    while (lanes) {
        unsigned first_lane = nw_find_lowest_bit(lanes);
        unsigned lane_count = (unsigned)nw_min(lanes_count_contiguous(access, first_lane),
                                               nw_find_lowest_bit(~((uint64_t)lanes >> first_lane)));
        struct mem_txn *txn = send_lanes(cache, update, first_lane, lane_count);
        lanes &= update->unsent_lanes;
        txn->ends_burst = !lanes;
    }
}

bool simt_cache_begin_atomics(struct simt_cache *cache, const struct request *request)
{
    struct update candidate = {
        .address = request->address, .bytes = ALL_BYTES, .access = request->access, .unsent_lanes = request->lanes};
    if (!simt_cache_can_begin_update(cache, &candidate))
        return false;
    struct update *update = begin_update(cache, &candidate);
    for (unsigned pass = 0; pass < OUTSTANDING_PASSES; pass++)
        send_next_atomics(cache, update);
    return true;
}

void simt_cache_complete_update(struct simt_cache *cache, struct update *update, const struct mem_txn *txn)
{
    if (txn->op == MEM_ATOMIC)
        memcpy(lane_get_bytes(update->access, txn->local), mem_get_bytes(txn), txn->bytes);
    if (txn->ends_burst)
        send_next_atomics(cache, update);
    if (--update->outstanding_commands)
        return;
    cache->outstanding_updates--;
    if (update->access)
        release_access(cache, update->access);
}
