/* The output files of a session. Each is a temporary file until all are complete. Errors go to session->error. */
#pragma once

#include "testbench/session/session.h"

/* Opens the files that are written during the simulation, and checks that the others are writable. */
bool outputs_open(struct session *session);
/* Opens an additional file in the output directory, replacing any extra file named `name`. When it is complete,
 * the caller appends it to session->extra_files. */
bool outputs_open_extra_file(struct session *session, struct nw_output *output, const char *name, uint64_t bytes);
/* Closes the files that outputs_open opened. */
void outputs_close(struct session *session);
/* Writes the remaining files, and renames all of them to their final paths. */
void outputs_commit(struct session *session, const json_t *summary);
/* Removes any remaining temporary file. */
void outputs_release(struct session *session);
