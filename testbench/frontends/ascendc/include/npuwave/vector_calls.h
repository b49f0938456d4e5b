// What the memory-based vector calls share: their parameters, the mask state, and how one becomes an nw_vector.
#pragma once

#include "npuwave/system.h"
#include "npuwave/transfers.h"
#include "npuwave/vector_modes.h"

NW_BEGIN_API
namespace AscendC
{

inline constexpr uint64_t MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {};
enum class MaskMode : uint8_t { NORMAL, COUNTER };

// Strides are in blocks of 32 B.
struct UnaryRepeatParams {
    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE, srcBlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE, srcRepStride = DEFAULT_REPEAT_STRIDE;
    bool halfBlock = false;
    uint32_t blockNumber = DEFAULT_BLK_NUM;

    UnaryRepeatParams() = default;
    UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat, uint8_t src_repeat,
                      bool half_block = false)
        : dstBlkStride(dst_block), srcBlkStride(src_block), dstRepStride(dst_repeat), srcRepStride(src_repeat),
          halfBlock(half_block)
    {
    }
};

struct BinaryRepeatParams {
    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE, src0BlkStride = DEFAULT_BLK_STRIDE, src1BlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE, src0RepStride = DEFAULT_REPEAT_STRIDE,
            src1RepStride = DEFAULT_REPEAT_STRIDE;
    uint32_t blockNumber = DEFAULT_BLK_NUM;

    BinaryRepeatParams() = default;
    BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,
                       uint8_t src0_repeat, uint8_t src1_repeat)
        : dstBlkStride(dst_block), src0BlkStride(src0_block), src1BlkStride(src1_block), dstRepStride(dst_repeat),
          src0RepStride(src0_repeat), src1RepStride(src1_repeat)
    {
    }
};

// Which source is the scalar, when both are tensors.
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG;
struct BinaryDefaultType;

} // namespace AscendC

namespace nw
{

inline constexpr bool is_910b = !is_3510;
template <typename T> inline constexpr int64_t lanes_of = AscendC::ONE_REPEAT_BYTE_SIZE / sizeof(T);
template <typename T> inline constexpr bool is_tensor = false;
template <typename T> inline constexpr bool is_tensor<AscendC::LocalTensor<T>> = true;
// A parameter of this type takes no part in deducing T.
template <typename T> using non_deduced = std::enable_if_t<true, T>;

// A call's mask argument: a number of elements, or an array with a bit for each. One overload then serves both.
struct mask_argument {
    uint64_t count = 0;
    const uint64_t *bits = nullptr;

    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, uint64_t>>>
    mask_argument(T element_count) : count(uint64_t(element_count))
    {
    }
    mask_argument(const uint64_t *words) : bits(words)
    {
    }
};

struct vector_call : nw_vector {
    // `tensors` are the operands in memory, from the result on.
    template <typename... Elements>
    vector_call(opcode operation, enum dtype source, enum dtype result,
                const AscendC::LocalTensor<Elements> &...tensors)
        : nw_vector{.op = operation,
                    .operands = {get_address(tensors)...},
                    .dtype = source,
                    .result_dtype = result,
                    .converts = source != result}
    {
    }

    template <typename T> vector_call &set_scalar(T value)
    {
        scalar = make_element(value);
        return *this;
    }
    // The first element of the operand `index`, which must be the last, is the scalar.
    vector_call &set_scalar_operand(int index)
    {
        per_row = true;
        return set_row_bytes(index, 0);
    }
    vector_call &relax_alignment(int index)
    {
        is_element_aligned[index] = true;
        return *this;
    }
    vector_call &set_row_bytes(int index, int64_t bytes)
    {
        row_strides[index] = make_option(bytes);
        return *this;
    }
    vector_call &set_strides(int index, int64_t block_stride, int64_t repeat_stride)
    {
        block_strides[index] = make_option(block_stride * AscendC::ONE_BLK_SIZE);
        return set_row_bytes(index, repeat_stride * AscendC::ONE_BLK_SIZE);
    }
    vector_call &set_strides(const AscendC::UnaryRepeatParams &strides)
    {
        return set_strides(0, strides.dstBlkStride, strides.dstRepStride)
            .set_strides(1, strides.srcBlkStride, strides.srcRepStride);
    }
    vector_call &set_strides(const AscendC::BinaryRepeatParams &strides)
    {
        return set_strides(0, strides.dstBlkStride, strides.dstRepStride)
            .set_strides(1, strides.src0BlkStride, strides.src0RepStride)
            .set_strides(2, strides.src1BlkStride, strides.src1RepStride);
    }

    // The vendor defines a count of 0 to do nothing.
    void issue_rows(int64_t row_count, int64_t count)
    {
        rows = make_option(row_count);
        elements = count;
        if (row_count && count)
            issue(VECTOR_CORE | TENSORS, nw_issue_vector, this);
    }
    // The 910B's count form uses the core's mask, and then resets it. The 950's ignores isSetMask.
    template <bool sets_mask = true> void issue_count(int64_t count)
    {
        resets_mask = sets_mask && is_910b;
        if constexpr (!sets_mask && is_910b)
            issue_repeats<false>(0, 1);
        else
            issue_rows(1, count);
    }
    template <bool sets_mask = true> void issue_repeats(mask_argument argument, int64_t repeat_count)
    {
        mask_kind = !sets_mask ? NW_MASK_STATE : argument.bits ? NW_MASK_BITS : NW_MASK_CONTINUOUS;
        rows = make_option(repeat_count);
        elements = int64_t(argument.count);
        if (mask_kind == NW_MASK_BITS) { // the array for a wide type may have only one word
            mask[0] = argument.bits[0];
            mask[1] = is_wide(dtype) || is_wide(result_dtype) ? 0 : argument.bits[1];
        }
        issue(VECTOR_CORE | TENSORS, nw_issue_vector, this);
    }

  private:
    static constexpr bool is_wide(enum dtype type)
    {
        return type == DTYPE_F32 || type == DTYPE_I32 || type == DTYPE_U32 || type == DTYPE_I64 || type == DTYPE_U64;
    }
};

// A call whose sources and result are of type T.
template <typename T, typename... Tensors> vector_call make_call(opcode op, const Tensors &...tensors)
{
    return {op, dtype_of<T>, dtype_of<T>, tensors...};
}

// Within one call, orders what `to` does next after what `from` has been given.
inline void order_pipes(pipe_id from, pipe_id to)
{
    if constexpr (!is_cube_core) {
        enter_call(VECTOR_CORE);
        int32_t id = nw_asc_find_event(from, to, false);
        nw_asc_issue_flag(OP_SET_FLAG, from, to, id);
        nw_asc_issue_flag(OP_WAIT_FLAG, from, to, id);
    }
}

// For a call whose scalar code needs a result of pipe V.
inline void wait_for_vector_pipe()
{
    order_pipes(PIPE_V, PIPE_S);
    if constexpr (!is_cube_core)
        nw_asc_wait_for_issue();
}

template <typename T> T read_vector_result(const AscendC::LocalTensor<T> &tensor)
{
    wait_for_vector_pipe();
    return is_cube_core ? T() : tensor.GetValue(0);
}

inline nw_vector_counts read_vector_counts()
{
    nw_vector_counts counts{};
    issue(VECTOR_CORE, nw_core_get_vector_counts, &counts);
    return counts;
}

// Between two dependent instructions of one call. The 950 orders them itself.
inline void order_vector_pipe()
{
    if constexpr (is_910b)
        issue(VECTOR_CORE, nw_issue_pipe_barrier, PIPE_V);
}

// The vendor reserves the last 8 KiB of UB for the calls that need a temporary.
inline constexpr uint32_t RESERVED_UB_BYTES = 8192;

template <typename T> AscendC::LocalTensor<T> get_reserved_tensor(uint32_t bytes_before_end)
{
    return {AscendC::TPosition::VECCALC, uint32_t(nw_asc_get_property("ub_bytes")) - bytes_before_end,
            uint32_t(bytes_before_end / sizeof(T))};
}

} // namespace nw

namespace AscendC
{

inline void SetMaskCount()
{
    nw::issue(nw::VECTOR_CORE, nw::nw_issue_set_mask_mode, true);
}

inline void SetMaskNorm()
{
    nw::issue(nw::VECTOR_CORE, nw::nw_issue_set_mask_mode, false);
}

template <typename T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(uint64_t high, uint64_t low)
{
    nw::issue(nw::VECTOR_CORE, nw::nw_issue_set_vector_mask, low, high);
}

template <typename T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(int32_t count)
{
    auto get_prefix = [](int32_t bits) { return bits >= 64 ? UINT64_MAX : bits > 0 ? (uint64_t(1) << bits) - 1 : 0; };
    if constexpr (mode == MaskMode::COUNTER)
        SetVectorMask<T>(0, uint64_t(count));
    else
        SetVectorMask<T>(get_prefix(count - 64), get_prefix(count));
}

inline void ResetMask()
{
    SetVectorMask<half>(UINT64_MAX, UINT64_MAX);
}

} // namespace AscendC
NW_END_API
