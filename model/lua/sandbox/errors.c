/* Source locations of calls, and the messages of a script's errors. */
#include <stdio.h>
#include <string.h>

#include "model/lua/sandbox/internal.h"

struct nw_location nw_sandbox_find_location(lua_State *lua, int level)
{
    for (lua_Debug frame; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && frame.currentline > 0)
            return (struct nw_location){frame.source + 1, frame.currentline};
    const struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    return (struct nw_location){sandbox->files.count ? sandbox->files.at[0] : "Lua", 0};
}

struct nw_location nw_sandbox_get_caller(lua_State *lua)
{
    return nw_sandbox_find_location(lua, 1);
}

int nw_sandbox_raise_error(lua_State *lua, const struct nw_error *error)
{
    lua_pushstring(lua, error->text);
    return lua_error(lua);
}

/* Returns the start of ":LINE: " in `message`, or null if it has no location. */
static const char *find_line_number(const char *message)
{
    for (const char *colon = message; (colon = strchr(colon, ':')); colon++) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && !strncmp(colon + 1 + digits, ": ", 2))
            return colon;
    }
    return nullptr;
}

/* Lua truncates a long path to "..." and its suffix. Returns the full path, or null if `name` is not truncated. */
static const char *find_full_path(const struct nw_sandbox *sandbox, const char *name, size_t length)
{
    if (length != LUA_IDSIZE - 1 || strncmp(name, "...", 3) != 0)
        return nullptr;
    size_t suffix_length = length - 3;
    NW_EACH (file, &sandbox->files)
        if (strlen(*file) > suffix_length && !strncmp(*file + strlen(*file) - suffix_length, name + 3, suffix_length))
            return *file;
    return nullptr;
}

/* An error in a required file is often caused by its caller, so appends the innermost line of the main file. */
static void append_main_file_line(lua_State *thread, struct nw_error *error)
{
    constexpr int MAX_STACK_DEPTH = 200;
    const struct nw_sandbox *sandbox = nw_sandbox_get(thread);
    const char *main_file = sandbox->files.count ? sandbox->files.at[0] : "";
    if (!strncmp(error->text, main_file, strlen(main_file)) || strstr(error->text, "(reached from "))
        return;
    for (int level = 0; level < MAX_STACK_DEPTH; level++) {
        struct nw_location location = nw_sandbox_find_location(thread, level);
        if (location.line && !strcmp(location.file, main_file)) {
            size_t length = strlen(error->text);
            snprintf(error->text + length, sizeof(error->text) - length, " (reached from %s:%d)", main_file,
                     location.line);
            return;
        }
    }
}

/* Runs no Lua code and allocates no Lua memory, since the error may be out-of-memory. */
static void describe_error(lua_State *thread, struct nw_error *error)
{
    const struct nw_sandbox *sandbox = nw_sandbox_get(thread);
    struct nw_location location = nw_sandbox_find_location(thread, 0);
    const char *message = lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : nullptr;
    const char *line = message ? find_line_number(message) : nullptr;
    const char *path = line ? find_full_path(sandbox, message, (size_t)(line - message)) : nullptr;
    if (nw_has_error(&sandbox->fatal_error))
        *error = sandbox->fatal_error;
    else if (sandbox->limit_message)
        nw_fail_at(error, location, "%s", sandbox->limit_message);
    else if (line)
        nw_fail(error, "%s%s", path ? path : "", path ? line : message);
    else if (message && !strcmp(message, "not enough memory"))
        nw_fail_at(error, location, "out of memory: the script exceeds the limit of %s",
                   nw_value_format(sandbox->options.max_memory, NW_BYTES).text);
    else if (message)
        nw_fail_at(error, location, "%s", message);
    else if (lua_type(thread, -1) == LUA_TNUMBER)
        nw_fail_at(error, location, "error %.14g", lua_tonumber(thread, -1));
    else
        nw_fail_at(error, location, "error() was called with a %s value; expected a string", luaL_typename(thread, -1));
}

void nw_sandbox_get_thread_error(lua_State *thread, struct nw_error *error)
{
    if (nw_has_error(error))
        return;
    describe_error(thread, error);
    append_main_file_line(thread, error);
}
