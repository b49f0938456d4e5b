// What a Matmul's template arguments say of its operands, its policy and its callbacks.
#pragma once

#include "npuwave/transfers.h"

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = VECTOR + 1 };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };

NW_BEGIN_API
namespace nw::matmul
{

enum class policy_kind { FULL, UPPER_TRIANGLE, LOWER_TRIANGLE, SPLIT_ROWS, SPLIT_COLUMNS };

template <policy_kind in_kind> struct policy {
    static constexpr policy_kind kind = in_kind;
};

} // namespace nw::matmul

namespace AscendC
{

using ::CubeFormat, ::LayoutMode;

template <TPosition position, CubeFormat in_format, typename Element, bool is_transposed = false,
          LayoutMode in_layout = LayoutMode::NONE, bool is_shared = false, TPosition source = TPosition::GM>
struct MatmulType {
    static_assert(in_format != CubeFormat::ZN && in_format != CubeFormat::ZZ && in_format != CubeFormat::NN,
                  "Matmul does not support the CubeFormat ZN, ZZ or NN");
    using T = Element;
    static constexpr TPosition pos = position, srcPos = source;
    static constexpr CubeFormat format = in_format;
    static constexpr LayoutMode layout = in_layout;
    static constexpr bool isTrans = is_transposed, ibShare = is_shared;
};

template <TPosition position, TPosition scale_position, CubeFormat format, typename Element, bool is_transposed = false,
          TPosition source = TPosition::GM, CubeFormat scale_format = format, bool is_scale_transposed = is_transposed,
          TPosition scale_source = source, LayoutMode layout = LayoutMode::NONE, bool is_shared = false>
struct MatmulTypeWithScale : MatmulType<position, format, Element, is_transposed, layout, is_shared, source> {
    static constexpr TPosition scalePosition = scale_position, srcScalePos = scale_source;
    static constexpr CubeFormat scaleFormat = scale_format;
    static constexpr bool isScaleTrans = is_scale_transposed;
};

template <TPosition, TPosition, CubeFormat, typename Element, bool = false, LayoutMode = LayoutMode::NONE, bool = false>
struct SparseMatmulType {
    static_assert(!sizeof(Element), "a sparse Matmul is not modelled");
};

template <typename T> struct GetMmDstType {
    using Type = std::conditional_t<std::is_integral_v<T> || nw::dtype_of<T> == nw::DTYPE_I4, int32_t, float>;
};

struct DataCopyOutParams {
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0, cbufWorkspaceAddr = 0;
    int32_t curM = 0, curN = 0;
};

template <auto copy_out = nullptr, auto copy_a = nullptr, auto copy_b = nullptr> struct MatmulCallBackFunc {
    static constexpr auto DataCopyOutPtr = copy_out;
    static constexpr auto CopyA1Ptr = copy_a;
    static constexpr auto CopyB1Ptr = copy_b;
};

namespace Impl
{

inline constexpr int32_t L1_SIZE = 512 << 10, QUEUE_DEPTH = 1;

namespace Detail
{

#define NW_DEFINE_POLICY(name, kind)                                                                       \
    template <const auto &, typename...> struct name : nw::matmul::policy<nw::matmul::policy_kind::kind> { \
    };
NW_DEFINE_POLICY(MatmulPolicy, FULL)
NW_DEFINE_POLICY(MatmulWithScalePolicy, FULL)
NW_DEFINE_POLICY(NBuffer33MatmulPolicy, FULL)
NW_DEFINE_POLICY(TrianUpperMatmulPolicy, UPPER_TRIANGLE)
NW_DEFINE_POLICY(TrianLowerMatmulPolicy, LOWER_TRIANGLE)
NW_DEFINE_POLICY(SplitMMatmulPolicy, SPLIT_ROWS)
NW_DEFINE_POLICY(SplitNMatmulPolicy, SPLIT_COLUMNS)
#undef NW_DEFINE_POLICY

} // namespace Detail
} // namespace Impl
} // namespace AscendC

namespace nw::matmul
{

template <typename Type, typename = void> inline constexpr bool has_scales = false;
template <typename Type> inline constexpr bool has_scales<Type, std::void_t<decltype(Type::scaleFormat)>> = true;

template <auto callback> inline constexpr bool is_set = !std::is_null_pointer_v<decltype(callback)>;

constexpr int32_t divide_up(int32_t dividend, int32_t divisor)
{
    return int32_t(uint32_t(dividend + divisor - 1) / uint32_t(divisor));
}

constexpr int32_t round_up(int32_t value, int32_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

constexpr int32_t get_min(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

constexpr int32_t get_max(int32_t a, int32_t b)
{
    return a < b ? b : a;
}

inline constexpr int32_t SCALE_PAIR_DEPTH = 64; // two MX scales cover this much of K

// The side of the smallest square of whole fractals, in which an operand is transposed.
template <typename T> inline constexpr int32_t square_side = get_max(FRACTAL_ROWS, fractal_width<T>);

// The room that `rows` by `depth` of an operand need in L1 or L0, transposed or not.
template <typename Type> constexpr int32_t count_block_bytes(int32_t rows, int32_t depth)
{
    using T = typename Type::T;
    return int32_t(get_bytes<T>(int64_t(round_up(rows, square_side<T>)) *
                                round_up(depth, has_scales<Type> ? SCALE_PAIR_DEPTH : square_side<T>)));
}

} // namespace nw::matmul
NW_END_API
