/* Executes register-level instructions in program order. */
#pragma once

#include "model/core/vector/register_file.h"

/* Clears the registers, and orders `program` after every earlier one. */
void register_begin_program(struct register_file *file, struct register_program *program);
void register_execute_instruction(struct register_file *file, struct register_instruction *instruction,
                                  struct register_operands operands);
