// The high-level Matmul, by another of its names.
#pragma once

#include "lib/matmul_intf.h"
