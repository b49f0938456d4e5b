// The names that the calls of AscendC::Reg had as MicroAPI, which many kernels still use.
#pragma once

#include "npuwave/register_accesses.h"
#include "npuwave/register_conversions.h"
#include "npuwave/register_cross_lane.h"

NW_BEGIN_API
namespace AscendC::Reg
{

// `...` is the callee, with template arguments made of `parameters`.
#define NW_UNPARENTHESIZE(...) __VA_ARGS__
#define NW_FORWARD(name, parameters, ...)                                           \
    template <NW_UNPARENTHESIZE parameters, typename... Arguments>                  \
    auto name(Arguments &&...arguments) -> decltype(Reg::__VA_ARGS__(arguments...)) \
    {                                                                               \
        Reg::__VA_ARGS__(arguments...);                                             \
    }
// For a callee whose template arguments are one type, or two, and then values.
#define NW_ALIAS(name, callee) NW_FORWARD(name, (typename T = DefaultType, auto... options), callee<T, options...>)
#define NW_ALIAS_WITH_TWO_TYPES(name, callee) \
    NW_FORWARD(name, (typename T = DefaultType, typename U = DefaultType, auto... options), callee<T, U, options...>)
#define NW_ALIAS_REDUCTION(name, type)                                           \
    NW_FORWARD(name##WithDataBlock, (typename T = DefaultType, auto... options), \
               ReduceDataBlock<ReduceType::type, T, options...>)

NW_ALIAS(Mula, MulAddDst)
NW_ALIAS(DataCopy, LoadAlign)
NW_ALIAS(DataCopy, StoreAlign)
NW_ALIAS(DataCopyUnAlignPre, LoadUnAlignPre)
NW_ALIAS(DataCopyUnAlign, LoadUnAlign)
NW_ALIAS(DataCopyUnAlign, StoreUnAlign)
NW_ALIAS(DataCopyUnAlignPost, StoreUnAlignPost)
NW_FORWARD(DataCopyGather, (typename... Types), Gather<Types...>)
NW_ALIAS(DataCopyGatherB, GatherB)
NW_ALIAS_WITH_TWO_TYPES(DataCopyScatter, Scatter)
NW_ALIAS(Copy, Move)
NW_ALIAS(CompareScalar, Compares)
NW_ALIAS(GatherMask, Squeeze)
NW_ALIAS(FusedAbsSub, AbsSub)
NW_ALIAS(FusedMulDstAdd, MulDstAdd)
NW_ALIAS_WITH_TWO_TYPES(FusedExpSub, ExpSub)
NW_FORWARD(ReduceSum, (typename T = DefaultType, typename U = DefaultType, auto... options),
           Reduce<ReduceType::SUM, T, U, options...>)
NW_ALIAS_REDUCTION(ReduceSum, SUM)
NW_ALIAS_REDUCTION(ReduceMax, MAX)
NW_ALIAS_REDUCTION(ReduceMin, MIN)
NW_FORWARD(ReduceMax, (typename T = DefaultType, auto... options), Reduce<ReduceType::MAX, T, T, options...>)
NW_FORWARD(ReduceMin, (typename T = DefaultType, auto... options), Reduce<ReduceType::MIN, T, T, options...>)
NW_FORWARD(PairReduceSum, (typename T = DefaultType, auto... options), PairReduceElem<PairReduce::SUM, T, options...>)
NW_ALIAS(MaskAnd, And)
NW_ALIAS(MaskOr, Or)
NW_ALIAS(MaskXor, Xor)
NW_ALIAS(MaskNot, Not)
NW_ALIAS(MaskSel, Select)
NW_ALIAS(MaskMov, Move)
NW_ALIAS(MaskInterleave, Interleave)
NW_ALIAS(MaskDeInterleave, DeInterleave)
NW_FORWARD(MaskPack, (HighLowPart part = HighLowPart::LOWEST), Pack<part>)
NW_FORWARD(MaskUnPack, (HighLowPart part = HighLowPart::LOWEST), UnPack<part>)

#undef NW_ALIAS_REDUCTION
#undef NW_ALIAS_WITH_TWO_TYPES
#undef NW_ALIAS
#undef NW_FORWARD
#undef NW_UNPARENTHESIZE

} // namespace AscendC::Reg
NW_END_API
