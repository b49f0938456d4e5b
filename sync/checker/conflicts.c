/* The rules by which a new access conflicts with an earlier one, or replaces it in the history. */
#include <string.h>

#include "model/protocol/layout.h"
#include "model/protocol/nd.h"
#include "model/protocol/vector_operands.h"
#include "sync/checker/state.h"

/* A new access, and one from the history that overlaps it in `common`. */
struct access_overlap {
    struct memory memory;
    struct thread *thread;
    const struct access *later;
    struct access *earlier;
    struct byte_range common;
};

static bool is_later_ordered_after(const struct access_overlap *overlap, uint64_t epoch)
{
    /* A block's on-chip memories and stacks pass to the next block only when it has ended. */
    bool is_private = overlap->memory.space != SPACE_GM || is_stack_address(overlap->common.start);
    if (is_private && overlap->earlier->run != overlap->later->run)
        return true;
    if (overlap->earlier->unit_flag && overlap->later->unit_flag && overlap->earlier->op != overlap->later->op)
        return true;
    return is_access_before(overlap->earlier, epoch, overlap->thread->clock);
}

static bool is_same_program_and_pipe(const struct access_overlap *overlap)
{
    return overlap->earlier->thread == overlap->later->thread && overlap->earlier->run == overlap->later->run;
}

/* Atomics race neither with each other nor with a scalar load, and a poll not with another program's write. */
static bool can_be_unordered(const struct access *a, const struct access *b)
{
    if ((a->kind == ACCESS_ATOMIC && (b->kind == ACCESS_ATOMIC || b->kind == ACCESS_LOADS)) ||
        (b->kind == ACCESS_ATOMIC && a->kind == ACCESS_LOADS))
        return true;
    const struct access *other = a->variant == VARIANT_POLL ? b : a;
    return (a->variant == VARIANT_POLL || b->variant == VARIANT_POLL) && !is_read_only(other->kind) &&
           make_program_key(a->run, a->thread) != make_program_key(b->run, b->thread);
}

static void record_contested_write(struct checker *checker, const struct access_overlap *overlap)
{
    struct access contested = *overlap->later;
    contested.kind = ACCESS_CONTESTED;
    contested.clock = nullptr;
    checker->has_contested_writes |= overlap->memory.space == SPACE_GM;
    contested.related_site = overlap->earlier->site;
    if (footprint_is_superset(&overlap->earlier->footprint, &contested.footprint))
        history_insert_access(overlap->memory.history, &checker->clocks, &contested, nullptr);
    else
        history_insert_part(overlap->memory.history, &checker->clocks, contested, &overlap->earlier->footprint, true);
}

/* An ordered write determines the value of the bytes that it covers. */
static void supersede_earlier_access(struct checker *checker, const struct access_overlap *overlap)
{
    history_subtract_footprint(overlap->memory.history, &checker->clocks, overlap->earlier, &overlap->later->footprint);
}

static void check_contested_overlap(struct checker *checker, const struct access_overlap *overlap)
{
    if (overlap->memory.space != SPACE_GM && overlap->earlier->run != overlap->later->run)
        history_remove_access(overlap->memory.history, &checker->clocks, overlap->earlier);
    else if (is_read_only(overlap->later->kind) || overlap->later->kind == ACCESS_ATOMIC)
        report_contested_write(checker, overlap->memory.space, overlap->common, overlap->earlier);
    else if (is_later_ordered_after(overlap, overlap->earlier->epoch))
        supersede_earlier_access(checker, overlap);
}

/* The earlier store happens before the later access, but may still be in its core's cache. */
static void check_cached_store(struct checker *checker, const struct access_overlap *overlap)
{
    const struct access *store = overlap->earlier, *later = overlap->later;
    bool reads = is_read_only(later->kind) || later->kind == ACCESS_ATOMIC;
    bool same_cache = store->thread == later->thread &&
                      (later->kind == ACCESS_LOADS || later->kind == ACCESS_STORES || later->op == OP_FORK);
    if (store->lost
            ? !reads
            : same_cache || is_later_ordered_after(overlap, store->visible_epoch) || later->variant == VARIANT_POLL)
        return;
    if (reads || store->op == OP_FORK)
        report_unflushed_store(checker, overlap->common, store, later);
    else
        report_false_sharing(checker, overlap->common, store, later);
}

static uint64_t get_instruction_key(const struct access *access)
{
    return (uint64_t)access->thread << EPOCH_BITS | access->epoch;
}

/* Returns false if the pair is already recorded: two instructions race once, however many operands overlap. */
static bool record_racing_pair(struct checker *checker, const struct access_overlap *overlap)
{
    uint64_t earlier_key = get_instruction_key(overlap->earlier);
    if (checker->racing_instruction != get_instruction_key(overlap->later))
        checker->conflicting_instructions.count = 0;
    checker->racing_instruction = get_instruction_key(overlap->later);
    size_t count = checker->conflicting_instructions.count, index = count;
    while (index && checker->conflicting_instructions.at[index - 1] > earlier_key)
        index--;
    if (index && checker->conflicting_instructions.at[index - 1] == earlier_key)
        return false;
    nw_push(&checker->conflicting_instructions, earlier_key);
    memmove(&checker->conflicting_instructions.at[index + 1], &checker->conflicting_instructions.at[index],
            (count - index) * sizeof(earlier_key));
    checker->conflicting_instructions.at[index] = earlier_key;
    return true;
}

/* The order of two accesses may come from a wait that another timing would match with another set. */
static void record_reliance(struct checker *checker, const struct access_overlap *overlap)
{
    const struct access *earlier = overlap->earlier, *later = overlap->later;
    const struct vector_clock *clock = overlap->thread->clock;
    bool is_flushed = earlier->kind == ACCESS_STORES && is_access_before(earlier, earlier->visible_epoch, clock);
    uint64_t epoch = is_flushed ? earlier->visible_epoch : earlier->epoch;
    bool is_private = overlap->memory.space != SPACE_GM || is_stack_address(overlap->common.start);
    if (is_ordered_statically(clock, earlier, epoch) || (is_private && earlier->run != later->run) ||
        (earlier->unit_flag && later->unit_flag) || can_be_unordered(earlier, later) ||
        (earlier->kind == ACCESS_CLOBBERS && is_read_only(later->kind)))
        return;
    order_log_record_reliance(checker, overlap->thread,
                              &(struct reliance){*earlier, *later, epoch, overlap->common, overlap->memory.space});
}

/* By transitivity, whatever happens after the later write also happens after what that happens after. */
static void remove_overwritten_access(struct checker *checker, const struct access_overlap *overlap, bool ordered)
{
    struct access *earlier = overlap->earlier;
    bool may_be_polled = overlap->later->variant == VARIANT_DIRTY && !is_read_only(earlier->kind) &&
                         is_effective_write(earlier) && earlier->variant != VARIANT_DIRTY;
    if (footprint_is_superset(&overlap->later->footprint, &earlier->footprint) && !(ordered && may_be_polled))
        history_remove_access(overlap->memory.history, &checker->clocks, earlier);
    else if (ordered && earlier->lost)
        supersede_earlier_access(checker, overlap);
}

static void check_access_overlap(struct checker *checker, const struct access_overlap *overlap)
{
    struct access *earlier = overlap->earlier;
    const struct access *later = overlap->later;
    bool ordered = is_later_ordered_after(overlap, earlier->epoch),
         overwrites = later->kind == ACCESS_WRITES || later->kind == ACCESS_STORES;
    bool is_same_dma_pipe = is_same_program_and_pipe(overlap) && earlier->kind == ACCESS_WRITES && overwrites &&
                            overlap->thread->pipe >= PIPE_MTE1;
    bool is_redundant = false; /* it has raced, and a later program has made the same access */
    if (earlier->kind == ACCESS_CONTESTED) {
        check_contested_overlap(checker, overlap);
        return;
    }
    if (is_same_program_and_pipe(overlap) && earlier->epoch == later->epoch)
        return; /* an in-place instruction */
    if (ordered && checker->log.has_sets)
        record_reliance(checker, overlap);

    if (ordered && later->op == OP_FORK && later->kind == ACCESS_READS && !overlap->thread->core->is_fork_read_fresh &&
        overlap->memory.space == SPACE_GM && earlier->thread != later->thread && earlier->kind != ACCESS_CLOBBERS &&
        is_later_ordered_after(overlap, earlier->visible_epoch) &&
        can_fork_read_stale_data(overlap->thread, earlier, overlap->common)) {
        report_stale_fork(checker, overlap->common, earlier, later);
    } else if (ordered && (earlier->kind == ACCESS_STORES || earlier->lost)) {
        check_cached_store(checker, overlap);
    } else if (!ordered && earlier->kind == ACCESS_CLOBBERS) {
        if (!is_read_only(later->kind))
            report_false_sharing(checker, overlap->common, earlier, later);
    } else if (!ordered && is_same_dma_pipe) {
        record_contested_write(checker, overlap);
    } else if (!ordered && !can_be_unordered(earlier, later)) {
        if (record_racing_pair(checker, overlap))
            report_race(checker, overlap->memory.space, overlap->common, earlier, later);
        is_redundant = earlier->displaced;
    }
    if (overwrites && (ordered || is_same_dma_pipe || is_redundant))
        remove_overwritten_access(checker, overlap, ordered);
}

static void check_and_record_access(struct checker *checker, struct thread *thread, struct memory memory,
                                    const struct access *access)
{
    if (memory.space == SPACE_GM)
        check_against_host(checker, access);
    find_conflicting_accesses(checker, memory.history, access);
    NW_EACH (earlier, &checker->found) {
        struct access_overlap overlap = {.memory = memory, .thread = thread, .later = access, .earlier = *earlier};
        if (footprint_find_overlap(&(*earlier)->footprint, &access->footprint, &overlap.common))
            check_access_overlap(checker, &overlap);
    }
    history_insert_access(memory.history, &checker->clocks, access, thread->clock);
}

static struct history *get_history(struct checker *checker, const struct thread *thread, const struct operand *operand)
{
    size_t block = thread->core->config.block;
    size_t owner = operand->space == SPACE_SRAM ? (block ^ operand->sub) * MAX_SUBS : block * MAX_SUBS + operand->sub;
    return operand->space == SPACE_GM ? &checker->gm : &checker->on_chip[owner * SPACE_COUNT + operand->space];
}

/* Overlaps the host's cache misses for the operands of one instruction. */
static void prefetch_history(struct checker *checker, const struct thread *thread, const struct operand *operand)
{
    const struct history *history = get_history(checker, thread, operand);
    nw_prefetch(history->extents[CLASS_READS], sizeof(struct access));
    nw_prefetch(history->extents[CLASS_WRITES], sizeof(struct access));
}

/* Adds what polls and `drop` loads need to know. */
static void describe_gm_access(struct checker *checker, struct thread *thread, const struct instr *instr,
                               struct access *access)
{
    bool is_copy = instr->op == OP_COPY || instr->op == OP_ND_COPY, reads = is_read_only(access->kind);
    if (instr->is_poll && (reads || (access->kind == ACCESS_ATOMIC && !is_copy)))
        access->variant = VARIANT_POLL;
    else if (reads && is_copy && (instr->op == OP_COPY ? instr->copy.hint : instr->nd.hint) == HINT_DROP)
        access->variant = VARIANT_DROP;
    else if (access->kind == ACCESS_STORES && instr->op == OP_ST)
        access->variant = VARIANT_DIRTY;
    access->is_signal =
        access->kind == ACCESS_ATOMIC && (is_copy || (instr->op == OP_RED && dtype_is_float(instr->access.dtype)));
    if (reads ? access->variant == VARIANT_DROP : access->kind != ACCESS_ATOMIC || access->is_signal)
        access->clock = instr->op == OP_FORK ? thread->core->fork_write_clock : get_thread_snapshot(checker, thread);
    access->follows_pipe = thread->follows_pipe;
    checker->has_drops |= access->variant == VARIANT_DROP;
    checker->has_atomic_signals |= access->is_signal;
}

void check_access(struct checker *checker, struct thread *thread, const struct instr *instr,
                  const struct operand *operand, enum access_kind kind)
{
    struct memory memory = {get_history(checker, thread, operand), operand->space};
    struct access access = make_access(thread, kind, get_operand_footprint(operand), instr->site);
    access.issued = instr->issued;
    access.op = (uint8_t)instr_get_call_opcode(instr);
    access.unit_flag = instr->unit_flag && operand == (instr->op == OP_MMAD ? &instr->to : &instr->from[0]);
    if (kind == ACCESS_STORES)
        access.visible_epoch = NOT_YET_VISIBLE;
    if (memory.space != SPACE_GM) {
        check_and_record_access(checker, thread, memory, &access);
        return;
    }
    describe_gm_access(checker, thread, instr, &access);
    check_and_record_access(checker, thread, memory, &access);
    compactor_record_access(&checker->compactor, &access);
    if (checker->has_drops && kind == ACCESS_WRITES && instr->op == OP_COPY && instr->copy.hint != HINT_NO_ALLOC &&
        instr->copy.hint != HINT_WRITE_THROUGH)
        mark_droppable_write(checker, thread, access);
}

struct nd_check_context {
    struct checker *checker;
    struct thread *thread;
    const struct instr *instr;
    enum access_kind kind;
};

static void check_nd_operand(void *context, const struct operand *operand)
{
    const struct nd_check_context *nd_context = context;
    check_access(nd_context->checker, nd_context->thread, nd_context->instr, operand, nd_context->kind);
}

/* A copy or an mmad may write a byte before it has read it. That is harmless only in a copy onto itself. */
static void check_self_overlap(struct checker *checker, const struct thread *thread, const struct instr *instr)
{
    const struct operand *to = &instr->to, *from = &instr->from[0];
    if (to->space != from->space || to->sub != from->sub ||
        (instr->op == OP_COPY && to->address == from->address && to->stride == from->stride))
        return;
    struct access write = make_access(thread, ACCESS_WRITES, get_operand_footprint(to), instr->site);
    write.op = (uint8_t)instr_get_call_opcode(instr);
    struct footprint read = get_operand_footprint(from);
    struct byte_range common;
    if (footprint_find_overlap(&write.footprint, &read, &common))
        report_overlap(checker, to->space, common, &write);
}

void check_operands(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    if (instr_has_bounding_operands(instr)) /* check_vector_accesses has their exact bytes */
        return;
    if (instr->op == OP_ND_COPY) {
        nd_visit_operands(instr, false, check_nd_operand,
                          &(struct nd_check_context){checker, thread, instr, ACCESS_READS});
        nd_visit_operands(instr, true, check_nd_operand,
                          &(struct nd_check_context){checker, thread, instr, ACCESS_WRITES});
        return;
    }
    if (instr->op == OP_COPY || instr->op == OP_MMAD) {
        prefetch_history(checker, thread, &instr->to);
        prefetch_history(checker, thread, &instr->from[0]);
        prefetch_history(checker, thread, &instr->from[1]);
    }
    for (size_t i = 0; i < NW_LENGTH(instr->from) && instr->op != OP_PREFETCH; i++)
        if (instr->from[i].bursts)
            check_access(checker, thread, instr, &instr->from[i], thread->pipe == PIPE_S ? ACCESS_LOADS : ACCESS_READS);
    for (unsigned i = 0; i < 2 && instr->op == OP_MMAD && instr->mmad.has_scales; i++) {
        struct operand scales = instr_get_scale_operand(instr, i);
        check_access(checker, thread, instr, &scales, ACCESS_READS);
    }
    if (!instr->to.bursts)
        return;
    if (instr->op == OP_COPY || instr->op == OP_MMAD)
        check_self_overlap(checker, thread, instr);
    bool cached = instr->op == OP_ST && thread->core->has_cached_store;
    check_access(checker, thread, instr, &instr->to,
                 instr->atomic ? ACCESS_ATOMIC
                 : cached      ? ACCESS_STORES
                               : ACCESS_WRITES);
    if (cached)
        thread->core->has_cached_store = false;
}
