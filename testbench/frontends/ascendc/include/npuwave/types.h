// The built-in types, and the runtime's name for each.
#pragma once

using half = _Float16;
using bfloat16_t = __bf16;

NW_BEGIN_API
namespace nw
{

// A type in which a core's scalar pipe does not compute.
template <dtype type> struct opaque_element {
    uint8_t bits;
};

template <typename T> constexpr dtype get_dtype()
{
    using U = std::remove_cv_t<T>;
    constexpr bool is_signed = std::is_signed_v<U>;
    if constexpr (std::is_same_v<U, half>)
        return DTYPE_F16;
    else if constexpr (std::is_same_v<U, bfloat16_t>)
        return DTYPE_BF16;
    else if constexpr (std::is_same_v<U, float>)
        return DTYPE_F32;
    else if constexpr (sizeof(U) == 1)
        return is_signed ? DTYPE_I8 : DTYPE_U8;
    else if constexpr (sizeof(U) == 2)
        return is_signed ? DTYPE_I16 : DTYPE_U16;
    else if constexpr (sizeof(U) == 4)
        return is_signed ? DTYPE_I32 : DTYPE_U32;
    else
        return is_signed ? DTYPE_I64 : DTYPE_U64;
}

template <typename T> inline constexpr dtype dtype_of = get_dtype<T>();
template <dtype type> inline constexpr dtype dtype_of<opaque_element<type>> = type;

template <typename T> constexpr bool has_4_bits()
{
    return dtype_of<T> == DTYPE_I4 || dtype_of<T> == DTYPE_MXFP4 || dtype_of<T> == DTYPE_FP4_E1M2;
}

// The bytes of `count` elements. A tensor of an fp4x2 type counts values, not their pairs.
template <typename T> constexpr int64_t get_bytes(int64_t count)
{
    return has_4_bits<T>() ? count / 2 : count * int64_t(sizeof(T));
}

template <typename T> element make_element(T value)
{
    element result{};
    if constexpr (std::is_class_v<T>)
        dtype_load(dtype_of<T>, &value, &result, 1);
    else if constexpr (std::is_integral_v<T>)
        result.integer = int64_t(value);
    else
        result.real = double(value);
    return result;
}

constexpr nw_option make_option(int64_t value)
{
    return {value, true};
}

} // namespace nw
NW_END_API

using int4b_t = nw::opaque_element<nw::DTYPE_I4>;
using hifloat8_t = nw::opaque_element<nw::DTYPE_HIF8>;
using fp8_e4m3fn_t = nw::opaque_element<nw::DTYPE_FP8>;
using fp8_e5m2_t = nw::opaque_element<nw::DTYPE_FP8_E5M2>;
using fp8_e8m0_t = nw::opaque_element<nw::DTYPE_E8M0>;
using fp4x2_e2m1_t = nw::opaque_element<nw::DTYPE_MXFP4>;
using fp4x2_e1m2_t = nw::opaque_element<nw::DTYPE_FP4_E1M2>;

using pipe_t = nw::pipe_id;
using nw::PIPE_ALL, nw::PIPE_FIX, nw::PIPE_M, nw::PIPE_MTE1, nw::PIPE_MTE2, nw::PIPE_MTE3, nw::PIPE_S, nw::PIPE_V;

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
