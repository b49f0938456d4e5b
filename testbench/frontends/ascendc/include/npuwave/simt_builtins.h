// The qualifiers, types and variables that SIMT code has without any header.
#pragma once

#include <ctime>

#include "npuwave/calls.h"
#include "npuwave/simt_intrinsics.h"

#define __simt_vf__ __aicore__ __attribute__((annotate("nw_simt_vf")))
#define __simt_callee__ __aicore__
#define __callee__ __aicore__
#define __launch_bounds__(threads) __attribute__((annotate("nw_simt_max_threads", int64_t(threads))))
#define __maxnreg__(registers) __attribute__((annotate("nw_simt_max_registers", int64_t(registers))))
#define LAUNCH_BOUND(threads) __launch_bounds__(threads)

inline constexpr int32_t warpSize = 32;

NW_BEGIN_API
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
};

// A vector of three has the size of one of four.
#define NW_SHORT_VECTORS(name, T)                        \
    struct alignas(2 * sizeof(T)) name##2                \
    {                                                    \
        T x, y;                                          \
    };                                                   \
    struct alignas(4 * sizeof(T)) name##3                \
    {                                                    \
        T x, y, z;                                       \
    };                                                   \
    struct alignas(4 * sizeof(T)) name##4                \
    {                                                    \
        T x, y, z, w;                                    \
    };                                                   \
    constexpr name##2 make_##name##2(T x, T y)           \
    {                                                    \
        return {x, y};                                   \
    }                                                    \
    constexpr name##3 make_##name##3(T x, T y, T z)      \
    {                                                    \
        return {x, y, z};                                \
    }                                                    \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) \
    {                                                    \
        return {x, y, z, w};                             \
    }
NW_SHORT_VECTORS(char, signed char)
NW_SHORT_VECTORS(uchar, unsigned char)
NW_SHORT_VECTORS(short, short)
NW_SHORT_VECTORS(ushort, unsigned short)
NW_SHORT_VECTORS(int, int)
NW_SHORT_VECTORS(uint, unsigned)
NW_SHORT_VECTORS(long, long)
NW_SHORT_VECTORS(ulong, unsigned long)
NW_SHORT_VECTORS(longlong, long long)
NW_SHORT_VECTORS(ulonglong, unsigned long long)
NW_SHORT_VECTORS(float, float)
#undef NW_SHORT_VECTORS

namespace nw
{

#define NW_PAIR_OPERATOR(symbol)                                     \
    friend packed_pair operator symbol(packed_pair a, packed_pair b) \
    {                                                                \
        return {T(a.x symbol b.x), T(a.y symbol b.y)};               \
    }                                                                \
    packed_pair &operator symbol## = (packed_pair other)             \
    {                                                                \
        return *this = *this symbol other;                           \
    }

template <typename T> struct alignas(2 * sizeof(T)) packed_pair {
    T x, y;
    NW_PAIR_OPERATOR(+)
    NW_PAIR_OPERATOR(-)
    NW_PAIR_OPERATOR(*)
    NW_PAIR_OPERATOR(/)
    packed_pair operator-() const
    {
        return {-x, -y};
    }
    packed_pair &operator++()
    {
        return *this += {1, 1};
    }
    packed_pair &operator--()
    {
        return *this -= {1, 1};
    }
    packed_pair operator++(int)
    {
        packed_pair old = *this;
        ++*this;
        return old;
    }
    packed_pair operator--(int)
    {
        packed_pair old = *this;
        --*this;
        return old;
    }
};
#undef NW_PAIR_OPERATOR

template <typename T> struct identity {
    using type = T;
};
// A parameter that takes no part in deduction, so that its argument converts.
template <typename T> using undeduced = typename identity<T>::type;

template <size_t bytes>
using unsigned_of_size =
    std::conditional_t<bytes == 1, uint8_t,
                       std::conditional_t<bytes == 2, uint16_t, std::conditional_t<bytes == 4, uint32_t, uint64_t>>>;

// T itself if it is a scalar, or else an integer of its size.
template <typename T> using scalar_of = std::conditional_t<std::is_class_v<T>, unsigned_of_size<sizeof(T)>, T>;

} // namespace nw

using half2 = nw::packed_pair<half>;
using bfloat16x2_t = nw::packed_pair<bfloat16_t>;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e4m3x2_t = nw::packed_pair<float8_e4m3_t>;
using float8_e5m2x2_t = nw::packed_pair<float8_e5m2_t>;
using hifloat8x2_t = nw::packed_pair<hifloat8_t>;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

constexpr half2 make_half2(half x, half y)
{
    return {x, y};
}
constexpr bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y)
{
    return {x, y};
}
NW_END_API

// clang-format off
#define NW_BUILTIN_DIM3(name, intrinsic)                                      \
    struct nw_##name {                                                        \
        __declspec(property(get = name##_x)) uint32_t x;                      \
        __declspec(property(get = name##_y)) uint32_t y;                      \
        __declspec(property(get = name##_z)) uint32_t z;                      \
        static NW_SIMT uint32_t name##_x() { return intrinsic(0); }           \
        static NW_SIMT uint32_t name##_y() { return intrinsic(1); }           \
        static NW_SIMT uint32_t name##_z() { return intrinsic(2); }           \
        NW_SIMT operator dim3() const { return {x, y, z}; }                   \
    };                                                                        \
    inline constexpr nw_##name name{};
// clang-format on
NW_BUILTIN_DIM3(threadIdx, nw_simt_thread_index)
NW_BUILTIN_DIM3(blockDim, nw_simt_block_dim)
NW_BUILTIN_DIM3(blockIdx, nw_simt_block_index)
NW_BUILTIN_DIM3(gridDim, nw_simt_grid_dim)
#undef NW_BUILTIN_DIM3

NW_SIMT uint64_t clock()
{
    return nw_simt_is_thread() ? nw_simt_cycle() : nw::read_core_cycle();
}

// npuwave-lower gives `function` a body that forks its threads. A cube core skips the call.
template <auto function, typename... Arguments> NW_SIMT void asc_vf_call(dim3 threads, Arguments &&...arguments)
{
    if constexpr (!nw::is_cube_core) {
        nw::enter_call(nw::VECTOR_CORE);
        nw::nw_asc_set_threads(threads.x, threads.y, threads.z);
        function(arguments...);
    }
}

namespace AscendC
{
using ::asc_vf_call;
}

#ifdef NW_ASC_ENABLE_SIMT
// Tells npuwave-lower that each kernel of the file is SIMT code.
[[gnu::used, clang::annotate("nw_simt_file")]] static NW_SIMT void nw_mark_file()
{
}

static inline int cudaConfigureCall(dim3 grid, dim3 threads, size_t dynamic_ub_bytes = 0, void *stream = nullptr,
                                    const char *file = __builtin_FILE(), uint32_t line = __builtin_LINE())
{
    const uint32_t shape[] = {grid.x, grid.y, grid.z, threads.x, threads.y, threads.z};
    nw::nw_asc_configure_launch(uint64_t(grid.x) * grid.y * grid.z, stream, file, line);
    nw::nw_asc_configure_threads(shape, shape + 3, dynamic_ub_bytes);
    return 0;
}
#endif
