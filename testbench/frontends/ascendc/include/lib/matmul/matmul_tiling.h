// The host tiling of Matmul.
#pragma once

#include "npuwave/matmul/host_tiling.h"
