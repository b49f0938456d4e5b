/* SIMT kernels, and the instruction that forks one block of threads. */
#include <stdlib.h>
#include <string.h>

#include "testbench/runtime/operands.h"
#include "testbench/runtime/simt_builder.h"

constexpr int64_t MAX_THREADS_PER_AXIS = 1 << 20;
constexpr uint32_t MAX_GRID_BLOCKS = 65535;
constexpr int64_t MIN_REGISTER_LIMIT = 8; /* the operands of one step */

struct nw_simt_kernel {
    struct simt_kernel code;
    struct nw_simt_parameter parameters[SIMT_MAX_ARGUMENTS];
    /* Of a compiled kernel. */
    uint32_t max_threads, stack_limit, stack_bytes;
    uint64_t stack_address;                /* of the first core's threads */
    const uint8_t **last_large_parameters; /* which later forks share while they are equal */
};

struct nw_simt_builder {
    struct nw_runtime *runtime;
    struct simt_builder recording;
    struct nw_simt_parameter parameters[SIMT_MAX_ARGUMENTS];
    uint32_t parameter_count;
    struct nw_simt_compiled_options compiled;
    NW_VEC(struct simt_scalar_source) scalar_sources;
};

struct nw_simt_builder *nw_simt_begin(struct nw_runtime *runtime, const struct nw_simt_parameter *parameters,
                                      size_t parameter_count)
{
    if (!begin_host_call(runtime, 0, "simt") || !check_operation(runtime, OP_FORK, "simt"))
        return nullptr;
    if (parameter_count > SIMT_MAX_ARGUMENTS)
        fail_invalid(runtime, "a kernel may have %d arguments, which fill the S registers", SIMT_MAX_ARGUMENTS);
    for (size_t i = 0; i < parameter_count && !runtime->status; i++)
        check_byte_dtype(runtime, parameters[i].dtype);
    if (runtime->status)
        return nullptr;
    struct nw_simt_builder *builder = nw_alloc(1, sizeof(*builder));
    builder->runtime = runtime;
    while (builder->parameter_count < parameter_count)
        builder->parameters[builder->parameter_count++] = *parameters++;
    return builder;
}

struct nw_simt_builder *nw_simt_begin_compiled(struct nw_runtime *runtime, nw_site site,
                                               const struct nw_simt_compiled_options *options)
{
    if (!begin_call(runtime, site) || !check_operation(runtime, OP_FORK, "SIMT code") ||
        !check_range(runtime, "register_limit", options->register_limit, MIN_REGISTER_LIMIT, INT32_MAX))
        return nullptr;
    struct nw_simt_builder *builder = nw_alloc(1, sizeof(*builder));
    *builder =
        (struct nw_simt_builder){runtime,
                                 {.register_limit = options->register_limit, .frame_bytes = options->frame_bytes},
                                 .compiled = *options};
    return builder;
}

static bool is_compiled(const struct nw_simt_builder *builder)
{
    return builder->compiled.register_limit > 0;
}

void nw_simt_cancel(struct nw_simt_builder *builder)
{
    free(builder->scalar_sources.at);
    simt_free_builder(&builder->recording);
    free(builder);
}

static uint64_t get_core_stack_bytes(const struct nw_simt_kernel *kernel)
{
    return nw_round_up(kernel->max_threads, WARP_LANES) * kernel->stack_bytes;
}

/* Each vector core has stacks for the kernel's threads, unless it needs none. */
static void finish_compiled_kernel(const struct nw_simt_builder *builder, struct nw_simt_kernel *kernel)
{
    struct nw_runtime *runtime = builder->runtime;
    struct nw_arena *arena = &runtime->session.sim->arena;
    struct simt_scalar_source *sources = nw_arena_alloc(arena, builder->scalar_sources.count + 1, sizeof(*sources));
    kernel->code.scalar_sources = sources;
    NW_EACH (source, &builder->scalar_sources)
        *sources++ = *source;
    kernel->code.environment = builder->compiled.environment;
    kernel->last_large_parameters = (const uint8_t **)nw_arena_alloc(arena, 1, sizeof(const uint8_t *));
    kernel->max_threads = builder->compiled.max_threads;
    kernel->stack_limit = builder->compiled.stack_limit / SIMT_STACK_WORD_BYTES * SIMT_STACK_WORD_BYTES;
    kernel->stack_bytes =
        kernel->code.has_calls ? kernel->stack_limit : (uint32_t)nw_min(kernel->code.frame_bytes, kernel->stack_limit);
    struct core_counts cores = launcher_count_cores(runtime->launcher, CORE_AIV);
    uint64_t bytes = get_core_stack_bytes(kernel) * cores.block_count * cores.cores_per_block;
    if (bytes)
        kernel->stack_address = (uint64_t)allocate_internal_gm(runtime, "thread stacks", bytes) % nw_bit(POSITION_BITS);
}

const struct nw_simt_kernel *nw_simt_end(struct nw_simt_builder *builder, nw_site site)
{
    struct nw_runtime *runtime = builder->runtime;
    struct simt_builder *recording = &builder->recording;
    struct nw_simt_kernel *kernel = nullptr;
    if (begin_call(runtime, site) &&
        ((recording->steps.count && recording->steps.at[recording->steps.count - 1].op == SIMT_END) ||
         fail_invalid(runtime, "a kernel's last step must be SIMT_END")) &&
        (!is_compiled(builder) || simt_spill_values(recording) ||
         fail_invalid(runtime, "with its spills, the kernel has more than %d instructions", SIMT_MAX_STEPS))) {
        struct nw_arena *arena = &runtime->session.sim->arena;
        kernel = nw_arena_alloc(arena, 1, sizeof(*kernel));
        kernel->code = simt_assemble_kernel(recording, arena);
        kernel->code.argument_count = builder->parameter_count;
        kernel->code.site = site;
        memcpy(kernel->parameters, builder->parameters, sizeof(kernel->parameters));
        if (is_compiled(builder))
            finish_compiled_kernel(builder, kernel);
    }
    nw_simt_cancel(builder);
    return kernel;
}

const struct simt_kernel *nw_simt_get_code(const struct nw_simt_kernel *kernel)
{
    return &kernel->code;
}

const struct nw_simt_parameter *nw_simt_get_parameter(const struct nw_simt_kernel *kernel, size_t index)
{
    return index < kernel->code.argument_count && !simt_is_compiled(&kernel->code) ? &kernel->parameters[index]
                                                                                   : nullptr;
}

struct simt_operand nw_simt_add_value(struct nw_simt_builder *builder, struct simt_value value)
{
    nw_push(&builder->recording.values, value);
    return (struct simt_operand){FILE_THREAD, (uint32_t)builder->recording.values.count - 1};
}

struct simt_operand nw_simt_add_scalar(struct nw_simt_builder *builder, struct simt_scalar_source source)
{
    nw_push(&builder->scalar_sources, source);
    return (struct simt_operand){FILE_SCALAR, SCALAR_FIRST_ARGUMENT + builder->parameter_count++};
}

static bool check_capacity(struct nw_runtime *runtime, size_t count, const char *items)
{
    return count < SIMT_MAX_STEPS || fail_invalid(runtime, "a kernel may have at most %d %s", SIMT_MAX_STEPS, items);
}

enum nw_status nw_simt_add_constant(struct nw_simt_builder *builder, enum dtype dtype, union element value,
                                    struct simt_operand *operand)
{
    struct simt_builder *recording = &builder->recording;
    *operand = (struct simt_operand){}; /* S0, which reads zero */
    if (!begin_call(builder->runtime, 0) || !check_byte_dtype(builder->runtime, dtype))
        return builder->runtime->status;
    simt_narrow_values(dtype, &value, &value, 1);
    size_t index = 0;
    while (index < recording->constants.count && recording->constants.at[index].integer != value.integer)
        index++;
    if (!value.integer || !check_capacity(builder->runtime, index, "constants"))
        return builder->runtime->status;
    if (index == recording->constants.count)
        nw_push(&recording->constants, value);
    *operand = (struct simt_operand){FILE_CONSTANT, (uint32_t)index};
    return NW_STATUS_OK;
}

static struct simt_pointer make_pointer(const struct buffer *buffer, uint64_t address)
{
    return (struct simt_pointer){buffer->name,  address,       buffer->base,
                                 buffer->bytes, buffer->space, buffer->is_shareable};
}

bool nw_simt_find_buffer(struct nw_runtime *runtime, nw_address address, struct simt_pointer *buffer)
{
    struct buffer_address decoded;
    if (!nw_is_gm_address(runtime, address) || !decode_address(runtime, address, &decoded) || decoded.buffer->is_freed)
        return false;
    *buffer = make_pointer(decoded.buffer, (uint64_t)(address - decoded.offset));
    return true;
}

static bool resolve_pointer(struct nw_runtime *runtime, nw_address address, enum dtype dtype,
                            struct simt_pointer *pointer)
{
    struct buffer_address decoded;
    if (!decode_address(runtime, address, &decoded))
        return false;
    const struct buffer *buffer = decoded.buffer;
    *pointer = make_pointer(buffer, get_physical_address(decoded));
    if (buffer->space != SPACE_GM && buffer->space != SPACE_UB)
        return fail_illegal(runtime, "a kernel reaches only GM and UB, but %s is in %s", buffer->name,
                            space_names[buffer->space]);
    return check_extent(runtime, decoded, 0, dtype_get_bytes(dtype));
}

enum nw_status nw_simt_add_pointer(struct nw_simt_builder *builder, nw_site site, nw_address address, enum dtype dtype,
                                   uint32_t *pointer)
{
    struct nw_runtime *runtime = builder->runtime;
    struct simt_pointer resolved;
    *pointer = SIMT_MAX_ARGUMENTS + (uint32_t)builder->recording.pointers.count;
    if (begin_call(runtime, site) && check_byte_dtype(runtime, dtype) &&
        resolve_pointer(runtime, address, dtype, &resolved) &&
        check_capacity(runtime, builder->recording.pointers.count, "pointers"))
        nw_push(&builder->recording.pointers, resolved);
    return runtime->status;
}

/* `is_packed`: it acts on a pair of elements. */
static bool check_atomic(struct nw_runtime *runtime, unsigned operation, enum dtype dtype, bool is_packed)
{
    static const char *const names[] = {
        [BINARY_ADD] = "Add",        [BINARY_SUB] = "Sub",        [BINARY_MAX] = "Max",
        [BINARY_MIN] = "Min",        [BITWISE_AND] = "And",       [BITWISE_OR] = "Or",
        [BITWISE_XOR] = "Xor",       [BITWISE_EXCHANGE] = "Exch", [BITWISE_COMPARE_EXCHANGE] = "CAS",
        [BITWISE_INCREMENT] = "Inc", [BITWISE_DECREMENT] = "Dec",
    };
    if (operation >= NW_LENGTH(names) || !names[operation])
        return fail_invalid(runtime, "%u is not the code of an atomic operation", operation);
    bool is_supported = dtype == DTYPE_I32 || dtype == DTYPE_U32 || dtype == DTYPE_I64 || dtype == DTYPE_U64;
    if (operation >= BITWISE_INCREMENT)
        is_supported &= dtype_is_unsigned(dtype);
    else if (operation == BINARY_ADD || operation == BINARY_MAX || operation == BINARY_MIN)
        is_supported |= dtype_is_float(dtype) && !dtype_is_minifloat(dtype);
    else if (operation == BINARY_SUB || operation >= BITWISE_EXCHANGE)
        is_supported |= dtype == DTYPE_F32 || is_packed;
    return is_supported ||
           fail_invalid(runtime, "the hardware has no atomic%s on %s", names[operation], dtype_names[dtype]);
}

static bool check_operand(const struct nw_simt_builder *builder, struct simt_operand operand)
{
    const size_t counts[SIMT_FILE_COUNT] = {[FILE_SCALAR] = SCALAR_FIRST_ARGUMENT + builder->parameter_count,
                                            [FILE_CONSTANT] = builder->recording.constants.count,
                                            [FILE_THREAD] = builder->recording.values.count,
                                            [FILE_TRANSFER] = is_compiled(builder) ? SIMT_MAX_STEPS : 0};
    return operand.number < counts[operand.file] ||
           fail_invalid(builder->runtime, "operand %u of register file %u is not defined", (unsigned)operand.number,
                        (unsigned)operand.file);
}

static bool check_step_operands(const struct nw_simt_builder *builder, const struct simt_step *step)
{
    for (size_t i = 0; i < NW_LENGTH(step->from); i++)
        if (!check_operand(builder, step->from[i]))
            return false;
    if (!check_operand(builder, step->to))
        return false;
    if (!simt_is_access(step->op))
        return true;
    if (is_compiled(builder))
        return step->pointer >= SIMT_ANY_POINTER ||
               check_range(builder->runtime, "a step's pointer", step->pointer, SCALAR_FIRST_ARGUMENT,
                           SCALAR_FIRST_ARGUMENT + builder->parameter_count - 1);
    bool is_defined = step->pointer < SIMT_MAX_ARGUMENTS
                          ? builder->parameters[step->pointer].is_pointer
                          : step->pointer - SIMT_MAX_ARGUMENTS < builder->recording.pointers.count;
    return is_defined || fail_invalid(builder->runtime, "pointer %u is not defined", step->pointer);
}

enum nw_status nw_simt_add_step(struct nw_simt_builder *builder, const struct simt_step *step)
{
    struct nw_runtime *runtime = builder->runtime;
    enum dtype element_dtype = is_compiled(builder) ? step->source_dtype : step->dtype; /* of an atomic */
    if (begin_call(runtime, step->site) && check_range(runtime, "a step's op", step->op, 0, SIMT_END) &&
        check_dtype(runtime, step->dtype) && check_dtype(runtime, step->source_dtype) &&
        check_step_operands(builder, step) &&
        ((step->dtype != DTYPE_U64 && step->dtype != DTYPE_I4) ||
         fail_invalid(runtime, "threads do not compute in %s", dtype_names[step->dtype])) &&
        check_capacity(runtime, builder->recording.steps.count,
                       is_compiled(builder) ? "instructions"
                                            : "instructions. Lua's own loops are unrolled; for_ and while_ are not") &&
        (step->op != SIMT_ATOMIC ||
         check_atomic(runtime, step->mode, element_dtype, dtype_get_bits(element_dtype) < dtype_get_bits(step->dtype))))
        nw_push(&builder->recording.steps, *step);
    return runtime->status;
}

static bool resolve_argument(struct nw_runtime *runtime, const struct nw_fork *request, size_t index,
                             union simt_argument *argument)
{
    struct nw_simt_parameter parameter = request->kernel->parameters[index];
    union element value = request->arguments[index];
    const char *type_name = dtype_names[parameter.dtype];
    if (parameter.is_pointer)
        return resolve_pointer(runtime, value.integer, parameter.dtype, &argument->pointer);
    simt_narrow_values(parameter.dtype, &argument->value, &value, 1);
    return dtype_is_float(parameter.dtype) || argument->value.integer == value.integer ||
           fail_invalid(runtime,
                        "argument %zu of the kernel is %" PRId64
                        ", which %s cannot hold. An address needs a type such as \"%s*\"",
                        index + 1, value.integer, type_name, type_name);
}

static bool resolve_fork(const struct nw_core *core, const struct nw_fork *request, struct simt_fork *fork)
{
    struct nw_runtime *runtime = core->runtime;
    assert(request->kernel);
    const struct simt_kernel *code = &request->kernel->code;
    struct sync_participant party = core->base.party;
    uint64_t allocated_bytes = runtime->allocated_bytes[SPACE_UB], subs = nw_max(party.vector_cores, 1);
    if (!check_option(runtime, "registers", request->registers, 1, INT32_MAX) ||
        !check_option(runtime, "ub_sz", request->ub_sz, (int64_t)allocated_bytes, INT32_MAX) ||
        !check_option(runtime, "grid", request->grid, 1, INT32_MAX) ||
        !check_option(runtime, "block", request->block, 0, INT32_MAX))
        return false;
    *fork = (struct simt_fork){
        .kernel = code,
        .block = (uint32_t)get_option(request->block, party.block * subs + core->physical.sub),
        .grid = (uint32_t)get_option(request->grid, party.blocks * subs),
        .register_count = (uint32_t)get_option(request->registers, code->register_count),
        .ub_bytes = (uint32_t)get_option(request->ub_sz, allocated_bytes),
        .sub = (uint8_t)core->physical.sub,
    };
    for (size_t axis = 0; axis < NW_LENGTH(fork->dim); axis++) {
        if (!check_range(runtime, "threads", request->threads[axis], 1, MAX_THREADS_PER_AXIS))
            return false;
        fork->dim[axis] = (uint32_t)request->threads[axis];
    }
    if (request->argument_count != (simt_is_compiled(code) ? 0 : code->argument_count))
        return fail_invalid(runtime, "the kernel has %u arguments, but 'args' lists %zu", code->argument_count,
                            request->argument_count);
    for (size_t i = 0; i < request->argument_count; i++)
        if (!resolve_argument(runtime, request, i, &fork->arguments[i]))
            return false;
    return (fork->block < fork->grid && fork->grid <= MAX_GRID_BLOCKS) ||
           fail_illegal(runtime, "this is block %u of a grid of %u, but a grid has at most %u, numbered from 0",
                        fork->block, fork->grid, MAX_GRID_BLOCKS);
}

static bool begin_fork(struct nw_core *core, nw_site site, const struct nw_fork *request, bool expects_compiled,
                       struct simt_fork *fork)
{
    return begin_instruction(core, site, OP_FORK) &&
           ((request->kernel && simt_is_compiled(&request->kernel->code) == expects_compiled) ||
            fail_invalid(core->runtime, "fork needs a kernel")) &&
           resolve_fork(core, request, fork);
}

static enum nw_status issue_fork(struct nw_core *core, const struct simt_fork *fork)
{
    struct instr instr = {.op = OP_FORK, .pipe = PIPE_V};
    instr.fork = nw_new(get_scalar(core), struct simt_fork);
    *instr.fork = *fork;
    return issue_instruction(core, &instr);
}

enum nw_status nw_issue_fork(struct nw_core *core, nw_site site, const struct nw_fork *request)
{
    struct simt_fork fork;
    return begin_fork(core, site, request, false, &fork) ? issue_fork(core, &fork) : core->runtime->status;
}

static bool check_compiled_limits(struct nw_runtime *runtime, const struct nw_simt_kernel *kernel, const uint32_t *dim)
{
    uint64_t thread_count = (uint64_t)dim[0] * dim[1] * dim[2];
    if (thread_count > kernel->max_threads)
        return fail_illegal(runtime,
                            "the block has %" PRIu64
                            " threads (%u x %u x %u), but the function's __launch_bounds__ or __maxnreg__ allows %u",
                            thread_count, dim[0], dim[1], dim[2], kernel->max_threads);
    return kernel->code.frame_bytes <= kernel->stack_limit ||
           fail_illegal(
               runtime,
               "stack overflow: each thread needs %u bytes for its local arrays and spills, but simt_stack_size is %u. "
               "Use smaller arrays, or raise that in the file of aclInit",
               kernel->code.frame_bytes, kernel->stack_limit);
}

enum nw_status nw_issue_compiled_fork(struct nw_core *core, nw_site site, const struct nw_fork *request,
                                      const void *parameters, uint32_t parameter_bytes)
{
    struct nw_runtime *runtime = core->runtime;
    const struct nw_simt_kernel *kernel = request->kernel;
    struct simt_fork fork;
    if (!begin_fork(core, site, request, true, &fork) || !check_compiled_limits(runtime, kernel, fork.dim))
        return runtime->status;
    if (kernel->stack_bytes) {
        uint64_t core_index = core->physical.block * launcher_count_cores(runtime->launcher, CORE_AIV).cores_per_block +
                              core->physical.sub;
        fork.stack_address = kernel->stack_address + core_index * get_core_stack_bytes(kernel);
    }
    fork.stack_bytes = kernel->stack_bytes;
    fork.parameter_bytes = parameter_bytes;
    const uint8_t **last = kernel->last_large_parameters;
    if (parameter_bytes <= sizeof(fork.parameters))
        memcpy(fork.parameters, parameters, parameter_bytes);
    else if (*last && !memcmp(*last, parameters, parameter_bytes))
        fork.external_parameters = *last;
    else
        fork.external_parameters = *last =
            memcpy(nw_arena_alloc(&runtime->session.sim->arena, parameter_bytes, 1), parameters, parameter_bytes);
    return issue_fork(core, &fork);
}
