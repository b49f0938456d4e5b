// The C API's register types, and the calls that create masks and address registers.
#pragma once

#include "npuwave/c_system.h"
#include "npuwave/register_types.h"

NW_BEGIN_API
namespace nw
{

template <typename T> struct c_register : AscendC::Reg::RegTensor<T> {
    c_register() = default;
    // A cast keeps the bits. It costs a move, because the result may outlive the value of `other`.
    template <typename U> explicit c_register(const c_register<U> &other) : AscendC::Reg::RegTensor<T>{other.storage}
    {
    }
};

// The lowering replaces this by the iteration of the loop that is `level` loops out from the innermost, or by -1.
extern "C" int32_t nw_asc_get_loop_index(uint32_t level);

// The strides are those of the innermost loops around the call, the outermost first.
template <typename T, typename... Strides> AscendC::Reg::AddrReg make_loop_offset(uint32_t stride, Strides... inner)
{
    static_assert(sizeof...(inner) < 4, "an address register has at most 4 strides");
    int32_t index = nw_asc_get_loop_index(sizeof...(inner));
    if (index < 0)
        reject_unmodelled("asc_update_addr_reg with more strides than its function has loops around it");
    AscendC::Reg::AddrReg result = AscendC::Reg::CreateAddrReg<T>(uint16_t(index), stride);
    if constexpr (sizeof...(inner) > 0) {
        AscendC::Reg::AddrReg rest = make_loop_offset<T>(inner...);
        result = {result.offset_bytes + rest.offset_bytes, rest.stride_bytes};
    }
    return result;
}

} // namespace nw

using vector_int8_t = nw::c_register<int8_t>;
using vector_uint8_t = nw::c_register<uint8_t>;
using vector_int16_t = nw::c_register<int16_t>;
using vector_uint16_t = nw::c_register<uint16_t>;
using vector_int32_t = nw::c_register<int32_t>;
using vector_uint32_t = nw::c_register<uint32_t>;
using vector_int64_t = nw::c_register<int64_t>;
using vector_uint64_t = nw::c_register<uint64_t>;
using vector_half = nw::c_register<half>;
using vector_bfloat16_t = nw::c_register<bfloat16_t>;
using vector_float = nw::c_register<float>;
using vector_int4x2_t = nw::c_register<int4b_t>;
using vector_fp4x2_e2m1_t = nw::c_register<fp4x2_e2m1_t>;
using vector_fp4x2_e1m2_t = nw::c_register<fp4x2_e1m2_t>;
using vector_hifloat8_t = nw::c_register<hifloat8_t>;
using vector_fp8_e4m3fn_t = nw::c_register<fp8_e4m3fn_t>;
using vector_fp8_e5m2_t = nw::c_register<fp8_e5m2_t>;
using vector_fp8_e8m0_t = nw::c_register<fp8_e8m0_t>;
using vector_bool = AscendC::Reg::MaskReg;
using vector_load_unalign = AscendC::Reg::UnalignReg;
using vector_store_unalign = AscendC::Reg::UnalignReg;
using addr_reg = AscendC::Reg::AddrReg;
using iter_reg = addr_reg;

inline constexpr nw::mask_pattern PAT_ALL = nw::MASK_ALL, PAT_VL1 = nw::MASK_VL1, PAT_VL2 = nw::MASK_VL2,
                                  PAT_VL3 = nw::MASK_VL3, PAT_VL4 = nw::MASK_VL4, PAT_VL8 = nw::MASK_VL8,
                                  PAT_VL16 = nw::MASK_VL16, PAT_VL32 = nw::MASK_VL32, PAT_VL64 = nw::MASK_VL64,
                                  PAT_VL128 = nw::MASK_VL128, PAT_M3 = nw::MASK_M3, PAT_M4 = nw::MASK_M4,
                                  PAT_H = nw::MASK_HALF, PAT_Q = nw::MASK_QUARTER, PAT_ALLF = nw::MASK_NONE;

#define NW_DEFINE_MASKS(bits)                                                                                       \
    NW_DEFINE(                                                                                                      \
        vector_bool asc_create_mask_b##bits(nw::mask_pattern pattern),                                              \
        nw::define_register<vector_bool>({.op = nw::REG_CREATE_MASK, .dtype = nw::DTYPE_U##bits, .mode = pattern})) \
    NW_DEFINE(vector_bool asc_update_mask_b##bits(uint32_t &remaining_count),                                       \
              AscendC::Reg::UpdateMask<uint##bits##_t>(remaining_count))
NW_DEFINE_MASKS(8)
NW_DEFINE_MASKS(16)
NW_DEFINE_MASKS(32)
#undef NW_DEFINE_MASKS

#define NW_DEFINE_ADDRESS_REGISTER(name, bits)                             \
    template <typename... Strides> addr_reg name##bits(Strides... strides) \
    {                                                                      \
        return nw::make_loop_offset<uint##bits##_t>(strides...);           \
    }
#define NW_DEFINE_ADDRESS_REGISTERS(name) \
    NW_DEFINE_ADDRESS_REGISTER(name, 8) NW_DEFINE_ADDRESS_REGISTER(name, 16) NW_DEFINE_ADDRESS_REGISTER(name, 32)
NW_DEFINE_ADDRESS_REGISTERS(asc_update_addr_reg_b)
NW_DEFINE_ADDRESS_REGISTERS(asc_create_iter_reg_b)
#undef NW_DEFINE_ADDRESS_REGISTERS
#undef NW_DEFINE_ADDRESS_REGISTER

NW_DEFINE(vector_bool asc_get_mask_spr_b16(), AscendC::Reg::MoveMask<uint16_t>())
NW_DEFINE(vector_bool asc_get_mask_spr_b32(), AscendC::Reg::MoveMask<uint32_t>())
NW_END_API

// These define `name` as a call of AscendC::Reg, when its first argument is a vector register or a mask.
#define NW_FORWARD_VECTOR(name, ...)                                                                         \
    template <typename T, typename... Arguments> void name(nw::c_register<T> &dst, Arguments &&...arguments) \
    {                                                                                                        \
        using namespace AscendC::Reg;                                                                        \
        AscendC::Reg::__VA_ARGS__(dst, arguments...);                                                        \
    }
#define NW_FORWARD_MASK(name, ...)                                                         \
    template <typename... Arguments> void name(vector_bool &dst, Arguments &&...arguments) \
    {                                                                                      \
        using namespace AscendC::Reg;                                                      \
        AscendC::Reg::__VA_ARGS__(dst, arguments...);                                      \
    }
#define NW_FORWARD_BOTH(name, ...) NW_FORWARD_VECTOR(name, __VA_ARGS__) NW_FORWARD_MASK(name, __VA_ARGS__)
