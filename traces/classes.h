/* The module classes of traces/. */
#pragma once

#include "model/engine/class.h"

extern const struct nw_class replayer_class;
