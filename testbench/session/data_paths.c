#include "testbench/session/data_paths.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "npuwave_paths.h"

static const char *const kind_names[] = {"chip", "scenario"};
static const char *const kind_directories[] = {"model/chips", "testbench/scenarios"};

/* The part of `path` after `directory` and a '/', or null if `path` is not under `directory`. */
static const char *strip_directory(const char *directory, const char *path)
{
    size_t length = strlen(directory);
    return !strncmp(path, directory, length) && path[length] == '/' ? path + length + 1 : nullptr;
}

/* An installation may be relocated, so the root relative to the executable is tried first. The configured root is
 * for other programs that link the library, but never for a build directory, which must read its own sources. */
char *data_get_path(const char *name)
{
    char *program = realpath("/proc/self/exe", nullptr);
    bool uninstalled = program && strip_directory(BUILD_DIRECTORY, program);
    char *relative_root = nw_format("%s/" DATA_FROM_PROGRAM, program ? dirname(program) : "/proc/self");
    const char *roots[] = {relative_root, uninstalled ? SOURCE_DIRECTORY : DATA_DIRECTORY, SOURCE_DIRECTORY};
    char *root = nullptr;
    for (size_t i = 0; !root && i < NW_LENGTH(roots); i++)
        root = realpath(roots[i], nullptr);
    char *path = nw_format("%s/%s", root ? root : relative_root, name);
    free(root);
    free(relative_root);
    free(program);
    return path;
}

char *data_get_tool_path(const char *name)
{
    char *program = realpath("/proc/self/exe", nullptr);
    char *path = nw_format("%s/%s", program ? dirname(program) : ".", name);
    free(program);
    return path;
}

char *data_get_directory(enum data_kind kind)
{
    return data_get_path(kind_directories[kind]);
}

const char *data_shorten_path(enum data_kind kind, const char *directory, const char *path)
{
    return strip_directory(directory, path) ? path + strlen(directory) - strlen(kind_directories[kind]) : path;
}

void data_shorten_error_paths(struct nw_error *error)
{
    for (enum data_kind kind = DATA_CHIP; nw_has_error(error) && kind <= DATA_SCENARIO; kind++) {
        char *directory = data_get_directory(kind);
        for (char *path = error->text; (path = strstr(path, directory)); path++) {
            const char *name = data_shorten_path(kind, directory, path), *end = name + strcspn(name, ": ");
            if ((path == error->text || path[-1] == ' ') && end[0] == ':' && isdigit((unsigned char)end[1]))
                memmove(path, name, strlen(name) + 1);
        }
        free(directory);
    }
}

static bool has_lua_extension(const char *name)
{
    return fnmatch("*.lua", name, FNM_CASEFOLD) == 0;
}

data_name_list data_list_names(enum data_kind kind)
{
    data_name_list names = {};
    struct dirent **entries = nullptr;
    char *directory = data_get_directory(kind);
    int count = scandir(directory, &entries, nullptr, versionsort);
    free(directory);
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        if (has_lua_extension(file))
            nw_push(&names, nw_format("%.*s", (int)(strlen(file) - strlen(".lua")), file));
        free(entries[i]);
    }
    free(entries);
    return names;
}

void data_free_names(data_name_list *names)
{
    NW_EACH (name, names)
        free(*name);
    free(names->at);
}

bool data_is_file_path(const char *name)
{
    return strchr(name, '/') || has_lua_extension(name);
}

static bool has_builtin_file(enum data_kind kind, const char *name)
{
    char *directory = data_get_directory(kind), *path = nw_format("%s/%s.lua", directory, name);
    bool found = access(path, R_OK) == 0;
    free(path);
    free(directory);
    return found;
}

char *data_find_file(enum data_kind kind, const char *name, struct nw_error *error)
{
    enum data_kind other_kind = kind == DATA_CHIP ? DATA_SCENARIO : DATA_CHIP;
    bool is_file = data_is_file_path(name);
    char *directory = data_get_directory(kind);
    char *path = is_file ? nw_format("%s", name) : nw_format("%s/%s.lua", directory, name);
    if (access(path, R_OK) == 0) {
        free(directory);
        return path;
    }
    if (is_file) {
        nw_fail(error, "cannot read the %s %s: %s", kind_names[kind], name, strerror(errno));
    } else if (access(directory, R_OK) != 0) {
        nw_fail(error, "cannot read the shipped %ss in %s: %s", kind_names[kind], directory, strerror(errno));
    } else if (has_builtin_file(other_kind, name)) {
        nw_fail(error, "'%s' is a %s, not a %s; 'npuwave list' names both", name, kind_names[other_kind],
                kind_names[kind]);
    } else {
        struct nw_suggestion guess = {.input = name};
        data_name_list names = data_list_names(kind);
        NW_EACH (candidate, &names)
            nw_suggestion_add_candidate(&guess, *candidate);
        data_free_names(&names);
        nw_fail(error, "no shipped %s is named '%s' (a file's name must end in .lua)%s", kind_names[kind], name,
                guess.hint);
    }
    free(path);
    free(directory);
    return nullptr;
}
