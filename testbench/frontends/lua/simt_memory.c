/* Memory in a kernel: pointers, which count in elements as C's do, atomics, fences and the barrier. */
#include "testbench/frontends/lua/simt.h"

struct pointer {
    uint32_t number; /* as in a step */
    enum dtype dtype;
    struct term offset;
    struct scope scope;
};

static int push_offset_pointer(lua_State *lua, struct pointer pointer)
{
    pointer.scope = get_current_scope(lua);
    *(struct pointer *)lua_newuserdatauv(lua, sizeof(pointer), 0) = pointer;
    luaL_setmetatable(lua, POINTER_TYPE);
    return 1;
}

int push_pointer(lua_State *lua, uint32_t pointer, enum dtype dtype)
{
    return push_offset_pointer(lua, (struct pointer){pointer, dtype, .offset = make_literal(0)});
}

static struct pointer check_pointer(lua_State *lua, int index)
{
    const struct pointer *pointer = luaL_testudata(lua, index, POINTER_TYPE);
    if (!pointer) {
        luaL_argerror(lua, index, "expected a pointer, such as p + i for the element p[i]");
        return (struct pointer){};
    }
    check_scope(lua, pointer->scope);
    return *pointer;
}

static int push_buffer_pointer(lua_State *lua, nw_address address, enum dtype dtype)
{
    uint32_t pointer;
    check_status(
        lua, nw_simt_add_pointer(get_scenario(lua)->recorder->builder, get_call_site(lua), address, dtype, &pointer));
    return push_pointer(lua, pointer, dtype);
}

static int call_pointer(lua_State *lua)
{
    check_recording(lua, "pointer");
    check_argument_count(lua, 2);
    if (lua_isuserdata(lua, 1))
        return luaL_error(lua, "pointer takes a plain address. Add a thread's index to the pointer, or write p[i]");
    enum dtype dtype = check_dtype(lua, 2);
    return push_buffer_pointer(lua, check_address(lua, 1), dtype);
}

static int call_shared(lua_State *lua)
{
    check_recording(lua, "shared");
    check_argument_count(lua, 3);
    const char *name = luaL_checkstring(lua, 1);
    uint64_t count = check_range(lua, 2, "the number of elements", 1, UINT32_MAX);
    enum dtype dtype = check_addressable_dtype(lua, 3);
    nw_address address =
        nw_allocate_on_chip(get_scenario(lua)->runtime, 0, SPACE_UB, name, (int64_t)dtype_compute_size(dtype, count));
    if (!address)
        raise_failure(lua);
    return push_buffer_pointer(lua, address, dtype);
}

static struct pointer offset_pointer(lua_State *lua, struct pointer pointer, enum simt_op op, int index)
{
    struct term terms[] = {pointer.offset, check_integer_term(lua, index, "an index")};
    uint64_t current = (uint64_t)terms[0].value.integer, delta = (uint64_t)terms[1].value.integer;
    if (terms[0].is_literal && terms[1].is_literal)
        pointer.offset.value.integer = (int64_t)(op == SIMT_ADD ? current + delta : current - delta);
    else if (terms[0].is_literal && !current && op == SIMT_ADD)
        pointer.offset = terms[1];
    else if (!terms[1].is_literal || delta)
        pointer.offset = emit_operation(lua, op, terms, 2);
    return pointer;
}

static int call_offset(lua_State *lua)
{
    enum simt_op op = get_kernel_call(lua)->op;
    int pointer_index = op == SIMT_ADD && !luaL_testudata(lua, 1, POINTER_TYPE) ? 2 : 1;
    return push_offset_pointer(lua, offset_pointer(lua, check_pointer(lua, pointer_index), op, 3 - pointer_index));
}

static struct simt_step make_access(lua_State *lua, enum simt_op op, struct pointer pointer, struct term *index)
{
    *index = convert_term(lua, pointer.offset, DTYPE_I64);
    return (struct simt_step){op, pointer.dtype, .pointer = pointer.number};
}

static int call_load(lua_State *lua)
{
    struct term index;
    struct simt_step step =
        make_access(lua, SIMT_LOAD, offset_pointer(lua, check_pointer(lua, 1), SIMT_ADD, 2), &index);
    return push_term(lua, emit_value(lua, step, &index, 1));
}

static int call_store(lua_State *lua)
{
    struct term terms[2];
    struct simt_step step =
        make_access(lua, SIMT_STORE, offset_pointer(lua, check_pointer(lua, 1), SIMT_ADD, 2), terms);
    terms[1] = convert_for_assignment(lua, check_number_term(lua, 3), step.dtype);
    emit_step(lua, step, terms, 2);
    return 0;
}

static int call_atomic(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    check_recording(lua, call->name);
    bool has_expected_value = call->mode == BITWISE_COMPARE_EXCHANGE;
    check_argument_count(lua, 2 + has_expected_value);
    struct term terms[3];
    struct simt_step step = make_access(lua, SIMT_ATOMIC, check_pointer(lua, 1), terms);
    step.mode = (uint8_t)call->mode;
    terms[1] = convert_for_assignment(lua, check_number_term(lua, 2 + has_expected_value), step.dtype);
    if (has_expected_value)
        terms[2] = convert_for_assignment(lua, check_number_term(lua, 2), step.dtype);
    return push_term(lua, emit_value(lua, step, terms, 2 + has_expected_value));
}

static int call_membar(lua_State *lua)
{
    check_recording(lua, "membar");
    check_argument_count(lua, 1);
    unsigned scope = check_choice(lua, 1, "a scope", (const char *const[]){"thread", "block", "core", nullptr});
    emit_step(lua, (struct simt_step){SIMT_FENCE, .mode = (uint8_t)scope}, nullptr, 0);
    return 0;
}

static int call_synchronize(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    check_recording(lua, call->name);
    check_argument_count(lua, 0);
    emit_step(lua, (struct simt_step){call->op, .mode = (uint8_t)call->mode}, nullptr, 0);
    return 0;
}

void register_memory_calls(struct scenario *scenario)
{
    static const struct kernel_call operators[] = {
        {"__add", call_offset, SIMT_ADD, 0},
        {"__sub", call_offset, SIMT_SUB, 0},
        {"__index", call_load, 0, 0},
        {"__newindex", call_store, 0, 0},
        {},
    };
    static const struct kernel_call functions[] = {
        {"pointer", call_pointer, 0, 0},
        {"shared", call_shared, 0, 0},
        {"atomicAdd", call_atomic, 0, BINARY_ADD},
        {"atomicSub", call_atomic, 0, BINARY_SUB},
        {"atomicMax", call_atomic, 0, BINARY_MAX},
        {"atomicMin", call_atomic, 0, BINARY_MIN},
        {"atomicAnd", call_atomic, 0, BITWISE_AND},
        {"atomicOr", call_atomic, 0, BITWISE_OR},
        {"atomicXor", call_atomic, 0, BITWISE_XOR},
        {"atomicExch", call_atomic, 0, BITWISE_EXCHANGE},
        {"atomicCAS", call_atomic, 0, BITWISE_COMPARE_EXCHANGE},
        {"membar", call_membar, 0, 0},
        {"dcci_entire", call_synchronize, SIMT_FENCE, SCOPE_CORE_AND_CACHE},
        {"syncthreads", call_synchronize, SIMT_BARRIER, 0},
        {},
    };
    register_kernel_globals(scenario, functions);
    register_kernel_type(scenario, POINTER_TYPE, operators);
    lua_pop(scenario->sandbox->lua, 1);
}
