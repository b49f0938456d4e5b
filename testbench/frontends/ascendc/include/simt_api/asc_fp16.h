// The functions of half and half2 for SIMT code.
#pragma once

#include "npuwave/simt_halves.h"

#define ASCRT_INF_FP16 __builtin_bit_cast(half, uint16_t(0x7c00))
#define ASCRT_MAX_NORMAL_FP16 __builtin_bit_cast(half, uint16_t(0x7bff))
#define ASCRT_MIN_DENORM_FP16 __builtin_bit_cast(half, uint16_t(0x0001))
#define ASCRT_NAN_FP16 __builtin_bit_cast(half, uint16_t(0x7fff))
#define ASCRT_NEG_ZERO_FP16 __builtin_bit_cast(half, uint16_t(0x8000))
#define ASCRT_ONE_FP16 __builtin_bit_cast(half, uint16_t(0x3c00))
#define ASCRT_ZERO_FP16 __builtin_bit_cast(half, uint16_t(0x0000))

NW_HALF_FUNCTIONS(half, half2, half)
NW_CONVERSION_AND_SAT(__float2half_ro, ROUND_ODD, half, float, convert_in_thread)
NW_CONVERSION_AND_SAT(__float22half2_ro, ROUND_ODD, half2, float2, convert_pair)
NW_EACH_ROUNDING(NW_CONVERSION_AND_SAT, __bfloat162half, half, bfloat16_t, convert_in_thread)
