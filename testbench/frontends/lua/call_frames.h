/* What the registers of a running Lua function hold, or will hold, as far as its bytecode and variables tell. */
#pragma once

#include "model/protocol/isa.h"
#include "testbench/frontends/lua/dependence.h"

/* A frame that runs a Lua function. */
struct lua_frame {
    lua_State *lua;
    lua_Debug *debug;
    const struct lua_prototype *prototype;
    int pc;
};

/* Whether the instruction at `pc` may be a load from on-chip memory, or a call of a helper that makes one. */
bool can_load_on_chip(const struct lua_frame *frame, int pc);
/* False only if nothing that `code` refers to can issue a dcci or a dci. */
bool can_invalidate_cache(const struct lua_frame *frame, struct code_range code);
/* The last call after the frame's instruction that leads back to the frame's function, or -1. */
int find_recursive_call(const struct lua_frame *frame);
/* Sets the threshold of `loop`, if the result of the frame's instruction is used only in one comparison. */
void find_poll_threshold(const struct lua_frame *frame, struct poll_loop *loop);
