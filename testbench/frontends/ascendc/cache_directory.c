#include "testbench/frontends/ascendc/cache_directory.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "model/base/alloc.h"

constexpr time_t MAX_UNUSED_SECONDS = 14 * 24 * 3600;
constexpr off_t MAX_TOTAL_BYTES = 1 << 30;

struct cache_entry {
    const char *path;
    time_t unused_seconds;
    off_t bytes;
};

char *get_cache_directory(void)
{
    const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return cache_home && *cache_home ? nw_format("%s/npuwave", cache_home)
                                     : nw_format("%s/.cache/npuwave", home ? home : ".");
}

static int compare_unused_time(const void *left, const void *right)
{
    time_t difference =
        ((const struct cache_entry *)left)->unused_seconds - ((const struct cache_entry *)right)->unused_seconds;
    return (difference > 0) - (difference < 0);
}

void evict_cache_entries(const char *directory)
{
    char *pattern = nw_format("%s/*.{d,so,pch,shared}", directory);
    glob_t paths = {};
    NW_VEC(struct cache_entry) entries = {};
    struct stat status;
    glob(pattern, GLOB_NOSORT | GLOB_BRACE, nullptr, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        if (!stat(paths.gl_pathv[i], &status))
            nw_push(&entries, (struct cache_entry){paths.gl_pathv[i], time(nullptr) - status.st_mtime, status.st_size});
    if (entries.count)
        qsort(entries.at, entries.count, sizeof(*entries.at), compare_unused_time);
    off_t total_bytes = 0;
    NW_EACH (entry, &entries) {
        total_bytes += entry->bytes;
        if (entry->unused_seconds > MAX_UNUSED_SECONDS || total_bytes > MAX_TOTAL_BYTES)
            unlink(entry->path);
    }
    free(entries.at);
    globfree(&paths);
    free(pattern);
}
