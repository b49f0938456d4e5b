/* The copies between ND and NZ, the loads of whole fractals and their scales, and fills. */
#include "testbench/runtime/fractal_copies.h"

constexpr int64_t MAX_MATRICES = 65535;
constexpr uint64_t MAX_CALL_INSTRUCTIONS = 1 << 18;
constexpr uint32_t OPERAND_SPACES = 1U << SPACE_L0A | 1U << SPACE_L0B;

struct instr make_fractal_copy(enum opcode call, enum dtype dtype)
{
    return (struct instr){.op = OP_COPY, .call = (uint8_t)call, .copy = {.dtype = dtype, .source_dtype = dtype}};
}

bool check_memory(struct nw_runtime *runtime, enum opcode op, const char *argument, struct buffer_address address,
                  uint32_t spaces, const char *space_list)
{
    return spaces >> address.buffer->space & 1 ||
           fail_illegal(runtime, "%s needs %s in %s, but %s is in %s", opcode_names[op], argument, space_list,
                        address.buffer->name, space_names[address.buffer->space]);
}

static uint64_t get_side_alignment(enum space space, enum dtype dtype)
{
    if (space == SPACE_GM)
        return dtype_get_bytes(dtype);
    return OPERAND_SPACES >> space & 1 ? FRACTAL_BYTES : space == SPACE_L0C ? ACCUMULATOR_ROW_BYTES : MEM_BEAT;
}

bool resolve_sides(struct nw_runtime *runtime, struct copy_side dst, struct copy_side src, struct instr *instr)
{
    enum space to = dst.address.buffer->space, from = src.address.buffer->space;
    instr->shareable = (to == SPACE_GM ? dst : src).address.buffer->is_shareable;
    return resolve_operand(runtime, dst.address, dst.shape, get_side_alignment(to, instr->copy.dtype), &instr->to) &&
           resolve_operand(runtime, src.address, src.shape, get_side_alignment(from, instr->copy.source_dtype),
                           &instr->from[0]);
}

/* The table's fields of these strides count elements. */
static bool check_stride_field(const struct matrix_call *call, const char *name, struct nw_option stride)
{
    uint64_t elements = (uint64_t)(stride.value < 0 ? 0 : stride.value) / dtype_get_bytes(call->instr.copy.dtype);
    return !stride.is_set || check_field(call->core->runtime, call->instr.call, name, name, elements);
}

static bool check_matrix_fields(const struct matrix_call *call, enum opcode op)
{
    struct nw_runtime *runtime = call->core->runtime;
    const struct nw_matrix_copy *request = call->request;
    uint64_t matrices = get_option(request->matrices, 1);
    /* The vendor's call for DN has wider fields, and counts elements of 4 bits in pairs. */
    bool has_nd_fields = op != OP_ND_TO_NZ || !request->transpose;
    uint64_t columns = (uint64_t)request->columns / (dtype_get_bits(request->dtype) < 8 ? 2 : 1);
    return check_field(runtime, op, "matrices", "matrices", matrices) &&
           check_field(runtime, op, "rows", "rows", (uint64_t)request->rows) &&
           (!has_nd_fields ||
            (check_field(runtime, op, "columns", "columns", columns) &&
             (request->rows == 1 || (check_stride_field(call, "src_stride", request->src_stride) &&
                                     check_stride_field(call, "dst_stride", request->dst_stride))) &&
             (matrices <= 1 || (check_stride_field(call, "src_matrix_stride", request->src_matrix_stride) &&
                                check_stride_field(call, "dst_matrix_stride", request->dst_matrix_stride)))));
}

bool begin_matrix_call(struct matrix_call *call, enum opcode op)
{
    struct nw_runtime *runtime = call->core->runtime;
    const struct nw_matrix_copy *request = call->request;
    constexpr int64_t limit = NW_MAX_BUFFER_BYTES;
    if (!decode_address(runtime, request->dst, &call->dst) || !decode_address(runtime, request->src, &call->src) ||
        !check_range(runtime, "rows", request->rows, 0, MAX_MATRIX_SIDE) ||
        !check_range(runtime, "columns", request->columns, 0, MAX_MATRIX_SIDE) ||
        !check_option(runtime, "src_stride", request->src_stride, 0, limit) ||
        !check_option(runtime, "dst_stride", request->dst_stride, 0, limit) ||
        !check_option(runtime, "row_stride", request->row_stride, 1, INT32_MAX) ||
        !check_option(runtime, "matrices", request->matrices, 0, MAX_MATRICES) ||
        !check_option(runtime, "src_matrix_stride", request->src_matrix_stride, -limit, limit) ||
        !check_option(runtime, "dst_matrix_stride", request->dst_matrix_stride, -limit, limit) ||
        !resolve_hint(runtime, request->hint, call->dst.buffer->space == SPACE_GM, &call->instr))
        return false;
    if (get_option(request->matrices, 1) > 1 &&
        !(request->src_matrix_stride.is_set && request->dst_matrix_stride.is_set))
        return fail_invalid(runtime, "with several matrices, %s needs src_matrix_stride and dst_matrix_stride",
                            opcode_names[op]);
    return check_matrix_fields(call, op);
}

enum nw_status issue_matrices(struct matrix_call *call, bool (*issue_matrix)(const struct matrix_call *call))
{
    const struct nw_matrix_copy *request = call->request;
    uint64_t count = request->rows && request->columns ? get_option(request->matrices, 1) : 0;
    for (uint64_t i = 0; i < count && issue_matrix(call); i++) {
        call->dst.offset += (int64_t)get_option(request->dst_matrix_stride, 0);
        call->src.offset += (int64_t)get_option(request->src_matrix_stride, 0);
    }
    return call->core->runtime->status;
}

/* The geometry of an OP_ND_TO_NZ, in bytes. */
struct nz_destination {
    uint64_t block_bytes, row_bytes; /* the latter of all columns */
    uint64_t row_stride, block_stride;
};

/* Issues `bytes` of each row, from `first`. Unless it transposes, the copy's elements are bytes. */
static bool issue_nz_columns(const struct matrix_call *call, struct nz_destination nz, uint64_t first, uint64_t bytes)
{
    const struct nw_matrix_copy *request = call->request;
    struct instr instr = call->instr;
    uint64_t size = dtype_get_bytes(instr.copy.dtype), rows = (uint64_t)request->rows;
    uint64_t blocks = nw_div_ceil(bytes, nz.block_bytes), width = nz.block_bytes / size;
    uint64_t stride = get_option(request->src_stride, request->transpose ? rows * size : nz.row_bytes);
    bool has_packed_blocks = nz.row_stride == nz.block_bytes;
    struct copy_side dst = {offset_address(call->dst, (int64_t)(first / nz.block_bytes * nz.block_stride)),
                            has_packed_blocks ? make_bursts(blocks, rows * nz.block_bytes, nz.block_stride)
                                              : make_bursts(rows, blocks * nz.block_bytes, nz.row_stride)};
    struct copy_side src = {offset_address(call->src, (int64_t)(request->transpose ? first / size * stride : first)),
                            request->transpose ? make_bursts(bytes / size, rows * size, stride)
                                               : make_bursts(rows, bytes, stride)};
    if (!resolve_sides(call->core->runtime, dst, src, &instr))
        return false;
    struct copy_layout *layout = &instr.copy.layout;
    *layout = (struct copy_layout){(uint32_t)rows, (uint32_t)(bytes / size), .transposes = request->transpose};
    if (instr.from[0].space == SPACE_GM) {
        layout->tiling = make_nz_tiling(instr.to.address, nz.row_stride, width, nz.block_stride);
    } else {
        layout->order = has_packed_blocks ? BURST_COLUMN_BLOCK : BURST_ROW;
        layout->block_shift = (uint8_t)nw_find_highest_bit(width);
        layout->tiling = make_nz_tiling(instr.from[0].address, stride, nw_bit(UNDIVIDED), 0);
    }
    return !issue_instruction(call->core, &instr);
}

static bool issue_nd_to_nz(const struct matrix_call *call)
{
    const struct nw_matrix_copy *request = call->request;
    struct nz_destination nz = {request->small_blocks ? 4 * dtype_get_bytes(request->dtype) : FRACTAL_ROW_BYTES,
                                .row_bytes = dtype_compute_size(request->dtype, (uint64_t)request->columns)};
    nz.row_stride = request->small_blocks ? nz.block_bytes : get_option(request->row_stride, nz.block_bytes);
    nz.block_stride =
        get_option(request->dst_stride, nw_round_up((uint64_t)request->rows, FRACTAL_ROWS) * nz.row_stride);
    /* With gaps between both rows and blocks, only a single block is a set of bursts. */
    uint64_t step =
        nz.row_stride == nz.block_bytes || nz.block_stride == nz.block_bytes ? nz.row_bytes : nz.block_bytes;
    if (nz.row_bytes / step * get_option(request->matrices, 1) > MAX_CALL_INSTRUCTIONS)
        return fail_invalid(call->core->runtime, "with row_stride, the matrices may have at most %" PRIu64 " blocks",
                            MAX_CALL_INSTRUCTIONS);
    for (uint64_t first = 0; first < nz.row_bytes; first += step)
        if (!issue_nz_columns(call, nz, first, nw_min(step, nz.row_bytes - first)))
            return false;
    return true;
}

static bool check_nd_to_nz(struct matrix_call *call)
{
    struct nw_runtime *runtime = call->core->runtime;
    const struct nw_matrix_copy *request = call->request;
    enum dtype dtype = request->dtype;
    call->instr.copy.form = COPY_TILED;
    call->instr.copy.nz = true;
    call->instr.copy.transpose = request->transpose;
    call->instr.copy.dtype = call->instr.copy.source_dtype = request->transpose ? dtype : DTYPE_U8;
    return check_memory(runtime, OP_ND_TO_NZ, "dst", call->dst, 1U << SPACE_L1 | 1U << SPACE_UB, "L1 or UB") &&
           check_memory(runtime, OP_ND_TO_NZ, "src", call->src,
                        1U << SPACE_GM | (request->transpose ? 0 : 1U << SPACE_UB),
                        request->transpose ? "GM" : "GM or UB") &&
           require_form(runtime, OP_ND_TO_NZ, request->transpose ? "transposed" : nullptr, dtype, dtype) &&
           (!request->small_blocks ||
            (require_form(runtime, OP_ND_TO_NZ, "small blocks", dtype, dtype) &&
             (request->columns <= 4 || fail_illegal(runtime, "small_blocks needs at most 4 columns"))));
}

static bool issue_nz_to_nd(const struct matrix_call *call)
{
    const struct nw_matrix_copy *request = call->request;
    struct instr instr = call->instr;
    uint64_t size = dtype_get_bytes(request->dtype), rows = (uint64_t)request->rows,
             columns = (uint64_t)request->columns;
    uint64_t row_bytes = FRACTAL_ROWS * size;
    uint64_t block_stride = get_option(request->src_stride, nw_round_up(rows, FRACTAL_ROWS) * row_bytes);
    struct copy_side dst = {call->dst,
                            make_bursts(rows, columns * size, get_option(request->dst_stride, columns * size))};
    struct copy_side src = {call->src, make_bursts(nw_div_ceil(columns, FRACTAL_ROWS), rows * row_bytes, block_stride)};
    if (!resolve_sides(call->core->runtime, dst, src, &instr))
        return false;
    instr.copy.form = COPY_TILED;
    instr.copy.layout =
        (struct copy_layout){(uint32_t)rows, (uint32_t)columns,
                             .tiling = make_nz_tiling(instr.from[0].address, row_bytes, FRACTAL_ROWS, block_stride)};
    return !issue_instruction(call->core, &instr);
}

static bool issue_load_2d(const struct matrix_call *call)
{
    const struct nw_matrix_copy *request = call->request;
    struct instr instr = call->instr;
    uint64_t width = get_fractal_width(request->dtype), rows = nw_round_up((uint64_t)request->rows, FRACTAL_ROWS);
    uint64_t columns = nw_round_up((uint64_t)request->columns, width);
    uint64_t src_bytes = rows * FRACTAL_ROW_BYTES,
             dst_bytes = (request->transpose ? columns : rows) * FRACTAL_ROW_BYTES;
    struct copy_side dst = {call->dst, make_bursts((request->transpose ? rows : columns) / width, dst_bytes,
                                                   get_option(request->dst_stride, dst_bytes))};
    struct copy_side src = {call->src,
                            make_bursts(columns / width, src_bytes, get_option(request->src_stride, src_bytes))};
    if (request->transpose && (rows % width || columns % FRACTAL_ROWS))
        return fail_illegal(call->core->runtime,
                            "to transpose %s, load_2d needs whole squares of %" PRIu64 " elements a side",
                            dtype_names[request->dtype], nw_max(width, FRACTAL_ROWS));
    if (!request->transpose)
        instr.copy.dtype = instr.copy.source_dtype = DTYPE_U8;
    if (!resolve_sides(call->core->runtime, dst, src, &instr))
        return false;
    if (request->transpose) {
        instr.copy.form = COPY_TILED;
        instr.copy.layout = (struct copy_layout){
            (uint32_t)rows,
            (uint32_t)columns,
            BURST_COLUMN_BLOCK,
            (uint8_t)nw_find_highest_bit(width),
            true,
            .tiling = make_nz_tiling(instr.from[0].address, FRACTAL_ROW_BYTES, width, src.shape.stride)};
    }
    return !issue_instruction(call->core, &instr);
}

/* The fields count fractals, of `fractal_columns` each. */
static bool check_fractal_counts(const struct matrix_call *call, uint64_t fractal_columns)
{
    struct nw_runtime *runtime = call->core->runtime;
    return check_field(runtime, call->instr.call, "fractals", "the number of fractals in a column",
                       nw_div_ceil((uint64_t)call->request->rows, FRACTAL_ROWS)) &&
           check_field(runtime, call->instr.call, "fractals", "the number of fractals in a row",
                       nw_div_ceil((uint64_t)call->request->columns, fractal_columns));
}

static bool check_load_2d(const struct matrix_call *call)
{
    struct nw_runtime *runtime = call->core->runtime;
    const struct nw_matrix_copy *request = call->request;
    bool needs_l1 =
        request->transpose || (runtime->instruction_set == ISA_ASCEND950 && call->dst.buffer->space != SPACE_L1);
    return check_memory(runtime, OP_LOAD_2D, "dst", call->dst, OPERAND_SPACES | 1U << SPACE_L1, "L0A, L0B or L1") &&
           check_memory(runtime, OP_LOAD_2D, "src", call->src, 1U << SPACE_L1 | (needs_l1 ? 0 : 1U << SPACE_GM),
                        needs_l1 ? "L1" : "L1 or GM") &&
           require_form(runtime, OP_LOAD_2D, request->transpose ? "transposed" : nullptr, request->dtype,
                        request->dtype) &&
           check_fractal_counts(call, get_fractal_width(request->dtype));
}

static bool issue_load_scales(const struct matrix_call *call)
{
    struct nw_runtime *runtime = call->core->runtime;
    const struct nw_matrix_copy *request = call->request;
    struct instr instr = call->instr;
    uint64_t bands = nw_div_ceil((uint64_t)request->rows, FRACTAL_ROWS);
    uint64_t bytes = nw_div_ceil((uint64_t)request->columns, 2 * MX_GROUP_ELEMENTS) * 2 * FRACTAL_ROWS;
    struct copy_side dst = {.shape = make_bursts(bands, bytes, get_option(request->dst_stride, bytes))};
    struct copy_side src = {call->src, make_bursts(bands, bytes, get_option(request->src_stride, bytes))};
    nw_address table = nw_get_memory_base(call->dst.buffer->space == SPACE_L0A ? SPACE_L0A_MX : SPACE_L0B_MX);
    return check_extent(runtime, call->dst, 1, FRACTAL_BYTES) &&
           decode_address(runtime, table + (int64_t)(get_physical_address(call->dst) / MX_ADDRESS_DIVISOR),
                          &dst.address) &&
           resolve_sides(runtime, dst, src, &instr) && !issue_instruction(call->core, &instr);
}

enum nw_status nw_issue_matrix_copy(struct nw_core *core, nw_site site, enum opcode op,
                                    const struct nw_matrix_copy *copy)
{
    struct nw_runtime *runtime = core->runtime;
    enum dtype dtype = op == OP_LOAD_SCALES ? DTYPE_E8M0 : copy->dtype;
    struct matrix_call call = {core, copy, .instr = make_fractal_copy(op, dtype)};
    if (!begin_family_instruction(core, site, op,
                                  op == OP_ND_TO_NZ || op == OP_NZ_TO_ND || op == OP_LOAD_2D || op == OP_LOAD_SCALES) ||
        !check_dtype(runtime, copy->dtype) || !begin_matrix_call(&call, op))
        return runtime->status;
    if (op == OP_ND_TO_NZ && check_nd_to_nz(&call))
        return issue_matrices(&call, issue_nd_to_nz);
    if (op == OP_LOAD_2D && check_load_2d(&call))
        return issue_matrices(&call, issue_load_2d);
    if (op == OP_NZ_TO_ND && check_memory(runtime, op, "dst", call.dst, 1U << SPACE_GM, "GM") &&
        check_memory(runtime, op, "src", call.src, 1U << SPACE_UB, "UB") &&
        require_form(runtime, op, nullptr, dtype, dtype))
        return issue_matrices(&call, issue_nz_to_nd);
    if (op == OP_LOAD_SCALES && require_form(runtime, op, nullptr, dtype, dtype) &&
        check_memory(runtime, op, "dst", call.dst, OPERAND_SPACES, "L0A or L0B") &&
        check_fractal_counts(&call, 2 * MX_GROUP_ELEMENTS))
        return issue_matrices(&call, issue_load_scales);
    return runtime->status;
}

enum nw_status nw_issue_constant_fill(struct nw_core *core, nw_site site, const struct nw_constant_fill *fill)
{
    struct nw_runtime *runtime = core->runtime;
    struct buffer_address dst;
    if (!begin_instruction(core, site, OP_SET_CONSTANT) || !check_dtype(runtime, fill->dtype) ||
        !decode_address(runtime, fill->dst, &dst) ||
        !check_range(runtime, "bytes", fill->bytes, 0, NW_MAX_BUFFER_BYTES) ||
        !check_option(runtime, "bursts", fill->bursts, 0, MAX_MATRIX_SIDE) ||
        !check_option(runtime, "dst_stride", fill->dst_stride, 0, NW_MAX_BUFFER_BYTES) ||
        !check_memory(runtime, OP_SET_CONSTANT, "dst", dst, OPERAND_SPACES | 1U << SPACE_L1, "L1, L0A or L0B") ||
        !require_form(runtime, OP_SET_CONSTANT, nullptr, fill->dtype, fill->dtype))
        return runtime->status;
    uint64_t bytes = (uint64_t)fill->bytes, unit = get_side_alignment(dst.buffer->space, fill->dtype);
    struct operand shape = make_bursts(get_option(fill->bursts, 1), bytes, get_option(fill->dst_stride, bytes));
    struct instr instr = make_fractal_copy(OP_SET_CONSTANT, fill->dtype);
    instr.copy.form = COPY_CONSTANT;
    instr.copy.layout.padding.value = repeat_element(fill->dtype, fill->value);
    if (bytes % unit)
        fail_with_finding(runtime, NW_MISALIGNED,
                          "set_constant fills %s in blocks of %" PRIu64 " bytes, but bytes is %" PRIu64,
                          space_names[dst.buffer->space], unit, bytes);
    else if (bytes && shape.bursts && check_field(runtime, OP_SET_CONSTANT, "bursts", "bursts", shape.bursts) &&
             resolve_operand(runtime, dst, shape, unit, &instr.to))
        issue_instruction(core, &instr);
    return runtime->status;
}
