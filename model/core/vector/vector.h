/* Queries on a vector pipe. */
#pragma once

#include "model/protocol/instr.h"

/* The memory that holds its operands. */
enum space vector_get_space(const struct nw_module *vector);
/* False too for a module of another class. */
bool vector_has_registers(const struct nw_module *vector);
/* The register AR, which counts the bytes that squeezed stores have appended. */
uint32_t vector_get_ar_bytes(const struct nw_module *vector);
