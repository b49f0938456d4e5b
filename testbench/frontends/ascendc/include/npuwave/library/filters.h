// Selection by a mask of bytes or bits.
#pragma once

#include "npuwave/library/expressions.h"

NW_BEGIN_API
namespace AscendC
{

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};
using DropOutShapeInfo = SelectWithBytesMaskShapeInfo;

} // namespace AscendC

namespace nw::library
{

// The 910B compares only floats.
template <typename T> value is_mask_clear(const expression &rows, tensor<T> mask, uint32_t row_length)
{
    view elements = view_matrix(mask, row_length);
    if constexpr (is_910b)
        return rows.load_operand(retype(elements, dtype_of<std::make_signed_t<bits_of<T>>>),
                                 sizeof(T) == 1 ? DTYPE_F16 : DTYPE_F32) == 0;
    else
        return rows.load(elements) == 0;
}

} // namespace nw::library

namespace AscendC
{

#define NW_SELECT_FORM(name, parameters, if_clear, if_set)                                                        \
    NW_LIBRARY_CALL_WITH_TEMPORARY(                                                                               \
        name, (typename T, typename U, bool isReuseMask = true),                                                  \
        (NW_TENSOR(T) dst, NW_LIST parameters, NW_TENSOR(U) mask), (const SelectWithBytesMaskShapeInfo &shape), { \
            expression rows(call, shape.firstAxis, shape.srcLastAxis);                                            \
            value x = rows.load(view_matrix(src, shape.srcLastAxis));                                             \
            rows.store(view_matrix(dst, shape.srcLastAxis),                                                       \
                       select(is_mask_clear(rows, mask, shape.maskLastAxis), if_clear, if_set));                  \
        })
#define NW_SELECT(name)                                                            \
    NW_SELECT_FORM(name, (NW_TENSOR(T) src, nw::non_deduced<T> scalar), x, scalar) \
    NW_SELECT_FORM(name, (nw::non_deduced<T> scalar, NW_TENSOR(T) src), scalar, x)
NW_SELECT(Select)
NW_SELECT(SelectWithBytesMask)

// The modes are: 0, by the shape; 1 and 2, bytes with and without padding; 3 and 4, bits without and with it.
NW_LIBRARY_CALLS(DropOut, (typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0),
                 (NW_TENSOR(T) dst, NW_TENSOR(T) src, NW_TENSOR(uint8_t) mask),
                 (float keepProb, const DropOutShapeInfo &shape), {
                     constexpr bool is_packed = dropOutMode == 2 || dropOutMode == 3;
                     uint32_t length = shape.srcLastAxis * (is_packed ? shape.firstAxis : 1);
                     expression rows(call, is_packed ? 1 : shape.firstAxis, length);
                     value kept = rows.load_float(view_matrix(src, length)) * (1 / keepProb);
                     view bits = view_matrix(mask, shape.maskLastAxis);
                     bits.is_bits = dropOutMode ? dropOutMode > 2 : shape.maskLastAxis < shape.srcLastAxis;
                     rows.store(view_matrix(dst, length),
                                bits.is_bits ? select(rows.load(bits), kept, 0)
                                             : select(is_mask_clear(rows, mask, shape.maskLastAxis), 0, kept));
                 })

} // namespace AscendC
NW_END_API
