/* Copies with an end in GM, under `--fast`. The commands are those of mte_commands.c, sent as batches of calls. */
#include <string.h>

#include "model/core/dma/mte_state.h"

struct batch {
    struct flow_batch common;
    struct flow_command commands[FLOW_BATCH_SIZE];
    struct position {
        uint32_t burst, offset;
    } positions[FLOW_BATCH_SIZE + 1]; /* of each command, and of the next */
};

void mte_create_flows(struct mte *mte)
{
    struct mte_flows *flows = mte->flows = nw_module_alloc(&mte->base, 1, struct mte_flows);
    flows->tag_free_times = nw_module_alloc(&mte->base, mte->outstanding, nw_time);
    flows->routes = nw_module_alloc(&mte->base, mte->req.count, struct flow_route);
    if (nw_receiver(&mte->unit.out))
        flows->tag_sources = nw_module_alloc(&mte->base, mte->outstanding, struct flow_source);
}

static const struct flow_route *get_flow_route(const struct mte *mte, const struct route *route)
{
    struct flow_route *flow_route = &mte->flows->routes[route->port];
    for (int is_write = route->from != SPACE_GM; is_write <= (route->to == SPACE_GM) && !flow_route->paths[is_write];
         is_write++) {
        struct flow_plan plan = {.link = mte->req.at[route->port].out.link, .is_write = is_write};
        flow_route->paths[is_write] = flow_plan_path(&plan);
        flow_route->scratchpad = plan.scratchpad;
    }
    return flow_route;
}

static struct copy_region get_command_region(const struct batch *batch, size_t index)
{
    return (struct copy_region){batch->positions[index].burst, 1, batch->positions[index].offset,
                                batch->commands[index].bytes};
}

/* Whether every remaining command of `cursor` is a line, and needs no further check. */
static bool has_whole_lines(const struct mte *mte, const struct cursor *cursor)
{
    const struct operand *operand = cursor->operand;
    return (operand->address | operand->bytes | (operand->bursts > 1 ? operand->stride : 0)) % MEM_LINE == 0 &&
           cursor->route != mte->relay && cursor->entry->instr->op == OP_COPY;
}

/* Returns the count of the next commands of `cursor` that it has put in `batch`. */
[[gnu::always_inline]] static inline size_t list_commands(const struct mte *mte, struct cursor cursor,
                                                          struct flow_path *path, struct batch *batch, bool are_lines)
{
    const struct instr *instr = cursor.entry->instr;
    const struct operand operand = *cursor.operand; /* a copy stays in registers */
    size_t count = 0, limit = nw_min(nw_div_ceil(mte->outstanding, 2), FLOW_BATCH_SIZE);
    enum mem_op op = batch->common.txn.op;
    bool needs_unit_check = instr->unit_flag && !unit_flag_can_access(&mte->unit, instr->copy.unit, UINT32_MAX);
    cursor.operand = &operand;
    for (;; count++) {
        batch->positions[count] = (struct position){(uint32_t)cursor.burst, (uint32_t)cursor.offset};
        if (count == limit || cursor.burst == operand.bursts)
            return count;
        uint64_t address = mte_get_command_address(&cursor);
        uint32_t bytes = are_lines ? MEM_LINE : mte_get_command_bytes(mte, &cursor);
        if (needs_unit_check && !mte_can_read_source(mte, instr, get_cursor_region(&cursor, bytes)))
            return count;
        batch->commands[count] =
            are_lines ? (struct flow_command){address, address, .path = path, .bytes = MEM_LINE, .payload = MEM_LINE}
                      : flow_make_command(op, address, bytes, path);
        cursor.offset += bytes;
        if (cursor.offset == operand.bytes) {
            cursor.burst++;
            cursor.offset = 0;
        }
    }
}

static void read_scratchpad(const struct mte *mte, const struct cursor *cursor, struct batch *batch, size_t count,
                            const struct nw_store *store)
{
    const struct instr *instr = cursor->entry->instr;
    for (size_t index = 0; index < count; index++) {
        struct mem_txn *txn = flow_load_txn(&batch->common, &batch->commands[index]);
        struct copy_region region = get_command_region(batch, index);
        if (!cursor->is_reshaped)
            mem_load_data(&mte->base, txn, store, region_get_extent(&instr->from[0], region).address);
        else if (!reshape_gather_region(instr, region, store, mem_allocate_bytes(&mte->base, txn)))
            mem_drop_data(&mte->base, txn);
        batch->commands[index].data = txn->data;
    }
}

static void write_scratchpad(const struct mte *mte, const struct cursor *cursor, struct batch *batch, size_t count,
                             struct nw_store *store)
{
    const struct instr *instr = cursor->entry->instr;
    bool has_data = instr->copy.form == COPY_PADDED ||
                    (store->tables && !nw_store_is_unallocated(store, instr->to.address,
                                                               operand_get_end(&instr->to) - instr->to.address));
    for (size_t index = 0; index < count && !has_data; index++)
        has_data = batch->commands[index].data;
    for (size_t index = 0; index < count && has_data; index++) {
        struct mem_txn *txn = flow_load_txn(&batch->common, &batch->commands[index]);
        struct copy_region region = get_command_region(batch, index);
        if (cursor->is_reshaped)
            reshape_scatter_region(instr, region, mem_get_bytes(txn), store);
        else
            nw_store_write(store, region_get_extent(&instr->to, region).address, mem_get_bytes(txn), txn->bytes);
        mem_drop_data(&mte->base, txn);
    }
}

/* Returns the count of the commands that were served, and frees the data of the others. */
static size_t serve_commands(struct mte *mte, struct batch *batch, size_t count, struct flow_path *path)
{
    struct flow_command *first = batch->commands;
    struct flow_command *end = flow_serve_stage(&batch->common, (struct flow_span){first, first + count}, 0);
    for (struct flow_command *command = first; command < end; command++)
        command->path = path; /* an SMMU has replaced it */
    flow_cross_paths(&batch->common, (struct flow_span){first, end});
    for (const struct flow_command *command = end; command < first + count; command++)
        mem_drop_data(&mte->base, flow_load_txn(&batch->common, command));
    return (size_t)(end - first);
}

static void count_commands(struct mte *mte, const struct batch *batch, size_t count, enum mem_op op)
{
    if (batch->common.has_whole_lines) {
        mte_add_command_counts(&mte->sent_counts, op, 0, MEM_LINE, (int64_t)count);
        return;
    }
    struct mte_counts counts = mte->sent_counts;
    for (const struct flow_command *command = batch->commands; command < batch->commands + count; command++)
        mte_add_command_counts(&counts, op, command->address, command->bytes, 1);
    mte->sent_counts = counts;
}

/* Turns the reads of a copy from GM to GM into its writes, and serves those. */
static size_t relay_reads(struct mte *mte, struct cursor cursor, struct batch *batch, size_t count,
                          struct flow_path *path)
{
    struct batch writes = {.common = {batch->common.now, true, .txn = batch->common.txn}};
    writes.common.txn.op = MEM_WRITE;
    for (size_t index = 0; index < count; index++) {
        const struct flow_command *read = &batch->commands[index];
        cursor.burst = batch->positions[index].burst;
        cursor.offset = batch->positions[index].offset;
        struct flow_command *write = &writes.commands[index];
        *write = flow_make_command(MEM_WRITE, mte_get_relay_destination(&cursor), read->bytes, path);
        write->data = read->data;
        if (read->data)
            memmove(read->data->bytes + write->address % MEM_LINE, read->data->bytes + read->address % MEM_LINE,
                    read->bytes);
    }
    count = serve_commands(mte, &writes, count, path);
    count_commands(mte, &writes, count, MEM_WRITE);
    for (size_t index = 0; index < count; index++) {
        struct flow_command *read = &batch->commands[index];
        const struct flow_command *write = &writes.commands[index];
        read->start = nw_max(read->start, write->start - nw_min(write->start, read->latency));
        read->latency += write->latency;
    }
    return count;
}

/* Issues each command when the engine and a tag are free, and moves `cursor` past them. */
[[gnu::always_inline]] static inline void time_commands(struct mte *mte, struct cursor *cursor,
                                                        const struct batch *batch, size_t count,
                                                        uint32_t chain_byte_time, bool are_lines)
{
    struct mte_flows *flows = mte->flows;
    nw_time period = mte->base.clock->period, burst_interval = mte->burst_cycles * period;
    nw_time latency = mte_get_latency(mte, cursor->entry->instr) * period;
    uint32_t byte_time = cursor->is_rate_limited ? flow_compute_byte_time(&mte->base, mte->rate_meter.width) : 0;
    nw_time issue_time = batch->common.now, chain_end = cursor->flow_end, command_time = 0;
    size_t tag = flows->next_tag, tag_count = mte->outstanding;
    nw_time *tag_free_times = flows->tag_free_times;
    for (size_t index = 0; flows->tag_sources && index < count; index++)
        flows->tag_sources[(tag + index) % tag_count] =
            (struct flow_source){cursor->entry, get_command_region(batch, index)};
    for (size_t index = 0; index < count; index++) {
        const struct flow_command *command = &batch->commands[index];
        uint32_t bytes = are_lines ? MEM_LINE : command->bytes;
        issue_time = nw_max(issue_time, tag_free_times[tag]);
        nw_time end = nw_max(issue_time, command->start) + command->latency + latency;
        chain_end = nw_max(end, chain_end + flow_compute_transfer_time(chain_byte_time, bytes));
        end = tag_free_times[tag] = chain_byte_time ? chain_end : end;
        tag = tag + 1 == tag_count ? 0 : tag + 1;
        command_time += end - issue_time;
        issue_time += nw_max(batch->positions[index + 1].offset ? period : burst_interval,
                             flow_compute_transfer_time(byte_time, (uint32_t)nw_round_up(bytes, MEM_BEAT)));
    }
    flows->next_tag = (uint32_t)tag;
    flows->idle_at = nw_max(flows->idle_at, chain_end);
    mte->command_time += command_time;
    cursor->flow_end = chain_end;
    cursor->ready_at = nw_time_to_cycle(mte->base.clock, issue_time);
    cursor->burst = batch->positions[count].burst;
    cursor->offset = batch->positions[count].offset;
}

bool mte_send_flow_batch(struct mte *mte, struct cursor *cursor, nw_cycle now)
{
    const struct instr *instr = cursor->entry->instr;
    const struct flow_route *route = get_flow_route(mte, cursor->route);
    struct nw_store *store = route->scratchpad.store;
    enum mem_op op = mte_get_command_op(cursor->route, instr);
    bool is_write = mem_has_request_data(op), is_relay = op == MEM_READ && cursor->route == mte->relay;
    bool is_load = op == MEM_READ && !is_relay;
    /* A scratchpad reports an access beyond its end when it receives the message. */
    if ((is_load || is_write) && (!store || operand_get_end(is_load ? &instr->to : &instr->from[0]) > store->size))
        return false;

    struct batch batch;
    nw_time time = nw_time_of(&mte->base, now);
    /* An idle engine waits for a page walk, or memory would appear to work in the meantime. */
    batch.common =
        (struct flow_batch){time, is_write, has_whole_lines(mte, cursor), mte->flows->idle_at <= time, .txn.op = op};
    mte_describe_command(mte, instr, &batch.common.txn);
    size_t count = batch.common.has_whole_lines ? list_commands(mte, *cursor, route->paths[is_write], &batch, true)
                                                : list_commands(mte, *cursor, route->paths[is_write], &batch, false);
    if (is_write && (store->tables || cursor->is_reshaped))
        read_scratchpad(mte, cursor, &batch, count, store);
    count = serve_commands(mte, &batch, count, route->paths[is_write]);
    if (is_load)
        write_scratchpad(mte, cursor, &batch, count, store);
    else if (is_relay)
        count = relay_reads(mte, *cursor, &batch, count, route->paths[true]);
    if (!count) {
        cursor->ready_at = nw_time_to_cycle(mte->base.clock, batch.common.retry_at);
        return cursor->ready_at > now;
    }
    count_commands(mte, &batch, count, op);
    /* The reads of a copy reach the scratchpad in order. */
    uint32_t chain_byte_time = is_load ? route->scratchpad.byte_time : 0;
    if (batch.common.has_whole_lines)
        time_commands(mte, cursor, &batch, count, chain_byte_time, true);
    else
        time_commands(mte, cursor, &batch, count, chain_byte_time, false);
    return true;
}
