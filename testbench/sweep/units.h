/* The values of an axis as numbers in one unit. */
#pragma once

#include <jansson.h>

#include "testbench/session/plugins.h"
#include "testbench/sweep/grid.h"

/* Whether `name` is "CLASS.member". */
bool has_class_prefix(const char *name, const struct nw_class *class);

/* Returns an object that maps each value that parses to its number in `common_unit`. Returns null for mixed units, such
 * as 15cy and 65ns. */
json_t *axis_parse_numbers(const struct axis *axis, const struct plugins *plugins, enum nw_unit *common_unit);
