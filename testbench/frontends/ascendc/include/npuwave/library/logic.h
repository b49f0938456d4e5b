// Bitwise and logical operations, the classification of floats, and Where. All but Xor are only on the 950.
#pragma once

#include "npuwave/library/formulas.h"

NW_BEGIN_API
namespace nw::library
{

// 1 or 0 as a uint8_t. `source` is a tensor or a number; with `is_scalar`, a tensor's first element is the number.
template <typename Source> value load_truth(const expression &elements, const Source &source, bool is_scalar = false)
{
    if constexpr (is_tensor<Source>) {
        using T = typename Source::PrimType;
        value x = elements.load(is_scalar ? view_per_row(source) : view_matrix(source));
        if constexpr (sizeof(T) == 1)
            return minimum(reinterpret(x, DTYPE_U8), 1);
        else if constexpr (std::is_same_v<T, uint64_t>)
            return convert(reinterpret(minimum(x, 1), DTYPE_I64), DTYPE_U8);
        else
            return convert(select(x == 0, 0, 1), DTYPE_U8);
    } else {
        return elements.fill(source != Source(0), DTYPE_U8);
    }
}

} // namespace nw::library

namespace AscendC
{

NW_COUNTED_CALLS(Xor, (typename T, bool isReuseSource = false), NW_BINARY_PARAMETERS(T), src0.GetSize(),
                 NW_STORE_ELEMENTS(elements.load(src0) ^ elements.load(src1)))

// Defines `name` and its configuration. `types` follow T.
#define NW_LOGIC(name, NAME, types, parameters, formula)                                                      \
    NW_RESERVED_CONFIG(name, NAME)                                                                            \
    NW_LIBRARY_CALLS(name, (const name##Config &config = DEFAULT_##NAME##_CONFIG, typename T NW_AFTER types), \
                     parameters, (uint32_t count), NW_REQUIRE_950(T);                                         \
                     NW_STORE_ELEMENTS(formula))

#define NW_BINARY_LOGIC(name, NAME, op)                                                                              \
    NW_LOGIC(Bitwise##name, BITWISE_##NAME, (), NW_BINARY_PARAMETERS(T), elements.load(src0) op elements.load(src1)) \
    NW_LOGIC(Logical##name, LOGICAL_##NAME, (typename U), NW_BINARY_PARAMETERS(U),                                   \
             load_truth(elements, src0) op load_truth(elements, src1))
NW_BINARY_LOGIC(And, AND, &)
NW_BINARY_LOGIC(Or, OR, |)
NW_BINARY_LOGIC(Xor, XOR, ^)
NW_LOGIC(BitwiseNot, BITWISE_NOT, (), NW_UNARY_PARAMETERS, ~elements.load(src))
NW_LOGIC(LogicalNot, LOGICAL_NOT, (typename U), (NW_TENSOR(T) dst, NW_TENSOR(U) src), load_truth(elements, src) ^ 1)

// Of two tensors, scalarTensorIndex says which is the scalar.
#define NW_SCALAR_LOGIC(name, NAME, op)                                                                   \
    struct name##Config {                                                                                 \
        bool isReuseSource = false;                                                                       \
        int8_t scalarTensorIndex = 1;                                                                     \
    };                                                                                                    \
    inline constexpr name##Config DEFAULT_##NAME##_CONFIG;                                                \
    NW_LIBRARY_CALL(                                                                                      \
        name, (const name##Config &config = DEFAULT_##NAME##_CONFIG, typename T, typename U, typename S), \
        (NW_TENSOR(T) dst, const U &src0, const S &src1, uint32_t count), NW_REQUIRE_950(T);              \
        constexpr int index = nw::is_tensor<U> && nw::is_tensor<S> ? config.scalarTensorIndex : -1;       \
        NW_STORE_ELEMENTS(load_truth(elements, src0, index == 0) op load_truth(elements, src1, index == 1)))
NW_SCALAR_LOGIC(LogicalAnds, LOGICAL_ANDS, &)
NW_SCALAR_LOGIC(LogicalOrs, LOGICAL_ORS, |)

NW_LOGIC(IsInf, IS_INF, (typename U), (NW_TENSOR(T) dst, NW_TENSOR(U) src),
         select(abs(elements.load_float(src)) == INFINITE, 1, 0))
NW_LOGIC(IsNan, IS_NAN, (typename U), (NW_TENSOR(T) dst, NW_TENSOR(U) src),
         select(abs(elements.load_float(src)) > -1, 0, 1))
NW_LIBRARY_CALL(IsFinite, (typename T, typename U), (NW_TENSOR(U) dst, NW_TENSOR(T) src, uint32_t count),
                NW_REQUIRE_950(T);
                NW_STORE_ELEMENTS(select(abs(elements.load_float(src)) < INFINITE, 1, 0)))

NW_LIBRARY_CALL(Where, (typename T, typename U, typename S, typename V),
                (NW_TENSOR(T) dst, const U &src0, const S &src1, NW_TENSOR(V) condition, uint32_t count),
                NW_REQUIRE_950(T);
                NW_STORE_ELEMENTS(select(elements.load(condition) == 0, elements.load_operand(src1, nw::dtype_of<T>),
                                         elements.load_operand(src0, nw::dtype_of<T>))))

} // namespace AscendC
NW_END_API
