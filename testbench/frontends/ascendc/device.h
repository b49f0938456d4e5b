/* Device code on its fiber: how it yields to its scalar pipe, is charged for its work, and fails. */
#pragma once

#include "model/engine/findings.h"
#include "testbench/frontends/ascendc/state.h"

static inline struct device_core *get_running_core(void)
{
    return current_program->running_core;
}

/* A program's `resume`, whose context is a struct launch. */
bool resume_kernel(struct nw_core *core, void *context);
/* Its `hash_state`. */
uint64_t hash_kernel_state(struct nw_core *core, void *context, bool is_complete);
void free_device_cores(struct ascendc_program *program);

/* Precedes an instruction: issues the scalar work so far, if it is enough to matter. */
void issue_scalar_work(struct device_core *device);
/* Counts a call, and after enough of them lets the scalar pipe catch up. */
void limit_run_ahead(struct device_core *device);
/* Each ends the run and never returns, as the first does if the runtime has failed. */
void check_device_status(struct device_core *device);
[[noreturn]] void fail_on_device(struct device_core *device, enum nw_finding_kind kind, const char *format, ...)
    NW_PRINTF(3);
/* From a signal handler. */
[[noreturn]] void abandon_fiber(struct device_core *device);
