/* Copies between scratchpads. A request passes through its source and then its destination, and shares the
 * ports and banks of each with their other users. */
#include <string.h>

#include "model/core/dma/mte_state.h"
#include "model/engine/sim.h"

/* Under `--fast` a request covers several regions, unless another pipe follows its progress. */
constexpr uint32_t LOOSE_REQUEST_BYTES = 8 * MAX_REGION_BYTES;

/* From `burst` and `offset` of `whole`: part of a long burst, or as many short ones as fit `max_bytes`. */
static struct copy_region get_next_region(struct copy_region whole, uint32_t burst, uint32_t offset, uint32_t max_bytes)
{
    uint64_t max_bursts = nw_max(1, max_bytes / nw_round_up(whole.bytes, MEM_BEAT));
    return (struct copy_region){burst, (uint32_t)nw_min(max_bursts, whole.burst + whole.bursts - burst), offset,
                                (uint32_t)nw_min(max_bytes, whole.offset + whole.bytes - offset)};
}

/* As reshape_gather_region, for any size. */
static bool gather_regions(const struct instr *copy, struct copy_region whole, const struct nw_store *store,
                           uint8_t *output)
{
    size_t gathered_bytes = 0, written_bytes = 0;
    for (uint32_t burst = whole.burst, offset = whole.offset; burst < whole.burst + whole.bursts;) {
        struct copy_region region = get_next_region(whole, burst, offset, MAX_REGION_BYTES);
        size_t bytes = (size_t)region.bursts * region.bytes;
        if (reshape_gather_region(copy, region, store, output + gathered_bytes)) {
            memset(output + written_bytes, 0, gathered_bytes - written_bytes);
            written_bytes = gathered_bytes + bytes;
        }
        gathered_bytes += bytes;
        offset += region.bytes;
        if (offset == whole.offset + whole.bytes) {
            burst += region.bursts;
            offset = whole.offset;
        }
    }
    if (written_bytes)
        memset(output + written_bytes, 0, gathered_bytes - written_bytes);
    return written_bytes;
}

static void write_destination(struct scratchpad_request *request, struct nw_store *store)
{
    const struct move_request *move = (struct move_request *)request;
    struct extent to = request->extent;
    if (move->is_zero && extent_is_unallocated(to, store))
        return;
    for (size_t i = 0; i < to.bursts; i++)
        nw_store_write(store, to.address + i * to.stride, move->is_zero ? nullptr : move->data + i * to.bytes,
                       to.bytes);
}

static void read_source(struct scratchpad_request *request, struct nw_store *store)
{
    struct move_request *move = (struct move_request *)request;
    const struct instr *copy = move->entry->instr;
    move->is_zero = !gather_regions(copy, move->region, store, move->data);
    request->kind = SCRATCHPAD_WRITE;
    request->extent = region_get_extent(&copy->to, move->region);
    request->transfer = write_destination;
}

/* Returns the first free request, so that only a few buffers occupy the host's cache; null if all are in use. */
static struct move_request *find_free_request(struct mte *mte)
{
    size_t limit = nw_max(mte->outstanding, MIN_MOVE_REQUEST_LIMIT);
    if (!mte->move_requests)
        mte->move_requests = nw_module_alloc(&mte->base, limit, struct move_request);
    for (struct move_request *move = mte->move_requests; move < mte->move_requests + limit; move++) {
        if (!move->data) {
            move->data = mte->base.sim->loose_timing ? nw_module_reserve(&mte->base, LOOSE_REQUEST_BYTES, uint8_t)
                                                     : nw_module_alloc(&mte->base, MAX_REGION_BYTES, uint8_t);
            mte->move_request_count++;
        }
        if (!move->entry)
            return move;
    }
    load_begin_stall(&mte->stall, &mte->move_stall_cycles, mte->base.clock->now);
    return nullptr;
}

bool mte_send_move_request(struct mte *mte, nw_cycle cycle)
{
    struct cursor *cursor = &mte->copy;
    const struct instr *copy = cursor->entry->instr;
    struct copy_region region =
        get_next_region((struct copy_region){0, copy->to.bursts, 0, (uint32_t)copy->to.bytes}, (uint32_t)cursor->burst,
                        (uint32_t)cursor->offset,
                        mte->base.sim->loose_timing && !copy->unit_flag ? LOOSE_REQUEST_BYTES : MAX_REGION_BYTES);
    struct piece_out *out = mte_get_move_port(mte, cursor->route);
    struct move_request *move = find_free_request(mte);
    if (!move || !mte_can_read_source(mte, copy, region) || !nw_can_send(out, cycle))
        return false;

    nw_cycle last =
        nw_meter_carry(&mte->rate_meter, cycle, region.bursts * (uint32_t)nw_round_up(region.bytes, MEM_BEAT));
    move->request =
        (struct scratchpad_request){SCRATCHPAD_READ, {}, (uint32_t)(last + 1 - cycle), copy->site, read_source};
    move->entry = cursor->entry;
    move->region = region;
    if (copy->copy.form == COPY_CONSTANT)
        read_source(&move->request, nullptr);
    else
        move->request.extent = reshape_get_source_extent(copy, region);
    move->sent_at = cycle;
    nw_send(out, &move->request, cycle + mte_get_latency(mte, copy));
    mte->sent_counts.moved_bytes += (uint64_t)region.bursts * region.bytes;
    cursor->entry->outstanding_count++;
    cursor->burst += region.bursts - 1;
    cursor->offset += region.bytes;
    return true;
}

/* The parameters are copied, because a later instruction may overwrite them while this one's requests are in flight. */
static void read_table(struct scratchpad_request *request, struct nw_store *store)
{
    struct mte *mte = ((struct table_request *)request)->mte;
    const struct pipe_entry *entry = mte->copy.entry;
    struct parameter_table *table = &mte->table_request.tables[entry - mte->pipe.entries];
    size_t count = request->extent.bytes / sizeof(uint64_t);
    if (extent_is_unallocated(request->extent, store))
        return;
    if (table->capacity < count)
        *table = (struct parameter_table){nw_module_alloc(&mte->base, 2 * count, uint64_t), 2 * count};
    nw_store_read(store, request->extent.address, table->parameters, request->extent.bytes);
    entry->instr->copy.layout.parameters = table->parameters;
}

void mte_request_table(struct mte *mte, nw_cycle now)
{
    const struct instr *copy = mte->copy.entry->instr;
    const struct operand *operand = &copy->from[1];
    struct piece_out *out = mte_get_move_port(mte, mte_find_local_route(mte, operand->space));
    struct table_request *table = &mte->table_request;
    if (mte->copy.table_state != TABLE_NEEDED || !nw_can_send(out, now))
        return;
    if (!table->tables)
        table->tables = nw_module_alloc(&mte->base, mte->pipe.window, struct parameter_table);
    table->mte = mte;
    table->request = (struct scratchpad_request){
        SCRATCHPAD_OPERAND, {(uint32_t)operand->address, (uint32_t)operand->bytes, 0, 1}, 0, copy->site, read_table};
    mte->copy.table_state = TABLE_REQUESTED;
    nw_send(out, &table->request, now);
}

void mte_discount_move_requests(struct mte *mte, nw_cycle first_cycle)
{
    for (size_t i = 0; i < mte->move_request_count; i++)
        if (mte->move_requests[i].sent_at >= first_cycle)
            mte->reported_counts.moved_bytes -=
                (uint64_t)mte->move_requests[i].region.bursts * mte->move_requests[i].region.bytes;
}

struct pipe_entry *mte_finish_move_request(struct scratchpad_request *request)
{
    struct move_request *move = (struct move_request *)request;
    struct pipe_entry *entry = move->entry;
    move->entry = nullptr;
    return entry;
}
