// The functions that half and bfloat16_t share, for one value and for a packed pair.
#pragma once

#include "simt_api/device_functions.h"
#include "simt_api/math_functions.h"

// clang-format off
// An expression of `x`, `y` and `z`, as `name` on T and as `pair_name` on each element of a pair.
#define NW_HALF_UNARY(T, name, pair_name, expression)  \
    NW_SIMT T name(T x) { return T(expression); }      \
    NW_SIMT nw::packed_pair<T> pair_name(nw::packed_pair<T> a) { return {name(a.x), name(a.y)}; }
#define NW_HALF_BINARY(T, name, pair_name, expression)    \
    NW_SIMT T name(T x, T y) { return T(expression); }    \
    NW_SIMT nw::packed_pair<T> pair_name(nw::packed_pair<T> a, nw::packed_pair<T> b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define NW_HALF_TERNARY(T, name, pair_name, expression)                                                     \
    NW_SIMT T name(T x, T y, T z) { return T(expression); }                                                 \
    NW_SIMT nw::packed_pair<T> pair_name(nw::packed_pair<T> a, nw::packed_pair<T> b, nw::packed_pair<T> c)  \
    { return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)}; }
#define NW_HALF_MATH(T, name) NW_HALF_UNARY(T, h##name, h2##name, name##f(x))

#define NW_HALF_COMPARISON(T, Pair, name, expression)                                                             \
    NW_SIMT bool __h##name(T x, T y) { return expression; }                                                       \
    NW_SIMT bool __hb##name##x2(Pair a, Pair b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }            \
    NW_SIMT Pair __h##name##x2(Pair a, Pair b) { return {T(__h##name(a.x, b.x)), T(__h##name(a.y, b.y))}; }       \
    NW_SIMT unsigned __h##name##x2_mask(Pair a, Pair b)                                                           \
    { return (__h##name(a.x, b.x) ? 0xffffU : 0) | (__h##name(a.y, b.y) ? 0xffff0000U : 0); }

// The names call T `real`, and its pair `real` followed by 2.
#define NW_HALF_FUNCTIONS(T, Pair, real)                                                                          \
    NW_HALF_UNARY(T, __habs, __habsx2, __builtin_elementwise_abs(x))                                              \
    NW_HALF_UNARY(T, __hneg, __hnegx2, -x)                                                                        \
    NW_HALF_BINARY(T, __hadd, __haddx2, x + y)                                                                    \
    NW_HALF_BINARY(T, __hsub, __hsubx2, x - y)                                                                    \
    NW_HALF_BINARY(T, __hmul, __hmulx2, x * y)                                                                    \
    NW_HALF_BINARY(T, __hdiv, __hdivx2, x / y)                                                                    \
    NW_HALF_BINARY(T, __hmax, __hmaxx2, __builtin_elementwise_maxnum(x, y))                                       \
    NW_HALF_BINARY(T, __hmin, __hminx2, __builtin_elementwise_minnum(x, y))                                       \
    NW_HALF_BINARY(T, __hmax_nan, __hmaxx2_nan, __builtin_elementwise_maximum(x, y))                              \
    NW_HALF_BINARY(T, __hmin_nan, __hminx2_nan, __builtin_elementwise_minimum(x, y))                              \
    NW_HALF_TERNARY(T, __hfma, __hfmax2, nw_simt_fma(x, y, z))                                                    \
    NW_HALF_TERNARY(T, __hfma_relu, __hfmax2_relu, __hmax_nan(__hfma(x, y, z), T(0)))                             \
    NW_SIMT Pair __hcmadd(Pair a, Pair b, Pair c)                                                                 \
    { return {__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))}; }               \
                                                                                                                  \
    NW_HALF_MATH(T, ceil) NW_HALF_MATH(T, floor) NW_HALF_MATH(T, rint) NW_HALF_MATH(T, trunc)                     \
    NW_HALF_MATH(T, exp) NW_HALF_MATH(T, exp2) NW_HALF_MATH(T, exp10)                                             \
    NW_HALF_MATH(T, log) NW_HALF_MATH(T, log2) NW_HALF_MATH(T, log10)                                             \
    NW_HALF_MATH(T, sin) NW_HALF_MATH(T, cos) NW_HALF_MATH(T, tanh) NW_HALF_MATH(T, sqrt) NW_HALF_MATH(T, rsqrt)  \
    NW_HALF_UNARY(T, hrcp, h2rcp, T(1) / x)                                                                       \
                                                                                                                  \
    NW_HALF_COMPARISON(T, Pair, eq, x == y)         NW_HALF_COMPARISON(T, Pair, equ, !(x < y || x > y))           \
    NW_HALF_COMPARISON(T, Pair, ne, x < y || x > y) NW_HALF_COMPARISON(T, Pair, neu, x != y)                      \
    NW_HALF_COMPARISON(T, Pair, lt, x < y)          NW_HALF_COMPARISON(T, Pair, ltu, !(x >= y))                   \
    NW_HALF_COMPARISON(T, Pair, le, x <= y)         NW_HALF_COMPARISON(T, Pair, leu, !(x > y))                    \
    NW_HALF_COMPARISON(T, Pair, gt, x > y)          NW_HALF_COMPARISON(T, Pair, gtu, !(x <= y))                   \
    NW_HALF_COMPARISON(T, Pair, ge, x >= y)         NW_HALF_COMPARISON(T, Pair, geu, !(x < y))                    \
    NW_SIMT bool __hisnan(T x) { return x != x; }                                                                 \
    NW_SIMT bool __hisinf(T x) { return isinf(float(x)); }                                                        \
    NW_SIMT Pair __isnanx2(Pair a) { return __hneux2(a, a); }                                                     \
                                                                                                                  \
    NW_REAL_CONVERSIONS(real, T)                                                                                  \
    NW_EACH_ROUNDING(NW_CONVERSION_AND_SAT, __float2##real, T, float, convert_in_thread)                          \
    NW_EACH_ROUNDING(NW_CONVERSION_AND_SAT, __float22##real##2, Pair, float2, convert_pair)                       \
    NW_SIMT T __float2##real(float x) { return __float2##real##_rn(x); }                                          \
    NW_SIMT Pair __floats2##real##2_rn(float x, float y) { return __float22##real##2_rn({x, y}); }                \
    NW_SIMT Pair __float2##real##2_rn(float x) { return __floats2##real##2_rn(x, x); }                            \
    NW_SIMT float __##real##2float(T x) { return x; }                                                             \
    NW_SIMT float2 __##real##22float2(Pair a) { return {float(a.x), float(a.y)}; }                                \
    NW_SIMT Pair __##real##2##real##2(T x) { return {x, x}; }                                                     \
    NW_SIMT Pair __halves2##real##2(T x, T y) { return {x, y}; }                                                  \
    NW_SIMT float __low2float(Pair a) { return a.x; }                                                             \
    NW_SIMT float __high2float(Pair a) { return a.y; }                                                            \
    NW_SIMT T __low2##real(Pair a) { return a.x; }                                                                \
    NW_SIMT T __high2##real(Pair a) { return a.y; }                                                               \
    NW_SIMT Pair __low2##real##2(Pair a) { return {a.x, a.x}; }                                                   \
    NW_SIMT Pair __high2##real##2(Pair a) { return {a.y, a.y}; }                                                  \
    NW_SIMT Pair __lows2##real##2(Pair a, Pair b) { return {a.x, b.x}; }                                          \
    NW_SIMT Pair __highs2##real##2(Pair a, Pair b) { return {a.y, b.y}; }                                         \
    NW_SIMT Pair __lowhigh2highlow(Pair a) { return {a.y, a.x}; }                                                 \
    NW_SIMT T __ushort_as_##real(unsigned short bits) { return __builtin_bit_cast(T, bits); }
// clang-format on
