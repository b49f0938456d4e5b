// The calls of AscendC::Reg that combine or move the elements of different lanes.
#pragma once

#include "npuwave/register_arithmetic.h"

NW_BEGIN_API
namespace nw
{

// Reduces each part, and combines the two results. The high part's indices start at 32, and it loses a tie.
template <AscendC::ReduceType type, typename Result, typename Pair>
void reduce_pair(const nw_register_instruction &reduction, Result &dst, const Pair &src, const MaskReg &mask)
{
    using namespace AscendC::Reg;
    using T = typename Pair::ActualT;
    RegTensor<T> low, high;
    issue_on_part<0>(reduction, low, src, nullptr, unpack_mask(mask, 0).handle);
    issue_on_part<1>(reduction, high, src, nullptr, unpack_mask(mask, 1).handle);
    MaskReg results = CreateMask<T, MaskPattern::VL2>();
    if constexpr (type == ReduceType::SUM) {
        issue_on_part<0>(make_operation<REG_ADD, T>(), dst, low, high, results.handle);
    } else {
        RegTensor<T> low_value, high_value;
        RegTensor<int64_t> offsets;
        MaskReg is_high;
        Duplicate(low_value, low, results);
        Duplicate(high_value, high, results);
        Compare<T, type == ReduceType::MAX ? AscendC::CMPMODE::GT : AscendC::CMPMODE::LT>(is_high, high_value,
                                                                                          low_value, results);
        Arange(offsets, 0);
        Muls(offsets, offsets, VECTOR_REGISTER_BYTES / sizeof(T), results);
        issue_elementwise(make_operation<REG_ADD, T>(), high, high, offsets, results);
        issue_on_part<0>(make_operation<REG_SELECT, T>(), dst, high, low, is_high.handle);
    }
    if constexpr (Result::REG_NUM == 2)
        issue_on_part<1>(make_operation<REG_DUPLICATE, T>(), dst, nullptr, nullptr, 0);
}

// `first` is the operation for ReduceType::SUM.
template <register_op first, AscendC::ReduceType type, typename T, auto mode, typename Result, typename Register>
void issue_reduction(Result &dst, const Register &src, const MaskReg &mask)
{
    auto reduction = make_operation<register_op(first + int(type)), element_type<T, Register>, mode>();
    static_assert(Register::REG_NUM == 2 ? first == REG_REDUCE_SUM : Result::REG_NUM == 1,
                  "this reduction is not modelled with RegTraitNumTwo");
    if constexpr (Register::REG_NUM == 2)
        reduce_pair<type>(reduction, dst, src, mask);
    else
        issue_elementwise(reduction, dst, src, nullptr, mask);
}

inline void issue_shuffle(register_op op, dtype type, nw_register dst0, nw_register dst1, nw_register a, nw_register b)
{
    issue_register_instruction({.op = op, .dtype = type, .results = {dst0, dst1}, .sources = {a, b}});
}

} // namespace nw

namespace AscendC::Reg
{

enum class PairReduce { SUM };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };

template <ReduceType type = ReduceType::SUM, typename To = DefaultType, typename From = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename V>
void Reduce(U &dst, const V &src, const MaskReg &mask)
{
    nw::issue_reduction<nw::REG_REDUCE_SUM, type, From, mode>(dst, src, mask);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U, typename V>
void ReduceDataBlock(U &dst, const V &src, const MaskReg &mask)
{
    nw::issue_reduction<nw::REG_REDUCE_BLOCK_SUM, type, DefaultType, mode>(dst, src, mask);
}

template <PairReduce = PairReduce::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U>
void PairReduceElem(U &dst, const U &src, const MaskReg &mask)
{
    nw::issue_reduction<nw::REG_REDUCE_PAIR_SUM, ReduceType::SUM, T, mode>(dst, src, mask);
}

template <typename T = DefaultType, typename U> void Interleave(U &low, U &high, const U &a, const U &b)
{
    using nw::get_handle;
    constexpr nw::dtype type = nw::register_dtype<T, U>;
    if constexpr (U::REG_NUM == 1) {
        nw::issue_shuffle(nw::REG_INTERLEAVE, type, get_handle(low), get_handle(high), get_handle(a), get_handle(b));
    } else {
        U first; // a result may also be a source
        nw::issue_shuffle(nw::REG_INTERLEAVE, type, get_handle<0>(first), get_handle<1>(first), get_handle<0>(a),
                          get_handle<0>(b));
        nw::issue_shuffle(nw::REG_INTERLEAVE, type, get_handle<0>(high), get_handle<1>(high), get_handle<1>(a),
                          get_handle<1>(b));
        low = first;
    }
}

template <typename T = DefaultType, typename U> void DeInterleave(U &even, U &odd, const U &a, const U &b)
{
    using nw::get_handle;
    constexpr nw::dtype type = nw::register_dtype<T, U>;
    if constexpr (U::REG_NUM == 1) {
        nw::issue_shuffle(nw::REG_DEINTERLEAVE, type, get_handle(even), get_handle(odd), get_handle(a), get_handle(b));
    } else {
        U second = b; // a result may also be a source
        nw::issue_shuffle(nw::REG_DEINTERLEAVE, type, get_handle<0>(even), get_handle<0>(odd), get_handle<0>(a),
                          get_handle<1>(a));
        nw::issue_shuffle(nw::REG_DEINTERLEAVE, type, get_handle<1>(even), get_handle<1>(odd), get_handle<0>(second),
                          get_handle<1>(second));
    }
}

template <typename T = DefaultType, typename I = DefaultType, typename U, typename Index>
void Gather(U &dst, const U &src, const Index &indices)
{
    static_assert(sizeof(typename U::ActualT) == sizeof(typename Index::ActualT),
                  "the indices must be as wide as the elements");
    nw::issue_on_part<0>({.op = nw::REG_PERMUTE, .dtype = nw::register_dtype<T, U>}, dst, src, indices, 0);
}

template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U>
void Squeeze(U &dst, const U &src, const MaskReg &mask)
{
    nw::issue_on_part<0>({.op = nw::REG_SQUEEZE, .dtype = nw::register_dtype<T, U>, .mode = uint32_t(store)}, dst, src,
                         nullptr, mask.handle);
}

template <typename T = DefaultType, typename U> void Unsqueeze(U &dst, const MaskReg &mask)
{
    nw::issue_on_part<0>({.op = nw::REG_UNSQUEEZE, .dtype = nw::register_dtype<T, U>}, dst, mask, nullptr, 0);
}

template <typename From = DefaultType, typename To = DefaultType, HistogramsBinType bins, HistogramsType type,
          typename V, typename U>
void Histograms(U &dst, const V &src, const MaskReg &mask)
{
    static_assert(nw::register_dtype<To, U> == nw::DTYPE_U16, "the result of Histograms must be uint16_t");
    constexpr uint32_t mode = (bins == HistogramsBinType::BIN1 ? nw::HISTOGRAM_HIGH_BINS : 0) |
                              (type == HistogramsType::ACCUMULATE ? nw::HISTOGRAM_CUMULATIVE : 0);
    nw::issue_on_part<0>({.op = nw::REG_HISTOGRAM, .dtype = nw::register_dtype<From, V>, .mode = mode}, dst, src,
                         nullptr, mask.handle);
}

} // namespace AscendC::Reg

namespace AscendC
{

// Within a vector function, or as one of its own.
template <SpecialPurposeReg> void ClearSpr()
{
    __VEC_SCOPE__
    {
        nw::issue_register_instruction({.op = nw::REG_CLEAR_AR});
    }
}

// The bytes that StoreUnAlign has appended after Squeeze. Assumed: the scalar pipe waits for the vector pipe.
template <SpecialPurposeReg> int64_t GetSpr()
{
    if constexpr (nw::is_cube_core)
        return 0;
    nw::enter_call(nw::VECTOR_CORE);
    return nw::nw_asc_read_ar_bytes();
}

namespace Reg
{
using AscendC::ClearSpr;
}

} // namespace AscendC
NW_END_API
