// Conversions between types, of tensors and of scalars.
#pragma once

#include "npuwave/vector_arithmetic.h"

NW_BEGIN_API
namespace nw
{

struct dequantization {
    float scale = 1;
};

// From int32_t to half, the core's scale applies, and the rounding mode does not.
template <typename T, typename U>
vector_call make_cast_call(const AscendC::LocalTensor<T> &dst, const AscendC::LocalTensor<U> &src,
                           AscendC::RoundMode mode)
{
    constexpr bool is_scaled = std::is_same_v<T, half> && std::is_same_v<U, int32_t>;
    vector_call call(is_scaled ? OP_VDEQUANT : OP_VCAST, dtype_of<U>, dtype_of<T>, dst, src);
    if constexpr (is_scaled)
        call.set_scalar(get_configuration<dequantization>().scale);
    else
        call.rounding = get_rounding(mode);
    return call;
}

template <typename T, typename U>
vector_call make_add_dequant_call(const AscendC::LocalTensor<T> &dst, const AscendC::LocalTensor<U> &a,
                                  const AscendC::LocalTensor<U> &b)
{
    return vector_call(OP_VADD_DEQUANT_RELU, dtype_of<U>, dtype_of<T>, dst, a, b)
        .set_scalar(get_configuration<dequantization>().scale);
}

} // namespace nw

namespace AscendC
{

template <typename T, typename U>
void Cast(const LocalTensor<T> &dst, const LocalTensor<U> &src, RoundMode mode, uint32_t count)
{
    nw::make_cast_call(dst, src, mode).issue_count(count);
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T> &dst, const LocalTensor<U> &src, RoundMode mode, nw::mask_argument mask,
          uint8_t repeatTime, const UnaryRepeatParams &strides)
{
    nw::make_cast_call(dst, src, mode).set_strides(strides).template issue_repeats<isSetMask>(mask, repeatTime);
}

template <typename T, RoundMode mode>
void Truncate(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint32_t count)
{
    nw::vector_call call = nw::make_call<T>(nw::OP_VROUND, dst, src);
    call.rounding = nw::get_rounding(mode);
    call.issue_count(count);
}

inline void SetDeqScale(half scale)
{
    nw::set_configuration(nw::dequantization{float(scale)});
}

// The forms from int16_t to 8 bits, which write half of each block, are not modelled.
template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>
void CastDequant(const LocalTensor<T> &dst, const LocalTensor<U> &src, uint32_t count)
{
    static_assert(std::is_same_v<U, int32_t>, "CastDequant from int16_t is not modelled");
    Cast<half>(dst, src, RoundMode::CAST_NONE, count);
}

template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true>
void CastDequant(const LocalTensor<T> &dst, const LocalTensor<U> &src, nw::mask_argument mask, uint8_t repeatTime,
                 const UnaryRepeatParams &strides)
{
    static_assert(std::is_same_v<U, int32_t>, "CastDequant from int16_t is not modelled");
    Cast<half, U, isSetMask>(dst, src, RoundMode::CAST_NONE, mask, repeatTime, strides);
}

template <typename T, typename U>
void AddDeqRelu(const LocalTensor<T> &dst, const LocalTensor<U> &src0, const LocalTensor<U> &src1, int32_t count)
{
    nw::make_add_dequant_call(dst, src0, src1).issue_count(count);
}

template <typename T, typename U, bool isSetMask = true>
void AddDeqRelu(const LocalTensor<T> &dst, const LocalTensor<U> &src0, const LocalTensor<U> &src1,
                nw::mask_argument mask, uint8_t repeatTime, const BinaryRepeatParams &strides)
{
    nw::make_add_dequant_call(dst, src0, src1).set_strides(strides).template issue_repeats<isSetMask>(mask, repeatTime);
}

template <typename T, typename U, RoundMode mode> U Cast(T value)
{
    U result;
    nw::nw_asc_convert_scalar(nw::dtype_of<U>, &result, nw::dtype_of<T>, &value, nw::get_rounding(mode));
    return result;
}

template <typename T, typename U, RoundMode mode> U ScalarCast(T value)
{
    return Cast<T, U, mode>(value);
}

} // namespace AscendC
NW_END_API
