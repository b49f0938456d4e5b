/* Detects polls: reads in a loop whose exit depends on them. Call from the C function that issues the read. */
#pragma once

#include "testbench/frontends/lua/context.h"

/* Sets `is_poll` and `poll_loop`, for ld and atom. */
void describe_poll(lua_State *lua, struct nw_access *access);
/* For a copy from `source`. It polls if it reads GM in a loop whose exit depends on a load from on-chip memory. */
bool is_polling_copy(lua_State *lua, nw_address source);
