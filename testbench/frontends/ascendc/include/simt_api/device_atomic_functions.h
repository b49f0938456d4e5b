// The atomics of SIMT code, on GM or UB. Each returns the old value; one whose result is unused is a reduction.
#pragma once

#include "npuwave/simt_builtins.h"

// In a hybrid kernel's scalar code, these names are those of the C API.
#ifdef NW_ASC_ENABLE_SIMT
#define NW_CALL_IF_SCALAR(call)
#else
#include "npuwave/c_system.h"
#define NW_CALL_IF_SCALAR(call) \
    if (!nw_simt_is_thread())   \
    return call
#endif

namespace nw
{

template <typename T> inline constexpr dtype atomic_dtype_of = dtype_of<T>;
template <typename T> inline constexpr dtype atomic_dtype_of<packed_pair<T>> = dtype_of<T>;

template <typename T> NW_SIMT T apply_thread_atomic(unsigned operation, T *address, T value, T expected = {})
{
    using Scalar = scalar_of<T>;
    return __builtin_bit_cast(T, nw_simt_atomic(reinterpret_cast<Scalar *>(address), __builtin_bit_cast(Scalar, value),
                                                __builtin_bit_cast(Scalar, expected), operation, atomic_dtype_of<T>));
}

} // namespace nw

// Each list has the types for which the hardware has an operation.
#define NW_UNSIGNED_TYPES(X, ...) X(uint32_t, __VA_ARGS__) X(uint64_t, __VA_ARGS__)
#define NW_INTEGER_TYPES(X, ...) NW_UNSIGNED_TYPES(X, __VA_ARGS__) X(int32_t, __VA_ARGS__) X(int64_t, __VA_ARGS__)
#define NW_REAL_WORD_TYPES(X, ...) X(float, __VA_ARGS__) NW_PAIR_TYPES(X, __VA_ARGS__)
#define NW_PAIR_TYPES(X, ...) X(half2, __VA_ARGS__) X(bfloat16x2_t, __VA_ARGS__)
#define NW_SHORT_REAL_TYPES(X, ...) X(half, __VA_ARGS__) X(bfloat16_t, __VA_ARGS__) NW_PAIR_TYPES(X, __VA_ARGS__)

#define NW_ATOMIC(T, name, operation, ...)                             \
    NW_SIMT T name(T *address, T value)                                \
    {                                                                  \
        __VA_ARGS__;                                                   \
        return nw::apply_thread_atomic(nw::operation, address, value); \
    }
#define NW_SHARED_ATOMIC(T, name, operation) NW_ATOMIC(T, name, operation, NW_CALL_IF_SCALAR(name<T>(address, value)))
#define NW_ARITHMETIC_ATOMICS(name, operation)          \
    NW_INTEGER_TYPES(NW_SHARED_ATOMIC, name, operation) \
    NW_SHARED_ATOMIC(float, name, operation) NW_SHORT_REAL_TYPES(NW_ATOMIC, name, operation)
#define NW_COMPARE_AND_SWAP(T, ...)                                                             \
    NW_SIMT T asc_atomic_cas(T *address, T expected, T value)                                   \
    {                                                                                           \
        __VA_ARGS__;                                                                            \
        return nw::apply_thread_atomic(nw::BITWISE_COMPARE_EXCHANGE, address, value, expected); \
    }
#define NW_SHARED_COMPARE_AND_SWAP(T, ...) \
    NW_COMPARE_AND_SWAP(T, NW_CALL_IF_SCALAR(asc_atomic_cas<T>(address, expected, value)))

// clang-format off
NW_ARITHMETIC_ATOMICS(asc_atomic_add, BINARY_ADD)
NW_ARITHMETIC_ATOMICS(asc_atomic_max, BINARY_MAX)
NW_ARITHMETIC_ATOMICS(asc_atomic_min, BINARY_MIN)
NW_INTEGER_TYPES(NW_ATOMIC, asc_atomic_sub, BINARY_SUB)
NW_REAL_WORD_TYPES(NW_ATOMIC, asc_atomic_sub, BINARY_SUB)
NW_INTEGER_TYPES(NW_ATOMIC, asc_atomic_and, BITWISE_AND)
NW_INTEGER_TYPES(NW_ATOMIC, asc_atomic_or, BITWISE_OR)
NW_INTEGER_TYPES(NW_ATOMIC, asc_atomic_xor, BITWISE_XOR)
NW_INTEGER_TYPES(NW_SHARED_ATOMIC, asc_atomic_exch, BITWISE_EXCHANGE)
NW_REAL_WORD_TYPES(NW_ATOMIC, asc_atomic_exch, BITWISE_EXCHANGE)
NW_UNSIGNED_TYPES(NW_ATOMIC, asc_atomic_inc, BITWISE_INCREMENT)
NW_UNSIGNED_TYPES(NW_ATOMIC, asc_atomic_dec, BITWISE_DECREMENT)
NW_INTEGER_TYPES(NW_SHARED_COMPARE_AND_SWAP)
NW_REAL_WORD_TYPES(NW_COMPARE_AND_SWAP)
// clang-format on
