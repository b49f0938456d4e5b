#include "mem/home/l2_flow.h"

#include "mem/home/l2_lines.h"
#include "model/protocol/flow_memory.h"

struct l2_channel {
    struct flow_memory *memory;
    const struct nw_link *link;
    nw_time latency; /* to the memory and back */
};

struct l2_flow {
    nw_time *fill_times;          /* by set: when its latest fill arrives, with the way in the low bits */
    nw_time miss_buffer_free_at;  /* of all its entries together */
    nw_time miss_interval;        /* the time that a miss holds an entry, divided by their count */
    bool has_only_memories;       /* on its channels */
    struct l2_channel channels[]; /* by port */
};

constexpr nw_time WAY_BITS = MAX_WAYS - 1;

/* A command that is being served. */
struct lookup {
    struct l2 *l2;
    struct l2_location location;
    struct flow_command *command;
    struct mem_txn *txn; /* the same command */
    nw_time now;
};

/* A line of a channel's memory. */
struct channel_line {
    const struct l2_channel *channel;
    uint64_t offset;
};

static inline struct channel_line find_channel_line(const struct l2 *l2, uint64_t offset)
{
    struct interleave_position position = interleave_map_key(&l2->channels, offset / MEM_LINE);
    return (struct channel_line){&l2->flow->channels[position.bucket], position.group * MEM_LINE};
}

/* A message in the link may write the same bytes, and only a message reports an address beyond the memory. */
static inline bool can_access_line(const struct l2 *l2, struct channel_line line)
{
    return !(l2->outstanding_writes && line.channel->link->count) && line.offset < line.channel->memory->store->size;
}

[[gnu::always_inline]] static inline void reserve_channel(const struct lookup *lookup, struct channel_line line,
                                                          uint32_t bytes, bool is_write)
{
    struct flow_service service =
        flow_reserve_memory(line.channel->memory, line.offset / MEM_LINE, bytes, is_write, lookup->now);
    lookup->command->start = nw_max(lookup->command->start, service.start);
    lookup->command->latency += service.latency + line.channel->latency;
}

/* The command waits only until the memory's queue has room for the writes. */
static bool write_back_line(const struct lookup *lookup)
{
    struct l2 *l2 = lookup->l2;
    struct l2_line *line = l2_get_line(&lookup->location);
    struct channel_line destination = find_channel_line(l2, l2_get_line_offset(l2, &lookup->location));
    struct flow_memory *memory = destination.channel->memory;
    if (!can_access_line(l2, destination))
        return false;
    const uint8_t *line_bytes = l2_get_line_bytes(l2, &lookup->location);
    for (unsigned run; (run = l2_get_first_dirty_run(line)); line->dirty &= ~run) {
        uint32_t first = nw_find_lowest_bit(run) * MEM_SECTOR, bytes = count_sectors(run) * MEM_SECTOR;
        nw_store_write(memory->store, destination.offset + first, line_bytes ? line_bytes + first : nullptr, bytes);
        nw_time start = flow_reserve_memory(memory, destination.offset / MEM_LINE, bytes, true, lookup->now).start;
        nw_time queue_time = memory->times->write_queue * memory->times->service[true][count_sectors(run) - 1];
        lookup->command->start = nw_max(lookup->command->start, start - nw_min(start, queue_time));
        l2->write_back_bytes += bytes;
        l2_reserve_bank(l2, lookup->location.key.set, count_sectors(run), l2->base.clock->now);
    }
    return true;
}

static inline bool has_data(struct channel_line line)
{
    const struct nw_store *store = line.channel->memory->store;
    return store->tables && !nw_store_is_unallocated(store, line.offset, MEM_LINE);
}

[[gnu::always_inline]] static inline void reserve_fetch(const struct lookup *lookup, struct channel_line line,
                                                        uint32_t bytes)
{
    struct l2_flow *flow = lookup->l2->flow;
    lookup->command->start =
        nw_max(lookup->command->start, flow_reserve(&flow->miss_buffer_free_at, lookup->now, flow->miss_interval));
    reserve_channel(lookup, line, bytes, false);
}

/* Delays the command until `sectors` arrive. Returns the bytes of their line in `buffer`, or null for zeros. */
static const uint8_t *fetch_sectors(const struct lookup *lookup, struct channel_line line, unsigned sectors,
                                    struct mem_data *buffer)
{
    reserve_fetch(lookup, line, (nw_find_highest_bit(sectors) + 1 - nw_find_lowest_bit(sectors)) * MEM_SECTOR);
    if (!has_data(line))
        return nullptr;
    nw_store_read(line.channel->memory->store, line.offset, buffer->bytes, MEM_LINE);
    return buffer->bytes;
}

static inline nw_time *get_fill_time(const struct lookup *lookup)
{
    return &lookup->l2->flow->fill_times[lookup->location.key.set];
}

static inline void record_fill(const struct lookup *lookup)
{
    nw_time end = lookup->command->start + lookup->command->latency;
    *get_fill_time(lookup) = (end & ~WAY_BITS) | (unsigned)lookup->location.way;
}

/* Returns whether the line is still on its way from memory. */
static inline bool wait_for_fill(const struct lookup *lookup)
{
    nw_time fill_time = *get_fill_time(lookup);
    if (fill_time <= lookup->now || (fill_time & WAY_BITS) != (unsigned)lookup->location.way)
        return false;
    lookup->command->start = nw_max(lookup->command->start, fill_time);
    return true;
}

static inline void access_data_array(const struct lookup *lookup)
{
    struct l2 *l2 = lookup->l2;
    const struct nw_clock *clock = l2->base.clock;
    nw_cycle now = clock->now, start = nw_max(l2->bank_free_at[lookup->location.key.set & (l2->banks - 1)], now);
    nw_cycle end = l2_access_data_array(l2, lookup->location.key.set, lookup->txn, now);
    lookup->command->start = nw_max(lookup->command->start, lookup->now + (start - now) * clock->period);
    lookup->command->latency += (end - start) * clock->period;
}

static inline bool allocate_way(struct lookup *lookup)
{
    struct l2_location *location = &lookup->location;
    location->way = l2_select_victim(lookup->l2, location->set);
    if (location->way == NO_WAY || (l2_get_line(location)->dirty && !write_back_line(lookup)))
        return false;
    lookup->l2->evictions += location->set->tags.tags[location->way] != 0;
    l2_replace_line(lookup->l2, location);
    return true;
}

static inline bool serve_allocating(struct lookup *lookup)
{
    struct l2 *l2 = lookup->l2;
    struct l2_location *location = &lookup->location;
    struct mem_txn *txn = lookup->txn;
    if (location->way == NO_WAY && !allocate_way(lookup))
        return false;
    l2_touch_line(l2, location);
    if (nw_unlikely(txn->hint != HINT_FIRST_VICTIM))
        l2_promote_line(l2, location, txn);

    struct l2_line *line = l2_get_line(location);
    unsigned requested = get_sector_mask(txn), present = requested & line->valid, merged = 0;
    unsigned absent = (txn->op == MEM_WRITE ? get_partial_sector_mask(txn) : requested) & ~present;
    if (absent) {
        struct channel_line source = find_channel_line(l2, txn->offset);
        if (!can_access_line(l2, source))
            return false;
        struct mem_data buffer;
        absent = l2->fills_lines ? ALL_SECTORS & ~line->valid : absent;
        const uint8_t *bytes = fetch_sectors(lookup, source, absent, &buffer);
        if (bytes || line->has_data)
            l2_install_sectors(l2, location, absent, bytes);
        line->valid |= absent;
        record_fill(lookup);
    } else if (wait_for_fill(lookup)) {
        merged = present;
    }
    l2_count_lookup(l2, txn, present & ~merged, merged);
    l2_transfer_data(l2, location, txn);
    if (txn->op == MEM_PREFETCH)
        return true;
    if (absent && txn->op == MEM_READ) /* its response leaves as the fill arrives */
        l2_reserve_bank(l2, location->key.set, count_sectors(absent), l2->base.clock->now);
    else
        access_data_array(lookup);
    return true;
}

static bool serve_bypassing_read(const struct lookup *lookup)
{
    struct l2 *l2 = lookup->l2;
    const struct l2_location *location = &lookup->location;
    struct mem_txn *txn = lookup->txn;
    struct l2_line line = location->way != NO_WAY ? *l2_get_line(location) : (struct l2_line){};
    struct channel_line source = find_channel_line(l2, txn->offset);
    if (!can_access_line(l2, source) || (line.dirty && txn->hint == HINT_CLEAN && !write_back_line(lookup)))
        return false;
    unsigned hits = get_sector_mask(txn) & line.valid, absent = get_sector_mask(txn) & ~hits;
    l2_count_lookup(l2, txn, hits, 0);
    struct mem_data buffer;
    const uint8_t *bytes = absent ? fetch_sectors(lookup, source, absent, &buffer) : nullptr;
    if (bytes)
        l2_copy_to_txn(l2, txn, absent, bytes);
    if (hits && line.has_data)
        l2_copy_to_txn(l2, txn, hits, l2_get_line_bytes(l2, location));
    if (location->way != NO_WAY && txn->hint == HINT_DROP) {
        if (line.dirty)
            l2_record_lost_writes(l2, location, txn);
        l2_invalidate_line(l2, location);
    }
    if (hits)
        access_data_array(lookup);
    return true;
}

static bool serve_bypassing_write(struct lookup *lookup, bool keeps_copy)
{
    struct l2 *l2 = lookup->l2;
    const struct l2_location *location = &lookup->location;
    struct mem_txn *txn = lookup->txn;
    struct channel_line destination = find_channel_line(l2, txn->offset);
    if (!can_access_line(l2, destination) ||
        (location->way == NO_WAY ? keeps_copy && !allocate_way(lookup) : !keeps_copy && !write_back_line(lookup)))
        return false;
    l2_count_lookup(l2, txn, 0, 0);
    reserve_channel(lookup, destination, txn->bytes, true);
    nw_store_write(destination.channel->memory->store, destination.offset + txn->address % MEM_LINE, mem_get_bytes(txn),
                   txn->bytes);
    if (keeps_copy)
        l2_apply_write_through(l2, location, txn);
    else if (location->way != NO_WAY)
        l2_invalidate_line(l2, location);
    mem_drop_data(&l2->base, txn);
    return true;
}

[[gnu::noinline]] static bool serve_command(struct lookup *lookup)
{
    if (lookup->txn->flags & MEM_WALK && lookup->l2->holds_page_tables) {
        lookup->command->latency += lookup->l2->read_latency * lookup->l2->base.clock->period;
        return true;
    }
    const struct l2_location *location = &lookup->location;
    const struct mem_txn *txn = lookup->txn;
    if (nw_unlikely(location->set->filling) && location->way != NO_WAY && location->set->filling >> location->way & 1)
        return false; /* messages wait for this line */
    bool can_allocate = l2_can_allocate(lookup->l2, location);
    if (can_allocate && l2_should_allocate(txn))
        return serve_allocating(lookup);
    if (txn->op == MEM_READ)
        return serve_bypassing_read(lookup);
    return txn->op == MEM_WRITE && serve_bypassing_write(lookup, can_allocate && txn->hint == HINT_WRITE_THROUGH);
}

/* Makes `way` an empty line for `key`, if the least recently used line of the set has no bytes to keep. */
static inline bool try_replace_zero_line(struct lookup *lookup)
{
    struct l2_location *location = &lookup->location;
    struct l2_set *set = location->set;
    int way = tags_find_lru_way(&set->tags, UINT16_MAX);
    struct l2_line victim = set->lines[way];
    if (victim.has_data || victim.has_unwritten)
        return false;
    if (victim.dirty) {
        struct lookup eviction = *lookup; /* so that `lookup` stays in registers */
        eviction.location.way = way;
        if (!write_back_line(&eviction))
            return false;
    }
    lookup->l2->evictions += set->tags.tags[way] != 0;
    set->tags.tags[way] = location->key.tag;
    set->lines[way] = (struct l2_line){};
    location->way = way;
    return true;
}

/* serve_allocating for what a timing study mostly does: a whole line of zeros, in a set with no hints. Returns false if
 * it is not such a case. */
[[gnu::always_inline]] static inline bool try_serve_zero_line(struct lookup lookup, bool is_write, nw_site site)
{
    struct l2 *l2 = lookup.l2;
    struct flow_command *command = lookup.command;
    struct l2_set *set = lookup.location.set;
    bool is_present = lookup.location.way != NO_WAY;
    if (set->last_victims | set->persistent | set->filling || l2->lost_writes.tables || (is_write && command->data))
        return false;
    struct channel_line source = {};
    if (is_present) {
        struct l2_line line = *l2_get_line(&lookup.location);
        if (line.has_data || (is_write ? line.has_unwritten : line.valid != ALL_SECTORS))
            return false;
    } else {
        source = find_channel_line(l2, command->offset);
        if ((!is_write && (!can_access_line(l2, source) || has_data(source))) || !try_replace_zero_line(&lookup))
            return false;
    }
    l2_touch_line(l2, &lookup.location);
    struct l2_line *line = l2_get_line(&lookup.location);
    const struct nw_clock *clock = l2->base.clock;
    nw_cycle bank_cycles = l2_reserve_bank(l2, lookup.location.key.set, SECTORS_PER_LINE, clock->now) - clock->now;
    nw_cycle access_cycles = (nw_cycle)(SECTORS_PER_LINE - 1) * l2->bank_time;
    if (is_write) {
        *line = (struct l2_line){.valid = ALL_SECTORS, .dirty = ALL_SECTORS};
        struct l2_line_storage *storage = l2_get_storage(l2, &lookup.location);
        storage->address = command->address;
        storage->site = site;
        l2->write_sectors += SECTORS_PER_LINE;
    } else if (!is_present) {
        line->valid = ALL_SECTORS;
        reserve_fetch(&lookup, source, MEM_LINE);
        record_fill(&lookup);
        l2->read_misses += SECTORS_PER_LINE;
        return true;
    } else if (wait_for_fill(&lookup)) {
        l2->read_misses += SECTORS_PER_LINE;
        l2->merged_misses += SECTORS_PER_LINE;
    } else {
        l2->read_hits += SECTORS_PER_LINE;
    }
    command->start = nw_max(command->start, lookup.now + (bank_cycles - access_cycles) * clock->period);
    command->latency += (access_cycles + (is_write ? l2->write_latency : l2->read_latency)) * clock->period;
    return true;
}

static struct flow_command *serve_commands(struct flow_batch *batch, struct flow_span span, unsigned stage)
{
    /* The tags exceed the host's cache, so all lookups of a batch are started together. */
    struct tag_key keys[FLOW_BATCH_SIZE];
    for (const struct flow_command *command = span.first; command < span.end; command++) {
        const struct l2 *l2 = command->path->stages[stage].state;
        struct tag_key key = keys[command - span.first] = tags_compute_key(&l2->tags, command->offset / MEM_LINE);
        nw_prefetch(&l2->sets[key.set], sizeof(struct l2_set));
        __builtin_prefetch(&l2->flow->fill_times[key.set]);
    }
    bool are_plain_lines = batch->has_whole_lines && batch->txn.op <= MEM_WRITE && batch->txn.hint == HINT_FIRST_VICTIM;
    bool is_write = batch->is_write;
    nw_time now = batch->now;
    for (struct flow_command *command = span.first; command < span.end; command++) {
        struct l2 *l2 = command->path->stages[stage].state;
        struct l2_location location = l2_find_key(l2, keys[command - span.first]);
        if (are_plain_lines && !l2->last_uses &&
            (is_write ? try_serve_zero_line((struct lookup){l2, location, command, nullptr, now}, true, batch->txn.site)
                      : try_serve_zero_line((struct lookup){l2, location, command, nullptr, now}, false, 0)))
            continue;
        struct lookup lookup = {l2, location, command, flow_load_txn(batch, command), now};
        if (!serve_command(&lookup))
            return command;
        command->data = batch->txn.data;
    }
    return span.end;
}

static struct l2_flow *create_flow(const struct l2 *l2)
{
    const struct nw_module *module = &l2->base;
    struct l2_flow *flow =
        nw_arena_alloc(module->arena, 1, sizeof(struct l2_flow) + l2->mem_req.count * sizeof(struct l2_channel));
    flow->fill_times = nw_module_alloc(module, l2->tags.sets.bucket_count, nw_time);
    for (size_t index = 0; index < l2->mem_req.count; index++) {
        const struct nw_link *link = l2->mem_req.at[index].out.link;
        struct flow_plan plan = {.link = link};
        nw_time latency = flow_plan_path(&plan)->latency + nw_time_of(module, l2->miss_latency);
        if (!plan.memory || plan.memory->module != link->ends.receiver)
            return flow;
        flow->channels[index] = (struct l2_channel){plan.memory, link, latency};
        flow->miss_interval = (latency + plan.memory->times->latency[false]) / l2->miss_buffer;
    }
    flow->has_only_memories = true;
    return flow;
}

void l2_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct l2 *l2 = NW_SELF(module, struct l2);
    struct flow_plan *plan = flow_plan;
    if (plan->is_response)
        return;
    if (!l2->flow)
        l2->flow = create_flow(l2);
    if (l2->flow->has_only_memories)
        flow_add_responder(plan, serve_commands, l2, l2->rsp.out.link);
}
