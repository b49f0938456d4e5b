/* The calls of a program. Each reads its arguments, gives them to the runtime, and yields to the scalar pipe. */
#pragma once

#include "testbench/frontends/lua/options.h"

static constexpr char ARRAY_TYPE[] = "array";

/* One call while it runs. */
struct call {
    lua_State *lua;
    struct nw_core *core;
    nw_site site;
    enum opcode op;
};

/* A list of these ends with {}. */
struct syntax {
    enum nw_status (*issue)(const struct call *call);
    enum opcode op;
    int max_arguments;
    const char *name;                                /* if not the opcode's */
    int (*run_on_host)(lua_State *lua, enum opcode); /* what the call does outside a program, if anything */
};

/* Returns the outcomes that make the comparison true. */
unsigned check_relation(lua_State *lua, int index);

void register_reg_table(struct scenario *scenario);

extern const struct syntax fractal_syntax[];
extern const struct syntax copy_syntax[], fork_syntax[], matrix_syntax[], scalar_syntax[], sync_syntax[],
    vector_syntax[];
