/* clock(), scope() and add(). NW_HANDLE_DATA is a scope's clock, or an instance's index. */
#include <string.h>

#include "model/lua/netlist/internal.h"

/* clock(name, frequency) */
static int declare_clock(lua_State *lua)
{
    struct nw_loader *loader = nw_loader_get(lua);
    lua_settop(lua, 2);
    const char *name = luaL_checkstring(lua, 1);
    struct nw_value_text buffer;
    struct nw_raw_value frequency = nw_loader_check_value(lua, loader, 2, "a clock's frequency", &buffer);
    const struct nw_clock_spec *clock =
        nw_netlist_add_clock(loader->netlist, nw_sandbox_get_caller(lua), name, frequency);
    if (!clock)
        return nw_sandbox_raise_error(lua, &loader->netlist->error);
    nw_push_handle(lua, NW_CLOCK_HANDLE, 1, 2);
    lua_pushliteral(lua, "hz");
    lua_pushinteger(lua, (lua_Integer)clock->frequency.value);
    lua_rawset(lua, -3);
    return 1;
}

/* Returns the clock whose handle or name is at `index`. May push that name. */
static const struct nw_clock_spec *check_clock(lua_State *lua, const struct nw_loader *loader, int index)
{
    if (nw_is_handle(lua, loader, index, NW_CLOCK_HANDLE)) {
        lua_rawgeti(lua, index, NW_HANDLE_NAME);
        index = -1;
    }
    if (lua_type(lua, index) != LUA_TSTRING)
        luaL_error(lua, "expected a clock, as clock() returns, but got %s", luaL_typename(lua, index));
    const char *name = lua_tostring(lua, index);
    NW_EACH (clock, &loader->netlist->clocks)
        if (!strcmp((*clock)->name, name))
            return *clock;
    struct nw_suggestion suggestion = {.input = name};
    NW_EACH (clock, &loader->netlist->clocks)
        nw_suggestion_add_candidate(&suggestion, (*clock)->name);
    luaL_error(lua, "there is no clock '%s'%s", name, suggestion.hint);
    return nullptr;
}

static const struct nw_class *check_class(lua_State *lua, const struct nw_loader *loader, int index)
{
    const char *name = luaL_checkstring(lua, index);
    for (const struct nw_class *const *candidate = loader->classes; *candidate; candidate++)
        if ((*candidate)->name[0] == name[0] && !strcmp((*candidate)->name, name))
            return *candidate;
    struct nw_suggestion suggestion = {.input = name};
    for (const struct nw_class *const *candidate = loader->classes; *candidate; candidate++)
        nw_suggestion_add_candidate(&suggestion, (*candidate)->name);
    luaL_error(lua, "there is no class '%s'%s A class of your own needs --plugin.", name,
               *suggestion.hint ? suggestion.hint : ".");
    return nullptr;
}

/* scope(name [, clock]) */
static int declare_scope(lua_State *lua)
{
    lua_settop(lua, 2);
    luaL_checkstring(lua, 1);
    if (!lua_isnil(lua, 2))
        check_clock(lua, nw_loader_get(lua), 2);
    nw_push_handle(lua, NW_SCOPE_HANDLE, 1, 2);
    lua_pushvalue(lua, 2);
    lua_rawseti(lua, -2, NW_HANDLE_DATA);
    return 1;
}

/* The fast path: sets the parameters in lua_next order, which differs between runs. Returns false at any error. */
static bool try_set_params(lua_State *lua, const struct nw_loader *loader, int table, struct nw_instance *instance)
{
    int key = lua_gettop(lua) + 1;
    for (lua_pushnil(lua); lua_next(lua, table); lua_settop(lua, key)) {
        struct nw_value_text buffer;
        struct nw_raw_value given = nw_loader_read_value(lua, loader, key + 1, &buffer);
        if (!given.text || lua_type(lua, key) != LUA_TSTRING ||
            !nw_netlist_set_param(loader->netlist, instance->location, instance, lua_tostring(lua, key), given))
            return false;
    }
    return true;
}

/* Repeats that in sorted key order, so that every run raises the same one of several errors. */
static void raise_param_error(lua_State *lua, const struct nw_loader *loader, int table, struct nw_instance *instance)
{
    loader->netlist->error = (struct nw_error){};
    lua_Integer count = nw_sandbox_push_keys(lua, table);
    int keys = lua_gettop(lua);
    for (lua_Integer i = 1; i <= count; i++, lua_settop(lua, keys)) {
        if (lua_rawgeti(lua, keys, i) != LUA_TSTRING)
            luaL_error(lua, "the parameters of %s must have string keys, as in { name = value }", instance->path);
        const char *name = lua_tostring(lua, -1);
        lua_rawget(lua, table);
        struct nw_value_text buffer;
        nw_netlist_set_param(loader->netlist, instance->location, instance, name,
                             nw_loader_check_value(lua, loader, keys + 1, name, &buffer));
        nw_loader_check_error(lua, loader);
    }
}

/* add(class, path, params, clock) */
static int declare_instance(lua_State *lua)
{
    enum { CLASS = 1, PATH, PARAMS, CLOCK };
    struct nw_loader *loader = nw_loader_get(lua);
    lua_settop(lua, CLOCK);
    const struct nw_class *class = check_class(lua, loader, CLASS);
    const char *path = luaL_checkstring(lua, PATH);
    if (lua_isnil(lua, CLOCK))
        return luaL_error(lua, "%s has no clock: pass one to its scope, or to add() after the parameters", path);
    struct nw_instance *instance = nw_netlist_add_instance(loader->netlist, nw_sandbox_get_caller(lua), class, path,
                                                           check_clock(lua, loader, CLOCK));
    if (!instance)
        return nw_sandbox_raise_error(lua, &loader->netlist->error);
    nw_sandbox_reset_idle_limits(nw_sandbox_get(lua));
    if (!lua_isnil(lua, PARAMS)) {
        if (!lua_istable(lua, PARAMS) || nw_is_handle(lua, loader, PARAMS, NW_CLOCK_HANDLE))
            return luaL_error(lua, "the parameters of %s must be a table, as in { name = value }", path);
        if (!try_set_params(lua, loader, PARAMS, instance))
            raise_param_error(lua, loader, PARAMS, instance);
    }
    nw_push_handle(lua, NW_INSTANCE_HANDLE, PATH, 2);
    lua_pushinteger(lua, instance->index);
    lua_rawseti(lua, -2, NW_HANDLE_DATA);
    return 1;
}

/* Converts the arguments of a scope's method into those of the global function: prefixes the name at `name_index`
 * with the scope's path, defaults the clock at `clock_index` to the scope's, and removes the scope. */
static void apply_scope(lua_State *lua, const char *method, int name_index, int clock_index)
{
    if (!nw_is_handle(lua, nw_loader_get(lua), 1, NW_SCOPE_HANDLE))
        luaL_error(lua, "write scope:%s(...), with a colon", method);
    lua_settop(lua, clock_index);
    luaL_checkstring(lua, name_index);
    lua_rawgeti(lua, 1, NW_HANDLE_NAME);
    lua_pushliteral(lua, ".");
    lua_pushvalue(lua, name_index);
    lua_concat(lua, 3);
    lua_replace(lua, name_index);
    if (lua_isnil(lua, clock_index)) {
        lua_rawgeti(lua, 1, NW_HANDLE_DATA);
        lua_replace(lua, clock_index);
    }
    lua_remove(lua, 1);
}

static int declare_nested_scope(lua_State *lua)
{
    apply_scope(lua, "scope", 2, 3);
    return declare_scope(lua);
}

static int declare_scoped_instance(lua_State *lua)
{
    apply_scope(lua, "add", 3, 5);
    return declare_instance(lua);
}

const luaL_Reg nw_instance_functions[] = {
    {"add", declare_instance}, {"clock", declare_clock}, {"scope", declare_scope}, {}};
const luaL_Reg nw_scope_methods[] = {{"add", declare_scoped_instance}, {"scope", declare_nested_scope}, {}};
