/* Ports, connect() and insert(). */
#include <string.h>

#include "model/lua/netlist/internal.h"

static constexpr int MAX_LINKS = 1 << 20;

/* connect() checks that the class has such a port. */
struct port_handle {
    const struct nw_instance *instance;
    char label[]; /* "name" or "name[index]" */
};

/* Pushes a port, and returns the buffer for its label of `length` characters. */
static char *push_port(lua_State *lua, const struct nw_instance *instance, size_t length)
{
    struct port_handle *port = lua_newuserdatauv(lua, sizeof(*port) + length + 1, 0);
    nw_set_handle_metatable(lua, NW_PORT_HANDLE);
    port->instance = instance;
    return port->label;
}

static int raise_missing_port_error(lua_State *lua, int index)
{
    return luaL_error(lua, "%s is an instance; expected one of its ports", luaL_tolstring(lua, index, nullptr));
}

/* instance.name */
static int index_instance(lua_State *lua)
{
    const struct nw_netlist *netlist = nw_loader_get(lua)->netlist;
    lua_rawgeti(lua, 1, NW_HANDLE_DATA);
    size_t index = (size_t)lua_tointeger(lua, -1), length;
    if (lua_type(lua, 2) != LUA_TSTRING || index >= netlist->instances.count)
        return raise_missing_port_error(lua, 1);
    const char *name = lua_tolstring(lua, 2, &length);
    memcpy(push_port(lua, netlist->instances.at[index], length), name, length + 1);
    return 1;
}

/* port[index] */
static int index_port(lua_State *lua)
{
    const struct port_handle *array = lua_touserdata(lua, 1);
    int is_integer;
    lua_Integer index = lua_tointegerx(lua, 2, &is_integer);
    if (!is_integer)
        return luaL_error(lua, "the index of %s.%s must be an integer", array->instance->path, array->label);
    struct nw_value_text buffer;
    const char *digits = nw_sandbox_format_integer(index, &buffer);
    char *label = push_port(lua, array->instance, strlen(array->label) + strlen(digits) + strlen("[]"));
    stpcpy(stpcpy(stpcpy(stpcpy(label, array->label), "["), digits), "]");
    return 1;
}

static int format_port_name(lua_State *lua)
{
    const struct port_handle *port = lua_touserdata(lua, 1);
    lua_pushfstring(lua, "%s.%s", port->instance->path, port->label);
    return 1;
}

/* Reads the port handle or path string at `index`. */
static struct nw_port_name check_port(lua_State *lua, const struct nw_loader *loader, int index)
{
    const struct port_handle *port = lua_touserdata(lua, index);
    if (port)
        return (struct nw_port_name){port->instance, port->label};
    if (nw_is_handle(lua, loader, index, NW_INSTANCE_HANDLE))
        raise_missing_port_error(lua, index);
    if (lua_type(lua, index) != LUA_TSTRING)
        luaL_typeerror(lua, index, "port");
    return (struct nw_port_name){.label = lua_tostring(lua, index)};
}

enum { FROM = 1, TO, OPTIONS };

static struct nw_raw_value read_option(lua_State *lua, const struct nw_loader *loader, const char *name,
                                       struct nw_value_text *buffer)
{
    if (lua_getfield(lua, OPTIONS, name) == LUA_TNIL)
        return (struct nw_raw_value){};
    return nw_loader_check_value(lua, loader, lua_gettop(lua), name, buffer);
}

static void check_link_count(lua_State *lua, const struct nw_loader *loader)
{
    if (loader->netlist->wires.count == MAX_LINKS)
        luaL_error(lua, "the link count of the netlist exceeds the maximum of %d", MAX_LINKS);
}

/* connect(from, to [, {latency=, depth=}]) */
static int declare_link(lua_State *lua)
{
    struct nw_loader *loader = nw_loader_get(lua);
    struct nw_port_name from = check_port(lua, loader, FROM), to = check_port(lua, loader, TO);
    struct nw_raw_value latency = {}, depth = {};
    struct nw_value_text latency_buffer, depth_buffer;
    if (!lua_isnoneornil(lua, OPTIONS)) {
        nw_sandbox_check_options(lua, OPTIONS, (const char *const[]){"depth", "latency", nullptr});
        latency = read_option(lua, loader, "latency", &latency_buffer);
        depth = read_option(lua, loader, "depth", &depth_buffer);
    }
    check_link_count(lua, loader);
    nw_netlist_add_wire(loader->netlist, nw_sandbox_get_caller(lua), from, to, latency, depth);
    nw_loader_check_error(lua, loader);
    nw_sandbox_reset_idle_limits(nw_sandbox_get(lua));
    return 0;
}

/* insert(from_port, input, output) */
static int insert_module(lua_State *lua)
{
    struct nw_loader *loader = nw_loader_get(lua);
    struct nw_port_name from = check_port(lua, loader, 1), input = check_port(lua, loader, 2),
                        output = check_port(lua, loader, 3);
    check_link_count(lua, loader);
    nw_netlist_splice_wire(loader->netlist, nw_sandbox_get_caller(lua), from, input, output);
    nw_loader_check_error(lua, loader);
    return 0;
}

const luaL_Reg nw_link_functions[] = {{"connect", declare_link}, {"insert", insert_module}, {}};
const luaL_Reg nw_instance_metamethods[] = {{"__index", index_instance}, {}};
const luaL_Reg nw_port_metamethods[] = {{"__index", index_port}, {"__tostring", format_port_name}, {}};
