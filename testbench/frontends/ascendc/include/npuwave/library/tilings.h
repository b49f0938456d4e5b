// The tilings that the host passes to the high-level API. They have the vendor's fields, so that programs which copy
// or fill them work; but the calls read only the shapes, and divide the work by the size of their temporary.
#pragma once

#define NW_CHUNK_FIELDS \
    tmpBufSize = 0, oneTmpSize = 0, firstTmpStartPos = 0, secondTmpStartPos = 0, thirdTmpStartPos = 0, loopRound = 0
#define NW_NORM_FIELDS                                                                                           \
    inputXSize = 0, meanVarSize = 0, numberOfTmpBuf = 0, meanTmpTensorPos = 0, meanTmpTensorSize = 0,            \
    varianceTmpTensorPos = 0, varianceTmpTensorSize = 0, NW_CHUNK_FIELDS, inputRoundSize = 0, inputTailSize = 0, \
    inputTailPos = 0, meanVarRoundSize = 0, meanVarTailSize = 0, meanVarTailPos = 0, bshCurLength = 0, bsCurLength = 0
#define NW_BSH_FIELDS bLength = 0, sLength = 0, hLength = 0, originalHLength = 0

namespace AscendC::tiling
{

struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0, outMaxM = 0, outMaxK = 0, outMaxSize = 0, splitM = 0, splitK = 0,
             splitSize = 0, reduceM = 0, reduceK = 0, reduceSize = 0, rangeM = 0, tailM = 0, tailSplitSize = 0,
             tailReduceSize = 0;
};
using LogSoftMaxTiling = SoftMaxTiling;

struct LayerNormTiling {
    uint32_t NW_BSH_FIELDS, NW_NORM_FIELDS;
    float lastDimValueBack = 0;
};
using DeepNormTiling = LayerNormTiling;

struct LayerNormSeparateTiling {
    uint32_t aLength = 0, rLength = 0, unused[24] = {};
};

struct LayerNormGradTiling {
    uint32_t stackBufferSize = 0, NW_BSH_FIELDS, unused[25] = {};
};

struct LayerNormGradBetaTiling {
    uint32_t stackBufferSize = 0, NW_BSH_FIELDS, unused[15] = {};
};

struct RmsNormTiling {
    uint32_t NW_BSH_FIELDS;
    float reciprocalOfHLength = 0;
    uint32_t mainBshLength = 0, mainBsLength = 0, mainBsLengthAlign = 0, loopRound = 0, inputTailPos = 0,
             tailBshLength = 0, tailBsLength = 0;
};

struct BatchNormTiling {
    uint32_t originalBLength = 0, meanVarSize = 0, unused[18] = {};
};

struct GroupNormTiling {
    uint32_t n = 0, c = 0, hw = 0, g = 0, d = 0, hwAlignSize = 0, dhwAlignSize = 0, NW_NORM_FIELDS;
    float factor = 0;
    bool smallShape = false;
};

struct TopkTiling {
    int32_t tmpLocalSize = 0, unused[27] = {};
};

struct PadTiling {
    uint32_t srcHeight = 0, srcWidth = 0, srcOriWidth = 0, unused[31] = {};
};

struct UnPadTiling {
    uint32_t srcHeight = 0, srcWidth = 0, unused[6] = {};
};

struct ConfusionTransposeTiling {
    uint32_t shape[4] = {}, unused[14] = {}; // a shape of lower rank has leading ones
};

} // namespace AscendC::tiling

// The vendor has a type of each name for the host, and another for kernels.
#define NW_USING_TILINGS                                                                                             \
    using AscendC::tiling::BatchNormTiling, AscendC::tiling::ConfusionTransposeTiling,                               \
        AscendC::tiling::DeepNormTiling, AscendC::tiling::GroupNormTiling, AscendC::tiling::LayerNormGradBetaTiling, \
        AscendC::tiling::LayerNormGradTiling, AscendC::tiling::LayerNormSeparateTiling,                              \
        AscendC::tiling::LayerNormTiling, AscendC::tiling::LogSoftMaxTiling, AscendC::tiling::PadTiling,             \
        AscendC::tiling::RmsNormTiling, AscendC::tiling::SoftMaxTiling, AscendC::tiling::TopkTiling,                 \
        AscendC::tiling::UnPadTiling
NW_USING_TILINGS;
namespace AscendC
{
NW_USING_TILINGS;
}
namespace optiling
{
NW_USING_TILINGS;
}
