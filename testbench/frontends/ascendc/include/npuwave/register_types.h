// The types of AscendC::Reg, and the calls that create masks and address registers.
#pragma once

#include "npuwave/register_variables.h"
#include "npuwave/vector_modes.h"

NW_BEGIN_API
namespace AscendC::Reg
{

using AscendC::ReduceType, AscendC::DivAlgo, AscendC::ExpAlgo, AscendC::LnAlgo, AscendC::LogAlgo, AscendC::Log2Algo,
    AscendC::Log10Algo, AscendC::SqrtAlgo;

enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class HighLowPart { LOWEST, HIGHEST };

struct DefaultType {
};

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

struct MaskReg : nw::register_variable<nw::REGISTER_MASK> {
    using ActualT = uint8_t;
    static constexpr int REG_NUM = 1;
};

// With RegTraitNumTwo, each part holds 32 consecutive elements, and a mask has the format for elements of 32 bits.
template <typename T, const RegTrait &regTrait = RegTraitNumOne> struct RegTensor {
    using ActualT = T;
    static constexpr int REG_NUM = regTrait.REG_NUM;
    static_assert(REG_NUM == 1 || sizeof(T) == 8, "RegTraitNumTwo needs elements of 64 bits");
    std::conditional_t<REG_NUM == 1, nw::register_variable<nw::REGISTER_VECTOR>, nw::register_pair> storage;
};

using UnalignReg = nw::register_variable<nw::REGISTER_UNALIGNED>;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

struct AddrReg {
    uint32_t offset_bytes = 0;
    uint32_t stride_bytes = 0; // of the innermost loop
};

template <typename T> AddrReg CreateAddrReg(uint16_t index, uint32_t stride)
{
    return {uint32_t(index * stride * sizeof(T)), uint32_t(stride * sizeof(T))};
}

template <typename T, typename... InnerLoops>
AddrReg CreateAddrReg(uint16_t index, uint32_t stride, uint16_t inner_index, InnerLoops... inner_loops)
{
    static_assert(sizeof...(InnerLoops) <= 5, "CreateAddrReg takes at most 4 loops");
    AddrReg result = CreateAddrReg<T>(inner_index, inner_loops...);
    result.offset_bytes += index * stride * sizeof(T);
    return result;
}

template <typename T, MaskPattern pattern = MaskPattern::ALL, const RegTrait &trait = RegTraitNumOne>
MaskReg CreateMask()
{
    constexpr nw::dtype type = nw::get_unsigned_dtype(sizeof(T) / trait.REG_NUM);
    constexpr uint32_t mode = pattern == MaskPattern::ALLF ? nw::MASK_NONE : uint32_t(pattern);
    return nw::define_register<MaskReg>({.op = nw::REG_CREATE_MASK, .dtype = type, .mode = mode});
}

template <typename T, const RegTrait &trait = RegTraitNumOne> MaskReg UpdateMask(uint32_t &remaining_count)
{
    constexpr uint32_t bytes = sizeof(T) / trait.REG_NUM, lane_count = nw::VECTOR_REGISTER_BYTES / bytes;
    uint32_t count = remaining_count;
    remaining_count = count > lane_count ? count - lane_count : 0;
    return nw::define_register<MaskReg>(
        {.op = nw::REG_UPDATE_MASK, .dtype = nw::get_unsigned_dtype(bytes), .count = count});
}

// The mask of the memory-based calls.
template <typename T> MaskReg MoveMask()
{
    uint64_t bits[2];
    nw::issue(nw::VECTOR_CORE, nw::nw_core_get_vector_mask, bits);
    return nw::define_register<MaskReg>(
        {.op = nw::REG_MOVE_MASK, .dtype = nw::dtype_of<T>, .scalar = {int64_t(bits[0])}, .count = int64_t(bits[1])});
}

} // namespace AscendC::Reg

namespace AscendC
{

namespace MicroAPI = Reg;
using ::asc_vf_call;

template <auto function, typename... Arguments> void VF_CALL(Arguments &&...arguments)
{
    asc_vf_call<function>(arguments...);
}

} // namespace AscendC

namespace nw
{

using AscendC::Reg::MaskReg;

// The element type of a call: its template argument T if that is given, otherwise that of the register.
template <typename T, typename Register>
using element_type = std::conditional_t<std::is_same_v<T, AscendC::Reg::DefaultType>, typename Register::ActualT, T>;
template <typename T, typename Register> inline constexpr dtype register_dtype = dtype_of<element_type<T, Register>>;

template <int part = 0> nw_register get_handle(const MaskReg &mask)
{
    return mask.handle;
}

template <int part = 0> nw_register get_handle(std::nullptr_t)
{
    return 0;
}

template <int part = 0, typename T, const AscendC::Reg::RegTrait &trait>
nw_register get_handle(const AscendC::Reg::RegTensor<T, trait> &tensor)
{
    if constexpr (trait.REG_NUM == 1)
        return tensor.storage.handle;
    else
        return part ? tensor.storage.high.handle : tensor.storage.low.handle;
}

// For a call that is not modelled on pairs.
template <typename Register> nw_register get_single_handle(const Register &tensor)
{
    static_assert(Register::REG_NUM == 1, "this call is not modelled with RegTraitNumTwo");
    return get_handle(tensor);
}

// The elements of a pair's `mask` that belong to `part`.
inline MaskReg unpack_mask(const MaskReg &mask, uint32_t part)
{
    MaskReg result;
    issue_register_instruction(
        {.op = REG_UNPACK, .dtype = DTYPE_U8, .results = {result.handle}, .sources = {mask.handle}, .mode = part});
    return result;
}

template <typename T> inline constexpr bool is_register_pair = false;
template <typename T, const AscendC::Reg::RegTrait &trait>
inline constexpr bool is_register_pair<AscendC::Reg::RegTensor<T, trait>> = trait.REG_NUM == 2;

template <int part, typename Register, typename A, typename B>
void issue_on_part(nw_register_instruction instruction, const Register &dst, const A &a, const B &b, nw_register mask)
{
    instruction.is_paired = is_register_pair<Register> || is_register_pair<A>;
    instruction.results[0] = get_handle<part>(dst);
    instruction.sources[0] = get_handle<part>(a);
    instruction.sources[1] = get_handle<part>(b);
    (instruction.op == REG_SELECT ? instruction.sources[2] : instruction.predicate) = mask;
    issue_register_instruction(instruction);
}

// Issues an element-wise instruction for each part of `dst`. An operand that it lacks is nullptr.
template <typename Register, typename A, typename B, typename Mask>
void issue_elementwise(const nw_register_instruction &instruction, const Register &dst, const A &a, const B &b,
                       const Mask &mask)
{
    if constexpr (Register::REG_NUM == 2 && std::is_same_v<Mask, MaskReg>) {
        issue_on_part<0>(instruction, dst, a, b, unpack_mask(mask, 0).handle);
        issue_on_part<1>(instruction, dst, a, b, unpack_mask(mask, 1).handle);
    } else {
        issue_on_part<0>(instruction, dst, a, b, get_handle(mask));
        if constexpr (Register::REG_NUM == 2)
            issue_on_part<1>(instruction, dst, a, b, 0);
    }
}

} // namespace nw
NW_END_API
