/* The program's shared objects: its own, and the libraries with device code that it links. */
#pragma once

#include "testbench/frontends/ascendc/state.h"

/* Records the shared object that contains `address`, unless it is known. */
void add_image(struct ascendc_program *program, const void *address);
bool is_in_image(const struct ascendc_program *program, uintptr_t address, uint64_t bytes);

/* The mutable globals of device code, of which each core has a copy of `variable_bytes`. */
void add_variables(struct ascendc_program *program, char *start, const char *end);
void save_variables(const struct ascendc_program *program, char *copy);
void restore_variables(const struct ascendc_program *program, const char *copy);
