/* The task scheduler. A task starts when its dependencies are done. Each of its blocks is dispatched to the
 * lowest physical block whose cores are free, so excess blocks run in waves. Older tasks have priority.
 * A blocked task is stored in the wait heap of the task that blocks it, so a step does not visit it.
 *
 * On an MLU a block is a cluster. A Union job occupies a gang of clusters at once, and a Block task one core of
 * the least loaded cluster. */
#include "model/core/launcher/launcher.h"

#include <string.h>

#include "model/core/classes.h"
#include "model/core/launcher/task_heap.h"
#include "model/protocol/launch.h"
#include "model/protocol/layout.h"
#include "model/protocol/operations.h"

constexpr uint32_t MAX_CORES_PER_KIND = MAX_SUB + 1;

struct core {
    struct nw_module *scalar;
    struct task *task; /* null while free */
    nw_cycle free_at;  /* 0 once the launcher knows that its last program has ended */
    bool has_run;
};

struct block {
    uint32_t chip;
    struct core *cores[CORE_KIND_COUNT][MAX_CORES_PER_KIND];
};

struct launcher {
    struct nw_module base;
    struct program_outs start;
    struct program_ins done;
    struct core *cores; /* by port */
    struct block *blocks;
    uint32_t block_count;
    struct task *active_tasks;             /* a list of the tasks that each step visits, oldest first */
    struct task *woken_tasks, *done_tasks; /* heaps: tasks to insert into that list; completed tasks */
    nw_cycle dispatch_at, next_free_at;    /* the latter is the earliest `free_at` of a core */
    struct memory_layout layout;
    enum instruction_set instruction_set;
    uint32_t submit_latency, start_latency, cube_start_latency, core_turnaround;
    uint32_t dispatch_interval, end_latency, livelock_repeats, site_bytes;
    uint64_t submitted_count, tasks, dispatched_blocks;
    struct nw_probe stepped;
};

struct launcher *launcher_find_instance(const struct nw_sim *sim)
{
    NW_EACH (module, &sim->modules)
        if ((*module)->class == &launcher_class)
            return NW_SELF(*module, struct launcher);
    return nullptr;
}

static bool launcher_setup(struct nw_module *module, struct nw_error *error)
{
    struct launcher *launcher = NW_SELF(module, struct launcher);
    if (launcher_find_instance(module->sim) != launcher)
        return nw_fail(error, "a netlist may have only one launcher");
    launcher->cores = nw_module_alloc(module, launcher->start.count, struct core);
    for (size_t i = 0; i < nw_max(launcher->start.count, launcher->done.count); i++) {
        struct nw_module *scalar = i < launcher->start.count ? nw_receiver(&launcher->start.at[i]) : nullptr;
        if (!scalar || scalar->class != &scalar_class || i >= launcher->done.count ||
            nw_get_sender(&launcher->done.at[i]) != scalar)
            return nw_fail(error, "start[%zu] and done[%zu] must connect to the same scalar pipe", i, i);
        launcher->cores[i].scalar = scalar;
        launcher->block_count = (uint32_t)nw_max(launcher->block_count, scalar_get_location(scalar).block + 1);
    }
    launcher->blocks = nw_module_alloc(module, launcher->block_count, struct block);
    for (struct core *core = launcher->cores; core < launcher->cores + launcher->start.count; core++) {
        struct core_location location = scalar_get_location(core->scalar);
        struct core **slot = &launcher->blocks[location.block].cores[location.kind][location.sub];
        if (*slot)
            return nw_fail(error, "%s and %s have the same kind, block and sub", (*slot)->scalar->path,
                           core->scalar->path);
        *slot = core;
        launcher->blocks[location.block].chip = location.chip;
        launcher->layout.chip_count = (uint32_t)nw_max(launcher->layout.chip_count, location.chip + 1);
    }
    return true;
}

struct core_counts launcher_count_cores(const struct launcher *launcher, enum core_kind kind)
{
    struct core_counts counts = {};
    for (size_t i = 0; i < launcher->start.count; i++) {
        struct core_location location = scalar_get_location(launcher->cores[i].scalar);
        if (location.kind != kind || location.chip)
            continue;
        counts.block_count += location.sub == 0;
        counts.cores_per_block = (uint32_t)nw_max(counts.cores_per_block, location.sub + 1);
        counts.clock = launcher->cores[i].scalar->clock;
    }
    return counts;
}

struct memory_layout launcher_get_memory_layout(const struct launcher *launcher)
{
    return launcher->layout;
}

struct nw_module *launcher_get_core(const struct launcher *launcher, size_t index)
{
    return index < launcher->start.count ? launcher->cores[index].scalar : nullptr;
}

uint32_t launcher_get_livelock_repeats(const struct launcher *launcher)
{
    return launcher->livelock_repeats;
}

uint32_t launcher_get_site_bytes(const struct launcher *launcher)
{
    return launcher->site_bytes;
}

static uint32_t get_required_core_count(const struct task *task, enum core_kind kind)
{
    return kind == CORE_CPU && task->dispatched_blocks ? 0 : task->core_counts[kind];
}

static struct program_out *get_start_port(const struct launcher *launcher, const struct core *core)
{
    return &launcher->start.at[core - launcher->cores];
}

static bool is_core_busy(const struct core *core)
{
    return core->task || core->free_at;
}

static bool has_cores(const struct block *block, const struct task *task, bool free_only)
{
    for (enum core_kind kind = 0; kind < CORE_KIND_COUNT; kind++)
        for (uint32_t sub = 0; sub < get_required_core_count(task, kind); sub++)
            if (sub >= MAX_CORES_PER_KIND || !block->cores[kind][sub] ||
                (free_only && is_core_busy(block->cores[kind][sub])))
                return false;
    return true;
}

/* Returns the first block of a gang that has the cores of `task`, or null. */
static struct block *find_gang(const struct launcher *launcher, const struct task *task, bool free_only)
{
    for (uint32_t first = 0; first + task->gang_size <= launcher->block_count; first += task->gang_size) {
        struct block *block = &launcher->blocks[first], *end = block + task->gang_size;
        while (block < end && block->chip == task->chip && has_cores(block, task, free_only))
            block++;
        if (block == end)
            return &launcher->blocks[first];
    }
    return nullptr;
}

/* For a single-core task: a free core of the block that has the fewest busy cores. */
static struct core *find_least_loaded_core(const struct launcher *launcher, const struct task *task,
                                           enum core_kind kind)
{
    struct core *found = nullptr;
    uint32_t min_busy_count = UINT32_MAX;
    for (const struct block *block = launcher->blocks; block < launcher->blocks + launcher->block_count; block++) {
        struct core *free_core = nullptr;
        uint32_t busy_count = 0;
        for (struct core *const *slot = block->cores[kind]; slot < block->cores[kind] + MAX_CORES_PER_KIND && *slot;
             slot++) {
            busy_count += is_core_busy(*slot);
            free_core = free_core || is_core_busy(*slot) ? free_core : *slot;
        }
        if (free_core && busy_count < min_busy_count && block->chip == task->chip) {
            found = free_core;
            min_busy_count = busy_count;
        }
    }
    return found;
}

bool launcher_submit_task(struct launcher *launcher, struct task *task)
{
    if (!find_gang(launcher, task, false))
        return false;
    task->number = ++launcher->submitted_count;
    task_heap_merge(&launcher->woken_tasks, task);
    task->ready_cycle = nw_next_cycle(&launcher->base) + launcher->submit_latency;
    nw_wake(&launcher->base, nw_next_cycle(&launcher->base));
    return true;
}

struct task *launcher_pop_done_task(struct launcher *launcher)
{
    return launcher->done_tasks ? task_heap_pop(&launcher->done_tasks) : nullptr;
}

static void fire_launch_probe(struct launcher *launcher, enum launch_phase step, const struct task *task,
                              const struct core *core, nw_cycle now)
{
    struct launch_event event = {step, task->number, core ? core->scalar : nullptr, task->site,
                                 nw_time_of(&launcher->base, now)};
    nw_fire_probe(&launcher->base, &launcher->stepped, &event);
}

static bool can_send_programs(const struct launcher *launcher, const struct block *block, const struct task *task,
                              nw_cycle now)
{
    for (enum core_kind kind = 0; kind < CORE_KIND_COUNT; kind++)
        for (uint32_t sub = 0; sub < get_required_core_count(task, kind); sub++)
            if (!nw_can_send(get_start_port(launcher, block->cores[kind][sub]), now))
                return false;
    return true;
}

static void start_core(struct launcher *launcher, struct task *task, struct core *core, struct core_location location,
                       nw_cycle now)
{
    uint64_t core_index = (uint64_t)(core - launcher->cores);
    core->task = task;
    core->has_run = true;
    task->running_cores++;
    struct program *program = task->start(task, location);
    program->stack_address =
        location.kind < CORE_MLU ? STACK_BASE + core_index * STACK_BYTES : LDRAM_BASE + core_index * LDRAM_STRIDE;
    nw_send(get_start_port(launcher, core), program, now);
    fire_launch_probe(launcher, LAUNCH_DISPATCHED, task, core, now);
}

static bool dispatch_gang(struct launcher *launcher, struct task *task, nw_cycle now)
{
    const struct block *first = find_gang(launcher, task, true);
    if (!first)
        return false;
    for (const struct block *block = first; block < first + task->gang_size; block++)
        if (!can_send_programs(launcher, block, task, now))
            return false;
    for (const struct block *block = first; block < first + task->gang_size; block++) {
        for (enum core_kind kind = 0; kind < CORE_KIND_COUNT; kind++)
            for (uint32_t sub = 0; sub < get_required_core_count(task, kind); sub++)
                start_core(launcher, task, block->cores[kind][sub],
                           (struct core_location){kind, task->dispatched_blocks, sub, task->chip}, now);
        task->dispatched_blocks++;
        launcher->dispatched_blocks++;
    }
    return true;
}

static bool dispatch_core(struct launcher *launcher, struct task *task, nw_cycle now)
{
    enum core_kind kind = 0;
    while (!task->core_counts[kind])
        kind++;
    struct core *core = find_least_loaded_core(launcher, task, kind);
    if (!core || !nw_can_send(get_start_port(launcher, core), now))
        return false;
    start_core(launcher, task, core, (struct core_location){kind, task->dispatched_blocks++, 0, task->chip}, now);
    launcher->dispatched_blocks++;
    return true;
}

static bool check_dependencies(struct task *task)
{
    while (task->done_dependency_count < task->dependencies.count &&
           task->dependencies.at[task->done_dependency_count]->state == TASK_DONE)
        task->done_dependency_count++;
    return task->done_dependency_count == task->dependencies.count;
}

/* Advances `task` until it blocks. Returns the cycle in which it can continue, or NW_NEVER if it awaits an event. */
static nw_cycle advance_task(struct launcher *launcher, struct task *task, nw_cycle now)
{
    if (task->state == TASK_WAITING) {
        if (!check_dependencies(task))
            return NW_NEVER;
        task->state = TASK_STARTED;
        task->start_time = nw_time_of(&launcher->base, now);
        task->ready_cycle = nw_max(task->ready_cycle, now) + launcher->start_latency +
                            (task->core_counts[CORE_AIC] ? launcher->cube_start_latency : 0);
        fire_launch_probe(launcher, LAUNCH_STARTED, task, nullptr, now);
    }
    while (task->dispatched_blocks < task->block_count) {
        if (nw_max(task->ready_cycle, launcher->dispatch_at) > now)
            return nw_max(task->ready_cycle, launcher->dispatch_at);
        if (!(task->is_single_core ? dispatch_core : dispatch_gang)(launcher, task, now))
            return launcher->next_free_at;
        launcher->dispatch_at = now + launcher->dispatch_interval;
    }
    if (task->core_waiters) {
        struct task *next_task = task_heap_pop(&task->core_waiters);
        task_heap_merge(&next_task->core_waiters, task->core_waiters);
        task_heap_merge(&launcher->woken_tasks, next_task);
        task->core_waiters = nullptr;
    }
    if (task->running_cores)
        return NW_NEVER;
    if (task->state == TASK_STARTED) {
        task->state = TASK_ENDING;
        task->ready_cycle = now + launcher->end_latency;
    }
    if (task->ready_cycle > now)
        return task->ready_cycle;
    task->state = TASK_DONE;
    task->end_time = nw_time_of(&launcher->base, now);
    launcher->tasks++;
    task_heap_merge(&launcher->woken_tasks, task->dependents);
    fire_launch_probe(launcher, LAUNCH_ENDED, task, nullptr, now);
    nw_sim_stop(launcher->base.sim, NW_PAUSED);
    return NW_NEVER;
}

static bool is_waiting_for_cores(const struct task *task, nw_cycle now)
{
    return task->dispatched_blocks < task->block_count && task->ready_cycle <= now;
}

static bool has_same_core_requirements(const struct task *a, const struct task *b)
{
    return a->chip == b->chip && a->gang_size == b->gang_size && a->is_single_core == b->is_single_core &&
           !memcmp(a->core_counts, b->core_counts, sizeof(a->core_counts));
}

/* The heap for a task that has just advanced, or null if it stays in `active_tasks`. */
static struct task **select_heap(struct launcher *launcher, struct task *task, nw_cycle now)
{
    if (task->state == TASK_DONE)
        return &launcher->done_tasks;
    if (task->state == TASK_WAITING)
        return &task->dependencies.at[task->done_dependency_count]->dependents;
    if (task->dispatched_blocks || !is_waiting_for_cores(task, now))
        return nullptr;
    for (struct task *older = launcher->active_tasks; older != task; older = older->next)
        if (is_waiting_for_cores(older, now) && has_same_core_requirements(older, task))
            return &older->core_waiters;
    return nullptr;
}

/* A task wakes only later tasks, so they advance in the same pass. */
static nw_cycle advance_tasks(struct launcher *launcher, nw_cycle now)
{
    nw_cycle next = NW_NEVER;
    for (struct task **link = &launcher->active_tasks; *link || launcher->woken_tasks;) {
        struct task *task = *link;
        if (launcher->woken_tasks && (!task || launcher->woken_tasks->number < task->number)) {
            task = task_heap_pop(&launcher->woken_tasks);
            task->next = *link;
            *link = task;
        }
        next = nw_min(next, advance_task(launcher, task, now));
        struct task **heap = select_heap(launcher, task, now);
        if (heap) {
            *link = task->next;
            task_heap_merge(heap, task);
            task_heap_merge(heap, task->core_waiters);
            task->core_waiters = nullptr;
        } else {
            link = &task->next;
        }
    }
    return next;
}

static nw_cycle launcher_step(struct nw_module *module, nw_cycle now)
{
    struct launcher *launcher = NW_SELF(module, struct launcher);
    launcher->next_free_at = NW_NEVER;
    for (size_t i = 0; i < launcher->done.count; i++) {
        struct core *core = &launcher->cores[i];
        if (nw_ready(&launcher->done.at[i], now)) {
            struct task *task = core->task;
            struct program *program = nw_take(&launcher->done.at[i], now);
            if (task->end)
                task->end(task, program);
            fire_launch_probe(launcher, LAUNCH_RETURNED, task, core, now);
            task->running_cores--;
            core->task = nullptr;
            core->free_at = now + launcher->core_turnaround;
        }
        if (core->free_at > now)
            launcher->next_free_at = nw_min(launcher->next_free_at, core->free_at);
        else
            core->free_at = 0;
    }
    return advance_tasks(launcher, now);
}

void launcher_access_memory(const struct launcher *launcher, struct mem_access *access)
{
    bool per_chip =
        access->kind == ACCESS_WARM && launcher->layout.chip_count > 1; /* each chip has its own copy of the code */
    size_t core_count = access->kind == ACCESS_WARM_TLB || per_chip ? launcher->start.count : 1;
    for (size_t i = 0; i < core_count; i++) {
        if (per_chip && i &&
            scalar_get_location(launcher->cores[i].scalar).chip ==
                scalar_get_location(launcher->cores[i - 1].scalar).chip)
            continue;
        struct mem_access core_access = *access;
        core_access.offset = core_access.address;
        mem_pass(launcher->cores[i].scalar, &core_access);
        access->served = core_access.served;
    }
}

bool launcher_compute_mean_busy_time(const struct launcher *launcher, enum core_kind kind, enum pipe_id pipe,
                                     double *mean)
{
    double sum = 0, core_count = 0;
    for (const struct core *core = launcher->cores; core < launcher->cores + launcher->start.count; core++) {
        struct nw_module *module = scalar_get_pipe(core->scalar, pipe);
        if (module && core->has_run && scalar_get_location(core->scalar).kind == kind) {
            sum += (double)nw_time_of(module, get_module_pipe(module)->busy_cycles);
            core_count++;
        }
    }
    *mean = core_count > 0 ? sum / core_count : 0;
    return core_count > 0;
}

#define LAYOUT_PARAM(name, default_value, max, text) \
    NW_PARAM_AS(#name, struct launcher, layout.name, NW_BYTES, default_value, 0, max, text)

const struct nw_class launcher_class = {
    .name = "launcher",
    .help = "The task scheduler, which gives programs to cores.",
    .size = sizeof(struct launcher),
    .setup = launcher_setup,
    .step = launcher_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    .ordered = true,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct launcher, start, program, "To each core's scalar pipe. The host reaches memory through the first."),
        NW_PORT(struct launcher, done, program, "From the scalar pipe at the same index.")),
    .params = NW_PARAMS(
        NW_CHOICE_AS("instruction_set", struct launcher, instruction_set, instruction_set_names, "ascend950", "The operations, types and rates of its cores."),
        NW_PARAM(struct launcher, submit_latency, NW_CYCLES, "0", 0, 100 * NW_LONGEST_LATENCY, "For a task to get from the host to its chip, which it may do while it waits for others."),
        NW_PARAM(struct launcher, start_latency, NW_CYCLES, "700ns", 0, 100 * NW_LONGEST_LATENCY, "From a task's start to its first block."),
        NW_PARAM(struct launcher, cube_start_latency, NW_CYCLES, "0", 0, 100 * NW_LONGEST_LATENCY, "Added to that if the task uses cube cores."),
        NW_PARAM(struct launcher, core_turnaround, NW_CYCLES, "0", 0, NW_LONGEST_LATENCY, "From the end of a core's program until it can be given the next."),
        NW_PARAM(struct launcher, dispatch_interval, NW_CYCLES, "11ns", 0, NW_LONGEST_LATENCY, "From one block to the next."),
        NW_PARAM(struct launcher, livelock_repeats, NW_COUNT, "200", 2, UINT32_MAX, "Repeated loads of a core after which the checker looks for a livelock."),
        NW_PARAM(struct launcher, site_bytes, NW_BYTES, "4", 1, 4096, "The code of one call site of a program."),
        NW_PARAM(struct launcher, end_latency, NW_CYCLES, "500ns", 0, 100 * NW_LONGEST_LATENCY, "From a task's last core to its end."),
        LAYOUT_PARAM(gdram_bytes, "0", UINT64_C(1) << 38, "What each MLU chip has for buffers, constants included."),
        LAYOUT_PARAM(constant_bytes, "0", 1 << 30, "The first part of that, which is read through L2."),
        LAYOUT_PARAM(ldram_bytes, "0", LDRAM_STRIDE, "The LDRAM of each MLU core."),
        LAYOUT_PARAM(host_bytes, "0", UINT64_C(1) << 38, "The memory of an MLU's host.")),
    .stats = NW_STATS(
        NW_STAT(struct launcher, tasks, NW_COUNT, "Tasks done."),
        NW_STAT_AS("blocks", struct launcher, dispatched_blocks, NW_COUNT, "Blocks started.")),
    .probes = NW_PROBES(NW_PROBE(struct launcher, stepped, launch)),
    // clang-format on
};
