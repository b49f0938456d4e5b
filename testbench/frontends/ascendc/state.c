#include "testbench/frontends/ascendc/state.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/session/session.h"

thread_local struct ascendc_program *current_program;

void leave_program(struct ascendc_program *program)
{
    siglongjmp(program->exit_context, 1);
}

void check_host_status(struct ascendc_program *program)
{
    if (nw_runtime_get_status(program->runtime))
        leave_program(program);
}

void abandon_thread(int signal_number)
{
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
    sigqueue(getpid(), SIGALRM, (union sigval){.sival_int = signal_number});
    for (;;)
        pause();
}

struct ascendc_program *require_program(void)
{
    if (!current_program && gettid() == getpid()) /* the run has ended, as for a thread_local's destructor */
        abort();
    if (!current_program)
        abandon_thread(FOREIGN_CALL_SIGNAL);
    return current_program;
}

static void build_chip(struct ascendc_program *program)
{
    struct session *session = nw_runtime_get_session(program->runtime);
    uint32_t compiled = program->modules.count ? program->modules.at[0]->architecture : 0;
    program->has_chip = true;
    if (nw_runtime_build_chip(program->runtime, compiled == 2201 ? "ascend910b" : nullptr, &program->chip_settings) ||
        !chip_check_settings_used(&session->chip, nullptr, program->chip_settings, &session->error))
        return;
    uint32_t actual = nw_runtime_get_architecture(program->runtime);
    if (!actual)
        nw_fail(&session->error, "Ascend C needs an Ascend, but %s is not one", session->chip_name);
    else if (compiled && compiled != actual)
        nw_fail(&session->error, "%s was compiled for dav-%u, but %s is a dav-%u", program->options->input, compiled,
                session->chip_name, actual);
}

struct nw_runtime *require_runtime(struct ascendc_program *program)
{
    if (!program->has_chip)
        build_chip(program);
    if (nw_has_error(&nw_runtime_get_session(program->runtime)->error))
        nw_runtime_stop(program->runtime);
    check_host_status(program);
    return program->runtime;
}

void wait_for_task(struct ascendc_program *program, struct nw_task *task)
{
    if (!task)
        return;
    program->is_simulating = true;
    nw_wait_for_task(program->runtime, task, nullptr);
    program->is_simulating = false;
    check_host_status(program);
}

void wait_for_stream(struct ascendc_program *program, const struct stream *stream)
{
    wait_for_task(program, stream->last_task);
    NW_EACH (task, &stream->awaited_tasks)
        wait_for_task(program, *task);
}

struct property_search {
    const char *name;
    uint64_t value;
};

static void match_property(const struct nw_property *property, void *context)
{
    struct property_search *search = context;
    if (!strcmp(property->name, search->name))
        search->value = property->value;
}

uint64_t nw_asc_get_property(const char *name)
{
    struct property_search search = {.name = name};
    nw_runtime_list_properties(current_program->running_core ? current_program->runtime
                                                             : require_runtime(current_program),
                               match_property, &search);
    return search.value;
}
