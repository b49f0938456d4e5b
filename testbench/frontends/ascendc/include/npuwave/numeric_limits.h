// NumericLimits.
#pragma once

#include "npuwave/vector_moves.h"

NW_BEGIN_API
namespace AscendC
{

template <typename T> struct NumericLimits {
  private:
    using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    static constexpr bool is_integer = std::is_integral_v<T>;
    static constexpr int fraction_bits = sizeof(T) == 4 ? 23 : std::is_same_v<T, half> ? 10 : 7;
    static constexpr uint64_t sign = uint64_t(1) << (8 * sizeof(T) - 1), min_normal = 1 << fraction_bits,
                              infinity = sign - min_normal;
    static constexpr uint64_t min_integer = std::is_signed_v<T> ? sign : 0;

    static constexpr T make_value(uint64_t bits)
    {
        if constexpr (is_integer)
            return T(bits);
        else
            return __builtin_bit_cast(T, Bits(bits));
    }

  public:
#define NW_LIMIT(name, is_defined, bits)                                 \
    static constexpr T name()                                            \
    {                                                                    \
        static_assert(is_defined, #name " needs a floating-point type"); \
        return make_value(bits);                                         \
    }                                                                    \
    static void name(const LocalTensor<T> &dst, uint32_t count)          \
    {                                                                    \
        Duplicate(dst, name(), count);                                   \
    }
    NW_LIMIT(Max, true, is_integer ? min_integer - 1 : infinity - 1)
    NW_LIMIT(Lowest, true, is_integer ? min_integer : sign | (infinity - 1))
    NW_LIMIT(Min, true, is_integer ? min_integer : min_normal)
    NW_LIMIT(Infinity, !is_integer, infinity)
    NW_LIMIT(NegativeInfinity, !is_integer, sign | infinity)
    NW_LIMIT(QuietNaN, !is_integer, infinity | min_normal / 2)
    NW_LIMIT(SignalingNaN, !is_integer, infinity | min_normal / 4)
    NW_LIMIT(DeNormMin, !is_integer, 1)
#undef NW_LIMIT
};

} // namespace AscendC
NW_END_API
