// The host's tiling classes for Matmul. They collect a problem for npuwave's search.
#pragma once

#include <cstdio>

#include "npuwave/matmul/cube_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling
{

BEGIN_TILING_DATA_DEF(TCubeTiling)
#define NW_DECLARE_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
NW_EACH_TILING_FIELD(NW_DECLARE_FIELD)
#undef NW_DECLARE_FIELD
END_TILING_DATA_DEF

} // namespace optiling

namespace matmul_tiling
{

// clang-format off
enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX };
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = VECTOR + 1 };
enum class DataType {
    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_BF16 = 27, DT_BFLOAT16 = DT_BF16, DT_UNDEFINED, DT_INT4,
    DT_HIFLOAT8 = 34, DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN, DT_FLOAT8_E8M0, DT_FLOAT4_E2M1 = 40, DT_FLOAT4_E1M2
};
// clang-format on
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType { NORMAL, HF32, MXMODE };
enum class DequantType { SCALAR, TENSOR };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct MatmulConfigParams {
    MatmulConfigParams(int32_t type = 1, bool caches_ub = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                       MatrixTraverse order = MatrixTraverse::NOSET, bool converts_on_vector = false)
        : mmConfigType(type), enableL1CacheUB(caches_ub), scheduleType(schedule), traverse(order),
          enVecND2NZ(converts_on_vector)
    {
    }

    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;
};

// Each call that returns an int32_t gives 0, or -1 for a failure.
class MatmulApiTilingBase
{
  public:
    MatmulApiTilingBase()
        : MatmulApiTilingBase(PlatformInfo{{},
                                           nw::nw_asc_get_property("l1_bytes"),
                                           nw::nw_asc_get_property("l0c_bytes"),
                                           nw::nw_asc_get_property("ub_bytes"),
                                           nw::nw_asc_get_property("l0a_bytes"),
                                           nw::nw_asc_get_property("l0b_bytes")})
    {
    }
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC &) : MatmulApiTilingBase()
    {
    }
    explicit MatmulApiTilingBase(const PlatformInfo &in_platform) : platform(in_platform)
    {
        problem.l0a_bytes = int64_t(platform.l0ASize);
        problem.l0b_bytes = int64_t(platform.l0BSize);
        SetBufferSpace();
    }

    int32_t SetAType(TPosition position, CubeFormat, DataType type, bool = false)
    {
        problem.is_in_l1[0] = is_in_l1(position);
        problem.input_bits = count_bits(type);
        return 0;
    }
    int32_t SetBType(TPosition position, CubeFormat, DataType, bool = false)
    {
        problem.is_in_l1[1] = is_in_l1(position);
        return 0;
    }
    int32_t SetCType(TPosition position, CubeFormat, DataType type)
    {
        problem.is_result_in_ub = position >= TPosition::VECIN && position <= TPosition::VECCALC;
        problem.result_bits = count_bits(type);
        return 0;
    }
    int32_t SetShape(int32_t m, int32_t n, int32_t k)
    {
        return set_axes(&nw::nw_axis_limits::length, m, n, k);
    }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k)
    {
        return SetOrgShape(m, n, k, k);
    }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t a_depth, int32_t b_depth)
    {
        return assign_fields(&result.M, {m, n, a_depth, b_depth});
    }
    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)
    {
        return assign_fields(&result.ALayoutInfoB, {b, s, n, g, d});
    }
    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)
    {
        return assign_fields(&result.BLayoutInfoB, {b, s, n, g, d});
    }
    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)
    {
        return assign_fields(&result.CLayoutInfoB, {b, s, n, g, d});
    }
    int32_t SetBatchInfoForNormal(int32_t a_count, int32_t b_count, int32_t m, int32_t n, int32_t k)
    {
        int32_t count = std::max(a_count, b_count);
        return SetALayout(a_count, m, 1, 1, k) | SetBLayout(b_count, n, 1, 1, k) | SetCLayout(count, m, 1, 1, n) |
               SetBatchNum(count);
    }
    int32_t SetBatchNum(int32_t count)
    {
        return assign_fields(&result.BatchNum, {count});
    }
    int32_t EnableBias(bool has_bias = false)
    {
        problem.has_bias = has_bias;
        return 0;
    }
    int32_t SetBias(bool has_bias = false)
    {
        return EnableBias(has_bias);
    }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1)
    {
        return set_axes(&nw::nw_axis_limits::base, m, n, k);
    }
    int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1, int32_t bias_table = -1)
    {
        problem.l1_bytes = limit_bytes(l1, platform.l1Size);
        problem.l0c_bytes = limit_bytes(l0c, platform.l0CSize);
        problem.ub_bytes = limit_bytes(ub, platform.ubSize);
        problem.bias_table_bytes = limit_bytes(bias_table, NW_ASC_ARCHITECTURE == 3510 ? 4096 : 1024);
        return 0;
    }
    int32_t SetTraverse(MatrixTraverse order)
    {
        problem.iterate_order = order == MatrixTraverse::FIRSTN;
        return 0;
    }
    int32_t SetMadType(MatrixMadType type)
    {
        problem.has_scales = type == MatrixMadType::MXMODE;
        return 0;
    }
    int32_t SetDequantType(DequantType type)
    {
        problem.has_quantization_table = type == DequantType::TENSOR;
        return 0;
    }
    void SetMatmulConfigParams(const MatmulConfigParams &params)
    {
        if (params.scheduleType == ScheduleType::N_BUFFER_33)
            SetTraverse(MatrixTraverse::FIRSTN);
        else if (params.traverse != MatrixTraverse::NOSET)
            SetTraverse(params.traverse);
    }
    void SetMatmulConfigParams(int32_t type = 1, bool caches_ub = false,
                               ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse order = MatrixTraverse::NOSET, bool converts_on_vector = false)
    {
        SetMatmulConfigParams(MatmulConfigParams(type, caches_ub, schedule, order, converts_on_vector));
    }

    // None of these changes a tiling.
#define NW_ACCEPT_CALL(name, ...) \
    int32_t name(__VA_ARGS__)     \
    {                             \
        return 0;                 \
    }
    NW_ACCEPT_CALL(SetBiasType, TPosition, CubeFormat, DataType)
    NW_ACCEPT_CALL(SetScaleAType, TPosition, CubeFormat, bool = false)
    NW_ACCEPT_CALL(SetScaleBType, TPosition, CubeFormat, bool = true)
    NW_ACCEPT_CALL(SetSplitRange, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1)
    NW_ACCEPT_CALL(SetDoubleBuffer, bool, bool, bool, bool, bool = true, bool = true)
    NW_ACCEPT_CALL(SetSparse, bool = false)
#undef NW_ACCEPT_CALL

    // `Tiling` is either kind of TCubeTiling.
    template <typename Tiling> int64_t GetTiling(Tiling &tiling)
    {
        nw::nw_matmul_problem whole = problem;
        const int32_t lengths[] = {result.M, result.N, std::min(result.Ka, result.Kb)};
        for (int axis = 0; axis < nw::NW_AXIS_COUNT; axis++)
            whole.axes[axis].length = whole.axes[axis].length > 0 ? whole.axes[axis].length : lengths[axis];
        if (!result.M)
            SetOrgShape(whole.axes[0].length, whole.axes[1].length, whole.axes[2].length);
        if (const char *cause = nw::nw_asc_find_matmul_tiling(&whole, &result)) {
            fprintf(stderr, "npuwave: GetTiling of Matmul returns -1: %s\n", cause);
            return -1;
        }
#define NW_COPY_FIELD(name) tiling.name = result.name;
        NW_EACH_TILING_FIELD(NW_COPY_FIELD)
#undef NW_COPY_FIELD
        return 0;
    }
    int32_t GetBaseM() const
    {
        return result.baseM;
    }
    int32_t GetBaseN() const
    {
        return result.baseN;
    }
    int32_t GetBaseK() const
    {
        return result.baseK;
    }
    bool EnableL1BankConflictOptimise() const
    {
        return NW_ASC_ARCHITECTURE == 3510 && !problem.is_in_l1[0] && !problem.is_in_l1[1] &&
               result.depthA1 == 2 * result.stepM * result.stepKa && result.depthB1 == 2 * result.stepN * result.stepKb;
    }

  protected:
    int32_t set_axes(int32_t nw::nw_axis_limits::*field, int32_t m, int32_t n, int32_t k)
    {
        problem.axes[nw::NW_AXIS_M].*field = m;
        problem.axes[nw::NW_AXIS_N].*field = n;
        problem.axes[nw::NW_AXIS_K].*field = k;
        return 0;
    }

    nw::nw_matmul_problem problem = {.core_count = 1, .input_bits = 16, .result_bits = 32};
    nw::nw_cube_tiling result = {};

  private:
    static bool is_in_l1(TPosition position)
    {
        return position == TPosition::TSCM || position == TPosition::A1 || position == TPosition::B1;
    }
    static int32_t count_bits(DataType type)
    {
        return type == DataType::DT_FLOAT || type == DataType::DT_INT32        ? 32
               : type == DataType::DT_FLOAT16 || type == DataType::DT_BF16     ? 16
               : type == DataType::DT_INT4 || type >= DataType::DT_FLOAT4_E2M1 ? 4
                                                                               : 8;
    }
    static int64_t limit_bytes(int32_t allowed, uint64_t capacity)
    {
        return allowed < 0 ? int64_t(capacity) : std::min<int64_t>(allowed, int64_t(capacity));
    }
    // Sets consecutive fields, unless a value is not positive.
    static int32_t assign_fields(int32_t *first, std::initializer_list<int32_t> values)
    {
        if (std::min(values) < 1)
            return -1;
        memcpy(first, values.begin(), values.size() * sizeof(int32_t));
        return 0;
    }

    PlatformInfo platform;
};

class MatmulApiTiling : public MatmulApiTilingBase
{
  public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase
{
  public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t core_count)
    {
        problem.core_count = core_count;
        return core_count > 0 ? 0 : -1;
    }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1)
    {
        return set_axes(&nw::nw_axis_limits::per_core, m, n, k);
    }
    int32_t SetSingleRange(int32_t max_m = -1, int32_t max_n = -1, int32_t max_k = -1, int32_t min_m = -1,
                           int32_t min_n = -1, int32_t min_k = -1)
    {
        set_axes(&nw::nw_axis_limits::max_per_core, max_m, max_n, max_k);
        return set_axes(&nw::nw_axis_limits::min_per_core, min_m, min_n, min_k);
    }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k)
    {
        return set_axes(&nw::nw_axis_limits::per_core_multiple, m, n, k);
    }
    void EnableMultiCoreSplitK(bool splits_k)
    {
        problem.splits_k = splits_k;
    }
    void SetSplitK(bool splits_k)
    {
        EnableMultiCoreSplitK(splits_k);
    }
    int32_t GetSingleShape(int32_t &m, int32_t &n, int32_t &k) const
    {
        m = result.singleCoreM;
        n = result.singleCoreN;
        k = result.singleCoreK;
        return m ? 0 : -1;
    }
    int32_t GetCoreNum(int32_t &count, int32_t &m_count, int32_t &n_count) const
    {
        if (!result.singleCoreM)
            return -1;
        int32_t m = problem.axes[nw::NW_AXIS_M].length, n = problem.axes[nw::NW_AXIS_N].length;
        count = result.usedCoreNum;
        m_count = AscendC::CeilDivision(m > 0 ? m : result.M, result.singleCoreM);
        n_count = AscendC::CeilDivision(n > 0 ? n : result.N, result.singleCoreN);
        return 0;
    }
};

class BatchMatmulTiling : public MultiCoreMatmulTiling
{
  public:
    using MultiCoreMatmulTiling::MultiCoreMatmulTiling;

    int32_t GetCoreNum(int32_t &count, int32_t &m_count, int32_t &n_count, int32_t &m_batches, int32_t &n_batches) const
    {
        m_batches = n_batches = 1;
        return MultiCoreMatmulTiling::GetCoreNum(count, m_count, n_count);
    }
};

} // namespace matmul_tiling

#define NW_DEFINE_SIZE_QUERY(name)                                                                            \
    template <typename Tiling> int32_t name(const Tiling &tiling, matmul_tiling::SysTilingTempBufSize &sizes) \
    {                                                                                                         \
        sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize};                                \
        return 0;                                                                                             \
    }
NW_DEFINE_SIZE_QUERY(MatmulGetTmpBufSize)
NW_DEFINE_SIZE_QUERY(MatmulGetTmpBufSizeV2)
NW_DEFINE_SIZE_QUERY(MultiCoreMatmulGetTmpBufSize)
NW_DEFINE_SIZE_QUERY(MultiCoreMatmulGetTmpBufSizeV2)
NW_DEFINE_SIZE_QUERY(BatchMatmulGetTmpBufSize)
NW_DEFINE_SIZE_QUERY(BatchMatmulGetTmpBufSizeV2)
#undef NW_DEFINE_SIZE_QUERY
