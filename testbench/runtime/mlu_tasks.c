/* The host side of an MLU: kernels over a grid, copies, and the queues that order them. Each is a task. */
#include "testbench/runtime/copies.h"
#include "testbench/runtime/host_access.h"
#include "testbench/runtime/tasks.h"

struct nw_task_queue *nw_create_queue(struct nw_runtime *runtime, struct nw_option chip)
{
    if (!begin_host_call(runtime, 0, "queue") || !check_target(runtime, NW_TARGET_MLU, "queue", "submit with after") ||
        !check_chip_option(runtime, chip))
        return nullptr;
    struct nw_task_queue *queue = nw_arena_alloc(&runtime->arena, 1, sizeof(*queue));
    queue->chip = (uint32_t)get_option(chip, 0);
    return queue;
}

static struct nw_task_queue *select_queue(struct nw_runtime *runtime, struct nw_task_queue *queue, uint32_t chip)
{
    if (queue)
        return queue;
    runtime->default_queues[chip].chip = chip;
    return &runtime->default_queues[chip];
}

enum nw_status nw_wait_for_queue(struct nw_runtime *runtime, struct nw_task_queue *queue, double *end_ns)
{
    struct nw_task *last = select_queue(runtime, queue, 0)->last;
    *end_ns = 0;
    if (begin_host_call(runtime, 0, "sync_queue") && check_target(runtime, NW_TARGET_MLU, "sync_queue", "finish") &&
        last && !nw_wait_for_task(runtime, last, nullptr))
        *end_ns = nw_ns(last->base.end_time);
    return runtime->status;
}

static struct nw_task *submit_to_queue(struct nw_task *task, struct nw_task_queue *queue)
{
    struct nw_runtime *runtime = task->runtime;
    uint32_t chip = task->base.chip;
    if (!submit_task(task)) {
        fail_invalid(runtime, "chip %u lacks the cores for this task", chip);
        return nullptr;
    }
    nw_release_task(queue->last);
    queue->last = task;
    task->reference_count++;
    return task;
}

static bool check_grid(struct nw_runtime *runtime, const struct nw_grid_task *request)
{
    int64_t task_count = 1;
    for (size_t axis = 0; axis < NW_LENGTH(request->dim); axis++) {
        if (!check_range(runtime, "a side of 'dim'", request->dim[axis], 1, MAX_BLOCKS))
            return false;
        task_count *= request->dim[axis];
    }
    if (task_count > MAX_BLOCKS)
        return fail_invalid(runtime, "a kernel may have at most %" PRId64 " tasks, but 'dim' has %" PRId64, MAX_BLOCKS,
                            task_count);
    return check_range(runtime, "union_clusters", request->union_clusters, 0, MAX_CLUSTERS) &&
           (!request->union_clusters || nw_is_power_of_two((uint64_t)request->union_clusters) ||
            fail_invalid(runtime, "union_clusters must be a power of two, but got %" PRId64, request->union_clusters));
}

/* These faults are findings, so the run must have started. */
static bool check_job_fits(struct nw_runtime *runtime, const struct nw_grid_task *request, uint32_t cores_per_cluster)
{
    uint32_t clusters = (uint32_t)request->union_clusters;
    uint32_t chip_clusters = launcher_count_cores(runtime->launcher, CORE_MEMORY).block_count;
    if (!start_simulation(runtime))
        return false;
    if (!clusters)
        return !request->memory_core.resume ||
               fail_illegal(runtime, "a block task has no Memory Core to run memcore; use the type union1");
    if (clusters > chip_clusters)
        return fail_illegal(runtime, "a union%u job takes that many clusters at once, but the chip has %u", clusters,
                            chip_clusters);
    return request->dim[0] % (clusters * cores_per_cluster) == 0 ||
           fail_illegal(runtime, "a union%u job has %u tasks, so dim.x must be a multiple of that, but it is %" PRId64,
                        clusters, clusters * cores_per_cluster, request->dim[0]);
}

static bool run_empty_program(struct nw_core *, void *)
{
    return false;
}

struct nw_task *nw_submit_grid(struct nw_runtime *runtime, const struct nw_grid_task *request,
                               const struct nw_task_options *options)
{
    if (!begin_host_call(runtime, options->site, "submit") ||
        !check_target(runtime, NW_TARGET_MLU, "a task over a grid", "blocks") || !check_grid(runtime, request) ||
        !check_chip_option(runtime, request->chip))
        return nullptr;
    struct nw_task_queue *queue = select_queue(runtime, options->queue, (uint32_t)get_option(request->chip, 0));
    if (get_option(request->chip, queue->chip) != queue->chip)
        fail_invalid(runtime, "the kernel is for chip %" PRId64 ", but its queue is chip %u's", request->chip.value,
                     queue->chip);
    if (!request->core.resume && !request->memory_core.resume)
        fail_invalid(runtime, "a launch needs a program: core or memcore");
    bool is_union = request->union_clusters;
    uint32_t cores_per_block = is_union ? launcher_count_cores(runtime->launcher, CORE_MLU).cores_per_block : 1;
    struct nw_task *task = !runtime->status && check_job_fits(runtime, request, cores_per_block)
                               ? create_task(runtime, options, queue)
                               : nullptr;
    if (!task)
        return nullptr;
    for (size_t axis = 0; axis < NW_LENGTH(task->dim); axis++)
        task->dim[axis] = (uint32_t)request->dim[axis];
    task->base.chip = queue->chip;
    task->base.is_single_core = !is_union;
    task->base.gang_size = is_union ? (uint32_t)request->union_clusters : 1;
    task->base.core_counts[CORE_MLU] = cores_per_block;
    task->base.core_counts[CORE_MEMORY] = is_union;
    task->base.block_count = task->dim[0] * task->dim[1] * task->dim[2] / cores_per_block;
    task->programs[CORE_MLU] = request->core;
    task->programs[CORE_MEMORY] = request->memory_core;
    for (enum core_kind kind = CORE_MLU; is_union && kind <= CORE_MEMORY; kind++)
        if (!task->programs[kind].resume) /* a job takes whole clusters */
            task->programs[kind] = (struct nw_program){.resume = run_empty_program};
    return submit_to_queue(task, queue);
}

static bool run_copy_program(struct nw_core *core, void *)
{
    if (begin_call(core->runtime, core->task->base.site))
        issue_instruction(core, core->task->copy);
    return false;
}

/* A copy runs on an engine of its source's chip, or from the host on its destination's. */
struct nw_task *nw_submit_copy(struct nw_runtime *runtime, enum opcode call, const struct nw_copy *copy,
                               const struct nw_task_options *options)
{
    struct buffer_address dst, src;
    struct instr instr = {.op = OP_COPY, .call = (uint8_t)call};
    if (!begin_host_call(runtime, options->site, "memcpy") ||
        !check_range(runtime, "call", call, OP_MEMCPY, OP_MEMCPY_ASYNC) ||
        !check_target(runtime, NW_TARGET_MLU, opcode_names[call], "fill and peek on the host, and copy in a program") ||
        !decode_host_range(runtime, copy->dst, 1, &dst) || !decode_host_range(runtime, copy->src, 1, &src) ||
        !check_no_ascend_options(runtime, copy) || !resolve_copy(runtime, copy, dst, src, &instr))
        return nullptr;
    uint32_t chip = src.buffer->chip == HOST_CHIP ? dst.buffer->chip : src.buffer->chip;
    if (chip == HOST_CHIP) {
        fail_invalid(runtime, "%s and %s are both the host's, but a copy needs an end in GDRAM", src.buffer->name,
                     dst.buffer->name);
        return nullptr;
    }
    if (copy->atomic.is_set || copy->cluster.is_set)
        fail_invalid(runtime, "the host's copy takes neither atomic nor cluster");
    struct nw_task_queue *queue = select_queue(runtime, options->queue, chip);
    struct nw_task *task = create_task(runtime, options, queue);
    if (!task)
        return nullptr;
    task->base.chip = chip;
    task->base.is_single_core = true;
    task->base.block_count = task->base.core_counts[CORE_COPIER] = 1;
    task->programs[CORE_COPIER].resume = run_copy_program;
    task->copy = nw_alloc(1, sizeof(instr));
    *task->copy = instr;
    return submit_to_queue(task, queue);
}
