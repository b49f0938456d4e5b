// The barrier and the fences of SIMT code.
#pragma once

#include "npuwave/simt_builtins.h"

NW_SIMT void asc_syncthreads()
{
    nw_simt_barrier();
}

NW_SIMT void asc_threadfence()
{
    nw_simt_fence_device();
}

NW_SIMT void asc_threadfence_block()
{
    nw_simt_fence_block();
}
