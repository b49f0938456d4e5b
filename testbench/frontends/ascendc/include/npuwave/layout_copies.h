// The forms of DataCopy that rearrange: to and from NZ, slices, and the N-dimensional DMA.
#pragma once

#include "npuwave/copies.h"

NW_BEGIN_API
namespace AscendC
{

// The strides in GM of these three are wider than the fields of dav-2201, so that an overflow is a finding.
struct Nd2NzParams {
    constexpr Nd2NzParams() = default;
    constexpr Nd2NzParams(uint16_t matrices, uint16_t rows, uint32_t columns, uint64_t src_matrix_stride,
                          uint64_t src_row_stride, uint16_t dst_block_stride, uint16_t dst_row_stride,
                          uint32_t dst_matrix_stride)
        : ndNum(matrices), nValue(rows), dValue(columns), srcNdMatrixStride(src_matrix_stride),
          srcDValue(src_row_stride), dstNzC0Stride(dst_block_stride), dstNzNStride(dst_row_stride),
          dstNzMatrixStride(dst_matrix_stride)
    {
    }

    uint16_t ndNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

struct Dn2NzParams {
    constexpr Dn2NzParams() = default;
    constexpr Dn2NzParams(uint16_t matrices, uint16_t rows, uint32_t columns, uint64_t src_matrix_stride,
                          uint64_t src_column_stride, uint16_t dst_block_stride, uint16_t dst_row_stride,
                          uint32_t dst_matrix_stride)
        : dnNum(matrices), nValue(rows), dValue(columns), srcDnMatrixStride(src_matrix_stride),
          srcDValue(src_column_stride), dstNzC0Stride(dst_block_stride), dstNzNStride(dst_row_stride),
          dstNzMatrixStride(dst_matrix_stride)
    {
    }

    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
    constexpr Nz2NdParamsFull() = default;
    constexpr Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t src_matrix_stride,
                              uint16_t src_block_stride, uint32_t dst_row_stride, uint32_t dst_matrix_stride)
        : ndNum(matrices), nValue(rows), dValue(columns), srcNdMatrixStride(src_matrix_stride),
          srcNStride(src_block_stride), dstDStride(dst_row_stride), dstNdMatrixStride(dst_matrix_stride)
    {
    }

    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0;
    uint32_t dstDStride = 0, dstNdMatrixStride = 1;
};

struct SliceInfo {
    constexpr SliceInfo() = default;
    constexpr SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t length, uint32_t size = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(length), shapeValue(size)
    {
    }

    uint32_t startIndex = 0, endIndex = 0, stride = 0, burstLen = 1, shapeValue = 0;
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = UINT16_MAX;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
inline constexpr NdDmaConfig kDefaultNdDmaConfig;

// The innermost dimension is the first.
template <uint8_t dimensions> struct NdDmaLoopInfo {
    uint64_t loopSrcStride[dimensions] = {};
    uint32_t loopDstStride[dimensions] = {}, loopSize[dimensions] = {};
    uint8_t loopLpSize[dimensions] = {}, loopRpSize[dimensions] = {};
};

template <typename T, uint8_t dimensions> struct NdDmaParams {
    NdDmaLoopInfo<dimensions> loopInfo;
    T constantValue;
};

} // namespace AscendC

namespace nw
{

template <typename T>
void issue_nd_to_nz(const transfer &sides, const AscendC::Nd2NzParams &params, bool transpose, bool small_blocks)
{
    constexpr int64_t size = sizeof(T);
    bool has_row_stride = params.nValue > 1 && !small_blocks;
    issue_matrix_copy(sides, OP_ND_TO_NZ,
                      {.rows = params.nValue,
                       .columns = params.dValue,
                       .dtype = byte_dtype_of<T>,
                       .src_stride = make_option(int64_t(params.srcDValue) * size),
                       .dst_stride = make_option(params.dstNzC0Stride * DATA_BLOCK_BYTES),
                       .row_stride = {params.dstNzNStride * DATA_BLOCK_BYTES, has_row_stride},
                       .matrices = make_option(params.ndNum),
                       .src_matrix_stride = make_option(int64_t(params.srcNdMatrixStride) * size),
                       .dst_matrix_stride = make_option(params.dstNzMatrixStride * size),
                       .transpose = transpose,
                       .small_blocks = small_blocks});
}

// The segments of `length` elements in one dimension of a slice.
inline int64_t count_segments(const AscendC::SliceInfo &slice, int64_t length)
{
    int64_t period = length + slice.stride;
    return period ? (int64_t(slice.endIndex) - slice.startIndex + 1 + slice.stride) / period : 0;
}

// The offset, in elements, of a slice's row `row`.
inline int64_t find_slice_row(const AscendC::SliceInfo slices[], uint32_t dimensions, int64_t row)
{
    int64_t offset = slices[0].startIndex, pitch = 1;
    for (uint32_t i = 1; i < dimensions; i++) {
        int64_t count = count_segments(slices[i], 1);
        if (!slices[i - 1].shapeValue || slices[i].burstLen != 1 || count < 1) {
            reject_unmodelled(
                "a SliceInfo without shapeValue, or whose outer dimension is empty or has a burstLen over 1");
            break;
        }
        pitch *= slices[i - 1].shapeValue;
        offset += (slices[i].startIndex + row % count * (int64_t(slices[i].stride) + 1)) * pitch;
        row /= count;
    }
    return offset;
}

} // namespace nw

namespace AscendC
{

template <typename T, bool small_blocks = false, template <typename> class Src>
void DataCopy(const LocalTensor<T> &dst, const Src<T> &src, const Nd2NzParams &params)
{
    nw::issue_nd_to_nz<T>({dst, src}, params, false, small_blocks);
}

// `Params` cannot be deduced from a braced list, which is therefore an Nd2NzParams.
template <typename T, bool small_blocks = false, typename Params>
std::enable_if_t<std::is_same_v<Params, Dn2NzParams>> DataCopy(const LocalTensor<T> &dst, const GlobalTensor<T> &src,
                                                               const Params &params)
{
    nw::issue_nd_to_nz<T>({dst, src},
                          {params.dnNum, params.nValue, params.dValue, params.srcDnMatrixStride, params.srcDValue,
                           params.dstNzC0Stride, params.dstNzNStride, params.dstNzMatrixStride},
                          true, small_blocks);
}

template <typename T>
void DataCopy(const GlobalTensor<T> &dst, const LocalTensor<T> &src, const Nz2NdParamsFull &params)
{
    constexpr int64_t size = sizeof(T), row_bytes = nw::FRACTAL_ROWS * size;
    nw::issue_matrix_copy(
        {dst, src}, nw::OP_NZ_TO_ND,
        {.rows = params.nValue,
         .columns = params.dValue,
         .dtype = nw::byte_dtype_of<T>,
         .src_stride = nw::make_option(params.srcNStride * row_bytes),
         .dst_stride = nw::make_option(params.dstDStride * size),
         .matrices = nw::make_option(params.ndNum),
         .src_matrix_stride = nw::make_option(params.srcNdMatrixStride * nw::FRACTAL_ROWS * row_bytes),
         .dst_matrix_stride = nw::make_option(params.dstNdMatrixStride * size)});
}

// Each row of the slice is an instruction.
template <typename T, template <typename> class Dst, template <typename> class Src>
void DataCopy(const Dst<T> &dst, const Src<T> &src, const SliceInfo dst_slices[], const SliceInfo src_slices[],
              uint32_t dimensions = 1)
{
    constexpr int64_t size = sizeof(T);
    int64_t bytes = src_slices[0].burstLen * nw::DATA_BLOCK_BYTES, row_count = 1;
    for (uint32_t i = 1; i < dimensions; i++)
        row_count *= nw::count_segments(src_slices[i], 1);
    for (int64_t row = 0; row < row_count; row++)
        nw::issue_bursts({dst, src}, {.dst = nw::find_slice_row(dst_slices, dimensions, row) * size,
                                      .src = nw::find_slice_row(src_slices, dimensions, row) * size,
                                      .bytes = bytes,
                                      .bursts = nw::make_option(nw::count_segments(src_slices[0], bytes / size)),
                                      .src_stride = nw::make_option(bytes + src_slices[0].stride * size),
                                      .dst_stride = nw::make_option(bytes + dst_slices[0].stride * size)});
}

template <typename T, uint8_t dimensions, const NdDmaConfig &config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const NdDmaParams<T, dimensions> &params)
{
    static_assert(dimensions <= nw::NW_MAX_COPY_DIMENSIONS, "NdDmaParams has at most 5 dimensions");
    if (nw::is_cube_core)
        return;
    constexpr int64_t size = sizeof(T);
    constexpr uint16_t before = config.loopLpSize, after = config.loopRpSize;
    constexpr bool pads_with_nearest = config.isNearestValueMode;
    const NdDmaLoopInfo<dimensions> &loops = params.loopInfo;
    nw::nw_nd_copy copy{.dst = nw::get_address(dst),
                        .src = nw::get_address(src),
                        .dtype = nw::byte_dtype_of<T>,
                        .dimension_count = dimensions,
                        .pads_with_nearest = pads_with_nearest,
                        .pad = nw::make_element(params.constantValue)};
    for (int i = 0; i < dimensions; i++)
        copy.dimensions[dimensions - 1 - i] = {
            loops.loopSize[i], before == NdDmaConfig::unsetPad ? loops.loopLpSize[i] : before,
            after == NdDmaConfig::unsetPad ? loops.loopRpSize[i] : after,
            nw::make_option(int64_t(loops.loopSrcStride[i]) * size), nw::make_option(loops.loopDstStride[i] * size)};
    nw::issue(nw::VECTOR_CORE | nw::TENSORS, nw::nw_issue_nd_copy, &copy);
}

inline void NdDmaDci()
{
    nw::issue(nw::VECTOR_CORE, nw::nw_issue_without_operands, nw::OP_DCI_NDDMA);
}

} // namespace AscendC
NW_END_API
