#include "traces/export/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

static ssize_t write_bytes(void *cookie, const char *bytes, size_t count)
{
    struct sink *sink = cookie;
    if (!sink->error_number && gzfwrite(bytes, 1, count, sink->gzip) != count)
        sink->error_number = errno;
    return (ssize_t)count;
}

/* Starts vcd2fst, and opens a pipe to it as `sink->gzip`. */
static bool start_converter(struct sink *sink, struct nw_error *error)
{
    int pipe_ends[2];
    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return nw_fail(error, "cannot write %s: %s", sink->output.path, strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_ends[0], STDIN_FILENO);
    char *arguments[] = {(char[]){"vcd2fst"},   (char[]){"--zlibpack"},      (char[]){"--vcdname=-"},
                         (char[]){"--fstname"}, sink->output.temporary_path, nullptr};
    pid_t converter;
    int error_number = posix_spawnp(&converter, arguments[0], &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(pipe_ends[0]);
    sink->converter = error_number ? 0 : converter;
    sink->gzip = error_number ? nullptr : gzdopen(pipe_ends[1], "wT");
    if (!sink->gzip)
        close(pipe_ends[1]);
    return !error_number || nw_fail(error, "cannot write %s: cannot run vcd2fst, which is part of GTKWave: %s",
                                    sink->output.path, strerror(error_number));
}

bool sink_open(struct sink *sink, const char *path, enum sink_encoding encoding, struct nw_error *error)
{
    if (!nw_output_begin(&sink->output, path, error))
        return false;
    if (encoding != SINK_FST)
        sink->gzip = gzopen(sink->output.temporary_path, encoding == SINK_GZIP ? "w1" : "wT");
    else if (!start_converter(sink, error))
        return false;
    if (sink->gzip)
        gzbuffer(sink->gzip, 1 << 17);
    sink->stream = sink->gzip ? fopencookie(sink, "w", (cookie_io_functions_t){.write = write_bytes}) : nullptr;
    if (sink->stream && encoding == SINK_FST) /* otherwise the converter stores the current date */
        fputs("$date none $end\n", sink->stream);
    return sink->stream || nw_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static bool wait_for_converter(const struct sink *sink, struct nw_error *error)
{
    int status;
    while (waitpid(sink->converter, &status, 0) < 0)
        if (errno != EINTR)
            return nw_fail(error, "cannot write %s: %s", sink->output.path, strerror(errno));
    if (WIFSIGNALED(status))
        return nw_fail(error, "cannot write %s: vcd2fst was killed: %s", sink->output.path,
                       strsignal(WTERMSIG(status)));
    return !WEXITSTATUS(status) ||
           nw_fail(error, "cannot write %s: vcd2fst exited with status %d", sink->output.path, WEXITSTATUS(status));
}

bool sink_close(struct sink *sink, struct nw_error *error)
{
    if (sink->stream)
        fclose(sink->stream);
    if (sink->gzip && gzclose(sink->gzip) != Z_OK && !sink->error_number)
        sink->error_number = errno;
    if (sink->converter && !wait_for_converter(sink, error))
        return false;
    return !sink->error_number ||
           nw_fail(error, "cannot write %s: %s", sink->output.path, strerror(sink->error_number));
}
