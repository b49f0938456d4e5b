#pragma once

#include "testbench/runtime/core.h"

/* Issues a call with two results. begin_vector_instruction has filled in `instr`. */
enum nw_status issue_result_pair(struct nw_core *core, nw_site site, const struct nw_vector *request,
                                 struct instr *instr);
