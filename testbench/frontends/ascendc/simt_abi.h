/* The part of abi.h for SIMT code. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* That of a pointer to a thread's stack. */
constexpr uint64_t NW_ASC_STACK_TAG = UINT64_C(1) << 60;

/* Host code: follows nw_asc_configure_launch. Without --enable-simt, `grid` and `threads` are null. */
void nw_asc_configure_threads(const uint32_t *grid, const uint32_t *threads, uint64_t dynamic_ub_bytes);
/* Device code: gives the next SIMT function its threads. Call nw_asc_enter_call first. */
void nw_asc_set_threads(uint32_t x, uint32_t y, uint32_t z);
/* The pointer to each `extern __ubuf__` array. */
void *nw_asc_get_dynamic_array(void);

#ifdef __cplusplus
}
#endif
