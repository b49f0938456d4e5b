/* Collects what counted_polls.c needs: the outcome of each poll that has a threshold, and the addends of atomics. */
#include "sync/checker/state.h"

/* Values and addends beyond this may wrap, or pack several counters. */
constexpr int64_t MAX_COUNTER_VALUE = INT32_MAX;
/* A DMA command that adds more runs of equal elements than this is data. */
constexpr size_t MAX_ADDEND_RUNS = 4;

int64_t compute_poll_excess(struct poll_loop loop, enum dtype dtype, union element value)
{
    if (!loop.has_threshold || dtype_is_float(dtype) || dtype_get_bytes(dtype) < sizeof(int32_t) ||
        (uint64_t)value.integer > MAX_COUNTER_VALUE || (uint64_t)loop.threshold > MAX_COUNTER_VALUE)
        return NO_THRESHOLD;
    int64_t excess = value.integer - loop.threshold;
    return excess < 0 ? -1 : excess - (loop.is_equality && excess);
}

void record_counted_poll(struct checker *checker, struct counted_poll poll)
{
    if (poll.excess == NO_THRESHOLD || !order_log_find_entry(&checker->log, poll.read.first_entry))
        return;
    checker->log.has_sets = true;
    nw_push(&checker->log.counted_polls, poll);
}

static bool is_overlapping_tile(const struct operand *tile, const struct operand *operand)
{
    return operand->bursts && operand->space == tile->space && operand->sub == tile->sub &&
           operand->address < operand_get_end(tile) && tile->address < operand_get_end(operand);
}

void record_poll_result(struct checker *checker, struct core *core, const struct instr *load)
{
    const struct operand *operand = load->op == OP_LD ? &load->from[0] : &load->to;
    const struct polled_tile *polled = &core->polled_tile;
    struct counted_poll poll = {operand->address, core->counter_read, .site = load->site};
    core->counter_read = (struct counter_read){};
    if (core->has_polled_tile && is_overlapping_tile(&polled->tile, operand)) {
        poll.address += polled->source_address - polled->tile.address;
        poll.read = polled->read;
    }
    if (!poll.read.first_entry || load->ended == NW_NEVER)
        return;
    poll.excess = compute_poll_excess(load->access.poll_loop, load->access.dtype, load->access.value);
    record_counted_poll(checker, poll);
}

/* The copied value has a use besides one comparison, so the copy keeps the order of all that it saw. */
static void cancel_tile_poll(struct checker *checker, struct core *core)
{
    core->has_polled_tile = false;
    uint32_t number = core->polled_tile.is_compared ? core->polled_tile.read.last_entry : 0;
    for (size_t i = number ? checker->log.counted_polls.count : 0; i--;) {
        struct counted_poll *poll = &checker->log.counted_polls.at[i];
        if (poll->read.last_entry == number) {
            vector_clock_delete(&checker->clocks, poll->seen_clock);
            *poll = checker->log.counted_polls.at[--checker->log.counted_polls.count];
            return;
        }
    }
}

void record_polled_tile(struct checker *checker, struct core *core, const struct instr *copy)
{
    if (core->has_polled_tile)
        cancel_tile_poll(checker, core);
    core->has_polled_tile = copy->op == OP_COPY && copy->copy.form == COPY_BURSTS && copy->from[0].bursts == 1 &&
                            copy->to.bursts == 1 && copy->to.space != SPACE_GM && !core->polled_signals;
    core->polled_tile = (struct polled_tile){copy->to, .source_address = copy->from[0].address};
}

void track_polled_tile(struct checker *checker, struct core *core, const struct instr *instr)
{
    struct polled_tile *polled = &core->polled_tile;
    const struct operand *tile = &polled->tile, *to = &instr->to;
    bool is_read = instr->op == OP_FORK;
    for (size_t i = 0; i < NW_LENGTH(instr->from); i++)
        is_read |= is_overlapping_tile(tile, &instr->from[i]);
    if (is_read && instr->op == OP_LD && instr->access.poll_loop.has_threshold && !polled->is_compared)
        polled->is_compared = true;
    else if (is_read || (is_overlapping_tile(tile, to) && (instr->op != OP_COPY || instr->atomic)))
        cancel_tile_poll(checker, core);
    else if (is_overlapping_tile(tile, to))
        core->has_polled_tile = false;
}

int64_t get_counter_addend(const struct mem_txn *txn, const uint8_t *bytes)
{
    union element addend = {};
    if (txn->combine != BINARY_ADD || dtype_is_float(txn->dtype))
        return -1;
    if (bytes)
        dtype_load(txn->dtype, bytes, &addend, 1);
    return (uint64_t)addend.integer > MAX_COUNTER_VALUE ? -1 : addend.integer;
}

/* The clock includes all that the pipe has started. That is more than the copy gives, which is harmless, as the replay
 * only removes order. */
void record_atomic_copy(struct checker *checker, struct thread *thread, const struct instr *copy)
{
    if (copy->to.space != SPACE_GM || dtype_is_float(copy->copy.atomic_dtype) ||
        !is_counter_footprint(get_operand_footprint(&copy->to)))
        return;
    vector_clock_delete(&checker->clocks, thread->add_clock);
    thread->add_clock = nullptr;
    vector_clock_join(&checker->clocks, &thread->add_clock, thread->clock);
    thread->add_clock->near[thread->pipe] = thread->epoch;
    thread->add_instr_number = copy->number;
}

void record_served_dma_atomic(struct checker *checker, struct thread *thread, const struct mem_txn *txn)
{
    if (!thread->add_clock || txn->instr > thread->add_instr_number)
        return;
    struct {
        struct byte_range range;
        int64_t addend;
    } runs[MAX_ADDEND_RUNS];
    size_t run_count = 0, size = dtype_get_bytes(txn->dtype);
    for (size_t offset = 0; offset < txn->bytes; offset += size) {
        uint64_t address = txn->address + offset;
        int64_t addend = get_counter_addend(txn, txn->data ? mem_get_bytes(txn) + offset : nullptr);
        if (run_count && runs[run_count - 1].range.end == address && runs[run_count - 1].addend == addend) {
            runs[run_count - 1].range.end += size;
        } else if (addend && run_count < MAX_ADDEND_RUNS) {
            runs[run_count++] = (typeof(runs[0])){{address, address + size}, addend};
        } else if (addend) {
            runs[run_count - 1].range.end = txn->address + txn->bytes;
            runs[run_count - 1].addend = -1;
            break;
        }
    }
    for (size_t i = 0; i < run_count; i++)
        order_log_record_add(checker, thread, thread->add_clock, runs[i].range, runs[i].addend);
}
