/* The calls that allocate buffers. Lua adds the line to their errors, so they pass no site. */
#include "testbench/frontends/lua/options.h"

static int push_address(lua_State *lua, nw_address address)
{
    if (!address)
        raise_failure(lua);
    lua_pushinteger(lua, address);
    return 1;
}

static int call_host_memory(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "host_memory");
    const char *name = luaL_checkstring(lua, 1);
    check_argument_count(lua, 2);
    return push_address(lua, nw_allocate_host_memory(runtime, 0, name, check_integer(lua, 2, "bytes")));
}

static int call_gm(lua_State *lua)
{
    static const enum option known[NW_TARGET_COUNT][4] = {
        [NW_TARGET_ASCEND] = {OPTION_SHAREABLE, OPTION_INITIALIZED},
        [NW_TARGET_MLU] = {OPTION_CHIP, OPTION_CONSTANT, OPTION_INITIALIZED},
    };
    struct nw_runtime *runtime = require_host(lua, "gm");
    struct nw_gm_buffer buffer = {.name = luaL_checkstring(lua, 1)};
    buffer.bytes = check_integer(lua, 2, "bytes");
    struct options options = check_options(lua, 3, known[nw_runtime_get_target(runtime)]);
    buffer.is_private = !get_boolean_option(&options, OPTION_SHAREABLE, true);
    buffer.chip = get_integer_option(&options, OPTION_CHIP);
    buffer.is_constant = get_boolean_option(&options, OPTION_CONSTANT, false);
    buffer.is_uninitialized = !get_boolean_option(&options, OPTION_INITIALIZED, true);
    return push_address(lua, nw_allocate_gm(runtime, 0, &buffer));
}

static int call_alloc(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "alloc");
    nw_address memory = check_address(lua, 1);
    enum space space = SPACE_GM + 1;
    while (space < SPACE_COUNT && nw_get_memory_base(space) != memory)
        space++;
    luaL_argcheck(lua, space < SPACE_COUNT, 1, "expected an on-chip memory such as UB or NRAM");
    check_argument_count(lua, 3);
    const char *name = luaL_checkstring(lua, 2);
    return push_address(lua, nw_allocate_on_chip(runtime, 0, space, name, check_integer(lua, 3, "bytes")));
}

void register_buffer_calls(struct scenario *scenario)
{
    lua_State *lua = scenario->sandbox->lua;
    for (enum space space = SPACE_GM + 1; space < SPACE_COUNT; space++) {
        lua_pushinteger(lua, nw_get_memory_base(space));
        lua_setglobal(lua, space_names[space]);
    }
    register_functions(
        scenario, (const luaL_Reg[]){{"gm", call_gm}, {"host_memory", call_host_memory}, {"alloc", call_alloc}, {}});
}
