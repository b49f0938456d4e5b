/* The part of abi.h for DumpTensor and asc_dump. Each call follows nw_asc_enter_call. */
#pragma once

#include "testbench/runtime/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* From this bit, a pointer with NW_ASC_LOCAL_TAG has its memory, less SPACE_UB. */
constexpr unsigned NW_ASC_SPACE_SHIFT = 56;

struct nw_asc_dump {
    const void *pointer;
    enum space space;
    enum dtype dtype;
    uint32_t label, count;
    uint32_t rank; /* 0 if it has no shape */
    uint32_t shape[8];
    bool is_register;
};

/* Waits for every pipe, and prints the elements. */
void nw_asc_dump_elements(const struct nw_asc_dump *dump);
/* Within a vector function, returns an offset in UB to which the caller must store whole registers of the elements.
 * They are printed when the function has ended. */
uint32_t nw_asc_defer_dump(const struct nw_asc_dump *dump);

#ifdef __cplusplus
}
#endif
