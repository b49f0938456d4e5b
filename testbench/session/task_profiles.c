#include "testbench/session/task_profiles.h"

#include <stdlib.h>
#include <string.h>

#include "model/base/json.h"
#include "model/core/scalar/scalar.h"
#include "model/protocol/launch.h"

/* The busy time of each pipe; then the whole time, as if of a pipe that is always busy. */
struct pipe_times {
    nw_time at[PIPE_COUNT + 1];
};

/* Summed over a task's programs of one kind. */
struct kind_profile {
    uint64_t program_count;
    uint32_t pipes; /* a bit for each that the cores have */
    struct pipe_times times;
};

struct library_call {
    const char *name;
    struct library_call *next;
};

struct task_profile {
    const char *name;
    nw_site site;
    uint64_t block_count;
    nw_time start, end; /* the latter is 0 until it has ended */
    struct kind_profile *kinds[CORE_KIND_COUNT];
    struct library_call *library_calls; /* sorted by name */
};

struct task_profiles {
    struct nw_sim *sim;
    NW_VEC(struct task_profile) tasks;
};

/* Adds the core's times so far, or with `subtracts` takes them away, so that a program's two calls leave its own. */
static void accumulate_times(struct kind_profile *profile, struct nw_module *scalar, nw_time now, bool subtracts)
{
    for (enum pipe_id id = 0; id <= PIPE_COUNT; id++) {
        struct nw_module *pipe = id < PIPE_COUNT ? scalar_get_pipe(scalar, id) : scalar;
        if (!pipe)
            continue;
        nw_time time = id < PIPE_COUNT ? nw_time_of(pipe, get_module_pipe(pipe)->busy_cycles) : now;
        profile->times.at[id] += subtracts ? -time : time;
        profile->pipes |= 1U << id;
    }
    profile->program_count += !subtracts;
}

static void record_launch_event(void *context, const struct nw_module *, const void *data)
{
    struct task_profiles *profiles = context;
    const struct launch_event *event = data;
    struct task_profile *task = &profiles->tasks.at[event->task - 1];
    if (event->phase == LAUNCH_STARTED) {
        task->start = event->time;
    } else if (event->phase == LAUNCH_ENDED) {
        task->end = event->time;
    } else {
        struct kind_profile **kind = &task->kinds[scalar_get_location(event->scalar).kind];
        if (!*kind)
            *kind = nw_arena_alloc(&profiles->sim->arena, 1, sizeof(**kind));
        accumulate_times(*kind, (struct nw_module *)event->scalar, event->time, event->phase == LAUNCH_DISPATCHED);
    }
}

struct task_profiles *task_profiles_create(struct nw_sim *sim)
{
    struct task_profiles *profiles = nw_arena_alloc(&sim->arena, 1, sizeof(*profiles));
    profiles->sim = sim;
    nw_add_listener(sim, &launch_topic, record_launch_event, profiles);
    return profiles;
}

void task_profiles_add_task(struct task_profiles *profiles, const char *name, nw_site site, uint64_t block_count)
{
    nw_push(&profiles->tasks,
            (struct task_profile){.name = name ? nw_arena_copy_string(&profiles->sim->arena, name) : nullptr,
                                  .site = site,
                                  .block_count = block_count});
}

void task_profiles_add_library_call(struct task_profiles *profiles, uint64_t number, const char *name)
{
    struct library_call **link = &profiles->tasks.at[number - 1].library_calls;
    int order = 1;
    while (*link && (order = strcmp((*link)->name, name)) < 0)
        link = &(*link)->next;
    if (!order)
        return;
    struct library_call *call = nw_arena_alloc(&profiles->sim->arena, 1, sizeof(*call));
    *call = (struct library_call){nw_arena_copy_string(&profiles->sim->arena, name), *link};
    *link = call;
}

static void add_library_calls(json_t *task, const struct library_call *first)
{
    json_t *names = json_array();
    for (const struct library_call *call = first; call; call = call->next)
        json_array_append_new(names, json_create_sanitized_string(call->name));
    json_object_set_new(task, "library_calls", names);
}

static void add_mean_times(json_t *task, enum core_kind kind, const struct kind_profile *profile)
{
    static const char *const pipe_keys[PIPE_COUNT + 1] = {
        [PIPE_S] = "scalar_",  [PIPE_V] = "vec_",           [PIPE_M] = "mac_",       [PIPE_MTE1] = "mte1_",
        [PIPE_MTE2] = "mte2_", [PIPE_MTE3] = "mte3_",       [PIPE_FIX] = "fixpipe_", [PIPE_IO] = "io_",
        [PIPE_MOVE] = "move_", [PIPE_COMPUTE] = "compute_", [PIPE_COUNT] = "",
    };
    for (int i = 0; i <= PIPE_COUNT; i++) {
        int id = (i + PIPE_COUNT) % (PIPE_COUNT + 1); /* the whole time first */
        char key[64];
        snprintf(key, sizeof(key), "%s_%stime_ns", core_kind_names[kind], pipe_keys[id]);
        if (profile->pipes >> id & 1)
            json_object_set_new(task, key, json_real(nw_ns(profile->times.at[id] / profile->program_count)));
    }
}

json_t *task_profiles_to_json(const struct task_profiles *profiles)
{
    json_t *tasks = json_array();
    NW_EACH (profile, &profiles->tasks) {
        if (!profile->end)
            continue;
        struct nw_location location = nw_site_get_location(profiles->sim, profile->site);
        char *name = profile->name ? nw_format("%s", profile->name)
                                   : nw_format("%s:%d", location.file ? location.file : "", location.line);
        json_t *task = json_pack("{so sf sf sI}", "name", json_create_sanitized_string(name), "start_ns",
                                 nw_ns(profile->start), "duration_ns", nw_ns(profile->end - profile->start),
                                 "block_count", (json_int_t)profile->block_count);
        free(name);
        for (enum core_kind kind = 0; kind < CORE_KIND_COUNT; kind++)
            if (profile->kinds[kind])
                add_mean_times(task, kind, profile->kinds[kind]);
        if (profile->library_calls)
            add_library_calls(task, profile->library_calls);
        json_array_append_new(tasks, task);
    }
    return tasks;
}

void task_profiles_release(struct task_profiles *profiles)
{
    if (profiles)
        free(profiles->tasks.at);
}
