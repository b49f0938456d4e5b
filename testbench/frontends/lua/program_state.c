/* Hashes the state of a program, for livelock detection. Objects count by their contents and not by their addresses,
 * since a loop may create equal ones in each iteration. Nothing here allocates a Lua object or raises an error. */
#include "testbench/frontends/lua/program_state.h"

#include <stdlib.h>

#include "model/base/hash_table.h"
#include "testbench/frontends/lua/bytecode.h"

constexpr int SPARE_STACK_SLOTS = 8;

struct state_hasher {
    lua_State *lua; /* its stack holds the objects whose contents are pending */
    bool is_complete;
    uint64_t hash;
    struct nw_hash_table *object_numbers; /* by address, in the order of discovery */
};

static void mix_word(struct state_hasher *hasher, uint64_t word)
{
    hasher->hash = nw_random(&(uint64_t){hasher->hash ^ word});
}

static void mix_bytes(struct state_hasher *hasher, const void *bytes, size_t count)
{
    hasher->hash = nw_hash_bytes(hasher->hash, bytes, count);
}

/* Pops the value on top. An object that is new is inserted at `pending_index` instead. */
static void mix_value(struct state_hasher *hasher, int pending_index)
{
    lua_State *lua = hasher->lua;
    int type = lua_type(lua, -1);
    mix_word(hasher, (uint64_t)type);
    if (lua_isinteger(lua, -1)) {
        mix_word(hasher, (uint64_t)lua_tointeger(lua, -1));
    } else if (type == LUA_TNUMBER) {
        mix_bytes(hasher, &(lua_Number){lua_tonumber(lua, -1)}, sizeof(lua_Number));
    } else if (type == LUA_TBOOLEAN) {
        mix_word(hasher, (uint64_t)lua_toboolean(lua, -1));
    } else if (type == LUA_TSTRING) {
        mix_bytes(hasher, lua_tostring(lua, -1), hasher->is_complete ? lua_rawlen(lua, -1) : 0);
    } else if (type >= LUA_TTABLE && type <= LUA_TUSERDATA && hasher->is_complete) {
        hasher->object_numbers = nw_hash_reserve(hasher->object_numbers, 1);
        struct nw_hash_entry *entry =
            nw_hash_insert(hasher->object_numbers, (uintptr_t)lua_topointer(lua, -1), nullptr, nullptr);
        bool is_new = !entry->value;
        entry->value = is_new ? hasher->object_numbers->count : entry->value;
        mix_word(hasher, entry->value);
        if (is_new && lua_checkstack(lua, SPARE_STACK_SLOTS)) {
            lua_insert(lua, pending_index);
            return;
        }
    }
    lua_pop(lua, 1);
}

/* Pops the object on top, and pushes the new objects that it refers to. */
static void mix_contents(struct state_hasher *hasher)
{
    lua_State *lua = hasher->lua;
    if (lua_istable(lua, -1)) {
        for (lua_pushnil(lua); lua_next(lua, -2);) {
            mix_value(hasher, -3);
            lua_pushvalue(lua, -1);
            mix_value(hasher, -3);
        }
    } else if (lua_isfunction(lua, -1)) {
        mix_word(hasher,
                 lua_iscfunction(lua, -1) ? (uintptr_t)lua_tocfunction(lua, -1) : (uintptr_t)get_prototype(lua, -1));
        for (int index = 1; lua_getupvalue(lua, -1, index); index++)
            mix_value(hasher, -2);
    } else {
        mix_bytes(hasher, lua_touserdata(lua, -1), lua_rawlen(lua, -1));
    }
    if (hasher->is_complete && lua_getmetatable(lua, -1))
        mix_value(hasher, -2);
    lua_pop(lua, 1);
}

static void mix_frame(struct state_hasher *hasher, lua_State *thread, lua_Debug *debug)
{
    const struct call_frame *frame = (const struct call_frame *)debug->i_ci;
    mix_word(hasher, get_frame_prototype(frame) ? (uintptr_t)frame->next_instruction : 0);
    for (int step = -1; step <= 1; step += 2) { /* variable arguments have negative indexes */
        for (int index = step; lua_getlocal(thread, debug, index); index += step) {
            lua_xmove(thread, hasher->lua, 1);
            mix_value(hasher, -1);
        }
    }
    lua_getinfo(thread, "f", debug);
    lua_xmove(thread, hasher->lua, 1);
    mix_contents(hasher);
}

uint64_t hash_coroutine(lua_State *thread, lua_State *host, bool is_complete)
{
    struct state_hasher hasher = {.lua = host, .is_complete = is_complete};
    int top = lua_gettop(host);
    if (!lua_checkstack(host, SPARE_STACK_SLOTS) || !lua_checkstack(thread, SPARE_STACK_SLOTS))
        return nw_sandbox_reserve_serial(nw_sandbox_get(host));
    mix_word(&hasher, nw_sandbox_get_random_state(thread));
    lua_Debug debug;
    for (int level = 0; lua_getstack(thread, level, &debug); level++)
        mix_frame(&hasher, thread, &debug);
    while (lua_gettop(host) > top)
        mix_contents(&hasher);
    free(hasher.object_numbers);
    return hasher.hash;
}
