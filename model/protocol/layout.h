/* The address map of GM below a scenario's buffers. Page tables come first. */
#pragma once

#include <stdint.h>

constexpr int STACK_BASE = 576 << 20;
constexpr int STACK_BYTES = 32 << 10; /* of each core */
constexpr int CODE_BASE = 896 << 20;
constexpr int CODE_STRIDE = 1 << 20;      /* from one program to the next */
constexpr int FUNCTION_BASE = 1008 << 20; /* the code of vector functions */
constexpr int BUFFER_BASE = 1 << 30;

/* An MLU core's LDRAM is its stack. They lie above all buffers, in the order of the launcher's ports. */
constexpr uint64_t LDRAM_BASE = UINT64_C(1) << 39;
constexpr uint64_t LDRAM_STRIDE = UINT64_C(1) << 28;

static inline bool is_stack_address(uint64_t address)
{
    return (address >= STACK_BASE && address < CODE_BASE) || address >= LDRAM_BASE;
}
