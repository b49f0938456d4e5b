// The vector calls.
#pragma once

#include "npuwave/register_aliases.h"
#include "npuwave/tensor_operators.h"
#include "npuwave/vector_arithmetic.h"
#include "npuwave/vector_casts.h"
#include "npuwave/vector_dump.h"
#include "npuwave/vector_moves.h"
#include "npuwave/vector_permutations.h"
#include "npuwave/vector_reductions.h"
#include "npuwave/vector_selection.h"
