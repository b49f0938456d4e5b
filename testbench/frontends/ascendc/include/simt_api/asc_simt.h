// The SIMT API of Ascend C, but for the functions of half, bfloat16_t and fp8, and cooperative groups.
#pragma once

#include "npuwave/print.h"
#include "simt_api/device_atomic_functions.h"
#include "simt_api/device_functions.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/device_warp_functions.h"
#include "simt_api/math_functions.h"
