/* The hash of a command names a list of its input files. With the hash of their contents, it names an object. */
#include "testbench/frontends/ascendc/compile_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/base/hash_table.h"
#include "model/base/output_file.h"
#include "testbench/frontends/ascendc/cache_directory.h"
#include "testbench/session/checksum.h"

static uint64_t mix_text(uint64_t hash, const char *text)
{
    hash ^= nw_hash_string(text);
    return nw_random(&hash);
}

static uint64_t hash_command(const struct compilation *compilation)
{
    bool may_have_relative_paths = compilation->source[0] != '/' || compilation->flags.count;
    char *toolchain = describe_toolchain(), *directory = may_have_relative_paths ? getcwd(nullptr, 0) : nullptr;
    uint64_t hash = mix_text(mix_text(mix_text(compilation->architecture, toolchain), directory ? directory : ""),
                             compilation->source);
    NW_EACH (flag, &compilation->flags)
        hash = mix_text(hash, *flag);
    free(directory);
    free(toolchain);
    return hash;
}

/* Adds the prerequisites of a file of make rules to the keys of `paths`. */
static void read_dependencies(const char *path, json_t *paths)
{
    FILE *file = fopen(path, "r");
    NW_VEC(char) word = {};
    for (int character; file && (character = getc(file)) != EOF;) {
        bool is_escaped = character == '\\' || character == '$';
        if (is_escaped)
            character = getc(file);
        if (character != '\n' && (character != ' ' || is_escaped)) {
            nw_push(&word, (char)character);
        } else if (word.count) {
            if (word.at[word.count - 1] != ':')
                json_object_setn_new_nocheck(paths, word.at, word.count, json_null());
            word.count = 0;
        }
    }
    free(word.at);
    if (file)
        fclose(file);
}

/* The object for the present contents of the files that `dependency_file` lists. */
static char *format_object_path(const char *dependency_file, uint64_t hash, const char *directory, json_t *files_read)
{
    json_t *paths = json_object(), *unused;
    const char *path;
    read_dependencies(dependency_file, paths);
    json_object_foreach (paths, path, unused)
        hash = mix_text(hash + (uint64_t)compute_file_checksum(path), path);
    if (files_read)
        json_object_update(files_read, paths);
    json_decref(paths);
    return nw_format("%s/%016" PRIx64 ".so", directory, hash);
}

/* Other processes may compile the same command, so each file takes its name only when it is complete. */
static char *compile_entry(const struct compilation *compilation, const char *dependency_file, uint64_t hash,
                           const char *directory, json_t *files_read, struct nw_error *error)
{
    struct nw_output dependencies = {};
    char *temporary = nw_format("%s/%d.shared", directory, getpid()), *object = nullptr;
    if (nw_output_begin(&dependencies, dependency_file, error) &&
        compile_ascendc(compilation, temporary, true, dependencies.temporary_path, error)) {
        object = format_object_path(dependencies.temporary_path, hash, directory, files_read);
        if (rename(temporary, object))
            nw_fail(error, "cannot write %s: %s", object, strerror(errno));
        if (nw_has_error(error) || !nw_output_commit(&dependencies, error)) {
            free(object);
            object = nullptr;
        }
    }
    nw_output_discard(&dependencies);
    unlink(temporary);
    free(temporary);
    evict_cache_entries(directory);
    return object;
}

char *get_cached_program(const struct compilation *compilation, json_t *files_read, struct nw_error *error)
{
    char *directory = get_cache_directory();
    uint64_t hash = hash_command(compilation);
    char *dependency_file = nw_format("%s/%016" PRIx64 ".d", directory, hash);
    json_t *cached_inputs = json_object();
    char *object = format_object_path(dependency_file, hash, directory, cached_inputs);
    if (!access(object, R_OK)) {
        utimensat(AT_FDCWD, object, nullptr, 0);
        utimensat(AT_FDCWD, dependency_file, nullptr, 0);
        if (files_read)
            json_object_update(files_read, cached_inputs);
    } else {
        free(object);
        object = compile_entry(compilation, dependency_file, hash, directory, files_read, error);
    }
    json_decref(cached_inputs);
    free(dependency_file);
    free(directory);
    return object;
}
