// The copies from L0C: Fixpipe, and DataCopy with DataCopyCO12DstParams and the state that it reads.
#pragma once

#include "npuwave/cube.h"

// A mode with a parameter for each column has the name of the one with a single parameter, after a V.
#define NW_EACH_QUANTIZATION(X)        \
    X(DEQF16, I32, F16)                \
    X(QF322B8_PRE, F32, I8)            \
    X(REQ8, I32, I8)                   \
    X(QF322FP8_PRE, F32, FP8)          \
    X(QF322HIF8_PRE, F32, HIF8)        \
    X(QF322HIF8_PRE_HYBRID, F32, HIF8) \
    X(QS322BF16_PRE, I32, BF16)        \
    X(QF322F16_PRE, F32, F16)          \
    X(QF322BF16_PRE, F32, BF16)        \
    X(QF322F32_PRE, F32, F32)

#define NW_LIST_MODES(name, from, to) name, V##name,
enum QuantMode_t { NoQuant, F322F16, F322BF16, NW_EACH_QUANTIZATION(NW_LIST_MODES) };
#undef NW_LIST_MODES

NW_BEGIN_API
namespace AscendC
{

using ::QuantMode_t;

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR},
    CFG_COLUMN_MAJOR{CO2Layout::COLUMN_MAJOR};

struct Nz2NdParams {
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
};

struct Nz2DnParams {
    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

} // namespace AscendC

namespace nw
{

// Those that every form has.
struct fixpipe_fields {
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t unitFlag = 0;
    union {
        bool isChannelSplit = false, channelSplit;
    };
};

} // namespace nw

namespace AscendC
{

struct FixpipeParamsV220 : nw::fixpipe_fields {
    constexpr FixpipeParamsV220() = default;
    constexpr FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t src_stride, uint32_t dst_stride, bool relu,
                                QuantMode_t mode = NoQuant, uint64_t parameter = 0, uint16_t matrices = 1,
                                uint16_t src_matrix_stride = 0, uint16_t dst_matrix_stride = 0, uint8_t unit_flag = 0)
        : fixpipe_fields{columns, rows, src_stride, dst_stride, mode, unit_flag}, reluEn(relu), deqScalar(parameter),
          ndNum(matrices), srcNdStride(src_matrix_stride), dstNdStride(dst_matrix_stride)
    {
    }

    bool reluEn = false;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR> struct FixpipeParamsArch3510 : nw::fixpipe_fields {
    constexpr FixpipeParamsArch3510() = default;
    constexpr FixpipeParamsArch3510(uint16_t columns, uint16_t rows, uint16_t src_stride, uint32_t dst_stride)
        : fixpipe_fields{columns, rows, src_stride, dst_stride}
    {
    }

    bool reluEn = false, subBlockId = false;
    union {
        uint8_t dualDstCtl = 0, dualDstCtrl;
    };
    uint64_t deqScalar = 0;
    std::conditional_t<format == CO2Layout::NZ, uint8_t,
                       std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams, Nz2DnParams>>
        params{};
};
template <CO2Layout format = CO2Layout::ROW_MAJOR> using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

struct DataCopyCO12DstParams : nw::fixpipe_fields {
    constexpr DataCopyCO12DstParams() = default;
    constexpr DataCopyCO12DstParams(uint16_t columns, uint16_t rows, uint32_t dst_stride, uint16_t src_stride,
                                    QuantMode_t mode, uint8_t relu, bool splits_channels, bool is_row_major)
        : fixpipe_fields{columns, rows, src_stride, dst_stride, mode, 0, {splits_channels}}, reluPre(relu),
          nz2ndEn(is_row_major)
    {
    }

    uint8_t reluPre = 0, sid = 0;
    bool nz2ndEn = false;
};

} // namespace AscendC

namespace nw
{

inline constexpr int64_t ACCUMULATOR_ROW_BYTES = 64;
inline constexpr int64_t MATRIX_STRIDE_UNIT = is_3510 ? ACCUMULATOR_ROW_BYTES : 1024; // of srcNdStride, in every form

struct quantization_parameter {
    uint64_t bits;
};

struct quantization_table {
    uint32_t offset; // in FB
};

enum class parameter_count { NONE, ONE, PER_COLUMN };

struct quantization {
    dtype from, to;
    parameter_count parameters;
};

constexpr quantization get_quantization(QuantMode_t mode, dtype accumulator)
{
    switch (mode) {
#define NW_CONVERT(name, from, to)                               \
    case name:                                                   \
        return {DTYPE_##from, DTYPE_##to, parameter_count::ONE}; \
    case V##name:                                                \
        return {DTYPE_##from, DTYPE_##to, parameter_count::PER_COLUMN};
        NW_EACH_QUANTIZATION(NW_CONVERT)
#undef NW_CONVERT
    case F322F16:
        return {DTYPE_F32, DTYPE_F16};
    case F322BF16:
        return {DTYPE_F32, DTYPE_BF16};
    default:
        return {accumulator, accumulator};
    }
}

inline nw_address get_quantization_table()
{
    return get_local_address(SPACE_FB, get_configuration<quantization_table>().offset);
}

// `fixpipe` has what differs between the forms, and both kinds of parameter, of which quantPre selects one.
template <typename T, typename U>
void issue_fixpipe(const transfer &sides, const fixpipe_fields &fields, nw_fixpipe fixpipe)
{
    if (!is_cube_core)
        return;
    quantization mode = get_quantization(fields.quantPre, dtype_of<U>);
    if (mode.from != dtype_of<U> || mode.to != (dtype_of<T> == DTYPE_U8 ? DTYPE_I8 : dtype_of<T>)) {
        enter_call();
        nw_asc_fail_assertion("quantPre does not convert from the type of src to the type of dst");
    }
    nw_matrix_copy &matrix = fixpipe.matrix;
    matrix.rows = fields.mSize;
    matrix.columns = fields.nSize;
    matrix.dtype = dtype_of<U>;
    matrix.src_stride = make_option(fields.srcStride * ACCUMULATOR_ROW_BYTES);
    fixpipe.cast = make_option(dtype_of<T>);
    fixpipe.parameter.is_set = mode.parameters == parameter_count::ONE;
    fixpipe.parameters = mode.parameters == parameter_count::PER_COLUMN ? fixpipe.parameters : 0;
    fixpipe.unit_flag = convert_unit_flag(fields.unitFlag);
    fixpipe.splits_channels = fields.isChannelSplit && fixpipe.nz && sides.dst.memory == SPACE_GM;
    fixpipe.rounds_hybrid = fields.quantPre == QF322HIF8_PRE_HYBRID || fields.quantPre == VQF322HIF8_PRE_HYBRID;
    if (sides.resolve(matrix))
        issue(CUBE_CORE, nw_issue_fixpipe, &fixpipe);
}

// The strides of a result whose NZ form counts blocks.
template <typename T>
nw_matrix_copy make_result_strides(bool is_nz, int64_t dst_stride, const AscendC::Nz2NdParams &batch)
{
    if (is_nz)
        return {.dst_stride = make_option(dst_stride * DATA_BLOCK_BYTES)};
    return {.dst_stride = make_option(get_bytes<T>(dst_stride)),
            .matrices = make_option(batch.ndNum),
            .src_matrix_stride = make_option(batch.srcNdStride * MATRIX_STRIDE_UNIT),
            .dst_matrix_stride = make_option(get_bytes<T>(batch.dstNdStride))};
}

template <typename T, AscendC::CO2Layout format> nw_fixpipe make_fixpipe(const AscendC::FixpipeParamsV220 &params)
{
    static_assert(format != AscendC::CO2Layout::COLUMN_MAJOR, "FixpipeParamsV220 has no column-major result");
    constexpr bool is_nz = format == AscendC::CO2Layout::NZ;
    return {.matrix =
                make_result_strides<T>(is_nz, params.dstStride, {params.ndNum, params.srcNdStride, params.dstNdStride}),
            .parameter = make_option(int64_t(params.deqScalar)),
            .nz = is_nz,
            .relu = params.reluEn};
}

template <typename T, AscendC::CO2Layout format>
nw_fixpipe make_fixpipe(const AscendC::FixpipeParamsArch3510<format> &params)
{
    nw_fixpipe fixpipe{.matrix = {.dst_stride = make_option(get_bytes<T>(params.dstStride))},
                       .parameter = make_option(int64_t(params.deqScalar)),
                       .sub = make_option(params.subBlockId),
                       .split = nw_dual_split(params.dualDstCtl),
                       .nz = format == AscendC::CO2Layout::NZ,
                       .relu = params.reluEn};
    const auto &batch = params.params;
    if constexpr (format == AscendC::CO2Layout::ROW_MAJOR) {
        fixpipe.matrix = make_result_strides<T>(false, params.dstStride, batch);
    } else if constexpr (format == AscendC::CO2Layout::COLUMN_MAJOR) {
        fixpipe.matrix = make_result_strides<T>(false, params.dstStride,
                                                {batch.dnNum, batch.srcNzMatrixStride, batch.dstDnMatrixStride});
        fixpipe.matrix.row_stride = make_option(batch.srcNzC0Stride * ACCUMULATOR_ROW_BYTES);
        fixpipe.matrix.transpose = true;
    }
    return fixpipe;
}

template <typename T, typename U, AscendC::CO2Layout format, typename Params>
void issue_fixpipe_call(const transfer &sides, nw_address table, const Params &params)
{
    nw_fixpipe fixpipe = make_fixpipe<T, format>(params);
    fixpipe.parameters = table;
    if (sides.dst.memory != SPACE_UB) { // only that route reads dualDstCtrl and subBlockId
        fixpipe.sub = {};
        fixpipe.split = NW_SPLIT_NONE;
    }
    issue_fixpipe<T, U>(sides, params, fixpipe);
}

} // namespace nw

namespace AscendC
{

#define NW_DEFINE_FIXPIPE(Params)                                                                                 \
    template <typename T, typename U, const FixpipeConfig &config = CFG_ROW_MAJOR, template <typename> class Dst> \
    void Fixpipe(const Dst<T> &dst, const LocalTensor<U> &src, const Params &params)                              \
    {                                                                                                             \
        nw::issue_fixpipe_call<T, U, config.format>({dst, src}, nw::get_quantization_table(), params);            \
    }                                                                                                             \
    template <typename T, typename U, const FixpipeConfig &config = CFG_ROW_MAJOR, template <typename> class Dst> \
    void Fixpipe(const Dst<T> &dst, const LocalTensor<U> &src, const LocalTensor<uint64_t> &table,                \
                 const Params &params)                                                                            \
    {                                                                                                             \
        nw::issue_fixpipe_call<T, U, config.format>({dst, src}, nw::get_address(table), params);                  \
    }
NW_DEFINE_FIXPIPE(FixpipeParamsV220)
#if NW_ASC_ARCHITECTURE == 3510
NW_DEFINE_FIXPIPE(FixpipeParamsArch3510<config.format>)
#endif
#undef NW_DEFINE_FIXPIPE
#undef NW_EACH_QUANTIZATION

// `Params` cannot be deduced from a braced list, which is therefore one of the other forms.
template <typename T, typename U, template <typename> class Dst, typename Params>
std::enable_if_t<std::is_same_v<Params, DataCopyCO12DstParams>> DataCopy(const Dst<T> &dst, const LocalTensor<U> &src,
                                                                         const Params &params)
{
    if (params.reluPre > 1)
        nw::reject_unmodelled("a reluPre other than 0 and 1");
    nw::issue_fixpipe<T, U>(
        {dst, src}, params,
        {.matrix = nw::make_result_strides<T>(!params.nz2ndEn, params.dstStride, nw::get_configuration<Nz2NdParams>()),
         .parameter = nw::make_option(int64_t(nw::get_configuration<nw::quantization_parameter>().bits)),
         .parameters = nw::get_quantization_table(),
         .nz = !params.nz2ndEn,
         .relu = params.reluPre != 0});
}

inline void SetFixpipeNz2ndFlag(uint16_t matrices, uint16_t src_matrix_stride, uint32_t dst_matrix_stride)
{
    nw::set_configuration(Nz2NdParams{matrices, src_matrix_stride, dst_matrix_stride});
}

inline void SetFixpipePreQuantFlag(uint64_t parameter)
{
    nw::set_configuration(nw::quantization_parameter{parameter});
}

template <typename T, bool is_for_relu = false>
void SetFixPipeConfig(const LocalTensor<T> &table, bool clears_unit_flags = false)
{
    static_assert(!is_for_relu, "SetFixPipeConfig takes no table for ReLU");
    if (clears_unit_flags)
        nw::issue(nw::CUBE_CORE, nw::nw_issue_clear_unit_flags);
    if (nw::get_space(table.position) == nw::SPACE_FB) // one in L0C serves only to clear the flags
        nw::set_configuration(nw::quantization_table{table.offset});
}

// The table for ReLU is reserved.
template <typename T>
void SetFixPipeConfig(const LocalTensor<T> &, const LocalTensor<T> &table, bool clears_unit_flags = false)
{
    SetFixPipeConfig(table, clears_unit_flags);
}

} // namespace AscendC
NW_END_API
