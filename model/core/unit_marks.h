/* Which parts of the accumulator memory have their unit flag set. The hardware has a flag for each 512 B of a fractal
 * layout. A row-major tile mixes such blocks, so this has a bit for each 32 B. */
#pragma once

#include "model/protocol/instr.h"

struct unit_marks {
    uint64_t *words;
    size_t word_count;
};

void unit_marks_set(struct unit_marks *marks, struct nw_arena *arena, const struct operand *operand);
void unit_marks_clear(struct unit_marks *marks, const struct operand *operand);
bool unit_marks_has_any(const struct unit_marks *marks, const struct operand *operand);
/* Whether each block of 512 B that `operand` touches has a mark. */
bool unit_marks_has_all_blocks(const struct unit_marks *marks, const struct operand *operand);
