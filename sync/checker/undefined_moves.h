/* Carries undefined bytes through masked moves, transposes, interleaves, gathers and scatters. */
#pragma once

#include "sync/checker/definedness.h"

typedef NW_VEC(uint64_t) address_list;

/* The elements that the vector instruction `instr` writes from undefined sources. Call before its result is defined
 * and, if it has a data-dependent operand, once it has ended. */
address_list find_undefined_results(struct definedness *state, const struct thread *thread, const struct instr *instr);
/* Makes those elements undefined, and frees `addresses`. */
void assign_undefined_results(struct definedness *state, const struct thread *thread, const struct instr *instr,
                              address_list addresses);
