// Element-wise arithmetic, logic and shifts, and their compound forms.
#pragma once

#include "npuwave/vector_calls.h"

NW_BEGIN_API
namespace nw
{

template <typename... Tensors>
vector_call make_precise_call(opcode op, dtype type, bool keeps_subnormals, const Tensors &...tensors)
{
    vector_call call(op, type, type, tensors...);
    call.keeps_subnormals = keeps_subnormals;
    return call;
}

// One of `a` and `b` is a scalar: a value, or the first element of a tensor. `tensor_op` takes two tensors.
template <opcode op, opcode tensor_op, int scalar_index, typename T, typename A, typename B>
vector_call make_scalar_call(const AscendC::LocalTensor<T> &dst, const A &a, const B &b)
{
    using Tensor = AscendC::LocalTensor<T>;
    constexpr bool is_commutative = op != OP_VSUBS && op != OP_VDIVS;
    static_assert(std::is_same_v<A, Tensor> || std::is_same_v<B, Tensor>, "a source must be a tensor of dst's type");
    if constexpr (!is_tensor<B>) {
        return make_call<T>(op, dst, a).set_scalar(static_cast<T>(b));
    } else if constexpr (!is_tensor<A>) {
        vector_call call = make_scalar_call<op, tensor_op, 1>(dst, b, a);
        call.is_scalar_first = !is_commutative;
        return call;
    } else if constexpr (scalar_index) {
        static_assert(std::is_same_v<A, B> && !is_910b, "only the 950 takes a tensor, of dst's type, as a scalar");
        return make_call<T>(tensor_op, dst, a, b).set_scalar_operand(2);
    } else if constexpr (is_commutative) {
        return make_scalar_call<op, tensor_op, 1>(dst, b, a);
    } else {
        return make_scalar_call<op, tensor_op, 0>(dst, read_vector_result(a), b);
    }
}

} // namespace nw

namespace AscendC
{

// Defines the count form and the repeat form of `name`. Each group in parentheses is a list.
#define NW_LIST(...) __VA_ARGS__
#define NW_VECTOR_FORMS(name, types, options, parameters, Strides, call)                              \
    template <NW_LIST types NW_LIST options> void name(NW_LIST parameters, int32_t count)             \
    {                                                                                                 \
        call.issue_count(count);                                                                      \
    }                                                                                                 \
    template <NW_LIST types, bool isSetMask = true NW_LIST options>                                   \
    void name(NW_LIST parameters, nw::mask_argument mask, uint8_t repeatTime, const Strides &strides) \
    {                                                                                                 \
        call.set_strides(strides).template issue_repeats<isSetMask>(mask, repeatTime);                \
    }

#define NW_UNARY_PARAMETERS (const LocalTensor<T> &dst, const LocalTensor<T> &src)
#define NW_BINARY_PARAMETERS(U) (const LocalTensor<T> &dst, const LocalTensor<U> &src0, const LocalTensor<U> &src1)

#define NW_UNARY(name, op) \
    NW_VECTOR_FORMS(name, (typename T), (), NW_UNARY_PARAMETERS, UnaryRepeatParams, nw::make_call<T>(nw::op, dst, src))
NW_UNARY(Abs, OP_VABS)
NW_UNARY(Neg, OP_VNEG)
NW_UNARY(Relu, OP_VRELU)
NW_UNARY(Not, OP_VNOT)

#define NW_BINARY(name, op)                                                              \
    NW_VECTOR_FORMS(name, (typename T), (), NW_BINARY_PARAMETERS(T), BinaryRepeatParams, \
                    nw::make_call<T>(nw::op, dst, src0, src1))
NW_BINARY(Add, OP_VADD)
NW_BINARY(Sub, OP_VSUB)
NW_BINARY(Mul, OP_VMUL)
NW_BINARY(Max, OP_VMAX)
NW_BINARY(Min, OP_VMIN)
NW_BINARY(And, OP_VAND)
NW_BINARY(Or, OP_VOR)
NW_BINARY(Prelu, OP_VPRELU)
NW_BINARY(AddRelu, OP_VADD_RELU)
NW_BINARY(SubRelu, OP_VSUB_RELU)
NW_BINARY(AbsSub, OP_VABS_SUB)
NW_BINARY(FusedAbsSub, OP_VABS_SUB)
NW_BINARY(FusedMulAdd, OP_VMUL_DST_ADD)
NW_BINARY(MulAddRelu, OP_VMUL_ADD_RELU)
NW_BINARY(FusedMulAddRelu, OP_VMUL_ADD_RELU)

// The result may have another type than the sources.
#define NW_CONVERTING(name, op)                                                                      \
    NW_VECTOR_FORMS(name, (typename T, typename U), (), NW_BINARY_PARAMETERS(U), BinaryRepeatParams, \
                    nw::vector_call(nw::op, nw::dtype_of<U>, nw::dtype_of<T>, dst, src0, src1))
NW_CONVERTING(MulAddDst, OP_VMUL_ADD_DST)
NW_CONVERTING(MulCast, OP_VMUL)
NW_CONVERTING(AddReluCast, OP_VADD_RELU)
NW_CONVERTING(SubReluCast, OP_VSUB_RELU)
NW_CONVERTING(ExpSub, OP_VEXP_SUB)
NW_CONVERTING(FusedExpSub, OP_VEXP_SUB)
NW_VECTOR_FORMS(Axpy, (typename T, typename U), (),
                (const LocalTensor<T> &dst, const LocalTensor<U> &src, nw::non_deduced<U> value), UnaryRepeatParams,
                nw::vector_call(nw::OP_VAXPY, nw::dtype_of<U>, nw::dtype_of<T>, dst, src).set_scalar(value))

// A configuration selects the precision.
using RsqrtAlgo = SqrtAlgo;
using ReciprocalAlgo = ExpAlgo;
#define NW_PRECISE(name, NAME, op, parameters, Strides, ...)                                                           \
    struct name##Config {                                                                                              \
        name##Algo algo = name##Algo::INTRINSIC;                                                                       \
    };                                                                                                                 \
    inline constexpr name##Config DEFAULT_##NAME##_CONFIG;                                                             \
    NW_VECTOR_FORMS(name, (typename T), (, const name##Config &config = DEFAULT_##NAME##_CONFIG), parameters, Strides, \
                    nw::make_precise_call(nw::op, nw::dtype_of<T>,                                                     \
                                          std::bool_constant<nw::keeps_subnormals(config.algo)>::value, __VA_ARGS__))
#define NW_PRECISE_UNARY(name, NAME, op) NW_PRECISE(name, NAME, op, NW_UNARY_PARAMETERS, UnaryRepeatParams, dst, src)
NW_PRECISE_UNARY(Exp, EXP, OP_VEXP)
NW_PRECISE_UNARY(Ln, LN, OP_VLOG)
NW_PRECISE_UNARY(Sqrt, SQRT, OP_VSQRT)
NW_PRECISE_UNARY(Rsqrt, RSQRT, OP_VRSQRT)
NW_PRECISE_UNARY(Reciprocal, RECIPROCAL, OP_VREC)
NW_PRECISE(Div, DIV, OP_VDIV, NW_BINARY_PARAMETERS(T), BinaryRepeatParams, dst, src0, src1)

// The scalar may be either source. The last two overloads are for a program that names the scalar's type too.
#define NW_SCALAR_TEMPLATE                                                                                             \
    template <typename = BinaryDefaultType, bool isSetMask = true, const BinaryConfig &config = DEFAULT_BINARY_CONFIG, \
              typename T, typename A, typename B>
#define NW_SCALAR(name, op, tensor_op)                                                                                \
    NW_SCALAR_TEMPLATE void name(const LocalTensor<T> &dst, const A &src0, const B &src1, int32_t count)              \
    {                                                                                                                 \
        nw::make_scalar_call<nw::op, nw::tensor_op, config.scalarTensorIndex>(dst, src0, src1)                        \
            .template issue_count<isSetMask>(count);                                                                  \
    }                                                                                                                 \
    NW_SCALAR_TEMPLATE void name(const LocalTensor<T> &dst, const A &src0, const B &src1, nw::mask_argument mask,     \
                                 uint8_t repeatTime, const UnaryRepeatParams &strides)                                \
    {                                                                                                                 \
        nw::make_scalar_call<nw::op, nw::tensor_op, config.scalarTensorIndex>(dst, src0, src1)                        \
            .set_strides(strides)                                                                                     \
            .template issue_repeats<isSetMask>(mask, repeatTime);                                                     \
    }                                                                                                                 \
    template <typename T, typename U, bool isSetMask = true>                                                          \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, nw::non_deduced<U> value, int32_t count)          \
    {                                                                                                                 \
        name<T, isSetMask>(dst, src, value, count);                                                                   \
    }                                                                                                                 \
    template <typename T, typename U, bool isSetMask = true>                                                          \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, nw::non_deduced<U> value, nw::mask_argument mask, \
              uint8_t repeatTime, const UnaryRepeatParams &strides)                                                   \
    {                                                                                                                 \
        name<T, isSetMask>(dst, src, value, mask, repeatTime, strides);                                               \
    }
NW_SCALAR(Adds, OP_VADDS, OP_VADD)
NW_SCALAR(Subs, OP_VSUBS, OP_VSUB)
NW_SCALAR(Muls, OP_VMULS, OP_VMUL)
NW_SCALAR(Divs, OP_VDIVS, OP_VDIV)
NW_SCALAR(Maxs, OP_VMAXS, OP_VMAX)
NW_SCALAR(Mins, OP_VMINS, OP_VMIN)
NW_SCALAR(Ands, OP_VANDS, OP_VAND)
NW_SCALAR(Ors, OP_VORS, OP_VOR)

template <typename = BinaryDefaultType, typename = BinaryDefaultType>
void MulsCast(const LocalTensor<half> &dst, const LocalTensor<float> &src, float value, uint32_t count)
{
    nw::vector_call(nw::OP_VMULS, nw::DTYPE_F32, nw::DTYPE_F16, dst, src).set_scalar(value).issue_count(count);
}

// The scalar is a value, and the second source. `rounds` is roundEn, which only ShiftRight has.
#define NW_VALUE(name, op)                                                                                            \
    template <typename T, bool isSetMask = true>                                                                      \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, nw::non_deduced<T> value, int32_t count)          \
    {                                                                                                                 \
        nw::make_call<T>(nw::op, dst, src).set_scalar(value).template issue_count<isSetMask>(count);                  \
    }                                                                                                                 \
    template <typename T, bool isSetMask = true>                                                                      \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, nw::non_deduced<T> value, nw::mask_argument mask, \
              uint8_t repeatTime, const UnaryRepeatParams &strides, bool rounds = false)                              \
    {                                                                                                                 \
        nw::vector_call call = nw::make_call<T>(nw::op, dst, src);                                                    \
        call.rounding = rounds && std::is_signed_v<T> ? nw::ROUND_NEAREST_AWAY : nw::ROUND_NEAREST_EVEN;              \
        call.set_scalar(value).set_strides(strides).template issue_repeats<isSetMask>(mask, repeatTime);              \
    }
NW_VALUE(LeakyRelu, OP_VLEAKY_RELU)
NW_VALUE(ShiftLeft, OP_VSHLS)
NW_VALUE(ShiftRight, OP_VSHRS)

#define NW_TENSOR_SHIFT(name, op)                                                                                \
    template <typename T, typename U>                                                                            \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<U> &shifts, int32_t count) \
    {                                                                                                            \
        static_assert(sizeof(T) == sizeof(U), "the shift counts must be as wide as the elements");               \
        nw::make_call<T>(nw::op, dst, src, shifts).issue_count(count);                                           \
    }
NW_TENSOR_SHIFT(ShiftLeft, OP_VSHL)
NW_TENSOR_SHIFT(ShiftRight, OP_VSHR)

} // namespace AscendC
NW_END_API
