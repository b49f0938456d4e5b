/* The signal that every private cache has. */
#pragma once

#include "model/engine/signals.h"

enum { CACHE_SIGNAL_ACCESS };
enum cache_access_kind { CACHE_HIT, CACHE_MISS, CACHE_WRITE_BACK };

#define CACHE_SIGNALS                                                                                     \
    NW_SIGNALS([CACHE_SIGNAL_ACCESS] =                                                                    \
                   NW_SIGNAL("access", CHOICE, "The result of a lookup, or a dirty line sent to memory.", \
                             .value_names = (const char *const[]){"hit", "miss", "write_back", nullptr}))
