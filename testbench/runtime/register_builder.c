/* An instruction is validated when it first occurs. A repeat is usually the same successor as last time, and costs one
 * comparison and the checks of its address and count. */
#include "testbench/runtime/register_builder.h"

#include <stdlib.h>
#include <string.h>

#include "model/core/vector/register_spills.h"
#include "model/core/vector/vector.h"
#include "model/core/vector/vector_ops.h"
#include "testbench/runtime/operands.h"
#include "testbench/runtime/register_rules.h"

constexpr uint32_t MAX_EXECUTED_INSTRUCTIONS = 1 << 24;
constexpr uint32_t MAX_DISTINCT_INSTRUCTIONS = 1 << 20;
constexpr unsigned INDEX_BITS = 16; /* of a handle; the others number its function */
constexpr size_t FIXED_FIELD_BYTES = offsetof(struct nw_register_instruction, merges) + sizeof(bool);

static const char register_kinds[] = {REGISTER_VECTOR, REGISTER_MASK, REGISTER_UNALIGNED, 0};

/* What identifies the instruction with the same index in the program. */
struct instruction_key {
    uint8_t fixed_fields[FIXED_FIELD_BYTES];
    nw_site site;
    int64_t buffer_number;
    int64_t address_offset; /* from an nw_address to its physical address */
    struct operand_limits limits;
    uint32_t successor; /* the index of the instruction that last followed it */
};

/* The function that one core is building. */
struct register_builder {
    struct register_program *program; /* null while no core uses the builder */
    NW_VEC(struct instruction_key) keys;
    struct nw_hash_table *key_indices, *pcs; /* 1 + each; by a hash of the key, and by site and operation */
    uint32_t last_index;
    uint64_t code_hash;
    NW_VEC(char) kinds; /* by register; an index keeps its kind until the function ends */
    NW_VEC(bool) is_acquired;
    uint32_t first_free[sizeof(register_kinds) - 1]; /* lower bounds, by kind */
    uint16_t function_number;
};

/* A function that waits for a scalar load keeps its builder while other cores run. */
struct register_builders {
    struct register_program_pool pool;
    NW_VEC(struct register_builder *) all;
    uint16_t function_count;
};

void free_register_builders(struct register_builders *builders)
{
    if (!builders)
        return;
    register_program_free_pool(&builders->pool);
    for (size_t i = 0; i < builders->all.count; i++) {
        struct register_builder *builder = builders->all.at[i];
        free(builder->keys.at);
        free(builder->key_indices);
        free(builder->pcs);
        free(builder->kinds.at);
        free(builder->is_acquired.at);
        free(builder);
    }
    free(builders->all.at);
    free(builders);
}

static struct register_builder *acquire_builder(struct nw_runtime *runtime)
{
    if (!runtime->register_builders)
        runtime->register_builders = nw_alloc(1, sizeof(*runtime->register_builders));
    struct register_builders *builders = runtime->register_builders;
    size_t index = 0;
    while (index < builders->all.count && builders->all.at[index]->program)
        index++;
    if (index == builders->all.count)
        nw_push(&builders->all, nw_alloc(1, sizeof(struct register_builder)));
    struct register_builder *builder = builders->all.at[index];
    builder->program = register_program_acquire(&builders->pool);
    builder->function_number = ++builders->function_count;
    return builder;
}

static void add_register(struct register_builder *builder, char kind)
{
    nw_push(&builder->kinds, kind);
    nw_push(&builder->is_acquired, false);
    builder->program->register_count = (uint32_t)builder->kinds.count;
}

static struct register_builder *get_builder(const struct nw_runtime *runtime)
{
    return runtime->running_core->function.registers;
}

bool core_has_vector_registers(const struct nw_core *core)
{
    const struct nw_module *vector = scalar_get_pipe(get_scalar(core), PIPE_V);
    return vector && vector_has_registers(vector);
}

static bool begin_program(struct nw_core *core)
{
    struct nw_runtime *runtime = core->runtime;
    if (!begin_instruction(core, runtime->site, OP_VF) ||
        !(core->function.depth || fail_invalid(runtime, "registers exist only within a vector function")))
        return false;
    if (!core_has_vector_registers(core))
        return fail_illegal(runtime, "this core has no vector registers; use the memory-based vector calls, or a "
                                     "vector core of the 950");
    struct register_builder *builder = core->function.registers = acquire_builder(runtime);
    builder->program->is_unrolled = core->function.is_unrolled;
    builder->program->reports_races = runtime->session.checker;
    builder->program->space = vector_get_space(scalar_get_pipe(get_scalar(core), PIPE_V));
    builder->program->sub = (uint8_t)core->physical.sub;
    free(builder->key_indices);
    free(builder->pcs);
    builder->key_indices = builder->pcs = nullptr;
    builder->keys.count = builder->kinds.count = builder->is_acquired.count = builder->last_index = 0;
    builder->code_hash = mix_hash(OP_REGISTER_CODE, core->function.instance);
    memset(builder->first_free, 0, sizeof(builder->first_free));
    add_register(builder, 0);
    return true;
}

static bool begin_register_call(struct nw_core *core, nw_site site)
{
    if (!begin_call(core->runtime, site) ||
        ((!core->function.registers || core->runtime->running_core != core) && !begin_program(core)))
        return false;
    if (core->function.registers->program->is_suspended)
        register_program_resume(core->function.registers->program);
    return true;
}

nw_register nw_acquire_register(struct nw_core *core, nw_site site, enum register_role kind)
{
    const char *kind_position = kind ? strchr(register_kinds, (int)kind) : nullptr;
    if (!begin_register_call(core, site))
        return 0;
    if (!kind_position)
        return fail_invalid(core->runtime, "%d is not a kind of register", (int)kind);
    struct register_builder *builder = core->function.registers;
    uint32_t *index = &builder->first_free[kind_position - register_kinds];
    while (*index < builder->kinds.count &&
           (builder->is_acquired.at[*index] || builder->kinds.at[*index] != (char)kind))
        ++*index;
    if (*index >> INDEX_BITS)
        return fail_invalid(core->runtime,
                            "a vector function may hold at most %u registers at once; declare them outside its loops",
                            (1U << INDEX_BITS) - 1);
    if (*index == builder->kinds.count)
        add_register(builder, (char)kind);
    builder->is_acquired.at[*index] = true;
    return (uint32_t)builder->function_number << INDEX_BITS | *index;
}

/* Returns 0 if `handle` is not valid. */
static char find_kind(const struct register_builder *builder, nw_register handle)
{
    uint16_t index = (uint16_t)handle;
    bool is_valid = handle >> INDEX_BITS == builder->function_number && index < builder->kinds.count &&
                    builder->is_acquired.at[index];
    return is_valid ? builder->kinds.at[index] : (char)0;
}

void nw_release_register(struct nw_core *core, nw_register handle)
{
    struct register_builder *builder = core->function.registers;
    if (!builder || !find_kind(builder, handle))
        return;
    builder->is_acquired.at[(uint16_t)handle] = false;
    uint32_t *first_free =
        &builder->first_free[strchr(register_kinds, builder->kinds.at[(uint16_t)handle]) - register_kinds];
    *first_free = (uint32_t)nw_min(*first_free, (uint16_t)handle);
}

static const char *get_kind_name(char kind)
{
    return kind == REGISTER_VECTOR ? "a vector" : kind == REGISTER_MASK ? "a mask" : "an unaligned";
}

static bool resolve_register(struct nw_runtime *runtime, enum register_op op, nw_register handle, char kind,
                             uint16_t *index)
{
    char actual_kind = find_kind(get_builder(runtime), handle);
    *index = (uint16_t)handle;
    if (!actual_kind)
        return fail_invalid(runtime, "%s needs %s register that this vector function has declared and not released",
                            register_op_names[op], get_kind_name(kind));
    return actual_kind == kind || fail_invalid(runtime, "%s needs %s register, but got %s register",
                                               register_op_names[op], get_kind_name(kind), get_kind_name(actual_kind));
}

static bool resolve_registers(struct nw_runtime *runtime, const struct nw_register_instruction *request,
                              bool is_on_masks, struct register_instruction *instruction)
{
    enum register_op op = request->op;
    const char *signature = register_op_signatures[op];
    const nw_register *handles = request->results;
    uint16_t *indices = instruction->results;
    for (const char *role = signature; *role; role++) {
        char kind = (char)(*role != REGISTER_ANY ? *role : is_on_masks ? REGISTER_MASK : REGISTER_VECTOR);
        if (kind == '=') {
            handles = request->sources;
            indices = instruction->sources;
        } else if (strchr(register_kinds, kind)) {
            bool is_optional = (op == REG_ADD_CARRY || op == REG_SUB_CARRY) && handles == &request->sources[2];
            if ((*handles || !is_optional) && !resolve_register(runtime, op, *handles, kind, indices))
                return false;
            instruction->vector_result_count += kind == REGISTER_VECTOR && strchr(role, '=');
            handles++;
            indices++;
        }
    }
    if (instruction->results[1] && instruction->results[0] == instruction->results[1])
        return fail_illegal(runtime, "the two results of %s must be different registers", register_op_names[op]);
    if (request->predicate && !strchr(signature, REGISTER_PREDICATE))
        return fail_invalid(runtime, "%s takes no predicate", register_op_names[op]);
    return !request->predicate ||
           resolve_register(runtime, op, request->predicate, REGISTER_MASK, &instruction->predicate);
}

static bool resolve_buffer(struct nw_runtime *runtime, nw_address address, struct instruction_key *key,
                           struct register_instruction *instruction)
{
    struct buffer_address decoded;
    enum opcode op = instruction->port == PORT_STORE ? OP_REGISTER_STORE : OP_REGISTER_LOAD;
    if (!decode_address_in(runtime, address, get_builder(runtime)->program->space, op, &decoded))
        return false;
    key->address_offset = (int64_t)get_physical_address(decoded) - address;
    instruction->buffer.name = decoded.buffer->name;
    instruction->buffer.start = (uint32_t)decoded.buffer->base;
    instruction->buffer.end = (uint32_t)(decoded.buffer->base + decoded.buffer->bytes);
    return true;
}

/* Code is laid out in the order in which the function first reaches it. */
static uint32_t get_pc(struct register_builder *builder, nw_site site, enum register_op op)
{
    uint64_t key = (uint64_t)site << 32 | op;
    builder->pcs = nw_hash_reserve(builder->pcs, 1);
    struct nw_hash_entry *entry = nw_hash_insert(builder->pcs, key, nullptr, nullptr);
    if (!entry->value) {
        entry->value = builder->pcs->count;
        builder->code_hash = mix_hash(builder->code_hash, key);
    }
    return (uint32_t)(entry->value - 1) * MACHINE_INSTRUCTION_BYTES;
}

static bool add_instruction(struct nw_runtime *runtime, const struct nw_register_instruction *request)
{
    struct register_builder *builder = get_builder(runtime);
    if (!check_range(runtime, "op", request->op, 0, REGISTER_OP_COUNT - 1))
        return false;
    if (builder->keys.count == MAX_DISTINCT_INSTRUCTIONS)
        return fail_invalid(runtime, "a vector function may have at most %u distinct register-level instructions",
                            MAX_DISTINCT_INSTRUCTIONS);
    bool is_on_masks = register_op_signatures[request->op][0] == REGISTER_ANY &&
                       find_kind(builder, request->results[0]) == REGISTER_MASK;
    struct register_instruction instruction = {.site = runtime->site};
    struct instruction_key key = {.site = runtime->site,
                                  .buffer_number = request->address >> POSITION_BITS,
                                  .successor = (uint32_t)builder->keys.count + 1};
    memcpy(key.fixed_fields, request, FIXED_FIELD_BYTES);
    if (!resolve_registers(runtime, request, is_on_masks, &instruction) ||
        !resolve_register_operation(runtime->running_core, request, is_on_masks, &instruction, &key.limits) ||
        (key.limits.alignment && !resolve_buffer(runtime, request->address, &key, &instruction)))
        return false;
    instruction.pc = get_pc(builder, nw_site_get_line(runtime->session.sim, instruction.site), instruction.op);
    nw_push(&builder->keys, key);
    nw_push(&builder->program->instructions, instruction);
    return true;
}

static bool is_same_instruction(const struct instruction_key *key, nw_site site,
                                const struct nw_register_instruction *request)
{
    return key->site == site && key->buffer_number == request->address >> POSITION_BITS &&
           !memcmp(key->fixed_fields, request, FIXED_FIELD_BYTES);
}

struct key_query {
    const struct nw_runtime *runtime;
    const struct nw_register_instruction *request;
};

static bool is_matching_entry(const struct nw_hash_entry *entry, const void *context)
{
    const struct key_query *query = context;
    return is_same_instruction(&get_builder(query->runtime)->keys.at[entry->value - 1], query->runtime->site,
                               query->request);
}

/* Sets `last_index` to the index of `request` in the program. */
static bool find_instruction(struct nw_runtime *runtime, const struct nw_register_instruction *request)
{
    struct register_builder *builder = get_builder(runtime);
    uint32_t previous = builder->last_index, index = builder->keys.count ? builder->keys.at[previous].successor : 0;
    if (index >= builder->keys.count || !is_same_instruction(&builder->keys.at[index], runtime->site, request)) {
        uint64_t words[(FIXED_FIELD_BYTES + 7) / 8] = {};
        uint64_t hash = mix_hash(runtime->site, (uint64_t)request->address >> POSITION_BITS << 32);
        memcpy(words, request, FIXED_FIELD_BYTES);
        for (size_t i = 0; i < NW_LENGTH(words); i++)
            hash = mix_hash(hash, words[i]);
        builder->key_indices = nw_hash_reserve(builder->key_indices, 1);
        struct nw_hash_entry *entry =
            nw_hash_insert(builder->key_indices, hash, is_matching_entry, &(struct key_query){runtime, request});
        if (!entry->value) {
            if (!add_instruction(runtime, request))
                return false;
            entry->value = builder->keys.count;
        }
        index = builder->keys.at[previous].successor = (uint32_t)entry->value - 1;
    }
    builder->last_index = index;
    return true;
}

/* The bounds of an access depend on masks and indices, so the vector pipe checks them. */
static bool resolve_operands(struct nw_runtime *runtime, const struct nw_register_instruction *request,
                             struct register_operands *operands)
{
    const struct register_builder *builder = get_builder(runtime);
    const struct instruction_key *key = &builder->keys.at[builder->last_index];
    const struct register_instruction *instruction = &builder->program->instructions.at[builder->last_index];
    if (key->limits.alignment) {
        operands->address = request->address + key->address_offset;
        if (operands->address & (key->limits.alignment - 1))
            return fail_with_finding(runtime, NW_MISALIGNED, "byte %" PRId64 " of %s is not at a multiple of %u",
                                     operands->address - instruction->buffer.start, instruction->buffer.name,
                                     key->limits.alignment);
    }
    if (request->op == REG_MOVE_MASK) {
        *operands = (struct register_operands){request->count, (uint64_t)request->scalar.integer};
    } else if (key->limits.max_count) {
        /* A shift becomes an element, and any beyond the width has the same result. */
        operands->immediate = nw_min((uint64_t)request->count, instruction->has_scalar ? INT8_MAX : UINT32_MAX);
        return check_range(runtime, "count", request->count, 0, key->limits.max_count);
    } else if (instruction->has_scalar) {
        enum dtype dtype = instruction->arithmetic.dtype;
        dtype_store(dtype, &operands->immediate, (union element[]){request->scalar, request->scalar},
                    dtype_get_bits(dtype) < 8 ? 2 : 1);
    }
    return true;
}

enum nw_status nw_issue_register_instruction(struct nw_core *core, nw_site site,
                                             const struct nw_register_instruction *instruction)
{
    struct nw_runtime *runtime = core->runtime;
    struct register_operands operands = {};
    if (!begin_register_call(core, site) || !find_instruction(runtime, instruction) ||
        !resolve_operands(runtime, instruction, &operands))
        return runtime->status;
    struct register_builder *builder = get_builder(runtime);
    if (builder->program->executed_count == MAX_EXECUTED_INSTRUCTIONS)
        fail_invalid(runtime, "a vector function may run at most %u register-level instructions",
                     MAX_EXECUTED_INSTRUCTIONS);
    else
        register_program_append(builder->program, builder->last_index, operands);
    return runtime->status;
}

uint32_t nw_core_get_ar_bytes(const struct nw_core *core)
{
    return core_has_vector_registers(core) ? vector_get_ar_bytes(scalar_get_pipe(get_scalar(core), PIPE_V)) : 0;
}

static void release_builder(struct nw_core *core)
{
    core->function.registers->program = nullptr;
    core->function.registers = nullptr;
}

void cancel_register_program(struct nw_core *core)
{
    register_program_release(core->function.registers->program);
    release_builder(core);
}

bool finish_register_program(struct nw_core *core, bool is_suspended, struct function_code *code)
{
    struct nw_runtime *runtime = core->runtime;
    const struct register_builder *builder = core->function.registers;
    struct register_program *program = builder->program;
    bool is_empty = !program->executed_count || program->is_suspended;
    if (core->function.steps.first && !is_empty) {
        const struct instr *other = core->function.steps.first->instr;
        runtime->site = other->site;
        return fail_illegal(runtime, "a vector function with register-level instructions cannot hold this %s; %s",
                            opcode_names[other->op],
                            instr_is_barrier(other) ? "use a local memory barrier" : "move it to another function");
    }
    if (is_empty) {
        cancel_register_program(core);
        return true;
    }
    uint32_t count = program->is_unrolled ? program->executed_count : (uint32_t)builder->pcs->count;
    *code = (struct function_code){mix_hash(builder->code_hash, count), count * MACHINE_INSTRUCTION_BYTES};
    register_choose_spills(program, builder->kinds.at);
    program->is_suspended = is_suspended;
    if (!is_suspended)
        release_builder(core);
    return !issue_instruction(core,
                              &(struct instr){.op = OP_REGISTER_CODE, .pipe = PIPE_V, .registers.program = program});
}
