/* The calls that return JSON values as Lua tables: read_json() and energy(). */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "testbench/frontends/lua/arguments.h"
#include "testbench/frontends/lua/inputs.h"
#include "testbench/runtime/energy.h"

constexpr uint64_t MAX_JSON_BYTES = 4 << 20;

/* A null becomes false, so that arrays have no holes. */
static void push_json(lua_State *lua, json_t *value) // NOLINT(misc-no-recursion): Jansson limits the depth
{
    luaL_checkstack(lua, 3, "the JSON value is nested too deeply");
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_object(value)) {
        lua_newtable(lua);
        json_object_foreach (value, key, member) {
            push_json(lua, member);
            lua_setfield(lua, -2, key);
        }
    } else if (json_is_array(value)) {
        lua_newtable(lua);
        json_array_foreach (value, index, member) {
            push_json(lua, member);
            lua_rawseti(lua, -2, (lua_Integer)index + 1);
        }
    } else if (json_is_string(value)) {
        lua_pushstring(lua, json_string_value(value));
    } else if (json_is_integer(value)) {
        lua_pushinteger(lua, json_integer_value(value));
    } else if (json_is_real(value)) {
        lua_pushnumber(lua, json_real_value(value));
    } else {
        lua_pushboolean(lua, json_is_true(value));
    }
}

static int convert_json(lua_State *lua)
{
    push_json(lua, lua_touserdata(lua, 1));
    return 1;
}

/* Takes the reference to `value`, also if the conversion raises an error. */
static int return_json(lua_State *lua, json_t *value)
{
    lua_pushcfunction(lua, convert_json);
    lua_pushlightuserdata(lua, value);
    int status = lua_pcall(lua, 1, 1, 0);
    json_decref(value);
    return status == LUA_OK ? 1 : lua_error(lua);
}

/* Pushes `text` with null in place of NaN and the infinities, which Python writes although JSON lacks them. */
static void push_standard_json(lua_State *lua, const char *text)
{
    static const char *const extensions[] = {"NaN", "Infinity", "-Infinity"};
    luaL_Buffer buffer;
    luaL_buffinit(lua, &buffer);
    for (bool is_in_string = false; *text;) {
        size_t extension_length = 0, length = *text == '\\' && text[1] ? 2 : 1;
        is_in_string ^= *text == '"';
        for (size_t i = 0; i < NW_LENGTH(extensions) && !is_in_string; i++)
            if (!strncmp(text, extensions[i], strlen(extensions[i])))
                extension_length = strlen(extensions[i]);
        if (extension_length)
            luaL_addstring(&buffer, "null");
        else
            luaL_addlstring(&buffer, text, length);
        text += extension_length ? extension_length : length;
    }
    luaL_pushresult(&buffer);
}

/* Returns the text of the file without any byte order mark. It lasts as long as the value that this pushes. */
static const char *read_text(lua_State *lua, const char *path, size_t bytes)
{
    static const char byte_order_mark[] = "\uFEFF";
    char *text = memset(lua_newuserdatauv(lua, bytes + 1, 0), 0, bytes + 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, bytes, file) : 0;
    const char *cause = strerror(errno);
    if (file)
        fclose(file);
    if (!length || strlen(text) < length)
        luaL_error(lua, "cannot read %s: %s", path, length ? "it is not UTF-8 text" : cause);
    return text + (strncmp(text, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark));
}

static int call_read_json(lua_State *lua)
{
    uint64_t bytes;
    check_argument_count(lua, 1);
    const char *path = check_input(lua, 1, &bytes);
    if (bytes > MAX_JSON_BYTES)
        return luaL_error(lua, "cannot read %s: a JSON file may have at most %d MiB", path,
                          (int)(MAX_JSON_BYTES >> 20));
    push_standard_json(lua, read_text(lua, path, bytes));
    json_error_t error;
    json_t *value = json_loads(lua_tostring(lua, -1), JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    return value ? return_json(lua, value) : luaL_error(lua, "%s:%d: invalid JSON: %s", path, error.line, error.text);
}

static int call_energy(lua_State *lua)
{
    struct nw_runtime *runtime = require_host(lua, "energy");
    check_argument_count(lua, 0);
    return return_json(lua, nw_runtime_collect_energy(runtime));
}

void register_json_calls(struct scenario *scenario)
{
    register_functions(scenario, (const luaL_Reg[]){{"read_json", call_read_json}, {"energy", call_energy}, {}});
}
