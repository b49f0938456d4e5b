/* Creates and frees the Lua state, and runs a file in it. */
#include <stdlib.h>

#include "model/lua/sandbox/internal.h"

static constexpr size_t DEFAULT_MAX_MEMORY = 512 << 20;
static constexpr uint64_t DEFAULT_MAX_IDLE_STEPS = 400'000'000;

struct nw_sandbox *nw_sandbox_new(struct nw_sandbox_options options)
{
    struct nw_sandbox *sandbox = nw_alloc(1, sizeof(*sandbox));
    options.max_memory = options.max_memory ? options.max_memory : DEFAULT_MAX_MEMORY;
    options.max_idle_steps = options.max_idle_steps ? options.max_idle_steps : DEFAULT_MAX_IDLE_STEPS;
    options.library_directory =
        options.library_directory ? nw_arena_copy_string(&sandbox->arena, options.library_directory) : nullptr;
    sandbox->options = options;
    sandbox->lua = lua_newstate(nw_sandbox_allocate_block, sandbox);
    lua_sethook(sandbox->lua, nw_sandbox_run_hook, LUA_MASKCOUNT, NW_STEPS_PER_HOOK); /* coroutines inherit it */
    nw_sandbox_open_globals(sandbox->lua);
    return sandbox;
}

void nw_sandbox_free(struct nw_sandbox *sandbox)
{
    if (!sandbox)
        return;
    lua_close(sandbox->lua);
    free(sandbox->params.at);
    free(sandbox->files.at);
    NW_EACH (warning, &sandbox->warnings)
        free(*warning);
    free(sandbox->warnings.at);
    nw_arena_release(&sandbox->arena);
    free(sandbox);
}

static int run_file(lua_State *lua)
{
    nw_sandbox_load_file(lua, lua_touserdata(lua, 1));
    lua_call(lua, 0, 0);
    return 0;
}

/* A file runs in a coroutine because that preserves its stack after any error, even out-of-memory,
 * for which Lua calls no handler. */
static int resume_file(lua_State *lua)
{
    lua_State *thread = nw_sandbox_get(lua)->lua;
    int result_count;
    lua_pushcfunction(thread, run_file);
    lua_xmove(lua, thread, 1);
    lua_pushboolean(lua, lua_resume(thread, lua, 1, &result_count) == LUA_OK);
    return 1;
}

bool nw_sandbox_run_file(struct nw_sandbox *sandbox, const char *path, struct nw_error *error)
{
    lua_State *outer = sandbox->lua, *thread = nw_sandbox_create_thread(outer, UINT64_MAX);
    sandbox->lua = thread;
    lua_pushcfunction(outer, resume_file);
    lua_pushlightuserdata(outer, (void *)path);
    /* Catches errors on a coroutine that is not running, as when a C function prepares one. */
    bool failed_outside_thread = lua_pcall(outer, 1, 1, 0) != LUA_OK;
    bool succeeded = !failed_outside_thread && lua_toboolean(outer, -1) && !nw_sandbox_is_stopped(sandbox);
    if (!succeeded)
        nw_sandbox_get_thread_error(failed_outside_thread ? outer : thread, error);
    lua_pop(outer, 2);
    sandbox->lua = outer;
    return succeeded;
}
