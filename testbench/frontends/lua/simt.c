/* simt(), which records a kernel, and fork(), which runs one block of it on a program's core. */
#include "testbench/frontends/lua/simt.h"

#include <math.h>
#include <stdlib.h>

#include "testbench/frontends/lua/instructions.h"

static constexpr char KERNEL_TYPE[] = "kernel";

/* Its user values are its function, and a list of what that function's upvalues were. */
struct recorded_kernel {
    const struct nw_simt_kernel *kernel;
};

/* "f32", or "f32*". */
static struct nw_simt_parameter check_parameter(lua_State *lua, int index)
{
    size_t length = 0;
    const char *text = lua_type(lua, index) == LUA_TSTRING ? lua_tolstring(lua, index, &length) : nullptr;
    bool is_pointer = length && text[length - 1] == '*';
    if (is_pointer) {
        lua_pushlstring(lua, text, length - 1);
        lua_replace(lua, index);
    }
    return (struct nw_simt_parameter){check_dtype(lua, index), is_pointer};
}

/* Pushes an array of the `count` types that the first argument lists. */
static const struct nw_simt_parameter *push_parameters(lua_State *lua, size_t count)
{
    struct nw_simt_parameter *parameters = lua_newuserdatauv(lua, count * sizeof(*parameters), 0);
    lua_Debug function;
    lua_pushvalue(lua, 2);
    lua_getinfo(lua, ">u", &function);
    if (function.isvararg ? count < function.nparams : count != function.nparams)
        luaL_error(lua,
                   "the kernel has %d parameters, but %d types. List them first, as in simt({ \"f32*\", \"i32\" }, "
                   "function(x, n) ... end)",
                   function.nparams, (int)count);
    for (size_t i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, 1, (lua_Integer)i + 1);
        parameters[i] = check_parameter(lua, lua_gettop(lua));
    }
    return parameters;
}

/* Called in protected mode, with the kernel's function and the array of its parameters. */
static int record_kernel(lua_State *lua)
{
    const struct nw_simt_parameter *parameters = lua_touserdata(lua, 2);
    uint32_t count = (uint32_t)(lua_rawlen(lua, 2) / sizeof(*parameters));
    lua_Debug source;
    lua_pushvalue(lua, 1);
    lua_getinfo(lua, ">S", &source);
    nw_site end = make_site(get_scenario(lua), source.source + 1, source.lastlinedefined);
    lua_settop(lua, 1);
    luaL_checkstack(lua, SIMT_MAX_ARGUMENTS + LUA_MINSTACK, "a kernel's arguments");
    open_block(lua, "kernel", false);
    for (uint32_t i = 0; i < count; i++) {
        if (parameters[i].is_pointer)
            push_pointer(lua, i, parameters[i].dtype);
        else
            push_term(lua,
                      (struct term){{FILE_SCALAR, SCALAR_FIRST_ARGUMENT + i}, parameters[i].dtype, .is_uniform = true});
    }
    begin_guard(lua, get_scenario(lua)->recorder);
    lua_call(lua, (int)count, LUA_MULTRET);
    emit_step(lua, (struct simt_step){.op = SIMT_END, .site = end}, nullptr, 0);
    return lua_gettop(lua);
}

static void save_upvalues(lua_State *lua, int function, int kernel)
{
    lua_pushvalue(lua, function);
    lua_setiuservalue(lua, kernel, 1);
    lua_newtable(lua);
    for (int i = 1; lua_getupvalue(lua, function, i); i++)
        lua_rawseti(lua, -2, i);
    lua_setiuservalue(lua, kernel, 2);
}

static int call_simt(lua_State *lua)
{
    constexpr int FUNCTION_INDEX = 2;
    constexpr int PARAMETERS_INDEX = 3;
    constexpr int KERNEL_INDEX = 4;
    struct scenario *scenario = get_scenario(lua);
    struct nw_runtime *runtime = require_host(lua, "simt");
    if (!lua_istable(lua, 1)) {
        check_argument_count(lua, 1);
        lua_newtable(lua);
        lua_insert(lua, 1);
    }
    check_argument_count(lua, 2);
    luaL_checktype(lua, FUNCTION_INDEX, LUA_TFUNCTION);
    size_t count = lua_rawlen(lua, 1);
    const struct nw_simt_parameter *parameters = push_parameters(lua, count);
    struct recorded_kernel *recorded = lua_newuserdatauv(lua, sizeof(*recorded), 2);
    save_upvalues(lua, FUNCTION_INDEX, KERNEL_INDEX);
    lua_pushlightuserdata(lua, scenario);
    lua_pushcclosure(lua, record_kernel, 1);
    lua_pushvalue(lua, FUNCTION_INDEX);
    lua_pushvalue(lua, PARAMETERS_INDEX);

    struct recorder recorder = {.builder = nw_simt_begin(runtime, parameters, count)};
    if (!recorder.builder)
        raise_failure(lua);
    scenario->recorder = &recorder;
    int status = lua_pcall(lua, 2, LUA_MULTRET, 0);
    scenario->recorder = nullptr;
    if (recorder.outer_hook)
        end_guard(lua, &recorder);
    free(recorder.blocks.at);
    if (status != LUA_OK) {
        nw_simt_cancel(recorder.builder);
        return lua_error(lua);
    }
    recorded->kernel = nw_simt_end(recorder.builder, get_call_site(lua));
    if (!recorded->kernel)
        raise_failure(lua);
    if (lua_gettop(lua) > KERNEL_INDEX)
        return luaL_error(lua, "a kernel returns nothing. Store its result through a pointer");
    luaL_setmetatable(lua, KERNEL_TYPE);
    return 1;
}

static int read_kernel_field(lua_State *lua)
{
    static const char *const fields[] = {"registers", "instructions", nullptr};
    const struct simt_kernel *code = nw_simt_get_code(((const struct recorded_kernel *)lua_touserdata(lua, 1))->kernel);
    lua_pushinteger(lua, check_choice(lua, 2, "a field of a kernel", fields) ? code->step_count : code->register_count);
    return 1;
}

static void check_upvalues_unchanged(lua_State *lua)
{
    int top = lua_gettop(lua);
    lua_getiuservalue(lua, 1, 1);
    lua_getiuservalue(lua, 1, 2);
    const char *name;
    for (int i = 1; (name = lua_getupvalue(lua, top + 1, i)); i++, lua_pop(lua, 2))
        if (lua_rawgeti(lua, top + 2, i) != LUA_TNIL && !lua_rawequal(lua, -1, -2) && !isnan(lua_tonumber(lua, -1)))
            luaL_error(lua,
                       "'%s' has changed since simt recorded the kernel, which keeps the old value. Make it one of "
                       "the kernel's arguments",
                       name);
    lua_settop(lua, top);
}

static void read_threads(lua_State *lua, int index, int64_t threads[3])
{
    if (!index)
        luaL_error(lua, "fork needs 'threads': a number, or a list such as { 32, 8 } for x, y and z");
    bool is_list = lua_istable(lua, index);
    if (is_list && (!lua_rawlen(lua, index) || lua_rawlen(lua, index) > 3))
        luaL_error(lua, "'threads' lists one to three sizes, for x, y and z");
    for (int axis = 0; axis < 3; axis++) {
        bool has_size = is_list ? lua_rawgeti(lua, index, axis + 1) != LUA_TNIL : !axis;
        threads[axis] = has_size ? check_integer(lua, is_list ? lua_gettop(lua) : index, "threads") : 1;
    }
}

static union element check_kernel_argument(lua_State *lua, struct nw_simt_parameter parameter, size_t position)
{
    int index = lua_gettop(lua);
    if (!parameter.is_pointer)
        return check_element(lua, index, parameter.dtype);
    if (!lua_isinteger(lua, index))
        luaL_error(lua, "argument %d of the kernel is a pointer, and needs an address", (int)position);
    return (union element){.integer = check_address(lua, index)};
}

static enum nw_status issue_fork(const struct call *call)
{
    lua_State *lua = call->lua;
    const struct recorded_kernel *recorded = luaL_testudata(lua, 1, KERNEL_TYPE);
    if (!recorded)
        return luaL_argerror(lua, 1, "expected a kernel, which simt(function() ... end) makes on the host");
    struct options options = check_options(
        lua, 2, OPTIONS(OPTION_THREADS, OPTION_ARGS, OPTION_REGISTERS, OPTION_UB_SZ, OPTION_BLOCK, OPTION_GRID));
    check_upvalues_unchanged(lua);
    union element arguments[SIMT_MAX_ARGUMENTS];
    struct nw_fork fork = {
        .kernel = recorded->kernel, .arguments = arguments, .argument_count = get_option_length(&options, OPTION_ARGS)};
    fork.registers = get_integer_option(&options, OPTION_REGISTERS);
    fork.ub_sz = get_integer_option(&options, OPTION_UB_SZ);
    fork.grid = get_integer_option(&options, OPTION_GRID);
    fork.block = get_integer_option(&options, OPTION_BLOCK);
    read_threads(lua, options.indexes[OPTION_THREADS], fork.threads);
    const struct nw_simt_parameter *parameter;
    for (size_t i = 0; i < fork.argument_count && (parameter = nw_simt_get_parameter(fork.kernel, i)); i++) {
        lua_rawgeti(lua, options.indexes[OPTION_ARGS], (lua_Integer)i + 1);
        arguments[i] = check_kernel_argument(lua, *parameter, i + 1);
        lua_pop(lua, 1);
    }
    return nw_issue_fork(call->core, call->site, &fork);
}

const struct syntax fork_syntax[] = {{issue_fork, OP_FORK, .max_arguments = 2}, {}};

void register_simt_calls(struct scenario *scenario)
{
    static const struct kernel_call fields[] = {{"__index", read_kernel_field, 0, 0}, {}};
    register_functions(scenario, (const luaL_Reg[]){{"simt", call_simt}, {}});
    register_kernel_type(scenario, KERNEL_TYPE, fields);
    lua_pop(scenario->sandbox->lua, 1);
    register_guard_roles(scenario);
    register_value_calls(scenario);
    register_memory_calls(scenario);
    register_statement_calls(scenario);
}
