/* The calls of the vector pipe: the operands of an operation's signature, then the elements of a row, the type, and
 * options. */
#include <limits.h>
#include <string.h>

#include "model/protocol/vector_operands.h"
#include "testbench/frontends/lua/dump.h"

static const struct {
    enum option row, block;
} stride_options[NW_MAX_VECTOR_OPERANDS] = {
    {OPTION_DST_STRIDE, OPTION_DST_BLOCK_STRIDE},
    {OPTION_A_STRIDE, OPTION_A_BLOCK_STRIDE},
    {OPTION_B_STRIDE, OPTION_B_BLOCK_STRIDE},
    {OPTION_C_STRIDE, OPTION_C_BLOCK_STRIDE},
};

unsigned check_relation(lua_State *lua, int index)
{
    static const char *const names[] = {"<", "<=", "==", "~=", ">=", ">", nullptr};
    static const uint8_t outcomes[] = {
        IS_LESS, IS_LESS | IS_EQUAL, IS_EQUAL, IS_LESS | IS_GREATER | IS_UNORDERED, IS_GREATER | IS_EQUAL, IS_GREATER,
    };
    return outcomes[check_choice(lua, index, "a comparison", names)];
}

/* Returns the number of those in memory. */
static unsigned read_operands(lua_State *lua, const char *signature, struct nw_vector *vector)
{
    unsigned count = 0;
    for (int index = 1; *signature; signature++, index++) {
        if (*signature == ROLE_RELATION)
            vector->relation = check_relation(lua, index);
        else if (*signature == ROLE_SCALAR)
            vector->scalar = check_element(lua, index, opcode_dequantizes(vector->op) ? DTYPE_F32 : vector->dtype);
        else if (*signature == ROLE_PATTERN)
            vector->scalar.integer = check_integer(lua, index, "pattern");
        else if (*signature != ROLE_ACCUMULATOR)
            vector->operands[count++] = check_address(lua, index);
    }
    return count;
}

/* Writes to `known` the options of `op`, which has `operand_count` arguments in memory. */
static void list_options(enum opcode op, unsigned operand_count, enum option *known)
{
    const struct operation *operation = operation_get(op);
    const struct {
        enum option option;
        bool applies;
    } options[] = {
        {OPTION_ROWS, true},
        {OPTION_REPEATS, true},
        {OPTION_PER_ROW, true},
        {OPTION_TO, op != OP_VCAST},
        {OPTION_ROUNDING, op == OP_VCAST || op == OP_VROUND || op == OP_VSHRS},
        {OPTION_ORDER, *operation->signature == ROLE_INDEXED},
        {OPTION_OFFSET, op == OP_VDEQUANT},
        {OPTION_TABLE_BYTES, strchr(operation->signature, ROLE_TABLE)},
        {OPTION_SCALAR_FIRST, op == OP_VSUBS || op == OP_VDIVS},
        {OPTION_KEEP_SUBNORMALS, operation->flushes_subnormals},
    };
    for (size_t i = 0; i < NW_LENGTH(options); i++)
        if (options[i].applies)
            *known++ = options[i].option;
    for (unsigned i = 0; i < operand_count; i++) {
        *known++ = stride_options[i].row;
        *known++ = stride_options[i].block;
    }
    *known = NO_OPTION;
}

static void read_value_options(const struct options *options, struct nw_vector *vector)
{
    static const char *const order_names[] = {"value_index", "index_value", "index", nullptr};
    const uint8_t *indexes = options->indexes;
    if (indexes[OPTION_TO]) {
        vector->converts = true;
        vector->result_dtype = check_dtype(options->lua, indexes[OPTION_TO]);
    }
    if (indexes[OPTION_ROUNDING])
        vector->rounding = check_choice(options->lua, indexes[OPTION_ROUNDING], "a rounding mode", rounding_names);
    if (indexes[OPTION_ORDER])
        vector->order = check_choice(options->lua, indexes[OPTION_ORDER], "an order", order_names);
    vector->offset = get_integer_option(options, OPTION_OFFSET).value;
    vector->is_scalar_first = get_boolean_option(options, OPTION_SCALAR_FIRST, false);
    vector->keeps_subnormals = get_boolean_option(options, OPTION_KEEP_SUBNORMALS, false);
}

static void read_vector_options(lua_State *lua, int table, unsigned operand_count, struct nw_vector *vector)
{
    enum option known[OPTION_COUNT];
    if (lua_gettop(lua) < table)
        return;
    list_options(vector->op, operand_count, known);
    struct options options = check_options(lua, table, known);
    if (options.indexes[OPTION_REPEATS] && !vector->mask_kind)
        vector->mask_kind = NW_MASK_CONTINUOUS;
    if (vector->mask_kind && options.indexes[OPTION_ROWS])
        luaL_error(lua, "a call with a mask or repeats has no option 'rows'; use repeats");
    vector->per_row = get_boolean_option(&options, OPTION_PER_ROW, false);
    vector->rows = get_integer_option(&options, vector->mask_kind ? OPTION_REPEATS : OPTION_ROWS);
    vector->table_bytes = get_integer_option(&options, OPTION_TABLE_BYTES);
    for (unsigned i = 0; i < operand_count; i++) {
        vector->row_strides[i] = get_integer_option(&options, stride_options[i].row);
        vector->block_strides[i] = get_integer_option(&options, stride_options[i].block);
    }
    read_value_options(&options, vector);
}

/* Reads the list at `index`, of at most `max_count` integers. Returns their number. */
static int64_t read_integers(lua_State *lua, int index, const char *name, int64_t *values, int64_t max_count)
{
    int64_t count = lua_istable(lua, index) ? (int64_t)lua_rawlen(lua, index) : 0;
    if (count < 1 || count > max_count)
        luaL_error(lua, "%s must be a list of 1 to %d integers", name, (int)max_count);
    for (int64_t i = 0; i < count && i < max_count; i++) {
        lua_rawgeti(lua, index, i + 1);
        values[i] = check_integer(lua, lua_gettop(lua), name);
        lua_pop(lua, 1);
    }
    return count;
}

/* A count, a bit mask { low, high }, or "mask" for that of the core. */
static void read_elements(lua_State *lua, int index, struct nw_vector *vector)
{
    if (lua_istable(lua, index)) {
        vector->mask_kind = NW_MASK_BITS;
        read_integers(lua, index, "a bit mask", (int64_t *)vector->mask, NW_LENGTH(vector->mask));
    } else if (lua_type(lua, index) == LUA_TSTRING && !strcmp(lua_tostring(lua, index), "mask")) {
        vector->mask_kind = NW_MASK_STATE;
    } else {
        vector->elements = check_integer(lua, index, "the number of elements");
    }
}

/* vmerge(dst, queues, lengths, dtype [, options]) */
static enum nw_status issue_merge(const struct call *call)
{
    lua_State *lua = call->lua;
    struct nw_merge merge = {.dst = check_address(lua, 1), .dtype = check_dtype(lua, 4)};
    merge.queue_count = read_integers(lua, 2, "queues", merge.queues, NW_MAX_MERGE_QUEUES);
    if (read_integers(lua, 3, "lengths", merge.lengths, NW_MAX_MERGE_QUEUES) != merge.queue_count)
        luaL_error(lua, "vmerge needs one length for each of its %d queues", (int)merge.queue_count);
    struct options options = check_options(lua, 5, OPTIONS(OPTION_REPEATS, OPTION_STOP_WHEN_EXHAUSTED));
    merge.repeats = get_integer_option(&options, OPTION_REPEATS);
    merge.stops_when_exhausted = get_boolean_option(&options, OPTION_STOP_WHEN_EXHAUSTED, false);
    return nw_issue_merge(call->core, call->site, &merge);
}

/* vtranspose_blocks(dst_blocks, a_blocks, dtype [, options]) */
static enum nw_status issue_block_transpose(const struct call *call)
{
    static const char *const list_names[] = {"dst_blocks", "a_blocks"};
    lua_State *lua = call->lua;
    struct nw_block_transpose transpose = {.dtype = check_dtype(lua, 3)};
    struct options options = check_options(
        lua, 4, OPTIONS(OPTION_REPEATS, OPTION_DST_STRIDE, OPTION_A_STRIDE, OPTION_DST_HIGH, OPTION_A_HIGH));
    transpose.repeats = get_integer_option(&options, OPTION_REPEATS);
    for (int i = 0; i < 2; i++) {
        if (!lua_istable(lua, i + 1) || lua_rawlen(lua, i + 1) != NW_LIST_BLOCKS)
            luaL_error(lua, "%s must be a list of %d addresses", list_names[i], NW_LIST_BLOCKS);
        read_integers(lua, i + 1, list_names[i], transpose.blocks[i], NW_LIST_BLOCKS);
        transpose.strides[i] = get_integer_option(&options, stride_options[i].row);
        transpose.uses_high_halves[i] = get_boolean_option(&options, i ? OPTION_A_HIGH : OPTION_DST_HIGH, false);
    }
    return nw_issue_block_transpose(call->core, call->site, &transpose);
}

static enum nw_status issue_vector(const struct call *call)
{
    if (call->op == OP_VMERGE)
        return issue_merge(call);
    if (call->op == OP_VTRANSPOSE_BLOCKS)
        return issue_block_transpose(call);
    lua_State *lua = call->lua;
    const char *signature = nw_get_vector_signature(call->op);
    int index = (int)strcspn(signature, (const char[]){ROLE_ACCUMULATOR, 0}) + 1;
    struct nw_vector vector = {.op = call->op};
    read_elements(lua, index++, &vector);
    if (call->op == OP_VCAST)
        vector.result_dtype = check_dtype(lua, index++);
    vector.dtype = check_dtype(lua, index++);
    read_vector_options(lua, index, read_operands(lua, signature, &vector), &vector);
    return nw_issue_vector(call->core, call->site, &vector);
}

/* set_vector_mask(low [, high]); with no argument, every element. */
static enum nw_status issue_set_vector_mask(const struct call *call)
{
    lua_State *lua = call->lua;
    int count = lua_gettop(lua);
    int64_t low = count ? check_integer(lua, 1, "the mask's low word") : -1;
    int64_t high = count > 1 ? check_integer(lua, 2, "the mask's high word") : count ? 0 : -1;
    return nw_issue_set_vector_mask(call->core, call->site, (uint64_t)low, (uint64_t)high);
}

static enum nw_status issue_set_mask_mode(const struct call *call)
{
    unsigned mode = check_choice(call->lua, 1, "a mask mode", (const char *const[]){"normal", "counter", nullptr});
    return nw_issue_set_mask_mode(call->core, call->site, mode);
}

/* Continues vf() once its Lua function, which may have yielded for an ld, has ended. `context` is the call's site. */
static int finish_vector_function(lua_State *lua, int status, lua_KContext context)
{
    struct nw_core *core = get_scenario(lua)->core;
    if (status != LUA_OK && status != LUA_YIELD) {
        nw_cancel_vector_function(core);
        return lua_error(lua);
    }
    check_status(lua, nw_end_vector_function(core, (nw_site)context));
    return status == LUA_YIELD && nw_core_has_instructions(core) ? lua_yield(lua, 0) : 0;
}

/* vf() runs its Lua function at once, and the runtime collects the instructions. */
static enum nw_status issue_vector_function(const struct call *call)
{
    lua_State *lua = call->lua;
    luaL_checktype(lua, 1, LUA_TFUNCTION);
    struct options options = check_options(lua, 2, OPTIONS(OPTION_UNROLL, OPTION_INSTANCE));
    luaL_argcheck(lua, !nw_is_in_vector_function(call->core) || lua_isnil(lua, 2), 2,
                  "a vf within another is inlined, and takes no options");
    bool unroll = get_boolean_option(&options, OPTION_UNROLL, false);
    int64_t instance = get_integer_option(&options, OPTION_INSTANCE).value;
    check_status(lua, nw_begin_vector_function(call->core, call->site, unroll, instance));
    lua_pushvalue(lua, 1);
    finish_vector_function(lua, lua_pcallk(lua, 0, 0, 0, call->site, finish_vector_function), call->site);
    return NW_STATUS_OK;
}

/* check_options finds surplus arguments. */
#define VECTOR_SYNTAX(constant, name) {issue_vector, (constant), .max_arguments = INT_MAX},

const struct syntax vector_syntax[] = {
    EACH_VECTOR_OPCODE(VECTOR_SYNTAX) //
    {issue_set_vector_mask, OP_SET_SPR, .max_arguments = 2, .name = "set_vector_mask"},
    {issue_set_mask_mode, OP_SET_SPR, .max_arguments = 1, .name = "set_mask_mode"},
    {issue_dump, OP_LD, .max_arguments = 4, .name = "dump"},
    {issue_vector_function, OP_VF, .max_arguments = 2},
    {},
};
