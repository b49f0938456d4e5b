/* The values of the operations of UNIT_PERMUTE: gathers, scatter, sort, merge and transpose. */
#pragma once

#include "model/engine/store.h"
#include "model/protocol/vector_operands.h"

/* Executes all of `instr`, and narrows its data-dependent operand to the range that it accessed. */
void vector_permute(struct instr *instr, struct nw_store *store);
