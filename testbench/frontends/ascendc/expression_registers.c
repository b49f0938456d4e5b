/* Evaluates an expression as one register-level vector function of the 950, a register of each row at a time. Every
 * element takes a lane as wide as the expression's widest type. */
#include "model/base/arith.h"
#include "model/protocol/control_bits.h"
#include "testbench/frontends/ascendc/expression.h"

struct register_evaluation {
    struct device_core *device;
    uint32_t lane_bytes, active_count;
    nw_register active, block_mask, accumulator;
    nw_register values[MAX_NODES];
    bool needs_barrier[MAX_NODES];
    nw_register constants[MAX_NODES]; /* the last operand of a node, if needs_constant_register */
};

/* An operation that maps to one instruction on registers. */
static const struct translation {
    enum opcode op;
    enum register_op register_op;
} translations[] = {
    {OP_VADD, REG_ADD},          {OP_VSUB, REG_SUB},
    {OP_VMUL, REG_MUL},          {OP_VDIV, REG_DIV},
    {OP_VMAX, REG_MAX},          {OP_VMIN, REG_MIN},
    {OP_VADDS, REG_ADDS},        {OP_VSUBS, REG_SUB},
    {OP_VMULS, REG_MULS},        {OP_VDIVS, REG_DIV},
    {OP_VMAXS, REG_MAXS},        {OP_VMINS, REG_MINS},
    {OP_VABS, REG_ABS},          {OP_VEXP, REG_EXP},
    {OP_VLOG, REG_LOG},          {OP_VSQRT, REG_SQRT},
    {OP_VCAST, REG_CAST},        {OP_VROUND, REG_TRUNCATE},
    {OP_VAND, REG_AND},          {OP_VOR, REG_OR},
    {OP_VXOR, REG_XOR},          {OP_VNOT, REG_NOT},
    {OP_VANDS, REG_AND},         {OP_VORS, REG_OR},
    {OP_VSHLS, REG_SHIFT_LEFTS}, {OP_VSHRS, REG_SHIFT_RIGHTS},
    {OP_VCMP_BITS, REG_COMPARE}, {OP_VCMPS_BITS, REG_COMPARES},
    {OP_VSEL_BITS, REG_SELECT},  {OP_VSELS_BITS, REG_SELECT},
    {OP_VFMA, REG_MUL_ADD_DST},  {OP_VIOTA, REG_ARANGE},
    {OP_VDUP, REG_DUPLICATE},
};

/* REGISTER_OP_COUNT if there is none. */
static enum register_op translate_opcode(enum opcode op)
{
    for (size_t i = 0; i < NW_LENGTH(translations); i++)
        if (translations[i].op == op)
            return translations[i].register_op;
    return REGISTER_OP_COUNT;
}

/* Whether `op` has a scalar that its instruction on registers cannot take. */
static bool needs_constant_register(enum opcode op)
{
    return op == OP_VSUBS || op == OP_VDIVS || op == OP_VANDS || op == OP_VORS || op == OP_VSELS_BITS;
}

/* Such a node has the register of its input. */
static bool is_alias(const struct nw_asc_node *node)
{
    return node->kind == NODE_OPERATION && (node->op == OP_VCOPY || node->op == OP_VBROADCAST);
}

static bool suits_registers(const struct nw_asc_node *node, uint32_t lane_bytes)
{
    const struct nw_asc_view *view = &node->view;
    uint32_t bits = dtype_get_bits(view->dtype);
    if (bits < 8 || bits > 32 || node->kind == NODE_SCAN)
        return false;
    if (node->kind == NODE_REDUCTION)
        return view->axes == NW_ASC_ROWS && view->dtype == DTYPE_F32 && node->op != OP_VMUL;
    if (node->kind == NODE_OPERATION)
        return is_alias(node) ||
               (translate_opcode(node->op) != REGISTER_OP_COUNT && (node->op != OP_VIOTA || bits == 8 * lane_bytes));
    return view->axes == NW_ASC_ROWS ||
           (!view->is_bits && !view->column_bytes && (view->offset | view->row_bytes) % MEM_BEAT == 0);
}

static void issue(const struct register_evaluation *evaluation, const struct nw_register_instruction *instruction)
{
    nw_issue_register_instruction(evaluation->device->core, evaluation->device->site, instruction);
}

static nw_register acquire_register(const struct register_evaluation *evaluation, enum register_role kind)
{
    return nw_acquire_register(evaluation->device->core, evaluation->device->site, kind);
}

static enum dtype get_lane_dtype(const struct register_evaluation *evaluation)
{
    return evaluation->lane_bytes == 4 ? DTYPE_U32 : evaluation->lane_bytes == 2 ? DTYPE_U16 : DTYPE_U8;
}

static void set_mask(const struct register_evaluation *evaluation, nw_register mask, uint32_t count)
{
    issue(evaluation, &(struct nw_register_instruction){REG_UPDATE_MASK, get_lane_dtype(evaluation), .results = {mask},
                                                        .count = count});
}

static void issue_access(struct register_evaluation *evaluation, const struct nw_asc_node *node,
                         const struct chunk *chunk)
{
    uint32_t element_bytes = dtype_get_bytes(node->view.dtype), ratio = evaluation->lane_bytes / element_bytes;
    bool is_per_row = node->view.axes == NW_ASC_ROWS;
    struct nw_register_instruction access = {
        .dtype = node->view.dtype, .address = nw_get_memory_base(SPACE_UB) + get_chunk_offset(&node->view, chunk)};
    if (node->kind == NODE_LOAD) {
        access.op = REG_LOAD;
        access.results[0] = evaluation->values[get_node_index(node)];
        access.mode = is_per_row ? LOAD_BROADCAST : ratio == 4 ? LOAD_UNPACK4 : ratio == 2 ? LOAD_UNPACK : LOAD_NORMAL;
    } else {
        if (evaluation->needs_barrier[get_node_index(node)])
            issue(evaluation, &(struct nw_register_instruction){REG_BARRIER, .mode = BARRIER_LOAD_STORE});
        access.op = REG_STORE;
        access.sources[0] = evaluation->values[get_node_index(node->inputs[0])];
        if (is_per_row && node->view.row_bytes != MEM_BEAT) {
            access.mode = STORE_FIRST_ELEMENT;
        } else {
            if (is_per_row)
                set_mask(evaluation, evaluation->block_mask, MEM_BEAT / element_bytes);
            access.predicate = is_per_row ? evaluation->block_mask : evaluation->active;
            access.mode = ratio == 4 ? STORE_PACK4 : ratio == 2 ? STORE_PACK : STORE_NORMAL;
            access.dtype = get_lane_dtype(evaluation);
        }
    }
    issue(evaluation, &access);
}

static void issue_reduction(const struct register_evaluation *evaluation, const struct nw_asc_node *node,
                            const struct chunk *chunk)
{
    nw_register source = evaluation->values[get_node_index(node->inputs[0])], total = evaluation->accumulator;
    bool accumulates = !chunk->is_first || !chunk->is_last;
    if (accumulates)
        issue(evaluation, &(struct nw_register_instruction){
                              chunk->is_first ? REG_MOVE : translate_opcode(node->op), DTYPE_F32, .results = {total},
                              .sources = {source, chunk->is_first ? 0 : total},
                              .predicate = chunk->is_first ? 0 : evaluation->active, .merges = !chunk->is_first});
    if (!chunk->is_last)
        return;
    enum register_op op = node->op == OP_VADD ? REG_REDUCE_SUM : node->op == OP_VMAX ? REG_REDUCE_MAX : REG_REDUCE_MIN;
    issue(evaluation, &(struct nw_register_instruction){op, DTYPE_F32, .results = {total},
                                                        .sources = {accumulates ? total : source},
                                                        .predicate = accumulates ? 0 : evaluation->active});
    issue(evaluation,
          &(struct nw_register_instruction){REG_BROADCAST, DTYPE_F32,
                                            .results = {evaluation->values[get_node_index(node)]}, .sources = {total}});
}

static void move_active_lanes(const struct register_evaluation *evaluation, nw_register to, nw_register from)
{
    issue(evaluation, &(struct nw_register_instruction){REG_MOVE, get_lane_dtype(evaluation), .results = {to},
                                                        .sources = {from}, .predicate = evaluation->active});
}

static void issue_operation(const struct register_evaluation *evaluation, const struct nw_asc_node *node,
                            const struct chunk *chunk)
{
    enum register_op op = translate_opcode(node->op);
    struct nw_register_instruction request = {
        op, node->view.dtype, .results = {evaluation->values[get_node_index(node)]},
        .predicate = is_inner_node(node) && op != REG_SELECT && op != REG_ARANGE ? evaluation->active : 0};
    size_t source_count = 0;
    EACH_INPUT (input, node) {
        bool is_scalar = (*input)->kind == NODE_CONSTANT && !needs_constant_register(node->op);
        nw_register source = is_scalar                         ? 0
                             : (*input)->kind == NODE_CONSTANT ? evaluation->constants[get_node_index(node)]
                                                               : evaluation->values[get_node_index(*input)];
        if (source)
            request.sources[op == REG_SELECT ? (source_count++ + 2) % 3 : source_count++] = source;
        else if (op == REG_SHIFT_LEFTS || op == REG_SHIFT_RIGHTS)
            request.count = (*input)->integer;
        else
            request.scalar =
                op == REG_ARANGE ? get_column_index(chunk, request.dtype) : get_constant(*input, request.dtype);
    }
    if (op == REG_COMPARE || op == REG_COMPARES)
        request.mode = node->option;
    else
        request.rounding = (uint8_t)node->option;
    if (op == REG_CAST) {
        request.result_dtype = node->view.dtype;
        request.dtype = node->inputs[0]->view.dtype;
        request.saturates = !dtype_is_float(request.result_dtype) ||
                            !(nw_core_get_control(evaluation->device->core) >> CTRL_KEEPS_INFINITY & 1);
    } else if (op == REG_MUL_ADD_DST) {
        move_active_lanes(evaluation, request.results[0], request.sources[2]);
        request.sources[2] = 0;
    } else if (op == REG_SELECT && node->inputs[2]->kind == NODE_LOAD && is_inner_node(node) &&
               chunk->column_count * evaluation->lane_bytes < VECTOR_REGISTER_BYTES) {
        /* A select would use the loaded bytes after the row too. */
        move_active_lanes(evaluation, request.results[0], request.sources[1]);
        request.sources[1] = request.results[0];
    }
    issue(evaluation, &request);
}

static void issue_node(void *context, const struct nw_asc_node *node, const struct chunk *chunk)
{
    struct register_evaluation *evaluation = context;
    if (is_inner_node(node) && evaluation->active_count != chunk->column_count)
        set_mask(evaluation, evaluation->active, evaluation->active_count = chunk->column_count);
    if (node->kind == NODE_REDUCTION)
        issue_reduction(evaluation, node, chunk);
    else if (node->kind != NODE_OPERATION)
        issue_access(evaluation, node, chunk);
    else if (!is_alias(node) && node->op != OP_VDUP)
        issue_operation(evaluation, node, chunk);
}

/* Returns a register that holds `constant` throughout the function. */
static nw_register duplicate_constant(const struct register_evaluation *evaluation, const struct nw_asc_node *constant,
                                      enum dtype dtype)
{
    nw_register result = acquire_register(evaluation, REGISTER_VECTOR);
    issue(evaluation, &(struct nw_register_instruction){REG_DUPLICATE, dtype, .results = {result},
                                                        .scalar = get_constant(constant, dtype)});
    return result;
}

/* A store is ordered only after the loads on which its value depends. */
static bool overwrites_independent_load(const struct nw_asc_node *store)
{
    bool is_dependency[MAX_NODES] = {};
    is_dependency[get_node_index(store)] = true;
    for (size_t i = store->expression->node_count; i--;) {
        const struct nw_asc_node *node = &store->expression->nodes[i];
        if (is_dependency[i])
            EACH_INPUT (input, node)
                is_dependency[get_node_index(*input)] = true;
        else if (node->kind == NODE_LOAD && is_overlapping(node, store))
            return true;
    }
    return false;
}

static void acquire_registers(struct register_evaluation *evaluation, struct nw_asc_expression *expression)
{
    evaluation->active = acquire_register(evaluation, REGISTER_MASK);
    evaluation->block_mask = acquire_register(evaluation, REGISTER_MASK);
    evaluation->accumulator = acquire_register(evaluation, REGISTER_VECTOR);
    EACH_NODE (node, expression) {
        if (node->kind == NODE_STORE)
            evaluation->needs_barrier[get_node_index(node)] = overwrites_independent_load(node);
        if (!node->last_user || node->kind == NODE_CONSTANT || node->kind == NODE_STORE)
            continue;
        nw_register *value = &evaluation->values[get_node_index(node)];
        enum opcode op = node->op;
        if (is_alias(node))
            *value = evaluation->values[get_node_index(node->inputs[0])];
        else if (op == OP_VDUP)
            *value = duplicate_constant(evaluation, node->inputs[0], node->view.dtype);
        else
            *value = acquire_register(evaluation, node->view.is_bits ? REGISTER_MASK : REGISTER_VECTOR);
        if (needs_constant_register(op))
            evaluation->constants[get_node_index(node)] =
                duplicate_constant(evaluation, node->inputs[op == OP_VSELS_BITS ? 2 : 1], node->view.dtype);
    }
}

bool evaluate_in_registers(struct nw_asc_expression *expression)
{
    struct register_evaluation evaluation = {.device = get_running_core(), .lane_bytes = 1};
    uint32_t operation_count = 0;
    EACH_NODE (node, expression)
        if (node->last_user && node->kind != NODE_CONSTANT) {
            evaluation.lane_bytes = (uint32_t)nw_max(evaluation.lane_bytes, dtype_get_bytes(node->view.dtype));
            operation_count += node->kind == NODE_OPERATION && is_inner_node(node) && !is_alias(node);
        }
    /* A single operation is the same loop as its memory-based instruction, which is faster to simulate. */
    if (expression->instruction_set != ISA_ASCEND950 || operation_count < 2)
        return false;
    EACH_NODE (node, expression)
        if (node->last_user && node->kind != NODE_CONSTANT && !suits_registers(node, evaluation.lane_bytes))
            return false;
    nw_begin_vector_function(evaluation.device->core, evaluation.device->site, false, 0);
    acquire_registers(&evaluation, expression);
    visit_nodes(expression, 1,
                (uint32_t)nw_min(expression->column_count, VECTOR_REGISTER_BYTES / evaluation.lane_bytes), issue_node,
                &evaluation);
    nw_end_vector_function(evaluation.device->core, evaluation.device->site);
    return true;
}
