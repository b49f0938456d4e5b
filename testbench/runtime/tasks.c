#include "testbench/runtime/tasks.h"

#include <stdlib.h>

#include "sync/leftovers.h"

constexpr uint64_t MAX_UNFINISHED_TASKS = 10000;
constexpr int64_t MAX_SUBS = 8;

bool nw_runtime_is_task_queue_full(const struct nw_runtime *runtime)
{
    return runtime->unfinished_count == MAX_UNFINISHED_TASKS;
}

double nw_task_get_end_ns(const struct nw_task *task)
{
    return nw_ns(task->base.end_time);
}

static void add_predecessor(struct nw_task *task, struct nw_task *predecessor)
{
    predecessor->reference_count++;
    task->after[task->base.dependencies.count++] = &predecessor->base;
}

struct nw_task *create_task(struct nw_runtime *runtime, const struct nw_task_options *options,
                            const struct nw_task_queue *queue)
{
    if (nw_runtime_is_task_queue_full(runtime))
        fail_invalid(runtime, "at most %" PRIu64 " tasks may be unfinished; call finish(task)", MAX_UNFINISHED_TASKS);
    for (size_t i = 0; i < options->after_count; i++)
        if (!options->after[i] || options->after[i]->runtime != runtime)
            fail_invalid(runtime, "after[%zu] is not a task of this runtime", i);
    if (runtime->status)
        return nullptr;
    struct nw_task *task = nw_alloc(1, sizeof(*task) + (options->after_count + 1) * sizeof(struct task *));
    *task = (struct nw_task){
        .base = {.gang_size = 1,
                 .dependencies.at = task->after,
                 .site = options->site,
                 .start = create_core,
                 .end = destroy_core},
        .runtime = runtime,
        .next = runtime->tasks,
        .link = &runtime->tasks,
        .reference_count = 1,
        .name = options->name,
        .context = options->context,
        .on_done = options->on_done,
        .dim = {1, 1, 1},
    };
    if (task->next)
        task->next->link = &task->next;
    runtime->tasks = task;
    for (size_t i = 0; i < options->after_count; i++)
        add_predecessor(task, options->after[i]);
    if (queue && queue->last)
        add_predecessor(task, queue->last);
    return task;
}

/* Frees what only an unfinished task needs. */
static void free_code(struct nw_task *task)
{
    for (enum core_kind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        free(task->code[kind].pcs);
        task->code[kind].pcs = nullptr;
    }
    free(task->copy);
    task->copy = nullptr;
}

void nw_release_task(struct nw_task *task)
{
    if (!task || --task->reference_count)
        return;
    *task->link = task->next;
    if (task->next)
        task->next->link = task->link;
    free_code(task);
    free(task);
}

static void release_predecessors(struct nw_task *task)
{
    NW_EACH (predecessor, &task->base.dependencies)
        nw_release_task((struct nw_task *)*predecessor);
    task->base.dependencies.count = 0;
}

void free_tasks(struct nw_runtime *runtime)
{
    for (struct nw_task *task = runtime->tasks, *next; task; task = next) {
        next = task->next;
        free_code(task);
        free(task);
    }
}

static bool load_programs(struct nw_task *task)
{
    for (enum core_kind kind = 0; kind < CORE_KIND_COUNT; kind++)
        if (task->programs[kind].resume && !load_program_code(task->runtime, &task->programs[kind], &task->code[kind]))
            return false;
    return true;
}

/* To the vendor's tools, each vector core of a kernel with no cube core is a block. Only Ascend C names its tasks. */
static uint64_t count_logical_blocks(const struct nw_task *task)
{
    const uint32_t *core_counts = task->base.core_counts;
    return (uint64_t)task->base.block_count *
           (task->name && !core_counts[CORE_AIC] ? nw_max(core_counts[CORE_AIV], 1) : 1);
}

bool submit_task(struct nw_task *task)
{
    struct nw_runtime *runtime = task->runtime;
    struct checker *checker = runtime->session.checker;
    if (runtime->status || !start_simulation(runtime) || !runtime->launcher || !load_programs(task) ||
        !launcher_submit_task(runtime->launcher, &task->base)) {
        release_predecessors(task);
        nw_release_task(task);
        return false;
    }
    task->reference_count++; /* until it is done */
    task->number = ++runtime->task_count;
    runtime->unfinished_count++;
    task_profiles_add_task(runtime->session.tasks, task->name, task->base.site, count_logical_blocks(task));
    if (checker) {
        checker_submit_task(checker);
        NW_EACH (predecessor, &task->base.dependencies)
            checker_add_dependency(checker, task->number, ((struct nw_task *)*predecessor)->number);
    }
    return true;
}

struct nw_task *nw_submit_blocks(struct nw_runtime *runtime, const struct nw_block_task *request,
                                 const struct nw_task_options *options)
{
    bool has_blocks = request->aic.resume || request->aiv.resume;
    if (!begin_host_call(runtime, options->site, "submit") ||
        !check_target(runtime, NW_TARGET_ASCEND, "a task of blocks", "a grid") ||
        (options->queue && !check_target(runtime, NW_TARGET_MLU, "queue", "after")) ||
        !check_option(runtime, "blocks", request->blocks, 1, MAX_BLOCKS) ||
        !check_option(runtime, "subs", request->subs, 1, MAX_SUBS))
        return nullptr;
    if (has_blocks ? !request->blocks.is_set : !request->cpu.resume)
        fail_invalid(runtime, "a launch needs %s", has_blocks ? "'blocks'" : "a program: aic, aiv or cpu");
    struct nw_task *task = create_task(runtime, options, nullptr);
    if (!task)
        return nullptr;
    task->base.is_single_core = request->is_single_core && !request->aic.resume && get_option(request->subs, 2) == 1;
    task->skips_ffts = request->skips_ffts;
    task->skips_preload = request->skips_preload;
    task->programs[CORE_AIC] = request->aic;
    task->programs[CORE_AIV] = request->aiv;
    task->programs[CORE_CPU] = request->cpu;
    task->base.block_count = has_blocks ? (uint32_t)request->blocks.value : 1;
    uint32_t cube_count = task->base.core_counts[CORE_AIC] = request->aic.resume != nullptr;
    uint32_t vector_count = task->base.core_counts[CORE_AIV] =
        request->aiv.resume ? (uint32_t)get_option(request->subs, 2) : 0;
    uint32_t cpu_count = task->base.core_counts[CORE_CPU] = request->cpu.resume != nullptr;
    if (submit_task(task))
        return task;
    fail_invalid(runtime, "the chip has no block with %u cube, %u vector and %u CPU cores", cube_count, vector_count,
                 cpu_count);
    return nullptr;
}

static void retire_done_tasks(struct nw_runtime *runtime)
{
    for (struct nw_task *task; (task = (struct nw_task *)launcher_pop_done_task(runtime->launcher));) {
        runtime->unfinished_count--;
        runtime->session.end = nw_max(runtime->session.end, task->base.end_time);
        sync_report_leftovers(runtime->session.sim, task->number);
        if (task->on_done)
            task->on_done(task->context);
        release_predecessors(task);
        free_code(task);
        nw_release_task(task);
    }
}

/* Simulates until some task is done. False if the run ends first. */
static bool advance_simulation(struct nw_runtime *runtime)
{
    if (session_advance(&runtime->session) == NW_IDLE)
        session_report_deadlock(&runtime->session);
    retire_done_tasks(runtime);
    return !runtime->session.stop || end_run(runtime);
}

enum nw_status nw_drain_tasks(struct nw_runtime *runtime)
{
    if (begin_host_call(runtime, 0, "finish"))
        while (runtime->unfinished_count && advance_simulation(runtime))
            ;
    return runtime->status;
}

enum nw_status nw_wait_for_task(struct nw_runtime *runtime, struct nw_task *task, double *duration_ns)
{
    if (!begin_host_call(runtime, 0, "finish"))
        return runtime->status;
    if (!task || task->runtime != runtime) {
        fail_invalid(runtime, "finish needs a task of this runtime");
        return runtime->status;
    }
    while (task->base.state != TASK_DONE)
        if (!advance_simulation(runtime))
            return runtime->status;
    if (runtime->session.checker)
        checker_await_task(runtime->session.checker, task->number);
    if (duration_ns)
        *duration_ns = nw_ns(task->base.end_time - task->base.start_time);
    return NW_STATUS_OK;
}

enum nw_status nw_wait_until_idle(struct nw_runtime *runtime, double *end_ns)
{
    struct session *session = &runtime->session;
    if (!begin_host_call(runtime, 0, "simulate") || !start_simulation(runtime) || nw_drain_tasks(runtime))
        return runtime->status;
    if (session_advance(session) == NW_IDLE)
        session->end = nw_max(session->end, session->totals.last_end);
    else
        end_run(runtime);
    *end_ns = nw_ns(session->end);
    return runtime->status;
}
