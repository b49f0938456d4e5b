#include "testbench/output/output_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "model/base/alloc.h"

#define JSON_SIGNATURE "\n  \"settings\": {\n    \"input\": "

/* npuwave generated a file if its `signature_file` (by default the file itself) is empty or has `signature` near
 * its start. */
static const struct output_type {
    const char *glob, *signature_file, *signature;
} output_types[] = {
    {SUMMARY_NAME, nullptr, JSON_SIGNATURE},
    {SOURCES_NAME, SUMMARY_NAME, JSON_SIGNATURE},
    {TRACE_NAME, nullptr, ""},
    {WAVE_NAME, nullptr, "$version npuwave "},
    {WAVE_SAVE_NAME, WAVE_NAME, "$version npuwave "},
    {REPORT_NAME, nullptr, "<meta name=\"generator\" content=\"npuwave\">"},
    {JOURNAL_NAME, nullptr, "{\"the scenario\":"},
    {SWEEP_METADATA_NAME, nullptr, JSON_SIGNATURE},
    {RESULTS_NAME, SWEEP_METADATA_NAME, JSON_SIGNATURE},
    {SCRIPT_NAME, nullptr, SCRIPT_HEADER},
    {LOG_PREFIX "+([0-9]).log", nullptr, LOG_SIGNATURE},
};

static const struct output_type *find_output_type(const char *name)
{
    for (const struct output_type *type = output_types; type < output_types + NW_LENGTH(output_types); type++)
        if (!fnmatch(type->glob, name, FNM_EXTMATCH))
            return type;
    return nullptr;
}

bool folder_reserves(const char *name)
{
    const char *extension = strrchr(name, '.');
    return find_output_type(name) || (extension && !strcmp(extension, ".part"));
}

bool is_same_file(const char *first_path, const char *second_path)
{
    struct stat a, b;
    return !stat(first_path, &a) && !stat(second_path, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool has_file(const char *directory, const char *name)
{
    struct stat status;
    char *path = nw_format("%s/%s", directory, name);
    bool found = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    free(path);
    return found;
}

static bool is_generated_file(const char *directory, const char *name)
{
    const struct output_type *type = find_output_type(name);
    const char *signature_file = type && type->signature_file ? type->signature_file : name;
    if (!type || !has_file(directory, signature_file))
        return false;
    char header[1024] = "", *path = nw_format("%s/%s", directory, signature_file);
    gzFile file = gzopen(path, "rbe");
    free(path);
    if (!file)
        return false;
    int length = gzread(file, header, sizeof(header) - 1);
    gzclose(file);
    return !length || strstr(header, type->signature);
}

bool output_check_overwrite(const char *directory, const char *name, struct nw_error *error)
{
    return !has_file(directory, name) || is_generated_file(directory, name) ||
           nw_fail(error, "%s/%s is in the way, and is not known as npuwave's own: move it, or choose another --out",
                   directory, name);
}

void output_remove_file(const char *directory, const char *name)
{
    char *path = nw_format("%s/%s", directory, name);
    if (is_generated_file(directory, name))
        unlink(path);
    free(path);
}

json_t *output_read_saved_sizes(const char *directory)
{
    char *path = nw_format("%s/" SUMMARY_NAME, directory);
    json_t *summary =
        is_generated_file(directory, SUMMARY_NAME) ? json_load_file(path, JSON_ALLOW_NUL, nullptr) : nullptr;
    json_t *saved = json_incref(json_object_get(summary, "saved"));
    json_decref(summary);
    free(path);
    return saved;
}

static void visit_matching_files(const char *directory, const char *glob, void (*visit)(const char *path))
{
    DIR *entries = opendir(directory);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *path = nw_format("%s/%s", directory, entry->d_name);
        if (!fnmatch(glob, entry->d_name, FNM_EXTMATCH))
            visit(path);
        free(path);
    }
    closedir(entries);
}

/* A temporary file is named NAME.PID.part. */
static void remove_if_orphaned(const char *temporary_path)
{
    const char *dot = memrchr(temporary_path, '.', (size_t)(strrchr(temporary_path, '.') - temporary_path));
    if (kill((pid_t)strtol(dot + 1, nullptr, 10), 0) != 0 && errno == ESRCH)
        unlink(temporary_path);
}

void output_remove_run(const char *directory, bool (*should_keep)(const char *path, void *context), void *context)
{
    json_t *saved = output_read_saved_sizes(directory), *bytes;
    const char *name;
    json_object_foreach (saved, name, bytes) {
        char *path = nw_format("%s/%s", directory, name);
        if (!strchr(name, '/') && !(should_keep && should_keep(path, context)))
            unlink(path);
        free(path);
    }
    json_decref(saved);
    /* A signature file is removed after the files that it identifies. */
    static const char *const names[] = {REPORT_NAME, WAVE_SAVE_NAME, WAVE_NAME, TRACE_NAME, SOURCES_NAME, SUMMARY_NAME};
    for (size_t i = 0; i < NW_LENGTH(names); i++) {
        char *path = nw_format("%s/%s", directory, names[i]);
        if (!(should_keep && should_keep(path, context)))
            output_remove_file(directory, names[i]);
        free(path);
    }
    visit_matching_files(directory, TRACE_NAME ".+([0-9]).part", remove_if_orphaned);
}

static void remove_point_directory(const char *path)
{
    output_remove_run(path, nullptr, nullptr);
    rmdir(path);
}

void output_remove_points(const char *directory)
{
    visit_matching_files(directory, "point+([0-9])", remove_point_directory);
}

/* On a file system without locks, proceeds unlocked. */
int output_lock_directory(const char *directory)
{
    int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        ;
    return lock;
}
