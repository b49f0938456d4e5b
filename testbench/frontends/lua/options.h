/* The tables of options that a scenario's calls take. Each is traversed once, whatever is then asked of it. */
#pragma once

#include "testbench/frontends/lua/arguments.h"

/* The list of those that a call takes. */
#define OPTIONS(...) ((const enum option[]){__VA_ARGS__, NO_OPTION})

/* Their values stay on the stack. */
struct options {
    lua_State *lua;
    int table;
    uint8_t indexes[OPTION_COUNT]; /* on the stack; 0 for an option that is absent */
};

/* Each raises a Lua error for an option of the wrong name or type. */

/* Of the table at an index. */
struct options read_options(lua_State *lua, int table, const enum option *known);
/* Of an optional table, which is the last argument. */
struct options check_options(lua_State *lua, int table, const enum option *known);

static inline struct nw_option get_integer_option(const struct options *options, enum option option)
{
    int index = options->indexes[option];
    return (struct nw_option){index ? check_integer(options->lua, index, option_names[option]) : 0, index};
}

static inline bool get_boolean_option(const struct options *options, enum option option, bool default_value)
{
    int index = options->indexes[option];
    return index ? check_boolean(options->lua, index, option_names[option]) : default_value;
}

/* 0 unless the option is a list. */
size_t get_option_length(const struct options *options, enum option option);
