/* What is valid in a register-level instruction, apart from its registers. */
#pragma once

#include "model/core/vector/register_program.h"
#include "testbench/runtime/core.h"

/* The limits of the operands that may change between executions. */
struct operand_limits {
    uint32_t alignment; /* of the address; 0 if it has none */
    uint32_t max_count; /* 0 if it has no count with a limit */
};

/* Sets the types, modes and timing of `instruction`. `is_on_masks` says that each REGISTER_ANY is a mask. */
bool resolve_register_operation(const struct nw_core *core, const struct nw_register_instruction *request,
                                bool is_on_masks, struct register_instruction *instruction,
                                struct operand_limits *limits);
