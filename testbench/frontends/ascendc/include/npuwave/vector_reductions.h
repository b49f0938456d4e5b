// Reductions of a tensor, and of each repeat, block or pair.
#pragma once

#include "npuwave/vector_calls.h"

NW_BEGIN_API
namespace AscendC
{
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
}

namespace nw
{

// Where the last ReduceSum of a count wrote its result, which stands for the accumulator register.
struct last_sum {
    uint32_t offset;
};

constexpr opcode select_reduction(AscendC::ReduceType type, opcode sum, opcode maximum, opcode minimum)
{
    return type == AscendC::ReduceType::SUM ? sum : type == AscendC::ReduceType::MAX ? maximum : minimum;
}

template <typename T, typename U>
vector_call make_reduction(AscendC::ReduceType type, bool has_index, const AscendC::LocalTensor<T> &dst,
                           const AscendC::LocalTensor<U> &src)
{
    return {has_index ? select_reduction(type, OP_VREDUCE_SUM, OP_VREDUCE_ARGMAX, OP_VREDUCE_ARGMIN)
                      : select_reduction(type, OP_VREDUCE_SUM, OP_VREDUCE_MAX, OP_VREDUCE_MIN),
            dtype_of<U>, dtype_of<T>, dst, src};
}

// `dst` has the extremum of all repeats, and the index of its repeat. Replaces that with the index of its element.
template <typename T>
void resolve_extremum_index(AscendC::ReduceType type, const AscendC::LocalTensor<T> &dst,
                            const AscendC::LocalTensor<T> &src, mask_argument mask, int32_t repeat_stride)
{
    using Index = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    AscendC::LocalTensor<Index> index = dst[1].template ReinterpretCast<Index>();
    uint32_t repeat = read_vector_result(index);
    make_reduction(type, true, dst, src[repeat * repeat_stride * AscendC::ONE_BLK_SIZE / sizeof(T)])
        .issue_repeats(mask, 1);
    index.SetValue(0, repeat * lanes_of<T> + read_vector_result(index));
    order_pipes(PIPE_S, PIPE_V);
}

// Reduces each repeat into a temporary, and then those results. The 950 does not use the program's temporary.
template <typename T>
void reduce_repeats(AscendC::ReduceType type, bool has_index, const AscendC::LocalTensor<T> &dst,
                    const AscendC::LocalTensor<T> &src, const AscendC::LocalTensor<T> &temporary, mask_argument mask,
                    int32_t repeat_count, int32_t repeat_stride)
{
    if (is_cube_core || !repeat_count)
        return;
    if (repeat_count == 1)
        return make_reduction(type, has_index, dst, src).issue_repeats(mask, 1);
    if (mask.count == lanes_of<T> && repeat_stride == AscendC::DEFAULT_REPEAT_STRIDE)
        return make_reduction(type, has_index, dst, src).issue_count(repeat_count * lanes_of<T>);
    AscendC::LocalTensor<T> partial = is_910b ? temporary : get_reserved_tensor<T>(RESERVED_UB_BYTES);
    for (int32_t first = 0; first < repeat_count; first += AscendC::MAX_REPEAT_TIMES) {
        int32_t rest = repeat_count - first;
        make_reduction(type, false, partial[first], src[first * repeat_stride * AscendC::ONE_BLK_SIZE / sizeof(T)])
            .set_strides(1, 1, repeat_stride)
            .issue_repeats(mask, rest < AscendC::MAX_REPEAT_TIMES ? rest : AscendC::MAX_REPEAT_TIMES);
    }
    order_vector_pipe();
    make_reduction(type, has_index, dst, partial).issue_count(repeat_count);
    if (has_index)
        resolve_extremum_index(type, dst, src, mask, repeat_stride);
}

} // namespace nw

namespace AscendC
{

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &, int32_t count)
{
    nw::get_configuration<nw::last_sum>().offset = dst.offset;
    nw::make_reduction(ReduceType::SUM, false, dst, src).issue_count(count);
}

template <typename T>
void ReduceSum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &temporary,
               nw::mask_argument mask, int32_t repeatTime, int32_t srcRepStride)
{
    nw::reduce_repeats(ReduceType::SUM, false, dst, src, temporary, mask, repeatTime, srcRepStride);
}

template <typename T> T GetReduceRepeatSumSpr()
{
    return nw::read_vector_result(LocalTensor<T>(TPosition::VECCALC, nw::get_configuration<nw::last_sum>().offset, 1));
}

template <typename T> T GetAccVal()
{
    return GetReduceRepeatSumSpr<T>();
}

#define NW_REDUCE_EXTREMUM(name, type)                                                                       \
    template <typename T>                                                                                    \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &, int32_t count,   \
              bool calIndex = false)                                                                         \
    {                                                                                                        \
        nw::make_reduction(ReduceType::type, calIndex, dst, src).issue_count(count);                         \
    }                                                                                                        \
    template <typename T>                                                                                    \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &temporary,         \
              nw::mask_argument mask, int32_t repeatTime, int32_t srcRepStride, bool calIndex = false)       \
    {                                                                                                        \
        nw::reduce_repeats(ReduceType::type, calIndex, dst, src, temporary, mask, repeatTime, srcRepStride); \
    }
NW_REDUCE_EXTREMUM(ReduceMax, MAX)
NW_REDUCE_EXTREMUM(ReduceMin, MIN)

// The unit of dstRepStride is the result of one repeat.
#define NW_STRIDE_PARAMETERS int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride
#define NW_STRIDES dstRepStride, srcBlkStride, srcRepStride

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T> &dst, const LocalTensor<U> &src, nw::mask_argument mask, int32_t repeatTime,
                  NW_STRIDE_PARAMETERS, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)
{
    bool has_index = type != ReduceType::SUM && order != ReduceOrder::ORDER_ONLY_VALUE;
    bool is_only_index = has_index && order == ReduceOrder::ORDER_ONLY_INDEX;
    nw::vector_call call = nw::make_reduction(type, has_index, dst, src);
    call.order = is_only_index                             ? nw::ORDER_ONLY_INDEX
                 : order == ReduceOrder::ORDER_INDEX_VALUE ? nw::ORDER_INDEX_VALUE
                                                           : nw::ORDER_VALUE_INDEX;
    call.set_row_bytes(0, dstRepStride * (is_only_index ? int64_t(sizeof(uint32_t)) : nw::get_bytes<T>(1 + has_index)))
        .set_strides(1, srcBlkStride, srcRepStride)
        .template issue_repeats<isSetMask>(mask, repeatTime);
}

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReduceDataBlock(const LocalTensor<T> &dst, const LocalTensor<U> &src, nw::mask_argument mask, int32_t repeatTime,
                     NW_STRIDE_PARAMETERS)
{
    nw::vector_call(nw::select_reduction(type, nw::OP_VBLOCK_SUM, nw::OP_VBLOCK_MAX, nw::OP_VBLOCK_MIN),
                    nw::dtype_of<U>, nw::dtype_of<T>, dst, src)
        .set_row_bytes(0, dstRepStride * nw::get_bytes<T>(DEFAULT_BLK_NUM))
        .set_strides(1, srcBlkStride, srcRepStride)
        .template issue_repeats<isSetMask>(mask, repeatTime);
}

template <ReduceType type, typename T, typename U, bool isSetMask = true>
void ReducePairElem(const LocalTensor<T> &dst, const LocalTensor<U> &src, nw::mask_argument mask, int32_t repeatTime,
                    NW_STRIDE_PARAMETERS)
{
    static_assert(type == ReduceType::SUM, "ReducePairElem takes only ReduceType::SUM");
    nw::vector_call(nw::OP_VPAIR_SUM, nw::dtype_of<U>, nw::dtype_of<T>, dst, src)
        .set_row_bytes(0, dstRepStride * int64_t(ONE_REPEAT_BYTE_SIZE / 2))
        .set_strides(1, srcBlkStride, srcRepStride)
        .template issue_repeats<isSetMask>(mask, repeatTime);
}

// The older names. All but the first three take the repeats before the mask.
#define NW_WHOLE_REDUCE(name, type)                                                                             \
    template <typename T, bool isSetMask = true, typename U>                                                    \
    void name(const LocalTensor<U> &dst, const LocalTensor<T> &src, nw::mask_argument mask, int32_t repeatTime, \
              NW_STRIDE_PARAMETERS, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)                         \
    {                                                                                                           \
        ReduceRepeat<ReduceType::type, U, T, isSetMask>(dst, src, mask, repeatTime, NW_STRIDES, order);         \
    }
NW_WHOLE_REDUCE(WholeReduceSum, SUM)
NW_WHOLE_REDUCE(WholeReduceMax, MAX)
NW_WHOLE_REDUCE(WholeReduceMin, MIN)

#define NW_GROUP_REDUCE(name, function, type)                                                                   \
    template <typename T, bool isSetMask = true>                                                                \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, int32_t repeatTime, nw::mask_argument mask, \
              NW_STRIDE_PARAMETERS)                                                                             \
    {                                                                                                           \
        function<ReduceType::type, T, T, isSetMask>(dst, src, mask, repeatTime, NW_STRIDES);                    \
    }
NW_GROUP_REDUCE(BlockReduceSum, ReduceDataBlock, SUM)
NW_GROUP_REDUCE(BlockReduceMax, ReduceDataBlock, MAX)
NW_GROUP_REDUCE(BlockReduceMin, ReduceDataBlock, MIN)
NW_GROUP_REDUCE(PairReduceSum, ReducePairElem, SUM)

template <typename T, bool isSetMask = true>
void RepeatReduceSum(const LocalTensor<T> &dst, const LocalTensor<T> &src, int32_t repeatTime, int32_t mask,
                     int32_t /* dstBlkStride */, int32_t srcBlkStride, int32_t dstRepStride, int32_t srcRepStride)
{
    ReduceRepeat<ReduceType::SUM, T, T, isSetMask>(dst, src, mask, repeatTime, NW_STRIDES);
}

} // namespace AscendC
NW_END_API
