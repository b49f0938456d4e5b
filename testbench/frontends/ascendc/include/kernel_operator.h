// The basic C++ API of Ascend C.
#pragma once

#include "npuwave/copies.h"
#include "npuwave/cube_loads.h"
#include "npuwave/custom_pool.h"
#include "npuwave/debugging.h"
#include "npuwave/fixpipe.h"
#include "npuwave/group_barrier.h"
#include "npuwave/layout_copies.h"
#include "npuwave/numeric_limits.h"
#include "npuwave/print.h"
#include "npuwave/queues.h"
#include "npuwave/soc_state.h"
#include "npuwave/software_sync.h"
#include "npuwave/standard.h"
#include "npuwave/tiling_data.h"
#include "npuwave/vectors.h"
#include "npuwave/window_loads.h"
