/* The Lua state in which netlists and scenarios run: no files, no processes, bounded memory and
 * CPU time, and deterministic behaviour. Reading an undefined global is an error. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "model/engine/netlist.h"

/* One call of param() in a file. */
struct nw_script_param {
    const char *name, *help;
    const char *default_text, *value; /* as text; `value` is the override, or else the default */
    struct nw_location location;
    double min, max;       /* infinite where there is no limit */
    enum nw_origin origin; /* of the default */
    const char *source;    /* may be null */
    bool overridden;
};

struct nw_sandbox_options {
    /* `require` searches the caller's directory, then its parents up to the main file's, then this directory. */
    const char *library_directory;
    /* Polled while Lua runs; true ends the script with an error. May be null. */
    bool (*is_interrupted)(void *context);
    void *context;
    /* 0 selects the default limit. */
    size_t max_memory;
    uint64_t max_idle_steps;
};

struct nw_sandbox {
    lua_State *lua; /* while a file runs, its thread, which cannot yield */
    struct nw_sandbox_options options;
    NW_VEC(struct nw_script_param) params; /* in declaration order */
    NW_VEC(const char *) files;            /* in load order; the first is the main file */
    NW_VEC(char *) warnings;               /* for the caller to print */
    struct nw_arena arena;
    uint64_t idle_steps;         /* since the last nw_sandbox_reset_idle_limits */
    double idle_s, last_cpu_s;   /* CPU time since then, and the last reading of that clock */
    uint64_t unchecked_steps;    /* since the limits were last polled */
    double last_check_s;         /* the wall time of that poll */
    const char *limit_message;   /* describes the limit that was exceeded; null if none */
    struct nw_error fatal_error; /* once set, no Lua runs again */
    size_t allocated_bytes;
    uint64_t last_serial; /* the last serial number assigned */
    uint64_t seed;        /* the file's last math.randomseed, from which the streams of coroutines derive */
};

struct nw_sandbox *nw_sandbox_new(struct nw_sandbox_options options);
void nw_sandbox_free(struct nw_sandbox *sandbox);

static inline struct nw_sandbox *nw_sandbox_get(lua_State *lua)
{
    void *sandbox;
    lua_getallocf(lua, &sandbox);
    return sandbox;
}

/* Runs a file to its end. On failure, returns false with "file:line: cause" in `error`. */
[[nodiscard]] bool nw_sandbox_run_file(struct nw_sandbox *sandbox, const char *path, struct nw_error *error);

/* Whether `path` is within `library_directory`. */
bool nw_sandbox_is_library_file(const struct nw_sandbox *sandbox, const char *path);

/* Pushes a new coroutine whose math.random uses the stream number `stream`. The caller owns its extra space. */
lua_State *nw_sandbox_create_thread(lua_State *lua, uint64_t stream);
/* The state of its math.random. It needs two free stack slots. */
uint64_t nw_sandbox_get_random_state(lua_State *thread);
/* Returns the next 64 bits of that stream. */
uint64_t nw_sandbox_draw_random(lua_State *thread);
/* Stores "file:line: cause" in `error` for the error that ended `thread`. */
void nw_sandbox_get_thread_error(lua_State *thread, struct nw_error *error);

/* Call when the script makes progress, such as by issuing an instruction: restarts the limits on idle loops. */
static inline void nw_sandbox_reset_idle_limits(struct nw_sandbox *sandbox)
{
    sandbox->idle_steps = 0;
    sandbox->idle_s = sandbox->last_cpu_s = 0;
}

/* Returns the serial number, in creation order, of a table, userdata or Lua function; 0 for any other value. */
uint64_t nw_sandbox_get_serial(lua_State *lua, int index);

/* Returns a serial number above those of all existing objects and below those of all later ones. */
static inline uint64_t nw_sandbox_reserve_serial(struct nw_sandbox *sandbox)
{
    return ++sandbox->last_serial;
}

/* Returns the line of Lua that called the running C function. Cheap enough for every instruction; `file`
 * is one pointer for each file, and is valid as long as the sandbox. */
struct nw_location nw_sandbox_get_caller(lua_State *lua);

/* Raises `error`: "file:line: cause" unchanged, or a bare cause, which gets the caller's location. */
int nw_sandbox_raise_error(lua_State *lua, const struct nw_error *error);

/* The body of param(name, default, help, {min=, max=}): records it, and pushes the value of the
 * override with that name, marking it used, or else the default. */
int nw_sandbox_declare_param(lua_State *lua, struct nw_overrides overrides);

/* Raises an error that suggests the nearest name if `table` has a key that is not in `names`. */
void nw_sandbox_check_options(lua_State *lua, int table, const char *const *names);

/* Pushes a list of the table's keys in the order of `pairs`, and returns their number. */
lua_Integer nw_sandbox_push_keys(lua_State *lua, int table);

/* Formats a number, string or boolean in the syntax of --set. The text is in `buffer` or on the stack. For another
 * type, or a string with a zero byte, the first returns null, and the second raises an error that names `description`.
 */
const char *nw_sandbox_format_value(lua_State *lua, int index, struct nw_value_text *buffer);
const char *nw_sandbox_check_value(lua_State *lua, int index, const char *description, struct nw_value_text *buffer);
/* The same for an integer, ten times as fast as Lua's conversion. */
const char *nw_sandbox_format_integer(lua_Integer number, struct nw_value_text *buffer);
