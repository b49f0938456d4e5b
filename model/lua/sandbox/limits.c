/* Stops a script that is interrupted, or that runs for too long without progress. */
#include "model/base/host_clock.h"
#include "model/lua/sandbox/internal.h"

static constexpr uint64_t STEPS_PER_CHECK = 4000;

/* A step may be slow, such as s:upper() on a string of 100 MiB, so elapsed time also triggers a check. */
static constexpr double SECONDS_PER_CHECK = 0.05;

static bool has_exceeded_idle_limit(struct nw_sandbox *sandbox)
{
    /* The CPU clock is slow to read, so skip it while the script makes progress. */
    if (sandbox->idle_steps <= NW_STEPS_PER_HOOK)
        return false;
    double cpu_s = nw_read_clock_seconds(CLOCK_THREAD_CPUTIME_ID), elapsed_s = cpu_s - sandbox->last_cpu_s;
    if (sandbox->last_cpu_s > 0)
        sandbox->idle_s += elapsed_s < 1 ? elapsed_s : 1; /* one long gap may be a simulation, not Lua */
    sandbox->last_cpu_s = cpu_s;
    return sandbox->idle_steps > sandbox->options.max_idle_steps || sandbox->idle_s > NW_MAX_IDLE_SECONDS;
}

static void poll_limits(struct nw_sandbox *sandbox)
{
    if (nw_sandbox_is_stopped(sandbox))
        return;
    if (sandbox->options.is_interrupted && sandbox->options.is_interrupted(sandbox->options.context))
        sandbox->limit_message = "interrupted";
    else if (has_exceeded_idle_limit(sandbox))
        sandbox->limit_message =
            "stopped a loop that issues nothing: it exceeded the limit on Lua instructions or CPU time";
}

bool nw_sandbox_count_steps(struct nw_sandbox *sandbox)
{
    double now_s = nw_read_clock_seconds(CLOCK_MONOTONIC_COARSE);
    sandbox->idle_steps += NW_STEPS_PER_HOOK;
    sandbox->unchecked_steps += NW_STEPS_PER_HOOK;
    if (sandbox->unchecked_steps >= STEPS_PER_CHECK || now_s - sandbox->last_check_s >= SECONDS_PER_CHECK) {
        sandbox->unchecked_steps = 0;
        sandbox->last_check_s = now_s;
        poll_limits(sandbox);
    }
    return !nw_sandbox_is_stopped(sandbox);
}

void nw_sandbox_check_limits(lua_State *lua)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    poll_limits(sandbox);
    if (!nw_sandbox_is_stopped(sandbox))
        return;
    if (sandbox->limit_message)
        nw_fail_at(&sandbox->fatal_error, nw_sandbox_find_location(lua, 0), "%s", sandbox->limit_message);
    /* From now on every step fails, so a pcall that catches this error cannot continue. */
    lua_sethook(lua, nw_sandbox_run_hook, LUA_MASKCOUNT, 1);
    nw_sandbox_raise_error(lua, &sandbox->fatal_error);
}

void nw_sandbox_run_hook(lua_State *lua, lua_Debug *)
{
    if (!nw_sandbox_count_steps(nw_sandbox_get(lua)))
        nw_sandbox_check_limits(lua);
}
