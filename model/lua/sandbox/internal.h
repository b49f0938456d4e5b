/* Declarations shared by the files of the sandbox. */
#pragma once

#include "model/lua/sandbox/sandbox.h"

/* Bounds loops that run few instructions, each of which calls a slow function. */
constexpr int NW_MAX_IDLE_SECONDS = 5;
constexpr int NW_STEPS_PER_HOOK = 250;

/* Returns the location of the innermost Lua function at stack `level` or further out. */
struct nw_location nw_sandbox_find_location(lua_State *lua, int level);

static inline bool nw_sandbox_is_stopped(const struct nw_sandbox *sandbox)
{
    return sandbox->limit_message || nw_has_error(&sandbox->fatal_error);
}

/* Raises an error if the script is interrupted or has exceeded an idle limit. */
void nw_sandbox_check_limits(lua_State *lua);
/* Counts NW_STEPS_PER_HOOK steps, and polls the limits periodically. Returns false if the script must stop. Makes no
 * Lua call. */
[[nodiscard]] bool nw_sandbox_count_steps(struct nw_sandbox *sandbox);
/* Lua's count hook: the same, but it raises the error. */
void nw_sandbox_run_hook(lua_State *lua, lua_Debug *event);

/* Replaces the function `name` of the table on top of the stack with `wrapper`, which gets it as an upvalue. */
static inline void nw_sandbox_wrap_function(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setfield(lua, -2, name);
}

/* Tail-calls the wrapped function in the wrapper's frame, so that its errors and yields are unaffected. */
static inline int nw_sandbox_call_wrapped(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Each adds its functions to the global table, or replaces Lua's own. */
void nw_sandbox_open_globals(lua_State *lua);
void nw_sandbox_open_guarded_calls(lua_State *lua);
void nw_sandbox_open_table_library(lua_State *lua);
void nw_sandbox_open_iteration(lua_State *lua);
void nw_sandbox_open_random(lua_State *lua);
int nw_sandbox_require_module(lua_State *lua);

/* Pushes the file at `path` as a function, or raises an error. */
void nw_sandbox_load_file(lua_State *lua, const char *path);

/* Pushes a table with weak keys. */
static inline void nw_sandbox_push_weak_table(lua_State *lua)
{
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushliteral(lua, "k");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);
}

/* A lua_Alloc, whose context is the sandbox. */
void *nw_sandbox_allocate_block(void *context, void *block, size_t old_size, size_t size);
