#pragma once

#include "testbench/frontends/lua/context.h"

/* An nw_program's `hash_state`, for a suspended coroutine. */
uint64_t hash_coroutine(lua_State *thread, lua_State *host, bool is_complete);
