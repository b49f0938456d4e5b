#pragma once

#include "model/protocol/instr.h"

/* Returns whether the matrix pipe `module` can execute `mmad`; if not, reports the reason. */
[[nodiscard]] bool matrix_check_mmad(struct nw_module *module, const struct instr *mmad);

/* Whether the matrix pipe `module` has a non-zero rate for `dtype`. */
bool matrix_supports_dtype(struct nw_module *module, enum dtype dtype);
