// Fills and copies within UB.
#pragma once

#include "npuwave/vector_calls.h"

NW_BEGIN_API
namespace AscendC
{

#define NW_FILL(name, op)                                                                                      \
    template <typename T> void name(const LocalTensor<T> &dst, nw::non_deduced<T> value, int32_t count)        \
    {                                                                                                          \
        nw::make_call<T>(nw::op, dst).set_scalar(value).issue_count(count);                                    \
    }                                                                                                          \
    template <typename T, bool isSetMask = true>                                                               \
    void name(const LocalTensor<T> &dst, nw::non_deduced<T> value, nw::mask_argument mask, uint8_t repeatTime, \
              uint16_t dstBlockStride, uint8_t dstRepeatStride)                                                \
    {                                                                                                          \
        nw::make_call<T>(nw::op, dst)                                                                          \
            .set_scalar(value)                                                                                 \
            .set_strides(0, dstBlockStride, dstRepeatStride)                                                   \
            .template issue_repeats<isSetMask>(mask, repeatTime);                                              \
    }
NW_FILL(Duplicate, OP_VDUP)
NW_FILL(CreateVecIndex, OP_VIOTA)

template <typename T> void Duplicate(const LocalTensor<T> &dst, const LocalTensor<T> &src, int32_t count)
{
    nw::make_call<T>(nw::OP_VBROADCAST, dst, src).issue_count(count);
}

struct BrcbRepeatParams {
    uint16_t dstBlkStride, dstRepStride;

    BrcbRepeatParams(uint16_t block = DEFAULT_BLK_STRIDE, uint16_t repeat = DEFAULT_REPEAT_STRIDE)
        : dstBlkStride(block), dstRepStride(repeat)
    {
    }
};

// It ignores the mask. A block stride of 0 acts as 1.
template <typename T>
void Brcb(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint8_t repeatTime, const BrcbRepeatParams &strides)
{
    nw::make_call<T>(nw::OP_VBROADCAST_BLOCKS, dst, src)
        .set_strides(0, strides.dstBlkStride ? strides.dstBlkStride : 1, strides.dstRepStride)
        .issue_rows(repeatTime, nw::lanes_of<T>);
}

struct CopyRepeatParams {
    uint16_t dstStride = DEFAULT_BLK_STRIDE, srcStride = DEFAULT_BLK_STRIDE;
    uint16_t dstRepeatSize = DEFAULT_REPEAT_STRIDE, srcRepeatSize = DEFAULT_REPEAT_STRIDE;

    CopyRepeatParams() = default;
    CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat)
        : dstStride(dst_block), srcStride(src_block), dstRepeatSize(dst_repeat), srcRepeatSize(src_repeat)
    {
    }
};

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint32_t count)
{
    nw::make_call<T>(nw::OP_VCOPY, dst, src).template issue_count<isSetMask>(count);
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T> &dst, const LocalTensor<T> &src, nw::mask_argument mask, uint8_t repeatTime,
          const CopyRepeatParams &strides)
{
    // Unlike other calls, in counter mode each repeat has the mask's count of elements, at the block strides.
    if (!isSetMask && !nw::is_cube_core && nw::nw_core_is_in_counter_mode(nw::nw_asc_get_core())) {
        for (uint32_t offset = 0; repeatTime--; offset += ONE_BLK_SIZE / sizeof(T))
            nw::make_call<T>(nw::OP_VCOPY, dst[offset * strides.dstRepeatSize], src[offset * strides.srcRepeatSize])
                .set_strides(0, strides.dstStride, DEFAULT_BLK_NUM * strides.dstStride)
                .set_strides(1, strides.srcStride, DEFAULT_BLK_NUM * strides.srcStride)
                .template issue_repeats<false>(mask, 1);
        return;
    }
    nw::make_call<T>(nw::OP_VCOPY, dst, src)
        .set_strides(0, strides.dstStride, strides.dstRepeatSize)
        .set_strides(1, strides.srcStride, strides.srcRepeatSize)
        .template issue_repeats<isSetMask>(mask, repeatTime);
}

} // namespace AscendC
NW_END_API
