/* Copies with an end in GM. Each burst is a uop, split into BL1, BL2 and BL4 commands. */
#include <string.h>

#include "model/core/dma/mte_state.h"

static uint32_t count_burst_commands(uint64_t address, uint64_t bytes)
{
    uint32_t count = 0;
    for (uint64_t end = address + bytes; address < end; count++)
        address += mte_compute_command_bytes(address, end);
    return count;
}

/* Whole lines in the middle of a burst do not affect the result. */
uint32_t mte_count_extra_commands(const struct operand *operand)
{
    if (operand->space != SPACE_GM || !((operand->address | (operand->bursts > 1 ? operand->stride : 0)) % MEM_LINE))
        return 0;
    uint64_t bytes = nw_min(operand->bytes, MEM_LINE + operand->bytes % MEM_LINE);
    uint32_t aligned = count_burst_commands(0, bytes), extra = 0;
    for (uint32_t burst = 0; burst < operand->bursts; burst++)
        extra += (uint32_t)nw_max(count_burst_commands(operand->address + burst * operand->stride, bytes), aligned) -
                 aligned;
    return extra;
}

static void assign_command_id(struct mte *mte, struct mem_txn *txn)
{
    mte_add_command_counts(&mte->sent_counts, txn->op, txn->address, txn->bytes, 1);
    txn->id = mte->sent_counts.command_count;
}

void mte_discount_commands(struct mte *mte, nw_cycle first_cycle)
{
    for (const struct command *command = mte->commands; command < mte->commands + mte->outstanding; command++)
        if (command->txn.entered[STAGE_ISSUE] >= nw_time_of(&mte->base, first_cycle))
            mte_add_command_counts(&mte->reported_counts, command->txn.op, command->txn.address, command->txn.bytes,
                                   -1);
}

static void reshape_command(const struct nw_module *scratchpad, struct mem_txn *txn, struct nw_store *store)
{
    const struct instr *copy = ((const struct pipe_entry *)txn->owner)->instr;
    struct copy_region region = ((const struct command *)txn)->region;
    if (txn->op == MEM_READ)
        reshape_scatter_region(copy, region, mem_get_bytes(txn), store);
    else if (!reshape_gather_region(copy, region, store, mem_allocate_bytes(scratchpad, txn)))
        mem_drop_data(scratchpad, txn);
}

/* The extent that a command accesses in its scratchpad. */
static struct extent get_local_extent(const struct cursor *cursor, uint32_t bytes)
{
    const struct instr *instr = cursor->entry->instr;
    bool is_store = cursor->route->to == SPACE_GM;
    if (!cursor->is_reshaped)
        return region_get_extent(is_store ? &instr->from[0] : &instr->to, get_cursor_region(cursor, bytes));
    return (is_store ? reshape_get_source_extent : reshape_get_destination_extent)(instr,
                                                                                   get_cursor_region(cursor, bytes));
}

bool mte_send_command(struct mte *mte, struct cursor *cursor, nw_cycle cycle)
{
    const struct instr *instr = cursor->entry->instr;
    uint32_t bytes = mte_get_command_bytes(mte, cursor);
    struct extent local = get_local_extent(cursor, bytes);
    struct mem_req_out *out = &mte->req.at[cursor->route->port];
    if (!mte->free_count || !mte_can_read_source(mte, instr, get_cursor_region(cursor, bytes)) ||
        !nw_can_send(out, cycle))
        return false;

    uint16_t tag = mte->free_tags[--mte->free_count];
    struct mem_txn *txn = &mte->commands[tag].txn;
    mem_begin(txn, mte_get_command_op(cursor->route, instr), mte_get_command_address(cursor), bytes,
              nw_time_of(&mte->base, cycle));
    if (cursor->is_reshaped || instr->unit_flag)
        mte->commands[tag].region = get_cursor_region(cursor, bytes);
    if (cursor->is_reshaped)
        txn->reshape = reshape_command;
    if (nw_unlikely(cursor->route == mte->relay))
        mte->commands[tag].destination = mte_get_relay_destination(cursor);
    cursor->offset += bytes;
    if (cursor->is_rate_limited)
        nw_meter_carry(&mte->rate_meter, cycle, (uint32_t)nw_round_up(bytes, MEM_BEAT));
    mte_describe_command(mte, instr, txn);
    txn->ends_burst = cursor->offset == cursor->operand->bytes;
    txn->local = local.address;
    txn->local_end = (uint32_t)extent_get_end(local);
    txn->tag = tag;
    txn->predecessor_tag = cursor->last_tag;
    txn->predecessor_id = cursor->last_id;
    assign_command_id(mte, txn);
    if (instr->op == OP_COPY) {
        txn->owner = cursor->entry;
        cursor->entry->outstanding_count++;
        cursor->last_tag = tag;
        cursor->last_id = txn->id;
    }
    nw_send(out, txn, cycle + mte_get_latency(mte, instr));
    return true;
}

void mte_relay_read(struct mte *mte, struct mem_txn *txn, nw_cycle now)
{
    struct mem_txn read = *txn;
    mem_begin(txn, MEM_WRITE, ((struct command *)txn)->destination, read.bytes, nw_time_of(&mte->base, now));
    if (read.data)
        memcpy(mem_allocate_bytes(&mte->base, txn), mem_get_bytes(&read), read.bytes);
    txn->flags = read.flags;
    txn->site = read.site;
    txn->instr = read.instr;
    txn->tag = read.tag;
    txn->owner = read.owner;
    assign_command_id(mte, txn);
    mte_finish_command(mte, &read, now);
    mem_enqueue(&mte->relayed_writes, txn);
}
