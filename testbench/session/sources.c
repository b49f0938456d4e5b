#include "testbench/session/sources.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/base/host_clock.h"
#include "model/lua/sandbox/sandbox.h"
#include "testbench/session/data_paths.h"

static bool is_unmodified(const struct session *session, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           nw_timespec_to_seconds(status.st_ctim) <= session->start_time.date_s;
}

static bool has_sites(const struct nw_sim *sim, const char *name)
{
    NW_EACH (file, &sim->files)
        if (!strcmp(*file, name))
            return true;
    return false;
}

static void add_source(json_t *sources, const char *name, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    char *text = nullptr;
    json_t *key = json_create_sanitized_string(name);
    if (getdelim(&text, &(size_t){0}, '\0', file) > 0)
        json_object_set_new(sources, json_string_value(key), json_create_sanitized_string(text));
    json_decref(key);
    free(text);
    fclose(file);
}

json_t *collect_sources(const struct session *session)
{
    json_t *sources = json_object();
    if (!session->script) { /* the sites of a C testbench are paths as its compiler saw them */
        NW_EACH (path, &session->sim->files)
            if (is_unmodified(session, *path))
                add_source(sources, *path, *path);
        return sources;
    }
    NW_EACH (path, &session->script->files) {
        const char *name = data_shorten_path(DATA_SCENARIO, session->script->options.library_directory, *path);
        if (has_sites(session->sim, name) && is_unmodified(session, *path))
            add_source(sources, name, *path);
    }
    return sources;
}
