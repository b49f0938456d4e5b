// The C API of Ascend C: the operations of the C++ API under other names, on raw pointers.
#pragma once

#include "npuwave/c_copies.h"
#include "npuwave/c_cube.h"
#include "npuwave/c_system.h"
#include "npuwave/print.h"

#if NW_ASC_ARCHITECTURE == 3510
#include "npuwave/c_nd_copies.h"
#include "npuwave/c_register_accesses.h"
#include "npuwave/c_register_arithmetic.h"
#include "npuwave/c_register_conversions.h"
#else
#include "npuwave/c_permutations.h"
#endif
