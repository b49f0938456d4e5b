// The C API's calls on a cube core. They use the C++ API, whose tensors imply no synchronisation on this kind of core.
#pragma once

#include "npuwave/c_copies.h"
#include "npuwave/cube_loads.h"
#include "npuwave/fixpipe.h"
#include "npuwave/layout_copies.h"

enum class QuantMode_post { NoConv };

union asc_fill_value_config {
    uint64_t config = 0;
    struct {
        uint64_t repeat : 15, reserved1 : 1, blk_num : 15, reserved2 : 1, dst_gap : 15, reserved3 : 17;
    };
};

#define NW_TENSOR(position, pointer) nw::make_tensor(AscendC::TPosition::position, pointer)

NW_BEGIN_API
namespace nw
{

template <typename T> AscendC::GlobalTensor<T> make_global_tensor(const T *pointer, uint8_t cache_code = 0)
{
    using enum AscendC::CacheMode;
    if (cache_code == 3 || cache_code > HINT_NO_ALLOC)
        reject_unmodelled("an l2_cache_ctl other than 0, 1, 2 and 4");
    AscendC::GlobalTensor<T> tensor;
    tensor.pointer = const_cast<T *>(pointer);
    tensor.SetL2CacheHint(cache_code == HINT_NO_ALLOC      ? CACHE_MODE_DISABLE
                          : cache_code == HINT_PERSISTENT  ? CACHE_MODE_PERSISTENT
                          : cache_code == HINT_LAST_VICTIM ? CACHE_MODE_LAST
                                                           : CACHE_MODE_NORMAL);
    return tensor;
}

// `selects_layout` is disable_gemv on dav-3510, and k_direction_align on dav-2201.
constexpr AscendC::MmadParams make_mmad_params(uint16_t m, uint16_t k, uint16_t n, uint8_t unit_flag,
                                               bool selects_layout, bool starts_from_bias, bool starts_from_zero)
{
    AscendC::MmadParams params(m, n, k, unit_flag, starts_from_bias, starts_from_zero);
    (is_3510 ? params.disableGemv : params.kDirectionAlign) = selects_layout;
    return params;
}

// The register of asc_set_gm2l1_nz_para. Its strides count blocks of 32 B.
struct nz_destination {
    uint16_t matrix_count, row_stride, block_stride, matrix_stride;
};

template <typename T>
void load_as_nz(bool transpose, T *dst, const T *src, uint64_t src_stride_bytes, uint8_t cache_code, uint16_t rows,
                uint32_t columns, uint64_t src_matrix_stride_bytes, bool small_blocks)
{
    if (src_stride_bytes % sizeof(T) || src_matrix_stride_bytes % sizeof(T))
        reject_unmodelled("a loop1_src_stride or loop4_src_stride that is not a multiple of the element size");
    nz_destination layout = get_configuration<nz_destination>();
    issue_nd_to_nz<T>({NW_TENSOR(A1, dst), make_global_tensor(src, cache_code)},
                      {layout.matrix_count, rows, columns, src_matrix_stride_bytes / sizeof(T),
                       src_stride_bytes / sizeof(T), layout.block_stride, layout.row_stride,
                       uint32_t(layout.matrix_stride * DATA_BLOCK_BYTES / sizeof(T))},
                      transpose, small_blocks);
}

// An address in the memory of scales is that of its operand over this, and one in FB counts these.
inline constexpr uint64_t SCALE_ADDRESS_RATIO = 16, QUANTIZATION_ADDRESS_BYTES = 128;

} // namespace nw

#define NW_DEFINE_MMAD(name, callee)                                                                                   \
    template <typename T, typename A, typename B>                                                                      \
    void name(T *c, const A *a, const B *b, uint16_t m, uint16_t k, uint16_t n, uint8_t unit_flag,                     \
              bool selects_layout, bool starts_from_bias, bool starts_from_zero)                                       \
    {                                                                                                                  \
        AscendC::callee(NW_TENSOR(CO1, c), NW_TENSOR(A2, a), NW_TENSOR(B2, b),                                         \
                        nw::make_mmad_params(m, k, n, unit_flag, selects_layout, starts_from_bias, starts_from_zero)); \
    }                                                                                                                  \
    NW_DEFINE_SYNC_FORM(name)
NW_DEFINE_MMAD(asc_mmad, Mmad)

NW_DEFINE(void asc_enable_hf32(), AscendC::SetHF32Mode(true))
NW_DEFINE(void asc_enable_hf32_trans(uint32_t mode), AscendC::SetHF32TransMode(mode != 0))
NW_DEFINE(void asc_set_mmad_direction_m(), AscendC::SetMMColumnMajor())
NW_DEFINE(void asc_set_mmad_direction_n(), AscendC::SetMMRowMajor())
NW_DEFINE(void asc_set_l0c_copy_prequant(uint64_t parameter), AscendC::SetFixpipePreQuantFlag(parameter))
NW_DEFINE(void asc_set_l0c2gm_nz2nd(uint16_t matrix_count, uint16_t src_stride, uint32_t dst_stride),
          AscendC::SetFixpipeNz2ndFlag(matrix_count, src_stride, dst_stride))

// The table for ReLU is read only by a relu_pre that is not modelled.
inline void asc_set_l0c2gm_config(uint64_t, uint64_t table_address, bool clears_unit_flags)
{
    AscendC::LocalTensor<uint64_t> table(AscendC::TPosition::C2PIPE2GM,
                                         uint32_t(table_address * nw::QUANTIZATION_ADDRESS_BYTES), 0);
    AscendC::SetFixPipeConfig(table, clears_unit_flags);
}

// `value` is a pattern of 16 or 32 bits, whatever the type of `dst`.
#define NW_DEFINE_FILL(name, position)                                                                              \
    template <typename Value> void name(void *dst, Value value, const asc_fill_value_config &config)                \
    {                                                                                                               \
        static_assert(sizeof(Value) == 2 || sizeof(Value) == 4, "value must have 16 or 32 bits");                   \
        AscendC::Fill<Value>(NW_TENSOR(position, static_cast<Value *>(dst)),                                        \
                             {uint16_t(config.repeat), uint16_t(config.blk_num), uint16_t(config.dst_gap), value}); \
    }                                                                                                               \
    NW_DEFINE_SYNC_FORM(name)
NW_DEFINE_FILL(asc_fill_l1, A1)
NW_DEFINE_FILL(asc_fill_l0a, A2)
NW_DEFINE_FILL(asc_fill_l0b, B2)
#undef NW_DEFINE_FILL

template <typename T>
void asc_copy_l12bt(uint64_t dst, const T *src, uint16_t converts, uint16_t count, uint16_t length, uint16_t src_gap,
                    uint16_t dst_gap)
{
    using Narrow = std::conditional_t<std::is_same_v<T, bfloat16_t>, bfloat16_t, half>;
    nw::nw_copy copy = nw::make_block_copy(nw::SPACE_BT, {count, length, src_gap, dst_gap}, converts ? 2 : 1);
    copy.dtype = {nw::dtype_of<Narrow>, converts != 0};
    copy.cast = {nw::DTYPE_F32, converts != 0};
    nw::copy_pointers<nw::SPACE_BT, nw::SPACE_L1>(reinterpret_cast<void *>(dst), src, copy);
}

NW_DEFINE(void asc_copy_l12bt(uint64_t dst, const void *src, uint32_t bytes),
          nw::copy_pointers<nw::SPACE_BT, nw::SPACE_L1>(reinterpret_cast<void *>(dst), src, {.bytes = bytes}))
NW_DEFINE_SYNC_FORM(asc_copy_l12bt)
NW_DEFINE_BLOCK_COPY(asc_copy_l12fb, SPACE_FB, SPACE_L1)

#if NW_ASC_ARCHITECTURE == 3510
NW_DEFINE_MMAD(asc_mmad_mx, MmadMx)

// Assumed: the strides are from start to start, and count blocks as the length does.
inline void asc_copy_gm2l1(void *dst, const void *src, uint32_t count, uint32_t length, uint8_t pad_mode,
                           uint64_t src_stride, uint32_t dst_stride)
{
    constexpr int64_t unit = nw::DATA_BLOCK_BYTES;
    if (pad_mode)
        nw::reject_unmodelled("a pad_func_mode other than 0");
    nw::copy_pointers<nw::SPACE_L1, nw::SPACE_GM>(
        dst, src, nw::make_strided_copy(count, length * unit, int64_t(src_stride) * unit, dst_stride * unit));
}
NW_DEFINE_SYNC_FORM(asc_copy_gm2l1)

NW_DEFINE(void asc_set_gm2l1_nz_para(uint64_t fields),
          nw::set_configuration(__builtin_bit_cast(nw::nz_destination, fields)))

#define NW_DEFINE_NZ_LOAD(name, transpose)                                                   \
    template <typename T, typename... Shape> void name(T *dst, const T *src, Shape... shape) \
    {                                                                                        \
        nw::load_as_nz(transpose, dst, src, shape...);                                       \
    }                                                                                        \
    NW_DEFINE_SYNC_FORM(name)
NW_DEFINE_NZ_LOAD(asc_copy_gm2l1_nd2nz, false)
NW_DEFINE_NZ_LOAD(asc_copy_gm2l1_dn2nz, true)
#undef NW_DEFINE_NZ_LOAD

#define NW_DEFINE_FRACTAL_LOAD(name, position, transpose)                                                     \
    template <typename T>                                                                                     \
    void name(T *dst, const T *src, uint16_t first_band, uint16_t first_block, uint8_t bands, uint8_t blocks, \
              int16_t src_stride, uint16_t dst_stride)                                                        \
    {                                                                                                         \
        AscendC::LoadData(NW_TENSOR(position, dst), NW_TENSOR(A1, src),                                       \
                          {first_band, first_block, bands, blocks, src_stride, dst_stride, transpose, 0});    \
    }                                                                                                         \
    NW_DEFINE_SYNC_FORM(name)
// name_mx loads only scales, so its LoadData has no fractals.
#define NW_DEFINE_OPERAND_LOADS(name, position)                                                            \
    NW_DEFINE_FRACTAL_LOAD(name, position, false)                                                          \
    NW_DEFINE_FRACTAL_LOAD(name##_transpose, position, true)                                               \
    inline void name##_mx(uint64_t dst, const fp8_e8m0_t *src, uint16_t first_band, uint16_t first_block,  \
                          uint8_t bands, uint8_t blocks, uint16_t src_stride, uint16_t dst_stride)         \
    {                                                                                                      \
        auto operand = NW_TENSOR(position, reinterpret_cast<fp8_e8m0_t *>(dst * nw::SCALE_ADDRESS_RATIO)); \
        auto scales = NW_TENSOR(A1, src);                                                                  \
        AscendC::LoadData(operand, scales, scales, {},                                                     \
                          {first_band, first_block, bands, blocks, src_stride, dst_stride});               \
    }                                                                                                      \
    NW_DEFINE_SYNC_FORM(name##_mx)

template <typename T>
void asc_copy_l12l0b_trans(T *dst, const T *src, uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap,
                           uint16_t dst_fractal_gap, uint16_t src_fractal_gap)
{
    AscendC::LoadData2dTransposeParamsV2 params(first, count, src_stride, dst_gap, dst_fractal_gap, src_fractal_gap);
    AscendC::LoadDataWithTranspose(NW_TENSOR(B2, dst), NW_TENSOR(B1, src), params);
}

template <typename T, typename U>
void asc_copy_l0c2gm(T *dst, const U *src, uint16_t columns, uint16_t rows, uint32_t dst_stride, uint16_t src_stride,
                     uint8_t cache_code, uint8_t clip_relu_pre, uint8_t unit_flag, uint64_t quant_pre, uint8_t relu_pre,
                     bool splits_channels, bool is_row_major, uint64_t quant_post, uint8_t relu_post,
                     bool clip_relu_post, uint8_t eltwise_op, bool eltwise_antq_en, bool c0_pad_en, bool broadcast_en,
                     bool nz2dn_en)
{
    if (clip_relu_pre || quant_post || relu_post || clip_relu_post || eltwise_op || eltwise_antq_en || c0_pad_en ||
        broadcast_en || nz2dn_en)
        nw::reject_unmodelled("asc_copy_l0c2gm with clip_relu_pre, or with an argument after nz2nd_en that is not 0");
    if (!is_row_major && nw::get_bytes<T>(dst_stride) % nw::DATA_BLOCK_BYTES)
        nw::reject_unmodelled("an NZ result whose loop_dst_stride is not a multiple of 32 B");
    uint32_t stride = is_row_major ? dst_stride : uint32_t(nw::get_bytes<T>(dst_stride) / nw::DATA_BLOCK_BYTES);
    AscendC::DataCopyCO12DstParams params(columns, rows, stride, src_stride, QuantMode_t(quant_pre), relu_pre,
                                          splits_channels, is_row_major);
    params.unitFlag = unit_flag;
    AscendC::DataCopy(nw::make_global_tensor(dst, cache_code), NW_TENSOR(CO1, src), params);
}
#else
NW_DEFINE_MMAD(asc_mmad_s4, Mmad)
NW_DEFINE_BLOCK_COPY(asc_copy_gm2l1, SPACE_L1, SPACE_GM)

template <typename T, typename... Fields> void asc_copy_gm2l1_nd2nz(T *dst, const T *src, Fields... fields)
{
    static_assert(sizeof...(fields) == 8, "on dav-2201 asc_copy_gm2l1_nd2nz has the 8 fields of Nd2NzParams");
    AscendC::DataCopy(NW_TENSOR(A1, dst), nw::make_global_tensor(src), AscendC::Nd2NzParams(fields...));
}
NW_DEFINE_SYNC_FORM(asc_copy_gm2l1_nd2nz)

#define NW_DEFINE_FRACTAL_LOAD(name, position, transpose)                                                 \
    template <typename T>                                                                                 \
    void name(T *dst, const T *src, uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap) \
    {                                                                                                     \
        AscendC::LoadData(NW_TENSOR(position, dst), NW_TENSOR(A1, src),                                   \
                          {first, count, src_stride, 0, dst_gap, transpose, 0});                          \
    }                                                                                                     \
    NW_DEFINE_SYNC_FORM(name)
#define NW_DEFINE_OPERAND_LOADS(name, position) \
    NW_DEFINE_FRACTAL_LOAD(name, position, false) NW_DEFINE_FRACTAL_LOAD(name##_transpose, position, true)

template <typename T>
void asc_copy_l12l0b_trans(T *dst, const T *src, uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap,
                           bool descends, uint16_t dst_fractal_gap)
{
    AscendC::LoadDataWithTranspose(NW_TENSOR(B2, dst), NW_TENSOR(B1, src),
                                   {first, count, src_stride, dst_gap, dst_fractal_gap, descends});
}

// Assumed: as in DataCopyCO12DstParams, which is the same instruction, the stride of an NZ result counts blocks.
template <typename T, typename U>
void asc_copy_l0c2gm(T *dst, const U *src, uint16_t columns, uint16_t rows, uint32_t dst_stride, uint16_t src_stride,
                     uint8_t unit_flag, uint64_t quant_pre, uint8_t relu_pre, bool splits_channels, bool is_row_major)
{
    AscendC::DataCopyCO12DstParams params(columns, rows, dst_stride, src_stride, QuantMode_t(quant_pre), relu_pre,
                                          splits_channels, is_row_major);
    params.unitFlag = unit_flag;
    AscendC::DataCopy(nw::make_global_tensor(dst), NW_TENSOR(CO1, src), params);
}
#endif
NW_DEFINE_OPERAND_LOADS(asc_copy_l12l0a, A2)
NW_DEFINE_OPERAND_LOADS(asc_copy_l12l0b, B2)
NW_DEFINE_SYNC_FORM(asc_copy_l12l0b_trans)
NW_DEFINE_SYNC_FORM(asc_copy_l0c2gm)
#undef NW_DEFINE_OPERAND_LOADS
#undef NW_DEFINE_FRACTAL_LOAD
#undef NW_DEFINE_MMAD
#undef NW_TENSOR
NW_END_API
