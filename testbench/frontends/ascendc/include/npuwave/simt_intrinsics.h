// What the SIMT headers are written in. None has a definition: npuwave-lower turns each call into warp instructions.
#pragma once

#define NW_SIMT __aicore__ inline
// A function of its arguments alone, which the optimiser may move and share.
#define NW_SIMT_PURE [[gnu::const, clang::noconvergent]] __aicore__

extern "C" {
// False in the scalar code of a hybrid kernel, where some names of the API mean something else.
NW_SIMT_PURE bool nw_simt_is_thread();
NW_SIMT_PURE uint32_t nw_simt_thread_index(int axis);
NW_SIMT_PURE uint32_t nw_simt_block_dim(int axis);
NW_SIMT_PURE uint32_t nw_simt_block_index(int axis);
NW_SIMT_PURE uint32_t nw_simt_grid_dim(int axis);
NW_SIMT_PURE int32_t nw_simt_lane();
__aicore__ uint64_t nw_simt_cycle();
__aicore__ void nw_simt_delay();
__aicore__ void nw_simt_barrier();
__aicore__ void nw_simt_sync_warp();
__aicore__ void nw_simt_fence_block();
__aicore__ void nw_simt_fence_device();
__aicore__ void nw_simt_invalidate();
__aicore__ uint32_t nw_simt_ballot(bool predicate);
}

// Each T is a scalar.
template <typename T> __aicore__ T nw_simt_shuffle(T value, int32_t lane, int32_t width);
template <typename T> __aicore__ T nw_simt_shuffle_up(T value, int32_t distance, int32_t width);
template <typename T> __aicore__ T nw_simt_shuffle_down(T value, int32_t distance, int32_t width);
template <typename T> __aicore__ T nw_simt_shuffle_xor(T value, int32_t mask, int32_t width);
template <typename T> __aicore__ T nw_simt_reduce_add(T value);
template <typename T> __aicore__ T nw_simt_reduce_max(T value);
template <typename T> __aicore__ T nw_simt_reduce_min(T value);
template <typename T> __aicore__ T nw_simt_reduce_unsigned_max(T value);
template <typename T> __aicore__ T nw_simt_reduce_unsigned_min(T value);
template <typename T> __aicore__ T nw_simt_load_bypassing(const T *address);
template <typename T> __aicore__ void nw_simt_store_bypassing(T *address, T value);
template <typename T> __aicore__ void nw_simt_store_through(T *address, T value);
// `element` is the type that the operation acts on, of which T may hold two.
template <typename T>
__aicore__ T nw_simt_atomic(T *address, T value, T expected, unsigned operation, nw::dtype element);
// A type of 8 bits is passed as its bits.
template <typename To, typename From>
NW_SIMT_PURE To nw_simt_convert(From value, nw::dtype to, nw::dtype from, nw::rounding rounding, bool saturates);
template <typename T> NW_SIMT_PURE T nw_simt_fma(T a, T b, T c);
