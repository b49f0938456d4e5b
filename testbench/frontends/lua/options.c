#include "testbench/frontends/lua/options.h"

constexpr int MAX_OPTIONS = 24; /* of one call */

static void check_names(lua_State *lua, int table, const enum option *known)
{
    const char *names[OPTION_COUNT] = {};
    for (size_t i = 0; known[i]; i++)
        names[i] = option_names[known[i]];
    nw_sandbox_check_options(lua, table, names);
}

/* Those that the table has through its metatable. */
static void read_inherited_options(struct options *options, const enum option *known)
{
    for (; *known; known++) {
        if (options->indexes[*known])
            continue;
        if (lua_getfield(options->lua, options->table, option_names[*known]) == LUA_TNIL)
            lua_pop(options->lua, 1);
        else
            options->indexes[*known] = (uint8_t)lua_gettop(options->lua);
    }
}

struct options read_options(lua_State *lua, int table, const enum option *known)
{
    const void *const *names = get_scenario(lua)->names.options;
    struct options options = {.lua = lua, .table = table};
    luaL_checktype(lua, table, LUA_TTABLE);
    luaL_checkstack(lua, MAX_OPTIONS + LUA_MINSTACK, nullptr);
    int top = lua_gettop(lua);
    for (lua_pushnil(lua); lua_next(lua, table); lua_insert(lua, ++top)) {
        const void *key = lua_topointer(lua, -2);
        const enum option *option = known;
        while (*option && names[*option] != key)
            option++;
        if (*option) {
            options.indexes[*option] = (uint8_t)(top + 1);
        } else {
            check_names(lua, table, known);
            luaL_error(lua, "an option's name may not hold a zero byte");
        }
    }
    if (lua_getmetatable(lua, table))
        read_inherited_options(&options, known);
    return options;
}

struct options check_options(lua_State *lua, int table, const enum option *known)
{
    check_argument_count(lua, table);
    if (!lua_isnoneornil(lua, table))
        return read_options(lua, table, known);
    lua_settop(lua, table); /* a missing argument must not be taken for what is pushed later */
    return (struct options){.lua = lua, .table = table};
}

size_t get_option_length(const struct options *options, enum option option)
{
    int index = options->indexes[option];
    return index && lua_istable(options->lua, index) ? lua_rawlen(options->lua, index) : 0;
}
