/* Expressions in a kernel: a thread value's operators and methods, the built-in indexes, votes and shuffles. */
#include "testbench/frontends/lua/simt.h"

#define METHODS "methods of a thread value"

static struct term mark_as_condition(struct term term)
{
    term.is_condition = true;
    return term;
}

struct term emit_operation(lua_State *lua, enum simt_op op, struct term *terms, size_t count)
{
    enum dtype dtype = unify_types(lua, terms, count);
    if (!simt_supports_dtype(op, dtype) && dtype_is_float(dtype))
        luaL_error(lua, "this needs integers, but got %s. Write cast(value, \"i32\")", dtype_names[dtype]);
    if (!simt_supports_dtype(op, dtype))
        luaL_error(lua, "this needs a floating type, but got %s. Write cast(value, \"f32\")", dtype_names[dtype]);
    return emit_value(lua, (struct simt_step){.op = op, .dtype = dtype}, terms, count);
}

/* Its mode is its number of operands. Lua gives a unary operator its operand twice. */
static int call_operation(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    struct term terms[3];
    if (call->op == SIMT_FMA) /* the others are reached only through a thread value, which has its own check */
        check_recording(lua, call->name);
    check_argument_count(lua, (int)call->mode);
    for (unsigned i = 0; i < call->mode; i++)
        terms[i] = check_number_term(lua, (int)i + 1);
    return push_term(lua, emit_operation(lua, call->op, terms, call->mode));
}

/* Lua asks the left operand first, so this passes `index + pointer` on. */
static int call_add(lua_State *lua)
{
    if (lua_type(lua, 2) != LUA_TUSERDATA || luaL_testudata(lua, 2, VALUE_TYPE) ||
        luaL_getmetafield(lua, 2, "__add") == LUA_TNIL)
        return call_operation(lua);
    lua_insert(lua, 1);
    lua_call(lua, 2, 1);
    return 1;
}

/* On integers, Lua's / and ^ are not what a C programmer means by them. */
static int call_real_operator(lua_State *lua)
{
    if (dtype_is_float(check_number_term(lua, 1).dtype) || dtype_is_float(check_number_term(lua, 2).dtype))
        return call_operation(lua);
    return luaL_error(lua, "%s",
                      get_kernel_call(lua)->op == SIMT_DIV
                          ? "/ on two integers: write a // b to round down, or cast(a, \"f32\") / b"
                          : "^ on two integers: write a ~ b for exclusive or, or cast(a, \"f32\") ^ b for a power");
}

/* As any compiler would, it divides by a power of two with a shift or a mask. */
static int call_division(lua_State *lua)
{
    struct term terms[] = {check_number_term(lua, 1), check_number_term(lua, 2)};
    int64_t divisor = terms[1].value.integer;
    if (!terms[1].is_literal || dtype_is_float(terms[0].dtype) || dtype_is_float(terms[1].dtype) || divisor <= 0 ||
        !nw_is_power_of_two((uint64_t)divisor))
        return call_operation(lua);
    bool is_quotient = get_kernel_call(lua)->op == SIMT_FLOOR_DIV;
    terms[1] = make_literal(is_quotient ? nw_find_lowest_bit((uint64_t)divisor) : divisor - 1);
    return push_term(lua, emit_operation(lua, is_quotient ? SIMT_SHIFT_RIGHT : SIMT_AND, terms, 2));
}

/* The distance does not change the type. */
static int call_shift(lua_State *lua)
{
    struct term terms[] = {check_integer_term(lua, 1, "what is shifted"),
                           check_integer_term(lua, 2, "the distance of a shift")};
    terms[1] = convert_term(lua, terms[1], unify_types(lua, terms, 1));
    return push_term(lua, emit_operation(lua, get_kernel_call(lua)->op, terms, 2));
}

static int call_negate(lua_State *lua)
{
    struct term terms[] = {check_number_term(lua, 1), make_literal(-1)};
    terms[1] = convert_term(lua, terms[1], unify_types(lua, terms, 1));
    return push_term(lua, emit_operation(lua, SIMT_MUL, terms, 2));
}

/* On two conditions, or on integers. ~a is a ~ true or a ~ -1. */
static int call_bitwise(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    struct term terms[] = {check_term(lua, 1), check_term(lua, 2)};
    if (terms[0].is_condition != terms[1].is_condition)
        return luaL_error(lua, "this mixes a condition and a number. Make the number one with :ne(0)");
    if (call->mode == 1) {
        enum dtype dtype = terms[0].is_condition ? DTYPE_U8 : unify_types(lua, terms, 1);
        terms[1] = convert_term(lua, make_literal(terms[0].is_condition ? 1 : -1), dtype);
    }
    if (!terms[0].is_condition)
        return push_term(lua, emit_operation(lua, call->op, terms, 2));
    return push_term(
        lua, mark_as_condition(emit_value(lua, (struct simt_step){.op = call->op, .dtype = DTYPE_U8}, terms, 2)));
}

static int call_popcount(lua_State *lua)
{
    struct term term = check_integer_term(lua, 1, "the operand of popcount");
    term = convert_term(lua, term, term.dtype == DTYPE_I64 ? DTYPE_I64 : DTYPE_U32);
    return push_term(
        lua, emit_value(lua, (struct simt_step){.op = SIMT_POPCOUNT, .dtype = DTYPE_I32, .source_dtype = term.dtype},
                        &term, 1));
}

static struct term emit_comparison(lua_State *lua, struct term a, unsigned relation, struct term b)
{
    struct term terms[] = {a, b};
    struct simt_step step = {
        .op = SIMT_COMPARE, .dtype = DTYPE_U8, .source_dtype = unify_types(lua, terms, 2), .mode = (uint8_t)relation};
    return mark_as_condition(emit_value(lua, step, terms, 2));
}

static int call_compare(lua_State *lua)
{
    check_argument_count(lua, 2);
    struct term a = check_number_term(lua, 1), b = check_number_term(lua, 2);
    return push_term(lua, emit_comparison(lua, a, get_kernel_call(lua)->mode, b));
}

static int call_cast(lua_State *lua)
{
    check_recording(lua, "cast");
    check_argument_count(lua, 2);
    struct term term = check_term(lua, 1);
    term.is_condition = false;
    return push_term(lua, convert_term(lua, term, check_addressable_dtype(lua, 2)));
}

static int call_where(lua_State *lua)
{
    check_recording(lua, "where");
    check_argument_count(lua, 3);
    struct term terms[] = {check_condition_term(lua, 1, "where"), check_number_term(lua, 2), check_number_term(lua, 3)};
    return push_term(
        lua, emit_value(lua, (struct simt_step){.op = SIMT_SELECT, .dtype = unify_types(lua, terms + 1, 2)}, terms, 3));
}

static int call_shuffle(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    check_recording(lua, call->name);
    check_argument_count(lua, 3);
    uint64_t width = lua_isnoneornil(lua, 3) ? WARP_LANES : check_range(lua, 3, "the width", 1, WARP_LANES);
    luaL_argcheck(lua, nw_is_power_of_two(width), 3, "the width must be a power of two");
    struct term terms[] = {check_number_term(lua, 1), check_integer_term(lua, 2, "a lane"),
                           make_literal((int64_t)width)};
    enum dtype dtype = unify_types(lua, terms, 1);
    unify_types(lua, terms + 1, 2);
    return push_term(
        lua, emit_value(lua, (struct simt_step){.op = SIMT_SHUFFLE, .dtype = dtype, .mode = call->mode}, terms, 3));
}

static int call_reduce(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    check_recording(lua, call->name);
    check_argument_count(lua, 1);
    struct term term = check_number_term(lua, 1);
    struct simt_step step = {.op = SIMT_REDUCE, .dtype = unify_types(lua, &term, 1), .mode = call->mode};
    return push_term(lua, emit_value(lua, step, &term, 1));
}

enum vote { VOTE_BALLOT, VOTE_ACTIVE, VOTE_ANY, VOTE_ALL };

static int call_vote(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    check_recording(lua, call->name);
    check_argument_count(lua, call->mode != VOTE_ACTIVE);
    if (call->mode == VOTE_ACTIVE)
        lua_pushboolean(lua, true);
    struct term condition = check_condition_term(lua, 1, call->name);
    if (call->mode <= VOTE_ACTIVE)
        return push_term(lua,
                         emit_value(lua, (struct simt_step){.op = SIMT_BALLOT, .dtype = DTYPE_U32}, &condition, 1));
    struct simt_step step = {.op = SIMT_REDUCE, .dtype = DTYPE_U8, .mode = call->mode == VOTE_ANY ? SIMT_OR : SIMT_AND};
    return push_term(lua, mark_as_condition(emit_value(lua, step, &condition, 1)));
}

static int find_method(lua_State *lua)
{
    lua_settop(lua, 2);
    lua_getfield(lua, LUA_REGISTRYINDEX, METHODS);
    lua_replace(lua, 1);
    lua_pushvalue(lua, 2);
    if (lua_type(lua, 2) != LUA_TSTRING)
        return luaL_error(lua,
                          "only a pointer can be indexed. An argument is one if its type ends in *, as in \"f32*\"");
    return lua_rawget(lua, 1) != LUA_TNIL ? 1 : raise_missing_field(lua, "a thread value");
}

static const struct kernel_call operators[] = {
    {"__add", call_add, SIMT_ADD, 2},
    {"__sub", call_operation, SIMT_SUB, 2},
    {"__mul", call_operation, SIMT_MUL, 2},
    {"__div", call_real_operator, SIMT_DIV, 2},
    {"__pow", call_real_operator, SIMT_POW, 2},
    {"__idiv", call_division, SIMT_FLOOR_DIV, 2},
    {"__mod", call_division, SIMT_MOD, 2},
    {"__unm", call_negate, 0, 0},
    {"__band", call_bitwise, SIMT_AND, 2},
    {"__bor", call_bitwise, SIMT_OR, 2},
    {"__bxor", call_bitwise, SIMT_XOR, 2},
    {"__bnot", call_bitwise, SIMT_XOR, 1},
    {"__shl", call_shift, SIMT_SHIFT_LEFT, 2},
    {"__shr", call_shift, SIMT_SHIFT_RIGHT, 2},
    {"__index", find_method, 0, 0},
    {},
};

static const struct kernel_call methods[] = {
    {"lt", call_compare, 0, IS_LESS},
    {"le", call_compare, 0, IS_LESS | IS_EQUAL},
    {"gt", call_compare, 0, IS_GREATER},
    {"ge", call_compare, 0, IS_GREATER | IS_EQUAL},
    {"eq", call_compare, 0, IS_EQUAL},
    {"ne", call_compare, 0, IS_LESS | IS_GREATER | IS_UNORDERED},
    {"min", call_operation, SIMT_MIN, 2},
    {"max", call_operation, SIMT_MAX, 2},
    {"abs", call_operation, SIMT_ABS, 1},
    {"floor", call_operation, SIMT_FLOOR, 1},
    {"sqrt", call_operation, SIMT_SQRT, 1},
    {"rsqrt", call_operation, SIMT_RSQRT, 1},
    {"exp", call_operation, SIMT_EXP, 1},
    {"log", call_operation, SIMT_LOG, 1},
    {"sin", call_operation, SIMT_SIN, 1},
    {"cos", call_operation, SIMT_COS, 1},
    {"tanh", call_operation, SIMT_TANH, 1},
    {"popcount", call_popcount, 0, 0},
    {},
};

static const struct kernel_call functions[] = {
    {"fma", call_operation, SIMT_FMA, 3},
    {"cast", call_cast, 0, 0},
    {"where", call_where, 0, 0},
    {"shfl", call_shuffle, 0, SHUFFLE_FROM},
    {"shfl_up", call_shuffle, 0, SHUFFLE_UP},
    {"shfl_down", call_shuffle, 0, SHUFFLE_DOWN},
    {"shfl_xor", call_shuffle, 0, SHUFFLE_XOR},
    {"warp_sum", call_reduce, 0, SIMT_ADD},
    {"warp_max", call_reduce, 0, SIMT_MAX},
    {"warp_min", call_reduce, 0, SIMT_MIN},
    {"ballot", call_vote, 0, VOTE_BALLOT},
    {"activemask", call_vote, 0, VOTE_ACTIVE},
    {"warp_any", call_vote, 0, VOTE_ANY},
    {"warp_all", call_vote, 0, VOTE_ALL},
    {},
};

static int read_thread_index(lua_State *lua)
{
    check_recording(lua, "threadIdx");
    static const char *const fields[] = {"x", "y", "z", "id", "lane", "warp", nullptr};
    struct simt_step step = {
        .op = SIMT_INDEX, .dtype = DTYPE_I32, .mode = (uint8_t)check_choice(lua, 2, "a field of threadIdx", fields)};
    return push_term(lua, emit_value(lua, step, nullptr, 0));
}

/* Its op is the S register of x, and its mode the number of axes that have one. */
static int read_shape(lua_State *lua)
{
    const struct kernel_call *call = get_kernel_call(lua);
    check_recording(lua, "the shape of a grid");
    unsigned axis = check_choice(lua, 2, "an axis", (const char *const[]){"x", "y", "z", nullptr});
    if (axis >= call->mode)
        return luaL_error(lua, "a grid has only the axis x. Split blockIdx.x with // and %%");
    return push_term(lua, (struct term){{FILE_SCALAR, call->op + axis}, DTYPE_I32, .is_uniform = true});
}

void register_value_calls(struct scenario *scenario)
{
    static const struct {
        const char *name;
        struct kernel_call calls[2];
    } shapes[] = {
        {"threadIdx", {{"__index", read_thread_index, 0, 0}}},
        {"blockDim", {{"__index", read_shape, SCALAR_DIM_X, 3}}},
        {"blockIdx", {{"__index", read_shape, SCALAR_BLOCK, 1}}},
        {"gridDim", {{"__index", read_shape, SCALAR_GRID, 1}}},
    };
    lua_State *lua = scenario->sandbox->lua;
    for (size_t i = 0; i < NW_LENGTH(shapes); i++) {
        lua_newuserdatauv(lua, 0, 0);
        register_kernel_type(scenario, shapes[i].name, shapes[i].calls);
        lua_setmetatable(lua, -2);
        lua_setglobal(lua, shapes[i].name);
    }
    register_kernel_globals(scenario, functions);
    register_kernel_type(scenario, VALUE_TYPE, operators);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, METHODS);
    register_kernel_calls(scenario, methods);
    lua_pop(lua, 2);
}
