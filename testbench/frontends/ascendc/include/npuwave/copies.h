// DataCopy and DataCopyPad of bursts, and the state that they read.
#pragma once

#include "npuwave/transfers.h"

NW_BEGIN_API
namespace AscendC
{

// Parameter types have constructors, so that the length of a braced list selects an overload.
struct DataCopyParams {
    constexpr DataCopyParams() = default;
    constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t src_gap, uint16_t dst_gap)
        : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap)
    {
    }

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
    using Gap = std::conditional_t<nw::is_3510, int64_t, uint32_t>;

    constexpr DataCopyExtParams() = default;
    constexpr DataCopyExtParams(uint16_t count, uint32_t bytes, Gap src_gap, Gap dst_gap, uint32_t reserved)
        : blockCount(count), blockLen(bytes), srcStride(src_gap), dstStride(dst_gap), rsv(reserved)
    {
    }

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T> struct DataCopyPadExtParams {
    constexpr DataCopyPadExtParams() = default;
    constexpr DataCopyPadExtParams(bool has_value, uint8_t left, uint8_t right, T value)
        : isPad(has_value), leftPadding(left), rightPadding(right), paddingValue(value)
    {
    }

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue{};
};

// Its value is the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

struct LoopModeParams {
    constexpr LoopModeParams() = default;
    constexpr LoopModeParams(uint32_t inner_count, uint32_t outer_count, uint64_t inner_src_stride,
                             uint64_t inner_dst_stride, uint64_t outer_src_stride, uint64_t outer_dst_stride)
        : loop1Size(inner_count), loop2Size(outer_count), loop1SrcStride(inner_src_stride),
          loop1DstStride(inner_dst_stride), loop2SrcStride(outer_src_stride), loop2DstStride(outer_dst_stride)
    {
    }

    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

// clang-format off
enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE
};
// clang-format on
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

// Only an older chip's copies from L0C to UB read these; on any other route they have no effect.
struct DataCopyEnhancedParams {
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
};

} // namespace AscendC

namespace nw
{

template <bool is_store> struct loop_mode {
    AscendC::LoopModeParams loops{1, 1, 0, 0, 0, 0};
};

struct pad_value {
    nw_option bits;
};

struct atomic_mode {
    nw_option operation;
};

// In loop mode each iteration is an instruction.
inline void issue_copy_loops(uint32_t flags, const nw_copy &first, const AscendC::LoopModeParams &loops)
{
    for (uint32_t outer = 0; outer < loops.loop2Size; outer++)
        for (uint32_t inner = 0; inner < loops.loop1Size; inner++) {
            nw_copy copy = first;
            copy.dst += outer * loops.loop2DstStride + inner * loops.loop1DstStride;
            copy.src += outer * loops.loop2SrcStride + inner * loops.loop1SrcStride;
            issue(flags, nw_issue_copy, OP_COPY, &copy);
        }
}

// The addresses of `copy` are offsets from `sides`. A length or a count of 0 is the vendor's no-op.
inline void issue_bursts(const transfer &sides, nw_copy copy)
{
    if (!copy.bytes || (copy.bursts.is_set && !copy.bursts.value) || !sides.resolve(copy))
        return;
    AscendC::LoopModeParams loops = loop_mode<false>().loops;
    if (is_3510 && sides.has_route(SPACE_GM, SPACE_UB))
        loops = get_configuration<loop_mode<false>>().loops;
    if (is_3510 && sides.has_route(SPACE_UB, SPACE_GM))
        loops = get_configuration<loop_mode<true>>().loops;
    issue_copy_loops(sides.get_flags(), copy, loops);
}

template <typename T> nw_copy make_contiguous_copy(uint32_t count)
{
    return {.bytes = get_bytes<T>(count) & -DATA_BLOCK_BYTES};
}

// The unit of DataCopyParams' length and of its gap in the destination. For FB on dav-3510 the vendor's reference gives
// 64 B, but its sample for that chip needs 128 B.
constexpr int64_t get_burst_unit(space dst_memory)
{
    return DATA_BLOCK_BYTES * (dst_memory == SPACE_FB ? 4 : dst_memory == SPACE_BT && !is_3510 ? 2 : 1);
}

// `growth` is the size of an element of the destination over that of the source.
inline nw_copy make_block_copy(space dst_memory, const AscendC::DataCopyParams &params, int64_t growth = 1)
{
    int64_t unit = get_burst_unit(dst_memory), bytes = params.blockLen * unit;
    int64_t skipped = dst_memory == SPACE_FB ? 0 : bytes; // into FB, a gap is from start to start
    return {.bytes = bytes,
            .bursts = make_option(params.blockCount),
            .src_stride = make_option(skipped + params.srcStride * DATA_BLOCK_BYTES),
            .dst_stride = make_option(skipped * growth + params.dstStride * unit)};
}

constexpr AscendC::DataCopyExtParams widen_params(const AscendC::DataCopyParams &params)
{
    return {params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0};
}

template <typename T, AscendC::PaddingMode mode, typename Value>
void issue_padded_load(const transfer &sides, const AscendC::DataCopyExtParams &params,
                       const AscendC::DataCopyPadExtParams<Value> &padding)
{
    nw_copy copy{.bytes = params.blockLen,
                 .bursts = make_option(params.blockCount),
                 .src_stride = make_option(int64_t(params.blockLen) + params.srcStride),
                 .dtype = make_option(byte_dtype_of<T>),
                 .is_compact = mode == AscendC::PaddingMode::Compact};
    if (!copy.is_compact) {
        copy.pad_before = padding.leftPadding;
        copy.pad_after = padding.rightPadding;
        int64_t padded_bytes = copy.bytes + (copy.pad_before + copy.pad_after) * int64_t(sizeof(T));
        copy.dst_stride = make_option(round_up_to_blocks(padded_bytes) + params.dstStride * DATA_BLOCK_BYTES);
    }
    // On dav-2201, a burst with no padding on either side is completed with its first element.
    if (is_3510 || copy.pad_before || copy.pad_after)
        copy.pad = padding.isPad ? make_option(int64_t(get_element_bits(padding.paddingValue)))
                                 : get_configuration<pad_value>().bits;
    issue_bursts(sides, copy);
}

template <typename T> void set_atomic_mode(nw_option operation)
{
    get_configuration<atomic_mode>().operation = operation;
    issue(ANY_CORE, nw_issue_set_atomic, &operation, dtype_of<T>);
}

} // namespace nw

namespace AscendC
{

// `Dst` and `Src` are each GlobalTensor or LocalTensor.
template <typename T, template <typename> class Dst, template <typename> class Src>
void DataCopy(const Dst<T> &dst, const Src<T> &src, uint32_t count)
{
    nw::issue_bursts({dst, src}, nw::make_contiguous_copy<T>(count));
}

template <typename T, template <typename> class Dst, template <typename> class Src>
void DataCopy(const Dst<T> &dst, const Src<T> &src, const DataCopyParams &params)
{
    nw::transfer sides{dst, src};
    nw::issue_bursts(sides, nw::make_block_copy(sides.dst.memory, params));
}

// A bias of 16 bits becomes float on its way to the bias table.
template <typename T, typename U, typename = std::enable_if_t<!std::is_same_v<T, U>>>
void DataCopy(const LocalTensor<T> &dst, const LocalTensor<U> &src, const DataCopyParams &params)
{
    nw::nw_copy copy = nw::make_block_copy(nw::get_space(dst.position), params, sizeof(T) / sizeof(U));
    copy.dtype = nw::make_option(nw::dtype_of<U>);
    copy.cast = nw::make_option(nw::dtype_of<T>);
    nw::issue_bursts({dst, src}, copy);
}

template <typename T, typename U, template <typename> class Dst, template <typename> class Src>
void DataCopy(const Dst<T> &dst, const Src<U> &src, const DataCopyParams &params, const DataCopyEnhancedParams &)
{
    if (nw::transfer_side(src).memory == nw::SPACE_L0C)
        nw::reject_unmodelled("DataCopy from L0C with DataCopyEnhancedParams");
    DataCopy(dst, src, params);
}

template <typename T, uint8_t sub_block = 0>
void DataCopyL1ToUB(const LocalTensor<T> &dst, const LocalTensor<T> &src, const DataCopyParams &params)
{
    nw::nw_copy copy = nw::make_block_copy(nw::SPACE_UB, params);
    copy.sub = nw::make_option(sub_block);
    nw::issue_bursts({dst, src}, copy);
}

template <typename T, uint8_t sub_block = 0>
void DataCopyL1ToUB(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint32_t count)
{
    nw::nw_copy copy = nw::make_contiguous_copy<T>(count);
    copy.sub = nw::make_option(sub_block);
    nw::issue_bursts({dst, src}, copy);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const DataCopyExtParams &params,
                 const DataCopyPadExtParams<T> &padding)
{
    nw::issue_padded_load<T, mode>({dst, src}, params, padding);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const DataCopyParams &params,
                 const DataCopyPadParams &padding)
{
    nw::issue_padded_load<T, mode>({dst, src}, nw::widen_params(params), padding);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src, const DataCopyExtParams &params)
{
    nw::nw_copy copy{.bytes = params.blockLen,
                     .bursts = nw::make_option(params.blockCount),
                     .dst_stride = nw::make_option(int64_t(params.blockLen) + params.dstStride),
                     .is_compact = mode == PaddingMode::Compact};
    if (!copy.is_compact)
        copy.src_stride = nw::make_option(nw::round_up_to_blocks(copy.bytes) + params.srcStride * nw::DATA_BLOCK_BYTES);
    nw::issue_bursts({dst, src}, copy);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src, const DataCopyParams &params)
{
    DataCopyPad<T, mode>(dst, src, nw::widen_params(params));
}

template <typename T, TPosition position = TPosition::MAX> void SetPadValue(T value)
{
    static_assert(nw::get_space(position) == nw::SPACE_UB, "SetPadValue takes only a position in UB");
    nw::set_configuration(nw::pad_value{nw::make_option(int64_t(nw::get_element_bits(value)))});
}

#if NW_ASC_ARCHITECTURE == 3510
inline void SetLoopModePara(const LoopModeParams &loops, DataCopyMVType direction)
{
    if (direction == DataCopyMVType::UB_TO_OUT)
        nw::set_configuration(nw::loop_mode<true>{loops});
    else
        nw::set_configuration(nw::loop_mode<false>{loops});
}

inline void ResetLoopModePara(DataCopyMVType direction)
{
    SetLoopModePara(nw::loop_mode<false>().loops, direction);
}
#endif

template <typename T> void SetAtomicAdd()
{
    nw::set_atomic_mode<T>(nw::make_option(nw::BINARY_ADD));
}

template <typename T> void SetAtomicMax()
{
    nw::set_atomic_mode<T>(nw::make_option(nw::BINARY_MAX));
}

template <typename T> void SetAtomicMin()
{
    nw::set_atomic_mode<T>(nw::make_option(nw::BINARY_MIN));
}

template <typename T> void SetAtomicType()
{
    nw::set_atomic_mode<T>(nw::get_configuration<nw::atomic_mode>().operation);
}

inline void DisableDmaAtomic()
{
    nw::set_atomic_mode<float>({});
}

inline void SetAtomicNone()
{
    DisableDmaAtomic();
}

} // namespace AscendC
NW_END_API
