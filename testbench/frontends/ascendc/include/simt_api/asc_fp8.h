// Conversions of pairs of 8-bit reals for SIMT code.
#pragma once

#include "npuwave/simt_conversions.h"

using __asc_fp8x2_storage_t = unsigned short;
enum __asc_saturation_t { __ASC_NOSAT, __ASC_SATFINITE };
enum __asc_fp8_interpretation_t { __ASC_E4M3, __ASC_E5M2 };

NW_CONVERSION(__e4m3x22float2, ROUND_NEAREST_EVEN, float2, float8_e4m3x2_t, convert_pair)
NW_CONVERSION(__e5m2x22float2, ROUND_NEAREST_EVEN, float2, float8_e5m2x2_t, convert_pair)
NW_CONVERSION(__hif822float2, ROUND_NEAREST_EVEN, float2, hifloat8x2_t, convert_pair)
NW_CONVERSION(__hif822half2, ROUND_NEAREST_EVEN, half2, hifloat8x2_t, convert_pair)
NW_CONVERSION_AND_SAT(__float22hif82_rna, ROUND_NEAREST_AWAY, hifloat8x2_t, float2, convert_pair)
NW_CONVERSION_AND_SAT(__float22hif82_rh, ROUND_HYBRID, hifloat8x2_t, float2, convert_pair)
NW_CONVERSION_AND_SAT(__half22hif82_rna, ROUND_NEAREST_AWAY, hifloat8x2_t, half2, convert_pair)
NW_CONVERSION_AND_SAT(__half22hif82_rh, ROUND_HYBRID, hifloat8x2_t, half2, convert_pair)

namespace nw
{

template <typename Pair> NW_SIMT __asc_fp8x2_storage_t encode_fp8_pair(float2 pair, bool saturates)
{
    return __builtin_bit_cast(__asc_fp8x2_storage_t, saturates ? convert_pair<Pair>(pair, ROUND_NEAREST_EVEN, true)
                                                               : convert_pair<Pair>(pair, ROUND_NEAREST_EVEN));
}

} // namespace nw

NW_SIMT __asc_fp8x2_storage_t __asc_cvt_float2_to_fp8x2(float2 pair, __asc_saturation_t saturation,
                                                        __asc_fp8_interpretation_t format)
{
    return format == __ASC_E4M3 ? nw::encode_fp8_pair<float8_e4m3x2_t>(pair, saturation == __ASC_SATFINITE)
                                : nw::encode_fp8_pair<float8_e5m2x2_t>(pair, saturation == __ASC_SATFINITE);
}
