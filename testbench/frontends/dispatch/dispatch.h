/* Runs an input with the front end for its language. */
#pragma once

#include "testbench/session/run.h"

struct run_outcome run_input(const struct run_options *options);
