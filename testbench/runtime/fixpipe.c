/* Fixpipe: a matrix from L0C, converted and rearranged. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "testbench/runtime/fractal_copies.h"

constexpr uint64_t ACCUMULATOR_COLUMNS = ACCUMULATOR_ROW_BYTES / sizeof(uint32_t);

struct fixpipe_call {
    struct matrix_call base;
    const struct nw_fixpipe *request;
    struct buffer_address parameters;
    uint64_t rows, columns;                      /* for each destination */
    uint64_t width;                              /* of a block of an NZ result */
    uint64_t row_stride, src_stride, dst_stride; /* as in struct nw_matrix_copy */
};

/* The columns that one instruction copies. */
struct column_slice {
    struct buffer_address src; /* of column 0 */
    uint64_t first, count;
    uint8_t sub;
};

static struct copy_side get_slice_destination(const struct fixpipe_call *call, struct column_slice slice,
                                              struct copy_layout *layout)
{
    uint64_t size = dtype_get_bytes(call->base.instr.copy.dtype), stride = call->dst_stride;
    if (layout->transposes)
        return (struct copy_side){offset_address(call->base.dst, (int64_t)(slice.first * stride)),
                                  make_bursts(slice.count, call->rows * size, stride)};
    if (!call->request->nz)
        return (struct copy_side){offset_address(call->base.dst, (int64_t)(slice.first * size)),
                                  make_bursts(call->rows, slice.count * size, stride)};
    uint64_t width = nw_min(call->width, slice.count);
    layout->order = BURST_COLUMN_BLOCK;
    layout->block_shift = (uint8_t)nw_find_highest_bit(width);
    return (struct copy_side){offset_address(call->base.dst, (int64_t)(slice.first / call->width * stride)),
                              make_bursts(slice.count / width, call->rows * width * size, stride)};
}

/* As the vendor's call does, it moves parameters from L1 to the start of FB, between barriers. */
static bool resolve_parameters(const struct fixpipe_call *call, struct column_slice slice, struct operand *operand)
{
    struct nw_core *core = call->base.core;
    struct copy_side table = {offset_address(call->parameters, (int64_t)(slice.first * sizeof(uint64_t))),
                              make_single_burst(slice.count * sizeof(uint64_t))};
    if (table.address.buffer->space == SPACE_FB)
        return resolve_operand(core->runtime, table.address, table.shape, MEM_BEAT, operand);
    struct instr load = make_fractal_copy(OP_FIXPIPE, DTYPE_U8);
    struct instr barrier = {.op = OP_PIPE_BARRIER, .call = OP_FIXPIPE, .pipe = PIPE_FIX};
    struct copy_side staged = {.shape = table.shape};
    if (!decode_address(core->runtime, nw_get_memory_base(SPACE_FB), &staged.address) ||
        !resolve_sides(core->runtime, staged, table, &load))
        return false;
    *operand = load.to;
    return !issue_instruction(core, &barrier) && !issue_instruction(core, &load) && !issue_instruction(core, &barrier);
}

static bool issue_slice(const struct fixpipe_call *call, struct column_slice slice)
{
    struct nw_core *core = call->base.core;
    struct instr instr = call->base.instr;
    struct copy_layout *layout = &instr.copy.layout;
    struct copy_side src = {offset_address(slice.src, (int64_t)(slice.first / ACCUMULATOR_COLUMNS * call->src_stride)),
                            make_bursts(nw_div_ceil(slice.count, ACCUMULATOR_COLUMNS),
                                        (call->rows - 1) * call->row_stride + ACCUMULATOR_ROW_BYTES, call->src_stride)};
    if (!resolve_sides(core->runtime, get_slice_destination(call, slice, layout), src, &instr) ||
        (call->request->parameters && !resolve_parameters(call, slice, &instr.from[1])))
        return false;
    instr.to.sub = slice.sub;
    layout->rows = (uint32_t)call->rows;
    layout->columns = (uint32_t)slice.count;
    layout->tiling = make_nz_tiling(instr.from[0].address, call->row_stride, ACCUMULATOR_COLUMNS, call->src_stride);
    return !issue_instruction(core, &instr);
}

/* FB holds the parameters of only so many columns, and the last 16 columns of an 8-bit NZ result may be alone. */
static uint64_t count_slice_columns(const struct fixpipe_call *call, uint64_t first)
{
    uint64_t count = call->columns - first, pair = 2 * ACCUMULATOR_COLUMNS;
    if (call->request->parameters && call->parameters.buffer->space == SPACE_L1)
        count = nw_min(count,
                       nw_max(get_space_bytes(call->base.core->runtime, SPACE_FB) / sizeof(uint64_t) / pair, 1) * pair);
    return call->request->nz && count > call->width ? count / call->width * call->width : count;
}

static bool issue_matrix(const struct matrix_call *base)
{
    const struct fixpipe_call *call = (const struct fixpipe_call *)base;
    enum nw_dual_split split = call->request->split;
    uint64_t half_bytes =
        split == NW_SPLIT_ROWS ? call->rows * call->row_stride : call->columns / ACCUMULATOR_COLUMNS * call->src_stride;
    for (unsigned half = 0; half <= (split != NW_SPLIT_NONE); half++) {
        struct column_slice slice = {offset_address(base->src, (int64_t)(half * half_bytes)),
                                     .sub = (uint8_t)(split ? half : get_option(call->request->sub, 0))};
        for (; slice.first < call->columns; slice.first += slice.count) {
            slice.count = count_slice_columns(call, slice.first);
            if (!issue_slice(call, slice))
                return false;
        }
    }
    return true;
}

static bool resolve_quantization(struct fixpipe_call *call)
{
    struct nw_runtime *runtime = call->base.core->runtime;
    const struct nw_fixpipe *request = call->request;
    typeof(call->base.instr.copy) *copy = &call->base.instr.copy;
    copy->quantizes = request->parameter.is_set || request->parameters;
    copy->relu = request->relu;
    copy->rounds_hybrid = request->rounds_hybrid && copy->dtype == DTYPE_HIF8;
    copy->shifts_integers = runtime->instruction_set == ISA_ASCEND910B;
    if (request->parameter.is_set && request->parameters)
        return fail_invalid(runtime, "fixpipe takes one quantisation parameter or a table of them, not both");
    if (request->parameters && (!decode_address(runtime, request->parameters, &call->parameters) ||
                                !check_memory(runtime, OP_FIXPIPE, "parameters", call->parameters,
                                              1U << SPACE_FB | 1U << SPACE_L1, "FB or L1")))
        return false;
    if (request->parameter.is_set)
        copy->layout.parameter = (uint64_t)request->parameter.value;
    if (!copy->quantizes &&
        !operation_find_form(runtime->instruction_set, OP_FIXPIPE, nullptr, copy->source_dtype, copy->dtype) &&
        operation_find_form(runtime->instruction_set, OP_FIXPIPE, "quantized", copy->source_dtype, copy->dtype))
        return fail_illegal(runtime, "fixpipe from %s to %s needs a scale, or quantisation parameters",
                            dtype_names[copy->source_dtype], dtype_names[copy->dtype]);
    return require_form(runtime, OP_FIXPIPE, copy->quantizes ? "quantized" : nullptr, copy->source_dtype, copy->dtype);
}

/* Returns the rule that the options break, or null. */
static const char *find_conflicting_options(const struct fixpipe_call *call)
{
    const struct nw_fixpipe *request = call->request;
    const struct nw_matrix_copy *matrix = &request->matrix;
    typeof(call->base.instr.copy) copy = call->base.instr.copy;
    enum space space = call->base.dst.buffer->space;
    if (request->nz && matrix->transpose)
        return "cannot transpose an NZ result";
    if (call->row_stride != ACCUMULATOR_ROW_BYTES &&
        (!matrix->transpose || request->unit_flag || call->row_stride % ACCUMULATOR_ROW_BYTES))
        return "takes a row_stride only with transpose and without unit_flag, and it is a multiple of 64";
    if (request->splits_channels &&
        (!request->nz || copy.dtype != DTYPE_F32 || space != SPACE_GM || request->unit_flag))
        return "splits channels only of an NZ result of f32 in GM, without unit_flag";
    if (request->split &&
        (space != SPACE_UB || matrix->transpose || copy.relu || copy.quantizes || copy.dtype != copy.source_dtype))
        return "splits a matrix only between UBs, with no conversion, relu or transpose";
    if (request->split == NW_SPLIT_ROWS ? matrix->rows % 2
                                        : request->split && matrix->columns % (2 * ACCUMULATOR_COLUMNS))
        return "splits only an even number of rows, or a multiple of 32 columns";
    return request->atomic.is_set && space != SPACE_GM ? "is atomic only to GM" : nullptr;
}

static void resolve_geometry(struct fixpipe_call *call)
{
    const struct nw_fixpipe *request = call->request;
    const struct nw_matrix_copy *matrix = &request->matrix;
    uint64_t size = dtype_get_bytes(call->base.instr.copy.dtype);
    call->rows = (uint64_t)matrix->rows / (request->split == NW_SPLIT_ROWS ? 2 : 1);
    call->columns = (uint64_t)matrix->columns / (request->split == NW_SPLIT_COLUMNS ? 2 : 1);
    call->width = size == 1 || request->splits_channels ? FRACTAL_ROW_BYTES / size : ACCUMULATOR_COLUMNS;
    if (request->nz)
        call->columns = nw_round_up(call->columns, nw_min(call->width, ACCUMULATOR_COLUMNS));
    call->row_stride = get_option(matrix->row_stride, ACCUMULATOR_ROW_BYTES);
    call->src_stride = get_option(matrix->src_stride,
                                  nw_round_up((uint64_t)matrix->rows * call->row_stride, ACCUMULATOR_FRACTAL_BYTES));
    uint64_t elements = request->nz         ? nw_round_up(call->rows, FRACTAL_ROWS) * call->width
                        : matrix->transpose ? call->rows
                                            : call->columns;
    call->dst_stride = get_option(
        matrix->dst_stride, nw_round_up(elements * size, call->base.dst.buffer->space == SPACE_GM ? 1 : MEM_BEAT));
}

enum nw_status nw_issue_fixpipe(struct nw_core *core, nw_site site, const struct nw_fixpipe *fixpipe)
{
    struct nw_runtime *runtime = core->runtime;
    const struct nw_matrix_copy *matrix = &fixpipe->matrix;
    struct fixpipe_call call = {{core, matrix, .instr = make_fractal_copy(OP_FIXPIPE, matrix->dtype)},
                                .request = fixpipe};
    struct instr *instr = &call.base.instr;
    instr->copy.dtype = (uint8_t)get_option(fixpipe->cast, matrix->dtype);
    if (!begin_instruction(core, site, OP_FIXPIPE) || !check_dtype(runtime, matrix->dtype) ||
        (fixpipe->cast.is_set && !check_dtype(runtime, fixpipe->cast.value)) ||
        !check_option(runtime, "sub", fixpipe->sub, 0, MAX_SUB) ||
        !check_range(runtime, "split", fixpipe->split, NW_SPLIT_NONE, NW_SPLIT_COLUMNS) ||
        !resolve_unit_flag(runtime, fixpipe->unit_flag, instr) || !begin_matrix_call(&call.base, OP_FIXPIPE) ||
        !check_memory(runtime, OP_FIXPIPE, "src", call.base.src, 1U << SPACE_L0C, "L0C") ||
        !resolve_quantization(&call) || !resolve_atomic(runtime, fixpipe->atomic, instr))
        return runtime->status;
    resolve_geometry(&call);
    const char *rule = find_conflicting_options(&call);
    if (rule) {
        fail_illegal(runtime, "fixpipe %s", rule);
        return runtime->status;
    }
    instr->copy.form = COPY_TILED;
    instr->copy.transpose = instr->copy.layout.transposes = matrix->transpose;
    /* Published: both UBs are written at once, and a transpose of rows that are not adjacent has a quarter of the rate.
     */
    instr->copy.rate_shift = (int8_t)(fixpipe->split ? 1 : call.row_stride > ACCUMULATOR_ROW_BYTES ? -2 : 0);
    return issue_matrices(&call.base, issue_matrix);
}

enum nw_status nw_make_quantization(struct nw_runtime *runtime, double scale, int64_t offset, enum dtype dtype,
                                    uint64_t *parameter)
{
    *parameter = 0;
    if (runtime->status ||
        !check_range(runtime, "offset", offset, -QUANTIZATION_OFFSET_LIMIT, QUANTIZATION_OFFSET_LIMIT - 1))
        return runtime->status;
    if (!(fabs(scale) <= FLT_MAX)) {
        fail_invalid(runtime, "scale must be a finite f32, but got %g", scale);
        return runtime->status;
    }
    uint32_t bits;
    memcpy(&bits, &(float){(float)scale}, sizeof(bits));
    *parameter = (bits & QUANTIZATION_SCALE_MASK) |
                 ((uint64_t)offset & (2 * QUANTIZATION_OFFSET_LIMIT - 1)) << QUANTIZATION_OFFSET_BIT |
                 (uint64_t)(dtype == DTYPE_I8) << QUANTIZATION_SIGNED_BIT;
    return NW_STATUS_OK;
}

enum nw_status nw_issue_clear_unit_flags(struct nw_core *core, nw_site site)
{
    if (!begin_instruction(core, site, OP_SET_SPR))
        return core->runtime->status;
    return issue_instruction(core, &(struct instr){.op = OP_SET_SPR, .spr.name = SPR_UNIT_FLAGS});
}
