// Conversions with a rounding mode, from which the SIMT headers make their families of names.
#pragma once

#include "npuwave/simt_builtins.h"

namespace nw
{

template <typename To, typename From>
NW_SIMT To convert_in_thread(From value, rounding mode, bool has_sat_suffix = false)
{
    return __builtin_bit_cast(To, nw_simt_convert<scalar_of<To>>(__builtin_bit_cast(scalar_of<From>, value),
                                                                 dtype_of<To>, dtype_of<From>, mode,
                                                                 has_sat_suffix || std::is_integral_v<To>));
}

template <typename To, typename From> NW_SIMT To convert_pair(From pair, rounding mode, bool has_sat_suffix = false)
{
    return {convert_in_thread<decltype(To::x)>(pair.x, mode, has_sat_suffix),
            convert_in_thread<decltype(To::x)>(pair.y, mode, has_sat_suffix)};
}

template <typename T> NW_SIMT T round_to_integral(T value, rounding mode)
{
    float real = value;
    return T(mode == ROUND_FLOOR          ? __builtin_floorf(real)
             : mode == ROUND_CEIL         ? __builtin_ceilf(real)
             : mode == ROUND_TRUNCATE     ? __builtin_truncf(real)
             : mode == ROUND_NEAREST_AWAY ? __builtin_roundf(real)
                                          : __builtin_rintf(real));
}

} // namespace nw

// Calls X(name with a suffix, rounding mode, ...) for each of the five usual modes.
#define NW_EACH_ROUNDING(X, name, ...)            \
    X(name##_rn, ROUND_NEAREST_EVEN, __VA_ARGS__) \
    X(name##_rz, ROUND_TRUNCATE, __VA_ARGS__)     \
    X(name##_rd, ROUND_FLOOR, __VA_ARGS__)        \
    X(name##_ru, ROUND_CEIL, __VA_ARGS__) X(name##_rna, ROUND_NEAREST_AWAY, __VA_ARGS__)

// `convert` is convert_in_thread or convert_pair.
#define NW_CONVERSION(name, mode, To, From, convert) \
    NW_SIMT To name(From value)                      \
    {                                                \
        return nw::convert<To>(value, nw::mode);     \
    }
#define NW_CONVERSION_AND_SAT(name, mode, To, From, convert)                       \
    NW_CONVERSION(name, mode, To, From, convert) NW_SIMT To name##_sat(From value) \
    {                                                                              \
        return nw::convert<To>(value, nw::mode, true);                             \
    }
#define NW_INTEGRAL_ROUNDING(name, mode, T)            \
    NW_SIMT T name(T value)                            \
    {                                                  \
        return nw::round_to_integral(value, nw::mode); \
    }

// Between the real type T, which the names call `real`, and each integer type; and from T to a whole number of T.
#define NW_INTEGER_CONVERSIONS(real, T, integer, Integer)                                \
    NW_EACH_ROUNDING(NW_CONVERSION, __##real##2##integer, Integer, T, convert_in_thread) \
    NW_EACH_ROUNDING(NW_CONVERSION_AND_SAT, __##integer##2##real, T, Integer, convert_in_thread)
#define NW_REAL_CONVERSIONS(real, T)                         \
    NW_INTEGER_CONVERSIONS(real, T, int, int)                \
    NW_INTEGER_CONVERSIONS(real, T, uint, unsigned)          \
    NW_INTEGER_CONVERSIONS(real, T, ll, long long)           \
    NW_INTEGER_CONVERSIONS(real, T, ull, unsigned long long) \
    NW_EACH_ROUNDING(NW_INTEGRAL_ROUNDING, __##real##2##real, T)
