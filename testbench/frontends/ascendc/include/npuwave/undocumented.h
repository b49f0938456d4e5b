// Names that the vendor's reference omits, but that production kernels use.
#pragma once

#include <limits>

#include "npuwave/print.h"
#include "npuwave/scalars.h"
#include "npuwave/sync.h"
#include "npuwave/vector_calls.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// These act only in the vendor's CPU build.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define KERNEL_LOG(...)

#define ASSERT_MSG ascendc_assert

using float16_t = half;
using float32_t = float;
using mx_fp8_e4m3_t = fp8_e4m3fn_t;
using mx_fp8_e5m2_t = fp8_e5m2_t;

NW_BEGIN_API
// The compiler's built-in functions.
inline void pipe_barrier(pipe_t pipe)
{
    nw::issue_barrier(pipe);
}

template <typename T> constexpr T convert_from_bytes(const uint8_t *bytes)
{
    struct {
        uint8_t bytes[sizeof(T)];
    } copy{};
    for (size_t i = 0; i < sizeof(T); i++)
        copy.bytes[i] = bytes[i];
    return __builtin_bit_cast(T, copy);
}

inline void set_flag(pipe_t from, pipe_t to, int32_t id)
{
    nw::issue_flag(nw::OP_SET_FLAG, from, to, id);
}

inline void wait_flag(pipe_t from, pipe_t to, int32_t id)
{
    nw::issue_flag(nw::OP_WAIT_FLAG, from, to, id);
}

inline void get_buf(pipe_t pipe, int32_t id, bool is_nonblocking)
{
    if (is_nonblocking)
        nw::reject_unmodelled("get_buf with a mode other than 0");
    nw::issue_sync(nw::OP_GET_BUF, pipe, id);
}

inline void rls_buf(pipe_t pipe, int32_t id, bool is_nonblocking)
{
    if (is_nonblocking)
        nw::reject_unmodelled("rls_buf with a mode other than 0");
    nw::issue_sync(nw::OP_RLS_BUF, pipe, id);
}

namespace AscendC
{

using ::fp8_e4m3fn_t, ::fp8_e5m2_t, ::fp8_e8m0_t, ::mx_fp8_e4m3_t, ::mx_fp8_e5m2_t;

inline constexpr uint32_t TOTAL_UB_SIZE = GetUBSizeInBytes(), TOTAL_L1_SIZE = 512 << 10, TOTAL_L0A_SIZE = 64 << 10,
                          TOTAL_L0B_SIZE = 64 << 10, TOTAL_L0C_SIZE = (nw::is_3510 ? 256 : 128) << 10;
inline constexpr int32_t PAD_SIZE = 4, CACHE_LINE_SIZE = 64;

struct AscendCUtils {
    template <typename T> static void SetMask(int32_t count)
    {
        SetVectorMask<T>(count);
    }
    template <typename T> static void SetMask(uint64_t high, uint64_t low)
    {
        SetVectorMask<T>(high, low);
    }
    static void SetOverflow(uint64_t keeps_infinity)
    {
        SetSaturationFlag<SaturationMode::FLOAT>(!keeps_infinity);
    }
};

// It registers a range with the vendor's checker of bounds. npuwave knows every allocation.
inline void OOMCheckAddrRange(const void *, uint64_t)
{
}

} // namespace AscendC
NW_END_API
