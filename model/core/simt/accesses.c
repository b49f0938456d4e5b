/* A warp's loads, stores, atomics and fences. The warp continues until it needs a result. */
#include <inttypes.h>
#include <string.h>

#include "model/core/simt/scoreboard.h"

static struct lane_access *begin_access(struct simt *unit, struct warp *warp, enum mem_op op, nw_site site)
{
    struct lane_access *access = nw_new(&unit->base, struct lane_access);
    memset(access, 0, offsetof(struct lane_access, addresses));
    access->op = op;
    access->site = site;
    access->cache_bytes = unit->cache_bytes;
    access->requester = nw_get_sender(&unit->start)->id + 1;
    access->instr = unit->instr->number;
    access->owner = warp;
    return access;
}

static void send_access(struct simt *unit, struct simt_port *port, struct lane_access *access, nw_cycle now)
{
    struct warp *warp = access->owner;
    struct simt_dependency pending = {NW_NEVER, port == &unit->shared ? WARP_SHARED : WARP_GLOBAL};
    bool is_blocked = port->backlog.first || !nw_can_send(&port->req, now);
    if (!port->outstanding_count++)
        port->busy_since = now;
    if (is_blocked)
        lane_enqueue(&port->backlog, access);
    else
        nw_send(&port->req, access, now);
    if (!warp)
        return;
    warp->outstanding_count++;
    warp->scheduler->pending_wake_count++;
    warp->drain_wait = pending;
    if (is_blocked)
        warp->port_wait = pending;
}

/* Returns the lanes whose elements are outside the buffer, or in UB beyond the fork's `ub_bytes`. */
static lane_mask compute_addresses(const struct simt *unit, const struct simt_pointer *pointer,
                                   const union element *indexes, struct lane_access *access)
{
    uint64_t end = pointer->base + pointer->bytes;
    end = pointer->space == SPACE_GM ? end : nw_min(end, unit->fork->ub_bytes);
    int64_t min_index = (int64_t)(pointer->base - pointer->address) / access->bytes;
    int64_t end_index = (int64_t)(end / access->bytes * access->bytes - pointer->address) / access->bytes;
    lane_mask out_of_bounds_lanes = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        access->addresses[lane] = pointer->address + (uint64_t)indexes[lane].integer * access->bytes;
        out_of_bounds_lanes |= (lane_mask)(indexes[lane].integer < min_index || indexes[lane].integer >= end_index)
                               << lane;
    }
    return out_of_bounds_lanes & access->lanes;
}

void report_out_of_bounds(struct simt *unit, const struct warp *warp, const struct simt_step *step, lane_mask lanes,
                          int64_t index)
{
    const struct simt_pointer *pointer = get_step_pointer(unit, step);
    unsigned lane = nw_find_lowest_bit(lanes);
    bool overlaps_dcache = pointer->space == SPACE_UB && pointer->base + pointer->bytes > unit->fork->ub_bytes;
    REPORT_FAULT(
        unit, NW_OUT_OF_BOUNDS, step->site, 0,
        "out-of-bounds access to %s by %s of %s: thread %s %s element %" PRId64 ", but %s %" PRIu64
        " elements of type %s",
        pointer->name, format_thread_set(unit, &lanes, warp->number, 1).text, format_block(unit).text,
        format_thread(unit, warp->number * WARP_LANES + lane).text, step->op == SIMT_LOAD ? "reads" : "writes", index,
        !overlaps_dcache                 ? "the buffer holds"
        : simt_is_compiled(unit->kernel) ? "the static and dynamic memory of the launch holds"
                                         : "the fork's ub_sz holds",
        (overlaps_dcache ? unit->fork->ub_bytes : (uint64_t)pointer->bytes) / step->bytes, dtype_names[step->dtype]);
}

static enum mem_op get_mem_op(const struct simt_step *step)
{
    if (step->op == SIMT_ATOMIC)
        return step->to.file == FILE_THREAD ? MEM_ATOMIC : MEM_REDUCE;
    return step->op == SIMT_LOAD ? MEM_READ : MEM_WRITE;
}

struct lane_access *begin_step_access(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    struct lane_access *access = begin_access(unit, warp, get_mem_op(step), step->site);
    access->dtype = step->op == SIMT_ATOMIC && simt_is_compiled(unit->kernel) ? step->source_dtype : step->dtype;
    access->bytes = step->bytes;
    access->combine = step->mode;
    access->bypasses_cache = step->hint == SIMT_HINT_BYPASS;
    access->writes_through = step->hint == SIMT_HINT_WRITE_THROUGH;
    access->lanes = warp->mask;
    access->step_index = (uint32_t)(step - unit->kernel->steps);
    return access;
}

void send_step_access(struct simt *unit, struct warp *warp, const struct simt_step *step, struct lane_access *access,
                      nw_cycle now)
{
    const struct simt_pointer *pointer = get_step_pointer(unit, step);
    bool is_shared = pointer->space == SPACE_UB;
    if (is_shared && step->op == SIMT_ATOMIC && step->dtype == DTYPE_I64) {
        REPORT_FAULT(unit, NW_ILLEGAL, step->site, 0, "%s is in UB, which has no atomics of 64 bits", pointer->name);
        return;
    }
    access->shareable = pointer->shareable;
    if (step->op != SIMT_LOAD)
        dtype_store(step->dtype, access->data, get_source_lanes(warp, step, 1), WARP_LANES);
    if (step->op == SIMT_ATOMIC)
        dtype_store(step->dtype, access->expected, get_source_lanes(warp, step, 2), WARP_LANES);
    if (mem_has_response_data(access->op)) {
        struct simt_register *result = get_register(warp, step->to);
        result->pending_write = (struct simt_dependency){NW_NEVER, is_shared ? WARP_SHARED : WARP_GLOBAL};
        result->pending_access_count++;
    }
    if (pointer->space == SIMT_SPACE_STACK)
        unit->stack_accesses++;
    else if (nw_has_listeners(&unit->touched))
        report_warp_access(unit, warp, step, access);
    send_access(unit, is_shared ? &unit->shared : &unit->global, access, now);
}

void issue_access(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now)
{
    const struct simt_pointer *pointer = get_step_pointer(unit, step);
    const union element *indexes = get_source_lanes(warp, step, 0);
    struct lane_access *access = begin_step_access(unit, warp, step);
    lane_mask out_of_bounds_lanes = compute_addresses(unit, pointer, indexes, access);
    if (!out_of_bounds_lanes) {
        send_step_access(unit, warp, step, access, now);
        return;
    }
    int64_t start = (int64_t)(pointer->address - pointer->base) / step->bytes;
    report_out_of_bounds(
        unit, warp, step, out_of_bounds_lanes,
        (int64_t)((uint64_t)start + (uint64_t)indexes[nw_find_lowest_bit(out_of_bounds_lanes)].integer));
}

void flush_dcache(struct simt *unit, struct warp *warp, bool keeps_lines, nw_site site, nw_cycle now)
{
    struct lane_access *access = begin_access(unit, warp, MEM_FLUSH, site);
    access->keeps_lines = keeps_lines;
    send_access(unit, &unit->global, access, now);
}

/* The warp's earlier accesses have completed by now, which is all that the smaller scopes require. */
void issue_fence(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now)
{
    report_fence(unit, warp, step);
    if (step->mode < SCOPE_CORE)
        return;
    flush_dcache(unit, warp, step->mode == SCOPE_CORE, step->site, now);
    warp->sync_wait = (struct simt_dependency){NW_NEVER, WARP_FENCE};
}

static void finish_access(struct simt *unit, struct warp *warp, const struct lane_access *access, nw_cycle now)
{
    if (mem_has_response_data(access->op)) {
        const struct simt_step *step = &unit->kernel->steps[access->step_index];
        union element values[WARP_LANES];
        dtype_load(step->dtype, access->data, values, WARP_LANES);
        alu_write_results(warp, step, access->lanes, values);
        if (step->is_poll)
            report_completed_poll(unit, warp, access);
        struct simt_register *result = get_register(warp, step->to);
        if (!--result->pending_access_count)
            result->pending_write.ready_cycle = now;
    }
    if (access->op == MEM_FLUSH)
        warp->sync_wait.ready_cycle = now;
    if (!--warp->outstanding_count)
        warp->drain_wait.ready_cycle = now;
    warp->scheduler->pending_wake_count--;
    costs_record_access(unit, access);
    unit->shared_accesses += access->passes > 0;
    unit->conflict_passes += access->passes - (access->passes > 0);
    warp_update_readiness(unit, warp);
}

void service_port(struct simt *unit, struct simt_port *port, nw_cycle now)
{
    while (nw_ready(&port->rsp, now)) {
        struct lane_access *access = nw_take(&port->rsp, now);
        if (!--port->outstanding_count)
            port->busy_cycles += now - port->busy_since;
        if (access->owner)
            finish_access(unit, access->owner, access, now);
        else
            unit->is_flushing = false;
        nw_delete(&unit->base, access);
    }
    while (port->backlog.first && nw_can_send(&port->req, now)) {
        struct lane_access *access = lane_dequeue(&port->backlog);
        struct warp *warp = access->owner;
        nw_send(&port->req, access, now);
        if (warp) {
            warp->port_wait.ready_cycle = now;
            warp_update_readiness(unit, warp);
        }
    }
}
