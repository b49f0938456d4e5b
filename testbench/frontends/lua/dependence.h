/* Which decisions of a Lua function depend on the result of one of its instructions. */
#pragma once

#include "testbench/frontends/lua/bytecode.h"

enum dependence {
    DEPENDENCE_NONE,
    DEPENDENCE_RESULT,    /* the function's result, and no loop's exit */
    DEPENDENCE_LOOP_EXIT, /* the exit of a loop that repeats the instruction */
};

/* Instructions `first` to `last`, inclusive. */
struct code_range {
    int first, last;
};

struct dependence_query {
    int source;               /* the instruction whose result is followed, through data and control */
    int member;               /* only a loop that contains this instruction counts */
    int recursive_call;       /* a call that repeats the function, and so closes a loop; or -1 */
    uint64_t address_sources; /* a loop that advances one of these registers is a scan, and does not count */
    bool is_direct_read;      /* `source` is the load itself, and no helper that might return its argument */
};

struct dependence_result {
    enum dependence dependence;
    struct code_range loop; /* for DEPENDENCE_LOOP_EXIT, the union of those loops */
};

struct dependence_result find_dependence(const struct lua_prototype *prototype, struct dependence_query query);
/* A bit for each register of which the address that the instruction at `pc` reads is an affine function. For a call,
 * `arguments` has a bit for each argument that is part of the address. */
uint64_t find_address_sources(const struct lua_prototype *prototype, int pc, uint64_t arguments);
/* The union of the loops that contain `pc`, or else only `pc`. */
struct code_range find_outermost_loop(const struct lua_prototype *prototype, int pc);
/* The nearest instruction before `pc` that writes `target_register`, or -1. */
int find_register_writer(const struct lua_prototype *prototype, int pc, int target_register);
