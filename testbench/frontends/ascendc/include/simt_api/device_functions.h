// Cache hints, address spaces, conversions of float, and functions on the bits of integers.
#pragma once

#include "npuwave/simt_conversions.h"
#include "simt_api/device_atomic_functions.h"

namespace nw
{

// A value as the widest words that its alignment allows.
template <typename T> struct word_array {
    using Word = unsigned_of_size<alignof(T)>;
    static constexpr size_t count = sizeof(T) / sizeof(Word);
    Word words[count];
};

template <bool keeps_copy, typename T> NW_SIMT void store_with_hint(T *address, T value)
{
    auto array = __builtin_bit_cast(word_array<T>, value);
    auto *words = reinterpret_cast<typename word_array<T>::Word *>(address);
#pragma unroll
    for (size_t i = 0; i < array.count; i++) {
        if constexpr (keeps_copy)
            nw_simt_store_through(words + i, array.words[i]);
        else
            nw_simt_store_bypassing(words + i, array.words[i]);
    }
}

NW_SIMT uint64_t get_address_tag(const void *pointer)
{
    return reinterpret_cast<uint64_t>(pointer) & -NW_ASC_STACK_TAG;
}

} // namespace nw

template <typename T> NW_SIMT T asc_ldca(const T *address)
{
    return *address;
}

template <typename T> NW_SIMT T asc_ldcg(const T *address)
{
    nw::word_array<T> array;
#pragma unroll
    for (size_t i = 0; i < array.count; i++)
        array.words[i] =
            nw_simt_load_bypassing(reinterpret_cast<const typename nw::word_array<T>::Word *>(address) + i);
    return __builtin_bit_cast(T, array);
}

template <typename T> NW_SIMT void asc_stcg(T *address, nw::undeduced<T> value)
{
    nw::store_with_hint<false>(address, value);
}

template <typename T> NW_SIMT void asc_stwt(T *address, nw::undeduced<T> value)
{
    nw::store_with_hint<true>(address, value);
}

NW_SIMT void asc_dcci_entire(void *)
{
    nw_simt_invalidate();
}

// The model invalidates the whole DCache.
NW_SIMT void asc_dcci_single(void *line)
{
    NW_CALL_IF_SCALAR(asc_dcci_single(static_cast<const volatile void *>(line)));
    nw_simt_invalidate();
}

NW_SIMT void asc_nop()
{
    nw_simt_delay();
}

#define NW_ADDRESS_SPACE(Name, name, tag)                        \
    NW_SIMT unsigned __is##Name(const void *pointer)             \
    {                                                            \
        return nw::get_address_tag(pointer) == nw::tag;          \
    }                                                            \
    NW_SIMT size_t __cvta_generic_to_##name(const void *pointer) \
    {                                                            \
        return reinterpret_cast<size_t>(pointer) & ~nw::tag;     \
    }                                                            \
    NW_SIMT void *__cvta_##name##_to_generic(size_t address)     \
    {                                                            \
        return reinterpret_cast<void *>(address | nw::tag);      \
    }
NW_ADDRESS_SPACE(Global, global, NW_ASC_GM_TAG)
NW_ADDRESS_SPACE(Ubuf, ubuf, NW_ASC_LOCAL_TAG)
NW_ADDRESS_SPACE(Local, local, NW_ASC_STACK_TAG)
#undef NW_ADDRESS_SPACE

NW_REAL_CONVERSIONS(float, float)

// clang-format off
NW_SIMT int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
NW_SIMT unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
NW_SIMT float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
NW_SIMT float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

#define NW_BIT_FUNCTIONS(T, bits)                                                                 \
    NW_SIMT unsigned T __brev(unsigned T x) { return __builtin_bitreverse##bits(x); }             \
    NW_SIMT int __popc(unsigned T x) { return __builtin_popcountg(x); }                           \
    NW_SIMT int __clz(T x) { return __builtin_clzg(static_cast<unsigned T>(x), bits); }           \
    NW_SIMT int __ffs(T x) { return __builtin_ctzg(static_cast<unsigned T>(x), -1) + 1; }         \
    NW_SIMT int __popc(T x) { return __popc(static_cast<unsigned T>(x)); }                        \
    NW_SIMT int __clz(unsigned T x) { return __clz(static_cast<T>(x)); }                          \
    NW_SIMT int __ffs(unsigned T x) { return __ffs(static_cast<T>(x)); }
NW_BIT_FUNCTIONS(int, 32)
NW_BIT_FUNCTIONS(long, 64)
NW_BIT_FUNCTIONS(long long, 64)
#undef NW_BIT_FUNCTIONS

NW_SIMT long long __mul_i32toi64(int x, int y) { return static_cast<long long>(x) * y; }
NW_SIMT unsigned long long __mul_i32toi64(unsigned x, unsigned y) { return static_cast<unsigned long long>(x) * y; }
NW_SIMT int __mulhi(int x, int y) { return int(__mul_i32toi64(x, y) >> 32); }
NW_SIMT unsigned __umulhi(unsigned x, unsigned y) { return unsigned(__mul_i32toi64(x, y) >> 32); }
NW_SIMT unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
NW_SIMT int __mul24(int x, int y) { return int(__mul_i32toi64(int(unsigned(x) << 8) >> 8, int(unsigned(y) << 8) >> 8)); }
NW_SIMT int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
NW_SIMT int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
NW_SIMT unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
NW_SIMT unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }
NW_SIMT unsigned __sad(int x, int y, unsigned z) { return (x > y ? unsigned(x) - y : unsigned(y) - x) + z; }
NW_SIMT unsigned __usad(unsigned x, unsigned y, unsigned z) { return (x > y ? x - y : y - x) + z; }
// clang-format on

NW_SIMT unsigned long long __umul64hi(unsigned long long x, unsigned long long y)
{
    unsigned x_low = unsigned(x), x_high = unsigned(x >> 32), y_low = unsigned(y), y_high = unsigned(y >> 32);
    unsigned long long first = __mul_i32toi64(x_high, y_low) + __umulhi(x_low, y_low);
    unsigned long long second = __mul_i32toi64(x_low, y_high) + unsigned(first);
    return __mul_i32toi64(x_high, y_high) + (first >> 32) + (second >> 32);
}

NW_SIMT long long __mul64hi(long long x, long long y)
{
    return static_cast<long long>(__umul64hi(x, y) - (x < 0 ? y : 0) - (y < 0 ? x : 0));
}

NW_SIMT unsigned __byte_perm(unsigned x, unsigned y, unsigned selectors)
{
    unsigned result = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        result |= unsigned((uint64_t(y) << 32 | x) >> (selectors >> 4 * i & 7) * 8 & 0xff) << 8 * i;
    return result;
}
