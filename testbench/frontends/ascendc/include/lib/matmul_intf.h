// The high-level Matmul. docs/ascendc_matmul.md describes its instruction sequence.
#pragma once

#include "kernel_operator.h"
#include "npuwave/matmul/cube_object.h"
#include "npuwave/matmul/server.h"

// The vendor's compiler accepts `object.template IterateAll(c)`.
#pragma clang diagnostic ignored "-Wmissing-template-arg-list-after-template-kw"

#define MATMUL_POLICY_DEFAULT_OF(name) \
    template <const auto &, typename...> class MATMUL_POLICY = AscendC::Impl::Detail::name
#define NW_MATMUL_PARAMETERS                                                                \
    typename A, typename B, typename C, typename Bias = C, const auto &config = CFG_NORM,   \
                                                 typename Callbacks = MatmulCallBackFunc<>, \
                                                 MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)
#define NW_MATMUL_TRAITS nw::matmul::traits<A, B, C, Bias, config, Callbacks, MATMUL_POLICY<config>::kind>

namespace AscendC
{

using Te::Coord, Te::MakeCoord;

template <NW_MATMUL_PARAMETERS> using MatmulImpl = nw::matmul::cube_object<NW_MATMUL_TRAITS>;

#ifdef ASCENDC_CUBE_ONLY
template <NW_MATMUL_PARAMETERS> using Matmul = nw::matmul::cube_object<NW_MATMUL_TRAITS>;
#else
template <NW_MATMUL_PARAMETERS>
using Matmul =
    std::conditional_t<NW_MATMUL_TRAITS::config.enableMixDualMaster, nw::matmul::cube_object<NW_MATMUL_TRAITS, true>,
                       nw::matmul::vector_object<NW_MATMUL_TRAITS>>;
#endif

} // namespace AscendC

#undef NW_MATMUL_PARAMETERS
#undef NW_MATMUL_TRAITS

namespace matmul = AscendC;
