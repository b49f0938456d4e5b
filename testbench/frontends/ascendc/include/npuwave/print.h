// printf and assert in device code.
#pragma once

#include <cassert>
#include <cstdio>

#include "npuwave/calls.h"

NW_BEGIN_API
namespace nw
{

template <typename T> nw_asc_print_argument make_print_argument(const T &value)
{
    if constexpr (std::is_pointer_v<std::decay_t<T>>)
        return {make_element(reinterpret_cast<int64_t>(value)), false};
    else if constexpr (std::is_enum_v<T> || (std::is_class_v<T> && std::is_convertible_v<T, int64_t>))
        return {make_element(int64_t(value)), false};
    else
        return {make_element(value), !std::is_integral_v<T> && dtype_of<T> != DTYPE_I4};
}

template <typename... Arguments> void print(const char *format, const Arguments &...arguments)
{
    const nw_asc_print_argument list[] = {make_print_argument(arguments)..., {}};
    enter_call();
    nw_asc_print(format, list, sizeof...(arguments));
}

template <typename... Arguments> void check_assertion(bool holds, const char *text, const Arguments &...arguments)
{
    if (holds)
        return;
    if constexpr (sizeof...(arguments) > 0)
        print(arguments...);
    enter_call();
    nw_asc_fail_assertion(text);
}

} // namespace nw
NW_END_API

template <typename... Arguments> __aicore__ void printf(const char *format, const Arguments &...arguments)
{
    nw::print(format, arguments...);
}

// What the C library's assert calls.
__aicore__ inline void __assert_fail(const char *expression, const char *, unsigned, const char *)
{
    nw::enter_call();
    nw::nw_asc_fail_assertion(expression);
}

#define PRINTF printf
#define ascendc_assert(condition, ...) ::nw::check_assertion(bool(condition), #condition __VA_OPT__(, ) __VA_ARGS__)

namespace AscendC
{
using ::printf;

__aicore__ inline void Trap()
{
    nw::check_assertion(false, "the kernel called Trap");
}
} // namespace AscendC
