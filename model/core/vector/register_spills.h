/* Chooses the variables of a vector function that its compiler would keep in UB, for lack of registers. */
#pragma once

#include "model/core/vector/register_program.h"

constexpr uint32_t VECTOR_REGISTER_COUNT = 32;
constexpr uint32_t MASK_REGISTER_COUNT = 8;

/* Sets `spilled_inputs` and `spilled_results` of each instruction. `kinds` has the enum register_role of each
 * register. */
void register_choose_spills(struct register_program *program, const char *kinds);
