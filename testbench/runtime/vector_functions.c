/* Vector functions, which the scalar pipe issues as one instruction. The code of one is its call sites, in the order in
 * which it first reaches them; a site that it reaches again is a loop. */
#include "testbench/runtime/vector_functions.h"
#include "model/core/vector/register_program.h"
#include "model/core/vector/vector_ops.h"
#include "testbench/runtime/register_builder.h"

constexpr uint32_t MAX_LOOP_SITES = 1024;

/* Sets each instruction's PC relative to the function's entry. */
static struct function_code lay_out_code(const struct nw_sim *sim, const struct function_builder *function)
{
    const struct instr *sites[MAX_LOOP_SITES];
    uint32_t site_count = 0, bytes = 0;
    uint64_t hash = mix_hash(0, function->instance);
    for (const struct function_step *step = function->steps.first; step; step = step->next) {
        struct instr *instr = step->instr;
        nw_site line = nw_site_get_line(sim, instr->site);
        uint32_t index = 0;
        while (index < site_count &&
               (nw_site_get_line(sim, sites[index]->site) != line || sites[index]->op != instr->op))
            index++;
        instr->pc = index < site_count ? sites[index]->pc : bytes;
        if (index < site_count)
            continue;
        if (!function->is_unrolled && site_count < MAX_LOOP_SITES)
            sites[site_count++] = instr;
        bytes += vector_get_code_bytes(instr);
        hash = mix_hash(hash, (uint64_t)line << 32 | instr->op);
    }
    return (struct function_code){hash, bytes};
}

static void push_checkpoint(struct nw_core *core)
{
    struct function_builder *function = &core->function;
    struct function_checkpoint *checkpoint = nw_new(get_scalar(core), struct function_checkpoint);
    *checkpoint = (struct function_checkpoint){function->checkpoint, function->steps, function->step_count};
    function->checkpoint = checkpoint;
}

static struct function_checkpoint pop_checkpoint(struct nw_core *core)
{
    struct function_checkpoint checkpoint = *core->function.checkpoint;
    nw_delete(get_scalar(core), core->function.checkpoint);
    core->function.checkpoint = checkpoint.outer;
    return checkpoint;
}

enum nw_status nw_begin_vector_function(struct nw_core *core, nw_site site, bool unroll, int64_t instance)
{
    if (!begin_instruction(core, site, OP_VF) || !check_range(core->runtime, "instance", instance, 0, INT64_MAX))
        return core->runtime->status;
    if (core->function.depth)
        push_checkpoint(core);
    else
        core->function = (struct function_builder){.is_unrolled = unroll, .instance = (uint64_t)instance};
    core->function.depth++;
    return NW_STATUS_OK;
}

/* Issues the steps that the function has collected. `code` is 0 unless they are register-level. */
static enum nw_status issue_function(struct nw_core *core, struct function_code code)
{
    struct nw_runtime *runtime = core->runtime;
    struct instr instr = {.op = OP_VF, .pipe = PIPE_V};
    instr.function.first = core->function.steps.first;
    if (instr.function.first) {
        if (!code.bytes)
            code = lay_out_code(runtime->session.sim, &core->function);
        instr.function.bytes = code.bytes;
        instr.function.entry = load_function_code(runtime, code.hash, code.bytes);
    }
    for (const struct function_step *step = instr.function.first; step; step = step->next)
        step->instr->pc += instr.function.entry;
    core->function.steps = (struct instruction_queue){};
    core->function.step_count = 0;
    return runtime->status ? runtime->status : issue_instruction(core, &instr);
}

enum nw_status nw_end_vector_function(struct nw_core *core, nw_site site)
{
    struct nw_runtime *runtime = core->runtime;
    struct function_builder *function = &core->function;
    if (!begin_instruction(core, site, OP_VF) ||
        !(function->depth || fail_invalid(runtime, "no vector function has begun")))
        return runtime->status;
    struct function_code code = {};
    if (function->depth == 1 && function->registers && !finish_register_program(core, false, &code)) {
        nw_cancel_vector_function(core);
        return runtime->status;
    }
    if (--function->depth) {
        pop_checkpoint(core);
        return NW_STATUS_OK;
    }
    return issue_function(core, code);
}

/* The program needs the value, so the part of the function before the load runs first, and the scalar pipe waits. */
enum nw_status issue_function_access(struct nw_core *core, struct instr *access, nw_address address)
{
    constexpr int64_t FLAG_ID = PIPE_FLAG_IDS - 1; /* the vendor reserves it for its own calls */
    struct nw_runtime *runtime = core->runtime;
    nw_site site = runtime->site;
    struct function_code code = {};
    struct nw_register_instruction instruction = {.op = access->op == OP_LD ? REG_SCALAR_LOAD : REG_SCALAR_STORE,
                                                  .dtype = access->access.dtype,
                                                  .address = address,
                                                  .scalar = access->access.value};
    if (nw_issue_register_instruction(core, site, &instruction) || access->op == OP_ST ||
        !finish_register_program(core, true, &code))
        return runtime->status;
    uint32_t depth = core->function.depth;
    core->function.depth = 0;
    if (!issue_function(core, code) &&
        !nw_issue_sync(core, site, &(struct nw_sync){OP_SET_FLAG, PIPE_V, PIPE_S, .id = FLAG_ID}) &&
        !nw_issue_sync(core, site, &(struct nw_sync){OP_WAIT_FLAG, PIPE_V, PIPE_S, .id = FLAG_ID}))
        issue_instruction(core, access);
    core->function.depth = depth;
    return runtime->status;
}

void nw_cancel_vector_function(struct nw_core *core)
{
    struct function_builder *function = &core->function;
    if (!function->depth)
        return;
    struct function_checkpoint start = --function->depth ? pop_checkpoint(core) : (struct function_checkpoint){};
    if (!function->depth && function->registers)
        cancel_register_program(core);
    struct function_step **link = start.steps.first ? &start.steps.last->next : &function->steps.first;
    while (*link) {
        struct function_step *step = *link;
        *link = step->next;
        nw_delete(get_scalar(core), step->instr);
        nw_delete(get_scalar(core), step);
    }
    function->steps = start.steps;
    function->step_count = start.step_count;
}

bool nw_is_in_vector_function(const struct nw_core *core)
{
    return core->function.depth;
}
