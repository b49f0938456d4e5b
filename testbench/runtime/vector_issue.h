/* The steps that all memory-based vector calls share. */
#pragma once

#include "testbench/runtime/buffers.h"
#include "testbench/runtime/core.h"

constexpr int64_t MAX_STRIDE = 1 << 30;

/* Starts the API call, and sets the operation, the pipe and the types of `instr`. */
bool begin_vector_instruction(struct nw_core *core, nw_site site, const struct nw_vector *request, struct instr *instr);
/* Decodes an address that must be in the memory of the instruction's unit. */
bool decode_vector_operand(struct nw_core *core, const struct instr *instr, nw_address address,
                           struct buffer_address *decoded);
bool check_stride(struct nw_runtime *runtime, const char *name, struct nw_option stride, uint64_t alignment);
/* Issues `instr`, and counts it if it will write the core's vector_status. */
enum nw_status issue_with_status(struct nw_core *core, struct instr *instr);
