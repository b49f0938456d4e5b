// The tilings that kernels read.
#pragma once

#include "npuwave/library/tilings.h"
#include "npuwave/matmul/cube_tiling.h"
