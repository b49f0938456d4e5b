/* The module classes of sync/. */
#pragma once

#include "model/engine/class.h"

extern const struct nw_class barrier_class;
extern const struct nw_class ffts_class;
extern const struct nw_class flags_class;
