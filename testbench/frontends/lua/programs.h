/* A task's Lua functions as the runtime's programs. Each core resumes its own coroutine for each instruction. */
#pragma once

#include "testbench/frontends/lua/context.h"

/* The context of a task. Lua owns it, and the registry holds it until the task is done. Its user values are its
 * functions, by 1 + the kind of core. */
struct lua_task {
    struct scenario *scenario;
    struct nw_task *handle;
    int reference;
    nw_site site;
};

/* Gives the task on top of the stack the function for `kind` that `table` has, if any. The program's name lasts as
 * long as the stack's new values, which are left below the task. */
struct nw_program read_program(lua_State *lua, int table, enum core_kind kind);
