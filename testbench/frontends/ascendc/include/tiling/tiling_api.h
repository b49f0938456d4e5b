// The host tiling of the high-level API.
#pragma once

// Programs rely on the vendor's header for these.
#include <cmath>
#include <iostream>
#include <map>
#include <string>

#include "graph/tensor.h"
#include "npuwave/matmul/host_tiling.h"
#include "register/tilingdata_base.h"
#include "securec.h"
#include "tiling/library_tiling.h"
#include "tiling/platform/platform_ascendc.h"
