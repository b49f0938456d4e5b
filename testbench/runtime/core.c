#include "testbench/runtime/core.h"

#include "testbench/runtime/vector_modes.h"

#include "model/protocol/layout.h"

constexpr uint32_t MAX_FUNCTION_STEPS = 16384;

static void push_instruction(const struct nw_core *core, struct instruction_queue *queue, const struct instr *instr)
{
    struct function_step *step = nw_new(get_scalar(core), struct function_step);
    step->instr = nw_new(get_scalar(core), struct instr);
    *step->instr = *instr;
    nw_queue_push(queue, step);
}

static void pop_instruction(struct nw_core *core, const struct nw_module *scalar, struct instr *instr)
{
    struct function_step *step = nw_queue_pop(&core->pending);
    *instr = *step->instr;
    nw_delete(scalar, step->instr);
    nw_delete(scalar, step);
}

static void add_function_step(struct nw_core *core, const struct instr *instr)
{
    if (!instr_is_vector(instr) && instr->op != OP_REGISTER_CODE &&
        !(instr->op == OP_PIPE_BARRIER && instr->pipe == PIPE_V))
        fail_illegal(core->runtime, "a vector function holds only vector instructions and smem_bar, not this %s",
                     opcode_names[instr->op]);
    else if (++core->function.step_count > MAX_FUNCTION_STEPS)
        fail_invalid(core->runtime, "a vector function may run at most %u instructions", MAX_FUNCTION_STEPS);
    else
        push_instruction(core, &core->function.steps, instr);
}

enum nw_status append_instruction(struct nw_core *core, const struct instr *instr)
{
    if (core->free_slot)
        *core->free_slot = *instr;
    else
        push_instruction(core, &core->pending, instr);
    core->free_slot = nullptr;
    return NW_STATUS_OK;
}

static void insert_auto_sync(struct nw_core *core, const struct instr *instr)
{
    struct instr inserted[MAX_INSERTED_INSTRUCTIONS];
    size_t count = auto_sync_add_instruction(core->auto_sync, instr, core->has_auto_sync, inserted);
    for (size_t i = 0; i < count; i++) {
        inserted[i].site = instr->site;
        inserted[i].pc = instr->pc;
        append_instruction(core, &inserted[i]);
    }
}

enum nw_status issue_instruction(struct nw_core *core, struct instr *instr)
{
    instr->site = core->runtime->site;
    if (core->function.depth) {
        add_function_step(core, instr);
        return core->runtime->status;
    }
    nw_site line = nw_site_get_line(core->runtime->session.sim, instr->site);
    instr->pc = core->explicit_pc ? core->explicit_pc : get_site_pc(&core->task->code[core->logical.kind], line);
    if (core->auto_sync)
        insert_auto_sync(core, instr);
    return append_instruction(core, instr);
}

/* Leaves `free_slot` null if the program has issued anything into `instr`. */
static void resume_program(struct nw_core *core, const struct fetch_context *fetch, struct instr *instr)
{
    struct nw_runtime *runtime = core->runtime;
    struct nw_task *task = core->task;
    if (!core->has_started) {
        core->has_started = true;
        core->physical = scalar_get_location(fetch->scalar);
        if (runtime->session.checker) {
            checker_begin_program(runtime->session.checker, fetch->scalar, core->base.party);
            checker_attach_program(runtime->session.checker, fetch->scalar, core);
        }
    }
    core->resume_count++;
    core->fetch = fetch;
    core->free_slot = instr;
    runtime->running_core = core;
    core->has_ended = !task->programs[core->logical.kind].resume(core, task->context);
    runtime->running_core = nullptr;
    if (core->has_ended && core->has_set_vector_modes)
        check_leftover_vector_modes(runtime->vector_modes[fetch->scalar->id], task->number, runtime->session.sim);
    if (core->function.depth && (core->has_ended || core->free_slot))
        fail_invalid(runtime, "the program returned within a vector function");
    else if (!core->has_ended && core->free_slot && begin_call(runtime, task->base.site))
        fail_invalid(runtime, "the program asked to be resumed without issuing an instruction");
}

static bool fetch_instruction(struct program *program, const struct fetch_context *fetch, struct instr *instr)
{
    struct nw_core *core = (struct nw_core *)program;
    struct nw_runtime *runtime = core->runtime;
    bool is_filled = false;
    if (core->pending.first) {
        pop_instruction(core, fetch->scalar, instr);
        is_filled = true;
    } else if (!core->has_ended && !runtime->status) {
        resume_program(core, fetch, instr);
        is_filled = !core->free_slot;
    }
    if (runtime->status) {
        escalate_invalid_status(runtime);
        nw_sim_stop(runtime->session.sim, NW_HALTED);
        return false;
    }
    if (!is_filled)
        *instr = (struct instr){.op = OP_END, .site = core->task->base.site};
    core->has_loaded_value = instr->op == OP_LD || instr->op == OP_ATOM;
    if (core->has_loaded_value)
        core->loaded_dtype = instr->access.dtype;
    return true;
}

struct program *create_core(struct task *base, struct core_location logical)
{
    struct nw_task *task = (struct nw_task *)base;
    const struct program_code *code = &task->code[logical.kind];
    struct nw_core *core = nw_arena_alloc_pooled(&task->runtime->session.sim->arena, sizeof(*core));
    *core = (struct nw_core){
        .base = {.next = fetch_instruction,
                 .party = {task->number, base->block_count, logical.block / base->gang_size,
                           base->core_counts[CORE_AIV], base->core_counts[CORE_MEMORY] * base->gang_size},
                 .is_ffts_base_unset = task->skips_ffts,
                 .entry_address = code->entry,
                 .preload_bytes = task->skips_preload ? 0 : code->preload_bytes},
        .runtime = task->runtime,
        .task = task,
        .logical = logical,
    };
    return &core->base;
}

void destroy_core(struct task *task, struct program *program)
{
    auto_sync_release(&((struct nw_task *)task)->runtime->auto_sync_pool, ((struct nw_core *)program)->auto_sync);
    nw_arena_free_pooled(&((struct nw_task *)task)->runtime->session.sim->arena, program, sizeof(struct nw_core));
}

/* A loop that reads the time may end by it, so its state never repeats. */
struct program_state get_program_state(void *program, bool is_complete)
{
    struct nw_core *core = program;
    const struct nw_task *task = core->task;
    auto hash_state = task->programs[core->logical.kind].hash_state;
    uint64_t hash = hash_state && !core->has_ended ? hash_state(core, task->context, is_complete) : core->resume_count;
    return (struct program_state){hash + core->time_read_count, core->resume_count};
}

struct nw_core_info nw_core_get_info(const struct nw_core *core)
{
    const struct nw_task *task = core->task;
    struct core_location logical = core->logical;
    uint32_t per_block = task->base.core_counts[logical.kind], cores_per_block = task->base.core_counts[CORE_MLU];
    uint32_t grid_index = logical.block * cores_per_block + logical.sub;
    const uint32_t *dim = task->dim;
    return (struct nw_core_info){
        .kind = logical.kind,
        .task_number = task->number,
        .index = logical.block * per_block + logical.sub,
        .count = logical.kind == CORE_CPU ? 1 : task->base.block_count * per_block,
        .block = logical.block,
        .block_count = task->base.block_count,
        .sub = logical.sub,
        .physical_block = core->physical.block,
        .chip = core->physical.chip,
        .coordinates = {grid_index % dim[0], grid_index / dim[0] % dim[1], grid_index / dim[0] / dim[1]},
        .cores_per_block = cores_per_block,
        .blocks_per_job = task->base.gang_size,
    };
}

struct nw_runtime *nw_core_get_runtime(const struct nw_core *core)
{
    return core->runtime;
}

void **nw_core_get_state(struct nw_core *core)
{
    return &core->state;
}

uint64_t nw_core_get_cycle(struct nw_core *core)
{
    core->time_read_count++;
    return core->fetch->now;
}

double nw_core_get_time_ns(struct nw_core *core)
{
    return nw_ns(nw_time_of(core->fetch->scalar, nw_core_get_cycle(core)));
}

bool nw_core_get_loaded_value(const struct nw_core *core, union element *value, enum dtype *dtype)
{
    *value = core->fetch->loaded_value;
    *dtype = core->loaded_dtype;
    return core->has_loaded_value;
}

bool nw_core_has_instructions(const struct nw_core *core)
{
    return !core->free_slot;
}

void nw_core_set_code_offset(struct nw_core *core, uint32_t offset)
{
    core->explicit_pc = core->base.entry_address + offset % CODE_STRIDE;
}

void nw_core_set_auto_sync(struct nw_core *core, bool is_enabled)
{
    core->has_auto_sync = is_enabled;
    if (is_enabled && !core->auto_sync && core->physical.kind == CORE_AIV) {
        struct nw_module *vector_pipe = scalar_get_pipe(get_scalar(core), PIPE_V);
        core->auto_sync =
            auto_sync_create(&core->runtime->auto_sync_pool, vector_pipe && !get_module_pipe(vector_pipe)->in_order);
    }
}
