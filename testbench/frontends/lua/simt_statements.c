/* Branches, loops and variables in a kernel. Each body is a Lua function, which runs once. */
#include "testbench/frontends/lua/simt.h"

#define VARIABLES_TYPE "variables"

void open_block(lua_State *lua, const char *name, bool is_loop)
{
    struct scenario *scenario = get_scenario(lua);
    struct recorder *recorder = scenario->recorder;
    struct block block = recorder->blocks.count ? *get_innermost_block(recorder) : (struct block){};
    block.serial = nw_sandbox_reserve_serial(scenario->sandbox);
    block.name = name;
    block.is_in_loop |= is_loop;
    nw_push(&recorder->blocks, block);
}

static void check_body(lua_State *lua, int index, const char *call)
{
    if (lua_type(lua, index) != LUA_TFUNCTION)
        luaL_argerror(lua, index, lua_pushfstring(lua, "%s takes its body as function() ... end", call));
    check_no_return(lua, index, call);
}

/* Calls it with the arguments that are on top of the stack, and closes its block with `end`. */
static void record_body(lua_State *lua, int index, int arguments, enum simt_op end)
{
    lua_pushvalue(lua, index);
    lua_insert(lua, -1 - arguments);
    lua_call(lua, arguments, 0);
    get_scenario(lua)->recorder->blocks.count--;
    emit_step(lua, (struct simt_step){.op = end}, nullptr, 0);
}

static int call_if(lua_State *lua)
{
    check_recording(lua, "if_");
    check_argument_count(lua, 3);
    int last = lua_isnoneornil(lua, 3) ? 2 : 3;
    struct term condition = check_condition_term(lua, 1, "if_");
    emit_step(lua, (struct simt_step){.op = SIMT_IF}, &condition, 1);
    for (int body = 2; body <= last; body++) {
        check_body(lua, body, "if_");
        open_block(lua, "if_", false);
        record_body(lua, body, 0, body < last ? SIMT_ELSE : SIMT_END_IF);
    }
    return 0;
}

static int call_while(lua_State *lua)
{
    check_recording(lua, "while_");
    check_argument_count(lua, 2);
    luaL_argcheck(lua, lua_isfunction(lua, 1), 1,
                  "each iteration tests the condition anew, so write it as function() return ... end");
    check_body(lua, 2, "while_");
    emit_step(lua, (struct simt_step){.op = SIMT_LOOP}, nullptr, 0);
    open_block(lua, "while_", true);
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    struct term condition = check_condition_term(lua, lua_gettop(lua), "while_");
    emit_step(lua, (struct simt_step){.op = SIMT_WHILE}, &condition, 1);
    record_body(lua, 2, 0, SIMT_REPEAT);
    return 0;
}

/* A loop that is the same for every thread counts in an S register, while there is one. */
static int call_for(lua_State *lua)
{
    struct recorder *recorder = check_recording(lua, "for_");
    check_argument_count(lua, 4);
    if (lua_gettop(lua) == 3) {
        lua_pushinteger(lua, 1);
        lua_insert(lua, 3);
    }
    struct term limits[] = {check_integer_term(lua, 1, "the first index"), check_integer_term(lua, 2, "the last index"),
                            check_integer_term(lua, 3, "the step")};
    check_body(lua, 4, "for_");
    struct term index = {.dtype = unify_types(lua, limits, 3),
                         .is_uniform = limits[0].is_uniform && limits[1].is_uniform && limits[2].is_uniform};
    bool has_counter = index.is_uniform && get_innermost_block(recorder)->counter_count < SIMT_LOOP_COUNTERS;
    index.operand = add_value(lua, has_counter ? (struct simt_value){} : make_value(index.dtype));
    emit_step(lua, (struct simt_step){.op = SIMT_LOOP}, nullptr, 0);
    emit_step(lua, (struct simt_step){SIMT_COUNT, index.dtype, .mode = has_counter, .to = index.operand}, limits, 3);
    open_block(lua, "for_", true);
    get_innermost_block(recorder)->counter_count += has_counter;
    record_body(lua, 4, push_term(lua, index), SIMT_REPEAT);
    return 0;
}

static int call_jump(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    if (!get_innermost_block(check_recording(lua, call->name))->is_in_loop && call->op != SIMT_RETURN)
        return luaL_error(lua, "%s belongs in the body of for_ or while_", call->name);
    check_argument_count(lua, 0);
    emit_step(lua, (struct simt_step){.op = call->op}, nullptr, 0);
    return 0;
}

static void emit_assignment(lua_State *lua, struct term variable, struct term value)
{
    emit_step(lua, (struct simt_step){SIMT_MOVE, variable.dtype, .is_masked = true, .to = variable.operand}, &value, 1);
}

/* Its user value is a table of a thread value for each variable, which only this file sees. */
static int call_variables(lua_State *lua)
{
    check_recording(lua, "variables");
    check_argument_count(lua, 1);
    luaL_argcheck(lua, lua_istable(lua, 1), 1, "write their first values, as in variables { sum = 0.0, count = 0 }");
    lua_Integer count = nw_sandbox_push_keys(lua, 1);
    lua_newuserdatauv(lua, 0, 1);
    luaL_setmetatable(lua, VARIABLES_TYPE);
    lua_newtable(lua);
    for (lua_Integer i = 1; i <= count; i++) {
        lua_rawgeti(lua, 2, i);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, 1);
        struct term first = check_term(lua, lua_gettop(lua));
        lua_pop(lua, 1);
        if (first.is_literal)
            unify_types(lua, &first, 1);
        struct simt_value value = {make_value(first.dtype).register_count, .is_variable = true};
        struct term variable = {add_value(lua, value), first.dtype, .is_condition = first.is_condition};
        emit_assignment(lua, variable, first);
        push_term(lua, variable);
        lua_rawset(lua, 4);
    }
    lua_setiuservalue(lua, 3, 1);
    return 1;
}

static struct term check_variable(lua_State *lua)
{
    lua_getiuservalue(lua, 1, 1);
    lua_replace(lua, 1);
    if (luaL_testudata(lua, 2, VALUE_TYPE))
        luaL_error(lua, "variables are registers, which a thread value cannot index. Use shared memory, or where()");
    lua_pushvalue(lua, 2);
    if (lua_rawget(lua, 1) == LUA_TNIL)
        raise_missing_field(lua, "this set of variables");
    return check_term(lua, lua_gettop(lua));
}

/* It gives a copy, which a later assignment does not change. */
static int read_variable(lua_State *lua)
{
    struct term variable = check_variable(lua);
    struct term copy = emit_value(lua, (struct simt_step){.op = SIMT_MOVE, .dtype = variable.dtype}, &variable, 1);
    copy.is_condition = variable.is_condition;
    return push_term(lua, copy);
}

static int write_variable(lua_State *lua)
{
    struct term variable = check_variable(lua);
    emit_assignment(lua, variable,
                    variable.is_condition ? check_condition_term(lua, 3, "this variable")
                                          : convert_for_assignment(lua, check_number_term(lua, 3), variable.dtype));
    return 0;
}

void register_statement_calls(struct scenario *scenario)
{
    static const struct kernel_call statements[] = {
        {"if_", call_if, 0, 0},
        {"while_", call_while, 0, 0},
        {"for_", call_for, 0, 0},
        {"break_", call_jump, SIMT_BREAK, 0},
        {"continue_", call_jump, SIMT_CONTINUE, 0},
        {"return_", call_jump, SIMT_RETURN, 0},
        {"variables", call_variables, 0, 0},
        {},
    };
    static const struct kernel_call fields[] = {
        {"__index", read_variable, 0, 0}, {"__newindex", write_variable, 0, 0}, {}};
    register_kernel_globals(scenario, statements);
    register_kernel_type(scenario, VARIABLES_TYPE, fields);
    lua_pop(scenario->sandbox->lua, 1);
}
