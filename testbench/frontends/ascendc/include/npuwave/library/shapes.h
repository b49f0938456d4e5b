// Broadcasts, padding, and the filling of GM.
#pragma once

#include "npuwave/group_barrier.h"
#include "npuwave/library/expressions.h"
#include "npuwave/library/tilings.h"

NW_BEGIN_API
namespace AscendC
{

struct BroadcastTiling {
    uint32_t rank = 0;
};

struct PadParams {
    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
};
struct UnPadParams {
    uint16_t leftPad = 0, rightPad = 0;
};

} // namespace AscendC

namespace nw::library
{

inline constexpr uint32_t MAX_BROADCAST_RANK = 9;

// Merges adjacent axes that are both broadcast or both not, and issues a matrix for each index of all but the last two.
template <typename T>
void broadcast_axes(const library_call &call, tensor<T> dst, tensor<T> src, const uint32_t dst_shape[],
                    const uint32_t src_shape[], uint32_t rank)
{
    check_assertion(rank >= 1 && rank <= MAX_BROADCAST_RANK, "Broadcast needs a rank from 1 to 9");
    uint32_t sizes[MAX_BROADCAST_RANK] = {1, 1}, strides[MAX_BROADCAST_RANK] = {1}; // the innermost first
    uint32_t axis_count = 0, src_count = 1, dst_count = 1;
    for (uint32_t i = rank; i--; src_count *= src_shape[i], dst_count *= dst_shape[i]) {
        check_assertion(src_shape[i] == dst_shape[i] || src_shape[i] == 1,
                        "each size of Broadcast's srcShape must be 1 or that of dstShape");
        uint32_t stride = src_shape[i] == 1 ? 0 : src_count;
        if (axis_count && (dst_shape[i] == 1 || !stride == !strides[axis_count - 1])) {
            sizes[axis_count - 1] *= dst_shape[i];
        } else if (dst_shape[i] != 1) {
            sizes[axis_count] = dst_shape[i];
            strides[axis_count++] = stride;
        }
    }
    for (uint32_t first = 0, index = 0; first < dst_count; first += sizes[0] * sizes[1], index++) {
        uint32_t src_first = 0;
        for (uint32_t axis = 2, rest = index; axis < axis_count; rest /= sizes[axis++])
            src_first += rest % sizes[axis] * strides[axis];
        constexpr dtype type = dtype_of<bits_of<T>>;
        expression matrix(call, sizes[1], sizes[0]);
        view source = strides[0] ? view_per_column(src[src_first]) : view_per_row(src[src_first]);
        // The 910B cannot move bytes, so they pass through half.
        value x = matrix.load_operand(retype(source, type), is_910b && sizeof(T) == 1 ? DTYPE_F16 : type);
        matrix.store(retype(advance(view_matrix(dst, sizes[0]), first * sizeof(T)), type), broadcast(x));
    }
}

} // namespace nw::library

namespace AscendC
{

#define NW_BROADCAST(name)                                                                                           \
    NW_LIBRARY_CALLS(name, (typename T, int32_t dim, int32_t axis, bool isReuseSource = false),                      \
                     (NW_TENSOR(T) dst, NW_TENSOR(T) src, const uint32_t dstShape[], const uint32_t srcShape[]), (), \
                     broadcast_axes(call, dst, src, dstShape, srcShape, dim))
NW_BROADCAST(Broadcast)
NW_BROADCAST(BroadCast)

template <typename T, int constRank = -1, uint32_t *constDstShape = nullptr, uint32_t *constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t *, const uint32_t *, bool srcInnerPad,
                            BroadcastTiling &tiling)
{
    nw::check_assertion(!srcInnerPad, "GetBroadcastTilingInfo supports only a srcInnerPad of false");
    tiling.rank = rank;
}

NW_LIBRARY_CALL(Broadcast,
                (typename T, int constRank = -1, uint32_t *constDstShape = nullptr, uint32_t *constSrcShape = nullptr,
                 bool constSrcInnerPad = false),
                (NW_TENSOR(T) dst, NW_TENSOR(T) src, const uint32_t *dstShape, const uint32_t *srcShape,
                 const BroadcastTiling *tiling),
                NW_REQUIRE_950(T);
                broadcast_axes(call, dst, src, dstShape, srcShape, tiling->rank))

// Rows that are already whole blocks have padding of their own, which it overwrites.
NW_LIBRARY_CALLS(Pad, (typename T), (NW_TENSOR(T) dst, NW_TENSOR(T) src, const PadParams &padding),
                 (const PadTiling &shape), {
                     uint32_t row_length = align_to_block<T>(shape.srcWidth);
                     uint32_t left = row_length == shape.srcWidth ? 0 : padding.leftPad;
                     uint32_t end = left + (row_length == shape.srcWidth ? shape.srcOriWidth : shape.srcWidth);
                     check_assertion(end + padding.rightPad <= row_length,
                                     "leftPad and rightPad exceed the padding of a row to 32 B");
                     copy_rows(dst[left], row_length, src, shape.srcWidth, shape.srcHeight, shape.srcWidth);
                     nw::order_vector_pipe();
                     view rows = view_matrix(dst, row_length);
                     expression(call, shape.srcHeight, left).store(rows, padding.padValue);
                     expression(call, shape.srcHeight,
                                (row_length == shape.srcWidth ? end + padding.rightPad : row_length) - end)
                         .store(advance(rows, end * sizeof(T)), padding.padValue);
                 })

// The vendor ignores leftPad.
NW_LIBRARY_CALLS(UnPad, (typename T), (NW_TENSOR(T) dst, NW_TENSOR(T) src, const UnPadParams &padding),
                 (const UnPadTiling &shape), {
                     check_assertion(padding.rightPad <= shape.srcWidth, "rightPad exceeds the width of a row");
                     uint32_t width = shape.srcWidth - padding.rightPad;
                     copy_rows(dst, width, src, shape.srcWidth, shape.srcHeight, width);
                 })

#define NW_FILL_GLOBAL(name)                                                                                     \
    NW_LIBRARY_CALL(name, (typename T), (const GlobalTensor<T> &dst, uint64_t count, nw::non_deduced<T> number), \
                    for (uint64_t first = 0; first < count; first += INT32_MAX) InitOutput(                      \
                        dst[first], uint32_t(count - first < INT32_MAX ? count - first : INT32_MAX), number))
NW_FILL_GLOBAL(Fill)
NW_FILL_GLOBAL(InitGlobalMemory)

} // namespace AscendC
NW_END_API
