// The element-wise calls of AscendC::Reg. The bitwise ones, Select and Move also take masks.
#pragma once

#include "npuwave/register_types.h"

NW_BEGIN_API
namespace AscendC::Reg
{

#define NW_DEFINE_SPECIFIC_MODE(name, ...)              \
    struct name##SpecificMode {                         \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING; \
        __VA_ARGS__                                     \
        name##Algo algo = name##Algo::INTRINSIC;        \
    };
NW_DEFINE_SPECIFIC_MODE(Exp)
NW_DEFINE_SPECIFIC_MODE(Ln)
NW_DEFINE_SPECIFIC_MODE(Log)
NW_DEFINE_SPECIFIC_MODE(Log2)
NW_DEFINE_SPECIFIC_MODE(Log10)
NW_DEFINE_SPECIFIC_MODE(Sqrt, bool precisionMode = false;)
NW_DEFINE_SPECIFIC_MODE(Div, bool precisionMode = false;)
#undef NW_DEFINE_SPECIFIC_MODE

enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };

} // namespace AscendC::Reg

namespace nw
{

// `mode` is a MaskMergeMode, or points to a struct such as DivSpecificMode.
template <register_op op, typename T, auto mode = AscendC::Reg::MaskMergeMode::ZEROING>
nw_register_instruction make_operation()
{
    constexpr auto MERGING = AscendC::Reg::MaskMergeMode::MERGING;
    if constexpr (std::is_pointer_v<decltype(mode)>) {
        constexpr bool is_exact = keeps_subnormals(mode->algo), merges = mode->mrgMode == MERGING;
        return {.op = op, .dtype = dtype_of<T>, .mode = is_exact, .merges = merges};
    } else {
        return {.op = op, .dtype = dtype_of<T>, .merges = mode == MERGING};
    }
}

template <register_op op, typename T, auto mode = AscendC::Reg::MaskMergeMode::ZEROING, typename Scalar>
nw_register_instruction make_operation(Scalar scalar)
{
    nw_register_instruction instruction = make_operation<op, T, mode>();
    if constexpr (op == REG_SHIFT_LEFTS || op == REG_SHIFT_RIGHTS) {
        instruction.count = scalar;
    } else if constexpr (op == REG_DUPLICATE && std::is_class_v<Scalar>) {
        instruction.dtype = DTYPE_U8; // both values of a packed type
        instruction.scalar.integer = scalar.bits;
    } else {
        instruction.scalar = make_scalar<T>(scalar);
    }
    return instruction;
}

template <register_op op, typename T, typename Register>
void issue_with_carry(MaskReg &carry, Register &dst, const Register &a, const Register &b, nw_register carry_in,
                      const MaskReg &mask)
{
    issue_register_instruction({.op = op,
                                .dtype = register_dtype<T, Register>,
                                .results = {get_single_handle(dst), carry.handle},
                                .sources = {get_handle(a), get_handle(b), carry_in},
                                .predicate = mask.handle});
}

// `a` and `b` are the sources of a comparison. The two masks of a pair are joined into one.
template <typename Register, typename B>
void issue_comparison(nw_register_instruction instruction, uint32_t outcomes, MaskReg &dst, const Register &a,
                      const B &b, const MaskReg &mask)
{
    instruction.mode = outcomes;
    if constexpr (Register::REG_NUM == 1) {
        issue_on_part<0>(instruction, dst, a, b, mask.handle);
    } else {
        MaskReg low, high, unused;
        issue_on_part<0>(instruction, low, a, b, unpack_mask(mask, 0).handle);
        issue_on_part<1>(instruction, high, a, b, unpack_mask(mask, 1).handle);
        issue_on_part<0>({.op = REG_DEINTERLEAVE, .dtype = DTYPE_U32, .results = {0, unused.handle}}, dst, low, high,
                         0);
    }
}

} // namespace nw

namespace AscendC::Reg
{

#define NW_DEFINE_UNARY(name, op)                                                                                   \
    template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U>                             \
    void name(U &dst, const U &src, const MaskReg &mask)                                                            \
    {                                                                                                               \
        nw::issue_elementwise(nw::make_operation<nw::op, nw::element_type<T, U>, mode>(), dst, src, nullptr, mask); \
    }
NW_DEFINE_UNARY(Abs, REG_ABS)
NW_DEFINE_UNARY(Neg, REG_NEG)
NW_DEFINE_UNARY(Relu, REG_RELU)
NW_DEFINE_UNARY(Exp, REG_EXP)
NW_DEFINE_UNARY(Ln, REG_LOG)
NW_DEFINE_UNARY(Log, REG_LOG)
NW_DEFINE_UNARY(Log2, REG_LOG2)
NW_DEFINE_UNARY(Log10, REG_LOG10)
NW_DEFINE_UNARY(Sqrt, REG_SQRT)
NW_DEFINE_UNARY(Not, REG_NOT)
#undef NW_DEFINE_UNARY

#define NW_DEFINE_BINARY(name, op)                                                                          \
    template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U>                     \
    void name(U &dst, const U &a, const U &b, const MaskReg &mask)                                          \
    {                                                                                                       \
        nw::issue_elementwise(nw::make_operation<nw::op, nw::element_type<T, U>, mode>(), dst, a, b, mask); \
    }
NW_DEFINE_BINARY(Add, REG_ADD)
NW_DEFINE_BINARY(Sub, REG_SUB)
NW_DEFINE_BINARY(Mul, REG_MUL)
NW_DEFINE_BINARY(Div, REG_DIV)
NW_DEFINE_BINARY(Max, REG_MAX)
NW_DEFINE_BINARY(Min, REG_MIN)
NW_DEFINE_BINARY(Prelu, REG_PRELU)
NW_DEFINE_BINARY(AbsSub, REG_ABS_SUB)
NW_DEFINE_BINARY(MulAddDst, REG_MUL_ADD_DST)
NW_DEFINE_BINARY(MulDstAdd, REG_MUL_DST_ADD)
NW_DEFINE_BINARY(And, REG_AND)
NW_DEFINE_BINARY(Or, REG_OR)
NW_DEFINE_BINARY(Xor, REG_XOR)
NW_DEFINE_BINARY(Select, REG_SELECT)
#undef NW_DEFINE_BINARY

#define NW_DEFINE_WITH_SCALAR(name, op)                                                                            \
    template <typename T = DefaultType, typename Scalar, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>  \
    void name(U &dst, const U &src, Scalar scalar, const MaskReg &mask)                                            \
    {                                                                                                              \
        nw::issue_elementwise(nw::make_operation<nw::op, nw::element_type<T, U>, mode>(scalar), dst, src, nullptr, \
                              mask);                                                                               \
    }
NW_DEFINE_WITH_SCALAR(Adds, REG_ADDS)
NW_DEFINE_WITH_SCALAR(Muls, REG_MULS)
NW_DEFINE_WITH_SCALAR(Maxs, REG_MAXS)
NW_DEFINE_WITH_SCALAR(Mins, REG_MINS)
NW_DEFINE_WITH_SCALAR(LeakyRelu, REG_LEAKY_RELU)
NW_DEFINE_WITH_SCALAR(Axpy, REG_AXPY)
NW_DEFINE_WITH_SCALAR(ShiftLefts, REG_SHIFT_LEFTS)
NW_DEFINE_WITH_SCALAR(ShiftRights, REG_SHIFT_RIGHTS)
#undef NW_DEFINE_WITH_SCALAR

#define NW_DEFINE_SHIFT(name, op)                                                                                  \
    template <typename T = DefaultType, typename S = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,     \
              typename U, typename V>                                                                              \
    void name(U &dst, const U &src, const V &shifts, const MaskReg &mask)                                          \
    {                                                                                                              \
        static_assert(sizeof(typename U::ActualT) == sizeof(typename V::ActualT) && U::REG_NUM == V::REG_NUM,      \
                      "the shifts must be as wide as the elements");                                               \
        nw::issue_elementwise(nw::make_operation<nw::op, nw::element_type<T, U>, mode>(), dst, src, shifts, mask); \
    }
NW_DEFINE_SHIFT(ShiftLeft, REG_SHIFT_LEFT)
NW_DEFINE_SHIFT(ShiftRight, REG_SHIFT_RIGHT)
#undef NW_DEFINE_SHIFT

#define NW_DEFINE_WITH_CARRY(name, op)                                                                         \
    template <typename T = DefaultType, typename U>                                                            \
    void name(MaskReg &carry, U &dst, const U &a, const U &b, const MaskReg &mask)                             \
    {                                                                                                          \
        nw::issue_with_carry<nw::op, T>(carry, dst, a, b, 0, mask);                                            \
    }                                                                                                          \
    template <typename T = DefaultType, typename U>                                                            \
    void name##C(MaskReg &carry, U &dst, const U &a, const U &b, const MaskReg &carry_in, const MaskReg &mask) \
    {                                                                                                          \
        nw::issue_with_carry<nw::op, T>(carry, dst, a, b, carry_in.handle, mask);                              \
    }
NW_DEFINE_WITH_CARRY(Add, REG_ADD_CARRY)
NW_DEFINE_WITH_CARRY(Sub, REG_SUB_CARRY)
#undef NW_DEFINE_WITH_CARRY

template <typename T = DefaultType, typename U> void Mull(U &low, U &high, const U &a, const U &b, const MaskReg &mask)
{
    nw::issue_on_part<0>(
        {.op = nw::REG_MULL, .dtype = nw::register_dtype<T, U>, .results = {0, nw::get_single_handle(high)}}, low, a, b,
        mask.handle);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>
void Move(U &dst, const U &src, const MaskReg &mask)
{
    static_assert(mode == MaskMergeMode::MERGING, "Move needs MERGING");
    nw::issue_elementwise(nw::make_operation<nw::REG_MOVE, nw::element_type<T, U>>(), dst, src, nullptr, mask);
}

template <typename T = DefaultType, typename U, int = U::REG_NUM> void Move(U &dst, const U &src)
{
    dst = src;
}

template <typename T = DefaultType, typename Scalar, typename U> void Duplicate(U &dst, Scalar scalar)
{
    nw::issue_elementwise(nw::make_operation<nw::REG_DUPLICATE, nw::element_type<T, U>>(scalar), dst, nullptr, nullptr,
                          nullptr);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename Scalar, typename U,
          typename = std::enable_if_t<!std::is_same_v<Scalar, U>>>
void Duplicate(U &dst, Scalar scalar, const MaskReg &mask)
{
    nw::issue_elementwise(nw::make_operation<nw::REG_DUPLICATE, nw::element_type<T, U>, mode>(scalar), dst, nullptr,
                          nullptr, mask);
}

template <typename T = DefaultType, HighLowPart part = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U>
void Duplicate(U &dst, const U &src, const MaskReg &mask)
{
    static_assert(part == HighLowPart::LOWEST, "Duplicate of a register needs LOWEST");
    nw::nw_register_instruction broadcast = nw::make_operation<nw::REG_BROADCAST, nw::element_type<T, U>, mode>();
    broadcast.sources[0] = nw::get_handle(src);
    if constexpr (U::REG_NUM == 2) { // the high part first, because `dst` may be `src`
        nw::nw_register_instruction high = broadcast;
        MaskReg high_mask = nw::unpack_mask(mask, 1);
        high.results[0] = nw::get_handle<1>(dst);
        high.predicate = high_mask.handle;
        nw::issue_register_instruction(high);
        nw::issue_on_part<0>(broadcast, dst, src, nullptr, nw::unpack_mask(mask, 0).handle);
    } else {
        nw::issue_on_part<0>(broadcast, dst, src, nullptr, mask.handle);
    }
}

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename Scalar, typename U>
void Arange(U &dst, Scalar first)
{
    constexpr bool descends = order == IndexOrder::DECREASE_ORDER;
    nw::nw_register_instruction arange = nw::make_operation<nw::REG_ARANGE, nw::element_type<T, U>>(first);
    arange.mode = descends;
    nw::issue_on_part<descends>(arange, dst, nullptr, nullptr, 0);
    if constexpr (U::REG_NUM == 2) {
        arange.scalar.integer += nw::VECTOR_REGISTER_BYTES / sizeof(int64_t);
        nw::issue_on_part<!descends>(arange, dst, nullptr, nullptr, 0);
    }
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
void Compare(MaskReg &dst, const U &a, const U &b, const MaskReg &mask)
{
    nw::issue_comparison(nw::make_operation<nw::REG_COMPARE, nw::element_type<T, U>>(), nw::get_outcomes(mode), dst, a,
                         b, mask);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename Scalar>
void Compares(MaskReg &dst, const U &src, Scalar scalar, const MaskReg &mask)
{
    nw::issue_comparison(nw::make_operation<nw::REG_COMPARES, nw::element_type<T, U>>(scalar), nw::get_outcomes(mode),
                         dst, src, nullptr, mask);
}

} // namespace AscendC::Reg
NW_END_API
