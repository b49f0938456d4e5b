/* Declarations shared by the files that implement a netlist's Lua functions. Clocks, scopes, instances, ports and
 * marked values are represented in Lua as handles. */
#pragma once

#include "model/lua/netlist/netlist_file.h"

/* A port is a userdata, the only kind that a netlist can obtain. The other handles are tables. */
enum nw_handle_kind {
    NW_CLOCK_HANDLE,
    NW_SCOPE_HANDLE,
    NW_INSTANCE_HANDLE,
    NW_PORT_HANDLE,
    NW_MARKED_HANDLE,
    NW_HANDLE_KIND_COUNT
};

/* Keys of a table handle: its name and its kind-specific data. They cannot collide with a port index. */
enum { NW_HANDLE_NAME = INT_MIN, NW_HANDLE_DATA, NW_HANDLE_ORIGIN };

/* The value that set() assigned to a param that is not declared yet. */
struct nw_default_override {
    const char *name;
    struct nw_raw_value given;
    struct nw_location location;
    bool used;
};

struct nw_loader {
    struct nw_netlist *netlist;
    const struct nw_class *const *classes;
    struct nw_overrides params; /* parallel to the caller's overrides, without the prefix "chip." */
    NW_VEC(struct nw_default_override) defaults;
    const void *metatables[NW_HANDLE_KIND_COUNT];
};

/* Each function's upvalues are the metatable of each kind of handle, and then the loader. */
static inline struct nw_loader *nw_loader_get(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(NW_HANDLE_KIND_COUNT + 1));
}

/* Raises the netlist's error, if it has one. */
static inline void nw_loader_check_error(lua_State *lua, const struct nw_loader *loader)
{
    if (nw_has_error(&loader->netlist->error))
        nw_sandbox_raise_error(lua, &loader->netlist->error);
}

static inline bool nw_is_handle(lua_State *lua, const struct nw_loader *loader, int index, enum nw_handle_kind kind)
{
    if (!lua_getmetatable(lua, index))
        return false;
    bool matches = lua_topointer(lua, -1) == loader->metatables[kind];
    lua_pop(lua, 1);
    return matches;
}

/* Sets the metatable of `kind` on the value on top of the stack. */
static inline void nw_set_handle_metatable(lua_State *lua, enum nw_handle_kind kind)
{
    lua_pushvalue(lua, lua_upvalueindex((int)kind + 1));
    lua_setmetatable(lua, -2);
}

/* Pushes a table handle with capacity for `slot_count` fields, named by the string at `name_index`. */
static inline void nw_push_handle(lua_State *lua, enum nw_handle_kind kind, int name_index, int slot_count)
{
    lua_createtable(lua, 0, slot_count);
    lua_pushvalue(lua, name_index);
    lua_rawseti(lua, -2, NW_HANDLE_NAME);
    nw_set_handle_metatable(lua, kind);
}

/* Reads the plain or marked value at the absolute `index`. Its strings are in `buffer` or on the stack. For a value
 * of another type, the first returns a null `text`, and the second raises an error that names `description`. */
struct nw_raw_value nw_loader_read_value(lua_State *lua, const struct nw_loader *loader, int index,
                                         struct nw_value_text *buffer);
struct nw_raw_value nw_loader_check_value(lua_State *lua, const struct nw_loader *loader, int index,
                                          const char *description, struct nw_value_text *buffer);

/* Globals, and then the methods of handles. */
extern const luaL_Reg nw_value_functions[], nw_instance_functions[], nw_link_functions[];
extern const luaL_Reg nw_scope_methods[], nw_instance_metamethods[], nw_port_metamethods[];
