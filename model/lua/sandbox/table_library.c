/* The functions of `table` that iterate over a list. A script controls a list's length through __len, and Lua's own
 * would iterate without checking the limits. Here each element counts as one step. */
#include <lualib.h>

#include "model/base/arith.h"
#include "model/lua/sandbox/internal.h"

enum { LIST = 1 };

static void count_step(lua_State *lua, lua_Unsigned *steps)
{
    if (++*steps % NW_STEPS_PER_HOOK == 0)
        nw_sandbox_run_hook(lua, nullptr);
}

static lua_Integer check_length(lua_State *lua)
{
    luaL_checktype(lua, LIST, LUA_TTABLE);
    return luaL_len(lua, LIST);
}

/* Lua's integers wrap around. */
static lua_Integer add_wrapping(lua_Integer index, lua_Unsigned distance)
{
    return (lua_Integer)((lua_Unsigned)index + distance);
}

/* Copies the elements from `first` to `last` into the table at `destination`, starting at its index `to`. */
static void copy_elements(lua_State *lua, lua_Integer first, lua_Integer last, int destination, lua_Integer to)
{
    if (last < first)
        return;
    lua_Unsigned span = (lua_Unsigned)last - (lua_Unsigned)first;
    if (span >=
        nw_sandbox_get(lua)->options.max_memory / sizeof(lua_Integer)) /* longer than any table that fits in memory */
        luaL_error(lua, "too many elements to move");
    if (to > LUA_MAXINTEGER - (lua_Integer)span)
        luaL_error(lua, "the destination range exceeds math.maxinteger");
    bool backwards = to > first && to <= last && lua_compare(lua, LIST, destination, LUA_OPEQ);
    for (lua_Unsigned copied_count = 0; copied_count <= span; count_step(lua, &copied_count)) {
        lua_Unsigned offset = backwards ? span - copied_count : copied_count;
        lua_geti(lua, LIST, add_wrapping(first, offset));
        lua_seti(lua, destination, add_wrapping(to, offset));
    }
}

static int table_move(lua_State *lua)
{
    enum { FIRST = 2, LAST, TO, DESTINATION };
    int destination = lua_isnoneornil(lua, DESTINATION) ? LIST : DESTINATION;
    luaL_checktype(lua, LIST, LUA_TTABLE);
    lua_Integer first = luaL_checkinteger(lua, FIRST), last = luaL_checkinteger(lua, LAST);
    lua_Integer to = luaL_checkinteger(lua, TO);
    luaL_checktype(lua, destination, LUA_TTABLE);
    copy_elements(lua, first, last, destination, to);
    lua_settop(lua, destination);
    return 1;
}

/* Returns the second argument, which must be from 1 to `length` + 1. */
static lua_Integer check_index(lua_State *lua, lua_Integer length)
{
    lua_Integer index = luaL_checkinteger(lua, 2);
    luaL_argcheck(lua, index >= 1 && index - 1 <= length, 2, "position out of bounds");
    return index;
}

static int table_insert(lua_State *lua)
{
    lua_Integer length = check_length(lua), index = add_wrapping(length, 1);
    if (lua_gettop(lua) == 3) {
        index = check_index(lua, length);
        copy_elements(lua, index, length, LIST, add_wrapping(index, 1));
    } else if (lua_gettop(lua) != 2) {
        return luaL_error(lua, "wrong number of arguments to 'insert'");
    }
    lua_seti(lua, LIST, index);
    return 0;
}

static int table_remove(lua_State *lua)
{
    lua_Integer length = check_length(lua);
    lua_Integer index = luaL_optinteger(lua, 2, length) == length ? length : check_index(lua, length);
    lua_geti(lua, LIST, index);
    if (index < length)
        copy_elements(lua, index + 1, length, LIST, index);
    lua_pushnil(lua);
    lua_seti(lua, LIST, index < length ? length : index);
    return 1;
}

static void add_element(lua_State *lua, luaL_Buffer *text, lua_Integer index)
{
    lua_geti(lua, LIST, index);
    if (lua_isinteger(lua, -1)) {
        struct nw_value_text buffer;
        const char *digits = nw_sandbox_format_integer(lua_tointeger(lua, -1), &buffer);
        lua_pop(lua, 1);
        luaL_addstring(text, digits);
    } else if (lua_isstring(lua, -1)) {
        luaL_addvalue(text);
    } else {
        luaL_error(lua, "invalid value (%s) at index %I in table for 'concat'", luaL_typename(lua, -1), index);
    }
}

static int table_concat(lua_State *lua)
{
    enum { SEPARATOR = 2, FIRST, LAST };
    lua_Integer length = check_length(lua);
    size_t separator_bytes;
    const char *separator = luaL_optlstring(lua, SEPARATOR, "", &separator_bytes);
    lua_Integer first = luaL_optinteger(lua, FIRST, 1), last = luaL_optinteger(lua, LAST, length);
    luaL_Buffer text;
    luaL_buffinit(lua, &text);
    lua_Unsigned span = (lua_Unsigned)last - (lua_Unsigned)first;
    for (lua_Unsigned offset = 0; first <= last && offset <= span; count_step(lua, &offset)) {
        luaL_addlstring(&text, separator, offset ? separator_bytes : 0);
        add_element(lua, &text, add_wrapping(first, offset));
    }
    luaL_pushresult(&text);
    return 1;
}

/* A sort's stack: its arguments, then the two lists between which it merges. */
enum { SORT_LESS = 2, SORT_FROM, SORT_TO };

static bool is_element_less(lua_State *lua, lua_Integer a, lua_Integer b)
{
    lua_pushvalue(lua, SORT_LESS);
    lua_rawgeti(lua, SORT_FROM, a);
    lua_rawgeti(lua, SORT_FROM, b);
    bool has_comparator = !lua_isnil(lua, SORT_LESS);
    if (has_comparator)
        lua_call(lua, 2, 1);
    bool is_less = has_comparator ? lua_toboolean(lua, -1) : lua_compare(lua, -2, -1, LUA_OPLT);
    lua_settop(lua, SORT_TO);
    return is_less;
}

/* Merges the two runs of `run_length` elements that begin at `start`. `end` is one past the list's last index. */
static void merge_runs(lua_State *lua, lua_Integer start, lua_Integer run_length, lua_Integer end, lua_Unsigned *steps)
{
    lua_Integer middle = (lua_Integer)nw_min(start + run_length, end),
                stop = (lua_Integer)nw_min(middle + run_length, end);
    for (lua_Integer left = start, right = middle, to = start; to < stop; to++, count_step(lua, steps)) {
        bool from_right = left == middle || (right < stop && is_element_less(lua, right, left));
        lua_rawgeti(lua, SORT_FROM, from_right ? right++ : left++);
        lua_rawseti(lua, SORT_TO, to);
    }
}

/* A stable merge sort. Lua's quicksort seeds its pivots from the clock. */
static int table_sort(lua_State *lua)
{
    lua_Integer count = check_length(lua);
    if (!lua_isnoneornil(lua, SORT_LESS))
        luaL_checktype(lua, SORT_LESS, LUA_TFUNCTION);
    lua_settop(lua, SORT_LESS);
    luaL_argcheck(lua, count >= 0 && count < INT_MAX, LIST, "list too long");
    lua_createtable(lua, (int)count, 0);
    lua_createtable(lua, (int)count, 0);
    lua_Unsigned steps = 0;
    for (lua_Integer i = 1; i <= count; i++, count_step(lua, &steps)) {
        lua_geti(lua, LIST, i);
        lua_rawseti(lua, SORT_FROM, i);
    }
    for (lua_Integer run_length = 1; run_length < count; run_length *= 2, lua_rotate(lua, SORT_FROM, 1))
        for (lua_Integer start = 1; start <= count; start += 2 * run_length)
            merge_runs(lua, start, run_length, count + 1, &steps);
    for (lua_Integer i = 1; i <= count; i++, count_step(lua, &steps)) {
        lua_rawgeti(lua, SORT_FROM, i);
        lua_seti(lua, LIST, i);
    }
    return 0;
}

void nw_sandbox_open_table_library(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"concat", table_concat}, {"insert", table_insert}, {"move", table_move},
        {"remove", table_remove}, {"sort", table_sort},     {},
    };
    lua_getglobal(lua, LUA_TABLIBNAME);
    luaL_setfuncs(lua, functions, 0);
    lua_pop(lua, 1);
}
