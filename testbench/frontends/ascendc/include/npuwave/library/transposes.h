// Changes of layout: of attention's heads, of a tensor's axes, and of the formats of 3-D convolutions.
#pragma once

#include "npuwave/layouts.h"
#include "npuwave/library/expressions.h"
#include "npuwave/library/tilings.h"

NW_BEGIN_API
namespace AscendC
{

using Te::Layout, Te::MakeLayout, Te::MakeShape, Te::MakeStride;

struct TransDataConfig {
    DataFormat srcFormat, dstFormat;
};
template <typename T, typename U> struct TransDataParams {
    T srcLayout;
    U dstLayout;
};

} // namespace AscendC

namespace nw::library
{

inline constexpr uint32_t FRACTAL_SIZE = NW_ASC_FRACTAL_COLUMNS;

// The axes are the batch, the head N, the sequence S, and D within a head; H is N and D together.
enum class head_layout { ND_BNSD, ND_BSND, ND_BSH, NZ_BNSD, NZ_BSND, NZ_BSH };

// An element at the start of the sequence, the stride along that, and how many more of its head are adjacent.
struct head_position {
    uint32_t index, stride, run_length;
};

inline head_position locate_head_element(head_layout layout, const uint32_t shape[4], uint32_t batch, uint32_t head,
                                         uint32_t column)
{
    auto pad = [](uint32_t count) { return AscendC::AlignUp(count, FRACTAL_SIZE); };
    uint32_t n = shape[1], s = shape[2], d = pad(shape[3]), h = pad(n * shape[3]);
    uint32_t merged = head * shape[3] + column, rest = shape[3] - column;
    auto in_fractals = [&](uint32_t start, uint32_t index, uint32_t height, uint32_t stride) {
        uint32_t lane = index % FRACTAL_SIZE;
        return head_position{start + (index - lane) * height + lane, stride,
                             rest < FRACTAL_SIZE - lane ? rest : FRACTAL_SIZE - lane};
    };
    switch (layout) {
    case head_layout::ND_BNSD:
        return {(batch * n + head) * s * d + column, d, rest};
    case head_layout::ND_BSND:
        return {(batch * s * n + head) * d + column, n * d, rest};
    case head_layout::ND_BSH:
        return {batch * s * h + merged, h, rest};
    case head_layout::NZ_BNSD:
        return in_fractals((batch * n + head) * d * pad(s), column, pad(s), FRACTAL_SIZE);
    case head_layout::NZ_BSND:
        return in_fractals(batch * s * d * pad(n) + head * FRACTAL_SIZE, column, pad(n), d * pad(n));
    default:
        return in_fractals(batch * h * pad(s), merged, pad(s), FRACTAL_SIZE);
    }
}

template <typename T>
void move_heads(tensor<T> dst, head_layout dst_layout, tensor<T> src, head_layout src_layout, const uint32_t shape[4])
{
    for (uint32_t batch = 0; batch < shape[0]; batch++)
        for (uint32_t head = 0; head < shape[1]; head++)
            for (uint32_t column = 0, count; column < shape[3]; column += count) {
                head_position to = locate_head_element(dst_layout, shape, batch, head, column);
                head_position from = locate_head_element(src_layout, shape, batch, head, column);
                count = to.run_length < from.run_length ? to.run_length : from.run_length;
                copy_rows(dst[to.index], to.stride, src[from.index], from.stride, shape[2], count);
            }
}

// `src` has `row_count` rows of `count` elements. Strides are in elements.
template <typename T>
void transpose_rows(tensor<T> dst, uint32_t dst_stride, tensor<T> src, uint32_t src_stride, uint32_t row_count,
                    uint32_t count)
{
    issue_transpose<bits_of<T>>(dst, dst_stride * sizeof(T), src, src_stride * sizeof(T), row_count, count);
}

template <typename T>
void permute_axes(tensor<T> dst, tensor<T> src, AscendC::TransposeType type, const uint32_t shape[4])
{
    using enum AscendC::TransposeType;
    using enum head_layout;
    uint32_t n = shape[1], h = shape[2], w = shape[3];
    check_assertion(w, "the tiling has no shape; fill it with GetTransposeTilingInfo");
    if (type >= TRANSPOSE_NZ2ND_0213 && type <= TRANSPOSE_NZ2NZ_012_WITHOUT_N) {
        const head_layout results[] = {ND_BSND, NZ_BSND, NZ_BNSD, ND_BNSD, ND_BSH, NZ_BSH};
        bool splits = type == TRANSPOSE_NZ2NZ_012_WITH_N || type == TRANSPOSE_NZ2ND_012_WITH_N;
        move_heads(dst, results[int(type) - int(TRANSPOSE_NZ2ND_0213)], src, splits ? NZ_BSH : NZ_BNSD, shape);
    } else if (type == TRANSPOSE_ND2ND_ONLY || type == TRANSPOSE_ND2ND_021) {
        for (uint32_t i = 0; i < n; i++)
            transpose_rows(dst[i * h * w], h, src[i * h * w], w, h, w);
    } else if (type == TRANSPOSE_ND2ND_102) {
        for (uint32_t i = 0; i < n; i++)
            copy_rows(dst[i * w], n * w, src[i * h * w], w, h, w);
    } else if (type == TRANSPOSE_ND2ND_210) {
        for (uint32_t i = 0; i < h; i++)
            transpose_rows(dst[i * n], h * n, src[i * w], h * w, n, w);
    } else {
        reject_unmodelled("this transposeType of Transpose");
    }
}

// Between NCDHW, whose planes of `area` elements are padded to blocks, and a format that has 16 channels innermost.
template <typename T>
void regroup_channels(const library_call &call, tensor<T> planar, tensor<T> grouped, bool is_to_grouped,
                      bool is_fractal, uint32_t n, uint32_t c, uint32_t d, uint32_t area)
{
    uint32_t plane = align_to_block<T>(area), group_count = AscendC::DivCeil(c, FRACTAL_SIZE);
    uint32_t padded_n = is_fractal ? AscendC::AlignUp(n, FRACTAL_SIZE) : n;
    uint32_t stride = is_fractal ? padded_n * FRACTAL_SIZE : FRACTAL_SIZE,
             batch_length = d * group_count * area * FRACTAL_SIZE;
    if (is_to_grouped && (padded_n != n || c % FRACTAL_SIZE)) {
        expression(call, 1, padded_n * batch_length).store(grouped, 0);
        order_vector_pipe();
    }
    for (uint32_t batch = 0; batch < n; batch++)
        for (uint32_t depth = 0; depth < d; depth++)
            for (uint32_t channel = 0; channel < c; channel += FRACTAL_SIZE) {
                uint32_t count = c - channel < FRACTAL_SIZE ? c - channel : FRACTAL_SIZE;
                auto planes = planar[((batch * c + channel) * d + depth) * plane];
                auto pixels = grouped[(depth * group_count + channel / FRACTAL_SIZE) * area * stride +
                                      batch * (is_fractal ? FRACTAL_SIZE : batch_length)];
                if (is_to_grouped)
                    transpose_rows(pixels, stride, planes, d * plane, count, area);
                else
                    transpose_rows(planes, d * plane, pixels, stride, area, count);
            }
}

} // namespace nw::library

namespace AscendC
{

#define NW_TRANSPOSE(name)                                                         \
    NW_LIBRARY_CALLS(name, (typename T), NW_UNARY_PARAMETERS,                      \
                     (TransposeType type, const ConfusionTransposeTiling &tiling), \
                     permute_axes(dst, src, type, tiling.shape))
NW_TRANSPOSE(Transpose)
NW_TRANSPOSE(ConfusionTranspose)

NW_LIBRARY_CALLS(TransData, (const TransDataConfig &config, typename T, typename U, typename S), NW_UNARY_PARAMETERS,
                 (const TransDataParams<U, S> &layouts), {
                     constexpr bool is_from_planar = config.srcFormat == DataFormat::NCDHW;
                     constexpr DataFormat grouped = is_from_planar ? config.dstFormat : config.srcFormat;
                     static_assert((is_from_planar || config.dstFormat == DataFormat::NCDHW) &&
                                       grouped > DataFormat::NCDHW,
                                   "TransData converts between NCDHW and either NDC1HWC0 or FRACTAL_Z_3D");
                     auto shape = std::get<!is_from_planar>(std::tie(layouts.srcLayout, layouts.dstLayout)).shape;
                     regroup_channels(call, is_from_planar ? src : dst, is_from_planar ? dst : src, is_from_planar,
                                      grouped == DataFormat::FRACTAL_Z_3D, std::get<0>(shape), std::get<1>(shape),
                                      std::get<2>(shape), std::get<3>(shape) * std::get<4>(shape));
                 })

} // namespace AscendC
NW_END_API
