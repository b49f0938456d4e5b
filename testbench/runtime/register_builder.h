/* Collects the register-level instructions of the vector function that is being issued. */
#pragma once

#include "testbench/runtime/core.h"

/* The code of a function. */
struct function_code {
    uint64_t hash;
    uint32_t bytes;
};

bool core_has_vector_registers(const struct nw_core *core);

/* Each needs `core->function.registers`. The first adds the program to the function as its only step; with
 * `is_suspended`, the function continues once that has run. */
bool finish_register_program(struct nw_core *core, bool is_suspended, struct function_code *code);
void cancel_register_program(struct nw_core *core);

/* `builders` may be null. */
void free_register_builders(struct register_builders *builders);
