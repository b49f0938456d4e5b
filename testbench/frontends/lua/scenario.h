/* Scenarios: Lua files that set up memory, launch programs and check their results. */
#pragma once

#include "testbench/session/run.h"

struct nw_sandbox;

struct run_outcome run_scenario(const struct run_options *options);

/* Runs a scenario up to its first launch, and calls `visit` with the sandbox, which lists its params. */
bool scenario_inspect(const char *name, const struct plugins *plugins,
                      void (*visit)(const struct nw_sandbox *sandbox, void *context), void *context,
                      struct nw_error *error);
