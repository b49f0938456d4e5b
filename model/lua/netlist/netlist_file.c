/* Loads a netlist file: registers the netlist functions in the sandbox, runs the file, and applies the overrides. */
#include <stdlib.h>
#include <string.h>

#include "model/lua/netlist/internal.h"

static int get_handle_name(lua_State *lua)
{
    lua_rawgeti(lua, 1, NW_HANDLE_NAME);
    return 1;
}

static int reject_assignment(lua_State *lua)
{
    return luaL_error(lua, "cannot assign to a field of %s: parameters go to add(), and links to connect()",
                      luaL_tolstring(lua, 1, nullptr));
}

/* Registers `functions` in the table at `index`. Their upvalues are at the bottom of the stack. */
static void set_functions(lua_State *lua, int index, const luaL_Reg *functions)
{
    lua_pushvalue(lua, index);
    for (int i = 1; i <= NW_HANDLE_KIND_COUNT + 1; i++)
        lua_pushvalue(lua, i);
    luaL_setfuncs(lua, functions, NW_HANDLE_KIND_COUNT + 1);
    lua_pop(lua, 1);
}

static void open_netlist_library(lua_State *lua, struct nw_loader *loader)
{
    static const char *const kind_names[NW_HANDLE_KIND_COUNT] = {"clock", "scope", "instance", "port", "marked"};
    static const luaL_Reg common_metamethods[] = {
        {"__tostring", get_handle_name}, {"__newindex", reject_assignment}, {"__metatable", nullptr}, {}};
    lua_settop(lua, 0);
    for (int kind = 0; kind < NW_HANDLE_KIND_COUNT; kind++) {
        lua_newtable(lua);
        loader->metatables[kind] = lua_topointer(lua, -1);
        luaL_setfuncs(lua, common_metamethods, 0);
        lua_pushstring(lua, kind_names[kind]);
        lua_setfield(lua, -2, "__name");
    }
    lua_pushlightuserdata(lua, loader);
    set_functions(lua, NW_INSTANCE_HANDLE + 1, nw_instance_metamethods);
    set_functions(lua, NW_PORT_HANDLE + 1, nw_port_metamethods);
    luaL_getsubtable(lua, NW_SCOPE_HANDLE + 1, "__index");
    set_functions(lua, -1, nw_scope_methods);
    lua_pushglobaltable(lua);
    set_functions(lua, -1, nw_value_functions);
    set_functions(lua, -1, nw_instance_functions);
    set_functions(lua, -1, nw_link_functions);
    lua_settop(lua, 0);
}

const char *nw_netlist_get_param_name(const char *name)
{
    static const char prefix[] = "chip.";
    name += strncmp(name, prefix, strlen(prefix)) ? 0 : strlen(prefix);
    return strchr(name, '.') ? nullptr : name;
}

bool nw_netlist_override_modules(struct nw_netlist *netlist, struct nw_overrides overrides)
{
    NW_EACH (override, &overrides) {
        if (nw_netlist_get_param_name(override->name) || nw_has_error(&netlist->error))
            continue;
        char *option = nw_format("--set %s=%s", override->name, override->text);
        override->used = nw_netlist_override_param(netlist, (struct nw_location){option, 0}, override->name,
                                                   (struct nw_raw_value){override->text, NW_OVERRIDDEN, nullptr});
        free(option);
    }
    return !nw_has_error(&netlist->error);
}

bool nw_netlist_load(struct nw_netlist *netlist, struct nw_sandbox *sandbox, const char *path,
                     const struct nw_class *const *classes, struct nw_overrides overrides)
{
    struct nw_override *params = nw_arena_alloc(&sandbox->arena, overrides.count, sizeof(*params));
    for (size_t i = 0; i < overrides.count; i++) {
        const char *name = nw_netlist_get_param_name(overrides.at[i].name);
        params[i] = (struct nw_override){name ? name : "", overrides.at[i].text, false};
    }
    struct nw_loader loader = {.netlist = netlist, .classes = classes, .params = {params, overrides.count}};
    open_netlist_library(sandbox->lua, &loader);

    /* The sandbox's message contains the netlist's, and may add the calling line in the main file. */
    struct nw_error error = {};
    if (!nw_sandbox_run_file(sandbox, path, &error))
        netlist->error = error;
    else if (!netlist->instances.count)
        nw_fail_at(&netlist->error, (struct nw_location){path, 0}, "the netlist adds no instance");
    NW_EACH (default_override, &loader.defaults)
        if (!default_override->used)
            nw_fail_at(&netlist->error, default_override->location, "no param '%s' is declared after this set()",
                       default_override->name);
    free(loader.defaults.at);

    for (size_t i = 0; i < overrides.count; i++)
        overrides.at[i].used |= params[i].used;
    return nw_netlist_override_modules(netlist, overrides);
}
