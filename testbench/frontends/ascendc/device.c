#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/images.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/session/session.h"
#include "testbench/session/task_profiles.h"

/* Less scalar work than this is carried to a later call, so that it does not double the instructions to simulate. */
constexpr uint32_t MIN_BUSY_CYCLES = 16;
/* Code that calls nothing for this long lets time pass. */
constexpr uint32_t MAX_BUSY_CYCLES = 1 << 14;
/* A fiber runs this far ahead of its scalar pipe, unless it needs a value or the time. */
constexpr uint32_t MAX_CALLS_AHEAD = 16;

void abandon_fiber(struct device_core *device)
{
    device->has_ended = true;
    for (;;)
        fiber_suspend(&device->fiber);
}

static void report_fatal_finding(const struct device_core *device, enum nw_finding_kind kind, const char *message)
{
    nw_report(nw_runtime_get_session(current_program->runtime)->sim, kind, device->site, 0, "%s", message);
    nw_runtime_stop(current_program->runtime);
}

void fail_on_device(struct device_core *device, enum nw_finding_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = nw_vformat(format, arguments);
    va_end(arguments);
    report_fatal_finding(device, kind, message);
    free(message);
    abandon_fiber(device);
}

/* An argument that the runtime refuses was computed by the kernel, so it is a finding and not bad input. */
void check_device_status(struct device_core *device)
{
    struct nw_runtime *runtime = current_program->runtime;
    if (!nw_runtime_get_status(runtime))
        return;
    const char *message = nw_runtime_take_error(runtime);
    if (message)
        report_fatal_finding(device, NW_ILLEGAL, message);
    abandon_fiber(device);
}

void nw_asc_reject_unmodelled(const char *feature)
{
    struct device_core *device = get_running_core();
    struct session *session = nw_runtime_get_session(current_program->runtime);
    nw_fail_at(&session->error, nw_site_get_location(session->sim, device->site), "%s is not modelled", feature);
    nw_runtime_stop(current_program->runtime);
    abandon_fiber(device);
}

void nw_asc_fail_assertion(const char *message)
{
    fail_on_device(get_running_core(), NW_CHECK, "%s", message);
}

void nw_asc_record_library_call(const char *name)
{
    task_profiles_add_library_call(nw_runtime_get_session(current_program->runtime)->tasks,
                                   nw_core_get_info(get_running_core()->core).task_number, name);
}

struct nw_core *nw_asc_get_core(void)
{
    return get_running_core()->core;
}

void nw_asc_get_core_info(struct nw_core_info *info)
{
    const struct device_core *device = get_running_core();
    *info = nw_core_get_info(device->core);
    if (device->launch->is_vector_only) { /* the program sees each vector core as a block */
        info->block = info->index;
        info->block_count = info->count;
        info->sub = 0;
    }
}

/* A vector function's own loops and addresses are no work of the scalar pipe. */
static void issue_pending_cycles(struct device_core *device, uint32_t min_cycles)
{
    if (nw_is_in_vector_function(device->core)) {
        device->pending_cycles = 0;
    } else if (device->pending_cycles >= min_cycles) {
        nw_issue_busy(device->core, device->site, PIPE_S, device->pending_cycles);
        device->pending_cycles = 0;
    }
}

void issue_scalar_work(struct device_core *device)
{
    device->compute_slices = 0;
    issue_pending_cycles(device, MIN_BUSY_CYCLES);
}

static void yield_to_scalar_pipe(struct device_core *device)
{
    check_device_status(device);
    if (nw_core_has_instructions(device->core) && !nw_is_in_vector_function(device->core))
        fiber_suspend(&device->fiber);
    device->call_count = 0;
}

void limit_run_ahead(struct device_core *device)
{
    if (++device->call_count > MAX_CALLS_AHEAD)
        yield_to_scalar_pipe(device);
}

void nw_asc_wait_for_issue(void)
{
    struct device_core *device = get_running_core();
    issue_pending_cycles(device, 1);
    yield_to_scalar_pipe(device);
}

void nw_asc_count_cycles(uint32_t cycles)
{
    struct device_core *device = get_running_core();
    device->pending_cycles += cycles;
    if (device->pending_cycles < MAX_BUSY_CYCLES)
        return;
    if (nw_is_in_vector_function(device->core))
        nw_runtime_poll(current_program->runtime);
    device->compute_slices++;
    nw_asc_wait_for_issue();
}

static nw_site get_site(struct nw_asc_location *location)
{
    if (!location->site)
        location->site = nw_runtime_make_site(current_program->runtime, location->file, (int)location->line);
    return location->site;
}

nw_site nw_asc_enter_call(struct nw_asc_location *location, uint32_t flags, uint32_t cycles, uint32_t code_offset)
{
    struct device_core *device = get_running_core();
    check_device_status(device);
    device->site = get_site(location);
    device->flags = flags;
    device->pending_cycles += cycles;
    if (device->has_wild_pointer)
        fail_on_device(device, NW_OUT_OF_BOUNDS, "0x%" PRIx64 " is not a pointer into an allocation of aclrtMalloc",
                       device->wild_pointer);
    if (!(flags & NW_ASC_ACCESS))
        limit_run_ahead(device);
    nw_core_set_code_offset(device->core, code_offset % device->kernel->code_bytes);
    nw_core_set_auto_sync(device->core, flags & NW_ASC_TENSORS && !current_program->options->ascendc.skips_auto_sync);
    if (!(flags & NW_ASC_ACCESS))
        issue_scalar_work(device);
    return device->site;
}

void nw_asc_convert_scalar(enum dtype to, void *result, enum dtype from, const void *value, enum rounding rounding)
{
    dtype_convert_rounded(to, result, from, value, 1,
                          (struct conversion){.rounding = rounding, .saturates = !dtype_is_float(to)});
}

/* A fiber outlives its kernel, and runs the next that needs one. */
static void run_kernels(struct fiber *fiber)
{
    struct device_core *device = (struct device_core *)fiber;
    for (;;) {
        device->kernel->run(device->launch->arguments);
        check_device_status(device);
        issue_pending_cycles(device, 1);
        device->has_ended = true;
        fiber_suspend(fiber);
    }
}

static struct device_core *acquire_device_core(struct ascendc_program *program)
{
    struct device_core *device = program->free_cores;
    if (device) {
        program->free_cores = device->next_free;
        return device;
    }
    device = nw_alloc(1, sizeof(*device));
    device->variables = nw_alloc(program->variable_bytes, 1);
    nw_push(&program->cores, device);
    if (fiber_create(&device->fiber, run_kernels))
        return device;
    struct session *session = nw_runtime_get_session(program->runtime);
    nw_fail(&session->error, "cannot allocate a core's stack: %s", strerror(errno));
    session_set_output_error(session);
    nw_runtime_stop(program->runtime);
    return nullptr;
}

static struct device_core *start_kernel(struct ascendc_program *program, struct nw_core *core,
                                        const struct launch *launch)
{
    struct device_core *device = acquire_device_core(program);
    if (!device)
        return nullptr;
    device->core = core;
    device->launch = launch;
    device->kind = nw_core_get_info(core).kind == CORE_AIC ? UNIT_KIND_CUBE : UNIT_KIND_VECTOR;
    device->kernel = launch->kernels[device->kind];
    device->site = get_site(device->kernel->location);
    device->has_ended = device->has_wild_pointer = false;
    device->call_count = device->compute_slices = 0;
    reset_local_memory(&device->memory);
    if (program->variable_bytes)
        memcpy(device->variables, program->initial_variables, program->variable_bytes);
    return *nw_core_get_state(core) = device;
}

uint64_t hash_kernel_state(struct nw_core *core, void *, bool)
{
    const struct device_core *device = *nw_core_get_state(core);
    uint64_t hash = fiber_hash_stack(&device->fiber);
    for (size_t i = 0; i < current_program->variable_bytes; i++)
        hash = 31 * hash + (uint8_t)device->variables[i];
    return hash;
}

/* The checker finds a loop that polls. This finds one that touches nothing outside its core, by Brent's method. */
static void check_for_endless_loop(struct device_core *device)
{
    uint64_t hash = hash_kernel_state(device->core, nullptr, true);
    if (device->compute_slices > 1 && hash == device->compute_hash)
        report_fatal_finding(device, NW_LIVELOCK, "a loop at or after this line repeats its state, and never ends");
    if (nw_is_power_of_two(device->compute_slices))
        device->compute_hash = hash;
}

bool resume_kernel(struct nw_core *core, void *context)
{
    struct ascendc_program *program = current_program;
    struct device_core *device = *nw_core_get_state(core);
    if (!device && !(device = start_kernel(program, core, context)))
        return false;
    restore_variables(program, device->variables);
    program->running_core = device;
    fiber_resume(&device->fiber);
    program->running_core = nullptr;
    save_variables(program, device->variables);
    if (program->crash_signal) {
        char *message = nw_format("the kernel crashed at or after this line: %s", strsignal(program->crash_signal));
        report_fatal_finding(device, program->crash_signal == SIGFPE ? NW_ILLEGAL : NW_OUT_OF_BOUNDS, message);
        free(message);
        program->crash_signal = 0;
    }
    if (device->compute_slices && !device->has_ended)
        check_for_endless_loop(device);
    if (!device->has_ended)
        return true;
    device->next_free = program->free_cores;
    program->free_cores = device;
    return false;
}

void free_device_cores(struct ascendc_program *program)
{
    NW_EACH (device, &program->cores) {
        reset_local_memory(&(*device)->memory);
        fiber_destroy(&(*device)->fiber);
        free((*device)->variables);
        free((*device)->deferred_dumps.at);
        free(*device);
    }
    free((void *)program->cores.at);
}
