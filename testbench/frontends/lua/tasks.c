/* The calls that submit tasks and wait for them, and the queues of an MLU. */
#include "testbench/frontends/lua/tasks.h"

#include "testbench/frontends/lua/programs.h"

static constexpr char TASK_TYPE[] = "task";
static constexpr char QUEUE_TYPE[] = "queue";

static void release_reference(void *context)
{
    const struct lua_task *task = context;
    luaL_unref(task->scenario->host, LUA_REGISTRYINDEX, task->reference);
}

/* The handles last as long as the array that this leaves on the stack, and the list that it reads. */
static void read_predecessors(const struct options *options, struct nw_task_options *task_options)
{
    lua_State *lua = options->lua;
    int list = options->indexes[OPTION_AFTER];
    luaL_argcheck(lua, !list || lua_istable(lua, list), options->table, "'after' is a list of what submit() returned");
    size_t count = get_option_length(options, OPTION_AFTER);
    struct nw_task **handles = (struct nw_task **)lua_newuserdatauv(lua, count * sizeof(*handles), 0);
    for (size_t i = 0; i < count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, list, (lua_Integer)i + 1);
        const struct lua_task *predecessor = luaL_testudata(lua, -1, TASK_TYPE);
        if (predecessor)
            handles[i] = predecessor->handle;
        else
            luaL_argerror(lua, options->table, "'after' is a list of what submit() returned");
    }
    task_options->after = handles;
    task_options->after_count = count;
}

/* Pushes a task that is not yet submitted, and returns its options. */
static struct nw_task_options push_task(const struct options *options)
{
    lua_State *lua = options->lua;
    struct nw_task_options task_options = {.site = get_call_site(lua), .on_done = release_reference};
    luaL_checkstack(lua, LUA_MINSTACK, nullptr);
    if (options->indexes[OPTION_QUEUE]) {
        struct nw_task_queue **queue =
            (struct nw_task_queue **)luaL_testudata(lua, options->indexes[OPTION_QUEUE], QUEUE_TYPE);
        luaL_argcheck(lua, queue, options->table, "'queue' is what queue() returned");
        task_options.queue = queue ? *queue : nullptr;
    }
    read_predecessors(options, &task_options);
    struct lua_task *task = task_options.context = lua_newuserdatauv(lua, sizeof(*task), CORE_KIND_COUNT);
    *task = (struct lua_task){.scenario = get_scenario(lua), .site = task_options.site};
    luaL_setmetatable(lua, TASK_TYPE);
    return task_options;
}

/* Gives the task on top its `handle`, and leaves it alone on the stack. */
static int adopt_handle(lua_State *lua, struct nw_task *handle)
{
    if (!handle)
        raise_failure(lua);
    struct lua_task *task = lua_touserdata(lua, -1);
    task->handle = handle;
    lua_pushvalue(lua, -1);
    task->reference = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_replace(lua, 1);
    lua_settop(lua, 1);
    return 1;
}

static int submit_blocks(lua_State *lua)
{
    struct options options = check_options(lua, 1,
                                           OPTIONS(OPTION_BLOCKS, OPTION_SUBS, OPTION_AIC, OPTION_AIV, OPTION_CPU,
                                                   OPTION_AFTER, OPTION_FFTS, OPTION_PRELOAD));
    struct nw_block_task task = {.blocks = get_integer_option(&options, OPTION_BLOCKS)};
    task.subs = get_integer_option(&options, OPTION_SUBS);
    task.skips_ffts = !get_boolean_option(&options, OPTION_FFTS, true);
    task.skips_preload = !get_boolean_option(&options, OPTION_PRELOAD, true);
    struct nw_task_options task_options = push_task(&options);
    task.aic = read_program(lua, 1, CORE_AIC);
    task.aiv = read_program(lua, 1, CORE_AIV);
    task.cpu = read_program(lua, 1, CORE_CPU);
    return adopt_handle(lua, nw_submit_blocks(get_scenario(lua)->runtime, &task, &task_options));
}

/* A number, {x, y, z} or {x=, y=, z=}. */
static void read_dim(lua_State *lua, int index, int64_t dim[3])
{
    static const enum option axes[] = {OPTION_X, OPTION_Y, OPTION_Z, NO_OPTION};
    if (!index)
        luaL_error(lua, "a launch needs 'dim': the number of tasks, or {x, y, z}");
    int top = lua_gettop(lua);
    bool is_table = lua_istable(lua, index), is_list = is_table && lua_rawlen(lua, index);
    if (is_list &&
        (lua_rawlen(lua, index) > 3 || nw_sandbox_push_keys(lua, index) != (lua_Integer)lua_rawlen(lua, index)))
        luaL_error(lua, "'dim' is a number, {x, y, z} or {x=, y=, z=}");
    struct options named = is_table && !is_list ? read_options(lua, index, axes) : (struct options){};
    for (int axis = 0; axis < 3; axis++) {
        int side = !is_table && !axis ? index : named.indexes[axes[axis]];
        if (is_list && lua_rawgeti(lua, index, axis + 1) != LUA_TNIL)
            side = lua_gettop(lua);
        dim[axis] = side ? check_integer(lua, side, "a side of 'dim'") : 1;
    }
    lua_settop(lua, top);
}

static int submit_grid(lua_State *lua)
{
    static const char *const types[] = {"block", "union1", "union2", "union4", "union8", "union16", nullptr};
    struct options options = check_options(
        lua, 1, OPTIONS(OPTION_TYPE, OPTION_DIM, OPTION_CORE, OPTION_MEMCORE, OPTION_CHIP, OPTION_QUEUE, OPTION_AFTER));
    int type_index = options.indexes[OPTION_TYPE];
    unsigned type = type_index ? check_choice(lua, type_index, "a job type", types) : 0;
    struct nw_grid_task task = {.union_clusters = (1 << type) / 2};
    read_dim(lua, options.indexes[OPTION_DIM], task.dim);
    task.chip = get_integer_option(&options, OPTION_CHIP);
    struct nw_task_options task_options = push_task(&options);
    task.core = read_program(lua, 1, CORE_MLU);
    task.memory_core = read_program(lua, 1, CORE_MEMORY);
    return adopt_handle(lua, nw_submit_grid(get_scenario(lua)->runtime, &task, &task_options));
}

/* Leaves the task alone on the stack. */
static int submit_task(lua_State *lua, const char *call)
{
    static const struct {
        lua_CFunction submit;
        const char *syntax, *own_fields[4];
    } forms[NW_TARGET_COUNT] = {
        [NW_TARGET_ASCEND] = {submit_blocks, "launch{blocks=, aic=, aiv=}", {"aic", "aiv", "cpu", "blocks"}},
        [NW_TARGET_MLU] = {submit_grid, "launch{type=, dim=, core=, memcore=}", {"core", "memcore", "type", "dim"}},
    };
    struct nw_runtime *runtime = require_host(lua, call);
    enum nw_target target = nw_runtime_get_target(runtime);
    luaL_checktype(lua, 1, LUA_TTABLE);
    for (enum nw_target other = 0; other < NW_TARGET_COUNT; other++) {
        for (size_t i = 0; other != target && i < NW_LENGTH(forms[other].own_fields); i++, lua_pop(lua, 1)) {
            const char *field = forms[other].own_fields[i];
            if (lua_getfield(lua, 1, field) != LUA_TNIL)
                check_status(lua,
                             nw_runtime_require_target(runtime, other, lua_pushfstring(lua, "a task with '%s'", field),
                                                       forms[target].syntax));
        }
    }
    return forms[target].submit(lua);
}

/* For a call in which time passes, so that programs are resumed from this thread. */
static struct nw_runtime *begin_wait(lua_State *lua, const char *call)
{
    struct nw_runtime *runtime = require_host(lua, call);
    get_scenario(lua)->host = lua;
    return runtime;
}

static int end_wait(lua_State *lua, enum nw_status status, const double *time_ns)
{
    check_status(lua, status);
    nw_sandbox_reset_idle_limits(get_scenario(lua)->sandbox);
    lua_pushnumber(lua, *time_ns);
    return 1;
}

static int call_finish(lua_State *lua)
{
    struct nw_runtime *runtime = begin_wait(lua, "finish");
    const struct lua_task *task = luaL_checkudata(lua, 1, TASK_TYPE);
    double duration_ns;
    return end_wait(lua, nw_wait_for_task(runtime, task->handle, &duration_ns), &duration_ns);
}

static int call_submit(lua_State *lua)
{
    return submit_task(lua, "submit");
}

static int call_launch(lua_State *lua)
{
    submit_task(lua, "launch");
    return call_finish(lua);
}

static int call_simulate(lua_State *lua)
{
    double end_ns;
    return end_wait(lua, nw_wait_until_idle(begin_wait(lua, "simulate"), &end_ns), &end_ns);
}

int submit_host_copy(const struct options *options, enum opcode call, const struct nw_copy *copy)
{
    lua_State *lua = options->lua;
    struct nw_task_options task_options = push_task(options);
    adopt_handle(lua, nw_submit_copy(get_scenario(lua)->runtime, call, copy, &task_options));
    return call == OP_MEMCPY ? call_finish(lua) : 1;
}

static int call_queue(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "queue");
    struct options options = check_options(lua, 1, OPTIONS(OPTION_CHIP));
    struct nw_task_queue *queue = nw_create_queue(runtime, get_integer_option(&options, OPTION_CHIP));
    if (!queue)
        raise_failure(lua);
    *(struct nw_task_queue **)lua_newuserdatauv(lua, sizeof(struct nw_task_queue *), 0) = queue;
    luaL_setmetatable(lua, QUEUE_TYPE);
    return 1;
}

static int call_sync_queue(lua_State *lua)
{
    struct nw_runtime *runtime = begin_wait(lua, "sync_queue");
    check_argument_count(lua, 1);
    struct nw_task_queue *queue =
        lua_isnoneornil(lua, 1) ? nullptr : *(struct nw_task_queue **)luaL_checkudata(lua, 1, QUEUE_TYPE);
    double end_ns;
    return end_wait(lua, nw_wait_for_queue(runtime, queue, &end_ns), &end_ns);
}

static int collect_task(lua_State *lua)
{
    const struct lua_task *task = lua_touserdata(lua, 1);
    if (task->scenario->runtime)
        nw_release_task(task->handle);
    return 0;
}

void register_task_calls(struct scenario *scenario)
{
    static const luaL_Reg calls[] = {{"launch", call_launch},
                                     {"submit", call_submit},
                                     {"finish", call_finish},
                                     {"simulate", call_simulate},
                                     {"queue", call_queue},
                                     {"sync_queue", call_sync_queue},
                                     {}};
    lua_State *lua = scenario->sandbox->lua;
    register_functions(scenario, calls);
    push_private_metatable(lua, QUEUE_TYPE);
    push_private_metatable(lua, TASK_TYPE);
    lua_pushcfunction(lua, collect_task);
    lua_setfield(lua, -2, "__gc");
    lua_pop(lua, 2);
}
