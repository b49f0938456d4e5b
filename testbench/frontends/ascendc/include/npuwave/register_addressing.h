// The distributions and address modes of the loads and stores of AscendC::Reg.
#pragma once

#include "npuwave/register_types.h"
#include "npuwave/transfers.h"

NW_BEGIN_API
namespace nw
{

// A value of LoadDist or StoreDist holds the runtime's distribution, and the bytes of an element unless any will do.
inline constexpr int DISTRIBUTION_SHIFT = 4, INTERLEAVED = LOAD_DISTRIBUTION_COUNT;

constexpr int encode_distribution(int distribution, int element_bytes)
{
    return distribution << DISTRIBUTION_SHIFT | element_bytes;
}

} // namespace nw

namespace AscendC::Reg
{

#define NW_DISTRIBUTION(name, distribution, bytes) DIST_##name = nw::encode_distribution(nw::distribution, bytes)
enum class LoadDist {
    NW_DISTRIBUTION(NORM, LOAD_NORMAL, 0),
    NW_DISTRIBUTION(BRC_B8, LOAD_BROADCAST, 1),
    NW_DISTRIBUTION(BRC_B16, LOAD_BROADCAST, 2),
    NW_DISTRIBUTION(BRC_B32, LOAD_BROADCAST, 4),
    NW_DISTRIBUTION(US_B8, LOAD_UPSAMPLE, 1),
    NW_DISTRIBUTION(US_B16, LOAD_UPSAMPLE, 2),
    NW_DISTRIBUTION(DS_B8, LOAD_DOWNSAMPLE, 1),
    NW_DISTRIBUTION(DS_B16, LOAD_DOWNSAMPLE, 2),
    NW_DISTRIBUTION(UNPACK_B8, LOAD_UNPACK, 1),
    NW_DISTRIBUTION(UNPACK_B16, LOAD_UNPACK, 2),
    NW_DISTRIBUTION(UNPACK_B32, LOAD_UNPACK, 4),
    NW_DISTRIBUTION(UNPACK4_B8, LOAD_UNPACK4, 1),
    NW_DISTRIBUTION(BLK, LOAD_BLOCK, 0),
    NW_DISTRIBUTION(E2B_B16, LOAD_ELEMENT_TO_BLOCK, 2),
    NW_DISTRIBUTION(E2B_B32, LOAD_ELEMENT_TO_BLOCK, 4),
    NW_DISTRIBUTION(DINTLV_B8, INTERLEAVED, 1),
    NW_DISTRIBUTION(DINTLV_B16, INTERLEAVED, 2),
    NW_DISTRIBUTION(DINTLV_B32, INTERLEAVED, 4),
};
enum class StoreDist {
    NW_DISTRIBUTION(NORM, STORE_NORMAL, 0),
    NW_DISTRIBUTION(NORM_B8, STORE_NORMAL, 1),
    NW_DISTRIBUTION(NORM_B16, STORE_NORMAL, 2),
    NW_DISTRIBUTION(NORM_B32, STORE_NORMAL, 4),
    NW_DISTRIBUTION(FIRST_ELEMENT_B8, STORE_FIRST_ELEMENT, 1),
    NW_DISTRIBUTION(FIRST_ELEMENT_B16, STORE_FIRST_ELEMENT, 2),
    NW_DISTRIBUTION(FIRST_ELEMENT_B32, STORE_FIRST_ELEMENT, 4),
    NW_DISTRIBUTION(PACK_B16, STORE_PACK, 2),
    NW_DISTRIBUTION(PACK_B32, STORE_PACK, 4),
    NW_DISTRIBUTION(PACK_B64, STORE_PACK, 8),
    NW_DISTRIBUTION(PACK4_B32, STORE_PACK4, 4),
    NW_DISTRIBUTION(INTLV_B8, INTERLEAVED, 1),
    NW_DISTRIBUTION(INTLV_B16, INTERLEAVED, 2),
    NW_DISTRIBUTION(INTLV_B32, INTERLEAVED, 4),
};
#undef NW_DISTRIBUTION
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

} // namespace AscendC::Reg

namespace nw
{

template <auto dist, typename P, bool is_interleaved = false>
nw_register_instruction make_access(register_op op, P *pointer)
{
    constexpr int distribution = int(dist) >> DISTRIBUTION_SHIFT, bytes = int(dist) % (1 << DISTRIBUTION_SHIFT);
    static_assert((distribution == INTERLEAVED) == is_interleaved,
                  "two registers need a DIST_DINTLV or DIST_INTLV distribution, and one register any other");
    return {.op = op,
            .dtype = get_unsigned_dtype(bytes ? bytes : sizeof(P)),
            .mode = is_interleaved ? 0 : distribution,
            .address = get_ub_address(pointer)};
}

template <typename P> nw_register_instruction make_access(register_op op, P *pointer)
{
    return make_access<0>(op, pointer);
}

template <typename P> P *add_bytes(P *pointer, int64_t bytes)
{
    return reinterpret_cast<P *>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

template <AscendC::Reg::PostLiteral post, typename P> void advance_pointer(P *&pointer, int64_t bytes)
{
    static_assert(post == AscendC::Reg::PostLiteral::POST_MODE_UPDATE, "this call needs POST_MODE_UPDATE");
    pointer = add_bytes(pointer, bytes);
}

// Returns the pointer for an access by blocks: `bytes` is its offset, or with POST_MODE_UPDATE that of the next.
template <AscendC::Reg::PostLiteral post, typename P> P *apply_block_offset(P *&pointer, int64_t bytes)
{
    P *start = pointer, *end = add_bytes(pointer, bytes);
    if (post == AscendC::Reg::PostLiteral::POST_MODE_NORMAL)
        return end;
    pointer = end;
    return start;
}

// Stores the first `count` elements of `src`.
template <typename P, typename Register>
void store_unaligned(P *dst, const Register &src, AscendC::Reg::UnalignReg &holder, uint32_t count)
{
    constexpr uint32_t lane_count = VECTOR_REGISTER_BYTES / sizeof(P);
    nw_register_instruction store = make_access(REG_STORE_UNALIGNED, dst);
    store.count = Register::REG_NUM == 2 && count > lane_count ? lane_count : count;
    store.results[0] = holder.handle;
    store.sources[0] = get_handle(src);
    issue_register_instruction(store);
    if (store.count < count) {
        store.address += VECTOR_REGISTER_BYTES;
        store.count = count - lane_count;
        store.sources[0] = get_handle<1>(src);
        issue_register_instruction(store);
    }
}

// The runtime's indices of 64-bit elements have 32 bits, and start at element 0.
template <int part, typename Index> register_variable<REGISTER_VECTOR> narrow_indices(const Index &indices)
{
    register_variable<REGISTER_VECTOR> result;
    nw_register_instruction pack{
        .op = REG_PACK, .dtype = DTYPE_U64, .results = {result.handle}, .sources = {get_handle<part>(indices)}};
    if constexpr (sizeof(typename Index::ActualT) == 4) {
        issue_register_instruction({.op = REG_UNPACK,
                                    .dtype = DTYPE_U32,
                                    .results = {result.handle},
                                    .sources = {pack.sources[0]},
                                    .mode = part});
        pack.sources[0] = result.handle;
    }
    issue_register_instruction(pack);
    return result;
}

inline void issue_indexed(nw_register_instruction access, nw_register data, nw_register indices, nw_register mask)
{
    bool is_scatter = access.op == REG_SCATTER;
    (is_scatter ? access.sources[0] : access.results[0]) = data;
    access.sources[is_scatter] = indices;
    access.predicate = mask;
    issue_register_instruction(access);
}

template <typename P, typename Register, typename Index>
void access_elements(register_op op, P *base, const Register &data, const Index &indices, const MaskReg &mask)
{
    constexpr size_t index_bytes = sizeof(typename Index::ActualT);
    static_assert(sizeof(P) == 8 ? index_bytes >= 4 : index_bytes == (sizeof(P) == 4 ? 4 : 2),
                  "an index has 16 bits for elements of 8 or 16 bits, and 32 for wider ones, or 64 for 64");
    static_assert(index_bytes < 8 || Index::REG_NUM >= Register::REG_NUM, "a pair needs 64 indices");
    nw_register_instruction access = make_access(op, base);
    if constexpr (Register::REG_NUM == 2) {
        issue_indexed(access, get_handle<0>(data), narrow_indices<0>(indices).handle, unpack_mask(mask, 0).handle);
        issue_indexed(access, get_handle<1>(data), narrow_indices<1>(indices).handle, unpack_mask(mask, 1).handle);
    } else if constexpr (index_bytes == 8) {
        issue_indexed(access, get_handle(data), narrow_indices<0>(indices).handle, mask.handle);
    } else {
        issue_indexed(access, get_handle(data), get_handle(indices), mask.handle);
    }
}

} // namespace nw
NW_END_API
