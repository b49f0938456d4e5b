/* The module classes that are built in. */
#pragma once

#include "bus/classes.h"
#include "mem/classes.h"
#include "model/core/classes.h"
#include "sync/classes.h"
#include "traces/classes.h"

/* Null-terminated. */
extern const struct nw_class *const builtin_classes[];
