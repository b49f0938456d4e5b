/* The calls of the DMA pipes, and an MLU host's copies. */
#include "testbench/frontends/lua/copy_options.h"
#include "testbench/frontends/lua/polls.h"
#include "testbench/frontends/lua/tasks.h"

constexpr int COPY_OPTIONS_INDEX = 4;
constexpr int ND_OPTIONS_INDEX = 3;

struct nw_option get_hint_option(const struct options *options)
{
    int index = options->indexes[OPTION_HINT];
    if (!index || lua_type(options->lua, index) == LUA_TNUMBER)
        return get_integer_option(options, OPTION_HINT);
    const char *names[HINT_CODE_COUNT + 1] = {};
    int64_t codes[HINT_CODE_COUNT];
    for (int code = 0, count = 0; code < HINT_CODE_COUNT; code++) {
        if (mem_hint_names[code]) {
            names[count] = mem_hint_names[code];
            codes[count++] = code;
        }
    }
    return (struct nw_option)NW_OPTION(codes[check_choice(options->lua, index, "a hint", names)]);
}

struct nw_option get_dtype_option(const struct options *options, enum option option)
{
    int index = options->indexes[option];
    return (struct nw_option){index ? check_dtype(options->lua, index) : 0, index};
}

struct nw_option get_atomic_option(const struct options *options)
{
    int index = options->indexes[OPTION_ATOMIC];
    return (struct nw_option){index ? check_atomic_operation(options->lua, index) : 0, index};
}

enum unit_flag_mode get_unit_flag_option(const struct options *options)
{
    static const char *const modes[] = {"keep", "toggle", nullptr};
    int index = options->indexes[OPTION_UNIT_FLAG];
    if (index && lua_type(options->lua, index) == LUA_TSTRING)
        return UNIT_FLAG_KEEP + check_choice(options->lua, index, "a boolean or a mode of unit_flag", modes);
    return get_boolean_option(options, OPTION_UNIT_FLAG, false) ? UNIT_FLAG_AUTO : UNIT_FLAG_NONE;
}

bool has_nz_layout(const struct options *options)
{
    static const char *const layouts[] = {"nd", "nz", nullptr};
    int index = options->indexes[OPTION_LAYOUT];
    return index && check_choice(options->lua, index, "a layout", layouts);
}

uint64_t check_element_bits(lua_State *lua, int index, enum dtype dtype)
{
    union element value = check_element(lua, index, dtype);
    uint64_t bits = 0;
    dtype_store(dtype, &bits, &value, 1);
    return bits;
}

/* copy(dst, src, bytes, options) and its like, whose options are among `known`. */
static struct options read_copy(lua_State *lua, const enum option *known, struct nw_copy *copy)
{
    *copy = (struct nw_copy){.dst = check_address(lua, 1)};
    copy->src = check_address(lua, 2);
    struct options options = check_options(lua, COPY_OPTIONS_INDEX, known);
    copy->bytes = check_integer(lua, 3, "bytes");
    if (lua_isnil(lua, COPY_OPTIONS_INDEX))
        return options;
    copy->bursts = get_integer_option(&options, OPTION_BURSTS);
    copy->src_stride = get_integer_option(&options, OPTION_SRC_STRIDE);
    copy->dst_stride = get_integer_option(&options, OPTION_DST_STRIDE);
    copy->dtype = get_dtype_option(&options, OPTION_DTYPE);
    copy->atomic = get_atomic_option(&options);
    copy->hint = get_hint_option(&options);
    copy->cast = get_dtype_option(&options, OPTION_CAST);
    copy->sub = get_integer_option(&options, OPTION_SUB);
    copy->nz = has_nz_layout(&options);
    copy->transpose = get_boolean_option(&options, OPTION_TRANSPOSE, false);
    copy->relu = get_boolean_option(&options, OPTION_RELU, false);
    copy->unit_flag = get_unit_flag_option(&options);
    copy->is_compact = get_boolean_option(&options, OPTION_COMPACT, false);
    copy->pad_before = get_integer_option(&options, OPTION_PAD_BEFORE).value;
    copy->pad_after = get_integer_option(&options, OPTION_PAD_AFTER).value;
    if (options.indexes[OPTION_PAD]) {
        enum dtype dtype = copy->dtype.is_set ? copy->dtype.value : DTYPE_F32;
        copy->pad = (struct nw_option)NW_OPTION((int64_t)check_element_bits(lua, options.indexes[OPTION_PAD], dtype));
    }
    copy->cluster = get_integer_option(&options, OPTION_CLUSTER);
    return options;
}

static enum nw_status issue_copy(const struct call *call)
{
    struct nw_copy copy;
    read_copy(call->lua,
              OPTIONS(OPTION_BURSTS, OPTION_SRC_STRIDE, OPTION_DST_STRIDE, OPTION_HINT, OPTION_ATOMIC, OPTION_DTYPE,
                      OPTION_LAYOUT, OPTION_TRANSPOSE, OPTION_CAST, OPTION_RELU, OPTION_SUB, OPTION_UNIT_FLAG,
                      OPTION_PAD, OPTION_PAD_BEFORE, OPTION_PAD_AFTER, OPTION_COMPACT),
              &copy);
    copy.is_poll = is_polling_copy(call->lua, copy.src);
    return nw_issue_copy(call->core, call->site, call->op, &copy);
}

static enum nw_status issue_memcpy(const struct call *call)
{
    struct nw_copy copy;
    read_copy(call->lua,
              OPTIONS(OPTION_BURSTS, OPTION_SRC_STRIDE, OPTION_DST_STRIDE, OPTION_ATOMIC, OPTION_DTYPE, OPTION_CLUSTER),
              &copy);
    copy.is_poll = is_polling_copy(call->lua, copy.src);
    return nw_issue_copy(call->core, call->site, call->op, &copy);
}

static int run_host_memcpy(lua_State *lua, enum opcode op)
{
    struct nw_copy copy;
    require_host(lua, opcode_names[op]);
    struct options options =
        read_copy(lua, OPTIONS(OPTION_BURSTS, OPTION_SRC_STRIDE, OPTION_DST_STRIDE, OPTION_QUEUE, OPTION_AFTER), &copy);
    return submit_host_copy(&options, op, &copy);
}

static enum nw_status issue_prefetch(const struct call *call)
{
    nw_address src = check_address(call->lua, 1);
    int64_t bytes = check_integer(call->lua, 2, "bytes");
    struct options options = check_options(call->lua, 3, OPTIONS(OPTION_HINT));
    return nw_issue_prefetch(call->core, call->site, src, bytes, get_hint_option(&options));
}

/* An element of an option that lists a number for each dimension. */
static struct nw_option get_dimension_option(const struct options *options, enum option option, int64_t dimension)
{
    lua_State *lua = options->lua;
    size_t count = get_option_length(options, OPTION_SIZES);
    if (!options->indexes[option])
        return (struct nw_option){};
    if (get_option_length(options, option) != count)
        luaL_error(lua, "%s must be a list with a number for each of the %d sizes", option_names[option], (int)count);
    lua_rawgeti(lua, options->indexes[option], dimension + 1);
    struct nw_option element = NW_OPTION(check_integer(lua, lua_gettop(lua), option_names[option]));
    lua_pop(lua, 1);
    return element;
}

static enum nw_status issue_nd_copy(const struct call *call)
{
    lua_State *lua = call->lua;
    struct nw_nd_copy copy = {.dst = check_address(lua, 1)};
    copy.src = check_address(lua, 2);
    struct options options = check_options(lua, ND_OPTIONS_INDEX,
                                           OPTIONS(OPTION_SIZES, OPTION_DTYPE, OPTION_SRC_STRIDES, OPTION_DST_STRIDES,
                                                   OPTION_PAD_BEFORE, OPTION_PAD_AFTER, OPTION_PAD));
    copy.dtype = options.indexes[OPTION_DTYPE] ? check_dtype(lua, options.indexes[OPTION_DTYPE]) : DTYPE_F32;
    copy.dimension_count = (int64_t)get_option_length(&options, OPTION_SIZES);
    for (int64_t i = 0; i < copy.dimension_count && i < NW_MAX_COPY_DIMENSIONS; i++) {
        struct nw_nd_dimension *dimension = &copy.dimensions[i];
        dimension->size = get_dimension_option(&options, OPTION_SIZES, i).value;
        dimension->pad_before = get_dimension_option(&options, OPTION_PAD_BEFORE, i).value;
        dimension->pad_after = get_dimension_option(&options, OPTION_PAD_AFTER, i).value;
        dimension->src_stride = get_dimension_option(&options, OPTION_SRC_STRIDES, i);
        dimension->dst_stride = get_dimension_option(&options, OPTION_DST_STRIDES, i);
    }
    int pad = options.indexes[OPTION_PAD];
    copy.pads_with_nearest = pad && lua_type(lua, pad) == LUA_TSTRING;
    if (copy.pads_with_nearest)
        check_choice(lua, pad, "a number or a way to pad", (const char *const[]){"nearest", nullptr});
    else if (pad)
        copy.pad = check_element(lua, pad, copy.dtype);
    copy.is_poll = is_polling_copy(lua, copy.src);
    return nw_issue_nd_copy(call->core, call->site, &copy);
}

/* set_atomic(op, dtype), or set_atomic() to turn the mode off. */
static enum nw_status issue_set_atomic(const struct call *call)
{
    bool is_on = !lua_isnoneornil(call->lua, 1);
    struct nw_option operation = {is_on ? check_atomic_operation(call->lua, 1) : 0, is_on};
    return nw_issue_set_atomic(call->core, call->site, &operation, is_on ? check_dtype(call->lua, 2) : DTYPE_F32);
}

const struct syntax copy_syntax[] = {
    {issue_set_atomic, OP_SET_ATOMIC, .max_arguments = 2},
    {issue_copy, OP_COPY, .max_arguments = COPY_OPTIONS_INDEX},
    {issue_memcpy, OP_MEMCPY, .max_arguments = COPY_OPTIONS_INDEX, .run_on_host = run_host_memcpy},
    {issue_memcpy, OP_MEMCPY_ASYNC, .max_arguments = COPY_OPTIONS_INDEX, .run_on_host = run_host_memcpy},
    {issue_prefetch, OP_PREFETCH, .max_arguments = 3},
    {issue_nd_copy, OP_ND_COPY, .max_arguments = ND_OPTIONS_INDEX},
    {},
};
