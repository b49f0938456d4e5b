/* The limits are checked between Lua's instructions, and a call of its C library cannot be interrupted safely. So a
 * call of unbounded duration, such as a pattern that backtracks, first runs in a child process that can be killed. */
#include <fcntl.h>
#include <lualib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/lua/sandbox/internal.h"

/* Thresholds on a call's worst-case step count: for checking the limits, and for a dry run in a child process. */
static constexpr double LIMIT_CHECK_THRESHOLD = 1e7;
static constexpr double DRY_RUN_THRESHOLD = 1e9;

static constexpr int POLL_MS = 20;

[[noreturn]] static void run_call_in_child(lua_State *lua, lua_CFunction call)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){NW_MAX_IDLE_SECONDS, NW_MAX_IDLE_SECONDS});
    lua_sethook(lua, nullptr, 0, 0);
    nw_sandbox_get(lua)->options.is_interrupted = nullptr; /* it would consume the parent's signals */
    lua_pushcfunction(lua, call);
    lua_insert(lua, 1);
    lua_pcall(lua, lua_gettop(lua) - 1, 0, 0);
    _exit(0);
}

/* Returns false if `call` is killed in a child process. If no child can be created, returns true. */
static bool can_finish_call(lua_State *lua, lua_CFunction call)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    int pipe_fds[2], status = 0;
    if (pipe2(pipe_fds, O_CLOEXEC) != 0)
        return true;
    pid_t child_pid = fork();
    if (child_pid == 0)
        run_call_in_child(lua, call);
    close(pipe_fds[1]);
    double idle_s = sandbox->idle_s;
    while (child_pid > 0 && poll(&(struct pollfd){.fd = pipe_fds[0]}, 1, POLL_MS) <= 0) {
        sandbox->idle_s += POLL_MS / 1000.0; /* only for `is_interrupted` to read, since this is wall time */
        if (sandbox->options.is_interrupted && sandbox->options.is_interrupted(sandbox->options.context))
            kill(child_pid, SIGKILL);
    }
    sandbox->idle_s = idle_s;
    close(pipe_fds[0]);
    return child_pid < 0 || waitpid(child_pid, &status, 0) < 0 || !WIFSIGNALED(status);
}

/* `dry_run` takes the same arguments and time as the wrapped function, and calls none of the script's functions. */
static int call_within_limits(lua_State *lua, double steps, lua_CFunction dry_run)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    if (steps > DRY_RUN_THRESHOLD && !can_finish_call(lua, dry_run)) {
        nw_sandbox_check_limits(lua); /* it may have been Ctrl-C */
        nw_fail_at(&sandbox->fatal_error, nw_sandbox_get_caller(lua),
                   "stopped a search that exceeds %d s of CPU time; simplify the pattern", NW_MAX_IDLE_SECONDS);
    }
    if (steps > LIMIT_CHECK_THRESHOLD)
        nw_sandbox_run_hook(lua, nullptr);
    return nw_sandbox_call_wrapped(lua);
}

/* An upper bound: the partitions of the subject among the start offset and the repeated items, times the length of
 * the pattern. */
static double estimate_search_steps(lua_State *lua)
{
    size_t length, pattern_length;
    luaL_checklstring(lua, 1, &length);
    const char *pattern = luaL_checklstring(lua, 2, &pattern_length);
    double steps = (double)pattern_length * (*pattern == '^' ? 1 : (double)length), loop_count = 1;
    for (const char *cursor = pattern; cursor < pattern + pattern_length; cursor++) {
        bool is_escaped = *cursor == '%';
        cursor += is_escaped;
        bool is_repetition = *cursor && strchr(is_escaped ? "b123456789" : "*+-", *cursor);
        if (is_repetition) {
            steps *= ((double)length + loop_count) / loop_count;
            loop_count++;
        } else if (*cursor == '?') {
            steps *= 2;
        }
    }
    return steps;
}

static int find_first_match(lua_State *lua)
{
    return call_within_limits(lua, estimate_search_steps(lua), lua_tocfunction(lua, lua_upvalueindex(1)));
}

static int erase_matches(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, "gsub");
    lua_CFunction gsub = lua_tocfunction(lua, -1);
    lua_settop(lua, 2);
    lua_pushliteral(lua, "");
    return gsub(lua);
}

static int find_all_matches(lua_State *lua)
{
    return call_within_limits(lua, estimate_search_steps(lua), erase_matches);
}

/* Lua would loop `repeat_count` times over empty strings. Any other long result exceeds the memory limit. */
static int string_rep(lua_State *lua)
{
    size_t length, separator_length;
    luaL_checklstring(lua, 1, &length);
    lua_Integer repeat_count = luaL_checkinteger(lua, 2);
    luaL_optlstring(lua, 3, "", &separator_length);
    if (!length && !separator_length)
        return lua_pushliteral(lua, ""), 1;
    if ((double)repeat_count * (double)(length + separator_length) > LIMIT_CHECK_THRESHOLD)
        nw_sandbox_run_hook(lua, nullptr);
    return nw_sandbox_call_wrapped(lua);
}

void nw_sandbox_open_guarded_calls(lua_State *lua)
{
    lua_getglobal(lua, LUA_STRLIBNAME);
    lua_getfield(lua, -1, "gsub");
    lua_setfield(lua, LUA_REGISTRYINDEX, "gsub");
    nw_sandbox_wrap_function(lua, "find", find_first_match);
    nw_sandbox_wrap_function(lua, "match", find_first_match);
    nw_sandbox_wrap_function(lua, "gmatch", find_all_matches);
    nw_sandbox_wrap_function(lua, "gsub", find_all_matches);
    nw_sandbox_wrap_function(lua, "rep", string_rep);
    lua_pop(lua, 1);
}
