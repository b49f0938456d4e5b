#pragma once

#include "model/protocol/instr.h"

/* The module that executes `instr` for `pipe`: one of its units, or else `pipe` itself. */
struct nw_module *compute_get_unit(struct nw_module *pipe, const struct instr *instr);
