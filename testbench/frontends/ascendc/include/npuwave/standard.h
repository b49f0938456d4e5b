// The vendor's subset of the C++ library, and the compiler's built-in min and max.
#pragma once

#include <tuple>

NW_BEGIN_API
namespace AscendC::Std
{

using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_lvalue_reference,
    std::add_lvalue_reference_t, std::add_pointer, std::add_pointer_t, std::add_rvalue_reference,
    std::add_rvalue_reference_t, std::add_volatile, std::add_volatile_t, std::bool_constant, std::conditional,
    std::conditional_t, std::decay, std::decay_t, std::declval, std::enable_if, std::enable_if_t, std::false_type,
    std::forward, std::get, std::index_sequence, std::integer_sequence, std::integral_constant, std::is_array,
    std::is_array_v, std::is_base_of, std::is_base_of_v, std::is_const, std::is_const_v, std::is_convertible,
    std::is_convertible_v, std::is_integral, std::is_integral_v, std::is_pointer, std::is_pointer_v, std::is_reference,
    std::is_reference_v, std::is_same, std::is_same_v, std::is_void, std::is_void_v, std::make_index_sequence,
    std::make_integer_sequence, std::make_tuple, std::move, std::remove_const, std::remove_const_t, std::remove_cv,
    std::remove_cv_t, std::remove_pointer, std::remove_pointer_t, std::remove_reference, std::remove_reference_t,
    std::remove_volatile, std::remove_volatile_t, std::true_type, std::tuple, std::tuple_element, std::tuple_size,
    std::tuple_size_v;

template <typename T> using is_floating_point = bool_constant<__is_floating_point(T)>;
template <typename T> inline constexpr bool is_floating_point_v = is_floating_point<T>::value;
template <typename T> using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <size_t value> using Int = integral_constant<size_t, value>;

struct ignore_t {
};

template <typename T, typename U> constexpr auto min(const T &a, const U &b)
{
    return b < a ? b : a;
}

template <typename T, typename U> constexpr auto max(const T &a, const U &b)
{
    return a < b ? b : a;
}

template <typename T> T abs(T value)
{
    return value < T(0) ? T(-value) : value;
}

template <typename T> T sqrt(T value)
{
    return std::is_integral_v<T> ? T(__builtin_sqrt(double(value))) : T(__builtin_sqrtf(float(value)));
}

template <typename T, typename U> constexpr auto ceil_division(T dividend, U divisor)
{
    return (dividend + divisor - 1) / divisor;
}

template <typename T, typename U> constexpr auto ceil_align(T value, U alignment)
{
    return ceil_division(value, alignment) * alignment;
}

} // namespace AscendC::Std
NW_END_API

// The pack makes any other function of the same name a better match.
#define NW_BUILT_IN(name)                                                                                          \
    template <typename T, typename U, typename... None>                                                            \
    __aicore__ constexpr std::enable_if_t<!sizeof...(None), std::common_type_t<T, U>> name(const T &a, const U &b, \
                                                                                           None...)                \
    {                                                                                                              \
        return AscendC::Std::name<std::common_type_t<T, U>, std::common_type_t<T, U>>(a, b);                       \
    }
NW_BUILT_IN(min)
NW_BUILT_IN(max)
#undef NW_BUILT_IN
