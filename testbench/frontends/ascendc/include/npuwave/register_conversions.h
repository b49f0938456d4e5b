// The calls of AscendC::Reg that change the type or the width of elements.
#pragma once

#include "npuwave/register_arithmetic.h"

NW_BEGIN_API
namespace AscendC::Reg
{

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};

} // namespace AscendC::Reg

namespace nw
{

inline constexpr AscendC::Reg::CastTrait DEFAULT_CAST_TRAIT;

constexpr uint32_t get_layout(AscendC::Reg::RegLayout layout)
{
    return layout == AscendC::Reg::RegLayout::UNKNOWN ? 0 : uint32_t(layout);
}

// Writes the low 32 bits of each element of `pair` to `dst`.
template <typename Register, typename Pair> void pack_pair(Register &dst, const Pair &pair)
{
    register_variable<REGISTER_VECTOR> unused;
    issue_register_instruction({.op = REG_DEINTERLEAVE,
                                .dtype = DTYPE_U32,
                                .results = {get_single_handle(dst), unused.handle},
                                .sources = {get_handle<0>(pair), get_handle<1>(pair)}});
}

// Extends each element of `src` to 64 bits, by its sign if `type` has one.
template <typename Pair, typename Register> void unpack_pair(Pair &pair, const Register &src, dtype type)
{
    issue_on_part<0>({.op = REG_UNPACK, .dtype = type}, pair, src, nullptr, 0);
    issue_on_part<1>({.op = REG_UNPACK, .dtype = type, .mode = 1}, pair, src, nullptr, 0);
}

} // namespace nw

namespace AscendC::Reg
{

// A pair converts to or from 64 consecutive elements of 32 bits, so it has no layout.
template <typename To = DefaultType, typename From = DefaultType, const CastTrait &trait = nw::DEFAULT_CAST_TRAIT,
          typename U, typename V>
void Cast(U &dst, const V &src, const MaskReg &mask)
{
    constexpr CastTrait options = trait;
    constexpr bool has_pair = U::REG_NUM == 2 || V::REG_NUM == 2;
    nw::nw_register_instruction cast{.op = nw::REG_CAST,
                                     .dtype = nw::register_dtype<From, V>,
                                     .result_dtype = nw::register_dtype<To, U>,
                                     .mode = has_pair ? 0 : nw::get_layout(options.layoutMode),
                                     .rounding = nw::get_rounding(options.roundMode),
                                     .saturates = options.satMode == SatMode::SAT,
                                     .merges = options.mrgMode == MaskMergeMode::MERGING};
    static_assert(!has_pair || options.mrgMode != MaskMergeMode::MERGING, "a cast of 64 bits needs ZEROING");
    if constexpr (U::REG_NUM == 2) {
        nw::unpack_pair(dst, src, nw::DTYPE_U32);
        nw::issue_elementwise(cast, dst, dst, nullptr, mask);
    } else if constexpr (V::REG_NUM == 2) {
        V converted;
        nw::issue_elementwise(cast, converted, src, nullptr, mask);
        nw::pack_pair(dst, converted);
    } else {
        nw::issue_elementwise(cast, dst, src, nullptr, mask);
    }
}

template <typename T = DefaultType, RoundMode rounding = RoundMode::CAST_NONE,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
void Truncate(U &dst, const U &src, const MaskReg &mask)
{
    nw::nw_register_instruction truncate = nw::make_operation<nw::REG_TRUNCATE, nw::element_type<T, U>, mode>();
    truncate.rounding = nw::get_rounding(rounding);
    nw::issue_elementwise(truncate, dst, src, nullptr, mask);
}

template <typename To = DefaultType, typename From = DefaultType, RegLayout layout = RegLayout::ZERO,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename V>
void ExpSub(U &dst, const V &a, const V &b, const MaskReg &mask)
{
    static_assert(nw::register_dtype<To, U> == nw::DTYPE_F32, "the result of ExpSub must be float");
    nw::nw_register_instruction instruction = nw::make_operation<nw::REG_EXP_SUB, nw::element_type<From, V>, mode>();
    instruction.mode = nw::get_layout(layout);
    nw::issue_elementwise(instruction, dst, a, b, mask);
}

template <typename To = DefaultType, typename From = DefaultType, typename Scalar, RegLayout layout = RegLayout::ZERO,
          typename U, typename V>
void MulsCast(U &dst, const V &src, Scalar scalar, const MaskReg &mask)
{
    static_assert(nw::register_dtype<To, U> == nw::DTYPE_F16, "the result of MulsCast must be half");
    nw::nw_register_instruction instruction = nw::make_operation<nw::REG_MULS_CAST, nw::element_type<From, V>>(scalar);
    instruction.mode = nw::get_layout(layout);
    nw::issue_elementwise(instruction, dst, src, nullptr, mask);
}

template <typename To = DefaultType, typename From = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename U,
          typename V>
void Pack(U &dst, const V &src)
{
    static_assert(V::REG_NUM == 1 || part == HighLowPart::LOWEST, "RegTraitNumTwo needs LOWEST");
    if constexpr (V::REG_NUM == 2)
        nw::pack_pair(dst, src);
    else
        nw::issue_on_part<0>({.op = nw::REG_PACK, .dtype = nw::register_dtype<From, V>, .mode = uint32_t(part)}, dst,
                             src, nullptr, 0);
}

template <typename To = DefaultType, typename From = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename U,
          typename V>
void UnPack(U &dst, const V &src)
{
    static_assert(U::REG_NUM == 1 || part == HighLowPart::LOWEST, "RegTraitNumTwo needs LOWEST");
    if constexpr (U::REG_NUM == 2)
        nw::unpack_pair(dst, src, nw::register_dtype<From, V>);
    else
        nw::issue_on_part<0>({.op = nw::REG_UNPACK, .dtype = nw::register_dtype<From, V>, .mode = uint32_t(part)}, dst,
                             src, nullptr, 0);
}

template <HighLowPart part = HighLowPart::LOWEST> void Pack(MaskReg &dst, const MaskReg &src)
{
    Pack<DefaultType, DefaultType, part>(dst, src);
}

template <HighLowPart part = HighLowPart::LOWEST> void UnPack(MaskReg &dst, const MaskReg &src)
{
    UnPack<DefaultType, DefaultType, part>(dst, src);
}

template <typename T = DefaultType, int16_t field, typename U> void MaskGenWithRegTensor(MaskReg &dst, const U &src)
{
    nw::issue_on_part<0>({.op = nw::REG_EXTRACT_MASK, .dtype = nw::register_dtype<T, U>, .count = field}, dst, src,
                         nullptr, 0);
}

} // namespace AscendC::Reg
NW_END_API
