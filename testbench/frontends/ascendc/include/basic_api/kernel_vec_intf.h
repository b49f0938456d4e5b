// The vendor declares a part of the API under this name.
#pragma once

#include "kernel_operator.h"
