// What a kernel can ask about its core and its task.
#pragma once

#include "npuwave/calls.h"

#define ASCEND_IS_AIC constexpr(::nw::is_cube_core)
#define ASCEND_IS_AIV constexpr(!::nw::is_cube_core)

#define NW_KERNEL_TYPE_AIV_ONLY __mix__(0, 1)
#define NW_KERNEL_TYPE_AIC_ONLY __mix__(1, 0)
#define NW_KERNEL_TYPE_MIX_AIV_1_0 __mix__(0, 1)
#define NW_KERNEL_TYPE_MIX_AIC_1_0 __mix__(1, 0)
#define NW_KERNEL_TYPE_MIX_AIC_1_1 __mix__(1, 1)
#define NW_KERNEL_TYPE_MIX_AIC_1_2 __mix__(1, 2)
#define KERNEL_TASK_TYPE_DEFAULT(type) NW_##type char nw_task_type

NW_BEGIN_API
namespace nw
{

// Assumed: what the vendor's libraries reserve at the start of a workspace.
inline constexpr uint32_t system_workspace_bytes = 16 << 20;
// The model's CTRL starts as 0, so it holds the bits that the chip sets by default inverted.
inline constexpr uint64_t inverted_control_bits = NW_ASC_ARCHITECTURE == 3510 ? uint64_t(1) << 60 : 0;

} // namespace nw

namespace AscendC
{

inline constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
inline constexpr int32_t g_coreType = nw::is_cube_core ? AIC : AIV;

inline constexpr uint8_t ONE_BLK_SIZE = 32, BLOCK_CUBE = 16, DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1,
                         DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255;
inline constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256, VECTOR_REG_WIDTH = 256;
inline constexpr int32_t DEFAULT_C0_SIZE = 32;

inline int64_t GetBlockIdx()
{
    return nw::get_core_info().index;
}

inline int64_t GetBlockNum()
{
    return nw::get_core_info().block_count;
}

inline int64_t GetSubBlockIdx()
{
    return nw::get_core_info().sub;
}

inline int64_t GetTaskRatio()
{
    nw::nw_core_info info = nw::get_core_info();
    return info.count / info.block_count;
}

inline int64_t GetTaskRation()
{
    return GetTaskRatio();
}

inline int64_t GetSubBlockNum()
{
    return GetTaskRatio();
}

constexpr int16_t GetDataBlockSizeInBytes()
{
    return ONE_BLK_SIZE;
}

constexpr uint32_t GetVecLen()
{
    return VECTOR_REG_WIDTH;
}

inline void GetArchVersion(uint32_t &version)
{
    version = NW_ASC_ARCHITECTURE;
}

inline uint32_t GetRuntimeUBSize()
{
    return uint32_t(nw::nw_asc_get_property("ub_bytes"));
}

constexpr uint32_t GetUBSizeInBytes()
{
    return (NW_ASC_ARCHITECTURE == 3510 ? 248 : 192) << 10;
}

// The system counter runs at 1 GHz on the 950, and at 50 MHz on the 910B.
inline int64_t GetSystemCycle()
{
    nw::read_core_cycle();
    return int64_t(nw::nw_core_get_time_ns(nw::nw_asc_get_core())) / (NW_ASC_ARCHITECTURE == 3510 ? 1 : 20);
}

// npuwave has its own, so it uses no part of the program's workspace.
inline uint8_t *GetSysWorkSpacePtr()
{
    return nw::nw_asc_get_system_workspace();
}

inline void SetSysWorkSpace(uint8_t *)
{
}

inline void SetSysWorkspace(uint8_t *)
{
}

inline uint8_t *GetUserWorkspace(uint8_t *workspace)
{
    return workspace + nw::system_workspace_bytes;
}

constexpr int32_t CeilDivision(int32_t dividend, int32_t divisor)
{
    return divisor ? (dividend + divisor - 1) / divisor : 0;
}

// Programs often define these too. The pack makes any other function of the same name a better match.
#define NW_ROUNDING(name, result)                                                                               \
    template <typename T, typename U = T, typename... None>                                                     \
    constexpr auto name(T value, U unit, None...) -> std::enable_if_t<!sizeof...(None), decltype(value % unit)> \
    {                                                                                                           \
        return unit ? (value + unit - 1) / unit result : 0;                                                     \
    }
NW_ROUNDING(DivCeil, )
NW_ROUNDING(CeilDiv, )
NW_ROUNDING(Ceil, )
NW_ROUNDING(AlignUp, *unit)
NW_ROUNDING(CeilAlign, *unit)
#undef NW_ROUNDING

template <typename T, typename U> using IsSameType = std::is_same<T, U>;
template <bool condition, typename T, typename U> using Conditional = std::conditional<condition, T, U>;

} // namespace AscendC
NW_END_API

using AscendC::GetSysWorkSpacePtr;
