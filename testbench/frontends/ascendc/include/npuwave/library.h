// The high-level API, other than Matmul. Its instruction sequences are npuwave's own.
#pragma once

#include "npuwave/library/activations.h"
#include "npuwave/library/filters.h"
#include "npuwave/library/logic.h"
#include "npuwave/library/maths.h"
#include "npuwave/library/normalization.h"
#include "npuwave/library/quantization.h"
#include "npuwave/library/reductions.h"
#include "npuwave/library/sequences.h"
#include "npuwave/library/shapes.h"
#include "npuwave/library/softmax.h"
#include "npuwave/library/sorting.h"
#include "npuwave/library/transposes.h"
