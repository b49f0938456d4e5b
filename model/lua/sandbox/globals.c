/* A script's global table: Lua's side-effect-free libraries, without the functions that expose an
 * address or bypass the limits. */
#include <inttypes.h>
#include <lualib.h>
#include <string.h>

#include "model/lua/sandbox/internal.h"
#include "model/lua/sandbox/operation_hints.h"

static constexpr int STEPS_PER_PRINT = 4000; /* so that an infinite loop of prints stops before it fills a disk */

static const char *const removed_globals[] = {
    "collectgarbage", "coroutine", "debug", "dofile", "io", "load", "loadfile", "os", "package", "warn",
};

/* luaL_tolstring, with a serial number instead of an address. */
static const char *push_string(lua_State *lua, int index, size_t *length)
{
    if (lua_type(lua, index) <= LUA_TSTRING && !lua_islightuserdata(lua, index))
        return luaL_tolstring(lua, index, length);
    if (luaL_getmetafield(lua, index, "__tostring") != LUA_TNIL) {
        lua_pop(lua, 1);
        return luaL_tolstring(lua, index, length);
    }
    char serial[24] = "builtin";
    if (nw_sandbox_get_serial(lua, index))
        snprintf(serial, sizeof(serial), "0x%08" PRIx64, nw_sandbox_get_serial(lua, index));
    lua_pushfstring(lua, "%s: %s", luaL_typename(lua, index), serial);
    return lua_tolstring(lua, -1, length);
}

static int base_tostring(lua_State *lua)
{
    luaL_checkany(lua, 1);
    push_string(lua, 1, nullptr);
    return 1;
}

static int base_print(lua_State *lua)
{
    int count = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? "\t" : "");
        push_string(lua, i, nullptr);
        luaL_addvalue(&line);
    }
    luaL_addchar(&line, '\n');
    fwrite(luaL_buffaddr(&line), 1, luaL_bufflen(&line), stderr);
    nw_sandbox_get(lua)->idle_steps += STEPS_PER_PRINT;
    return 0;
}

static int string_format(lua_State *lua)
{
    size_t length;
    const char *cursor = luaL_checklstring(lua, 1, &length), *end = cursor + length;
    for (int argument = 1; cursor < end && (cursor = memchr(cursor, '%', (size_t)(end - cursor))); cursor++) {
        cursor += 1 + strspn(cursor + 1, "-+ #.0123456789");
        argument += *cursor != '%';
        if (*cursor == 'p')
            return luaL_error(lua, "'%%p' is not available: addresses differ from run to run");
        if (*cursor == 's' && argument <= lua_gettop(lua)) {
            push_string(lua, argument, nullptr);
            lua_replace(lua, argument);
        }
    }
    return nw_sandbox_call_wrapped(lua);
}

/* Lua runs finalisers without the hook, and both they and weak tables expose when the collector ran. */
static int base_setmetatable(lua_State *lua)
{
    static const char *const forbidden_fields[] = {"__gc", "__mode"};
    for (size_t i = 0; i < NW_LENGTH(forbidden_fields) && lua_istable(lua, 2); i++) {
        lua_pushstring(lua, forbidden_fields[i]);
        if (lua_rawget(lua, 2) != LUA_TNIL)
            return luaL_error(lua, "'%s' is not available: results must not depend on garbage collection",
                              forbidden_fields[i]);
        lua_pop(lua, 1);
    }
    return nw_sandbox_call_wrapped(lua);
}

/* Skips the handler after a fatal error: it would run inside the hook that raised it, where no limit applies. */
static int call_message_handler(lua_State *lua)
{
    if (!nw_has_error(&nw_sandbox_get(lua)->fatal_error)) {
        lua_pushvalue(lua, lua_upvalueindex(1));
        lua_insert(lua, 1);
        lua_call(lua, 1, 1);
    }
    return 1;
}

static int base_xpcall(lua_State *lua)
{
    luaL_checktype(lua, 2, LUA_TFUNCTION);
    lua_pushvalue(lua, 2);
    lua_pushcclosure(lua, call_message_handler, 1);
    lua_replace(lua, 2);
    return nw_sandbox_call_wrapped(lua);
}

/* Adds the running function's locals and upvalues to the candidates of `suggestion`. */
static void add_variable_candidates(lua_State *lua, struct nw_suggestion *suggestion)
{
    lua_Debug frame;
    if (!lua_getstack(lua, 1, &frame))
        return;
    const char *name;
    for (int i = 1; (name = lua_getlocal(lua, &frame, i)); i++, lua_pop(lua, 1))
        if (name[0] != '(')
            nw_suggestion_add_candidate(suggestion, name);
    lua_getinfo(lua, "f", &frame);
    for (int i = 1; (name = lua_getupvalue(lua, -1, i)); i++, lua_pop(lua, 1))
        nw_suggestion_add_candidate(suggestion, name);
}

static int raise_undefined_global(lua_State *lua)
{
    const char *name = push_string(lua, 2, nullptr);
    for (size_t i = 0; i < NW_LENGTH(removed_globals); i++)
        if (!strcmp(name, removed_globals[i]))
            return luaL_error(lua, "'%s' is not available in netlists and scenarios", name);
    struct nw_suggestion suggestion = {.input = name};
    add_variable_candidates(lua, &suggestion);
    lua_Integer count = nw_sandbox_push_keys(lua, 1);
    for (lua_Integer i = 1; i <= count; i++, lua_pop(lua, 1))
        if (lua_rawgeti(lua, -1, i) == LUA_TSTRING)
            nw_suggestion_add_candidate(&suggestion, lua_tostring(lua, -1));
    const char *hint = name[0] == 'v' ? find_operation_hint(name + 1) : nullptr;
    return luaL_error(lua, "'%s' is not defined%s", name, hint ? hint : suggestion.hint);
}

static void open_libraries(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},       {LUA_MATHLIBNAME, luaopen_math}, {LUA_STRLIBNAME, luaopen_string},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    for (size_t i = 0; i < NW_LENGTH(libraries); i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
        lua_pop(lua, 1);
    }
}

void nw_sandbox_open_globals(lua_State *lua)
{
    open_libraries(lua);
    nw_sandbox_open_guarded_calls(lua);
    nw_sandbox_open_table_library(lua);
    nw_sandbox_open_iteration(lua);
    nw_sandbox_open_random(lua);
    lua_register(lua, "print", base_print);
    lua_register(lua, "tostring", base_tostring);
    lua_newtable(lua);
    lua_pushcclosure(lua, nw_sandbox_require_module, 1);
    lua_setglobal(lua, "require");

    lua_getglobal(lua, LUA_STRLIBNAME);
    nw_sandbox_wrap_function(lua, "format", string_format);
    lua_pushnil(lua);
    lua_setfield(lua, -2, "dump");

    lua_pushglobaltable(lua);
    nw_sandbox_wrap_function(lua, "setmetatable", base_setmetatable);
    nw_sandbox_wrap_function(lua, "xpcall", base_xpcall);
    for (size_t i = 0; i < NW_LENGTH(removed_globals); i++) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, removed_globals[i]);
    }
    lua_newtable(lua);
    luaL_setfuncs(lua, (const luaL_Reg[]){{"__index", raise_undefined_global}, {"__metatable", nullptr}, {}}, 0);
    lua_setmetatable(lua, -2);
    lua_pop(lua, 2);
}
