#include "testbench/session/run_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/lua/sandbox/sandbox.h"
#include "testbench/output/output_directory.h"
#include "testbench/output/summary.h"
#include "testbench/session/sources.h"
#include "testbench/session/summary_builder.h"
#include "traces/dram/dram_export.h"
#include "traces/export/export.h"
#include "traces/format/reader.h"
#include "traces/record/writer.h"

static char *format_output_path(const struct session *session, const char *name)
{
    return nw_format("%s/%s", session->options->output_directory, name);
}

static bool open_output_file(struct session *session, struct nw_output *output, const char *name)
{
    char *path = format_output_path(session, name);
    bool opened = nw_output_begin(output, path, &session->error);
    free(path);
    return opened || session_set_output_error(session);
}

bool outputs_open_extra_file(struct session *session, struct nw_output *output, const char *name, uint64_t bytes)
{
    if (!session->saved_sizes) {
        session->saved_sizes = json_object();
        session->previous_saved_sizes = output_read_saved_sizes(session->options->output_directory);
    }
    if (!json_object_get(session->previous_saved_sizes, name) &&
        !output_check_overwrite(session->options->output_directory, name, &session->error))
        return false;
    json_object_set_new(session->saved_sizes, name, json_integer((json_int_t)bytes));
    NW_EACH (extra, &session->extra_files) {
        if (!strcmp(strrchr(extra->path, '/') + 1, name)) {
            nw_output_discard(extra);
            *extra = session->extra_files.at[--session->extra_files.count];
            break;
        }
    }
    return open_output_file(session, output, name);
}

static bool open_trace(struct session *session)
{
    const struct run_options *options = session->options;
    if (!open_output_file(session, &session->trace_file, TRACE_NAME))
        return false;
    json_t *metadata = summary_create_metadata(session->options, session->chip_name);
    char *text = json_dumps(metadata, JSON_COMPACT);
    struct trace_options trace_options = {options->trace == TRACE_DETAIL || options->vcd, text, options->trace_limits};
    session->trace =
        trace_writer_open(session->sim, session->loop, &session->trace_file, &trace_options, &session->error);
    free(text);
    json_decref(metadata);
    return session->trace || session_set_output_error(session);
}

static bool open_dram_export(struct session *session)
{
    if (nw_output_begin(&session->dram_file, session->options->dram_trace, &session->error))
        session->dram_export = dram_export_open(session->sim, &session->dram_file, &session->error);
    return session->dram_export || session_set_output_error(session);
}

static bool check_output_directory(const struct run_options *options, struct nw_error *error)
{
    const char *directory = options->output_directory;
    return output_check_overwrite(directory, SUMMARY_NAME, error) &&
           output_check_overwrite(directory, SOURCES_NAME, error) &&
           (!options->vcd || (output_check_overwrite(directory, WAVE_NAME, error) &&
                              output_check_overwrite(directory, WAVE_SAVE_NAME, error)));
}

static bool check_trace_scope(const struct nw_sim *sim, const char *scope, struct nw_error *error)
{
    NW_EACH (module, &sim->modules)
        if (trace_is_in_scope(scope, (*module)->path))
            return true;
    return nw_fail(error, "--trace-only: '%s' matches no module; an example of a module path is %s", scope,
                   sim->modules.count ? sim->modules.at[0]->path : "");
}

bool outputs_open(struct session *session)
{
    const struct run_options *options = session->options;
    if (options->trace_limits.scope && !check_trace_scope(session->sim, options->trace_limits.scope, &session->error))
        return false;
    if (options->output_directory && !check_output_directory(options, &session->error))
        return false;
    if (options->dram_trace && !open_dram_export(session))
        return false;
    if (options->output_directory && options->trace != TRACE_OFF)
        return open_trace(session);
    struct nw_output probe = {}; /* detects an unwritable directory before a long run */
    bool writable = !options->output_directory || open_output_file(session, &probe, SUMMARY_NAME);
    nw_output_discard(&probe);
    return writable;
}

void outputs_close(struct session *session)
{
    bool had_no_error = !nw_has_error(&session->error), closed = true;
    if (session->trace)
        closed &= trace_writer_close(session->trace, nw_max(session->end, session->totals.last_end), &session->error);
    if (session->dram_export)
        closed &= dram_export_close(session->dram_export, &session->error);
    if (had_no_error && !closed)
        session_set_output_error(session);
}

static bool write_json_file(struct session *session, const char *name, const json_t *content)
{
    struct nw_output output;
    if (!open_output_file(session, &output, name))
        return false;
    nw_push(&session->extra_files, output);
    return summary_write(content, &output, &session->error);
}

static bool export_wave(struct session *session)
{
    char *wave = format_output_path(session, WAVE_NAME), *save = format_output_path(session, WAVE_SAVE_NAME);
    struct export_request request = {
        .trace = session->trace_file.temporary_path, .output = wave, .save_file = save, .to = NW_NEVER};
    bool written = trace_export(&request, &session->error) == EXPORT_DONE;
    free(wave);
    free(save);
    return written;
}

static bool has_wave_output(const struct session *session)
{
    return session->trace_file.temporary_path && session->options->vcd;
}

static bool is_used_by_run(const char *path, void *context)
{
    const struct session *session = context;
    const char *name = strrchr(path, '/') + 1;
    if (!strcmp(name, WAVE_NAME) || !strcmp(name, WAVE_SAVE_NAME))
        return has_wave_output(session);
    if (!strcmp(name, TRACE_NAME))
        return session->trace_file.temporary_path;
    if (!strcmp(name, SUMMARY_NAME) || !strcmp(name, SOURCES_NAME) || json_object_get(session->saved_sizes, name))
        return true;
    for (size_t i = 0; session->script && i < session->script->files.count; i++)
        if (is_same_file(path, session->script->files.at[i]))
            return true;
    return false;
}

/* Replaces nothing until every file is complete. Removes an earlier run's other files, which would be mistaken
 * for this run's. */
static bool commit_output_directory(struct session *session, const json_t *summary)
{
    json_t *sources = collect_sources(session);
    bool written = write_json_file(session, SUMMARY_NAME, summary) && write_json_file(session, SOURCES_NAME, sources);
    json_decref(sources);
    int lock = output_lock_directory(session->options->output_directory);
    written = written && (!has_wave_output(session) || export_wave(session));
    if (written)
        output_remove_run(session->options->output_directory, is_used_by_run, session);
    written = written && nw_output_commit(&session->trace_file, &session->error);
    NW_EACH (extra, &session->extra_files)
        written = written && nw_output_commit(extra, &session->error);
    close(lock);
    return written;
}

void outputs_commit(struct session *session, const json_t *summary)
{
    bool written = !session->options->output_directory || commit_output_directory(session, summary);
    if (!written || !nw_output_commit(&session->dram_file, &session->error))
        session_set_output_error(session);
}

void outputs_release(struct session *session)
{
    nw_output_discard(&session->trace_file);
    nw_output_discard(&session->dram_file);
    NW_EACH (extra, &session->extra_files)
        nw_output_discard(extra);
    free(session->extra_files.at);
    json_decref(session->saved_sizes);
    json_decref(session->previous_saved_sizes);
}
