// These list the instances of a kernel template that the vendor's operator build compiles. Here the launch names one.
#pragma once

#include "kernel_operator.h"

#define ASCENDC_TPL_ARGS_DECL(...) static_assert(true)
#define ASCENDC_TPL_SEL(...) static_assert(true)
