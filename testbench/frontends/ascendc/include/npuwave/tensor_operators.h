// `dst = src0 + src1` and the like, on whole tensors.
#pragma once

#include "npuwave/vector_arithmetic.h"
#include "npuwave/vector_selection.h"

NW_BEGIN_API
namespace nw
{

// Assigning it to a tensor calls `write` with that tensor.
template <typename Writer> struct tensor_expression {
    Writer write;
};

template <typename Writer> tensor_expression<Writer> make_tensor_expression(Writer write)
{
    return {write};
}

} // namespace nw

namespace AscendC
{

#define NW_DEFINE_OPERATOR(symbol, call)                                                         \
    template <typename T> auto operator symbol(const LocalTensor<T> &a, const LocalTensor<T> &b) \
    {                                                                                            \
        return nw::make_tensor_expression([a, b](const auto &dst) { call; });                    \
    }
NW_DEFINE_OPERATOR(+, Add(dst, a, b, int32_t(dst.GetSize())))
NW_DEFINE_OPERATOR(-, Sub(dst, a, b, int32_t(dst.GetSize())))
NW_DEFINE_OPERATOR(*, Mul(dst, a, b, int32_t(dst.GetSize())))
NW_DEFINE_OPERATOR(/, Div(dst, a, b, int32_t(dst.GetSize())))
NW_DEFINE_OPERATOR(&, And(dst, a, b, int32_t(dst.GetSize())))
NW_DEFINE_OPERATOR(|, Or(dst, a, b, int32_t(dst.GetSize())))
NW_DEFINE_OPERATOR(<, Compare(dst, a, b, CMPMODE::LT, a.GetSize()))
NW_DEFINE_OPERATOR(>, Compare(dst, a, b, CMPMODE::GT, a.GetSize()))
NW_DEFINE_OPERATOR(<=, Compare(dst, a, b, CMPMODE::LE, a.GetSize()))
NW_DEFINE_OPERATOR(>=, Compare(dst, a, b, CMPMODE::GE, a.GetSize()))
NW_DEFINE_OPERATOR(==, Compare(dst, a, b, CMPMODE::EQ, a.GetSize()))
NW_DEFINE_OPERATOR(!=, Compare(dst, a, b, CMPMODE::NE, a.GetSize()))
#undef NW_DEFINE_OPERATOR

} // namespace AscendC
NW_END_API
