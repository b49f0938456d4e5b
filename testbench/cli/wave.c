/* npuwave wave: exports a trace. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/base/output_file.h"
#include "testbench/cli/cli.h"
#include "traces/export/export.h"

static void *exit_on_signal(void *context)
{
    const struct export_request *request = context;
    sigset_t signals = nw_get_stop_signals();
    sigwait(&signals, &(int){0});
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    unlink(nw_output_format_temporary_path(request->output));
    if (request->save_file)
        unlink(nw_output_format_temporary_path(request->save_file));
    _exit(EXIT_INTERRUPTED);
}

/* An export does not poll for signals, so a second thread waits for one and removes the temporary files. */
static enum export_result export_until_signal(struct export_request *request, struct nw_error *error)
{
    sigset_t signals = nw_get_stop_signals();
    pthread_t signal_thread;
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    bool thread_started = pthread_create(&signal_thread, nullptr, exit_on_signal, request) == 0;
    enum export_result result = trace_export(request, error);
    if (thread_started) {
        pthread_cancel(signal_thread);
        pthread_join(signal_thread, nullptr);
    }
    return result;
}

/* Returns `output` with .gtkw in place of its extension, which may end in .gz. The caller frees it. */
static char *format_save_file_path(const char *output)
{
    const char *name = basename(output), *end = name + strlen(name);
    if (end - name > (ptrdiff_t)strlen(".gz") && !strcasecmp(end - strlen(".gz"), ".gz"))
        end -= strlen(".gz");
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    return nw_format("%.*s.gtkw", (int)((dot ? dot : end) - output), output);
}

enum exit_status command_wave(const struct arguments *arguments)
{
    struct nw_error error = {};
    char *trace = find_trace(arguments->operand, &error);
    if (!trace)
        return print_error(EXIT_BAD_INPUT, "%s", error.text);
    struct export_request request = {
        .trace = trace,
        .output = arguments->option_values[OPTION_OUTPUT],
        .save_file = arguments->option_values[OPTION_SAVE_FILE],
        .from = arguments->from,
        .to = arguments->to,
        .only = arguments->option_values[OPTION_ONLY],
        .follow = arguments->option_values[OPTION_FOLLOW],
        .salvage = has_option(arguments, OPTION_SALVAGE),
    };
    char *default_save_file = request.follow && !request.save_file ? format_save_file_path(request.output) : nullptr;
    if (default_save_file)
        request.save_file = default_save_file;
    enum export_result result = export_until_signal(&request, &error);
    free(default_save_file);
    free(trace);
    if (result == EXPORT_DONE)
        return EXIT_OK;
    if (result == EXPORT_PARTIAL)
        return print_error(EXIT_OK, "warning: %s", error.text);
    return print_error(result == EXPORT_BAD_INPUT ? EXIT_BAD_INPUT : EXIT_NOT_WRITTEN, "%s", error.text);
}
