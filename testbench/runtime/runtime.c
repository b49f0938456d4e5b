/* The life of a runtime: building its chip and its checker, and closing it. */
#include <stdlib.h>

#include "testbench/runtime/buffers.h"
#include "testbench/runtime/register_builder.h"
#include "testbench/runtime/tasks.h"

static const char *find_gm_buffer_name(void *context, uint64_t *address)
{
    struct named_buffer buffer = find_buffer_name(context, SPACE_GM, *address);
    *address -= buffer.base;
    return buffer.name;
}

static bool read_core_memory(void *context, const struct nw_module *scalar, const struct operand *range, void *bytes)
{
    const struct nw_runtime *runtime = context;
    struct mem_access access = {ACCESS_PEEK, range->address, range->address, range->bytes, .data = bytes};
    if (range->space == SPACE_GM)
        launcher_access_memory(runtime->launcher, &access);
    else
        mem_pass(scalar_get_scratchpad(scalar, range->space), &access);
    return access.served;
}

static struct checked_core describe_core(struct nw_module *scalar)
{
    static const int kinds[] = {[CORE_AIC] = CHECKED_CUBE, [CORE_AIV] = CHECKED_VECTOR, [CORE_CPU] = CHECKED_CPU,
                                [CORE_MLU] = CHECKED_MLU,  [CORE_MEMORY] = CHECKED_MLU, [CORE_COPIER] = CHECKED_COPIER};
    struct core_location physical = scalar_get_location(scalar);
    struct checked_core core = {.block = physical.block, .kind = kinds[physical.kind]};
    for (enum pipe_id pipe = 0; pipe < PIPE_ALL; pipe++) {
        struct nw_module *module = scalar_get_pipe(scalar, pipe);
        core.pipes[pipe] = module;
        core.in_order[pipe] = module && get_module_pipe(module)->in_order;
    }
    return core;
}

static bool create_checker(struct nw_runtime *runtime)
{
    struct session *session = &runtime->session;
    NW_VEC(struct checked_core) cores = {};
    for (struct nw_module *scalar; (scalar = launcher_get_core(runtime->launcher, cores.count));)
        nw_push(&cores, describe_core(scalar));
    struct checker_options options = {cores.at,         cores.count, launcher_get_livelock_repeats(runtime->launcher),
                                      find_buffer_name, runtime,     read_core_memory,
                                      get_program_state};
    session->checker = checker_new(session->sim, options);
    session->sim->address_resolver = (struct nw_address_resolver){find_gm_buffer_name, runtime};
    free(cores.at);
    return session->checker || nw_fail(&session->error, "the chip has too many cores to check; use --no-check");
}

struct nw_runtime *nw_runtime_create(const struct run_options *options, struct nw_frontend frontend)
{
    struct nw_runtime *runtime = nw_alloc(1, sizeof(*runtime));
    runtime->target = find_target(nullptr);
    runtime->frontend = frontend;
    runtime->auto_sync_pool.arena = &runtime->arena;
    runtime->program_slots = json_object();
    create_memory_buffers(runtime);
    if (!session_begin(&runtime->session, options))
        end_run(runtime);
    return runtime;
}

enum nw_status nw_runtime_build_chip(struct nw_runtime *runtime, const char *default_chip,
                                     const struct nw_overrides *settings)
{
    struct session *session = &runtime->session;
    if (!session_build(session, default_chip ? default_chip : DEFAULT_CHIP, *settings)) {
        end_run(runtime);
        return runtime->status;
    }
    runtime->launcher = launcher_find_instance(session->sim);
    runtime->target = find_target(runtime->launcher);
    if (runtime->launcher)
        runtime->instruction_set =
            (enum instruction_set)nw_get_param((const struct nw_module *)runtime->launcher, "instruction_set");
    measure_memory_buffers(runtime);
    if (runtime->launcher && !session->options->unchecked && !create_checker(runtime))
        end_run(runtime);
    return runtime->status;
}

struct nw_runtime *nw_runtime_open(const struct run_options *options)
{
    struct nw_runtime *runtime = nw_runtime_create(options, (struct nw_frontend){});
    struct session *session = &runtime->session;
    if (!runtime->status && !nw_runtime_build_chip(runtime, nullptr, &options->settings) &&
        !chip_check_settings_used(&session->chip, nullptr, options->settings, &session->error))
        end_run(runtime);
    return runtime;
}

struct session *nw_runtime_get_session(struct nw_runtime *runtime)
{
    return &runtime->session;
}

struct run_outcome nw_runtime_close(struct nw_runtime *runtime)
{
    struct session *session = &runtime->session;
    escalate_invalid_status(runtime);
    if (!nw_has_error(&session->error))
        nw_drain_tasks(runtime);
    if (session->checker && !runtime->unfinished_count && !nw_has_error(&session->error))
        checker_retire_tasks(session->checker);
    if (session->checker && (session->stop == NW_TIME_LIMIT || session->stop >= NW_TIMED_OUT))
        checker_report_polls(session->checker);
    struct run_outcome outcome = session_end(session);
    free_tasks(runtime);
    free(runtime->buffers.at);
    free(runtime->function_entries);
    free_register_builders(runtime->register_builders);
    free(runtime->block_lists);
    json_decref(runtime->program_slots);
    nw_arena_release(&runtime->arena);
    free(runtime);
    return outcome;
}
