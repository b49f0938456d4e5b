/* The size of a vector instruction's code. */
#pragma once

#include "model/protocol/vector_operands.h"

constexpr uint32_t MACHINE_INSTRUCTION_BYTES = 4;

/* Within a vector function: a load or store for each operand in memory, and the operation. */
uint32_t vector_get_code_bytes(const struct instr *instr);
