/* The calls that move matrices in the cube's fractal layouts. */
#include "testbench/frontends/lua/copy_options.h"

constexpr int MATRIX_OPTIONS_INDEX = 6;
constexpr int LOAD_OPTIONS_INDEX = 5;
constexpr int WINDOW_SHAPE_INDEX = 3;

#define MATRIX_OPTIONS \
    OPTION_SRC_STRIDE, OPTION_DST_STRIDE, OPTION_MATRICES, OPTION_SRC_MATRIX_STRIDE, OPTION_DST_MATRIX_STRIDE

/* call(dst, src, rows, columns, dtype, options); load_scales has no dtype. */
static struct options read_matrix_copy(const struct call *call, const enum option *known, struct nw_matrix_copy *copy)
{
    lua_State *lua = call->lua;
    bool has_dtype = call->op != OP_LOAD_SCALES;
    *copy = (struct nw_matrix_copy){.dst = check_address(lua, 1)};
    copy->src = check_address(lua, 2);
    copy->rows = check_integer(lua, 3, "rows");
    copy->columns = check_integer(lua, 4, "columns");
    copy->dtype = has_dtype ? check_dtype(lua, 5) : DTYPE_E8M0;
    struct options options = check_options(lua, MATRIX_OPTIONS_INDEX - !has_dtype, known);
    copy->src_stride = get_integer_option(&options, OPTION_SRC_STRIDE);
    copy->dst_stride = get_integer_option(&options, OPTION_DST_STRIDE);
    copy->row_stride = get_integer_option(&options, OPTION_ROW_STRIDE);
    copy->matrices = get_integer_option(&options, OPTION_MATRICES);
    copy->src_matrix_stride = get_integer_option(&options, OPTION_SRC_MATRIX_STRIDE);
    copy->dst_matrix_stride = get_integer_option(&options, OPTION_DST_MATRIX_STRIDE);
    copy->hint = get_hint_option(&options);
    copy->transpose = get_boolean_option(&options, OPTION_TRANSPOSE, false);
    copy->small_blocks = get_boolean_option(&options, OPTION_SMALL_BLOCKS, false);
    return options;
}

static enum nw_status issue_matrix_copy(const struct call *call)
{
    const enum option *const known[OP_COUNT] = {
        [OP_ND_TO_NZ] = OPTIONS(MATRIX_OPTIONS, OPTION_HINT, OPTION_TRANSPOSE, OPTION_ROW_STRIDE, OPTION_SMALL_BLOCKS),
        [OP_NZ_TO_ND] = OPTIONS(MATRIX_OPTIONS, OPTION_HINT),
        [OP_LOAD_2D] = OPTIONS(MATRIX_OPTIONS, OPTION_HINT, OPTION_TRANSPOSE),
        [OP_LOAD_SCALES] = OPTIONS(OPTION_SRC_STRIDE, OPTION_DST_STRIDE),
    };
    struct nw_matrix_copy copy;
    read_matrix_copy(call, known[call->op], &copy);
    return nw_issue_matrix_copy(call->core, call->site, call->op, &copy);
}

static enum nw_status issue_fixpipe(const struct call *call)
{
    static const char *const splits[] = {"none", "rows", "columns", nullptr};
    lua_State *lua = call->lua;
    struct nw_fixpipe fixpipe = {};
    struct options options = read_matrix_copy(
        call,
        OPTIONS(MATRIX_OPTIONS, OPTION_HINT, OPTION_TRANSPOSE, OPTION_ROW_STRIDE, OPTION_LAYOUT, OPTION_CAST,
                OPTION_SCALE, OPTION_ZERO_POINT, OPTION_PARAMETER, OPTION_PARAMETERS, OPTION_RELU, OPTION_HYBRID,
                OPTION_SPLIT_CHANNELS, OPTION_ATOMIC, OPTION_SUB, OPTION_SPLIT, OPTION_UNIT_FLAG),
        &fixpipe.matrix);
    const uint8_t *indexes = options.indexes;
    fixpipe.cast = get_dtype_option(&options, OPTION_CAST);
    fixpipe.parameter = get_integer_option(&options, OPTION_PARAMETER);
    if (indexes[OPTION_SCALE] || indexes[OPTION_ZERO_POINT]) {
        uint64_t parameter;
        double scale = indexes[OPTION_SCALE] ? check_element(lua, indexes[OPTION_SCALE], DTYPE_F32).real : 1;
        if (fixpipe.parameter.is_set)
            luaL_error(lua, "give either parameter, or scale and zero_point");
        check_status(lua,
                     nw_make_quantization(nw_core_get_runtime(call->core), scale,
                                          get_integer_option(&options, OPTION_ZERO_POINT).value,
                                          fixpipe.cast.is_set ? fixpipe.cast.value : fixpipe.matrix.dtype, &parameter));
        fixpipe.parameter = (struct nw_option)NW_OPTION((int64_t)parameter);
    }
    fixpipe.parameters = indexes[OPTION_PARAMETERS] ? check_address(lua, indexes[OPTION_PARAMETERS]) : 0;
    fixpipe.atomic = get_atomic_option(&options);
    fixpipe.sub = get_integer_option(&options, OPTION_SUB);
    fixpipe.split = indexes[OPTION_SPLIT] ? check_choice(lua, indexes[OPTION_SPLIT], "a way to split", splits) : 0;
    fixpipe.unit_flag = get_unit_flag_option(&options);
    fixpipe.nz = has_nz_layout(&options);
    fixpipe.relu = get_boolean_option(&options, OPTION_RELU, false);
    fixpipe.rounds_hybrid = get_boolean_option(&options, OPTION_HYBRID, false);
    fixpipe.splits_channels = get_boolean_option(&options, OPTION_SPLIT_CHANNELS, false);
    return nw_issue_fixpipe(call->core, call->site, &fixpipe);
}

static enum nw_status issue_square_load(const struct call *call)
{
    lua_State *lua = call->lua;
    struct nw_square_load load = {.dst = check_address(lua, 1)};
    load.src = check_address(lua, 2);
    load.squares = check_integer(lua, 3, "squares");
    load.dtype = check_dtype(lua, 4);
    struct options options = check_options(
        lua, LOAD_OPTIONS_INDEX,
        OPTIONS(OPTION_SRC_STRIDE, OPTION_DST_STRIDE, OPTION_SRC_FRACTAL_STRIDE, OPTION_DST_FRACTAL_STRIDE));
    load.src_stride = get_integer_option(&options, OPTION_SRC_STRIDE);
    load.dst_stride = get_integer_option(&options, OPTION_DST_STRIDE);
    load.src_fractal_stride = get_integer_option(&options, OPTION_SRC_FRACTAL_STRIDE);
    load.dst_fractal_stride = get_integer_option(&options, OPTION_DST_FRACTAL_STRIDE);
    return nw_issue_square_load(call->core, call->site, &load);
}

static enum nw_status issue_window_load(const struct call *call)
{
    constexpr int64_t required = -1;
    lua_State *lua = call->lua;
    struct nw_window_load load = {.dst = check_address(lua, 1)};
    load.src = check_address(lua, 2);
    load.dtype = check_dtype(lua, WINDOW_SHAPE_INDEX + 1);
    const struct {
        enum option option;
        int64_t *value, default_value;
    } fields[] = {
        {OPTION_HEIGHT, &load.height, 1},
        {OPTION_WIDTH, &load.width, required},
        {OPTION_CHANNELS, &load.channels, required},
        {OPTION_ROWS, &load.rows, required},
        {OPTION_COLUMNS, &load.columns, required},
        {OPTION_FIRST_ROW, &load.first_row, 0},
        {OPTION_FIRST_COLUMN, &load.first_column, 0},
        {OPTION_KERNEL_HEIGHT, &load.kernel_height, 1},
        {OPTION_KERNEL_WIDTH, &load.kernel_width, 1},
        {OPTION_STRIDE_Y, &load.stride_y, 1},
        {OPTION_STRIDE_X, &load.stride_x, 1},
        {OPTION_DILATION_Y, &load.dilation_y, 1},
        {OPTION_DILATION_X, &load.dilation_x, 1},
        {OPTION_PAD_LEFT, &load.pad_left, 0},
        {OPTION_PAD_RIGHT, &load.pad_right, 0},
        {OPTION_PAD_TOP, &load.pad_top, 0},
        {OPTION_PAD_BOTTOM, &load.pad_bottom, 0},
    };
    enum option known[NW_LENGTH(fields) + 1] = {};
    for (size_t i = 0; i < NW_LENGTH(fields); i++)
        known[i] = fields[i].option;
    struct options options =
        check_options(lua, LOAD_OPTIONS_INDEX, OPTIONS(OPTION_PAD, OPTION_TRANSPOSE, OPTION_DST_STRIDE));
    load.pad = options.indexes[OPTION_PAD] ? check_element_bits(lua, options.indexes[OPTION_PAD], load.dtype) : 0;
    load.transpose = get_boolean_option(&options, OPTION_TRANSPOSE, false);
    load.dst_stride = get_integer_option(&options, OPTION_DST_STRIDE);
    struct options shape = read_options(lua, WINDOW_SHAPE_INDEX, known);
    for (size_t i = 0; i < NW_LENGTH(fields); i++) {
        struct nw_option field = get_integer_option(&shape, fields[i].option);
        if (!field.is_set && fields[i].default_value == required)
            luaL_error(lua, "the shape of a load_3d needs '%s'", option_names[fields[i].option]);
        *fields[i].value = field.is_set ? field.value : fields[i].default_value;
    }
    return nw_issue_window_load(call->core, call->site, &load);
}

static enum nw_status issue_constant_fill(const struct call *call)
{
    lua_State *lua = call->lua;
    struct nw_constant_fill fill = {.dst = check_address(lua, 1)};
    fill.bytes = check_integer(lua, 2, "bytes");
    fill.dtype = check_dtype(lua, 3);
    fill.value = check_element_bits(lua, 4, fill.dtype);
    struct options options = check_options(lua, LOAD_OPTIONS_INDEX, OPTIONS(OPTION_BURSTS, OPTION_DST_STRIDE));
    fill.bursts = get_integer_option(&options, OPTION_BURSTS);
    fill.dst_stride = get_integer_option(&options, OPTION_DST_STRIDE);
    return nw_issue_constant_fill(call->core, call->site, &fill);
}

const struct syntax fractal_syntax[] = {
    {issue_matrix_copy, OP_ND_TO_NZ, .max_arguments = MATRIX_OPTIONS_INDEX},
    {issue_matrix_copy, OP_NZ_TO_ND, .max_arguments = MATRIX_OPTIONS_INDEX},
    {issue_matrix_copy, OP_LOAD_2D, .max_arguments = MATRIX_OPTIONS_INDEX},
    {issue_matrix_copy, OP_LOAD_SCALES, .max_arguments = MATRIX_OPTIONS_INDEX - 1},
    {issue_fixpipe, OP_FIXPIPE, .max_arguments = MATRIX_OPTIONS_INDEX},
    {issue_square_load, OP_LOAD_TRANSPOSED, .max_arguments = LOAD_OPTIONS_INDEX},
    {issue_window_load, OP_LOAD_3D, .max_arguments = LOAD_OPTIONS_INDEX},
    {issue_constant_fill, OP_SET_CONSTANT, .max_arguments = LOAD_OPTIONS_INDEX},
    {},
};
