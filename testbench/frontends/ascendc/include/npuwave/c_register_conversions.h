// The C API's conversions of registers. A name is asc_FROM2TO, then a rounding, _sat, and _v2 to _v4 for the index of
// the narrow element within a wide one.
#pragma once

#include "npuwave/c_register_types.h"
#include "npuwave/register_conversions.h"

NW_BEGIN_API
NW_FORWARD_VECTOR(asc_rint, Truncate<DefaultType, AscendC::RoundMode::CAST_RINT>)
NW_FORWARD_VECTOR(asc_floor, Truncate<DefaultType, AscendC::RoundMode::CAST_FLOOR>)
NW_FORWARD_VECTOR(asc_ceil, Truncate<DefaultType, AscendC::RoundMode::CAST_CEIL>)
NW_FORWARD_VECTOR(asc_round, Truncate<DefaultType, AscendC::RoundMode::CAST_ROUND>)
NW_FORWARD_VECTOR(asc_trunc, Truncate<DefaultType, AscendC::RoundMode::CAST_TRUNC>)

namespace nw
{

template <typename To, typename From>
void convert_register(c_register<To> &dst, const c_register<From> &src, const MaskReg &mask, uint32_t layout,
                      rounding mode, bool saturates)
{
    issue_elementwise({.op = REG_CAST,
                       .dtype = dtype_of<From>,
                       .result_dtype = dtype_of<To>,
                       .mode = layout,
                       .rounding = uint8_t(mode),
                       .saturates = saturates},
                      dst, src, nullptr, mask);
}

} // namespace nw

// Each is a template, so that only those which a program calls are compiled.
#define NW_CONVERSION(name, layout, From, To, mode, saturates)                     \
    template <typename Mask> void name(To &dst, const From &src, const Mask &mask) \
    {                                                                              \
        nw::convert_register(dst, src, mask, layout, nw::ROUND_##mode, saturates); \
    }
#define NW_LAYOUTS_1(name, ...) NW_CONVERSION(name, 0, __VA_ARGS__)
#define NW_LAYOUTS_2(name, ...) NW_LAYOUTS_1(name, __VA_ARGS__) NW_CONVERSION(name##_v2, 1, __VA_ARGS__)
#define NW_LAYOUTS_4(name, ...) \
    NW_LAYOUTS_2(name, __VA_ARGS__) NW_CONVERSION(name##_v3, 2, __VA_ARGS__) NW_CONVERSION(name##_v4, 3, __VA_ARGS__)
#define NW_PLAIN(layouts, name, ...) NW_LAYOUTS_##layouts(name, __VA_ARGS__, false)
#define NW_SATURATING(layouts, name, ...) \
    NW_PLAIN(layouts, name, __VA_ARGS__) NW_LAYOUTS_##layouts(name##_sat, __VA_ARGS__, true)
#define NW_EXACT(X, layouts, name, ...) X(layouts, name, __VA_ARGS__, NEAREST_EVEN)
#define NW_NEAREST(X, layouts, name, ...) X(layouts, name##_rn, __VA_ARGS__, NEAREST_EVEN)
#define NW_HYBRID(X, layouts, name, ...) \
    X(layouts, name##_rna, __VA_ARGS__, NEAREST_AWAY) X(layouts, name##_rh, __VA_ARGS__, HYBRID)
#define NW_ROUNDED(X, layouts, name, ...)             \
    NW_NEAREST(X, layouts, name, __VA_ARGS__)         \
    X(layouts, name##_rna, __VA_ARGS__, NEAREST_AWAY) \
    X(layouts, name##_rd, __VA_ARGS__, FLOOR)         \
    X(layouts, name##_ru, __VA_ARGS__, CEIL) X(layouts, name##_rz, __VA_ARGS__, TRUNCATE)
#define NW_ROUNDED_OR_ODD(X, layouts, name, ...) \
    NW_ROUNDED(X, layouts, name, __VA_ARGS__) X(layouts, name##_ro, __VA_ARGS__, ODD)

NW_ROUNDED(NW_PLAIN, 4, asc_bfloat162e1m2x2, vector_bfloat16_t, vector_fp4x2_e1m2_t)
NW_ROUNDED(NW_PLAIN, 4, asc_bfloat162e2m1x2, vector_bfloat16_t, vector_fp4x2_e2m1_t)
NW_EXACT(NW_PLAIN, 2, asc_bfloat162float, vector_bfloat16_t, vector_float)
NW_ROUNDED(NW_SATURATING, 1, asc_bfloat162half, vector_bfloat16_t, vector_half)
NW_ROUNDED(NW_SATURATING, 2, asc_bfloat162int32, vector_bfloat16_t, vector_int32_t)
NW_EXACT(NW_PLAIN, 4, asc_e1m2x22bfloat16, vector_fp4x2_e1m2_t, vector_bfloat16_t)
NW_EXACT(NW_PLAIN, 4, asc_e2m1x22bfloat16, vector_fp4x2_e2m1_t, vector_bfloat16_t)
NW_EXACT(NW_PLAIN, 4, asc_e4m32float, vector_fp8_e4m3fn_t, vector_float)
NW_EXACT(NW_PLAIN, 4, asc_e5m22float, vector_fp8_e5m2_t, vector_float)
NW_ROUNDED(NW_SATURATING, 2, asc_float2bfloat16, vector_float, vector_bfloat16_t)
NW_NEAREST(NW_SATURATING, 4, asc_float2e4m3, vector_float, vector_fp8_e4m3fn_t)
NW_NEAREST(NW_SATURATING, 4, asc_float2e5m2, vector_float, vector_fp8_e5m2_t)
NW_ROUNDED_OR_ODD(NW_SATURATING, 2, asc_float2half, vector_float, vector_half)
NW_HYBRID(NW_SATURATING, 4, asc_float2hif8, vector_float, vector_hifloat8_t)
NW_ROUNDED(NW_SATURATING, 2, asc_float2int16, vector_float, vector_int16_t)
NW_ROUNDED(NW_SATURATING, 1, asc_float2int32, vector_float, vector_int32_t)
NW_ROUNDED(NW_SATURATING, 2, asc_float2int64, vector_float, vector_int64_t)
NW_ROUNDED(NW_PLAIN, 1, asc_half2bfloat16, vector_half, vector_bfloat16_t)
NW_EXACT(NW_PLAIN, 2, asc_half2float, vector_half, vector_float)
NW_HYBRID(NW_SATURATING, 2, asc_half2hif8, vector_half, vector_hifloat8_t)
NW_ROUNDED(NW_SATURATING, 1, asc_half2int16, vector_half, vector_int16_t)
NW_ROUNDED(NW_PLAIN, 2, asc_half2int32, vector_half, vector_int32_t)
NW_ROUNDED(NW_SATURATING, 4, asc_half2int4x2, vector_half, vector_int4x2_t)
NW_ROUNDED(NW_SATURATING, 2, asc_half2int8, vector_half, vector_int8_t)
NW_ROUNDED(NW_SATURATING, 2, asc_half2uint8, vector_half, vector_uint8_t)
NW_EXACT(NW_PLAIN, 4, asc_hif82float, vector_hifloat8_t, vector_float)
NW_EXACT(NW_PLAIN, 2, asc_hif82half, vector_hifloat8_t, vector_half)
NW_EXACT(NW_PLAIN, 2, asc_int162float, vector_int16_t, vector_float)
NW_ROUNDED(NW_PLAIN, 1, asc_int162half, vector_int16_t, vector_half)
NW_EXACT(NW_PLAIN, 2, asc_int162int32, vector_int16_t, vector_int32_t)
NW_EXACT(NW_PLAIN, 2, asc_int162uint32, vector_int16_t, vector_uint32_t)
NW_EXACT(NW_SATURATING, 2, asc_int162uint8, vector_int16_t, vector_uint8_t)
NW_ROUNDED(NW_PLAIN, 1, asc_int322float, vector_int32_t, vector_float)
NW_EXACT(NW_SATURATING, 2, asc_int322int16, vector_int32_t, vector_int16_t)
NW_EXACT(NW_PLAIN, 2, asc_int322int64, vector_int32_t, vector_int64_t)
NW_EXACT(NW_SATURATING, 2, asc_int322uint16, vector_int32_t, vector_uint16_t)
NW_EXACT(NW_SATURATING, 4, asc_int322uint8, vector_int32_t, vector_uint8_t)
NW_EXACT(NW_PLAIN, 4, asc_int4x22bfloat16, vector_int4x2_t, vector_bfloat16_t)
NW_EXACT(NW_PLAIN, 4, asc_int4x22half, vector_int4x2_t, vector_half)
NW_EXACT(NW_PLAIN, 4, asc_int4x22int16, vector_int4x2_t, vector_int16_t)
NW_ROUNDED(NW_PLAIN, 2, asc_int642float, vector_int64_t, vector_float)
NW_EXACT(NW_SATURATING, 2, asc_int642int32, vector_int64_t, vector_int32_t)
NW_EXACT(NW_PLAIN, 2, asc_int82half, vector_int8_t, vector_half)
NW_EXACT(NW_PLAIN, 2, asc_int82int16, vector_int8_t, vector_int16_t)
NW_EXACT(NW_PLAIN, 4, asc_int82int32, vector_int8_t, vector_int32_t)
NW_EXACT(NW_PLAIN, 2, asc_uint162uint32, vector_uint16_t, vector_uint32_t)
NW_EXACT(NW_SATURATING, 2, asc_uint162uint8, vector_uint16_t, vector_uint8_t)
NW_EXACT(NW_SATURATING, 2, asc_uint322int16, vector_uint32_t, vector_int16_t)
NW_EXACT(NW_SATURATING, 2, asc_uint322uint16, vector_uint32_t, vector_uint16_t)
NW_EXACT(NW_SATURATING, 4, asc_uint322uint8, vector_uint32_t, vector_uint8_t)
NW_EXACT(NW_PLAIN, 2, asc_uint82half, vector_uint8_t, vector_half)
NW_EXACT(NW_PLAIN, 2, asc_uint82uint16, vector_uint8_t, vector_uint16_t)
NW_EXACT(NW_PLAIN, 4, asc_uint82uint32, vector_uint8_t, vector_uint32_t)

#undef NW_ROUNDED_OR_ODD
#undef NW_ROUNDED
#undef NW_HYBRID
#undef NW_NEAREST
#undef NW_EXACT
#undef NW_SATURATING
#undef NW_PLAIN
#undef NW_LAYOUTS_4
#undef NW_LAYOUTS_2
#undef NW_LAYOUTS_1
#undef NW_CONVERSION
NW_END_API
