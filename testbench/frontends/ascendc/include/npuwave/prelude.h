// The language of Ascend C, in terms of clang's CUDA mode. Every file includes this first, in each pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

// Also in the host's pass, where clang checks the bodies of device functions, which often need one architecture.
#define __NPU_ARCH__ NW_ASC_ARCHITECTURE
#ifdef __CUDA_ARCH__
#if NW_ASC_CUBE_PASS
#define __DAV_CUBE__ 1
#else
#define __DAV_VEC__ 1
#endif
#if NW_ASC_ARCHITECTURE == 2201
#define __CCE_AICORE__ 220
#if NW_ASC_CUBE_PASS
#define __DAV_C220_CUBE__ 1
#else
#define __DAV_C220_VEC__ 1
#endif
#else
#define __CCE_AICORE__ 310
#define __DAV_C310__ 1
#endif
#endif

#define __host__ __attribute__((host))
#define __device__ __attribute__((device)) // clang's wrappers of the standard headers need this name
#define __aicore__ __device__
#define __global__ __attribute__((global))
#define __forceinline__ inline
#define __simd_callee__ __aicore__
#define __schedmode__(mode)
#define __kfc_workspace__
#define __inout_pipe__(...)
#define __BLOCK_LOCAL__ __aicore__

// npuwave-lower reads these annotations.
#define __mix__(cubes, vectors) __attribute__((annotate("nw_cores " #cubes " " #vectors)))
#define __cube__ __mix__(1, 0)
#define __vector__ __mix__(0, 1)
#define __simd_vf__ __aicore__ __attribute__((annotate("nw_simd_vf")))
#define __gm__
#define __ubuf__ __attribute__((annotate("nw_space UB")))
#define NW_UBUF_ __attribute__((shared)) // what `__ubuf__` becomes on a variable that is extern, static or global
#define __local_mem__ __ubuf__
#define __cbuf__ __attribute__((annotate("nw_space L1")))
#define __ca__ __attribute__((annotate("nw_space L0A")))
#define __cb__ __attribute__((annotate("nw_space L0B")))
#define __cc__ __attribute__((annotate("nw_space L0C")))
#define __biasbuf__ __attribute__((annotate("nw_space BT")))
#define __fbuf__ __attribute__((annotate("nw_space FB")))

#define GM_ADDR uint8_t *

inline constexpr uint64_t ASC_UB_SIZE = NW_ASC_ARCHITECTURE == 3510 ? 248 * 1024 : 192 * 1024 - 256;

// Between these, a function may be called from the host and from a core.
#define NW_BEGIN_API _Pragma("clang force_cuda_host_device begin")
#define NW_END_API _Pragma("clang force_cuda_host_device end")

// The namespace keeps the runtime's names apart from the program's.
NW_BEGIN_API
namespace nw
{
#include "testbench/frontends/ascendc/abi.h"
#include "testbench/frontends/ascendc/simt_abi.h"
} // namespace nw
NW_END_API

#include "npuwave/launch.h"
#include "npuwave/types.h"

#ifdef NW_ASC_ENABLE_SIMT
#include "npuwave/simt_builtins.h"
#endif
