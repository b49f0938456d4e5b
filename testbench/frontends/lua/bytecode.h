/* The instructions, functions and call frames of Lua 5.4, which its headers do not show. Every release of 5.4 has
 * these layouts. */
#pragma once

#include <lua.h>
#include <stdint.h>

static_assert(LUA_VERSION_NUM == 504, "this file knows the instructions and call frames of Lua 5.4");

// clang-format off
enum lua_opcode {
    MOVE, LOADI, LOADK = 3, LFALSESKIP = 6, LOADNIL = 8, GETUPVAL, SETUPVAL, GETTABUP, GETTABLE, GETI, GETFIELD,
    SETTABUP, SETTABLE, SETI, SETFIELD, NEWTABLE, SELF, ADDI, ADDK, SUBK, MULK, SHLI = 33, ADD, SUB, MUL,
    SHL = 44, SHR, MMBIN, UNM = 49, NOT = 51, LEN, CONCAT,
    JMP = 56, EQ, LT, LE, EQK, EQI, LTI, LEI, GTI, GEI, TEST, TESTSET, CALL, TAILCALL, RETURN, RETURN0, RETURN1,
    FORLOOP, FORPREP, TFORPREP, TFORCALL, TFORLOOP, SETLIST, CLOSURE, VARARG,
};
// clang-format on

/* What a signed operand of 8 bits, and one of 17, has added to it. */
constexpr int OPERAND_BIAS = 127;
constexpr int WIDE_OPERAND_BIAS = 65535;

struct lua_instruction {
    enum lua_opcode op;
    uint8_t a, b, c;
    bool k; /* in a store: `c` is a constant */
};

static inline struct lua_instruction decode_word(uint32_t word)
{
    return (struct lua_instruction){word & 0x7f, (uint8_t)(word >> 7), (uint8_t)(word >> 16), (uint8_t)(word >> 24),
                                    word >> 15 & 1};
}

static inline bool is_return(enum lua_opcode op)
{
    return op >= RETURN && op <= RETURN1;
}

/* The start of a TString. */
struct lua_string {
    void *next;
    uint8_t type, marks, extra, length;
    unsigned hash;
    void *chain;
    char text[];
};

/* A TValue. */
struct lua_value {
    const void *object;
    uint8_t type;
};

/* A LocVar. */
struct lua_local {
    const struct lua_string *name;
    int first_pc, end_pc;
};

/* The start of a Proto. */
struct lua_prototype {
    void *next;
    uint8_t type, marks, parameter_count, is_vararg, register_count;
    int upvalue_count, constant_count, instruction_count, line_delta_count, child_count, local_count,
        absolute_line_count;
    int first_line, last_line;
    const struct lua_value *constants;
    const uint32_t *code;
    const void *children, *upvalues, *line_deltas, *absolute_lines;
    const struct lua_local *locals;
    const struct lua_string *source; /* '@' and the path */
};

/* The start of an LClosure. */
struct lua_closure {
    void *next;
    uint8_t type, marks, upvalue_count;
    void *gray_list;
    const struct lua_prototype *prototype;
};

/* The start of a CallInfo. The outermost has no `previous`, and no function. */
struct call_frame {
    const struct lua_value *function;
    void *top;
    struct call_frame *previous, *next;
    const uint32_t *next_instruction;
};

/* Null unless the value at `index` is a Lua function. */
static inline const struct lua_prototype *get_prototype(lua_State *lua, int index)
{
    return lua_isfunction(lua, index) && !lua_iscfunction(lua, index)
               ? ((const struct lua_closure *)lua_topointer(lua, index))->prototype
               : nullptr;
}

/* Null for the frame of a C function. */
static inline const struct lua_prototype *get_frame_prototype(const struct call_frame *frame)
{
    constexpr uint8_t LUA_CLOSURE_TAG = LUA_TFUNCTION | 1 << 6;
    return frame->function->type == LUA_CLOSURE_TAG ? ((const struct lua_closure *)frame->function->object)->prototype
                                                    : nullptr;
}

/* Requires the frame of a Lua function. */
static inline int get_frame_pc(const struct call_frame *frame)
{
    return (int)(frame->next_instruction - ((const struct lua_closure *)frame->function->object)->prototype->code) - 1;
}

static inline bool get_integer_constant(const struct lua_prototype *prototype, int index, int64_t *value)
{
    *value = (int64_t)(intptr_t)prototype->constants[index].object;
    return prototype->constants[index].type == LUA_TNUMBER;
}

/* Null unless the constant is a short string. */
static inline const char *get_constant_name(const struct lua_prototype *prototype, int index)
{
    constexpr uint8_t SHORT_STRING_TAG = LUA_TSTRING | 1 << 6;
    const struct lua_value *constant = &prototype->constants[index];
    return constant->type == SHORT_STRING_TAG ? ((const struct lua_string *)constant->object)->text : nullptr;
}
