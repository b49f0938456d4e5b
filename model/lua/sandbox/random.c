/* math.random with a stream for each coroutine, so that no program's numbers depend on when another runs. */
#include <lualib.h>

#include "model/base/arith.h"
#include "model/lua/sandbox/internal.h"

/* Its address is the registry's key to a table from each coroutine to its state. */
static const char streams_key;

static uint64_t *get_stream_state(lua_State *lua)
{
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &streams_key);
    lua_pushthread(lua);
    lua_rawget(lua, -2);
    uint64_t *state = lua_touserdata(lua, -1);
    lua_pop(lua, 2);
    return state;
}

uint64_t nw_sandbox_get_random_state(lua_State *thread)
{
    return *get_stream_state(thread);
}

uint64_t nw_sandbox_draw_random(lua_State *thread)
{
    return nw_random(get_stream_state(thread));
}

static uint64_t hash_seed(uint64_t seed)
{
    return nw_random(&seed);
}

/* Creates the random state of the coroutine on top of the stack. */
static void create_stream(lua_State *lua, uint64_t stream)
{
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &streams_key);
    lua_pushvalue(lua, -2);
    *(uint64_t *)lua_newuserdatauv(lua, sizeof(uint64_t), 0) = hash_seed(hash_seed(nw_sandbox_get(lua)->seed) + stream);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
}

lua_State *nw_sandbox_create_thread(lua_State *lua, uint64_t stream)
{
    lua_State *thread = lua_newthread(lua);
    create_stream(lua, stream);
    return thread;
}

static int math_random(lua_State *lua)
{
    uint64_t bits = nw_sandbox_draw_random(lua);
    int count = lua_gettop(lua);
    if (!count) {
        lua_pushnumber(lua, (double)(bits >> 11) * 0x1p-53);
        return 1;
    }
    luaL_argcheck(lua, count <= 2, 3, "expected at most 2 arguments");
    lua_Integer low = count == 2 ? luaL_checkinteger(lua, 1) : 1, high = luaL_checkinteger(lua, count);
    if (count == 2 || high) { /* math.random(0) returns all 64 bits */
        luaL_argcheck(lua, low <= high, count, "interval is empty");
        nw_uint128 range_size = (nw_uint128)((uint64_t)high - (uint64_t)low) + 1;
        bits = (uint64_t)low + (uint64_t)(bits * range_size >> 64);
    }
    lua_pushinteger(lua, (lua_Integer)bits);
    return 1;
}

/* With no argument, Lua would seed from the clock; here that is seed 0. */
static int math_randomseed(lua_State *lua)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    uint64_t seed = (uint64_t)luaL_optinteger(lua, 1, 0) + hash_seed((uint64_t)luaL_optinteger(lua, 2, 0));
    *get_stream_state(lua) = hash_seed(seed);
    if (lua == sandbox->lua)
        sandbox->seed = seed;
    return 0;
}

void nw_sandbox_open_random(lua_State *lua)
{
    nw_sandbox_push_weak_table(lua);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &streams_key);
    lua_pushthread(lua);
    create_stream(lua, UINT64_MAX);
    lua_getglobal(lua, LUA_MATHLIBNAME);
    luaL_setfuncs(lua, (const luaL_Reg[]){{"random", math_random}, {"randomseed", math_randomseed}, {}}, 0);
    lua_pop(lua, 2);
}
