// The maths library of SIMT code, for float and the integers.
#pragma once

#include <cmath>

#include "npuwave/simt_conversions.h"
#include "simt_api/math_constants.h"

// Each of these is one warp instruction, which model/core/simt/math_functions.c evaluates.
#define NW_UNARY_MATH(name)                              \
    extern "C" NW_SIMT_PURE float nw_simt_##name(float); \
    NW_SIMT float name##f(float x)                       \
    {                                                    \
        return nw_simt_##name(x);                        \
    }
#define NW_BINARY_MATH(name)                                    \
    extern "C" NW_SIMT_PURE float nw_simt_##name(float, float); \
    NW_SIMT float name##f(float x, float y)                     \
    {                                                           \
        return nw_simt_##name(x, y);                            \
    }

// clang-format off
NW_UNARY_MATH(acos)   NW_UNARY_MATH(acosh)   NW_UNARY_MATH(asin)   NW_UNARY_MATH(asinh)  NW_UNARY_MATH(atan)
NW_UNARY_MATH(atanh)  NW_UNARY_MATH(cbrt)    NW_UNARY_MATH(cos)    NW_UNARY_MATH(cosh)   NW_UNARY_MATH(cospi)
NW_UNARY_MATH(erf)    NW_UNARY_MATH(erfc)    NW_UNARY_MATH(erfcinv) NW_UNARY_MATH(erfcx) NW_UNARY_MATH(erfinv)
NW_UNARY_MATH(exp)    NW_UNARY_MATH(exp10)   NW_UNARY_MATH(exp2)   NW_UNARY_MATH(expm1)  NW_UNARY_MATH(j0)
NW_UNARY_MATH(j1)     NW_UNARY_MATH(lgamma)  NW_UNARY_MATH(log)    NW_UNARY_MATH(log10)  NW_UNARY_MATH(log1p)
NW_UNARY_MATH(log2)   NW_UNARY_MATH(logb)    NW_UNARY_MATH(rsqrt)  NW_UNARY_MATH(sin)    NW_UNARY_MATH(sinh)
NW_UNARY_MATH(sinpi)  NW_UNARY_MATH(tan)     NW_UNARY_MATH(tanh)   NW_UNARY_MATH(tgamma) NW_UNARY_MATH(y0)
NW_UNARY_MATH(y1)
NW_BINARY_MATH(atan2) NW_BINARY_MATH(fdim)   NW_BINARY_MATH(fmod)  NW_BINARY_MATH(hypot) NW_BINARY_MATH(nextafter)
NW_BINARY_MATH(pow)   NW_BINARY_MATH(remainder)
#undef NW_UNARY_MATH
#undef NW_BINARY_MATH

extern "C" {
NW_SIMT_PURE float nw_simt_ldexp(float x, int exponent);
NW_SIMT_PURE float nw_simt_jn(int order, float x);
NW_SIMT_PURE float nw_simt_yn(int order, float x);
NW_SIMT_PURE float nw_simt_bessel_i(int order, float x);
}

NW_SIMT float ceilf(float x) { return __builtin_ceilf(x); }
NW_SIMT float floorf(float x) { return __builtin_floorf(x); }
NW_SIMT float truncf(float x) { return __builtin_truncf(x); }
NW_SIMT float roundf(float x) { return __builtin_roundf(x); }
NW_SIMT float rintf(float x) { return __builtin_rintf(x); }
NW_SIMT float nearbyintf(float x) { return __builtin_rintf(x); }
NW_SIMT float fabsf(float x) { return __builtin_fabsf(x); }
NW_SIMT float sqrtf(float x) { return __builtin_sqrtf(x); }
NW_SIMT float fmaxf(float x, float y) { return __builtin_fmaxf(x, y); }
NW_SIMT float fminf(float x, float y) { return __builtin_fminf(x, y); }
NW_SIMT float copysignf(float x, float y) { return __builtin_copysignf(x, y); }
NW_SIMT float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
NW_SIMT float fdividef(float x, float y) { return x / y; }
NW_SIMT float __fdividef(float x, float y) { return x / y; }
NW_SIMT float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
NW_SIMT bool isfinite(float x) { return __builtin_isfinite(x); }
NW_SIMT bool isinf(float x) { return __builtin_isinf(x); }
NW_SIMT bool isnan(float x) { return __builtin_isnan(x); }
NW_SIMT int signbit(float x) { return __builtin_signbit(x); }

NW_SIMT long lrintf(float x) { return nw::convert_in_thread<long>(x, nw::ROUND_NEAREST_EVEN); }
NW_SIMT long lroundf(float x) { return nw::convert_in_thread<long>(x, nw::ROUND_NEAREST_AWAY); }
NW_SIMT long long llrintf(float x) { return lrintf(x); }
NW_SIMT long long llroundf(float x) { return lroundf(x); }
NW_SIMT int ilogbf(float x) { return isnan(x) ? ASCRT_MIN_VAL_S : nw::convert_in_thread<int>(logbf(x), nw::ROUND_TRUNCATE); }
NW_SIMT float ldexpf(float x, int exponent) { return nw_simt_ldexp(x, exponent); }
NW_SIMT float scalbnf(float x, int exponent) { return nw_simt_ldexp(x, exponent); }
NW_SIMT float scalblnf(float x, long exponent) { return nw_simt_ldexp(x, int(exponent < -1024 ? -1024 : exponent > 1024 ? 1024 : exponent)); }

NW_SIMT float jnf(int order, float x) { return nw_simt_jn(order, x); }
NW_SIMT float ynf(int order, float x) { return nw_simt_yn(order, x); }
NW_SIMT float cyl_bessel_i0f(float x) { return nw_simt_bessel_i(0, x); }
NW_SIMT float cyl_bessel_i1f(float x) { return nw_simt_bessel_i(1, x); }
NW_SIMT float normcdff(float x) { return 0.5F * erfcf(-x * ASCRT_SQRT_HALF_F); }
NW_SIMT float normcdfinvf(float x) { return -ASCRT_SQRT_TWO_F * erfcinvf(2 * x); }
NW_SIMT float tanpif(float x) { return sinpif(x) / cospif(x); }
NW_SIMT void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
NW_SIMT void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }

NW_SIMT float rcbrtf(float x) { return 1 / cbrtf(x); }
NW_SIMT float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
NW_SIMT float norm3df(float a, float b, float c) { return hypotf(hypotf(a, b), c); }
NW_SIMT float norm4df(float a, float b, float c, float d) { return hypotf(hypotf(a, b), hypotf(c, d)); }
NW_SIMT float rnorm3df(float a, float b, float c) { return 1 / norm3df(a, b, c); }
NW_SIMT float rnorm4df(float a, float b, float c, float d) { return 1 / norm4df(a, b, c, d); }

#define NW_MIN_AND_MAX(T, min, max)                   \
    NW_SIMT T min(T x, T y) { return x < y ? x : y; } \
    NW_SIMT T max(T x, T y) { return x > y ? x : y; }
#define NW_INTEGER_MIN_AND_MAX(T) NW_MIN_AND_MAX(T, min, max) NW_MIN_AND_MAX(unsigned T, min, max)
NW_INTEGER_MIN_AND_MAX(char)
NW_INTEGER_MIN_AND_MAX(short)
NW_INTEGER_MIN_AND_MAX(int)
NW_INTEGER_MIN_AND_MAX(long)
NW_INTEGER_MIN_AND_MAX(long long)
NW_MIN_AND_MAX(unsigned, umin, umax)
NW_MIN_AND_MAX(long long, llmin, llmax)
NW_MIN_AND_MAX(unsigned long long, ullmin, ullmax)
#undef NW_INTEGER_MIN_AND_MAX
#undef NW_MIN_AND_MAX

NW_SIMT float min(float x, float y) { return fminf(x, y); }
NW_SIMT float max(float x, float y) { return fmaxf(x, y); }
NW_SIMT int abs(int x) { return __builtin_abs(x); }
NW_SIMT long labs(long x) { return __builtin_labs(x); }
NW_SIMT long long llabs(long long x) { return __builtin_llabs(x); }
// clang-format on

NW_SIMT float normf(int count, const float *values)
{
    float norm = 0;
    for (int i = 0; i < count; i++)
        norm = hypotf(norm, values[i]);
    return norm;
}

NW_SIMT float rnormf(int count, const float *values)
{
    return 1 / normf(count, values);
}

NW_SIMT float frexpf(float x, int *exponent)
{
    *exponent = x != 0 && isfinite(x) ? ilogbf(x) + 1 : 0;
    return ldexpf(x, -*exponent);
}

NW_SIMT float modff(float x, float *integral)
{
    *integral = truncf(x);
    return copysignf(isinf(x) ? 0 : x - truncf(x), x);
}

// `quotient` gets its sign and its low ASCRT_REMQUO_BITS_F bits.
NW_SIMT float remquof(float x, float y, int *quotient)
{
    float reduced = fmodf(fabsf(x), fabsf(y) * (1 << ASCRT_REMQUO_BITS_F)), rest = remainderf(reduced, y);
    int low_bits = int(lrintf((reduced - rest) / fabsf(y))) & ASCRT_REMQUO_MASK_F;
    *quotient = signbit(x) == signbit(y) ? low_bits : -low_bits;
    return signbit(x) ? -rest : rest;
}
