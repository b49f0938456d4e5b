// The C API's calls that compute on registers.
#pragma once

#include "npuwave/c_register_types.h"
#include "npuwave/register_conversions.h"
#include "npuwave/register_cross_lane.h"

NW_BEGIN_API
NW_FORWARD_VECTOR(asc_abs, Abs)
NW_FORWARD_VECTOR(asc_neg, Neg)
NW_FORWARD_VECTOR(asc_relu, Relu)
NW_FORWARD_VECTOR(asc_exp, Exp)
NW_FORWARD_VECTOR(asc_ln, Ln)
NW_FORWARD_VECTOR(asc_sqrt, Sqrt)
NW_FORWARD_VECTOR(asc_mul, Mul)
NW_FORWARD_VECTOR(asc_div, Div)
NW_FORWARD_VECTOR(asc_max, Max)
NW_FORWARD_VECTOR(asc_min, Min)
NW_FORWARD_VECTOR(asc_prelu, Prelu)
NW_FORWARD_VECTOR(asc_abs_sub, AbsSub)
NW_FORWARD_VECTOR(asc_madd, MulDstAdd)
NW_FORWARD_VECTOR(asc_mull, Mull)
NW_FORWARD_VECTOR(asc_axpy, Axpy)
NW_FORWARD_VECTOR(asc_leakyrelu, LeakyRelu)
NW_FORWARD_VECTOR(asc_add_scalar, Adds)
NW_FORWARD_VECTOR(asc_mul_scalar, Muls)
NW_FORWARD_VECTOR(asc_max_scalar, Maxs)
NW_FORWARD_VECTOR(asc_min_scalar, Mins)
NW_FORWARD_VECTOR(asc_shiftleft, ShiftLeft)
NW_FORWARD_VECTOR(asc_shiftright, ShiftRight)
NW_FORWARD_VECTOR(asc_shiftleft_scalar, ShiftLefts)
NW_FORWARD_VECTOR(asc_shiftright_scalar, ShiftRights)
NW_FORWARD_VECTOR(asc_exp_sub, ExpSub)
NW_FORWARD_VECTOR(asc_exp_sub_v2, ExpSub<DefaultType, DefaultType, RegLayout::ONE>)
NW_FORWARD_VECTOR(asc_muls, MulsCast)
NW_FORWARD_VECTOR(asc_muls_v2, MulsCast<DefaultType, DefaultType, float, RegLayout::ONE>)
NW_FORWARD_VECTOR(asc_duplicate, Duplicate)
NW_FORWARD_VECTOR(asc_duplicate_scalar, Duplicate)
NW_FORWARD_VECTOR(asc_arange, Arange)
NW_FORWARD_VECTOR(asc_arange_descend, Arange<DefaultType, IndexOrder::DECREASE_ORDER>)

NW_FORWARD_VECTOR(asc_reduce_sum, Reduce<ReduceType::SUM>)
NW_FORWARD_VECTOR(asc_reduce_max, Reduce<ReduceType::MAX>)
NW_FORWARD_VECTOR(asc_reduce_min, Reduce<ReduceType::MIN>)
NW_FORWARD_VECTOR(asc_reduce_sum_datablock, ReduceDataBlock<ReduceType::SUM>)
NW_FORWARD_VECTOR(asc_reduce_max_datablock, ReduceDataBlock<ReduceType::MAX>)
NW_FORWARD_VECTOR(asc_reduce_min_datablock, ReduceDataBlock<ReduceType::MIN>)
NW_FORWARD_VECTOR(asc_pair_reduce_sum, PairReduceElem)
NW_FORWARD_VECTOR(asc_intlv, Interleave)
NW_FORWARD_VECTOR(asc_deintlv, DeInterleave)
NW_FORWARD_VECTOR(asc_squeeze, Squeeze)
NW_FORWARD_VECTOR(asc_squeeze_with_status, Squeeze<DefaultType, GatherMaskMode::STORE_REG>)
NW_FORWARD_VECTOR(asc_squeeze_v2, Squeeze<DefaultType, GatherMaskMode::STORE_REG>)
NW_FORWARD_VECTOR(asc_unsqueeze, Unsqueeze)

// The mask of a sum or a difference is its carry.
NW_FORWARD_MASK(asc_addc, AddC)
NW_FORWARD_MASK(asc_subc, SubC)
NW_FORWARD_BOTH(asc_add, Add)
NW_FORWARD_BOTH(asc_sub, Sub)
NW_FORWARD_BOTH(asc_and, And)
NW_FORWARD_BOTH(asc_or, Or)
NW_FORWARD_BOTH(asc_xor, Xor)
NW_FORWARD_BOTH(asc_not, Not)
NW_FORWARD_BOTH(asc_select, Select)
NW_FORWARD_BOTH(asc_copy, Move)
NW_FORWARD_BOTH(asc_pack, Pack)
NW_FORWARD_BOTH(asc_pack_to_low, Pack)
NW_FORWARD_BOTH(asc_pack_v2, Pack<DefaultType, DefaultType, HighLowPart::HIGHEST>)
NW_FORWARD_BOTH(asc_pack_to_high, Pack<DefaultType, DefaultType, HighLowPart::HIGHEST>)
NW_FORWARD_BOTH(asc_unpack_lower, UnPack)
NW_FORWARD_BOTH(asc_unpack_upper, UnPack<DefaultType, DefaultType, HighLowPart::HIGHEST>)

#define NW_DEFINE_COMPARISON(name, mode)                                \
    NW_FORWARD_MASK(name, Compare<DefaultType, AscendC::CMPMODE::mode>) \
    NW_FORWARD_MASK(name##_scalar, Compares<DefaultType, AscendC::CMPMODE::mode>)
NW_DEFINE_COMPARISON(asc_eq, EQ)
NW_DEFINE_COMPARISON(asc_ne, NE)
NW_DEFINE_COMPARISON(asc_lt, LT)
NW_DEFINE_COMPARISON(asc_le, LE)
NW_DEFINE_COMPARISON(asc_gt, GT)
NW_DEFINE_COMPARISON(asc_ge, GE)
#undef NW_DEFINE_COMPARISON

#define NW_DEFINE_MASK_SHUFFLES(bits)                              \
    NW_FORWARD_MASK(asc_intlv_b##bits, Interleave<uint##bits##_t>) \
    NW_FORWARD_MASK(asc_deintlv_b##bits, DeInterleave<uint##bits##_t>)
NW_DEFINE_MASK_SHUFFLES(8)
NW_DEFINE_MASK_SHUFFLES(16)
NW_DEFINE_MASK_SHUFFLES(32)
#undef NW_DEFINE_MASK_SHUFFLES

#define NW_DEFINE_HISTOGRAM(name, type, bin) \
    NW_FORWARD_VECTOR(name##bin,             \
                      Histograms<DefaultType, DefaultType, HistogramsBinType::BIN##bin, HistogramsType::type>)
NW_DEFINE_HISTOGRAM(asc_frequency_histogram_bin, FREQUENCY, 0)
NW_DEFINE_HISTOGRAM(asc_frequency_histogram_bin, FREQUENCY, 1)
NW_DEFINE_HISTOGRAM(asc_cumulative_histogram_bin, ACCUMULATE, 0)
NW_DEFINE_HISTOGRAM(asc_cumulative_histogram_bin, ACCUMULATE, 1)
#undef NW_DEFINE_HISTOGRAM

template <typename T, typename Field> void asc_copy(vector_bool &dst, nw::c_register<T> &src, Field &&field)
{
    nw::issue_on_part<0>({.op = nw::REG_EXTRACT_MASK, .dtype = nw::dtype_of<T>, .count = field}, dst, src, nullptr, 0);
}

NW_DEFINE(void asc_clear_ar_spr(), AscendC::ClearSpr<AscendC::SpecialPurposeReg::AR>())
NW_DEFINE(int64_t asc_get_squeeze_status(), AscendC::GetSpr<AscendC::SpecialPurposeReg::AR>())
NW_DEFINE(int64_t asc_get_ar_spr(), asc_get_squeeze_status())
NW_END_API
