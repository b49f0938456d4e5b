/* The timing of an event: its time, its critical path, and its time in each what-if. */
#pragma once

#include "traces/explain/analysis.h"
#include "traces/explain/critical_path.h"

/* {} is the start of the run. The times in `path` always sum to `time`. */
struct event_time {
    nw_time time;
    struct critical_path_node *path;
    double what_if[MAX_WHAT_IFS];
};

static inline void event_time_release(struct trace_analysis *analysis, struct event_time *timing)
{
    critical_path_release(&analysis->arena, timing->path);
    timing->path = nullptr;
}

static inline void event_time_assign(struct trace_analysis *analysis, struct event_time *timing,
                                     const struct event_time *source)
{
    struct critical_path_node *path = critical_path_retain(source->path);
    event_time_release(analysis, timing);
    *timing = *source;
    timing->path = path;
}

/* Sets `timing` to occur at `now` because of `cause`, which may be the same object. The interval is attributed to
 * `line`. */
static inline void event_time_extend(struct trace_analysis *analysis, struct event_time *timing,
                                     const struct event_time *cause, nw_time now, const struct line_stats *line,
                                     enum time_category category)
{
    nw_time time = now - cause->time;
    struct critical_path_node *path =
        critical_path_extend(&analysis->arena, cause->path, line->index * CATEGORY_COUNT + category,
                             analysis->lines.count * CATEGORY_COUNT, time);
    for (size_t i = 0; i < MAX_WHAT_IFS; i++)
        timing->what_if[i] = cause->what_if[i] + (double)time * (category == CATEGORY_RUN ? line->scale[i] : 1);
    event_time_release(analysis, timing);
    timing->path = path;
    timing->time = now;
}

/* Adds a dependency on `other`, which was not critical in the run but may be in a what-if. */
static inline void event_time_add_dependency(struct event_time *timing, const struct event_time *other)
{
    for (size_t i = 0; i < MAX_WHAT_IFS; i++)
        if (other->what_if[i] > timing->what_if[i])
            timing->what_if[i] = other->what_if[i];
}

/* Sets `timing` to the later of itself and `other`. */
static inline void event_time_join(struct trace_analysis *analysis, struct event_time *timing,
                                   const struct event_time *other)
{
    event_time_add_dependency(timing, other);
    if (other->time <= timing->time)
        return;
    struct critical_path_node *path = critical_path_retain(other->path);
    event_time_release(analysis, timing);
    timing->path = path;
    timing->time = other->time;
}

static inline const struct event_time *event_time_get_later(const struct event_time *a, const struct event_time *b)
{
    return b->time > a->time ? b : a;
}
