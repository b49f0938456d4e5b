/* The calls that move tensors between GM and files. */
#include "testbench/frontends/lua/inputs.h"

/* Checks that the last argument, at `table`, is absent or has only the keys `names`, and leaves a table there. */
static void check_tensor_options(lua_State *lua, int table, const char *const *names)
{
    check_argument_count(lua, table);
    lua_settop(lua, table);
    if (lua_isnil(lua, table)) {
        lua_newtable(lua);
        lua_replace(lua, table);
    }
    luaL_checktype(lua, table, LUA_TTABLE);
    nw_sandbox_check_options(lua, table, names);
}

/* Pushes the option `name`, and returns its index on the stack. */
static int push_option(lua_State *lua, int table, const char *name)
{
    lua_pushstring(lua, name);
    lua_rawget(lua, table);
    return lua_gettop(lua);
}

static struct nw_option check_optional_dtype(lua_State *lua, int index)
{
    return lua_isnil(lua, index) ? (struct nw_option){} : (struct nw_option)NW_OPTION(check_dtype(lua, index));
}

/* The file's name is the second argument. */
static struct nw_tensor_file check_tensor_file(lua_State *lua, int table, struct nw_option dtype)
{
    uint64_t bytes;
    struct nw_tensor_file file = {.path = check_input(lua, 2, &bytes), .name = lua_tostring(lua, 2), .dtype = dtype};
    int count = push_option(lua, table, "count"), tensor = push_option(lua, table, "tensor");
    if (!lua_isnil(lua, count))
        file.count = (struct nw_option)NW_OPTION(check_integer(lua, count, "count"));
    if (!lua_isnil(lua, tensor) && lua_type(lua, tensor) != LUA_TSTRING)
        luaL_error(lua, "tensor must be a string, but got %s", luaL_typename(lua, tensor));
    file.tensor = lua_tostring(lua, tensor);
    return file;
}

/* A transfer is progress, however long it took. */
static void check_transfer(lua_State *lua, enum nw_status status)
{
    check_status(lua, status);
    nw_sandbox_reset_idle_limits(get_scenario(lua)->sandbox);
}

static int call_fill_from(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "fill_from");
    check_tensor_options(lua, 3, (const char *const[]){"dtype", "tensor", "count", nullptr});
    struct nw_tensor_file file = check_tensor_file(lua, 3, check_optional_dtype(lua, push_option(lua, 3, "dtype")));
    check_transfer(lua, nw_load_tensor(runtime, get_call_site(lua), check_address(lua, 1), file));
    return 0;
}

static void check_shape(lua_State *lua, int index, struct nw_saved_tensor *saved)
{
    if (lua_isnil(lua, index))
        return;
    if (!lua_istable(lua, index) || !lua_rawlen(lua, index))
        luaL_error(lua, "shape must be a list of sizes");
    saved->dimension_count = (int64_t)lua_rawlen(lua, index);
    int64_t *shape = lua_newuserdatauv(lua, lua_rawlen(lua, index) * sizeof(*shape), 0);
    for (int64_t i = 0; i < saved->dimension_count; i++, lua_pop(lua, 1)) {
        lua_rawgeti(lua, index, i + 1);
        shape[i] = check_integer(lua, lua_gettop(lua), "shape");
    }
    saved->shape = shape;
}

static int call_save(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "save");
    struct nw_saved_tensor saved = {.bytes = check_integer(lua, 2, "bytes")};
    nw_address address = check_address(lua, 1);
    saved.name = check_file_name(lua, 3);
    check_tensor_options(lua, 4, (const char *const[]){"dtype", "shape", nullptr});
    saved.dtype = check_optional_dtype(lua, push_option(lua, 4, "dtype"));
    check_shape(lua, push_option(lua, 4, "shape"), &saved);
    check_transfer(lua, nw_save_tensor(runtime, get_call_site(lua), address, &saved));
    return 0;
}

static int call_check_against(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "check_against");
    double tolerance = luaL_optnumber(lua, 4, 0);
    check_tensor_options(lua, 5, (const char *const[]){"tensor", "count", nullptr});
    struct nw_tensor_file file = check_tensor_file(lua, 5, check_optional_dtype(lua, 3));
    bool is_equal;
    check_transfer(lua,
                   nw_compare_tensor(runtime, get_call_site(lua), check_address(lua, 1), file, tolerance, &is_equal));
    lua_pushboolean(lua, is_equal);
    return 1;
}

void register_tensor_calls(struct scenario *scenario)
{
    static const luaL_Reg calls[] = {
        {"fill_from", call_fill_from}, {"save", call_save}, {"check_against", call_check_against}, {}};
    register_functions(scenario, calls);
}
