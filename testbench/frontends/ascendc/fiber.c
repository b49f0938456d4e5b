/* ucontext only starts a fiber: its switches make system calls, so later ones use the compiler's own jumps. */
#include "testbench/frontends/ascendc/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include "model/base/arith.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define BEGIN_SWITCH(fake_stack, stack, bytes) __sanitizer_start_switch_fiber(fake_stack, stack, bytes)
#define END_SWITCH(fake_stack, stack, bytes) __sanitizer_finish_switch_fiber(fake_stack, stack, bytes)
#else
#define BEGIN_SWITCH(fake_stack, stack, bytes) (void)(fake_stack)
#define END_SWITCH(fake_stack, stack, bytes) (void)(fake_stack)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

/* An overflow faults here, even from a frame with a large array. */
constexpr size_t GUARD_BYTES = 16 << 20;

bool fiber_create(struct fiber *fiber, void (*run)(struct fiber *fiber))
{
    char *mapping = mmap(nullptr, GUARD_BYTES + FIBER_STACK_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    *fiber = (struct fiber){.stack = mapping == MAP_FAILED ? nullptr : mapping + GUARD_BYTES, .run = run};
    return fiber->stack && !mprotect(fiber->stack, FIBER_STACK_BYTES, PROT_READ | PROT_WRITE);
}

void fiber_destroy(struct fiber *fiber)
{
    if (!fiber->stack)
        return;
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, FIBER_STACK_BYTES);
    munmap(fiber->stack - GUARD_BYTES, GUARD_BYTES + FIBER_STACK_BYTES);
}

/* __builtin_longjmp may not share a function with __builtin_setjmp. */
[[gnu::noinline, gnu::no_sanitize("address")]] static void jump_to(void **context)
{
    __builtin_longjmp(context, 1);
}

static void enter_fiber(struct fiber *fiber)
{
    END_SWITCH(nullptr, &fiber->caller_stack, &fiber->caller_stack_bytes);
    fiber->run(fiber);
}

[[gnu::noinline, gnu::no_sanitize("address")]] static void start_fiber(struct fiber *fiber)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = FIBER_STACK_BYTES};
    makecontext(&context, (void (*)(void))enter_fiber, 1, fiber); /* glibc passes whole pointers */
    fiber->has_started = true;
    setcontext(&context);
}

[[gnu::no_sanitize("address")]] void fiber_resume(struct fiber *fiber)
{
    void *fake_stack = nullptr;
    BEGIN_SWITCH(&fake_stack, fiber->stack, FIBER_STACK_BYTES);
    if (!__builtin_setjmp(fiber->caller_context)) {
        if (fiber->has_started)
            jump_to(fiber->context);
        else
            start_fiber(fiber);
    }
    END_SWITCH(fake_stack, nullptr, nullptr);
}

[[gnu::noinline, gnu::no_sanitize("address")]] static void leave_fiber(struct fiber *fiber)
{
    fiber->stack_pointer = __builtin_frame_address(0);
    jump_to(fiber->caller_context);
}

[[gnu::no_sanitize("address")]] void fiber_suspend(struct fiber *fiber)
{
    void *fake_stack = nullptr;
    BEGIN_SWITCH(&fake_stack, fiber->caller_stack, fiber->caller_stack_bytes);
    if (!__builtin_setjmp(fiber->context))
        leave_fiber(fiber);
    END_SWITCH(fake_stack, &fiber->caller_stack, &fiber->caller_stack_bytes);
}

[[gnu::no_sanitize("address")]] uint64_t fiber_hash_stack(const struct fiber *fiber)
{
    const uint64_t *end = (const uint64_t *)(fiber->stack + FIBER_STACK_BYTES);
    uint64_t hash = 0;
    for (const uint64_t *word = (const uint64_t *)fiber->stack_pointer; word < end; word++)
        hash = nw_random(&(uint64_t){hash ^ *word});
    return hash;
}
