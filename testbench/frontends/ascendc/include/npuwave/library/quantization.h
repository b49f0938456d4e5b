// Quantisation and its inverses, with a scale and an offset for a tensor, a channel, a token or a group.
#pragma once

#include "npuwave/library/expressions.h"

NW_BEGIN_API
namespace AscendC
{

enum class QuantizePolicy : int32_t {
    PER_TENSOR,
    PER_CHANNEL,
    PER_TOKEN,
    PER_GROUP,
    PER_CHANNEL_PER_GROUP,
    PER_TOKEN_PER_GROUP
};
using AntiQuantizePolicy = QuantizePolicy;
using DequantizePolicy = QuantizePolicy;
using AscendQuantPolicy = QuantizePolicy;
using AscendAntiQuantPolicy = QuantizePolicy;
using AscendDeQuantPolicy = QuantizePolicy;

struct QuantizeConfig {
    QuantizePolicy policy;
    bool hasOffset;
    RoundMode roundMode = RoundMode::CAST_RINT;
    int32_t kDim = 1;
};
struct DequantizeConfig {
    DequantizePolicy policy;
    bool hasOffset = false;
    int32_t kDim = 1;
};
using AntiQuantizeConfig = DequantizeConfig;

struct QuantizeParams {
    uint32_t m, n, groupSize = 0;
};
using AntiQuantizeParams = QuantizeParams;
using DequantizeParams = QuantizeParams;

// The vendor gives it two sets of fields.
struct AscendQuantConfig {
    uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0;
    bool hasOffset = false;
    int32_t kDim = 1;
    RoundMode roundMode = RoundMode::CAST_RINT;

    constexpr AscendQuantConfig(uint32_t count, uint32_t offset_count, uint32_t scale_count, uint32_t temporary_bytes)
        : calcCount(count), offsetCount(offset_count), scaleCount(scale_count), workLocalSize(temporary_bytes)
    {
    }
    constexpr AscendQuantConfig(bool has_offset = false, int32_t group_axis = 1, RoundMode mode = RoundMode::CAST_RINT)
        : hasOffset(has_offset), kDim(group_axis), roundMode(mode)
    {
    }
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG;

struct AscendAntiQuantConfig {
    bool hasOffset, isTranspose;
    int32_t kDim = 1;
};
struct AscendDeQuantConfig {
    bool hasOffset;
    int32_t kDim = 1;
};
struct AscendQuantParam {
    uint32_t m, n, calCount, groupSize = 0;
};
using AscendAntiQuantParam = AscendQuantParam;
using AscendDeQuantParam = AscendQuantParam;

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;
};

enum class DeQuantMode { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
struct DequantParams {
    uint32_t m, n, calCount;
};

} // namespace AscendC

namespace nw::library
{

struct quantization {
    bool is_inverse; // (x + offset) * scale, and not x * scale + offset
    bool has_offset;
    AscendC::QuantizePolicy policy;
    uint32_t row_count, column_count;
    uint32_t group_size = 0;
    bool groups_rows = false;
    dtype arithmetic = DTYPE_F32;
    rounding mode = ROUND_NEAREST_EVEN;
    uint32_t src_row_length = column_count, dst_row_length = column_count;
};

// The scale or the offset of the group `index`.
template <typename Parameter>
value load_parameter(const expression &group, const Parameter &parameter, const quantization &plan, uint32_t index)
{
    if constexpr (is_tensor<Parameter>) {
        using T = typename Parameter::PrimType;
        using enum AscendC::QuantizePolicy;
        view values = plan.policy == PER_TENSOR    ? view_per_row(parameter, 0)
                      : plan.policy == PER_CHANNEL ? view_per_column(parameter)
                      : plan.policy == PER_TOKEN   ? view_per_row(parameter)
                      : plan.groups_rows
                          ? view_per_column(parameter[index * plan.column_count])
                          : view_per_row(parameter[index], AscendC::DivCeil(plan.column_count, plan.group_size));
        if constexpr (std::is_same_v<T, uint64_t>) // the low word is a float
            return group.load(view_per_column(parameter.template ReinterpretCast<float>(), 2));
        else if constexpr (std::is_same_v<T, fp8_e8m0_t>)
            return reinterpret(group.load_operand(retype(values, DTYPE_U8), DTYPE_U32) << 23, DTYPE_F32);
        else
            return group.load_operand(values, plan.arithmetic);
    } else {
        return parameter;
    }
}

template <typename Dst, typename Src, typename Scale, typename Offset>
void quantize(const library_call &call, tensor<Dst> dst, tensor<Src> src, const Scale &scale, const Offset &offset,
              const quantization &plan)
{
    bool has_groups = plan.policy == AscendC::QuantizePolicy::PER_GROUP;
    if (plan.policy > AscendC::QuantizePolicy::PER_GROUP)
        reject_unmodelled("a policy that the vendor reserves");
    check_assertion(!has_groups || plan.group_size, "the policy PER_GROUP needs a groupSize above 0");
    uint32_t length = plan.groups_rows ? plan.row_count : plan.column_count;
    uint32_t step = has_groups ? plan.group_size : length;
    for (uint32_t first = 0, index = 0; first < length; first += step, index++) {
        uint32_t count = length - first < step ? length - first : step;
        view source = view_matrix(src, plan.src_row_length), result = view_matrix(dst, plan.dst_row_length);
        source.offset += plan.groups_rows ? first * source.row_bytes : view_matrix(src, first).row_bytes;
        result.offset += plan.groups_rows ? first * result.row_bytes : view_matrix(dst, first).row_bytes;
        expression group(call, plan.groups_rows ? count : plan.row_count, plan.groups_rows ? plan.column_count : count);
        value x = group.load_operand(source, plan.arithmetic);
        if (plan.has_offset && plan.is_inverse)
            x = x + load_parameter(group, offset, plan, index);
        x = x * load_parameter(group, scale, plan, index);
        if (plan.has_offset && !plan.is_inverse)
            x = x + load_parameter(group, offset, plan, index);
        group.store(result, convert(x, dtype_of<Dst>, plan.mode));
    }
}

// No offset applies to a type of 4-bit floats.
template <typename T> inline constexpr bool takes_offset = dtype_of<T> != DTYPE_MXFP4 && dtype_of<T> != DTYPE_FP4_E1M2;

inline uint32_t count_rows(uint32_t count, uint32_t row_length)
{
    check_assertion(row_length && count % row_length == 0, "the element count must be a multiple of the row length");
    return count / row_length;
}

// AscendQuant to int8_t computes in half.
template <typename Dst, typename Src, typename Scale, typename Offset>
void quantize_channels(const library_call &call, tensor<Dst> dst, tensor<Src> src, const Scale &scale,
                       const Offset &offset, uint32_t channel_count, uint32_t count)
{
    constexpr bool is_half = std::is_same_v<Dst, int8_t> && !std::is_same_v<Src, bfloat16_t>;
    if (count)
        quantize(call, dst, src, scale, offset,
                 {false, true, AscendC::QuantizePolicy::PER_CHANNEL, count_rows(count, channel_count), channel_count,
                  .arithmetic = is_half ? DTYPE_F16 : DTYPE_F32});
}

// `src` is k by n, or transposed n by k. The size of `scale` gives the number of groups along k.
template <bool is_transposed, typename Dst, typename Src, typename Scale, typename Offset>
void antiquantize_channels(const library_call &call, tensor<Dst> dst, tensor<Src> src, const Scale &scale,
                           const Offset &offset, bool has_offset, uint32_t k, AscendC::AntiQuantShapeInfo shape)
{
    uint32_t n = count_rows(src.GetSize() * (takes_offset<Src> ? 1 : 2), k), group_size = k;
    if constexpr (std::is_same_v<Scale, AscendC::LocalTensor<fp8_e8m0_t>>) {
        group_size = 32;
    } else if constexpr (is_tensor<Scale>) {
        if (!shape.scaleHeight && scale.shape_serial)
            shape = {0, 0, scale.GetShapeInfo().shape[0], scale.GetShapeInfo().shape[1]};
        uint32_t group_count = is_transposed ? shape.scaleWidth : shape.scaleHeight;
        n = group_count ? is_transposed ? shape.scaleHeight : shape.scaleWidth : n;
        group_size = count_rows(k, group_count ? group_count : scale.GetSize() / n);
    }
    quantize(call, dst, src, scale, offset,
             {true, has_offset, AscendC::QuantizePolicy::PER_GROUP, is_transposed ? n : k, is_transposed ? k : n,
              group_size, !is_transposed, is_910b && std::is_same_v<Dst, half> ? DTYPE_F16 : DTYPE_F32});
}

template <AscendC::DeQuantMode mode, typename Dst, typename Scale>
void dequantize_rows(const library_call &call, tensor<Dst> dst, tensor<int32_t> src, const Scale &scale,
                     AscendC::DequantParams shape)
{
    if (mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && shape.m == 1 && shape.calCount &&
        shape.calCount == align_to_block<Dst>(shape.calCount) && shape.n % shape.calCount == 0)
        shape = {shape.n / shape.calCount, shape.calCount, shape.calCount};
    quantize(call, dst, src, scale, 0,
             {true, false, AscendC::QuantizePolicy::PER_CHANNEL, shape.m, shape.calCount, .src_row_length = shape.n,
              .dst_row_length = align_to_block<Dst>(shape.n)});
}

} // namespace nw::library

namespace AscendC
{

#define NW_QUANT_TENSORS NW_TENSOR(Dst) dst, NW_TENSOR(Src) src
#define NW_QUANT_TYPES typename Dst, typename Src, typename Scale, typename Offset
// `fields` are those of a quantization, from has_offset on.
#define NW_QUANTIZE(is_inverse, ...) \
    NW_REQUIRE_950(Dst);             \
    constexpr auto options = config; \
    quantize(call, dst, src, scale, offset, {is_inverse, __VA_ARGS__})

NW_LIBRARY_CALLS(Quantize, (const QuantizeConfig &config, NW_QUANT_TYPES), (NW_QUANT_TENSORS),
                 (const Scale &scale, const Offset &offset, const QuantizeParams &shape),
                 NW_QUANTIZE(false, options.hasOffset &&takes_offset<Dst>, options.policy, shape.m, shape.n,
                             shape.groupSize, !options.kDim, .mode = nw::get_rounding(options.roundMode)))
#define NW_INVERSE_QUANTIZE(name)                                                                                 \
    NW_LIBRARY_CALLS(name, (const DequantizeConfig &config, NW_QUANT_TYPES),                                      \
                     (NW_QUANT_TENSORS, const Scale &scale, const Offset &offset), (const QuantizeParams &shape), \
                     NW_QUANTIZE(true, options.hasOffset &&takes_offset<Src>, options.policy, shape.m, shape.n,   \
                                 shape.groupSize, !options.kDim))
NW_INVERSE_QUANTIZE(AntiQuantize)
NW_INVERSE_QUANTIZE(Dequantize)

#define NW_GROUP_SHAPE NW_CONSTANT(policy), count_rows(shape.calCount, shape.n), shape.n, shape.groupSize
NW_LIBRARY_CALLS(AscendQuant,
                 (typename Dst, typename Src, typename Scale, bool isReuseSource = false,
                  const AscendQuantConfig &config, const AscendQuantPolicy &policy, typename Offset),
                 (NW_QUANT_TENSORS), (NW_TENSOR(Scale) scale, const Offset &offset, const AscendQuantParam &shape),
                 NW_QUANTIZE(false, options.hasOffset &&takes_offset<Dst>, NW_GROUP_SHAPE, !options.kDim,
                             .mode = nw::get_rounding(options.roundMode)))
#define NW_INVERSE_GROUPS(name, Config, groups_rows)                                                            \
    NW_LIBRARY_CALLS(                                                                                           \
        name, (typename Dst, typename Src, typename Scale, const Config &config, const QuantizePolicy &policy), \
        (NW_QUANT_TENSORS, NW_TENSOR(Scale) scale, NW_TENSOR(Scale) offset), (const AscendQuantParam &shape),   \
        NW_QUANTIZE(true, options.hasOffset &&takes_offset<Src>, NW_GROUP_SHAPE, groups_rows))
NW_INVERSE_GROUPS(AscendAntiQuant, AscendAntiQuantConfig, !options.kDim != options.isTranspose)
NW_INVERSE_GROUPS(AscendDequant, AscendDeQuantConfig, !options.kDim)

#define NW_ASCEND_QUANT(options, Dst)                                                                                  \
    NW_ASCEND_QUANT_FORM(options, Dst, (float scale, float offset, uint32_t count), count, count)                      \
    NW_ASCEND_QUANT_FORM(options, Dst, (float scale, float offset), src.GetSize(), src.GetSize())                      \
    NW_ASCEND_QUANT_FORM(                                                                                              \
        options, Dst, (NW_TENSOR(T) scale, nw::non_deduced<T> offset, uint32_t length, uint32_t count), length, count) \
    NW_ASCEND_QUANT_FORM(options, Dst,                                                                                 \
                         (NW_TENSOR(T) scale, NW_TENSOR(T) offset, uint32_t length, uint32_t, uint32_t count), length, \
                         count)                                                                                        \
    NW_ASCEND_QUANT_FORM(options, Dst, (NW_TENSOR(T) scale, nw::non_deduced<T> offset), scale.GetSize(),               \
                         src.GetSize())                                                                                \
    NW_ASCEND_QUANT_FORM(options, Dst, (NW_TENSOR(T) scale, NW_TENSOR(T) offset), scale.GetSize(), src.GetSize())
#define NW_ASCEND_QUANT_FORM(options, Dst, parameters, ...)                                    \
    NW_LIBRARY_CALLS(AscendQuant, options, (NW_TENSOR(Dst) dst, NW_TENSOR(T) src), parameters, \
                     quantize_channels(call, dst, src, scale, offset, __VA_ARGS__))
NW_ASCEND_QUANT((typename T, bool isReuseSource = false, const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG),
                int8_t)
NW_ASCEND_QUANT((typename Dst, typename T, bool isReuseSource = false), Dst)

#define NW_ANTIQUANT(parameters, offset, has_offset)                                                             \
    NW_LIBRARY_CALLS(AscendAntiQuant, (typename Src, typename Dst, bool isTranspose),                            \
                     (NW_QUANT_TENSORS, NW_LIST parameters), (uint32_t k, const AntiQuantShapeInfo &shape = {}), \
                     antiquantize_channels<isTranspose>(call, dst, src, scale, offset, has_offset, k, shape))
NW_ANTIQUANT((NW_TENSOR(Dst) offset, NW_TENSOR(Dst) scale), offset, true)
NW_ANTIQUANT((nw::non_deduced<Dst> offset, nw::non_deduced<Dst> scale), offset, true)
NW_ANTIQUANT((NW_TENSOR(fp8_e8m0_t) scale), 0, false)
#define NW_ANTIQUANT_WITHOUT_OFFSET(Scale)                                                          \
    NW_LIBRARY_CALL_WITH_TEMPORARY(AscendAntiQuant, (typename Src, typename Dst, bool isTranspose), \
                                   (NW_QUANT_TENSORS, Scale scale),                                 \
                                   (uint32_t k, const AntiQuantShapeInfo &shape = {}),              \
                                   antiquantize_channels<isTranspose>(call, dst, src, scale, 0, false, k, shape))
NW_ANTIQUANT_WITHOUT_OFFSET(NW_TENSOR(Dst))
NW_ANTIQUANT_WITHOUT_OFFSET(nw::non_deduced<Dst>)

#define NW_DEQUANT(Parameter, after, ...)                                                                     \
    NW_LIBRARY_CALLS(AscendDequant,                                                                           \
                     (typename Dst, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW), \
                     (NW_TENSOR(Dst) dst, NW_TENSOR(int32_t) src, Parameter scale), after,                    \
                     dequantize_rows<mode>(call, dst, src, scale, __VA_ARGS__))
NW_DEQUANT(NW_TENSOR(Scale), (DequantParams shape), shape)
NW_DEQUANT(Scale, (DequantParams shape), shape)
NW_DEQUANT(NW_TENSOR(Scale), (uint32_t count), {1, src.GetSize(), count})
NW_DEQUANT(NW_TENSOR(Scale), (), {1, src.GetSize(), scale.GetSize()})

} // namespace AscendC
NW_END_API
