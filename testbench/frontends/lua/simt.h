/* What the files that record a SIMT kernel share. simt() runs the kernel's function once, and each operation on a
 * thread value adds a warp instruction instead of computing anything. */
#pragma once

#include "testbench/frontends/lua/arguments.h"
#include "testbench/runtime/simt_builder.h"

#define POINTER_TYPE "pointer"

#define VALUE_TYPE "per-thread" /* Lua's own errors add "value" */

/* The kernel itself, or the body of a branch or loop in it. */
struct block {
    uint64_t serial; /* From the sandbox, when the block was opened. */
    const char *name;
    bool is_in_loop;
    unsigned counter_count; /* S registers that it and the loops around it count in */
};

struct recorder {
    struct nw_simt_builder *builder;
    NW_VEC(struct block) blocks; /* those that are open, from the outermost */

    /* The guard's. */
    int upvalue_serials; /* A reference to a table that maps each upvalue to the serial number of its oldest closure. */
    lua_Hook outer_hook;
    int outer_count, step_count;
};

static inline struct block *get_innermost_block(const struct recorder *recorder)
{
    return &recorder->blocks.at[recorder->blocks.count - 1];
}

/* An operand while recording. */
struct term {
    struct simt_operand operand;
    enum dtype dtype;
    bool is_condition; /* 0 or 1, as a u8 */
    bool is_uniform;   /* the same in every thread */
    bool is_literal;   /* a Lua number, of type i64 or f32 until it meets another. It has only a `value` */
    union element value;
};

static inline struct term make_literal(int64_t whole)
{
    return (struct term){.dtype = DTYPE_I64, .is_uniform = true, .is_literal = true, .value.integer = whole};
}

/* The block that made a Lua object, outside which it means nothing. */
struct scope {
    uint64_t serial;
    size_t depth;
};

/* simt_terms.c */

/* Refuses `what` outside simt(). */
struct recorder *check_recording(lua_State *lua, const char *description);
struct scope get_current_scope(lua_State *lua);
void check_scope(lua_State *lua, struct scope scope);

int push_term(lua_State *lua, struct term term);
/* A thread value, a number or a boolean. */
struct term check_term(lua_State *lua, int index);
struct term check_number_term(lua_State *lua, int index);
struct term check_integer_term(lua_State *lua, int index, const char *description);
struct term check_condition_term(lua_State *lua, int index, const char *call);

struct term convert_term(lua_State *lua, struct term term, enum dtype dtype);
/* The same for an assignment, which may not drop a fraction. */
struct term convert_for_assignment(lua_State *lua, struct term term, enum dtype dtype);
/* Converts numbers to the type that arithmetic on all of them has, and returns it. */
enum dtype unify_types(lua_State *lua, struct term *terms, size_t count);

struct simt_operand add_value(lua_State *lua, struct simt_value value);
struct simt_value make_value(enum dtype dtype);
void emit_step(lua_State *lua, struct simt_step step, const struct term *sources, size_t count);
/* The same, into a new value of the step's type. */
struct term emit_value(lua_State *lua, struct simt_step step, const struct term *sources, size_t count);

/* simt_values.c */

/* An operation on numbers of any types. */
struct term emit_operation(lua_State *lua, enum simt_op op, struct term *terms, size_t count);

/* simt_memory.c */

int push_pointer(lua_State *lua, uint32_t pointer, enum dtype dtype);

/* simt_statements.c */

void open_block(lua_State *lua, const char *name, bool is_loop);

/* simt_guard.c */

/* Watches Lua's own instructions while a kernel is recorded, and refuses those that would get it wrong. */
void begin_guard(lua_State *lua, struct recorder *recorder);
void end_guard(lua_State *lua, const struct recorder *recorder);
/* Refuses a function that has a `return`, as the body of `call`. */
void check_no_return(lua_State *lua, int index, const char *call);

/* A function that a kernel may call. It has the scenario as its first upvalue, and this as its second. */
struct kernel_call {
    const char *name;
    lua_CFunction function;
    unsigned op, mode;
};

static inline const struct kernel_call *get_kernel_call(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(2));
}

/* Each list ends with {}. */
void register_kernel_globals(struct scenario *scenario, const struct kernel_call *calls);
/* Leaves the metatable on the stack. */
void register_kernel_type(struct scenario *scenario, const char *type, const struct kernel_call *calls);
/* Into the table on top. */
void register_kernel_calls(struct scenario *scenario, const struct kernel_call *calls);

void register_guard_roles(struct scenario *scenario);
void register_value_calls(struct scenario *scenario);
void register_memory_calls(struct scenario *scenario);
void register_statement_calls(struct scenario *scenario);
