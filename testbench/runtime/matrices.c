/* The instructions of the matrix pipe. */
#include "testbench/runtime/fractal_copies.h"

constexpr int64_t MAX_SIDE = 1 << 20;
constexpr uint64_t MIN_ORDERED_FRACTALS = 10; /* of C: smaller accumulations need a barrier between them */

static enum dtype get_accumulator_dtype(enum dtype dtype)
{
    return dtype_is_float(dtype) ? DTYPE_F32 : DTYPE_I32;
}

/* An OP_MMAD that `call` names. */
static struct instr make_product(const struct nw_core *core, enum opcode call, enum dtype dtype, bool accumulate)
{
    struct instr instr = {
        .op = OP_MMAD, .call = call == OP_MMAD ? 0 : (uint8_t)call, .pipe = core->runtime->target->matrix_pipe};
    instr.mmad.dtype = instr.mmad.b_dtype = dtype;
    instr.mmad.accumulate = accumulate;
    return instr;
}

struct matrix {
    nw_address address;
    const char *stride_name;
    struct nw_option stride;
    int64_t rows, columns;
    enum dtype dtype;
};

static bool resolve_matrix(struct nw_runtime *runtime, struct matrix matrix, struct operand *operand)
{
    struct buffer_address address;
    uint64_t row_bytes = dtype_compute_size(matrix.dtype, (uint64_t)matrix.columns);
    struct operand shape = {
        .bytes = row_bytes, .stride = get_option(matrix.stride, row_bytes), .bursts = (uint32_t)matrix.rows};
    return decode_address(runtime, matrix.address, &address) &&
           check_option(runtime, matrix.stride_name, matrix.stride, (int64_t)row_bytes, UINT32_MAX) &&
           check_extent(runtime, address, row_bytes, MEM_BEAT) &&
           resolve_operand(runtime, address, shape, dtype_get_bytes(matrix.dtype), operand);
}

static bool resolve_row_major(struct nw_runtime *runtime, const struct nw_product *product, struct instr *instr)
{
    int64_t m = product->m, n = product->n, k = product->k;
    struct matrix c = {product->c, "c_stride", product->c_stride, m, n, get_accumulator_dtype(product->dtype)};
    struct matrix a = {product->a, "a_stride", product->a_stride, m, k, product->dtype};
    struct matrix b = {product->b, "b_stride", product->b_stride, k, n, instr->mmad.b_dtype};
    return resolve_matrix(runtime, c, &instr->to) && resolve_matrix(runtime, a, &instr->from[0]) &&
           resolve_matrix(runtime, b, &instr->from[1]);
}

/* The shapes of C, A and B in the chip's layouts. */
static void get_fractal_shapes(const struct nw_product *product, enum burst_order a_order, struct operand shapes[3])
{
    uint64_t m = (uint64_t)product->m, k = (uint64_t)product->k, width = get_fractal_width(product->dtype);
    uint64_t bands = nw_div_ceil(m, FRACTAL_ROWS), blocks = nw_div_ceil(k, width);
    uint64_t columns = nw_div_ceil((uint64_t)product->n, FRACTAL_ROWS);
    uint64_t aligned_blocks = product->aligns_k ? nw_div_ceil(nw_round_up(k, FRACTAL_ROWS), width) : blocks;
    shapes[0] = make_bursts(columns, m * ACCUMULATOR_ROW_BYTES, bands * ACCUMULATOR_FRACTAL_BYTES);
    shapes[1] = a_order == BURST_ROW_BAND ? make_bursts(bands, blocks * FRACTAL_BYTES, aligned_blocks * FRACTAL_BYTES)
                : a_order == BURST_COLUMN_BLOCK ? make_bursts(blocks, m * FRACTAL_ROW_BYTES, bands * FRACTAL_BYTES)
                                                : make_single_burst(dtype_compute_size(product->dtype, k));
    shapes[2] = make_bursts(blocks, columns * FRACTAL_BYTES, columns * FRACTAL_BYTES);
}

/* The rules of alignment and of whole fractals hold for row-major operands too. */
static bool resolve_cube_operands(struct nw_runtime *runtime, const struct nw_product *product, struct instr *instr)
{
    const nw_address addresses[] = {product->c, product->a, product->b};
    const enum space spaces[] = {SPACE_L0C, SPACE_L0A, SPACE_L0B};
    struct operand shapes[NW_LENGTH(addresses)], *operands[] = {&instr->to, &instr->from[0], &instr->from[1]};
    enum burst_order a_order = product->m == 1 && !product->disables_gemv ? BURST_ROW : get_a_order(runtime);
    get_fractal_shapes(product, a_order, shapes);
    for (size_t i = 0; i < NW_LENGTH(addresses); i++) {
        struct buffer_address address;
        uint64_t alignment = operation_get(OP_MMAD)->alignments[i];
        uint64_t bytes = (shapes[i].bursts - 1) * shapes[i].stride +
                         (i == 1 && a_order == BURST_ROW ? shapes[i].bytes : nw_round_up(shapes[i].bytes, alignment));
        if (i && product->has_scales && dtype_get_bits(product->dtype) == 8)
            alignment *= 2;
        /* The matrix pipe reports an operand in the wrong memory. */
        if (!decode_address(runtime, addresses[i], &address) ||
            (address.buffer->space == spaces[i] && !check_extent(runtime, address, bytes, alignment)) ||
            (product->is_fractal && !resolve_operand(runtime, address, shapes[i], 1, operands[i])))
            return false;
    }
    instr->mmad.a_order = product->is_fractal ? a_order : BURST_ROW;
    return product->is_fractal || resolve_row_major(runtime, product, instr);
}

static bool resolve_bias(struct nw_runtime *runtime, const struct nw_product *product, struct operand *operand)
{
    struct buffer_address address;
    uint64_t columns = nw_round_up((uint64_t)product->n, product->is_fractal ? FRACTAL_ROWS : 1);
    return !product->bias || (decode_address_in(runtime, product->bias, SPACE_BT, OP_MMAD, &address) &&
                              resolve_operand(runtime, address, make_single_burst(columns * sizeof(uint32_t)),
                                              operation_get(OP_MMAD)->alignments[3], operand));
}

/* The matrix pipe's rates decide whether it takes two operands of one type. */
static bool check_cube_options(struct nw_runtime *runtime, const struct nw_product *product, enum dtype b_dtype)
{
    enum dtype dtype = product->dtype;
    if (product->bias && product->accumulate)
        return fail_invalid(runtime, "an mmad starts from its bias or accumulates, not both");
    if (product->is_fractal && (product->a_stride.is_set || product->b_stride.is_set || product->c_stride.is_set))
        return fail_invalid(runtime, "a fractal mmad takes no strides");
    if (product->disables_gemv && runtime->instruction_set == ISA_ASCEND910B)
        return fail_illegal(runtime, "%s always reads an A of one row as a vector", runtime->session.chip_name);
    if (product->has_scales && product->k % (2 * MX_GROUP_ELEMENTS))
        return fail_illegal(runtime, "with scales, k must be a multiple of 64, but is %" PRId64, product->k);
    return check_range(runtime, "hf32", product->hf32, HF32_OFF, HF32_TIES_TO_ZERO) &&
           (b_dtype == dtype || require_form(runtime, OP_MMAD, nullptr, dtype, b_dtype)) &&
           (!product->has_scales || require_form(runtime, OP_MMAD, "scaled", dtype, b_dtype)) &&
           (!product->hf32 || require_form(runtime, OP_MMAD, "hf32", dtype, b_dtype)) &&
           check_field(runtime, OP_MMAD, "side", "m", (uint64_t)product->m) &&
           check_field(runtime, OP_MMAD, "side", "n", (uint64_t)product->n) &&
           check_field(runtime, OP_MMAD, "side", "k", (uint64_t)product->k);
}

static bool resolve_mmad(struct nw_runtime *runtime, const struct nw_product *product, struct instr *instr)
{
    uint64_t b_dtype = get_option(product->b_dtype, product->dtype);
    if (b_dtype >= DTYPE_COUNT)
        return check_dtype(runtime, (int64_t)b_dtype);
    instr->mmad.b_dtype = (enum dtype)b_dtype;
    instr->mmad.is_fractal = product->is_fractal;
    instr->mmad.has_scales = product->has_scales;
    instr->mmad.hf32 = product->hf32;
    instr->mmad.hf32_fraction_bits = runtime->instruction_set == ISA_ASCEND910B ? 11 : 10;
    instr->mmad.saturates = !dtype_is_float(product->dtype);
    /* The vendor's formula has no rounding, and a partial fractal takes the time of a whole one. */
    uint64_t fractal_count =
        nw_div_ceil((uint64_t)product->m, FRACTAL_ROWS) * nw_div_ceil((uint64_t)product->n, FRACTAL_ROWS);
    instr->mmad.needs_barrier = product->accumulate && fractal_count < MIN_ORDERED_FRACTALS;
    return resolve_unit_flag(runtime, product->unit_flag, instr) &&
           check_cube_options(runtime, product, instr->mmad.b_dtype) &&
           resolve_cube_operands(runtime, product, instr) && resolve_bias(runtime, product, &instr->from[2]);
}

static bool resolve_matmul(struct nw_runtime *runtime, const struct nw_product *product, struct instr *instr)
{
    bool has_cube_options =
        product->hf32 || product->is_fractal || product->has_scales || product->b_dtype.is_set || product->bias;
    return (!product->unit_flag || check_target(runtime, NW_TARGET_ASCEND, "unit_flag", nullptr)) &&
           (!has_cube_options || check_target(runtime, NW_TARGET_ASCEND, "this option of a product", nullptr)) &&
           resolve_row_major(runtime, product, instr);
}

enum nw_status nw_issue_product(struct nw_core *core, nw_site site, enum opcode op, const struct nw_product *product)
{
    struct nw_runtime *runtime = core->runtime;
    int64_t m = product->m, n = product->n, k = product->k, min_side = !product->is_fractal;
    struct instr instr = make_product(core, op, product->dtype, product->accumulate);
    if (!begin_family_instruction(core, site, op, op == OP_MMAD || op == OP_MATMUL) ||
        !check_computing_core(core, op) || !check_range(runtime, "m", m, min_side, MAX_SIDE) ||
        !check_range(runtime, "n", n, min_side, MAX_SIDE) || !check_range(runtime, "k", k, min_side, MAX_SIDE) ||
        !check_dtype(runtime, product->dtype) || !(m && n && k) ||
        !(op == OP_MMAD ? resolve_mmad : resolve_matmul)(runtime, product, &instr))
        return runtime->status;
    instr.mmad.m = (uint32_t)m;
    instr.mmad.n = (uint32_t)n;
    instr.mmad.k = (uint32_t)k;
    return issue_instruction(core, &instr);
}

static bool resolve_packed_matrix(struct nw_runtime *runtime, nw_address start, uint64_t rows, uint64_t row_bytes,
                                  struct operand *operand)
{
    struct buffer_address address;
    struct operand shape = {.bytes = row_bytes, .stride = row_bytes, .bursts = (uint32_t)rows};
    return decode_address(runtime, start, &address) &&
           check_extent(runtime, address, (nw_uint128)rows * row_bytes, MEM_BEAT) &&
           resolve_operand(runtime, address, shape, 1, operand);
}

static bool check_convolution_shape(struct nw_runtime *runtime, const struct nw_convolution *conv)
{
    return check_range(runtime, "height", conv->height, 1, MAX_SIDE) &&
           check_range(runtime, "width", conv->width, 1, MAX_SIDE) &&
           check_range(runtime, "in_channels", conv->in_channels, 1, MAX_SIDE) &&
           check_range(runtime, "out_channels", conv->out_channels, 1, MAX_SIDE) &&
           check_range(runtime, "kernel_height", conv->kernel_height, 1, conv->height) &&
           check_range(runtime, "kernel_width", conv->kernel_width, 1, conv->width) &&
           check_range(runtime, "stride_y", conv->stride_y, 1, MAX_SIDE) &&
           check_range(runtime, "stride_x", conv->stride_x, 1, MAX_SIDE);
}

/* A product whose A has a row for each position of the window. */
enum nw_status nw_issue_convolution(struct nw_core *core, nw_site site, const struct nw_convolution *conv)
{
    struct nw_runtime *runtime = core->runtime;
    enum dtype dtype = conv->dtype;
    if (!begin_instruction(core, site, OP_CONV) || !check_computing_core(core, OP_CONV) ||
        !check_byte_dtype(runtime, dtype) || !check_convolution_shape(runtime, conv))
        return runtime->status;
    uint64_t height = (uint64_t)conv->height, width = (uint64_t)conv->width, n = (uint64_t)conv->out_channels;
    uint64_t kernel_height = (uint64_t)conv->kernel_height, kernel_width = (uint64_t)conv->kernel_width;
    uint64_t stride_y = nw_min(height, (uint64_t)conv->stride_y), stride_x = nw_min(width, (uint64_t)conv->stride_x);
    uint64_t output_width = (width - kernel_width) / stride_x + 1;
    uint64_t m = output_width * ((height - kernel_height) / stride_y + 1);
    uint64_t k = kernel_height * kernel_width * (uint64_t)conv->in_channels;
    uint64_t pixel_bytes = dtype_compute_size(dtype, (uint64_t)conv->in_channels);

    struct instr instr = make_product(core, OP_CONV, dtype, conv->accumulate);
    if (!resolve_packed_matrix(runtime, conv->src, height, width * pixel_bytes, &instr.from[0]) ||
        !resolve_packed_matrix(runtime, conv->weights, k, dtype_compute_size(dtype, n), &instr.from[1]) ||
        !resolve_packed_matrix(runtime, conv->dst, m, dtype_compute_size(get_accumulator_dtype(dtype), n), &instr.to))
        return runtime->status;
    instr.mmad.m = (uint32_t)m;
    instr.mmad.n = (uint32_t)n;
    instr.mmad.k = (uint32_t)k;
    instr.mmad.window =
        (struct conv_window){(uint32_t)kernel_height, (uint32_t)output_width, (uint32_t)(stride_x * pixel_bytes),
                             (uint32_t)(stride_y * width * pixel_bytes)};
    return issue_instruction(core, &instr);
}
