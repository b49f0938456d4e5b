/* Reports a fork's accesses, fences and barriers to the checker, and to the search for races within the block. */
#include "model/core/simt/unit.h"
#include "model/protocol/poll_threshold.h"

static void fire_fork_event(struct simt *unit, struct fork_event event)
{
    event.pipe = nw_get_sender(&unit->start);
    nw_fire_probe(&unit->base, &unit->touched, &event);
}

void report_fork_start(struct simt *unit)
{
    if (!nw_has_listeners(&unit->touched))
        return;
    struct fork_event event = {FORK_START, .start = {unit->instr, unit->thread_count, unit->kernel->step_count,
                                                     .writes_through = unit->writes_through}};
    for (const struct simt_step *step = unit->kernel->steps; step->op != SIMT_END; step++)
        event.start.has_core_fence |= step->op == SIMT_FENCE && step->mode >= SCOPE_CORE;
    races_begin_fork(unit);
    fire_fork_event(unit, event);
}

void report_fork_end(struct simt *unit)
{
    fire_fork_event(unit, (struct fork_event){.kind = FORK_END});
}

void report_barrier(struct simt *unit)
{
    races_record_barrier(unit);
    fire_fork_event(unit, (struct fork_event){.kind = FORK_BARRIER});
}

void report_warp_access(struct simt *unit, const struct warp *warp, const struct simt_step *step,
                        struct lane_access *access)
{
    enum space space = get_step_pointer(unit, step)->space;
    access->first_thread = (uint16_t)(warp->number * WARP_LANES);
    races_check_access(unit, warp, step, access);
    nw_fire_probe(&unit->base, &unit->accessed,
                  &(struct warp_access_event){access, space, space == SPACE_UB ? unit->fork->sub : 0, step->is_poll,
                                              step->lacks_invalidation, step->is_selected && !step->is_poll,
                                              warp->number, unit->barriers});
}

static bool is_same_operand(struct simt_operand a, struct simt_operand b)
{
    return a.file == b.file && a.number == b.number;
}

static bool is_read_by(const struct simt_step *step, struct simt_operand operand)
{
    return is_same_operand(step->from[0], operand) || is_same_operand(step->from[1], operand) ||
           is_same_operand(step->from[2], operand);
}

static bool is_control_flow(const struct simt_step *step)
{
    return step->op >= SIMT_IF && step->op <= SIMT_LEAVE;
}

/* Whether some step reads `operand` with no write of it since the last step of control flow. */
static bool is_live_across_branches(const struct simt_step *steps, struct simt_operand operand)
{
    bool is_written = false;
    for (const struct simt_step *step = steps; step->op != SIMT_END; step++) {
        if (!is_written && is_read_by(step, operand))
            return true;
        is_written = !is_control_flow(step) && (is_written || is_same_operand(step->to, operand));
    }
    return false;
}

/* The comparison that is the only use of the result of `load`, or null. */
static const struct simt_step *find_only_comparison(const struct simt_step *steps, const struct simt_step *load)
{
    const struct simt_step *use = nullptr;
    for (const struct simt_step *step = load + 1; step->op != SIMT_END; step++) {
        if (is_read_by(step, load->to)) {
            if (use || step->op != SIMT_COMPARE)
                return nullptr;
            use = step;
        }
        if (load->is_masked && is_control_flow(step)) /* a variable may be read in the next iteration too */
            return is_live_across_branches(steps, load->to) ? nullptr : use;
        if (is_same_operand(step->to, load->to))
            break;
    }
    return use;
}

/* Sets the threshold of each lane. The warp usually waits at the comparison, with its other operand computed. */
static bool find_poll_thresholds(const struct simt *unit, const struct warp *warp, const struct lane_access *access,
                                 struct poll_loop loops[WARP_LANES])
{
    const struct simt_step *load = &unit->kernel->steps[access->step_index],
                           *comparison = find_only_comparison(unit->kernel->steps, load);
    if (!comparison || dtype_is_float(comparison->source_dtype) || comparison != &unit->kernel->steps[warp->pc])
        return false;
    bool is_left = is_same_operand(comparison->from[0], load->to);
    const union element *operands = get_source_lanes(warp, comparison, is_left);
    EACH_LANE (lane, access->lanes)
        loops[lane] = warp->mask >> lane & 1 ? make_poll_threshold(comparison->mode, is_left, operands[lane].integer)
                                             : (struct poll_loop){};
    return true;
}

void report_completed_poll(struct simt *unit, const struct warp *warp, const struct lane_access *access)
{
    if (!nw_has_listeners(&unit->touched))
        return;
    struct poll_loop loops[WARP_LANES];
    bool has_thresholds = find_poll_thresholds(unit, warp, access, loops);
    fire_fork_event(unit, (struct fork_event){FORK_POLLED, .poll = {access, has_thresholds ? loops : nullptr}});
}

void report_fence(struct simt *unit, const struct warp *warp, const struct simt_step *step)
{
    if (step->mode < SCOPE_BLOCK)
        return;
    races_record_fence(unit, warp);
    if (step->joins_lanes)
        races_join_lanes(unit, warp);
    fire_fork_event(
        unit, (struct fork_event){FORK_FENCE, .fence = {warp->number * WARP_LANES, warp->mask, step->mode >= SCOPE_CORE,
                                                        step->mode == SCOPE_CORE_AND_CACHE, step->joins_lanes}});
}

void report_dcache_flush(struct simt *unit)
{
    fire_fork_event(unit, (struct fork_event){.kind = FORK_DCACHE_FLUSH});
}
