/* Arguments of the functions of netlists and scenarios: values as text, and tables of options. */
#include <string.h>

#include "model/lua/sandbox/sandbox.h"

const char *nw_sandbox_format_integer(lua_Integer number, struct nw_value_text *buffer)
{
    char *first = buffer->text + sizeof(buffer->text) - 1;
    *first = '\0';
    lua_Unsigned magnitude = number < 0 ? -(lua_Unsigned)number : (lua_Unsigned)number;
    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (number < 0)
        *--first = '-';
    return first;
}

const char *nw_sandbox_format_value(lua_State *lua, int index, struct nw_value_text *buffer)
{
    switch (lua_type(lua, index)) {
    case LUA_TNUMBER: {
        int is_integer; /* 2^20 and 64 / 2 are floats in Lua */
        lua_Integer number = lua_tointegerx(lua, index, &is_integer);
        return is_integer ? nw_sandbox_format_integer(number, buffer) : luaL_tolstring(lua, index, nullptr);
    }
    case LUA_TSTRING: {
        size_t length;
        const char *text = lua_tolstring(lua, index, &length);
        return strlen(text) == length ? text : nullptr;
    }
    case LUA_TBOOLEAN:
        return lua_toboolean(lua, index) ? "true" : "false";
    default:
        return nullptr;
    }
}

const char *nw_sandbox_check_value(lua_State *lua, int index, const char *description, struct nw_value_text *buffer)
{
    const char *text = nw_sandbox_format_value(lua, index, buffer);
    if (!text && lua_type(lua, index) == LUA_TSTRING)
        luaL_error(lua, "%s must not contain a zero byte", description);
    if (!text)
        luaL_error(lua, "%s must be a number, a string or a boolean, not %s", description, luaL_typename(lua, index));
    return text;
}

static bool is_option(lua_State *lua, int key, const char *const *names)
{
    if (lua_type(lua, key) != LUA_TSTRING)
        return false;
    for (const char *key_text = lua_tostring(lua, key); *names; names++)
        if (!strcmp(key_text, *names))
            return true;
    return false;
}

/* Iterates in sorted order, so that every run reports the same one of several unknown keys. */
static void raise_unknown_option(lua_State *lua, int table, const char *const *names)
{
    nw_sandbox_push_keys(lua, table);
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) && is_option(lua, -1, names); i++)
        lua_pop(lua, 1);
    if (lua_type(lua, -1) != LUA_TSTRING)
        luaL_error(lua, "option keys must be strings, as in { %s = ... }", names[0]);
    struct nw_suggestion suggestion = {.input = lua_tostring(lua, -1)};
    for (; *names; names++)
        nw_suggestion_add_candidate(&suggestion, *names);
    luaL_error(lua, "unknown option '%s'%s", suggestion.input, suggestion.hint);
}

void nw_sandbox_check_options(lua_State *lua, int table, const char *const *names)
{
    table = lua_absindex(lua, table);
    luaL_checktype(lua, table, LUA_TTABLE);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
        if (!is_option(lua, -2, names))
            raise_unknown_option(lua, table, names);
}
