// The vendor declares a part of the SIMT API under this name.
#pragma once

#include "npuwave/simt_builtins.h"
