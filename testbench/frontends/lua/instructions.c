#include "testbench/frontends/lua/instructions.h"

static struct nw_core *require_core(lua_State *lua, const char *call)
{
    static const char *const program_names[] = {[NW_TARGET_ASCEND] = "aic, aiv or cpu",
                                                [NW_TARGET_MLU] = "core or memcore"};
    const struct scenario *scenario = get_scenario(lua);
    if (!scenario->core)
        luaL_error(lua, "%s belongs in a program: a function given to launch as %s", call,
                   program_names[nw_runtime_get_target(scenario->runtime)]);
    return scenario->core;
}

static const char *get_call_name(const struct syntax *syntax)
{
    return syntax->name ? syntax->name : opcode_names[syntax->op];
}

static int run_instruction(lua_State *lua, const struct syntax *syntax)
{
    const struct scenario *scenario = get_scenario(lua);
    if (!scenario->core && syntax->run_on_host)
        return syntax->run_on_host(lua, syntax->op);
    struct nw_core *core = require_core(lua, get_call_name(syntax));
    check_status(lua, nw_runtime_require_operation(scenario->runtime, syntax->op, get_call_name(syntax)));
    check_argument_count(lua, syntax->max_arguments);
    if (!lua_isyieldable(lua) && !nw_is_in_vector_function(core))
        return luaL_error(lua, "%s cannot be issued from a callback of a library function such as table.sort",
                          get_call_name(syntax));
    check_status(lua, syntax->issue(&(struct call){lua, core, get_call_site(lua), syntax->op}));
    return nw_core_has_instructions(core) ? lua_yield(lua, 0) : 0;
}

/* Its second upvalue is its syntax. */
static int call_instruction(lua_State *lua)
{
    return run_instruction(lua, lua_touserdata(lua, lua_upvalueindex(2)));
}

static int call_now(lua_State *lua)
{
    lua_pushnumber(lua, nw_core_get_time_ns(require_core(lua, "now")));
    return 1;
}

static int call_cycles(lua_State *lua)
{
    lua_pushinteger(lua, (lua_Integer)nw_core_get_cycle(require_core(lua, "cycles")));
    return 1;
}

/* Returns the count of the last vgather_mask or vgather_pattern, and a list of those of the last vmerge. */
static int call_vector_counts(lua_State *lua)
{
    struct nw_vector_counts counts;
    struct nw_core *core = require_core(lua, "vector_counts");
    check_argument_count(lua, 0);
    check_status(lua, nw_core_get_vector_counts(core, get_call_site(lua), &counts));
    lua_pushinteger(lua, counts.selected);
    lua_createtable(lua, NW_MAX_MERGE_QUEUES, 0);
    for (int i = 0; i < NW_MAX_MERGE_QUEUES; i++) {
        lua_pushinteger(lua, counts.merged[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    return 2;
}

/* As in BANG C, the use of an element is a load or a store. */
struct array {
    nw_address address;
    enum dtype dtype;
};

static int call_array(lua_State *lua)
{
    require_chip(lua);
    struct array array = {.address = check_address(lua, 1)};
    array.dtype = check_addressable_dtype(lua, 2);
    check_argument_count(lua, 2);
    *(struct array *)lua_newuserdatauv(lua, sizeof(array), 0) = array;
    luaL_setmetatable(lua, ARRAY_TYPE);
    return 1;
}

/* Converts an array and an index to the address and type that ld and st take. */
static int index_array(lua_State *lua)
{
    struct array array = *(struct array *)luaL_checkudata(lua, 1, ARRAY_TYPE);
    if (!get_scenario(lua)->core)
        return luaL_error(lua, "only a program can index an array; the host has fill and peek");
    int64_t element_bytes = dtype_get_bytes(array.dtype);
    int64_t index = (int64_t)check_range(lua, 2, "an array's index", 0, NW_MAX_BUFFER_BYTES / element_bytes);
    lua_pushinteger(lua, array.address + index * element_bytes);
    lua_replace(lua, 1);
    lua_pushstring(lua, dtype_names[array.dtype]);
    lua_replace(lua, 2);
    const struct syntax *syntax = scalar_syntax;
    while (syntax->op != (lua_gettop(lua) > 2 ? OP_ST : OP_LD))
        syntax++;
    return run_instruction(lua, syntax);
}

void register_instruction_calls(struct scenario *scenario)
{
    static const struct syntax *const families[] = {copy_syntax,   fractal_syntax, fork_syntax,  matrix_syntax,
                                                    scalar_syntax, sync_syntax,    vector_syntax};
    lua_State *lua = scenario->sandbox->lua;
    for (size_t i = 0; i < NW_LENGTH(families); i++) {
        for (const struct syntax *syntax = families[i]; syntax->issue; syntax++) {
            lua_pushlightuserdata(lua, scenario);
            lua_pushlightuserdata(lua, (void *)syntax);
            lua_pushcclosure(lua, call_instruction, 2);
            lua_setglobal(lua, get_call_name(syntax));
        }
    }
    for (const char *const *pipe = pipe_names; *pipe; pipe++) {
        lua_pushstring(lua, *pipe);
        lua_setglobal(lua, *pipe);
    }
    register_functions(scenario, (const luaL_Reg[]){{"now", call_now},
                                                    {"cycles", call_cycles},
                                                    {"array", call_array},
                                                    {"vector_counts", call_vector_counts},
                                                    {}});
    register_reg_table(scenario);
    push_private_metatable(lua, ARRAY_TYPE);
    lua_pushlightuserdata(lua, scenario);
    luaL_setfuncs(lua, (const luaL_Reg[]){{"__index", index_array}, {"__newindex", index_array}, {}}, 1);
    lua_pop(lua, 1);
}
