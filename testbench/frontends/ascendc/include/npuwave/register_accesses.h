// The loads and stores of AscendC::Reg, and the barrier between them. P is the type that the pointer has.
#pragma once

#include "npuwave/register_addressing.h"

NW_BEGIN_API
namespace AscendC::Reg
{

// Aligned loads.

template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U, typename P>
void LoadAlign(U &dst, P *src)
{
    static_assert(U::REG_NUM == 1 || dist == LoadDist::DIST_NORM, "RegTraitNumTwo needs DIST_NORM");
    nw::nw_register_instruction load = nw::make_access<dist>(nw::REG_LOAD, src);
    nw::issue_on_part<0>(load, dst, nullptr, nullptr, 0);
    if constexpr (U::REG_NUM == 2) {
        load.address += nw::VECTOR_REGISTER_BYTES;
        nw::issue_on_part<1>(load, dst, nullptr, nullptr, 0);
    }
}

template <typename T = DefaultType, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM, typename U, typename P>
void LoadAlign(U &dst, P *&src, int32_t stride)
{
    LoadAlign<T, dist>(dst, src);
    nw::advance_pointer<post>(src, stride * int64_t(sizeof(P)));
}

template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U, typename P>
void LoadAlign(U &dst, P *src, AddrReg offset)
{
    LoadAlign<T, dist>(dst, nw::add_bytes(src, offset.offset_bytes));
}

template <typename T = DefaultType, LoadDist dist, typename U, typename P>
void LoadAlign(U &even, U &odd, P *src, AddrReg offset = {})
{
    auto load = nw::make_access<dist, P, true>(nw::REG_LOAD_DEINTERLEAVED, nw::add_bytes(src, offset.offset_bytes));
    load.results[1] = nw::get_single_handle(odd);
    nw::issue_on_part<0>(load, even, nullptr, nullptr, 0);
}

template <typename T = DefaultType, PostLiteral post, LoadDist dist, typename U, typename P>
void LoadAlign(U &even, U &odd, P *&src, int32_t stride)
{
    LoadAlign<T, dist>(even, odd, src);
    nw::advance_pointer<post>(src, stride * int64_t(sizeof(P)));
}

template <typename T = DefaultType, DataCopyMode, typename U, typename P>
void LoadAlign(U &dst, P *src, uint32_t block_stride, const MaskReg &mask)
{
    nw::nw_register_instruction load = nw::make_access(nw::REG_LOAD_BLOCKS, src);
    load.count = block_stride;
    nw::issue_indexed(load, nw::get_single_handle(dst), 0, mask.handle);
}

template <typename T = DefaultType, DataCopyMode mode, PostLiteral post, typename U, typename P>
void LoadAlign(U &dst, P *&src, uint32_t block_stride, uint32_t repeat_stride, const MaskReg &mask)
{
    LoadAlign<T, mode>(dst, nw::apply_block_offset<post>(src, repeat_stride * nw::DATA_BLOCK_BYTES), block_stride,
                       mask);
}

template <typename T = DefaultType, MaskDist dist = MaskDist::DIST_NORM, typename P>
void LoadAlign(MaskReg &dst, P *src)
{
    static_assert(dist != MaskDist::DIST_PACK, "a mask is loaded with DIST_NORM, DIST_US or DIST_DS");
    nw::nw_register_instruction load = nw::make_access(nw::REG_LOAD_MASK, src);
    load.mode = uint32_t(dist);
    nw::issue_on_part<0>(load, dst, nullptr, nullptr, 0);
}

template <typename T = DefaultType, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM, typename P>
void LoadAlign(MaskReg &dst, P *&src, int32_t stride_bytes)
{
    LoadAlign<T, dist>(dst, src);
    nw::advance_pointer<post>(src, stride_bytes);
}

template <typename T = DefaultType, MaskDist dist = MaskDist::DIST_NORM, typename P>
void LoadAlign(MaskReg &dst, P *src, AddrReg offset)
{
    LoadAlign<T, dist>(dst, nw::add_bytes(src, offset.offset_bytes));
}

// Aligned stores.

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U, typename P>
void StoreAlign(P *dst, const U &src, const MaskReg &mask)
{
    nw::nw_register_instruction store = nw::make_access<dist>(nw::REG_STORE, dst);
    if constexpr (U::REG_NUM == 1) {
        nw::issue_on_part<0>(store, nullptr, src, nullptr, mask.handle);
    } else {
        nw::issue_on_part<0>(store, nullptr, src, nullptr, nw::unpack_mask(mask, 0).handle);
        static_assert(dist == StoreDist::DIST_NORM || dist == StoreDist::DIST_PACK_B64,
                      "RegTraitNumTwo needs DIST_NORM or DIST_PACK_B64");
        store.address += nw::VECTOR_REGISTER_BYTES / (dist == StoreDist::DIST_NORM ? 1 : 2);
        nw::issue_on_part<1>(store, nullptr, src, nullptr, nw::unpack_mask(mask, 1).handle);
    }
}

template <typename T = DefaultType, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM, typename U, typename P>
void StoreAlign(P *&dst, const U &src, int32_t stride, const MaskReg &mask)
{
    StoreAlign<T, dist>(dst, src, mask);
    nw::advance_pointer<post>(dst, stride * int64_t(sizeof(P)));
}

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U, typename P>
void StoreAlign(P *dst, const U &src, AddrReg offset, const MaskReg &mask)
{
    StoreAlign<T, dist>(nw::add_bytes(dst, offset.offset_bytes), src, mask);
}

// The chip ignores the mask of an interleaving store.
template <typename T = DefaultType, StoreDist dist, typename U, typename P>
void StoreAlign(P *dst, const U &even, const U &odd, const MaskReg &)
{
    static_assert(U::REG_NUM == 1, "an interleaving store needs RegTraitNumOne");
    nw::issue_on_part<0>(nw::make_access<dist, P, true>(nw::REG_STORE_INTERLEAVED, dst), nullptr, even, odd, 0);
}

template <typename T = DefaultType, StoreDist dist, typename U, typename P>
void StoreAlign(P *dst, const U &even, const U &odd, AddrReg offset, const MaskReg &mask)
{
    StoreAlign<T, dist>(nw::add_bytes(dst, offset.offset_bytes), even, odd, mask);
}

template <typename T = DefaultType, DataCopyMode, typename U, typename P>
void StoreAlign(P *dst, const U &src, uint32_t block_stride, const MaskReg &mask)
{
    nw::nw_register_instruction store = nw::make_access(nw::REG_STORE_BLOCKS, dst);
    store.count = block_stride;
    nw::issue_on_part<0>(store, nullptr, src, nullptr, mask.handle);
}

template <typename T = DefaultType, DataCopyMode mode, PostLiteral post, typename U, typename P>
void StoreAlign(P *&dst, const U &src, uint32_t block_stride, uint32_t repeat_stride, const MaskReg &mask)
{
    StoreAlign<T, mode>(nw::apply_block_offset<post>(dst, repeat_stride * nw::DATA_BLOCK_BYTES), src, block_stride,
                        mask);
}

template <typename T = DefaultType, MaskDist dist = MaskDist::DIST_NORM, typename P>
void StoreAlign(P *dst, const MaskReg &src, AddrReg offset = {})
{
    static_assert(dist == MaskDist::DIST_NORM || dist == MaskDist::DIST_PACK,
                  "a mask is stored with DIST_NORM or DIST_PACK");
    nw::nw_register_instruction store = nw::make_access(nw::REG_STORE_MASK, nw::add_bytes(dst, offset.offset_bytes));
    store.mode = dist == MaskDist::DIST_PACK ? nw::STORE_PACK : nw::STORE_NORMAL;
    nw::issue_on_part<0>(store, nullptr, src, nullptr, 0);
}

template <typename T = DefaultType, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM, typename P>
void StoreAlign(P *&dst, const MaskReg &src, int32_t stride_bytes)
{
    StoreAlign<T, dist>(dst, src);
    nw::advance_pointer<post>(dst, stride_bytes);
}

// Unaligned loads.

template <typename T = DefaultType, typename P> void LoadUnAlignPre(UnalignReg &holder, P *src, AddrReg offset = {})
{
    auto load = nw::make_access(nw::REG_LOAD_UNALIGNED_PRE, nw::add_bytes(src, offset.offset_bytes));
    load.results[0] = holder.handle;
    nw::issue_register_instruction(load);
}

template <typename T = DefaultType, typename U, typename P> void LoadUnAlign(U &dst, UnalignReg &holder, P *src)
{
    nw::nw_register_instruction load = nw::make_access(nw::REG_LOAD_UNALIGNED, src);
    nw::issue_indexed(load, nw::get_handle<0>(dst), holder.handle, 0);
    if constexpr (U::REG_NUM == 2) {
        load.address += nw::VECTOR_REGISTER_BYTES;
        nw::issue_indexed(load, nw::get_handle<1>(dst), holder.handle, 0);
    }
}

template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U, typename P>
void LoadUnAlign(U &dst, UnalignReg &holder, P *&src, uint32_t stride)
{
    LoadUnAlign(dst, holder, src);
    nw::advance_pointer<post>(src, stride * sizeof(P));
}

template <typename T = DefaultType, typename U, typename P>
void LoadUnAlign(U &dst, UnalignReg &holder, P *src, AddrReg offset, uint32_t /* unused by the chip */)
{
    LoadUnAlign(dst, holder, nw::add_bytes(src, offset.offset_bytes));
}

template <typename T = DefaultType, typename U, typename P> void Load(U &dst, P *src)
{
    UnalignReg holder;
    LoadUnAlignPre(holder, src);
    LoadUnAlign(dst, holder, src);
}

// Unaligned stores.

template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U, typename P>
void StoreUnAlign(P *&dst, const U &src, UnalignReg &holder, uint32_t count)
{
    nw::store_unaligned(dst, src, holder, count);
    nw::advance_pointer<post>(dst, count * sizeof(P));
}

// Assumed: it stores the elements up to the next iteration's, and at most a register.
template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U, typename P>
void StoreUnAlign(P *dst, const U &src, UnalignReg &holder, AddrReg offset)
{
    uint32_t bytes =
        offset.stride_bytes - 1 < nw::VECTOR_REGISTER_BYTES ? offset.stride_bytes : nw::VECTOR_REGISTER_BYTES;
    nw::store_unaligned(nw::add_bytes(dst, offset.offset_bytes), src, holder, bytes / sizeof(P));
}

// Appends the result of the last Squeeze.
template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U, typename P>
void StoreUnAlign(P *dst, const U &src, UnalignReg &holder)
{
    static_assert(post == PostLiteral::POST_MODE_UPDATE, "StoreUnAlign by AR is not modelled with POST_MODE_NORMAL");
    nw::issue_indexed(nw::make_access(nw::REG_STORE_SQUEEZED, dst), holder.handle, nw::get_single_handle(src), 0);
}

template <typename T = DefaultType, typename P> void StoreUnAlign(P *&dst, const MaskReg &src, UnalignReg &holder)
{
    nw::issue_indexed(nw::make_access(nw::REG_STORE_MASK_UNALIGNED, dst), holder.handle, src.handle, 0);
    dst = nw::add_bytes(dst, nw::VECTOR_REGISTER_BYTES / sizeof(P) / 8);
}

// `holder` knows where its bytes belong.
template <typename T = DefaultType, typename P> void StoreUnAlignPost(P *, UnalignReg &holder, AddrReg = {})
{
    nw::issue_register_instruction({.op = nw::REG_STORE_UNALIGNED_POST, .results = {holder.handle}});
}

template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename P>
void StoreUnAlignPost(P *&dst, UnalignReg &holder, int32_t stride)
{
    StoreUnAlignPost(dst, holder);
    nw::advance_pointer<post>(dst, stride * int64_t(sizeof(P)));
}

template <typename T = DefaultType, typename U, typename P>
void Store(P *dst, const U &src, uint32_t count = U::REG_NUM * nw::VECTOR_REGISTER_BYTES / sizeof(P))
{
    UnalignReg holder;
    nw::store_unaligned(dst, src, holder, count);
    StoreUnAlignPost(dst, holder);
}

// Accesses by index.

template <typename T0 = DefaultType, typename P, typename T2 = DefaultType, typename U, typename Index>
void Gather(U &dst, P *base, const Index &indices, const MaskReg &mask)
{
    nw::access_elements(nw::REG_GATHER, base, dst, indices, mask);
}

template <typename T = DefaultType, typename U, typename Index, typename P>
void GatherB(U &dst, P *base, const Index &offsets, const MaskReg &mask)
{
    nw::issue_indexed(nw::make_access(nw::REG_GATHER_BLOCKS, base), nw::get_single_handle(dst),
                      nw::get_single_handle(offsets), mask.handle);
}

template <typename T = DefaultType, typename I = DefaultType, typename U, typename Index, typename P>
void Scatter(P *base, const U &src, const Index &indices, const MaskReg &mask)
{
    nw::access_elements(nw::REG_SCATTER, base, src, indices, mask);
}

template <MemType earlier, MemType later> void LocalMemBar()
{
    constexpr auto is_all = [](MemType type) { return type == MemType::VEC_ALL || type == MemType::SCALAR_ALL; };
    constexpr auto is_store = [](MemType type) { return type == MemType::VEC_STORE || type == MemType::SCALAR_STORE; };
    static_assert(is_all(earlier) == is_all(later) && (is_all(earlier) || is_store(earlier) || is_store(later)),
                  "LocalMemBar does not take this pair");
    constexpr uint32_t mode = is_all(earlier)      ? nw::BARRIER_ALL
                              : !is_store(earlier) ? nw::BARRIER_LOAD_STORE
                              : is_store(later)    ? nw::BARRIER_STORE_STORE
                                                   : nw::BARRIER_STORE_LOAD;
    nw::issue_register_instruction({.op = nw::REG_BARRIER, .mode = mode});
}

} // namespace AscendC::Reg
NW_END_API
