// TCubeTiling, which the host fills in and a kernel reads.
#pragma once

NW_BEGIN_API
namespace nw
{
#include "testbench/frontends/ascendc/matmul_abi.h"
}

namespace AscendC::tiling
{

struct TCubeTiling {
#define NW_DECLARE_FIELD(name) int32_t name = 0;
    NW_EACH_TILING_FIELD(NW_DECLARE_FIELD)
#undef NW_DECLARE_FIELD
};

} // namespace AscendC::tiling
NW_END_API

using AscendC::tiling::TCubeTiling;
