// The normalisations, their gradients, and Welford's running variance.
#pragma once

#include "npuwave/library/reductions.h"
#include "npuwave/library/tilings.h"

NW_BEGIN_API
namespace AscendC
{

struct LayerNormConfig {
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
};
inline constexpr LayerNormConfig LNCFG_NORM;

struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
inline constexpr NormalizeConfig NLCFG_NORM;

struct LayerNormPara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
using NormalizePara = LayerNormPara;

struct LayerNormGradShapeInfo {
    DataFormat dataFormat = DataFormat::ND;
};

struct WelfordUpdateConfig {
    bool isInplace = false;
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;
struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
};

struct WelfordFinalizeConfig {
    bool isCorrection = false;
};
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
};

} // namespace AscendC

namespace nw::library
{

template <typename Tiling> AscendC::LayerNormPara get_norm_shape(const Tiling &tiling)
{
    check_assertion(tiling.hLength, "the tiling's hLength is 0; fill it with the call's Get...TilingInfo");
    return {tiling.bLength * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

// An expression over the rows of `output`, without their padding.
class norm_rows : public expression
{
  public:
    template <typename T>
    norm_rows(const library_call &call, tensor<T> output, const AscendC::LayerNormPara &shape)
        : expression(call, shape.aLength, shape.rLength), length(shape.rLength), row_length(shape.rLengthWithPadding)
    {
        clear_padding(call, output, shape.aLength, length, row_length);
    }
    template <typename T> value load_rows(tensor<T> matrix) const
    {
        return load_float(view_matrix(matrix, row_length));
    }
    template <typename T> void store_rows(tensor<T> matrix, value result) const
    {
        store(view_matrix(matrix, row_length), result);
    }
    value average(value x) const
    {
        return reduce(OP_VADD, x) / length;
    }
    template <typename T>
    value apply_affine(value x, tensor<T> gamma, tensor<T> beta, bool has_gamma = true, bool has_beta = true) const
    {
        x = has_gamma ? x * load_float(view_per_column(gamma)) : x;
        return has_beta ? x + load_float(view_per_column(beta)) : x;
    }

  private:
    uint32_t length, row_length;
};

inline value compute_rstd(value variance, float epsilon)
{
    return 1 / sqrt(variance + epsilon);
}

// `spread` is the variance, or with isOutputRstd the reciprocal of the standard deviation.
template <typename T, typename U>
void describe_layer_norm(const norm_rows &rows, tensor<T> output, const view &mean, const view &spread, value x,
                         tensor<U> gamma, tensor<U> beta, float epsilon, AscendC::LayerNormConfig config)
{
    value average = rows.average(x), deviation = x - average, variance = rows.average(square(deviation));
    value rstd = compute_rstd(variance, epsilon);
    rows.store_rows(output, rows.apply_affine(deviation * rstd, gamma, beta, !config.isNoGamma, !config.isNoBeta));
    rows.store(mean, average);
    rows.store(spread, config.isOutputRstd ? rstd : variance);
}

// Each channel has a padded row. `means` and `scales` hold first its sums, and then the statistics of its group.
template <typename T>
void compute_group_norm(library_call &call, tensor<T> output, tensor<T> group_means, tensor<T> group_variances,
                        tensor<T> input, tensor<T> gamma, tensor<T> beta, float epsilon, const GroupNormTiling &shape)
{
    uint32_t channel_count = shape.n * shape.c, stride = shape.hwAlignSize;
    auto means = call.allocate<float>(2 * align_to_block<float>(channel_count));
    auto scales = means[align_to_block<float>(channel_count)];
    for (bool is_variance : {false, true}) {
        tensor<float> sums = is_variance ? scales : means;
        {
            expression channels(call, channel_count, shape.hw);
            value x = channels.load_float(view_matrix(input, stride));
            channels.store(view_per_row(sums),
                           reduce(OP_VADD, is_variance ? square(x - channels.load(view_per_row(means))) : x));
        }
        expression groups(call, shape.n * shape.g, shape.d);
        value average = reduce(OP_VADD, groups.load(view_matrix(sums, shape.d))) / (shape.d * shape.hw);
        groups.store(view_matrix(sums, shape.d), is_variance ? compute_rstd(average, epsilon) : average);
        groups.store(view_per_row(is_variance ? group_variances : group_means), average);
    }
    for (uint32_t first = 0; first < channel_count; first += shape.c) {
        norm_rows channels(call, output[first * stride], {shape.c, shape.hw, stride});
        value deviation = channels.load_rows(input[first * stride]) - channels.load(view_per_row(means[first]));
        value scale = channels.load(view_per_row(scales[first])) * channels.load_float(view_per_row(gamma));
        channels.store_rows(output[first * stride], deviation * scale + channels.load_float(view_per_row(beta)));
    }
}

// Each lane has the mean and the summed squared deviations of `counts` elements.
inline void describe_welford_merge(const expression &lanes, tensor<float> mean, tensor<float> variance,
                                   tensor<float> means, tensor<float> deviations, value counts, float mean_factor,
                                   float variance_factor)
{
    value lane_mean = lanes.load(means), average = reduce(OP_VADD, lane_mean * counts * mean_factor);
    value deviation = lanes.load(deviations) + square(lane_mean - average) * counts;
    lanes.store(view_per_row(variance), reduce(OP_VADD, deviation * variance_factor));
    lanes.store(view_per_row(mean), average);
}

} // namespace nw::library

namespace AscendC
{

#define NW_NORM_OPERANDS NW_TENSOR(T) output, NW_TENSOR(T) means, NW_TENSOR(T) variances, NW_TENSOR(T) input

NW_LIBRARY_CALLS(LayerNorm, (typename T, bool isReuseSource = false),
                 (NW_NORM_OPERANDS, NW_TENSOR(T) gamma, NW_TENSOR(T) beta),
                 (nw::non_deduced<T> epsilon, const LayerNormTiling &tiling), {
                     norm_rows rows(call, output, get_norm_shape(tiling));
                     describe_layer_norm(rows, output, view_per_row(means), view_per_row(variances),
                                         rows.load_rows(input), gamma, beta, epsilon, {.isOutputRstd = false});
                 })
NW_LIBRARY_CALLS(LayerNorm,
                 (typename U, typename T, bool isReuseSource = false, const LayerNormConfig &config = LNCFG_NORM),
                 (NW_TENSOR(T) output, NW_TENSOR(float) means, NW_TENSOR(float) spreads, NW_TENSOR(T) input,
                  NW_TENSOR(U) gamma, NW_TENSOR(U) beta, float epsilon),
                 (const LayerNormPara &shape, const LayerNormSeparateTiling &), {
                     constexpr LayerNormConfig options = config;
                     norm_rows rows(call, output, shape);
                     describe_layer_norm(rows, output, view_per_row(means), view_per_row(spreads),
                                         rows.load_rows(input), gamma, beta, epsilon, options);
                 })

// The vendor's reference calls the third result a reciprocal standard deviation, but its sample expects the variance.
NW_LIBRARY_CALLS(DeepNorm, (typename T, bool isReuseSrc = false, bool isBasicBlock = false),
                 (NW_NORM_OPERANDS, NW_TENSOR(T) sublayer, NW_TENSOR(T) beta, NW_TENSOR(T) gamma),
                 (nw::non_deduced<T> alpha, nw::non_deduced<T> epsilon, const DeepNormTiling &tiling), {
                     norm_rows rows(call, output, get_norm_shape(tiling));
                     describe_layer_norm(rows, output, view_per_row(means), view_per_row(variances),
                                         rows.load_rows(input) * alpha + rows.load_rows(sublayer), gamma, beta, epsilon,
                                         {.isOutputRstd = false});
                 })

NW_LIBRARY_CALLS(Normalize,
                 (typename U, typename T, bool isReuseSource = false, const NormalizeConfig &config = NLCFG_NORM),
                 (NW_TENSOR(T) output, NW_TENSOR(float) rstds, NW_TENSOR(float) means, NW_TENSOR(float) variances,
                  NW_TENSOR(T) input, NW_TENSOR(U) gamma, NW_TENSOR(U) beta),
                 (float epsilon, const NormalizePara &shape), {
                     norm_rows rows(call, output, shape);
                     value rstd = compute_rstd(rows.load(view_per_row(variances)), epsilon);
                     value normalized = (rows.load_rows(input) - rows.load(view_per_row(means))) * rstd;
                     rows.store_rows(output, rows.apply_affine(normalized, gamma, beta, NW_CONSTANT(!config.isNoGamma),
                                                               NW_CONSTANT(!config.isNoBeta)));
                     rows.store(view_per_row(rstds), rstd);
                 })

NW_LIBRARY_CALLS(RmsNorm, (typename T, bool isBasicBlock = false),
                 (NW_TENSOR(T) dst, NW_TENSOR(T) src, NW_TENSOR(T) gamma),
                 (nw::non_deduced<T> epsilon, const RmsNormTiling &tiling), {
                     norm_rows rows(call, dst, get_norm_shape(tiling));
                     value x = rows.load_rows(src), scale = compute_rstd(rows.average(square(x)), epsilon);
                     rows.store_rows(dst, x * scale * rows.load_float(view_per_column(gamma)));
                 })

// gamma and beta have an element for each batch.
NW_LIBRARY_CALLS(BatchNorm, (typename T, bool isReuseSource = false, bool isBasicBlock = false),
                 (NW_NORM_OPERANDS, NW_TENSOR(T) gamma, NW_TENSOR(T) beta),
                 (nw::non_deduced<T> epsilon, const BatchNormTiling &tiling), {
                     uint32_t batch_count = tiling.originalBLength, length = tiling.meanVarSize;
                     expression batches(call, batch_count, length);
                     value x = batches.load_float(view_matrix(input, length));
                     value mean = reduce(nw::OP_VADD, x, nw::NW_ASC_ROWS) / batch_count, deviation = x - mean;
                     value variance = reduce(nw::OP_VADD, square(deviation), nw::NW_ASC_ROWS) / batch_count;
                     value scaled =
                         deviation * compute_rstd(variance, epsilon) * batches.load_float(view_per_row(gamma));
                     batches.store(view_matrix(output, length), scaled + batches.load_float(view_per_row(beta)));
                     batches.store(view_per_column(means), mean);
                     batches.store(view_per_column(variances), variance);
                 })

NW_LIBRARY_CALLS(GroupNorm, (typename T, bool isReuseSource = false),
                 (NW_NORM_OPERANDS, NW_TENSOR(T) gamma, NW_TENSOR(T) beta),
                 (nw::non_deduced<T> epsilon, const GroupNormTiling &tiling),
                 compute_group_norm(call, output, means, variances, input, gamma, beta, epsilon, tiling))

NW_LIBRARY_CALLS(LayerNormGrad, (typename T, bool isReuseSource = false),
                 (NW_TENSOR(T) input_gradients, NW_TENSOR(T) normalized, NW_TENSOR(T) output_gradients,
                  NW_TENSOR(T) input, NW_TENSOR(T) variances, NW_TENSOR(T) means, NW_TENSOR(T) gamma),
                 (nw::non_deduced<T> epsilon, const LayerNormGradTiling &tiling, const LayerNormGradShapeInfo & = {}), {
                     LayerNormPara shape = get_norm_shape(tiling);
                     clear_padding(call, normalized, shape.aLength, shape.rLength, shape.rLengthWithPadding);
                     norm_rows rows(call, input_gradients, shape);
                     value rstd = compute_rstd(rows.load_float(view_per_row(variances)), epsilon);
                     value x = (rows.load_rows(input) - rows.load_float(view_per_row(means))) * rstd;
                     value gradient = rows.load_rows(output_gradients) * rows.load_float(view_per_column(gamma));
                     value slope = rows.average(gradient * x),
                           offset = rows.average(gradient) - slope * rows.average(x);
                     rows.store_rows(input_gradients, (gradient - offset - x * slope) * rstd);
                     rows.store_rows(normalized, x);
                 })

NW_LIBRARY_CALLS(LayerNormGradBeta, (typename T, bool isReuseSource = false),
                 (NW_TENSOR(T) gamma_gradients, NW_TENSOR(T) beta_gradients, NW_TENSOR(T) normalized,
                  NW_TENSOR(T) output_gradients),
                 (const LayerNormGradBetaTiling &tiling), {
                     LayerNormPara shape = get_norm_shape(tiling);
                     expression rows(call, shape.aLength, shape.rLengthWithPadding);
                     value gradient = rows.load_float(view_matrix(output_gradients, shape.rLengthWithPadding));
                     value product = gradient * rows.load_float(view_matrix(normalized, shape.rLengthWithPadding));
                     rows.store(view_per_column(gamma_gradients), reduce(nw::OP_VADD, product, nw::NW_ASC_ROWS));
                     rows.store(view_per_column(beta_gradients), reduce(nw::OP_VADD, gradient, nw::NW_ASC_ROWS));
                 })

NW_LIBRARY_CALLS(WelfordUpdate,
                 (typename T, typename U, bool isReuseSource = false,
                  const WelfordUpdateConfig &config = WFUPDATE_DEFAULT_CFG),
                 (NW_TENSOR(U) means, NW_TENSOR(U) deviations, NW_TENSOR(U) old_means, NW_TENSOR(U) old_deviations,
                  NW_TENSOR(T) input),
                 (const WelfordUpdateParam &shape), {
                     if (NW_CONSTANT(config.isInplace) && shape.abComputeLength < shape.abLength) {
                         expression rest(call, 1, shape.abLength - shape.abComputeLength);
                         uint32_t skipped = shape.abComputeLength * sizeof(U);
                         rest.store(advance(view_matrix(means), skipped),
                                    rest.load(advance(view_matrix(old_means), skipped)));
                         rest.store(advance(view_matrix(deviations), skipped),
                                    rest.load(advance(view_matrix(old_deviations), skipped)));
                     }
                     expression lanes(call, 1, shape.abComputeLength);
                     value x = lanes.load_float(input), old_mean = lanes.load(old_means), difference = x - old_mean;
                     value mean = old_mean + difference * shape.nRec;
                     lanes.store(deviations, lanes.load(old_deviations) + difference * (x - mean));
                     lanes.store(means, mean);
                 })

#define NW_WELFORD_FINALIZE(counts_parameter, ...)                                                               \
    NW_LIBRARY_CALLS(WelfordFinalize,                                                                            \
                     (bool isReuseSource = false, const WelfordFinalizeConfig &config = WFFINALIZE_DEFAULT_CFG), \
                     (NW_TENSOR(float) mean, NW_TENSOR(float) variance, NW_TENSOR(float) means,                  \
                      NW_TENSOR(float) deviations NW_AFTER counts_parameter),                                    \
                     (const WelfordFinalizePara &shape), expression lanes(call, 1, shape.abLength);              \
                     describe_welford_merge(lanes, mean, variance, means, deviations, __VA_ARGS__,               \
                                            NW_CONSTANT(config.isCorrection) ? shape.rRecWithCorrection : shape.rRec))
NW_WELFORD_FINALIZE((NW_TENSOR(int32_t) counts), lanes.load_float(counts), shape.rRec)
NW_WELFORD_FINALIZE((),
                    shape.tailCountLength ? select(lanes.get_column_index(nw::DTYPE_F32) < shape.headCountLength,
                                                   shape.headCount, shape.tailCount)
                                          : lanes.fill(shape.rnLength, nw::DTYPE_F32),
                    shape.tailCountLength ? shape.rRec : shape.abRec / float(shape.rnLength))

} // namespace AscendC
NW_END_API
