/* How a program's host code ends. The linker sends its calls of exit, atexit and the like here. */
#pragma once

#include "testbench/frontends/ascendc/state.h"

/* Runs those of its static objects, and its atexit functions. */
void run_destructors(struct ascendc_program *program);
