/* Keeps native code from taking the simulator down: catches its crashes, and ends its host code at a limit or a signal.
 */
#pragma once

#include <signal.h>
#include <time.h>

constexpr size_t GUARDED_SIGNAL_COUNT = 6;

struct guard {
    struct sigaction previous_actions[GUARDED_SIGNAL_COUNT];
    stack_t stack, previous_stack;
    timer_t timer;
    bool has_timer;
};

/* For current_program. */
void guard_begin(struct guard *guard);
void guard_end(struct guard *guard);
