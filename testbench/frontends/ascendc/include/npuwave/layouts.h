// The layouts of the tensor API: nested tuples of sizes and of strides, in elements.
#pragma once

#include "npuwave/standard.h"
#include "npuwave/transfers.h"

NW_BEGIN_API
namespace AscendC::Te
{

template <typename... Sizes> using Shape = Std::tuple<Sizes...>;
template <typename... Strides> using Stride = Std::tuple<Strides...>;
template <typename... Indices> using Coord = Std::tuple<Indices...>;

using _0 = Std::Int<0>;
using _1 = Std::Int<1>;
using _2 = Std::Int<2>;
using _4 = Std::Int<4>;
using _8 = Std::Int<8>;
using _16 = Std::Int<16>;
using _32 = Std::Int<32>;
using _64 = Std::Int<64>;
using _128 = Std::Int<128>;
using _256 = Std::Int<256>;
using _512 = Std::Int<512>;

#define NW_MAKE_TUPLE(name)                                             \
    template <typename... Values> constexpr auto name(Values... values) \
    {                                                                   \
        return Std::tuple<Values...>(values...);                        \
    }
NW_MAKE_TUPLE(MakeShape)
NW_MAKE_TUPLE(MakeStride)
NW_MAKE_TUPLE(MakeCoord)
#undef NW_MAKE_TUPLE

} // namespace AscendC::Te

namespace nw
{

template <typename T> inline constexpr bool is_tuple = false;
template <typename... Elements> inline constexpr bool is_tuple<std::tuple<Elements...>> = true;
template <typename T> inline constexpr size_t rank_of = 1;
template <typename... Elements> inline constexpr size_t rank_of<std::tuple<Elements...>> = sizeof...(Elements);

template <typename Function, size_t... indices>
constexpr auto apply_to_indices(Function function, std::index_sequence<indices...>)
{
    return function(AscendC::Std::Int<indices>()...);
}

// Calls `function` with a constant for each index of `Tuple`.
template <typename Tuple, typename Function> constexpr auto apply_to_indices(Function function)
{
    return apply_to_indices(function, std::make_index_sequence<rank_of<Tuple>>());
}

template <size_t... path, typename T> constexpr auto get_nested(const T &value);

template <size_t first, size_t... rest, typename T> constexpr auto get_descendant(const T &value)
{
    return get_nested<rest...>(std::get<first>(value));
}

template <size_t... path, typename T> constexpr auto get_nested(const T &value)
{
    if constexpr (sizeof...(path) == 0)
        return value;
    else
        return get_descendant<path...>(value);
}

// All of `tuple` for no index, an element for one, and otherwise a tuple of those.
template <size_t... indices, typename T> constexpr auto select_elements(const T &tuple)
{
    if constexpr (sizeof...(indices) < 2)
        return get_nested<indices...>(tuple);
    else
        return std::make_tuple(std::get<indices>(tuple)...);
}

template <typename S> constexpr int64_t count_elements(const S &shape)
{
    if constexpr (is_tuple<S>)
        return apply_to_indices<S>([&](auto... i) { return (count_elements(std::get<i>(shape)) * ... * int64_t(1)); });
    else
        return int64_t(shape);
}

// An integer index into a nested dimension counts its first part fastest.
template <size_t first = 0, typename C, typename S, typename D>
constexpr int64_t compute_offset(const C &coordinate, const S &shape, const D &stride)
{
    if constexpr (is_tuple<C>) {
        static_assert(rank_of<C> == rank_of<S>, "the coordinate and the shape must have the same rank");
        return apply_to_indices<C>([&](auto... i) {
            return (compute_offset(std::get<i>(coordinate), std::get<i>(shape), std::get<i>(stride)) + ...);
        });
    } else if constexpr (!is_tuple<S>) {
        return int64_t(coordinate) * int64_t(stride);
    } else if constexpr (first + 1 == rank_of<S>) {
        return compute_offset(coordinate, std::get<first>(shape), std::get<first>(stride));
    } else {
        uint64_t size = count_elements(std::get<first>(shape));
        return compute_offset(uint64_t(coordinate) % size, std::get<first>(shape), std::get<first>(stride)) +
               compute_offset<first + 1>(uint64_t(coordinate) / size, shape, stride);
    }
}

// The part of `shape` from `coordinate` on, of at most `size`. A dimension of fractals keeps whole ones.
template <typename C, typename S, typename Size>
constexpr auto slice_shape(const C &coordinate, const S &shape, const Size &size)
{
    if constexpr (is_tuple<C>) {
        return apply_to_indices<C>([&](auto... i) {
            return std::make_tuple(slice_shape(std::get<i>(coordinate), std::get<i>(shape), std::get<i>(size))...);
        });
    } else {
        int64_t count = AscendC::Std::min(count_elements(shape) - int64_t(coordinate), count_elements(size));
        if constexpr (is_tuple<S>)
            return std::make_tuple(std::get<0>(shape), AscendC::Std::ceil_division(count, int64_t(std::get<0>(shape))));
        else
            return count;
    }
}

// Row-major strides, of which the last is `unit`.
template <typename S> constexpr auto make_packed_stride(const S &shape, int64_t unit = 1)
{
    if constexpr (is_tuple<S>)
        return apply_to_indices<S>([&](auto... i) {
            auto count_later_elements = [&](size_t index) {
                return ((i > index ? count_elements(std::get<i>(shape)) : 1) * ...);
            };
            return std::make_tuple(make_packed_stride(std::get<i>(shape), unit * count_later_elements(i))...);
        });
    else
        return unit;
}

template <typename S, typename D> constexpr int64_t compute_capacity(const S &shape, const D &stride)
{
    int64_t capacity = 0;
    if constexpr (is_tuple<S>)
        apply_to_indices<S>([&](auto... i) {
            ((capacity = AscendC::Std::max(capacity, compute_capacity(std::get<i>(shape), std::get<i>(stride)))), ...);
        });
    else
        capacity = int64_t(shape) * int64_t(stride);
    return capacity;
}

} // namespace nw

namespace AscendC::Te
{

template <typename ShapeType, typename StrideType, typename Info = Std::tuple<Std::ignore_t, Std::ignore_t>>
struct Layout {
    static constexpr int rank = nw::rank_of<ShapeType>;
    using pattern = std::tuple_element_t<0, Info>;

    template <size_t... indices> constexpr auto Shape() const
    {
        return nw::select_elements<indices...>(shape);
    }
    template <size_t... indices> constexpr auto Stride() const
    {
        return nw::select_elements<indices...>(stride);
    }
    template <size_t... indices> constexpr int64_t Size() const
    {
        return nw::count_elements(Shape<indices...>());
    }
    template <size_t... indices> constexpr int64_t Capacity() const
    {
        return nw::compute_capacity(Shape<indices...>(), Stride<indices...>());
    }
    template <size_t... indices> constexpr size_t Rank() const
    {
        return nw::rank_of<decltype(Shape<indices...>())>;
    }
    template <typename Coordinate> constexpr int64_t operator()(const Coordinate &coordinate) const
    {
        return nw::compute_offset(coordinate, shape, stride);
    }
    // With the same pattern.
    template <typename S, typename D> static constexpr Layout<S, D, Info> rebuild(const S &shape, const D &stride)
    {
        return {shape, stride};
    }

    ShapeType shape;
    StrideType stride;
};

template <typename T> using GetLayoutPattern = typename Std::remove_cvref_t<T>::pattern;

template <typename S, typename D> constexpr Layout<S, D> MakeLayout(const S &shape, const D &stride)
{
    return {shape, stride};
}

template <typename S> constexpr auto MakeLayout(const S &shape)
{
    return MakeLayout(shape, nw::make_packed_stride(shape));
}

template <typename Pattern, typename Trait, typename S, typename D>
constexpr Layout<S, D, Std::tuple<Pattern, Trait>> MakePatternLayout(const S &shape, const D &stride)
{
    return {shape, stride};
}

#define NW_LAYOUT_FUNCTION(name, result)                                                                \
    template <size_t... indices, typename... Parts> constexpr auto name(const Layout<Parts...> &layout) \
    {                                                                                                   \
        return result;                                                                                  \
    }
NW_LAYOUT_FUNCTION(GetShape, layout.template Shape<indices...>())
NW_LAYOUT_FUNCTION(GetStride, layout.template Stride<indices...>())
NW_LAYOUT_FUNCTION(Size, layout.template Size<indices...>())
NW_LAYOUT_FUNCTION(Capacity, layout.template Capacity<indices...>())
NW_LAYOUT_FUNCTION(Rank, layout.template Rank<indices...>())
NW_LAYOUT_FUNCTION(Select, MakeLayout(GetShape<indices...>(layout), GetStride<indices...>(layout)))
NW_LAYOUT_FUNCTION(Get, MakeLayout(nw::get_nested<indices...>(layout.shape), nw::get_nested<indices...>(layout.stride)))
NW_LAYOUT_FUNCTION(Coshape, Select<indices...>(layout)(Size<indices...>(layout) - 1) + 1)
NW_LAYOUT_FUNCTION(Cosize, Coshape<indices...>(layout))
#undef NW_LAYOUT_FUNCTION

template <size_t... indices, typename... Elements> constexpr auto Get(const Std::tuple<Elements...> &tuple)
{
    return nw::get_nested<indices...>(tuple);
}

} // namespace AscendC::Te

namespace nw
{

template <bool is_kept, typename T> constexpr auto wrap_if_kept(const T &value)
{
    if constexpr (is_kept)
        return std::tuple<T>(value);
    else
        return std::tuple<>();
}

template <typename T> inline constexpr bool may_be_one = std::is_integral_v<T>;
template <typename T, T value> inline constexpr bool may_be_one<std::integral_constant<T, value>> = value == 1;

// `tuple` without its elements at `indices` whose size in the shape `S` may be 1.
template <typename S, size_t... indices, typename T> constexpr auto remove_dimensions(const T &tuple)
{
    auto rest = apply_to_indices<T>([&](auto... i) {
        constexpr uint64_t mask = ((uint64_t(may_be_one<std::tuple_element_t<indices, S>>) << indices) | ...);
        return std::tuple_cat(wrap_if_kept<!(mask >> i & 1)>(std::get<i>(tuple))...);
    });
    if constexpr (rank_of<decltype(rest)> == 1 && is_tuple<std::tuple_element_t<0, decltype(rest)>>)
        return std::get<0>(rest);
    else
        return rest;
}

} // namespace nw

namespace AscendC::Te
{

template <size_t... indices, typename S, typename... Parts> constexpr auto Squeeze(const Layout<S, Parts...> &layout)
{
    return layout.rebuild(nw::remove_dimensions<S, indices...>(layout.shape),
                          nw::remove_dimensions<S, indices...>(layout.stride));
}

} // namespace AscendC::Te
NW_END_API
