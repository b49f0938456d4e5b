/* The operands of a kernel that is being recorded: their types, conversions and scopes. Types mix as in C. */
#include "testbench/frontends/lua/simt.h"

struct thread_value {
    struct term term;
    struct scope scope;
};

struct recorder *check_recording(lua_State *lua, const char *description)
{
    struct recorder *recorder = get_scenario(lua)->recorder;
    if (!recorder)
        luaL_error(lua, "%s belongs in a kernel: a function given to simt", description);
    return recorder;
}

struct scope get_current_scope(lua_State *lua)
{
    const struct recorder *recorder = get_scenario(lua)->recorder;
    return (struct scope){get_innermost_block(recorder)->serial, recorder->blocks.count - 1};
}

void check_scope(lua_State *lua, struct scope scope)
{
    const struct recorder *recorder = get_scenario(lua)->recorder;
    if (!recorder || scope.serial < recorder->blocks.at[0].serial)
        luaL_error(lua, "this value has left the kernel that made it. Store it through a pointer, and read it there");
    else if (scope.depth >= recorder->blocks.count || recorder->blocks.at[scope.depth].serial != scope.serial)
        luaL_error(lua, "this value has left the branch or loop that made it. Declare local my = variables { v = 0 } "
                        "before that, and assign to my.v");
}

int push_term(lua_State *lua, struct term term)
{
    *(struct thread_value *)lua_newuserdatauv(lua, sizeof(struct thread_value), 0) =
        (struct thread_value){term, get_current_scope(lua)};
    luaL_setmetatable(lua, VALUE_TYPE);
    return 1;
}

static struct term make_constant(lua_State *lua, enum dtype dtype, union element value)
{
    struct term term = {.dtype = dtype, .is_uniform = true};
    check_status(lua, nw_simt_add_constant(get_scenario(lua)->recorder->builder, dtype, value, &term.operand));
    return term;
}

struct term check_term(lua_State *lua, int index)
{
    const struct thread_value *value = luaL_testudata(lua, index, VALUE_TYPE);
    if (value) {
        check_scope(lua, value->scope);
        return value->term;
    }
    if (lua_isboolean(lua, index)) {
        struct term term = make_constant(lua, DTYPE_U8, (union element){lua_toboolean(lua, index)});
        term.is_condition = true;
        return term;
    }
    if (luaL_testudata(lua, index, POINTER_TYPE))
        luaL_error(lua, "a pointer is no value. Read an element, as in p[i]. To vary a pointer, keep or choose its "
                        "index instead, or branch with if_");
    if (lua_type(lua, index) != LUA_TNUMBER)
        luaL_error(lua, "expected a thread value or a number, but got %s",
                   luaL_getmetafield(lua, index, "__name") == LUA_TSTRING ? lua_tostring(lua, -1)
                                                                          : luaL_typename(lua, index));
    enum dtype dtype = lua_isinteger(lua, index) ? DTYPE_I64 : DTYPE_F32;
    return (struct term){
        .dtype = dtype, .is_uniform = true, .is_literal = true, .value = check_element(lua, index, dtype)};
}

struct term check_number_term(lua_State *lua, int index)
{
    struct term term = check_term(lua, index);
    if (term.is_condition)
        luaL_error(lua, "a condition is not a number. Write where(condition, 1, 0)");
    return term;
}

struct term check_integer_term(lua_State *lua, int index, const char *description)
{
    struct term term = check_number_term(lua, index);
    if (dtype_is_float(term.dtype))
        luaL_error(lua, "%s must be an integer, but is %s. Divide with //, or write cast(value, \"i32\")", description,
                   term.is_literal ? "a float" : dtype_names[term.dtype]);
    return term;
}

struct term check_condition_term(lua_State *lua, int index, const char *call)
{
    struct term term = check_term(lua, index);
    if (!term.is_condition)
        luaL_error(lua, "%s needs a condition, such as a:lt(b) or a:ne(0), but got a number", call);
    return term;
}

static bool can_represent(enum dtype dtype, int64_t integer)
{
    union element narrowed;
    simt_narrow_values(dtype, &narrowed, &(union element){integer}, 1);
    return narrowed.integer == integer;
}

struct term convert_term(lua_State *lua, struct term term, enum dtype dtype)
{
    bool from_real = dtype_is_float(term.dtype), to_real = dtype_is_float(dtype);
    if (term.is_literal && (to_real || !from_real)) {
        if (to_real)
            dtype_cast(dtype, &term.value, term.dtype, &term.value, 1);
        return make_constant(lua, dtype, term.value);
    }
    if (term.is_literal)
        term = make_constant(lua, term.dtype, term.value);
    bool widens =
        !from_real && !to_real && dtype_get_bits(dtype) > dtype_get_bits(term.dtype) && can_represent(dtype, -1);
    if (term.dtype != dtype && !widens)
        return emit_value(lua, (struct simt_step){.op = SIMT_CAST, .dtype = dtype, .source_dtype = term.dtype}, &term,
                          1);
    term.dtype = dtype;
    return term;
}

struct term convert_for_assignment(lua_State *lua, struct term term, enum dtype dtype)
{
    if (dtype_is_float(term.dtype) && !dtype_is_float(dtype))
        luaL_error(lua,
                   "this would drop a fraction, as its destination is %s. Write cast(value, \"%s\"), or start a "
                   "variable as 0.0 to make it f32",
                   dtype_names[dtype], dtype_names[dtype]);
    return convert_term(lua, term, dtype);
}

static enum dtype get_wider_type(enum dtype a, enum dtype b)
{
    if (dtype_is_float(a) && dtype_is_float(b))
        return a == b ? a : DTYPE_F32;
    if (dtype_is_float(a) != dtype_is_float(b))
        return dtype_is_float(a) ? a : b;
    if (dtype_get_bits(a) != dtype_get_bits(b))
        return dtype_get_bits(a) > dtype_get_bits(b) ? a : b;
    return dtype_is_unsigned(a) ? a : b;
}

enum dtype unify_types(lua_State *lua, struct term *terms, size_t count)
{
    enum dtype dtype = DTYPE_I32;
    for (size_t i = 0; i < count; i++)
        if (!terms[i].is_literal)
            dtype = get_wider_type(dtype, terms[i].dtype);
    for (size_t i = 0; i < count && !dtype_is_float(dtype); i++)
        if (terms[i].is_literal && (dtype_is_float(terms[i].dtype) || !can_represent(dtype, terms[i].value.integer)))
            dtype = terms[i].dtype;
    for (size_t i = 0; i < count; i++)
        terms[i] = convert_term(lua, terms[i], dtype);
    return dtype;
}

struct simt_value make_value(enum dtype dtype)
{
    return (struct simt_value){.register_count = dtype == DTYPE_I64 ? 2 : 1};
}

struct simt_operand add_value(lua_State *lua, struct simt_value value)
{
    return nw_simt_add_value(get_scenario(lua)->recorder->builder, value);
}

void emit_step(lua_State *lua, struct simt_step step, const struct term *sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        step.from[i] = sources[i].operand;
    step.site = step.site ? step.site : get_call_site(lua);
    check_status(lua, nw_simt_add_step(get_scenario(lua)->recorder->builder, &step));
}

struct term emit_value(lua_State *lua, struct simt_step step, const struct term *sources, size_t count)
{
    struct term result = {step.to = add_value(lua, make_value(step.dtype)), step.dtype,
                          .is_uniform = step.op < SIMT_INDEX};
    for (size_t i = 0; i < count; i++)
        result.is_uniform &= sources[i].is_uniform;
    emit_step(lua, step, sources, count);
    return result;
}
