#include "traces/export/export.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traces/export/sink.h"
#include "traces/export/view.h"

static const struct format {
    const char *extension;
    void (*write)(const struct view *view);
    enum sink_encoding encoding;
} formats[] = {
    {".vcd", view_write_waves, SINK_PLAIN},       {".vcd.gz", view_write_waves, SINK_GZIP},
    {".fst", view_write_waves, SINK_FST},         {".json", view_write_perfetto, SINK_PLAIN},
    {".json.gz", view_write_perfetto, SINK_GZIP}, {".csv", view_write_csv, SINK_PLAIN},
    {".csv.gz", view_write_csv, SINK_GZIP},
};

static bool has_suffix(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) && !strcasecmp(text + strlen(text) - strlen(suffix), suffix);
}

static const struct format *find_format(const struct export_request *request, struct nw_error *error)
{
    for (const struct format *format = formats; format < formats + NW_LENGTH(formats); format++) {
        if (!has_suffix(request->output, format->extension))
            continue;
        if (request->save_file && format->write != view_write_waves)
            nw_fail(error, "a GTKWave save file requires a .vcd, .vcd.gz or .fst output, not %s", request->output);
        else if (request->save_file && !has_suffix(request->save_file, ".gtkw"))
            nw_fail(error, "GTKWave save file %s must have the extension .gtkw", request->save_file);
        else
            return format;
        return nullptr;
    }
    nw_fail(error,
            "unknown format for output %s: expected the extension .fst, or .vcd, .json or .csv with an optional .gz",
            request->output);
    return nullptr;
}

/* Selects the modules that both the recording and `glob`, if it is not null, cover. */
static bool select_modules(const struct trace *trace, const char *glob, bool *modules, struct nw_error *error)
{
    const char *recorded = trace_get_limits(trace).scope, *example = nullptr;
    bool any_matched = false;
    for (size_t i = 0; i < trace->tables[TABLE_MODULE].count; i++) {
        const char *path = trace_get_text(trace, TABLE_MODULE, i);
        bool is_recorded = !recorded || trace_is_in_scope(recorded, path);
        example = is_recorded && !example ? path : example;
        any_matched |= modules[i] = is_recorded && (!glob || trace_is_in_scope(glob, path));
    }
    return any_matched || nw_fail(error, "'%s' matches no module of %s; an example of a module path is %s",
                                  glob ? glob : recorded, trace->path, example ? example : "");
}

/* Intersects the requested window with the recorded one. */
static bool select_window(const struct export_request *request, const struct trace *trace, struct trace_span *window,
                          struct nw_error *error)
{
    assert(request->from <= request->to);
    struct trace_limits limits = trace_get_limits(trace);
    nw_time end = nw_min(limits.to ? limits.to : NW_NEVER, trace->end), start = nw_min(limits.from, end);
    *window = (struct trace_span){nw_max(request->from, start), nw_min(request->to, end)};
    if (request->to < start)
        return nw_fail(error, "the window ends at %.3f ns, but %s starts at %.3f ns", nw_ns(request->to), trace->path,
                       nw_ns(start));
    return request->from <= end || nw_fail(error, "the window starts at %.3f ns, but %s ends at %.3f ns",
                                           nw_ns(request->from), trace->path, nw_ns(end));
}

static bool select_followed_txn(const struct export_request *request, struct view *view, struct followed_path *path,
                                struct nw_error *error)
{
    if (!request->follow) {
        view->followed =
            request->save_file && follow_first_txn(view->trace, view->window, view->modules, path) ? path : nullptr;
        return true;
    }
    view->followed = path;
    if (!follow_named_txn(view->trace, request->follow, path, error))
        return false;
    struct trace_span span = {path->txn.entered[0], path->txn.ended};
    return trace_has_overlap(span, view->window) ||
           nw_fail(error, "--follow: %s lasts from %.3f to %.3f ns, which is outside the window", request->follow,
                   nw_ns(span.earliest), nw_ns(span.latest));
}

/* Returns false, with `error` set, if the trace may lack hops of the requested transaction. */
static bool check_followed_path(const struct view *view, struct nw_error *error)
{
    if (!view->followed || !view->followed->is_requested)
        return true;
    struct trace_limits limits = trace_get_limits(view->trace);
    const struct trace_txn *txn = &view->followed->txn;
    if (!view->trace->tables[TABLE_INPUT].count)
        return nw_fail(error, "%s has no hops, so the path shows only stages; run again with --trace-detail",
                       view->trace->path);
    return (!limits.scope && limits.from <= txn->entered[0] && (!limits.to || txn->ended <= limits.to)) ||
           nw_fail(error, "%s records only part of the run, so the path may lack steps", view->trace->path);
}

/* GTKWave resolves a relative waveform path against its own working directory. */
static char *make_absolute_path(const char *path)
{
    char *working_directory = *path == '/' ? nullptr : get_current_dir_name();
    char *absolute_path = working_directory ? nw_format("%s/%s", working_directory, path) : nw_format("%s", path);
    free(working_directory);
    return absolute_path;
}

static bool check_corruption(const struct export_request *request, const struct trace *trace, struct nw_error *error)
{
    return request->salvage || !trace->corrupt_bytes ||
           nw_fail(error, "%s; --salvage exports the intact blocks", trace->corruption.text);
}

/* Returns false, with `error` set, if the export omits records. */
static bool check_complete(const struct trace *trace, struct nw_error *error)
{
    if (trace->corrupt_bytes)
        return nw_fail(error, "%s; the records in %" PRIu64 " bytes of it are omitted%s", trace->corruption.text,
                       trace->corrupt_bytes, trace->truncated ? ", and it is truncated" : "");
    return !trace->truncated ||
           nw_fail(error, "%s is truncated: it was read up to its last complete block, which ends at %.3f ns",
                   trace->path, nw_ns(trace->end));
}

static enum export_result write_view(struct view view, const struct format *format,
                                     const struct export_request *request, struct nw_error *error)
{
    struct sink dump = {}, save = {};
    bool readable = true, written = sink_open(&dump, request->output, format->encoding, error) &&
                                    (!request->save_file || sink_open(&save, request->save_file, SINK_PLAIN, error));
    if (written) {
        char *dump_path = make_absolute_path(request->output);
        view.out = dump.stream;
        view.save_file = save.stream;
        view.dump_path = dump_path;
        format->write(&view);
        readable = check_corruption(request, view.trace, error);
        free(dump_path);
    }
    written &= sink_close(&dump, error);
    written &= sink_close(&save, error);
    written = written && readable && nw_output_commit(&dump.output, error) && nw_output_commit(&save.output, error);
    nw_output_discard(&dump.output);
    nw_output_discard(&save.output);
    return written ? EXPORT_DONE : readable ? EXPORT_NOT_WRITTEN : EXPORT_BAD_INPUT;
}

enum export_result trace_export(const struct export_request *request, struct nw_error *error)
{
    const struct format *format = find_format(request, error);
    struct trace *trace = format ? trace_open(request->trace, error) : nullptr;
    if (!trace)
        return EXPORT_BAD_INPUT;

    bool has_scope = request->only || trace_get_limits(trace).scope;
    bool *modules = has_scope ? nw_alloc(trace->tables[TABLE_MODULE].count + 1, sizeof(*modules)) : nullptr;
    struct view view = {.trace = trace, .modules = modules};
    struct followed_path followed = {};
    enum export_result result = EXPORT_BAD_INPUT;
    if (check_corruption(request, trace, error) && select_window(request, trace, &view.window, error) &&
        (!modules || select_modules(trace, request->only, modules, error)) &&
        select_followed_txn(request, &view, &followed, error))
        result = write_view(view, format, request, error);
    if (result == EXPORT_DONE && !(check_complete(trace, error) && check_followed_path(&view, error)))
        result = EXPORT_PARTIAL;
    free(followed.visits.at);
    free(modules);
    trace_close(trace);
    return result;
}
