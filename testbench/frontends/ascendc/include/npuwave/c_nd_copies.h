// The C API's N-dimensional DMA, on dav-3510. Dimension 0 is the innermost.
#pragma once

#include "npuwave/c_copies.h"

union asc_ndim_pad_count_config {
    uint64_t config = 0;
    struct {
        uint8_t loop1_lp_count, loop1_rp_count, loop2_lp_count, loop2_rp_count, loop3_lp_count, loop3_rp_count,
            loop4_lp_count, loop4_rp_count;
    };
};

NW_BEGIN_API
namespace nw
{

struct nd_copy_settings {
    uint64_t dst_strides[NW_MAX_COPY_DIMENSIONS], src_strides[NW_MAX_COPY_DIMENSIONS]; // in elements
    uint64_t pad_counts;
    element pad;
};

inline void set_nd_strides(int dimension, uint64_t dst_stride, uint64_t src_stride)
{
    nw_asc_count_cycles(1);
    get_configuration<nd_copy_settings>().dst_strides[dimension] = dst_stride;
    get_configuration<nd_copy_settings>().src_strides[dimension] = src_stride;
}

} // namespace nw

#define NW_DEFINE_STRIDES(dimension)                                                                \
    NW_DEFINE(void asc_set_ndim_loop##dimension##_stride(uint64_t dst_stride, uint64_t src_stride), \
              nw::set_nd_strides(dimension, dst_stride, src_stride))
NW_DEFINE_STRIDES(0)
NW_DEFINE_STRIDES(1)
NW_DEFINE_STRIDES(2)
NW_DEFINE_STRIDES(3)
NW_DEFINE_STRIDES(4)
#undef NW_DEFINE_STRIDES

inline void asc_set_ndim_pad_count(const asc_ndim_pad_count_config &counts)
{
    nw::get_configuration<nw::nd_copy_settings>().pad_counts = counts.config;
}

template <typename T> void asc_set_ndim_pad_value(T value)
{
    nw::get_configuration<nw::nd_copy_settings>().pad = nw::make_element(value);
}

template <typename T>
void asc_ndim_copy_gm2ub(T *dst, const T *src, uint32_t size0, uint32_t size1, uint32_t size2, uint32_t size3,
                         uint32_t size4, uint8_t pad_before, uint8_t pad_after, bool pads_with_constant,
                         nw::cache_mode<asc_load_l2_cache_mode> mode)
{
    if (nw::is_cube_core)
        return;
    if (mode.hint.value)
        nw::reject_unmodelled("asc_ndim_copy_gm2ub with an l2_cache_mode other than NORMAL_FIRST_VICTIM");
    const nw::nd_copy_settings &settings = nw::get_configuration<nw::nd_copy_settings>();
    const uint32_t sizes[] = {size0, size1, size2, size3, size4};
    nw::nw_nd_copy copy{.dst = nw::get_local_address(nw::SPACE_UB, dst),
                        .src = nw::get_gm_address(src),
                        .dtype = nw::byte_dtype_of<T>,
                        .dimension_count = nw::NW_MAX_COPY_DIMENSIONS,
                        .pads_with_nearest = !pads_with_constant,
                        .pad = settings.pad};
    for (int i = 0; i < nw::NW_MAX_COPY_DIMENSIONS; i++) {
        uint64_t pads = i ? settings.pad_counts >> 16 * (i - 1) : pad_before | pad_after << 8;
        copy.dimensions[nw::NW_MAX_COPY_DIMENSIONS - 1 - i] = {sizes[i], uint8_t(pads), uint8_t(pads >> 8),
                                                               nw::make_option(settings.src_strides[i] * sizeof(T)),
                                                               nw::make_option(settings.dst_strides[i] * sizeof(T))};
    }
    nw::issue(nw::VECTOR_CORE, nw::nw_issue_nd_copy, &copy);
}
NW_END_API
