// The functions of bfloat16_t and bfloat16x2_t for SIMT code.
#pragma once

#include "npuwave/simt_halves.h"

#define ASCRT_INF_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x7f80))
#define ASCRT_MAX_NORMAL_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x7f7f))
#define ASCRT_MIN_DENORM_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x0001))
#define ASCRT_NAN_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x7fff))
#define ASCRT_NEG_ZERO_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x8000))
#define ASCRT_ONE_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x3f80))
#define ASCRT_ZERO_BF16 __builtin_bit_cast(bfloat16_t, uint16_t(0x0000))

NW_HALF_FUNCTIONS(bfloat16_t, bfloat16x2_t, bfloat16)
NW_EACH_ROUNDING(NW_CONVERSION, __half2bfloat16, bfloat16_t, half, convert_in_thread)
