// Variables that are registers of the 950's vector unit, and the vector functions that hold them.
#pragma once

#include "npuwave/calls.h"

NW_BEGIN_API
namespace nw
{

#include "testbench/frontends/ascendc/register_abi.h"

inline void issue_register_instruction(const nw_register_instruction &instruction)
{
    enter_call(VECTOR_CORE);
    nw_asc_issue_register_instruction(&instruction);
}

// Owns one register of the runtime. A copy is a move instruction.
template <register_role kind> struct register_variable {
    nw_register handle;

    register_variable()
    {
        enter_call(VECTOR_CORE);
        handle = nw_asc_acquire_register(kind);
    }
    register_variable(const register_variable &other) : register_variable()
    {
        *this = other;
    }
    register_variable(register_variable &&other) : handle(other.handle)
    {
        other.handle = 0;
    }
    register_variable &operator=(const register_variable &other)
    {
        static_assert(kind != REGISTER_UNALIGNED, "copying an UnalignReg is not modelled");
        issue_register_instruction({.op = REG_MOVE, .dtype = DTYPE_U8, .results = {handle}, .sources = {other.handle}});
        return *this;
    }
    register_variable &operator=(register_variable &&other)
    {
        if (!nw_asc_redirect_result(other.handle, handle)) {
            nw_register previous = handle;
            handle = other.handle;
            other.handle = previous;
        }
        return *this;
    }
    ~register_variable()
    {
        nw_asc_release_register(handle);
    }
};

struct register_pair {
    register_variable<REGISTER_VECTOR> low, high;
};

// For a call that returns its result. `Register` derives from register_variable.
template <typename Register> Register define_register(nw_register_instruction instruction)
{
    Register result;
    instruction.results[0] = result.handle;
    nw_asc_define_register(&instruction);
    return result;
}

// A scalar operand for elements of type T. The runtime rounds it.
template <typename T, typename Scalar> element make_scalar(Scalar value)
{
    if constexpr (std::is_class_v<Scalar>)
        return make_element(value);
    else if constexpr (std::is_integral_v<T> || dtype_of<T> == DTYPE_I4)
        return {.integer = int64_t(value)};
    else
        return {.real = double(value)};
}

inline nw_address get_ub_address(const volatile void *pointer)
{
    return get_local_address(SPACE_UB, pointer);
}

constexpr dtype get_unsigned_dtype(size_t bytes)
{
    return bytes == 1 ? DTYPE_U8 : bytes == 2 ? DTYPE_U16 : bytes == 4 ? DTYPE_U32 : DTYPE_U64;
}

// The lifetime of a vector function. Functions may nest.
struct vector_scope {
    vector_scope()
    {
        enter_call(VECTOR_CORE);
        nw_asc_begin_vector_function();
    }
    ~vector_scope()
    {
        enter_call(VECTOR_CORE);
        nw_asc_end_vector_function();
    }
};

} // namespace nw

// A cube core skips the call, as it does every vector call of a mixed kernel.
template <auto function, typename... Arguments> void asc_vf_call(Arguments &&...arguments)
{
    if constexpr (!nw::is_cube_core) {
        nw::vector_scope scope;
        function(arguments...);
    }
}
NW_END_API

#define __VEC_SCOPE__                  \
    if constexpr (!::nw::is_cube_core) \
        if (::nw::vector_scope nw_scope; true)
