/* Values and their origins: published() and the other marks, param() and set(). NW_HANDLE_DATA of a marked value is
 * its source. */
#include <string.h>

#include "model/lua/netlist/internal.h"

/* Replaces the marked value at `index` with the plain value, and returns its origin. Pushes its source. */
static struct nw_raw_value unwrap_marked_value(lua_State *lua, const struct nw_loader *loader, int index)
{
    struct nw_raw_value given = {};
    if (!nw_is_handle(lua, loader, index, NW_MARKED_HANDLE))
        return given;
    lua_rawgeti(lua, index, NW_HANDLE_DATA);
    given.source = lua_tostring(lua, -1);
    lua_rawgeti(lua, index, NW_HANDLE_ORIGIN);
    given.origin = (enum nw_origin)((lua_Unsigned)lua_tointeger(lua, -1) % (NW_OVERRIDDEN + 1));
    lua_getfield(lua, index, "value");
    lua_copy(lua, -1, index);
    lua_pop(lua, 2);
    return given;
}

struct nw_raw_value nw_loader_read_value(lua_State *lua, const struct nw_loader *loader, int index,
                                         struct nw_value_text *buffer)
{
    struct nw_raw_value given = unwrap_marked_value(lua, loader, index);
    given.text = nw_sandbox_format_value(lua, index, buffer);
    return given;
}

struct nw_raw_value nw_loader_check_value(lua_State *lua, const struct nw_loader *loader, int index,
                                          const char *description, struct nw_value_text *buffer)
{
    struct nw_raw_value given = unwrap_marked_value(lua, loader, index);
    given.text = nw_sandbox_check_value(lua, index, description, buffer);
    return given;
}

static int push_marked_value(lua_State *lua, enum nw_origin origin)
{
    enum { VALUE = 1, SOURCE };
    lua_settop(lua, SOURCE);
    if (origin == NW_PUBLISHED || origin == NW_FITTED || !lua_isnil(lua, SOURCE))
        luaL_checkstring(lua, SOURCE);
    nw_loader_check_value(lua, nw_loader_get(lua), VALUE, "a marked value", &(struct nw_value_text){});
    lua_pushstring(lua, nw_origin_names[origin]);
    nw_push_handle(lua, NW_MARKED_HANDLE, lua_gettop(lua), 4);
    lua_pushvalue(lua, SOURCE);
    lua_rawseti(lua, -2, NW_HANDLE_DATA);
    lua_pushinteger(lua, origin);
    lua_rawseti(lua, -2, NW_HANDLE_ORIGIN);
    lua_pushliteral(lua, "value");
    lua_pushvalue(lua, VALUE);
    lua_rawset(lua, -3);
    return 1;
}

static int mark_assumed(lua_State *lua)
{
    return push_marked_value(lua, NW_ASSUMED);
}

static int mark_published(lua_State *lua)
{
    return push_marked_value(lua, NW_PUBLISHED);
}

static int mark_fitted(lua_State *lua)
{
    return push_marked_value(lua, NW_FITTED);
}

static int mark_overridden(lua_State *lua)
{
    return push_marked_value(lua, NW_OVERRIDDEN);
}

/* A param is typed by its default, so the new default keeps the type at `index` if `text` can be parsed as that. */
static void replace_default(lua_State *lua, int index, const char *text)
{
    bool enabled;
    if (lua_isboolean(lua, index) && nw_switch_parse(text, &enabled, &(struct nw_error){}))
        lua_pushboolean(lua, enabled);
    else if (lua_type(lua, index) != LUA_TNUMBER || !lua_stringtonumber(lua, text))
        lua_pushstring(lua, text);
    else if (!lua_isinteger(lua, index))
        lua_pushnumber(lua, lua_tonumber(lua, -1));
    lua_replace(lua, index);
}

/* set(name, value) */
static int set_value(lua_State *lua)
{
    struct nw_loader *loader = nw_loader_get(lua);
    lua_settop(lua, 2);
    const char *name = luaL_checkstring(lua, 1), *param = nw_netlist_get_param_name(name);
    struct nw_value_text buffer;
    struct nw_raw_value given = nw_loader_check_value(lua, loader, 2, name, &buffer);
    if (param)
        nw_push(&loader->defaults, (struct nw_default_override){nw_arena_copy_string(&loader->netlist->arena, param),
                                                                nw_netlist_copy_value(loader->netlist, given),
                                                                nw_sandbox_get_caller(lua), false});
    else
        nw_netlist_override_param(loader->netlist, nw_sandbox_get_caller(lua), name, given);
    nw_loader_check_error(lua, loader);
    return 0;
}

/* param(name, default, help, limits) */
static int declare_param(lua_State *lua)
{
    struct nw_loader *loader = nw_loader_get(lua);
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    lua_settop(lua, 4);
    struct nw_raw_value default_value = unwrap_marked_value(lua, loader, 2);
    NW_EACH (default_override, &loader->defaults) {
        if (!strcmp(default_override->name, luaL_checkstring(lua, 1))) {
            default_override->used = true;
            default_value = default_override->given;
            replace_default(lua, 2, default_value.text);
        }
    }
    const char *source = default_value.source ? nw_arena_copy_string(&sandbox->arena, default_value.source) : nullptr;
    size_t param_index = sandbox->params.count;
    nw_sandbox_declare_param(lua, loader->params);
    if (sandbox->params.count > param_index) {
        sandbox->params.at[param_index].origin = default_value.origin;
        sandbox->params.at[param_index].source = source;
    }
    return 1;
}

const luaL_Reg nw_value_functions[] = {
    {"assumed", mark_assumed},
    {"fitted", mark_fitted},
    {"overridden", mark_overridden},
    {"param", declare_param},
    {"published", mark_published},
    {"set", set_value},
    {},
};
