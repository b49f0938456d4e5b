/* The warp schedulers. Warp w belongs to scheduler w modulo `scheduler_count`, which selects among its ready warps
 * round-robin. A warp issues in order, once the scoreboard shows all operands of its step ready.
 *
 * While no external event can affect a scheduler's warps, it runs ahead of the wheel, so
 * arithmetic costs few events. */
#include <stdlib.h>

#include "model/core/simt/scoreboard.h"
#include "model/engine/sim.h"

constexpr uint32_t MAX_RUN_AHEAD_CYCLES = 64; /* keeps a slice of the wheel short */

static void trace_warp_state(struct simt *unit, const struct warp *warp, enum warp_state state, nw_site site,
                             nw_cycle start_cycle, nw_cycle end_cycle)
{
    if (start_cycle < end_cycle && nw_has_listeners(&unit->warp_changed))
        nw_fire_probe(&unit->base, &unit->warp_changed,
                      &(struct warp_event){warp->number, state, site, nw_time_of(&unit->base, start_cycle),
                                           nw_time_of(&unit->base, end_cycle)});
}

/* Traces the warp's running interval, and the stall that followed it until `end_cycle`. */
static void trace_stall(struct simt *unit, struct warp *warp, nw_cycle end_cycle)
{
    bool is_sync_stall = warp->ready.stall_reason >= WARP_BARRIER;
    trace_warp_state(unit, warp, WARP_RUNNING, warp->running_site, warp->running_since, warp->free_at);
    trace_warp_state(unit, warp, warp->ready.stall_reason, unit->kernel->steps[warp->pc - is_sync_stall].site,
                     warp->free_at, end_cycle);
    warp->running_since = end_cycle;
    warp->running_site = unit->kernel->steps[warp->pc].site;
}

void abandon_schedulers(struct simt *unit, nw_cycle now)
{
    for (struct warp *warp = unit->warps; warp < unit->warps + unit->warp_count; warp++) {
        if (!warp->has_ended && warp->ready.stall_reason >= WARP_GLOBAL)
            trace_stall(unit, warp, now);
        else if (!warp->has_ended)
            trace_warp_state(unit, warp, WARP_RUNNING, warp->running_site, warp->running_since, now);
    }
}

/* The ticks that one scheduler's share of a unit takes for a warp. `amount` is per lane, and `rate` is the whole
 * core's per cycle, in the same unit. */
static uint32_t compute_ticks(const struct simt *unit, uint32_t amount, uint32_t rate)
{
    return (WARP_LANES * TICKS_PER_CYCLE * unit->scheduler_count * amount + rate - 1) / rate;
}

static uint32_t compute_arithmetic_ticks(const struct simt *unit, const struct simt_step *step)
{
    if (dtype_is_float(step->dtype) || dtype_is_float(step->source_dtype))
        return compute_ticks(unit, step->bytes, unit->width);
    return compute_ticks(unit, (uint32_t)nw_max(step->bytes, sizeof(int32_t)), unit->integer_width);
}

static uint32_t execute_arithmetic(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle cycle)
{
    enum simt_timing_class timing_class = alu_get_timing_class(step);
    uint32_t ticks = 0, latency = 0;
    alu_execute_step(unit, warp, step);
    if (timing_class == TIMING_SPECIAL) {
        unsigned operation_count = step->op == SIMT_MATH ? get_math_operation_count(step->mode) : 1;
        ticks = compute_ticks(unit, operation_count, unit->special_rate);
        latency = operation_count * unit->special_latency;
    } else if (timing_class != TIMING_FREE) {
        ticks = compute_arithmetic_ticks(unit, step);
        latency = timing_class == TIMING_BASIC ? unit->latency : unit->special_latency;
    }
    get_register(warp, step->to)->pending_write = (struct simt_dependency){cycle + latency, WARP_DEPENDENCY};
    return ticks;
}

static void print_lanes(const struct simt *unit, const struct warp *warp, const struct simt_step *step)
{
    uint32_t count = (uint32_t)step->offset;
    union element *values = nw_alloc(count, sizeof(*values));
    EACH_LANE (lane, warp->mask) {
        for (uint32_t i = 0; i < count; i++)
            values[i] = warp->files[FILE_TRANSFER][i].lanes[lane];
        unit->kernel->environment.print(values, count);
    }
    free(values);
}

static void report_trap(struct simt *unit, const struct warp *warp, const struct simt_step *step)
{
    intptr_t text = (intptr_t)get_source_lanes(warp, step, 0)[nw_find_lowest_bit(warp->mask)].integer;
    REPORT_FAULT(unit, NW_CHECK, step->site, 0, "%s fails in %s of %s",
                 text ? (const char *)text : "an assertion", // NOLINT(performance-no-int-to-ptr)
                 format_thread_set(unit, &warp->mask, warp->number, 1).text, format_block(unit).text);
    nw_sim_stop(unit->base.sim, NW_HALTED);
}

/* Returns the ticks for which `step` occupies its scheduler. */
static uint32_t execute_step(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle cycle)
{
    if (step->op < SIMT_IF)
        return execute_arithmetic(unit, warp, step, cycle);
    if (step->op < SIMT_LOAD)
        execute_branch(unit, warp, step);
    else if (step->op < SIMT_FENCE)
        (simt_is_compiled(unit->kernel) ? issue_computed_access : issue_access)(unit, warp, step, cycle);
    else if (step->op == SIMT_FENCE)
        issue_fence(unit, warp, step, cycle);
    else if (step->op == SIMT_PRINT)
        print_lanes(unit, warp, step);
    else if (step->op == SIMT_TRAP)
        report_trap(unit, warp, step);
    else if (step->op == SIMT_BARRIER)
        arrive_at_barrier(unit, warp, step, cycle);
    else
        end_warp(unit, warp);
    set_warp_signals(unit, warp, cycle + 1);
    if (step->op != SIMT_COUNT || step->mode)
        return TICKS_PER_CYCLE;
    get_register(warp, step->to)->pending_write = (struct simt_dependency){cycle + unit->latency, WARP_DEPENDENCY};
    return TICKS_PER_CYCLE + 2 * compute_arithmetic_ticks(unit, step); /* with no counter, it also adds and compares */
}

static void issue_step(struct simt *unit, struct warp *warp, nw_cycle cycle)
{
    const struct simt_step *step = &unit->kernel->steps[warp->pc];
    unit->stall_cycles[warp->ready.stall_reason] += warp->ready.ready_cycle - warp->free_at;
    unit->stall_cycles[WARP_RUNNING] += cycle - warp->ready.ready_cycle;
    if (nw_unlikely(warp->ready.stall_reason >= WARP_GLOBAL))
        trace_stall(unit, warp, warp->ready.ready_cycle);
    if (nw_unlikely(step->op == SIMT_END)) {
        warp->mask = warp->thread_mask;
        trace_warp_state(unit, warp, WARP_RUNNING, warp->running_site, warp->running_since, cycle + 1);
    }

    lane_mask previous_mask = warp->mask;
    struct scheduler *scheduler = warp->scheduler;
    warp->pc++;
    warp->free_at = cycle + 1;
    uint32_t ticks = execute_step(unit, warp, step, cycle);
    scheduler->busy_until = nw_max(scheduler->busy_until, cycle * TICKS_PER_CYCLE) + ticks;
    scheduler->busy_ticks += ticks;
    unit->warp_instructions++;
    unit->thread_instructions +=
        (unsigned)__builtin_popcount(step->op == SIMT_ELSE ? warp->mask : previous_mask | warp->mask);
    warp_update_readiness(unit, warp);
}

/* The first warp in round-robin order that is ready at `cycle`, or else the one that is ready earliest. */
static struct warp *select_warp(struct simt *unit, uint32_t scheduler_index, nw_cycle cycle)
{
    uint32_t first = unit->schedulers[scheduler_index].next_warp, number = first;
    struct warp *earliest = &unit->warps[first];
    do {
        struct warp *warp = &unit->warps[number];
        if (warp->ready.ready_cycle <= cycle)
            return warp;
        earliest = warp->ready.ready_cycle < earliest->ready.ready_cycle ? warp : earliest;
        number = number + unit->scheduler_count < unit->warp_count ? number + unit->scheduler_count : scheduler_index;
    } while (number != first);
    return earliest;
}

static nw_cycle run_scheduler(struct simt *unit, uint32_t scheduler_index, nw_cycle now)
{
    struct scheduler *scheduler = &unit->schedulers[scheduler_index];
    while (!unit->has_faulted) {
        nw_cycle cycle = nw_max(scheduler->busy_until / TICKS_PER_CYCLE, now);
        struct warp *warp = select_warp(unit, scheduler_index, cycle);
        cycle = nw_max(cycle, warp->ready.ready_cycle);
        if (cycle > now && (cycle > now + MAX_RUN_AHEAD_CYCLES || scheduler->pending_wake_count ||
                            unit->kernel->steps[warp->pc].op >= SIMT_LOAD))
            return cycle;
        uint32_t next = warp->number + unit->scheduler_count;
        scheduler->next_warp = next < unit->warp_count ? next : scheduler_index;
        issue_step(unit, warp, cycle);
    }
    return NW_NEVER;
}

nw_cycle run_schedulers(struct simt *unit, nw_cycle now)
{
    uint32_t count = (uint32_t)nw_min(unit->scheduler_count, unit->warp_count);
    for (uint32_t scheduler_index = 0; scheduler_index < count; scheduler_index++)
        if (unit->schedulers[scheduler_index].wake_at <= now)
            unit->schedulers[scheduler_index].wake_at = run_scheduler(unit, scheduler_index, now);
    nw_cycle wake_at = NW_NEVER;
    for (uint32_t scheduler_index = 0; scheduler_index < count; scheduler_index++)
        wake_at = nw_min(wake_at, unit->schedulers[scheduler_index].wake_at);
    return wake_at;
}
