// The C API's loads and stores of registers.
#pragma once

#include "npuwave/c_register_types.h"
#include "npuwave/register_accesses.h"
#include "npuwave/register_cross_lane.h"

NW_BEGIN_API
namespace nw
{

// An offset counts elements, or bytes if `Register` is a mask.
template <typename Register, typename P> P *add_offset(P *pointer, int32_t offset)
{
    return add_bytes(pointer, offset * int64_t(std::is_same_v<Register, MaskReg> ? 1 : sizeof(P)));
}

template <typename Register, typename P> P *add_offset(P *pointer, addr_reg offset)
{
    return add_bytes(pointer, offset.offset_bytes);
}

// Returns the previous value of `pointer`.
template <typename Register, typename P> P *post_update(P *&pointer, int32_t offset)
{
    P *previous = pointer;
    pointer = add_offset<Register>(pointer, offset);
    return previous;
}

template <load_distribution distribution, typename Register, typename P> void load_register(Register &dst, P *src)
{
    using namespace AscendC::Reg;
    if constexpr (std::is_same_v<Register, MaskReg>)
        LoadAlign<DefaultType, MaskDist(distribution)>(dst, src);
    else
        LoadAlign<DefaultType, LoadDist(encode_distribution(distribution, 0))>(dst, src);
}

// `mask` is a MaskReg or nullptr.
template <store_distribution distribution, typename Register, typename P, typename Mask = std::nullptr_t>
void store_register(P *dst, const Register &src, const Mask &mask = nullptr)
{
    constexpr bool is_mask = std::is_same_v<Register, MaskReg>;
    static_assert(std::is_same_v<Mask, MaskReg> != (is_mask || distribution == STORE_FIRST_ELEMENT),
                  "only a store of a mask or of the first element takes no mask");
    issue_on_part<0>(make_access<encode_distribution(distribution, 0)>(is_mask ? REG_STORE_MASK : REG_STORE, dst),
                     nullptr, src, nullptr, get_handle(mask));
}

inline constexpr AscendC::Reg::DataCopyMode BY_BLOCKS = AscendC::Reg::DataCopyMode::DATA_BLOCK_COPY;
inline constexpr int TWO_REGISTERS = encode_distribution(INTERLEAVED, 0);

} // namespace nw

// `version` ends the deprecated names.
#define NW_DEFINE_LOAD(name, version, distribution)                                                                  \
    template <typename Register, typename P, typename Offset = int32_t>                                              \
    void name##version(Register &dst, P *src, Offset offset = 0)                                                     \
    {                                                                                                                \
        nw::load_register<nw::distribution>(dst, nw::add_offset<Register>(src, offset));                             \
    }                                                                                                                \
    template <typename Register, typename P> void name##_postupdate##version(Register &dst, P *&src, int32_t offset) \
    {                                                                                                                \
        nw::load_register<nw::distribution>(dst, nw::post_update<Register>(src, offset));                            \
    }
NW_DEFINE_LOAD(asc_loadalign, , LOAD_NORMAL)
NW_DEFINE_LOAD(asc_loadalign_upsample, , LOAD_UPSAMPLE)
NW_DEFINE_LOAD(asc_loadalign_downsample, , LOAD_DOWNSAMPLE)
NW_DEFINE_LOAD(asc_loadalign_unpack, , LOAD_UNPACK)
NW_DEFINE_LOAD(asc_loadalign_unpack4, , LOAD_UNPACK4)
NW_DEFINE_LOAD(asc_loadalign_unpack, _v2, LOAD_UNPACK4)
NW_DEFINE_LOAD(asc_loadalign_brc_elem, , LOAD_BROADCAST)
NW_DEFINE_LOAD(asc_loadalign_brc, , LOAD_BROADCAST)
NW_DEFINE_LOAD(asc_loadalign_brc_datablock, , LOAD_BLOCK)
NW_DEFINE_LOAD(asc_loadalign_brc, _v2, LOAD_BLOCK)
NW_DEFINE_LOAD(asc_loadalign_brc_elem2datablock, , LOAD_ELEMENT_TO_BLOCK)
NW_DEFINE_LOAD(asc_loadalign_brc, _v3, LOAD_ELEMENT_TO_BLOCK)
#undef NW_DEFINE_LOAD

#define NW_DEFINE_STORE(name, version, distribution)                                                                  \
    template <typename P, typename Register> void name##version(P *dst, const Register &src, const vector_bool &mask) \
    {                                                                                                                 \
        nw::store_register<nw::distribution>(dst, src, mask);                                                         \
    }                                                                                                                 \
    template <typename P, typename Register, typename Offset = int32_t, typename... Mask,                             \
              typename = std::enable_if_t<sizeof...(Mask) <= 1>>                                                      \
    auto name##version(P *dst, const Register &src, Offset offset = 0, const Mask &...mask)                           \
        -> decltype(void(nw::add_offset<Register>(dst, offset)))                                                      \
    {                                                                                                                 \
        nw::store_register<nw::distribution>(nw::add_offset<Register>(dst, offset), src, mask...);                    \
    }                                                                                                                 \
    template <typename P, typename Register, typename... Mask, typename = std::enable_if_t<sizeof...(Mask) <= 1>>     \
    void name##_postupdate##version(P *&dst, const Register &src, int32_t offset, const Mask &...mask)                \
    {                                                                                                                 \
        nw::store_register<nw::distribution>(nw::post_update<Register>(dst, offset), src, mask...);                   \
    }
NW_DEFINE_STORE(asc_storealign, , STORE_NORMAL)
NW_DEFINE_STORE(asc_storealign_1st, , STORE_FIRST_ELEMENT)
NW_DEFINE_STORE(asc_storealign_pack, , STORE_PACK)
NW_DEFINE_STORE(asc_storealign_pack_quarter, , STORE_PACK4)
NW_DEFINE_STORE(asc_storealign_pack, _v2, STORE_PACK4)
#undef NW_DEFINE_STORE

// Both strides count blocks of 32 B.
#define NW_DEFINE_BLOCK_ACCESSES(suffix, Pointer, post)                                                            \
    template <typename T, typename P>                                                                              \
    void asc_loadalign##suffix(nw::c_register<T> &dst, Pointer src, uint16_t block_stride, uint16_t repeat_stride, \
                               const vector_bool &mask)                                                            \
    {                                                                                                              \
        AscendC::Reg::LoadAlign<T, nw::BY_BLOCKS, AscendC::Reg::PostLiteral::post>(dst, src, block_stride,         \
                                                                                   repeat_stride, mask);           \
    }                                                                                                              \
    template <typename T, typename P>                                                                              \
    void asc_storealign##suffix(Pointer dst, const nw::c_register<T> &src, uint16_t block_stride,                  \
                                uint16_t repeat_stride, const vector_bool &mask)                                   \
    {                                                                                                              \
        AscendC::Reg::StoreAlign<T, nw::BY_BLOCKS, AscendC::Reg::PostLiteral::post>(dst, src, block_stride,        \
                                                                                    repeat_stride, mask);          \
    }
NW_DEFINE_BLOCK_ACCESSES(, P *, POST_MODE_NORMAL)
NW_DEFINE_BLOCK_ACCESSES(_postupdate, P *&, POST_MODE_UPDATE)
#undef NW_DEFINE_BLOCK_ACCESSES

template <typename T, typename P, typename Offset = int32_t>
void asc_loadalign_deintlv(nw::c_register<T> &even, nw::c_register<T> &odd, P *src, Offset offset = 0)
{
    AscendC::Reg::LoadAlign<T, AscendC::Reg::LoadDist(nw::TWO_REGISTERS)>(even, odd, nw::add_offset<T>(src, offset));
}

template <typename T, typename P>
void asc_loadalign_deintlv_postupdate(nw::c_register<T> &even, nw::c_register<T> &odd, P *&src, int32_t offset)
{
    asc_loadalign_deintlv(even, odd, nw::post_update<T>(src, offset));
}

template <typename T, typename P, typename Offset = int32_t>
void asc_storealign_intlv(P *dst, const nw::c_register<T> &even, const nw::c_register<T> &odd, Offset offset = 0)
{
    auto store = nw::make_access<nw::TWO_REGISTERS, P, true>(nw::REG_STORE_INTERLEAVED, nw::add_offset<T>(dst, offset));
    nw::issue_on_part<0>(store, nullptr, even, odd, 0);
}

NW_FORWARD_VECTOR(asc_load, Load)
NW_FORWARD_VECTOR(asc_loadunalign, LoadUnAlign)
NW_FORWARD_VECTOR(asc_loadunalign_postupdate, LoadUnAlign)
NW_FORWARD_VECTOR(asc_gather, Gather)

template <typename P> void asc_loadunalign_pre(vector_load_unalign &holder, P *src, addr_reg offset = {})
{
    AscendC::Reg::LoadUnAlignPre(holder, src, offset);
}

template <typename T, typename P, typename... Count>
void asc_store(P *dst, const nw::c_register<T> &src, Count... count)
{
    AscendC::Reg::Store(dst, src, count...);
}

template <typename T, typename P>
void asc_storeunalign(P *dst, vector_store_unalign &holder, const nw::c_register<T> &src, uint32_t count)
{
    nw::store_unaligned(dst, src, holder, count);
}

template <typename Pointer, typename Register, typename... Count>
void asc_storeunalign_postupdate(Pointer &&dst, vector_store_unalign &holder, const Register &src, Count... count)
{
    AscendC::Reg::StoreUnAlign(dst, src, holder, count...);
}

// `holder` has the address of its bytes, so the offset is redundant.
template <typename P, typename Offset = int32_t>
void asc_storeunalign_post(P *dst, vector_store_unalign &holder, Offset = 0)
{
    AscendC::Reg::StoreUnAlignPost(dst, holder);
}

template <typename P> void asc_storeunalign_post_postupdate(P *&dst, vector_store_unalign &holder, int32_t offset)
{
    AscendC::Reg::StoreUnAlignPost(dst, holder, offset);
}

template <typename T, typename P, typename Mask = std::nullptr_t>
void asc_gather_datablock(nw::c_register<T> &dst, P *base, const vector_uint32_t &offsets, const Mask &mask = nullptr)
{
    nw::issue_on_part<0>(nw::make_access(nw::REG_GATHER_BLOCKS, base), dst, offsets, nullptr, nw::get_handle(mask));
}

template <typename T, typename P, typename Index>
void asc_scatter(P *base, const nw::c_register<T> &src, const Index &indices, const vector_bool &mask)
{
    AscendC::Reg::Scatter(base, src, indices, mask);
}

// The deprecated order.
template <typename T, typename P, typename Index>
void asc_scatter(const nw::c_register<T> &src, P *base, const Index &indices, const vector_bool &mask)
{
    asc_scatter(base, src, indices, mask);
}

// The barriers for scalar accesses within a vector function are not modelled.
enum MEM_TYPE {
    VV_ALL = nw::BARRIER_ALL,
    VST_VLD = nw::BARRIER_STORE_LOAD,
    VLD_VST = nw::BARRIER_LOAD_STORE,
    VST_VST = nw::BARRIER_STORE_STORE
};
NW_DEFINE(void asc_mem_bar(MEM_TYPE type), nw::issue_register_instruction({.op = nw::REG_BARRIER, .mode = type}))
NW_END_API
