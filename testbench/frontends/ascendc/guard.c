#include "testbench/frontends/ascendc/guard.h"

#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "model/base/host_clock.h"
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/images.h"

constexpr size_t HANDLER_STACK_BYTES = 256 << 10;
constexpr long TICK_NS = 20'000'000;

static const int guarded_signals[GUARDED_SIGNAL_COUNT] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM};

static void handle_crash(int number, siginfo_t *, void *)
{
    struct ascendc_program *program = current_program;
    if (!program && gettid() != getpid())
        abandon_thread(number);
    if (!program || (program->is_simulating && !program->running_core)) { /* a fault of npuwave's own */
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    program->crash_signal = number;
    if (program->running_core)
        abandon_fiber(program->running_core);
    leave_program(program);
}

static uintptr_t get_program_counter(const ucontext_t *context)
{
#ifdef __aarch64__
    return context->uc_mcontext.pc;
#else
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#endif
}

/* It is safe to serve the loop and to leave only where no library is in mid-call: in the program's own code, or in a
 * system call that has blocked for the whole tick. */
static void handle_tick(int, siginfo_t *signal_info, void *context)
{
    struct ascendc_program *program = current_program;
    if (program && signal_info->si_code == SI_QUEUE) {
        program->thread_crash_signal = signal_info->si_value.sival_int;
        return;
    }
    if (!program || program->is_simulating)
        return;
    uintptr_t pc = get_program_counter(context);
    double cpu_s = nw_read_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    bool is_blocked = cpu_s - program->last_tick_cpu_s < 1e-2 * TICK_NS / 1e9;
    program->last_tick_cpu_s = cpu_s;
    if ((is_blocked || is_in_image(program, pc, 1)) &&
        (program->thread_crash_signal || nw_runtime_poll(program->runtime) == NW_STATUS_ENDED))
        leave_program(program);
}

void guard_begin(struct guard *guard)
{
    guard->stack = (stack_t){.ss_sp = nw_alloc(HANDLER_STACK_BYTES, 1), .ss_size = HANDLER_STACK_BYTES};
    sigaltstack(&guard->stack, &guard->previous_stack);
    for (size_t i = 0; i < GUARDED_SIGNAL_COUNT; i++) {
        bool is_tick = guarded_signals[i] == SIGALRM;
        struct sigaction action = {.sa_sigaction = is_tick ? handle_tick : handle_crash,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | (is_tick ? SA_RESTART : SA_NODEFER)};
        sigaction(guarded_signals[i], &action, &guard->previous_actions[i]);
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = gettid()};
    guard->has_timer = !timer_create(CLOCK_MONOTONIC, &event, &guard->timer);
    if (guard->has_timer)
        timer_settime(guard->timer, 0, &(struct itimerspec){{0, TICK_NS}, {0, TICK_NS}}, nullptr);
}

void guard_end(struct guard *guard)
{
    if (guard->has_timer)
        timer_delete(guard->timer);
    for (size_t i = 0; i < GUARDED_SIGNAL_COUNT; i++)
        sigaction(guarded_signals[i], &guard->previous_actions[i], nullptr);
    sigaltstack(&guard->previous_stack, nullptr);
    free(guard->stack.ss_sp);
}
