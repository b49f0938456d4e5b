/* Builds the JSON summary of a session. */
#pragma once

#include "testbench/session/session.h"

/* An object with the version and the settings, which the trace records too. */
json_t *summary_create_metadata(const struct run_options *options, const char *chip_name);
/* The complete summary. Stores the exit status of the run in `exit`. */
json_t *summary_create(const struct session *session, enum exit_status *exit);
