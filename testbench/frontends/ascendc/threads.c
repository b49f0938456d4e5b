/* SIMT functions: loads their code into the runtime on first use, and forks them. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "model/protocol/control_bits.h"
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/simt_abi.h"
#include "testbench/frontends/ascendc/thread_code.h"
#include "testbench/runtime/simt_builder.h"
#include "testbench/session/session.h"

constexpr uint32_t DEFAULT_STACK_BYTES = 1152; /* published */
/* A bit of CTRL. The runtime keeps it inverted, so that it resets to 0. */
constexpr int CTRL_SATURATES_BY_NAME = 60;
constexpr json_int_t MAX_STACK_BYTES = 1 << 20;

static_assert(NW_ASC_STACK_TAG == SIMT_STACK_ADDRESS, "the headers recognise the addresses of the model");

/* An entry and all that it calls. It lasts as long as the program. */
struct loaded_code {
    struct nw_runtime *runtime;
    const struct thread_code **functions;
    size_t function_count;
};

void nw_asc_configure_threads(const uint32_t *grid, const uint32_t *threads, uint64_t dynamic_ub_bytes)
{
    struct launch_shape *shape = &current_program->launch_shape;
    *shape = (struct launch_shape){.dynamic_ub_bytes = dynamic_ub_bytes};
    if (grid) {
        memcpy(shape->grid, grid, sizeof(shape->grid));
        memcpy(shape->threads, threads, sizeof(shape->threads));
    }
}

void nw_asc_set_threads(uint32_t x, uint32_t y, uint32_t z)
{
    struct device_core *device = get_running_core();
    memcpy(device->threads, (uint32_t[]){x, y, z}, sizeof(device->threads));
    device->fork_site = device->site;
}

void *nw_asc_get_dynamic_array(void)
{
    return (void *)(NW_ASC_LOCAL_TAG | nw_asc_get_static_bytes(SPACE_UB)); // NOLINT(performance-no-int-to-ptr)
}

static bool find_constant_data(const struct loaded_code *loaded, uint64_t address, struct simt_pointer *buffer)
{
    for (size_t i = 0; i < loaded->function_count; i++) {
        for (uint32_t index = 0; index < loaded->functions[i]->header.range_count; index++) {
            struct constant_range range = loaded->functions[i]->ranges[index];
            *buffer = (struct simt_pointer){"constant data", (uintptr_t)range.start, (uintptr_t)range.start,
                                            range.bytes, .space = SIMT_SPACE_CONSTANT};
            if (address - buffer->address < range.bytes)
                return true;
        }
    }
    return false;
}

/* The scalar code of a hybrid kernel may pass an offset in UB without its tag. */
static bool find_buffer(const void *context, uint64_t address, struct simt_pointer *buffer)
{
    const struct loaded_code *loaded = context;
    uint64_t ub_bytes = nw_runtime_get_memory_bytes(loaded->runtime, SPACE_UB);
    bool is_bare_offset = address < ub_bytes && !loaded->functions[0]->header.is_kernel;
    if (is_bare_offset || address - NW_ASC_LOCAL_TAG + UINT32_MAX < 2 * (uint64_t)UINT32_MAX) {
        *buffer =
            (struct simt_pointer){"UB", is_bare_offset ? 0 : NW_ASC_LOCAL_TAG, .bytes = ub_bytes, .space = SPACE_UB};
        return true;
    }
    if (!(address & NW_ASC_GM_TAG))
        return find_constant_data(loaded, address, buffer);
    if (!nw_simt_find_buffer(loaded->runtime, (nw_address)(address ^ NW_ASC_GM_TAG), buffer))
        return false;
    buffer->address |= NW_ASC_GM_TAG;
    return true;
}

/* The format, and then each argument's value and whether it is a real. */
static void print_values(const union element *values, uint32_t count)
{
    struct nw_asc_print_argument *arguments = nw_alloc(count, sizeof(*arguments));
    for (uint32_t i = 0; i < count / 2; i++)
        arguments[i] = (struct nw_asc_print_argument){values[2 * i + 1], values[2 * i + 2].integer != 0};
    nw_asc_print((const char *)values->integer, arguments, count / 2); // NOLINT(performance-no-int-to-ptr)
    free(arguments);
}

static nw_site get_step_site(const struct thread_code *code, uint32_t index)
{
    return nw_runtime_make_site(current_program->runtime, code->locations[index].file,
                                (int)code->locations[index].line);
}

/* From "StackSize" in the file that the program gave to aclInit. */
static uint32_t read_stack_limit(const struct ascendc_program *program)
{
    json_t *config = program->acl_config_path ? json_load_file(program->acl_config_path, 0, nullptr) : nullptr;
    json_int_t bytes = json_integer_value(json_object_get(json_object_get(config, "StackSize"), "simt_stack_size"));
    json_decref(config);
    return bytes > 0 ? (uint32_t)nw_min((uint64_t)bytes, MAX_STACK_BYTES) : DEFAULT_STACK_BYTES;
}

struct loader {
    struct nw_simt_builder *builder;
    NW_VEC(const struct thread_code *) functions; /* the entry, and then each callee as it is found */
};

static int32_t get_function_number(struct loader *loader, const struct thread_callee *callee, nw_site site)
{
    struct session *session = nw_runtime_get_session(current_program->runtime);
    size_t index = 1;
    while (index < loader->functions.count && loader->functions.at[index] != callee->code)
        index++;
    if (!callee->code) {
        nw_fail_at(&session->error, nw_site_get_location(session->sim, site),
                   "%s is not modelled in SIMT code, and no file under --enable-simt defines it", callee->name);
        nw_runtime_stop(current_program->runtime);
    } else if (index == loader->functions.count) {
        nw_push(&loader->functions, callee->code);
    }
    return (int32_t)index - 1;
}

/* The builder's operand for each of a function's own, by register file. The caller frees the first. */
static void add_operands(struct nw_simt_builder *builder, const struct thread_code *code, struct simt_operand **files)
{
    const struct thread_code_header *header = &code->header;
    files[FILE_SCALAR] = nw_alloc(
        SCALAR_FIRST_ARGUMENT + header->scalar_count + header->constant_count + header->value_count, sizeof(**files));
    files[FILE_CONSTANT] = files[FILE_SCALAR] + SCALAR_FIRST_ARGUMENT + header->scalar_count;
    files[FILE_THREAD] = files[FILE_CONSTANT] + header->constant_count;
    for (uint32_t i = 0; i < SCALAR_FIRST_ARGUMENT + header->scalar_count; i++)
        files[FILE_SCALAR][i] = i < SCALAR_FIRST_ARGUMENT
                                    ? (struct simt_operand){FILE_SCALAR, i}
                                    : nw_simt_add_scalar(builder, code->scalars[i - SCALAR_FIRST_ARGUMENT]);
    for (uint32_t i = 0; i < header->constant_count; i++)
        nw_simt_add_constant(builder, DTYPE_I64, code->constants[i], &files[FILE_CONSTANT][i]);
    for (uint32_t i = 0; i < header->value_count; i++)
        files[FILE_THREAD][i] = nw_simt_add_value(builder, code->values[i]);
}

static void add_steps(struct loader *loader, const struct thread_code *code)
{
    struct simt_operand *files[FILE_TRANSFER];
    add_operands(loader->builder, code, files);
    for (uint32_t index = 0; index < code->header.step_count; index++) {
        struct simt_step step = code->steps[index];
        struct simt_operand *operands[] = {&step.to, &step.from[0], &step.from[1], &step.from[2]};
        for (size_t i = 0; i < NW_LENGTH(operands); i++)
            if (operands[i]->file != FILE_TRANSFER)
                *operands[i] = files[operands[i]->file][operands[i]->number];
        step.site = get_step_site(code, step.site);
        if (simt_is_access(step.op) && step.pointer < SIMT_ANY_POINTER)
            step.pointer = files[FILE_SCALAR][step.pointer].number;
        if (step.op == SIMT_CALL)
            step.offset = get_function_number(loader, &code->callees[step.offset], step.site);
        nw_simt_add_step(loader->builder, &step);
    }
    free(files[FILE_SCALAR]);
}

static void add_functions(struct loader *loader, nw_site entry_site)
{
    add_steps(loader, *loader->functions.at);
    if (loader->functions.count > 1)
        nw_simt_add_step(loader->builder, &(struct simt_step){SIMT_RETURN, .site = entry_site});
    for (size_t i = 1; i < loader->functions.count; i++) {
        const struct thread_code *code = loader->functions.at[i];
        nw_site site = get_step_site(code, 0);
        nw_simt_add_step(loader->builder,
                         &(struct simt_step){SIMT_ENTER, .scale = code->header.frame_alignment,
                                             .offset = (int32_t)code->header.frame_bytes, .site = site});
        add_steps(loader, code);
        nw_simt_add_step(loader->builder, &(struct simt_step){SIMT_LEAVE, .site = site});
    }
    nw_simt_add_step(loader->builder, &(struct simt_step){SIMT_END, .site = entry_site});
}

/* Null after a failure. */
static const struct nw_simt_kernel *load_kernel(struct ascendc_program *program, const struct thread_code *entry)
{
    struct loaded_code *loaded = nw_arena_alloc(&program->arena, 1, sizeof(*loaded));
    struct nw_simt_compiled_options options = {{find_buffer, print_values, loaded},
                                               entry->header.max_threads,
                                               entry->header.register_limit,
                                               entry->header.frame_bytes,
                                               read_stack_limit(program)};
    nw_site site = get_step_site(entry, 0);
    struct loader loader = {.builder = nw_simt_begin_compiled(program->runtime, site, &options)};
    if (!loader.builder)
        return nullptr;
    nw_push(&loader.functions, entry);
    add_functions(&loader, site);
    size_t bytes = loader.functions.count * sizeof(const struct thread_code *);
    *loaded =
        (struct loaded_code){program->runtime, (const struct thread_code **)nw_arena_alloc(&program->arena, bytes, 1),
                             loader.functions.count};
    memcpy((void *)loaded->functions, (const void *)loader.functions.at, bytes);
    free((void *)loader.functions.at);
    return nw_simt_end(loader.builder, site);
}

static struct thread_launch_parameters get_launch_parameters(const struct device_core *device, bool is_kernel)
{
    struct nw_core_info info = nw_core_get_info(device->core);
    struct thread_launch_parameters parameters = {.grid = {info.count, 1, 1},
                                                  .dynamic_ub = (uintptr_t)nw_asc_get_dynamic_array()};
    uint64_t control = nw_core_get_control(device->core);
    for (size_t has_suffix = 0; has_suffix < NW_LENGTH(parameters.saturates); has_suffix++)
        parameters.saturates[has_suffix] =
            control >> CTRL_SATURATES_BY_NAME & 1 ? has_suffix : !(control >> CTRL_KEEPS_INFINITY & 1);
    if (is_kernel)
        memcpy(parameters.grid, device->launch->shape.grid, sizeof(parameters.grid));
    for (size_t axis = 0; axis < NW_LENGTH(parameters.grid); info.index /= parameters.grid[axis++])
        parameters.block_index[axis] = info.index % parameters.grid[axis];
    return parameters;
}

void nw_asc_fork_threads(const struct thread_code *code, void *parameters)
{
    struct device_core *device = get_running_core();
    const struct launch_shape *shape = &device->launch->shape;
    bool is_kernel = code->header.is_kernel;
    if (is_kernel ? !shape->grid[0] : !device->fork_site)
        nw_asc_reject_unmodelled(is_kernel ? "a launch of a SIMT kernel from a file without --enable-simt"
                                           : "a call of a __simt_vf__ function without asc_vf_call");
    if (!*code->kernel)
        *code->kernel = load_kernel(current_program, code);
    check_device_status(device);
    struct thread_launch_parameters launch_parameters = get_launch_parameters(device, is_kernel);
    memcpy(parameters, &launch_parameters, sizeof(launch_parameters));
    const uint32_t *threads = is_kernel ? shape->threads : device->threads;
    uint64_t ub_bytes = nw_max(nw_asc_get_allocated_bytes(SPACE_UB),
                               nw_asc_get_static_bytes(SPACE_UB) + nw_min(shape->dynamic_ub_bytes, INT32_MAX / 2));
    struct nw_core_info info = nw_core_get_info(device->core);
    struct nw_fork request = {*code->kernel,
                              {threads[0], threads[1], threads[2]},
                              .ub_sz = NW_OPTION((int64_t)ub_bytes),
                              .block = NW_OPTION(info.index),
                              .grid = NW_OPTION(info.count)};
    nw_issue_compiled_fork(device->core, is_kernel ? device->site : device->fork_site, &request, parameters,
                           code->header.parameter_bytes);
    device->fork_site = 0;
}
