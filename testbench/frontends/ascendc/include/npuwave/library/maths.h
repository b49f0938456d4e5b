// The mathematical functions of the high-level API. Elements of 16 bits are computed as floats.
#pragma once

#include "npuwave/library/formulas.h"

NW_BEGIN_API
namespace nw::library
{

// Integers are computed as int32_t, whose products wrap to the same low bits.
template <typename T, typename A, typename B>
void compute_powers(const library_call &call, tensor<T> dst, const A &bases, const B &exponents, uint32_t count)
{
    if constexpr (std::is_integral_v<T>) {
        constexpr dtype wide = std::is_signed_v<T> ? DTYPE_I32 : DTYPE_U32;
        expression elements(call, 1, count);
        value x = reinterpret(elements.load_operand(bases, wide), DTYPE_I32);
        value y = reinterpret(elements.load_operand(exponents, wide), DTYPE_I32);
        value result = compute_integer_power(x, y, 8 * sizeof(T) - std::is_signed_v<T>);
        if constexpr (sizeof(T) < 4)
            result = convert(result & (1 << 8 * sizeof(T)) - 1, dtype_of<bits_of<T>>);
        elements.store(dst, reinterpret(result, dtype_of<T>));
    } else {
        map_floats(call, dst, count, [](value x, value y) { return compute_power(x, y); }, bases, exponents);
    }
}

} // namespace nw::library

namespace AscendC
{

enum class AtanAlgo { TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION };
enum class CosAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class SinAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class ErfAlgo { PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION };
enum class TanhAlgo { INTRINSIC, SUBSECTION_COMPENSATION };
enum class PowerAlgo { INTRINSIC, DOUBLE_FLOAT_TECH };
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };

#define NW_ALGORITHM_CONFIG(name, default_name) \
    struct name##Config {                       \
        name##Algo algo = {};                   \
    };                                          \
    inline constexpr name##Config default_name;
NW_ALGORITHM_CONFIG(Atan, defaultAtanConfig)
NW_ALGORITHM_CONFIG(Cos, defaultCosConfig)
NW_ALGORITHM_CONFIG(Sin, defaultSinConfig)
NW_ALGORITHM_CONFIG(Erf, defaultErfConfig)
NW_ALGORITHM_CONFIG(Tanh, DEFAULT_TANH_CONFIG)
NW_ALGORITHM_CONFIG(Power, defaultPowerConfig)

inline constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG;

// `formula` is in terms of x, or x and y. `options` follow isReuseSource.
#define NW_MAP_UNARY(formula) map_floats(call, dst, count, [&](value x) { return formula; }, src)
#define NW_MAP_BINARY(formula) map_floats(call, dst, count, [&](value x, value y) { return formula; }, src0, src1)
#define NW_UNARY_FUNCTION(name, options, formula)                                                          \
    NW_COUNTED_CALLS(name, (typename T, bool isReuseSource = false NW_AFTER options), NW_UNARY_PARAMETERS, \
                     src.GetSize(), NW_MAP_UNARY(formula))
#define NW_BINARY_FUNCTION(name, options, formula)                                                             \
    NW_COUNTED_CALLS(name, (typename T, bool isReuseSource = false NW_AFTER options), NW_BINARY_PARAMETERS(T), \
                     src0.GetSize(), NW_MAP_BINARY(formula))

NW_UNARY_FUNCTION(Acos, (), compute_acos(x))
NW_UNARY_FUNCTION(Acosh, (), compute_acosh(x))
NW_UNARY_FUNCTION(Asin, (), compute_asin(x))
NW_UNARY_FUNCTION(Asinh, (), compute_asinh(x))
NW_UNARY_FUNCTION(Atan, (const AtanConfig &config = defaultAtanConfig), compute_atan(x))
NW_UNARY_FUNCTION(Atanh, (), compute_atanh(x))
NW_UNARY_FUNCTION(Ceil, (), ceil(x))
NW_UNARY_FUNCTION(Cos, (const CosConfig &config = defaultCosConfig),
                  compute_sin_or_cos(x, true, NW_CONSTANT(config.algo == CosAlgo::RADIAN_REDUCTION)))
NW_UNARY_FUNCTION(Cosh, (), compute_cosh(x))
NW_UNARY_FUNCTION(Digamma, (), compute_digamma(x))
NW_UNARY_FUNCTION(Erf, (const ErfConfig &config = defaultErfConfig), compute_erf(x))
NW_UNARY_FUNCTION(Erfc, (), compute_erfc(x))
NW_UNARY_FUNCTION(Floor, (), floor(x))
NW_UNARY_FUNCTION(Frac, (), x - trunc(x))
NW_UNARY_FUNCTION(Lgamma, (), compute_lgamma(x))
NW_UNARY_FUNCTION(Log2, (), log(x) * (1 / nw::library::LN_2))
NW_UNARY_FUNCTION(Log10, (), log(x) * (1 / nw::library::LN_10))
NW_UNARY_FUNCTION(Round, (), rint(x))
NW_UNARY_FUNCTION(Sin, (const SinConfig &config = defaultSinConfig),
                  compute_sin_or_cos(x, false, NW_CONSTANT(config.algo == SinAlgo::RADIAN_REDUCTION)))
NW_UNARY_FUNCTION(Sinh, (), compute_sinh(x))
NW_UNARY_FUNCTION(Tan, (), compute_tan(x))
NW_UNARY_FUNCTION(Tanh, (const TanhConfig &config = DEFAULT_TANH_CONFIG),
                  compute_tanh(x, NW_CONSTANT(config.algo == TanhAlgo::SUBSECTION_COMPENSATION)))
NW_UNARY_FUNCTION(Trunc, (), trunc(x))
NW_BINARY_FUNCTION(Hypot, (), compute_hypot(x, y))
NW_BINARY_FUNCTION(Fmod, (const FmodConfig &config = DEFAULT_FMOD_CONFIG),
                   compute_fmod(x, y, NW_CONSTANT(config.algo == FmodAlgo::NORMAL ? 1 : config.iterationNum)))

// The vendor's needs no temporary, so it is not computed as floats.
NW_COUNTED_CALLS(Log, (typename T, bool isReuseSource = false), NW_UNARY_PARAMETERS, src.GetSize(),
                 NW_STORE_ELEMENTS(log(elements.load(src))))

NW_COUNTED_CALLS(Sign, (typename T, bool isReuseSource = false), NW_UNARY_PARAMETERS, src.GetSize(), {
    expression elements(call, 1, count);
    value x = elements.load(src);
    elements.store(dst, select(x > 0, 1, select(x < 0, -1, 0)));
})

NW_LIBRARY_CALLS(Exp, (typename T, uint8_t taylorExpandLevel, bool isReuseSource = false), NW_UNARY_PARAMETERS,
                 (uint32_t count), NW_MAP_UNARY(compute_taylor_exp(x, taylorExpandLevel)))

#define NW_POWER(Base, Exponent, sized)                                                                               \
    NW_COUNTED_CALLS(Power, (typename T, bool isReuseSource = false, const PowerConfig &config = defaultPowerConfig), \
                     (NW_TENSOR(T) dst, Base src0, Exponent src1), sized.GetSize(),                                   \
                     compute_powers(call, dst, src0, src1, count))
NW_POWER(NW_TENSOR(T), NW_TENSOR(T), src0)
NW_POWER(NW_TENSOR(T), nw::non_deduced<T>, src0)
NW_POWER(nw::non_deduced<T>, NW_TENSOR(T), src1)

#define NW_CLAMP(name, function)                                                          \
    NW_LIBRARY_CALLS(name, (typename T, bool isReuseSource = false), NW_UNARY_PARAMETERS, \
                     (nw::non_deduced<T> bound, uint32_t count), {                        \
                         expression elements(call, 1, count);                             \
                         elements.store(dst, function(elements.load(src), bound));        \
                     })
NW_CLAMP(ClampMax, minimum)
NW_CLAMP(ClampMin, maximum)

NW_LIBRARY_CALL_WITH_TEMPORARY(Axpy, (typename T, typename U, bool isReuseSource = false),
                               (NW_TENSOR(T) dst, NW_TENSOR(U) src, nw::non_deduced<U> factor), (uint32_t count),
                               map_floats(call, dst, count, [&](value x, value y) { return x * factor + y; }, src, dst))

// Only the 950 has those below.

NW_RESERVED_CONFIG(Clamp, CLAMP)
NW_LIBRARY_CALL(Clamp, (const ClampConfig &config = DEFAULT_CLAMP_CONFIG, typename T, typename U, typename S),
                (NW_TENSOR(T) dst, NW_TENSOR(T) src, const U &low, const S &high, uint32_t count), {
                    NW_REQUIRE_950(T);
                    expression elements(call, 1, count);
                    value raised = maximum(elements.load(src), elements.load_operand(low, nw::dtype_of<T>));
                    elements.store(dst, minimum(raised, elements.load_operand(high, nw::dtype_of<T>)));
                })

NW_RESERVED_CONFIG(Rint, RINT)
NW_LIBRARY_CALLS(Rint, (const RintConfig &config = DEFAULT_RINT_CONFIG, typename T), NW_UNARY_PARAMETERS,
                 (uint32_t count), NW_REQUIRE_950(T);
                 NW_MAP_UNARY(rint(x)))

NW_RESERVED_CONFIG(Fma, FMA)
NW_LIBRARY_CALLS(Fma, (const FmaConfig &config = DEFAULT_FMA_CONFIG, typename T),
                 (NW_TENSOR(T) dst, NW_TENSOR(T) src0, NW_TENSOR(T) src1, NW_TENSOR(T) src2), (uint32_t count), {
                     NW_REQUIRE_950(T);
                     expression elements(call, 1, count);
                     elements.store(dst,
                                    apply(nw::OP_VFMA, elements.load(src0), elements.load(src1), elements.load(src2)));
                 })

NW_RESERVED_CONFIG(SinCos, SINCOS)
NW_LIBRARY_CALLS(SinCos, (const SinCosConfig &config = DEFAULT_SINCOS_CONFIG, typename T),
                 (NW_TENSOR(T) sines, NW_TENSOR(T) cosines, NW_TENSOR(T) src), (uint32_t count), {
                     NW_REQUIRE_950(T);
                     expression elements(call, 1, count);
                     value x = elements.load_float(src), sine = compute_sin_or_cos(x, false, true);
                     elements.store(cosines, compute_sin_or_cos(x, true, true));
                     elements.store(sines, sine);
                 })

} // namespace AscendC
NW_END_API
