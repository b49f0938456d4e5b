// MatmulConfig, the calls that make one, and constant tilings.
#pragma once

#include "npuwave/matmul/cube_tiling.h"
#include "npuwave/matmul/types.h"

NW_BEGIN_API
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum class BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255
};

struct MatmulConfig {
    bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
    uint32_t basicM = 0, basicN = 0, basicK = 0;
    bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0, singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, stepM = 0, stepN = 0, baseMN = 0,
             singleCoreMN = 0;
    bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false, doIBShareNorm = false,
         doSpecialMDL = false, enableInit = true;
    BatchMode batchMode = BatchMode::BATCH_LESS_THAN_L1;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true,
         enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse = true, enableL1CacheUB = false, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false,
         enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false, enableKdimReorderLoad = false,
         isCO1Shared = false;
    uint32_t sharedCO1BufferSize = 64 << 10;
    BatchOutMode bmmOutMode = BatchOutMode::SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
};

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};

struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
};

struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = BatchOutMode::SINGLE_BATCH;
};

struct MatmulFuncParams {
    bool intrinsicsLimit, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput = false, isA2B2Shared = false, isEnableChannelSplit = false,
         enableKdimReorderLoad = false, enableL1BankConflictOptimise = false;
};

// A field of -1 is left to the TCubeTiling of the run.
struct MatmulApiStaticTiling {
#define NW_DECLARE_FIELD(name) int32_t name = -1;
    NW_EACH_TILING_FIELD(NW_DECLARE_FIELD)
#undef NW_DECLARE_FIELD
    MatmulConfig cfg;
};

constexpr MatmulConfig GetNormalConfig(bool checks_strides = false, bool is_n_batch = false,
                                       bool converts_on_vector = false,
                                       BatchMode batch_mode = BatchMode::BATCH_LESS_THAN_L1, bool passes_data = true,
                                       IterateOrder order = IterateOrder::UNDEF,
                                       ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool has_unit_flags = true,
                                       bool is_dual_master = false, BatchOutMode output = BatchOutMode::SINGLE_BATCH)
{
    return {.doNorm = true,
            .intrinsicsCheck = checks_strides,
            .isNBatch = is_n_batch,
            .enVecND2NZ = converts_on_vector,
            .enUnitFlag = has_unit_flags,
            .batchMode = batch_mode,
            .enableReuse = passes_data,
            .iterateOrder = order,
            .scheduleType = schedule,
            .enableMixDualMaster = is_dual_master,
            .bmmOutMode = output};
}

constexpr MatmulConfig GetMDLConfig(bool checks_strides = false, bool is_n_batch = false, uint32_t preload = 0,
                                    bool converts_on_vector = false, bool is_per_tensor = false,
                                    bool has_offset = false, bool has_unit_flags = false, bool passes_data = true,
                                    bool reuses_ub = true, bool caches_ub = false, bool is_dual_master = false,
                                    bool reorders_k = false)
{
    return {.doMultiDataLoad = true,
            .intrinsicsCheck = checks_strides,
            .isNBatch = is_n_batch,
            .enVecND2NZ = converts_on_vector,
            .doMTE2Preload = preload,
            .enUnitFlag = has_unit_flags,
            .isPerTensor = is_per_tensor,
            .hasAntiQuantOffset = has_offset,
            .enableReuse = passes_data,
            .enableUBReuse = reuses_ub,
            .enableL1CacheUB = caches_ub,
            .enableMixDualMaster = is_dual_master,
            .enableKdimReorderLoad = reorders_k};
}

constexpr MatmulConfig GetSpecialMDLConfig(bool checks_strides = false, bool is_n_batch = false, uint32_t preload = 0,
                                           bool converts_on_vector = false, bool is_per_tensor = false,
                                           bool has_offset = false)
{
    MatmulConfig config =
        GetMDLConfig(checks_strides, is_n_batch, preload, converts_on_vector, is_per_tensor, has_offset);
    config.doMultiDataLoad = false;
    config.doSpecialMDL = true;
    return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool checks_strides = false, bool is_n_batch = false,
                                            bool converts_on_vector = false,
                                            BatchMode batch_mode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool caches_two = false, bool has_unit_flags = true)
{
    MatmulConfig config = GetNormalConfig(checks_strides, is_n_batch, converts_on_vector, batch_mode);
    config.doNorm = false;
    config.doIBShareNorm = true;
    config.enableDoubleCache = caches_two;
    config.enUnitFlag = has_unit_flags;
    return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t base_m, uint32_t base_n, uint32_t base_k, bool checks_strides = false,
                                      bool is_n_batch = false, BatchMode batch_mode = BatchMode::BATCH_LESS_THAN_L1)
{
    return {.doBasicBlock = true,
            .basicM = base_m,
            .basicN = base_n,
            .basicK = base_k,
            .intrinsicsCheck = checks_strides,
            .isNBatch = is_n_batch,
            .enUnitFlag = false,
            .batchMode = batch_mode};
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig(),
                              CFG_IBSHARE_NORM = GetIBShareNormConfig(), MM_CFG_BB = GetBasicConfig(128, 128, 128);

namespace nw::matmul
{

constexpr void apply_parameters(MatmulConfig &config, const MatmulShapeParams &shape)
{
    config.singleCoreM = shape.singleCoreM;
    config.singleCoreN = shape.singleCoreN;
    config.singleCoreK = shape.singleCoreK;
    config.basicM = shape.basicM;
    config.basicN = shape.basicN;
    config.basicK = shape.basicK;
}

constexpr void apply_parameters(MatmulConfig &config, const MatmulQuantParams &quantization)
{
    config.isPerTensor = quantization.isPerTensor;
    config.hasAntiQuantOffset = quantization.hasAntiQuantOffset;
}

constexpr void apply_parameters(MatmulConfig &config, const MatmulBatchParams &batch)
{
    config.isNBatch = batch.isNBatch;
    config.batchMode = batch.batchMode;
    config.isBiasBatch = batch.isBiasBatch;
    config.bmmOutMode = batch.bmmOutMode;
}

constexpr void apply_parameters(MatmulConfig &config, const MatmulFuncParams &options)
{
    config.intrinsicsCheck = options.intrinsicsLimit;
    config.enVecND2NZ = options.enVecND2NZ;
    config.enableDoubleCache = options.enableDoubleCache;
    config.enableL1CacheUB = options.enableL1CacheUB;
    config.doMTE2Preload = options.doMTE2Preload;
    config.iterateOrder = options.iterateOrder;
    config.scheduleType = options.scheduleType;
    config.enableReuse = options.enableReuse;
    config.enableUBReuse = options.enableUBReuse;
    config.isPartialOutput = options.isPartialOutput;
    config.isA2B2Shared = options.isA2B2Shared;
    config.isEnableChannelSplit = options.isEnableChannelSplit;
    config.enableKdimReorderLoad = options.enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = options.enableL1BankConflictOptimise;
}

constexpr MatmulApiStaticTiling make_static_tiling(const MatmulApiStaticTiling &tiling)
{
    return tiling;
}

constexpr MatmulApiStaticTiling make_static_tiling(const MatmulConfig &config)
{
    return {.cfg = config};
}

} // namespace nw::matmul

template <MatmulConfigMode mode, typename... Parameters>
constexpr MatmulConfig GetMMConfig(const Parameters &...parameters)
{
    MatmulConfig config = mode == MatmulConfigMode::CONFIG_NORM         ? GetNormalConfig()
                          : mode == MatmulConfigMode::CONFIG_MDL        ? GetMDLConfig()
                          : mode == MatmulConfigMode::CONFIG_SPECIALMDL ? GetSpecialMDLConfig()
                                                                        : GetIBShareNormConfig();
    (nw::matmul::apply_parameters(config, parameters), ...);
    return config;
}

namespace AscendC
{

using ::BatchMode, ::BatchOutMode, ::IterateMode, ::IterateOrder, ::ScheduleType, ::MatmulConfigMode, ::MatmulConfig,
    ::MatmulShapeParams, ::MatmulQuantParams, ::MatmulBatchParams, ::MatmulFuncParams, ::MatmulApiStaticTiling,
    ::GetNormalConfig, ::GetMDLConfig, ::GetSpecialMDLConfig, ::GetIBShareNormConfig, ::GetBasicConfig, ::GetMMConfig,
    ::CFG_NORM, ::CFG_MDL, ::CFG_IBSHARE_NORM, ::MM_CFG_BB;

// Without a core's shape, only the base block is constant.
template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig &config, int32_t l1_bytes = Impl::L1_SIZE)
{
    using namespace nw::matmul;
    MatmulApiStaticTiling tiling{.cfg = config};
    if (!config.basicM || !config.basicN || !config.basicK)
        return tiling;
    int32_t m = tiling.baseM = config.basicM, n = tiling.baseN = config.basicN, k = tiling.baseK = config.basicK;
    if (!config.singleCoreM || !config.singleCoreN || !config.singleCoreK)
        return tiling;
    tiling.singleCoreM = config.singleCoreM;
    tiling.singleCoreN = config.singleCoreN;
    tiling.singleCoreK = config.singleCoreK;
    int32_t scale_bytes = has_scales<A> ? 4 * k / SCALE_PAIR_DEPTH : 0; // of a row, in both buffers
    int32_t column_bytes = 2 * (config.enableSetBias * sizeof(float) + config.enableQuantVector * sizeof(uint64_t));
    nw::nw_l1_plan plan =
        nw::nw_plan_l1({{divide_up(tiling.singleCoreN, n), count_block_bytes<B>(n, k) + n * scale_bytes},
                        {divide_up(tiling.singleCoreM, m), count_block_bytes<A>(m, k) + m * scale_bytes}},
                       divide_up(tiling.singleCoreK, k), l1_bytes - column_bytes * round_up(n, SCALE_PAIR_DEPTH));
    tiling.stepM = plan.moving.step;
    tiling.stepKa = plan.moving.k_step;
    tiling.depthA1 = plan.moving.depth;
    tiling.stepN = plan.stationary.step;
    tiling.stepKb = plan.stationary.k_step;
    tiling.depthB1 = plan.stationary.depth;
    tiling.isBias = config.enableSetBias;
    tiling.iterateOrder = 0;
    tiling.dbL0A = tiling.dbL0B = tiling.dbL0C = 2;
    return tiling;
}

} // namespace AscendC
NW_END_API

using AscendC::GetMatmulApiTiling, AscendC::MatmulCallBackFunc;
