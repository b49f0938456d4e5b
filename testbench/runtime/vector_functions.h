#pragma once

#include "testbench/runtime/core.h"

/* Issues an OP_LD or OP_ST of the vector pipe's memory from within a register-level function. */
enum nw_status issue_function_access(struct nw_core *core, struct instr *access, nw_address address);
