// Reductions and prefix sums along one axis of a matrix.
#pragma once

#include "npuwave/library/expressions.h"

NW_BEGIN_API
namespace AscendC
{

// clang-format off
enum class ReducePattern : uint32_t {
    AR, RA, R, ARA, ARAR, ARARA, ARARAR, ARARARA, ARARARAR, ARARARARA, RAR, RARA, RARAR, RARARA, RARARAR, RARARARA
};
// clang-format on

namespace Pattern::Reduce
{
struct AR {
    static constexpr nw::nw_asc_axes axis = nw::NW_ASC_COLUMNS;
};
struct RA {
    static constexpr nw::nw_asc_axes axis = nw::NW_ASC_ROWS;
};
} // namespace Pattern::Reduce

struct SumParams {
    uint32_t outter = 1, inner, n;
};
struct MeanParams {
    uint32_t outter = 1, inner, n;
};

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};
struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

} // namespace AscendC

namespace nw::library
{

// Computes in the type `Accumulator`. With `averages`, divides by the length of `axis`.
template <typename Accumulator, typename T>
void reduce_matrix(const library_call &call, opcode op, bool averages, nw_asc_axes axis, tensor<T> dst, tensor<T> src,
                   uint32_t row_count, uint32_t column_count, uint32_t row_length)
{
    expression matrix(call, row_count, column_count);
    value result = reduce(op, matrix.load_operand(view_matrix(src, row_length), dtype_of<Accumulator>), axis);
    if (averages)
        result = result / (axis == NW_ASC_ROWS ? row_count : column_count);
    matrix.store(axis == NW_ASC_ROWS ? view_per_column(dst) : view_per_row(dst), result);
}

} // namespace nw::library

namespace AscendC
{

// The 910B has no arithmetic on bytes.
#define NW_REDUCE(name, op, averages)                                                                       \
    NW_LIBRARY_CALLS(name, (typename T, typename Pattern, bool isReuseSource = false), NW_UNARY_PARAMETERS, \
                     (const uint32_t shape[], bool isPadded),                                               \
                     reduce_matrix<std::conditional_t<nw::is_910b && sizeof(T) == 1, half, T>>(             \
                         call, nw::op, averages, Pattern::axis, dst, src, shape[0], shape[1],               \
                         isPadded ? align_to_block<T>(shape[1]) : shape[1]))
NW_REDUCE(ReduceSum, OP_VADD, false)
NW_REDUCE(ReduceMean, OP_VADD, true)
NW_REDUCE(ReduceProd, OP_VMUL, false)
NW_REDUCE(ReduceMax, OP_VMAX, false)
NW_REDUCE(ReduceMin, OP_VMIN, false)
NW_REDUCE(ReduceAny, OP_VMAX, false)
NW_REDUCE(ReduceAll, OP_VMIN, false)

NW_LIBRARY_CALLS(Sum, (typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false),
                 NW_UNARY_PARAMETERS, (const SumParams &shape),
                 reduce_matrix<T>(call, nw::OP_VADD, false, nw::NW_ASC_COLUMNS, dst, src, shape.outter, shape.n,
                                  shape.inner))
NW_LIBRARY_CALLS(Mean,
                 (typename T, typename Accumulator = T, bool isReuseSource = false, bool isBasicBlock = false,
                  int32_t reduceDim = -1),
                 NW_UNARY_PARAMETERS, (const MeanParams &shape),
                 reduce_matrix<Accumulator>(call, nw::OP_VADD, true, nw::NW_ASC_COLUMNS, dst, src, shape.outter,
                                            shape.n, shape.inner))

// The sum saturates.
NW_LIBRARY_CALLS(ReduceXorSum, (typename T, bool isReuseSource = false), NW_BINARY_PARAMETERS(T), (uint32_t count), {
    expression elements(call, 1, count);
    value bits = elements.load(src0) ^ elements.load(src1);
    elements.store(view_per_row(dst), reduce(nw::OP_VADD, convert(bits, nw::DTYPE_F32)));
})

NW_LIBRARY_CALLS(CumSum, (typename T, const CumSumConfig &config = defaultCumSumConfig),
                 (NW_TENSOR(T) dst, NW_TENSOR(T) last_row, NW_TENSOR(T) src), (const CumSumInfo &shape), {
                     {
                         expression matrix(call, shape.outter, shape.inner);
                         value x = matrix.load_float(view_matrix(src, shape.inner));
                         constexpr nw::nw_asc_axes axis = config.isLastAxis ? nw::NW_ASC_COLUMNS : nw::NW_ASC_ROWS;
                         matrix.store(view_matrix(dst, shape.inner), {x.graph, nw::nw_asc_add_scan(x.node, axis)});
                     }
                     if constexpr (config.outputLastRow) {
                         expression row(call, shape.outter > 0, shape.inner);
                         row.store(last_row, row.load(dst[(shape.outter - 1) * shape.inner]));
                     }
                 })

} // namespace AscendC
NW_END_API
