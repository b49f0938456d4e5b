/* A scenario's life: its sandbox, its params and chip, and how it ends. */
#include "testbench/frontends/lua/scenario.h"

#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/lua/arguments.h"
#include "testbench/session/data_paths.h"
#include "testbench/session/session.h"

static struct session *get_session(const struct scenario *scenario)
{
    return nw_runtime_get_session(scenario->runtime);
}

/* The scenario has declared all its params. False in a discovery pass, which is then over. */
static bool resolve_settings(struct scenario *scenario)
{
    if (scenario->resolution != SETTINGS_DISCOVERY)
        scenario->resolution = SETTINGS_RESOLVED;
    return scenario->resolution == SETTINGS_RESOLVED;
}

static bool check_settings_used(const struct scenario *scenario)
{
    struct session *session = get_session(scenario);
    return chip_check_settings_used(&session->chip, scenario->sandbox, scenario->settings, &session->error);
}

static bool confirm_start(void *context)
{
    struct scenario *scenario = context;
    scenario->has_started = resolve_settings(scenario) && check_settings_used(scenario);
    return scenario->has_started;
}

static bool is_overridden_in_chip(const struct chip *chip, const char *name)
{
    NW_EACH (param, &chip->sandbox->params)
        if (param->overridden && !strcmp(param->name, name))
            return true;
    return false;
}

static int call_param(lua_State *lua)
{
    const struct scenario *scenario = get_scenario(lua);
    if (scenario->resolution == SETTINGS_SPECULATED &&
        is_overridden_in_chip(&get_session(scenario)->chip, luaL_checkstring(lua, 1))) {
        nw_runtime_stop(scenario->runtime);
        raise_failure(lua);
    }
    return nw_sandbox_declare_param(lua, scenario->settings);
}

static int call_chip(lua_State *lua)
{
    struct scenario *scenario = get_scenario(lua);
    const char *name = luaL_checkstring(lua, 1), *file = nw_sandbox_get_caller(lua).file, *slash = strrchr(file, '/');
    if (scenario->has_chip)
        return luaL_error(lua, "chip() must come before anything that uses the chip");
    if (slash && name[0] != '/' && data_is_file_path(name)) {
        lua_pushlstring(lua, file, (size_t)(slash + 1 - file));
        name = lua_pushfstring(lua, "%s%s", lua_tostring(lua, -1), name);
    }
    struct nw_error error = {};
    if (!get_session(scenario)->options->chip)
        free(data_find_file(DATA_CHIP, name, &error));
    if (nw_has_error(&error))
        return luaL_error(lua, "%s", error.text);
    scenario->default_chip = nw_arena_copy_string(&scenario->sandbox->arena, name);
    return 0;
}

static bool poll_interrupt(void *context)
{
    const struct scenario *scenario = context;
    return !scenario->runtime || nw_runtime_poll(scenario->runtime) == NW_STATUS_ENDED;
}

static void open_sandbox(struct scenario *scenario)
{
    char *library = data_get_directory(DATA_SCENARIO);
    scenario->sandbox = nw_sandbox_new((struct nw_sandbox_options){
        .library_directory = library, .is_interrupted = poll_interrupt, .context = scenario});
    free(library);
    *(struct scenario **)lua_getextraspace(scenario->sandbox->lua) = scenario; /* new threads copy it */
    intern_names(scenario);
    register_functions(scenario, (const luaL_Reg[]){{"chip", call_chip}, {"param", call_param}, {}});
    register_buffer_calls(scenario);
    register_host_calls(scenario);
    register_hw_table(scenario);
    register_task_calls(scenario);
    register_input_calls(scenario);
    register_json_calls(scenario);
    register_tensor_calls(scenario);
    register_instruction_calls(scenario);
    register_simt_calls(scenario);
}

static void run_script(struct scenario *scenario)
{
    struct session *session = get_session(scenario);
    char *path = data_find_file(DATA_SCENARIO, session->options->input, &session->error);
    struct nw_error error = {};
    if (path && !nw_sandbox_run_file(scenario->sandbox, path, &error) && !has_run_ended(scenario))
        nw_fail(&session->error, "%s", error.text);
    free(path);
    if (nw_has_error(&session->error) || (!has_run_ended(scenario) && !resolve_settings(scenario)))
        return;
    if (!scenario->has_chip)
        build_chip(scenario);
    scenario->host = scenario->sandbox->lua;
    if (!has_run_ended(scenario) && (scenario->has_started || check_settings_used(scenario)))
        nw_drain_tasks(scenario->runtime);
}

static struct run_outcome close_scenario(struct scenario *scenario)
{
    session_record_files(get_session(scenario), scenario->sandbox);
    get_session(scenario)->script = scenario->sandbox;
    struct run_outcome outcome = nw_runtime_close(scenario->runtime);
    scenario->runtime = nullptr;
    nw_sandbox_free(scenario->sandbox);
    free(scenario->files.at);
    free(scenario->dependences);
    return outcome;
}

/* Leaves the scenario open. A pass that ends while its settings are speculated either found the speculation wrong, or
 * failed in a way that it might explain. Only then does a discovery pass resolve them, for a last pass. */
static void run_passes(struct scenario *scenario, const struct run_options *options, struct nw_overrides settings)
{
    for (enum setting_resolution resolution = SETTINGS_OPEN;;
         resolution = resolution == SETTINGS_OPEN ? SETTINGS_DISCOVERY : SETTINGS_RESOLVED) {
        *scenario = (struct scenario){.settings = settings, .resolution = resolution};
        scenario->runtime = nw_runtime_create(
            options, (struct nw_frontend){confirm_start, scenario, .is_dry_run = resolution == SETTINGS_DISCOVERY});
        open_sandbox(scenario);
        if (has_run_ended(scenario))
            return;
        run_script(scenario);
        struct session *session = get_session(scenario);
        if (scenario->resolution == SETTINGS_OPEN || scenario->resolution == SETTINGS_RESOLVED || session->loop->stop)
            return;
        if (scenario->resolution == SETTINGS_SPECULATED)
            NW_EACH (setting, &settings)
                setting->used = false;
        nw_fail(&session->error, "this pass writes nothing");
        close_scenario(scenario);
    }
}

struct run_outcome run_scenario(const struct run_options *options)
{
    struct nw_overrides settings = {nw_alloc(options->settings.count, sizeof(struct nw_override)), 0};
    NW_EACH (setting, &options->settings)
        settings.at[settings.count++] = (struct nw_override){setting->name, setting->text, false};
    struct scenario scenario;
    run_passes(&scenario, options, settings);
    struct run_outcome outcome = close_scenario(&scenario);
    free(settings.at);
    return outcome;
}

bool scenario_inspect(const char *name, const struct plugins *plugins,
                      void (*visit)(const struct nw_sandbox *sandbox, void *context), void *context,
                      struct nw_error *error)
{
    struct run_options options = {.input = name, .plugins = plugins, .check_only = true};
    struct scenario scenario;
    run_passes(&scenario, &options, options.settings);
    if (!nw_has_error(&get_session(&scenario)->error))
        visit(scenario.sandbox, context);
    struct run_outcome outcome = close_scenario(&scenario);
    return outcome.exit_status == EXIT_OK || nw_fail(error, "%s", outcome.error.text);
}
