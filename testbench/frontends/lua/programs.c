#include "testbench/frontends/lua/programs.h"

#include "testbench/frontends/lua/arguments.h"
#include "testbench/frontends/lua/program_state.h"
#include "testbench/session/session.h"

constexpr int MAX_HELPER_DEPTH = 32;
constexpr unsigned CORE_KINDS_PER_TARGET = 3;

static void set_integer_field(lua_State *lua, const char *name, lua_Integer value)
{
    lua_pushinteger(lua, value);
    lua_setfield(lua, -2, name);
}

static void set_block_fields(lua_State *lua, const struct nw_core_info *info)
{
    set_integer_field(lua, "block", info->block);
    set_integer_field(lua, "blocks", info->block_count);
    set_integer_field(lua, "sub", info->sub);
    set_integer_field(lua, "core_id", info->physical_block);
}

static void set_grid_fields(lua_State *lua, const struct nw_core_info *info)
{
    set_integer_field(lua, "x", info->coordinates[0]);
    set_integer_field(lua, "y", info->coordinates[1]);
    set_integer_field(lua, "z", info->coordinates[2]);
    set_integer_field(lua, "core", info->sub);
    set_integer_field(lua, "cores", info->cores_per_block);
    set_integer_field(lua, "cluster", info->block % info->blocks_per_job);
    set_integer_field(lua, "clusters", info->blocks_per_job);
    set_integer_field(lua, "job", info->block / info->blocks_per_job);
    set_integer_field(lua, "jobs", info->block_count / info->blocks_per_job);
    set_integer_field(lua, "chip", info->chip);
}

/* Takes the core and its task. It runs in protected mode, since it allocates. The registry holds the coroutine under
 * the core's address. */
static int create_coroutine(lua_State *lua)
{
    struct nw_core *core = lua_touserdata(lua, 1);
    const struct lua_task *task = lua_touserdata(lua, 2);
    struct nw_core_info info = nw_core_get_info(core);
    uint64_t stream = (uint64_t)info.index * CORE_KINDS_PER_TARGET + info.kind % CORE_KINDS_PER_TARGET;
    lua_State *thread = nw_sandbox_create_thread(lua, info.task_number << 32 | stream);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, core);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, task->reference);
    lua_getiuservalue(lua, -1, (int)info.kind + 1);
    lua_createtable(lua, 0, 6);
    (info.kind >= CORE_MLU ? set_grid_fields : set_block_fields)(lua, &info);
    set_integer_field(lua, "index", info.index);
    set_integer_field(lua, "count", info.count);
    make_table_strict(lua, "a program's argument");
    lua_xmove(lua, thread, 2);
    *nw_core_get_state(core) = thread;
    return 0;
}

static lua_State *start_coroutine(struct nw_core *core, struct lua_task *task)
{
    struct scenario *scenario = task->scenario;
    lua_pushcfunction(scenario->host, create_coroutine);
    lua_pushlightuserdata(scenario->host, core);
    lua_pushlightuserdata(scenario->host, task);
    if (lua_pcall(scenario->host, 2, 0, 0) != LUA_OK) {
        struct session *session = nw_runtime_get_session(scenario->runtime);
        nw_fail_at(&session->error, nw_site_get_location(session->sim, task->site), "%s",
                   lua_tostring(scenario->host, -1));
        nw_runtime_stop(scenario->runtime);
    }
    return *nw_core_get_state(core);
}

static bool resume_coroutine(struct nw_core *core, void *context)
{
    struct lua_task *task = context;
    struct scenario *scenario = task->scenario;
    lua_State *thread = *nw_core_get_state(core);
    nw_prefetch(thread, (size_t)3 * NW_CACHE_LINE);
    int argument_count = !thread, result_count;
    if (!thread && !(thread = start_coroutine(core, task)))
        return false;
    union element value;
    enum dtype dtype;
    if (nw_core_get_loaded_value(core, &value, &dtype)) {
        push_element(thread, value, dtype);
        argument_count = 1;
    }

    scenario->core = core;
    scenario->task_site = task->site;
    nw_sandbox_reset_idle_limits(scenario->sandbox);
    int status = lua_resume(thread, scenario->host, argument_count, &result_count);
    scenario->core = nullptr;
    if (status == LUA_OK) {
        lua_pushnil(scenario->host);
        lua_rawsetp(scenario->host, LUA_REGISTRYINDEX, core);
    } else if (status != LUA_YIELD && !has_run_ended(scenario)) {
        nw_sandbox_get_thread_error(thread, &nw_runtime_get_session(scenario->runtime)->error);
        nw_runtime_stop(scenario->runtime);
    }
    return status == LUA_YIELD;
}

static uint64_t hash_program(struct nw_core *core, void *context, bool is_complete)
{
    const struct lua_task *task = context;
    return hash_coroutine(*nw_core_get_state(core), task->scenario->host, is_complete);
}

/* Adds the value on top to the set at index `visited`. False if it was there. */
static bool mark_visited(lua_State *lua, int visited)
{
    const void *identity = lua_topointer(lua, -1);
    bool is_new = lua_rawgetp(lua, visited, identity) == LUA_TNIL;
    lua_pushboolean(lua, true);
    lua_rawsetp(lua, visited, identity);
    lua_pop(lua, 1);
    return is_new;
}

/* Of the function on top. */
static lua_Debug get_source_info(lua_State *lua)
{
    lua_Debug source;
    lua_pushvalue(lua, -1);
    lua_getinfo(lua, ">S", &source);
    return source;
}

/* The lines of the function on top and of all that it could call: through its upvalues, or the named
 * fields of those, as a module's functions and the globals are. A list is data, and is not searched. */
static uint64_t count_reachable_lines(lua_State *lua, int visited, int depth)
{
    if (lua_type(lua, -1) != LUA_TFUNCTION || lua_iscfunction(lua, -1) || depth == MAX_HELPER_DEPTH ||
        !mark_visited(lua, visited))
        return 0;
    luaL_checkstack(lua, 8, "a program's helpers");
    lua_Debug source = get_source_info(lua);
    uint64_t line_count = (uint64_t)(source.lastlinedefined - source.linedefined) + 1;
    for (int upvalue = 1; lua_getupvalue(lua, -1, upvalue); upvalue++) {
        line_count += count_reachable_lines(lua, visited, depth + 1);
        if (lua_istable(lua, -1) && !lua_rawlen(lua, -1) && mark_visited(lua, visited))
            for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
                line_count += count_reachable_lines(lua, visited, depth + 1);
        lua_pop(lua, 1);
    }
    return line_count;
}

struct nw_program read_program(lua_State *lua, int table, enum core_kind kind)
{
    int task = lua_gettop(lua);
    luaL_checkstack(lua, LUA_MINSTACK, nullptr);
    lua_newtable(lua);
    int type = lua_getfield(lua, table, core_kind_names[kind]);
    if (type != LUA_TNIL && type != LUA_TFUNCTION)
        luaL_error(lua, "%s must be a function", core_kind_names[kind]);
    if (type == LUA_TNIL) {
        lua_settop(lua, task);
        return (struct nw_program){};
    }
    lua_Debug source = get_source_info(lua);
    struct nw_program program = {
        .resume = resume_coroutine, .hash_state = hash_program, .site_count = count_reachable_lines(lua, task + 1, 0)};
    lua_setiuservalue(lua, task, (int)kind + 1);
    lua_settop(lua, task);
    program.name = lua_pushfstring(lua, "%s:%d", source.source, source.linedefined);
    lua_insert(lua, task);
    return program;
}
