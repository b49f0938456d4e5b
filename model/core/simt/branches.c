/* Divergence and reconvergence of a warp's lanes: the divergence stack, and the block's barrier. A branch or
 * loop takes one entry for its reconvergence point, and one more while lanes wait for its else branch. */
#include <stdlib.h>

#include "model/core/simt/scoreboard.h"

static struct divergence_frame *get_top_frame(const struct warp *warp)
{
    return &warp->frames[warp->depth - 1];
}

static void push_frame(struct simt *unit, struct warp *warp, const struct simt_step *step,
                       struct divergence_frame frame)
{
    frame.resume_mask = warp->mask;
    frame.reconvergence_pc = step->target;
    warp->frames[warp->depth++] = frame;
    warp->entry_count += frame.entry_count;
    if (warp->entry_count > unit->stack_entries)
        REPORT_FAULT(unit, NW_ILLEGAL, step->site, 0,
                     "the divergence stack of warp %u (%s of %s) is full: it has %u entries. Nest fewer branches, "
                     "loops and calls",
                     warp->number, format_thread_set(unit, &warp->mask, warp->number, 1).text, format_block(unit).text,
                     unit->stack_entries);
}

static void pop_frame(struct warp *warp)
{
    warp->mask = get_top_frame(warp)->resume_mask;
    warp->entry_count -= get_top_frame(warp)->entry_count;
    warp->depth--;
}

static void restrict_active_lanes(struct simt *unit, struct warp *warp, lane_mask kept_lanes)
{
    unit->divergent_branches += warp->mask & kept_lanes && warp->mask & ~kept_lanes;
    warp->mask &= kept_lanes;
}

static lane_mask evaluate_condition(const struct warp *warp, const struct simt_step *step)
{
    lane_mask true_lanes = alu_get_true_lanes(get_source_lanes(warp, step, 0));
    return warp->mask & (step->mode & SIMT_NEGATED ? ~true_lanes : true_lanes);
}

static void begin_if(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    lane_mask taken = evaluate_condition(warp, step), not_taken = warp->mask & ~taken;
    bool needs_else_entry = taken && not_taken && unit->kernel->steps[step->target].op == SIMT_ELSE;
    push_frame(unit, warp, step,
               (struct divergence_frame){.pending_mask = not_taken, .entry_count = 1 + needs_else_entry});
    restrict_active_lanes(unit, warp, taken);
}

static void begin_else(struct warp *warp, const struct simt_step *step)
{
    struct divergence_frame *frame = get_top_frame(warp);
    warp->mask = frame->pending_mask;
    warp->entry_count -= frame->entry_count - 1U;
    *frame = (struct divergence_frame){
        .resume_mask = frame->resume_mask, .reconvergence_pc = step->target, .entry_count = 1};
}

static void execute_loop_count(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    const union element *first = get_source_lanes(warp, step, 0), *last = get_source_lanes(warp, step, 1),
                        *stride = get_source_lanes(warp, step, 2);
    union element indexes[WARP_LANES];
    lane_mask in_range_lanes = 0, zero_step_lanes = 0;
    uint64_t iteration_count = get_top_frame(warp)->iteration_count;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        nw_int128 index =
            first[lane].integer + (nw_int128)iteration_count * stride[lane].integer; /* so it cannot wrap */
        indexes[lane].integer = (int64_t)index;
        in_range_lanes |=
            (lane_mask)(stride[lane].integer > 0 ? index <= last[lane].integer : index >= last[lane].integer) << lane;
        zero_step_lanes |= (lane_mask)!stride[lane].integer << lane;
    }
    zero_step_lanes &= warp->mask;
    if (zero_step_lanes)
        REPORT_FAULT(unit, NW_ILLEGAL, step->site, 0, "the step of this loop is 0 in %s of %s",
                     format_thread_set(unit, &zero_step_lanes, warp->number, 1).text, format_block(unit).text);
    alu_write_results(warp, step, warp->mask, indexes);
    restrict_active_lanes(unit, warp, in_range_lanes);
}

static void repeat_loop(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    struct divergence_frame *frame = get_top_frame(warp);
    warp->mask |= frame->pending_mask;
    frame->pending_mask = 0;
    if (!warp->mask) {
        pop_frame(warp);
        return;
    }
    if (step->mode)
        check_spin_loop(unit, warp, step);
    frame->iteration_count++;
    warp->pc = step->target;
}

/* The active lanes skip the rest of the innermost loop's iteration, of that loop, or of the function. */
static void deactivate_lanes(struct warp *warp, enum simt_op op)
{
    uint32_t depth = warp->depth;
    for (; depth && !(op == SIMT_RETURN ? warp->frames[depth - 1].is_call : warp->frames[depth - 1].is_loop); depth--)
        warp->frames[depth - 1].resume_mask &= ~warp->mask;
    if (op == SIMT_CONTINUE)
        warp->frames[depth - 1].pending_mask |= warp->mask;
    warp->mask = 0;
}

static void exit_constructs(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    lane_mask leaving_lanes = evaluate_condition(warp, step);
    struct divergence_frame *frame = get_top_frame(warp);
    for (int32_t level = 1; level < step->offset; level++)
        (frame--)->resume_mask &= ~leaving_lanes;
    if (step->mode & SIMT_CONTINUES)
        frame->pending_mask |= leaving_lanes;
    restrict_active_lanes(unit, warp, ~leaving_lanes);
}

static void call_function(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    const struct simt_step *entry = &unit->kernel->steps[step->target];
    push_frame(unit, warp, step,
               (struct divergence_frame){.entry_count = 1,
                                         .is_call = true,
                                         .return_pc = warp->pc,
                                         .caller_frame_offset = warp->frame_offset,
                                         .caller_stack_top = warp->stack_top});
    get_top_frame(warp)->reconvergence_pc = entry->target;
    warp->pc = step->target + 1U;
    warp->frame_offset = (uint32_t)nw_round_up(warp->stack_top, entry->scale);
    warp->stack_top = warp->frame_offset + (uint32_t)entry->offset;
    if (warp->stack_top > unit->fork->stack_bytes)
        REPORT_FAULT(unit, NW_ILLEGAL, step->site, 0,
                     "stack overflow in %s of %s: this call needs %u bytes of each thread's stack, but "
                     "simt_stack_size is %u. Replace the recursion with a loop, or raise that in the file of aclInit",
                     format_thread_set(unit, &warp->mask, warp->number, 1).text, format_block(unit).text,
                     warp->stack_top, unit->fork->stack_bytes);
}

static void leave_function(struct warp *warp)
{
    const struct divergence_frame *frame = get_top_frame(warp);
    warp->pc = frame->return_pc;
    warp->frame_offset = frame->caller_frame_offset;
    warp->stack_top = frame->caller_stack_top;
    pop_frame(warp);
}

void execute_branch(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    switch (step->op) {
    case SIMT_IF:
        begin_if(unit, warp, step);
        break;
    case SIMT_ELSE:
        begin_else(warp, step);
        break;
    case SIMT_BLOCK:
        push_frame(unit, warp, step, (struct divergence_frame){.entry_count = 1});
        break;
    case SIMT_EXIT:
        exit_constructs(unit, warp, step);
        break;
    case SIMT_CALL:
        call_function(unit, warp, step);
        break;
    case SIMT_LEAVE:
        leave_function(warp);
        break;
    case SIMT_DELAY:
        warp->free_at += (uint32_t)step->offset - 1;
        break;
    case SIMT_END_IF:
        pop_frame(warp);
        break;
    case SIMT_LOOP:
        push_frame(unit, warp, step, (struct divergence_frame){.entry_count = 1, .is_loop = true});
        break;
    case SIMT_WHILE:
        restrict_active_lanes(unit, warp, alu_get_true_lanes(get_source_lanes(warp, step, 0)));
        check_spin_loop(unit, warp, step);
        break;
    case SIMT_COUNT:
        execute_loop_count(unit, warp, step);
        break;
    case SIMT_REPEAT:
        repeat_loop(unit, warp, step);
        break;
    default:
        deactivate_lanes(warp, step->op);
    }
    if (!warp->mask)
        warp->pc = warp->depth ? get_top_frame(warp)->reconvergence_pc : unit->kernel->step_count - 1;
}

/* Once every warp has ended or is waiting, a thread that is not at the first waiting warp's barrier cannot reach it. */
static void report_divergent_barrier(struct simt *unit)
{
    lane_mask *missing_lanes = nw_alloc(unit->warp_count, sizeof(*missing_lanes));
    const struct simt_step *barrier = nullptr, *other_barrier = nullptr;
    for (const struct warp *warp = unit->warps; warp < unit->warps + unit->warp_count; warp++) {
        const struct simt_step *reached = warp->is_at_barrier ? &unit->kernel->steps[warp->pc - 1] : nullptr;
        barrier = barrier ? barrier : reached;
        other_barrier = reached && reached != barrier ? reached : other_barrier;
        missing_lanes[warp->number] = warp->thread_mask & ~(reached && reached == barrier ? warp->mask : 0);
    }
    if (barrier)
        REPORT_FAULT(unit, NW_DIVERGENT_BARRIER, barrier->site, other_barrier ? other_barrier->site : 0,
                     "this syncthreads is never reached by %s of %s%s. Every thread of a block must reach the same "
                     "one: move it out of the branch or loop, and do not return before it",
                     format_thread_set(unit, missing_lanes, 0, unit->warp_count).text, format_block(unit).text,
                     other_barrier ? ", some of which wait at another" : "");
    free(missing_lanes);
}

void arrive_at_barrier(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now)
{
    bool is_converged = warp->mask == warp->thread_mask && (!unit->waiting_warps || unit->barrier == step);
    unit->barrier = is_converged ? step : nullptr;
    warp->is_at_barrier = true;
    warp->sync_wait = (struct simt_dependency){NW_NEVER, WARP_BARRIER};
    warp->scheduler->pending_wake_count++;
    if (++unit->waiting_warps + unit->ended_warps < unit->warp_count)
        return;
    if (unit->ended_warps || !unit->barrier) {
        report_divergent_barrier(unit);
        return;
    }
    unit->waiting_warps = 0;
    unit->barriers++;
    report_barrier(unit);
    for (struct warp *released_warp = unit->warps; released_warp < unit->warps + unit->warp_count; released_warp++) {
        released_warp->is_at_barrier = false;
        released_warp->sync_wait.ready_cycle = now + unit->barrier_latency;
        released_warp->scheduler->pending_wake_count--;
        warp_update_readiness(unit, released_warp);
    }
}

void end_warp(struct simt *unit, struct warp *warp)
{
    warp->has_ended = true;
    if (++unit->ended_warps + unit->waiting_warps == unit->warp_count && unit->waiting_warps)
        report_divergent_barrier(unit);
}
