#include "testbench/frontends/lua/inputs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "testbench/output/spreadsheet.h"

enum { MAX_TABLE_BYTES = 4 << 20 };

/* Whether `path` is `root` or lies under it, as they are written. */
static bool is_path_under(const char *path, const char *root)
{
    size_t length = strlen(root);
    return length && !strncmp(path, root, length) && (!path[length] || path[length] == '/' || root[length - 1] == '/');
}

/* The file or directory that a --set names and that holds `name`, or null. */
static const char *find_named_root(const struct scenario *scenario, const char *name)
{
    NW_EACH (setting, &scenario->settings)
        if (is_path_under(name, setting->text))
            return setting->text;
    return nullptr;
}

/* Links are followed before the test, so that none leads out. */
static const char *find_input(lua_State *lua, const char *name)
{
    const struct scenario *scenario = get_scenario(lua);
    const char *root = find_named_root(scenario, name), *path = name;
    if (!root) {
        const char *script = scenario->sandbox->files.at[0], *slash = strrchr(script, '/');
        root = slash ? lua_pushlstring(lua, script, (size_t)(slash + 1 - script)) : "./";
        path = name[0] == '/' || !slash ? name : lua_pushfstring(lua, "%s%s", root, name);
    }
    char real[PATH_MAX], real_root[PATH_MAX];
    if (!realpath(path, real) || !realpath(root, real_root))
        luaL_error(lua, "cannot read %s: %s", path, strerror(errno));
    if (!is_path_under(real, real_root))
        luaL_error(lua,
                   "cannot read %s: it is outside the scenario's directory. Make it a param, and name it with --set",
                   name);
    return path;
}

static void record_input(struct nw_sandbox *sandbox, const char *path)
{
    NW_EACH (known, &sandbox->files)
        if (!strcmp(*known, path))
            return;
    nw_push(&sandbox->files, nw_arena_copy_string(&sandbox->arena, path));
}

const char *check_file_name(lua_State *lua, int index)
{
    size_t length;
    luaL_checktype(lua, index, LUA_TSTRING);
    const char *name = lua_tolstring(lua, index, &length);
    luaL_argcheck(lua, length && strlen(name) == length, index, "expected a file's name");
    return name;
}

const char *check_input(lua_State *lua, int index, uint64_t *bytes)
{
    const char *path = find_input(lua, check_file_name(lua, index));
    record_input(get_scenario(lua)->sandbox, path);
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        luaL_error(lua, "cannot read %s: it is empty, or not a plain file", path);
    *bytes = (uint64_t)status.st_size;
    return path;
}

struct table_reader {
    lua_State *lua;
    struct nw_error error;
};

/* Called in protected mode, since an error must not leave the file open. */
static int append_row(lua_State *lua)
{
    const struct spreadsheet_row *row = lua_touserdata(lua, 2);
    lua_createtable(lua, (int)row->count, 1);
    for (size_t i = 0; i < row->count; i++) {
        lua_pushstring(lua, row->cells[i]);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    lua_pushfstring(lua, "%s:%d", row->where.file, row->where.line);
    lua_setfield(lua, -2, "where");
    lua_rawseti(lua, 1, (lua_Integer)lua_rawlen(lua, 1) + 1);
    return 0;
}

static void visit_row(const struct spreadsheet_row *row, void *context)
{
    struct table_reader *reader = context;
    lua_pushcfunction(reader->lua, append_row);
    lua_pushvalue(reader->lua, -2);
    lua_pushlightuserdata(reader->lua, (void *)row);
    if (lua_pcall(reader->lua, 2, 0, 0) != LUA_OK)
        nw_fail_at(&reader->error, row->where, "%s", lua_tostring(reader->lua, -1));
}

static int call_read_csv(lua_State *lua)
{
    uint64_t bytes;
    check_argument_count(lua, 1);
    const char *path = check_input(lua, 1, &bytes);
    if (bytes > MAX_TABLE_BYTES)
        return luaL_error(lua, "cannot read %s: a table may have at most %d MiB", path, MAX_TABLE_BYTES >> 20);
    struct table_reader reader = {.lua = lua};
    lua_newtable(lua);
    return spreadsheet_read(path, visit_row, &reader, &reader.error) ? 1 : luaL_error(lua, "%s", reader.error.text);
}

void register_input_calls(struct scenario *scenario)
{
    register_functions(scenario, (const luaL_Reg[]){{"read_csv", call_read_csv}, {}});
}
