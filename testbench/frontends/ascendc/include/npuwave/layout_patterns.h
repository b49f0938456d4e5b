// MakeFrameLayout: the standard layouts of matrices and feature maps.
#pragma once

#include "npuwave/layouts.h"

NW_BEGIN_API
namespace nw
{

// In the order of their transposes: each of an even value is followed by its own.
enum class matrix_format { ND, DN, NZ, ZN, ZZ, NN, PAIRED_DN, PAIRED_ND };

constexpr matrix_format transpose_format(matrix_format format)
{
    return matrix_format(int(format) ^ 1);
}

// `has_fractals` gives each dimension an inner and an outer part.
template <matrix_format in_format, bool in_has_fractals = true> struct matrix_pattern {
    static constexpr matrix_format format = in_format;
    static constexpr bool has_fractals = in_has_fractals;
};

struct feature_map_pattern {
};

} // namespace nw

namespace AscendC::Te
{

// clang-format off
struct NDLayoutPtn : nw::matrix_pattern<nw::matrix_format::ND, false> {};
struct DNLayoutPtn : nw::matrix_pattern<nw::matrix_format::DN, false> {};
struct NDExtLayoutPtn : nw::matrix_pattern<nw::matrix_format::ND> {};
struct DNExtLayoutPtn : nw::matrix_pattern<nw::matrix_format::DN> {};
struct NZLayoutPtn : nw::matrix_pattern<nw::matrix_format::NZ> {};
struct ZNLayoutPtn : nw::matrix_pattern<nw::matrix_format::ZN> {};
struct ZZLayoutPtn : nw::matrix_pattern<nw::matrix_format::ZZ> {};
struct NNLayoutPtn : nw::matrix_pattern<nw::matrix_format::NN> {};
struct ScaleANDLayoutPtn : nw::matrix_pattern<nw::matrix_format::ND> {};
struct ScaleBDNLayoutPtn : nw::matrix_pattern<nw::matrix_format::DN> {};
struct ScaleADNLayoutPtn : nw::matrix_pattern<nw::matrix_format::PAIRED_DN> {};
struct ScaleBNDLayoutPtn : nw::matrix_pattern<nw::matrix_format::PAIRED_ND> {};
struct NCHWLayoutPtn : nw::feature_map_pattern {};
struct NHWCLayoutPtn : nw::feature_map_pattern {};
struct NC1HWC0LayoutPtn : nw::feature_map_pattern {};
// clang-format on

template <typename T> inline constexpr size_t C0_ELEMENT = std::is_same_v<T, fp8_e8m0_t> ? 2 : nw::fractal_width<T>;

template <typename T, typename Width> struct LayoutTrait {
    static constexpr Width C0_ELEMENT{};
};
template <typename T = half> using LayoutTraitDefault = LayoutTrait<T, Std::Int<C0_ELEMENT<T>>>;

} // namespace AscendC::Te

namespace nw
{

// C0 for an element type, a constant or a trait.
template <typename T, typename = void> inline constexpr size_t block_width_of = AscendC::Te::C0_ELEMENT<T>;
template <typename T> inline constexpr size_t block_width_of<T, std::void_t<decltype(T::value)>> = T::value;
template <typename T> inline constexpr size_t block_width_of<T, std::enable_if_t<(T::C0_ELEMENT > 0)>> = T::C0_ELEMENT;

template <typename A, typename B> constexpr auto swap_elements(const std::tuple<A, B> &pair)
{
    return std::make_tuple(std::get<1>(pair), std::get<0>(pair));
}

template <matrix_format format, bool has_fractals, size_t width>
constexpr auto make_matrix_layout(int64_t rows, int64_t columns)
{
    using namespace AscendC::Te;
    using Width = AscendC::Std::Int<width>;
    using FractalSize = AscendC::Std::Int<16 * width>;
    if constexpr (int(format) % 2) {
        auto layout = make_matrix_layout<transpose_format(format), has_fractals, width>(columns, rows);
        return MakeLayout(swap_elements(layout.shape), swap_elements(layout.stride));
    } else if constexpr (!has_fractals) {
        return MakeLayout(MakeShape(rows, columns), MakeStride(columns, _1()));
    } else if constexpr (format == matrix_format::ND) {
        return MakeLayout(MakeShape(MakeShape(_1(), rows), MakeShape(_1(), columns)),
                          MakeStride(MakeStride(_0(), columns), MakeStride(_0(), _1())));
    } else if constexpr (format == matrix_format::PAIRED_DN) {
        return MakeLayout(MakeShape(MakeShape(_1(), rows), MakeShape(_2(), columns / 2)),
                          MakeStride(MakeStride(_0(), _2()), MakeStride(_1(), 2 * rows)));
    } else {
        int64_t band_count = (uint64_t(rows) + 15) / 16, block_count = (uint64_t(columns) + width - 1) / width;
        auto shape = MakeShape(MakeShape(_16(), band_count), MakeShape(Width(), block_count));
        if constexpr (format == matrix_format::NZ)
            return MakeLayout(shape, MakeStride(MakeStride(Width(), FractalSize()),
                                                MakeStride(_1(), band_count * int64_t(FractalSize()))));
        else
            return MakeLayout(shape, MakeStride(MakeStride(Width(), block_count * int64_t(FractalSize())),
                                                MakeStride(_1(), FractalSize())));
    }
}

template <matrix_format format, bool has_fractals, size_t width>
constexpr auto make_matrix_layout(int64_t matrix_count, int64_t rows, int64_t columns)
{
    using namespace AscendC::Te;
    auto matrix = make_matrix_layout<format, has_fractals, width>(rows, columns);
    return MakeLayout(MakeShape(matrix_count, matrix.shape), MakeStride(matrix.Size(), matrix.stride));
}

} // namespace nw

namespace AscendC::Te
{

template <typename Pattern, size_t width = std::is_same_v<Pattern, NNLayoutPtn> ? 2 : 16, typename... Sizes>
constexpr auto MakeFrameLayout(Sizes... sizes)
{
    auto layout = [&] {
        if constexpr (std::is_base_of_v<nw::feature_map_pattern, Pattern>)
            return MakeLayout(MakeShape(int64_t(sizes)...));
        else
            return nw::make_matrix_layout<Pattern::format, Pattern::has_fractals, width>(int64_t(sizes)...);
    }();
    return MakePatternLayout<Pattern, LayoutTrait<Std::ignore_t, Std::Int<width>>>(layout.shape, layout.stride);
}

template <typename Pattern, typename Trait, typename... Sizes> constexpr auto MakeFrameLayout(Sizes... sizes)
{
    return MakeFrameLayout<Pattern, nw::block_width_of<Trait>>(sizes...);
}

} // namespace AscendC::Te
NW_END_API
