#include "model/core/vector/vector_ops.h"

uint32_t vector_get_code_bytes(const struct instr *instr)
{
    uint32_t instructions = 1 + (instr->to.bursts > 0);
    for (size_t i = 0; i < NW_LENGTH(instr->from); i++)
        instructions += instr->from[i].bursts > 0;
    return instructions * MACHINE_INSTRUCTION_BYTES;
}
