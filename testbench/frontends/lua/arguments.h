/* Lua values as the arguments of a scenario's calls. Each check raises a Lua error for a value of the wrong type; the
 * runtime validates the value itself. */
#pragma once

#include "testbench/frontends/lua/context.h"

void intern_names(struct scenario *scenario);

void check_argument_count(lua_State *lua, int max_count);
bool check_boolean(lua_State *lua, int index, const char *name);
int64_t check_integer(lua_State *lua, int index, const char *name);
/* For a number that only this front end uses. */
uint64_t check_range(lua_State *lua, int index, const char *name, int64_t min, int64_t max);
/* Returns the index of the argument in `choices`, which ends with null. */
unsigned check_choice(lua_State *lua, int index, const char *description, const char *const *choices);
enum pipe_id check_pipe(lua_State *lua, int index);
enum dtype check_dtype(lua_State *lua, int index);
/* For a type whose size this front end computes with. */
enum dtype check_addressable_dtype(lua_State *lua, int index);
enum binary_op check_atomic_operation(lua_State *lua, int index);
nw_address check_address(lua_State *lua, int index);
union element check_element(lua_State *lua, int index, enum dtype dtype);
void push_element(lua_State *lua, union element value, enum dtype dtype);
