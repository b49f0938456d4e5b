// Production kernels include this part of kernel_operator.h by name.
#pragma once

#include "kernel_operator.h"
