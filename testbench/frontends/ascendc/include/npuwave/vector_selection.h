// Comparisons, and selection by their bits.
#pragma once

#include <initializer_list>

#include "npuwave/vector_calls.h"

NW_BEGIN_API
namespace AscendC
{

enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
inline constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

struct GatherMaskParams {
    uint8_t src0BlockStride = DEFAULT_BLK_STRIDE;
    uint16_t repeatTimes = 0, src0RepeatStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;

    GatherMaskParams() = default;
    GatherMaskParams(uint8_t src0_block, uint16_t repeat_count, uint16_t src0_repeat, uint8_t src1_repeat)
        : src0BlockStride(src0_block), repeatTimes(repeat_count), src0RepeatStride(src0_repeat),
          src1RepeatStride(src1_repeat)
    {
    }
};

} // namespace AscendC

namespace nw
{

// The register CMPMASK is modelled by the last block of UB.
inline constexpr uint32_t COMPARE_MASK_BYTES = 16;

template <typename T> AscendC::LocalTensor<T> get_compare_mask()
{
    return get_reserved_tensor<T>(AscendC::ONE_BLK_SIZE);
}

template <typename T, typename U>
void copy_compare_mask(const AscendC::LocalTensor<T> &dst, const AscendC::LocalTensor<U> &src)
{
    order_vector_pipe();
    make_call<uint16_t>(OP_VCOPY, dst, src)
        .relax_alignment(0)
        .relax_alignment(1)
        .issue_rows(1, COMPARE_MASK_BYTES / sizeof(uint16_t));
    order_vector_pipe();
}

// With `is_mirrored`, `b` is the left operand of the relation.
template <typename T, typename U, typename B>
vector_call make_comparison(const AscendC::LocalTensor<U> &dst, const AscendC::LocalTensor<T> &a, const B &b,
                            AscendC::CMPMODE mode, bool is_mirrored = false)
{
    vector_call call = make_call<T>(is_tensor<B> ? OP_VCMP_BITS : OP_VCMPS_BITS, dst, a);
    if constexpr (is_tensor<B>)
        call.operands[2] = get_address<T>(b);
    else
        call.set_scalar(static_cast<T>(b));
    call.relation = get_outcomes(mode);
    if (is_mirrored && !(call.relation & IS_LESS) != !(call.relation & IS_GREATER))
        call.relation ^= IS_LESS | IS_GREATER;
    return call;
}

template <int scalar_index, typename U, typename A, typename B>
vector_call make_scalar_comparison(const AscendC::LocalTensor<U> &dst, const A &a, const B &b, AscendC::CMPMODE mode)
{
    if constexpr (!is_tensor<A>)
        return make_comparison(dst, b, a, mode, true);
    else if constexpr (!is_tensor<B>)
        return make_comparison(dst, a, b, mode);
    else
        return make_comparison(dst, scalar_index ? a : b, scalar_index ? b : a, mode, !scalar_index)
            .set_scalar_operand(2);
}

inline int64_t get_lane_count(const vector_call &call)
{
    return AscendC::ONE_REPEAT_BYTE_SIZE / (call.dtype == DTYPE_F16 ? 2 : 4);
}

// The 910B compares only whole repeats, whatever the count or the mask.
inline void issue_comparison(vector_call &call, int64_t count)
{
    call.issue_rows(1, is_910b ? count - count % get_lane_count(call) : count);
}

template <bool sets_mask> void issue_comparison(vector_call &call, mask_argument mask, int64_t repeat_count)
{
    if constexpr (is_910b)
        call.issue_rows(repeat_count, get_lane_count(call));
    else
        call.issue_repeats<sets_mask>(mask, repeat_count);
}

template <typename T, typename U, typename B>
vector_call make_selection(const AscendC::LocalTensor<T> &dst, const AscendC::LocalTensor<U> &bits,
                           const AscendC::LocalTensor<T> &a, const B &b, AscendC::SELMODE mode)
{
    if constexpr (!is_tensor<B>) {
        return make_call<T>(OP_VSELS_BITS, dst, bits, a).set_scalar(static_cast<T>(b));
    } else {
        static_assert(std::is_same_v<B, AscendC::LocalTensor<T>>, "the sources of Select must have dst's type");
        vector_call call = make_call<T>(OP_VSEL_BITS, dst, bits, a, b);
        if (mode == AscendC::SELMODE::VSEL_CMPMASK_SPR) // every repeat uses the first one's bits
            call.set_row_bytes(1, 0);
        else if (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE)
            call.set_scalar_operand(3);
        return call;
    }
}

template <bool sets_mask>
void issue_selection(vector_call call, mask_argument mask, int64_t repeat_count,
                     const AscendC::BinaryRepeatParams &strides)
{
    call.set_strides(0, strides.dstBlkStride, strides.dstRepStride);
    call.set_strides(2, strides.src0BlkStride, strides.src0RepStride);
    if (call.op == OP_VSEL_BITS && !call.per_row)
        call.set_strides(3, strides.src1BlkStride, strides.src1RepStride);
    call.issue_repeats<sets_mask>(mask, repeat_count);
}

inline void issue_gather_mask(vector_call &call, int64_t count, const AscendC::GatherMaskParams &strides)
{
    call.resets_mask = is_910b;
    call.set_strides(1, strides.src0BlockStride, strides.src0RepeatStride).issue_rows(strides.repeatTimes, count);
}

} // namespace nw

namespace AscendC
{

template <typename T, typename U>
void Compare(const LocalTensor<U> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1, CMPMODE mode,
             uint32_t count)
{
    nw::vector_call call = nw::make_comparison(dst, src0, src1, mode);
    nw::issue_comparison(call, count);
}

template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1, CMPMODE mode,
             nw::mask_argument mask, uint8_t repeatTime, const BinaryRepeatParams &strides)
{
    nw::issue_comparison<isSetMask>(nw::make_comparison(dst, src0, src1, mode)
                                        .set_strides(1, strides.src0BlkStride, strides.src0RepStride)
                                        .set_strides(2, strides.src1BlkStride, strides.src1RepStride),
                                    mask, repeatTime);
}

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T> &src0, const LocalTensor<T> &src1, CMPMODE mode, nw::mask_argument mask,
             const BinaryRepeatParams &strides)
{
    LocalTensor<uint16_t> bits = nw::get_compare_mask<uint16_t>();
    nw::order_vector_pipe();
    nw::make_call<uint16_t>(nw::OP_VDUP, bits).issue_rows(1, nw::COMPARE_MASK_BYTES / sizeof(uint16_t));
    nw::order_vector_pipe();
    nw::make_comparison(bits, src0, src1, mode)
        .set_strides(1, strides.src0BlkStride, 0)
        .set_strides(2, strides.src1BlkStride, 0)
        .template issue_repeats<isSetMask>(mask, 1);
    nw::order_vector_pipe();
}

template <typename T> void GetCmpMask(const LocalTensor<T> &dst)
{
    nw::copy_compare_mask(dst, nw::get_compare_mask<T>());
}

template <typename T> void SetCmpMask(const LocalTensor<T> &src)
{
    nw::copy_compare_mask(nw::get_compare_mask<T>(), src);
}

#define NW_COMPARES_TEMPLATE                                                                     \
    template <typename = BinaryDefaultType, typename = BinaryDefaultType, bool isSetMask = true, \
              const BinaryConfig &config = DEFAULT_BINARY_CONFIG, typename U, typename A, typename B>
#define NW_COMPARES(name)                                                                                           \
    NW_COMPARES_TEMPLATE void name(const LocalTensor<U> &dst, const A &src0, const B &src1, CMPMODE mode,           \
                                   uint32_t count)                                                                  \
    {                                                                                                               \
        nw::vector_call call = nw::make_scalar_comparison<config.scalarTensorIndex>(dst, src0, src1, mode);         \
        nw::issue_comparison(call, count);                                                                          \
    }                                                                                                               \
    NW_COMPARES_TEMPLATE void name(const LocalTensor<U> &dst, const A &src0, const B &src1, CMPMODE mode,           \
                                   nw::mask_argument mask, uint8_t repeatTime, const UnaryRepeatParams &strides)    \
    {                                                                                                               \
        nw::issue_comparison<isSetMask>(nw::make_scalar_comparison<config.scalarTensorIndex>(dst, src0, src1, mode) \
                                            .set_strides(1, strides.srcBlkStride, strides.srcRepStride),            \
                                        mask, repeatTime);                                                          \
    }
NW_COMPARES(Compares)
NW_COMPARES(CompareScalar)

template <typename = BinaryDefaultType, typename = BinaryDefaultType,
          const BinaryConfig &config = DEFAULT_BINARY_CONFIG, typename T, typename U, typename B>
void Select(const LocalTensor<T> &dst, const LocalTensor<U> &selMask, const LocalTensor<T> &src0, const B &src1,
            SELMODE mode, uint32_t count)
{
    static_assert(config.scalarTensorIndex == 1, "Select with the scalar as its first source is not modelled");
    uint32_t repeat_count = mode == SELMODE::VSEL_CMPMASK_SPR ? count / nw::lanes_of<T> : 0;
    uint32_t skipped = repeat_count * nw::lanes_of<T>;
    nw::vector_call call = nw::make_selection(dst, selMask, src0, src1, mode);
    call.issue_rows(repeat_count, nw::lanes_of<T>);
    for (int index : {0, 2, 3})
        call.operands[index] += nw::get_bytes<T>(skipped);
    call.issue_count(count - skipped);
}

template <typename = BinaryDefaultType, typename = BinaryDefaultType, bool isSetMask = true,
          const BinaryConfig &config = DEFAULT_BINARY_CONFIG, typename T, typename U, typename B>
void Select(const LocalTensor<T> &dst, const LocalTensor<U> &selMask, const LocalTensor<T> &src0, const B &src1,
            SELMODE mode, nw::mask_argument mask, uint8_t repeatTime, const BinaryRepeatParams &strides)
{
    static_assert(config.scalarTensorIndex == 1, "Select with the scalar as its first source is not modelled");
    nw::issue_selection<isSetMask>(nw::make_selection(dst, selMask, src0, src1, mode), mask, repeatTime, strides);
}

// CMPMASK holds the scalar.
template <typename T, typename U>
void Select(const LocalTensor<T> &dst, const LocalTensor<U> &selMask, const LocalTensor<T> &src0, uint8_t repeatTime,
            const BinaryRepeatParams &strides)
{
    nw::issue_selection<false>(
        nw::make_selection(dst, selMask, src0, nw::get_compare_mask<T>(), SELMODE::VSEL_TENSOR_SCALAR_MODE), 0,
        repeatTime, strides);
}

// CMPMASK holds the bits, or their address.
template <typename T, SELMODE mode>
void Select(const LocalTensor<T> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1, uint8_t repeatTime,
            const BinaryRepeatParams &strides)
{
    LocalTensor<uint32_t> bits = nw::get_compare_mask<uint32_t>();
    if constexpr (mode == SELMODE::VSEL_TENSOR_TENSOR_MODE)
        bits.offset = nw::read_vector_result(bits);
    nw::issue_selection<false>(nw::make_selection(dst, bits, src0, src1, mode), 0, repeatTime, strides);
}

template <typename T, typename U, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<U> &bits, bool reduceMode,
                uint32_t mask, const GatherMaskParams &strides, uint64_t &rsvdCnt)
{
    nw::issue_gather_mask(
        nw::make_call<T>(nw::OP_VGATHER_MASK, dst, src, bits).set_row_bytes(2, strides.src1RepeatStride * ONE_BLK_SIZE),
        reduceMode ? mask : nw::lanes_of<T>, strides);
    nw::wait_for_vector_pipe();
    rsvdCnt = strides.repeatTimes && (mask || !reduceMode) ? nw::read_vector_counts().selected : 0;
}

// A fixed pattern's count needs no wait for pipe V.
template <typename T, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint8_t pattern, bool reduceMode, uint32_t mask,
                const GatherMaskParams &strides, uint64_t &rsvdCnt)
{
    uint64_t count = reduceMode ? mask : nw::lanes_of<T>;
    nw::issue_gather_mask(nw::make_call<T>(nw::OP_VGATHER_PATTERN, dst, src).set_scalar(pattern), count, strides);
    rsvdCnt = strides.repeatTimes * (pattern <= 2   ? (count + 2 - pattern) / 2
                                     : pattern <= 6 ? (count + 6 - pattern) / 4
                                                    : count);
}

} // namespace AscendC
NW_END_API
