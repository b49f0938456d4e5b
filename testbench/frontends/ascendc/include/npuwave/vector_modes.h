// The options that register-based and memory-based vector calls share.
#pragma once

NW_BEGIN_API
namespace AscendC
{

enum class RoundMode {
    UNKNOWN = -1,
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class ReduceType { SUM, MAX, MIN };
enum class SpecialPurposeReg { AR };

enum class ExpAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LnAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LogAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log2Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log10Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class SqrtAlgo {
    INTRINSIC,
    FAST_INVERSE,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};
enum class DivAlgo {
    INTRINSIC,
    DIFF_COMPENSATION,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};

} // namespace AscendC

namespace nw
{

constexpr rounding get_rounding(AscendC::RoundMode mode)
{
    return mode <= AscendC::RoundMode::CAST_RINT ? ROUND_NEAREST_EVEN
                                                 : rounding(int(mode) - int(AscendC::RoundMode::CAST_RINT));
}

// The set of comparison_outcome for which `mode` holds.
constexpr uint32_t get_outcomes(AscendC::CMPMODE mode)
{
    const uint32_t outcomes[] = {
        IS_LESS, IS_GREATER, IS_EQUAL, IS_LESS | IS_EQUAL, IS_GREATER | IS_EQUAL, IS_LESS | IS_GREATER | IS_UNORDERED};
    return outcomes[int(mode)];
}

template <typename Algorithm> constexpr bool keeps_subnormals(Algorithm algorithm)
{
    if constexpr (std::is_same_v<Algorithm, AscendC::DivAlgo> || std::is_same_v<Algorithm, AscendC::SqrtAlgo>)
        return algorithm >= Algorithm::PRECISION_0ULP_FTZ_FALSE;
    else
        return algorithm == Algorithm::PRECISION_1ULP_FTZ_FALSE;
}

} // namespace nw
NW_END_API
