// The C API's memory-based comparisons, gathers, transposes and sorts, on dav-2201.
#pragma once

#include "npuwave/c_vectors.h"
#include "npuwave/vector_permutations.h"
#include "npuwave/vector_selection.h"

inline constexpr int ASC_C_API_MRGSORT_ELEMENT_LEN = 4;

NW_BEGIN_API
namespace nw
{

template <typename T> AscendC::LocalTensor<T> make_ub_tensor(const T *pointer)
{
    return make_tensor(AscendC::TPosition::VECCALC, pointer);
}

// A comparison takes whole repeats, and its bits are packed whatever the strides of `dst`.
template <AscendC::CMPMODE mode, typename T>
void compare_pointers(uint8_t *dst, const T *a, const T *b, uint8_t repeat_count, uint8_t, uint8_t a_block,
                      uint8_t b_block, uint8_t, uint8_t a_repeat, uint8_t b_repeat)
{
    pointer_call call(make_comparison(make_ub_tensor(dst), make_ub_tensor(a), make_ub_tensor(b), mode)
                          .set_strides(1, a_block, a_repeat)
                          .set_strides(2, b_block, b_repeat));
    call.issue_repeats_of(repeat_count, lanes_of<T>);
}

// CMPMASK keeps the bits of the last repeat.
template <AscendC::CMPMODE mode, typename T>
void compare_pointers(const T *a, const T *b, uint8_t repeat_count, uint8_t, uint8_t a_block, uint8_t b_block, uint8_t,
                      uint8_t a_repeat, uint8_t b_repeat)
{
    uint32_t skipped = (repeat_count - 1) * AscendC::ONE_BLK_SIZE / sizeof(T);
    if (repeat_count)
        AscendC::Compare<T, false>(make_ub_tensor(a + skipped * a_repeat), make_ub_tensor(b + skipped * b_repeat), mode,
                                   0, {1, a_block, b_block, 0, 0, 0});
}

// Every repeat uses the bits of CMPMASK.
template <typename T> pointer_call make_pointer_selection(T *dst, const T *a, const T *b)
{
    return pointer_call(make_selection(make_ub_tensor(dst), get_compare_mask<uint8_t>(), make_ub_tensor(a),
                                       make_ub_tensor(b), AscendC::SELMODE::VSEL_CMPMASK_SPR));
}

} // namespace nw

#define NW_DEFINE_COMPARISON(name, mode)                                                                         \
    template <typename... Arguments> void name(Arguments... arguments)                                           \
    {                                                                                                            \
        nw::compare_pointers<AscendC::CMPMODE::mode>(arguments...);                                              \
    }                                                                                                            \
    template <typename T>                                                                                        \
    void name##_scalar(uint8_t *dst, const T *src, nw::non_deduced<T> value, uint8_t repeat_count, uint16_t,     \
                       uint16_t src_block, uint16_t, uint16_t src_repeat)                                        \
    {                                                                                                            \
        nw::pointer_call call(                                                                                   \
            nw::make_comparison(nw::make_ub_tensor(dst), nw::make_ub_tensor(src), value, AscendC::CMPMODE::mode) \
                .set_strides(1, src_block, src_repeat));                                                         \
        call.issue_repeats_of(repeat_count, nw::lanes_of<T>);                                                    \
    }                                                                                                            \
    NW_DEFINE_SYNC_FORM(name)                                                                                    \
    NW_DEFINE_SYNC_FORM(name##_scalar)
NW_DEFINE_COMPARISON(asc_eq, EQ)
NW_DEFINE_COMPARISON(asc_ne, NE)
NW_DEFINE_COMPARISON(asc_lt, LT)
NW_DEFINE_COMPARISON(asc_le, LE)
NW_DEFINE_COMPARISON(asc_gt, GT)
NW_DEFINE_COMPARISON(asc_ge, GE)
#undef NW_DEFINE_COMPARISON

NW_DEFINE(void asc_get_cmp_mask(void *dst), AscendC::GetCmpMask(nw::make_ub_tensor(static_cast<uint8_t *>(dst))))
NW_DEFINE(void asc_set_cmp_mask(const void *src),
          AscendC::SetCmpMask(nw::make_ub_tensor(static_cast<const uint8_t *>(src))))

template <typename T>
void asc_select(T *dst, const T *a, const T *b, uint8_t repeat_count, uint8_t dst_block, uint8_t a_block,
                uint8_t b_block, uint8_t dst_repeat, uint8_t a_repeat, uint8_t b_repeat)
{
    nw::pointer_call call = nw::make_pointer_selection(dst, a, b);
    call.set_strides(0, dst_block, dst_repeat).set_strides(2, a_block, a_repeat).set_strides(3, b_block, b_repeat);
    call.issue_masked(repeat_count);
}

template <typename T> void asc_select(T *dst, const T *a, const T *b, uint32_t count)
{
    uint32_t rest = count % nw::lanes_of<T>, first = count - rest;
    nw::make_pointer_selection(dst, a, b).issue_repeats_of(count / nw::lanes_of<T>, nw::lanes_of<T>);
    nw::make_pointer_selection(dst + first, a + first, b + first).issue_elements(rest);
}

template <typename T> void asc_gather(T *dst, const T *src, const uint32_t *offsets, uint32_t count)
{
    nw::pointer_call call(nw::OP_VGATHER, nw::dtype_of<T>, dst, src, offsets);
    call.relax_alignment(1);
    call.issue_elements(count);
}

template <typename T>
void asc_gather(T *dst, const T *src, const uint32_t *offsets, uint16_t dst_repeat, uint8_t repeat_count)
{
    nw::pointer_call call(nw::OP_VGATHER, nw::dtype_of<T>, dst, src, offsets);
    call.relax_alignment(1).set_strides(0, 1, dst_repeat);
    call.issue_masked(repeat_count);
}

inline void asc_gather_datablock(void *dst, const void *src, const uint32_t *offsets, uint16_t dst_repeat,
                                 uint8_t dst_block, uint8_t repeat_count)
{
    nw::pointer_call call(nw::OP_VGATHER_BLOCKS, nw::DTYPE_U32, static_cast<uint32_t *>(dst),
                          static_cast<const uint32_t *>(src), offsets);
    call.set_strides(0, dst_block, dst_repeat);
    call.issue_repeats_of(repeat_count, nw::lanes_of<uint32_t>);
}

template <typename T> void asc_transpose(T *dst, const T *src)
{
    static_assert(sizeof(T) == 2, "asc_transpose needs elements of 16 bits");
    nw::pointer_call(nw::OP_VTRANSPOSE, nw::dtype_of<T>, dst, src)
        .issue_repeats_of(AscendC::BLOCK_CUBE, AscendC::BLOCK_CUBE);
}

template <typename T> void asc_bitsort(T *dst, const T *scores, const uint32_t *indices, int32_t repeat_count)
{
    nw::pointer_call(nw::OP_VSORT, nw::dtype_of<T>, dst, scores, indices).issue_elements(32 * repeat_count);
}

template <typename T>
void asc_mrgsort4(T *dst, T *const queues[], uint8_t repeat_count, uint16_t length0, uint16_t length1, uint16_t length2,
                  uint16_t length3, bool stops_when_exhausted, uint8_t valid_bit)
{
    if (valid_bit != 3 && valid_bit != 7 && valid_bit != 15)
        nw::reject_unmodelled("asc_mrgsort4 with a valid_bit other than 3, 7 or 15");
    nw::nw_merge merge{.dst = nw::get_local_address(nw::SPACE_UB, dst),
                       .queue_count = __builtin_popcount(valid_bit),
                       .lengths = {length0, length1, length2, length3},
                       .dtype = nw::dtype_of<T>,
                       .repeats = nw::make_option(repeat_count),
                       .stops_when_exhausted = stops_when_exhausted};
    for (int i = 0; i < merge.queue_count; i++)
        merge.queues[i] = nw::get_local_address(nw::SPACE_UB, queues[i]);
    nw::issue(nw::VECTOR_CORE, nw::nw_issue_merge, &merge);
}

NW_DEFINE(void asc_get_vms4_sr(uint16_t counts[]),
          AscendC::GetMrgSortResult(counts[0], counts[1], counts[2], counts[3]))

NW_DEFINE_SYNC_FORM(asc_select)
NW_DEFINE_SYNC_FORM(asc_gather)
NW_DEFINE_SYNC_FORM(asc_gather_datablock)
NW_DEFINE_SYNC_FORM(asc_transpose)
NW_DEFINE_SYNC_FORM(asc_bitsort)
NW_DEFINE_SYNC_FORM(asc_mrgsort4)
NW_END_API
