/* The part of the dependency pass that tracks tasks, and the dispatch and return of their programs. */
#include "traces/explain/dependency_pass.h"

static struct task_state *get_task_state(struct dependency_pass *pass, uint64_t number)
{
    NW_EACH (task, &pass->tasks)
        if (task->number == number)
            return task;
    nw_push(&pass->tasks, (struct task_state){.number = number});
    return &pass->tasks.at[pass->tasks.count - 1];
}

/* Returns the return of a program, during `task`, that freed a core just now; or null. The trace does not hold the
 * launcher's core_turnaround, so it is estimated from the cores' own gaps. */
static const struct event_time *find_freeing_return(struct dependency_pass *pass, const struct task_state *task,
                                                    const struct core_state *core)
{
    if (core->program_return.time <= task->start_time)
        return nullptr;
    nw_time gap = pass->now - core->program_return.time + 1;
    pass->turnaround = pass->turnaround ? nw_min(pass->turnaround, gap) : gap;
    for (size_t i = 0; i < pass->analysis->cores.count; i++)
        if (pass->now - pass->cores[i].program_return.time + 1 == pass->turnaround)
            return &pass->cores[i].program_return;
    return nullptr;
}

/* A block waits for free cores, for its task to start, or for the previous block. */
static void send_program(struct dependency_pass *pass, struct task_state *task, struct event *event,
                         struct core_state *core)
{
    const struct event_time *cause = task->has_started ? &pass->program_sent : &task->timing;
    const struct event_time *freeing_return = find_freeing_return(pass, task, core);
    if (pass->program_return.time == pass->now || pass->program_sent.time == pass->now)
        cause = event_time_get_later(&pass->program_sent, &pass->program_return);
    else if (freeing_return)
        cause = freeing_return;
    event_time_extend(pass->analysis, &event->timing, cause, pass->now, event->line, CATEGORY_RUN);
    event_time_add_dependency(&event->timing, &core->program_return);
    event_time_assign(pass->analysis, &pass->program_sent, &event->timing);
    event_time_extend(pass->analysis, &core->last_issue, &event->timing, pass->now, event->line, CATEGORY_RUN);
    core->launch_line = event->line;
    task->has_started = true;
}

static void receive_program(struct dependency_pass *pass, struct task_state *task, struct event *event,
                            struct core_state *core)
{
    event_time_extend(pass->analysis, &event->timing, &core->last_issue, pass->now, event->line, CATEGORY_RUN);
    event_time_assign(pass->analysis, &core->program_return, &event->timing);
    event_time_assign(pass->analysis, &pass->program_return, &event->timing);
    event_time_join(pass->analysis, &task->timing, &event->timing);
    if (pass->collects_stats && core->last_line) {
        core->last_line->is_cross_core = true;
        pass->analysis->cores.at[core - pass->cores]->run_time += pass->now - core->program_start;
        interval_union_update(&pass->analysis->running, false, pass->now);
    }
}

void process_launch(struct dependency_pass *pass, struct event *event)
{
    struct trace_analysis *analysis = pass->analysis;
    const struct trace_launch *launch = &event->launch;
    struct task_state *task = get_task_state(pass, launch->task);
    if (launch->step == STEP_TASK_STARTED) {
        event_time_extend(analysis, &task->timing, &pass->task_end, pass->now, event->line, CATEGORY_RUN);
        task->start_time = pass->now;
        analysis->task_count += pass->collects_stats;
        event->line->count += pass->collects_stats;
    } else if (launch->step == STEP_TASK_ENDED) {
        event_time_extend(analysis, &event->timing, &task->timing, pass->now, event->line, CATEGORY_RUN);
        event_time_assign(analysis, &pass->task_end, &event->timing);
        event_time_release(analysis, &task->timing);
        *task = pass->tasks.at[--pass->tasks.count];
    } else if (launch->scalar - 1 < analysis->trace->tables[TABLE_MODULE].count) {
        struct pipe_usage *scalar = analysis_get_pipe_usage(analysis, launch->scalar - 1);
        scalar->core->scalar = scalar;
        (launch->step == STEP_PROGRAM_SENT ? send_program : receive_program)(pass, task, event,
                                                                             get_core_state(pass, scalar->module));
    }
    event_time_join(analysis, &pass->last_event, &event->timing);
}
