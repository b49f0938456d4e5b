#include "testbench/frontends/lua/arguments.h"

constexpr lua_Integer MAX_EXACT_FLOAT = INT64_C(1) << 53;

/* A number by its value, and anything else by its type. */
static const char *describe_value(lua_State *lua, int index)
{
    if (lua_isnoneornil(lua, index))
        return "nothing";
    return lua_type(lua, index) == LUA_TNUMBER ? luaL_tolstring(lua, index, nullptr)
                                               : lua_pushfstring(lua, "a %s", luaL_typename(lua, index));
}

void check_argument_count(lua_State *lua, int max_count)
{
    if (lua_gettop(lua) > max_count)
        luaL_argerror(lua, max_count + 1, lua_pushfstring(lua, "it takes at most %d", max_count));
}

bool check_boolean(lua_State *lua, int index, const char *name)
{
    if (!lua_isboolean(lua, index))
        luaL_error(lua, "%s must be true or false, but got %s", name, describe_value(lua, index));
    return lua_toboolean(lua, index);
}

int64_t check_integer(lua_State *lua, int index, const char *name)
{
    int is_integer;
    lua_Integer value = lua_tointegerx(lua, index, &is_integer);
    if (!is_integer)
        luaL_error(lua, "%s must be an integer, but got %s", name, describe_value(lua, index));
    return value;
}

uint64_t check_range(lua_State *lua, int index, const char *name, int64_t min, int64_t max)
{
    lua_Integer value = check_integer(lua, index, name);
    if (value < min || value > max)
        luaL_error(lua, "%s must be an integer from %I to %I, but got %I", name, (lua_Integer)min, (lua_Integer)max,
                   value);
    return (uint64_t)value;
}

unsigned check_choice(lua_State *lua, int index, const char *description, const char *const *choices)
{
    if (lua_type(lua, index) != LUA_TSTRING)
        luaL_error(lua, "expected %s such as %s, but got %s", description, choices[0], describe_value(lua, index));
    struct nw_error error;
    error.text[0] = '\0';
    uint64_t choice = 0;
    if (!nw_choice_parse(lua_tostring(lua, index), choices, &choice, &error))
        luaL_error(lua, "expected %s, but %s", description, error.text);
    return (unsigned)choice;
}

/* The same for choices that are `interned`. Only another spelling needs its text read. */
static unsigned check_interned_choice(lua_State *lua, int index, const char *description, const char *const *choices,
                                      const void *const *interned, unsigned count)
{
    const void *value = lua_topointer(lua, index);
    for (unsigned i = 0; i < count; i++)
        if (interned[i] == value)
            return i;
    return check_choice(lua, index, description, choices);
}

enum pipe_id check_pipe(lua_State *lua, int index)
{
    return check_interned_choice(lua, index, "a pipe", pipe_names, get_scenario(lua)->names.pipes, PIPE_ALL + 1);
}

enum dtype check_dtype(lua_State *lua, int index)
{
    return check_interned_choice(lua, index, "a type", dtype_names, get_scenario(lua)->names.dtypes, DTYPE_COUNT);
}

enum dtype check_addressable_dtype(lua_State *lua, int index)
{
    enum dtype dtype = check_dtype(lua, index);
    check_status(lua, nw_runtime_require_byte_dtype(get_scenario(lua)->runtime, dtype));
    return dtype;
}

enum binary_op check_atomic_operation(lua_State *lua, int index)
{
    static const enum binary_op operations[] = {BINARY_ADD, BINARY_MAX, BINARY_MIN};
    static const char *const names[] = {"add", "max", "min", nullptr};
    return operations[check_choice(lua, index, "an atomic operation", names)];
}

nw_address check_address(lua_State *lua, int index)
{
    int is_integer;
    lua_Integer address = lua_tointegerx(lua, index, &is_integer);
    if (!is_integer || !nw_is_valid_address(get_scenario(lua)->runtime, address) ||
        (address >= MAX_EXACT_FLOAT && !lua_isinteger(lua, index)))
        luaL_argerror(
            lua, index,
            "an address is what gm() or alloc() gave, or a memory such as UB or NRAM, plus an integer byte offset");
    return address;
}

union element check_element(lua_State *lua, int index, enum dtype dtype)
{
    int is_valid;
    union element value = dtype_is_float(dtype) ? (union element){.real = lua_tonumberx(lua, index, &is_valid)}
                                                : (union element){.integer = lua_tointegerx(lua, index, &is_valid)};
    if (!is_valid)
        luaL_error(lua, "a value of type %s must be %s, but got %s", dtype_names[dtype],
                   dtype_is_float(dtype) ? "a number" : "an integer", describe_value(lua, index));
    return value;
}

void push_element(lua_State *lua, union element value, enum dtype dtype)
{
    if (dtype_is_float(dtype))
        lua_pushnumber(lua, value.real);
    else
        lua_pushinteger(lua, value.integer);
}

static void intern_strings(lua_State *lua, const void **interned, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(lua, strings[i]);
        interned[i] = lua_topointer(lua, -1);
        luaL_ref(lua, LUA_REGISTRYINDEX);
    }
}

#define OPTION_NAME(constant, name) #name,
const char *const option_names[OPTION_COUNT] = {"", EACH_OPTION(OPTION_NAME)};

void intern_names(struct scenario *scenario)
{
    struct interned_names *names = &scenario->names;
    intern_strings(scenario->sandbox->lua, names->pipes, pipe_names, NW_LENGTH(names->pipes));
    intern_strings(scenario->sandbox->lua, names->dtypes, dtype_names, NW_LENGTH(names->dtypes));
    intern_strings(scenario->sandbox->lua, names->options, option_names, NW_LENGTH(names->options));
}
