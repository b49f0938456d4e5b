/* The state of the dependency pass over a run, shared by its files. */
#pragma once

#include "traces/explain/event_time.h"
#include "traces/format/event_queue.h"

/* Events of one picosecond are processed in this order. */
enum phase { PHASE_END, PHASE_START, PHASE_COLLECT, PHASE_HAND_OVER, PHASE_ISSUE, PHASE_LAUNCH };

struct event {
    enum phase phase;
    union {
        struct trace_instr instr;
        struct trace_handover handover;
        struct trace_launch launch;
    };
    struct line_stats *line;
    struct event_time timing; /* of its previous phase */
};

/* The joined timing of the sets that instruction `number` consumes. */
struct consumed_sets {
    uint64_t number;
    struct event_time timing;
};

struct pipe_state {
    /* The latest event of each kind; `wait_end` is the end of a wait or barrier. */
    struct event_time start, work_end, wait_end, set;
    uint64_t wait_number, set_number, in_flight;
    const struct line_stats *work;   /* the last work that started */
    nw_time unit_flag_stall;         /* the unit flag stall of that work */
    struct trace_instr opaque_instr; /* the last opaque instruction with operands that started */
    const struct line_stats *opaque_line;
    struct event_time opaque_start;
    NW_VEC(struct consumed_sets) consumed;
};

struct core_state {
    struct event_time last_issue, program_return; /* the predecessor of its next issue; its last program's return */
    const struct line_stats *launch_line;         /* set until its program's first issue */
    const struct pipe_state *last_started_pipe;   /* the last of its pipes to start an instruction */
    struct line_stats *last_line;                 /* the last line that it issued */
    nw_time program_start;
    struct trace_instr opaque_instr; /* the last opaque instruction with operands that ended */
    struct event_time opaque_end;
    const struct pipe_state *opaque_pipes[2]; /* the last two pipes to start such an instruction, the latest first */
};

struct task_state {
    uint64_t number;
    struct event_time timing; /* its start, and later the return of its last program */
    nw_time start_time;
    bool has_started;
};

struct dependency_pass {
    struct trace_analysis *analysis;
    bool collects_stats;
    nw_time now;
    uint64_t event_count;
    event_queue events;
    struct pipe_state *pipes; /* by module */
    struct core_state *cores; /* by core */
    NW_VEC(struct task_state) tasks;
    nw_time turnaround; /* the shortest time so far from a core's return to its next program, plus 1; or 0 */
    struct event_time program_sent, program_return, task_end, last_event; /* the latest of each */
};

static inline struct core_state *get_core_state(const struct dependency_pass *pass, uint64_t module)
{
    return &pass->cores[analysis_get_pipe_usage(pass->analysis, module)->core->index];
}

void process_launch(struct dependency_pass *pass, struct event *event);
