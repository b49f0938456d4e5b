/* The state of a running scenario, and how its calls reach the runtime. */
#pragma once

#include "model/lua/sandbox/sandbox.h"
#include "testbench/frontends/lua/option_names.h"
#include "testbench/runtime/runtime.h"

/* A bare --set is the scenario's if it has such a param, which it may declare after the chip has been built. */
enum setting_resolution {
    SETTINGS_OPEN,       /* nothing depends on that yet */
    SETTINGS_SPECULATED, /* the chip has taken one that the scenario may yet declare */
    SETTINGS_DISCOVERY,  /* this pass, on the unmodified chip, only learns what the scenario declares */
    SETTINGS_RESOLVED,
};

/* Lua keeps one copy of each short string, so these are recognised by their addresses. */
struct interned_names {
    const void *pipes[PIPE_ALL + 1], *dtypes[DTYPE_COUNT], *options[OPTION_COUNT];
};

/* A file that has made a call, by the sandbox's one pointer to its name. */
struct source_file {
    const char *name;
    nw_site first_site; /* of its line 0 */
    enum file_role { FILE_MAIN, FILE_USER_LIBRARY, FILE_SHIPPED_LIBRARY } role;
};

struct scenario { // NOLINT(clang-analyzer-optin.performance.Padding): the order is for the host's cache
    /* What each instruction reads comes first. */
    alignas(NW_CACHE_LINE) struct nw_runtime *runtime; /* null once it is closed */
    struct nw_core *core;                              /* whose program is running, or null */
    struct nw_sandbox *sandbox;
    lua_State *host; /* the thread that waits while the simulation runs */
    NW_VEC(struct source_file) files;
    struct interned_names names;
    struct nw_hash_table *dependences; /* see polls.c */
    nw_site task_site;                 /* of the running program */

    struct nw_overrides settings;
    enum setting_resolution resolution;
    const char *default_chip;
    bool has_chip, has_started;
    struct recorder *recorder; /* within simt() */
};

/* Each thread has it in its extra space. It is also the first upvalue of the scenario's functions, which marks them. */
static inline struct scenario *get_scenario(lua_State *lua)
{
    return *(struct scenario **)lua_getextraspace(lua); // NOLINT(bugprone-casting-through-void): Lua's macro
}

static inline bool has_run_ended(const struct scenario *scenario)
{
    return nw_runtime_get_status(scenario->runtime) == NW_STATUS_ENDED;
}

/* Raises the runtime's failure as a Lua error. If the run has ended, no Lua runs again. */
[[noreturn]] void raise_failure(lua_State *lua);

static inline void check_status(lua_State *lua, enum nw_status status)
{
    if (status)
        raise_failure(lua);
}

/* False if the chip cannot be built, which ends the run. */
bool build_chip(struct scenario *scenario);
/* For a call that needs the chip, which is built on first use. */
struct nw_runtime *require_chip(lua_State *lua);
/* The same, refusing a call from a program. */
struct nw_runtime *require_host(lua_State *lua, const char *call);

/* Of the Lua that called the running C function. In a library, it includes the user's innermost line. */
nw_site get_call_site(lua_State *lua);
/* A shipped `file` goes by its short name. */
nw_site make_site(const struct scenario *scenario, const char *file, int line);

void register_functions(struct scenario *scenario, const luaL_Reg *functions);
/* A new metatable that scripts cannot reach, so that its functions get only values of its type. */
void push_private_metatable(lua_State *lua, const char *type);
/* Makes the table on top refuse to read a field that it lacks. */
void make_table_strict(lua_State *lua, const char *name);
/* Raises that error, for the table and key that are the first two arguments. */
int raise_missing_field(lua_State *lua, const char *name);

/* Each adds one file's calls to the globals. */
void register_buffer_calls(struct scenario *scenario);
void register_host_calls(struct scenario *scenario);
void register_hw_table(struct scenario *scenario);
void register_input_calls(struct scenario *scenario);
void register_instruction_calls(struct scenario *scenario);
void register_json_calls(struct scenario *scenario);
void register_simt_calls(struct scenario *scenario);
void register_task_calls(struct scenario *scenario);
void register_tensor_calls(struct scenario *scenario);
