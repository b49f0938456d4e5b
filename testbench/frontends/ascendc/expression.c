/* Builds an expression, in which each operation is one instruction of the chip. */
#include "testbench/frontends/ascendc/expression.h"

#include <stdlib.h>

#include "model/protocol/operations.h"

/* The vendor reserves the end of UB, of which the last block is the model's compare mask. */
constexpr uint32_t RESERVED_UB_BYTES = 8192;

struct nw_asc_expression *nw_asc_begin_expression(uint32_t row_count, uint32_t column_count)
{
    struct nw_asc_expression *expression = nw_alloc(1, sizeof(*expression));
    expression->row_count = row_count;
    expression->column_count = column_count;
    expression->inner_axis = NW_ASC_COLUMNS;
    expression->instruction_set =
        nw_runtime_get_architecture(current_program->runtime) == 3510 ? ISA_ASCEND950 : ISA_ASCEND910B;
    return expression;
}

static struct nw_asc_node *append_node(struct nw_asc_expression *expression, struct nw_asc_node node)
{
    if (expression->node_count == MAX_NODES)
        fail_on_device(get_running_core(), NW_ILLEGAL, "an expression may have at most %d nodes", MAX_NODES);
    node.expression = expression;
    expression->nodes[expression->node_count] = node;
    return &expression->nodes[expression->node_count++];
}

static struct nw_asc_node *append_unary(enum opcode op, struct nw_asc_node *a, enum dtype dtype, enum nw_asc_axes axes)
{
    return append_node(
        a->expression,
        (struct nw_asc_node){.kind = NODE_OPERATION, .op = op, .inputs = {a}, .view = {.dtype = dtype, .axes = axes}});
}

struct nw_asc_node *nw_asc_add_constant(struct nw_asc_expression *expression, double real, int64_t integer)
{
    return append_node(
        expression,
        (struct nw_asc_node){.kind = NODE_CONSTANT, .real = real, .integer = integer, .view.dtype = DTYPE_F32});
}

struct nw_asc_node *nw_asc_add_fill(struct nw_asc_node *constant, enum dtype dtype)
{
    return append_unary(OP_VDUP, constant, dtype, NW_ASC_MATRIX);
}

struct nw_asc_node *nw_asc_add_load(struct nw_asc_expression *expression, const struct nw_asc_view *view)
{
    struct nw_asc_node *load = append_node(expression, (struct nw_asc_node){.kind = NODE_LOAD, .view = *view});
    return is_strided_line(view) ? append_unary(OP_VCOPY, load, view->dtype, view->axes) : load;
}

struct nw_asc_node *nw_asc_add_column_index(struct nw_asc_expression *expression, enum dtype dtype)
{
    return append_unary(OP_VIOTA, nw_asc_add_constant(expression, 0, 0), dtype, NW_ASC_COLUMNS);
}

/* Makes `a` an operand in memory of an instruction over `axes`. A value for each column needs only a stride of 0. */
static struct nw_asc_node *make_operand(struct nw_asc_node *a, enum dtype dtype, enum nw_asc_axes axes)
{
    if (a->kind == NODE_CONSTANT)
        return append_unary(OP_VDUP, a, dtype, axes);
    return a->view.axes == NW_ASC_ROWS && axes == NW_ASC_MATRIX ? append_unary(OP_VBROADCAST, a, dtype, axes) : a;
}

static struct nw_asc_node *make_matrix(struct nw_asc_node *a)
{
    return a->view.axes == NW_ASC_COLUMNS ? append_unary(OP_VCOPY, a, a->view.dtype, NW_ASC_MATRIX)
                                          : make_operand(a, a->view.dtype, NW_ASC_MATRIX);
}

static const struct operation_form *find_form(const struct nw_asc_node *a, enum opcode op, enum dtype source,
                                              enum dtype result)
{
    return operation_find_form(a->expression->instruction_set, op, nullptr, source, result);
}

/* The form of `op` whose last operand is a scalar; `op` itself if there is none. */
static enum opcode get_scalar_opcode(enum opcode op)
{
    static const enum opcode pairs[][2] = {
        {OP_VADD, OP_VADDS}, {OP_VSUB, OP_VSUBS}, {OP_VMUL, OP_VMULS},           {OP_VDIV, OP_VDIVS},
        {OP_VMAX, OP_VMAXS}, {OP_VMIN, OP_VMINS}, {OP_VAND, OP_VANDS},           {OP_VOR, OP_VORS},
        {OP_VSHL, OP_VSHLS}, {OP_VSHR, OP_VSHRS}, {OP_VCMP_BITS, OP_VCMPS_BITS}, {OP_VSEL_BITS, OP_VSELS_BITS},
    };
    for (size_t i = 0; i < NW_LENGTH(pairs); i++)
        if (pairs[i][0] == op)
            return pairs[i][1];
    return op;
}

static bool is_commutative(enum opcode op)
{
    return op == OP_VADD || op == OP_VMUL || op == OP_VMAX || op == OP_VMIN || op == OP_VAND || op == OP_VOR;
}

struct nw_asc_node *nw_asc_add_operation(enum opcode op, struct nw_asc_node *a, struct nw_asc_node *b,
                                         struct nw_asc_node *c, uint32_t option)
{
    if (op == OP_VBROADCAST)
        return make_matrix(a);
    /* Only the last operand can be a scalar, or have one value for each row. */
    bool swaps = is_commutative(op) && !(a->view.axes & NW_ASC_COLUMNS) && b->kind != NODE_CONSTANT;
    struct nw_asc_node node = {.kind = NODE_OPERATION,
                               .op = op,
                               .inputs = {swaps ? b : a, swaps ? a : b, c},
                               .option = option,
                               .view = {.dtype = DTYPE_F32, .is_bits = op == OP_VCMP_BITS}};
    size_t input_count = 0;
    EACH_INPUT (input, &node) {
        node.view.axes |= (*input)->view.axes;
        node.view.dtype = (*input)->kind == NODE_CONSTANT ? node.view.dtype : (*input)->view.dtype;
        input_count++;
    }
    node.view.axes = node.view.axes ? node.view.axes : NW_ASC_MATRIX;
    bool ends_with_constant = node.inputs[input_count - 1]->kind == NODE_CONSTANT;
    if (ends_with_constant && find_form(a, get_scalar_opcode(op), node.view.dtype, node.view.dtype))
        node.op = get_scalar_opcode(op);
    bool keeps_last = node.op != op || (input_count > 1 && !ends_with_constant);
    for (size_t i = 0; i < input_count - keeps_last; i++)
        node.inputs[i] = make_operand(node.inputs[i], node.view.dtype, node.view.axes);
    return append_node(a->expression, node);
}

static struct nw_asc_node *append_cast(struct nw_asc_node *a, enum dtype dtype, enum rounding rounding)
{
    if (a->view.dtype == dtype)
        return a;
    const struct operation_form *form = find_form(a, OP_VCAST, a->view.dtype, dtype);
    struct nw_asc_node *cast = append_unary(OP_VCAST, a, dtype, a->view.axes);
    cast->option = form && form->roundings >> rounding & 1 ? rounding : ROUND_NEAREST_EVEN;
    return cast;
}

/* The type through which `dtype` converts from or to f32 if it has no direct cast. */
static enum dtype get_intermediate_dtype(enum dtype dtype)
{
    return dtype_is_float(dtype) ? DTYPE_BF16 : DTYPE_F16;
}

struct nw_asc_node *nw_asc_add_conversion(struct nw_asc_node *a, enum dtype dtype, enum rounding rounding)
{
    enum dtype source = a->view.dtype;
    if (a->kind == NODE_CONSTANT || source == dtype)
        return a;
    if (find_form(a, OP_VCAST, source, dtype))
        return append_cast(a, dtype, rounding);
    if (source != DTYPE_F32 && !find_form(a, OP_VCAST, source, DTYPE_F32))
        a = append_cast(a, get_intermediate_dtype(source), ROUND_NEAREST_EVEN);
    a = append_cast(a, DTYPE_F32, ROUND_NEAREST_EVEN);
    if (find_form(a, OP_VCAST, DTYPE_F32, dtype))
        return append_cast(a, dtype, rounding);
    if (!dtype_is_float(dtype)) /* so that the intermediate type does not round too */
        a = nw_asc_add_operation(OP_VROUND, a, nullptr, nullptr, rounding < ROUND_ODD ? rounding : ROUND_NEAREST_EVEN);
    return append_cast(append_cast(a, get_intermediate_dtype(dtype), rounding), dtype, rounding);
}

struct nw_asc_node *nw_asc_add_reinterpretation(struct nw_asc_node *a, enum dtype dtype)
{
    return a->view.dtype == dtype ? a : append_unary(OP_VCOPY, a, dtype, a->view.axes);
}

struct nw_asc_node *nw_asc_add_reduction(enum opcode op, struct nw_asc_node *a, enum nw_asc_axes axis)
{
    struct nw_asc_node *reduction = append_unary(op, make_matrix(a), a->view.dtype, NW_ASC_MATRIX ^ axis);
    reduction->kind = NODE_REDUCTION;
    a->expression->inner_axis = axis;
    return reduction;
}

struct nw_asc_node *nw_asc_add_scan(struct nw_asc_node *a, enum nw_asc_axes axis)
{
    struct nw_asc_node *scan = nw_asc_add_reduction(OP_VADD, a, axis);
    scan->kind = NODE_SCAN;
    scan->view.axes = NW_ASC_MATRIX;
    return scan;
}

void nw_asc_add_store(struct nw_asc_node *a, const struct nw_asc_view *view)
{
    a = make_operand(nw_asc_add_conversion(a, view->dtype, ROUND_NEAREST_EVEN), view->dtype, view->axes);
    append_node(a->expression, (struct nw_asc_node){.kind = NODE_STORE, .op = OP_VCOPY, .inputs = {a}, .view = *view});
}

void nw_asc_get_free_ub(struct nw_asc_buffer *range)
{
    uint32_t ub_bytes = (uint32_t)nw_runtime_get_memory_bytes(current_program->runtime, SPACE_UB);
    uint32_t start = nw_asc_get_pipe() ? nw_asc_get_allocated_bytes(SPACE_UB) : ub_bytes - RESERVED_UB_BYTES;
    uint32_t end = ub_bytes - MEM_BEAT;
    *range = (struct nw_asc_buffer){start, start < end ? end - start : 0};
}

void nw_asc_evaluate_expression(struct nw_asc_expression *expression, uint32_t temporary_offset,
                                uint32_t temporary_bytes)
{
    struct device_core *device = get_running_core();
    find_node_users(expression);
    /* The vendor's library orders its own instructions, whatever --cce-auto-sync says. */
    nw_core_set_auto_sync(device->core, true);
    struct nw_asc_buffer free_range;
    nw_asc_get_free_ub(&free_range);
    bool is_evaluated = !expression->row_count || !expression->column_count || evaluate_in_registers(expression) ||
                        evaluate_in_memory(expression, (struct nw_asc_buffer){temporary_offset, temporary_bytes}) ||
                        evaluate_in_memory(expression, free_range);
    free(expression);
    check_device_status(device);
    if (!is_evaluated)
        fail_on_device(device, NW_OUT_OF_BOUNDS,
                       "this call needs a temporary, but sharedTmpBuffer has only %u bytes and UB only %u unallocated; "
                       "reserve what its Get...TmpSize returns",
                       temporary_bytes, free_range.bytes);
}
