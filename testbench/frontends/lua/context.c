#include "testbench/frontends/lua/context.h"

#include <stdlib.h>
#include <string.h>

#include "model/engine/findings.h"
#include "model/lua/sandbox/operation_hints.h"
#include "testbench/frontends/lua/bytecode.h"
#include "testbench/session/data_paths.h"

void raise_failure(lua_State *lua)
{
    const struct scenario *scenario = get_scenario(lua);
    const char *message = nw_runtime_take_error(scenario->runtime);
    if (!message) {
        message = "the run has ended";
        nw_fail(&scenario->sandbox->fatal_error, "%s", message);
    }
    luaL_error(lua, "%s", message);
    unreachable();
}

nw_site make_site(const struct scenario *scenario, const char *file, int line)
{
    return nw_runtime_make_site(
        scenario->runtime, data_shorten_path(DATA_SCENARIO, scenario->sandbox->options.library_directory, file), line);
}

/* `name` is the sandbox's pointer. */
static inline struct source_file find_source_file(struct scenario *scenario, const char *name)
{
    NW_EACH (file, &scenario->files)
        if (file->name == name)
            return *file;
    const struct nw_sandbox *sandbox = scenario->sandbox;
    struct source_file file = {name, make_site(scenario, name, 0), FILE_MAIN};
    if (strcmp(name, sandbox->files.at[0]) != 0)
        file.role = nw_sandbox_is_library_file(sandbox, name) ? FILE_SHIPPED_LIBRARY : FILE_USER_LIBRARY;
    if (file.first_site)
        nw_push(&scenario->files, file);
    return file;
}

static nw_site get_line_site(struct source_file file, int line)
{
    return file.first_site && !(line >> NW_SITE_LINE_BITS) ? file.first_site + (nw_site)line : 0;
}

/* The innermost line of a file that is closer to the user than `role`, or else the launch of the running program. */
static nw_site find_user_line(lua_State *lua, enum file_role role)
{
    constexpr int MAX_FRAMES = 64;
    struct scenario *scenario = get_scenario(lua);
    lua_Debug debug;
    struct call_frame *frame = lua_getstack(lua, 1, &debug) ? (struct call_frame *)debug.i_ci : nullptr;
    for (int level = 0; frame && frame->previous && level < MAX_FRAMES; frame = frame->previous, level++) {
        const struct lua_prototype *prototype = get_frame_prototype(frame);
        if (!prototype)
            continue;
        struct source_file file = find_source_file(scenario, prototype->source->text + 1);
        debug.i_ci = (struct CallInfo *)frame;
        if (file.role < role && lua_getinfo(lua, "l", &debug))
            return get_line_site(file, debug.currentline);
    }
    return scenario->core ? scenario->task_site : 0;
}

nw_site get_call_site(lua_State *lua)
{
    struct scenario *scenario = get_scenario(lua);
    struct nw_location caller = nw_sandbox_get_caller(lua);
    struct source_file file = find_source_file(scenario, caller.file);
    nw_site site = get_line_site(file, caller.line);
    return file.role == FILE_MAIN
               ? site
               : nw_runtime_make_library_site(scenario->runtime, site, find_user_line(lua, file.role));
}

static bool is_chip_setting(const struct scenario *scenario, const struct nw_override *setting)
{
    return !setting->used && scenario->resolution != SETTINGS_DISCOVERY;
}

bool build_chip(struct scenario *scenario)
{
    struct nw_overrides chip_settings = {nw_alloc(scenario->settings.count, sizeof(struct nw_override)), 0};
    NW_EACH (setting, &scenario->settings)
        if (is_chip_setting(scenario, setting))
            chip_settings.at[chip_settings.count++] = *setting;
    scenario->has_chip = true;
    enum nw_status status = nw_runtime_build_chip(scenario->runtime, scenario->default_chip, &chip_settings);
    const struct nw_override *chip_setting = chip_settings.at;
    NW_EACH (setting, &scenario->settings) {
        if (!is_chip_setting(scenario, setting))
            continue;
        setting->used = chip_setting++->used;
        if (setting->used && !strchr(setting->name, '.') && scenario->resolution == SETTINGS_OPEN)
            scenario->resolution = SETTINGS_SPECULATED;
    }
    free(chip_settings.at);
    return status == NW_STATUS_OK;
}

struct nw_runtime *require_chip(lua_State *lua)
{
    struct scenario *scenario = get_scenario(lua);
    if (has_run_ended(scenario) || (!scenario->has_chip && !build_chip(scenario)))
        raise_failure(lua);
    return scenario->runtime;
}

struct nw_runtime *require_host(lua_State *lua, const char *call)
{
    struct nw_runtime *runtime = require_chip(lua);
    check_status(lua, nw_runtime_require_host(runtime, call));
    return runtime;
}

void register_functions(struct scenario *scenario, const luaL_Reg *functions)
{
    lua_State *lua = scenario->sandbox->lua;
    lua_pushglobaltable(lua);
    lua_pushlightuserdata(lua, scenario);
    luaL_setfuncs(lua, functions, 1);
    lua_pop(lua, 1);
}

void push_private_metatable(lua_State *lua, const char *type)
{
    luaL_newmetatable(lua, type);
    lua_pushstring(lua, type);
    lua_setfield(lua, -2, "__metatable");
}

int raise_missing_field(lua_State *lua, const char *name)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    struct nw_suggestion guess = {.input = luaL_tolstring(lua, 2, nullptr)};
    for (lua_Integer i = nw_sandbox_push_keys(lua, 1); i > 0; i--) {
        if (lua_rawgeti(lua, -1, i) == LUA_TSTRING)
            nw_suggestion_add_candidate(&guess, lua_tostring(lua, -1));
        lua_pop(lua, 1);
    }
    const char *hint = find_operation_hint(guess.input);
    return luaL_error(lua, "%s has no field '%s'%s", name, guess.input, hint ? hint : guess.hint);
}

static int index_strict_table(lua_State *lua)
{
    return raise_missing_field(lua, lua_tostring(lua, lua_upvalueindex(1)));
}

void make_table_strict(lua_State *lua, const char *name)
{
    if (luaL_newmetatable(lua, name)) {
        lua_pushstring(lua, name);
        lua_pushcclosure(lua, index_strict_table, 1);
        lua_setfield(lua, -2, "__index");
    }
    lua_setmetatable(lua, -2);
}
