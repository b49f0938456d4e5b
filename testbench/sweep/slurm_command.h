/* Runs a Slurm command, without the user's environment variables that would change its answer. */
#pragma once

#include "model/base/error.h"

/* Returns the standard output of the command `argv`, which the caller frees, or null if it fails. Its standard error is
 * inherited. */
char *slurm_capture_output(const char *const *argv, struct nw_error *error);
