#include "testbench/sweep/slurm_command.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/base/alloc.h"

/* These would filter the queue, change the output format, prompt, or make sbatch block. */
static bool is_interfering_variable(const char *variable)
{
    return !fnmatch("@(SQUEUE_*|SCANCEL_*|SCONTROL_*|SBATCH_WAIT=*)", variable, FNM_EXTMATCH);
}

/* The caller frees the array. */
static char **create_environment(void)
{
    NW_VEC(char *) variables = {};
    for (char **variable = environ; *variable; variable++)
        if (!is_interfering_variable(*variable))
            nw_push(&variables, *variable);
    nw_push(&variables, nullptr);
    return variables.at;
}

char *slurm_capture_output(const char *const *argv, struct nw_error *error)
{
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) != 0) {
        nw_fail(error, "cannot run %s: %s", argv[0], strerror(errno));
        return nullptr;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_fds[1], STDOUT_FILENO);
    pid_t pid;
    char **environment = create_environment();
    int status = -1, spawn_error = posix_spawnp(&pid, argv[0], &actions, nullptr, (char *const *)argv, environment);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    close(pipe_fds[1]);

    char *text = nullptr;
    FILE *output = fdopen(pipe_fds[0], "r");
    bool is_empty = !output || getdelim(&text, &(size_t){0}, '\0', output) <= 0;
    if (output)
        fclose(output);
    else
        close(pipe_fds[0]);
    if (!spawn_error)
        waitpid(pid, &status, 0);
    char *result = status == 0 ? nw_format("%s", is_empty ? "" : text) : nullptr;
    free(text);
    if (spawn_error)
        nw_fail(error, "cannot run %s, which is part of Slurm: %s", argv[0], strerror(spawn_error));
    else if (!result)
        nw_fail(error, "%s failed", argv[0]);
    return result;
}
