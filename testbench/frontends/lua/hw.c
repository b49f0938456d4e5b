/* The table `hw`, of the chip's properties. It is empty until it is first read, since reading it builds the chip. */
#include <string.h>

#include "testbench/frontends/lua/context.h"

/* Into the table that is the first argument. Refuses the second, if it names a property of another target. */
static void set_property(const struct nw_property *property, void *context)
{
    lua_State *lua = context;
    struct nw_runtime *runtime = get_scenario(lua)->runtime;
    if (property->target == nw_runtime_get_target(runtime)) {
        lua_pushinteger(lua, (lua_Integer)property->value);
        lua_setfield(lua, 1, property->name);
    } else if (lua_type(lua, 2) == LUA_TSTRING && !strcmp(lua_tostring(lua, 2), property->name)) {
        const char *name = lua_pushfstring(lua, "hw.%s", property->name);
        check_status(lua, nw_runtime_require_target(runtime, property->target, name, nullptr));
    }
}

static void fill_hw(lua_State *lua)
{
    const struct nw_runtime *runtime = require_chip(lua);
    luaL_checktype(lua, 1, LUA_TTABLE);
    nw_runtime_list_properties(runtime, set_property, lua);
    lua_newtable(lua);
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (nw_runtime_can_multiply(runtime, dtype)) {
            lua_pushstring(lua, dtype_names[dtype]);
            lua_rawseti(lua, -2, (lua_Integer)lua_rawlen(lua, -2) + 1);
        }
    }
    lua_setfield(lua, 1, "matrix_types");
    uint64_t hz = nw_runtime_get_core_hz(runtime);
    if (hz) {
        lua_pushnumber(lua, (double)hz / 1e9);
        lua_setfield(lua, 1, "clock_ghz");
    }
    if (lua_getmetatable(lua, 1)) { /* from now on, pairs sees a plain table */
        lua_pushnil(lua);
        lua_setfield(lua, -2, "__pairs");
    }
}

static int index_hw(lua_State *lua)
{
    lua_settop(lua, 2);
    fill_hw(lua);
    lua_pushvalue(lua, 2);
    return lua_rawget(lua, 1) == LUA_TNIL ? raise_missing_field(lua, "hw") : 1;
}

/* Its second upvalue is `pairs`. */
static int iterate_hw(lua_State *lua)
{
    fill_hw(lua);
    lua_pushvalue(lua, lua_upvalueindex(2));
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 3);
    return 3;
}

void register_hw_table(struct scenario *scenario)
{
    lua_State *lua = scenario->sandbox->lua;
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushlightuserdata(lua, scenario);
    lua_getglobal(lua, "pairs");
    luaL_setfuncs(lua, (const luaL_Reg[]){{"__index", index_hw}, {"__pairs", iterate_hw}, {}}, 2);
    lua_setmetatable(lua, -2);
    lua_setglobal(lua, "hw");
}
