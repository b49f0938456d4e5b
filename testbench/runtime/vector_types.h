/* The part of a vector instruction that decides its values: types, scalar, rounding and saturation. */
#pragma once

#include "testbench/runtime/operation_rules.h"

bool resolve_vector_types(const struct nw_core *core, const struct nw_vector *request, struct instr *instr);

/* Sets the saturation of `arithmetic`, whose types are set, from the CTRL register of `core`. */
void apply_saturation_modes(const struct nw_core *core, struct vector_arithmetic *arithmetic);
