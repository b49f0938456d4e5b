#include "testbench/frontends/ascendc/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/base/hash_table.h"
#include "model/base/output_file.h"
#include "testbench/frontends/ascendc/cache_directory.h"
#include "testbench/frontends/ascendc/header_split.h"
#include "testbench/frontends/ascendc/lowering_status.h"
#include "testbench/frontends/ascendc/qualifiers.h"
#include "testbench/session/checksum.h"
#include "testbench/session/data_paths.h"

static constexpr char COMPILER[] = "clang++-22";

enum pass { PASS_HOST, PASS_VECTOR, PASS_CUBE, PASS_COUNT };
static const char *const pass_names[] = {"host", "vector", "cube"};

// clang-format off
static const char *const common_flags[] = {
    "-x", "cuda", "-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "--cuda-gpu-arch=sm_80", "-std=c++17", "-w",
    "-fno-strict-aliasing", "-ffp-contract=off", "-Wno-c++11-narrowing",
    "-Wno-missing-template-arg-list-after-template-kw", "-c", nullptr};
/* Given a device binary, clang registers each kernel's stub under its name. */
static const char *const host_flags[] = {
    "--cuda-host-only", "-O1", "-fPIC", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", "/dev/null", nullptr};
/* Offset 0 of an on-chip memory is a valid pointer. */
static const char *const device_flags[] = {
    "--cuda-device-only", "--cuda-feature=+ptx80", "-emit-llvm", "-O2", "-Xclang", "-disable-llvm-passes",
    "-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-delete-null-pointer-checks", "-fno-finite-loops",
    "-fno-threadsafe-statics", nullptr};
/* The header embeds its source text, so that it depends on no other file. */
static const char *const precompile_flags[] = {
    "-S", "-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files", "-fpch-instantiate-templates", nullptr};
static const char *const link_flags[] = {
    "-shared", "-Wl,--wrap=exit,--wrap=_exit,--wrap=_Exit,--wrap=quick_exit,--wrap=__cxa_atexit",
    "--rtlib=compiler-rt", "--unwindlib=libgcc", nullptr};
// clang-format on

struct build {
    const struct compilation *compilation;
    const char *directory, *header_directory, *lowering_tool; /* the first is temporary */
    const char *output;
    struct nw_arena arena;
    struct nw_error *error;
};

/* Each pass runs on a thread of its own. */
struct pass_job {
    struct build build;
    enum pass pass;
    enum lowering_status status;
    struct nw_error error;
    pthread_t thread;
    bool has_thread;
};

[[gnu::format(printf, 2, 3)]] static const char *format_text(struct build *build, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = nw_vformat(format, arguments);
    va_end(arguments);
    const char *copy = nw_arena_copy_string(&build->arena, text);
    free(text);
    return copy;
}

static const char *get_pass_file(struct build *build, enum pass pass, const char *extension)
{
    return format_text(build, "%s/%s.%s", build->directory, pass_names[pass], extension);
}

static void append_arguments(argument_list *command, const char *const *arguments)
{
    while (*arguments)
        nw_push(command, *arguments++);
}

#define APPEND_ARGUMENTS(command, ...) append_arguments(command, (const char *const[]){__VA_ARGS__, nullptr})

/* Frees `command`. Its standard error goes to the file `log`, if any. Returns 0 if it cannot start. */
static pid_t start_command(argument_list *command, const char *log, struct nw_error *error)
{
    pid_t process = 0;
    posix_spawn_file_actions_t actions;
    nw_push(command, nullptr);
    posix_spawn_file_actions_init(&actions);
    if (log)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    int cause = posix_spawnp(&process, command->at[0], &actions, nullptr, (char *const *)command->at, environ);
    if (cause)
        nw_fail(error, "cannot run %s, which Ascend C needs: %s; see docs/ascendc.md", command->at[0], strerror(cause));
    posix_spawn_file_actions_destroy(&actions);
    free((void *)command->at);
    *command = (argument_list){};
    return cause ? 0 : process;
}

/* Returns its exit status, or -1. */
static int wait_for_command(pid_t process)
{
    int status = -1;
    while (process && waitpid(process, &status, 0) < 0 && errno == EINTR)
        ;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Leaves out clang's count of errors, which names a GPU that the user has nothing to do with. */
static void append_file(const char *path, FILE *to)
{
    FILE *from = fopen(path, "r");
    if (!from)
        return;
    char *line = nullptr;
    for (size_t capacity = 0; getline(&line, &capacity, from) > 0;)
        if (!strstr(line, " generated when compiling for "))
            fputs(line, to);
    free(line);
    fclose(from);
}

/* Every pass parses the whole file, so only the first failure's messages are printed. */
static bool fail_with_log(struct build *build, const char *log)
{
    if (!nw_has_error(build->error))
        append_file(log, stderr);
    return nw_fail(build->error, "%s does not compile", build->compilation->source);
}

static bool run_command(struct build *build, argument_list *command, enum pass pass)
{
    return !wait_for_command(start_command(command, get_pass_file(build, pass, "log"), build->error));
}

/* A command for each stage takes fewer of the user's flags. */
enum stage { STAGE_EXPAND, STAGE_COMPILE, STAGE_PRECOMPILE };

static argument_list make_pass_command(struct build *build, enum pass pass, enum stage stage)
{
    const struct compilation *compilation = build->compilation;
    argument_list command = {};
    nw_push(&command, COMPILER);
    append_arguments(&command, common_flags);
    append_arguments(&command, pass == PASS_HOST ? host_flags : device_flags);
    APPEND_ARGUMENTS(&command, format_text(build, "-DNW_ASC_ARCHITECTURE=%u", compilation->architecture),
                     format_text(build, "-DNW_ASC_CUBE_PASS=%d", pass == PASS_CUBE));
    if (stage == STAGE_EXPAND)
        APPEND_ARGUMENTS(&command, "-include", "npuwave/prelude.h");
    for (size_t i = 0; i < compilation->flags.count; i++) {
        const char *flag = compilation->flags.at[i];
        if (stage != STAGE_EXPAND && (!strcmp(flag, "-include") || !strcmp(flag, "-isystem") || !strcmp(flag, "-I")))
            i++;
        else if (stage != STAGE_PRECOMPILE || (strncmp(flag, "-D", 2) != 0 && strncmp(flag, "-I", 2) != 0))
            nw_push(&command, flag);
    }
    return command;
}

/* Writes the source and its included files to `output`. Macros stay, so that messages quote the user's lines. */
static bool expand_includes(struct build *build, enum pass pass, const char *output)
{
    argument_list command = make_pass_command(build, pass, STAGE_EXPAND);
    APPEND_ARGUMENTS(&command, "-E", "-frewrite-includes", "-isystem", build->header_directory, "-idirafter",
                     format_text(build, "%s/../../../..", build->header_directory), "-MD", "-MF",
                     get_pass_file(build, pass, "d"), "-MT", build->output, "-o", output, build->compilation->source);
    return run_command(build, &command, pass);
}

/* Of the compiler in PATH, which accepts only the precompiled headers of its own revision. */
static uint64_t get_compiler_timestamp(void)
{
    struct stat status = {};
    for (const char *directory = getenv("PATH"); directory && !status.st_mtime;) {
        const char *end = strchrnul(directory, ':');
        char *path = nw_format("%.*s/%s", (int)(end - directory), directory, COMPILER);
        stat(path, &status);
        free(path);
        directory = *end ? end + 1 : nullptr;
    }
    return (uint64_t)status.st_mtime;
}

static uint64_t hash_arguments(uint64_t hash, const argument_list *arguments)
{
    NW_EACH (argument, arguments)
        hash = nw_hash_bytes(hash, *argument, strlen(*argument) + 1);
    return hash;
}

static bool write_file(const char *path, const char *text, size_t bytes)
{
    FILE *file = fopen(path, "we");
    bool is_written = file && fwrite(text, 1, bytes, file) == bytes;
    return file && !fclose(file) && is_written;
}

/* Returns the path of `text` as a precompiled header in the cache, or null if there can be none. */
static const char *get_precompiled_header(struct build *build, enum pass pass, const char *text, size_t bytes)
{
    argument_list command = make_pass_command(build, pass, STAGE_PRECOMPILE);
    append_arguments(&command, precompile_flags);
    char *directory = get_cache_directory();
    const char *path = format_text(build, "%s/%016" PRIx64 ".pch", directory,
                                   nw_hash_bytes(hash_arguments(get_compiler_timestamp(), &command), text, bytes));
    const char *source = get_pass_file(build, pass, "headers"), *lock_path = format_text(build, "%s.lock", path);
    struct nw_output output = {};
    struct nw_error ignored_error = {};
    if (utimensat(AT_FDCWD, path, nullptr, 0) && nw_output_begin(&output, path, &ignored_error)) {
        int lock = open(lock_path, O_CREAT | O_CLOEXEC, S_IRUSR); /* the points of a sweep need the same header */
        if (lock >= 0)
            flock(lock, LOCK_EX);
        APPEND_ARGUMENTS(&command, "-o", output.temporary_path, source);
        if (access(path, R_OK) && write_file(source, text, bytes) && run_command(build, &command, pass)) {
            nw_output_commit(&output, &ignored_error);
            evict_cache_entries(directory);
        }
        unlink(lock_path);
        if (lock >= 0)
            close(lock);
    }
    nw_output_discard(&output);
    free((void *)command.at);
    free(directory);
    return access(path, R_OK) ? nullptr : path;
}

/* If the system headers do not compile by themselves, the whole text is compiled. */
static bool compile_pass(struct build *build, enum pass pass)
{
    const char *source = get_pass_file(build, pass, "asc"), *user_code = get_pass_file(build, pass, "user");
    if (!expand_includes(build, pass, source) || !remove_redundant_qualifiers(source, build->error))
        return false;
    size_t bytes;
    char *headers = split_system_headers(source, &build->compilation->flags, user_code, &bytes);
    const char *precompiled_header = headers ? get_precompiled_header(build, pass, headers, bytes) : nullptr;
    free(headers);
    argument_list command = make_pass_command(build, pass, STAGE_COMPILE);
    if (precompiled_header)
        APPEND_ARGUMENTS(&command, "-Xclang", "-include-pch", "-Xclang", precompiled_header);
    APPEND_ARGUMENTS(&command, "-o", get_pass_file(build, pass, pass == PASS_HOST ? "o" : "bc"),
                     precompiled_header ? user_code : source);
    return run_command(build, &command, pass);
}

static enum lowering_status lower_device_code(struct build *build, enum pass pass)
{
    argument_list command = {};
    APPEND_ARGUMENTS(&command, build->lowering_tool, get_pass_file(build, pass, "bc"), get_pass_file(build, pass, "o"),
                     build->header_directory, format_text(build, "%u", build->compilation->architecture),
                     pass_names[pass]);
    int status = wait_for_command(start_command(&command, get_pass_file(build, pass, "log"), build->error));
    return status == LOWERING_DONE || status == LOWERING_NEEDS_CUBE ? status : LOWERING_FAILED;
}

static void *run_pass_job(void *context)
{
    struct pass_job *job = context;
    job->status = !compile_pass(&job->build, job->pass) ? LOWERING_FAILED
                  : job->pass == PASS_HOST              ? LOWERING_DONE
                                                        : lower_device_code(&job->build, job->pass);
    nw_arena_release(&job->build.arena);
    return nullptr;
}

static void start_pass_job(struct pass_job *job, const struct build *build, enum pass pass)
{
    *job = (struct pass_job){.build = *build, .pass = pass};
    job->build.arena = (struct nw_arena){};
    job->build.error = &job->error;
    job->has_thread = !pthread_create(&job->thread, nullptr, run_pass_job, job);
    if (!job->has_thread)
        run_pass_job(job);
}

static void join_pass_job(struct pass_job *job)
{
    if (job->has_thread)
        pthread_join(job->thread, nullptr);
    job->has_thread = false;
}

/* A guess, which lets the cube's pass start before the vector's has shown that it is needed. */
static bool mentions_cube_core(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = nullptr;
    bool is_mentioned =
        file && getdelim(&text, &(size_t){}, '\0', file) > 0 && (strstr(text, "__cube__") || strstr(text, "__mix__"));
    free(text);
    if (file)
        fclose(file);
    return is_mentioned;
}

/* Returns the number of passes, or 0 after a failure. */
static enum pass run_passes(struct build *build)
{
    struct pass_job jobs[PASS_COUNT] = {};
    enum pass started_count = mentions_cube_core(build->compilation->source) ? PASS_COUNT : PASS_CUBE;
    for (enum pass pass = 0; pass < started_count; pass++)
        start_pass_job(&jobs[pass], build, pass);
    join_pass_job(&jobs[PASS_VECTOR]);
    enum pass pass_count = jobs[PASS_VECTOR].status == LOWERING_NEEDS_CUBE ? PASS_COUNT : PASS_CUBE;
    if (pass_count > started_count)
        start_pass_job(&jobs[PASS_CUBE], build, PASS_CUBE);
    for (enum pass i = 1; i <= PASS_COUNT; i++) { /* the host's messages are the least precise, so they come last */
        enum pass pass = i % PASS_COUNT;
        join_pass_job(&jobs[pass]);
        if (pass < pass_count && nw_has_error(&jobs[pass].error))
            nw_fail(build->error, "%s", jobs[pass].error.text);
        if (pass < pass_count && jobs[pass].status == LOWERING_FAILED)
            fail_with_log(build, get_pass_file(build, pass, "log"));
    }
    return nw_has_error(build->error) ? 0 : pass_count;
}

static bool link_objects(struct build *build, enum pass pass_count, bool is_linked)
{
    const char *log = get_pass_file(build, PASS_HOST, "log");
    argument_list command = {};
    APPEND_ARGUMENTS(&command, COMPILER, "-o", build->output);
    append_arguments(&command, is_linked ? link_flags : (const char *const[]){"-r", nullptr});
    for (enum pass pass = 0; pass < pass_count; pass++)
        nw_push(&command, get_pass_file(build, pass, "o"));
    return !wait_for_command(start_command(&command, log, build->error)) || fail_with_log(build, log);
}

static bool write_dependencies(struct build *build, enum pass pass_count, const char *path)
{
    FILE *file = fopen(path, "w");
    for (enum pass pass = 0; file && pass < pass_count; pass++)
        append_file(get_pass_file(build, pass, "d"), file);
    return (file && !fclose(file)) || nw_fail(build->error, "cannot write %s: %s", path, strerror(errno));
}

bool compile_ascendc(const struct compilation *compilation, const char *output, bool is_linked,
                     const char *dependency_file, struct nw_error *error)
{
    char *directory = nw_format("%s.XXXXXX", output), *headers = data_get_path(ASCENDC_DIRECTORY "/include");
    char *tool = data_get_tool_path("npuwave-lower");
    struct build build = {compilation, directory, headers, tool, output, .error = error};
    if (!mkdtemp(directory)) {
        nw_fail(error, "cannot create a directory beside %s: %s", output, strerror(errno));
    } else {
        enum pass pass_count = run_passes(&build);
        if (pass_count && link_objects(&build, pass_count, is_linked) && dependency_file)
            write_dependencies(&build, pass_count, dependency_file);
        for (enum pass pass = 0; pass < PASS_COUNT; pass++)
            for (const char *const *extension =
                     (const char *const[]){"asc", "headers", "user", "o", "bc", "d", "log", nullptr};
                 *extension; extension++)
                unlink(get_pass_file(&build, pass, *extension));
        rmdir(directory);
    }
    nw_arena_release(&build.arena);
    free(tool);
    free(headers);
    free(directory);
    return !nw_has_error(error);
}

/* The result is not executable, as only `npuwave run` can run it. */
bool link_ascendc(const char *output, const char *const *arguments, struct nw_error *error)
{
    argument_list command = {};
    APPEND_ARGUMENTS(&command, COMPILER, "-o", output);
    append_arguments(&command, link_flags);
    append_arguments(&command, arguments);
    struct stat status;
    return (!wait_for_command(start_command(&command, nullptr, error)) && !stat(output, &status) &&
            !chmod(output, status.st_mode & DEFFILEMODE)) ||
           nw_fail(error, "cannot link %s", output);
}

/* The flags are those of this program, and clang is named by its major version. */
char *describe_toolchain(void)
{
    char *tool = data_get_tool_path("npuwave-lower");
    argument_list flags = {};
    append_arguments(&flags, common_flags);
    append_arguments(&flags, host_flags);
    append_arguments(&flags, device_flags);
    append_arguments(&flags, link_flags);
    char *description =
        nw_format("%s %" PRIx64 " %s %" PRIx64, COMPILER, hash_arguments(0, &flags), tool, compute_file_checksum(tool));
    free((void *)flags.at);
    free(tool);
    return description;
}
