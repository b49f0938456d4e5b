/* In one cycle, a bank serves one block. A group serves two, of which one may be a write and
 * `group_reads` may be reads. Reads of the same block are merged.
 *
 * A compute pipe accesses one repeat of each operand at a time, through `ports`, and a repeat's write
 * is performed during the next repeat's reads. Within a window of `reordered` repeats the blocks are ordered
 * optimally, so the window takes as long as its busiest port, operand, group or bank. */
#include "mem/scratchpad/banks.h"

#include <string.h>

const char *const bank_layout_names[] = {"interleaved", "stacked", nullptr};

void banks_setup(struct banks *banks, uint64_t size, struct nw_arena *arena)
{
    banks->arena = arena;
    bool stacked = banks->layout == BANKS_STACKED;
    banks->count = banks->groups * banks->per_group;
    banks->interleave_width = stacked ? banks->groups : banks->count;
    banks->stack_blocks = (uint32_t)nw_div_ceil(size, SCRATCH_BLOCK * (stacked ? banks->per_group : 1));
}

/* Returns the first of the `interleave_width` banks that `block` is interleaved over. */
static uint32_t get_base_bank(const struct banks *banks, uint32_t block)
{
    return block < banks->stack_blocks ? 0 : block / banks->stack_blocks * banks->interleave_width;
}

static struct bank_grant reserve_bank_range(struct banks *banks, struct bank_grant grant, uint32_t first,
                                            uint32_t count)
{
    nw_cycle *free_at = &banks->free_at[get_base_bank(banks, first)];
    uint32_t bank = first % banks->interleave_width;
    uint32_t before_wrap = (uint32_t)nw_min(count, banks->interleave_width - bank), after_wrap = count - before_wrap;
    if (grant.start < banks->all_free_at) {
        for (uint32_t i = 0; i < before_wrap; i++)
            grant.start = nw_max(grant.start, free_at[bank + i]);
        for (uint32_t i = 0; i < after_wrap; i++)
            grant.start = nw_max(grant.start, free_at[i]);
    }
    for (uint32_t i = 0; i < before_wrap; i++)
        free_at[bank + i] = grant.start + grant.cycles;
    for (uint32_t i = 0; i < after_wrap; i++)
        free_at[i] = grant.start + grant.cycles;
    return grant;
}

struct bank_grant banks_reserve_blocks(struct banks *banks, nw_cycle now, uint32_t first, uint32_t count,
                                       uint32_t extra_cycles)
{
    struct bank_grant grant = {now, (count + banks->interleave_width - 1) / banks->interleave_width + extra_cycles};
    uint32_t bank_count = (uint32_t)nw_min(count, banks->interleave_width);
    if (!bank_count)
        return grant;
    if (bank_count == banks->count) {
        grant.start = nw_max(now, banks->all_free_at);
        banks->none_free_before = grant.start + grant.cycles;
    } else {
        grant.start = nw_max(now, banks->none_free_before);
        grant = reserve_bank_range(banks, grant, first, bank_count);
    }
    banks->all_free_at = nw_max(banks->all_free_at, grant.start + grant.cycles);
    return grant;
}

uint64_t banks_compute_block_mask(const struct banks *banks, uint32_t first, uint32_t count)
{
    uint64_t mask = 0;
    for (uint32_t i = 0; i < nw_min(count, banks->interleave_width); i++)
        mask |= nw_bit(get_base_bank(banks, first) + (first + i) % banks->interleave_width);
    return mask;
}

/* The bank accesses of one reorder window. */
struct demand {
    uint16_t reads[MAX_BANKS], writes[MAX_BANKS];
    uint32_t last_read[MAX_BANKS]; /* the block, where `reads` is not 0 */
    uint32_t operand_cycles[4];    /* of the write, then of each read, each in isolation */
    uint32_t repeats, loads, stores;
};

/* Lists the banks of a stream's blocks in one repeat. For a read, omits blocks that are already in `merged`. */
static void list_banks(const struct banks *banks, const struct scratch_stream *stream, uint32_t row, uint32_t repeat,
                       struct demand *merged, struct bank_list *list)
{
    uint32_t byte = repeat * stream->repeat_bytes, step = stream->strides.block / SCRATCH_BLOCK, count = 0;
    uint32_t bytes = byte < stream->bytes ? (uint32_t)nw_min(stream->repeat_bytes, stream->bytes - byte) : 0;
    uint32_t block = scratch_compute_address(stream, row, byte) / SCRATCH_BLOCK,
             bank_offset = block % banks->interleave_width;
    for (uint32_t done = 0; done < bytes; done += SCRATCH_BLOCK, block += step, bank_offset += step) {
        if (bank_offset >= banks->interleave_width)
            bank_offset %= banks->interleave_width;
        uint32_t bank = get_base_bank(banks, block) + bank_offset;
        if (merged && merged->reads[bank] && merged->last_read[bank] == block)
            continue;
        list->indices[count++] = (uint8_t)bank;
        if (merged) {
            merged->reads[bank]++;
            merged->last_read[bank] = block;
        }
    }
    list->count = (uint8_t)count;
}

/* Returns the cycles for the blocks of `list` in isolation, if a group serves `blocks_per_cycle` of them. */
static uint32_t compute_operand_cycles(const struct banks *banks, const struct scratch_stream *stream,
                                       const struct bank_list *list, uint32_t blocks_per_cycle)
{
    assert(banks->groups && blocks_per_cycle);
    if (stream->strides.block == SCRATCH_BLOCK && list->count <= banks->groups)
        return list->count > 0;
    uint8_t in_bank[MAX_BANKS] = {}, in_group[MAX_GROUPS] = {};
    uint64_t cycles = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        cycles = nw_max(cycles, ++in_bank[list->indices[i]]);
        cycles = nw_max(cycles, nw_div_ceil(++in_group[list->indices[i] % banks->groups], blocks_per_cycle));
    }
    return (uint32_t)cycles;
}

static void add_repeat(struct banks *banks, const struct scratch_access *access, uint32_t row, uint32_t repeat,
                       struct demand *demand)
{
    for (unsigned i = 0; i < NW_LENGTH(access->reads) && access->reads[i].bytes; i++) {
        struct bank_list list;
        list_banks(banks, &access->reads[i], row, repeat, demand, &list);
        demand->operand_cycles[1 + i] += compute_operand_cycles(banks, &access->reads[i], &list, banks->group_reads);
        demand->loads += list.count > 0;
    }
    for (uint32_t i = 0; i < banks->pending_write.count; i++)
        demand->writes[banks->pending_write.indices[i]]++;
    list_banks(banks, &access->write, row, repeat, nullptr, &banks->pending_write);
    demand->operand_cycles[0] += compute_operand_cycles(banks, &access->write, &banks->pending_write, 1);
    demand->stores += banks->pending_write.count > 0;
    demand->repeats++;
}

static void add_window_cost(const struct banks *banks, const struct demand *demand, struct bank_cost *total)
{
    uint64_t read_cycles = 0, mixed_cycles = 0, load_cycles = 0, store_cycles = demand->operand_cycles[0];
    for (uint32_t group = 0; group < banks->groups; group++) {
        uint32_t reads = 0, writes = 0;
        for (uint32_t bank = group; bank < banks->count; bank += banks->groups) {
            reads += demand->reads[bank];
            writes += demand->writes[bank];
            read_cycles = nw_max(read_cycles, demand->reads[bank]);
            mixed_cycles = nw_max(mixed_cycles, demand->reads[bank] + demand->writes[bank]);
            total->bank_mask |= (uint64_t)(demand->reads[bank] || demand->writes[bank]) << bank;
        }
        read_cycles = nw_max(read_cycles, banks->group_reads == 1 ? reads : (reads + 1) / 2);
        mixed_cycles = nw_max(mixed_cycles, (reads + writes + 1) / 2);
    }
    for (unsigned i = 1; i < NW_LENGTH(demand->operand_cycles); i++) {
        read_cycles = nw_max(read_cycles, demand->operand_cycles[i]);
        load_cycles += demand->operand_cycles[i];
    }
    const uint64_t bounds[CONFLICT_KIND_COUNT] = {
        nw_max(demand->repeats, nw_div_ceil(demand->loads + demand->stores, banks->ports)),
        nw_max(read_cycles, nw_div_ceil(load_cycles + demand->stores, banks->ports)),
        nw_max(store_cycles, nw_div_ceil(load_cycles + store_cycles, banks->ports)),
        mixed_cycles,
    };
    uint64_t max_cycles = 0;
    for (unsigned i = 0; i < CONFLICT_KIND_COUNT; i++)
        total->cycles[i] += (uint32_t)(max_cycles = nw_max(max_cycles, bounds[i]));
}

static struct bank_cost compute_access_cost(struct banks *banks, const struct scratch_access *access)
{
    struct demand demand;
    struct bank_cost cost = {};
    uint32_t row = 0, repeat = 0;
    while (row < access->rows) {
        memset(demand.reads, 0, sizeof(demand.reads));
        memset(demand.writes, 0, sizeof(demand.writes));
        memset(demand.operand_cycles, 0, sizeof(demand.operand_cycles));
        demand.repeats = demand.loads = demand.stores = 0;
        while (row < access->rows && demand.repeats < banks->reordered) {
            add_repeat(banks, access, row, repeat, &demand);
            repeat = repeat + 1 == access->repeats ? 0 : repeat + 1;
            row += !repeat;
        }
        add_window_cost(banks, &demand, &cost);
    }
    for (uint32_t i = 0; i < banks->pending_write.count; i++)
        cost.bank_mask |= nw_bit(banks->pending_write.indices[i]);
    return cost;
}

/* The transfers of an access form one reorder window. */
static struct bank_cost compute_transfer_cost(const struct banks *banks, const struct scratch_access *access)
{
    struct demand demand = {};
    uint32_t load_cycles = 0;
    for (uint32_t i = 0; i < access->transfer_count; i++) {
        const struct scratch_transfer *transfer = &access->transfers[i];
        struct bank_list list = {.count = transfer->block_count};
        bool is_dense = true;
        for (uint32_t j = 0; j < list.count; j++) {
            uint32_t block = transfer->blocks[j], bank = banks_get_bank_index(banks, block);
            list.indices[j] = (uint8_t)bank;
            is_dense &= block == transfer->blocks[0] + j;
            if (transfer->is_write) {
                demand.writes[bank]++;
            } else {
                demand.reads[bank] += !demand.reads[bank] || demand.last_read[bank] != block;
                demand.last_read[bank] = block;
            }
        }
        struct scratch_stream stream = {.strides.block = is_dense ? SCRATCH_BLOCK : 0};
        *(transfer->is_write ? &demand.operand_cycles[0] : &load_cycles) +=
            compute_operand_cycles(banks, &stream, &list, transfer->is_write ? 1 : banks->group_reads);
        *(transfer->is_write ? &demand.stores : &demand.loads) += 1;
    }
    /* Loads use two ports, and stores one. */
    demand.operand_cycles[1] = load_cycles / 2;
    demand.operand_cycles[2] = load_cycles - load_cycles / 2;
    demand.repeats = (uint32_t)nw_max(demand.stores, 1);
    struct bank_cost cost = {};
    add_window_cost(banks, &demand, &cost);
    return cost;
}

static bool has_same_bank_pattern(const struct banks *banks, const struct scratch_stream *a,
                                  const struct scratch_stream *b, uint32_t rows)
{
    if (a->bytes != b->bytes || a->repeat_bytes != b->repeat_bytes || a->strides.row != b->strides.row ||
        a->strides.block != b->strides.block)
        return false;
    uint32_t low = (uint32_t)nw_min(a->address, b->address), high = (uint32_t)nw_max(a->address, b->address);
    return !a->bytes || ((high - low) % (banks->interleave_width * SCRATCH_BLOCK) == 0 &&
                         get_base_bank(banks, low / SCRATCH_BLOCK) ==
                             get_base_bank(banks, (high + scratch_compute_extent(a, rows) - 1) / SCRATCH_BLOCK));
}

static bool has_overlapping_reads(const struct scratch_access *access)
{
    for (size_t i = 1; i < NW_LENGTH(access->reads) && access->reads[i].bytes; i++)
        for (const struct scratch_stream *a = access->reads, *b = a + i; a < b; a++)
            if (a->address / SCRATCH_BLOCK <= (b->address + scratch_compute_extent(b, access->rows)) / SCRATCH_BLOCK &&
                b->address / SCRATCH_BLOCK <= (a->address + scratch_compute_extent(a, access->rows)) / SCRATCH_BLOCK)
                return true;
    return false;
}

static bool is_memo_hit(const struct banks *banks, const struct bank_memo *memo, const struct scratch_access *access)
{
    const struct scratch_access *last = &memo->access;
    const struct bank_list *pending_write = &memo->pending_write_before;
    bool matches = access->rows == last->rows && access->repeats == last->repeats &&
                   banks->pending_write.count == pending_write->count &&
                   !memcmp(banks->pending_write.indices, pending_write->indices, pending_write->count) &&
                   has_same_bank_pattern(banks, &access->write, &last->write, access->rows);
    uint32_t address_delta = access->reads[0].address - last->reads[0].address;
    bool has_same_delta = true;
    for (size_t i = 0; matches && i < NW_LENGTH(access->reads); i++) {
        matches = has_same_bank_pattern(banks, &access->reads[i], &last->reads[i], access->rows);
        has_same_delta &= !access->reads[i].bytes || access->reads[i].address - last->reads[i].address == address_delta;
    }
    /* Reads of one block merge, so those that overlap must have moved together. */
    return matches && (has_same_delta || !(has_overlapping_reads(access) || has_overlapping_reads(last)));
}

static uint64_t hash_bank_pattern(const struct banks *banks, const struct scratch_access *access)
{
    uint64_t hash = banks->pending_write.count ? banks->pending_write.indices[0] + 1U : 0;
    for (size_t i = 0; i <= NW_LENGTH(access->reads); i++) {
        const struct scratch_stream *stream = i ? &access->reads[i - 1] : &access->write;
        hash = (hash + stream->address % MEM_LINE + ((uint64_t)stream->bytes << 16)) * 0x9e3779b97f4a7c15;
    }
    return hash >> (64 - MEMO_HASH_BITS);
}

static const struct bank_cost *get_access_cost(struct banks *banks, const struct scratch_access *access)
{
    if (!banks->memos)
        banks->memos = nw_arena_reserve(banks->arena, nw_bit(MEMO_HASH_BITS), sizeof(struct bank_memo));
    struct bank_memo *memo = &banks->memos[hash_bank_pattern(banks, access)];
    if (!is_memo_hit(banks, memo, access)) {
        memo->access = *access;
        memo->pending_write_before = banks->pending_write;
        memo->cost = compute_access_cost(banks, access);
        memo->pending_write_after = banks->pending_write;
    }
    banks->pending_write = memo->pending_write_after;
    return &memo->cost;
}

uint32_t banks_get_bank_index(const struct banks *banks, uint32_t block)
{
    return get_base_bank(banks, block) + block % banks->interleave_width;
}

struct bank_grant banks_reserve_mask(struct banks *banks, nw_cycle ready, uint64_t bank_mask, uint32_t cycles)
{
    struct bank_grant grant = {bank_mask ? nw_max(ready, banks->none_free_before) : ready, cycles};
    for (uint64_t remaining = bank_mask; remaining; remaining &= remaining - 1)
        grant.start = nw_max(grant.start, banks->free_at[nw_find_lowest_bit(remaining)]);
    banks->compute_free_at = grant.start + grant.cycles;
    banks->compute_mask = bank_mask;
    for (uint64_t remaining = bank_mask; remaining; remaining &= remaining - 1)
        banks->free_at[nw_find_lowest_bit(remaining)] = banks->compute_free_at;
    banks->all_free_at = nw_max(banks->all_free_at, bank_mask ? banks->compute_free_at : 0);
    return grant;
}

struct bank_grant banks_reserve_access(struct banks *banks, nw_cycle now, struct scratch_access *access,
                                       uint32_t extra_cycles)
{
    if (now > banks->compute_free_at)
        banks->pending_write.count = 0; /* it has completed in the meantime */
    struct bank_cost cost = access->rows ? *get_access_cost(banks, access) : compute_transfer_cost(banks, access);
    uint32_t cycles[CONFLICT_KIND_COUNT + 1];
    memcpy(cycles, cost.cycles, sizeof(cost.cycles));
    nw_cycle ready = nw_max(now, banks->compute_free_at);
    struct bank_grant grant = banks_reserve_mask(banks, ready, cost.bank_mask, cycles[CONFLICT_DMA] + extra_cycles);

    /* A conflict costs only the cycles by which it exceeds `unit_cycles`, the duration of the arithmetic. */
    cycles[CONFLICT_DMA + 1] = cycles[CONFLICT_DMA] + (uint32_t)(grant.start - ready);
    for (enum conflict kind = 0; kind < CONFLICT_KIND_COUNT; kind++)
        access->conflict_cycles[kind] = (uint32_t)(nw_max(cycles[kind + 1] + extra_cycles, access->unit_cycles) -
                                                   nw_max(cycles[kind] + extra_cycles, access->unit_cycles));
    return grant;
}
