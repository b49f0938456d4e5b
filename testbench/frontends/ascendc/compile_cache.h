/* Compiled programs, kept under $XDG_CACHE_HOME/npuwave by the contents of all their inputs. */
#pragma once

#include <jansson.h>

#include "testbench/frontends/ascendc/compiler.h"

/* Returns the path of the shared object, compiling it unless it is cached; or null. The caller frees it.
 * `files_read`, which may be null, gets a key for each input file. */
char *get_cached_program(const struct compilation *compilation, json_t *files_read, struct nw_error *error);
