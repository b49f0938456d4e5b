/* Ascend C programs: a source file with kernels and a host `main`, or what npuwave's CMake package has built. */
#pragma once

#include "testbench/session/run.h"

bool is_ascendc_input(const char *path);

/* Runs the program's `main` in this process. The setting "define.NAME" defines a macro. */
struct run_outcome run_ascendc(const struct run_options *options);
