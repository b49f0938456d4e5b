#include "testbench/frontends/ascendc/exits.h"

#include <unistd.h>

/* NOLINTBEGIN(misc-use-internal-linkage): compiled programs call them */
int register_destructor(void (*destroy)(void *), void *object, void *) __asm__("__wrap___cxa_atexit");
[[noreturn]] void exit_at_once(int status) __asm__("__wrap__exit");
[[noreturn, gnu::alias("__wrap__exit")]] void exit_by_standard_name(int status) __asm__("__wrap__Exit");
[[noreturn, gnu::alias("__wrap__exit")]] void exit_quickly(int status) __asm__("__wrap_quick_exit");
/* NOLINTEND(misc-use-internal-linkage) */

/* At the process's exit it would be too late for a destructor to call acl. */
int register_destructor(void (*destroy)(void *), void *object, void *)
{
    if (current_program)
        nw_push(&current_program->destructors, (struct destructor){destroy, object});
    return 0;
}

void run_destructors(struct ascendc_program *program)
{
    while (program->destructors.count) {
        struct destructor destructor = program->destructors.at[--program->destructors.count];
        destructor.destroy(destructor.object);
    }
}

void exit_at_once(int status)
{
    struct ascendc_program *program = require_program();
    if (program->process_id != getpid()) /* a child that the program forked */
        _exit(status);
    program->exit_status = status;
    leave_program(program);
}

void nw_asc_exit(int status)
{
    run_destructors(require_program());
    exit_at_once(status);
}
