// The LoadData that expands the windows of a convolution (im2col), and the state that it reads.
#pragma once

#include "npuwave/transfers.h"

NW_BEGIN_API
namespace AscendC
{

template <typename T> struct LoadData3DParamsV2 {
    constexpr LoadData3DParamsV2() = default;
    constexpr LoadData3DParamsV2(const uint8_t pads[4], uint16_t height, uint16_t width, uint16_t channels,
                                 uint16_t columns, uint16_t rows, uint16_t first_column, uint16_t first_row,
                                 uint8_t stride_x, uint8_t stride_y, uint8_t kernel_width, uint8_t kernel_height,
                                 uint8_t dilation_x, uint8_t dilation_y, bool transpose, bool has_small_k, T pad,
                                 bool is_wide = false, bool is_tall = false, bool uses_right_map = false)
        : padList{pads[0], pads[1], pads[2], pads[3]}, l1H(height), l1W(width), channelSize(channels),
          kExtension(columns), mExtension(rows), kStartPt(first_column), mStartPt(first_row), strideW(stride_x),
          strideH(stride_y), filterW(kernel_width), filterH(kernel_height), dilationFilterW(dilation_x),
          dilationFilterH(dilation_y), enTranspose(transpose), enSmallK(has_small_k), padValue(pad),
          filterSizeW(is_wide), filterSizeH(is_tall), fMatrixCtrl(uses_right_map)
    {
    }

    uint8_t padList[4] = {}; // left, right, top, bottom
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue{};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

struct LoadData3DParamsV2Pro {
    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0;                // from bit 0, 16 bits each: kExtension, mExtension, kStartPt, mStartPt
    uint64_t filterConfig = 0x10101010101; // 8 bits each: strideW to dilationFilterH
};

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true, isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

struct LoadDataRepeatParam {
    constexpr LoadDataRepeatParam() = default;
    constexpr LoadDataRepeatParam(uint16_t stride, uint8_t count, uint8_t mode, uint16_t dst_stride = 0)
        : repeatStride(stride), repeatTime(count), repeatMode(mode), dstStride(dst_stride)
    {
    }

    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
    uint16_t dstStride = 0;
};
using LoadDataRepeatParamWithStride = LoadDataRepeatParam;

} // namespace AscendC

namespace nw
{

template <bool is_right> struct feature_map {
    uint16_t height, width;
    uint8_t pad_left, pad_right, pad_top, pad_bottom;
};

struct window_pad {
    uint64_t bits;
};

template <bool is_right> void apply_feature_map(nw_window_load &load)
{
    const feature_map<is_right> &map = get_configuration<feature_map<is_right>>();
    load.height = map.height;
    load.width = map.width;
    load.pad_left = map.pad_left;
    load.pad_right = map.pad_right;
    load.pad_top = map.pad_top;
    load.pad_bottom = map.pad_bottom;
}

// Repeats that adjoin are one larger load.
inline void apply_repeats(nw_window_load &load, int64_t block_columns, bool needs_dst_stride)
{
    const auto &repeats = get_configuration<AscendC::LoadDataRepeatParam>();
    int64_t &extent = repeats.repeatMode ? load.columns : load.rows;
    if (repeats.repeatTime > 1 && repeats.repeatStride * (repeats.repeatMode ? block_columns : FRACTAL_ROWS) != extent)
        reject_unmodelled("a repeatStride of LoadData that differs from its mExtension or kExtension");
    extent *= repeats.repeatTime;
    load.dst_stride = {repeats.dstStride * FRACTAL_BYTES, is_3510 && (needs_dst_stride || repeats.dstStride)};
}

} // namespace nw

namespace AscendC
{

inline void SetFmatrix(uint16_t height, uint16_t width, const uint8_t pads[4], const FmatrixMode &mode)
{
    if (mode == FmatrixMode::FMATRIX_RIGHT)
        nw::set_configuration(nw::feature_map<true>{height, width, pads[0], pads[1], pads[2], pads[3]});
    else
        nw::set_configuration(nw::feature_map<false>{height, width, pads[0], pads[1], pads[2], pads[3]});
}

template <typename T> void SetLoadDataPaddingValue(T value)
{
    nw::set_configuration(nw::window_pad{nw::get_element_bits(value)});
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam &repeats)
{
    nw::set_configuration(repeats);
}

inline void SetLoadDataBoundary(uint32_t boundary)
{
    if (boundary)
        nw::reject_unmodelled("SetLoadDataBoundary with a boundary other than 0");
}

} // namespace AscendC

namespace nw
{

template <typename T, bool sets_map, bool sets_pad>
void issue_window_load(const AscendC::LocalTensor<T> &dst, const AscendC::LocalTensor<T> &src,
                       const AscendC::LoadData3DParamsV2<T> &params, bool needs_dst_stride)
{
    if (!is_cube_core)
        return;
    if (params.enSmallK)
        reject_unmodelled("enSmallK");
    if (sets_map)
        AscendC::SetFmatrix(params.l1H, params.l1W, params.padList, AscendC::FmatrixMode::FMATRIX_LEFT);
    if (sets_pad)
        AscendC::SetLoadDataPaddingValue(params.padValue);
    nw_window_load load{.dst = get_address(dst),
                        .src = get_address(src),
                        .dtype = dtype_of<T>,
                        .channels = params.channelSize,
                        .kernel_height = params.filterH + 256 * params.filterSizeH,
                        .kernel_width = params.filterW + 256 * params.filterSizeW,
                        .stride_y = params.strideH,
                        .stride_x = params.strideW,
                        .dilation_y = params.dilationFilterH,
                        .dilation_x = params.dilationFilterW,
                        .pad = get_configuration<window_pad>().bits,
                        .first_row = params.mStartPt,
                        .first_column = params.kStartPt,
                        .rows = params.mExtension,
                        .columns = params.kExtension,
                        .transpose = params.enTranspose};
    params.fMatrixCtrl ? apply_feature_map<true>(load) : apply_feature_map<false>(load);
    apply_repeats(load, fractal_width<T>, needs_dst_stride);
    issue(CUBE_CORE, nw_issue_window_load, &load);
}

} // namespace nw

namespace AscendC
{

template <typename T, const IsResetLoad3dConfig &config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T>
void LoadData(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LoadData3DParamsV2<U> &params)
{
    nw::issue_window_load<T, config.isSetFMatrix, config.isSetPadding>(dst, src, params, false);
}

// `Params` keeps a braced list, which is one of the other forms, from matching this aggregate.
template <typename T, typename Params>
std::enable_if_t<std::is_same_v<Params, LoadData3DParamsV2Pro>>
LoadData(const LocalTensor<T> &dst, const LocalTensor<T> &src, const Params &params)
{
    constexpr uint8_t no_pads[4] = {};
    uint64_t extents = params.extConfig, kernel = params.filterConfig;
    LoadData3DParamsV2<T> unpacked(no_pads, 0, 0, params.channelSize, extents, extents >> 16, extents >> 32,
                                   extents >> 48, kernel, kernel >> 8, kernel >> 16, kernel >> 24, kernel >> 32,
                                   kernel >> 40, params.enTranspose, params.enSmallK, T{}, params.filterSizeW,
                                   params.filterSizeH, params.fMatrixCtrl);
    nw::issue_window_load<T, false, false>(dst, src, unpacked, false);
}

#if NW_ASC_ARCHITECTURE == 3510
inline void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride &repeats)
{
    nw::set_configuration(repeats);
}

template <typename T, const IsResetLoad3dConfig &config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T>
void LoadDataWithStride(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LoadData3DParamsV2<U> &params)
{
    nw::issue_window_load<T, config.isSetFMatrix, config.isSetPadding>(dst, src, params, true);
}
#endif

} // namespace AscendC
NW_END_API
