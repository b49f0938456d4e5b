// Mmad, and the state that it reads.
#pragma once

#include "npuwave/transfers.h"

NW_BEGIN_API
namespace AscendC
{

struct MmadParams {
    constexpr MmadParams() = default;
    constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t unit_flag, bool starts_from_bias,
                         bool starts_from_zero)
        : m(rows), n(columns), k(depth), unitFlag(unit_flag), cmatrixSource(starts_from_bias),
          cmatrixInitVal(starts_from_zero)
    {
    }
    constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, bool accumulates, int32_t, bool, bool, bool)
        : m(rows), n(columns), k(depth), isBias(accumulates)
    {
    }

    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true, isBias = false, kDirectionAlign = false, disableGemv = false;
    // Neither chip reads these.
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
};

enum class HF32Mode { DISABLE, ENABLE };
enum class HF32TransMode { NEAREST_EVEN, NEAREST_ZERO };

} // namespace AscendC

namespace nw
{

inline unit_flag_mode convert_unit_flag(uint8_t unit_flag)
{
    if (unit_flag == 1 || unit_flag > 3)
        reject_unmodelled("a unitFlag other than 0, 2 and 3");
    return unit_flag == 3 ? UNIT_FLAG_TOGGLE : unit_flag == 2 ? UNIT_FLAG_KEEP : UNIT_FLAG_NONE;
}

inline hf32_mode get_hf32_mode()
{
    if (get_configuration<AscendC::HF32Mode>() == AscendC::HF32Mode::DISABLE)
        return HF32_OFF;
    bool is_to_zero = get_configuration<AscendC::HF32TransMode>() == AscendC::HF32TransMode::NEAREST_ZERO;
    return is_to_zero ? HF32_TIES_TO_ZERO : HF32_TIES_TO_EVEN;
}

// Unless C starts from zero, it starts from `bias`, or from itself if that is 0.
template <typename T, typename A, typename B>
void issue_mmad(const AscendC::LocalTensor<T> &c, const AscendC::LocalTensor<A> &a, const AscendC::LocalTensor<B> &b,
                nw_address bias, const AscendC::MmadParams &params, bool has_scales)
{
    if (!is_cube_core)
        return;
    if (dtype_of<T> != (std::is_integral_v<A> || dtype_of<A> == DTYPE_I4 ? DTYPE_I32 : DTYPE_F32))
        reject_unmodelled("an Mmad whose result is not int32_t for integers, or float otherwise");
    bool starts_from_zero = params.cmatrixInitVal && !params.isBias;
    nw_product product{.c = get_address(c),
                       .a = get_address(a),
                       .b = get_address(b),
                       .m = params.m,
                       .n = params.n,
                       .k = params.k,
                       .dtype = dtype_of<A>,
                       .accumulate = !starts_from_zero && !bias,
                       .unit_flag = convert_unit_flag(params.unitFlag),
                       .hf32 = dtype_of<A> == DTYPE_F32 ? get_hf32_mode() : HF32_OFF,
                       .is_fractal = true,
                       .has_scales = has_scales,
                       .disables_gemv = is_3510 && params.disableGemv,
                       .aligns_k = params.kDirectionAlign,
                       .b_dtype = make_option(dtype_of<B>),
                       .bias = starts_from_zero ? 0 : bias};
    issue(CUBE_CORE, nw_issue_product, OP_MMAD, &product);
}

inline nw_address get_bias_address(const AscendC::MmadParams &params)
{
    return params.cmatrixSource ? nw_get_memory_base(SPACE_BT) : 0;
}

// A bias in L0C is C itself.
template <typename T> nw_address get_bias_address(const AscendC::LocalTensor<T> &bias)
{
    return get_space(bias.position) == SPACE_L0C ? 0 : get_address(bias);
}

} // namespace nw

namespace AscendC
{

#define NW_DEFINE_MMAD(name, has_scales)                                                                           \
    template <typename T, typename A, typename B>                                                                  \
    void name(const LocalTensor<T> &c, const LocalTensor<A> &a, const LocalTensor<B> &b, const MmadParams &params) \
    {                                                                                                              \
        nw::issue_mmad(c, a, b, nw::get_bias_address(params), params, has_scales);                                 \
    }                                                                                                              \
    template <typename T, typename A, typename B, typename Bias>                                                   \
    void name(const LocalTensor<T> &c, const LocalTensor<A> &a, const LocalTensor<B> &b,                           \
              const LocalTensor<Bias> &bias, const MmadParams &params)                                             \
    {                                                                                                              \
        nw::issue_mmad(c, a, b, nw::get_bias_address(bias), params, has_scales);                                   \
    }
NW_DEFINE_MMAD(Mmad, false)
NW_DEFINE_MMAD(MmadMx, true)
#undef NW_DEFINE_MMAD

inline void SetHF32Mode(HF32Mode mode)
{
    nw::set_configuration(mode);
}

inline void SetHF32Mode(bool is_enabled)
{
    SetHF32Mode(HF32Mode(is_enabled));
}

inline void SetHF32TransMode(HF32TransMode mode)
{
    nw::set_configuration(mode);
}

inline void SetHF32TransMode(bool is_to_zero)
{
    SetHF32TransMode(HF32TransMode(is_to_zero));
}

// These choose the order in which the cube completes the fractals of C. It changes no value, and the model's unit flags
// take the order to be that of the Fixpipe.
inline void SetMMLayoutTransform(bool)
{
    nw::nw_asc_count_cycles(1);
}

inline void SetMMRowMajor()
{
    SetMMLayoutTransform(true);
}

inline void SetMMColumnMajor()
{
    SetMMLayoutTransform(false);
}

} // namespace AscendC
NW_END_API
