#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/base/host_clock.h"
#include "testbench/cli/cli.h"
#include "testbench/output/output_directory.h"

static double get_modification_time(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? nw_timespec_to_seconds(status.st_mtim) : -1;
}

/* The trace of a killed or still active run is a temporary file. Returns null if there is none. */
static char *find_newest_temporary_trace(const char *run, DIR *directory)
{
    char *newest = nullptr;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (fnmatch(TRACE_NAME ".*.part", entry->d_name, 0) != 0)
            continue;
        char *path = nw_format("%s/%s", run, entry->d_name);
        bool newer = !newest || get_modification_time(path) > get_modification_time(newest);
        free(newer ? newest : path);
        newest = newer ? path : newest;
    }
    return newest;
}

char *find_trace(const char *run, struct nw_error *error)
{
    DIR *directory = opendir(run);
    if (!directory)
        return nw_format("%s", run);
    char *trace_path = nw_format("%s/" TRACE_NAME, run), *temporary_path = find_newest_temporary_trace(run, directory);
    closedir(directory);
    if (access(trace_path, F_OK) != 0) {
        free(trace_path);
        if (!temporary_path)
            nw_fail(error, "%s has no " TRACE_NAME ": specify the output directory of a traced run", run);
        return temporary_path;
    }
    if (temporary_path && get_modification_time(temporary_path) > get_modification_time(trace_path))
        print_error(EXIT_OK, "warning: a later run did not finish; to use its trace, specify %s", temporary_path);
    free(temporary_path);
    return trace_path;
}
