/* A stackful coroutine, on which one core's native code runs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct fiber {
    void *context[5], *caller_context[5]; /* of __builtin_setjmp */
    char *stack;
    const char *stack_pointer; /* while it is suspended, below all its live data */
    void (*run)(struct fiber *fiber);
    bool has_started;
    const void *caller_stack; /* for AddressSanitizer */
    size_t caller_stack_bytes;
};

constexpr size_t FIBER_STACK_BYTES = 1 << 20;

/* `run` must never return. False if the host has no address space left. */
[[nodiscard]] bool fiber_create(struct fiber *fiber, void (*run)(struct fiber *fiber));
void fiber_destroy(struct fiber *fiber);

/* Runs `fiber` until it calls fiber_suspend. */
void fiber_resume(struct fiber *fiber);
void fiber_suspend(struct fiber *fiber);

/* Of a suspended fiber's stack, which holds its registers too. */
uint64_t fiber_hash_stack(const struct fiber *fiber);

static inline bool fiber_holds_range(const struct fiber *fiber, const void *start, uint64_t bytes)
{
    uintptr_t offset = (uintptr_t)start - (uintptr_t)fiber->stack;
    return offset < FIBER_STACK_BYTES && bytes <= FIBER_STACK_BYTES - offset;
}
