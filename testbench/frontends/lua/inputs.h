/* The files that a scenario may read: those beside it, and those that a --set names. */
#pragma once

#include "testbench/frontends/lua/arguments.h"

const char *check_file_name(lua_State *lua, int index);
/* The path of a regular file that the scenario may read, and its size. It may leave values on the stack. */
const char *check_input(lua_State *lua, int index, uint64_t *bytes);
