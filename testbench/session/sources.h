/* The text of the source files that a run refers to, so that a report can quote them after they are edited. */
#pragma once

#include "testbench/session/session.h"

/* An object keyed by the file names of sites. Omits a file that is not regular, or was modified during the run. */
json_t *collect_sources(const struct session *session);
