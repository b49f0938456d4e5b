#include "testbench/frontends/lua/call_frames.h"

#include <string.h>

#include "testbench/frontends/lua/instructions.h"

constexpr int MAX_SEARCH_DEPTH = 4;
constexpr int MAX_SEARCHED_FIELDS = 64;
constexpr int MAX_OPERAND_INSTRUCTIONS = 16; /* between a load and its comparison */

/* Pushes the value that register `index` had at `pc`, where a local, an upvalue or a field of one supplied it and
 * still has it; otherwise nil. A sum gives its first term, which for an address is in the same buffer. */
static void push_register_origin(const struct lua_frame *frame, int pc, int index, int depth)
{
    lua_State *lua = frame->lua;
    int top = lua_gettop(lua);
    const char *local_name = depth ? lua_getlocal(lua, frame->debug, index + 1) : nullptr;
    if (local_name && *local_name != '(')
        return;
    lua_settop(lua, top);
    int writer = depth < MAX_SEARCH_DEPTH ? find_register_writer(frame->prototype, pc, index) : -1;
    struct lua_instruction instruction = decode_word(writer < 0 ? LOADNIL : frame->prototype->code[writer]);
    enum lua_opcode op = instruction.op;
    if (op == GETUPVAL || op == GETTABUP) {
        lua_getinfo(lua, "f", frame->debug);
        lua_getupvalue(lua, -1, instruction.b + 1);
    } else if (op == MOVE || op == GETFIELD || (op >= SELF && op <= ADD)) {
        push_register_origin(frame, writer, instruction.b, depth + 1);
    } else {
        lua_pushnil(lua);
    }
    if (op == GETTABUP || op == GETFIELD || op == SELF) {
        const char *key = op != SELF || instruction.k ? get_constant_name(frame->prototype, instruction.c) : nullptr;
        int table = lua_gettop(lua);
        lua_pushstring(lua, key);
        if (lua_istable(lua, table) && lua_rawget(lua, table) == LUA_TNIL && op == SELF &&
            luaL_getmetafield(lua, table, "__index") == LUA_TTABLE) {
            lua_pushstring(lua, key);
            lua_rawget(lua, -2);
        }
    }
    lua_copy(lua, -1, top + 1);
    lua_settop(lua, top + 1);
}

/* Whether the value on top is the function that issues `op`. */
static bool is_scalar_call(lua_State *lua, enum opcode op)
{
    int top = lua_gettop(lua);
    bool is_match = false;
    if (lua_iscfunction(lua, top) && lua_getupvalue(lua, top, 2))
        for (const struct syntax *syntax = scalar_syntax; syntax->issue; syntax++)
            is_match |= syntax->op == op && lua_touserdata(lua, -1) == syntax;
    lua_settop(lua, top);
    return is_match;
}

/* Whether the value on top is `ld`, an array, or a Lua function that refers to either. */
static bool can_load(lua_State *lua, int depth)
{
    const struct lua_prototype *prototype = get_prototype(lua, -1);
    if (!prototype)
        return luaL_testudata(lua, -1, ARRAY_TYPE) || is_scalar_call(lua, OP_LD);
    bool is_found = false;
    for (int i = 0; i < prototype->constant_count && !is_found; i++) {
        const char *name = get_constant_name(prototype, i);
        is_found = name && !strcmp(name, opcode_names[OP_LD]);
    }
    for (int i = 1; !is_found && depth < MAX_SEARCH_DEPTH && lua_getupvalue(lua, -1, i); i++, lua_pop(lua, 1))
        is_found = can_load(lua, depth + 1);
    return is_found;
}

bool can_load_on_chip(const struct lua_frame *frame, int pc)
{
    lua_State *lua = frame->lua;
    struct lua_instruction instruction = decode_word(frame->prototype->code[pc]);
    bool is_call = instruction.op == CALL || instruction.op == TAILCALL;
    if (!is_call && instruction.op != GETI && instruction.op != GETTABLE)
        return false;
    int top = lua_gettop(lua);
    push_register_origin(frame, pc, is_call ? instruction.a : instruction.b, !is_call);
    bool result = can_load(lua, 0);
    if (result && lua_iscfunction(lua, -1)) {
        push_register_origin(frame, pc, instruction.a + 1, 0);
        result = !lua_isinteger(lua, -1) || !nw_is_gm_address(get_scenario(lua)->runtime, lua_tointeger(lua, -1));
    }
    lua_settop(lua, top);
    return result;
}

static bool is_invalidation_name(const char *name)
{
    return name && (!strcmp(name, opcode_names[OP_DCCI]) || !strcmp(name, opcode_names[OP_DCI]));
}

static bool pop_may_invalidate(lua_State *lua, int depth);

static bool can_function_invalidate(lua_State *lua, const struct lua_prototype *prototype, int depth)
{
    int function = lua_gettop(lua);
    bool is_found = prototype->child_count;
    for (int i = 0; i < prototype->constant_count; i++)
        is_found |= is_invalidation_name(get_constant_name(prototype, i));
    const char *name;
    for (int upvalue = 1; !is_found && (name = lua_getupvalue(lua, function, upvalue)); upvalue++) {
        if (strcmp(name, "_ENV") != 0 || !lua_istable(lua, -1)) {
            is_found = pop_may_invalidate(lua, depth + 1);
            continue;
        }
        for (int i = 0; i < prototype->constant_count && !is_found; i++) {
            lua_pushstring(lua, get_constant_name(prototype, i));
            lua_rawget(lua, -2);
            is_found = pop_may_invalidate(lua, depth + 1);
        }
    }
    return is_found;
}

static bool can_table_invalidate(lua_State *lua, int depth)
{
    int table = lua_gettop(lua), field_count = 0;
    bool is_found = lua_getmetatable(lua, table) && pop_may_invalidate(lua, depth + 1);
    /* The result does not depend on the order of the keys. */
    for (lua_pushnil(lua); !is_found && lua_next(lua, table);)
        is_found = pop_may_invalidate(lua, depth + 1) || ++field_count > MAX_SEARCHED_FIELDS;
    return is_found;
}

/* Pops a value, and returns false only if no dcci or dci can be reached from it. */
static bool pop_may_invalidate(lua_State *lua, int depth)
{
    int top = lua_gettop(lua);
    const struct lua_prototype *prototype = get_prototype(lua, top);
    bool result;
    if (!prototype && !lua_istable(lua, top))
        result = lua_isthread(lua, top) || is_scalar_call(lua, OP_DCCI) || is_scalar_call(lua, OP_DCI);
    else if (depth == MAX_SEARCH_DEPTH)
        result = true;
    else
        result = prototype ? can_function_invalidate(lua, prototype, depth) : can_table_invalidate(lua, depth);
    lua_settop(lua, top - 1);
    return result;
}

bool can_invalidate_cache(const struct lua_frame *frame, struct code_range code)
{
    for (int pc = code.first; pc <= code.last; pc++) {
        struct lua_instruction instruction = decode_word(frame->prototype->code[pc]);
        enum lua_opcode op = instruction.op;
        if (op == CLOSURE || op == TFORCALL || op == VARARG ||
            (op == GETTABUP && is_invalidation_name(get_constant_name(frame->prototype, instruction.c))))
            return true;
        if (op == GETUPVAL || op == GETTABUP)
            push_register_origin(frame, pc + 1, instruction.a, 0);
        else if (op == MOVE || (op >= GETTABLE && op <= GETFIELD) || op == SELF)
            push_register_origin(frame, pc, instruction.b, 1);
        else
            continue;
        if (pop_may_invalidate(frame->lua, 0))
            return true;
    }
    return false;
}

/* Whether the value on top is the function at `target`, or reaches it through the upvalues of functions. */
static bool can_reach_function(lua_State *lua, int target, int depth)
{
    bool is_found = lua_rawequal(lua, -1, target);
    for (int i = 1; !is_found && depth < MAX_SEARCH_DEPTH && get_prototype(lua, -1) && lua_getupvalue(lua, -1, i);
         i++, lua_pop(lua, 1))
        is_found = can_reach_function(lua, target, depth + 1);
    return is_found;
}

int find_recursive_call(const struct lua_frame *frame)
{
    lua_State *lua = frame->lua;
    lua_getinfo(lua, "f", frame->debug);
    int function = lua_gettop(lua), call = -1;
    for (int pc = frame->pc + 1; pc < frame->prototype->instruction_count; pc++) {
        struct lua_instruction instruction = decode_word(frame->prototype->code[pc]);
        if (instruction.op != CALL && instruction.op != TAILCALL)
            continue;
        push_register_origin(frame, pc, instruction.a, 0);
        call = can_reach_function(lua, function, 0) ? pc : call;
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return call;
}

/* Whether register `index` is a variable that outlives the test at `pc` and its jump. */
static bool is_live_after_test(const struct lua_prototype *prototype, int pc, int index)
{
    for (const struct lua_local *local = prototype->locals; local < prototype->locals + prototype->local_count; local++)
        if (local->first_pc <= pc && pc < local->end_pc && !index--)
            return local->end_pc > pc + 2;
    return false;
}

/* Evaluates register `index` as it will be at `pc`. It is a variable, or computed after the frame's instruction. */
static bool evaluate_integer(const struct lua_frame *frame, int pc, int index, int64_t *value)
{
    int writer = find_register_writer(frame->prototype, pc, index);
    uint32_t word = writer > frame->pc ? frame->prototype->code[writer] : MOVE;
    struct lua_instruction instruction = decode_word(word);
    enum lua_opcode op = instruction.op;
    if (op == LOADI || op == LOADK) {
        *value = (int64_t)(word >> 15) - WIDE_OPERAND_BIAS;
        return op == LOADI || get_integer_constant(frame->prototype, (int)(word >> 15), value);
    }
    if (op < ADDI) {
        push_register_origin(frame, pc, index, writer <= frame->pc);
        bool is_integer = lua_isinteger(frame->lua, -1);
        *value = lua_tointeger(frame->lua, -1);
        lua_pop(frame->lua, 1);
        return is_integer;
    }
    int64_t a, b = instruction.c - OPERAND_BIAS;
    if (!evaluate_integer(frame, writer, instruction.b, &a) ||
        !(op == ADDI || (op <= MULK && get_integer_constant(frame->prototype, instruction.c, &b)) ||
          (op >= ADD && op <= MUL && evaluate_integer(frame, writer, instruction.c, &b))))
        return false;
    return !(op == MULK || op == MUL   ? __builtin_mul_overflow(a, b, value)
             : op == SUBK || op == SUB ? __builtin_sub_overflow(a, b, value)
                                       : __builtin_add_overflow(a, b, value));
}

void find_poll_threshold(const struct lua_frame *frame, struct poll_loop *loop)
{
    const struct lua_prototype *prototype = frame->prototype;
    int result = decode_word(prototype->code[frame->pc]).a, pc = frame->pc + 1;
    struct lua_instruction test = decode_word(prototype->code[pc]);
    for (; test.op < JMP && pc < frame->pc + MAX_OPERAND_INSTRUCTIONS; test = decode_word(prototype->code[++pc]))
        if ((test.a <= result || (test.b == result && (test.op == MOVE || test.op >= ADDI))) &&
            (test.op < MMBIN || test.op >= UNM))
            return;
    bool has_registers = test.op <= LE, is_left = test.a == result;
    if (test.op < EQ || test.op > GEI || !(is_left || (has_registers && test.b == result)) ||
        is_live_after_test(prototype, pc, result))
        return;
    int64_t operand = test.b - OPERAND_BIAS;
    if ((has_registers && !evaluate_integer(frame, pc, is_left ? test.b : test.a, &operand)) ||
        (test.op == EQK && !get_integer_constant(prototype, test.b, &operand)) || operand == INT64_MAX)
        return;
    loop->has_threshold = true;
    loop->is_equality = test.op == EQ || test.op == EQK || test.op == EQI;
    loop->threshold = operand + (test.op == LEI || test.op == GTI || test.op == (is_left ? LE : LT));
}
