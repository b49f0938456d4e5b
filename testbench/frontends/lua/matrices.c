/* The calls of the matrix pipe. */
#include "testbench/frontends/lua/copy_options.h"

constexpr int PRODUCT_OPTIONS_INDEX = 8;
constexpr int CONV_SHAPE_INDEX = 4;
constexpr int CONV_OPTIONS_INDEX = 6;

#define PRODUCT_OPTIONS OPTION_ACCUMULATE, OPTION_A_STRIDE, OPTION_B_STRIDE, OPTION_C_STRIDE

static void read_cube_options(const struct options *options, struct nw_product *product)
{
    static const char *const ties[] = {"ties_to_even", "ties_to_zero", nullptr};
    int hf32 = options->indexes[OPTION_HF32], bias = options->indexes[OPTION_BIAS];
    product->unit_flag = get_unit_flag_option(options);
    if (hf32 && lua_type(options->lua, hf32) == LUA_TSTRING)
        product->hf32 = HF32_TIES_TO_EVEN + check_choice(options->lua, hf32, "a boolean or a rounding of hf32", ties);
    else
        product->hf32 = get_boolean_option(options, OPTION_HF32, false) ? HF32_TIES_TO_EVEN : HF32_OFF;
    product->is_fractal = get_boolean_option(options, OPTION_FRACTAL, false);
    product->has_scales = get_boolean_option(options, OPTION_SCALED, false);
    product->disables_gemv = !get_boolean_option(options, OPTION_GEMV, true);
    product->aligns_k = get_boolean_option(options, OPTION_ALIGN_K, false);
    product->b_dtype = get_dtype_option(options, OPTION_B_DTYPE);
    product->bias = bias ? check_address(options->lua, bias) : 0;
}

static enum nw_status issue_product(const struct call *call)
{
    lua_State *lua = call->lua;
    struct nw_product product = {.m = check_integer(lua, 4, "m")};
    product.n = check_integer(lua, 5, "n");
    product.k = check_integer(lua, 6, "k");
    product.dtype = check_dtype(lua, 7);
    struct options options = check_options(
        lua, PRODUCT_OPTIONS_INDEX,
        call->op == OP_MMAD ? OPTIONS(PRODUCT_OPTIONS, OPTION_UNIT_FLAG, OPTION_FRACTAL, OPTION_BIAS, OPTION_B_DTYPE,
                                      OPTION_SCALED, OPTION_HF32, OPTION_GEMV, OPTION_ALIGN_K)
                            : OPTIONS(PRODUCT_OPTIONS));
    product.accumulate = get_boolean_option(&options, OPTION_ACCUMULATE, false);
    read_cube_options(&options, &product);
    product.c = check_address(lua, 1);
    product.a = check_address(lua, 2);
    product.b = check_address(lua, 3);
    product.c_stride = get_integer_option(&options, OPTION_C_STRIDE);
    product.a_stride = get_integer_option(&options, OPTION_A_STRIDE);
    product.b_stride = get_integer_option(&options, OPTION_B_STRIDE);
    return nw_issue_product(call->core, call->site, call->op, &product);
}

/* One that is not required defaults to 1. */
static int64_t get_shape_field(const struct options *shape, enum option option, bool is_required)
{
    struct nw_option field = get_integer_option(shape, option);
    if (is_required && !field.is_set)
        luaL_error(shape->lua, "the shape of a conv needs '%s'", option_names[option]);
    return field.is_set ? field.value : 1;
}

static enum nw_status issue_convolution(const struct call *call)
{
    lua_State *lua = call->lua;
    luaL_checktype(lua, CONV_SHAPE_INDEX, LUA_TTABLE);
    struct nw_convolution conv = {.dtype = check_dtype(lua, CONV_SHAPE_INDEX + 1)};
    struct options options = check_options(lua, CONV_OPTIONS_INDEX, OPTIONS(OPTION_ACCUMULATE));
    conv.accumulate = get_boolean_option(&options, OPTION_ACCUMULATE, false);
    struct options shape =
        read_options(lua, CONV_SHAPE_INDEX,
                     OPTIONS(OPTION_HEIGHT, OPTION_WIDTH, OPTION_IN_CHANNELS, OPTION_OUT_CHANNELS, OPTION_KERNEL_HEIGHT,
                             OPTION_KERNEL_WIDTH, OPTION_STRIDE_Y, OPTION_STRIDE_X));
    conv.height = get_shape_field(&shape, OPTION_HEIGHT, false);
    conv.width = get_shape_field(&shape, OPTION_WIDTH, true);
    conv.in_channels = get_shape_field(&shape, OPTION_IN_CHANNELS, true);
    conv.out_channels = get_shape_field(&shape, OPTION_OUT_CHANNELS, true);
    conv.kernel_height = get_shape_field(&shape, OPTION_KERNEL_HEIGHT, false);
    conv.kernel_width = get_shape_field(&shape, OPTION_KERNEL_WIDTH, false);
    conv.stride_y = get_shape_field(&shape, OPTION_STRIDE_Y, false);
    conv.stride_x = get_shape_field(&shape, OPTION_STRIDE_X, false);
    conv.dst = check_address(lua, 1);
    conv.src = check_address(lua, 2);
    conv.weights = check_address(lua, 3);
    return nw_issue_convolution(call->core, call->site, &conv);
}

const struct syntax matrix_syntax[] = {
    {issue_product, OP_MMAD, .max_arguments = PRODUCT_OPTIONS_INDEX},
    {issue_product, OP_MATMUL, .max_arguments = PRODUCT_OPTIONS_INDEX},
    {issue_convolution, OP_CONV, .max_arguments = CONV_OPTIONS_INDEX},
    {},
};
