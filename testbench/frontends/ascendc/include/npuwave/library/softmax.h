// Softmax over each row, its forms for flash attention, and its gradient.
#pragma once

#include "npuwave/library/formulas.h"
#include "npuwave/library/tilings.h"

NW_BEGIN_API
namespace AscendC
{

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0, loopCnt = 1, splitMeanCnt = 8;
    float alpha = 0.9375;
};

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0, oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

// Every row is in one part.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo &shape, uint32_t, uint32_t statistic_bytes,
                                                 uint32_t, bool = false, bool = false, bool = false, bool = false)
{
    uint32_t m = shape.srcM, k = shape.srcK, block_length = statistic_bytes ? ONE_BLK_SIZE / statistic_bytes : 0;
    return {m, k, m * k, m, block_length, m * block_length, m, k, m * k, m, block_length, m * block_length, 1};
}

} // namespace AscendC

namespace nw::library
{

// An expression over the rows of a softmax, without their padding.
class softmax_rows : public expression
{
  public:
    softmax_rows(const library_call &call, const AscendC::SoftMaxShapeInfo &in_shape, bool in_is_fractal)
        : expression(call, in_shape.srcM, in_shape.oriSrcK), shape(in_shape), is_fractal(in_is_fractal)
    {
    }
    template <typename T> view get_view(tensor<T> matrix) const
    {
        view result = view_matrix(matrix, is_fractal ? NW_ASC_FRACTAL_COLUMNS : shape.srcK);
        result.column_bytes = is_fractal ? shape.srcM * sizeof(T) : 0;
        return result;
    }

  private:
    AscendC::SoftMaxShapeInfo shape;
    bool is_fractal;
};

// It is the first that is given of `shape`, the ShapeInfo of `src`, and `tiling`.
template <typename T>
AscendC::SoftMaxShapeInfo get_softmax_shape(const AscendC::SoftMaxShapeInfo &shape, tensor<T> src,
                                            const SoftMaxTiling &tiling)
{
    AscendC::SoftMaxShapeInfo result = shape.srcK ? shape : AscendC::SoftMaxShapeInfo{tiling.srcM, tiling.srcK};
    if (!shape.srcK && src.shape_serial) {
        AscendC::ShapeInfo info = src.GetShapeInfo();
        uint32_t length = info.shapeDim ? info.shape[info.shapeDim - 1] : 0;
        result = {length ? AscendC::GetShapeSize(info) / length : 0, length, 0,
                  info.originalShapeDim ? info.originalShape[info.originalShapeDim - 1] : 0};
    }
    result.oriSrcK = result.oriSrcK ? result.oriSrcK : result.srcK;
    check_assertion(result.srcK && result.oriSrcK <= result.srcK,
                    "a softmax needs a SoftMaxShapeInfo or a tiling with srcK above 0 and at least oriSrcK");
    return result;
}

// Calls `describe` with the rows and the values of `src`. `dst` is null if the result is not a matrix.
template <typename T, typename Function>
void map_softmax_rows(const library_call &call, const AscendC::LocalTensor<T> *dst, tensor<T> src,
                      const AscendC::SoftMaxShapeInfo &shape, bool is_fractal, Function describe)
{
    {
        softmax_rows rows(call, shape, is_fractal);
        describe(rows, rows.load_float(rows.get_view(src)));
    }
    if (dst && !is_fractal)
        clear_padding(call, *dst, shape.srcM, shape.oriSrcK, shape.srcK);
    for (uint32_t column = shape.oriSrcK, count; dst && is_fractal && column < shape.srcK; column += count) {
        count = NW_ASC_FRACTAL_COLUMNS - column % NW_ASC_FRACTAL_COLUMNS;
        clear_padding(call, (*dst)[(column + count - NW_ASC_FRACTAL_COLUMNS) * shape.srcM], shape.srcM,
                      NW_ASC_FRACTAL_COLUMNS - count, NW_ASC_FRACTAL_COLUMNS);
    }
}

// The statistics of flash attention. An old one is of the earlier columns.
struct running_statistics {
    view sum, max, rescale, old_sum, old_max;
};

template <typename T> view view_statistic(tensor<T> statistic, AscendC::SoftmaxMode mode = {})
{
    return mode == AscendC::SoftmaxMode::SOFTMAX_NORMAL ? view_blocks(statistic) : view_per_row(statistic);
}

// With `normalizes` it is SoftmaxFlash, and otherwise SoftmaxFlashV2. Returns the maximum of `x` alone.
inline value describe_flash(const expression &rows, const view &dst, value x, const running_statistics &statistics,
                            bool is_update, bool normalizes)
{
    value own_max = reduce(OP_VMAX, x), old_max = is_update ? rows.load_float(statistics.old_max) : value();
    value max = is_update ? maximum(own_max, old_max) : own_max, power = exp(x - max);
    if (!normalizes)
        rows.store(dst, power);
    value sum = reduce(OP_VADD, power);
    if (is_update) {
        value rescale = exp(old_max - max), old_sum = rescale * rows.load_float(statistics.old_sum);
        sum = old_sum + sum;
        rows.store(statistics.rescale, normalizes ? old_sum / sum : rescale);
    }
    if (normalizes)
        rows.store(dst, power / sum);
    rows.store(statistics.sum, sum);
    rows.store(statistics.max, max);
    return own_max;
}

// SoftmaxFlashV3 has a sum for each of 8 segments of a row: of 64 of the first 512 elements, and 8 of each later 64.
template <typename T>
void sum_segments(library_call &call, tensor<float> sums, tensor<float> tail, tensor<T> row, uint32_t length)
{
    {
        expression head(call, 8, 64);
        head.store(view_per_row(sums), reduce(OP_VADD, head.load_float(view_matrix(row, 64))));
    }
    if (length <= 512)
        return;
    {
        expression rest(call, length / 64 - 8, 64);
        rest.store(view_per_column(tail), reduce(OP_VADD, rest.load_float(view_matrix(row[512], 64)), NW_ASC_ROWS));
    }
    expression both(call, 8, 8);
    both.store(view_per_row(sums), reduce(OP_VADD, both.load(view_matrix(tail, 8))) + both.load(view_per_row(sums)));
}

// Each segment of a row is shifted by its own mean, so the matrix is viewed as one of segments.
template <typename T>
void compute_shifted_flash(library_call &call, tensor<T> dst, tensor<T> src, const running_statistics &statistics,
                           const view &mean, const view &old_mean, const AscendC::SoftMaxParams &shape, bool is_update)
{
    check_assertion(shape.srcK >= 512 && shape.srcK % 64 == 0 && shape.splitMeanCnt == 8,
                    "SoftmaxFlashV3 needs a srcK that is a multiple of 64 and at least 512, and a splitMeanCnt of 8");
    uint32_t segment_count = 8 * shape.srcM, length = shape.srcK / 8;
    auto shifts = call.allocate<float>(2 * segment_count + 64 + shape.srcM), partials = shifts[segment_count];
    auto tail = partials[segment_count], old_sums = tail[64];
    for (uint32_t row = 0; row < shape.srcM; row++)
        sum_segments(call, shifts[8 * row], tail, src[row * shape.srcK], shape.srcK);
    {
        expression segments(call, segment_count, length);
        segments.store(view_per_row(partials), reduce(OP_VMAX, segments.load_float(view_matrix(src, length))));
    }
    {
        expression rows(call, shape.srcM, 8);
        float factor = shape.alpha / (1 - shape.alpha);
        value segment_mean = rows.load(view_matrix(shifts, 8)) / length, row_mean = reduce(OP_VADD, segment_mean) / 8;
        value shift = (row_mean - segment_mean) * factor, new_mean = row_mean, rescale;
        value max = reduce(OP_VMAX, rows.load(view_matrix(partials, 8)) - shift), unshifted_max = max;
        if (is_update) {
            new_mean = (row_mean + rows.load(old_mean) * (shape.loopCnt - 1)) / shape.loopCnt;
            value own_shift = (row_mean - new_mean) * factor;
            value old_max = (rows.load(old_mean) - new_mean) * factor + rows.load(statistics.old_max);
            max = maximum(max + own_shift, old_max);
            unshifted_max = max - own_shift;
            rescale = exp(old_max - max);
            rows.store(view_per_row(old_sums), rescale * rows.load(statistics.old_sum));
            rows.store(statistics.rescale, rescale);
        }
        rows.store(view_matrix(shifts, 8), shift + unshifted_max);
        rows.store(mean, new_mean);
        rows.store(statistics.max, max);
    }
    {
        expression segments(call, segment_count, length);
        value power = exp(segments.load_float(view_matrix(src, length)) - segments.load(view_per_row(shifts)));
        segments.store(view_matrix(dst, length), power);
        segments.store(view_per_row(partials), reduce(OP_VADD, power));
    }
    expression rows(call, shape.srcM, 8);
    value sum = reduce(OP_VADD, rows.load(view_matrix(partials, 8)));
    rows.store(statistics.sum, is_update ? sum + rows.load(view_per_row(old_sums)) : sum);
}

template <typename T>
void compute_softmax_gradient(const library_call &call, tensor<T> dst, tensor<T> grad, tensor<T> src,
                              const AscendC::SoftMaxShapeInfo &shape, bool is_fractal, bool is_front)
{
    map_softmax_rows(call, is_front ? nullptr : &dst, src, shape, is_fractal, [&](softmax_rows &rows, value y) {
        value gradient = rows.load_float(rows.get_view(grad)), sum = reduce(OP_VADD, gradient * y);
        rows.store(is_front ? view_blocks(dst) : rows.get_view(dst), is_front ? sum : (gradient - sum) * y);
    });
}

} // namespace nw::library

namespace AscendC
{

// The program names a first type, which is that of the matrix or of the statistics; both are deduced here.
#define NW_SOFTMAX_OPTIONS                                                              \
    bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
         const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG
#define NW_SOFTMAX_OPERANDS NW_TENSOR(T) dst, NW_TENSOR(U) sums, NW_TENSOR(U) maxima, NW_TENSOR(T) src
#define NW_FLASH_OPERANDS NW_TENSOR(T) rescales, NW_TENSOR(U) old_sums, NW_TENSOR(U) old_maxima
#define NW_FLASH_STATISTICS(mode)                                                              \
    {view_statistic(sums, mode), view_statistic(maxima, mode), view_statistic(rescales, mode), \
     view_statistic(old_sums, mode), view_statistic(old_maxima, mode)}
#define NW_SOFTMAX_SHAPE (const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {})
#define NW_SOFTMAX_ROWS(is_fractal, ...)                                                 \
    map_softmax_rows(call, &dst, src, get_softmax_shape(shape, src, tiling), is_fractal, \
                     [&](softmax_rows &rows, value x) { __VA_ARGS__; })

NW_LIBRARY_CALLS(SoftMax, (typename = void, NW_SOFTMAX_OPTIONS, typename T, typename U), (NW_SOFTMAX_OPERANDS),
                 NW_SOFTMAX_SHAPE,
                 NW_SOFTMAX_ROWS(isDataFormatNZ, describe_flash(rows, rows.get_view(dst), x,
                                                                {view_blocks(sums), view_blocks(maxima)}, false, true)))
NW_LIBRARY_CALLS(SoftMax,
                 (typename T, bool isReuseSource = false, bool isBasicBlock = false,
                  const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG),
                 NW_UNARY_PARAMETERS, NW_SOFTMAX_SHAPE, NW_SOFTMAX_ROWS(false, {
                     value power = exp(x - reduce(nw::OP_VMAX, x));
                     rows.store(rows.get_view(dst), power / reduce(nw::OP_VADD, power));
                 }))
NW_LIBRARY_CALLS(SimpleSoftMax, (typename = void, NW_SOFTMAX_OPTIONS, typename T, typename U), (NW_SOFTMAX_OPERANDS),
                 NW_SOFTMAX_SHAPE, NW_SOFTMAX_ROWS(isDataFormatNZ, {
                     value power = exp(x - rows.load_float(view_blocks(maxima)));
                     rows.store(rows.get_view(dst), power / rows.load_float(view_blocks(sums)));
                 }))

// The vendor's logarithm is to base 10.
NW_LIBRARY_CALL_WITH_TEMPORARY(LogSoftMax,
                               (typename T, bool isReuseSource = false, bool isDataFormatNZ = false, typename U),
                               (NW_SOFTMAX_OPERANDS), NW_SOFTMAX_SHAPE, NW_SOFTMAX_ROWS(isDataFormatNZ, {
                                   value max = reduce(nw::OP_VMAX, x), shifted = x - max;
                                   value sum = reduce(nw::OP_VADD, exp(shifted));
                                   rows.store(rows.get_view(dst), (shifted - log(sum)) * (1 / nw::library::LN_10));
                                   rows.store(view_blocks(sums), sum);
                                   rows.store(view_blocks(maxima), max);
                               }))

NW_LIBRARY_CALLS(SoftmaxFlash,
                 (typename = void, bool isReuseSource = false, bool isBasicBlock = false, typename T, typename U),
                 (NW_SOFTMAX_OPERANDS, NW_FLASH_OPERANDS),
                 (const SoftMaxTiling &tiling, bool isUpdate = false, const SoftMaxShapeInfo &shape = {}),
                 NW_SOFTMAX_ROWS(false,
                                 describe_flash(rows, rows.get_view(dst), x, NW_FLASH_STATISTICS({}), isUpdate, true)))

#define NW_FLASH_V2_OPTIONS (typename = void, bool isUpdate = false, NW_SOFTMAX_OPTIONS, typename T, typename U)
#define NW_DESCRIBE_FLASH_V2 \
    describe_flash(rows, rows.get_view(dst), x, NW_FLASH_STATISTICS(NW_CONSTANT(config.mode)), isUpdate, false)
NW_LIBRARY_CALLS(SoftmaxFlashV2, NW_FLASH_V2_OPTIONS, (NW_SOFTMAX_OPERANDS, NW_FLASH_OPERANDS), NW_SOFTMAX_SHAPE,
                 NW_SOFTMAX_ROWS(isDataFormatNZ, NW_DESCRIBE_FLASH_V2))
NW_LIBRARY_CALLS(SoftmaxFlashV2, NW_FLASH_V2_OPTIONS,
                 (NW_TENSOR(T) dst, NW_TENSOR(U) own_maxima, NW_TENSOR(U) sums, NW_TENSOR(U) maxima, NW_TENSOR(T) src,
                  NW_FLASH_OPERANDS),
                 NW_SOFTMAX_SHAPE, NW_SOFTMAX_ROWS(false, {
                     value own_max = NW_DESCRIBE_FLASH_V2;
                     if (isUpdate)
                         rows.store(view_per_row(own_maxima), own_max);
                 }))

NW_LIBRARY_CALLS(SoftmaxFlashV3, (typename T, typename U, bool isUpdate = false, NW_SOFTMAX_OPTIONS),
                 (NW_TENSOR(T) dst, NW_TENSOR(U) means, NW_TENSOR(U) sums, NW_TENSOR(U) maxima, NW_TENSOR(T) src,
                  NW_TENSOR(T) rescales, NW_TENSOR(U) old_means, NW_TENSOR(U) old_sums, NW_TENSOR(U) old_maxima),
                 (const SoftMaxTiling &, const SoftMaxParams &shape),
                 compute_shifted_flash(call, dst, src, NW_FLASH_STATISTICS({}), view_blocks(means),
                                       view_blocks(old_means), shape, isUpdate))

NW_LIBRARY_CALLS(SoftmaxGrad, (typename T, bool isReuseSource = false, bool isDataFormatNZ = false),
                 NW_BINARY_PARAMETERS(T),
                 (const SoftMaxTiling &tiling, bool isFront = false, const SoftMaxShapeInfo &shape = {}),
                 compute_softmax_gradient(call, dst, src0, src1, get_softmax_shape(shape, src1, tiling), isDataFormatNZ,
                                          isFront))
NW_LIBRARY_CALLS(SoftmaxGradFront, (typename T, bool isBasicBlock = false, bool isDataFormatNZ = false),
                 NW_BINARY_PARAMETERS(T), NW_SOFTMAX_SHAPE,
                 compute_softmax_gradient(call, dst, src0, src1, get_softmax_shape(shape, src1, tiling), isDataFormatNZ,
                                          true))

// Sets each row whose maximum has the bits `from` to `to`. Returns whether there was one.
template <typename T, typename U, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(NW_TENSOR(T) result, NW_TENSOR(U) maxima, uint32_t from, nw::non_deduced<T> to,
                      const SoftMaxShapeInfo &shape)
{
    using namespace nw::library;
    library_call call("AdjustSoftMaxRes");
    uint32_t stride = stepSizeMode ? 1 : align_to_block<U>(1);
    U target = __builtin_bit_cast(U, bits_of<U>(from));
    LocalTensor<float> has_match = call.allocate<float>(1);
    {
        expression all(call, 1, shape.srcM);
        value matches = select(all.load_float(view_per_column(maxima, stride)) == target, 1, 0);
        all.store(view_per_row(has_match), reduce(nw::OP_VMAX, matches));
    }
    if (nw::read_vector_result(has_match) == 0)
        return false;
    softmax_rows rows(call, {shape.srcM, shape.srcK, shape.srcM, shape.srcK}, isDataFormatNZ);
    value is_match = broadcast(rows.load_float(view_per_row(maxima, stride))) == target;
    rows.store(rows.get_view(result), select(is_match, to, rows.load(rows.get_view(result))));
    return true;
}

} // namespace AscendC
NW_END_API
