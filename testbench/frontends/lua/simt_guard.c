/* A kernel's function runs once, for all threads, so Lua must decide nothing by a thread value and must not
 * change what outlives a branch, a loop or the kernel. `if v`, `v == 0` and an assignment call no metamethod.
 * So a hook looks at each of Lua's instructions before it runs, and at each call. */
#include <string.h>

#include "testbench/frontends/lua/bytecode.h"
#include "testbench/frontends/lua/simt.h"

/* What a kernel may do with a C function. */
#define ROLES "roles of functions in a kernel"
enum role { ROLE_PURE, ROLE_TAKES_VALUES, ROLE_CHANGES_TABLE, ROLE_ONCE };

struct guard {
    lua_State *lua;
    lua_Debug *event;
    struct recorder *recorder;
};

/* At the line that is running, which for a C function is its caller's. */
static void raise_guard_error(const struct guard *guard, const char *message)
{
    luaL_where(guard->lua, guard->event->event != LUA_HOOKCOUNT);
    lua_pushstring(guard->lua, message);
    lua_concat(guard->lua, 2);
    lua_error(guard->lua);
}

/* A register of a Lua function, or an argument of a C function, from 0. */
static bool push_register(const struct guard *guard, int index)
{
    return lua_getlocal(guard->lua, guard->event, index + 1);
}

static bool is_thread_value(const struct guard *guard, int index)
{
    if (!push_register(guard, index))
        return false;
    bool is_value = luaL_testudata(guard->lua, -1, VALUE_TYPE);
    lua_pop(guard->lua, 1);
    return is_value;
}

static void raise_assignment_error(const struct guard *guard, const char *description)
{
    const char *block = get_innermost_block(guard->recorder)->name;
    raise_guard_error(
        guard,
        guard->recorder->blocks.count == 1
            ? lua_pushfstring(guard->lua,
                              "%s is from outside the kernel, whose Lua runs once and not in each thread. Make it "
                              "local to the kernel; to give a result, store it through a pointer",
                              description)
            : lua_pushfstring(guard->lua,
                              "%s is from outside this %s, whose Lua runs once, whichever threads take it and "
                              "however often. Declare local my = variables { v = 0 } before the %s, and assign to my.v",
                              description, block, block));
}

/* The value on top is about to have a field set. */
static void check_table_write(const struct guard *guard)
{
    if (lua_istable(guard->lua, -1) &&
        nw_sandbox_get_serial(guard->lua, -1) < get_innermost_block(guard->recorder)->serial)
        raise_assignment_error(guard, "the table or global that this changes");
}

/* A variable is older than a block if any closure that shares it is. */
static void record_upvalues(const struct guard *guard)
{
    lua_State *lua = guard->lua;
    int function = lua_gettop(lua), serials = function + 1;
    lua_Integer serial = (lua_Integer)nw_sandbox_get_serial(lua, function);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, guard->recorder->upvalue_serials);
    lua_pushvalue(lua, function);
    lua_rawseti(lua, serials, serial); /* so that no later upvalue takes the place of one of these */
    const void *upvalue;
    for (int i = 1; (upvalue = lua_upvalueid(lua, function, i)); i++, lua_pop(lua, 1)) {
        if (lua_rawgetp(lua, serials, upvalue) == LUA_TNIL || lua_tointeger(lua, -1) > serial) {
            lua_pushinteger(lua, serial);
            lua_rawsetp(lua, serials, upvalue);
        }
    }
}

static void check_upvalue(const struct guard *guard, int index)
{
    lua_State *lua = guard->lua;
    lua_getinfo(lua, "f", guard->event);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, guard->recorder->upvalue_serials);
    lua_rawgetp(lua, -1, lua_upvalueid(lua, -2, index + 1));
    if ((uint64_t)lua_tointeger(lua, -1) < get_innermost_block(guard->recorder)->serial)
        raise_assignment_error(guard, lua_pushfstring(lua, "'%s'", lua_getupvalue(lua, -3, index + 1)));
}

/* Leaves what is indexed on the stack. */
static void check_indexing(const struct guard *guard, int indexed, bool by_thread_value)
{
    push_register(guard, indexed);
    if (lua_isinteger(guard->lua, -1))
        raise_guard_error(
            guard, "this indexes a number. If it is an address, write local p = pointer(address, \"f32\"), and p[i]");
    if (by_thread_value && !lua_isuserdata(guard->lua, -1) && !lua_isnil(guard->lua, -1))
        raise_guard_error(guard,
                          "a thread value cannot index a Lua table. Put the table in memory, with gm() and fill(), and "
                          "index a pointer to it");
}

/* Whether the instruction is a test, a comparison or the start of a `for`, and has a thread value. */
static bool decides_by_thread_value(const struct guard *guard, struct lua_instruction instruction)
{
    if (instruction.op == NOT || instruction.op == TESTSET)
        return is_thread_value(guard, instruction.b);
    if (instruction.op == FORPREP)
        return is_thread_value(guard, instruction.a) || is_thread_value(guard, instruction.a + 1) ||
               is_thread_value(guard, instruction.a + 2);
    return instruction.op >= EQ && instruction.op <= TEST &&
           (is_thread_value(guard, instruction.a) || (instruction.op <= LE && is_thread_value(guard, instruction.b)));
}

static const char *get_suggested_fix(struct lua_instruction instruction)
{
    if (instruction.op == FORPREP)
        return "Lua's for cannot count with a thread value. Write for_(first, last, step, function(i) ... end)";
    if (instruction.op == EQ || instruction.op == EQK || instruction.op == EQI)
        return "Lua's == and ~= would give one answer for all threads. Write a:eq(b) or a:ne(b), and branch with if_";
    if (instruction.op >= LT && instruction.op <= GEI)
        return "Lua's <, <=, > and >= would give one answer for all threads. Write a:lt(b), a:le(b), a:gt(b) or "
               "a:ge(b), "
               "and branch with if_";
    return "Lua's if, while, until, and, or and not take any thread value as true. Write if_(condition, function() ... "
           "end), while_ or where(condition, a, b), and join conditions with &, | and ~";
}

static void check_instruction(const struct guard *guard)
{
    struct lua_instruction instruction =
        decode_word(((const struct call_frame *)guard->event->i_ci)->next_instruction[-1]);
    if (instruction.op == SETUPVAL) {
        check_upvalue(guard, instruction.b);
    } else if (instruction.op == GETTABLE || instruction.op == GETI) {
        check_indexing(guard, instruction.b, instruction.op == GETTABLE && is_thread_value(guard, instruction.c));
    } else if (instruction.op == SETTABUP) {
        lua_getinfo(guard->lua, "f", guard->event);
        lua_getupvalue(guard->lua, -1, instruction.a + 1);
        check_table_write(guard);
    } else if (instruction.op >= SETTABLE && instruction.op <= SETFIELD) {
        check_indexing(guard, instruction.a, instruction.op == SETTABLE && is_thread_value(guard, instruction.b));
        check_table_write(guard);
    } else if (decides_by_thread_value(guard, instruction)) {
        raise_guard_error(guard, get_suggested_fix(instruction));
    }
}

/* The scenario's own calls act on the host or in a program. Its metamethods, such as that of `hw`, only read. */
static bool is_scenario_call(const struct guard *guard, int function)
{
    return lua_getupvalue(guard->lua, function, 1) && lua_islightuserdata(guard->lua, -1) &&
           strcmp(guard->event->namewhat, "metamethod") != 0;
}

static void check_call(const struct guard *guard)
{
    lua_State *lua = guard->lua;
    lua_getinfo(lua, "nf", guard->event);
    if (!lua_iscfunction(lua, -1)) {
        record_upvalues(guard);
        return;
    }
    int function = lua_gettop(lua);
    const char *name = guard->event->name ? guard->event->name : "this function";
    lua_getfield(lua, LUA_REGISTRYINDEX, ROLES);
    lua_pushvalue(lua, function);
    lua_rawget(lua, -2);
    enum role role = (enum role)lua_tointeger(lua, -1);
    if (role == ROLE_CHANGES_TABLE && push_register(guard, 0))
        check_table_write(guard);
    if (role == ROLE_ONCE || (role == ROLE_PURE && is_scenario_call(guard, function)))
        raise_guard_error(
            guard, lua_pushfstring(lua,
                                   "%s would run once, while the kernel is recorded, and not in each thread. Call "
                                   "it outside the kernel; a thread reaches memory through pointers",
                                   name));
    lua_settop(lua, function - 1);
    for (int argument = 0; role == ROLE_PURE && argument < function - 1; argument++)
        if (is_thread_value(guard, argument))
            raise_guard_error(guard,
                              lua_pushfstring(lua,
                                              "%s cannot take a thread value, which has no number until the kernel "
                                              "runs. Use its methods, such as v:sqrt() or a:max(b), or store it",
                                              name));
}

static void run_guard_hook(lua_State *lua, lua_Debug *event)
{
    struct scenario *scenario = nw_sandbox_get(lua)->options.context;
    struct guard guard = {lua, event, scenario->recorder};
    if (event->event != LUA_HOOKCOUNT) {
        check_call(&guard);
        return;
    }
    if (++guard.recorder->step_count == guard.recorder->outer_count) {
        guard.recorder->step_count = 0;
        guard.recorder->outer_hook(lua, event);
    }
    check_instruction(&guard);
}

void begin_guard(lua_State *lua, struct recorder *recorder)
{
    lua_newtable(lua);
    recorder->upvalue_serials = luaL_ref(lua, LUA_REGISTRYINDEX);
    recorder->outer_hook = lua_gethook(lua);
    recorder->outer_count = lua_gethookcount(lua);
    lua_sethook(lua, run_guard_hook, LUA_MASKCOUNT | LUA_MASKCALL, 1);
}

void end_guard(lua_State *lua, const struct recorder *recorder)
{
    if (lua_gethook(lua) == run_guard_hook) /* else the sandbox has stopped the script */
        lua_sethook(lua, recorder->outer_hook, LUA_MASKCOUNT, recorder->outer_count);
    luaL_unref(lua, LUA_REGISTRYINDEX, recorder->upvalue_serials);
}

/* Of the function on top. The compiler ends every Lua function with one. */
static size_t count_returns(lua_State *lua)
{
    const struct lua_prototype *prototype = get_prototype(lua, -1);
    size_t count = 0;
    for (int pc = 0; prototype && pc < prototype->instruction_count; pc++)
        count += is_return(decode_word(prototype->code[pc]).op);
    return count;
}

void check_no_return(lua_State *lua, int index, const char *call)
{
    lua_pushvalue(lua, index);
    if (count_returns(lua) > 1)
        luaL_error(lua,
                   "Lua's return would leave only the body of this %s. Write return_() to end the thread, or "
                   "break_() or continue_(); to give a value, assign to one of your variables { ... }",
                   call);
    lua_pop(lua, 1);
}

/* For the function on top. */
static void set_role(lua_State *lua, enum role role)
{
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, ROLES);
    lua_pushvalue(lua, -2);
    lua_pushinteger(lua, role);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
}

void register_kernel_calls(struct scenario *scenario, const struct kernel_call *calls)
{
    lua_State *lua = scenario->sandbox->lua;
    for (; calls->name; calls++) {
        lua_pushlightuserdata(lua, scenario);
        lua_pushlightuserdata(lua, (void *)calls);
        lua_pushcclosure(lua, calls->function, 2);
        set_role(lua, ROLE_TAKES_VALUES);
        lua_setfield(lua, -2, calls->name);
    }
}

void register_kernel_globals(struct scenario *scenario, const struct kernel_call *calls)
{
    lua_pushglobaltable(scenario->sandbox->lua);
    register_kernel_calls(scenario, calls);
    lua_pop(scenario->sandbox->lua, 1);
}

void register_kernel_type(struct scenario *scenario, const char *type, const struct kernel_call *calls)
{
    push_private_metatable(scenario->sandbox->lua, type);
    register_kernel_calls(scenario, calls);
}

void register_guard_roles(struct scenario *scenario)
{
    static const struct {
        const char *library, *name;
        enum role role;
    } library_roles[] = {
        {"_G", "type", ROLE_TAKES_VALUES},
        {"_G", "select", ROLE_TAKES_VALUES},
        {"table", "pack", ROLE_TAKES_VALUES},
        {"table", "insert", ROLE_CHANGES_TABLE},
        {"table", "remove", ROLE_CHANGES_TABLE},
        {"table", "sort", ROLE_CHANGES_TABLE},
        {"_G", "rawset", ROLE_CHANGES_TABLE},
        {"_G", "setmetatable", ROLE_CHANGES_TABLE},
        {"math", "random", ROLE_ONCE},
        {"_G", "pcall", ROLE_ONCE},
        {"_G", "xpcall", ROLE_ONCE},
    };
    lua_State *lua = scenario->sandbox->lua;
    for (size_t i = 0; i < NW_LENGTH(library_roles); i++) {
        lua_getglobal(lua, library_roles[i].library);
        lua_getfield(lua, -1, library_roles[i].name);
        set_role(lua, library_roles[i].role);
        lua_pop(lua, 2);
    }
}
