#include "testbench/frontends/ascendc/program.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "testbench/frontends/ascendc/acl_graphs.h"
#include "testbench/frontends/ascendc/call_names.h"
#include "testbench/frontends/ascendc/compile_cache.h"
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/exits.h"
#include "testbench/frontends/ascendc/guard.h"
#include "testbench/frontends/ascendc/images.h"
#include "testbench/session/session.h"

static constexpr char DEFINE_PREFIX[] = "define.";

static bool is_source_file(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && (!strcasecmp(extension, ".asc") || !strcasecmp(extension, ".cpp"));
}

bool is_ascendc_input(const char *path)
{
    char magic[SELFMAG] = {};
    struct stat status;
    FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "rb") : nullptr;
    bool is_binary = file && fread(magic, SELFMAG, 1, file) && !memcmp(magic, ELFMAG, SELFMAG);
    if (file)
        fclose(file);
    return is_binary || is_source_file(path);
}

static struct nw_error *get_error(struct ascendc_program *program)
{
    return &nw_runtime_get_session(program->runtime)->error;
}

static void add_flag(struct ascendc_program *program, argument_list *flags, char *flag)
{
    nw_push(flags, nw_arena_copy_string(&program->arena, flag));
    free(flag);
}

/* Gives the chip its settings, and returns the rest as flags for the compiler. */
static argument_list split_settings(struct ascendc_program *program)
{
    const struct run_options *options = program->options;
    argument_list flags = {};
    program->chip_settings.at =
        nw_arena_alloc(&program->arena, options->settings.count + 1, sizeof(struct nw_override));
    NW_EACH (setting, &options->settings) {
        if (strncmp(setting->name, DEFINE_PREFIX, strlen(DEFINE_PREFIX)) == 0)
            add_flag(program, &flags, nw_format("-D%s=%s", setting->name + strlen(DEFINE_PREFIX), setting->text));
        else
            program->chip_settings.at[program->chip_settings.count++] =
                (struct nw_override){setting->name, setting->text, false};
    }
    NW_EACH (directory, &options->ascendc.include_directories)
        add_flag(program, &flags, nw_format("-I%s", *directory));
    return flags;
}

/* The caller frees the path. Null after a failure. */
static char *find_shared_object(struct ascendc_program *program, argument_list flags)
{
    const char *input = program->options->input;
    json_t *files_read = program->options->files_read;
    if (access(input, R_OK)) {
        nw_fail(get_error(program), "cannot read %s: %s", input, strerror(errno));
        return nullptr;
    }
    if (is_source_file(input))
        return get_cached_program(
            &(struct compilation){input, nw_runtime_get_architecture(require_runtime(program)), flags}, files_read,
            get_error(program));
    if (flags.count) {
        nw_fail(get_error(program), "%s is already compiled, so it takes no %s", input, flags.at[0]);
        return nullptr;
    }
    if (files_read)
        json_object_set_new_nocheck(files_read, input, json_null());
    return realpath(input, nullptr);
}

static void call_main(struct ascendc_program *program, void *handle)
{
    const struct run_options *options = program->options;
    int (*main_function)(int, char **) = (int (*)(int, char **))dlsym(handle, "main");
    if (!main_function) {
        nw_fail(get_error(program), "%s has no function main, which must launch its kernels", options->input);
        return;
    }
    add_image(program, (const void *)main_function);
    require_runtime(program);
    char **arguments = (char **)nw_arena_alloc(&program->arena, options->ascendc.arguments.count + 2, sizeof(char *));
    int count = 0;
    arguments[count++] = nw_arena_copy_string(&program->arena, options->input);
    NW_EACH (argument, &options->ascendc.arguments)
        arguments[count++] = nw_arena_copy_string(&program->arena, *argument);
    optind = 0; /* for the program's own getopt */
    if (!options->check_only)
        program->exit_status = main_function(count, arguments);
    run_destructors(program);
}

/* Any step may leave through leave_program. */
static void run_guarded(struct ascendc_program *program, const char *path)
{
    struct guard guard;
    guard_begin(&guard);
    if (!sigsetjmp(program->exit_context, true)) {
        void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (handle)
            call_main(program, handle);
        else
            nw_fail(get_error(program),
                    "cannot load %s, which must be built by npuwave's CMake package and use only what is modelled: %s",
                    program->options->input, dlerror());
    }
    program->is_simulating = true;
    if (program->has_chip && !nw_has_error(get_error(program)))
        nw_drain_tasks(program->runtime);
    guard_end(&guard);
}

static void report_exit(struct ascendc_program *program)
{
    if (program->thread_crash_signal == FOREIGN_CALL_SIGNAL)
        nw_fail(get_error(program), "%s calls acl, a kernel or exit outside its main thread, which is not modelled",
                program->options->input);
    if (!program->has_chip || nw_has_error(get_error(program)) ||
        (!program->crash_signal && !program->thread_crash_signal && !program->exit_status))
        return;
    char *message = program->thread_crash_signal
                        ? nw_format("a thread of the program crashed: %s", strsignal(program->thread_crash_signal))
                    : program->crash_signal ? nw_format("the program's host code crashed after this line: %s",
                                                        strsignal(program->crash_signal))
                                            : nw_format("the program ended with status %d", program->exit_status);
    nw_report_failed_check(program->runtime, program->crash_signal ? program->host_site : 0, message);
    free(message);
}

/* With `keeps_stdout`, the program's output goes to standard error. */
static void run_shared_object(struct ascendc_program *program, const char *path)
{
    fflush(stdout);
    int saved_output = program->options->ascendc.keeps_stdout ? dup(STDOUT_FILENO) : -1;
    if (saved_output >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    int working_directory = open(".", O_PATH | O_CLOEXEC); /* to which the output's paths are relative */
    run_guarded(program, path);
    if (working_directory >= 0 && (fchdir(working_directory) | close(working_directory)))
        nw_fail(get_error(program), "cannot return to the working directory: %s", strerror(errno));
    fflush(stdout);
    if (saved_output >= 0) {
        dup2(saved_output, STDOUT_FILENO);
        close(saved_output);
    }
    if (program->crash_signal && !program->has_chip)
        nw_fail(get_error(program), "%s crashed before main: %s", program->options->input,
                strsignal(program->crash_signal));
    report_exit(program);
}

static void load_and_run(struct ascendc_program *program, argument_list flags)
{
    if (sigsetjmp(program->exit_context, true)) /* the chip cannot be built */
        return;
    char *path = find_shared_object(program, flags);
    if (path)
        run_shared_object(program, path);
    free(path);
}

struct run_outcome run_ascendc(const struct run_options *options)
{
    struct ascendc_program *program = current_program = nw_alloc(1, sizeof(*program));
    program->options = options;
    program->process_id = getpid();
    program->runtime = nw_runtime_create(options, (struct nw_frontend){.is_field_overflow_error = true});
    argument_list flags = split_settings(program);
    if (!nw_runtime_get_status(program->runtime))
        load_and_run(program, flags);
    if (program->has_chip)
        translate_call_names(nw_runtime_get_session(program->runtime)->sim);
    struct run_outcome outcome = nw_runtime_close(program->runtime);
    current_program = nullptr;
    free_device_cores(program);
    NW_EACH (stream, &program->streams)
        free((void *)(*stream)->awaited_tasks.at);
    free((void *)program->default_stream.awaited_tasks.at);
    free((void *)program->streams.at);
    NW_EACH (graph, &program->graphs)
        free((*graph)->nodes.at);
    free((void *)program->graphs.at);
    free(program->destructors.at);
    free(program->images.at);
    free(program->variable_ranges.at);
    free((void *)program->modules.at);
    free(program->stubs.at);
    free(program->launch_arguments.at);
    free((void *)flags.at);
    nw_arena_release(&program->arena);
    free(program);
    return outcome;
}
