/* Loads the only files that a script can read: the main file, and those that it requires. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/lua/sandbox/internal.h"

/* Lua reports an unexpected byte only by its number; returns the likely cause, or "". */
static const char *get_encoding_hint(const char *message)
{
    if (strstr(message, "near '<\\255>'") || strstr(message, "near '<\\254>'"))
        return ": the file appears to be UTF-16; save it as UTF-8";
    if (strstr(message, "near '<\\"))
        return ": a non-ASCII character, such as a smart quote, an em dash or a no-break space; replace it with ASCII";
    return "";
}

/* Lua reads a file one line at a time, since some of its parser's errors have no line number. */
struct source_reader {
    FILE *file;
    int line, error_number;
    bool within_line;
    char buffer[256];
};

static size_t read_chunk(struct source_reader *reader)
{
    size_t size = 0;
    for (int byte = 0; size < sizeof(reader->buffer) && byte != '\n' && (byte = getc_unlocked(reader->file)) != EOF;)
        reader->buffer[size++] = (char)byte;
    if (ferror(reader->file))
        reader->error_number = errno;
    reader->line += size && !reader->within_line && reader->line < INT_MAX;
    reader->within_line = size && reader->buffer[size - 1] != '\n';
    return size;
}

/* A lua_Reader. It skips a byte order mark, and a first line that starts with '#'. */
static const char *read_source(lua_State *, void *context, size_t *size)
{
    static const char byte_order_mark[] = "\uFEFF";
    struct source_reader *reader = context;
    bool is_first_line = !reader->line;
    const char *chunk = reader->buffer;
    *size = read_chunk(reader);
    if (is_first_line && !strncmp(chunk, byte_order_mark, strlen(byte_order_mark))) {
        chunk += strlen(byte_order_mark);
        *size -= strlen(byte_order_mark);
    }
    if (!is_first_line || chunk[0] != '#')
        return chunk;
    while (reader->within_line)
        read_chunk(reader);
    *size = 1;
    return "\n";
}

static void raise_syntax_error(lua_State *lua, int status, struct nw_location location)
{
    const char *message = lua_tostring(lua, -1);
    if (status == LUA_ERRSYNTAX || status == LUA_ERRMEM)
        lua_pushfstring(lua, "%s%s", message, get_encoding_hint(message));
    else
        lua_pushfstring(lua, "%s:%d: %s%s", location.file, location.line, message,
                        strstr(message, "stack overflow") ? ": this is nested too deeply" : "");
    lua_error(lua);
}

void nw_sandbox_load_file(lua_State *lua, const char *path)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    nw_push(&sandbox->files, nw_arena_copy_string(&sandbox->arena, path));
    const char *chunk_name = lua_pushfstring(lua, "@%s", path);
    struct source_reader reader = {.file = fopen(path, "re")};
    int status = LUA_OK;
    if (reader.file) {
        status = lua_load(lua, read_source, &reader, chunk_name, "t");
        fclose(reader.file);
    } else {
        reader.error_number = errno;
    }
    if (reader.error_number == EISDIR)
        luaL_error(lua, "this is a directory, not a Lua file");
    if (reader.error_number)
        luaL_error(lua, "cannot read the file: %s", strerror(reader.error_number));
    if (status != LUA_OK)
        raise_syntax_error(lua, status, (struct nw_location){path, reader.line});
    lua_remove(lua, -2);
    /* Keeps the function alive, since it owns the file name that nw_sandbox_get_caller returns. */
    lua_pushvalue(lua, -1);
    luaL_ref(lua, LUA_REGISTRYINDEX);
}

/* Returns the length of the directory part, with its '/', of the first `length` bytes of `path`. */
static size_t get_directory_length(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Pushes the path of the module `stem` in the first `length` bytes of `directory`, and returns it if the file exists.
 */
static const char *find_in_directory(lua_State *lua, const char *directory, size_t length, const char *stem,
                                     char real_path[PATH_MAX])
{
    const char *path = lua_pushfstring(lua, "%s%s.lua", lua_pushlstring(lua, directory, length), stem);
    lua_remove(lua, -2);
    return realpath(path, real_path) ? path : nullptr;
}

bool nw_sandbox_is_library_file(const struct nw_sandbox *sandbox, const char *path)
{
    const char *library = sandbox->options.library_directory;
    return library && !strncmp(path, library, strlen(library)) && path[strlen(library)] == '/';
}

/* Pushes the module's path, and stores its canonical path in `real_path`. */
static const char *find_module(lua_State *lua, const char *name, const char *stem, char real_path[PATH_MAX])
{
    const struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    const char *caller = nw_sandbox_get_caller(lua).file, *main_file = sandbox->files.at[0];
    const char *library = sandbox->options.library_directory;
    size_t length = get_directory_length(caller, strlen(caller));
    const char *path = find_in_directory(lua, caller, length, stem, real_path);
    /* Files in a copy of lib/ require their siblings as "lib.x". One that requires its own name gets the built-in. */
    size_t root_length =
        nw_sandbox_is_library_file(sandbox, caller) ? length : get_directory_length(main_file, strlen(main_file));
    while (!path && length > root_length) {
        lua_pop(lua, 1);
        length = get_directory_length(caller, length - 1);
        path = find_in_directory(lua, caller, length, stem, real_path);
        path = path && strcmp(path, caller) != 0 ? path : nullptr;
    }
    if (path || (library && realpath(path = lua_pushfstring(lua, "%s/%s.lua", library, stem), real_path)))
        return path;
    bool has_extension = strlen(name) > 4 && !strcmp(name + strlen(name) - 4, ".lua");
    luaL_error(lua, "cannot require '%s': there is no %s.lua in this file's directory%s%s%s", name, stem,
               library ? " or in " : "", library ? library : "", has_extension ? "; leave out '.lua'" : "");
    return nullptr;
}

/* Built-in files require only each other, so that a user's lib/core.lua cannot break them. A user's copy of a single
 * file therefore has no effect, which this reports. */
static void warn_unused_copy(lua_State *lua, int modules, const char *stem, const char *library_path)
{
    struct nw_sandbox *sandbox = nw_sandbox_get(lua);
    const char *main_file = sandbox->files.at[0], *caller = nw_sandbox_get_caller(lua).file;
    char real_path[PATH_MAX];
    int top = lua_gettop(lua);
    const char *copy =
        find_in_directory(lua, main_file, get_directory_length(main_file, strlen(main_file)), stem, real_path);
    if (copy && strcmp(real_path, library_path) != 0 && lua_getfield(lua, modules, real_path) == LUA_TNIL)
        nw_push(&sandbox->warnings,
                nw_format("%s loads the shipped %s.lua, not %s. To use yours, copy the whole directory of "
                          "shipped files.",
                          caller, stem, copy));
    lua_settop(lua, top);
}

/* Its upvalue maps each module's canonical path to its result, or to the upvalue itself while the module runs. */
int nw_sandbox_require_module(lua_State *lua)
{
    const int modules = lua_upvalueindex(1);
    size_t length;
    const char *name = luaL_checklstring(lua, 1, &length);
    if (!nw_is_dotted_name(name, length, NW_NAME_CHARACTERS "-."))
        return luaL_error(lua, "cannot require '%s': write names joined by dots, such as 'lib.fabric'", name);
    char real_path[PATH_MAX];
    const char *stem = luaL_gsub(lua, name, ".", "/"), *path = find_module(lua, name, stem, real_path);
    if (lua_getfield(lua, modules, real_path) != LUA_TNIL) {
        if (lua_rawequal(lua, -1, modules))
            return luaL_error(lua, "cannot require '%s': it requires itself, or it has failed before", name);
        return 1;
    }

    if (nw_sandbox_is_library_file(nw_sandbox_get(lua), nw_sandbox_get_caller(lua).file))
        warn_unused_copy(lua, modules, stem, real_path);
    nw_sandbox_load_file(lua, path);
    lua_pushvalue(lua, modules);
    lua_setfield(lua, modules, real_path);
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    if (lua_isnil(lua, -1))
        lua_pushboolean(lua, true);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, modules, real_path);
    return 1;
}
