// The temporary sizes and the tilings of the high-level API, other than Matmul. The sizes are those of npuwave's
// instruction sequences: with the minimum a call takes a repeat or a row at a time, and with the maximum everything.
#pragma once

#include "graph/tensor.h"
#include "npuwave/library.h"
#include "tiling/platform/platform_ascendc.h"

namespace nw::library
{

struct temporary_sizes {
    uint32_t max_bytes, min_bytes;
};

// For `live_count` intermediate floats of each element.
inline temporary_sizes get_element_sizes(int64_t count, uint32_t live_count)
{
    uint32_t repeat_bytes = live_count * AscendC::ONE_REPEAT_BYTE_SIZE;
    return {uint32_t(AscendC::DivCeil(count > 0 ? count : 1, 64) * repeat_bytes), repeat_bytes};
}

// The same for whole rows, each of which also has up to 16 statistics.
inline temporary_sizes get_row_sizes(int64_t row_count, int64_t row_length, uint32_t live_count)
{
    uint32_t row_bytes = get_element_sizes(row_length, live_count).max_bytes;
    return {uint32_t(row_count * row_bytes + 64 * align_to_block<float>(uint32_t(row_count))), row_bytes + 512};
}

inline int64_t get_last_size(const ge::Shape &shape)
{
    return shape.GetDim(shape.GetDimNum() - 1);
}

// The product of the sizes of all axes but the last.
inline int64_t get_row_count(const ge::Shape &shape)
{
    return get_last_size(shape) ? shape.GetShapeSize() / get_last_size(shape) : 0;
}

inline temporary_sizes get_row_sizes(const ge::Shape &shape, uint32_t live_count)
{
    return get_row_sizes(get_row_count(shape), get_last_size(shape), live_count);
}

// `shape` is B, S and H, which may be followed by the length of H without padding.
inline temporary_sizes get_norm_sizes(const ge::Shape &shape, uint32_t live_count)
{
    return get_row_sizes(shape.GetDim(0) * shape.GetDim(1), shape.GetDim(2), live_count);
}

// For a call that also keeps `bytes` throughout.
inline temporary_sizes add_fixed_bytes(temporary_sizes sizes, int64_t bytes)
{
    uint32_t fixed_bytes = round_to_blocks(uint32_t(bytes));
    return {sizes.max_bytes + fixed_bytes, sizes.min_bytes + fixed_bytes};
}

inline temporary_sizes get_sort_sizes(int64_t count)
{
    return add_fixed_bytes(get_element_sizes(count, 2), 20 * AscendC::AlignUp(count, SORTED_RUN_LENGTH));
}

// False unless the shape has B, S and H.
template <typename Tiling> bool fill_norm_tiling(Tiling &tiling, const ge::Shape &shape, int64_t original_length)
{
    tiling.bLength = uint32_t(shape.GetDim(0));
    tiling.sLength = uint32_t(shape.GetDim(1));
    tiling.hLength = uint32_t(shape.GetDim(2));
    tiling.originalHLength = original_length ? uint32_t(original_length) : tiling.hLength;
    return tiling.hLength > 0;
}

inline SoftMaxTiling make_softmax_tiling(const ge::Shape &shape, uint32_t statistic_bytes)
{
    return AscendC::SoftMaxFlashV2TilingFunc({uint32_t(get_row_count(shape)), uint32_t(get_last_size(shape))}, 0,
                                             statistic_bytes, 0);
}

} // namespace nw::library

namespace AscendC
{

#define NW_SHAPE const TensorShape &shape
#define NW_PLATFORM const platform_ascendc::PlatformAscendC &

// Each group in parentheses is a list of parameters. The result is a bool, as that of some of the vendor's is.
#define NW_SIZE_QUERY(name, before, after, sizes)                                           \
    inline bool name(NW_LIST before, uint32_t &maxValue, uint32_t &minValue NW_AFTER after) \
    {                                                                                       \
        using namespace nw::library;                                                        \
        temporary_sizes result = sizes;                                                     \
        maxValue = result.max_bytes;                                                        \
        minValue = result.min_bytes;                                                        \
        return true;                                                                        \
    }
#define NW_MAX_MIN_QUERY(name, before, sizes) NW_SIZE_QUERY(Get##name##MaxMinTmpSize, before, (), sizes)
#define NW_SEPARATE_QUERY(function, field, parameters, sizes) \
    inline uint32_t function(NW_LIST parameters)              \
    {                                                         \
        using namespace nw::library;                          \
        return sizes.field;                                   \
    }
#define NW_SEPARATE_QUERIES(name, parameters, sizes)                       \
    NW_SEPARATE_QUERY(Get##name##MaxTmpSize, max_bytes, parameters, sizes) \
    NW_SEPARATE_QUERY(Get##name##MinTmpSize, min_bytes, parameters, sizes)
// The temporary is maxLiveNodeCount times the data, whose elements have `element_bytes`.
#define NW_FACTOR_QUERY(name, parameters, live_count, element_bytes)                                              \
    inline void Get##name##TmpBufferFactorSize(NW_LIST parameters uint32_t &maxLiveNodeCount, uint32_t &extraBuf) \
    {                                                                                                             \
        maxLiveNodeCount = DivCeil(uint32_t(live_count * sizeof(float)), element_bytes);                          \
        extraBuf = 0;                                                                                             \
    }
#define NW_ELEMENT_SIZES(live_count) get_element_sizes(shape.GetShapeSize(), live_count)
// `first` is empty, or a first parameter and a comma.
#define NW_ELEMENT_QUERIES_WITH(name, first, live_count)                                           \
    NW_MAX_MIN_QUERY(name, (NW_LIST first NW_SHAPE, uint32_t, bool), NW_ELEMENT_SIZES(live_count)) \
    NW_FACTOR_QUERY(name, (NW_LIST first uint32_t typeSize, ), live_count, typeSize)
#define NW_ELEMENT_QUERIES(name, live_count) NW_ELEMENT_QUERIES_WITH(name, (), live_count)
#define NW_PLATFORM_QUERIES(name, live_count) NW_ELEMENT_QUERIES_WITH(name, (NW_PLATFORM, ), live_count)

// clang-format off
NW_ELEMENT_QUERIES(Acos, 7) NW_ELEMENT_QUERIES(Acosh, 3) NW_ELEMENT_QUERIES(Asin, 7) NW_ELEMENT_QUERIES(Asinh, 5)
NW_ELEMENT_QUERIES(Atan, 7) NW_ELEMENT_QUERIES(Atanh, 5) NW_ELEMENT_QUERIES(Axpy, 2) NW_ELEMENT_QUERIES(Ceil, 1)
NW_ELEMENT_QUERIES(Clamp, 1) NW_ELEMENT_QUERIES(Cos, 6) NW_ELEMENT_QUERIES(Cosh, 3) NW_ELEMENT_QUERIES(Digamma, 8)
NW_ELEMENT_QUERIES(Erf, 7) NW_ELEMENT_QUERIES(Erfc, 4) NW_ELEMENT_QUERIES(Exp, 3) NW_ELEMENT_QUERIES(Floor, 1)
NW_ELEMENT_QUERIES(Fmod, 8) NW_ELEMENT_QUERIES(Frac, 2) NW_ELEMENT_QUERIES(Hypot, 6) NW_ELEMENT_QUERIES(Lgamma, 8)
NW_ELEMENT_QUERIES(Log, 1) NW_ELEMENT_QUERIES(Log2, 1) NW_ELEMENT_QUERIES(Log10, 1) NW_ELEMENT_QUERIES(Sign, 3)
NW_ELEMENT_QUERIES(Sin, 6) NW_ELEMENT_QUERIES(Sinh, 6) NW_ELEMENT_QUERIES(Tan, 6) NW_ELEMENT_QUERIES(Tanh, 5)
NW_ELEMENT_QUERIES(Trunc, 1) NW_ELEMENT_QUERIES(Xor, 1) NW_ELEMENT_QUERIES(GeGLU, 3) NW_ELEMENT_QUERIES(ReGlu, 2)
NW_ELEMENT_QUERIES(Sigmoid, 2) NW_ELEMENT_QUERIES(ReduceXorSum, 3)
NW_ELEMENT_QUERIES_WITH(Cos, (const CosConfig &, ), 6) NW_ELEMENT_QUERIES_WITH(Sin, (const SinConfig &, ), 6)
NW_PLATFORM_QUERIES(BitwiseAnd, 1) NW_PLATFORM_QUERIES(BitwiseNot, 1) NW_PLATFORM_QUERIES(BitwiseOr, 1)
NW_PLATFORM_QUERIES(BitwiseXor, 1) NW_PLATFORM_QUERIES(Fma, 1) NW_PLATFORM_QUERIES(IsInf, 1) NW_PLATFORM_QUERIES(IsNan, 1)
NW_PLATFORM_QUERIES(LogicalAnd, 1) NW_PLATFORM_QUERIES(LogicalAnds, 1) NW_PLATFORM_QUERIES(LogicalNot, 1)
NW_PLATFORM_QUERIES(LogicalOr, 1) NW_PLATFORM_QUERIES(LogicalOrs, 1) NW_PLATFORM_QUERIES(LogicalXor, 1)
NW_PLATFORM_QUERIES(Rint, 1) NW_PLATFORM_QUERIES(Round, 1) NW_PLATFORM_QUERIES(SinCos, 1) NW_PLATFORM_QUERIES(Where, 1)
    // clang-format on

    NW_MAX_MIN_QUERY(Power, (NW_SHAPE, const TensorShape &exponents, bool, uint32_t, bool),
                     get_element_sizes(std::max(shape.GetShapeSize(), exponents.GetShapeSize()), 7))
        NW_FACTOR_QUERY(Power, (bool, bool, bool, uint32_t typeSize, ), 7, typeSize)
            NW_MAX_MIN_QUERY(CumSum, (NW_SHAPE, uint32_t, bool, bool), get_row_sizes(shape, 3))
                NW_SIZE_QUERY(GetSiluTmpSize, (NW_SHAPE, uint32_t, bool), (), NW_ELEMENT_SIZES(2))
                    NW_SIZE_QUERY(GetSwishTmpSize, (NW_SHAPE, uint32_t, bool), (), NW_ELEMENT_SIZES(2))
                        NW_SIZE_QUERY(GetSwiGLUMaxMinTmpSize, (NW_SHAPE, uint32_t), (bool), NW_ELEMENT_SIZES(3))
                            NW_FACTOR_QUERY(SwiGLU, (uint32_t typeSize, ), 3, typeSize)
                                NW_MAX_MIN_QUERY(Gelu, (NW_SHAPE, uint32_t), NW_ELEMENT_SIZES(4))
                                    NW_SEPARATE_QUERIES(Gelu, (NW_SHAPE, uint32_t), NW_ELEMENT_SIZES(4))

    // Softmax.

    NW_SEPARATE_QUERIES(SoftMax, (NW_SHAPE, uint32_t, bool), get_row_sizes(shape, 2))
        NW_SEPARATE_QUERIES(LogSoftMax, (NW_SHAPE, uint32_t, bool), get_row_sizes(shape, 3))
            NW_SEPARATE_QUERIES(SoftMaxFlash, (NW_SHAPE, uint32_t, bool, bool), get_row_sizes(shape, 2))
                NW_SEPARATE_QUERIES(SoftMaxFlashV2, (NW_SHAPE, uint32_t, uint32_t, bool, bool = false, bool = false),
                                    get_row_sizes(shape, 2))
                    NW_SEPARATE_QUERIES(SoftMaxGrad, (NW_SHAPE, uint32_t, bool, bool), get_row_sizes(shape, 4))
                        NW_SIZE_QUERY(GetSoftMaxFlashV3MaxMinTmpSize, (NW_SHAPE, uint32_t, uint32_t),
                                      (bool, bool = false),
                                      add_fixed_bytes(get_row_sizes(shape, 2), 68 * get_row_count(shape) + 256))

#define NW_SOFTMAX_TILING(name, before, after)                                                 \
    inline void name(NW_SHAPE, NW_LIST before, uint32_t, SoftMaxTiling &tiling NW_AFTER after) \
    {                                                                                          \
        tiling = nw::library::make_softmax_tiling(shape, bytes);                               \
    }
                            NW_SOFTMAX_TILING(SoftMaxTilingFunc, (uint32_t bytes), ())
                                NW_SOFTMAX_TILING(LogSoftMaxTilingFunc, (uint32_t bytes), ())
                                    NW_SOFTMAX_TILING(SoftMaxFlashTilingFunc, (uint32_t bytes), (bool = false))
                                        NW_SOFTMAX_TILING(SoftMaxGradTilingFunc, (uint32_t bytes), (bool = false))
                                            NW_SOFTMAX_TILING(SoftMaxFlashV2TilingFunc, (uint32_t, uint32_t bytes),
                                                              (bool, bool = false, bool = false))
                                                NW_SOFTMAX_TILING(SoftMaxFlashV3TilingFunc, (uint32_t, uint32_t bytes),
                                                                  (bool, bool = false))

                                                    inline bool IsBasicBlockInSoftMax(const SoftMaxTiling &tiling,
                                                                                      uint32_t dataTypeSize = 2)
{
    return tiling.splitM % 8 == 0 && tiling.srcK % 64 == 0 && tiling.srcK < 2048 &&
           tiling.srcK * dataTypeSize >= ONE_REPEAT_BYTE_SIZE;
}

// Normalisation.

NW_MAX_MIN_QUERY(LayerNorm, (NW_SHAPE, uint32_t, bool), get_norm_sizes(shape, 3))
NW_MAX_MIN_QUERY(LayerNorm, (NW_SHAPE, uint32_t, bool, bool, bool), get_row_sizes(shape, 3))
NW_MAX_MIN_QUERY(LayerNormGrad, (NW_SHAPE, uint32_t, bool), get_norm_sizes(shape, 4))
NW_MAX_MIN_QUERY(LayerNormGradBeta, (NW_SHAPE, uint32_t, bool), get_norm_sizes(shape, 5))
NW_MAX_MIN_QUERY(DeepNorm, (NW_SHAPE, uint32_t, bool, bool), get_norm_sizes(shape, 3))
NW_MAX_MIN_QUERY(Normalize, (NW_SHAPE, uint32_t, uint32_t, bool, bool, bool), get_row_sizes(shape, 2))
NW_SIZE_QUERY(GetRmsNormMaxMinTmpSize, (NW_SHAPE, uint32_t), (bool = false), get_norm_sizes(shape, 3))
NW_SIZE_QUERY(GetBatchNormMaxMinTmpSize, (NW_SHAPE, const TensorShape &, uint32_t, bool), (bool = false),
              get_row_sizes(DivCeil(shape.GetDim(1) * shape.GetDim(2), 64), 64 * (shape.GetDim(0) + 2), 3))
NW_MAX_MIN_QUERY(GroupNorm, (NW_SHAPE, uint32_t, bool, uint32_t),
                 add_fixed_bytes(get_row_sizes(shape.GetDim(0) * shape.GetDim(1), shape.GetDim(2) * shape.GetDim(3), 2),
                                 8 * shape.GetDim(0) * shape.GetDim(1) + 64))
NW_MAX_MIN_QUERY(WelfordUpdate, (NW_SHAPE, uint32_t, uint32_t, bool, bool), NW_ELEMENT_SIZES(4))
NW_MAX_MIN_QUERY(WelfordFinalize, (NW_SHAPE, uint32_t, bool), get_row_sizes(1, shape.GetShapeSize(), 4))

#define NW_NORM_TILING(name, Tiling)                                     \
    inline void name(NW_SHAPE, uint32_t, uint32_t, bool, Tiling &tiling) \
    {                                                                    \
        nw::library::fill_norm_tiling(tiling, shape, shape.GetDim(3));   \
    }
NW_NORM_TILING(GetLayerNormNDTilingInfo, LayerNormTiling)
NW_NORM_TILING(GetLayerNormNDTillingInfo, LayerNormTiling)
NW_NORM_TILING(GetLayerNormGradNDTilingInfo, LayerNormGradTiling)
NW_NORM_TILING(GetLayerNormGradBetaNDTilingInfo, LayerNormGradBetaTiling)

inline void GetLayerNormNDTilingInfo(NW_SHAPE, uint32_t, uint32_t, bool, bool, LayerNormSeparateTiling &tiling)
{
    tiling = {uint32_t(shape.GetDim(0)), uint32_t(shape.GetDim(1))};
}

inline bool GetDeepNormTilingInfo(NW_SHAPE, const TensorShape &original, uint32_t, uint32_t, bool, bool,
                                  DeepNormTiling &tiling)
{
    return nw::library::fill_norm_tiling(tiling, shape, original.GetDim(2));
}

inline bool GetRmsNormTilingInfo(NW_SHAPE, const TensorShape &original, uint32_t, uint32_t, RmsNormTiling &tiling,
                                 bool = false)
{
    bool is_valid = nw::library::fill_norm_tiling(tiling, shape, original.GetDim(2));
    tiling.reciprocalOfHLength = 1 / float(tiling.originalHLength);
    return is_valid;
}

inline bool GetBatchNormNDTilingInfo(NW_SHAPE, const TensorShape &original, uint32_t, uint32_t, bool,
                                     BatchNormTiling &tiling, bool = false)
{
    tiling = {uint32_t(original.GetDim(0)), uint32_t(shape.GetDim(1) * shape.GetDim(2))};
    return tiling.meanVarSize > 0;
}

inline void GetGroupNormNDTilingInfo(NW_SHAPE, uint32_t, uint32_t typeSize, bool, uint32_t groupNum,
                                     GroupNormTiling &tiling)
{
    uint32_t c = uint32_t(shape.GetDim(1)), area = uint32_t(shape.GetDim(2) * shape.GetDim(3));
    uint32_t d = DivCeil(c, groupNum), padded_area = AlignUp(area, DivCeil(ONE_BLK_SIZE, typeSize));
    tiling = {uint32_t(shape.GetDim(0)), c, area, groupNum, d, padded_area, d * padded_area};
}

// Reductions.

#define NW_REDUCE_QUERY(name) \
    NW_MAX_MIN_QUERY(name, (NW_SHAPE, TensorDataType, ReducePattern, bool, bool), get_row_sizes(shape, 3))
NW_REDUCE_QUERY(ReduceAll)
NW_REDUCE_QUERY(ReduceAny)
NW_REDUCE_QUERY(ReduceMax)
NW_REDUCE_QUERY(ReduceMean)
NW_REDUCE_QUERY(ReduceMin)
NW_REDUCE_QUERY(ReduceProd)
NW_REDUCE_QUERY(ReduceSum)
NW_MAX_MIN_QUERY(Sum, (uint32_t n, uint32_t, bool), get_row_sizes(1, n, 1))
NW_MAX_MIN_QUERY(Mean, (uint32_t n, uint32_t, uint32_t, bool), get_row_sizes(1, n, 2))
NW_FACTOR_QUERY(Mean, (uint32_t typeSize, ), 2, typeSize)

// Quantisation.

#define NW_QUANT_QUERIES(name, factor_parameters, element_bytes)      \
    NW_MAX_MIN_QUERY(name, (NW_SHAPE, uint32_t), NW_ELEMENT_SIZES(3)) \
    NW_FACTOR_QUERY(name, factor_parameters, 3, element_bytes)
NW_QUANT_QUERIES(AscendQuant, (), 2)
NW_QUANT_QUERIES(Quantize, (), 2)
NW_QUANT_QUERIES(AscendDequant, (NW_SHAPE, ), 4)
NW_QUANT_QUERIES(Dequantize, (NW_SHAPE, ), 4)

#define NW_ANTIQUANT_PARAMETERS NW_SHAPE, const TensorShape &, bool, TensorDataType, TensorDataType
NW_MAX_MIN_QUERY(AntiQuantize, (NW_ANTIQUANT_PARAMETERS), NW_ELEMENT_SIZES(3))
NW_MAX_MIN_QUERY(AscendAntiQuant, (NW_ANTIQUANT_PARAMETERS), NW_ELEMENT_SIZES(3))
NW_SEPARATE_QUERIES(AscendAntiQuant, (NW_ANTIQUANT_PARAMETERS), NW_ELEMENT_SIZES(3))
NW_FACTOR_QUERY(AscendAntiQuant, (NW_ANTIQUANT_PARAMETERS, ), 3, 1)
NW_FACTOR_QUERY(AntiQuantize, (NW_SHAPE, const TensorShape &, TensorDataType, TensorDataType, ), 3, 1)

// Sorting.

inline uint32_t GetConcatTmpSize(NW_PLATFORM, uint32_t, uint32_t)
{
    return 0;
}

inline uint32_t GetSortTmpSize(NW_PLATFORM, uint32_t count, uint32_t)
{
    return GetSortLen<uint8_t>(count);
}

NW_MAX_MIN_QUERY(Sort, (NW_SHAPE, TensorDataType, TensorDataType, bool, const SortConfig &),
                 get_sort_sizes(shape.GetShapeSize()))
#define NW_TOPK_SIZES get_sort_sizes(int64_t(inner) * (mode == TopKMode::TOPK_NSMALL ? outter : 1))
NW_MAX_MIN_QUERY(TopK, (NW_PLATFORM, int32_t inner, int32_t outter, bool, bool, TopKMode mode, bool, uint32_t),
                 NW_TOPK_SIZES)
NW_MAX_MIN_QUERY(TopK,
                 (int32_t inner, int32_t outter, int32_t, bool, bool, TopKMode mode, bool, TensorDataType,
                  const TopKConfig &),
                 NW_TOPK_SIZES)

inline bool TopKTilingFunc(NW_PLATFORM, int32_t inner, int32_t outter, int32_t k, uint32_t dataTypeSize, bool,
                           TopKMode mode, bool, TopkTiling &tiling)
{
    tiling = {int32_t(DivCeil(nw::library::NW_TOPK_SIZES.min_bytes, dataTypeSize))};
    return k >= 1 && k <= inner && inner % nw::library::SORTED_RUN_LENGTH == 0;
}

// Filters and layouts.

NW_MAX_MIN_QUERY(DropOut, (NW_SHAPE, uint32_t, bool), NW_ELEMENT_SIZES(4))
NW_SEPARATE_QUERIES(DropOut, (NW_SHAPE, uint32_t, bool), NW_ELEMENT_SIZES(4))
#define NW_SELECT_QUERIES(name, ...)                           \
    NW_MAX_MIN_QUERY(name, (__VA_ARGS__), NW_ELEMENT_SIZES(2)) \
    NW_SEPARATE_QUERIES(name, (__VA_ARGS__), NW_ELEMENT_SIZES(2))
NW_SELECT_QUERIES(Select, const TensorShape &, const TensorShape &, uint32_t, NW_SHAPE, uint32_t, bool)
NW_SELECT_QUERIES(SelectWithBytesMask, const TensorShape &, const TensorShape &, uint32_t, NW_SHAPE, uint32_t, bool)

inline void GetArangeMaxMinTmpSize(uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = ONE_REPEAT_BYTE_SIZE;
}

inline void GetArithProgressionMaxMinTmpSize(uint32_t &maxValue, uint32_t &minValue)
{
    GetArangeMaxMinTmpSize(maxValue, minValue);
}

#define NW_NO_TEMPORARY get_element_sizes(0, 0)
NW_MAX_MIN_QUERY(BroadCast, (NW_PLATFORM, const TensorShape &, NW_SHAPE, uint32_t typeSize, bool),
                 NW_ELEMENT_SIZES(typeSize == 1 ? 2 : 0))
NW_MAX_MIN_QUERY(Pad, (NW_SHAPE, uint32_t), NW_NO_TEMPORARY)
NW_MAX_MIN_QUERY(UnPad, (NW_PLATFORM, NW_SHAPE, uint32_t), NW_NO_TEMPORARY)
NW_MAX_MIN_QUERY(Transpose, (NW_SHAPE, uint32_t, uint32_t), NW_NO_TEMPORARY)
NW_MAX_MIN_QUERY(ConfusionTranspose, (NW_SHAPE, uint32_t, uint32_t), NW_NO_TEMPORARY)
NW_MAX_MIN_QUERY(TransData, (NW_PLATFORM, NW_SHAPE, const TensorShape &, TensorDataType, const TransDataConfig &),
                 NW_NO_TEMPORARY)

inline void PadTilingFunc(NW_SHAPE, const TensorShape &original, uint32_t, uint32_t, PadTiling &tiling)
{
    tiling = {uint32_t(shape.GetDim(0)), uint32_t(shape.GetDim(1)), uint32_t(original.GetDim(1))};
}

inline void UnPadTilingFunc(NW_SHAPE, uint32_t, uint32_t, UnPadTiling &tiling)
{
    tiling = {uint32_t(shape.GetDim(0)), uint32_t(shape.GetDim(1))};
}

inline void GetConfusionTransposeOnlyTilingInfo(NW_SHAPE, uint32_t, uint32_t, ConfusionTransposeTiling &tiling)
{
    for (size_t i = 0, rank = shape.GetDimNum(); i < 4; i++)
        tiling.shape[3 - i] = i < rank ? uint32_t(shape.GetDim(rank - 1 - i)) : 1;
}

#define NW_TRANSPOSE_TILING(name)                                                              \
    inline void name(NW_SHAPE, uint32_t, uint32_t, uint32_t, ConfusionTransposeTiling &tiling) \
    {                                                                                          \
        GetConfusionTransposeOnlyTilingInfo(shape, 0, 0, tiling);                              \
    }
NW_TRANSPOSE_TILING(GetTransposeTilingInfo)
NW_TRANSPOSE_TILING(GetConfusionTransposeTilingInfo)

} // namespace AscendC
