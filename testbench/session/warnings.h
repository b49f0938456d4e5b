/* A sandbox's warnings about the files that it loaded. A sweep loads them many times, but prints each once. */
#pragma once

#include <jansson.h>

struct nw_sandbox;

/* Appends the warnings of `sandbox` to the array `collected`, or prints them if that is null. */
void warnings_emit(const struct nw_sandbox *sandbox, json_t *collected);
/* Prints each of `collected` that is not yet a key of `printed`, and adds it there. */
void warnings_print_new(const json_t *collected, json_t *printed);
