#pragma once

#include "sync/checker/definedness.h"

/* Reports a race if the destination of a vector instruction overlaps a source in a way that the hardware forbids. */
void check_vector_overlap(struct checker *checker, const struct thread *thread, const struct instr *instr);

/* For instr_has_bounding_operands. Checks the exact accesses for races and undefined bytes:
 * those that depend on data if `has_ended`, else the others. */
void check_vector_accesses(struct checker *checker, struct definedness *definedness, struct thread *thread,
                           const struct instr *instr, bool has_ended);
