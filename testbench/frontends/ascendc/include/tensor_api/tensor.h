// The tensor API, AscendC::Te: tensors that carry a layout, from which Copy and Mmad derive their instructions.
#pragma once

#if NW_ASC_ARCHITECTURE != 3510
#error "the tensor API needs dav-3510"
#endif

#include "kernel_operator.h"
#include "npuwave/layout_operations.h"
