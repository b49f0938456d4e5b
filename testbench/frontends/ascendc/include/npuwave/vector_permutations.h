// Gathers, scatters, transposes, interleaving and sorting.
#pragma once

#include "npuwave/vector_moves.h"

NW_BEGIN_API
namespace AscendC
{

using GatherRepeatParams = BrcbRepeatParams;
inline constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16, MRG_SORT_ELEMENT_LEN = 4;

// clang-format off
enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
    TRANSPOSE_ND2ND_021, TRANSPOSE_ND2ND_102, TRANSPOSE_ND2ND_210, TRANSPOSE_ND2NZ_WITH_INTLV
};
// clang-format on

struct TransposeParamsExt {
    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;

    TransposeParamsExt() = default;
    TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type)
    {
    }
};

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;

    TransDataTo5HDParams() = default;
    TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t repeat_count, uint16_t dst_repeat, uint16_t src_repeat)
        : dstHighHalf(dst_high), srcHighHalf(src_high), repeatTimes(repeat_count), dstRepStride(dst_repeat),
          srcRepStride(src_repeat)
    {
    }
};

template <typename T> struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;

    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T> &a, const LocalTensor<T> &b, const LocalTensor<T> &c, const LocalTensor<T> &d)
        : src1(a), src2(b), src3(c), src4(d)
    {
    }
};

struct MrgSort4Info {
    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0, repeatTimes = 1;

    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t lengths[], bool stops_when_exhausted, uint16_t valid_bits, uint16_t repeat_count)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]}, ifExhaustedSuspension(stops_when_exhausted),
          validBit(valid_bits), repeatTimes(repeat_count)
    {
    }
};

} // namespace AscendC

namespace nw
{

template <typename T> AscendC::LocalTensor<uint8_t> skip_bytes(const AscendC::LocalTensor<T> &tensor, uint32_t bytes)
{
    return tensor.template ReinterpretCast<uint8_t>()[bytes];
}

// `src` has `row_count` rows of `column_count` elements. Strides are in bytes.
template <typename T, typename U>
void issue_transpose(const AscendC::LocalTensor<U> &dst, int64_t dst_stride, const AscendC::LocalTensor<U> &src,
                     int64_t src_stride, int64_t row_count, int64_t column_count)
{
    make_call<T>(OP_VTRANSPOSE, dst, src)
        .relax_alignment(0)
        .relax_alignment(1)
        .set_row_bytes(0, dst_stride)
        .set_row_bytes(1, src_stride)
        .issue_rows(row_count, column_count);
}

// Splits `count` elements of `src` by the parity of their indices.
template <typename T>
void issue_deinterleave(const AscendC::LocalTensor<T> &even, const AscendC::LocalTensor<T> &odd,
                        const AscendC::LocalTensor<T> &src, int32_t count)
{
    static_assert(sizeof(T) && !is_910b, "only the 950 has DeInterleave");
    for (int pattern = 1; pattern <= 2; pattern++)
        make_call<T>(OP_VGATHER_PATTERN, pattern == 1 ? even : odd, src)
            .relax_alignment(0)
            .set_scalar(pattern)
            .issue_count(count);
}

} // namespace nw

namespace AscendC
{

template <typename T>
void Gather(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint32_t> &offsets,
            uint32_t srcBaseAddr, uint32_t count)
{
    nw::make_call<T>(nw::OP_VGATHER, dst, nw::skip_bytes(src, srcBaseAddr), offsets)
        .relax_alignment(1)
        .issue_count(count);
}

template <typename T>
void Gather(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint32_t> &offsets,
            uint32_t srcBaseAddr, nw::mask_argument mask, uint8_t repeatTime, uint16_t dstRepStride)
{
    nw::make_call<T>(nw::OP_VGATHER, dst, nw::skip_bytes(src, srcBaseAddr), offsets)
        .relax_alignment(1)
        .set_strides(0, 1, dstRepStride)
        .issue_repeats(mask, repeatTime);
}

// It moves whole blocks, so the type does not matter.
template <typename T>
void Gatherb(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint32_t> &offsets,
             uint8_t repeatTime, const GatherRepeatParams &strides)
{
    nw::make_call<uint32_t>(nw::OP_VGATHER_BLOCKS, dst, src, offsets)
        .set_strides(0, strides.dstBlkStride, strides.dstRepStride)
        .issue_rows(repeatTime, nw::lanes_of<uint32_t>);
}

template <typename T>
void Scatter(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint32_t> &offsets,
             uint32_t dstBaseAddr, uint32_t count)
{
    nw::make_call<T>(nw::OP_VSCATTER, nw::skip_bytes(dst, dstBaseAddr), src, offsets)
        .relax_alignment(0)
        .issue_count(count);
}

template <typename T>
void Scatter(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint32_t> &offsets,
             uint32_t dstBaseAddr, nw::mask_argument mask, uint8_t repeatTime, uint8_t srcRepStride)
{
    nw::make_call<T>(nw::OP_VSCATTER, nw::skip_bytes(dst, dstBaseAddr), src, offsets)
        .relax_alignment(0)
        .set_strides(1, 1, srcRepStride)
        .issue_repeats(mask, repeatTime);
}

template <typename T> void Transpose(const LocalTensor<T> &dst, const LocalTensor<T> &src)
{
    if constexpr (sizeof(T) != 2)
        nw::reject_unmodelled("Transpose of a 16 by 16 matrix whose elements are not 16 bits wide");
    nw::make_call<uint16_t>(nw::OP_VTRANSPOSE, dst, src).issue_rows(BLOCK_CUBE, BLOCK_CUBE);
}

template <typename T>
void Transpose(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint8_t> &,
               const TransposeParamsExt &shape)
{
    TransposeType type = shape.transposeType;
    if (type == TransposeType::TRANSPOSE_TYPE_NONE)
        return;
    if (type == TransposeType::TRANSPOSE_ND2ND_B16)
        return Transpose(dst, src);
    if (type < TransposeType::TRANSPOSE_ND2ND_B16 || type > TransposeType::TRANSPOSE_NHWC2NCHW)
        nw::reject_unmodelled("this transposeType of Transpose");
    uint32_t pixel_count = shape.hSize * shape.wSize, image_size = shape.cSize * pixel_count;
    uint32_t row_count = type == TransposeType::TRANSPOSE_NCHW2NHWC ? shape.cSize : pixel_count;
    uint32_t column_count = type == TransposeType::TRANSPOSE_NCHW2NHWC ? pixel_count : shape.cSize;
    for (uint32_t i = 0; i < shape.nSize; i++)
        nw::issue_transpose<T>(dst[i * image_size], nw::get_bytes<T>(row_count), src[i * image_size],
                               nw::get_bytes<T>(column_count), row_count, column_count);
}

// A single repeat is displaced by one stride. Of 8-bit elements, it moves half of each block.
template <typename T>
void TransDataTo5HD(const uint64_t dstList[], const uint64_t srcList[], const TransDataTo5HDParams &options)
{
    const uint32_t strides[] = {uint32_t(options.dstRepStride) * ONE_BLK_SIZE,
                                uint32_t(options.srcRepStride) * ONE_BLK_SIZE};
    nw::nw_block_transpose transpose{.dtype = nw::dtype_of<T>,
                                     .repeats = nw::make_option(options.repeatTimes),
                                     .strides = {nw::make_option(strides[0]), nw::make_option(strides[1])},
                                     .uses_high_halves = {options.dstHighHalf, options.srcHighHalf}};
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; i++) {
            uint32_t offset = uint32_t((side ? srcList : dstList)[i]) + (options.repeatTimes == 1 ? strides[side] : 0);
            transpose.blocks[side][i] = nw::get_address(LocalTensor<uint8_t>(TPosition::VECCALC, offset, 0));
        }
    }
    nw::issue(nw::VECTOR_CORE | nw::TENSORS, nw::nw_issue_block_transpose, &transpose);
}

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams &options)
{
    uint64_t dst[NCHW_CONV_ADDR_LIST_SIZE], src[NCHW_CONV_ADDR_LIST_SIZE];
    for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; i++) {
        dst[i] = dstList[i].offset;
        src[i] = srcList[i].offset;
    }
    TransDataTo5HD<T>(dst, src, options);
}

template <typename T>
void DeInterleave(const LocalTensor<T> &dst0, const LocalTensor<T> &dst1, const LocalTensor<T> &src, int32_t srcCount)
{
    nw::issue_deinterleave(dst0, dst1, src, srcCount);
}

template <typename T>
void DeInterleave(const LocalTensor<T> &dst0, const LocalTensor<T> &dst1, const LocalTensor<T> &src0,
                  const LocalTensor<T> &src1, int32_t count)
{
    nw::make_call<T>(nw::OP_VDEINTERLEAVE, dst0, dst1, src0, src1).issue_count(count);
}

template <typename T>
void Interleave(const LocalTensor<T> &dst0, const LocalTensor<T> &dst1, const LocalTensor<T> &src0,
                const LocalTensor<T> &src1, int32_t count)
{
    nw::make_call<T>(nw::OP_VINTERLEAVE, dst0, dst1, src0, src1).issue_count(count);
}

template <typename T>
void Mull(const LocalTensor<T> &low, const LocalTensor<T> &high, const LocalTensor<T> &src0, const LocalTensor<T> &src1,
          uint32_t count)
{
    nw::make_call<T>(nw::OP_VMULL, low, high, src0, src1).issue_count(count);
}

template <typename T>
void Sort32(const LocalTensor<T> &dst, const LocalTensor<T> &scores, const LocalTensor<uint32_t> &indices,
            int32_t repeatTime)
{
    nw::make_call<T>(nw::OP_VSORT, dst, scores, indices).issue_rows(1, int64_t(repeatTime) * 32);
}

template <typename T> void MrgSort(const LocalTensor<T> &dst, const MrgSortSrcList<T> &src, const MrgSort4Info &options)
{
    const uint16_t *lengths = options.elementLengths, valid = options.validBit;
    if (valid != 3 && valid != 7 && valid != 15)
        nw::reject_unmodelled("MrgSort with a validBit other than 3, 7 or 15");
    nw::nw_merge merge{.dst = nw::get_address(dst),
                       .queues = {nw::get_address(src.src1), nw::get_address(src.src2), nw::get_address(src.src3),
                                  nw::get_address(src.src4)},
                       .queue_count = __builtin_popcount(valid),
                       .lengths = {lengths[0], lengths[1], lengths[2], lengths[3]},
                       .dtype = nw::dtype_of<T>,
                       .repeats = nw::make_option(options.repeatTimes),
                       .stops_when_exhausted = options.ifExhaustedSuspension};
    nw::issue(nw::VECTOR_CORE | nw::TENSORS, nw::nw_issue_merge, &merge);
}

inline void GetMrgSortResult(uint16_t &count1, uint16_t &count2, uint16_t &count3, uint16_t &count4)
{
    nw::wait_for_vector_pipe();
    nw::nw_vector_counts counts = nw::read_vector_counts();
    count1 = uint16_t(counts.merged[0]);
    count2 = uint16_t(counts.merged[1]);
    count3 = uint16_t(counts.merged[2]);
    count4 = uint16_t(counts.merged[3]);
}

} // namespace AscendC
NW_END_API
