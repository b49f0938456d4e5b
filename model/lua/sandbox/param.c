/* param(): a value that --set may replace, typed by its default. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/lua/sandbox/sandbox.h"

enum { NAME = 1, DEFAULT, HELP, LIMITS };
enum param_type { INTEGER, REAL, SIZE, BOOLEAN, TEXT };

static enum param_type get_default_type(lua_State *lua)
{
    switch (lua_type(lua, DEFAULT)) {
    case LUA_TNUMBER:
        return lua_isinteger(lua, DEFAULT) ? INTEGER : REAL;
    case LUA_TBOOLEAN:
        return BOOLEAN;
    case LUA_TSTRING:
        return nw_value_detect_unit(lua_tostring(lua, DEFAULT)) == NW_BYTES ? SIZE : TEXT;
    default:
        return luaL_typeerror(lua, DEFAULT, "number, string or boolean");
    }
}

static bool push_integer(lua_State *lua, const char *text, enum param_type type, struct nw_error *cause)
{
    bool negative = type != SIZE && text[0] == '-';
    const char *digits = text + (negative || text[0] == '+');
    uint64_t value;
    struct nw_error size_error = {};
    bool parsed = nw_value_parse(digits, NW_BYTES, 0, &value, &size_error);
    if (parsed)
        lua_pushinteger(lua, negative ? -(lua_Integer)value : (lua_Integer)value);
    else if (type == SIZE || nw_value_detect_unit(digits) == NW_BYTES || nw_value_is_ambiguous_size(digits) ||
             strstr(size_error.text, "too large"))
        *cause = size_error;
    else
        nw_fail(cause, "'%s' is not an integer, or a size such as 8KiB", text);
    return parsed;
}

static bool push_real(lua_State *lua, const char *text, struct nw_error *cause)
{
    char *end;
    double value = strtod(text, &end);
    struct nw_error integer_error = {};
    if (end > text && !*end && isfinite(value))
        lua_pushnumber(lua, value);
    else if (push_integer(lua, text, INTEGER, &integer_error))
        lua_pushnumber(lua, lua_tonumber(lua, -1));
    else
        return nw_fail(cause, "'%s' is not a number", text);
    return true;
}

static bool push_value(lua_State *lua, const char *text, enum param_type type, struct nw_error *cause)
{
    bool enabled;
    switch (type) {
    case INTEGER:
    case SIZE:
        return push_integer(lua, text, type, cause);
    case REAL:
        return push_real(lua, text, cause);
    case BOOLEAN:
        if (!nw_switch_parse(text, &enabled, cause))
            return false;
        lua_pushboolean(lua, enabled);
        break;
    case TEXT:
        lua_pushstring(lua, text);
        break;
    }
    return true;
}

/* Stores the limit `name` in `limit`, and returns its original text, or null if it is absent. */
static const char *read_limit(lua_State *lua, const char *name, double *limit, struct nw_value_text *buffer)
{
    if (lua_isnil(lua, LIMITS) || lua_getfield(lua, LIMITS, name) == LUA_TNIL)
        return nullptr;
    struct nw_error cause = {};
    int limit_index = lua_gettop(lua);
    const char *text = nw_sandbox_format_value(lua, limit_index, buffer);
    if (lua_type(lua, limit_index) == LUA_TNUMBER)
        lua_pushvalue(lua, limit_index);
    else if (!text || !push_real(lua, text, &cause))
        luaL_error(lua, "param '%s': its %s must be a number or a size", lua_tostring(lua, NAME), name);
    *limit = lua_tonumber(lua, -1);
    return text;
}

static const char *consume_override(struct nw_overrides overrides, const char *name)
{
    const char *text = nullptr;
    NW_EACH (override, &overrides) {
        if (!strcmp(override->name, name)) {
            override->used = true;
            text = override->text;
        }
    }
    return text;
}

static void record_param(lua_State *lua, struct nw_script_param param)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    assert(param.default_text);
    NW_EACH (existing, &sandbox->params) {
        if (strcmp(existing->name, param.name) != 0)
            continue;
        if (strcmp(existing->default_text, param.default_text) != 0 || existing->min != param.min ||
            existing->max != param.max)
            luaL_error(lua, "param '%s' was declared with another default or range at %s:%d", param.name,
                       existing->location.file, existing->location.line);
        return;
    }
    const char **texts[] = {&param.name, &param.help, &param.default_text, &param.value};
    for (size_t i = 0; i < NW_LENGTH(texts); i++)
        *texts[i] = nw_arena_copy_string(&sandbox->arena, *texts[i]);
    nw_push(&sandbox->params, param);
}

/* A float keeps its decimal point, which is what makes the param accept fractions. */
static const char *format_default(lua_State *lua, enum param_type type, struct nw_value_text *buffer)
{
    return type == REAL ? luaL_tolstring(lua, DEFAULT, nullptr)
                        : nw_sandbox_check_value(lua, DEFAULT, "a default", buffer);
}

static struct nw_script_param read_declaration(lua_State *lua)
{
    size_t length;
    const char *name = luaL_checklstring(lua, NAME, &length);
    if (!length || strspn(name, NW_NAME_CHARACTERS) != length)
        luaL_error(lua, "invalid param name '%s': use letters, digits and '_'", name);
    const char *help = luaL_optstring(lua, HELP, "");
    if (!lua_isnil(lua, LIMITS))
        nw_sandbox_check_options(lua, LIMITS, (const char *const[]){"min", "max", nullptr});
    return (struct nw_script_param){name, help, .location = nw_sandbox_get_caller(lua), .min = -INFINITY,
                                    .max = INFINITY};
}

int nw_sandbox_declare_param(lua_State *lua, struct nw_overrides overrides)
{
    lua_settop(lua, LIMITS);
    struct nw_script_param param = read_declaration(lua);
    enum param_type type = get_default_type(lua);
    struct nw_value_text min_buffer, max_buffer, default_buffer;
    const char *min = read_limit(lua, "min", &param.min, &min_buffer);
    const char *max = read_limit(lua, "max", &param.max, &max_buffer);
    if ((min || max) && (type == BOOLEAN || type == TEXT))
        return luaL_error(lua, "param '%s': only numbers and sizes have a min and a max", param.name);

    const char *override_text = consume_override(overrides, param.name);
    param.default_text = format_default(lua, type, &default_buffer);
    param.value = override_text ? override_text : param.default_text;
    param.overridden = override_text;
    struct nw_error cause = {};
    if (!override_text && type != SIZE)
        lua_pushvalue(lua, DEFAULT);
    else if (!push_value(lua, param.value, type, &cause))
        return luaL_error(lua, "param '%s': %s", param.name, cause.text);
    if (min && lua_tonumber(lua, -1) < param.min)
        return luaL_error(lua, "param '%s': '%s' is below its minimum of %s", param.name, param.value, min);
    if (max && lua_tonumber(lua, -1) > param.max)
        return luaL_error(lua, "param '%s': '%s' is above its maximum of %s", param.name, param.value, max);
    record_param(lua, param);
    return 1;
}
