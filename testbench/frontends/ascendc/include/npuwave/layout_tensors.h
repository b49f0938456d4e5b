// The pointers and tensors of the tensor API.
#pragma once

#include "npuwave/layout_patterns.h"

NW_BEGIN_API
namespace AscendC::Te
{

using AscendC::CacheMode;

// The address of a scale is a 16th of that of its operand.
namespace Location
{
// clang-format off
struct GM {}; struct UB {}; struct L1 {}; struct L0A {}; struct L0B {}; struct L0C {};
struct BIAS {}; struct FIXBUF {}; struct L0ScaleA {}; struct L0ScaleB {};
// clang-format on
} // namespace Location

// A pointer's type does not have its memory here, so `Hardware` may be ignore_t. A copy knows the memories of its
// route.
template <typename Hardware, typename Pointer> struct HardwareMemPtr {
    using valueType = std::remove_pointer_t<Pointer>;

    constexpr Pointer Get() const
    {
        return pointer;
    }
    constexpr HardwareMemPtr operator+(int64_t count) const
    {
        return {pointer + (nw::has_4_bits<valueType>() ? count / 2 : count)};
    }

    Pointer pointer;
};

template <typename Hardware, typename T, typename Address> constexpr auto MakeMemPtr(Address address)
{
    return HardwareMemPtr<Hardware, T *>{(T *)address};
}

template <typename Hardware = Std::ignore_t, int = 0, typename T> constexpr auto MakeMemPtr(T *pointer)
{
    return HardwareMemPtr<Hardware, T *>{pointer};
}

template <typename Hardware = Std::ignore_t, int = 0, typename Old, typename Pointer>
constexpr auto MakeMemPtr(HardwareMemPtr<Old, Pointer> iterator)
{
    return HardwareMemPtr<std::conditional_t<std::is_same_v<Hardware, Std::ignore_t>, Old, Hardware>, Pointer>{
        iterator.pointer};
}

} // namespace AscendC::Te

namespace nw
{

template <typename Iterator, typename LayoutType> struct layout_tensor {
    using iterator = Iterator;
    using elementType = typename Iterator::valueType;
    using valueType = std::remove_cv_t<elementType>;
    using layoutType = LayoutType;
    static constexpr int rank = LayoutType::rank;

    constexpr const layout_tensor &Tensor() const
    {
        return *this;
    }
    constexpr const LayoutType &Layout() const
    {
        return layout;
    }
    constexpr Iterator Data() const
    {
        return data;
    }
    constexpr auto Shape() const
    {
        return layout.shape;
    }
    constexpr auto Stride() const
    {
        return layout.stride;
    }
    constexpr int64_t Size() const
    {
        return layout.Size();
    }
    constexpr int64_t Capacity() const
    {
        return layout.Capacity();
    }
    constexpr void SetL2CacheHint(AscendC::CacheMode mode)
    {
        cache_mode = mode;
    }
    template <typename Coordinate> element_reference<elementType> operator[](const Coordinate &coordinate) const
    {
        return {(data + layout(coordinate)).pointer};
    }
    template <typename... Indices> constexpr auto operator()(const std::tuple<Indices...> &coordinate) const
    {
        return Slice(coordinate, layout.shape);
    }
    template <typename First, typename Second, typename... Rest>
    constexpr auto operator()(First first, Second second, Rest... rest) const
    {
        return (*this)(std::make_tuple(first, second, rest...));
    }
    // `size` is a shape or a layout.
    template <typename Coordinate, typename Extent>
    constexpr auto Slice(const Coordinate &coordinate, const Extent &size) const
    {
        if constexpr (is_tuple<Extent>)
            return rebuild(layout(coordinate),
                           layout.rebuild(slice_shape(coordinate, layout.shape, size), layout.stride));
        else
            return Slice(coordinate, size.shape);
    }
    template <typename NewLayout>
    constexpr layout_tensor<Iterator, NewLayout> rebuild(int64_t offset, const NewLayout &new_layout) const
    {
        return {data + offset, new_layout, cache_mode};
    }

    Iterator data;
    LayoutType layout;
    AscendC::CacheMode cache_mode = AscendC::CacheMode::CACHE_MODE_NORMAL;
};

} // namespace nw

namespace AscendC::Te
{

template <typename Iterator, typename... Parts>
constexpr nw::layout_tensor<Iterator, Layout<Parts...>> MakeTensor(const Iterator &data, const Layout<Parts...> &layout)
{
    return {data, layout};
}

template <typename Iterator, typename S, typename D>
constexpr auto MakeTensor(const Iterator &data, const S &shape, const D &stride)
{
    return MakeTensor(data, MakeLayout(shape, stride));
}

template <typename Tensor, typename Coordinate, typename Extent>
constexpr auto Slice(const Tensor &tensor, const Coordinate &coordinate, const Extent &size)
{
    return tensor.Slice(coordinate, size);
}

template <size_t... indices, typename... Parts> constexpr auto Squeeze(const nw::layout_tensor<Parts...> &tensor)
{
    return tensor.rebuild(0, Squeeze<indices...>(tensor.layout));
}

} // namespace AscendC::Te

namespace nw
{

// A tensor as a batch of matrices, whatever its layout's type. Strides are in bytes, between fractals if it has any.
struct matrix_view {
    struct dimension {
        int64_t size, stride;
    };

    constexpr matrix_view transpose() const
    {
        return {transpose_format(format), columns, rows, matrices, address, hint};
    }
    // Clips it to the size of `other`.
    constexpr matrix_view intersect(const matrix_view &other) const
    {
        using AscendC::Std::min;
        return {format,
                {min(rows.size, other.rows.size), rows.stride},
                {min(columns.size, other.columns.size), columns.stride},
                {min(matrices.size, other.matrices.size), matrices.stride},
                address,
                hint};
    }

    matrix_format format;
    dimension rows, columns, matrices = {1, 0};
    nw_address address;
    nw_option hint;
};

template <typename T> constexpr int64_t get_value_bytes(int64_t count)
{
    return has_4_bits<T>() ? count / 2 : count * int64_t(sizeof(T));
}

template <typename T, typename S, typename D>
constexpr matrix_view::dimension make_dimension(const S &shape, const D &stride)
{
    if constexpr (is_tuple<S>)
        return {count_elements(shape), get_value_bytes<T>(std::get<1>(stride))};
    else
        return {int64_t(shape), get_value_bytes<T>(stride)};
}

// For a layout without a pattern.
template <typename S, typename D> constexpr matrix_format infer_format(const S &shape, const D &stride)
{
    if constexpr (!is_tuple<std::tuple_element_t<0, S>>)
        return std::get<1>(stride) == 1 ? matrix_format::ND : matrix_format::DN;
    else if (get_nested<0, 0>(shape) == 1)
        return get_nested<1, 1>(stride) == 1 ? matrix_format::ND : matrix_format::DN;
    else
        return get_nested<1, 0>(stride) == 1 ? matrix_format::NZ : matrix_format::ZN;
}

template <typename T, typename Pattern, typename S, typename D>
constexpr matrix_view make_matrix_view(const S &shape, const D &stride)
{
    static_assert(rank_of<S> == 2, "Copy needs a layout of a matrix, of a batch of matrices, or of a feature map");
    if constexpr (!is_tuple<std::tuple_element_t<0, S>> && is_tuple<std::tuple_element_t<1, S>>) {
        matrix_view view = make_matrix_view<T, Pattern>(std::get<1>(shape), std::get<1>(stride));
        view.matrices = make_dimension<T>(std::get<0>(shape), std::get<0>(stride));
        return view;
    } else {
        matrix_view view{matrix_format::ND, make_dimension<T>(std::get<0>(shape), std::get<0>(stride)),
                         make_dimension<T>(std::get<1>(shape), std::get<1>(stride))};
        if constexpr (std::is_same_v<Pattern, AscendC::Std::ignore_t>)
            view.format = infer_format(shape, stride);
        else
            view.format = Pattern::format;
        return view;
    }
}

// A row for each pixel, and a column for each channel.
template <typename T, typename Pattern, typename S, typename D>
matrix_view make_feature_map_view(const S &shape, const D &stride)
{
    using std::get;
    constexpr bool is_nhwc = std::is_same_v<Pattern, AscendC::Te::NHWCLayoutPtn>, has_blocks = rank_of<S> == 5;
    constexpr size_t height = is_nhwc ? 1 : 2, width = height + 1, channel = is_nhwc ? 3 : 1;
    if (get<height>(stride) != get<width>(shape) * get<width>(stride))
        reject_unmodelled("Copy of a feature map that is sliced in its width");
    int64_t block_width = has_blocks ? get<rank_of<S> - 1>(shape) : 1;
    return {has_blocks ? matrix_format::NZ
            : is_nhwc  ? matrix_format::ND
                       : matrix_format::DN,
            make_dimension<T>(get<height>(shape) * get<width>(shape), get<width>(stride)),
            make_dimension<T>(get<channel>(shape) * block_width, get<channel>(stride)),
            make_dimension<T>(get<0>(shape), get<0>(stride))};
}

template <typename Tensor> matrix_view make_view(const Tensor &tensor, space memory)
{
    using T = typename Tensor::valueType;
    using Pattern = typename Tensor::layoutType::pattern;
    matrix_view view;
    if constexpr (std::is_base_of_v<feature_map_pattern, Pattern>)
        view = make_feature_map_view<T, Pattern>(tensor.layout.shape, tensor.layout.stride);
    else
        view = make_matrix_view<T, Pattern>(tensor.layout.shape, tensor.layout.stride);
    const void *pointer = tensor.data.pointer;
    view.address = memory == SPACE_GM ? get_gm_address(pointer) : get_local_address(memory, pointer);
    view.hint = get_hint(tensor.cache_mode);
    return view;
}

} // namespace nw
NW_END_API
