// The C API's memory-based vector calls, on dav-2201. Each ends with a count, or with a repeat count and strides.
#pragma once

#include "npuwave/c_system.h"
#include "npuwave/vector_calls.h"

NW_BEGIN_API
namespace nw
{

// Unlike those on tensors, these calls are not ordered by the compiler.
struct pointer_call : vector_call {
    template <typename To, typename... From>
    pointer_call(opcode operation, enum dtype source, To *dst, const From *...sources)
        : vector_call(operation, source, dtype_of<To>, make_tensor(AscendC::TPosition::VECCALC, dst),
                      make_tensor(AscendC::TPosition::VECCALC, sources)...)
    {
    }
    explicit pointer_call(const vector_call &call) : vector_call(call)
    {
    }

    void issue_repeats_of(int64_t repeat_count, uint32_t count)
    {
        rows = make_option(repeat_count);
        issue_elements(repeat_count ? count : 0);
    }
    void issue_elements(uint32_t count)
    {
        elements = count;
        if (count)
            issue(VECTOR_CORE, nw_issue_vector, this);
    }
    void issue_masked(uint8_t repeat_count)
    {
        mask_kind = NW_MASK_STATE;
        rows = make_option(repeat_count);
        issue(VECTOR_CORE, nw_issue_vector, this);
    }
    // With no source.
    void issue_elements(uint8_t repeat_count, uint16_t dst_block, uint16_t dst_repeat)
    {
        set_strides(0, dst_block, dst_repeat);
        issue_masked(repeat_count);
    }
    // With one.
    void issue_elements(uint8_t repeat_count, uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat,
                        uint16_t src_repeat)
    {
        set_strides(1, src_block, src_repeat);
        issue_elements(repeat_count, dst_block, dst_repeat);
    }
    // With two.
    void issue_elements(uint8_t repeat_count, uint8_t dst_block, uint8_t a_block, uint8_t b_block, uint8_t dst_repeat,
                        uint8_t a_repeat, uint8_t b_repeat)
    {
        set_strides(2, b_block, b_repeat);
        issue_elements(repeat_count, dst_block, a_block, dst_repeat, a_repeat);
    }
};

} // namespace nw

// `setup` is a statement on `call`, and `...` are the arguments of its constructor.
#define NW_LIST_PARAMETERS(...) __VA_ARGS__
#define NW_DEFINE_VECTOR_CALL(name, types, parameters, source_count, setup, ...)                                      \
    template <NW_LIST_PARAMETERS types typename... Extent> void name(NW_LIST_PARAMETERS parameters, Extent... extent) \
    {                                                                                                                 \
        static_assert(sizeof...(extent) == 1 || sizeof...(extent) == 3 + 2 * source_count,                            \
                      "expected a count, or a repeat count and two strides for each operand");                        \
        nw::pointer_call call(__VA_ARGS__);                                                                           \
        setup;                                                                                                        \
        call.issue_elements(extent...);                                                                               \
    }                                                                                                                 \
    NW_DEFINE_SYNC_FORM(name)
#define NW_DEFINE_UNARY(name, op) \
    NW_DEFINE_VECTOR_CALL(name, (typename T, ), (T * dst, const T *src), 1, , nw::op, nw::dtype_of<T>, dst, src)
#define NW_DEFINE_BINARY(name, op)                                                                          \
    NW_DEFINE_VECTOR_CALL(name, (typename T, typename U, ), (T * dst, const U *a, const U *b), 2, , nw::op, \
                          nw::dtype_of<U>, dst, a, b)
#define NW_DEFINE_WITH_SCALAR(name, op)                                                                           \
    NW_DEFINE_VECTOR_CALL(name, (typename T, typename U, ), (T * dst, const U *src, nw::non_deduced<U> value), 1, \
                          call.set_scalar(value), nw::op, nw::dtype_of<U>, dst, src)
#define NW_DEFINE_CAST(name, From, To, mode)                                                          \
    NW_DEFINE_VECTOR_CALL(name, (), (To * dst, const From *src), 1, call.rounding = nw::ROUND_##mode, \
                          std::is_same_v<From, To> ? nw::OP_VROUND : nw::OP_VCAST, nw::dtype_of<From>, dst, src)
#define NW_DEFINE_ROUNDED_CASTS(name, From, To)        \
    NW_DEFINE_CAST(name##_rn, From, To, NEAREST_EVEN)  \
    NW_DEFINE_CAST(name##_rna, From, To, NEAREST_AWAY) \
    NW_DEFINE_CAST(name##_rd, From, To, FLOOR)         \
    NW_DEFINE_CAST(name##_ru, From, To, CEIL)          \
    NW_DEFINE_CAST(name##_rz, From, To, TRUNCATE)

NW_DEFINE_UNARY(asc_abs, OP_VABS)
NW_DEFINE_UNARY(asc_relu, OP_VRELU)
NW_DEFINE_UNARY(asc_not, OP_VNOT)
NW_DEFINE_UNARY(asc_exp, OP_VEXP)
NW_DEFINE_UNARY(asc_log, OP_VLOG)
NW_DEFINE_UNARY(asc_sqrt, OP_VSQRT)
NW_DEFINE_UNARY(asc_rsqrt, OP_VRSQRT)
NW_DEFINE_UNARY(asc_rcp, OP_VREC)
NW_DEFINE_UNARY(asc_copy, OP_VCOPY)
NW_DEFINE_BINARY(asc_add, OP_VADD)
NW_DEFINE_BINARY(asc_sub, OP_VSUB)
NW_DEFINE_BINARY(asc_mul, OP_VMUL)
NW_DEFINE_BINARY(asc_div, OP_VDIV)
NW_DEFINE_BINARY(asc_max, OP_VMAX)
NW_DEFINE_BINARY(asc_min, OP_VMIN)
NW_DEFINE_BINARY(asc_and, OP_VAND)
NW_DEFINE_BINARY(asc_or, OP_VOR)
NW_DEFINE_BINARY(asc_add_relu, OP_VADD_RELU)
NW_DEFINE_BINARY(asc_sub_relu, OP_VSUB_RELU)
NW_DEFINE_BINARY(asc_fma, OP_VMUL_ADD_DST)
NW_DEFINE_BINARY(asc_mul_add, OP_VMUL_DST_ADD)
NW_DEFINE_BINARY(asc_mul_add_relu, OP_VMUL_ADD_RELU)
NW_DEFINE_BINARY(asc_mul_cast_half2int8, OP_VMUL)
NW_DEFINE_BINARY(asc_mul_cast_half2uint8, OP_VMUL)
NW_DEFINE_WITH_SCALAR(asc_add_scalar, OP_VADDS)
NW_DEFINE_WITH_SCALAR(asc_mul_scalar, OP_VMULS)
NW_DEFINE_WITH_SCALAR(asc_max_scalar, OP_VMAXS)
NW_DEFINE_WITH_SCALAR(asc_min_scalar, OP_VMINS)
NW_DEFINE_WITH_SCALAR(asc_leakyrelu, OP_VLEAKY_RELU)
NW_DEFINE_WITH_SCALAR(asc_axpy, OP_VAXPY)
NW_DEFINE_WITH_SCALAR(asc_shiftleft, OP_VSHLS)
NW_DEFINE_WITH_SCALAR(asc_shiftright, OP_VSHRS)
NW_DEFINE_VECTOR_CALL(asc_sub_scalar, (typename T, ), (T * dst, const T *src, nw::non_deduced<T> value), 1,
                      call.set_scalar(T(-value)), nw::OP_VADDS, nw::dtype_of<T>, dst, src)
NW_DEFINE_VECTOR_CALL(asc_duplicate, (typename T, ), (T * dst, nw::non_deduced<T> value), 0, call.set_scalar(value),
                      nw::OP_VDUP, nw::dtype_of<T>, dst)

NW_DEFINE_VECTOR_CALL(asc_deq_int322half, (), (half * dst, const int32_t *src), 1,
                      call.set_scalar(nw::get_configuration<nw::dequantization>().scale), nw::OP_VDEQUANT,
                      nw::DTYPE_I32, dst, src)
NW_DEFINE(void asc_set_deq_scale(half scale), AscendC::SetDeqScale(scale))

NW_DEFINE_CAST(asc_bfloat162float, bfloat16_t, float, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_bfloat162int32, bfloat16_t, int32_t)
NW_DEFINE_ROUNDED_CASTS(asc_float2bfloat16, float, bfloat16_t)
NW_DEFINE_ROUNDED_CASTS(asc_float2float, float, float)
NW_DEFINE_CAST(asc_float2half, float, half, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_float2half, float, half)
NW_DEFINE_CAST(asc_float2half_ro, float, half, ODD)
NW_DEFINE_ROUNDED_CASTS(asc_float2int16, float, int16_t)
NW_DEFINE_ROUNDED_CASTS(asc_float2int32, float, int32_t)
NW_DEFINE_ROUNDED_CASTS(asc_float2int64, float, int64_t)
NW_DEFINE_CAST(asc_half2float, half, float, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_half2int16, half, int16_t)
NW_DEFINE_ROUNDED_CASTS(asc_half2int32, half, int32_t)
NW_DEFINE_CAST(asc_half2int4, half, int4b_t, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_half2int4, half, int4b_t)
NW_DEFINE_CAST(asc_half2int8, half, int8_t, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_half2int8, half, int8_t)
NW_DEFINE_CAST(asc_half2uint8, half, uint8_t, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_half2uint8, half, uint8_t)
NW_DEFINE_CAST(asc_int162float, int16_t, float, NEAREST_EVEN)
NW_DEFINE_CAST(asc_int162half, int16_t, half, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_int162half, int16_t, half)
NW_DEFINE_CAST(asc_int322float, int32_t, float, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_int322float, int32_t, float)
NW_DEFINE_CAST(asc_int322int16, int32_t, int16_t, NEAREST_EVEN)
NW_DEFINE_CAST(asc_int322int64, int32_t, int64_t, NEAREST_EVEN)
NW_DEFINE_CAST(asc_int42half, int4b_t, half, NEAREST_EVEN)
NW_DEFINE_ROUNDED_CASTS(asc_int642float, int64_t, float)
NW_DEFINE_CAST(asc_int642int32, int64_t, int32_t, NEAREST_EVEN)
NW_DEFINE_CAST(asc_int82half, int8_t, half, NEAREST_EVEN)
NW_DEFINE_CAST(asc_uint82half, uint8_t, half, NEAREST_EVEN)

#undef NW_DEFINE_ROUNDED_CASTS
#undef NW_DEFINE_CAST
#undef NW_DEFINE_WITH_SCALAR
#undef NW_DEFINE_BINARY
#undef NW_DEFINE_UNARY
#undef NW_DEFINE_VECTOR_CALL
#undef NW_LIST_PARAMETERS

// Only the repeat form. The unit of `dst_repeat` is `result_bytes`, which one repeat writes.
#define NW_DEFINE_REDUCTION(name, op, result_order, result_bytes)                                        \
    template <typename T>                                                                                \
    void name(T *dst, const T *src, uint8_t repeat_count, uint16_t dst_repeat, uint16_t src_block,       \
              uint16_t src_repeat)                                                                       \
    {                                                                                                    \
        nw::pointer_call call(nw::op, nw::dtype_of<T>, dst, src);                                        \
        call.order = nw::ORDER_##result_order;                                                           \
        call.set_row_bytes(0, dst_repeat * int64_t(result_bytes)).set_strides(1, src_block, src_repeat); \
        call.issue_masked(repeat_count);                                                                 \
    }                                                                                                    \
    NW_DEFINE_SYNC_FORM(name)
#define NW_DEFINE_EXTREMA(name, NAME)                                                                             \
    NW_DEFINE_REDUCTION(asc_datablock_reduce_##name, OP_VBLOCK_##NAME, VALUE_INDEX, 8 * sizeof(T))                \
    NW_DEFINE_REDUCTION(asc_repeat_reduce_##name##_only_value, OP_VREDUCE_##NAME, VALUE_INDEX, sizeof(T))         \
    NW_DEFINE_REDUCTION(asc_repeat_reduce_##name##_value_index, OP_VREDUCE_ARG##NAME, VALUE_INDEX, 2 * sizeof(T)) \
    NW_DEFINE_REDUCTION(asc_repeat_reduce_##name##_index_value, OP_VREDUCE_ARG##NAME, INDEX_VALUE, 2 * sizeof(T)) \
    NW_DEFINE_REDUCTION(asc_repeat_reduce_##name##_only_index, OP_VREDUCE_ARG##NAME, ONLY_INDEX, sizeof(uint32_t))
NW_DEFINE_EXTREMA(max, MAX)
NW_DEFINE_EXTREMA(min, MIN)
NW_DEFINE_REDUCTION(asc_repeat_reduce_sum, OP_VREDUCE_SUM, VALUE_INDEX, sizeof(T))
NW_DEFINE_REDUCTION(asc_datablock_reduce_sum, OP_VBLOCK_SUM, VALUE_INDEX, 8 * sizeof(T))
NW_DEFINE_REDUCTION(asc_pair_reduce_sum, OP_VPAIR_SUM, VALUE_INDEX, AscendC::ONE_REPEAT_BYTE_SIZE / 2)
#undef NW_DEFINE_EXTREMA
#undef NW_DEFINE_REDUCTION

template <typename T> void asc_brcb(T *dst, const T *src, uint16_t dst_block, uint16_t dst_repeat, uint8_t repeat_count)
{
    nw::pointer_call call(nw::OP_VBROADCAST_BLOCKS, nw::dtype_of<T>, dst, src);
    call.set_strides(0, dst_block ? dst_block : 1, dst_repeat);
    call.issue_repeats_of(repeat_count, nw::lanes_of<T>);
}
NW_DEFINE_SYNC_FORM(asc_brcb)

NW_DEFINE(void asc_set_mask_count(), AscendC::SetMaskCount())
NW_DEFINE(void asc_set_mask_norm(), AscendC::SetMaskNorm())
NW_DEFINE(void asc_set_vector_mask(uint64_t high, uint64_t low), AscendC::SetVectorMask<half>(high, low))
NW_END_API
