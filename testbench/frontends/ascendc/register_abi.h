/* The part of abi.h for register-level code. Each call that may issue or fail follows nw_asc_enter_call. */
#pragma once

#include "testbench/runtime/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

nw_register nw_asc_acquire_register(enum register_role kind);
void nw_asc_release_register(nw_register handle);
void nw_asc_issue_register_instruction(const struct nw_register_instruction *instruction);
/* Like nw_asc_issue_register_instruction, but until the next of these calls its result can be redirected. */
void nw_asc_define_register(const struct nw_register_instruction *instruction);
/* If `temporary` is that result, makes `variable` the result instead and returns true. */
bool nw_asc_redirect_result(nw_register temporary, nw_register variable);
/* Issues the deferred instruction, if there is one. Call it before another core may run. */
void nw_asc_flush_registers(void);
/* Waits for the vector pipe. */
uint32_t nw_asc_read_ar_bytes(void);

#ifdef __cplusplus
}
#endif
