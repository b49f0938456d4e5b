/* Validation against the table of operations, model/protocol/operations.h. */
#pragma once

#include "model/protocol/operations.h"
#include "testbench/runtime/core.h"

/* Returns the form, or null after an `illegal` finding that lists the types that the chip has. `use` may be null. */
const struct operation_form *require_form(struct nw_runtime *runtime, enum opcode op, const char *use,
                                          enum dtype source, enum dtype result);

/* Reports field_overflow if `value` exceeds the field `field_name`. `argument` is the program's name for the value.
 * Returns false if that ends the run. */
bool check_field(struct nw_runtime *runtime, enum opcode op, const char *field_name, const char *argument,
                 uint64_t value);
