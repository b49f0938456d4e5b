/* dump(address, n, dtype [, label]) waits for every pipe, loads the elements, and prints them. */
#include "testbench/frontends/lua/dump.h"

constexpr int64_t MAX_DUMP_ELEMENTS = 1 << 16;
constexpr int64_t ELEMENTS_PER_LINE = 8;

/* The stack of a call. The value of the last load follows these. */
enum { ADDRESS = 1, COUNT, DTYPE, LABEL, LINE };

/* Appends the value at the top of the stack, which is element `index`, to the line. Prints the line once it is full. */
static void append_element(lua_State *lua, int64_t index, int64_t count)
{
    if (index % ELEMENTS_PER_LINE == 0)
        lua_pushfstring(lua, "%s[%I]:", lua_tostring(lua, LABEL), (lua_Integer)index);
    else
        lua_pushvalue(lua, LINE);
    char text[32];
    if (lua_isinteger(lua, LINE + 1))
        snprintf(text, sizeof(text), dtype_is_unsigned(check_dtype(lua, DTYPE)) ? " %llu" : " %lld",
                 lua_tointeger(lua, LINE + 1));
    else
        snprintf(text, sizeof(text), " %.*g", check_dtype(lua, DTYPE) == DTYPE_F32 ? 9 : 5,
                 lua_tonumber(lua, LINE + 1));
    lua_pushstring(lua, text);
    lua_concat(lua, 2);
    lua_replace(lua, LINE);
    if ((index + 1) % ELEMENTS_PER_LINE == 0 || index + 1 == count) {
        lua_getglobal(lua, "print");
        lua_pushvalue(lua, LINE);
        lua_call(lua, 1, 0);
    }
}

/* `index` is the number of elements that have been loaded. */
static int continue_dump(lua_State *lua, int, lua_KContext index)
{
    int64_t count = lua_tointeger(lua, COUNT);
    if (index)
        append_element(lua, index - 1, count);
    lua_settop(lua, LINE);
    if (index == count)
        return 0;
    struct nw_access access = {.op = OP_LD, .dtype = check_dtype(lua, DTYPE)};
    access.address = check_address(lua, ADDRESS) + index * dtype_get_bytes(access.dtype);
    check_status(lua, nw_issue_access(get_scenario(lua)->core, get_call_site(lua), &access));
    return lua_yieldk(lua, 0, index + 1, continue_dump);
}

enum nw_status issue_dump(const struct call *call)
{
    lua_State *lua = call->lua;
    check_address(lua, ADDRESS);
    int64_t count = (int64_t)check_range(lua, COUNT, "the number of elements", 1, MAX_DUMP_ELEMENTS);
    check_addressable_dtype(lua, DTYPE);
    if (nw_is_in_vector_function(call->core))
        luaL_error(lua, "dump cannot be called within a vector function");
    const char *label = luaL_optstring(lua, LABEL, "dump");
    lua_settop(lua, LINE);
    lua_pushstring(lua, label);
    lua_replace(lua, LABEL);
    lua_pushinteger(lua, count);
    lua_replace(lua, COUNT);
    check_status(lua, nw_runtime_get_target(get_scenario(lua)->runtime) == NW_TARGET_MLU
                          ? nw_issue_without_operands(call->core, call->site, OP_SYNC)
                          : nw_issue_pipe_barrier(call->core, call->site, PIPE_ALL));
    lua_yieldk(lua, 0, 0, continue_dump); /* does not return */
    return NW_STATUS_OK;
}
