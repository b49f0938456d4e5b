// The C API's copies on a vector core, and the state that they read.
#pragma once

#include "npuwave/c_system.h"
#include "npuwave/copies.h"

// These have the values of mem_hint.
enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_KEEP = 4,
    NOTALLOC_CLEAN,
    NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_CLEAN = 4
};

NW_BEGIN_API
namespace nw
{

// A parameter that is a `Mode` or its number.
template <typename Mode> struct cache_mode {
    cache_mode(Mode mode) : hint(make_option(int64_t(mode)))
    {
    }
    cache_mode(uint8_t code) : hint(make_option(code))
    {
    }

    nw_option hint;
};

// A length or a count of 0 is the vendor's no-op.
template <space to, space from> void copy_pointers(void *dst, const void *src, nw_copy copy)
{
    constexpr uint32_t owner = from == SPACE_UB || to == SPACE_UB ? VECTOR_CORE : CUBE_CORE;
    if (!is_for_this_core(owner) || !copy.bytes || (copy.bursts.is_set && !copy.bursts.value))
        return;
    copy.dst = to == SPACE_GM ? get_gm_address(dst) : get_local_address(to, dst);
    copy.src = from == SPACE_GM ? get_gm_address(src) : get_local_address(from, src);
    if constexpr (is_3510 && owner == VECTOR_CORE && (to == SPACE_GM || from == SPACE_GM))
        issue_copy_loops(owner, copy, get_configuration<loop_mode<to == SPACE_GM>>().loops);
    else
        issue(owner, nw_issue_copy, OP_COPY, &copy);
}

// The strides are in bytes from start to start. A single burst has none.
constexpr nw_copy make_strided_copy(int64_t burst_count, int64_t bytes, int64_t src_stride, int64_t dst_stride)
{
    return {.bytes = bytes,
            .bursts = make_option(burst_count),
            .src_stride = {src_stride, burst_count > 1},
            .dst_stride = {dst_stride, burst_count > 1}};
}

template <typename T> void load_padded(T *dst, const T *src, nw_copy copy, int64_t before, int64_t after, bool has_pad)
{
    copy.dtype = make_option(byte_dtype_of<T>);
    copy.pad_before = before;
    copy.pad_after = after;
    copy.pad = has_pad ? get_configuration<pad_value>().bits : nw_option{};
    copy_pointers<SPACE_UB, SPACE_GM>(dst, src, copy);
}

// Whether bursts that end within a block follow each other in UB. If so, unsets their `ub_stride`.
inline bool select_compact_mode(int64_t bytes, nw_option &ub_stride)
{
    bool is_compact = ub_stride.is_set && ub_stride.value == bytes && bytes % DATA_BLOCK_BYTES;
    ub_stride.is_set &= !is_compact;
    return is_compact;
}

template <bool is_store> AscendC::LoopModeParams &modify_loops()
{
    nw_asc_count_cycles(1);
    return get_configuration<loop_mode<is_store>>().loops;
}

} // namespace nw

// Lengths and gaps count blocks of 32 B, but for `bytes`, which is rounded down to them.
#define NW_DEFINE_BLOCK_COPY(name, to, from)                                                                           \
    NW_DEFINE(void name(void *dst, const void *src, uint32_t bytes),                                                   \
              nw::copy_pointers<nw::to, nw::from>(dst, src, nw::make_contiguous_copy<uint8_t>(bytes)))                 \
    NW_DEFINE(                                                                                                         \
        void name(void *dst, const void *src, uint16_t count, uint16_t length, uint16_t src_gap, uint16_t dst_gap),    \
        nw::copy_pointers<nw::to, nw::from>(dst, src, nw::make_block_copy(nw::to, {count, length, src_gap, dst_gap}))) \
    NW_DEFINE_SYNC_FORM(name)
NW_DEFINE_BLOCK_COPY(asc_copy_ub2ub, SPACE_UB, SPACE_UB)

template <typename T> void asc_copy_gm2ub_align(T *dst, const T *src, uint32_t bytes)
{
    nw::load_padded(dst, src, {.bytes = bytes}, 0, 0, false);
}

template <typename T> void asc_copy_ub2gm_align(T *dst, const T *src, uint32_t bytes)
{
    nw::copy_pointers<nw::SPACE_GM, nw::SPACE_UB>(dst, src, {.bytes = bytes});
}

#if NW_ASC_ARCHITECTURE == 3510
NW_DEFINE_BLOCK_COPY(asc_copy_ub2l1, SPACE_L1, SPACE_UB)

template <typename T>
void asc_copy_gm2ub_align(T *dst, const T *src, uint16_t count, uint32_t bytes, uint8_t pad_before, uint8_t pad_after,
                          bool has_pad_value, nw::cache_mode<asc_load_l2_cache_mode> mode, uint64_t src_stride,
                          uint32_t dst_stride)
{
    nw::nw_copy copy = nw::make_strided_copy(count, bytes, int64_t(src_stride), dst_stride);
    copy.hint = mode.hint;
    copy.is_compact = !pad_before && !pad_after && nw::select_compact_mode(bytes, copy.dst_stride);
    nw::load_padded(dst, src, copy, pad_before, pad_after, has_pad_value);
}

template <typename T>
void asc_copy_ub2gm_align(T *dst, const T *src, uint16_t count, uint32_t bytes,
                          nw::cache_mode<asc_store_l2_cache_mode> mode, uint64_t dst_stride, uint32_t src_stride)
{
    nw::nw_copy copy = nw::make_strided_copy(count, bytes, src_stride, int64_t(dst_stride));
    copy.hint = mode.hint;
    copy.is_compact = nw::select_compact_mode(bytes, copy.src_stride);
    nw::copy_pointers<nw::SPACE_GM, nw::SPACE_UB>(dst, src, copy);
}

// On this chip these are the same instructions, on bytes.
NW_DEFINE(void asc_copy_gm2ub(void *dst, const void *src, uint16_t count, uint16_t bytes, uint16_t src_stride,
                              uint16_t dst_stride),
          asc_copy_gm2ub_align(static_cast<uint8_t *>(dst), static_cast<const uint8_t *>(src), count, bytes, 0, 0,
                               false, 0, src_stride, dst_stride))
NW_DEFINE(void asc_copy_ub2gm(void *dst, const void *src, uint16_t count, uint16_t bytes, uint16_t dst_stride,
                              uint16_t src_stride),
          asc_copy_ub2gm_align(static_cast<uint8_t *>(dst), static_cast<const uint8_t *>(src), count, bytes, 0,
                               dst_stride, src_stride))
NW_DEFINE(void asc_copy_gm2ub(void *dst, const void *src, uint32_t bytes),
          asc_copy_gm2ub_align(static_cast<uint8_t *>(dst), static_cast<const uint8_t *>(src), bytes))
NW_DEFINE(void asc_copy_ub2gm(void *dst, const void *src, uint32_t bytes),
          asc_copy_ub2gm_align(static_cast<uint8_t *>(dst), static_cast<const uint8_t *>(src), bytes))
NW_DEFINE_SYNC_FORM(asc_copy_gm2ub)
NW_DEFINE_SYNC_FORM(asc_copy_ub2gm)

#define NW_DEFINE_LOOP_SETTER(name, is_store, first_field, second_field) \
    inline void name(uint64_t first, uint64_t second)                    \
    {                                                                    \
        AscendC::LoopModeParams &loops = nw::modify_loops<is_store>();   \
        loops.first_field = first;                                       \
        loops.second_field = second;                                     \
    }
#define NW_DEFINE_LOOP_MODE(route, is_store)                                                        \
    NW_DEFINE_LOOP_SETTER(asc_set_##route##_loop_size, is_store, loop1Size, loop2Size)              \
    NW_DEFINE_LOOP_SETTER(asc_set_##route##_loop1_stride, is_store, loop1SrcStride, loop1DstStride) \
    NW_DEFINE_LOOP_SETTER(asc_set_##route##_loop2_stride, is_store, loop2SrcStride, loop2DstStride)
NW_DEFINE_LOOP_MODE(gm2ub, false)
NW_DEFINE_LOOP_MODE(ub2gm, true)
#undef NW_DEFINE_LOOP_MODE
#undef NW_DEFINE_LOOP_SETTER
#else
NW_DEFINE_BLOCK_COPY(asc_copy_gm2ub, SPACE_UB, SPACE_GM)
NW_DEFINE_BLOCK_COPY(asc_copy_ub2gm, SPACE_GM, SPACE_UB)

// Assumed: as in DataCopyPad, which is the same instruction, a gap counts bytes in GM and blocks in UB.
template <typename T>
void asc_copy_gm2ub_align(T *dst, const T *src, uint16_t count, uint32_t bytes, uint8_t pad_before, uint8_t pad_after,
                          uint32_t src_gap, uint32_t dst_gap)
{
    int64_t padded_bytes = nw::round_up_to_blocks(bytes + (pad_before + pad_after) * int64_t(sizeof(T)));
    nw::load_padded(
        dst, src,
        nw::make_strided_copy(count, bytes, int64_t(bytes) + src_gap, padded_bytes + dst_gap * nw::DATA_BLOCK_BYTES),
        pad_before, pad_after, pad_before || pad_after);
}

template <typename T>
void asc_copy_ub2gm_align(T *dst, const T *src, uint16_t count, uint32_t bytes, uint8_t pad_before, uint8_t pad_after,
                          uint32_t src_gap, uint32_t dst_gap)
{
    if (pad_before || pad_after)
        nw::reject_unmodelled("padding in asc_copy_ub2gm_align");
    int64_t src_stride = nw::round_up_to_blocks(bytes) + src_gap * nw::DATA_BLOCK_BYTES;
    nw::copy_pointers<nw::SPACE_GM, nw::SPACE_UB>(
        dst, src, nw::make_strided_copy(count, bytes, src_stride, int64_t(bytes) + dst_gap));
}
#endif
NW_DEFINE_SYNC_FORM(asc_copy_gm2ub_align)
NW_DEFINE_SYNC_FORM(asc_copy_ub2gm_align)

template <typename T> void asc_set_copy_pad_val(T value)
{
    AscendC::SetPadValue(value);
}

#define NW_DEFINE_ATOMIC_MODES(suffix, T)                                     \
    NW_DEFINE(void asc_set_atomic_add_##suffix(), AscendC::SetAtomicAdd<T>()) \
    NW_DEFINE(void asc_set_atomic_max_##suffix(), AscendC::SetAtomicMax<T>()) \
    NW_DEFINE(void asc_set_atomic_min_##suffix(), AscendC::SetAtomicMin<T>())
NW_DEFINE_ATOMIC_MODES(int8, int8_t)
NW_DEFINE_ATOMIC_MODES(int16, int16_t)
NW_DEFINE_ATOMIC_MODES(int, int32_t)
NW_DEFINE_ATOMIC_MODES(bfloat, bfloat16_t)
NW_DEFINE_ATOMIC_MODES(float16, half)
NW_DEFINE_ATOMIC_MODES(float, float)
#undef NW_DEFINE_ATOMIC_MODES
NW_DEFINE(void asc_set_atomic_none(), AscendC::DisableDmaAtomic())
NW_END_API
