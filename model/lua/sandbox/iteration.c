/* pairs and next with a deterministic order. That of Lua's own depends on addresses and on the clock.
 *
 * The order is numbers, strings and booleans, each ascending, then objects in creation order. */
#include <stdlib.h>
#include <string.h>

#include "model/base/arith.h"
#include "model/lua/sandbox/internal.h"

enum key_rank { NUMBER, STRING, BOOLEAN, OBJECT, BUILTIN };

struct sort_key {
    enum key_rank rank;
    lua_Number number;
    lua_Integer integer; /* breaks ties between equal `number`s */
    const char *text;
    size_t length;
    lua_Integer original_index; /* in the order of lua_next */
};

/* `text` is valid as long as the value at `index`. */
static struct sort_key make_sort_key(lua_State *lua, int index)
{
    struct sort_key key = {.rank = OBJECT, .text = ""};
    switch (lua_type(lua, index)) {
    case LUA_TNUMBER:
        return (struct sort_key){NUMBER, lua_tonumber(lua, index), lua_tointeger(lua, index), .text = ""};
    case LUA_TSTRING:
        key.rank = STRING;
        key.text = lua_tolstring(lua, index, &key.length);
        return key;
    case LUA_TBOOLEAN:
        return (struct sort_key){BOOLEAN, lua_toboolean(lua, index), .text = ""};
    default:
        key.integer = (lua_Integer)nw_sandbox_get_serial(lua, index);
        if (key.integer)
            return key;
        /* Only C functions remain, whose relative addresses are the same in every run. */
        return (struct sort_key){BUILTIN, .integer = (lua_Integer)(uintptr_t)lua_topointer(lua, index), .text = ""};
    }
}

static int compare_keys(const void *a, const void *b)
{
    const struct sort_key *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    if (x->rank == STRING) {
        int comparison = memcmp(x->text, y->text, nw_min(x->length, y->length));
        return comparison ? comparison : (x->length > y->length) - (x->length < y->length);
    }
    if (x->number != y->number)
        return x->number < y->number ? -1 : 1;
    return (x->integer > y->integer) - (x->integer < y->integer);
}

static int compare_values(lua_State *lua, int a, int b)
{
    struct sort_key x = make_sort_key(lua, a), y = make_sort_key(lua, b);
    return compare_keys(&x, &y);
}

/* Replaces the list on top of the stack with its sorted copy. */
static void sort_keys(lua_State *lua, lua_Integer count)
{
    int list = lua_gettop(lua);
    struct sort_key *keys = lua_newuserdatauv(lua, (size_t)count * sizeof(*keys), 0);
    for (lua_Integer i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, list, i + 1);
        keys[i] = make_sort_key(lua, -1);
        keys[i].original_index = i + 1;
    }
    qsort(keys, (size_t)count, sizeof(*keys), compare_keys);
    lua_createtable(lua, (int)count, 0);
    for (lua_Integer i = 0; i < count; i++) {
        lua_rawgeti(lua, list, keys[i].original_index);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_replace(lua, list);
    lua_pop(lua, 1);
}

lua_Integer nw_sandbox_push_keys(lua_State *lua, int table)
{
    table = lua_absindex(lua, table);
    lua_Integer count = 0;
    bool in_order = true;
    lua_createtable(lua, 4, 0);
    for (lua_pushnil(lua); lua_next(lua, table); lua_rawseti(lua, -3, count)) {
        count++;
        in_order = in_order && lua_isinteger(lua, -2) && lua_tointeger(lua, -2) == count;
        lua_copy(lua, -2, -1);
    }
    if (!in_order)
        sort_keys(lua, count);
    return count;
}

/* Pushes the key after `*position` in the list `keys`, and its value; skips keys that were removed from `table`. */
static int push_entry(lua_State *lua, int table, int keys, lua_Integer *position)
{
    while (lua_rawgeti(lua, keys, ++*position) != LUA_TNIL) {
        lua_pushvalue(lua, -1);
        if (lua_rawget(lua, table) != LUA_TNIL)
            return 2;
        lua_pop(lua, 2);
    }
    return 1;
}

/* The iterator of pairs. Its upvalues are the table, its sorted keys, and the current position. */
static int advance_pairs(lua_State *lua)
{
    lua_Integer position = lua_tointeger(lua, lua_upvalueindex(3));
    int result_count = push_entry(lua, lua_upvalueindex(1), lua_upvalueindex(2), &position);
    lua_pushinteger(lua, position);
    lua_replace(lua, lua_upvalueindex(3));
    return result_count;
}

static int finish_pairs(lua_State *, int, lua_KContext)
{
    return 3;
}

static int base_pairs(lua_State *lua)
{
    lua_settop(lua, 1);
    if (luaL_getmetafield(lua, 1, "__pairs") != LUA_TNIL) {
        lua_pushvalue(lua, 1);
        lua_callk(lua, 1, 3, 0, finish_pairs);
        return 3;
    }
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_pushvalue(lua, 1);
    nw_sandbox_push_keys(lua, 1);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, advance_pairs, 3);
    lua_pushvalue(lua, 1);
    lua_pushnil(lua);
    return 3;
}

/* next(t) usually tests whether a table is empty, so this finds the minimum key without sorting. */
static int push_first_entry(lua_State *lua)
{
    enum { TABLE = 1, MIN_KEY };
    for (lua_pushnil(lua); lua_next(lua, TABLE); lua_pop(lua, 1))
        if (lua_isnil(lua, MIN_KEY) || compare_values(lua, -2, MIN_KEY) < 0)
            lua_copy(lua, -2, MIN_KEY);
    lua_pushvalue(lua, MIN_KEY);
    return lua_rawget(lua, TABLE) == LUA_TNIL ? 1 : 2;
}

/* Its upvalue maps each table under iteration to its sorted keys. */
static int base_next(lua_State *lua)
{
    enum { TABLE = 1, KEY, KEYS };
    const int key_cache = lua_upvalueindex(1);
    luaL_checktype(lua, TABLE, LUA_TTABLE);
    lua_settop(lua, KEY);
    bool is_first_call = lua_isnil(lua, KEY);
    lua_pushvalue(lua, TABLE);
    if (is_first_call || lua_rawget(lua, key_cache) == LUA_TNIL) {
        lua_copy(lua, TABLE, -1);
        if (is_first_call)
            lua_pushnil(lua);
        else
            nw_sandbox_push_keys(lua, TABLE);
        lua_rawset(lua, key_cache);
        return is_first_call ? push_first_entry(lua) : base_next(lua);
    }

    lua_Integer position = 0;
    for (lua_Integer end = (lua_Integer)lua_rawlen(lua, KEYS); position < end; lua_pop(lua, 1)) {
        lua_Integer middle = (position + end + 1) / 2;
        lua_rawgeti(lua, KEYS, middle);
        if (compare_values(lua, -1, KEY) <= 0)
            position = middle;
        else
            end = middle - 1;
    }
    return push_entry(lua, TABLE, KEYS, &position);
}

void nw_sandbox_open_iteration(lua_State *lua)
{
    lua_register(lua, "pairs", base_pairs);
    nw_sandbox_push_weak_table(lua);
    lua_pushcclosure(lua, base_next, 1);
    lua_setglobal(lua, "next");
}
