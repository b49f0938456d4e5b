// The element-wise activation functions.
#pragma once

#include "npuwave/library/maths.h"

NW_BEGIN_API
namespace AscendC
{

NW_UNARY_FUNCTION(Sigmoid, (), 1 / (exp(-x) + 1))
NW_BINARY_FUNCTION(GeGLU, (), compute_gelu(y) * x)
NW_BINARY_FUNCTION(ReGlu, (), maximum(y, 0) * x)

NW_COUNTED_CALLS(SwiGLU, (typename T, bool isReuseSource = false),
                 (NW_TENSOR(T) dst, NW_TENSOR(T) src0, NW_TENSOR(T) src1, float beta), src0.GetSize(),
                 NW_MAP_BINARY(compute_swish(y, beta) * x))

// On the 910B these keep their type, as the vendor's take no temporary.
#define NW_SWISH(beta) \
    NW_STORE_ELEMENTS(compute_swish(elements.load_operand(src, nw::is_910b ? nw::dtype_of<T> : nw::DTYPE_F32), beta))
NW_LIBRARY_CALL(Silu, (typename T, bool isReuseSource = false), (NW_TENSOR(T) dst, NW_TENSOR(T) src, uint32_t count),
                NW_SWISH(1))
NW_LIBRARY_CALL(Swish, (typename T, bool isReuseSource = false),
                (NW_TENSOR(T) dst, NW_TENSOR(T) src, uint32_t count, nw::non_deduced<T> beta), NW_SWISH(beta))

#define NW_GELU(name, formula)                                                                     \
    NW_LIBRARY_CALLS(name, (typename T, bool highPrecision = false, bool highPerformance = false), \
                     NW_UNARY_PARAMETERS, (uint32_t count), NW_MAP_UNARY(formula))
NW_GELU(Gelu, compute_gelu(x))
NW_GELU(FasterGelu, compute_swish(x, 1.702))
NW_GELU(FasterGeluV2, (copy_sign(square(minimum(abs(x) * 0.7071, 1.769) - 1.769) * -0.1444 + 0.5, x) + 0.5) * x)

} // namespace AscendC
NW_END_API
