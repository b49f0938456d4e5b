/* The table `reg`: the register-level calls within vf(). Each takes the operands of its signature, then optionally a
 * mask, the name of a mode, and options. */
#include "model/protocol/operations.h"
#include "testbench/frontends/lua/instructions.h"

static constexpr char REGISTER_TYPE[] = "register";

struct lua_register {
    nw_register handle;
    enum dtype dtype;
    enum register_role kind;
};

static struct nw_core *require_program(lua_State *lua)
{
    struct nw_core *core = get_scenario(lua)->core;
    if (!core)
        luaL_error(lua, "registers exist only within a vector function, in a program");
    return core;
}

/* Its second upvalue is the kind. */
static int call_declare(lua_State *lua)
{
    enum register_role kind = (enum register_role)lua_tointeger(lua, lua_upvalueindex(2));
    struct lua_register declared = {.dtype = kind == REGISTER_UNALIGNED ? DTYPE_U8 : check_dtype(lua, 1), .kind = kind};
    check_argument_count(lua, kind != REGISTER_UNALIGNED);
    declared.handle = nw_acquire_register(require_program(lua), get_call_site(lua), kind);
    if (!declared.handle)
        raise_failure(lua);
    *(struct lua_register *)lua_newuserdatauv(lua, sizeof(declared), 0) = declared;
    luaL_setmetatable(lua, REGISTER_TYPE);
    return 1;
}

static int close_register(lua_State *lua)
{
    struct lua_register *closed = luaL_checkudata(lua, 1, REGISTER_TYPE);
    if (get_scenario(lua)->core)
        nw_release_register(get_scenario(lua)->core, closed->handle);
    closed->handle = 0;
    return 0;
}

/* The third upvalue of an instruction's function is the metatable, which saves a lookup by name. */
static const struct lua_register *check_register(lua_State *lua, int index)
{
    const struct lua_register *checked = lua_touserdata(lua, index);
    if (!checked || !lua_getmetatable(lua, index) || !lua_rawequal(lua, -1, lua_upvalueindex(3)))
        luaL_typeerror(lua, index, REGISTER_TYPE);
    lua_pop(lua, 1);
    return checked;
}

/* Returns the index of the next argument. The type is that of the first source, or else of the result. */
static int read_operands(lua_State *lua, struct nw_register_instruction *instruction, int *scalar_index)
{
    enum register_op op = instruction->op;
    bool has_result_dtype = op == REG_GATHER || op == REG_GATHER_BLOCKS || op == REG_UNSQUEEZE;
    nw_register *handles = instruction->results;
    int index = 1;
    for (const char *role = nw_get_register_signature(op); *role; role++) {
        if (*role == '=') {
            handles = instruction->sources;
        } else if (*role == REGISTER_ADDRESS) {
            instruction->address = check_address(lua, index++);
        } else if (*role == REGISTER_COUNT) {
            instruction->count = check_integer(lua, index++, "count");
        } else if (*role == REGISTER_SCALAR) {
            *scalar_index = index++;
        } else if (*role == REGISTER_PREDICATE) {
            if (lua_type(lua, index) == LUA_TUSERDATA)
                instruction->predicate = check_register(lua, index++)->handle;
        } else if (handles == &instruction->sources[2] && op != REG_SELECT && lua_isnoneornil(lua, index)) {
            index++; /* no carry */
        } else {
            const struct lua_register *operand = check_register(lua, index++);
            if (handles == instruction->results)
                instruction->dtype = instruction->result_dtype = operand->dtype;
            else if (handles == instruction->sources && !has_result_dtype && operand->kind != REGISTER_UNALIGNED)
                instruction->dtype = operand->dtype;
            *handles++ = operand->handle;
        }
    }
    return index;
}

/* Returns the index of the next argument. */
static int read_mode(lua_State *lua, int index, struct nw_register_instruction *instruction)
{
    static const uint8_t barriers[] = {BARRIER_ALL, BARRIER_STORE_LOAD, BARRIER_LOAD_STORE, BARRIER_STORE_STORE};
    static const char *const barrier_names[] = {"all", "store_load", "load_store", "store_store", nullptr};
    enum register_op op = instruction->op;
    bool has_mode = lua_type(lua, index) == LUA_TSTRING;
    if (op == REG_COMPARE || op == REG_COMPARES)
        instruction->mode = check_relation(lua, index++);
    else if (op == REG_BARRIER)
        instruction->mode = barriers[has_mode ? check_choice(lua, index++, "a kind of barrier", barrier_names) : 0];
    else if (has_mode && operation_get_register(op)->modes)
        instruction->mode = check_choice(lua, index++, "a mode", operation_get_register(op)->modes);
    return index;
}

static void read_register_options(lua_State *lua, int table, struct nw_register_instruction *instruction)
{
    bool rounds = instruction->op == REG_CAST || instruction->op == REG_TRUNCATE;
    struct options options =
        check_options(lua, table,
                      OPTIONS(OPTION_DTYPE, OPTION_MERGE, OPTION_PAIRED, rounds ? OPTION_ROUNDING : NO_OPTION,
                              instruction->op == REG_CAST ? OPTION_SATURATE : NO_OPTION));
    if (options.indexes[OPTION_DTYPE])
        instruction->dtype = check_dtype(lua, options.indexes[OPTION_DTYPE]);
    if (options.indexes[OPTION_ROUNDING])
        instruction->rounding =
            (uint8_t)check_choice(lua, options.indexes[OPTION_ROUNDING], "a rounding", rounding_names);
    instruction->is_paired = get_boolean_option(&options, OPTION_PAIRED, false);
    instruction->merges = get_boolean_option(&options, OPTION_MERGE, false);
    instruction->saturates = get_boolean_option(&options, OPTION_SATURATE, false);
}

/* Its second upvalue is the operation. */
static int call_register_instruction(lua_State *lua)
{
    struct nw_core *core = require_program(lua);
    struct nw_register_instruction instruction = {.op = (enum register_op)lua_tointeger(lua, lua_upvalueindex(2))};
    int scalar_index = 0, index = read_mode(lua, read_operands(lua, &instruction, &scalar_index), &instruction);
    if (index <= lua_gettop(lua))
        read_register_options(lua, index, &instruction);
    if (scalar_index)
        instruction.scalar =
            check_element(lua, scalar_index, instruction.op == REG_MOVE_MASK ? DTYPE_I64 : instruction.dtype);
    check_status(lua, nw_issue_register_instruction(core, get_call_site(lua), &instruction));
    return 0;
}

static void add_function(struct scenario *scenario, const char *name, lua_CFunction function, int constant)
{
    lua_State *lua = scenario->sandbox->lua;
    lua_pushlightuserdata(lua, scenario);
    lua_pushinteger(lua, constant);
    luaL_getmetatable(lua, REGISTER_TYPE);
    lua_pushcclosure(lua, function, 3);
    lua_setfield(lua, -2, name);
}

void register_reg_table(struct scenario *scenario)
{
    lua_State *lua = scenario->sandbox->lua;
    push_private_metatable(lua, REGISTER_TYPE);
    add_function(scenario, "__close", close_register, 0);
    lua_pop(lua, 1);

    lua_newtable(lua);
    add_function(scenario, "vector", call_declare, REGISTER_VECTOR);
    add_function(scenario, "mask", call_declare, REGISTER_MASK);
    add_function(scenario, "unaligned", call_declare, REGISTER_UNALIGNED);
    for (enum register_op op = 0; op < REGISTER_OP_COUNT; op++)
        if (op != REG_SCALAR_LOAD && op != REG_SCALAR_STORE) /* they are ld and st */
            add_function(scenario, register_op_names[op], call_register_instruction, (int)op);
    make_table_strict(lua, "reg");
    lua_setglobal(lua, "reg");
}
