// LoadData in its forms, and Fill: the calls that put the cube's operands in L1, L0A and L0B.
#pragma once

#include "npuwave/transfers.h"

NW_BEGIN_API
namespace AscendC
{

struct LoadData2DParams {
    constexpr LoadData2DParams() = default;
    constexpr LoadData2DParams(uint16_t first, uint8_t count, uint16_t src_stride, uint8_t stream_id, uint16_t dst_gap,
                               bool transpose, uint8_t descends)
        : startIndex(first), repeatTimes(count), srcStride(src_stride), sid(stream_id), dstGap(dst_gap),
          ifTranspose(transpose), addrMode(descends)
    {
    }

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
    constexpr LoadData2DParamsV2() = default;
    constexpr LoadData2DParamsV2(uint32_t first_band, uint32_t first_block, uint16_t bands, uint16_t blocks,
                                 int32_t src_stride, uint16_t dst_stride, bool transpose, uint8_t stream_id)
        : mStartPosition(first_band), kStartPosition(first_block), mStep(bands), kStep(blocks), srcStride(src_stride),
          dstStride(dst_stride), ifTranspose(transpose), sid(stream_id)
    {
    }

    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

struct LoadData2DMxParams {
    constexpr LoadData2DMxParams() = default;
    constexpr LoadData2DMxParams(uint16_t first_band, uint16_t first_block, uint8_t bands, uint8_t blocks,
                                 uint16_t src_stride, uint16_t dst_stride)
        : xStartPosition(first_band), yStartPosition(first_block), xStep(bands), yStep(blocks), srcStride(src_stride),
          dstStride(dst_stride)
    {
    }

    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};

struct LoadData2dTransposeParams {
    constexpr LoadData2dTransposeParams() = default;
    constexpr LoadData2dTransposeParams(uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap,
                                        uint16_t dst_fractal_gap, uint8_t descends = 0)
        : startIndex(first), repeatTimes(count), srcStride(src_stride), dstGap(dst_gap), dstFracGap(dst_fractal_gap),
          addrMode(descends)
    {
    }

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};

// Its startIndex and srcStride count fractals, not squares.
struct LoadData2dTransposeParamsV2 : LoadData2dTransposeParams {
    constexpr LoadData2dTransposeParamsV2() = default;
    constexpr LoadData2dTransposeParamsV2(uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap,
                                          uint16_t dst_fractal_gap, uint16_t src_fractal_gap, uint8_t descends = 0)
        : LoadData2dTransposeParams(first, count, src_stride, dst_gap, dst_fractal_gap, descends),
          srcFracGap(src_fractal_gap)
    {
    }

    uint16_t srcFracGap = 0;
};

template <typename T> struct InitConstValueParams {
    constexpr InitConstValueParams() = default;
    constexpr InitConstValueParams(uint16_t count, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(count), blockNum(blocks), dstGap(gap), initValue(value)
    {
    }

    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue{};
};

} // namespace AscendC

namespace nw
{

// `src_unit` is the bytes that startIndex and srcStride count.
template <typename T>
void issue_square_load(const transfer &sides, const AscendC::LoadData2dTransposeParams &params, int64_t src_unit,
                       int64_t src_fractal_gap = 0)
{
    if (!is_cube_core)
        return;
    nw_square_load load{.dst = sides.dst.get_address(),
                        .src = sides.src.get_address() + params.startIndex * src_unit,
                        .squares = params.repeatTimes,
                        .dtype = dtype_of<T>,
                        .src_stride = make_option(params.srcStride * (params.addrMode ? -src_unit : src_unit)),
                        .dst_stride = make_option((params.dstGap + 1) * FRACTAL_BYTES),
                        .src_fractal_stride = make_option((src_fractal_gap + 1) * FRACTAL_BYTES),
                        .dst_fractal_stride = make_option((params.dstFracGap + 1) * FRACTAL_BYTES)};
    issue(CUBE_CORE, nw_issue_square_load, &load);
}

} // namespace nw

namespace AscendC
{

template <typename T, template <typename> class Src>
void LoadData(const LocalTensor<T> &dst, const Src<T> &src, const LoadData2DParams &params)
{
    nw::transfer sides{dst, src};
    if (params.ifTranspose && sides.src.memory != nw::SPACE_GM) {
        if (sizeof(T) != 2)
            nw::reject_unmodelled("ifTranspose in LoadData2DParams for elements that are not of 16 bits");
        return nw::issue_square_load<T>(
            sides, {params.startIndex, params.repeatTimes, params.srcStride, params.dstGap, 0, params.addrMode},
            nw::FRACTAL_BYTES);
    }
    // Only the stride between matrices may be negative, so in descending order each fractal is one.
    int64_t src_stride = params.srcStride * nw::FRACTAL_BYTES, dst_stride = (params.dstGap + 1) * nw::FRACTAL_BYTES;
    nw::issue_matrix_copy(sides, nw::OP_LOAD_2D,
                          {.src = params.startIndex * nw::FRACTAL_BYTES,
                           .rows = nw::FRACTAL_ROWS,
                           .columns = (params.addrMode ? 1 : params.repeatTimes) * nw::fractal_width<T>,
                           .dtype = nw::dtype_of<T>,
                           .src_stride = nw::make_option(src_stride),
                           .dst_stride = nw::make_option(dst_stride),
                           .matrices = nw::make_option(params.addrMode ? params.repeatTimes : 1),
                           .src_matrix_stride = nw::make_option(-src_stride),
                           .dst_matrix_stride = nw::make_option(dst_stride)});
}

template <typename T, template <typename> class Src>
void LoadData(const LocalTensor<T> &dst, const Src<T> &src, const LoadData2DParamsV2 &params)
{
    nw::transfer sides{dst, src};
    if (params.srcStride < 0)
        nw::reject_unmodelled("a negative srcStride in LoadData2DParamsV2");
    int64_t first_fractal = int64_t(params.kStartPosition) * params.srcStride + params.mStartPosition;
    nw::issue_matrix_copy(sides, nw::OP_LOAD_2D,
                          {.src = first_fractal * nw::FRACTAL_BYTES,
                           .rows = params.mStep * nw::FRACTAL_ROWS,
                           .columns = params.kStep * nw::fractal_width<T>,
                           .dtype = nw::dtype_of<T>,
                           .src_stride = nw::make_option(params.srcStride * nw::FRACTAL_BYTES),
                           .dst_stride = nw::make_option(params.dstStride * nw::FRACTAL_BYTES),
                           .transpose = params.ifTranspose && sides.src.memory != nw::SPACE_GM});
}

template <typename T, typename U>
void LoadData(const LocalTensor<U> &dst, const LocalTensor<T> &src, const LocalTensor<fp8_e8m0_t> &scales,
              const LoadData2DParamsV2 &params, const LoadData2DMxParams &scale_params)
{
    constexpr int64_t columns_per_block = 64; // a block has two scales for each of 16 rows
    int64_t first_block = int64_t(scale_params.xStartPosition) * scale_params.srcStride + scale_params.yStartPosition;
    LoadData(dst.template ReinterpretCast<T>(), src, params);
    nw::issue_matrix_copy({dst, scales}, nw::OP_LOAD_SCALES,
                          {.src = first_block * nw::DATA_BLOCK_BYTES,
                           .rows = scale_params.xStep * nw::FRACTAL_ROWS,
                           .columns = scale_params.yStep * columns_per_block,
                           .dtype = nw::DTYPE_E8M0,
                           .src_stride = nw::make_option(scale_params.srcStride * nw::DATA_BLOCK_BYTES),
                           .dst_stride = nw::make_option(scale_params.dstStride * nw::DATA_BLOCK_BYTES)});
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                           const LoadData2dTransposeParams &params)
{
    constexpr int64_t fractals_per_square = nw::has_4_bits<T>() ? 4 : sizeof(T) == 2 ? 1 : 2;
    nw::issue_square_load<T>({dst, src}, params, fractals_per_square * nw::FRACTAL_BYTES);
}

#if NW_ASC_ARCHITECTURE == 3510
template <typename T>
void LoadDataWithTranspose(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                           const LoadData2dTransposeParamsV2 &params)
{
    if (sizeof(T) == 4)
        nw::reject_unmodelled("LoadData2dTransposeParamsV2 for elements of 32 bits");
    nw::issue_square_load<T>({dst, src}, params, nw::FRACTAL_BYTES, params.srcFracGap);
}
#endif

template <typename T, typename U = T> void Fill(const LocalTensor<T> &dst, const InitConstValueParams<U> &params)
{
    static_assert(std::is_same_v<T, U>, "initValue must have the type of the tensor's elements");
    int64_t unit = nw::get_space(dst.position) == nw::SPACE_L1 ? nw::DATA_BLOCK_BYTES : nw::FRACTAL_BYTES;
    nw::nw_constant_fill fill{.dst = nw::get_address(dst),
                              .bytes = params.blockNum * unit,
                              .bursts = nw::make_option(params.repeatTimes),
                              .dst_stride = nw::make_option((params.blockNum + params.dstGap) * unit),
                              .dtype = nw::dtype_of<T>,
                              .value = nw::get_element_bits(params.initValue)};
    nw::issue(nw::CUBE_CORE, nw::nw_issue_constant_fill, &fill);
}

template <typename T, typename U = T>
void InitConstValue(const LocalTensor<T> &dst, const InitConstValueParams<U> &params)
{
    Fill(dst, params);
}

} // namespace AscendC
NW_END_API
