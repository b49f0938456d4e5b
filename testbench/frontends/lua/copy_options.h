/* The options that copies and products share; copies.c reads them. */
#pragma once

#include "testbench/frontends/lua/instructions.h"

/* By name or by code. */
struct nw_option get_hint_option(const struct options *options);
struct nw_option get_dtype_option(const struct options *options, enum option option);
struct nw_option get_atomic_option(const struct options *options);
enum unit_flag_mode get_unit_flag_option(const struct options *options);
bool has_nz_layout(const struct options *options);
/* The value at `index`, as an element of `dtype` lies in memory. */
uint64_t check_element_bits(lua_State *lua, int index, enum dtype dtype);
