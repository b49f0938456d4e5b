/* Processes a run's issues, starts, ends and launches in time order, and links each to the earlier event
 * that determined its time. It makes one forward pass, so it stores only the events in flight. */
#include <math.h>
#include <stdlib.h>

#include "traces/explain/dependency_pass.h"

static void schedule_event(struct dependency_pass *pass, struct event *event, enum phase phase, nw_time time,
                           uint64_t sequence)
{
    event->phase = phase;
    time = nw_min(nw_max(time, pass->now), pass->analysis->end);
    event_queue_push(&pass->events, (struct timed_event){time, (uint64_t)phase << 60 | sequence % nw_bit(60), event});
}

/* Every other pipe receives an instruction through a queue, which takes time. */
static bool is_scalar_instr(const struct trace_instr *instr)
{
    return instr->issued == instr->started;
}

static void process_issue(struct dependency_pass *pass, struct event *event)
{
    struct trace_analysis *analysis = pass->analysis;
    const struct trace_instr *instr = &event->instr;
    struct core_state *core = get_core_state(pass, instr->module);
    struct pipe_usage *usage = analysis_get_pipe_usage(analysis, instr->module), *scalar = usage->core->scalar;
    nw_time now = pass->now, cycle = analysis_get_clock_period(pass->analysis, instr->module),
            idle_since = core->last_issue.time + cycle;

    /* After a stall, an issue that coincides with a pipe's dequeue was blocked by that pipe's full queue. */
    const struct pipe_state *queue = is_scalar_instr(instr) ? core->last_started_pipe : &pass->pipes[instr->module];
    bool stalled = queue && queue->start.time > core->last_issue.time && now > idle_since &&
                   now - queue->start.time <= 2 * cycle && !core->launch_line;
    event_time_extend(analysis, &event->timing, stalled ? &queue->start : &core->last_issue, now,
                      core->launch_line ? core->launch_line : event->line, CATEGORY_ISSUE);
    event_time_add_dependency(&event->timing, &core->last_issue);
    event_time_assign(analysis, &core->last_issue, &event->timing);

    if (pass->collects_stats) {
        if (core->launch_line)
            interval_union_update(&analysis->running, true, core->program_start = now);
        if (scalar && stalled)
            pipe_usage_add_issue_time(analysis, scalar, analysis->usage_by_module[queue - pass->pipes], idle_since,
                                      now);
        if (scalar && !is_scalar_instr(instr))
            pipe_usage_add_issue_time(analysis, scalar, nullptr, now, now + cycle - 1);
    }
    core->launch_line = nullptr;
    bool follows_barrier = core->last_line && core->last_line->role == ROLE_BARRIER && is_scalar_instr(instr);
    if (follows_barrier && instr->role == ROLE_BARRIER && pass->collects_stats)
        core->last_line->subsumed_count++;
    if (!follows_barrier || instr->role != ROLE_WORK)
        core->last_line = event->line;
    schedule_event(pass, event, PHASE_START, instr->started, instr->number);
}

static bool has_overlap(struct trace_operand a, struct trace_operand b)
{
    return a.space && a.space == b.space && a.address < b.address + b.extent && b.address < a.address + a.extent;
}

/* Whether `instr` depends on the data of `earlier`. Unit flags let two pipes pass data without a flag. */
static bool has_data_dependency(const struct trace_instr *instr, const struct trace_instr *earlier)
{
    return instr->opaque && earlier->module != instr->module && earlier->issued < instr->issued &&
           (has_overlap(earlier->to, instr->from[0]) || has_overlap(earlier->from[0], instr->to));
}

/* Returns the end of an instruction whose data `instr` depends on, or null. */
static const struct event_time *find_data_dependency(const struct dependency_pass *pass,
                                                     const struct trace_instr *instr)
{
    const struct core_state *core = get_core_state(pass, instr->module);
    return has_data_dependency(instr, &core->opaque_instr) ? &core->opaque_end : nullptr;
}

static const struct pipe_state *get_peer_pipe(const struct dependency_pass *pass, const struct pipe_state *pipe,
                                              const struct trace_instr *instr)
{
    const struct pipe_state *const *opaque_pipes = get_core_state(pass, instr->module)->opaque_pipes;
    return opaque_pipes[opaque_pipes[0] == pipe];
}

/* Extends `from` to the current time as work of `line`. The first `stall_time` is attributed to the pipe `blocker`. */
static void extend_by_work(struct dependency_pass *pass, struct event_time *timing, const struct event_time *from,
                           const struct line_stats *line, const struct pipe_state *blocker, nw_time stall_time)
{
    if (blocker && stall_time) {
        event_time_extend(pass->analysis, timing, from, nw_min(from->time + stall_time, pass->now),
                          blocker->opaque_line, CATEGORY_RUN);
        from = timing;
    }
    event_time_extend(pass->analysis, timing, from, pass->now, line, CATEGORY_RUN);
}

/* A unit flag lets `instr` start while an instruction that it depends on is in flight. Returns that one's pipe, or
 * null. */
static const struct pipe_state *find_running_dependency(const struct dependency_pass *pass,
                                                        const struct pipe_state *pipe, const struct trace_instr *instr)
{
    const struct pipe_state *other = get_peer_pipe(pass, pipe, instr);
    return other && other->in_flight && has_data_dependency(instr, &other->opaque_instr) ? other : nullptr;
}

static void record_opaque_start(struct dependency_pass *pass, struct pipe_state *pipe, const struct event *event)
{
    const struct pipe_state **opaque_pipes = get_core_state(pass, event->instr.module)->opaque_pipes;
    opaque_pipes[1] = opaque_pipes[opaque_pipes[0] == pipe];
    opaque_pipes[0] = pipe;
    pipe->opaque_instr = event->instr;
    pipe->opaque_line = event->line;
    event_time_assign(pass->analysis, &pipe->opaque_start, &event->timing);
}

/* A set is recorded when it takes effect, after the work before it has completed. */
static void start_set(struct dependency_pass *pass, struct pipe_state *pipe, struct event *event)
{
    event_time_join(pass->analysis, &event->timing, &pipe->work_end);
    if (pipe->wait_number < event->instr.number)
        event_time_join(pass->analysis, &event->timing, &pipe->wait_end);
    event_time_extend(pass->analysis, &event->timing, &event->timing, pass->now, event->line, CATEGORY_ISSUE);
}

static void start_in_order(struct dependency_pass *pass, struct pipe_state *pipe, struct event *event)
{
    struct event_time issued = event->timing;
    const struct event_time *cause = event_time_get_later(&issued, &pipe->wait_end),
                            *data = find_data_dependency(pass, &event->instr);
    const struct event_time *pipe_ready = event_time_get_later(&pipe->start, &pipe->work_end);
    nw_time previous_cycle =
        pass->now - nw_min(pass->now, analysis_get_clock_period(pass->analysis, event->instr.module));
    const struct pipe_state *dependency = nullptr;
    bool blocked_by_work = false;
    if (cause->time < previous_cycle) {
        cause = event_time_get_later(data ? event_time_get_later(cause, data) : cause, pipe_ready);
        blocked_by_work = cause->time < previous_cycle && pipe->in_flight;
        dependency = cause->time < previous_cycle ? find_running_dependency(pass, pipe, &event->instr) : nullptr;
    }
    if (dependency && (!blocked_by_work || dependency->opaque_start.time > pipe->start.time))
        event_time_extend(pass->analysis, &event->timing, &dependency->opaque_start, pass->now, dependency->opaque_line,
                          CATEGORY_RUN);
    else if (blocked_by_work)
        extend_by_work(pass, &event->timing, &pipe->start, pipe->work, get_peer_pipe(pass, pipe, &event->instr),
                       pipe->unit_flag_stall);
    else
        event_time_extend(pass->analysis, &event->timing, cause, pass->now, event->line, CATEGORY_ISSUE);
    event_time_add_dependency(&event->timing, &issued);
    event_time_add_dependency(&event->timing, &pipe->wait_end);
    event_time_add_dependency(&event->timing, &pipe->start);
    event_time_assign(pass->analysis, &pipe->start, &event->timing);
    if (event->instr.opaque && event->instr.to.space)
        record_opaque_start(pass, pipe, event);
    if (!is_scalar_instr(&event->instr))
        get_core_state(pass, event->instr.module)->last_started_pipe = pipe;
}

static void process_start(struct dependency_pass *pass, struct event *event)
{
    const struct trace_instr *instr = &event->instr;
    struct pipe_state *pipe = &pass->pipes[instr->module];
    (instr->role == ROLE_SET ? start_set : start_in_order)(pass, pipe, event);
    if (instr->role == ROLE_WORK) {
        pipe->in_flight++;
        pipe->work = event->line;
        pipe->unit_flag_stall = analysis_get_unit_flag_stall(pass->analysis, instr);
    }
    if (pass->collects_stats)
        pipe_usage_begin_instr(pass->analysis, analysis_get_pipe_usage(pass->analysis, instr->module), event->line,
                               instr, pass->now);
    schedule_event(pass, event, PHASE_END, instr->unfinished ? NW_NEVER : instr->ended, instr->number);
}

/* Joins the sets consumed by instruction `number` into `timing`, and removes them from `pipe`. */
static void consume_sets(struct dependency_pass *pass, struct pipe_state *pipe, uint64_t number,
                         struct event_time *timing)
{
    NW_EACH (consumed, &pipe->consumed) {
        if (consumed->number == number) {
            event_time_join(pass->analysis, timing, &consumed->timing);
            event_time_release(pass->analysis, &consumed->timing);
            *consumed = pipe->consumed.at[--pipe->consumed.count];
            return;
        }
    }
}

/* In a what-if, work is still serialized after the pipe's earlier work; only a copy's latency overlaps that. */
static void end_work(struct dependency_pass *pass, struct pipe_state *pipe, struct event *event)
{
    const struct line_stats *line = event->line;
    nw_time occupancy = pass->now - nw_max(event->timing.time, pipe->work_end.time);
    if (line_is_memory(line) && !is_scalar_instr(&event->instr) && pipe->work_end.time <= event->timing.time)
        occupancy -= nw_min(occupancy, (nw_time)(line->flow->latency / (double)line->flow->commands));
    const struct event_time *data = find_data_dependency(pass, &event->instr);
    if (data)
        event_time_join(pass->analysis, &event->timing, data);
    nw_time stall_time = analysis_get_unit_flag_stall(pass->analysis, &event->instr);
    bool was_released = event->timing.time > event->instr.started;
    extend_by_work(pass, &event->timing, &event->timing, line, get_peer_pipe(pass, pipe, &event->instr),
                   was_released ? 0 : stall_time);
    occupancy -= nw_min(occupancy, stall_time);
    for (size_t i = 0; i < MAX_WHAT_IFS; i++)
        event->timing.what_if[i] =
            fmax(event->timing.what_if[i], pipe->work_end.what_if[i] + (double)occupancy * line->scale[i]);
    event_time_assign(pass->analysis, &pipe->work_end, &event->timing);
    pipe->in_flight--;
    if (event->instr.opaque && event->instr.to.space) {
        struct core_state *core = get_core_state(pass, event->instr.module);
        core->opaque_instr = event->instr;
        event_time_assign(pass->analysis, &core->opaque_end, &event->timing);
    }
}

static void end_wait(struct dependency_pass *pass, struct pipe_state *pipe, struct event *event)
{
    struct event_time started = event->timing;
    consume_sets(pass, pipe, event->instr.number, &event->timing);
    if (event->instr.role == ROLE_BARRIER)
        event_time_join(pass->analysis, &event->timing, &pipe->work_end);
    event_time_extend(pass->analysis, &event->timing, &event->timing, pass->now, event->line, CATEGORY_RUN);
    for (size_t i = 0; i < MAX_WHAT_IFS; i++)
        if (event->line->scale[i] == 0)
            event->timing.what_if[i] = started.what_if[i];
    event_time_assign(pass->analysis, &pipe->wait_end, &event->timing);
    pipe->wait_number = event->instr.number;
}

static void process_end(struct dependency_pass *pass, struct event *event)
{
    const struct trace_instr *instr = &event->instr;
    struct pipe_state *pipe = &pass->pipes[instr->module];
    if (pass->collects_stats)
        pipe_usage_end_instr(pass->analysis, analysis_get_pipe_usage(pass->analysis, instr->module), event->line, instr,
                             pass->now);
    if (instr->role == ROLE_WORK) {
        end_work(pass, pipe, event);
    } else if (instr->role == ROLE_SET) {
        event_time_assign(pass->analysis, &pipe->set, &event->timing);
        pipe->set_number = instr->number;
    } else if (!instr->unfinished) {
        end_wait(pass, pipe, event);
    }
    if (is_scalar_instr(instr))
        event_time_join(pass->analysis, &get_core_state(pass, instr->module)->last_issue, &event->timing);
    event_time_join(pass->analysis, &pass->last_event, &event->timing);
}

static struct event_time *get_consumed_sets(struct pipe_state *pipe, uint64_t number)
{
    NW_EACH (consumed, &pipe->consumed)
        if (consumed->number == number)
            return &consumed->timing;
    nw_push(&pipe->consumed, (struct consumed_sets){.number = number});
    return &pipe->consumed.at[pipe->consumed.count - 1].timing;
}

/* A set without a record is a pipe's notification to a full barrier that it has drained. */
static void process_handover(struct dependency_pass *pass, const struct trace_handover *handover)
{
    struct trace_analysis *analysis = pass->analysis;
    if (nw_max(handover->set.module, handover->consumer.module) >= analysis->trace->tables[TABLE_MODULE].count)
        return;
    struct pipe_state *from = &pass->pipes[handover->set.module];
    consume_sets(pass, from, handover->set.number, &from->set);
    struct event_time *consumed = get_consumed_sets(&pass->pipes[handover->consumer.module], handover->consumer.number);
    event_time_join(analysis, consumed, &from->set);
    if (handover->set.number > from->set_number) {
        event_time_join(analysis, consumed, &from->work_end);
        event_time_join(analysis, consumed, &from->wait_end);
    }
}

/* Returns whether `event` has a further phase. */
static bool process_event(struct dependency_pass *pass, struct event *event)
{
    if (event->phase == PHASE_ISSUE || event->phase == PHASE_START) {
        (event->phase == PHASE_ISSUE ? process_issue : process_start)(pass, event);
        return true;
    }
    if (event->phase == PHASE_END)
        process_end(pass, event);
    else if (event->phase == PHASE_LAUNCH)
        process_launch(pass, event);
    else
        process_handover(pass, &event->handover);
    return false;
}

static void process_events_before(struct dependency_pass *pass, nw_time time)
{
    for (struct timed_event queued; time && event_queue_pop(&pass->events, time - 1, &queued);) {
        struct event *event = queued.item;
        pass->now = queued.time;
        if (process_event(pass, event))
            continue;
        event_time_release(pass->analysis, &event->timing);
        nw_arena_free_pooled(&pass->analysis->arena, event, sizeof(*event));
    }
}

/* Records arrive in start order, so every event before `time` is already queued. */
static void add_event(struct dependency_pass *pass, const struct event *from, nw_time time)
{
    process_events_before(pass, time);
    struct event *event = nw_arena_alloc_pooled(&pass->analysis->arena, sizeof(*event));
    *event = *from;
    schedule_event(pass, event, from->phase, time, pass->event_count++);
}

static void visit_instr(void *context, const void *row)
{
    struct dependency_pass *pass = context;
    const struct trace_instr *instr = row;
    struct line_stats *line = analysis_get_line(pass->analysis, instr->site, instr->pipe, (int64_t)instr->op);
    add_event(pass, &(struct event){PHASE_ISSUE, .instr = *instr, .line = line}, instr->issued);
}

static void visit_handover(void *pass, const void *row)
{
    const struct trace_handover *handover = row;
    add_event(pass, &(struct event){handover->collected ? PHASE_COLLECT : PHASE_HAND_OVER, .handover = *handover},
              handover->sent);
}

static void visit_launch(void *context, const void *row)
{
    struct dependency_pass *pass = context;
    const struct trace_launch *launch = row;
    struct line_stats *line = analysis_get_line(pass->analysis, launch->site, 0, LINE_LAUNCH);
    add_event(pass, &(struct event){PHASE_LAUNCH, .launch = *launch, .line = line}, launch->time);
}

static void release_pass(struct dependency_pass *pass, size_t module_count)
{
    struct trace_analysis *analysis = pass->analysis;
    for (size_t i = 0; i < module_count; i++) {
        struct pipe_state *pipe = &pass->pipes[i];
        struct core_state *core = &pass->cores[i];
        struct event_time *timings[] = {&pipe->start,      &pipe->work_end,    &pipe->wait_end,
                                        &pipe->set,        &core->last_issue,  &core->program_return,
                                        &core->opaque_end, &pipe->opaque_start};
        for (size_t index = 0; index < NW_LENGTH(timings); index++)
            event_time_release(analysis, timings[index]);
        NW_EACH (consumed, &pipe->consumed)
            event_time_release(analysis, &consumed->timing);
        free(pipe->consumed.at);
    }
    NW_EACH (task, &pass->tasks)
        event_time_release(analysis, &task->timing);
    event_time_release(analysis, &pass->program_sent);
    event_time_release(analysis, &pass->program_return);
    event_time_release(analysis, &pass->task_end);
    free(pass->tasks.at);
    free(pass->events.at);
    free(pass->pipes);
    free(pass->cores);
}

/* Returns the timing of the end of the run, which the caller releases. */
static struct event_time run_pass(struct trace_analysis *analysis, bool collects_stats)
{
    size_t module_count = analysis->trace->tables[TABLE_MODULE].count + 1;
    struct dependency_pass pass = {.analysis = analysis,
                                   .collects_stats = collects_stats,
                                   .pipes = nw_alloc(module_count, sizeof(struct pipe_state)),
                                   .cores = nw_alloc(module_count, sizeof(struct core_state))};
    struct trace_span result = {0, analysis->end};
    trace_scan_records(analysis->trace, &(struct trace_scan){.kinds[TRACE_INSTR] = {visit_instr, result},
                                                             .kinds[TRACE_HANDOVER] = {visit_handover, result},
                                                             .kinds[TRACE_LAUNCH] = {visit_launch, result},
                                                             .context = &pass});
    process_events_before(&pass, NW_NEVER);
    event_time_extend(analysis, &pass.last_event, &pass.last_event, analysis->end,
                      analysis_get_line(analysis, 0, 0, LINE_NONE), CATEGORY_RUN);
    release_pass(&pass, module_count);
    return pass.last_event;
}

void compute_critical_path(struct trace_analysis *analysis)
{
    struct event_time end = run_pass(analysis, true);
    interval_union_update(&analysis->running, false, analysis->end);
    nw_time *totals = nw_alloc(analysis->lines.count * CATEGORY_COUNT, sizeof(*totals));
    critical_path_sum_times(end.path, totals);
    for (size_t counter = 0; counter < analysis->lines.count * CATEGORY_COUNT; counter++)
        analysis->lines.at[counter / CATEGORY_COUNT]->critical[counter % CATEGORY_COUNT] = totals[counter];
    free(totals);
    event_time_release(analysis, &end);
}

void compute_what_if_times(struct trace_analysis *analysis, double times[MAX_WHAT_IFS])
{
    struct event_time end = run_pass(analysis, false);
    for (size_t i = 0; i < MAX_WHAT_IFS; i++)
        times[i] = end.what_if[i];
    event_time_release(analysis, &end);
}
