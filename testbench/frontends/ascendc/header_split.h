/* Separates the system headers, npuwave's included, from the user's code, so that they can be precompiled. */
#pragma once

#include "testbench/frontends/ascendc/compiler.h"

/* `expanded_path` is an output of `clang -E -frewrite-includes`. Writes the user's code to `user_path`, and returns the
 * text that must precede it, which names no file of the user's; or null if a file cannot be read or written.
 * The text defines those of the user's macros that it tests, whether by a -D of `flags` or by #define.
 * The caller frees it. */
char *split_system_headers(const char *expanded_path, const argument_list *flags, const char *user_path, size_t *bytes);
